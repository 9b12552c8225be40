/* SPDX-License-Identifier: GPL-2.0 */
/* Validation and defaults that involve more than one field. */
#ifndef _RINGLB_LIB_SCHEMA_VALIDATE_H
#define _RINGLB_LIB_SCHEMA_VALIDATE_H

#include "lib/model/config.h"

/* Rejects settings that do not apply to @check->type, and oversized checks. */
[[nodiscard]] int check_validate(const struct check *check, struct error *err);
/*
 * Resets the settings that do not apply to @check->type to their defaults,
 * except those in @keep, a set of check_keywords.
 */
void check_reset_unsupported(struct check *check, u64 keep);

/*
 * For a service that was not read from the kernel: sets the defaults that depend
 * on other fields, sorts the backends, and validates the result.
 */
[[nodiscard]] int service_finalize(struct service *service, struct error *err);
/*
 * Finalizes and sorts the services. Rejects duplicate names and port overlaps.
 */
[[nodiscard]] int config_finalize(struct config *config, struct error *err);

#endif /* _RINGLB_LIB_SCHEMA_VALIDATE_H */
