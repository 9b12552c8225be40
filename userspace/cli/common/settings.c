// SPDX-License-Identifier: GPL-2.0
/* Parses and prints keywords in their command-line and JSON forms. */
#include <ctype.h>

#include "cli/common/settings.h"
#include "cli/common/output.h"

struct text setting_get_name(const struct keyword_table *table,
			     const struct keyword *keyword)
{
	struct text text;

	if (table != &check_keywords)
		stpcpy(text.s, keyword->name);
	else if (keyword->flags & KEYWORD_REQUIRED)
		stpcpy(text.s, table->noun);
	else
		snprintf(text.s, sizeof(text), "%s-%s", table->noun,
			 keyword->name);
	return text;
}

int settings_parse_positional(struct cli *cli,
			      const struct keyword_table *table, void *object,
			      char ***argv)
{
	for_each_keyword(keyword, table)
		if (keyword->flags & KEYWORD_REQUIRED &&
		    keyword_set(table, object, keyword->name, *(*argv)++,
				nullptr, &cli->err))
			return -1;
	return 0;
}

int setting_parse(struct cli *cli, const struct keyword_table *table,
		  void *object, char **pair, u64 *given)
{
	for_each_keyword(keyword, table) {
		if (keyword->flags & KEYWORD_REQUIRED &&
		    keyword->flags & KEYWORD_FIXED)
			continue;
		if (strcmp(setting_get_name(table, keyword).s, pair[0]) != 0)
			continue;
		if (!pair[1])
			return error_set_input(&cli->err, "'%s' needs a value",
					       pair[0]);
		return keyword_set(table, object, keyword->name, pair[1], given,
				   &cli->err);
	}
	return error_set_input(&cli->err,
			       "unknown keyword '%.64s': see 'ringlb %s help'",
			       pair[0], cli->command->name);
}

int settings_parse(struct cli *cli, const struct keyword_table *table,
		   void *object, char **argv, u64 *given)
{
	for (*given = 0; *argv; argv += 2)
		if (setting_parse(cli, table, object, argv, given))
			return -1;
	return 0;
}

/*
 * The hash key lets an attacker direct flows at one backend, so only "ringlb
 * save" prints it.
 */
const char *setting_format(const struct keyword *keyword, const void *object,
			   char text[VALUE_SIZE])
{
	if (keyword->type != VALUE_KEY)
		return keyword_format(keyword, object, text);
	return memcmp(object + keyword->offset, RINGLB_DEFAULT_KEY,
		      RINGLB_KEY_LEN) ?
		       "hidden" :
		       "default";
}

static void print_shell_word(const char *text)
{
	bool is_safe = *text;

	for (const char *cursor = text; *cursor; cursor++)
		is_safe &= isalnum((u8)*cursor) || strchr("/_.-:,", *cursor);
	if (is_safe) {
		fputs(text, stdout);
		return;
	}
	putchar('\'');
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\'", stdout);
		putchar(*text);
	}
	putchar('\'');
}

void settings_print(const struct keyword_table *table, const void *object,
		    u64 set)
{
	char value[VALUE_SIZE];

	for_each_keyword(keyword, table) {
		if (!(set & keyword_get_bit(table, keyword)))
			continue;
		printf(" %s ", setting_get_name(table, keyword).s);
		print_shell_word(setting_format(keyword, object, value));
	}
}

/* Durations are written in seconds. */
void setting_output_json(const char *key, const struct keyword *keyword,
			 const void *object)
{
	const struct sources *sources = object + keyword->offset;
	const u32 *number = object + keyword->offset;
	char value[VALUE_SIZE];

	switch (keyword->type) {
	case VALUE_NUMBER:
	case VALUE_NUMBER_OR_AUTO:
	case VALUE_PORT:
	case VALUE_SECONDS:
		output_number(key, *number);
		break;
	case VALUE_MILLISECONDS:
		output_real(key, *number / 1000.0);
		break;
	case VALUE_SOURCES:
		output_begin_list(key);
		for (u32 i = 0; i < sources->count; i++)
			output_string(nullptr, ip_format(&sources->addrs[i]).s);
		output_end();
		break;
	case VALUE_NAME:
	case VALUE_STRING:
	case VALUE_BYTES:
	case VALUE_KEY:
	case VALUE_VIP:
	case VALUE_ENDPOINT:
		if (keyword->names == &yes_no_names)
			output_bool(key, *number);
		else
			output_string(key,
				      setting_format(keyword, object, value));
	}
}

void service_print(const struct service *service)
{
	const struct keyword_table *table = &service_keywords;
	u64 set = service_get_used_keywords(service) |
		  keyword_get_bit(table, keyword_find(table, "mode"));

	printf("%s %s %s", service->name,
	       enum_format(&protocol_names, service->protocol).s,
	       vip_format(&service->vip).s);
	settings_print(table, service,
		       set & ~keywords_find_flagged(table, KEYWORD_REQUIRED));
	if (service->check.type != CHECK_NONE)
		settings_print(&check_keywords, &service->check,
			       check_get_used_keywords(&service->check));
}

void service_output_json(const struct service *service)
{
	for_each_keyword(keyword, &service_keywords)
		setting_output_json(output_format_key(keyword->name).s, keyword,
				    service);
	output_bool("failed_over", service->failed_over);
	if (service->check.type == CHECK_NONE) {
		output_string("check", nullptr);
		return;
	}
	output_begin_object("check");
	for_each_keyword(keyword, &check_keywords)
		if (check_supports_keyword(&service->check, keyword))
			setting_output_json(output_format_key(keyword->name).s,
					    keyword, &service->check);
	output_end();
}

void backend_output_json(const struct backend *backend)
{
	for_each_keyword(keyword, &backend_keywords)
		if (!(keyword->flags & KEYWORD_STATE))
			setting_output_json(output_format_key(keyword->name).s,
					    keyword, backend);
	output_string("state", backend_get_state_name(backend));
	output_string("health", enum_format(&health_names, backend->health).s);
	output_string("reason", *backend->reason ? backend->reason : nullptr);
	output_number("ramp", backend->ramp);
}

static void print_keyword_help(const struct keyword_table *table,
			       const void *defaults,
			       enum keyword_flags skip_flags)
{
	char value[VALUE_SIZE];

	putchar('\n');
	for_each_keyword(keyword, table) {
		const char *text = setting_format(keyword, defaults, value);
		int width;

		if (keyword->flags & skip_flags)
			continue;
		width = printf("  %s %s", setting_get_name(table, keyword).s,
			       keyword->names ?
				       enum_names_join(keyword->names).s :
				       keyword->syntax);
		if (width > 28)
			putchar('\n');
		printf("%*s%s", width > 28 ? 30 : 30 - width, "",
		       keyword->help);
		if (*text && *text != '0' && keyword->type != VALUE_KEY)
			printf(" (%s)", text);
		putchar('\n');
	}
}

static void print_service_help(enum keyword_flags skip_flags)
{
	struct service defaults;

	service_init(&defaults);
	print_keyword_help(&service_keywords, &defaults, skip_flags);
	print_keyword_help(&check_keywords, &defaults.check, KEYWORD_NO_FLAGS);
}

void print_service_add_help(void)
{
	print_service_help(KEYWORD_REQUIRED);
}

void print_service_set_help(void)
{
	print_service_help(KEYWORD_FIXED);
}

void print_backend_help(void)
{
	struct backend defaults;

	backend_init(&defaults);
	print_keyword_help(&backend_keywords, &defaults, KEYWORD_REQUIRED);
}

void print_set_help(void)
{
	const struct config defaults = { .max_flows =
						 RINGLB_DEFAULT_MAX_FLOWS };

	print_keyword_help(&config_keywords, &defaults, KEYWORD_NO_FLAGS);
}
