// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the rules that a service's packets would match if they were routed: the
 * module runs neither the forward chain nor source NAT rules.
 */
#include "cli/doctor/bypassed_rules.h"

#include "cli/doctor/rule_walk.h"

struct search {
	struct doctor *doctor;
	const struct ruleset *ruleset;
	const struct service *service;
	json_t *reported; /* an object whose keys are descriptions of rules */
	bool is_out_of_memory;
	bool ignores_general_rules; /* those that do not select the service */

	json_t *chain; /* the base chain that is being walked */
	bool has_service_exception; /* a rule for the service accepts some packets */
};

/* Returns true if the caller must print the fix; false for a repeated @rule. */
static bool report_once(struct search *search, json_t *rule, const char *id,
			const char *effect)
{
	const struct rule_description description =
		rule ? ruleset_describe_rule(rule) :
		       ruleset_describe_policy(search->chain);

	if (json_object_get(search->reported, description.s))
		return false;
	if (json_object_set_new_nocheck(search->reported, description.s,
					json_true()))
		search->is_out_of_memory = true;
	finding_print(search->doctor, SEVERITY_WARNING, id, search->service,
		      "%s would %s, but ringlb does not run %s", description.s,
		      effect,
		      has_string_member(search->chain, "type", "nat") ?
			      "source NAT chains" :
			      "forward chains");
	return true;
}

static void report_filter(struct search *search, json_t *rule,
			  const char *effect)
{
	if (report_once(search, rule, "bypassed-filter", effect))
		finding_print_fix(
			search->doctor,
			"if it is meant for the service, filter in an input chain, where the destination is %s",
			vip_format(&search->service->vip).s);
}

static void report_source_nat(struct search *search, json_t *rule,
			      enum verdict verdict)
{
	const struct service *service = search->service;
	const struct ringlb_mode_info *mode = mode_get_info(service->mode);
	const bool needs_sources = verdict == VERDICT_SNAT &&
				   !service->sources.count;

	/* Direct server return needs the client's address as the source. */
	if (!mode->dnat || (mode->snat && !needs_sources))
		return;
	if (report_once(search, rule, "bypassed-snat",
			"translate the source of packets to a backend"))
		finding_print_fix(
			search->doctor,
			"if it is meant for the service, run 'ringlb service set %s mode full-nat%s'",
			service->name, needs_sources ? " sources ADDR" : "");
}

static void report_mss_clamp(struct search *search, json_t *rule)
{
	if (!report_once(search, rule, "bypassed-mss",
			 "clamp the service's MSS"))
		return;
	if (mode_get_info(search->service->mode)->dnat)
		finding_print_fix(
			search->doctor,
			"ringlb clamps the MSS to the MTU of both routes; for a lower value, set 'mtu' on the route to the clients or the backends");
	else
		finding_print_fix(
			search->doctor,
			"replies bypass the gateway, so clamp the MSS on the backends, or set 'advmss' on their routes to the clients");
}

static void report_mangling(struct search *search, json_t *rule)
{
	if (report_once(search, rule, "bypassed-mangle",
			"modify or mark the service's packets"))
		finding_print_fix(
			search->doctor,
			"if it is meant for the service, move it to a prerouting chain, where the service's address is %s",
			vip_format(&search->service->vip).s);
}

/*
 * A drop policy alone, such as Docker's, says nothing about a service. It is
 * reported only if it completes a list of the clients that may use this one.
 */
static void visit_rule(json_t *rule, const struct rule_result *result,
		       void *arg)
{
	struct search *search = arg;

	if (search->ignores_general_rules && !result->selects_service)
		return;
	if (result->mangling == MANGLING_MSS)
		report_mss_clamp(search, rule);
	else if (result->mangling == MANGLING_OTHER)
		report_mangling(search, rule);

	if (result->verdict == VERDICT_ACCEPT)
		search->has_service_exception |= result->selects_service;
	else if (result->verdict == VERDICT_DROP &&
		 (rule || search->has_service_exception))
		report_filter(search, rule,
			      "drop some or all of the service's packets");
	else if (result->verdict == VERDICT_QUEUE)
		report_filter(search, rule,
			      "queue the service's packets to userspace");
	else if (result->verdict == VERDICT_SNAT ||
		 result->verdict == VERDICT_MASQUERADE)
		report_source_nat(search, rule, result->verdict);
}

static void walk_hook(struct search *search, const char *hook, const char *type,
		      const struct simulated_packet *packet)
{
	const bool is_v4 = ip_is_v4(&search->service->vip.addr);
	json_t *chains = search->ruleset->base_chains;

	for (size_t i = 0; i < json_array_size(chains); i++) {
		search->chain = json_array_get(chains, i);
		search->has_service_exception = false;
		if (chain_is_attached(search->chain, hook, is_v4) &&
		    has_string_member(search->chain, "type", type))
			rule_walk_chain(search->ruleset, search->chain, packet,
					visit_rule, search);
	}
}

static void walk_backend_path(struct search *search,
			      const struct service_paths *paths,
			      const struct backend_path *backend)
{
	const struct simulated_packet reply = make_reply_packet(paths, backend);
	struct simulated_packet request = make_forwarded_packet(paths, backend);

	search->ignores_general_rules = false;
	walk_hook(search, "forward", "filter", &request);
	walk_hook(search, "postrouting", "nat", &request);
	if (!mode_get_info(search->service->mode)->dnat)
		return;
	walk_hook(search, "forward", "filter", &reply);

	/* A rule that names the VIP is meant for the service, even after DNAT. */
	search->ignores_general_rules = true;
	request.destination = &search->service->vip;
	walk_hook(search, "forward", "filter", &request);
}

int report_bypassed_rules(struct doctor *doctor, const struct ruleset *ruleset,
			  const struct service_paths *paths)
{
	struct search search = { .doctor = doctor,
				 .ruleset = ruleset,
				 .service = paths->service,
				 .reported = json_object() };

	for (u32 i = 0; i < paths->backend_count && !search.is_out_of_memory;
	     i++)
		walk_backend_path(&search, paths, &paths->backends[i]);
	json_decref(search.reported);
	return search.is_out_of_memory ?
		       error_set_no_memory(&doctor->cli->err) :
		       0;
}
