/* SPDX-License-Identifier: GPL-2.0 */
/* A backend's configuration and state. */
#ifndef _RINGLB_LIB_MODEL_BACKEND_H
#define _RINGLB_LIB_MODEL_BACKEND_H

#include <ringlb/tier.h>

#include "lib/util/enum_names.h"

struct backend {
	struct ringlb_endpoint endpoint; /* port 0 if the service has a range */
	u32 weight;
	u32 backup; /* 0 or 1 */
	u32 line; /* of the definition in a file, or 0 */

	/* State, read from the kernel */
	bool drain;
	enum ringlb_health health;
	u32 ramp; /* slow start progress, in percent */
	u32 ring_weight; /* @weight * @ramp if on the ring, else 0 */
	u32 flows;
	u64 admitted, packets, bytes, reply_packets, reply_bytes;
	char reason[RINGLB_REASON_SIZE]; /* why @health is down */
};

extern const struct enum_names health_names;

/* Sets every field to its default. */
void backend_init(struct backend *backend);
/* Returns "up", "draining" or "down". */
const char *backend_get_state_name(const struct backend *backend);

#endif /* _RINGLB_LIB_MODEL_BACKEND_H */
