// SPDX-License-Identifier: GPL-2.0
/* The list of services in a configuration. */
#include <stddef.h>

#include "lib/model/config.h"
#include "lib/util/array.h"

/* The comparison functions treat a service as a pointer to its name. */
static_assert(offsetof(struct service, name) == 0);

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct service *config_add_service(struct config *config, struct error *err)
{
	struct service *services = config->services;

	if (config->nr_services == RINGLB_MAX_SERVICES) {
		(void)error_set_input(err,
				      "a namespace is limited to %d services",
				      RINGLB_MAX_SERVICES);
		return nullptr;
	}
	services = array_grow(services, config->nr_services, sizeof(*services),
			      err);
	if (!services)
		return nullptr;
	config->services = services;
	service_init(&services[config->nr_services]);
	return &services[config->nr_services++];
}

void config_sort_by_name(struct config *config)
{
	if (config->nr_services)
		qsort(config->services, config->nr_services,
		      sizeof(struct service), compare_names);
}

struct service *config_find_service(const struct config *config,
				    const char *name)
{
	if (!config->nr_services)
		return nullptr;
	return bsearch(name, config->services, config->nr_services,
		       sizeof(struct service), compare_names);
}

static int compare_keys(const void *a, const void *b)
{
	return service_key_cmp(*(const struct service *const *)a,
			       *(const struct service *const *)b);
}

struct service **config_sort_by_key(const struct config *config,
				    struct error *err)
{
	struct service **sorted;

	sorted = calloc(config->nr_services + 1, sizeof(*sorted));
	if (!sorted) {
		(void)error_set_no_memory(err);
		return nullptr;
	}
	for (u32 i = 0; i < config->nr_services; i++)
		sorted[i] = &config->services[i];
	qsort(sorted, config->nr_services, sizeof(*sorted), compare_keys);
	return sorted;
}

void config_free(struct config *config)
{
	for (u32 i = 0; i < config->nr_services; i++)
		service_free(&config->services[i]);
	free(config->services);
	device_names_free(&config->xdp);
	memset(config, 0, sizeof(*config));
}
