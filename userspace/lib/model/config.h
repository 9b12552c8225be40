/* SPDX-License-Identifier: GPL-2.0 */
/* The configuration of one network namespace. */
#ifndef _RINGLB_LIB_MODEL_CONFIG_H
#define _RINGLB_LIB_MODEL_CONFIG_H

#include "lib/model/device_names.h"
#include "lib/model/flow.h"
#include "lib/model/service.h"

/* A zero-initialized structure is an empty configuration. */
struct config {
	u32 max_flows; /* 0 for the default */
	u32 max_client_flows; /* 0 for "auto" */
	u32 generation; /* read from the kernel */
	u32 nr_services;
	struct service *services; /* in strcmp() order of name */
	/* The devices to attach XDP to. The module does not store them. */
	struct device_names xdp;
};

/*
 * Appends a service with default values, or returns nullptr on error.
 * Invalidates pointers to the other services.
 */
[[nodiscard]] struct service *config_add_service(struct config *config,
						 struct error *err);
void config_sort_by_name(struct config *config);
/* The services must be sorted by name. */
struct service *config_find_service(const struct config *config,
				    const char *name);
/*
 * Returns a null-terminated array of pointers to the services, in
 * service_key_cmp() order, or nullptr on error. The caller frees the array.
 */
[[nodiscard]] struct service **config_sort_by_key(const struct config *config,
						  struct error *err);
void config_free(struct config *config);

#endif /* _RINGLB_LIB_MODEL_CONFIG_H */
