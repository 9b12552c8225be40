// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family: its policies and its commands. */
#include <linux/module.h>
#include <ringlb/mode.h>

#include "base/extack.h"
#include "netlink/batch.h"
#include "netlink/event.h"
#include "netlink/family.h"
#include "netlink/flow.h"
#include "netlink/flow_dump.h"
#include "netlink/message.h"
#include "netlink/query.h"
#include "netlink/socket.h"

static int validate_addr(const struct nlattr *attr,
			 struct netlink_ext_ack *extack)
{
	if (nla_len(attr) == sizeof(__be32) ||
	    nla_len(attr) == sizeof(struct in6_addr))
		return 0;
	NL_SET_BAD_ATTR(extack, attr);
	return ringlb_set_extack(extack, -EINVAL,
				 "an address must be 4 or 16 bytes long");
}

/* Not const: Linux 6.1's policies point to them as writable. */
static struct netlink_range_validation weight_range = { 0, RINGLB_MAX_WEIGHT };
static struct netlink_range_validation max_flows_range = { 1,
							   RINGLB_MAX_FLOWS };
static struct netlink_range_validation max_client_flows_range = {
	0, RINGLB_MAX_FLOWS
};
static struct netlink_range_validation idle_timeout_range = {
	1, RINGLB_MAX_IDLE_TIMEOUT
};

#define ADDRESS NLA_POLICY_VALIDATE_FN(NLA_BINARY, validate_addr)
#define STRING(size) { .type = NLA_NUL_STRING, .len = (size) - 1 }
#define TYPE(name) { .type = NLA_##name }

#define POLICY(name) const struct nla_policy name[RINGLB_A_MAX + 1]

static POLICY(sources_policy) = {
	[RINGLB_A_SOURCE] = ADDRESS,
};

/* clang-format off */
#define CHANGE_ATTRS							\
	[RINGLB_A_STAGED] = TYPE(FLAG),					\
	[RINGLB_A_GENERATION] = TYPE(U32)

#define NAME_ATTRS							\
	[RINGLB_A_NAME] = STRING(RINGLB_NAME_SIZE)

#define KEY_ATTRS							\
	[RINGLB_A_PROTOCOL] = TYPE(U8),					\
	[RINGLB_A_VIP] = ADDRESS,					\
	[RINGLB_A_PORT] = TYPE(BE16),					\
	[RINGLB_A_VRF] = STRING(IFNAMSIZ)

#define OPTION_ATTRS							\
	[RINGLB_A_MODE] = NLA_POLICY_MAX(NLA_U8, RINGLB_NR_MODES - 1),	\
	[RINGLB_A_HASH] = NLA_POLICY_MAX(NLA_U8, RINGLB_HASH_SOURCE),	\
	[RINGLB_A_HASH_KEY] = NLA_POLICY_EXACT_LEN(RINGLB_KEY_LEN),	\
	[RINGLB_A_IDLE_TIMEOUT] =					\
		NLA_POLICY_FULL_RANGE(NLA_U32, &idle_timeout_range),		\
	[RINGLB_A_GUE_PORT] = TYPE(BE16),				\
	[RINGLB_A_WHEN_ALL_DOWN] =					\
		NLA_POLICY_MAX(NLA_U8, RINGLB_ALL_DOWN_REJECT),		\
	[RINGLB_A_SLOW_START] =						\
		NLA_POLICY_MAX(NLA_U32, RINGLB_MAX_SLOW_START),		\
	[RINGLB_A_SOURCES] = NLA_POLICY_NESTED(sources_policy),		\
	[RINGLB_A_CHECK] =						\
		NLA_POLICY_MAX(NLA_BINARY, RINGLB_MAX_CHECK_LEN),	\
	[RINGLB_A_FIREWALL] =						\
		NLA_POLICY_MAX(NLA_U8, RINGLB_FIREWALL_NEW_FLOWS),	\
	[RINGLB_A_ON_DOWN] =						\
		NLA_POLICY_MAX(NLA_U8, RINGLB_ON_DOWN_RESET),		\
	[RINGLB_A_FAILBACK] = NLA_POLICY_MAX(NLA_U8, 1),		\
	[RINGLB_A_FAILED_OVER] = NLA_POLICY_MAX(NLA_U8, 1)

#define BACKEND_ATTRS							\
	[RINGLB_A_BACKEND] = ADDRESS,					\
	[RINGLB_A_BACKEND_PORT] = TYPE(BE16)

#define CLIENT_ATTRS							\
	[RINGLB_A_CLIENT] = ADDRESS,					\
	[RINGLB_A_CLIENT_PORT] = TYPE(BE16)

#define FILTER_ATTRS							\
	NAME_ATTRS,							\
	BACKEND_ATTRS,							\
	[RINGLB_A_CLIENT] = ADDRESS,					\
	[RINGLB_A_PREFIX_LEN] = TYPE(U8)
/* clang-format on */

static POLICY(set_policy) = {
	CHANGE_ATTRS,
	[RINGLB_A_MAX_FLOWS] = NLA_POLICY_FULL_RANGE(NLA_U32, &max_flows_range),
	[RINGLB_A_MAX_CLIENT_FLOWS] =
		NLA_POLICY_FULL_RANGE(NLA_U32, &max_client_flows_range),
};

static POLICY(service_new_policy) = {
	CHANGE_ATTRS,
	NAME_ATTRS,
	KEY_ATTRS,
	OPTION_ATTRS,
	[RINGLB_A_PORT_MAX] = TYPE(BE16),
};

static POLICY(service_set_policy) = { CHANGE_ATTRS, NAME_ATTRS, OPTION_ATTRS };
static POLICY(service_del_policy) = { CHANGE_ATTRS, NAME_ATTRS };
static POLICY(service_get_policy) = { NAME_ATTRS };

static POLICY(backend_policy) = {
	CHANGE_ATTRS,
	NAME_ATTRS,
	BACKEND_ATTRS,
	[RINGLB_A_WEIGHT] = NLA_POLICY_FULL_RANGE(NLA_U32, &weight_range),
	[RINGLB_A_BACKUP] = NLA_POLICY_MAX(NLA_U8, 1),
	[RINGLB_A_DRAIN] = NLA_POLICY_MAX(NLA_U8, 1),
	[RINGLB_A_HEALTH] = NLA_POLICY_MAX(NLA_U8, RINGLB_HEALTH_PENDING),
	[RINGLB_A_REASON] = STRING(RINGLB_REASON_SIZE),
};

static POLICY(backend_del_policy) = { CHANGE_ATTRS, NAME_ATTRS, BACKEND_ATTRS };

static POLICY(commit_policy) = {
	[RINGLB_A_GENERATION] = TYPE(U32),
	[RINGLB_A_COUNT] = TYPE(U32),
	[RINGLB_A_REPLACE] = TYPE(FLAG),
	[RINGLB_A_DRY_RUN] = TYPE(FLAG),
};

static POLICY(lookup_policy) = {
	NAME_ATTRS,
	CLIENT_ATTRS,
	[RINGLB_A_PORT] = TYPE(BE16),
};

static POLICY(flow_new_policy) = {
	NAME_ATTRS,
	KEY_ATTRS,
	CLIENT_ATTRS,
	BACKEND_ATTRS,
	[RINGLB_A_MODE] = NLA_POLICY_MAX(NLA_U8, RINGLB_NR_MODES - 1),
	[RINGLB_A_SOURCE] = ADDRESS,
	[RINGLB_A_SOURCE_PORT] = TYPE(BE16),
	[RINGLB_A_FLOW_STATE] = NLA_POLICY_MAX(NLA_U8, RINGLB_FLOW_PROVEN),
	[RINGLB_A_FLOW_FLAGS] = NLA_POLICY_MASK(NLA_U32,
						2 * RINGLB_FLOW_F_COPY - 1),
	[RINGLB_A_IDLE] = TYPE(U32),
};

static POLICY(flow_del_policy) = {
	KEY_ATTRS,
	CLIENT_ATTRS,
	[RINGLB_A_IDLE] = TYPE(U32),
};

static POLICY(flow_miss_policy) = { KEY_ATTRS, CLIENT_ATTRS };

static POLICY(flow_flush_policy) = {
	FILTER_ATTRS,
	[RINGLB_A_RESET] = TYPE(FLAG),
};

static POLICY(flow_get_policy) = {
	FILTER_ATTRS,
	[RINGLB_A_SHARED] = TYPE(FLAG),
};

static POLICY(attach_policy) = {
	[RINGLB_A_CHECKER] = TYPE(FLAG),
	[RINGLB_A_ASK_TIMEOUT] = NLA_POLICY_MAX(NLA_U32,
						RINGLB_MAX_ASK_TIMEOUT),
};

static POLICY(empty_policy) = {};

#define OP(name, attrs, ...)        \
	{ .cmd = RINGLB_CMD_##name, \
	  .flags = GENL_ADMIN_PERM, \
	  .policy = attrs##_policy, \
	  .maxattr = RINGLB_A_MAX,  \
	  __VA_ARGS__ }

static const struct genl_ops ops[] = {
	OP(GET, empty, .doit = ringlb_nl_get_doit),
	OP(SET, set, .doit = ringlb_nl_change_doit),
	OP(SERVICE_NEW, service_new, .doit = ringlb_nl_change_doit),
	OP(SERVICE_SET, service_set, .doit = ringlb_nl_change_doit),
	OP(SERVICE_DEL, service_del, .doit = ringlb_nl_change_doit),
	OP(SERVICE_GET, service_get, .start = ringlb_nl_service_get_start,
	   .dumpit = ringlb_nl_service_get_dumpit,
	   .done = ringlb_nl_service_get_done),
	OP(BACKEND_NEW, backend, .doit = ringlb_nl_change_doit),
	OP(BACKEND_SET, backend, .doit = ringlb_nl_change_doit),
	OP(BACKEND_DEL, backend_del, .doit = ringlb_nl_change_doit),
	OP(COMMIT, commit, .doit = ringlb_nl_commit_doit),
	OP(ABORT, empty, .doit = ringlb_nl_abort_doit),
	OP(LOOKUP, lookup, .doit = ringlb_nl_lookup_doit),
	OP(FLOW_NEW, flow_new, .doit = ringlb_nl_flow_new_doit),
	OP(FLOW_DEL, flow_del, .doit = ringlb_nl_flow_del_doit),
	OP(FLOW_GET, flow_get, .dumpit = ringlb_nl_flow_get_dumpit,
	   .done = ringlb_nl_flow_get_done),
	OP(FLOW_FLUSH, flow_flush, .doit = ringlb_nl_flow_flush_doit),
	OP(FLOW_MISS, flow_miss, .doit = ringlb_nl_flow_miss_doit),
	OP(ATTACH, attach, .doit = ringlb_nl_attach_doit),
};

static const struct genl_multicast_group groups[] = {
	[RINGLB_GROUP_CONFIG] = { .name = RINGLB_MCGRP_CONFIG,
				  .flags = GENL_MCAST_CAP_NET_ADMIN },
	[RINGLB_GROUP_FLOWS] = { .name = RINGLB_MCGRP_FLOWS,
				 .flags = GENL_MCAST_CAP_NET_ADMIN },
};

static struct genl_family family __ro_after_init = {
	.name = RINGLB_GENL_NAME,
	.version = RINGLB_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init ringlb_netlink_init(void)
{
	int err;

	ringlb_message_family = &family;
	err = netlink_register_notifier(&ringlb_socket_notifier);
	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&ringlb_socket_notifier);
	return err;
}

void ringlb_netlink_exit(void)
{
	ringlb_event_stop();
	genl_unregister_family(&family);
	netlink_unregister_notifier(&ringlb_socket_notifier);
}
