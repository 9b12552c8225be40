/* SPDX-License-Identifier: GPL-2.0 */
/* Estimates how much of a mapping a configuration change alters. */
#ifndef _RINGLB_LIB_MAPPING_REMAP_ESTIMATE_H
#define _RINGLB_LIB_MAPPING_REMAP_ESTIMATE_H

#include "lib/model/service.h"

/*
 * Sets @moved to the expected fraction of flow hashes whose backend differs
 * between @old and @new. The estimate is as accurate as backend_get_share().
 */
[[nodiscard]] int service_estimate_remap(const struct service *old,
					 const struct service *new,
					 double *moved, struct error *err);

#endif /* _RINGLB_LIB_MAPPING_REMAP_ESTIMATE_H */
