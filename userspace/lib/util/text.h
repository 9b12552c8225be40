/* SPDX-License-Identifier: GPL-2.0 */
/* Parses and formats numbers, durations and addresses. */
#ifndef _RINGLB_LIB_UTIL_TEXT_H
#define _RINGLB_LIB_UTIL_TEXT_H

#include <ringlb/ring.h>

#include "lib/util/error.h"

/* Returned by value, so that printf("%s", ip_format(&ip).s) needs no buffer. */
struct text {
	char s[64];
};

/* Accepts decimal digits only. */
[[nodiscard]] int number_parse(const char *text, u32 min, u32 max, u32 *value,
			       struct error *err);
struct text number_format(u64 value);

static inline const char *get_plural_suffix(u64 count)
{
	return count == 1 ? "" : "s";
}

/* "250ms", "30s", "5m", "3h", "1d", "1h30m". The default unit is seconds. */
[[nodiscard]] int duration_parse(const char *text, u32 min_ms, u32 max_ms,
				 u32 *ms, struct error *err);
struct text duration_format(u64 ms);

/* IPv4 addresses are stored as IPv4-mapped IPv6 addresses. */
static inline bool ip_is_v4(const struct in6_addr *ip)
{
	return IN6_IS_ADDR_V4MAPPED(ip);
}

/* @len must be 4 or 16. */
struct in6_addr ip_from_bytes(const void *bytes, size_t len);
[[nodiscard]] int ip_parse(const char *text, struct in6_addr *ip,
			   struct error *err);
struct text ip_format(const struct in6_addr *ip);

/* ADDR[/LEN]. @len is at most 32 for IPv4, and 128 for IPv6. */
struct prefix {
	struct in6_addr addr;
	u8 len;
};

[[nodiscard]] int prefix_parse(const char *text, struct prefix *prefix,
			       struct error *err);

/* ADDR, ADDR:PORT, [ADDR] or [ADDR]:PORT. A missing port is stored as 0. */
[[nodiscard]] int endpoint_parse(const char *text,
				 struct ringlb_endpoint *endpoint,
				 struct error *err);
struct text endpoint_format(const struct ringlb_endpoint *endpoint);

/* VIP:PORT, VIP:FIRST-LAST or VIP:*. */
struct vip {
	struct in6_addr addr;
	__be16 port;
	__be16 port_max; /* the last port of a range; otherwise equal to @port */
};

[[nodiscard]] int vip_parse(const char *text, struct vip *vip,
			    struct error *err);
struct text vip_format(const struct vip *vip);

#endif /* _RINGLB_LIB_UTIL_TEXT_H */
