// SPDX-License-Identifier: GPL-2.0
/* The command "lookup": queries the module for the backends of clients. */
#include <errno.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/output.h"

#define WHITESPACE " \t"
#define UTF8_BOM "\xef\xbb\xbf"

struct lookup {
	struct cli *cli;
	struct service service;
	__be16 port; /* the VIP port, or 0 for the service's first */
	bool explain; /* one client from the command line, not stdin */
	u32 request_count;
	/* The clients of outstanding requests, by request index. */
	struct ringlb_endpoint clients[CLIENT_WINDOW];
};

/*
 * @primary and @secondary are the ring's best two backends, and @flow is the
 * backend of a live flow. Each is empty if there is no such backend.
 */
struct lookup_result {
	struct text client, primary, secondary, flow;
	const char *backend; /* the destination of the next packet */
	bool pinned; /* @flow is set and differs from @primary */
	enum ringlb_flow_state state;
};

static struct text format_backend(const struct nlattr *addr,
				  const struct nlattr *port)
{
	struct ringlb_endpoint endpoint = attr_get_endpoint(addr, port);

	return addr ? endpoint_format(&endpoint) : (struct text){};
}

static struct text format_nested_backend(const struct nlattr *nest)
{
	if (!nest)
		return (struct text){};
	return format_backend(
		nla_find(nla_data(nest), nla_len(nest), RINGLB_A_BACKEND),
		nla_find(nla_data(nest), nla_len(nest), RINGLB_A_BACKEND_PORT));
}

static const char *get_nonempty_or(const char *text, const char *fallback)
{
	return *text ? text : fallback;
}

static void output_result(const struct lookup_result *result)
{
	output_begin_object(nullptr);
	output_string("client", result->client.s);
	output_string("backend", get_nonempty_or(result->backend, nullptr));
	output_string("choice", get_nonempty_or(result->primary.s, nullptr));
	output_string("runner_up",
		      get_nonempty_or(result->secondary.s, nullptr));
	output_string("pinned", result->pinned ? result->flow.s : nullptr);
	output_string("state",
		      *result->flow.s ?
			      enum_format(&flow_state_names, result->state).s :
			      nullptr);
	output_end();
}

static void print_result(const struct lookup_result *result)
{
	printf("%s %s runner-up %s", result->client.s,
	       get_nonempty_or(result->backend, "none"),
	       get_nonempty_or(result->secondary.s, "none"));
	if (result->pinned)
		printf(" pinned choice %s",
		       get_nonempty_or(result->primary.s, "none"));
	putchar('\n');
}

static void print_explanation(const struct service *service,
			      const struct lookup_result *result)
{
	if (*result->backend)
		printf("%s goes to %s\n", result->client.s, result->backend);
	else
		printf("%s is refused\n", result->client.s);

	if (*result->flow.s)
		printf("  live flow  %s, %s%s\n", result->flow.s,
		       enum_format(&flow_state_names, result->state).s,
		       result->pinned ? ": pinned there until it ends" : "");
	if (!*result->primary.s) {
		puts("  ring       no backend is eligible");
		return;
	}
	printf("  ring       %s, by the client's address%s\n",
	       result->primary.s,
	       service->hash == RINGLB_HASH_SOURCE ? "" : " and port");
	if (*result->secondary.s)
		printf("  runner-up  %s, should that one go\n",
		       result->secondary.s);
}

static int handle_lookup_reply(const struct message *msg, void *arg,
			       struct error *)
{
	struct nlattr *const *attrs = msg->attrs;
	struct lookup *lookup = arg;
	struct lookup_result result = {
		.client = endpoint_format(
			&lookup->clients[msg->request % CLIENT_WINDOW]),
		.primary = format_nested_backend(attrs[RINGLB_A_CHOICE]),
		.secondary = format_nested_backend(attrs[RINGLB_A_RUNNER_UP]),
		.flow = format_backend(attrs[RINGLB_A_BACKEND],
				       attrs[RINGLB_A_BACKEND_PORT]),
		.state = attr_get_number(attrs[RINGLB_A_FLOW_STATE]),
	};

	result.backend = get_nonempty_or(result.flow.s, result.primary.s);
	result.pinned = strcmp(result.backend, result.primary.s) != 0;
	if (lookup->cli->json)
		output_result(&result);
	else if (lookup->explain)
		print_explanation(&lookup->service, &result);
	else
		print_result(&result);
	return 0;
}

static int validate_client(const struct service *service,
			   const struct ringlb_endpoint *client,
			   struct error *err)
{
	if (ip_is_v4(&client->addr) != ip_is_v4(&service->vip.addr))
		return error_set_input(
			err, "%s cannot reach %s: the address families differ",
			endpoint_format(client).s, vip_format(&service->vip).s);
	if (!client->port && service->hash != RINGLB_HASH_SOURCE)
		return error_set_input(
			err,
			"%s needs a port, since service %s has 'hash flow'",
			endpoint_format(client).s, service->name);
	return 0;
}

static int queue_lookup(struct lookup *lookup,
			const struct ringlb_endpoint *client)
{
	struct cli *cli = lookup->cli;
	struct nl_msg *msg = message_build_named(cli->client, RINGLB_CMD_LOOKUP,
						 lookup->service.name);

	attr_put_ip(msg, RINGLB_A_CLIENT, &client->addr);
	nla_put_u16(msg, RINGLB_A_CLIENT_PORT, client->port);
	if (lookup->port)
		nla_put_u16(msg, RINGLB_A_PORT, lookup->port);
	lookup->clients[++lookup->request_count % CLIENT_WINDOW] = *client;
	return client_queue(cli->client, &cli->err);
}

/* Reads from stdin, and converts CR and CRLF to LF. */
static int read_char(void)
{
	int c = getchar_unlocked();

	if (c != '\r')
		return c;
	c = getchar_unlocked();
	if (c != '\n')
		ungetc(c, stdin);
	return '\n';
}

/*
 * Reads a line from stdin, without its comment and surrounding whitespace.
 * Returns 1, or 0 at end of file, or -1 on error.
 */
static int read_line(char *line, size_t size, struct error *err)
{
	bool in_comment = false;
	size_t len = 0;
	int c;

	while ((c = read_char()) != EOF && c != '\n') {
		in_comment |= c == '#';
		if (!c)
			return error_set_input(
				err, "not text in UTF-8: it has a NUL byte");
		if (in_comment || (!len && strchr(WHITESPACE, c)))
			continue;
		if (len == size - 1)
			return error_set_input(
				err, "the line is longer than any CLIENT:PORT");
		line[len++] = c;
		if (len == strlen(UTF8_BOM) && !memcmp(line, UTF8_BOM, len))
			len = 0;
	}
	if (ferror(stdin))
		return error_set_input(err, "%s", strerror(errno));
	while (len && strchr(WHITESPACE, line[len - 1]))
		len--;
	line[len] = '\0';
	return c != EOF || len;
}

static int queue_lookups_from_stdin(struct lookup *lookup)
{
	bool interactive = isatty(STDIN_FILENO);
	struct cli *cli = lookup->cli;
	struct ringlb_endpoint client;
	struct error ignored;
	char line[256];
	u32 number = 0;
	int more;

	while (number++,
	       (more = read_line(line, sizeof(line), &cli->err)) > 0) {
		if (!*line)
			continue;
		if (endpoint_parse(line, &client, &cli->err) ||
		    validate_client(&lookup->service, &client, &cli->err))
			break;
		if (queue_lookup(lookup, &client) ||
		    (interactive && client_flush(cli->client, &cli->err)))
			return -1;
	}
	if (!more)
		return 0;
	/* Print the results for the lines before the invalid one. */
	(void)client_flush(cli->client, &ignored);
	cli->err.line = number;
	return cli_add_file_context(cli, "-");
}

static int parse_port(struct cli *cli, char **argv, __be16 *port)
{
	u32 number;

	if (!argv[0])
		return 0;
	if (strcmp(argv[0], "port") != 0)
		return cli_set_usage_error(cli, argv[0]);
	if (!argv[1])
		return cli_set_usage_error(cli, nullptr);
	if (number_parse(argv[1], 1, UINT16_MAX, &number, &cli->err))
		return error_prefix(&cli->err, "port");
	*port = htons(number);
	return 0;
}

int cmd_lookup(struct cli *cli, int, char **argv)
{
	struct lookup lookup = { .cli = cli,
				 .explain = strcmp(argv[1], "-") != 0 };
	struct ringlb_endpoint client = {};

	if (service_validate_name(argv[0], &cli->err) ||
	    (lookup.explain && endpoint_parse(argv[1], &client, &cli->err)) ||
	    parse_port(cli, argv + 2, &lookup.port) || cli_connect(cli) ||
	    kernel_get_service(cli->client, argv[0], &lookup.service,
			       &cli->err))
		return -1;
	service_free(&lookup.service);
	if (lookup.explain &&
	    validate_client(&lookup.service, &client, &cli->err))
		return -1;

	if (cli->json) {
		output_begin_object(nullptr);
		output_begin_list("lookups");
	}
	client_begin_batch(cli->client, handle_lookup_reply, nullptr, &lookup);
	if ((lookup.explain ? queue_lookup(&lookup, &client) :
			      queue_lookups_from_stdin(&lookup)) ||
	    client_flush(cli->client, &cli->err))
		return -1;
	if (cli->json) {
		output_end();
		output_end();
	}
	return 0;
}
