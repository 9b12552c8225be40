// SPDX-License-Identifier: GPL-2.0
/*
 * The general input path: the PRE_ROUTING packets that input/fast.c declines,
 * and the packets that this host sends. A client's packet that gets RINGLB_PASS
 * here goes through routing and the firewall to input/admit.c.
 */
#include "flow/ended.h"
#include "flow/hashtable.h"
#include "flow/route.h"
#include "flow/state.h"
#include "flow/track.h"
#include "input/admit.h"
#include "input/conntrack.h"
#include "input/dispatch.h"
#include "input/icmp.h"
#include "input/slow.h"
#include "output/abort.h"
#include "output/encap.h"
#include "output/forward.h"
#include "route/xfrm.h"

static enum ringlb_verdict track_and_forward(struct ringlb_context *ctx,
					     struct ringlb_flow *flow,
					     enum ringlb_dir dir)
{
	u16 flags = READ_ONCE(flow->flags);

	if (flags & RINGLB_F_ABORTED)
		return ringlb_abort_handle_packet(ctx, flow, dir);
	ringlb_track_packet(flow, flags, &ctx->pkt, dir);
	return ringlb_forward_packet(ctx, flow, dir);
}

static enum ringlb_verdict receive_request(struct ringlb_context *ctx,
					   struct ringlb_flow *flow)
{
	bool has_connections = ringlb_packet_has_connection(&ctx->pkt);
	bool v6 = ctx->pkt.tuple.v6;
	u32 ingress = ringlb_context_get_ingress(ctx, v6);

	/* Input routing must process IPv4 options, above all source routes. */
	if (ringlb_flow_needs_firewall(ctx->lb, flow, RINGLB_TO_BACKEND, v6) ||
	    !ringlb_flow_is_ingress_allowed(flow, ingress) ||
	    (!v6 && ctx->pkt.l4_offset > sizeof(struct iphdr))) {
		ringlb_conntrack_reserve_entry(ctx->skb, flow);
		return RINGLB_PASS;
	}
	ringlb_flow_restore_mark(flow, ctx->skb);
	/* A stateful firewall would drop a connection's packets as invalid. */
	if (ringlb_flow_needs_admit(flow, READ_ONCE(flow->flags)))
		return has_connections ? ringlb_admit_packet(ctx, ingress) :
					 RINGLB_PASS;
	if (!ringlb_xfrm_accepts(ctx, XFRM_POLICY_IN, v6))
		return RINGLB_PASS;
	/* LOCAL_IN will track this datagram, which must be counted only once. */
	if (!has_connections && ringlb_flow_has_local_delivery(flow))
		return RINGLB_PASS;
	ctx->in_firewall = ringlb_encap_meets_other_chains(ctx->lb, flow, v6,
							   flow->backend->v6);
	return track_and_forward(ctx, flow, RINGLB_TO_BACKEND);
}

static enum ringlb_verdict check_and_forward_reply(struct ringlb_context *ctx,
						   struct ringlb_flow *flow)
{
	int xfrm_dir = ringlb_flow_get_xfrm_dir(flow, RINGLB_TO_CLIENT);
	bool v6 = ctx->pkt.tuple.v6;
	u32 ingress = ringlb_context_get_ingress(ctx, v6);

	if (!ringlb_xfrm_accepts(ctx, xfrm_dir, v6))
		return RINGLB_DROP_IPSEC;

	switch (ringlb_flow_check_reply_path(flow, ctx->skb, ingress)) {
	case RINGLB_REPLY_SYMMETRIC:
		return track_and_forward(ctx, flow, RINGLB_TO_CLIENT);
	case RINGLB_REPLY_ASYMMETRIC:
		if (READ_ONCE(flow->flags) & RINGLB_F_ABORTED)
			return ringlb_abort_handle_packet(ctx, flow,
							  RINGLB_TO_CLIENT);
		ringlb_track_asymmetric_reply(flow);
		return ringlb_forward_packet(ctx, flow, RINGLB_TO_CLIENT);
	default:
		return RINGLB_DROP_REVERSE_PATH;
	}
}

static enum ringlb_verdict receive_reply(struct ringlb_context *ctx,
					 struct ringlb_flow *flow)
{
	if (!(READ_ONCE(flow->flags) & RINGLB_F_ABORTED) &&
	    ringlb_flow_needs_firewall(ctx->lb, flow, RINGLB_TO_CLIENT,
				       ctx->pkt.tuple.v6))
		return ringlb_conntrack_track_reply(ctx->skb, flow,
						    ctx->pkt.l4_offset);
	ringlb_flow_restore_mark(flow, ctx->skb);
	return check_and_forward_reply(ctx, flow);
}

/* The flow of which a packet of this @type is a reply, or NULL. */
static struct ringlb_flow *find_reply_flow(const struct ringlb_context *ctx,
					   enum ringlb_packet_type type)
{
	struct ringlb_flow *flow;

	if (type != RINGLB_PACKET_TRANSPORT ||
	    ringlb_packet_is_connect(&ctx->pkt))
		return NULL;
	flow = ringlb_flow_find(ctx->lb, &ctx->pkt.tuple, RINGLB_TO_CLIENT);
	/* With source NAT, a reply that is only bridged is another gateway's. */
	if (flow && flow->type.snat && ringlb_skb_is_bridged_only(ctx->skb))
		return NULL;
	return flow;
}

static enum ringlb_verdict receive_unfragmented(struct ringlb_context *ctx,
						enum ringlb_packet_type type)
{
	const struct ringlb_packet *pkt = &ctx->pkt;
	bool is_routed = !ringlb_skb_is_bridged_only(ctx->skb);
	struct ringlb_flow *flow;

	/* LOCAL_IN handles this host's own packets, once they are reassembled. */
	if (ctx->skb->dev->flags & IFF_LOOPBACK)
		return RINGLB_PASS;
	if (is_routed && type == RINGLB_PACKET_ICMP_ERROR)
		return ringlb_icmp_relay_received(ctx);

	if (is_routed && type == RINGLB_PACKET_TRANSPORT &&
	    !ringlb_packet_is_connect(pkt) &&
	    ringlb_is_to_vip(ctx->lb, pkt->data, pkt->tuple.v6)) {
		flow = ringlb_flow_find(ctx->lb, &pkt->tuple,
					RINGLB_TO_BACKEND);
		if (flow)
			return receive_request(ctx, flow);
	}
	flow = find_reply_flow(ctx, type);
	return flow ? receive_reply(ctx, flow) : RINGLB_PASS;
}

/* Whether a fragment is to a VIP or from a backend. Others must pass unchanged. */
static bool needs_reassembly(const struct ringlb_context *ctx)
{
	struct ringlb_addr_filters *filters = ctx->lb->filters;
	bool v6 = ctx->pkt.tuple.v6;
	void *ip = ctx->pkt.data;

	return !ringlb_skb_is_bridged_only(ctx->skb) &&
	       (ringlb_addr_filter_contains(&filters->vips,
					    ringlb_ip_daddr(ip, v6), v6) ||
		ringlb_addr_filter_contains(&filters->backends,
					    ringlb_ip_saddr(ip, v6), v6));
}

/* The stack reassembles IPv6 only after LOCAL_IN, and routed replies never. */
static enum ringlb_verdict receive_fragment(struct ringlb_context *ctx)
{
	enum ringlb_verdict verdict;

	if (!needs_reassembly(ctx))
		return RINGLB_PASS;
	verdict = ringlb_skb_reassemble(ctx);
	if (verdict != RINGLB_PASS)
		return verdict;
	return receive_unfragmented(ctx, ringlb_parse_any(ctx));
}

/* A packet in a VRF passes the hooks again, from the VRF device. */
static bool is_for_this_host(const struct sk_buff *skb)
{
	return skb->pkt_type == PACKET_HOST && !netif_is_l3_slave(skb->dev);
}

/* Handles any packet in PRE_ROUTING, and returns a netfilter verdict. */
unsigned int ringlb_slow_receive(struct ringlb_net *lb, struct sk_buff *skb,
				 bool v6)
{
	struct ringlb_context ctx __uninitialized;
	enum ringlb_packet_type type;

	if (!is_for_this_host(skb))
		return NF_ACCEPT;
	ringlb_context_init(&ctx, lb, skb, ringlb_dev_get_vrf(skb->dev), v6);
	type = ringlb_parse_any(&ctx);
	if (type == RINGLB_PACKET_FRAGMENT)
		return ringlb_verdict_finish(lb, receive_fragment(&ctx));
	return ringlb_verdict_finish(lb, receive_unfragmented(&ctx, type));
}

static struct ringlb_tuple get_reverse_tuple(const struct ringlb_context *ctx)
{
	struct ringlb_tuple reverse = ctx->pkt.tuple;

	swap(reverse.saddr, reverse.daddr);
	swap(reverse.sport, reverse.dport);
	return reverse;
}

/*
 * A client connects to a backend's own address, with the tuple of a nat flow.
 * The backend's packets to that port are then no longer the flow's, if that has
 * ended.
 */
static void yield_to_direct_connection(const struct ringlb_context *ctx)
{
	struct ringlb_tuple reply = get_reverse_tuple(ctx);
	struct ringlb_flow *flow = NULL;

	if (ringlb_packet_is_connect(&ctx->pkt))
		flow = ringlb_flow_find(ctx->lb, &reply, RINGLB_TO_CLIENT);
	if (flow && !flow->type.snat &&
	    ringlb_flow_get_state(flow) == RINGLB_FLOW_CLOSED)
		ringlb_flow_remove(flow, false);
	ringlb_ended_flow_forget(ctx->lb, &reply);
}

static enum ringlb_verdict check_ended_flow(const struct ringlb_context *ctx)
{
	return (ringlb_packet_is_icmp_error(&ctx->pkt) ||
		!ringlb_packet_is_connect(&ctx->pkt)) &&
			       ringlb_ended_flow_renew(ctx->lb,
						       &ctx->pkt.tuple) ?
		       RINGLB_DROP_FLOW_ENDED :
		       RINGLB_PASS;
}

/* Handles a packet from or to a backend, after the chains of PRE_ROUTING. */
unsigned int ringlb_slow_receive_late(struct ringlb_net *lb,
				      struct sk_buff *skb, bool v6)
{
	struct ringlb_context ctx __uninitialized;
	enum ringlb_packet_type type;
	struct ringlb_flow *flow;

	if (!is_for_this_host(skb) || skb->dev->flags & IFF_LOOPBACK)
		return NF_ACCEPT;
	ringlb_context_init(&ctx, lb, skb, ringlb_dev_get_vrf(skb->dev), v6);
	ctx.in_firewall = true;
	type = ringlb_parse_any(&ctx);
	if (type == RINGLB_PACKET_ICMP_ERROR)
		return ringlb_verdict_finish(lb, check_ended_flow(&ctx));
	if (type != RINGLB_PACKET_TRANSPORT)
		return NF_ACCEPT;

	flow = find_reply_flow(&ctx, type);
	if (flow)
		return ringlb_verdict_finish(lb, check_and_forward_reply(&ctx,
									 flow));
	if (ringlb_is_to_backend(lb, ctx.pkt.data, v6))
		yield_to_direct_connection(&ctx);
	return ringlb_verdict_finish(lb, check_ended_flow(&ctx));
}

static enum ringlb_verdict send_local_reply(struct ringlb_context *ctx,
					    struct ringlb_flow *flow)
{
	enum ringlb_verdict verdict;

	ctx->in_firewall = ringlb_flow_needs_firewall(
		ctx->lb, flow, RINGLB_TO_CLIENT, ctx->pkt.tuple.v6);
	if (ctx->in_firewall) {
		verdict = ringlb_conntrack_track_reply(ctx->skb, flow,
						       ctx->pkt.l4_offset);
		if (verdict != RINGLB_PASS)
			return verdict;
		ringlb_context_reload(ctx);
	} else {
		ringlb_flow_restore_mark(flow, ctx->skb);
	}
	return track_and_forward(ctx, flow, RINGLB_TO_CLIENT);
}

static int get_output_vrf(const struct sk_buff *skb)
{
	return l3mdev_master_ifindex_rcu(READ_ONCE(skb_dst(skb)->dev));
}

/* Handles a local backend's replies, and this host's ICMP errors about flows. */
static noinline unsigned int handle_local_out(struct ringlb_net *lb,
					      struct sk_buff *skb, bool v6)
{
	enum ringlb_verdict verdict = RINGLB_PASS;
	struct ringlb_context ctx __uninitialized;
	enum ringlb_packet_type type;

	ringlb_context_init(&ctx, lb, skb, get_output_vrf(skb), v6);
	type = ringlb_parse_any(&ctx);
	if (type == RINGLB_PACKET_TRANSPORT) {
		struct ringlb_flow *flow =
			ringlb_flow_find(lb, &ctx.pkt.tuple, RINGLB_TO_CLIENT);

		verdict = flow ? send_local_reply(&ctx, flow) :
				 check_ended_flow(&ctx);
	} else if (type == RINGLB_PACKET_ICMP_ERROR) {
		verdict = ringlb_icmp_relay_local(&ctx);
	}
	return ringlb_verdict_finish(lb, verdict);
}

static unsigned int filter_local_out(struct ringlb_net *lb, struct sk_buff *skb,
				     bool v6)
{
	if (ringlb_is_reply_or_icmp(lb, skb->data, v6))
		return handle_local_out(lb, skb, v6);
	return NF_ACCEPT;
}

RINGLB_DEFINE_HOOKS(ringlb_local_out_hook, filter_local_out)

/* Like ringlb_slow_receive_late(), in a namespace that has no flow table. */
static noinline unsigned int check_received_packet(struct ringlb_net *lb,
						   struct sk_buff *skb, bool v6)
{
	enum ringlb_packet_type type;
	struct ringlb_tuple reverse;
	struct ringlb_context ctx;

	if (!is_for_this_host(skb) || skb->dev->flags & IFF_LOOPBACK)
		return NF_ACCEPT;
	ringlb_context_init(&ctx, lb, skb, ringlb_dev_get_vrf(skb->dev), v6);
	type = ringlb_parse_any(&ctx);
	if (type == RINGLB_PACKET_FRAGMENT && needs_reassembly(&ctx)) {
		enum ringlb_verdict verdict = ringlb_skb_reassemble(&ctx);

		if (verdict != RINGLB_PASS)
			return ringlb_verdict_finish(lb, verdict);
		type = ringlb_parse_any(&ctx);
	}
	if (type == RINGLB_PACKET_ICMP_ERROR)
		return ringlb_verdict_finish(lb, check_ended_flow(&ctx));
	if (type != RINGLB_PACKET_TRANSPORT)
		return NF_ACCEPT;
	reverse = get_reverse_tuple(&ctx);
	ringlb_ended_flow_forget(lb, &reverse);
	return ringlb_verdict_finish(lb, check_ended_flow(&ctx));
}

static unsigned int filter_guard_prerouting(struct ringlb_net *lb,
					    struct sk_buff *skb, bool v6)
{
	if (ringlb_is_from_backend(lb, skb->data, v6) ||
	    ringlb_is_to_backend(lb, skb->data, v6))
		return check_received_packet(lb, skb, v6);
	return NF_ACCEPT;
}

RINGLB_DEFINE_HOOKS_FOR(ringlb_guard_prerouting_hook, filter_guard_prerouting,
			ringlb_net(state->net))

static noinline unsigned int check_sent_packet(struct ringlb_net *lb,
					       struct sk_buff *skb, bool v6)
{
	struct ringlb_context ctx;

	ringlb_context_init(&ctx, lb, skb, get_output_vrf(skb), v6);
	if (ringlb_parse_any(&ctx) != RINGLB_PACKET_TRANSPORT)
		return NF_ACCEPT;
	return ringlb_verdict_finish(lb, check_ended_flow(&ctx));
}

static unsigned int filter_guard_local_out(struct ringlb_net *lb,
					   struct sk_buff *skb, bool v6)
{
	if (ringlb_is_from_backend(lb, skb->data, v6))
		return check_sent_packet(lb, skb, v6);
	return NF_ACCEPT;
}

RINGLB_DEFINE_HOOKS_FOR(ringlb_guard_local_out_hook, filter_guard_local_out,
			ringlb_net(state->net))
