// SPDX-License-Identifier: GPL-2.0
/*
 * ringlb upgrade: reloads the module and keeps its state.
 *
 * 1. Verify the new module's file, and load its dependencies.
 * 2. In each network namespace that uses the module, save the configuration,
 *    and test its restore with a dry run.
 * 3. Detach XDP, which holds a reference to the module, and which would forward
 *    the packets of "firewall new-flows" services despite the packet block.
 * 4. In each namespace, install the packet block and save the flows.
 * 5. Unload the old module, and load the new one.
 * 6. In each, restore the snapshot, then remove the block and the snapshot.
 * 7. Attach XDP again, also after a failure if a module is loaded.
 *
 * A failure before the unload is rolled back. A snapshot that exists at the
 * start is from a run that failed later or was killed, and is restored first.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/drain_store.h"
#include "cli/system/kernel_module.h"
#include "cli/upgrade/packet_block.h"
#include "cli/upgrade/snapshot.h"
#include "cli/upgrade/xdp_suspend.h"
#include "lib/util/netns.h"

#define MODULE_NAME "ringlb"

/* A network namespace whose state must survive the reload. */
struct netns_state {
	struct netns_state *next;
	struct netns netns;
	struct config config; /* set by save_config() */
};

struct upgrade {
	struct cli *cli;
	struct netns_state *namespaces;
	struct restore_stats restored;
};

typedef int namespace_fn(struct cli *cli, struct netns_state *state);

static int connect_in_netns(struct cli *cli, const struct netns *netns)
{
	cli_disconnect(cli);
	if (netns_enter(netns, &cli->err))
		return -1;
	return cli_connect(cli);
}

static int get_netns_stats(struct cli *cli, const struct netns *netns,
			   struct stats *stats)
{
	if (connect_in_netns(cli, netns))
		return -1;
	return kernel_get_stats(cli->client, stats, &cli->err);
}

/* Names the namespace of @state in @err, unless the command was started in it. */
static void add_namespace_context(struct error *err,
				  const struct netns_state *state)
{
	if (strcmp(state->netns.path, "/proc/self/ns/net") != 0)
		error_add_prefix(err, "namespace %s", state->netns.path);
}

static int add_namespace(struct upgrade *upgrade, const struct netns *netns,
			 struct error *err)
{
	struct netns_state *state = calloc(1, sizeof(*state));

	if (!state)
		return error_set_no_memory(err);
	state->netns = *netns;
	state->netns.fd = fcntl(netns->fd, F_DUPFD_CLOEXEC, 0);
	if (state->netns.fd < 0) {
		int ret = error_set_errno(err, errno, "%s", netns->path);

		free(state);
		return ret;
	}
	state->next = upgrade->namespaces;
	upgrade->namespaces = state;
	return 0;
}

static void free_namespaces(struct upgrade *upgrade)
{
	while (upgrade->namespaces) {
		struct netns_state *state = upgrade->namespaces;

		upgrade->namespaces = state->next;
		close(state->netns.fd);
		config_free(&state->config);
		free(state);
	}
}

static int add_if_snapshot_exists(const struct netns *netns, void *upgrade,
				  struct error *err)
{
	if (snapshot_get_age(netns->cookie) < 0)
		return 0;
	return add_namespace(upgrade, netns, err);
}

static int add_if_configured(const struct netns *netns, void *arg,
			     struct error *err)
{
	struct upgrade *upgrade = arg;
	struct stats stats;

	if (get_netns_stats(upgrade->cli, netns, &stats))
		return -1;
	if (!stats.nr_services && stats.max_flows == RINGLB_DEFAULT_MAX_FLOWS &&
	    !stats.max_client_flows)
		return 0;
	return add_namespace(upgrade, netns, err);
}

/* Stops at the first namespace for which @fn fails. */
static int visit_namespaces(struct upgrade *upgrade, namespace_fn *fn)
{
	for (struct netns_state *state = upgrade->namespaces; state;
	     state = state->next) {
		if (fn(upgrade->cli, state)) {
			add_namespace_context(&upgrade->cli->err, state);
			return -1;
		}
	}
	return 0;
}

static int save_config(struct cli *cli, struct netns_state *state)
{
	if (connect_in_netns(cli, &state->netns) ||
	    kernel_get_config(cli->client, &state->config, &cli->err))
		return -1;
	drain_store_import(&state->config);
	return snapshot_save_config(cli, state->netns.cookie, &state->config);
}

/*
 * The module can hold a configuration that it would no longer accept, such as
 * a service whose VRF device has been deleted or renamed.
 */
static int check_restorable(struct cli *cli, struct netns_state *state)
{
	struct config config;
	int ret;

	if (connect_in_netns(cli, &state->netns) ||
	    snapshot_load_config(cli, state->netns.cookie, &config))
		return -1;
	ret = kernel_apply_config(cli->client, &config, APPLY_DRY_RUN,
				  &cli->err);
	config_free(&config);
	return ret ? error_prefix(&cli->err, "the restore would fail") : 0;
}

static int block_and_save_flows(struct cli *cli, struct netns_state *state)
{
	if (connect_in_netns(cli, &state->netns) ||
	    packet_block_install(&state->config, &cli->err))
		return -1;
	return snapshot_save_flows(cli, state->netns.cookie);
}

static int check_generation(struct cli *cli, struct netns_state *state)
{
	struct stats stats;

	if (get_netns_stats(cli, &state->netns, &stats))
		return -1;
	if (stats.generation != state->config.generation)
		return error_set_failed(
			&cli->err,
			"the configuration changed from generation %u to %u: try again",
			state->config.generation, stats.generation);
	return 0;
}

/*
 * A namespace that this process cannot find, for example from inside a
 * container, would lose its services.
 */
static int check_namespace_count(const struct upgrade *upgrade,
				 struct error *err)
{
	u32 found_count = 0;
	struct stats stats;

	for (const struct netns_state *state = upgrade->namespaces; state;
	     state = state->next)
		found_count += state->config.nr_services > 0;
	if (kernel_get_stats(upgrade->cli->client, &stats, err))
		return -1;
	if (found_count < stats.nr_namespaces)
		return error_set_failed(
			err,
			"%u network namespaces have services, but only %u are visible to this process",
			stats.nr_namespaces, found_count);
	return 0;
}

/*
 * Keeps a complete snapshot if the block cannot be removed, so that the next
 * run tries again.
 */
static int remove_block_and_snapshot(const struct netns *netns,
				     struct error *err)
{
	const bool failed = netns_enter(netns, err) || packet_block_remove(err);

	if (!failed || snapshot_get_age(netns->cookie) < 0)
		snapshot_remove(netns->cookie);
	return failed ? -1 : 0;
}

static int save_and_unload(struct upgrade *upgrade)
{
	struct error *err = &upgrade->cli->err, ignored_error;

	if (!kernel_module_prepare_reload(MODULE_NAME, err) &&
	    !netns_for_each(add_if_configured, upgrade, err) &&
	    !visit_namespaces(upgrade, save_config) &&
	    !visit_namespaces(upgrade, check_restorable) &&
	    !xdp_suspend(upgrade->cli) &&
	    !visit_namespaces(upgrade, block_and_save_flows) &&
	    !visit_namespaces(upgrade, check_generation) &&
	    !check_namespace_count(upgrade, err) &&
	    !kernel_module_unload(MODULE_NAME, err))
		return 0;
	for (const struct netns_state *state = upgrade->namespaces; state;
	     state = state->next)
		remove_block_and_snapshot(&state->netns, &ignored_error);
	err->status = STATUS_FAILED;
	return error_prefix(err, "nothing was upgraded");
}

/*
 * Restores the services if @needs_services, then the flows, then the limits.
 *
 * Until that last step, max-flows is RINGLB_MAX_FLOWS and max-client-flows is
 * "auto", because the saved flows need not fit under the saved limits: proven
 * flows remain when a limit is lowered.
 */
static int restore_snapshot(struct upgrade *upgrade, u64 cookie,
			    bool needs_services, bool needs_flows)
{
	struct cli *cli = upgrade->cli;
	struct error ignored_error;
	struct config config, limits;
	int ret = 0;

	if (snapshot_load_config(cli, cookie, &config))
		return -1;
	limits = (struct config){ .max_flows = config.max_flows,
				  .max_client_flows = config.max_client_flows };
	config.max_flows = RINGLB_MAX_FLOWS;
	config.max_client_flows = 0;
	if (needs_services)
		ret = kernel_apply_config(cli->client, &config, APPLY_STATE,
					  &cli->err);
	config_free(&config);
	if (ret)
		return -1;
	if (needs_flows)
		ret = snapshot_restore_flows(cli, cookie, &upgrade->restored);
	if (kernel_set_limits(cli->client, &limits,
			      ret ? &ignored_error : &cli->err))
		return -1;
	return ret;
}

/*
 * After an interrupted run, the namespace can have services. They are the
 * snapshot's or newer, so they are kept. The saved flows are then restored only
 * if the packet block has not expired, because they are stale otherwise.
 */
static int restore_namespace(struct upgrade *upgrade, const struct netns *netns)
{
	const u64 cookie = netns->cookie;
	struct cli *cli = upgrade->cli;
	bool needs_services, needs_flows;
	struct stats stats;
	int ret = 0;

	if (get_netns_stats(cli, netns, &stats))
		return -1;
	needs_services = !stats.nr_services;
	needs_flows = needs_services ||
		      snapshot_get_age(cookie) < PACKET_BLOCK_TIMEOUT_SECONDS;
	/* A run that was killed in restore_snapshot() left the limit raised. */
	if (needs_services || stats.max_flows == RINGLB_MAX_FLOWS)
		ret = restore_snapshot(upgrade, cookie, needs_services,
				       needs_flows);
	else if (needs_flows)
		ret = snapshot_restore_flows(cli, cookie, &upgrade->restored);
	return ret ? -1 : remove_block_and_snapshot(netns, &cli->err);
}

/* Restores every namespace, even after one fails, and reports the last error. */
static int restore_namespaces(struct upgrade *upgrade)
{
	struct error *err = &upgrade->cli->err, last_error = {};

	for (const struct netns_state *state = upgrade->namespaces; state;
	     state = state->next) {
		if (restore_namespace(upgrade, &state->netns)) {
			add_namespace_context(err, state);
			last_error = *err;
		}
	}
	*err = last_error;
	return last_error.status ? -1 : 0;
}

static int load_and_restore(struct upgrade *upgrade)
{
	struct error *err = &upgrade->cli->err, cause;

	if (!kernel_module_load(MODULE_NAME, err) &&
	    !restore_namespaces(upgrade))
		return 0;
	cause = *err;
	return error_set_failed(
		err,
		"%s; the services are down and saved in " SNAPSHOT_DIRECTORY
		": fix the cause, and run 'ringlb upgrade' again",
		cause.message);
}

static int run_upgrade(struct upgrade *upgrade)
{
	struct cli *cli = upgrade->cli;
	bool was_loaded;

	if (kernel_module_get_presence(MODULE_NAME, &was_loaded, &cli->err) ||
	    netns_for_each(add_if_snapshot_exists, upgrade, &cli->err))
		return -1;
	if (upgrade->namespaces) {
		if (load_and_restore(upgrade))
			return -1;
		/* A module that was already loaded may be the old version. */
		if (!was_loaded)
			return 0;
		free_namespaces(upgrade);
		upgrade->restored = (struct restore_stats){};
	}
	if (cli_connect(cli) || save_and_unload(upgrade))
		return -1;
	return load_and_restore(upgrade);
}

/* Returns a file descriptor whose flock() excludes other upgrades, or -1. */
static int lock_snapshot_directory(struct error *err)
{
	int fd = -1;

	if (!mkdir(SNAPSHOT_DIRECTORY, 0700) || errno == EEXIST)
		fd = open(SNAPSHOT_DIRECTORY,
			  O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == EACCES)
		return error_set_failed(
			err, "permission denied: an upgrade needs root");
	if (fd < 0)
		return error_set_errno(err, errno, SNAPSHOT_DIRECTORY);
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return fd;
	close(fd);
	return error_set_failed(err, "another upgrade is in progress");
}

int cmd_upgrade(struct cli *cli, int, char **)
{
	struct upgrade upgrade = { .cli = cli };
	sigset_t all_signals, saved_mask;
	int lock_fd, ret;

	if (cli->netns)
		return error_set_input(
			&cli->err,
			"an upgrade covers every namespace: omit --netns");
	lock_fd = lock_snapshot_directory(&cli->err);
	if (lock_fd < 0)
		return -1;

	/*
	 * The packet block can stall the terminal's own connection. The SIGHUP
	 * or SIGINT that follows must not interrupt the upgrade.
	 */
	sigfillset(&all_signals);
	sigprocmask(SIG_BLOCK, &all_signals, &saved_mask);
	ret = run_upgrade(&upgrade);
	xdp_resume(cli);
	sigprocmask(SIG_SETMASK, &saved_mask, nullptr);

	free_namespaces(&upgrade);
	close(lock_fd);
	return ret ? -1 : restore_stats_print(cli, &upgrade.restored);
}
