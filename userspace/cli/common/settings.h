/* SPDX-License-Identifier: GPL-2.0 */
/* Parses and prints keywords in their command-line and JSON forms. */
#ifndef _RINGLB_CLI_SETTINGS_H
#define _RINGLB_CLI_SETTINGS_H

#include "cli/common/context.h"

/* The command-line name. A check's keywords are "check", "check-port", etc. */
struct text setting_get_name(const struct keyword_table *table,
			     const struct keyword *keyword);

/* Parses the required keywords of @table from *@argv, and advances *@argv. */
[[nodiscard]] int settings_parse_positional(struct cli *cli,
					    const struct keyword_table *table,
					    void *object, char ***argv);
/* Parses the KEYWORD VALUE in @pair, and adds the keyword to the set @given. */
[[nodiscard]] int setting_parse(struct cli *cli,
				const struct keyword_table *table, void *object,
				char **pair, u64 *given);
/*
 * Parses KEYWORD VALUE pairs to the end of @argv. Stores their set in @given.
 */
[[nodiscard]] int settings_parse(struct cli *cli,
				 const struct keyword_table *table,
				 void *object, char **argv, u64 *given);

/* Prints " KEYWORD VALUE" for each keyword in @set, with shell quoting. */
void settings_print(const struct keyword_table *table, const void *object,
		    u64 set);
/* Like keyword_format(), but a hash key becomes "hidden" or "default". */
const char *setting_format(const struct keyword *keyword, const void *object,
			   char text[VALUE_SIZE]);
void setting_output_json(const char *key, const struct keyword *keyword,
			 const void *object);

/* Prints "NAME PROTOCOL ADDRESS" and the used settings, with no newline. */
void service_print(const struct service *service);
/* Writes the settings and failed_over as members of the current JSON object. */
void service_output_json(const struct service *service);
/* Writes the settings and state as members of the current JSON object. */
void backend_output_json(const struct backend *backend);

void print_service_add_help(void);
void print_service_set_help(void);
void print_backend_help(void);
void print_set_help(void);

#endif /* _RINGLB_CLI_SETTINGS_H */
