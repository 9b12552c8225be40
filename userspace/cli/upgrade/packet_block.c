// SPDX-License-Identifier: GPL-2.0
/*
 * While the module is unloaded, the network stack would reset a client's packet
 * to a VIP, and reset or misroute a backend's reply. An nftables table drops
 * both kinds of packet, including those that the gateway itself sends, and TCP
 * retransmits them after the upgrade.
 */
#include "cli/upgrade/packet_block.h"

#include "cli/system/nftables.h"

/* Do not rename: an interrupted upgrade by an older version leaves this table. */
#define TABLE "inet ringlb_upgrade"
/* "delete" fails on a table that does not exist, and "add" is idempotent. */
#define DELETE_TABLE "add table " TABLE "\ndelete table " TABLE "\n"

/* The packet fields to match, and the prefix of the sets that hold them. */
struct direction {
	const char *set_prefix, *address_field, *port_field;
};

static const struct direction to_vip = { "to", "daddr", "dport" };
static const struct direction from_backend = { "from", "saddr", "sport" };

/* The elements of the set "protocols" expire, which disables every rule. */
static void write_table(FILE *script)
{
	static const char *const hooks[] = { "prerouting", "output" };

	fprintf(script,
		"table " TABLE " {\n"
		"set protocols { type inet_proto; timeout %ds; }\n"
		"set to_ip { type ipv4_addr . inet_proto . inet_service; }\n"
		"set to_ip6 { type ipv6_addr . inet_proto . inet_service; }\n"
		"set from_ip { type ipv4_addr . inet_proto . inet_service; }\n"
		"set from_ip6 { type ipv6_addr . inet_proto . inet_service; }\n"
		"chain block {\n"
		"ip daddr . meta l4proto . th dport @to_ip drop\n"
		"ip6 daddr . meta l4proto . th dport @to_ip6 drop\n"
		"ip saddr . meta l4proto . th sport @from_ip drop\n"
		"ip6 saddr . meta l4proto . th sport @from_ip6 drop\n"
		"}\n",
		PACKET_BLOCK_TIMEOUT_SECONDS);
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++)
		fprintf(script,
			"chain %s {\n"
			"type filter hook %s priority raw\n"
			"meta l4proto @protocols jump block\n"
			"}\n",
			hooks[i], hooks[i]);
	fputs("}\n", script);
}

static void write_protocols(FILE *script, const struct config *config)
{
	bool is_written[UINT8_MAX + 1] = {};

	for (u32 i = 0; i < config->nr_services; i++) {
		const u8 protocol = config->services[i].protocol;

		if (!is_written[protocol])
			fprintf(script,
				"add element " TABLE " protocols { %u }\n",
				protocol);
		is_written[protocol] = true;
	}
}

/*
 * A port range becomes a rule, because interval sets are slow to fill and
 * reject overlapping elements.
 */
static void write_drop(FILE *script, const struct service *service,
		       const struct direction *direction,
		       const struct in6_addr *addr, __be16 port)
{
	const char *family = ip_is_v4(addr) ? "ip" : "ip6";

	if (service_has_range(service))
		fprintf(script,
			"add rule " TABLE
			" block %s %s %s meta l4proto %u th %s %u-%u drop\n",
			family, direction->address_field, ip_format(addr).s,
			service->protocol, direction->port_field,
			ntohs(service->vip.port), ntohs(service->vip.port_max));
	else
		fprintf(script,
			"add element " TABLE " %s_%s { %s . %u . %u }\n",
			direction->set_prefix, family, ip_format(addr).s,
			service->protocol, ntohs(port));
}

/*
 * Blocks replies whatever @service->mode is, because a flow keeps the mode that
 * the service had when the flow was created.
 */
static void write_service(FILE *script, const struct service *service)
{
	write_drop(script, service, &to_vip, &service->vip.addr,
		   service->vip.port);
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct ringlb_endpoint *backend =
			&service->backends[i].endpoint;

		write_drop(script, service, &from_backend, &backend->addr,
			   backend->port);
	}
}

int packet_block_install(const struct config *config, struct error *err)
{
	char *commands = nullptr;
	size_t size;
	FILE *script = open_memstream(&commands, &size);
	bool write_failed;
	int ret;

	if (!script)
		return error_set_no_memory(err);
	fputs(DELETE_TABLE, script);
	write_table(script);
	write_protocols(script, config);
	for (u32 i = 0; i < config->nr_services; i++)
		write_service(script, &config->services[i]);
	write_failed = ferror(script);
	if (fclose(script) || write_failed || !commands)
		ret = error_set_no_memory(err);
	else
		ret = nftables_run_commands(commands, err);
	free(commands);
	return ret;
}

int packet_block_remove(struct error *err)
{
	return nftables_run_commands(DELETE_TABLE, err);
}
