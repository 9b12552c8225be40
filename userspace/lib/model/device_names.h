/* SPDX-License-Identifier: GPL-2.0 */
/* A set of network device names, such as the "xdp" list of a configuration. */
#ifndef _RINGLB_LIB_MODEL_DEVICE_NAMES_H
#define _RINGLB_LIB_MODEL_DEVICE_NAMES_H

#include <net/if.h>

#include "lib/util/error.h"

constexpr u32 MAX_DEVICE_NAMES = 4096;

struct device_name {
	char text[IF_NAMESIZE];
	u32 line; /* in the configuration file, or 0 */
};

/* A zero-initialized structure is an empty set. */
struct device_names {
	u32 count;
	struct device_name *names; /* in order of addition */
};

/* Fails with STATUS_INPUT if @name is invalid or is already in @set. */
[[nodiscard]] int device_names_add(struct device_names *set, const char *name,
				   u32 line, struct error *err);
bool device_names_contain(const struct device_names *set, const char *name);
void device_names_free(struct device_names *set);

#endif /* _RINGLB_LIB_MODEL_DEVICE_NAMES_H */
