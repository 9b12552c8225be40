/* SPDX-License-Identifier: GPL-2.0 */
/* Converts between endpoints and socket addresses. */
#ifndef _RINGLB_LIB_UTIL_SOCKADDR_H
#define _RINGLB_LIB_UTIL_SOCKADDR_H

#include <sys/socket.h>

#include "lib/util/text.h"

/* Returns the length of @addr. */
socklen_t endpoint_to_sockaddr(const struct ringlb_endpoint *endpoint,
			       struct sockaddr_storage *addr);
/* Returns false if the family of @addr is neither AF_INET nor AF_INET6. */
[[nodiscard]] bool endpoint_from_sockaddr(struct ringlb_endpoint *endpoint,
					  const struct sockaddr *addr);

#endif /* _RINGLB_LIB_UTIL_SOCKADDR_H */
