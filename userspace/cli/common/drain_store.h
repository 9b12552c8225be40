/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stores drains on disk, so that they survive a reboot. A command calls one of
 * the drain_store_begin functions, then sends its request to the module, then
 * calls drain_store_end(). After a failure to begin, it does neither.
 */
#ifndef _RINGLB_CLI_COMMON_DRAIN_STORE_H
#define _RINGLB_CLI_COMMON_DRAIN_STORE_H

#include "cli/common/context.h"
#include "cli/common/drain_directory.h"

enum drain_operation : u8 {
	DRAIN_UNCHANGED,
	DRAIN_START,
	DRAIN_END,
	DRAIN_DELETE, /* the backend or the service is deleted */
	DRAIN_RESTORE, /* the backend is added */
};

struct drain_store {
	/* For DRAIN_RESTORE: the request must set RINGLB_A_DRAIN. */
	bool drained;

	struct cli *cli;
	struct drain_directory directory;
	struct drain_record *records; /* in strcmp() order of name */
	size_t nr_records;
	char created[NAME_MAX + 1]; /* removed if the request fails; or empty */
	struct error warning; /* printed if the request succeeds */
};

/* A null @backend, for DRAIN_DELETE, means every backend of the service. */
[[nodiscard]] int drain_store_begin(struct drain_store *store, struct cli *cli,
				    enum drain_operation operation,
				    const char *service_name,
				    const struct ringlb_endpoint *backend);
/*
 * For a transaction that replaces the configuration with @config. Adds the stored
 * drains to that transaction, so that their backends are never eligible.
 */
[[nodiscard]] int drain_store_begin_apply(struct drain_store *store,
					  struct cli *cli,
					  const struct config *config);
/* @result is that of the request, 0 or -1. Returns the command's result. */
[[nodiscard]] int drain_store_end(struct drain_store *store, int result);

/* Stores the drains of @config, read from the module. A failure is a warning. */
void drain_store_import(const struct config *config);

#endif /* _RINGLB_CLI_COMMON_DRAIN_STORE_H */
