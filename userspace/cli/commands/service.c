// SPDX-License-Identifier: GPL-2.0
/* The commands "service add", "set", "del" and "failback", and "set". */
#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/common/drain_store.h"
#include "cli/common/settings.h"
#include "lib/schema/validate.h"

constexpr int MAX_UPDATE_ATTEMPTS = 100;

/* The sets of service_keywords and check_keywords on the command line. */
struct given_keywords {
	u64 service, check;
};

static int parse_settings(struct cli *cli, struct service *service, char **argv,
			  struct given_keywords *given)
{
	*given = (struct given_keywords){};
	for (; *argv; argv += 2) {
		int ret;

		if (!strncmp(*argv, "check", strlen("check")))
			ret = setting_parse(cli, &check_keywords,
					    &service->check, argv,
					    &given->check);
		else
			ret = setting_parse(cli, &service_keywords, service,
					    argv, &given->service);
		if (ret)
			return -1;
	}
	return 0;
}

static int send_request(struct cli *cli, const char *name)
{
	if (client_call(cli->client, nullptr, nullptr, &cli->err))
		return error_prefix(&cli->err, "service %s", name);
	return 0;
}

int cmd_service_add(struct cli *cli, int, char **argv)
{
	struct service service;
	struct given_keywords given;

	service_init(&service);
	if (settings_parse_positional(cli, &service_keywords, &service,
				      &argv) ||
	    parse_settings(cli, &service, argv, &given) ||
	    service_finalize(&service, &cli->err) || cli_connect(cli))
		return -1;
	message_build_service_new(cli->client, &service);
	return send_request(cli, service.name);
}

/*
 * RINGLB_A_CHECK replaces the whole check, so this is a read-modify-write.
 * Fails with ESTALE if the generation changed in between.
 */
static int set_with_check(struct cli *cli, const char *name, char **argv)
{
	struct service service;
	struct given_keywords given;
	struct nl_msg *msg;

	if (kernel_get_service(cli->client, name, &service, &cli->err))
		return -1;
	service_free(&service);
	if (parse_settings(cli, &service, argv, &given))
		return -1;
	check_reset_unsupported(&service.check, given.check);
	if (service_finalize(&service, &cli->err))
		return -1;
	msg = message_build_service_set(cli->client, &service, given.service,
					true);
	nla_put_u32(msg, RINGLB_A_GENERATION, service.generation);
	return send_request(cli, name);
}

int cmd_service_set(struct cli *cli, int, char **argv)
{
	struct service service;
	struct given_keywords given;

	service_init(&service);
	if (keyword_set(&service_keywords, &service, "name", argv[0], nullptr,
			&cli->err) ||
	    parse_settings(cli, &service, argv + 1, &given))
		return -1;
	for_each_keyword(keyword, &service_keywords)
		if (keyword->flags & KEYWORD_FIXED &&
		    given.service & keyword_get_bit(&service_keywords, keyword))
			return error_set_input(
				&cli->err,
				"'%s' cannot be changed: add another service",
				keyword->name);
	if (cli_connect(cli))
		return -1;

	if (!given.check) {
		message_build_service_set(cli->client, &service, given.service,
					  false);
		return send_request(cli, service.name);
	}
	for (int i = 1; set_with_check(cli, service.name, argv + 1); i++)
		if (cli->err.code != ESTALE || i == MAX_UPDATE_ATTEMPTS)
			return -1;
	return 0;
}

int cmd_service_del(struct cli *cli, int, char **argv)
{
	struct drain_store store;

	if (service_validate_name(argv[0], &cli->err) || cli_connect(cli) ||
	    drain_store_begin(&store, cli, DRAIN_DELETE, argv[0], nullptr))
		return -1;
	message_build_named(cli->client, RINGLB_CMD_SERVICE_DEL, argv[0]);
	return drain_store_end(&store, send_request(cli, argv[0]));
}

int cmd_service_failback(struct cli *cli, int, char **argv)
{
	struct nl_msg *msg;

	if (service_validate_name(argv[0], &cli->err) || cli_connect(cli))
		return -1;
	msg = message_build_named(cli->client, RINGLB_CMD_SERVICE_SET, argv[0]);
	nla_put_u8(msg, RINGLB_A_FAILED_OVER, false);
	return send_request(cli, argv[0]);
}

int cmd_set(struct cli *cli, int, char **argv)
{
	struct config config = {};
	u64 given;

	if (settings_parse(cli, &config_keywords, &config, argv, &given) ||
	    cli_connect(cli))
		return -1;
	attr_put_keywords(client_start_request(cli->client, RINGLB_CMD_SET),
			  &config_keywords, &config, given);
	return client_call(cli->client, nullptr, nullptr, &cli->err);
}
