// SPDX-License-Identifier: GPL-2.0
/* Reads and writes the YAML configuration file. */
#include <ctype.h>
#include <errno.h>

#include "lib/format/config_file.h"
#include "lib/format/yaml_reader.h"
#include "lib/schema/tables.h"
#include "lib/schema/validate.h"

/* Existing files are recognized by this exact text. */
#define HEADER "# ringlb configuration, whole only if its last line is \"...\""

static int read_backend(struct yaml_reader *reader, void *service)
{
	struct backend *backend;

	if (++reader->count > RINGLB_MAX_BACKENDS)
		return error_set_input(reader->err,
				       "a namespace is limited to %d backends",
				       RINGLB_MAX_BACKENDS);
	backend = service_add_backend(service, reader->err);
	if (!backend)
		return -1;
	backend->line = reader->token.line;
	return yaml_read_map(reader, &backend_keywords, nullptr, backend);
}

static int read_backends(struct yaml_reader *reader, void *service)
{
	return yaml_read_list(reader, "backends", read_backend, service);
}

static int read_check(struct yaml_reader *reader, void *service)
{
	struct check *check = &((struct service *)service)->check;

	if (reader->token.type == TOKEN_SCALAR)
		return keyword_set(&check_keywords, check, "type",
				   reader->token.text, nullptr, reader->err);
	return yaml_read_map(reader, &check_keywords, nullptr, check) ?:
		       check_validate(check, reader->err);
}

static int read_service(struct yaml_reader *reader, void *config)
{
	static const struct yaml_section sections[] = {
		{ "check", read_check, false },
		{ "backends", read_backends, true },
		{},
	};
	struct service *service = config_add_service(config, reader->err);

	if (!service)
		return -1;
	service->line = reader->token.line;
	return yaml_read_map(reader, &service_keywords, sections, service);
}

static int read_services(struct yaml_reader *reader, void *config)
{
	return yaml_read_list(reader, "services", read_service, config);
}

static int read_xdp_device(struct yaml_reader *reader, void *names)
{
	if (reader->token.type != TOKEN_SCALAR)
		return error_set_input(reader->err,
				       "'xdp' must list device names");
	return device_names_add(names, reader->token.text, reader->token.line,
				reader->err);
}

static int read_xdp(struct yaml_reader *reader, void *config)
{
	return yaml_read_list(reader, "xdp", read_xdp_device,
			      &((struct config *)config)->xdp);
}

int config_read(struct config *config, FILE *file, struct error *err)
{
	static const struct yaml_section sections[] = {
		{ "services", read_services, true },
		{ "xdp", read_xdp, false },
		{},
	};
	static const struct yaml_schema schema = { &config_keywords, sections,
						   HEADER };

	memset(config, 0, sizeof(*config));
	if (!yaml_read_document(file, &schema, config, err) &&
	    !config_finalize(config, err))
		return 0;
	config_free(config);
	return -1;
}

/* Whether YAML 1.1 and 1.2 parsers all read unquoted @text as a string. */
static bool is_plain_string(const char *text)
{
	static const char *const reserved_words[] = { "null", "true", "false",
						      "yes",  "no",   "on",
						      "off",  "y",    "n" };

	for (size_t i = 0; i < ARRAY_SIZE(reserved_words); i++)
		if (!strcasecmp(text, reserved_words[i]))
			return false;
	for (const char *cursor = text; *cursor; cursor++)
		if (!isalnum((u8)*cursor) && !strchr("/_.-", *cursor))
			return false;
	return isalpha((u8)*text) || *text == '/';
}

/* Whether those parsers all read unquoted @text as the type of @keyword. */
static bool can_omit_quotes(const struct keyword *keyword, const char *text)
{
	switch (keyword->type) {
	case VALUE_VIP:
	case VALUE_ENDPOINT:
	case VALUE_SOURCES:
		return !strstr(text, "::") && *text != '[';
	case VALUE_STRING:
	case VALUE_BYTES:
	case VALUE_KEY:
		break;
	case VALUE_NUMBER:
	case VALUE_NUMBER_OR_AUTO:
	case VALUE_PORT:
	case VALUE_NAME:
	case VALUE_SECONDS:
	case VALUE_MILLISECONDS:
		return true;
	}
	return is_plain_string(text);
}

/* Values are printable ASCII, so single quotes can represent all of them. */
static void write_scalar(FILE *file, const char *text, bool omit_quotes)
{
	if (omit_quotes) {
		fputs(text, file);
		return;
	}
	fputc('\'', file);
	for (const char *cursor = text; *cursor; cursor++) {
		if (*cursor == '\'')
			fputc('\'', file);
		fputc(*cursor, file);
	}
	fputc('\'', file);
}

static void write_pairs(FILE *file, const struct keyword_table *table,
			const void *object, u64 set, const char *separator)
{
	const char *prefix = "", *text;
	char value[VALUE_SIZE];

	for_each_keyword(keyword, table) {
		if (!(set & keyword_get_bit(table, keyword)))
			continue;
		fprintf(file, "%s%s: ", prefix, keyword->name);
		prefix = separator;
		text = keyword_format(keyword, object, value);
		write_scalar(file, text, can_omit_quotes(keyword, text));
	}
}

static void write_xdp(FILE *file, const struct device_names *devices)
{
	for (u32 i = 0; i < devices->count; i++) {
		const char *name = devices->names[i].text;

		fputs(i ? ", " : "xdp: [", file);
		write_scalar(file, name, is_plain_string(name));
	}
	if (devices->count)
		fputs("]\n", file);
}

static void write_service(FILE *file, const struct service *service)
{
	fputs("\n  - ", file);
	write_pairs(file, &service_keywords, service,
		    service_get_used_keywords(service), "\n    ");
	if (service->check.type != CHECK_NONE) {
		fputs("\n    check: {", file);
		write_pairs(file, &check_keywords, &service->check,
			    check_get_used_keywords(&service->check), ", ");
		fputc('}', file);
	}
	fputs(service->nr_backends ? "\n    backends:" : "\n    backends: []",
	      file);
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];

		fputs("\n      - {", file);
		write_pairs(file, &backend_keywords, backend,
			    backend_get_used_keywords(backend), ", ");
		fputc('}', file);
	}
}

int config_write(const struct config *config, FILE *file, struct error *err)
{
	const struct config defaults = {};
	u64 set = keywords_diff(&config_keywords, config, &defaults);

	for (u32 i = 0; i < config->nr_services; i++)
		if (check_validate(&config->services[i].check, err))
			return error_prefix(err, "service %s",
					    config->services[i].name);

	fputs(HEADER "\n---\n", file);
	write_pairs(file, &config_keywords, config, set, "\n");
	if (set)
		fputc('\n', file);
	write_xdp(file, &config->xdp);
	fputs(config->nr_services ? "services:" : "services: []", file);
	for (u32 i = 0; i < config->nr_services; i++)
		write_service(file, &config->services[i]);
	fputs("\n...\n", file);
	if (fflush(file) || ferror(file))
		return error_set_errno(err, errno, "cannot write");
	return 0;
}
