// SPDX-License-Identifier: GPL-2.0
/* Imports the output of ipvsadm-save, and other input for ipvsadm-restore. */
#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>

#include "cli/import/ipvs_model.h"
#include "cli/import/ipvsadm.h"
#include "lib/util/array.h"

/* An option's ID is its short form, or one of these if it has none. */
enum : int {
	OPT_LONG = 128,
	OPT_TUN_TYPE,
	OPT_TUN_PORT,
	OPT_OTHER,
};

enum argument : u8 {
	ARGUMENT_NONE,
	ARGUMENT_REQUIRED,
	ARGUMENT_OPTIONAL,
};

static const struct ipvsadm_option {
	int id;
	const char *name;
	enum argument argument;
	char command; /* that must precede the option, or 0 for any */
	const char *note; /* if the option is ignored */
	const char *unsupported_reason; /* if the option is an error */
} options[] = {
	{ 'A', "add-service", .argument = ARGUMENT_NONE },
	{ 'a', "add-server", .argument = ARGUMENT_NONE },
	{ 'C', "clear", .argument = ARGUMENT_NONE },
	{ 't', "tcp-service", .argument = ARGUMENT_REQUIRED },
	{ 'u', "udp-service", .argument = ARGUMENT_REQUIRED },
	{ 'f', "fwmark-service", .unsupported_reason = IPVS_ERROR_FWMARK },
	{ OPT_OTHER, "sctp-service",
	  .unsupported_reason = IPVS_ERROR_PROTOCOL },
	{ OPT_OTHER, "pe", .unsupported_reason = IPVS_ERROR_ENGINE },
	{ 's', "scheduler", ARGUMENT_REQUIRED, .command = 'A' },
	/* ipvsadm-save prints a bare -b for flags that it has no name for. */
	{ 'b', "sched-flags", ARGUMENT_OPTIONAL, .command = 'A' },
	{ 'p', "persistent", ARGUMENT_OPTIONAL, .command = 'A' },
	{ 'M', "netmask", ARGUMENT_REQUIRED, 'A', .note = IPVS_NOTE_NETMASK },
	{ 'o', "ops", ARGUMENT_NONE, 'A', .note = IPVS_NOTE_ONE_PACKET },
	{ 'r', "real-server", ARGUMENT_REQUIRED, .command = 'a' },
	{ 'g', "gatewaying", ARGUMENT_NONE, .command = 'a' },
	{ 'i', "ipip", ARGUMENT_NONE, .command = 'a' },
	{ 'm', "masquerading", ARGUMENT_NONE, .command = 'a' },
	{ 'w', "weight", ARGUMENT_REQUIRED, .command = 'a' },
	{ 'x', "u-threshold", ARGUMENT_REQUIRED, 'a',
	  .note = IPVS_NOTE_THRESHOLD },
	{ 'y', "l-threshold", ARGUMENT_REQUIRED, 'a',
	  .note = IPVS_NOTE_THRESHOLD },
	{ OPT_TUN_TYPE, "tun-type", ARGUMENT_REQUIRED, .command = 'a' },
	{ OPT_TUN_PORT, "tun-port", ARGUMENT_REQUIRED, .command = 'a' },
	{ OPT_OTHER, "tun-nocsum", ARGUMENT_NONE, .command = 'a' },
	{ OPT_OTHER, "tun-csum", ARGUMENT_NONE, 'a',
	  .note = IPVS_NOTE_CHECKSUM },
	{ OPT_OTHER, "tun-remcsum", ARGUMENT_NONE, 'a',
	  .note = IPVS_NOTE_CHECKSUM },
};

/* The services that the lines so far have added. */
struct service_table {
	struct import_context *import;
	json_t *hosts; /* resolved addresses, by "FAMILY HOSTNAME" */
	json_t *indices; /* into @services, by "PROTOCOL ENDPOINT" */
	struct ipvs_service *services;
	u32 nr_services, nr_servers;
};

/* The options of one line. */
struct ipvsadm_rule {
	char command; /* 'A', 'a', 'C', or 0 if there is none */
	char *service_text, *server_text;
	struct ipvs_service service;
	struct ipvs_server server;
};

static int resolve_host(struct service_table *table, const char *host,
			int family, struct in6_addr *addr)
{
	const struct addrinfo hints = { .ai_family = family,
					.ai_socktype = SOCK_STREAM };
	struct import_context *import = table->import;
	char key[NI_MAXHOST + 8], text[NI_MAXHOST] = "";
	struct addrinfo *list;
	json_t *cached_address;
	int ret;

	snprintf(key, sizeof(key), "%d %s", family, host);
	cached_address = json_object_get(table->hosts, key);
	if (cached_address)
		return ip_parse(json_string_value(cached_address), addr,
				import->err);

	ret = getaddrinfo(host, nullptr, &hints, &list);
	if (ret)
		return error_set_input(
			import->err,
			"cannot resolve '%s' (%s): use 'ipvsadm-save -n'", host,
			gai_strerror(ret));
	for (const struct addrinfo *entry = list->ai_next; entry;
	     entry = entry->ai_next)
		ret |= memcmp(entry->ai_addr, list->ai_addr, list->ai_addrlen);
	getnameinfo(list->ai_addr, list->ai_addrlen, text, sizeof(text),
		    nullptr, 0, NI_NUMERICHOST);
	freeaddrinfo(list);
	if (ret)
		return error_set_input(
			import->err,
			"'%s' has several addresses: use 'ipvsadm-save -n'",
			host);
	import_add_note(import, "%s: resolved to %s", host, text);
	if (json_object_set_new_nocheck(table->hosts, key, json_string(text)))
		return error_set_no_memory(import->err);
	return ip_parse(text, addr, import->err);
}

static int parse_port(struct import_context *import, const char *text,
		      u32 protocol, __be16 *port)
{
	const struct servent *entry;
	u32 number;

	if (!text[strspn(text, "0123456789")]) {
		if (number_parse(text, 0, UINT16_MAX, &number, import->err))
			return error_prefix(import->err, "port");
		*port = htons(number);
		return 0;
	}
	entry = getservbyname(text, enum_format(&protocol_names, protocol).s);
	if (!entry)
		return error_set_input(
			import->err, "unknown port '%s': use 'ipvsadm-save -n'",
			text);
	*port = entry->s_port;
	return 0;
}

/* Parses HOST[:PORT], with an IPv6 HOST in brackets. Both can be names. */
static int parse_endpoint(struct service_table *table, char *text, u32 protocol,
			  struct ringlb_endpoint *endpoint)
{
	const bool is_bracketed = text[0] == '[';
	char *host = text + is_bracketed,
	     *end = strchrnul(host, is_bracketed ? ']' : ':');
	struct import_context *import = table->import;
	char *port = end + (is_bracketed && *end);

	if ((is_bracketed && !*end) ||
	    (*port && (*port != ':' || strchr(port + 1, ':'))))
		return error_set_input(
			import->err,
			"'%s' is not ADDRESS:PORT or [ADDRESS]:PORT", text);
	if (*port && parse_port(import, port + 1, protocol, &endpoint->port))
		return -1;
	*end = '\0';
	if (strchr(host, ':') || !host[strspn(host, "0123456789.")])
		return ip_parse(host, &endpoint->addr, import->err);
	return resolve_host(table, host, is_bracketed ? AF_INET6 : AF_INET,
			    &endpoint->addr);
}

static int set_scheduler_flags(struct import_context *import,
			       struct ipvs_service *service, char *list)
{
	for (const char *flag; (flag = strsep(&list, ","));)
		if (!ipvs_set_scheduler_flag(service, flag))
			return error_set_input(import->err,
					       "unknown scheduler flag '%s'",
					       flag);
	return 0;
}

static int set_option(struct import_context *import, struct ipvsadm_rule *rule,
		      int id, char *value)
{
	struct ipvs_method *method = &rule->server.method;

	switch (id) {
	case 'A':
	case 'a':
	case 'C':
		if (rule->command)
			return error_set_input(import->err,
					       "two commands on one line");
		rule->command = id;
		break;
	case 't':
		rule->service.protocol = IPPROTO_TCP;
		rule->service_text = value;
		break;
	case 'u':
		rule->service.protocol = IPPROTO_UDP;
		rule->service_text = value;
		break;
	case 's':
		return ipvs_set_scheduler(import, &rule->service, value);
	case 'b':
		return set_scheduler_flags(import, &rule->service, value);
	case 'p':
		rule->service.persistent = true;
		break;
	case 'r':
		rule->server_text = value;
		break;
	case 'g':
		method->mode = RINGLB_MODE_DIRECT;
		break;
	case 'm':
		method->mode = RINGLB_MODE_NAT;
		break;
	case 'i':
		/* An earlier --tun-type may have selected the tunnel. */
		if (method->mode != RINGLB_MODE_GUE)
			method->mode = RINGLB_MODE_IPIP;
		break;
	case 'w':
		return number_parse(value, 0, RINGLB_MAX_WEIGHT,
				    &rule->server.weight, import->err);
	case OPT_TUN_TYPE:
		return ipvs_set_tunnel(import, method, value);
	case OPT_TUN_PORT:
		return number_parse(value, 1, UINT16_MAX, &method->gue_port,
				    import->err);
	default:
		/* The option has no effect beyond its note. */
		break;
	}
	return 0;
}

static const struct ipvsadm_option *find_option(const char *word)
{
	if (word[0] != '-' || !word[1])
		return nullptr;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (word[1] == '-' ?
			    !strcmp(word + 2, options[i].name) :
			    isascii(word[1]) && word[1] == options[i].id &&
				    !word[2])
			return &options[i];
	return nullptr;
}

static int parse_rule(struct import_context *import, struct ipvsadm_rule *rule,
		      char **words)
{
	for (const char *word; (word = *words++);) {
		const struct ipvsadm_option *option = find_option(word);
		char *value = nullptr;

		if (!option)
			return error_set_input(
				import->err,
				"unexpected '%s': the input must be the output of 'ipvsadm-save -n'",
				word);
		if (option->unsupported_reason)
			return error_set_input(import->err,
					       "cannot import %s: %s", word,
					       option->unsupported_reason);
		if (option->command && option->command != rule->command)
			return error_set_input(import->err,
					       "%s must follow -%c", word,
					       option->command);
		if (option->argument != ARGUMENT_NONE && *words &&
		    **words != '-')
			value = *words++;
		else if (option->argument == ARGUMENT_REQUIRED)
			return error_set_input(import->err, "%s needs a value",
					       word);
		if (set_option(import, rule, option->id, value))
			return error_prefix(import->err, "%s", word);
		if (option->note)
			import_add_note(import, "%s: %s", word, option->note);
	}
	return 0;
}

static int add_service(struct service_table *table, struct ipvsadm_rule *rule,
		       const char *key)
{
	struct import_context *import = table->import;
	const u32 count = table->nr_services;
	struct ipvs_service *services;

	if (count == RINGLB_MAX_SERVICES)
		return error_set_input(import->err, "more than %u services",
				       count);
	if (!rule->service.vip.port && !rule->service.persistent)
		return error_set_input(
			import->err,
			"a service without a port must be persistent");
	services = array_grow(table->services, count, sizeof(*services),
			      import->err);
	if (!services)
		return -1;
	table->services = services;
	if (json_object_set_new(table->indices, key, json_integer(count)))
		return error_set_no_memory(import->err);
	table->services[table->nr_services++] = rule->service;
	ipvs_note_scheduling(import, &rule->service);
	return 0;
}

static int add_server(struct service_table *table, struct ipvsadm_rule *rule,
		      const char *key)
{
	json_t *index = json_object_get(table->indices, key);
	struct import_context *import = table->import;

	if (!index)
		return error_set_input(import->err,
				       "no earlier line adds the service %s",
				       key);
	if (!rule->server_text)
		return error_set_input(import->err, "-a needs -r");
	if (++table->nr_servers > RINGLB_MAX_BACKENDS)
		return error_set_input(import->err,
				       "more than %u backends in all",
				       RINGLB_MAX_BACKENDS);
	if (parse_endpoint(table, rule->server_text, rule->service.protocol,
			   &rule->server.endpoint))
		return -1;
	return ipvs_add_server(import,
			       &table->services[json_integer_value(index)],
			       &rule->server);
}

static int parse_line(char *line, void *arg)
{
	struct ipvsadm_rule rule = {
		.server = { .method.mode = RINGLB_MODE_DIRECT, .weight = 1 }
	};
	char *words[IMPORT_MAX_WORDS + 1], key[2 * sizeof(struct text)];
	struct service_table *table = arg;
	struct import_context *import = table->import;
	u32 count = 0;

	line[strcspn(line, "#")] = '\0';
	while ((words[count] = strtok_r(line, " \t", &line)))
		if (++count > IMPORT_MAX_WORDS)
			return error_set_input(import->err,
					       "more than %u words",
					       IMPORT_MAX_WORDS);
	if (!count)
		return 0;

	ipvs_init_service(&rule.service, import->location);
	if (parse_rule(import, &rule,
		       words + !strcmp(basename(words[0]), "ipvsadm")))
		return -1;
	if (rule.command == 'C' && table->nr_services)
		return error_set_input(
			import->err,
			"-C would clear the services of earlier lines");
	if (rule.command == 'C')
		return 0;
	if (!rule.command || !rule.service_text)
		return error_set_input(import->err,
				       "a line needs -A or -a, and -t or -u");
	if (parse_endpoint(table, rule.service_text, rule.service.protocol,
			   &rule.service.vip))
		return -1;
	snprintf(key, sizeof(key), "%s %s",
		 enum_format(&protocol_names, rule.service.protocol).s,
		 endpoint_format(&rule.service.vip).s);
	return rule.command == 'A' ? add_service(table, &rule, key) :
				     add_server(table, &rule, key);
}

int import_ipvsadm(struct import_context *import, FILE *file)
{
	struct service_table table = { import, .hosts = json_object(),
				       .indices = json_object() };
	int ret = import_read_lines(import, file, parse_line, &table);

	for (u32 i = 0; i < table.nr_services; i++) {
		ret = ret ?: ipvs_translate_service(import, &table.services[i]);
		free(table.services[i].servers);
	}
	free(table.services);
	json_decref(table.indices);
	json_decref(table.hosts);
	return ret;
}
