// SPDX-License-Identifier: GPL-2.0
/*
 * The table is shared by all network namespaces. Its sysctls exist only in the
 * initial one, so the capacity is read over rtnetlink.
 */
#include "cli/doctor/neighbour_table.h"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <stdlib.h>

/* Routers and other hosts need entries too. */
constexpr u64 MAX_USAGE_PERCENT = 90;

/* @arg is an array of two capacities, of which the second is for IPv6. */
static int read_capacity(struct nl_msg *msg, void *arg)
{
	const struct ndtmsg *header = nlmsg_data(nlmsg_hdr(msg));
	struct nlattr *threshold =
		nlmsg_find_attr(nlmsg_hdr(msg), sizeof(*header), NDTA_THRESH3);
	u32 *capacities = arg;

	if (threshold &&
	    (header->ndtm_family == AF_INET || header->ndtm_family == AF_INET6))
		capacities[header->ndtm_family == AF_INET6] =
			nla_get_u32(threshold);
	return NL_OK;
}

/* Returns a negative libnl error code on failure. */
static int dump_capacities(u32 capacities[static 2])
{
	struct nl_sock *sock = nl_socket_alloc();
	struct ndtmsg header = {};
	int ret = sock ? nl_connect(sock, NETLINK_ROUTE) : -NLE_NOMEM;

	if (!ret)
		ret = nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM,
					  read_capacity, capacities);
	if (!ret)
		ret = nl_send_simple(sock, RTM_GETNEIGHTBL, NLM_F_DUMP, &header,
				     sizeof(header));
	if (ret >= 0)
		ret = nl_recvmsgs_default(sock);
	nl_socket_free(sock);
	return ret;
}

static int compare_addrs(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct in6_addr));
}

int report_neighbour_overflow(struct doctor *doctor,
			      struct neighbour_list *list)
{
	u32 capacities[2] = {}, counts[2] = {};
	int ret;

	if (!list->count)
		return 0;
	ret = dump_capacities(capacities);
	if (ret < 0)
		return error_set_failed(&doctor->cli->err,
					"cannot read the neighbour tables: %s",
					nl_geterror(ret));
	qsort(list->addrs, list->count, sizeof(*list->addrs), compare_addrs);
	for (size_t i = 0; i < list->count; i++)
		if (!i || compare_addrs(&list->addrs[i - 1], &list->addrs[i]))
			counts[!ip_is_v4(&list->addrs[i])]++;

	for (int v6 = 0; v6 < 2; v6++) {
		if (100ULL * counts[v6] <= MAX_USAGE_PERCENT * capacities[v6])
			continue;
		finding_print(
			doctor,
			counts[v6] > capacities[v6] ? SEVERITY_PROBLEM :
						      SEVERITY_WARNING,
			"neighbour-table", nullptr,
			"%u IPv%d backends are on-link, and the neighbour table holds %u entries; when it is full, packets and probes are dropped",
			counts[v6], v6 ? 6 : 4, capacities[v6]);
		finding_print_fix(
			doctor,
			"run 'sysctl net.ipv%d.neigh.default.gc_thresh3=%u' in the initial network namespace",
			v6 ? 6 : 4, 2 * counts[v6]);
	}
	return 0;
}
