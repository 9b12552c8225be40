// SPDX-License-Identifier: GPL-2.0
/*
 * Ends flows on the gateway's own initiative, and resets their endpoints.
 *
 * An aborted flow stays in the table as a closed one. Each packet that it
 * receives has the exact numbers for a reset of both endpoints. So that an idle
 * connection sends such a packet, both of its endpoints are probed once.
 */
#include "flow/route.h"
#include "flow/state.h"
#include "output/abort.h"
#include "output/forward.h"
#include "output/xmit.h"
#include "protocol/protocol.h"

/* Sends the transport @header as if the flow's other endpoint had sent it. */
static void send_header(struct ringlb_flow *flow, enum ringlb_dir dir,
			const void *header, u32 len, u32 mark)
{
	const struct ringlb_protocol_ops *protocol = flow->service->protocol;
	bool v6 = flow->type.v6;
	struct ringlb_endpoints endpoints =
		ringlb_flow_get_endpoints(flow, dir, v6);
	struct ringlb_ip_params ip = { endpoints.saddr, endpoints.daddr,
				       protocol->number };
	struct sk_buff *skb = ringlb_xmit_alloc_skb(len);
	struct ringlb_net *lb = flow->backend->lb;
	const struct ringlb_route *route = NULL;
	enum ringlb_verdict verdict;
	struct ringlb_context ctx;
	void *l4;

	if (!skb)
		return;
	l4 = skb_put_data(skb, header, len);
	ringlb_nat_set_ports(l4, endpoints.sport, endpoints.dport);
	*(__sum16 *)(l4 + protocol->checksum_offset) =
		ringlb_xmit_compute_checksum(skb, 0, &ip, v6);
	ringlb_xmit_push_ip(lb->net, skb, &ip, v6);
	skb->dev = lb->net->loopback_dev;
	/* A mark selects the route to the client, and not that to a backend. */
	skb->mark = dir == RINGLB_TO_CLIENT ? mark : 0;

	ringlb_context_init(&ctx, lb, skb, ringlb_flow_get_vrf(flow), v6);
	ringlb_packet_read_tuple(&ctx.pkt, protocol->number, v6);
	verdict = ringlb_forward_packet(&ctx, flow, dir);
	/* The backend is this host, which the packet has not reached yet. */
	if (verdict == RINGLB_PASS)
		route = ringlb_flow_get_route(flow);
	if (route) {
		ringlb_skb_set_dst(skb, route->result.dst);
		ringlb_xmit_routed(lb, skb, false, v6);
	} else if (verdict) {
		kfree_skb(skb);
	}
}

/* Returns the flags that @flow had before. */
static u16 mark_aborted(struct ringlb_flow *flow)
{
	u16 flags = flow->flags;

	__ringlb_flow_update(flow, RINGLB_F_ABORTED, RINGLB_F_LOOKUP_PENDING);
	return flags;
}

/*
 * A flow that is not established may have a spoofed client, and gets no probe.
 * Its endpoints, if they exist, retransmit their handshake instead.
 */
static bool send_probes(struct ringlb_flow *flow, u16 old_flags)
{
	const struct ringlb_protocol_ops *protocol = flow->service->protocol;
	u32 probe[RINGLB_MAX_RESET_LEN / sizeof(u32)];

	if (!protocol->has_connections || !ringlb_flags_are_live(old_flags) ||
	    old_flags & RINGLB_F_DEAD)
		return false;

	/* The endpoints' answers are processed only after both probes are sent. */
	local_bh_disable();
	for (int dir = 0; dir < RINGLB_NR_DIRS; dir++)
		send_header(flow, dir, probe,
			    protocol->build_probe(probe, &flow->state, dir),
			    ringlb_flow_get_mark(flow));
	local_bh_enable();
	return true;
}

/* Returns false if @flow had already ended. */
bool ringlb_abort_flow(struct ringlb_flow *flow)
{
	u16 old_flags;

	spin_lock_bh(&flow->backend->lock);
	old_flags = mark_aborted(flow);
	spin_unlock_bh(&flow->backend->lock);
	send_probes(flow, old_flags);
	return !(old_flags & (RINGLB_F_CLOSED | RINGLB_F_DEAD));
}

/* Aborts the first flow of a queue, which moves it to the end of the closed ones. */
static bool abort_first_flow(struct ringlb_backend *backend,
			     enum ringlb_flow_state state)
{
	struct ringlb_flow *flow;
	bool is_probed;
	u16 old_flags;

	rcu_read_lock();
	spin_lock_bh(&backend->lock);
	flow = list_first_entry_or_null(&backend->queues[state].flows,
					struct ringlb_flow, queue_node);
	old_flags = flow ? mark_aborted(flow) : 0;
	spin_unlock_bh(&backend->lock);
	is_probed = flow && send_probes(flow, old_flags);
	rcu_read_unlock();
	return is_probed;
}

/* Aborts every flow of @backend; can sleep. Returns whether it sent any probe. */
bool ringlb_abort_backend_flows(struct ringlb_backend *backend)
{
	bool has_probed = false;

	/* In this order, a flow that becomes established meanwhile is not missed. */
	for (int state = 0; state < RINGLB_NR_STATES; state++) {
		u32 count = READ_ONCE(backend->queues[state].len);

		while (count--) {
			has_probed |= abort_first_flow(backend, state);
			cond_resched();
		}
	}
	return has_probed;
}

/**
 * ringlb_abort_handle_packet - abort a packet's flow, and reset both endpoints
 * @ctx: the packet
 * @flow: its flow, which can be aborted already
 * @dir: the packet's direction
 *
 * A reset is forwarded and never answered, so the responses cannot loop. They
 * are not rate-limited, since a backend's deletion needs one for each flow.
 *
 * Return: the packet's verdict.
 */
enum ringlb_verdict ringlb_abort_handle_packet(struct ringlb_context *ctx,
					       struct ringlb_flow *flow,
					       enum ringlb_dir dir)
{
	const struct ringlb_protocol_ops *protocol = flow->service->protocol;
	const void *header = ringlb_packet_l4(&ctx->pkt);
	u32 reset[RINGLB_MAX_RESET_LEN / sizeof(u32)];

	/* This also keeps the flow for as long as its backend sends. */
	ringlb_flow_update(flow, RINGLB_F_ABORTED, 0);
	if (protocol->is_reset(header))
		return ringlb_forward_packet(ctx, flow, dir);

	if (protocol->has_connections) {
		send_header(
			flow, !dir, reset,
			protocol->build_reset(reset, header,
					      ringlb_packet_l4_len(&ctx->pkt)),
			ctx->skb->mark);
		send_header(flow, dir, reset,
			    protocol->build_peer_reset(reset, header),
			    ctx->skb->mark);
	}
	return READ_ONCE(flow->backend->deleted) ? RINGLB_DROP_DELETED :
						   RINGLB_DROP_FLOW_RESET;
}
