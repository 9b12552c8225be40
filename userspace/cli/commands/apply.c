// SPDX-License-Identifier: GPL-2.0
/* The commands "apply" and "save". */
#include "cli/commands/commands.h"
#include "cli/commands/diff.h"
#include "cli/common/drain_store.h"
#include "cli/common/output_file.h"
#include "cli/system/xdp_change.h"
#include "lib/format/config_file.h"

static int print_dry_run(struct cli *cli, struct config *desired,
			 const struct xdp_change *xdp)
{
	struct config current;
	int ret;

	if (kernel_apply_config(cli->client, desired, APPLY_DRY_RUN,
				&cli->err) ||
	    kernel_get_config(cli->client, &current, &cli->err))
		return -1;
	ret = diff_print(cli, &current, desired, xdp);
	config_free(&current);
	return ret;
}

/* XDP changes first, since a transaction of the module cannot be undone. */
static int apply_config(struct cli *cli, const struct config *config,
			struct xdp_change *xdp)
{
	struct drain_store store;
	int ret;

	/* Attaching resets some devices, so reject an invalid file before it. */
	if (!xdp_change_is_empty(xdp) &&
	    kernel_apply_config(cli->client, config, APPLY_DRY_RUN, &cli->err))
		return -1;
	if (drain_store_begin_apply(&store, cli, config))
		return -1;
	if (xdp_change_execute(xdp))
		return drain_store_end(&store, -1);
	ret = kernel_apply_config(cli->client, config, APPLY_CONFIG, &cli->err);
	if (ret) {
		xdp_change_roll_back(xdp);
	} else {
		xdp_change_commit(xdp);
		xdp_change_print_firewall_note(xdp);
	}
	return drain_store_end(&store, ret);
}

static int plan_and_apply(struct cli *cli, struct config *config,
			  enum xdp_change_flags flags)
{
	struct xdp_change xdp;
	int ret;

	/* A file without XDP needs no privilege beyond CAP_NET_ADMIN. */
	if (!config->xdp.count)
		flags |= XDP_ALLOW_UNIDENTIFIED;
	if (xdp_change_begin(&xdp, cli, flags) ||
	    xdp_change_plan_attach(&xdp, &config->xdp) ||
	    xdp_change_plan_detach_others(&xdp))
		ret = -1;
	else if (flags & XDP_DRY_RUN)
		ret = print_dry_run(cli, config, &xdp);
	else
		ret = apply_config(cli, config, &xdp);
	xdp_change_free(&xdp);
	return ret;
}

int cmd_apply(struct cli *cli, int, char **argv)
{
	enum xdp_change_flags flags = 0;
	const char *path = nullptr;
	struct config config;
	int ret;

	for (; *argv; argv++) {
		if (!strcmp(*argv, "--dry-run"))
			flags |= XDP_DRY_RUN;
		else if (!strcmp(*argv, "--xdp-optional"))
			flags |= XDP_BEST_EFFORT;
		else if (!path && strncmp(*argv, "--", 2) != 0)
			path = *argv;
		else
			return cli_set_usage_error(cli, *argv);
	}
	if (!path)
		return cli_set_usage_error(cli, nullptr);
	if (cli_read_config(cli, path, &config))
		return -1;

	ret = cli_connect(cli);
	if (!ret && plan_and_apply(cli, &config, flags))
		ret = cli->err.line ? cli_add_file_context(cli, path) : -1;
	config_free(&config);
	return ret;
}

static int read_xdp_devices(struct cli *cli, enum xdp_change_flags flags,
			    struct device_names *names)
{
	struct xdp_change xdp;
	int ret = xdp_change_begin(&xdp, cli, flags);

	for_each_device(device, &xdp.current.attached)
		ret = ret   ?:
			      device_names_add(names, device->name, 0,
					       &cli->err);
	xdp_change_free(&xdp);
	return ret;
}

static int write_config(FILE *file, void *config, struct error *err)
{
	return config_write(config, file, err);
}

int cmd_save(struct cli *cli, int argc, char **argv)
{
	const char *path = argc ? argv[0] : "-";
	struct config config;
	int ret;

	if (!strncmp(path, "--", 2))
		return cli_set_usage_error(cli, path);
	if (cli->json)
		return error_set_input(
			&cli->err,
			"'save' prints YAML only; for JSON, use 'show'");
	if (cli_connect(cli) ||
	    kernel_get_config(cli->client, &config, &cli->err))
		return -1;
	/* A file that lacked a device would detach it when it is applied. */
	ret = read_xdp_devices(cli, strcmp(path, "-") ? 0 : XDP_ALLOW_UNIDENTIFIED, &config.xdp) ?:
		      output_file_write(path, FILE_MODE_PRIVATE, write_config,
					&config, &cli->err);
	config_free(&config);
	return ret;
}
