// SPDX-License-Identifier: GPL-2.0
/* Looks up routes over rtnetlink, as `ip route get` does. */
#include "cli/doctor/route_lookup.h"

#include "lib/netlink/message.h"

static int set_lookup_error(struct error *err, int libnl_error)
{
	return error_set_failed(err, "cannot look up routes: %s",
				nl_geterror(libnl_error));
}

struct nl_sock *route_open_socket(struct error *err)
{
	struct nl_sock *sock = nl_socket_alloc();
	int ret = sock ? nl_connect(sock, NETLINK_ROUTE) : -NLE_NOMEM;

	if (ret) {
		set_lookup_error(err, ret);
		nl_socket_free(sock);
		return nullptr;
	}
	nl_socket_disable_auto_ack(sock);
	nl_socket_disable_msg_peek(sock);
	return sock;
}

/* @source may be null. Returns a negative libnl error code on failure. */
static int send_request(struct nl_sock *sock, const struct in6_addr *source,
			const struct in6_addr *destination, u32 vrf_ifindex)
{
	const bool is_v4 = ip_is_v4(destination);
	const int len = is_v4 ? sizeof(struct in_addr) : sizeof(*destination);
	struct rtmsg header = { .rtm_family = is_v4 ? AF_INET : AF_INET6,
				.rtm_dst_len = 8 * len,
				.rtm_src_len = source ? 8 * len : 0 };
	struct nl_msg *msg = nlmsg_alloc_simple(RTM_GETROUTE, 0);
	int ret;

	if (!msg)
		return -NLE_NOMEM;
	nlmsg_append(msg, &header, sizeof(header), NLMSG_ALIGNTO);
	nla_put(msg, RTA_DST, len,
		destination->s6_addr + sizeof(*destination) - len);
	if (source)
		nla_put(msg, RTA_SRC, len,
			source->s6_addr + sizeof(*source) - len);
	if (vrf_ifindex)
		nla_put_u32(msg, RTA_OIF, vrf_ifindex);
	ret = nl_send_auto(sock, msg);
	nlmsg_free(msg);
	return ret;
}

static int look_up_from(struct nl_sock *sock, const struct in6_addr *source,
			const struct in6_addr *destination, u32 vrf_ifindex,
			struct route *route, struct error *err)
{
	struct nlattr *attrs[RTA_MAX + 1];
	struct nlmsghdr *reply;
	struct sockaddr_nl peer;
	u8 *data = nullptr;
	int ret;

	*route = (struct route){};
	ret = send_request(sock, source, destination, vrf_ifindex);
	if (ret >= 0)
		ret = nl_recv(sock, &peer, &data, nullptr);
	if (ret <= 0)
		return set_lookup_error(err, ret);

	/* The reply is NLMSG_ERROR if there is no route. */
	reply = (struct nlmsghdr *)data;
	if (reply->nlmsg_type == RTM_NEWROUTE &&
	    !nlmsg_parse(reply, sizeof(struct rtmsg), attrs, RTA_MAX,
			 nullptr)) {
		route->type = ((struct rtmsg *)nlmsg_data(reply))->rtm_type;
		route->has_gateway = attrs[RTA_GATEWAY] || attrs[RTA_VIA];
		route->ifindex = attr_get_number(attrs[RTA_OIF]);
		route->source =
			attr_get_endpoint(attrs[RTA_PREFSRC], nullptr).addr;
	}
	free(data);
	return 0;
}

int route_look_up(struct nl_sock *sock, const struct in6_addr *destination,
		  u32 vrf_ifindex, struct route *route, struct error *err)
{
	return look_up_from(sock, nullptr, destination, vrf_ifindex, route,
			    err);
}

int route_look_up_reply(struct nl_sock *sock, const struct in6_addr *vip,
			const struct in6_addr *client, u32 vrf_ifindex,
			struct route *route, struct error *err)
{
	/* Global addresses that no site uses: 192.88.99.1 and 2000::1. */
	static const u8 distant_v4[] = { 192, 88, 99, 1 };
	static const u8 distant_v6[16] = { 0x20, [15] = 1 };
	const struct in6_addr distant_host =
		ip_is_v4(vip) ? ip_from_bytes(distant_v4, sizeof(distant_v4)) :
				ip_from_bytes(distant_v6, sizeof(distant_v6));

	return look_up_from(sock, vip, client ?: &distant_host, vrf_ifindex,
			    route, err);
}
