// SPDX-License-Identifier: GPL-2.0
/* The check for a frame whose transport checksum was left to a device. */
#include <net/ip6_checksum.h>

#include "xdp/frame.h"

/*
 * A virtual device gives XDP a local sender's packet without saying that its
 * checksum is partial. Only a checksum that is correct is certainly complete.
 */
bool ringlb_xdp_is_checksum_complete(void *ip, u32 len, bool v6)
{
	u32 l4_len = len - ringlb_ip_header_len(v6);
	__wsum sum = csum_partial(ip + ringlb_ip_header_len(v6), l4_len, 0);
	const struct ipv6hdr *ip6 = ip;
	const struct iphdr *ip4 = ip;

	if (v6)
		return !csum_ipv6_magic(&ip6->saddr, &ip6->daddr, l4_len,
					ip6->nexthdr, sum);
	return !csum_tcpudp_magic(ip4->saddr, ip4->daddr, l4_len, ip4->protocol,
				  sum);
}
