/* SPDX-License-Identifier: GPL-2.0 */
/* Parses a request's attributes into addresses, keys, services and backends. */
#ifndef _RINGLB_NETLINK_ATTR_H
#define _RINGLB_NETLINK_ATTR_H

#include "base/extack.h"
#include "service/backend.h"

/* A request whose attributes have passed its command's policy. */
struct ringlb_request {
	struct ringlb_net *lb;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
};

static inline struct ringlb_request
ringlb_request_from_info(struct genl_info *info)
{
	return (struct ringlb_request){ ringlb_net(genl_info_net(info)),
					info->attrs, info->extack };
}

/* These three return @fallback if @attr is absent. */
static inline u32 ringlb_attr_get_u32(const struct nlattr *attr, u32 fallback)
{
	return attr ? nla_get_u32(attr) : fallback;
}

static inline u8 ringlb_attr_get_u8(const struct nlattr *attr, u8 fallback)
{
	return attr ? nla_get_u8(attr) : fallback;
}

static inline __be16 ringlb_attr_get_port(const struct nlattr *attr,
					  __be16 fallback)
{
	return attr ? nla_get_be16(attr) : fallback;
}

int ringlb_attr_parse_message(const struct nlmsghdr *nlh,
			      struct nlattr **attrs);
bool ringlb_attr_get_addr(const struct nlattr *attr, struct in6_addr *addr);
int ringlb_attr_get_unicast_addr(const struct ringlb_request *req,
				 const struct nlattr *attr,
				 struct in6_addr *addr);
int ringlb_attr_get_key(const struct ringlb_request *req,
			struct ringlb_service_key *key);
int ringlb_attr_get_tuple(const struct ringlb_request *req,
			  const struct ringlb_service_key *key,
			  struct ringlb_tuple *tuple);
int ringlb_attr_get_endpoint(const struct ringlb_request *req,
			     const struct ringlb_service *service,
			     struct ringlb_endpoint *endpoint);

/* These two need &ringlb_net.mutex, and return an ERR_PTR() on failure. */
struct ringlb_service *
ringlb_attr_find_service(const struct ringlb_request *req);
struct ringlb_backend *
ringlb_attr_find_backend(const struct ringlb_request *req,
			 const struct ringlb_service *service);

#endif /* _RINGLB_NETLINK_ATTR_H */
