// SPDX-License-Identifier: GPL-2.0
/* Explains each drop reason that the module has counted. */
#include <inttypes.h>

#include "cli/doctor/checks.h"

struct drop_advice {
	const char *reason; /* a name in ringlb/drops.h */
	enum severity severity;
	const char *cause; /* completes "dropped because" */
	const char *fix;
};

/* clang-format off */
static const struct drop_advice advice_table[] = {
	{ "no-backend", SEVERITY_WARNING,
	  "a service had no eligible backend",
	  "find the service with 'ringlb show', and add, enable or repair a backend" },
	{ "backend-deleted", SEVERITY_NOTE,
	  "their flow's backend had been deleted",
	  "to let connections finish, run 'ringlb backend drain SERVICE ADDR --wait' before a deletion" },
	{ "table-full", SEVERITY_WARNING,
	  "the flow table was full, and no flow could be evicted",
	  "raise the limit with 'ringlb set max-flows N', or shorten the services' idle-timeout" },
	{ "no-port", SEVERITY_WARNING,
	  "every source port toward a backend was in use, or not yet safe to reuse",
	  "add source addresses with 'ringlb service set SERVICE sources ADDR,...', add backends, or narrow net.ipv4.ip_local_port_range" },
	{ "no-source", SEVERITY_WARNING,
	  "the gateway had no source address for a backend",
	  "give the gateway an address of the backend's family, and check the family of the service's sources" },
	{ "no-memory", SEVERITY_WARNING,
	  "the kernel could not allocate memory",
	  "free or add memory, raise vm.min_free_kbytes, or lower max-flows" },
	{ "no-route", SEVERITY_WARNING,
	  "there was no route to a backend or to a client",
	  "test both with 'ip route get ADDR'; in the NAT modes the gateway needs a route to every client" },
	{ "not-on-link", SEVERITY_WARNING,
	  "a backend in direct mode was behind a router",
	  "move the backend to one of this host's links, or use mode ipip, gue or full-nat" },
	{ "ttl-exceeded", SEVERITY_NOTE,
	  "their TTL or hop limit expired, as it does for traceroute",
	  "if the count grows quickly, look for a loop, such as a direct backend that lacks the VIP and routes it back" },
	{ "too-big", SEVERITY_NOTE,
	  "they exceeded the MTU, as in path MTU discovery",
	  "if transfers stall, let ICMP errors reach the senders, or raise the MTU toward the backends" },
	{ "offload", SEVERITY_WARNING,
	  "a device had merged them with LRO, or their segmentation failed",
	  "run 'ethtool -K DEVICE lro off' for each device that receives a service's packets" },
	{ "malformed", SEVERITY_NOTE,
	  "they had an invalid header or ICMP checksum",
	  "if the count grows quickly, find the sender with tcpdump" },
	{ "translated", SEVERITY_WARNING,
	  "NAT had already rewritten them",
	  "remove the DNAT or REDIRECT rule whose target is a VIP" },
	{ "ipsec", SEVERITY_WARNING,
	  "an IPsec policy rejected them, or had no security association",
	  "compare 'ip xfrm policy' with 'ip xfrm state'; /proc/net/xfrm_stat counts the causes" },
	{ "reverse-path", SEVERITY_WARNING,
	  "they arrived on an interface that does not route to their source",
	  "unless the sources are spoofed, correct the routes, or set net.ipv4.conf.DEVICE.rp_filter to 2" },
	{ "rate-limit", SEVERITY_NOTE,
	  "they were ICMP errors for unknown flows, above the rate limit",
	  "if the count grows quickly, find the sender with tcpdump" },
	{ "asking", SEVERITY_NOTE,
	  "their connection had moved here, and the cluster was being asked for its backend",
	  "TCP retransmits them; if the count grows while no gateway changes, check 'ringlb cluster'" },
	{ "race", SEVERITY_NOTE,
	  "their flow or backend changed while they were being processed",
	  "none is needed: the sender's next packet uses the new state" },
	{ "flow-reset", SEVERITY_NOTE,
	  "the gateway had reset their connection: its backend was down or deleted, or a command requested it",
	  "if that was unexpected, look for health changes in the log of ringlbd, and review the service's on-down" },
	{ "flow-ended", SEVERITY_NOTE,
	  "a backend sent them after their flow had been flushed, evicted or had expired",
	  "if idle connections break, raise the service's idle-timeout; if 'evicted' grows in 'ringlb stats', raise max-flows" },
	{ "client-limit", SEVERITY_WARNING,
	  "their client had reached max-client-flows, or its share of a scarce flow table or of a backend's source ports",
	  "find the client with 'ringlb flow list'; if it is legitimate, raise max-client-flows or max-flows, or add sources" },
	{ "service-limit", SEVERITY_WARNING,
	  "the flow table was nearly full, and their service had its share of it",
	  "find the service with 'ringlb show'; shorten its idle-timeout, or run 'ringlb set max-flows N'" },
};

static const struct drop_advice unknown_advice = {
	"", SEVERITY_WARNING,
	"of a condition that this version of ringlb does not know",
	"install the version of the tools that matches the module",
};

/* clang-format on */

static const struct drop_advice *find_advice(const char *reason)
{
	for (size_t i = 0; i < ARRAY_SIZE(advice_table); i++)
		if (!strcmp(advice_table[i].reason, reason))
			return &advice_table[i];
	return &unknown_advice;
}

/* The counters are cumulative, so no finding is a problem: it may be past. */
int doctor_check_drops(struct doctor *doctor)
{
	const struct stats *stats = &doctor->stats;

	for (u32 i = 0; i < stats->nr_drops; i++) {
		const char *reason = stats->drops[i].name;
		const u64 packets = stats->drops[i].packets;
		const struct drop_advice *advice = find_advice(reason);
		struct text id;

		if (!packets)
			continue;
		/* Release 0.1.2 has the ID "translated", with no prefix. */
		snprintf(id.s, sizeof(id.s), "%s%s",
			 strcmp(reason, "translated") ? "drop-" : "", reason);
		finding_print(doctor, advice->severity, id.s, nullptr,
			      "'%s' has counted %" PRIu64
			      " packet%s, dropped because %s",
			      reason, packets, get_plural_suffix(packets),
			      advice->cause);
		finding_print_fix(doctor, "%s", advice->fix);
	}
	return 0;
}
