// SPDX-License-Identifier: GPL-2.0
/*
 * Admission of clients' packets that have passed routing and the firewall.
 * Most are first packets, for which this selects a backend and creates a flow.
 *
 * The noinline functions take the context by value, so that the caller's copy
 * can stay in registers.
 */
#include "flow/admission.h"
#include "flow/hashtable.h"
#include "flow/insert.h"
#include "flow/notify.h"
#include "flow/state.h"
#include "input/admit.h"
#include "input/conntrack.h"
#include "input/dispatch.h"
#include "input/socket.h"
#include "output/abort.h"
#include "output/fast.h"
#include "output/forward.h"
#include "output/reject.h"
#include "output/time_wait.h"
#include "route/xfrm.h"

static noinline enum ringlb_verdict
forward_on_slow_path(struct ringlb_context ctx, struct ringlb_flow *flow)
{
	ctx.in_firewall |= ringlb_encap_meets_other_chains(
		ctx.lb, flow, flow->type.v6, flow->backend->v6);
	/* Early demux may have attached a local socket. */
	skb_orphan(ctx.skb);
	return ringlb_forward_packet(&ctx, flow, RINGLB_TO_BACKEND);
}

/* Forwards a packet that needs no tracking. @flow can be a template. */
static enum ringlb_verdict
forward_packet(const struct ringlb_context *ctx, struct ringlb_flow *flow,
	       bool use_fast_path, enum ringlb_fast_caller caller, bool v6)
{
	enum ringlb_verdict verdict = RINGLB_PASS;

	if (ctx->in_firewall && !ringlb_conntrack_confirm(ctx->skb, flow))
		return RINGLB_DROP_RACE;
	if (use_fast_path && likely(!ctx->skb->sk))
		verdict = ringlb_fast_forward(ctx, flow, 0, RINGLB_TO_BACKEND,
					      caller, v6);
	return verdict == RINGLB_PASS ? forward_on_slow_path(*ctx, flow) :
					verdict;
}

static noinline enum ringlb_verdict
forward_to_backend(struct ringlb_context ctx, struct ringlb_flow *flow)
{
	return forward_packet(&ctx, flow, false, RINGLB_FAST_TRACKED,
			      ctx.pkt.tuple.v6);
}

static noinline enum ringlb_verdict reject_packet(struct ringlb_context ctx,
						  enum ringlb_verdict reason)
{
	return ringlb_reject_client(&ctx, reason);
}

/*
 * Asks the flow directory for the backend of a flow that has
 * RINGLB_F_LOOKUP_PENDING. Returns false once the lookup has timed out.
 */
static noinline bool request_flow_lookup(struct ringlb_flow *flow)
{
	struct ringlb_net *lb = flow->backend->lb;

	if (ringlb_flow_get_idle(flow) >=
	    msecs_to_jiffies(READ_ONCE(lb->lookup_timeout))) {
		ringlb_flow_update(flow, 0, RINGLB_F_LOOKUP_PENDING);
		return false;
	}
	if (!(READ_ONCE(flow->flags) & RINGLB_F_LOOKUP_SENT) &&
	    ringlb_ratelimit_allow(lb, RINGLB_LIMIT_LOOKUP)) {
		ringlb_flow_update(flow, RINGLB_F_LOOKUP_SENT, 0);
		ringlb_flow_notify(flow, RINGLB_CMD_FLOW_MISS);
	}
	return true;
}

/*
 * Handles a failure of ringlb_flow_insert(). On RINGLB_DROP_RACE, uses the flow
 * that another CPU has inserted, if any. Otherwise forwards the packet without
 * a flow if later packets would reach the same backend, or else rejects it.
 */
static noinline enum ringlb_verdict
handle_insert_failure(struct ringlb_context ctx, struct ringlb_flow *template,
		      enum ringlb_verdict reason)
{
	if (reason == RINGLB_DROP_RACE) {
		struct ringlb_flow *flow = ringlb_flow_find(
			ctx.lb, &ctx.pkt.tuple, RINGLB_TO_BACKEND);

		if (!flow || READ_ONCE(flow->flags) & RINGLB_F_LOOKUP_PENDING)
			return reason;
		return forward_to_backend(ctx, flow);
	}
	if (!ringlb_flow_can_be_untracked(template, reason))
		return reject_packet(ctx, reason);
	this_cpu_inc(ctx.lb->stats->untracked);
	return forward_to_backend(ctx, template);
}

/* Whether the packet continues a connection that another gateway may know. */
static bool needs_flow_lookup(const struct ringlb_context *ctx,
			      const struct ringlb_admission *admission)
{
	return !admission->is_early && !admission->old_flow &&
	       READ_ONCE(ctx->lb->lookup_timeout) &&
	       ringlb_packet_has_connection(&ctx->pkt) &&
	       !ringlb_packet_is_connect(&ctx->pkt);
}

/* Whether a packet that has no flow belongs to a connection of this host. */
static bool is_for_local_socket(const struct ringlb_context *ctx,
				const struct ringlb_admission *admission)
{
	if (admission->old_flow)
		return false;
	/* Only a connection's first packet is admitted early. */
	if (ringlb_packet_has_connection(&ctx->pkt))
		return !admission->is_early &&
		       !ringlb_packet_is_connect(&ctx->pkt) &&
		       (admission->ingress == RINGLB_INGRESS_LOCAL ||
			ringlb_socket_is_receiver(*ctx));
	/* Only a range is likely to include a port that the host has chosen. */
	return unlikely(ringlb_key_is_range(&admission->service->key)) &&
	       ringlb_socket_is_receiver(*ctx);
}

/* Creates a flow for the packet, and forwards the packet. */
static enum ringlb_verdict create_flow(const struct ringlb_context *ctx,
				       const struct ringlb_admission *admission,
				       bool v6)
{
	struct ringlb_flow template __uninitialized, *flow;
	enum ringlb_verdict verdict, reason __uninitialized;
	struct ringlb_source_search search __uninitialized;
	bool needs_lookup;

	if (is_for_local_socket(ctx, admission))
		return RINGLB_PASS;
	if (unlikely(!admission->backend))
		return reject_packet(*ctx, RINGLB_DROP_NO_BACKEND);
	verdict = ringlb_admission_init_template(admission, ctx->lb->net,
						 &ctx->pkt.tuple,
						 ctx->skb->mark, &template,
						 &search, v6);
	if (unlikely(verdict)) {
		if (verdict != RINGLB_PASS)
			return reject_packet(*ctx, verdict);
		/* The packet will reach LOCAL_IN, which creates the flow. */
		if (admission->is_early)
			return RINGLB_PASS;
	}

	if (ctx->in_firewall && template.type.dnat && !template.type.snat &&
	    ringlb_conntrack_has_direct_connection(ctx->skb, &template) &&
	    !ringlb_snat_select_next(&search, &template))
		return reject_packet(*ctx, RINGLB_DROP_NO_PORT);

	if (unlikely(admission->old_flow) &&
	    !ringlb_flow_replace(admission->old_flow, &template, &search,
				 &ctx->pkt))
		return forward_to_backend(*ctx, &template);

	needs_lookup = needs_flow_lookup(ctx, admission);
	if (needs_lookup)
		template.flags |= RINGLB_F_LOOKUP_PENDING;
	else
		template.ingress = admission->ingress;
	ringlb_flow_init_state(&template, &ctx->pkt);

	flow = ringlb_flow_insert(&template, &search, &reason);
	if (unlikely(!flow))
		return handle_insert_failure(*ctx, &template, reason);
	if (unlikely(template.type.snat) && search.time_wait.exists)
		ringlb_time_wait_end(*ctx, flow, search.time_wait);
	if (unlikely(needs_lookup) && request_flow_lookup(flow))
		return RINGLB_DROP_ASKING;

	return forward_packet(
		ctx, flow, admission->is_early || !ringlb_is_slow_path_forced(),
		RINGLB_FAST_CREATED, v6);
}

static enum ringlb_verdict abort_connection(struct ringlb_context *ctx,
					    struct ringlb_flow *flow)
{
	ringlb_conntrack_remove_entry(ctx->skb);
	skb_orphan(ctx->skb);
	return ringlb_abort_handle_packet(ctx, flow, RINGLB_TO_BACKEND);
}

/* Handles a packet of any flow in the table. */
static noinline enum ringlb_verdict
forward_existing_flow(struct ringlb_context ctx, struct ringlb_flow *flow,
		      u32 ingress)
{
	const void *header = ringlb_packet_l4(&ctx.pkt);

	if (ringlb_flow_is_invalid(flow))
		return abort_connection(&ctx, flow);
	if (READ_ONCE(flow->flags) & RINGLB_F_LOOKUP_PENDING &&
	    request_flow_lookup(flow))
		return RINGLB_DROP_ASKING;

	if (flow->type.has_mark && ringlb_flow_is_replica(flow))
		WRITE_ONCE(flow->mark, ctx.skb->mark);
	if (!ringlb_flow_is_replica(flow) ||
	    ringlb_track_sync_replica(flow, header)) {
		ringlb_flow_allow_ingress(flow, ingress);
		if (READ_ONCE(flow->backend->flow_policy) ==
			    RINGLB_FLOWS_KEEP ||
		    !ringlb_packet_has_connection(&ctx.pkt))
			ringlb_track_request(flow, header);
		else if (!ringlb_track_progress(flow, header,
						ringlb_packet_l4_len(&ctx.pkt)))
			return abort_connection(&ctx, flow);
	}
	return forward_to_backend(ctx, flow);
}

/* The common case of forward_existing_flow() behind a firewall, inline. */
static enum ringlb_verdict forward_on_flow(const struct ringlb_context *ctx,
					   struct ringlb_flow *flow,
					   u32 ingress, bool v6)
{
	u16 flags = READ_ONCE(flow->flags);

	if (unlikely(flags & RINGLB_F_LOOKUP_PENDING ||
		     ringlb_flow_needs_admit(flow, flags) ||
		     !ringlb_flow_is_ingress_allowed(flow, ingress)))
		return forward_existing_flow(*ctx, flow, ingress);
	ringlb_track_packet(flow, flags, &ctx->pkt, RINGLB_TO_BACKEND);
	return forward_packet(ctx, flow, !ringlb_is_slow_path_forced(),
			      RINGLB_FAST_TRACKED, v6);
}

/*
 * Passes a packet that would start a flow (@is_new) if conntrack knows it as a
 * reply, to this host or one behind it. Rejects any that NAT has translated, since
 * the flow's replies would not be translated back.
 */
static enum ringlb_verdict check_conntrack(const struct ringlb_context *ctx,
					   bool is_new)
{
	enum ip_conntrack_info info;

	if (likely(!nf_ct_get(ctx->skb, &info)))
		return RINGLB_OK;
	if (is_new && CTINFO2DIR(info) == IP_CT_DIR_REPLY)
		return RINGLB_PASS;
	if (unlikely(ringlb_skb_is_translated(ctx->skb)))
		return reject_packet(*ctx, RINGLB_DROP_TRANSLATED);
	return RINGLB_OK;
}

static struct ringlb_flow *find_flow(const struct ringlb_context *ctx, bool v6)
{
	return ringlb_hashtable_find(ringlb_get_flow_table(ctx->lb),
				     &ctx->pkt.tuple, RINGLB_TO_BACKEND, true,
				     v6);
}

static enum ringlb_verdict admit_packet(struct ringlb_context *ctx, u32 ingress,
					bool v6)
{
	struct ringlb_admission admission = { .ingress = ingress };
	enum ringlb_verdict verdict;
	struct ringlb_flow *flow;
	bool is_new;

	if (ingress != RINGLB_INGRESS_LOCAL &&
	    !ringlb_tuple_is_source_routable(&ctx->pkt.tuple, v6))
		return RINGLB_PASS;

	flow = find_flow(ctx, v6);

	is_new = ringlb_packet_needs_new_flow(&ctx->pkt, flow);
	if (is_new && !ringlb_admission_match_service(&admission, ctx->lb,
						      &ctx->pkt.tuple, v6)) {
		if (flow)
			ringlb_flow_remove(flow, true);
		return RINGLB_PASS;
	}

	verdict = check_conntrack(ctx, is_new);
	if (unlikely(verdict))
		return verdict;
	if (!ringlb_xfrm_accepts(ctx, XFRM_POLICY_IN, v6))
		return RINGLB_DROP_IPSEC;
	if (!is_new)
		return forward_on_flow(ctx, flow, ingress, v6);

	admission.old_flow = flow;
	admission.backend = ringlb_snapshot_select_backend(
		ctx->lb, admission.snapshot, &ctx->pkt.tuple);
	return create_flow(ctx, &admission, v6);
}

/**
 * ringlb_admit_packet - forward a client's packet, on its flow or a new one
 * @ctx: the packet. It, or its flow, has passed routing and the firewall.
 * @ingress: the ifindex that it arrived on, or RINGLB_INGRESS_LOCAL
 *
 * Return: the packet's verdict.
 */
noinline __flatten enum ringlb_verdict
ringlb_admit_packet(struct ringlb_context *ctx, u32 ingress)
{
	if (ctx->pkt.tuple.v6)
		return admit_packet(ctx, ingress, true);
	return admit_packet(ctx, ingress, false);
}

static enum ringlb_verdict admit_early(struct ringlb_net *lb,
				       struct sk_buff *skb, u8 proto, bool v6)
{
	struct ringlb_admission admission = { .ingress = skb->dev->ifindex,
					      .is_early = true };
	struct ringlb_context ctx __uninitialized;
	const struct ringlb_tuple *tuple = &ctx.pkt.tuple;
	enum ringlb_verdict verdict;

	ringlb_context_init(&ctx, lb, skb, 0, v6);
	ringlb_packet_read_tuple(&ctx.pkt, proto, v6);
	/* This also serves a packet that goes on to LOCAL_IN. */
	ringlb_hashtable_prefetch(ringlb_get_flow_table(lb), RINGLB_KEY_CLIENT,
				  ringlb_hash_client(tuple, RINGLB_TO_BACKEND,
						     v6));
	if (unlikely(ringlb_chains_exist(lb, RINGLB_TO_BACKEND, v6) ||
		     !ringlb_input_route_is_simple(lb, skb, v6) ||
		     !ringlb_tuple_is_source_routable(tuple, v6) ||
		     !ringlb_admission_match_service(&admission, lb, tuple,
						     v6) ||
		     !ringlb_input_route_is_local(
			     lb, skb->dev, &ctx.pkt,
			     ringlb_service_get_vip_route(
				     lb->net, admission.service, v6),
			     v6)))
		return RINGLB_PASS;

	/* The scheduler runs before the lookup, to hide the bucket's cache miss. */
	admission.backend =
		ringlb_snapshot_select_backend(lb, admission.snapshot, tuple);
	admission.old_flow = find_flow(&ctx, v6);
	if (!ringlb_packet_needs_new_flow(&ctx.pkt, admission.old_flow))
		return RINGLB_PASS;
	verdict = check_conntrack(&ctx, true);
	if (unlikely(verdict))
		return verdict;
	return create_flow(&ctx, &admission, v6);
}

static unsigned int dispatch_early(struct ringlb_net *lb, struct sk_buff *skb,
				   bool v6)
{
	enum ringlb_verdict verdict;

	if (ringlb_ip_proto(skb->data, v6) == IPPROTO_TCP)
		verdict = admit_early(lb, skb, IPPROTO_TCP, v6);
	else
		verdict = admit_early(lb, skb, IPPROTO_UDP, v6);
	return ringlb_verdict_finish(lb, verdict);
}

__flatten unsigned int ringlb_admit_early4(struct ringlb_net *lb,
					   struct sk_buff *skb)
{
	return dispatch_early(lb, skb, false);
}

__flatten unsigned int ringlb_admit_early6(struct ringlb_net *lb,
					   struct sk_buff *skb)
{
	return dispatch_early(lb, skb, true);
}

/* Whether the module itself sent the packet, to a local client or backend. */
static noinline bool is_already_forwarded(const struct ringlb_context *ctx)
{
	struct ringlb_tuple reverse = ctx->pkt.tuple;

	swap(reverse.saddr, reverse.daddr);
	swap(reverse.sport, reverse.dport);
	return ringlb_flow_find(ctx->lb, &reverse, RINGLB_TO_BACKEND) ||
	       ringlb_flow_find(ctx->lb, &reverse, RINGLB_TO_CLIENT);
}

static unsigned int process_local_in(struct ringlb_net *lb, struct sk_buff *skb,
				     bool v6)
{
	struct ringlb_context ctx __uninitialized;
	int vrf = ringlb_dev_get_vrf(skb->dev);
	u32 ingress;

	ringlb_context_init(&ctx, lb, skb, vrf, v6);
	if (!ringlb_parse_basic(&ctx.pkt, ringlb_ip_proto(skb->data, v6), v6) &&
	    ringlb_parse_any(&ctx) != RINGLB_PACKET_TRANSPORT)
		return NF_ACCEPT;

	/* Input routing writes to IPv4 options without updating the checksum. */
	if (!v6 && unlikely(ctx.pkt.l4_offset > sizeof(struct iphdr)))
		ip_send_check(ip_hdr(skb));

	ingress = ringlb_context_get_ingress(&ctx, v6);
	if (unlikely(skb->dev->flags & IFF_LOOPBACK ||
		     (vrf && ingress == vrf))) {
		if (is_already_forwarded(&ctx))
			return NF_ACCEPT;
		ingress = RINGLB_INGRESS_LOCAL;
	} else if (unlikely(skb->pkt_type != PACKET_HOST)) {
		return NF_ACCEPT;
	}
	ctx.in_firewall = true;
	return ringlb_verdict_finish(lb, ringlb_admit_packet(&ctx, ingress));
}

RINGLB_DEFINE_PER_FAMILY(handle_local_in, process_local_in)

static unsigned int filter_local_in(struct ringlb_net *lb, struct sk_buff *skb,
				    bool v6)
{
	if (ringlb_is_to_vip(lb, skb->data, v6))
		return handle_local_in(lb, skb, v6);
	return NF_ACCEPT;
}

RINGLB_DEFINE_HOOKS(ringlb_local_in_hook, filter_local_in)
