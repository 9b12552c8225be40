/* SPDX-License-Identifier: GPL-2.0 */
/* Storage for tests that keep many connections. */
#ifndef TEST_CONNECTION_POOL_H
#define TEST_CONNECTION_POOL_H

#include "conn.h"

static struct conn conns[65536];

/* Initializes and returns conns[@index], from the client of that index. */
static inline struct conn *create_connection(u8 protocol, u32 index)
{
	conns[index] = conn_new(protocol, index);
	return &conns[index];
}

/* Deletes all backends but get_backend(0) from both services. */
static inline void keep_one_backend(void)
{
	for_each_protocol(p)
		for (u32 i = 1; i < BACKEND_COUNT; i++)
			REQUIRE(BACKEND_DEL, SERVICE(p),
				BACKEND_AT(get_backend(i)));
}

#endif /* TEST_CONNECTION_POOL_H */
