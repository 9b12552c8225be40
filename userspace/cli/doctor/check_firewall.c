// SPDX-License-Identifier: GPL-2.0
/* Finds NAT and filter rules that interfere with a service's packets. */
#include "cli/doctor/blocking_rules.h"
#include "cli/doctor/bypassed_rules.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/rule_trace.h"
#include "cli/doctor/system.h"
#include "cli/doctor/xt_matches.h"
#include "cli/system/kernel_module.h"
#include "cli/system/nftables.h"

static void check_dnat_rules(struct doctor *doctor,
			     const struct ruleset *ruleset)
{
	struct matching_rule rule;

	for_each_service(service, &doctor->config) {
		if (!rule_trace_find_dnat(ruleset, service, &rule))
			continue;
		finding_print(
			doctor,
			rule.is_certain ? SEVERITY_PROBLEM : SEVERITY_WARNING,
			"dnat", service,
			"%s %s the service's packets before ringlb receives them",
			rule.description.s,
			rule.is_certain ? "translates" : "may translate");
		finding_print_fix(
			doctor,
			"delete the rule, or exempt %s from it; 'nft -a list ruleset' shows the handles",
			vip_format(&service->vip).s);
	}
}

/* Pickup creates a flow from a TCP packet in the middle of a connection. */
static void check_pickup(struct doctor *doctor, const struct ruleset *ruleset)
{
	const struct line tcp_loose = system_read_first_line(
		"/proc/sys/net/netfilter/nf_conntrack_tcp_loose");
	const bool is_strict = tcp_loose.s[0] == '0';
	bool has_tcp_service = false;
	struct matching_rule rule;

	for_each_service(service, &doctor->config) {
		if (service->protocol != IPPROTO_TCP)
			continue;
		has_tcp_service = true;
		if (!rule_trace_find_pickup_drop(ruleset, service, is_strict,
						 &rule))
			continue;
		finding_print(
			doctor, SEVERITY_WARNING, "pickup", service,
			"%s drops TCP packets in mid-connection, so connections break when they move to this gateway",
			rule.description.s);
		finding_print_fix(
			doctor,
			"accept %s in an earlier rule, for all TCP flags and conntrack states",
			vip_format(&service->vip).s);
	}
	if (has_tcp_service && is_strict) {
		finding_print(
			doctor, SEVERITY_WARNING, "strict-conntrack", nullptr,
			"conntrack marks a connection that moves to this gateway as invalid, and a stateful firewall then drops it");
		finding_print_fix(
			doctor,
			"run 'sysctl net.netfilter.nf_conntrack_tcp_loose=1'");
	}
}

static int check_paths(struct doctor *doctor, const struct ruleset *ruleset)
{
	struct error *err = &doctor->cli->err;
	struct nl_sock *sock;
	int ret = 0;

	if (!json_array_size(ruleset->base_chains))
		return 0;
	sock = route_open_socket(err);
	if (!sock)
		return -1;
	for (u32 i = 0; !ret && i < doctor->config.nr_services; i++) {
		struct service_paths paths;

		ret = service_paths_init(&paths, &doctor->config.services[i],
					 sock, err);
		if (!ret) {
			report_blocking_rule(doctor, ruleset, &paths);
			ret = report_bypassed_rules(doctor, ruleset, &paths);
		}
		service_paths_free(&paths);
	}
	nl_socket_free(sock);
	return ret;
}

int doctor_check_firewall(struct doctor *doctor)
{
	struct error *err = &doctor->cli->err, list_error;
	json_t *listing = nullptr;
	struct ruleset ruleset;
	bool has_nftables;
	int ret;

	/* Listing the ruleset would make the kernel load nf_tables. */
	if (kernel_module_get_presence("nf_tables", &has_nftables, err))
		return -1;
	if (has_nftables && nftables_list_ruleset(&listing, &list_error)) {
		finding_print(doctor, SEVERITY_WARNING, "no-ruleset", nullptr,
			      "the firewall was not examined: %s",
			      list_error.message);
		finding_print_fix(doctor,
				  "install libnftables, and run as root");
	}
	ret = ruleset_init(&ruleset, listing, err) ?:
		      xt_matches_translate(&ruleset, err);
	if (!ret) {
		check_dnat_rules(doctor, &ruleset);
		check_pickup(doctor, &ruleset);
		ret = check_paths(doctor, &ruleset);
	}
	ruleset_free(&ruleset);
	json_decref(listing);
	return ret;
}
