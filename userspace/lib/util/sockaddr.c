// SPDX-License-Identifier: GPL-2.0
/* Converts between endpoints and socket addresses. */
#include "lib/util/sockaddr.h"

socklen_t endpoint_to_sockaddr(const struct ringlb_endpoint *endpoint,
			       struct sockaddr_storage *addr)
{
	if (ip_is_v4(&endpoint->addr)) {
		*(struct sockaddr_in *)addr = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = endpoint->port,
			.sin_addr = { endpoint->addr.s6_addr32[3] },
		};
		return sizeof(struct sockaddr_in);
	}
	*(struct sockaddr_in6 *)addr = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = endpoint->port,
		.sin6_addr = endpoint->addr,
	};
	return sizeof(struct sockaddr_in6);
}

bool endpoint_from_sockaddr(struct ringlb_endpoint *endpoint,
			    const struct sockaddr *addr)
{
	const struct sockaddr_in6 *v6 = (const void *)addr;
	const struct sockaddr_in *v4 = (const void *)addr;

	if (addr->sa_family == AF_INET)
		*endpoint = (struct ringlb_endpoint){
			ip_from_bytes(&v4->sin_addr, 4), v4->sin_port
		};
	else if (addr->sa_family == AF_INET6)
		*endpoint = (struct ringlb_endpoint){ v6->sin6_addr,
						      v6->sin6_port };
	else
		return false;
	return true;
}
