// SPDX-License-Identifier: GPL-2.0
/*
 * Finds why an attached XDP program passes the services' packets to the stack.
 * The system's present state gives the specific causes. The module's counters
 * cover the rest, such as tcx programs and the settings of a veth's peer.
 */
#include <inttypes.h>
#include <netinet/in.h> /* must precede <linux/xfrm.h> */
#include <linux/pkt_sched.h>
#include <linux/xfrm.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/ruleset.h"
#include "cli/doctor/service_paths.h"
#include "cli/system/device_features.h"
#include "cli/system/kernel_module.h"
#include "cli/system/nftables.h"
#include "lib/netlink/exchange.h"
#include "lib/xdp/attachments.h"
#include "lib/xdp/results.h"

/* A counter is reported if it has this many packets, and this share of them. */
constexpr u64 MIN_PACKET_COUNT = 10;
constexpr u64 MIN_PERCENT = 10;

/* Each of a device's VLAN and bond layers has the same roles. */
enum [[clang::flag_enum]] device_role {
	ROLE_INPUT = 1, /* its frames pass the program */
	ROLE_OUTPUT = 2, /* leads to a backend, or to the clients of NAT */
	ROLE_REPLIES = 4, /* receives the replies of a NAT mode */
};

/* clang-format off */
/* The fixes for a counter whose cause the system's state does not show. */
static const char *const counter_fixes[XDP_RESULT_COUNT] = {
	[XDP_RESULT_HEADER] = "find the senders with tcpdump; the stack handles these packets",
	[XDP_RESULT_FIREWALL] = "find the hooks in prerouting, input and postrouting with 'nft list hooks' (conntrack, legacy iptables and IPVS have them too) and remove them, or set 'firewall new-flows' on the services",
	[XDP_RESULT_TC] = "remove what 'tc filter show dev DEVICE', 'bpftool net' and 'nft list chains netdev' list, or set 'firewall new-flows' on the services",
	[XDP_RESULT_IPSEC] = "remove the policies that 'ip xfrm policy' lists, or detach XDP",
	[XDP_RESULT_FLOW] = "look for drops in 'ringlb stats'; a flood or a cluster's failover also causes this",
	[XDP_RESULT_ROUTE] = "look for frequent changes with 'ip monitor route', and for asymmetric routes under rp_filter; first packets also pass in a namespace that has ever had a routing rule or a VRF",
	[XDP_RESULT_NEIGHBOR] = "look for next hops that are FAILED or INCOMPLETE in 'ip neighbor'",
	[XDP_RESULT_MTU] = "raise the MTU toward the backends, or lower the backends' MSS",
	[XDP_RESULT_INPUT_DEVICE] = "receive the services' packets on a device, a bond or a VLAN that has no bridge, VRF, macvlan or team above it",
	[XDP_RESULT_VLAN_OFFLOAD] = "run 'ringlb xdp attach DEVICE' again; on a veth, also turn off the peer's tx-vlan-offload, and send no untagged frames if it has a VLAN device",
	[XDP_RESULT_CHECKSUM_OFFLOAD] = "run 'ethtool -K PEER tx off txvlan off tx-vlan-stag-hw-insert off' on the peer of each attached veth",
	[XDP_RESULT_OUTPUT_DEVICE] = "attach XDP to the output device too, and give it a channel for each CPU with 'ethtool -L'; for a veth, run 'ethtool -K PEER gro on' on its peer",
};

/* clang-format on */

struct xdp_check {
	struct doctor *doctor;
	struct error *err;
	struct xdp_attachments attachments;
	enum device_role *roles; /* one for each of @attachments.all */
	/* Of the findings from which "firewall new-flows" exempts a flow */
	enum severity hook_severity;
	bool is_reported[XDP_RESULT_COUNT];
};

static struct text mark_reported(struct xdp_check *check,
				 enum xdp_result result)
{
	struct text id;

	check->is_reported[result] = true;
	snprintf(id.s, sizeof(id.s), "xdp-%s", xdp_get_result_name(result));
	return id;
}

#define print_cause(check, result, severity, ...) \
	finding_print((check)->doctor, severity,  \
		      mark_reported(check, result).s, nullptr, __VA_ARGS__)

static enum device_role *get_roles(const struct xdp_check *check,
				   const struct device *device)
{
	return &check->roles[device - check->attachments.all.devices];
}

static const struct device *find_device(const struct xdp_check *check,
					u32 ifindex)
{
	return device_list_find_index(&check->attachments.all, ifindex);
}

static const struct device *get_receiver(const struct xdp_check *check,
					 const struct device *device)
{
	return xdp_find_receiving_device(&check->attachments.all, device);
}

static bool is_attached(const struct xdp_check *check,
			const struct device *device)
{
	return device_list_find_index(&check->attachments.attached,
				      device->ifindex);
}

/* Adds @roles to the device @name, and to those below it if it is a VLAN. */
static void add_roles(struct xdp_check *check, const char *name,
		      enum device_role roles)
{
	const struct device *device =
		device_list_find_name(&check->attachments.all, name);

	while (device) {
		*get_roles(check, device) |= roles;
		device = device_has_kind(device, "vlan") ?
				 find_device(check, device->link_ifindex) :
				 nullptr;
	}
}

static int add_service_roles(struct xdp_check *check,
			     const struct service *service,
			     struct nl_sock *sock)
{
	const bool is_nat = mode_get_info(service->mode)->dnat;
	struct service_paths paths;
	int ret = service_paths_init(&paths, service, sock, check->err);

	if (!ret && is_nat)
		add_roles(check, paths.client_interface, ROLE_OUTPUT);
	for (u32 i = 0; !ret && i < paths.backend_count; i++)
		add_roles(check, paths.backends[i].interface,
			  is_nat ? ROLE_OUTPUT | ROLE_REPLIES : ROLE_OUTPUT);
	service_paths_free(&paths);
	return ret;
}

static int assign_roles(struct xdp_check *check)
{
	const struct device_list *all = &check->attachments.all;
	struct nl_sock *sock;
	int ret = 0;

	check->roles = calloc(all->count, sizeof(*check->roles));
	if (!check->roles)
		return error_set_no_memory(check->err);
	sock = route_open_socket(check->err);
	if (!sock)
		return -1;
	for_each_service(service, &check->doctor->config)
		ret = ret ?: add_service_roles(check, service, sock);
	nl_socket_free(sock);

	for_each_device(device, all) {
		const struct device *receiver = get_receiver(check, device);

		if (device->master_ifindex == receiver->ifindex)
			*get_roles(check, device) |=
				*get_roles(check, receiver);
		if (is_attached(check, receiver))
			*get_roles(check, device) |= ROLE_INPUT;
	}
	return ret;
}

static bool is_on_service_path(const struct xdp_check *check, json_t *chain)
{
	static const char *const hooks[] = { "prerouting", "input",
					     "postrouting" };

	for_each_service(service, &check->doctor->config)
		for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
			if (chain_is_attached(chain, hooks[i],
					      ip_is_v4(&service->vip.addr)))
				return true;
	return false;
}

/* Some versions of libnftables do not list a chain's devices. */
static bool is_on_used_device(const struct xdp_check *check, json_t *chain)
{
	const struct device *device = device_list_find_name(
		&check->attachments.all, get_string_member(chain, "dev"));

	if (!device)
		return false;
	return *get_roles(check, device) &
	       (has_string_member(chain, "hook", "ingress") ? ROLE_INPUT :
							      ROLE_OUTPUT);
}

static void check_chain(struct xdp_check *check, json_t *chain)
{
	const bool is_firewall = is_on_service_path(check, chain);

	if (!is_firewall && !is_on_used_device(check, chain))
		return;
	print_cause(
		check, is_firewall ? XDP_RESULT_FIREWALL : XDP_RESULT_TC,
		check->hook_severity,
		"XDP passes to the stack each packet that chain %s would see at hook %s",
		ruleset_qualify_name(chain, get_string_member(chain, "name")).s,
		get_string_member(chain, "hook"));
	finding_print_fix(
		check->doctor,
		"delete the chain, even if it is empty, or exempt established flows with 'ringlb service set SERVICE firewall new-flows'");
}

static int check_chains(struct xdp_check *check)
{
	struct error ignored_error;
	json_t *listing = nullptr;
	struct ruleset ruleset;
	bool has_nftables;
	int ret;

	/* Listing the ruleset would make the kernel load nf_tables. */
	if (kernel_module_get_presence("nf_tables", &has_nftables, check->err))
		return -1;
	/* doctor_check_firewall() reports a ruleset that cannot be listed. */
	if (!has_nftables || nftables_list_ruleset(&listing, &ignored_error))
		return 0;
	ret = ruleset_init(&ruleset, listing, check->err);
	for (size_t i = 0; !ret && i < json_array_size(ruleset.base_chains);
	     i++)
		check_chain(check, json_array_get(ruleset.base_chains, i));
	ruleset_free(&ruleset);
	json_decref(listing);
	return ret;
}

static int check_qdisc(struct nlmsghdr *reply, void *arg, struct error *)
{
	const struct tcmsg *qdisc = nlmsg_data(reply);
	struct xdp_check *check = arg;
	const struct device *device = find_device(check, qdisc->tcm_ifindex);
	const bool is_root = qdisc->tcm_parent == TC_H_ROOT;
	enum device_role affected_roles = 0;
	struct text kind;

	attr_get_string(nlmsg_find_attr(reply, sizeof(*qdisc), TCA_KIND),
			kind.s, sizeof(kind.s));
	if (is_root && qdisc->tcm_handle)
		affected_roles = ROLE_OUTPUT;
	else if (!strcmp(kind.s, "clsact"))
		affected_roles = ROLE_INPUT | ROLE_OUTPUT;
	else if (!strcmp(kind.s, "ingress"))
		affected_roles = ROLE_INPUT;
	if (!device || !(*get_roles(check, device) & affected_roles))
		return 0;
	print_cause(
		check, XDP_RESULT_TC, check->hook_severity,
		"XDP passes to the stack each packet that the %s qdisc of %s would see",
		kind.s, device->name);
	finding_print_fix(
		check->doctor,
		"run 'tc qdisc del dev %s %s', or exempt established flows with 'ringlb service set SERVICE firewall new-flows'",
		device->name, is_root ? "root" : kind.s);
	return 0;
}

static int check_qdiscs(struct xdp_check *check)
{
	const struct tcmsg header = {};

	return exchange_run(NETLINK_ROUTE,
			    exchange_create_request(RTM_GETQDISC, NLM_F_DUMP,
						    &header, sizeof(header),
						    check->err),
			    check_qdisc, check, check->err);
}

static int read_policy_count(struct nlmsghdr *reply, void *count,
			     struct error *)
{
	struct xfrmu_spdinfo info = {};

	nla_memcpy(&info, nlmsg_find_attr(reply, sizeof(u32), XFRMA_SPD_INFO),
		   sizeof(info));
	*(u32 *)count = info.incnt + info.outcnt + info.fwdcnt;
	return 0;
}

static int check_ipsec(struct xdp_check *check)
{
	const u32 flags = 0;
	u32 policy_count = 0;
	bool has_xfrm;

	/* The request would make the kernel load xfrm_user. */
	if (kernel_module_get_presence("xfrm_user", &has_xfrm, check->err))
		return -1;
	if (has_xfrm &&
	    exchange_run(NETLINK_XFRM,
			 exchange_create_request(XFRM_MSG_GETSPDINFO, 0, &flags,
						 sizeof(flags), check->err),
			 read_policy_count, &policy_count, check->err))
		return error_prefix(check->err, "cannot count IPsec policies");
	if (!policy_count)
		return 0;
	print_cause(
		check, XDP_RESULT_IPSEC, SEVERITY_WARNING,
		"XDP forwards nothing, because the namespace has %u IPsec %s",
		policy_count, policy_count == 1 ? "policy" : "policies");
	finding_print_fix(check->doctor, "%s", counter_fixes[XDP_RESULT_IPSEC]);
	return 0;
}

/* Returns a device that takes over the frames that @device receives, or null. */
static const struct device *find_upper_device(const struct xdp_check *check,
					      const struct device *device)
{
	const struct device *master =
		find_device(check, device->master_ifindex);

	if (master && !device_has_kind(master, "bond"))
		return master;
	for_each_device(upper, &check->attachments.all)
		if (upper->link_ifindex == device->ifindex &&
		    (!strncmp(upper->kind, "macv", strlen("macv")) ||
		     !strncmp(upper->kind, "ipv", strlen("ipv"))))
			return upper;
	return nullptr;
}

static int check_input_device(struct xdp_check *check,
			      const struct device *device)
{
	const struct device *upper = find_upper_device(check, device);
	enum vlan_offload offload;

	if (upper) {
		print_cause(
			check, XDP_RESULT_INPUT_DEVICE, SEVERITY_WARNING,
			"XDP forwards nothing from %s, because it is below the %s device %s",
			device->name, upper->kind, upper->name);
		finding_print_fix(check->doctor, "%s",
				  counter_fixes[XDP_RESULT_INPUT_DEVICE]);
	}
	if (device_has_kind(device, "vlan") || device_has_kind(device, "bond"))
		return 0;
	if (device_get_vlan_offload(device, &offload, check->err))
		return -1;
	if (offload == VLAN_OFFLOAD_OFF)
		return 0;
	print_cause(
		check, XDP_RESULT_VLAN_OFFLOAD, SEVERITY_WARNING,
		"XDP forwards nothing from %s, because its rx-vlan-offload hides VLAN tags",
		device->name);
	if (offload == VLAN_OFFLOAD_FIXED)
		finding_print_fix(
			check->doctor,
			"the driver cannot turn it off, so run 'ringlb xdp detach %s'",
			get_receiver(check, device)->name);
	else
		finding_print_fix(
			check->doctor,
			"run 'ringlb xdp attach %s' again, which turns it off",
			get_receiver(check, device)->name);
	return 0;
}

static int check_output_device(struct xdp_check *check,
			       const struct device *device)
{
	u64 features;

	/* XDP_TX on a physical device needs no further feature. */
	if (!device->kind[0] && is_attached(check, device) &&
	    check->attachments.attached.count == 1)
		return 0;
	if (device_get_xdp_features(device, &features, check->err))
		return -1;
	/* The module redirects to a physical device only if that has a program. */
	if (features & XDP_FEATURE_NDO_XMIT &&
	    (device->kind[0] || device->native_program_id))
		return 0;
	print_cause(
		check, XDP_RESULT_OUTPUT_DEVICE, SEVERITY_WARNING,
		"XDP cannot redirect packets to %s, which does not transmit XDP frames",
		device->name);
	if (device_has_kind(device, "veth"))
		finding_print_fix(
			check->doctor,
			"run 'ethtool -K PEER gro on' on the peer of %s, or attach an XDP program to that peer",
			device->name);
	else if (features & XDP_FEATURE_BASIC && !is_attached(check, device))
		finding_print_fix(
			check->doctor,
			"run 'ringlb xdp attach %s': many drivers transmit XDP frames only while they have a program",
			device->name);
	else
		finding_print_fix(
			check->doctor,
			"route the packets through the device that receives them, or through one whose driver has the XDP feature ndo-xmit");
	return 0;
}

static int check_devices(struct xdp_check *check)
{
	for_each_device(device, &check->attachments.all) {
		const enum device_role roles = *get_roles(check, device);

		if (roles & ROLE_INPUT && check_input_device(check, device))
			return -1;
		if (get_receiver(check, device) != device)
			continue;
		if (roles & ROLE_OUTPUT && check_output_device(check, device))
			return -1;
		if (!(roles & ROLE_REPLIES) || roles & ROLE_INPUT)
			continue;
		finding_print(
			check->doctor, SEVERITY_NOTE, "xdp-replies", nullptr,
			"the backends' replies arrive on %s, which does not have the XDP program",
			device->name);
		finding_print_fix(check->doctor, "run 'ringlb xdp attach %s'",
				  device->name);
	}
	return 0;
}

/* The counters are cumulative, so the cause may be past. */
static void check_counter(struct xdp_check *check,
			  const struct named_counter *counter,
			  const struct xdp_totals *totals)
{
	const u64 candidate_count = totals->packets - totals->no_service;
	const enum xdp_result result = xdp_find_result(counter->name);
	const bool is_known = result < XDP_RESULT_COUNT;
	struct text id;

	if (counter->packets < MIN_PACKET_COUNT ||
	    counter->packets < candidate_count * MIN_PERCENT / 100 ||
	    (is_known &&
	     (!counter_fixes[result] || check->is_reported[result])))
		return;
	snprintf(id.s, sizeof(id.s), "xdp-%s", counter->name);
	finding_print(check->doctor,
		      totals->forwarded ? SEVERITY_NOTE : SEVERITY_WARNING,
		      id.s, nullptr,
		      "XDP has forwarded %" PRIu64
		      " packet%s, and passed %" PRIu64
		      " to the stack as '%s': %s",
		      totals->forwarded, get_plural_suffix(totals->forwarded),
		      counter->packets, counter->name,
		      xdp_describe_result(counter->name));
	finding_print_fix(
		check->doctor, "%s",
		is_known ?
			counter_fixes[result] :
			"install the version of the tools that matches the module");
}

static int run_checks(struct xdp_check *check)
{
	const struct stats *stats = &check->doctor->stats;
	const struct xdp_totals totals = xdp_sum_results(stats);

	for_each_service(service, &check->doctor->config)
		if (service->firewall != RINGLB_FIREWALL_NEW_FLOWS)
			check->hook_severity = SEVERITY_WARNING;
	if (assign_roles(check) || check_chains(check) || check_qdiscs(check) ||
	    check_ipsec(check) || check_devices(check))
		return -1;
	for (u32 i = 0; i < stats->nr_xdp_results; i++)
		check_counter(check, &stats->xdp_results[i], &totals);
	return 0;
}

int doctor_check_xdp(struct doctor *doctor)
{
	struct xdp_check check = { .doctor = doctor,
				   .err = &doctor->cli->err,
				   .hook_severity = SEVERITY_NOTE };
	const struct error *identify_error = &check.attachments.identify_error;
	int ret;

	if (!doctor->stats.nr_xdp_results)
		return 0;
	ret = xdp_attachments_read(&check.attachments, check.err);
	if (!ret && identify_error->status) {
		finding_print(doctor, SEVERITY_NOTE, "xdp-unidentified",
			      nullptr, "%s", identify_error->message);
		finding_print_fix(doctor, "install libbpf, and run as root");
	}
	if (!ret && check.attachments.attached.count)
		ret = run_checks(&check);
	xdp_attachments_free(&check.attachments);
	free(check.roles);
	return ret;
}
