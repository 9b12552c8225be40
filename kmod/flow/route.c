// SPDX-License-Identifier: GPL-2.0
/* A flow's routes to its backend and its client. */
#include "flow/route.h"
#include "route/rp_filter.h"

/* __ringlb_flow_get_route(), out of line. */
struct ringlb_route *ringlb_flow_get_route(const struct ringlb_flow *flow)
{
	return __ringlb_flow_get_route(flow->backend->lb->net, flow);
}

/* Whether the backend is this host, and gets the flow's packets unchanged. */
bool ringlb_flow_has_local_delivery(const struct ringlb_flow *flow)
{
	const struct ringlb_route *route =
		flow->type.dnat ? NULL : ringlb_flow_get_route(flow);

	return route && ringlb_flow_is_local_delivery(flow, route);
}

/* Returns a reference to the route in @dir for packets with @mark, or NULL. */
struct dst_entry *ringlb_flow_lookup_marked_dst(const struct ringlb_flow *flow,
						enum ringlb_dir dir, u32 mark)
{
	const struct ringlb_backend *backend = flow->backend;
	int vrf = ringlb_flow_get_vrf(flow);
	struct net *net = backend->lb->net;
	bool v6 = flow->type.v6;

	if (dir == RINGLB_TO_BACKEND)
		return ringlb_route_lookup_dst(
			net, vrf, mark, in6addr_any.s6_addr32,
			ringlb_addr_words(&backend->endpoint.addr, backend->v6),
			backend->v6);
	return ringlb_route_lookup_dst(
		net, vrf, mark, ringlb_flow_get_addr(flow, RINGLB_ADDR_VIP, v6),
		ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6), v6);
}

/* A valid route from the VIP to the client, or NULL. */
struct dst_entry *ringlb_flow_get_client_dst(struct ringlb_flow *flow)
{
	struct dst_entry *dst = rcu_dereference(flow->client_dst), *unused_dst;
	struct ringlb_backend *backend = flow->backend;
	struct net *net = backend->lb->net;
	bool v6 = flow->type.v6;

	if (dst &&
	    ringlb_dst_is_valid(net, dst,
				v6 ? READ_ONCE(flow->client_cookie) : 0, v6))
		return dst;
	dst = ringlb_route_lookup_dst(
		net, ringlb_flow_get_vrf(flow), 0,
		ringlb_flow_get_addr(flow, RINGLB_ADDR_VIP, v6),
		ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6), v6);
	if (!dst)
		return NULL;

	/* A released dst stays valid for an RCU grace period. */
	unused_dst = dst;
	spin_lock_bh(&backend->lock);
	if (!(flow->flags & RINGLB_F_DEAD)) {
		unused_dst = rcu_replace_pointer(
			flow->client_dst, dst, lockdep_is_held(&backend->lock));
		if (v6)
			WRITE_ONCE(flow->client_cookie,
				   ringlb_dst_get_cookie6(dst));
	}
	spin_unlock_bh(&backend->lock);
	dst_release(unused_dst);
	return dst;
}

static enum ringlb_reply_path get_reply_path(struct ringlb_route_ingress entry)
{
	return entry.is_reverse_path ? RINGLB_REPLY_SYMMETRIC :
				       RINGLB_REPLY_ASYMMETRIC;
}

/*
 * The index of the entry of @route for @ifindex; else that of a free entry, or
 * RINGLB_ROUTE_MAX_INGRESSES.
 */
static u32 find_ingress(const struct ringlb_route *route, u32 ifindex)
{
	u32 i = 0;

	while (i < RINGLB_ROUTE_MAX_INGRESSES && route->ingresses[i].ifindex &&
	       route->ingresses[i].ifindex != ifindex)
		i++;
	return i;
}

/* Sets @entry->is_reverse_path if @route has the result for @entry. */
static bool get_cached_ingress(const struct ringlb_route *route,
			       struct ringlb_route_ingress *entry)
{
	u32 i = find_ingress(route, entry->ifindex);

	if (i == RINGLB_ROUTE_MAX_INGRESSES || !route->ingresses[i].ifindex ||
	    route->ingresses[i].rp_filter != entry->rp_filter)
		return false;
	entry->is_reverse_path = route->ingresses[i].is_reverse_path;
	return true;
}

/*
 * Whether ringlb_flow_check_reply_path() is known to return
 * RINGLB_REPLY_SYMMETRIC for @dev, which is in no VRF.
 */
bool ringlb_flow_is_symmetric_path(const struct ringlb_flow *flow,
				   const struct net_device *dev)
{
	const struct ringlb_route *route = ringlb_flow_get_route(flow);
	struct ringlb_route_ingress entry = {
		.ifindex = dev->ifindex,
		.rp_filter = flow->type.v6 ? 0 : ringlb_rp_filter_get_mode(dev),
	};

	return route &&
	       (route->ifindex == entry.ifindex ||
		(get_cached_ingress(route, &entry) && entry.is_reverse_path));
}

/**
 * ringlb_flow_check_reply_path - check the interface on which a reply arrived
 * @flow: the reply's flow
 * @skb: the reply
 * @ingress: the ifindex of that interface
 *
 * The result is cached in the backend's route, and is computed again after a
 * change of the routing tables or of rp_filter.
 *
 * Return: whether the reply may be forwarded, and whether it may be tracked.
 */
enum ringlb_reply_path
ringlb_flow_check_reply_path(const struct ringlb_flow *flow,
			     struct sk_buff *skb, u32 ingress)
{
	const struct ringlb_route *route = ringlb_flow_get_route(flow);
	struct ringlb_route_ingress entry = { .ifindex = ingress };
	struct ringlb_backend *backend = flow->backend;
	u32 i;

	if (route && route->ifindex == ingress)
		return RINGLB_REPLY_SYMMETRIC;
	if (!flow->type.v6)
		entry.rp_filter = ringlb_rp_filter_get_mode(skb->dev);
	if (route && get_cached_ingress(route, &entry))
		return get_reply_path(entry);

	if (entry.rp_filter &&
	    !ringlb_rp_filter_accepts(
		    skb, *ringlb_flow_get_addr(flow, RINGLB_ADDR_VIP, false)))
		return RINGLB_REPLY_FILTERED;
	entry.is_reverse_path = ringlb_is_reverse_path(
		backend->lb->net, ringlb_flow_get_vrf(flow),
		&backend->endpoint.addr, ingress);
	i = route ? find_ingress(route, ingress) : RINGLB_ROUTE_MAX_INGRESSES;
	if (i < RINGLB_ROUTE_MAX_INGRESSES)
		ringlb_route_add_ingress(
			&backend->routes[ringlb_flow_keeps_vip(flow)], route, i,
			entry);
	return get_reply_path(entry);
}
