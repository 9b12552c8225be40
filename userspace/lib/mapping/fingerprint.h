/* SPDX-License-Identifier: GPL-2.0 */
/* Digests of a service's mapping, for comparison between gateways. */
#ifndef _RINGLB_LIB_MAPPING_FINGERPRINT_H
#define _RINGLB_LIB_MAPPING_FINGERPRINT_H

#include "lib/model/service.h"

/* Services with equal fingerprints currently have equal mappings. */
u64 service_get_fingerprint(const struct service *service);
/* Like service_get_fingerprint(), but independent of health and slow start. */
u64 service_get_config_fingerprint(const struct service *service);
/* Returns 16 hexadecimal digits. */
struct text fingerprint_format(u64 fingerprint);

#endif /* _RINGLB_LIB_MAPPING_FINGERPRINT_H */
