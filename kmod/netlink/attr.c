// SPDX-License-Identifier: GPL-2.0
/* Parses a request's attributes into addresses, keys, services and backends. */
#include <linux/netdevice.h>

#include "netlink/attr.h"
#include "protocol/protocol.h"

/* Parses a request again, after the generic netlink core has validated it. */
int ringlb_attr_parse_message(const struct nlmsghdr *nlh, struct nlattr **attrs)
{
	return nlmsg_parse(nlh, GENL_HDRLEN, attrs, RINGLB_A_MAX, NULL, NULL);
}

/* Returns whether the address is IPv6. */
bool ringlb_attr_get_addr(const struct nlattr *attr, struct in6_addr *addr)
{
	bool v6 = nla_len(attr) == sizeof(*addr);

	ringlb_addr_set(addr, nla_data(attr), v6);
	return v6;
}

/* Accepts only a routable unicast address. */
int ringlb_attr_get_unicast_addr(const struct ringlb_request *req,
				 const struct nlattr *attr,
				 struct in6_addr *addr)
{
	bool is_routable;

	if (ringlb_attr_get_addr(attr, addr)) {
		int type = ipv6_addr_type(addr);

		if (!ipv6_mod_enabled())
			return ringlb_set_extack(
				req->extack, -EAFNOSUPPORT,
				"IPv6 is disabled in this kernel");
		is_routable =
			type & IPV6_ADDR_UNICAST &&
			!(type & (IPV6_ADDR_LOOPBACK | IPV6_ADDR_LINKLOCAL)) &&
			!ipv6_addr_v4mapped(addr);
	} else {
		is_routable = ringlb_ipv4_is_unicast(nla_get_in_addr(attr));
	}
	if (is_routable)
		return 0;
	return ringlb_set_extack(
		req->extack, -EINVAL,
		"the address is unspecified, loopback, multicast, broadcast, link-local or IPv4-mapped");
}

static int get_vrf(const struct ringlb_request *req, int *vrf)
{
	const struct net_device *dev;

	rcu_read_lock();
	dev = dev_get_by_name_rcu(req->lb->net,
				  nla_data(req->attrs[RINGLB_A_VRF]));
	*vrf = dev && netif_is_l3_master(dev) ? dev->ifindex : 0;
	rcu_read_unlock();

	if (!*vrf)
		return ringlb_set_extack(req->extack, -ENODEV,
					 "no VRF device has this name");
	return 0;
}

/* From PROTOCOL, VIP, PORT, PORT_MAX and VRF. */
int ringlb_attr_get_key(const struct ringlb_request *req,
			struct ringlb_service_key *key)
{
	struct nlattr **attrs = req->attrs;
	__be16 port;
	int err;

	if (!attrs[RINGLB_A_PROTOCOL] || !attrs[RINGLB_A_VIP] ||
	    !attrs[RINGLB_A_PORT])
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"a protocol, a VIP and a port are required");

	port = nla_get_be16(attrs[RINGLB_A_PORT]);
	*key = (struct ringlb_service_key){
		.proto = nla_get_u8(attrs[RINGLB_A_PROTOCOL]),
		.port_min = ntohs(port),
		.port_max = ntohs(
			ringlb_attr_get_port(attrs[RINGLB_A_PORT_MAX], port)),
	};
	if (!ringlb_protocol_find(key->proto))
		return ringlb_set_extack(req->extack, -EPROTONOSUPPORT,
					 "the protocol is not supported");
	if (!key->port_min || key->port_min > key->port_max)
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"ports must be from 1 to 65535, and a range must ascend");

	err = ringlb_attr_get_unicast_addr(req, attrs[RINGLB_A_VIP], &key->vip);
	if (err)
		return err;
	key->v6 = !ipv6_addr_v4mapped(&key->vip);
	return attrs[RINGLB_A_VRF] ? get_vrf(req, &key->vrf) : 0;
}

/* The tuple of a client's packets to @key, from CLIENT, CLIENT_PORT and PORT. */
int ringlb_attr_get_tuple(const struct ringlb_request *req,
			  const struct ringlb_service_key *key,
			  struct ringlb_tuple *tuple)
{
	struct nlattr **attrs = req->attrs;

	if (!attrs[RINGLB_A_CLIENT] || !attrs[RINGLB_A_CLIENT_PORT])
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"a client's address and port are required");

	*tuple = (struct ringlb_tuple){
		.daddr = key->vip,
		.sport = nla_get_be16(attrs[RINGLB_A_CLIENT_PORT]),
		.dport = ringlb_attr_get_port(attrs[RINGLB_A_PORT],
					      htons(key->port_min)),
		.proto = key->proto,
		.v6 = key->v6,
		.vrf = key->vrf,
	};
	if (ringlb_attr_get_addr(attrs[RINGLB_A_CLIENT], &tuple->saddr) !=
	    key->v6)
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"the client and the VIP are of different address families");
	if (ntohs(tuple->dport) < key->port_min ||
	    ntohs(tuple->dport) > key->port_max)
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"the port is not one of the service's");
	return 0;
}

/* From BACKEND and BACKEND_PORT. */
int ringlb_attr_get_endpoint(const struct ringlb_request *req,
			     const struct ringlb_service *service,
			     struct ringlb_endpoint *endpoint)
{
	const struct ringlb_service_key *key = &service->key;
	u16 default_port = ringlb_key_is_range(key) ? 0 : key->port_min;

	if (!req->attrs[RINGLB_A_BACKEND])
		return ringlb_set_extack(req->extack, -EINVAL,
					 "a backend's address is required");
	endpoint->port = ringlb_attr_get_port(req->attrs[RINGLB_A_BACKEND_PORT],
					      htons(default_port));
	return ringlb_attr_get_unicast_addr(req, req->attrs[RINGLB_A_BACKEND],
					    &endpoint->addr);
}

struct ringlb_service *
ringlb_attr_find_service(const struct ringlb_request *req)
{
	const struct nlattr *name = req->attrs[RINGLB_A_NAME];
	struct ringlb_service *service;

	if (!name)
		return ERR_PTR(ringlb_set_extack(
			req->extack, -EINVAL, "a service's name is required"));
	service = ringlb_service_find_by_name(req->lb, nla_data(name));
	if (!service)
		return ERR_PTR(ringlb_set_extack(req->extack, -ENOENT,
						 "no such service"));
	return service;
}

struct ringlb_backend *
ringlb_attr_find_backend(const struct ringlb_request *req,
			 const struct ringlb_service *service)
{
	struct ringlb_endpoint endpoint;
	struct ringlb_backend *backend;
	int err;

	err = ringlb_attr_get_endpoint(req, service, &endpoint);
	if (err)
		return ERR_PTR(err);
	backend = ringlb_backend_find(service, &endpoint);
	if (!backend || !backend->pending.present)
		return ERR_PTR(ringlb_set_extack(req->extack, -ENOENT,
						 "no such backend"));
	return backend;
}
