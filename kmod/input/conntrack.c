// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a flow's conntrack entry like that of a local server.
 *
 * The entry has the tuple of the client's packets, and no NAT. A reply updates
 * it as if it came from the VIP. Only a client's packet creates it, so a lost
 * entry costs the flow nothing but another pass through the firewall as new.
 */
#include <net/netfilter/nf_conntrack.h>
#include <net/netfilter/nf_conntrack_core.h>
#include <net/netfilter/nf_conntrack_ecache.h>
#include <net/netfilter/nf_conntrack_zones.h>

#include "flow/rewrite.h"
#include "flow/route.h"
#include "input/conntrack.h"
#include "packet/skb.h"

/* Serializes the module's changes of nf_conntrack_max. */
static DEFINE_SPINLOCK(limit_lock);

/* Whether conntrack's hook would still look @skb up. A template sets its zone. */
static bool needs_lookup(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct ? nf_ct_is_template(ct) : info != IP_CT_UNTRACKED;
}

/* Runs conntrack. If that attaches no entry, @skb keeps its template. */
static unsigned int run_conntrack(struct net *net, struct sk_buff *skb,
				  enum nf_inet_hooks hook, bool v6)
{
	struct nf_hook_state state = { .hook = hook,
				       .pf = v6 ? NFPROTO_IPV6 : NFPROTO_IPV4,
				       .in = skb->dev,
				       .net = net };
	enum ip_conntrack_info info;
	struct nf_conn *template = nf_ct_get(skb, &info);
	unsigned int verdict;

	if (template)
		nf_conntrack_get(&template->ct_general);
	verdict = nf_conntrack_in(skb, &state);
	if (template && skb_get_nfct(skb))
		nf_ct_put(template);
	else if (template)
		nf_ct_set(skb, template, info);
	return verdict;
}

/**
 * ringlb_conntrack_reserve_entry - keep a full table from dropping a live flow
 * @skb: a client's packet, before conntrack's hook
 * @flow: its flow
 *
 * Conntrack drops a packet for which it can neither find nor allocate an entry,
 * and has no interface to exceed its limit. So the limit is raised during one
 * allocation. The table exceeds it by at most &ringlb_net.max_flows.
 */
void ringlb_conntrack_reserve_entry(struct sk_buff *skb,
				    const struct ringlb_flow *flow)
{
	struct net *net = flow->backend->lb->net;
	u32 limit = READ_ONCE(nf_conntrack_max), raised_limit;
	u32 count = nf_conntrack_count(net);
	bool v6 = flow->type.v6;

	if (likely(!limit || count < limit))
		return;
	if (count - limit >= READ_ONCE(flow->backend->lb->max_flows) ||
	    !ringlb_flags_are_live(READ_ONCE(flow->flags)) ||
	    !needs_lookup(skb) ||
	    run_conntrack(net, skb, NF_INET_PRE_ROUTING, v6) != NF_DROP)
		return;

	spin_lock_bh(&limit_lock);
	/* Each CPU can count one allocation that then fails. */
	raised_limit = nf_conntrack_count(net) + num_online_cpus();
	/* NOLINTNEXTLINE(bugprone-branch-clone): xchg() switches on the size. */
	limit = xchg(&nf_conntrack_max, raised_limit);
	run_conntrack(net, skb, NF_INET_PRE_ROUTING, v6);
	/* This keeps a value that the sysctl has written meanwhile. */
	cmpxchg(&nf_conntrack_max, raised_limit, limit);
	spin_unlock_bh(&limit_lock);
}

/* The state that @ct would have if it saw the replies of a flow with @flags. */
static enum tcp_conntrack get_tcp_state(const struct nf_conn *ct, u16 flags)
{
	enum tcp_conntrack state = READ_ONCE(ct->proto.tcp.state);

	if (flags & (RINGLB_F_CLOSED | RINGLB_F_CLIENT_FIN))
		return state == TCP_CONNTRACK_CLOSE ? state :
						      TCP_CONNTRACK_TIME_WAIT;
	if (flags & RINGLB_F_ESTABLISHED)
		return TCP_CONNTRACK_ESTABLISHED;
	return state == TCP_CONNTRACK_SYN_SENT ? TCP_CONNTRACK_SYN_RECV : state;
}

/* A blind sender can establish a DSR flow, so its entry must stay evictable. */
static void clear_assured(struct nf_conn *ct)
{
	struct nf_conntrack_ecache *events = nf_ct_ecache_find(ct);

	if (test_and_clear_bit(IPS_ASSURED_BIT, &ct->status) && events)
		clear_bit(IPCT_ASSURED, &events->cache);
}

/* In DSR, conntrack sees no replies. This applies the effect of theirs. */
static void emulate_replies(struct nf_conn *ct, const struct ringlb_flow *flow)
{
	u16 flags = READ_ONCE(flow->flags);
	enum tcp_conntrack state;

	if (!test_bit(IPS_SEEN_REPLY_BIT, &ct->status))
		set_bit(IPS_SEEN_REPLY_BIT, &ct->status);
	clear_assured(ct);
	if (flow->type.proto != IPPROTO_TCP)
		return;

	state = get_tcp_state(ct, flags);
	if (state != READ_ONCE(ct->proto.tcp.state)) {
		spin_lock_bh(&ct->lock);
		ct->proto.tcp.state = state;
		/* This flag lets a SYN reopen the tuple. */
		if (state == TCP_CONNTRACK_TIME_WAIT)
			ct->proto.tcp.seen[IP_CT_DIR_ORIGINAL].flags |=
				IP_CT_TCP_FLAG_CLOSE_INIT;
		spin_unlock_bh(&ct->lock);
	}
	/* To conntrack the client's data is unacknowledged, which shortens its timeout. */
	if (state == TCP_CONNTRACK_ESTABLISHED &&
	    !test_bit(IPS_FIXED_TIMEOUT_BIT, &ct->status) &&
	    ringlb_flags_are_live(flags))
		__nf_ct_set_timeout(ct, READ_ONCE(flow->service->idle_timeout));
}

/**
 * ringlb_conntrack_confirm - do what the end of LOCAL_IN would do for conntrack
 * @skb: a client's packet that is about to be forwarded
 * @flow: its flow, with the packet tracked; or a template
 *
 * Return: false if the packet must be dropped, since it lost a race.
 */
bool ringlb_conntrack_confirm(struct sk_buff *skb,
			      const struct ringlb_flow *flow)
{
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(skb, &info);
	bool is_new = ct && !nf_ct_is_confirmed(ct);

	if (!ct || nf_ct_is_template(ct) ||
	    (!flow->type.dnat && ringlb_flow_has_local_delivery(flow)))
		return true;
	if (is_new && ringlb_flow_skips_firewall(flow)) {
		ringlb_skb_set_untracked(skb);
		return true;
	}

	/* Segments can be missing: in DSR, and if another gateway carried them. */
	if (is_new && flow->type.proto == IPPROTO_TCP)
		for (int dir = 0; dir < IP_CT_DIR_MAX; dir++)
			ct->proto.tcp.seen[dir].flags |=
				IP_CT_TCP_FLAG_BE_LIBERAL;
	if (!ringlb_flow_is_nat(flow))
		emulate_replies(ct, flow);
	return !is_new || nf_conntrack_confirm(skb) == NF_ACCEPT;
}

/* Overwrites the addresses and ports of @skb, but no checksum. */
static void set_endpoints(struct sk_buff *skb, u32 l4_offset,
			  struct ringlb_endpoints endpoints, bool v6)
{
	ringlb_words_copy(ringlb_ip_saddr(skb->data, v6), endpoints.saddr, v6);
	ringlb_words_copy(ringlb_ip_daddr(skb->data, v6), endpoints.daddr, v6);
	ringlb_nat_set_ports(skb->data + l4_offset, endpoints.sport,
			     endpoints.dport);
}

/**
 * ringlb_conntrack_track_reply - attach the flow's entry to a reply
 * @skb: the reply, before conntrack's hook
 * @flow: its flow
 * @l4_offset: the offset of its transport header
 *
 * The reply is translated only during the call. The chains of PRE_ROUTING see
 * the backend's address, or else a reverse-path rule would drop it. Without an
 * entry the reply is untracked, so that it creates none of its own.
 *
 * Return: RINGLB_PASS, or a drop. The headers may have been reallocated.
 */
enum ringlb_verdict ringlb_conntrack_track_reply(struct sk_buff *skb,
						 const struct ringlb_flow *flow,
						 u32 l4_offset)
{
	struct net *net = flow->backend->lb->net;
	enum ip_conntrack_info info;
	bool v6 = flow->type.v6;
	const struct nf_conn *ct;
	bool is_untracked;

	/* Without its SYN-ACK, a tracked client's handshake would be invalid. */
	is_untracked = !nf_ct_get(skb, &info) && info == IP_CT_UNTRACKED;
	if (!nf_conntrack_count(net) ||
	    (is_untracked && (!flow->service->protocol->has_connections ||
			      READ_ONCE(flow->flags) & RINGLB_F_ESTABLISHED))) {
		ringlb_skb_set_untracked(skb);
		return RINGLB_PASS;
	}
	/* In a VRF, conntrack has already seen the packet, from the slave device. */
	if (!needs_lookup(skb))
		nf_reset_ct(skb);
	if (skb_ensure_writable(skb, l4_offset + 2 * sizeof(__be16)))
		return RINGLB_DROP_NO_MEMORY;

	/* In LOCAL_OUT conntrack verifies no checksum. */
	set_endpoints(
		skb, l4_offset,
		ringlb_flow_get_rewrite(flow, RINGLB_TO_CLIENT, v6).endpoints,
		v6);
	run_conntrack(net, skb, NF_INET_LOCAL_OUT, v6);
	set_endpoints(skb, l4_offset,
		      ringlb_flow_get_endpoints(flow, RINGLB_TO_CLIENT, v6),
		      v6);

	ct = nf_ct_get(skb, &info);
	if (is_untracked || !ct || CTINFO2DIR(info) != IP_CT_DIR_REPLY)
		ringlb_skb_set_untracked(skb);
	return RINGLB_PASS;
}

/*
 * Whether the client of @skb is connected to the backend's own address, with the
 * tuple that @template would use.
 */
bool ringlb_conntrack_has_direct_connection(const struct sk_buff *skb,
					    const struct ringlb_flow *template)
{
	bool v6 = template->type.v6, is_open;
	struct ringlb_endpoints reply =
		ringlb_flow_get_endpoints(template, RINGLB_TO_CLIENT, v6);
	struct nf_conntrack_tuple tuple = {
		.src = { .u.all = reply.sport,
			 .l3num = v6 ? NFPROTO_IPV6 : NFPROTO_IPV4 },
		.dst = { .u.all = reply.dport,
			 .protonum = template->type.proto },
	};
	struct nf_conntrack_tuple_hash *entry;
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(skb, &info);

	if (!ct)
		return false;
	ringlb_words_copy(tuple.src.u3.ip6, reply.saddr, v6);
	ringlb_words_copy(tuple.dst.u3.ip6, reply.daddr, v6);
	entry = nf_conntrack_find_get(template->backend->lb->net,
				      nf_ct_zone(ct), &tuple);
	if (!entry)
		return false;
	ct = nf_ct_tuplehash_to_ctrack(entry);
	is_open = template->type.proto != IPPROTO_TCP ||
		  (READ_ONCE(ct->proto.tcp.state) != TCP_CONNTRACK_TIME_WAIT &&
		   READ_ONCE(ct->proto.tcp.state) != TCP_CONNTRACK_CLOSE);
	is_open &= NF_CT_DIRECTION(entry) == IP_CT_DIR_REPLY;
	nf_ct_put(ct);
	return is_open;
}

/* Deletes the entry of a client's packet, whose connection is being reset. */
void ringlb_conntrack_remove_entry(struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(skb, &info);

	if (ct && !nf_ct_is_template(ct) && nf_ct_is_confirmed(ct))
		nf_ct_kill(ct);
	ringlb_skb_set_untracked(skb);
}
