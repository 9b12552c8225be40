// SPDX-License-Identifier: GPL-2.0
/*
 * ringlbd's entry point: options, privileges, signals and the subsystem list.
 */
#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "cluster/subsystem.h"
#include "core/config_cache.h"
#include "core/log.h"
#include "core/loop.h"
#include "health/state.h"
#include "http/metrics.h"
#include "http/readiness.h"
#include "http/server.h"

static constexpr int MAX_OPTIONS = 32;

static const char *user_name;

static const struct command_option process_options[] = {
	{ "user", "NAME", "run as this user", &user_name },
	{},
};

static const struct subsystem process_subsystem = {
	.options = process_options,
};

/* clang-format off */
static const struct subsystem *const all_subsystems[] = {
	&process_subsystem,
	&health_subsystem,
	&cluster_subsystem,
	&http_subsystem,
	&metrics_subsystem,
	&readiness_subsystem,
	nullptr,
};

/* clang-format on */

static void print_help(const struct command_option *const *options, int count)
{
	puts("Usage: ringlbd [OPTION]...\n"
	     "Runs ringlb's health checks, serves metrics and replicates flows.\n");
	for (int i = 0; i < count; i++) {
		printf("  --%s %s\n\t%s", options[i]->name,
		       options[i]->argument, options[i]->help);
		if (*options[i]->value)
			printf(" (default %s)", *options[i]->value);
		putchar('\n');
	}
	puts("\nChecks are configured with ringlb. See ringlbd(8).");
}

[[nodiscard]] static int parse_arguments(int argc, char **argv,
					 struct error *err)
{
	struct option long_options[MAX_OPTIONS + 2] = { { "help",
							  .val = 'h' } };
	const struct command_option *options[MAX_OPTIONS];
	int count = 0, id;

	/* getopt_long() returns i + 1 for options[i]. */
	for_each_subsystem(subsystem) {
		for (auto option = subsystem->options; option && option->name;
		     option++) {
			assert(count < MAX_OPTIONS);
			options[count++] = option;
			long_options[count] = (struct option){
				option->name, required_argument, .val = count
			};
		}
	}
	while ((id = getopt_long(argc, argv, "+:h", long_options, nullptr)) !=
	       -1) {
		if (id == 'h') {
			print_help(options, count);
			exit(STATUS_DONE);
		}
		if (id == ':')
			return error_set_input(err, "%s needs a value",
					       argv[optind - 1]);
		if (id == '?' && optopt)
			return error_set_input(
				err, "unknown option -%c; try --help", optopt);
		if (id == '?')
			return error_set_input(err,
					       "unknown option %s; try --help",
					       argv[optind - 1]);
		*options[id - 1]->value = optarg;
	}
	if (optind < argc)
		return error_set_input(err, "unexpected \"%s\"; try --help",
				       argv[optind]);
	return 0;
}

[[nodiscard]] static int switch_user(struct error *err)
{
	const struct passwd *user = getpwnam(user_name);

	if (!user)
		return error_set_input(err, "no user \"%s\"", user_name);
	if (cap_setgroups(user->pw_gid, 0, nullptr) || cap_setuid(user->pw_uid))
		return error_set_errno(err, errno, "cannot switch to user %s",
				       user_name);
	return 0;
}

/* Keeps only CAP_NET_ADMIN. */
[[nodiscard]] static int drop_privileges(struct error *err)
{
	cap_t caps;
	int ret;

	if (user_name && switch_user(err))
		return -1;
	caps = check_alloc(cap_from_text("cap_net_admin=ep"));
	ret = cap_set_proc(caps);
	cap_free(caps);
	if (ret)
		return error_set_failed(err,
					"needs CAP_NET_ADMIN: run it as root");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return error_set_errno(err, errno, "cannot drop privileges");
	return 0;
}

/* Each running probe holds a file descriptor. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void on_signal(evutil_socket_t signal_number, short, void *)
{
	struct error err;

	if (signal_number != SIGHUP) {
		event_base_loopbreak(event_loop);
		return;
	}
	for_each_subsystem(subsystem) {
		if (subsystem->reload && subsystem->reload(&err))
			log_line(LOG_ERR, "not reloaded: %s", err.message);
	}
}

[[nodiscard]] static int run_daemon(struct error *err)
{
	static constexpr int signal_numbers[] = { SIGHUP, SIGINT, SIGTERM };
	struct event *signal_events[ARRAY_SIZE(signal_numbers)];

	raise_file_limit();
	signal(SIGPIPE, SIG_IGN);
	event_loop = check_alloc(event_base_new());
	for (size_t i = 0; i < ARRAY_SIZE(signal_events); i++) {
		signal_events[i] = check_alloc(evsignal_new(
			event_loop, signal_numbers[i], on_signal, nullptr));
		event_add(signal_events[i], nullptr);
	}
	for_each_subsystem(subsystem) {
		if (subsystem->start && subsystem->start(err))
			return -1;
	}
	if (drop_privileges(err) || config_cache_start(err))
		return -1;

	if (event_base_dispatch(event_loop) < 0)
		return error_set_errno(err, errno, "cannot wait for events");

	config_cache_stop();
	for_each_subsystem(subsystem) {
		if (subsystem->stop)
			subsystem->stop();
	}
	for (size_t i = 0; i < ARRAY_SIZE(signal_events); i++)
		event_free(signal_events[i]);
	event_base_free(event_loop);
	return 0;
}

int main(int argc, char **argv)
{
	struct error err;

	subsystems = all_subsystems;
	if (parse_arguments(argc, argv, &err) || run_daemon(&err)) {
		log_line(LOG_ERR, "%s", err.message);
		return err.status;
	}
	return STATUS_DONE;
}
