// SPDX-License-Identifier: GPL-2.0
/* Finds IPVS services that have the address and port of a ringlb service. */
#include "cli/doctor/checks.h"
#include "cli/doctor/system.h"

static const struct ipvs_protocol {
	const char *line_prefix; /* in /proc/net/ip_vs */
	const char *ipvsadm_option;
	u8 number;
} ipvs_protocols[] = {
	{ "TCP  ", "-t", IPPROTO_TCP },
	{ "UDP  ", "-u", IPPROTO_UDP },
};

/* Parses "CB00710A:0050 ..." or "[2001:0db8:...]:0035 ...". Modifies @text. */
static bool parse_vip(char *text, struct ringlb_endpoint *vip)
{
	char *port = strrchr(text, ':');
	struct error ignored_error;

	if (!port)
		return false;
	*port++ = '\0';
	if (*text != '[') {
		const __be32 addr = htonl(strtoul(text, nullptr, 16));

		vip->addr = ip_from_bytes(&addr, sizeof(addr));
	} else if (endpoint_parse(text, vip, &ignored_error)) {
		return false;
	}
	vip->port = htons(strtoul(port, nullptr, 16));
	return true;
}

/* In IPVS, port 0 matches every port. */
static bool overlaps_service(const struct service *service, u8 protocol,
			     const struct ringlb_endpoint *vip)
{
	const u16 port = ntohs(vip->port);

	return service->protocol == protocol &&
	       IN6_ARE_ADDR_EQUAL(&service->vip.addr, &vip->addr) &&
	       (!port || (port >= ntohs(service->vip.port) &&
			  port <= ntohs(service->vip.port_max)));
}

static void check_line(struct doctor *doctor, char *line,
		       const struct ipvs_protocol *protocol)
{
	const size_t prefix_len = strlen(protocol->line_prefix);
	struct ringlb_endpoint vip;

	if (strncmp(line, protocol->line_prefix, prefix_len) != 0 ||
	    !parse_vip(line + prefix_len, &vip))
		return;
	for_each_service(service, &doctor->config) {
		if (!overlaps_service(service, protocol->number, &vip))
			continue;
		finding_print(
			doctor, SEVERITY_PROBLEM, "ipvs", service,
			"IPVS also serves %s, and receives new flows before ringlb does",
			endpoint_format(&vip).s);
		finding_print_fix(
			doctor,
			"run 'ipvsadm -D %s %s', and remove the service from the program that adds it, such as keepalived",
			protocol->ipvsadm_option, endpoint_format(&vip).s);
	}
}

int doctor_check_ipvs(struct doctor *doctor)
{
	FILE *file = fopen("/proc/self/net/ip_vs", "re");
	struct line line;

	/* The file exists only while IPVS is loaded. */
	if (!file)
		return 0;
	while (fgets(line.s, sizeof(line.s), file))
		for (size_t i = 0; i < ARRAY_SIZE(ipvs_protocols); i++)
			check_line(doctor, line.s, &ipvs_protocols[i]);
	fclose(file);
	return 0;
}
