// SPDX-License-Identifier: GPL-2.0
/*
 * Admission of a flow's first packet in XDP. A packet that has to be rejected
 * goes to the stack, which answers it and counts the drop.
 */
#include "flow/admission.h"
#include "flow/hashtable.h"
#include "flow/insert.h"
#include "output/time_wait.h"
#include "service/vip_route.h"
#include "xdp/admit.h"
#include "xdp/forward.h"

/* Returns the flow, @template if the packet is forwarded without one, or NULL. */
static struct ringlb_flow *insert_flow(const struct ringlb_frame *frame,
				       struct ringlb_flow *old_flow,
				       struct ringlb_flow *template,
				       struct ringlb_source_search *search)
{
	enum ringlb_verdict reason __uninitialized;
	struct ringlb_flow *flow;

	if (unlikely(old_flow) &&
	    !ringlb_flow_replace(old_flow, template, search, &frame->pkt))
		return template;
	template->ingress = frame->dev->ifindex;
	ringlb_flow_init_state(template, &frame->pkt);

	flow = ringlb_flow_insert(template, search, &reason);
	if (unlikely(!flow)) {
		if (!ringlb_flow_can_be_untracked(template, reason))
			return NULL;
		this_cpu_inc(frame->lb->stats->untracked);
		return template;
	}
	if (unlikely(template->type.snat) && search->time_wait.exists)
		ringlb_time_wait_end_for_syn(frame->pkt.data, frame->dev, flow,
					     search->time_wait);
	return flow;
}

static int forward_first_packet(const struct ringlb_frame *frame,
				struct ringlb_flow *old_flow,
				struct ringlb_flow *template,
				struct ringlb_source_search *search,
				struct ringlb_xdp_path path)
{
	struct ringlb_xdp_hop hop __uninitialized;
	enum ringlb_xdp_result result =
		ringlb_xdp_prepare_frame(frame, template, path, &hop);
	struct ringlb_flow *flow;

	if (unlikely(result))
		return ringlb_xdp_pass_frame(frame->lb, result);
	flow = insert_flow(frame, old_flow, template, search);
	if (unlikely(!flow))
		return ringlb_xdp_pass_frame(frame->lb, RINGLB_XDP_FLOW);
	return ringlb_xdp_commit_frame(frame, flow, path, &hop);
}

static int create_flow(const struct ringlb_frame *frame,
		       const struct ringlb_admission *admission, bool v6)
{
	struct ringlb_flow template __uninitialized;
	struct ringlb_source_search search __uninitialized;

	if (unlikely(ringlb_admission_init_template(admission, frame->lb->net,
						    &frame->pkt.tuple, 0,
						    &template, &search, v6)))
		return ringlb_xdp_pass_frame(frame->lb, RINGLB_XDP_FLOW);
	return ringlb_xdp_dispatch_mode(forward_first_packet, &template, true,
					v6, frame, admission->old_flow,
					&template, &search);
}

/* Whether input routing is certain to deliver the packet locally. */
static bool is_routed_locally(const struct ringlb_frame *frame,
			      struct ringlb_service *service, bool v6)
{
	struct ringlb_net *lb = frame->lb;

	return ringlb_net_has_simple_routes(lb->net, v6) &&
	       ringlb_tuple_is_source_routable(&frame->pkt.tuple, v6) &&
	       ringlb_input_route_is_local(
		       lb, frame->dev, &frame->pkt,
		       ringlb_service_get_vip_route(lb->net, service, v6), v6);
}

static int admit_frame(struct ringlb_net *lb, struct xdp_buff *xdp, void *ip,
		       u8 proto, bool v6)
{
	struct ringlb_flow_table *table = ringlb_get_flow_table(lb);
	/* A datagram has been looked up already, and has no flow. */
	bool needs_lookup = ringlb_protocol_dispatch(proto, has_connections);
	struct ringlb_admission admission = { .is_early = true };
	struct ringlb_frame frame __uninitialized;
	const struct ringlb_tuple *tuple = &frame.pkt.tuple;
	enum ringlb_xdp_result result;

	result = ringlb_frame_init(&frame, lb, xdp, ip, proto, v6);
	if (unlikely(result))
		return ringlb_xdp_pass_frame(lb, result);
	if (needs_lookup)
		ringlb_hashtable_prefetch(
			table, RINGLB_KEY_CLIENT,
			ringlb_hash_client(tuple, RINGLB_TO_BACKEND, v6));
	if (unlikely(
		    !ringlb_admission_match_service(&admission, lb, tuple, v6)))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_NO_SERVICE);
	result = ringlb_xdp_check_input(&frame, RINGLB_TO_BACKEND, v6);
	if (unlikely(result))
		return ringlb_xdp_pass_frame(lb, result);
	if (unlikely(!is_routed_locally(&frame, admission.service, v6)))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_ROUTE);

	/* The scheduler runs before the lookup, to hide the bucket's cache miss. */
	admission.ingress = frame.dev->ifindex;
	admission.backend =
		ringlb_snapshot_select_backend(lb, admission.snapshot, tuple);
	if (needs_lookup)
		admission.old_flow = ringlb_hashtable_find(
			table, tuple, RINGLB_TO_BACKEND, true, v6);
	/* A datagram to a range of ports may be for a socket of this host. */
	if (unlikely(!admission.backend ||
		     !ringlb_packet_needs_new_flow(&frame.pkt,
						   admission.old_flow) ||
		     (!ringlb_packet_has_connection(&frame.pkt) &&
		      ringlb_key_is_range(&admission.service->key))))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_FLOW);
	return create_flow(&frame, &admission, v6);
}

RINGLB_DEFINE_XDP_COPY(ringlb_xdp_admit, 4, admit_frame)
RINGLB_DEFINE_XDP_COPY(ringlb_xdp_admit, 6, admit_frame)
