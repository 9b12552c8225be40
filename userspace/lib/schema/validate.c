// SPDX-License-Identifier: GPL-2.0
/* Validation and defaults that involve more than one field. */
#include "lib/schema/validate.h"
#include "lib/schema/check_codec.h"
#include "lib/schema/tables.h"

/* Of two conflicting definitions, an error refers to the later one. */
#define DEFINED_LAST(a, b) ((a)->line > (b)->line ? (a) : (b))

int check_validate(const struct check *check, struct error *err)
{
	u64 used = check_get_used_keywords(check);
	char data[RINGLB_MAX_CHECK_LEN];

	if (*check->unknown)
		return error_set_input(
			err,
			"this version of ringlb does not support the check's '%s': use a newer version",
			check->unknown);
	for_each_keyword(keyword, &check_keywords)
		if (used & keyword_get_bit(&check_keywords, keyword) &&
		    !check_supports_keyword(check, keyword))
			return error_set_input(
				err, "a check of type %s has no '%s'",
				enum_format(&check_type_names, check->type).s,
				keyword->name);
	if (check->status && check->status < 100)
		return error_set_input(err,
				       "check status: %u is not an HTTP status",
				       check->status);
	if (check_encode(check, data) < 0)
		return error_set_input(err,
				       "a check is limited to %d bytes in all",
				       RINGLB_MAX_CHECK_LEN);
	return 0;
}

void check_reset_unsupported(struct check *check, u64 keep)
{
	struct check defaults;

	check_init(&defaults);
	for_each_keyword(keyword, &check_keywords)
		if (!(keep & keyword_get_bit(&check_keywords, keyword)) &&
		    !check_supports_keyword(check, keyword))
			memcpy((char *)check + keyword->offset,
			       (const char *)&defaults + keyword->offset,
			       keyword->size);
	if (check->type == CHECK_NONE)
		memset(check->unknown, 0, sizeof(check->unknown));
}

static int add_service_context(struct error *err, const struct service *service,
			       u32 line)
{
	err->line = line;
	return error_prefix(err, "service %s", service->name);
}

int service_finalize(struct service *service, struct error *err)
{
	struct backend *backends = service->backends;

	if (!service->idle_timeout)
		service->idle_timeout =
			service_get_default_idle_timeout(service);
	if (check_validate(&service->check, err))
		return add_service_context(err, service, service->line);

	for (u32 i = 0; i < service->nr_backends; i++)
		service_apply_default_port(service, &backends[i].endpoint);
	service_sort_backends(service);
	for (u32 i = 1; i < service->nr_backends; i++) {
		const struct backend *a = &backends[i - 1], *b = &backends[i];

		if (ringlb_endpoint_cmp(&a->endpoint, &b->endpoint))
			continue;
		(void)error_set_input(err, "backend %s is listed twice",
				      endpoint_format(&b->endpoint).s);
		return add_service_context(err, service,
					   DEFINED_LAST(a, b)->line);
	}
	return 0;
}

static int reject_overlaps(const struct config *config, struct error *err)
{
	struct service **sorted = config_sort_by_key(config, err);
	int ret = sorted ? 0 : -1;

	for (u32 i = 1; !ret && i < config->nr_services; i++) {
		const struct service *a = sorted[i - 1], *b = sorted[i];
		const struct service *later = DEFINED_LAST(a, b);

		if (!service_overlaps(a, b))
			continue;
		(void)error_set_input(err, "%s overlaps service %s",
				      vip_format(&later->vip).s,
				      later == a ? b->name : a->name);
		ret = add_service_context(err, later, later->line);
	}
	free(sorted);
	return ret;
}

int config_finalize(struct config *config, struct error *err)
{
	struct service *services = config->services;

	for (u32 i = 0; i < config->nr_services; i++)
		if (service_finalize(&services[i], err))
			return -1;

	config_sort_by_name(config);
	for (u32 i = 1; i < config->nr_services; i++) {
		const struct service *a = &services[i - 1], *b = &services[i];

		if (strcmp(a->name, b->name) != 0)
			continue;
		(void)error_set_input(err, "duplicate service name");
		return add_service_context(err, b, DEFINED_LAST(a, b)->line);
	}
	return reject_overlaps(config, err);
}
