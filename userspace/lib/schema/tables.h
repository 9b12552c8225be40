/* SPDX-License-Identifier: GPL-2.0 */
/* The keyword tables, which drive the command line, help, YAML and netlink. */
#ifndef _RINGLB_LIB_SCHEMA_TABLES_H
#define _RINGLB_LIB_SCHEMA_TABLES_H

#include "lib/model/config.h"
#include "lib/schema/keyword.h"

/* For struct service, struct check, struct backend and struct config. */
extern const struct keyword_table service_keywords, check_keywords,
	backend_keywords, config_keywords;

/* Whether @keyword, a row of check_keywords, applies to @check->type. */
bool check_supports_keyword(const struct check *check,
			    const struct keyword *keyword);

/*
 * Each returns the set of keywords that are required or not at their default.
 */
u64 service_get_used_keywords(const struct service *service);
u64 check_get_used_keywords(const struct check *check);
u64 backend_get_used_keywords(const struct backend *backend);

#endif /* _RINGLB_LIB_SCHEMA_TABLES_H */
