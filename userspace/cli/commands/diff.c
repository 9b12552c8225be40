// SPDX-License-Identifier: GPL-2.0
/* Compares two configurations, for "apply --dry-run". */
#include <inttypes.h>

#include "cli/commands/diff.h"
#include "cli/common/output.h"
#include "cli/common/settings.h"
#include "lib/mapping/mapping.h"
#include "lib/mapping/remap_estimate.h"

struct diff {
	struct cli *cli;
	const struct xdp_change *xdp;
	u32 changed_services;
	u64 flows_cut;
};

/*
 * One backend in the two configurations. @old is null if the backend is added,
 * and @new if it is deleted.
 */
struct backend_pair {
	const struct backend *old, *new;
};

static const char *get_change_name(const void *old, const void *new)
{
	return !old ? "add" : !new ? "del" : "set";
}

static char get_change_symbol(const void *old, const void *new)
{
	return !old ? '+' : !new ? '-' : '~';
}

/*
 * Merges the sorted backends of @old and @new, either of which may be null.
 * @indices holds the position in each. Returns false at the end.
 */
static bool get_next_pair(const struct service *old, const struct service *new,
			  u32 indices[2], struct backend_pair *pair)
{
	int order;

	pair->old = old && indices[0] < old->nr_backends ?
			    &old->backends[indices[0]] :
			    nullptr;
	pair->new = new && indices[1] < new->nr_backends ?
			    &new->backends[indices[1]] :
			    nullptr;
	if (pair->old && pair->new) {
		order = ringlb_endpoint_cmp(&pair->old->endpoint,
					    &pair->new->endpoint);
		pair->old = order <= 0 ? pair->old : nullptr;
		pair->new = order >= 0 ? pair->new : nullptr;
	}
	indices[0] += !!pair->old;
	indices[1] += !!pair->new;
	return pair->old || pair->new;
}

static bool backend_differs(const struct backend_pair *pair)
{
	return !pair->old || !pair->new ||
	       keywords_diff(&backend_keywords, pair->old, pair->new);
}

static bool service_differs(const struct service *old,
			    const struct service *new)
{
	struct backend_pair pair;
	u32 indices[2] = {};

	if (!old || !new || keywords_diff(&service_keywords, old, new) ||
	    keywords_diff(&check_keywords, &old->check, &new->check))
		return true;
	while (get_next_pair(old, new, indices, &pair))
		if (backend_differs(&pair))
			return true;
	return false;
}

static const char *quote_if_empty(const char *value)
{
	return *value ? value : "''";
}

static void print_setting_changes(const struct diff *diff,
				  const struct keyword_table *table,
				  const void *old, const void *new,
				  const char *prefix, const char *suffix)
{
	u64 set = old && new ? keywords_diff(table, old, new) : 0;
	char from[VALUE_SIZE], to[VALUE_SIZE];

	for_each_keyword(keyword, table) {
		if (!(set & keyword_get_bit(table, keyword)))
			continue;
		if (diff->cli->json) {
			output_begin_object(
				output_format_key(
					setting_get_name(table, keyword).s)
					.s);
			setting_output_json("from", keyword, old);
			setting_output_json("to", keyword, new);
			output_end();
			continue;
		}
		printf("%s%s %s -> %s%s", prefix,
		       setting_get_name(table, keyword).s,
		       quote_if_empty(setting_format(keyword, old, from)),
		       quote_if_empty(setting_format(keyword, new, to)),
		       suffix);
	}
}

static void print_backend_change(const struct diff *diff,
				 const struct backend_pair *pair)
{
	const struct backend *backend = pair->new ?: pair->old;
	const struct keyword_table *table = &backend_keywords;

	if (diff->cli->json) {
		output_begin_object(nullptr);
		output_string("change", get_change_name(pair->old, pair->new));
		output_string("address", endpoint_format(&backend->endpoint).s);
		output_number("weight", backend->weight);
		output_number("flows_cut", pair->new ? 0 : backend->flows);
		output_begin_object("settings");
		print_setting_changes(diff, table, pair->old, pair->new, "",
				      "");
		output_end();
		output_end();
		return;
	}
	printf("  %c backend %s", get_change_symbol(pair->old, pair->new),
	       endpoint_format(&backend->endpoint).s);
	if (!pair->old)
		settings_print(table, backend,
			       backend_get_used_keywords(backend) &
				       ~keywords_find_flagged(
					       table, KEYWORD_REQUIRED));
	if (!pair->new && backend->flows)
		printf(" (%u live flow%s)", backend->flows,
		       get_plural_suffix(backend->flows));
	print_setting_changes(diff, table, pair->old, pair->new, " ", "");
	putchar('\n');
}

/*
 * Computes the ring weights of the steady state: a retained backend keeps its
 * drain and health, an added one is healthy, and slow start is complete. A
 * failover lasts unless @new has "failback yes".
 */
static void compute_steady_state_weights(struct service *old,
					 struct service *new)
{
	for (u32 i = 0; i < old->nr_backends; i++) {
		struct backend *old_backend = &old->backends[i];
		struct backend *new_backend =
			service_find_backend(new, &old_backend->endpoint);

		old_backend->ramp = RINGLB_RAMP_FULL;
		if (new_backend)
			new_backend->drain = old_backend->drain;
		if (new_backend && new->check.type != CHECK_NONE)
			new_backend->health = old_backend->health;
	}
	new->failed_over = old->failed_over && !new->failback;
	service_compute_weights(old);
	service_compute_weights(new);
}

static void begin_service(const struct diff *diff, const struct service *old,
			  const struct service *new)
{
	const struct service *service = new ?: old;

	if (diff->cli->json) {
		output_begin_object(nullptr);
		output_string("change", get_change_name(old, new));
		output_string("name", service->name);
		output_string(
			"protocol",
			enum_format(&protocol_names, service->protocol).s);
		output_string("address", vip_format(&service->vip).s);
		output_begin_object("settings");
	} else {
		printf("%c service ", get_change_symbol(old, new));
		service_print(service);
		putchar('\n');
	}
	if (old && new) {
		print_setting_changes(diff, &service_keywords, old, new, "  ~ ",
				      "\n");
		print_setting_changes(diff, &check_keywords, &old->check,
				      &new->check, "  ~ ", "\n");
	}
	if (diff->cli->json) {
		output_end();
		output_begin_list("backends");
	}
}

static int print_service_change(struct diff *diff, struct service *old,
				struct service *new)
{
	double moved = old ? 1 : 0;
	struct backend_pair pair;
	u32 indices[2] = {};
	u64 flows_cut = 0;

	if (!service_differs(old, new))
		return 0;
	if (old && new) {
		compute_steady_state_weights(old, new);
		if (service_estimate_remap(old, new, &moved, &diff->cli->err))
			return -1;
	}

	begin_service(diff, old, new);
	while (get_next_pair(old, new, indices, &pair)) {
		if (backend_differs(&pair))
			print_backend_change(diff, &pair);
		if (!pair.new)
			flows_cut += pair.old->flows;
	}
	if (diff->cli->json) {
		output_end();
		output_real("keys_moved", moved);
		output_number("flows_cut", flows_cut);
		output_end();
	} else if (old) {
		printf("  %.*f%% of keys would move, %" PRIu64
		       " live flow%s would be cut\n",
		       moved && moved < 0.001 ? 4 : 1, 100 * moved, flows_cut,
		       get_plural_suffix(flows_cut));
	}
	diff->changed_services++;
	diff->flows_cut += flows_cut;
	return 0;
}

static int print_service_changes(struct diff *diff, struct service **old,
				 struct service **new)
{
	while (*old || *new) {
		int order = !*old ? 1 :
			    !*new ? -1 :
				    service_key_cmp(*old, *new);

		if (print_service_change(diff, order <= 0 ? *old : nullptr,
					 order >= 0 ? *new : nullptr))
			return -1;
		old += order <= 0;
		new += order >= 0;
	}
	return 0;
}

static void print_xdp_changes(const struct diff *diff,
			      const struct device_list *devices, bool is_added)
{
	for_each_device(device, devices) {
		if (!diff->cli->json) {
			printf("%c xdp %s\n", is_added ? '+' : '-',
			       device->name);
			continue;
		}
		output_begin_object(nullptr);
		output_string("change", is_added ? "add" : "del");
		output_string("device", device->name);
		output_end();
	}
}

static int print_config_changes(struct diff *diff, const struct config *old,
				const struct config *new,
				struct service **old_services,
				struct service **new_services)
{
	bool json = diff->cli->json;

	if (json) {
		output_begin_object(nullptr);
		output_begin_object("settings");
	}
	print_setting_changes(diff, &config_keywords, old, new, "~ ", "\n");
	if (json) {
		output_end();
		output_begin_list("xdp");
	}
	print_xdp_changes(diff, &diff->xdp->to_detach, false);
	print_xdp_changes(diff, &diff->xdp->to_attach, true);
	if (json) {
		output_end();
		output_begin_list("services");
	}
	if (print_service_changes(diff, old_services, new_services))
		return -1;

	if (json) {
		output_end();
		output_number("flows_cut", diff->flows_cut);
		output_end();
	} else if (diff->changed_services) {
		printf("in all, %u service%s would change and %" PRIu64
		       " live flow%s would be cut\n",
		       diff->changed_services,
		       get_plural_suffix(diff->changed_services),
		       diff->flows_cut, get_plural_suffix(diff->flows_cut));
	} else if (!keywords_diff(&config_keywords, old, new) &&
		   xdp_change_is_empty(diff->xdp)) {
		puts("nothing would change");
	}
	return 0;
}

int diff_print(struct cli *cli, struct config *old, struct config *new,
	       const struct xdp_change *xdp)
{
	struct diff diff = { .cli = cli, .xdp = xdp };
	struct service **old_services = config_sort_by_key(old, &cli->err);
	struct service **new_services = config_sort_by_key(new, &cli->err);
	int ret;

	old->max_flows = old->max_flows ?: RINGLB_DEFAULT_MAX_FLOWS;
	new->max_flows = new->max_flows ?: RINGLB_DEFAULT_MAX_FLOWS;
	ret = old_services && new_services ?
		      print_config_changes(&diff, old, new, old_services,
					   new_services) :
		      -1;
	free(old_services);
	free(new_services);
	return ret;
}
