// SPDX-License-Identifier: GPL-2.0
/* Helpers for every command: the connection, diagnostics and input files. */
#include <errno.h>
#include <stdarg.h>

#include "cli/common/context.h"
#include "lib/format/config_file.h"

int cli_connect(struct cli *cli)
{
	cli->client = cli->client ?: client_open(&cli->err);
	return cli->client ? 0 : -1;
}

void cli_disconnect(struct cli *cli)
{
	client_close(cli->client);
	cli->client = nullptr;
}

int cli_set_usage_error(struct cli *cli, const char *argument)
{
	const struct command *command = cli->command;

	(void)error_set_input(&cli->err, "ringlb %s%s%s", command->name,
			      *command->syntax ? " " : "", command->syntax);
	if (argument)
		return error_prefix(&cli->err, "unexpected '%.64s'; usage",
				    argument);
	return error_prefix(&cli->err, "an argument is missing; usage");
}

FILE *cli_open_input(struct cli *cli, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;

	if (!file)
		error_set(&cli->err, STATUS_INPUT, errno, "%s", path);
	return file;
}

int cli_add_file_context(struct cli *cli, const char *path)
{
	if (!strcmp(path, "-"))
		path = "stdin";
	if (cli->err.line)
		return error_prefix(&cli->err, "%.200s:%u", path,
				    cli->err.line);
	return error_prefix(&cli->err, "%s", path);
}

int cli_read_config(struct cli *cli, const char *path, struct config *config)
{
	FILE *file = cli_open_input(cli, path);
	int ret;

	if (!file)
		return -1;
	ret = config_read(config, file, &cli->err);
	fclose(file);
	return ret ? cli_add_file_context(cli, path) : 0;
}

void cli_print_diagnostic(const char *severity, const char *fmt, ...)
{
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	text_sanitize(text);
	fprintf(stderr, "ringlb: %s: %s\n", severity, text);
}
