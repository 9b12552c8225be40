/* SPDX-License-Identifier: GPL-2.0 */
/* What the netfilter entry points share: parsing, firewall tests and macros. */
#ifndef _RINGLB_INPUT_DISPATCH_H
#define _RINGLB_INPUT_DISPATCH_H

#include <net/dst_metadata.h>

#include "base/chains.h"
#include "flow/flow.h"
#include "packet/filter.h"
#include "packet/skb.h"
#include "protocol/protocol.h"
#include "service/vip_route.h"

/*
 * A hook only tests whether a packet can be for a flow. That needs no stack frame,
 * and is all that other traffic costs. It leaves the rest to a handler.
 *
 * This defines the handler @name(lb, skb, v6). It calls a copy of @body that is
 * compiled for that one family, with all of its callees inlined.
 */
#define RINGLB_DEFINE_PER_FAMILY(name, body)                                 \
	static noinline __flatten unsigned int name##_v4(                    \
		struct ringlb_net *lb, struct sk_buff *skb)                  \
	{                                                                    \
		return body(lb, skb, false);                                 \
	}                                                                    \
	static noinline __flatten unsigned int name##_v6(                    \
		struct ringlb_net *lb, struct sk_buff *skb)                  \
	{                                                                    \
		return body(lb, skb, true);                                  \
	}                                                                    \
	static unsigned int name(struct ringlb_net *lb, struct sk_buff *skb, \
				 bool v6)                                    \
	{                                                                    \
		return v6 ? name##_v6(lb, skb) : name##_v4(lb, skb);         \
	}

/*
 * Defines a netfilter hook for each family, @name with 4 or 6, as @filter(@lb,
 * skb, v6). @lb is an expression of the hook's parameters.
 */
#define RINGLB_DEFINE_HOOKS_FOR(name, filter, lb)                         \
	__flatten unsigned int name##4(void *priv, struct sk_buff *skb,   \
				       const struct nf_hook_state *state) \
	{                                                                 \
		return filter(lb, skb, false);                            \
	}                                                                 \
	__flatten unsigned int name##6(void *priv, struct sk_buff *skb,   \
				       const struct nf_hook_state *state) \
	{                                                                 \
		return filter(lb, skb, true);                             \
	}

#define RINGLB_DEFINE_HOOKS(name, filter) \
	RINGLB_DEFINE_HOOKS_FOR(name, filter, priv)

/* Parses any packet. RINGLB_PACKET_TRANSPORT implies a valid header. */
static inline enum ringlb_packet_type
ringlb_parse_any(struct ringlb_context *ctx)
{
	enum ringlb_packet_type type = ringlb_skb_parse(ctx);

	if (type == RINGLB_PACKET_TRANSPORT &&
	    !ringlb_protocol_validate(&ctx->pkt, ctx->pkt.tuple.proto))
		return RINGLB_PACKET_OTHER;
	return type;
}

/* Whether a packet of @flow must pass chains before it is forwarded. */
static inline bool ringlb_flow_needs_firewall(const struct ringlb_net *lb,
					      const struct ringlb_flow *flow,
					      enum ringlb_dir dir, bool v6)
{
	return unlikely(ringlb_chains_exist(lb, dir, v6)) &&
	       !ringlb_flow_skips_firewall(flow);
}

/* Gives a packet that skips the firewall the mark that it would have got. */
static inline void ringlb_flow_restore_mark(const struct ringlb_flow *flow,
					    struct sk_buff *skb)
{
	u32 mark = ringlb_flow_get_mark(flow);

	if (mark && flow->type.skips_firewall)
		skb->mark = mark;
}

/* Whether the input route of @skb depends on nothing but its addresses. */
static inline bool ringlb_input_route_is_simple(const struct ringlb_net *lb,
						const struct sk_buff *skb,
						bool v6)
{
	return ringlb_net_has_simple_routes(lb->net, v6) &&
	       !ringlb_xfrm_has_policy(lb->net, XFRM_POLICY_IN) &&
	       !ringlb_dev_get_vrf(skb->dev) && !skb_valid_dst(skb);
}

#endif /* _RINGLB_INPUT_DISPATCH_H */
