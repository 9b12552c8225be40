// SPDX-License-Identifier: GPL-2.0
/* The command line: global options, the command table, help and dispatch. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/dispatch.h"
#include "cli/common/output.h"
#include "cli/common/settings.h"
#include "lib/model/protocol.h"

constexpr int UNLIMITED = INT_MAX;

#define FLOW_FILTER_SYNTAX "[SERVICE] [client PREFIX] [backend ADDR[:PORT]]"

/* clang-format off */
static const struct command commands[] = {
	{ "service add", "NAME " PROTOCOL_SYNTAX " VIP:PORT [KEYWORD VALUE]...",
	  "add a service; PORT may be FIRST-LAST or *",
	  cmd_service_add, 3, UNLIMITED, print_service_add_help },
	{ "service set", "NAME KEYWORD VALUE...", "change a service",
	  cmd_service_set, 3, UNLIMITED, print_service_set_help },
	{ "service del", "NAME", "delete a service and reset its connections",
	  cmd_service_del, 1, 1, nullptr },
	{ "service failback", "NAME",
	  "return new flows from the backups to the primary backends",
	  cmd_service_failback, 1, 1, nullptr },
	{ "backend add", "SERVICE ADDR[:PORT] [KEYWORD VALUE]...",
	  "add a backend", cmd_backend_add, 2, UNLIMITED, print_backend_help },
	{ "backend set", "SERVICE ADDR[:PORT] KEYWORD VALUE...",
	  "change a backend", cmd_backend_set, 4, UNLIMITED, print_backend_help },
	{ "backend del", "SERVICE ADDR[:PORT]",
	  "delete a backend and reset its connections",
	  cmd_backend_del, 2, 2, nullptr },
	{ "backend drain",
	  "SERVICE ADDR[:PORT] [--wait] [--timeout TIME] [--reset]",
	  "give a backend no new flows; wait for the others, or reset them",
	  cmd_backend_drain, 2, 6, nullptr },
	{ "backend enable", "SERVICE ADDR[:PORT]", "end a drain",
	  cmd_backend_enable, 2, 2, nullptr },
	{ "show", "[SERVICE]", "show services, backends, shares and counters",
	  cmd_show, 0, 1, nullptr },
	{ "stats", "", "show the flow table's use, and drops by reason",
	  cmd_stats, 0, 0, nullptr },
	{ "set", "KEYWORD VALUE...", "change a setting of the namespace",
	  cmd_set, 2, UNLIMITED, print_set_help },
	{ "lookup", "SERVICE CLIENT:PORT|- [port PORT]",
	  "show a client's backend and why; - reads clients from stdin",
	  cmd_lookup, 2, 4, nullptr },
	{ "ring", "SERVICE [--svg FILE]",
	  "show the shares as bars, or draw the ring", cmd_ring, 1, 3, nullptr },
	{ "flow list", FLOW_FILTER_SYNTAX, "list flows",
	  cmd_flow_list, 0, 5, nullptr },
	{ "flow flush", FLOW_FILTER_SYNTAX,
	  "delete flows, without notifying either end",
	  cmd_flow_flush, 0, 5, nullptr },
	{ "flow reset", FLOW_FILTER_SYNTAX,
	  "reset TCP connections at both ends, and reschedule UDP flows",
	  cmd_flow_reset, 0, 5, nullptr },
	{ "flow save", "FILE", "write every flow to a file",
	  cmd_flow_save, 1, 1, nullptr },
	{ "flow restore", "FILE", "install the flows of such a file",
	  cmd_flow_restore, 1, 1, nullptr },
	{ "xdp attach", "DEVICE...",
	  "forward the devices' packets in their drivers, with native XDP",
	  cmd_xdp_attach, 1, MAX_DEVICE_NAMES, nullptr },
	{ "xdp detach", "[DEVICE]...",
	  "detach XDP from the devices; by default from all",
	  cmd_xdp_detach, 0, MAX_DEVICE_NAMES, nullptr },
	{ "xdp restore", "FILE [--timeout TIME]",
	  "attach XDP to the devices that a YAML file lists, as they appear",
	  cmd_xdp_restore, 1, 3, nullptr },
	{ "xdp show", "",
	  "show the attached devices, and the packets forwarded and passed",
	  cmd_xdp_show, 0, 0, nullptr },
	{ "apply", "FILE [--dry-run] [--xdp-optional]",
	  "make the kernel match a YAML file, or print the changes only",
	  cmd_apply, 1, 3, nullptr },
	{ "save", "[FILE]", "print the configuration as YAML, or replace FILE",
	  cmd_save, 0, 1, nullptr },
	{ "import ipvsadm", "FILE", "turn ipvsadm-save's output into YAML",
	  cmd_import_ipvsadm, 1, 1, nullptr },
	{ "import keepalived", "FILE [config-id NAME]",
	  "turn keepalived's virtual servers into YAML",
	  cmd_import_keepalived, 1, 3, nullptr },
	{ "doctor", "", "check for problems that block traffic",
	  cmd_doctor, 0, 0, nullptr },
	{ "cluster", "", "show the gateways that share flows with this one",
	  cmd_cluster, 0, 0, nullptr },
	{ "monitor", "", "print changes as they happen",
	  cmd_monitor, 0, 0, nullptr },
	{ "upgrade", "", "reload the module, keeping every connection",
	  cmd_upgrade, 0, 0, nullptr },
};

/* clang-format on */

#define for_each_command(c)                        \
	for (const struct command *(c) = commands; \
	     (c) < commands + ARRAY_SIZE(commands); (c)++)

/*
 * If the command's name starts with the word @argument, returns the rest: a
 * verb or "". Otherwise returns nullptr.
 */
static const char *get_verb(const struct command *command, const char *argument)
{
	size_t len = strcspn(command->name, " ");

	if (strlen(argument) != len ||
	    strncmp(command->name, argument, len) != 0)
		return nullptr;
	return command->name + len + !!command->name[len];
}

static void print_command(const struct command *command, const char *prefix)
{
	printf("%s%s%s%s\n        %s\n", prefix, command->name,
	       *command->syntax ? " " : "", command->syntax, command->summary);
}

/* Lists the commands of @object, or all commands if @object is null. */
static int print_command_list(const char *object)
{
	puts("Usage: ringlb [--json] [--netns NAME] COMMAND\n");
	for_each_command(command)
		if (!object || get_verb(command, object))
			print_command(command, "  ");
	puts("\nFor details, see 'ringlb COMMAND help' and ringlb(8).");
	return 0;
}

static bool is_help_argument(const char *argument)
{
	return argument &&
	       (!strcmp(argument, "help") || !strcmp(argument, "--help") ||
		!strcmp(argument, "-h"));
}

static int enter_netns(struct cli *cli)
{
	char path[PATH_MAX];
	int fd, code;

	snprintf(path, sizeof(path), "/run/netns/%s", cli->netns);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 && errno == ENOENT)
		return error_set_input(
			&cli->err,
			"no network namespace '%.64s': see 'ip netns list'",
			cli->netns);
	code = fd < 0 || setns(fd, CLONE_NEWNET) ? errno : 0;
	if (fd >= 0)
		close(fd);
	if (code)
		return error_set_errno(&cli->err, code,
				       "cannot enter network namespace '%.64s'",
				       cli->netns);
	return 0;
}

static int run_command(struct cli *cli, const struct command *command,
		       char **argv)
{
	int argc = 0;

	cli->command = command;
	if (is_help_argument(argv[0]) && !argv[1]) {
		print_command(command, "Usage: ringlb ");
		if (command->print_help)
			command->print_help();
		return 0;
	}
	if (argv[0] && !strcmp(argv[0], "--"))
		argv++;
	while (argv[argc])
		argc++;
	if (argc && command->max_args != UNLIMITED &&
	    !strcmp(argv[argc - 1], "--json")) {
		cli->json = true;
		argv[--argc] = nullptr;
	}
	if (argc < command->min_args)
		return cli_set_usage_error(cli, nullptr);
	if (argc > command->max_args)
		return cli_set_usage_error(cli, argv[command->max_args]);
	if (cli->netns && enter_netns(cli))
		return -1;
	return command->run(cli, argc, argv);
}

static int dispatch_command(struct cli *cli, char **argv)
{
	bool is_object = false;

	for_each_command(command) {
		const char *verb = get_verb(command, argv[0]);

		if (verb && !*verb)
			return run_command(cli, command, argv + 1);
		if (verb && argv[1] && !strcmp(verb, argv[1]))
			return run_command(cli, command, argv + 2);
		is_object |= !!verb;
	}
	if (!is_object)
		return error_set_input(
			&cli->err, "unknown command '%.64s': see 'ringlb help'",
			argv[0]);
	if (is_help_argument(argv[1]))
		return print_command_list(argv[0]);
	if (!argv[1])
		return error_set_input(
			&cli->err, "'%s' needs a verb: see 'ringlb %s help'",
			argv[0], argv[0]);
	return error_set_input(
		&cli->err, "unknown command '%s %.64s': see 'ringlb %s help'",
		argv[0], argv[1], argv[0]);
}

/* Treats "help service add" as "service add help". */
static int run_help(struct cli *cli, char **argv)
{
	char *help_argv[3] = { argv[0], "help" };

	if (!argv[0])
		return print_command_list(nullptr);
	for_each_command(command) {
		const char *verb = get_verb(command, argv[0]);

		if (verb && *verb && argv[1] && !strcmp(verb, argv[1]))
			return run_command(cli, command, help_argv + 1);
	}
	return dispatch_command(cli, help_argv);
}

static int parse_options_and_run(struct cli *cli, char **argv)
{
	for (; *argv; argv++) {
		if (is_help_argument(*argv))
			return run_help(cli, argv + 1);
		if (**argv != '-')
			return dispatch_command(cli, argv);
		if (!strcmp(*argv, "--version")) {
			puts("ringlb " RINGLB_VERSION);
			return 0;
		}
		if (!strcmp(*argv, "--json"))
			cli->json = true;
		else if (strcmp(*argv, "--netns") != 0)
			return error_set_input(
				&cli->err,
				"unknown option '%.64s': see 'ringlb help'",
				*argv);
		else if (argv[1])
			cli->netns = *++argv;
		else
			return error_set_input(&cli->err,
					       "--netns needs a name");
	}
	return error_set_input(&cli->err, "no command: see 'ringlb help'");
}

int cli_run(int argc, char **argv)
{
	struct cli cli = {};
	int ret = parse_options_and_run(&cli, argv + !!argc);

	cli_disconnect(&cli);
	output_reset();
	if ((fflush(stdout) || ferror(stdout)) && !ret)
		ret = error_set_errno(&cli.err, errno,
				      "cannot write to stdout");
	if (ret && *cli.err.message)
		fprintf(stderr, "ringlb: %s\n", cli.err.message);
	return ret ? cli.err.status : STATUS_DONE;
}
