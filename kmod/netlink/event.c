// SPDX-License-Identifier: GPL-2.0
/* Multicast events. A listener that misses one, for any reason, gets ENOBUFS. */
#include "flow/notify.h"
#include "netlink/event.h"
#include "netlink/fill.h"
#include "netlink/message.h"

/* Read under RCU. Once it is set, another family may reuse the group numbers. */
static bool events_stopped;

static bool has_listeners(const struct ringlb_net *lb, enum ringlb_group group)
{
	return genl_has_listeners(ringlb_message_family, lb->net, group) &&
	       ringlb_event_is_allowed(lb) && !READ_ONCE(events_stopped);
}

static struct sk_buff *alloc_event(enum ringlb_cmd cmd, size_t size, gfp_t gfp)
{
	struct sk_buff *skb = genlmsg_new(size, gfp | __GFP_NOWARN);

	if (skb)
		genlmsg_put(skb, 0, 0, ringlb_message_family, 0, cmd);
	return skb;
}

/* Consumes @skb. Unless @is_complete, it may be NULL, and ENOBUFS is reported. */
static void send_event(const struct ringlb_net *lb, enum ringlb_group group,
		       struct sk_buff *skb, bool is_complete)
{
	rcu_read_lock();
	if (READ_ONCE(events_stopped)) {
		nlmsg_free(skb);
	} else if (is_complete) {
		nlmsg_end(skb, nlmsg_hdr(skb));
		genlmsg_multicast_netns(ringlb_message_family, lb->net, skb, 0,
					group, GFP_ATOMIC);
	} else {
		nlmsg_free(skb);
		genl_set_err(ringlb_message_family, lb->net, 0, group,
			     -ENOBUFS);
	}
	rcu_read_unlock();
}

static void notify_service(const struct ringlb_service *service,
			   enum ringlb_cmd cmd)
{
	struct sk_buff *skb;

	if (!has_listeners(service->lb, RINGLB_GROUP_CONFIG))
		return;
	skb = alloc_event(cmd, RINGLB_FILL_SERVICE_SIZE, GFP_KERNEL);
	send_event(service->lb, RINGLB_GROUP_CONFIG, skb,
		   skb && ringlb_fill_service(skb, service));
}

static void notify_backend(const struct ringlb_backend *backend,
			   enum ringlb_cmd cmd)
{
	struct sk_buff *skb;

	if (!has_listeners(backend->lb, RINGLB_GROUP_CONFIG))
		return;
	skb = alloc_event(cmd, RINGLB_FILL_SIZE, GFP_KERNEL);
	send_event(backend->lb, RINGLB_GROUP_CONFIG, skb,
		   skb && ringlb_fill_backend(skb, backend));
}

static void notify_commit(const struct ringlb_net *lb)
{
	struct sk_buff *skb;

	if (!has_listeners(lb, RINGLB_GROUP_CONFIG))
		return;
	skb = alloc_event(RINGLB_CMD_COMMIT, RINGLB_FILL_SIZE, GFP_KERNEL);
	send_event(
		lb, RINGLB_GROUP_CONFIG, skb,
		skb && !nla_put_u32(skb, RINGLB_A_GENERATION, lb->generation) &&
			!nla_put_u32(skb, RINGLB_A_MAX_FLOWS, lb->max_flows));
}

/* FLOW_NEW and FLOW_DEL are sent only for flows that need replication. */
static void notify_flow(const struct ringlb_flow *flow, enum ringlb_cmd cmd)
{
	const struct ringlb_net *lb = flow->backend->lb;
	const struct ringlb_snapshot *snapshot;
	struct sk_buff *skb;

	if (!has_listeners(lb, RINGLB_GROUP_FLOWS))
		return;
	snapshot = ringlb_flow_get_snapshot(flow);
	if (!snapshot || (cmd != RINGLB_CMD_FLOW_MISS &&
			  !ringlb_flow_needs_replication(flow, snapshot)))
		return;
	skb = alloc_event(cmd, RINGLB_FILL_SIZE, GFP_ATOMIC);
	send_event(lb, RINGLB_GROUP_FLOWS, skb,
		   skb && ringlb_fill_flow(skb, flow, snapshot->options));
}

const struct ringlb_event_ops ringlb_netlink_event_ops = {
	.notify_service = notify_service,
	.notify_backend = notify_backend,
	.notify_commit = notify_commit,
	.notify_flow = notify_flow,
};

/* Must precede the unregistration of the family. */
void ringlb_event_stop(void)
{
	WRITE_ONCE(events_stopped, true);
	synchronize_rcu();
}
