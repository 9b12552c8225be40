// SPDX-License-Identifier: GPL-2.0
/* Relays an ICMP error about a flow to the endpoint that sent the quoted packet. */
#include "flow/hashtable.h"
#include "flow/route.h"
#include "input/icmp.h"
#include "input/tunnel_error.h"
#include "output/forward.h"
#include "output/rewrite.h"
#include "route/rp_filter.h"
#include "route/xfrm.h"
#include "service/snapshot.h"
#include "service/table.h"

/* Finds the flow of the quoted packet, and sets @dir to the error's direction. */
static struct ringlb_flow *find_quoted_flow(const struct ringlb_context *ctx,
					    enum ringlb_dir *dir)
{
	struct ringlb_flow *flow =
		ringlb_flow_find(ctx->lb, &ctx->pkt.tuple, RINGLB_TO_BACKEND);

	*dir = flow ? RINGLB_TO_BACKEND : RINGLB_TO_CLIENT;
	return flow ?: ringlb_flow_find(ctx->lb, &ctx->pkt.tuple, *dir);
}

/* An error passes no chain, but its route and IPsec policy need the flow's mark. */
static enum ringlb_verdict forward_error(struct ringlb_context *ctx,
					 struct ringlb_flow *flow,
					 enum ringlb_dir dir)
{
	ctx->skb->mark = ringlb_flow_get_mark(flow) ?: ctx->skb->mark;
	return ringlb_forward_packet(ctx, flow, dir);
}

/* Applies the checks that the stack would, and forwards a received error. */
static enum ringlb_verdict check_and_forward(struct ringlb_context *ctx,
					     struct ringlb_flow *flow,
					     enum ringlb_dir dir)
{
	bool v6 = ctx->pkt.tuple.v6;

	if (ringlb_compute_icmp_checksum(ctx))
		return RINGLB_DROP_MALFORMED;
	if (!ringlb_xfrm_accepts(ctx, ringlb_flow_get_xfrm_dir(flow, dir), v6))
		return RINGLB_DROP_IPSEC;
	if (!v6 && !ringlb_rp_filter_accepts(
			   ctx->skb,
			   *ringlb_flow_get_addr(flow, RINGLB_ADDR_VIP, false)))
		return RINGLB_DROP_REVERSE_PATH;
	return forward_error(ctx, flow, dir);
}

/*
 * The flow is at another gateway. Its backend can be recomputed if the
 * scheduler is deterministic, but a translated source cannot.
 */
static enum ringlb_verdict relay_without_flow(struct ringlb_context *ctx,
					      struct ringlb_service *service)
{
	const struct ringlb_snapshot *snapshot =
		rcu_dereference(service->snapshot);
	const struct ringlb_tuple *tuple = &ctx->pkt.tuple;
	struct ringlb_backend *backend;
	struct ringlb_flow template;

	if (!snapshot || !snapshot->scheduler->deterministic ||
	    ringlb_mode_get_info(snapshot->options->mode)->snat)
		return RINGLB_PASS;
	if (!ringlb_ratelimit_allow(ctx->lb, RINGLB_LIMIT_RELAY))
		return RINGLB_DROP_RATE_LIMIT;
	backend = ringlb_snapshot_select_backend(ctx->lb, snapshot, tuple);
	if (!backend)
		return RINGLB_DROP_NO_BACKEND;
	ringlb_flow_init_template(&template, tuple, service, backend,
				  snapshot->options->mode, true, tuple->v6);
	return check_and_forward(ctx, &template, RINGLB_TO_BACKEND);
}

/* Handles an ICMP error from another host. */
enum ringlb_verdict ringlb_icmp_relay_received(struct ringlb_context *ctx)
{
	struct ringlb_service *service;
	struct ringlb_flow *flow;
	enum ringlb_dir dir;

	flow = find_quoted_flow(ctx, &dir);
	if (flow)
		return check_and_forward(ctx, flow, dir);
	if (ringlb_tunnel_error_receive(ctx) ||
	    !ringlb_packet_get_reported_mtu(&ctx->pkt))
		return RINGLB_PASS;

	service = ringlb_service_match(ctx->lb, &ctx->pkt.tuple,
				       ctx->pkt.tuple.v6);
	return service ? relay_without_flow(ctx, service) : RINGLB_PASS;
}

/* Handles an ICMP error that this host is sending. */
enum ringlb_verdict ringlb_icmp_relay_local(struct ringlb_context *ctx)
{
	enum ringlb_dir dir;
	struct ringlb_flow *flow = find_quoted_flow(ctx, &dir);

	if (!flow)
		return RINGLB_PASS;
	if (ringlb_compute_icmp_checksum(ctx))
		return RINGLB_DROP_MALFORMED;
	return forward_error(ctx, flow, dir);
}
