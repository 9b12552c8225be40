// SPDX-License-Identifier: GPL-2.0
/* Tells this host's own connections from those of a service's clients. */
#include <net/inet6_hashtables.h>
#include <net/inet_hashtables.h>
#include <net/udp.h>

#include "base/compat.h"
#include "input/socket.h"

static bool has_tcp_socket(struct net *net, const struct ringlb_tuple *tuple,
			   int ifindex, int slave_ifindex)
{
	u16 port = ntohs(tuple->dport);
	struct sock *sk;

	if (tuple->v6)
		sk = __inet6_lookup_established(RINGLB_TCP_TABLE(net),
						&tuple->saddr, tuple->sport,
						&tuple->daddr, port, ifindex,
						slave_ifindex);
	else
		sk = __inet_lookup_established(
			RINGLB_TCP_TABLE(net),
			*ringlb_addr_words(&tuple->saddr, false), tuple->sport,
			*ringlb_addr_words(&tuple->daddr, false), port, ifindex,
			slave_ifindex);
	if (sk)
		sock_gen_put(sk);
	return sk;
}

static bool has_udp_socket(struct net *net, const struct ringlb_tuple *tuple,
			   int ifindex, int slave_ifindex)
{
	const struct sock *sk;

	if (tuple->v6)
		sk = __udp6_lib_lookup(net, &tuple->saddr, tuple->sport,
				       &tuple->daddr, tuple->dport, ifindex,
				       slave_ifindex,
				       RINGLB_UDP_TABLE(net, NULL));
	else
		sk = __udp4_lib_lookup(net,
				       *ringlb_addr_words(&tuple->saddr, false),
				       tuple->sport,
				       *ringlb_addr_words(&tuple->daddr, false),
				       tuple->dport, ifindex, slave_ifindex,
				       RINGLB_UDP_TABLE(net, NULL));
	if (!sk || READ_ONCE(sk->sk_state) == TCP_ESTABLISHED)
		return sk;
	/* A server has bound its port itself. The flag does not change after that. */
	return !(data_race(sk->sk_userlocks) & SOCK_BINDPORT_LOCK);
}

/*
 * Whether the packet is for a socket of this host that is not a server's. Needs
 * RCU. skb->sk cannot tell, since early demux does not always run.
 */
bool ringlb_socket_is_receiver(struct ringlb_context ctx)
{
	const struct ringlb_tuple *tuple = &ctx.pkt.tuple;
	int ingress = ringlb_context_get_ingress(&ctx, tuple->v6);
	int ifindex = tuple->vrf ?: ingress;
	int slave_ifindex = tuple->vrf ? ingress : 0;

	if (tuple->proto == IPPROTO_TCP)
		return has_tcp_socket(ctx.lb->net, tuple, ifindex,
				      slave_ifindex);
	return tuple->proto == IPPROTO_UDP &&
	       has_udp_socket(ctx.lb->net, tuple, ifindex, slave_ifindex);
}
