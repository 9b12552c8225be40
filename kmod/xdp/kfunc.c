// SPDX-License-Identifier: GPL-2.0
/*
 * The XDP input path. It forwards the TCP and UDP packets that the fast path of
 * netfilter would, unless a chain or tc would process them. It drops nothing: any
 * other frame goes to the stack unchanged, with a counted reason.
 */
#include <linux/btf.h>
#include <linux/btf_ids.h>

#include "flow/hashtable.h"
#include "flow/track.h"
#include "output/forward.h"
#include "packet/filter.h"
#include "service/table.h"
#include "xdp/admit.h"
#include "xdp/forward.h"
#include "xdp/kfunc.h"

static int forward_frame(const struct ringlb_frame *frame,
			 struct ringlb_flow *flow, u16 flags,
			 struct ringlb_xdp_path path)
{
	struct ringlb_xdp_hop hop __uninitialized;
	enum ringlb_xdp_result result =
		ringlb_xdp_check_input(frame, path.dir, path.v6);
	int action;

	if (likely(!result) || ringlb_xdp_is_exempt(flow, path))
		result = ringlb_xdp_prepare_frame(frame, flow, path, &hop);
	if (unlikely(result))
		return ringlb_xdp_pass_frame(frame->lb, result);
	action = ringlb_xdp_commit_frame(frame, flow, path, &hop);
	/* Tracking reads no rewritten field. Last, its calls spill no registers. */
	ringlb_track_packet(flow, flags, &frame->pkt, path.dir);
	return action;
}

static struct ringlb_flow *find_flow(const struct ringlb_frame *frame,
				     enum ringlb_dir dir, bool v6)
{
	return ringlb_hashtable_find(ringlb_get_flow_table(frame->lb),
				     &frame->pkt.tuple, dir, false, v6);
}

/* For a TCP segment that has no flow. The stack picks up its connection. */
static noinline int pass_unknown_segment(struct ringlb_net *lb, void *ip,
					 bool v6)
{
	struct ringlb_packet pkt = { .data = ip,
				     .l4_offset = ringlb_ip_header_len(v6) };

	ringlb_packet_read_tuple(&pkt, IPPROTO_TCP, v6);
	return ringlb_xdp_pass_frame(lb,
				     ringlb_service_match(lb, &pkt.tuple, v6) ?
					     RINGLB_XDP_FLOW :
					     RINGLB_XDP_NO_SERVICE);
}

/* For a valid packet that is of no flow, in either direction. */
static int handle_unknown_packet(const struct ringlb_frame *frame, bool v6)
{
	struct ringlb_net *lb = frame->lb;
	void *ip = frame->pkt.data;

	if (!ringlb_is_to_vip(lb, ip, v6))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_NO_SERVICE);
	if (ringlb_packet_has_connection(&frame->pkt))
		return pass_unknown_segment(lb, ip, v6);
	return ringlb_xdp_admit(lb, frame->xdp, ip, v6);
}

static int receive_reply(struct ringlb_net *lb, struct xdp_buff *xdp, void *ip,
			 u8 proto, bool v6)
{
	struct ringlb_xdp_path path = {
		.dir = RINGLB_TO_CLIENT, .dnat = true, .v6 = v6, .outer_v6 = v6
	};
	struct ringlb_frame frame __uninitialized;
	const struct ringlb_route *route;
	enum ringlb_xdp_result result;
	struct ringlb_flow *flow;
	u16 flags;

	result = ringlb_frame_init(&frame, lb, xdp, ip, proto, v6);
	if (unlikely(result))
		return ringlb_xdp_pass_frame(lb, result);
	flow = find_flow(&frame, RINGLB_TO_CLIENT, v6);
	if (unlikely(!flow))
		return handle_unknown_packet(&frame, v6);

	/* Only a local client's flow has replies and no destination NAT. */
	flags = READ_ONCE(flow->flags);
	if (unlikely(ringlb_packet_is_connect(&frame.pkt) ||
		     flags & RINGLB_F_ABORTED || !flow->type.dnat))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_FLOW);
	route = ringlb_flow_peek_route(flow, false);
	if (unlikely(!route || route->ifindex != frame.dev->ifindex) &&
	    !ringlb_flow_is_symmetric_path(flow, frame.dev))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_ROUTE);
	return forward_frame(&frame, flow, flags, path);
}

RINGLB_DEFINE_XDP_HANDLER(handle_reply_frame, receive_reply)

static int receive_request(struct ringlb_net *lb, struct xdp_buff *xdp,
			   void *ip, u8 proto, bool v6)
{
	struct ringlb_frame frame __uninitialized;
	enum ringlb_xdp_result result;
	struct ringlb_flow *flow;
	u16 flags;

	result = ringlb_frame_init(&frame, lb, xdp, ip, proto, v6);
	if (unlikely(result))
		return ringlb_xdp_pass_frame(lb, result);

	flow = find_flow(&frame, RINGLB_TO_BACKEND, v6);
	if (unlikely(!flow)) {
		/* With source NAT, a reply can be addressed to a VIP. */
		if (ringlb_is_from_backend(lb, ip, v6))
			return handle_reply_frame(lb, xdp, ip, v6);
		return handle_unknown_packet(&frame, v6);
	}

	flags = READ_ONCE(flow->flags);
	if (unlikely(
		    !ringlb_flow_is_ingress_allowed(flow, frame.dev->ifindex) ||
		    ringlb_flow_needs_admit(flow, flags)))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_FLOW);
	return ringlb_xdp_dispatch_mode(forward_frame, flow, false, v6, &frame,
					flow, flags);
}

RINGLB_DEFINE_XDP_HANDLER(handle_request_frame, receive_request)

/* The packet has not been validated, but each handler does that. */
static bool is_syn(const struct xdp_buff *xdp, const void *ip, bool v6)
{
	const struct tcphdr *tcp = ip + ringlb_ip_header_len(v6);

	return (const void *)(tcp + 1) <= xdp->data_end &&
	       ringlb_tcp_is_connect(tcp) &&
	       ringlb_ip_proto(ip, v6) == IPPROTO_TCP;
}

static int filter_packet(struct ringlb_net *lb, struct xdp_buff *xdp, void *ip,
			 bool v6)
{
	if (unlikely(ip + ringlb_ip_header_len(v6) > xdp->data_end))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_NO_SERVICE);
	if (ringlb_is_to_vip(lb, ip, v6))
		return is_syn(xdp, ip, v6) ?
			       ringlb_xdp_admit(lb, xdp, ip, v6) :
			       handle_request_frame(lb, xdp, ip, v6);
	if (ringlb_is_from_backend(lb, ip, v6))
		return handle_reply_frame(lb, xdp, ip, v6);
	return ringlb_xdp_pass_frame(lb, RINGLB_XDP_NO_SERVICE);
}

static int filter_frame(struct xdp_buff *xdp)
{
	struct ringlb_net *lb =
		ringlb_net_generic_rcu(dev_net(xdp->rxq->dev), ringlb_net_id);
	const struct vlan_ethhdr *eth = xdp->data;
	void *ip = xdp->data + ETH_HLEN;
	__be16 type;

	/* Pairs with the release in ringlb_hooks_register(). */
	if (unlikely(!smp_load_acquire(&lb->has_hooks) ||
		     ip + sizeof(struct iphdr) > xdp->data_end ||
		     ringlb_is_slow_path_forced()))
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_NO_SERVICE);

	type = eth->h_vlan_proto;
	if (unlikely(type != htons(ETH_P_IP)) && eth_type_vlan(type)) {
		type = eth->h_vlan_encapsulated_proto;
		ip += VLAN_HLEN;
	}
	if (likely(type == htons(ETH_P_IP)))
		return filter_packet(lb, xdp, ip, false);
	if (type == htons(ETH_P_IPV6))
		return filter_packet(lb, xdp, ip, true);
	return ringlb_xdp_pass_frame(lb, RINGLB_XDP_NO_SERVICE);
}

__bpf_kfunc __flatten int ringlb_xdp_process(struct xdp_md *ctx)
{
	int action;

	/* XDP runs with softirqs disabled, which delays RCU; lockdep must be told. */
	if (IS_ENABLED(CONFIG_DEBUG_LOCK_ALLOC))
		rcu_read_lock();
	action = filter_frame((struct xdp_buff *)ctx);
	if (IS_ENABLED(CONFIG_DEBUG_LOCK_ALLOC))
		rcu_read_unlock();
	return action;
}

BTF_KFUNCS_START(kfunc_ids)
BTF_ID_FLAGS(func, ringlb_xdp_process, KF_TRUSTED_ARGS)
BTF_KFUNCS_END(kfunc_ids)

/* A program of a device map or a CPU map has no receive queue of a driver. */
static int check_caller(const struct bpf_prog *prog, u32 kfunc_id)
{
	if (prog->expected_attach_type == BPF_XDP_DEVMAP ||
	    prog->expected_attach_type == BPF_XDP_CPUMAP)
		return -EACCES;
	return 0;
}

static const struct btf_kfunc_id_set kfunc_set = {
	.owner = THIS_MODULE,
	.set = &kfunc_ids,
	.filter = check_caller,
};

/* A loaded program holds a reference to the module, so there is no inverse. */
void __init ringlb_xdp_register(void)
{
	int err = register_btf_kfunc_id_set(BPF_PROG_TYPE_XDP, &kfunc_set);

	if (err)
		pr_warn("ringlb: XDP is unavailable: cannot register the kfunc: error %d\n",
			err);
}
