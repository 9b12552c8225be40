// SPDX-License-Identifier: GPL-2.0
/* Parses the requests that change the configuration, for control/change.c. */
#include "control/change.h"
#include "netlink/attr.h"
#include "netlink/config.h"
#include "protocol/protocol.h"

#define NAME_CHARS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

static int parse_sources(const struct ringlb_request *req, bool v6,
			 struct ringlb_options *options)
{
	const struct nlattr *attr;
	int remaining, err;

	memset(options->sources, 0, sizeof(options->sources));
	options->nr_sources = 0;

	nla_for_each_nested(attr, req->attrs[RINGLB_A_SOURCES], remaining) {
		struct in6_addr addr;

		if (options->nr_sources == RINGLB_MAX_SOURCES)
			return ringlb_set_limit_extack(req->extack,
						       RINGLB_MAX_SOURCES,
						       "source addresses");
		err = ringlb_attr_get_unicast_addr(req, attr, &addr);
		if (err)
			return err;
		if (ipv6_addr_v4mapped(&addr) == v6)
			return ringlb_set_extack(
				req->extack, -EINVAL,
				"a source and the VIP are of different address families");
		options->sources[options->nr_sources++] = addr;
	}
	return 0;
}

/* Overwrites those of @options that the request has, except for the check. */
static int update_options(const struct ringlb_request *req, bool v6,
			  struct ringlb_options *options)
{
	struct nlattr **attrs = req->attrs;

	options->mode = ringlb_attr_get_u8(attrs[RINGLB_A_MODE], options->mode);
	options->hash = ringlb_attr_get_u8(attrs[RINGLB_A_HASH], options->hash);
	options->when_all_down = ringlb_attr_get_u8(
		attrs[RINGLB_A_WHEN_ALL_DOWN], options->when_all_down);
	options->firewall =
		ringlb_attr_get_u8(attrs[RINGLB_A_FIREWALL], options->firewall);
	options->on_down =
		ringlb_attr_get_u8(attrs[RINGLB_A_ON_DOWN], options->on_down);
	options->failback =
		ringlb_attr_get_u8(attrs[RINGLB_A_FAILBACK], options->failback);
	options->idle_timeout = ringlb_attr_get_u32(
		attrs[RINGLB_A_IDLE_TIMEOUT], options->idle_timeout);
	options->slow_start = ringlb_attr_get_u32(attrs[RINGLB_A_SLOW_START],
						  options->slow_start);
	options->gue_port = ringlb_attr_get_port(attrs[RINGLB_A_GUE_PORT],
						 options->gue_port);
	if (attrs[RINGLB_A_HASH_KEY])
		nla_memcpy(options->hash_key, attrs[RINGLB_A_HASH_KEY],
			   RINGLB_KEY_LEN);

	if (!options->gue_port)
		return ringlb_set_extack(req->extack, -EINVAL,
					 "the GUE port cannot be 0");
	return attrs[RINGLB_A_SOURCES] ? parse_sources(req, v6, options) : 0;
}

/* Returns a copy of @base with the request's options, or an ERR_PTR(). */
static struct ringlb_options *parse_options(const struct ringlb_request *req,
					    const struct ringlb_options *base,
					    bool v6)
{
	const struct nlattr *check = req->attrs[RINGLB_A_CHECK];
	u32 check_len = check ? nla_len(check) : base->check_len;
	struct ringlb_options *options;
	int err;

	options = kmalloc(struct_size(options, check, check_len), GFP_KERNEL);
	if (!options)
		return ERR_PTR(-ENOMEM);
	memcpy(options, base, sizeof(*options));
	options->check_len = check_len;
	memcpy(options->check, check ? nla_data(check) : base->check,
	       check_len);

	err = update_options(req, v6, options);
	if (!err)
		return options;
	kfree(options);
	return ERR_PTR(err);
}

static void update_failed_over(const struct ringlb_request *req,
			       struct ringlb_service *service)
{
	service->pending.failed_over = ringlb_attr_get_u8(
		req->attrs[RINGLB_A_FAILED_OVER], service->pending.failed_over);
}

static noinline_for_stack int add_service(struct ringlb_txn *txn,
					  const struct ringlb_request *req)
{
	struct nlattr **attrs = req->attrs;
	const char *name =
		attrs[RINGLB_A_NAME] ? nla_data(attrs[RINGLB_A_NAME]) : "";
	struct ringlb_options *options, defaults = {
		.failback = true,
		.gue_port = htons(RINGLB_DEFAULT_GUE_PORT),
	};
	struct ringlb_service *service;
	struct ringlb_service_key key;
	int err;

	if (!name[0] || name[strspn(name, NAME_CHARS)])
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"a service needs a name of letters, digits, '_', '.' and '-'");
	err = ringlb_attr_get_key(req, &key);
	if (err)
		return err;

	if (key.vrf)
		nla_strscpy(defaults.vrf, attrs[RINGLB_A_VRF], IFNAMSIZ);
	strscpy(defaults.name, name, sizeof(defaults.name));
	memcpy(defaults.hash_key, RINGLB_DEFAULT_KEY, RINGLB_KEY_LEN);
	defaults.idle_timeout =
		ringlb_protocol_find(key.proto)->default_idle_timeout;
	options = parse_options(req, &defaults, key.v6);
	if (IS_ERR(options))
		return PTR_ERR(options);
	service = ringlb_change_add_service(txn, &key, options);
	if (IS_ERR(service))
		return PTR_ERR(service);
	update_failed_over(req, service);
	return 0;
}

static int set_service(struct ringlb_txn *txn, const struct ringlb_request *req,
		       struct ringlb_service *service)
{
	struct ringlb_options *options = parse_options(
		req, ringlb_service_get_options(service), service->key.v6);

	if (IS_ERR(options))
		return PTR_ERR(options);
	update_failed_over(req, service);
	return ringlb_change_set_options(txn, service, options);
}

static void update_backend(const struct ringlb_request *req,
			   struct ringlb_backend_config *config)
{
	struct nlattr **attrs = req->attrs;

	config->weight =
		ringlb_attr_get_u32(attrs[RINGLB_A_WEIGHT], config->weight);
	config->backup =
		ringlb_attr_get_u8(attrs[RINGLB_A_BACKUP], config->backup);
	config->drain =
		ringlb_attr_get_u8(attrs[RINGLB_A_DRAIN], config->drain);
	if (attrs[RINGLB_A_HEALTH]) {
		config->health = nla_get_u8(attrs[RINGLB_A_HEALTH]);
		config->reason[0] = '\0';
	}
	if (attrs[RINGLB_A_REASON])
		nla_strscpy(config->reason, attrs[RINGLB_A_REASON],
			    sizeof(config->reason));
}

static int add_backend(struct ringlb_txn *txn, const struct ringlb_request *req,
		       struct ringlb_service *service)
{
	struct ringlb_endpoint endpoint;
	struct ringlb_backend *backend;
	int err;

	err = ringlb_attr_get_endpoint(req, service, &endpoint);
	if (err)
		return err;
	backend = ringlb_change_add_backend(txn, service, &endpoint);
	if (IS_ERR(backend))
		return PTR_ERR(backend);
	update_backend(req, &backend->pending);
	return 0;
}

/* Handles every command that names an existing service. */
static int change_service(struct ringlb_txn *txn,
			  const struct ringlb_request *req, enum ringlb_cmd cmd)
{
	struct ringlb_service *service = ringlb_attr_find_service(req);
	struct ringlb_backend *backend;

	if (IS_ERR(service))
		return PTR_ERR(service);
	if (cmd == RINGLB_CMD_SERVICE_SET)
		return set_service(txn, req, service);
	if (cmd == RINGLB_CMD_BACKEND_NEW)
		return add_backend(txn, req, service);
	if (cmd == RINGLB_CMD_SERVICE_DEL) {
		ringlb_change_delete_service(txn, service);
		return 0;
	}

	backend = ringlb_attr_find_backend(req, service);
	if (IS_ERR(backend))
		return PTR_ERR(backend);
	if (cmd == RINGLB_CMD_BACKEND_DEL) {
		ringlb_change_delete_backend(txn, backend);
		return 0;
	}
	ringlb_txn_include(txn, service);
	update_backend(req, &backend->pending);
	return 0;
}

/* @nlh has passed its policy. On failure, @txn can only be rolled back. */
int ringlb_config_apply(struct ringlb_txn *txn, const struct nlmsghdr *nlh)
{
	const struct genlmsghdr *header = nlmsg_data(nlh);
	struct nlattr *attrs[RINGLB_A_MAX + 1];
	struct ringlb_request req = { txn->lb, attrs, txn->extack };
	int err;

	txn->seq = nlh->nlmsg_seq;
	err = ringlb_attr_parse_message(nlh, attrs);
	if (err)
		return err;

	switch (header->cmd) {
	case RINGLB_CMD_SET:
		txn->max_flows = ringlb_attr_get_u32(attrs[RINGLB_A_MAX_FLOWS],
						     txn->max_flows);
		txn->max_client_flows =
			ringlb_attr_get_u32(attrs[RINGLB_A_MAX_CLIENT_FLOWS],
					    txn->max_client_flows);
		return 0;
	case RINGLB_CMD_SERVICE_NEW:
		return add_service(txn, &req);
	default:
		return change_service(txn, &req, header->cmd);
	}
}
