// SPDX-License-Identifier: GPL-2.0
/*
 * The fast input path: TCP and UDP packets with basic headers, of known flows,
 * in PRE_ROUTING before conntrack and routing. It takes no lock unless the
 * flow's state changes. Any other packet goes, unchanged, to input/slow.c.
 *
 * If a chain is in the way, a packet continues through netfilter instead. A
 * client's is then forwarded from LOCAL_IN, and a reply from a second, late hook
 * at the end of PRE_ROUTING.
 *
 * The compiler makes one copy of it for each family and protocol.
 */
#include "flow/hashtable.h"
#include "input/admit.h"
#include "input/conntrack.h"
#include "input/dispatch.h"
#include "input/fast.h"
#include "input/slow.h"
#include "output/fast.h"
#include "output/forward.h"
#include "service/table.h"

/*
 * Only a lookup can tell that a datagram has no flow, and that is a cache miss.
 * After this many consecutive new flows on a CPU, as with DNS or a flood, the
 * next datagram is admitted like a SYN, so that the scheduler hides the miss.
 */
#define NEW_DATAGRAM_THRESHOLD 4

static DEFINE_PER_CPU(unsigned int, consecutive_new_datagrams);

/* Initializes @ctx. Returns false if the packet needs the general path. */
static bool parse_packet(struct ringlb_context *ctx, struct ringlb_net *lb,
			 struct sk_buff *skb, u8 proto, bool v6)
{
	if (unlikely(skb->pkt_type != PACKET_HOST ||
		     netif_is_l3_slave(skb->dev) ||
		     skb->dev->flags & IFF_LOOPBACK ||
		     skb_has_extensions(skb) || ringlb_is_slow_path_forced()))
		return false;
	ringlb_context_init(ctx, lb, skb, ringlb_dev_get_vrf(skb->dev), v6);
	return ringlb_parse_basic(&ctx->pkt, proto, v6);
}

static struct ringlb_flow *find_flow(const struct ringlb_context *ctx,
				     enum ringlb_dir dir, bool v6)
{
	return ringlb_hashtable_find(ringlb_get_flow_table(ctx->lb),
				     &ctx->pkt.tuple, dir, false, v6);
}

static unsigned int use_slow_path(struct ringlb_net *lb, struct sk_buff *skb,
				  bool is_late, bool v6)
{
	return is_late ? ringlb_slow_receive_late(lb, skb, v6) :
			 ringlb_slow_receive(lb, skb, v6);
}

static unsigned int forward_packet(const struct ringlb_context *ctx,
				   struct ringlb_flow *flow, u16 flags,
				   enum ringlb_dir dir, bool v6)
{
	enum ringlb_verdict verdict = ringlb_fast_forward(ctx, flow, flags, dir,
							  RINGLB_FAST_HOOK, v6);

	if (unlikely(verdict == RINGLB_PASS))
		return use_slow_path(ctx->lb, ctx->skb, ctx->in_firewall, v6);
	return ringlb_verdict_finish(ctx->lb, verdict);
}

/* For a SYN-ACK. It has its own context, so that the caller's stays in registers. */
static noinline bool may_need_clamp(struct sk_buff *skb,
				    struct ringlb_flow *flow)
{
	const struct dst_entry *dst = ringlb_flow_get_client_dst(flow);
	struct ringlb_context ctx;
	bool v6 = flow->type.v6;

	ringlb_context_init(&ctx, flow->backend->lb, skb, 0, v6);
	return !dst ||
	       ringlb_mss_may_exceed(&ctx.pkt,
				     ringlb_mss_get_limit(skb->dev, flow,
							  RINGLB_TO_CLIENT,
							  dst_mtu(dst), v6));
}

static unsigned int receive_reply(struct ringlb_net *lb, struct sk_buff *skb,
				  u8 proto, bool is_late, bool v6)
{
	struct ringlb_context ctx __uninitialized;
	const struct ringlb_route *route;
	struct ringlb_flow *flow;
	u32 ingress;
	u16 flags;

	if (unlikely(!parse_packet(&ctx, lb, skb, proto, v6)))
		return use_slow_path(lb, skb, is_late, v6);
	ctx.in_firewall = is_late;
	flow = find_flow(&ctx, RINGLB_TO_CLIENT, v6);
	if (unlikely(!flow))
		return is_late ? ringlb_slow_receive_late(lb, skb, v6) :
				 NF_ACCEPT;
	if (unlikely(ringlb_packet_is_connect(&ctx.pkt)) ||
	    (ringlb_mss_is_announced(&ctx.pkt) && may_need_clamp(skb, flow)))
		return use_slow_path(lb, skb, is_late, v6);

	flags = READ_ONCE(flow->flags);
	if (unlikely(flags & RINGLB_F_ABORTED))
		return use_slow_path(lb, skb, is_late, v6);
	if (!is_late &&
	    unlikely(ringlb_chains_exist(lb, RINGLB_TO_CLIENT, v6))) {
		if (!ringlb_flow_skips_firewall(flow))
			return ringlb_verdict_finish(
				lb, ringlb_conntrack_track_reply(
					    skb, flow, ctx.pkt.l4_offset));
		ringlb_flow_restore_mark(flow, skb);
	}

	route = ringlb_flow_peek_route(flow, false);
	ingress = ringlb_context_get_ingress(&ctx, v6);
	if (unlikely(!route || route->ifindex != ingress) &&
	    ringlb_flow_check_reply_path(flow, skb, ingress) !=
		    RINGLB_REPLY_SYMMETRIC)
		return use_slow_path(lb, skb, is_late, v6);
	if (unlikely(!rcu_access_pointer(flow->client_dst)))
		ringlb_flow_get_client_dst(flow);
	return forward_packet(&ctx, flow, flags, RINGLB_TO_CLIENT, v6);
}

static unsigned int dispatch_reply(struct ringlb_net *lb, struct sk_buff *skb,
				   bool is_late, bool v6)
{
	if (likely(ringlb_ip_proto(skb->data, v6) == IPPROTO_TCP))
		return receive_reply(lb, skb, IPPROTO_TCP, is_late, v6);
	if (ringlb_ip_proto(skb->data, v6) == IPPROTO_UDP)
		return receive_reply(lb, skb, IPPROTO_UDP, is_late, v6);
	return use_slow_path(lb, skb, is_late, v6);
}

static unsigned int dispatch_early_reply(struct ringlb_net *lb,
					 struct sk_buff *skb, bool v6)
{
	return dispatch_reply(lb, skb, false, v6);
}

static unsigned int dispatch_late_reply(struct ringlb_net *lb,
					struct sk_buff *skb, bool v6)
{
	return dispatch_reply(lb, skb, true, v6);
}

RINGLB_DEFINE_PER_FAMILY(handle_reply, dispatch_early_reply)
RINGLB_DEFINE_PER_FAMILY(handle_late_reply, dispatch_late_reply)

static unsigned int admit_early(struct ringlb_net *lb, struct sk_buff *skb,
				bool v6)
{
	return v6 ? ringlb_admit_early6(lb, skb) : ringlb_admit_early4(lb, skb);
}

/* For a datagram that is known to have no flow. */
static unsigned int admit_new_datagram(struct ringlb_net *lb,
				       struct sk_buff *skb, bool v6)
{
	unsigned int verdict = admit_early(lb, skb, v6);

	if (verdict != NF_ACCEPT)
		raw_cpu_inc(consecutive_new_datagrams);
	return verdict;
}

/* For a datagram that is only predicted to have none. */
static unsigned int admit_predicted_datagram(struct ringlb_net *lb,
					     struct sk_buff *skb, bool v6)
{
	unsigned int verdict = NF_ACCEPT;

	if (likely(!ringlb_is_from_backend(lb, skb->data, v6)))
		verdict = admit_early(lb, skb, v6);
	if (likely(verdict != NF_ACCEPT))
		return verdict;
	raw_cpu_write(consecutive_new_datagrams, 0);
	return ringlb_slow_receive(lb, skb, v6);
}

static unsigned int receive_request(struct ringlb_net *lb, struct sk_buff *skb,
				    u8 proto, bool v6)
{
	bool is_datagram = !ringlb_protocol_dispatch(proto, has_connections);
	struct ringlb_context ctx __uninitialized;
	struct ringlb_flow *flow;
	u32 ingress;
	u16 flags;

	if (unlikely(!parse_packet(&ctx, lb, skb, proto, v6)))
		return ringlb_slow_receive(lb, skb, v6);
	if (unlikely(ringlb_packet_is_connect(&ctx.pkt)))
		return admit_early(lb, skb, v6);
	if (is_datagram && unlikely(raw_cpu_read(consecutive_new_datagrams) >=
				    NEW_DATAGRAM_THRESHOLD))
		return admit_predicted_datagram(lb, skb, v6);

	flow = find_flow(&ctx, RINGLB_TO_BACKEND, v6);
	if (unlikely(!flow)) {
		/* With source NAT, a reply can be addressed to a VIP. */
		if (ringlb_is_from_backend(lb, skb->data, v6))
			return handle_reply(lb, skb, v6);
		return is_datagram ? admit_new_datagram(lb, skb, v6) :
				     NF_ACCEPT;
	}
	if (is_datagram)
		raw_cpu_write(consecutive_new_datagrams, 0);

	ingress = ringlb_context_get_ingress(&ctx, v6);
	if (unlikely(ringlb_chains_exist(lb, RINGLB_TO_BACKEND, v6))) {
		if (!ringlb_flow_skips_firewall(flow) ||
		    !ringlb_flow_is_ingress_allowed(flow, ingress)) {
			ringlb_conntrack_reserve_entry(skb, flow);
			return NF_ACCEPT;
		}
		ringlb_flow_restore_mark(flow, skb);
	}

	flags = READ_ONCE(flow->flags);
	if (unlikely(!ringlb_flow_is_ingress_allowed(flow, ingress) ||
		     ringlb_flow_needs_admit(flow, flags)))
		return ringlb_slow_receive(lb, skb, v6);

	return forward_packet(&ctx, flow, flags, RINGLB_TO_BACKEND, v6);
}

static unsigned int dispatch_request(struct ringlb_net *lb, struct sk_buff *skb,
				     bool v6)
{
	if (likely(ringlb_ip_proto(skb->data, v6) == IPPROTO_TCP))
		return receive_request(lb, skb, IPPROTO_TCP, v6);
	if (ringlb_ip_proto(skb->data, v6) == IPPROTO_UDP)
		return receive_request(lb, skb, IPPROTO_UDP, v6);
	return ringlb_slow_receive(lb, skb, v6);
}

RINGLB_DEFINE_PER_FAMILY(handle_request, dispatch_request)

static unsigned int filter_prerouting(struct ringlb_net *lb,
				      struct sk_buff *skb, bool v6)
{
	void *ip = skb->data;

	if (ringlb_is_to_vip(lb, ip, v6))
		return handle_request(lb, skb, v6);
	if (ringlb_is_reply_or_icmp(lb, ip, v6))
		return handle_reply(lb, skb, v6);
	return NF_ACCEPT;
}

RINGLB_DEFINE_HOOKS(ringlb_prerouting_hook, filter_prerouting)

/* Saves a service's packet the route lookup, as early demux does a socket's. */
static unsigned int set_input_route(struct ringlb_net *lb, struct sk_buff *skb,
				    bool v6)
{
	struct ringlb_context ctx __uninitialized;
	const struct ringlb_route *route;
	struct ringlb_service *service;

	if (!parse_packet(&ctx, lb, skb, ringlb_ip_proto(skb->data, v6), v6))
		return ringlb_slow_receive_late(lb, skb, v6);
	/* A backend can have the same address as a service. */
	service = ringlb_service_match(lb, &ctx.pkt.tuple, v6);
	if (!service)
		return ringlb_slow_receive_late(lb, skb, v6);
	if (!ringlb_input_route_is_simple(lb, skb, v6))
		return NF_ACCEPT;
	route = ringlb_service_get_vip_route(lb->net, service, v6);
	if (!ringlb_input_route_is_local(lb, skb->dev, &ctx.pkt, route, v6))
		return NF_ACCEPT;
	/* IPv6 has one route for input and output. */
	if (v6)
		ringlb_skb_set_dst(skb, route->result.dst);
	else
		ringlb_route_set_input4(&service->input_route, lb->net, skb);
	return NF_ACCEPT;
}

RINGLB_DEFINE_PER_FAMILY(handle_late_request, set_input_route)

static unsigned int filter_late_prerouting(struct ringlb_net *lb,
					   struct sk_buff *skb, bool v6)
{
	if (ringlb_is_from_backend(lb, skb->data, v6))
		return handle_late_reply(lb, skb, v6);
	if (!ringlb_is_to_backend(lb, skb->data, v6))
		return NF_ACCEPT;
	if (ringlb_is_to_vip(lb, skb->data, v6))
		return handle_late_request(lb, skb, v6);
	return ringlb_slow_receive_late(lb, skb, v6);
}

RINGLB_DEFINE_HOOKS(ringlb_late_prerouting_hook, filter_late_prerouting)
