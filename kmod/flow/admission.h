/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps from a client's first packet to the template of its flow, which
 * netfilter and XDP share. All need RCU.
 */
#ifndef _RINGLB_FLOW_ADMISSION_H
#define _RINGLB_FLOW_ADMISSION_H

#include "flow/route.h"
#include "flow/snat.h"
#include "flow/state.h"
#include "protocol/protocol.h"
#include "service/snapshot.h"
#include "service/table.h"

/**
 * struct ringlb_admission - what a new flow is created from
 * @service: matches the packet
 * @snapshot: of @service
 * @backend: the scheduler's selection; NULL if no backend is eligible
 * @old_flow: has the packet's tuple, and is to be replaced; or NULL
 * @ingress: the ifindex that the packet arrived on, or RINGLB_INGRESS_LOCAL
 * @is_early: the packet is in XDP or PRE_ROUTING, and can still go on to LOCAL_IN
 */
struct ringlb_admission {
	struct ringlb_service *service;
	const struct ringlb_snapshot *snapshot;
	struct ringlb_backend *backend;
	struct ringlb_flow *old_flow;
	u32 ingress;
	bool is_early;
};

/* Sets the service and its snapshot. Returns false if none matches. */
static inline bool
ringlb_admission_match_service(struct ringlb_admission *admission,
			       const struct ringlb_net *lb,
			       const struct ringlb_tuple *tuple, bool v6)
{
	admission->service = ringlb_service_match(lb, tuple, v6);
	if (!admission->service)
		return false;
	admission->snapshot = rcu_dereference(admission->service->snapshot);
	return admission->snapshot;
}

/*
 * Checks the route to the backend of @template, and selects its first source.
 * Returns RINGLB_PASS if the backend is this host and needs no translation.
 */
static inline enum ringlb_verdict
ringlb_admission_select_source(struct net *net, struct ringlb_flow *template,
			       const struct ringlb_admission *admission,
			       struct ringlb_source_search *search)
{
	const struct ringlb_options *options = admission->snapshot->options;
	const struct ringlb_route *route =
		__ringlb_flow_get_route(net, template);
	const struct ringlb_mode_info *mode =
		ringlb_mode_get_info(options->mode);

	if (!route)
		return RINGLB_DROP_NO_ROUTE;
	ringlb_snat_init_search(search, &route->result.saddr);
	if (ringlb_flow_is_local_delivery(template, route))
		return RINGLB_PASS;
	if (mode->requires_on_link && !route->result.is_on_link)
		return RINGLB_DROP_NOT_ON_LINK;

	/* A local client sends from the VIP, which a backend cannot reply to. */
	if (admission->ingress == RINGLB_INGRESS_LOCAL)
		ringlb_flow_enable_snat(template);
	if (!template->type.snat)
		return template->type.encap && !route->result.has_saddr ?
			       RINGLB_DROP_NO_SOURCE :
			       RINGLB_OK;

	if (mode->snat && options->nr_sources) {
		search->addrs = options->sources;
		search->nr_addrs = options->nr_sources;
	} else if (route->result.has_saddr &&
		   template->backend->v6 == template->type.v6) {
		search->addrs = &route->result.saddr;
		search->nr_addrs = 1;
	} else {
		return RINGLB_DROP_NO_SOURCE;
	}
	return ringlb_snat_select_first(search, template) ? RINGLB_OK :
							    RINGLB_DROP_NO_PORT;
}

/* Whether any SYN starts a new flow, whatever the state of @flow. */
static inline bool
ringlb_flow_is_replaced_by_syn(const struct ringlb_flow *flow)
{
	return READ_ONCE(flow->flags) & RINGLB_F_ABORTED ||
	       READ_ONCE(flow->backend->flow_policy) >=
		       RINGLB_FLOWS_MOVE_HANDSHAKES;
}

/*
 * Whether a SYN that would move @old_flow to another backend may be a stray one
 * in a half-closed connection; see ringlb_tcp_is_new_connection().
 */
static inline bool
ringlb_flow_is_syn_ambiguous(const struct ringlb_flow *old_flow,
			     const struct ringlb_flow *template)
{
	return old_flow->backend != template->backend &&
	       !ringlb_flow_is_replaced_by_syn(old_flow) &&
	       !ringlb_flow_is_nat(template) && template->type.deterministic &&
	       ringlb_flags_have_last_fin(READ_ONCE(old_flow->flags));
}

/* Whether a client's packet needs a new flow; @flow has its tuple, or is NULL. */
static inline bool ringlb_packet_needs_new_flow(const struct ringlb_packet *pkt,
						const struct ringlb_flow *flow)
{
	if (likely(!flow))
		return true;
	if (ringlb_packet_is_connect(pkt) &&
	    ringlb_flow_is_replaced_by_syn(flow))
		return true;
	if (ringlb_flow_is_invalid(flow))
		return !ringlb_packet_has_connection(pkt);
	return ringlb_protocol_dispatch(
		pkt->tuple.proto,
		is_new_connection(&flow->state, READ_ONCE(flow->flags),
				  ringlb_packet_l4(pkt)));
}

/* Whether a router would forward a packet from this source address. */
static inline bool
ringlb_tuple_is_source_routable(const struct ringlb_tuple *tuple, bool v6)
{
	int type;

	/* For IPv4, input routing has checked that. */
	if (!v6)
		return true;
	type = ipv6_addr_type(&tuple->saddr);
	return type & IPV6_ADDR_UNICAST &&
	       !(type & (IPV6_ADDR_LINKLOCAL | IPV6_ADDR_LOOPBACK));
}

/*
 * Describes the flow for a packet with this @tuple and @mark in @template.
 * @admission->backend must not be NULL. Returns RINGLB_PASS if the backend is
 * this host and needs no translation.
 */
static inline enum ringlb_verdict
ringlb_admission_init_template(const struct ringlb_admission *admission,
			       struct net *net,
			       const struct ringlb_tuple *tuple, u32 mark,
			       struct ringlb_flow *template,
			       struct ringlb_source_search *search, bool v6)
{
	const struct ringlb_snapshot *snapshot = admission->snapshot;

	/* With many backends this is a cache miss, like the route. Overlap them. */
	prefetchw(raw_cpu_ptr(admission->backend->counters));
	ringlb_flow_init_template(template, tuple, admission->service,
				  admission->backend, snapshot->options->mode,
				  snapshot->scheduler->deterministic, v6);
	if (unlikely(READ_ONCE(admission->service->skips_firewall)))
		template->type.skips_firewall = true;
	if (unlikely(mark))
		ringlb_flow_set_mark(template, mark);
	return ringlb_admission_select_source(net, template, admission, search);
}

/*
 * Removes @old_flow for @template. Returns false if @old_flow stays, and @pkt
 * must be forwarded without a flow.
 */
static inline bool ringlb_flow_replace(struct ringlb_flow *old_flow,
				       struct ringlb_flow *template,
				       struct ringlb_source_search *search,
				       const struct ringlb_packet *pkt)
{
	if (ringlb_packet_is_connect(pkt) &&
	    ringlb_flow_is_syn_ambiguous(old_flow, template)) {
		ringlb_flow_update(old_flow, RINGLB_F_REOPENED, 0);
		return false;
	}
	if (template->type.snat)
		ringlb_snat_keep_source(search, template, old_flow);
	ringlb_flow_remove(old_flow, true);
	return true;
}

/* Sets the protocol's state in @template from its first packet. */
static inline void ringlb_flow_init_state(struct ringlb_flow *template,
					  const struct ringlb_packet *pkt)
{
	template->flags = ringlb_protocol_dispatch(
		pkt->tuple.proto, init_state(&template->state, template->flags,
					     ringlb_packet_l4(pkt)));
}

/*
 * Whether a packet is forwarded without a flow if ringlb_flow_insert() has failed
 * for @reason. That needs later packets to reach the same backend.
 */
static inline bool
ringlb_flow_can_be_untracked(const struct ringlb_flow *template,
			     enum ringlb_verdict reason)
{
	return reason != RINGLB_DROP_RACE && !ringlb_flow_is_nat(template) &&
	       template->type.deterministic &&
	       !(reason == RINGLB_DROP_CLIENT_LIMIT &&
		 READ_ONCE(template->backend->lb->max_client_flows));
}

#endif /* _RINGLB_FLOW_ADMISSION_H */
