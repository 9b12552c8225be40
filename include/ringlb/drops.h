/* SPDX-License-Identifier: GPL-2.0 */
/* Drop reasons, as X(ID, name, description). Netlink carries only the name. */
#ifndef _RINGLB_DROPS_H
#define _RINGLB_DROPS_H

/* clang-format off */
#define RINGLB_DROPS(X)							       \
	X(NO_BACKEND, "no-backend", "the service has no eligible backend")     \
	X(DELETED, "backend-deleted", "the flow's backend was deleted")	       \
	X(TABLE_FULL, "table-full", "the table has no evictable flow")	       \
	X(NO_PORT, "no-port", "no source port is free for the backend")	       \
	X(NO_SOURCE, "no-source", "no source address for the backend")	       \
	X(NO_MEMORY, "no-memory", "an allocation failed")		       \
	X(NO_ROUTE, "no-route", "no route to the backend or the client")       \
	X(NOT_ON_LINK, "not-on-link", "a direct backend is behind a router")   \
	X(TTL, "ttl-exceeded", "the TTL or hop limit expired")		       \
	X(TOO_BIG, "too-big", "exceeds the MTU and cannot be fragmented")      \
	X(OFFLOAD, "offload", "an LRO packet, or segmentation failed")	       \
	X(MALFORMED, "malformed", "an invalid header or ICMP checksum")	       \
	X(TRANSLATED, "translated", "conntrack has translated the packet")     \
	X(IPSEC, "ipsec", "an IPsec policy rejected the packet")	       \
	X(REVERSE_PATH, "reverse-path", "rp_filter rejected the packet")       \
	X(RATE_LIMIT, "rate-limit", "too many ICMP errors without a flow")     \
	X(ASKING, "asking", "a flow directory lookup is pending")	       \
	X(RACE, "race", "the flow or backend changed concurrently")	       \
	X(FLOW_RESET, "flow-reset", "the connection was reset by the gateway") \
	X(FLOW_ENDED, "flow-ended", "a reply for a flow that has ended")       \
	X(CLIENT_LIMIT, "client-limit", "the client has its share of flows")   \
	X(SERVICE_LIMIT, "service-limit", "the service has its share of flows")
/* clang-format on */

#endif /* _RINGLB_DROPS_H */
