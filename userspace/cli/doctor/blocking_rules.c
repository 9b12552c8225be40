// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a chain on a service's path that drops its packets by default. A ban of
 * some clients is not reported, nor is a list of those that may use the service.
 */
#include "cli/doctor/blocking_rules.h"

#include "cli/doctor/rule_walk.h"

/* What one base chain can do with a packet. */
struct chain_summary {
	json_t *default_rule; /* gives @default_verdict; null for the policy */
	enum verdict default_verdict;
	bool can_accept;
	bool has_service_exception; /* a rule for this service can accept it */
	bool has_state_exception; /* a rule for its conntrack state can */
};

struct search {
	struct doctor *doctor;
	const struct ruleset *ruleset;
};

static void summarize_rule(json_t *rule, const struct rule_result *result,
			   void *arg)
{
	struct chain_summary *summary = arg;

	if (!verdict_is_final(result->verdict))
		return;
	summary->default_rule = rule;
	summary->default_verdict = result->verdict;
	if (result->verdict != VERDICT_DROP) {
		summary->can_accept = true;
		summary->has_service_exception |= result->selects_service;
		summary->has_state_exception |= result->tests_ct_state;
	}
}

static void print_fix(struct doctor *doctor,
		      const struct simulated_packet *packet)
{
	const struct service *service = packet->service;
	const struct vip *destination = packet->destination;
	struct text ports;

	if (packet->ct_state == CT_ESTABLISHED) {
		finding_print_fix(
			doctor,
			"add the rule 'ct state established accept' before it, or run 'ringlb service set %s firewall new-flows'",
			service->name);
		return;
	}
	snprintf(ports.s, sizeof(ports.s),
		 destination->port == destination->port_max ? "%u" : "%u-%u",
		 ntohs(destination->port), ntohs(destination->port_max));
	finding_print_fix(
		doctor,
		"add the rule '%s daddr %s %s dport %s accept' before it",
		ip_is_v4(&destination->addr) ? "ip" : "ip6",
		ip_format(&destination->addr).s,
		enum_format(&protocol_names, service->protocol).s, ports.s);
}

/* Returns true if it reports a chain at @hook. @subject describes @packet. */
static bool check_hook(const struct search *search, const char *hook,
		       const struct simulated_packet *packet,
		       const char *subject)
{
	const bool is_v4 = ip_is_v4(&packet->service->vip.addr);
	json_t *chains = search->ruleset->base_chains;

	for (size_t i = 0; i < json_array_size(chains); i++) {
		json_t *chain = json_array_get(chains, i);
		struct chain_summary summary = {};
		struct rule_description description;

		if (!chain_is_attached(chain, hook, is_v4) ||
		    !has_string_member(chain, "type", "filter"))
			continue;
		rule_walk_chain(search->ruleset, chain, packet, summarize_rule,
				&summary);
		if (summary.default_verdict != VERDICT_DROP ||
		    summary.has_service_exception ||
		    (packet->ct_state == CT_ESTABLISHED &&
		     summary.has_state_exception))
			continue;

		description =
			summary.default_rule ?
				ruleset_describe_rule(summary.default_rule) :
				ruleset_describe_policy(chain);
		finding_print(
			search->doctor,
			summary.can_accept ? SEVERITY_WARNING :
					     SEVERITY_PROBLEM,
			"blocked", packet->service, "%s drops %s%s",
			description.s, subject,
			summary.can_accept ?
				", unless a rule that is not specific to the service accepts them" :
				"");
		print_fix(search->doctor, packet);
		return true;
	}
	return false;
}

static bool check_input(const struct search *search,
			const struct simulated_packet *packet,
			const char *subject)
{
	return check_hook(search, "prerouting", packet, subject) ||
	       check_hook(search, "input", packet, subject);
}

void report_blocking_rule(struct doctor *doctor, const struct ruleset *ruleset,
			  const struct service_paths *paths)
{
	const struct service *service = paths->service;
	const struct ringlb_mode_info *mode = mode_get_info(service->mode);
	const bool filters_all = service->firewall ==
				 RINGLB_FIREWALL_ALL_PACKETS;
	struct simulated_packet packet = make_first_packet(service);
	const struct search search = { doctor, ruleset };

	if (check_input(&search, &packet, "the service's new flows"))
		return;
	packet.tcp_flags = TH_ACK;
	packet.ct_state = CT_ESTABLISHED;
	if (filters_all &&
	    check_input(&search, &packet, "the service's established flows"))
		return;

	/* An encapsulated packet is not simulated. */
	if (mode->encap != RINGLB_ENCAP_NONE)
		return;
	for (u32 i = 0; i < paths->backend_count; i++) {
		packet = make_forwarded_packet(paths, &paths->backends[i]);
		if (check_hook(&search, "postrouting", &packet,
			       "packets to a backend"))
			return;
	}
	if (filters_all && mode->dnat && paths->backend_count) {
		packet = make_reply_packet(paths, paths->backends);
		packet.source = &service->vip;
		check_hook(&search, "postrouting", &packet,
			   "the service's replies");
	}
}
