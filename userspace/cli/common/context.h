/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one invocation of ringlb, and helpers for every command. */
#ifndef _RINGLB_CLI_COMMON_CONTEXT_H
#define _RINGLB_CLI_COMMON_CONTEXT_H

#include <stdio.h>

#include "lib/netlink/request.h"

struct cli {
	bool json;
	const char *netns; /* the --netns name, already entered; or null */
	const struct command *command;
	struct client *client; /* set by cli_connect() */
	struct error err;
};

/*
 * @argv holds the arguments after the command's name, and is null-terminated.
 * @argc is within the command's min_args and max_args. Returns 0, or -1 with
 * @cli->err set. An empty error message sets the exit status and prints nothing.
 */
typedef int command_fn(struct cli *cli, int argc, char **argv);

struct command {
	const char *name; /* "VERB" or "OBJECT VERB" */
	const char *syntax;
	const char *summary;
	command_fn *run;
	int min_args, max_args;
	void (*print_help)(void); /* prints the keywords; may be null */
};

/* Call after parsing, so that invalid input is reported without the module. */
[[nodiscard]] int cli_connect(struct cli *cli);
void cli_disconnect(struct cli *cli);
/* Reports an unexpected @argument, or a missing one if null. Returns -1. */
int cli_set_usage_error(struct cli *cli, const char *argument);
/* Opens @path for reading; "-" is stdin. Returns nullptr on error. */
[[nodiscard]] FILE *cli_open_input(struct cli *cli, const char *path);
/* Prepends "PATH:LINE: " or "PATH: " to the error message. Returns -1. */
int cli_add_file_context(struct cli *cli, const char *path);
/* Reads the YAML file at @path. On success the caller calls config_free(). */
[[nodiscard]] int cli_read_config(struct cli *cli, const char *path,
				  struct config *config);

/* Both print one line on stderr. */
#define cli_print_warning(...) cli_print_diagnostic("warning", __VA_ARGS__)
#define cli_print_note(...) cli_print_diagnostic("note", __VA_ARGS__)
__printf(2, 3) void cli_print_diagnostic(const char *severity, const char *fmt,
					 ...);

#endif /* _RINGLB_CLI_COMMON_CONTEXT_H */
