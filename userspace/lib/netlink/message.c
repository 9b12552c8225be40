// SPDX-License-Identifier: GPL-2.0
/* Converts the model's structures to and from netlink attributes. */
#include <stdio.h>

#include "lib/netlink/message.h"
#include "lib/schema/check_codec.h"

u64 attr_get_number(const struct nlattr *attr)
{
	switch (attr ? nla_len(attr) : 0) {
	case sizeof(u8):
		return nla_get_u8(attr);
	case sizeof(u16):
		return nla_get_u16(attr);
	case sizeof(u32):
		return nla_get_u32(attr);
	case sizeof(u64):
		return nla_get_u64(attr);
	default:
		return 0;
	}
}

void attr_get_string(const struct nlattr *attr, char *text, size_t size)
{
	memset(text, 0, size);
	if (attr)
		nla_strlcpy(text, attr, size);
}

struct ringlb_endpoint attr_get_endpoint(const struct nlattr *addr,
					 const struct nlattr *port)
{
	struct ringlb_endpoint endpoint = { .port = attr_get_number(port) };

	if (addr && (nla_len(addr) == 4 || nla_len(addr) == 16))
		endpoint.addr = ip_from_bytes(nla_data(addr), nla_len(addr));
	return endpoint;
}

void attr_put_ip(struct nl_msg *msg, enum ringlb_attr type,
		 const struct in6_addr *ip)
{
	int len = ip_is_v4(ip) ? 4 : 16;

	nla_put(msg, type, len, ip->s6_addr + sizeof(*ip) - len);
}

static void put_sources(struct nl_msg *msg, const struct sources *sources)
{
	struct nlattr *nest =
		nla_nest_start(msg, RINGLB_A_SOURCES | NLA_F_NESTED);

	for (u32 i = 0; i < sources->count; i++)
		attr_put_ip(msg, RINGLB_A_SOURCE, &sources->addrs[i]);
	nla_nest_end_keep_empty(msg, nest);
}

static void get_sources(const struct nlattr *nest, struct sources *sources)
{
	struct nlattr *attr;
	int remaining;

	nla_for_each_nested(attr, nest, remaining)
		if (nla_type(attr) == RINGLB_A_SOURCE &&
		    sources->count < RINGLB_MAX_SOURCES)
			sources->addrs[sources->count++] =
				attr_get_endpoint(attr, nullptr).addr;
}

static void put_vip(struct nl_msg *msg, const struct vip *vip)
{
	attr_put_ip(msg, RINGLB_A_VIP, &vip->addr);
	nla_put_u16(msg, RINGLB_A_PORT, vip->port);
	if (vip->port_max != vip->port)
		nla_put_u16(msg, RINGLB_A_PORT_MAX, vip->port_max);
}

static void get_vip(struct nlattr *const *attrs, struct vip *vip)
{
	vip->addr = attr_get_endpoint(attrs[RINGLB_A_VIP], nullptr).addr;
	vip->port = attr_get_number(attrs[RINGLB_A_PORT]);
	vip->port_max = attr_get_number(attrs[RINGLB_A_PORT_MAX]) ?: vip->port;
}

static void put_value(struct nl_msg *msg, const struct keyword *keyword,
		      const void *field)
{
	const u32 *number = field;

	switch (keyword->type) {
	case VALUE_NAME:
		nla_put_u8(msg, keyword->attr, *number);
		break;
	case VALUE_PORT:
		nla_put_u16(msg, keyword->attr, htons(*number));
		break;
	case VALUE_STRING:
		nla_put_string(msg, keyword->attr, field);
		break;
	case VALUE_SOURCES:
		put_sources(msg, field);
		break;
	case VALUE_VIP:
		put_vip(msg, field);
		break;
	case VALUE_NUMBER:
	case VALUE_NUMBER_OR_AUTO:
	case VALUE_SECONDS:
	case VALUE_MILLISECONDS:
	case VALUE_BYTES:
	case VALUE_KEY:
	case VALUE_ENDPOINT:
		nla_put(msg, keyword->attr, keyword->size, field);
		break;
	}
}

static void get_value(const struct message *msg, const struct keyword *keyword,
		      void *field)
{
	const struct nlattr *attr = msg->attrs[keyword->attr];
	u32 *number = field;

	switch (keyword->type) {
	case VALUE_NAME:
		*number = attr_get_number(attr);
		break;
	case VALUE_PORT:
		*number = ntohs(attr_get_number(attr));
		break;
	case VALUE_STRING:
		attr_get_string(attr, field, keyword->size);
		break;
	case VALUE_SOURCES:
		get_sources(attr, field);
		break;
	case VALUE_VIP:
		get_vip(msg->attrs, field);
		break;
	case VALUE_NUMBER:
	case VALUE_NUMBER_OR_AUTO:
	case VALUE_SECONDS:
	case VALUE_MILLISECONDS:
	case VALUE_BYTES:
	case VALUE_KEY:
	case VALUE_ENDPOINT:
		nla_memcpy(field, attr, keyword->size);
		break;
	}
}

void attr_put_keywords(struct nl_msg *msg, const struct keyword_table *table,
		       const void *object, u64 set)
{
	for_each_keyword(keyword, table)
		if (keyword->attr && set & keyword_get_bit(table, keyword))
			put_value(msg, keyword, object + keyword->offset);
}

static void get_keywords(const struct message *msg,
			 const struct keyword_table *table, void *object)
{
	for_each_keyword(keyword, table)
		if (keyword->attr && msg->attrs[keyword->attr])
			get_value(msg, keyword, object + keyword->offset);
}

static void put_check(struct nl_msg *msg, const struct check *check)
{
	char data[RINGLB_MAX_CHECK_LEN];

	nla_put(msg, RINGLB_A_CHECK, check_encode(check, data), data);
}

struct nl_msg *message_build_named(struct client *client, enum ringlb_cmd cmd,
				   const char *name)
{
	struct nl_msg *msg = client_start_request(client, cmd);

	if (name)
		nla_put_string(msg, RINGLB_A_NAME, name);
	return msg;
}

/*
 * Omits default values, so that an older module accepts a service that uses no
 * newer attribute.
 */
struct nl_msg *message_build_service_new(struct client *client,
					 const struct service *service)
{
	struct nl_msg *msg =
		client_start_request(client, RINGLB_CMD_SERVICE_NEW);

	attr_put_keywords(msg, &service_keywords, service,
			  service_get_used_keywords(service));
	if (service->check.type != CHECK_NONE)
		put_check(msg, &service->check);
	return msg;
}

struct nl_msg *message_build_service_set(struct client *client,
					 const struct service *service,
					 u64 keywords, bool with_check)
{
	struct nl_msg *msg = message_build_named(client, RINGLB_CMD_SERVICE_SET,
						 service->name);

	attr_put_keywords(msg, &service_keywords, service, keywords);
	if (with_check)
		put_check(msg, &service->check);
	return msg;
}

struct nl_msg *message_build_backend(struct client *client, enum ringlb_cmd cmd,
				     const char *service,
				     const struct backend *backend,
				     u64 keywords)
{
	struct nl_msg *msg = message_build_named(client, cmd, service);

	attr_put_ip(msg, RINGLB_A_BACKEND, &backend->endpoint.addr);
	if (backend->endpoint.port)
		nla_put_u16(msg, RINGLB_A_BACKEND_PORT, backend->endpoint.port);
	attr_put_keywords(msg, &backend_keywords, backend, keywords);
	return msg;
}

struct nl_msg *message_build_health(struct client *client, const char *service,
				    const struct ringlb_endpoint *backend,
				    enum ringlb_health health,
				    const char *reason)
{
	struct backend target = { .endpoint = *backend };
	struct nl_msg *msg = message_build_backend(
		client, RINGLB_CMD_BACKEND_SET, service, &target, 0);

	nla_put_u8(msg, RINGLB_A_HEALTH, health);
	if (reason && *reason) {
		snprintf(target.reason, sizeof(target.reason), "%s", reason);
		nla_put_string(msg, RINGLB_A_REASON, target.reason);
	}
	return msg;
}

struct nl_msg *message_build_flow_key(struct client *client,
				      enum ringlb_cmd cmd,
				      const struct flow *flow)
{
	struct nl_msg *msg = client_start_request(client, cmd);

	nla_put_u8(msg, RINGLB_A_PROTOCOL, flow->protocol);
	attr_put_ip(msg, RINGLB_A_VIP, &flow->vip.addr);
	nla_put_u16(msg, RINGLB_A_PORT, flow->vip.port);
	if (*flow->vrf)
		nla_put_string(msg, RINGLB_A_VRF, flow->vrf);
	attr_put_ip(msg, RINGLB_A_CLIENT, &flow->client.addr);
	nla_put_u16(msg, RINGLB_A_CLIENT_PORT, flow->client.port);
	return msg;
}

struct nl_msg *message_build_flow_new(struct client *client,
				      const struct flow *flow)
{
	struct nl_msg *msg =
		message_build_flow_key(client, RINGLB_CMD_FLOW_NEW, flow);

	attr_put_ip(msg, RINGLB_A_BACKEND, &flow->backend.addr);
	nla_put_u16(msg, RINGLB_A_BACKEND_PORT, flow->backend.port);
	if (!IN6_ARE_ADDR_EQUAL(&flow->source.addr, &flow->client.addr))
		attr_put_ip(msg, RINGLB_A_SOURCE, &flow->source.addr);
	if (flow->source.port != flow->client.port)
		nla_put_u16(msg, RINGLB_A_SOURCE_PORT, flow->source.port);
	nla_put_u8(msg, RINGLB_A_MODE, flow->mode);
	nla_put_u8(msg, RINGLB_A_FLOW_STATE, flow->state);
	nla_put_u32(msg, RINGLB_A_FLOW_FLAGS, flow->flags);
	nla_put_u32(msg, RINGLB_A_IDLE, flow->idle);
	return msg;
}

void service_from_message(struct service *service, const struct message *msg)
{
	const struct nlattr *check = msg->attrs[RINGLB_A_CHECK];

	service_init(service);
	get_keywords(msg, &service_keywords, service);
	if (check)
		check_decode(&service->check, nla_data(check), nla_len(check));
	service->generation = attr_get_number(msg->attrs[RINGLB_A_GENERATION]);
	service->all_down = msg->attrs[RINGLB_A_ALL_DOWN];
	service->failed_over =
		attr_get_number(msg->attrs[RINGLB_A_FAILED_OVER]);
}

void backend_from_message(struct backend *backend, const struct message *msg)
{
	struct nlattr *const *attrs = msg->attrs;

	backend_init(backend);
	backend->endpoint = attr_get_endpoint(attrs[RINGLB_A_BACKEND],
					      attrs[RINGLB_A_BACKEND_PORT]);
	get_keywords(msg, &backend_keywords, backend);
	backend->drain = attr_get_number(attrs[RINGLB_A_DRAIN]);
	backend->ramp = attr_get_number(attrs[RINGLB_A_RAMP]) ?:
								RINGLB_RAMP_FULL;
	backend->ring_weight = attr_get_number(attrs[RINGLB_A_RING_WEIGHT]);
	backend->flows = attr_get_number(attrs[RINGLB_A_FLOWS]);
	backend->admitted = attr_get_number(attrs[RINGLB_A_ADMITTED]);
	backend->packets = attr_get_number(attrs[RINGLB_A_PACKETS]);
	backend->bytes = attr_get_number(attrs[RINGLB_A_BYTES]);
	backend->reply_packets = attr_get_number(attrs[RINGLB_A_REPLY_PACKETS]);
	backend->reply_bytes = attr_get_number(attrs[RINGLB_A_REPLY_BYTES]);
	attr_get_string(attrs[RINGLB_A_REASON], backend->reason,
			sizeof(backend->reason));
	text_sanitize(backend->reason);
}

void flow_from_message(struct flow *flow, const struct message *msg)
{
	struct nlattr *const *attrs = msg->attrs;

	attr_get_string(attrs[RINGLB_A_NAME], flow->service,
			sizeof(flow->service));
	attr_get_string(attrs[RINGLB_A_VRF], flow->vrf, sizeof(flow->vrf));
	flow->protocol = attr_get_number(attrs[RINGLB_A_PROTOCOL]);
	flow->vip =
		attr_get_endpoint(attrs[RINGLB_A_VIP], attrs[RINGLB_A_PORT]);
	flow->client = attr_get_endpoint(attrs[RINGLB_A_CLIENT],
					 attrs[RINGLB_A_CLIENT_PORT]);
	flow->backend = attr_get_endpoint(attrs[RINGLB_A_BACKEND],
					  attrs[RINGLB_A_BACKEND_PORT]);
	flow->source = attr_get_endpoint(
		attrs[RINGLB_A_SOURCE] ?: attrs[RINGLB_A_CLIENT],
		attrs[RINGLB_A_SOURCE_PORT] ?: attrs[RINGLB_A_CLIENT_PORT]);
	flow->mode = attr_get_number(attrs[RINGLB_A_MODE]);
	flow->state = attr_get_number(attrs[RINGLB_A_FLOW_STATE]);
	flow->flags = attr_get_number(attrs[RINGLB_A_FLOW_FLAGS]);
	flow->idle = attr_get_number(attrs[RINGLB_A_IDLE]);
}

const char *message_get_name(const struct message *msg)
{
	const struct nlattr *name = msg->attrs[RINGLB_A_NAME];

	return name ? nla_get_string(name) : "";
}
