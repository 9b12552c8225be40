// SPDX-License-Identifier: GPL-2.0
/* Test servers and clients on real sockets. print_usage() describes them. */
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <sched.h>
#include <sys/resource.h>

#include "lib/traffic_client.h"
#include "lib/traffic_server.h"
#include "lib/traffic_socket.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

static const struct {
	const char *name, *args, *help;
	int (*run)(char **args);
} commands[] = {
	{ "serve", "ID [ADDR:]PORT...",
	  "serve TCP and UDP in the background; print the process ID",
	  run_serve },
	{ "tcp", "ADDR:PORT", "connect, upload, download and close", run_tcp },
	{ "hold", "ADDR:PORT",
	  "stay connected; check the connections for each line of input",
	  run_hold },
	{ "udp", "ADDR:PORT [SIZE...]",
	  "send datagrams, and wait for each reply", run_udp },
};

/* clang-format off */
static const struct {
	const char *name, *arg, *help;
	long *number;
	const char **text;
} options[] = {
	{ "netns", "NAME", "run in this namespace", .text = &opt.netns },
	{ "dev", "NAME", "bind to this device or VRF", .text = &opt.dev },
	{ "from", "ADDR:PORT", "source address; a nonzero PORT increases for each client",
	  .text = &opt.from },
	{ "count", "N", "connections or UDP sockets (1)", &opt.count },
	{ "parallel", "N", "connections opening at once (16)", &opt.parallel },
	{ "up", "BYTES", "request size, at least 1 (100)", &opt.up },
	{ "down", "BYTES", "response size, at least 1 (100)", &opt.down },
	{ "style", "STYLE", "style of hold: see below (echo)",
	  .text = &opt.style },
	{ "interval", "MS", "time between rounds (hold: 500)", &opt.interval },
	{ "rounds", "N", "datagrams on each socket (1)", &opt.rounds },
	{ "size", "BYTES", "datagram size (200)", &opt.size },
	{ "segments", "N", "datagrams in each send, by GSO", &opt.segments },
	{ "no-checksum", nullptr, "send IPv4 UDP without a checksum", &opt.no_checksum },
	{ "df", "yes|no", "set or clear the DF bit", .text = &opt.df },
	{ "ttl", "N", "the hop limit", &opt.ttl },
	{ "timeout", "MS", "timeout of each response (30000)", &opt.timeout },
	{ "lifetime", "S", "exit after this time (3600)", &opt.lifetime },
	{ "verbose", nullptr, "also print CLIENT ID PEER|ERROR for each client",
	  &opt.verbose },
};

/* clang-format on */

[[noreturn]] static void print_usage(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stderr, "traffic %s %s\n\t%s\n", commands[i].name,
			commands[i].args, commands[i].help);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		fprintf(stderr, "  --%-11s %-9s  %s\n", options[i].name,
			options[i].arg ?: "", options[i].help);
	fputs("Styles: echo (the client sends at each interval), idle,\n"
	      "  push (the server sends), half-closed (push after a FIN)\n"
	      "Clients print a line of KEY=VALUE, and exit 1 if any failed:\n"
	      "  ok, failed, ID (successes), broken.ID (failures)\n"
	      "  refused, reset, timeout, unreachable, too-big, closed, corrupt\n"
	      "  peer, local (the addresses that the last server saw)\n",
	      stderr);
	exit(EXIT_USAGE);
}

static void options_parse(int argc, char **argv)
{
	struct option long_options[ARRAY_SIZE(options) + 1] = {};
	int index, result;
	char *end = "";

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		long_options[i].name = options[i].name;
		long_options[i].has_arg = !!options[i].arg;
	}
	while ((result = getopt_long(argc, argv, "", long_options, &index)) !=
	       -1) {
		if (result)
			print_usage();
		if (options[index].text)
			*options[index].text = optarg;
		else
			*options[index].number =
				optarg ? strtol(optarg, &end, 10) : 1;
		if (*end)
			errx(EXIT_USAGE, "'%s' is not a number", optarg);
	}
	if (argc - optind < 2 || opt.up < 1 || opt.down < 1 || opt.count < 1 ||
	    opt.parallel < 1)
		print_usage();
}

static void netns_enter(const char *name)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/%s", name);
	fd = check_result(open(path, O_RDONLY), path);
	check_result(setns(fd, CLONE_NEWNET), path);
	close(fd);
}

int main(int argc, char **argv)
{
	const struct rlimit file_limit = { 1 << 17, 1 << 17 };

	options_parse(argc, argv);
	if (opt.netns)
		netns_enter(opt.netns);
	check_result(setrlimit(RLIMIT_NOFILE, &file_limit), "setrlimit");
	epoll_fd = check_result(epoll_create1(0), "epoll_create1");
	pattern_init();
	alarm(opt.lifetime);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[optind], commands[i].name))
			return commands[i].run(argv + optind + 1);
	print_usage();
}
