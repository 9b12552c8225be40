/* SPDX-License-Identifier: GPL-2.0 */
/* The outer headers of IP-in-IP and GUE, for any inner and outer family. */
#ifndef _RINGLB_FLOW_ENCAP_H
#define _RINGLB_FLOW_ENCAP_H

#include <net/dsfield.h>
#include <net/gue.h>
#include <net/inet_ecn.h>

#include "base/hash.h"
#include "flow/flow.h"
#include "packet/ip_header.h"
#include "route/cache.h"

#define RINGLB_GUE_LEN (sizeof(struct udphdr) + sizeof(struct guehdr))

/* GUE's source port is a hash of the flow, within the dynamic port range. */
#define RINGLB_GUE_MIN_PORT 0xc000

/* The parameters of the outer headers, which all GSO segments share. */
struct ringlb_encap_params {
	struct ringlb_ip_params ip;
	__be16 sport, dport; /* for GUE */
	u8 inner_proto;
};

/* The length of the outer headers. @v6 is the outer family. */
static inline u32 ringlb_encap_get_len(enum ringlb_encap encap, bool v6)
{
	return ringlb_ip_header_len(v6) +
	       (encap == RINGLB_ENCAP_GUE ? RINGLB_GUE_LEN : 0);
}

/* @route leads to the backend, and has a source address of family @v6. */
static inline struct ringlb_encap_params
ringlb_encap_get_params(const struct ringlb_packet *pkt,
			const struct ringlb_flow *flow,
			const struct ringlb_route *route,
			enum ringlb_encap encap, bool inner_v6, bool v6)
{
	u8 dsfield = inner_v6 ? ipv6_get_dsfield(pkt->data) :
				ipv4_get_dsfield(pkt->data);
	u8 proto = inner_v6 ? IPPROTO_IPV6 : IPPROTO_IPIP;
	struct ringlb_encap_params params = {
		.ip = { ringlb_addr_words(&route->result.saddr, v6),
			ringlb_addr_words(&flow->backend->endpoint.addr, v6),
			proto, INET_ECN_encapsulate(dsfield, dsfield) },
		.inner_proto = proto,
	};

	if (encap == RINGLB_ENCAP_GUE) {
		u32 hash = ringlb_hash_tuple(&pkt->tuple, inner_v6);

		params.ip.proto = IPPROTO_UDP;
		params.sport = htons(RINGLB_GUE_MIN_PORT | hash);
		params.dport = READ_ONCE(flow->service->gue_port);
	}
	return params;
}

/* Writes the UDP and GUE headers of a datagram of @len bytes, with no checksum. */
static inline void
ringlb_encap_build_gue(struct udphdr *udp,
		       const struct ringlb_encap_params *params, u32 len)
{
	struct guehdr *gue = (struct guehdr *)(udp + 1);

	*udp = (struct udphdr){ params->sport, params->dport, htons(len), 0 };
	gue->word = 0;
	gue->proto_ctype = params->inner_proto;
}

#endif /* _RINGLB_FLOW_ENCAP_H */
