// SPDX-License-Identifier: GPL-2.0
/* Translates an IPVS service, from either importer, into a ringlb service. */
#include "cli/import/ipvs_model.h"
#include "lib/schema/validate.h"
#include "lib/util/array.h"

/* How an IPVS scheduler uses weights, as far as a hash can reproduce that. */
enum policy : u8 {
	POLICY_WEIGHTED,
	POLICY_EVEN, /* all nonzero weights are equal */
	POLICY_HASH, /* of the client's address; a flag adds the port */
	POLICY_FAILOVER, /* only the servers of the highest weight are used */
};

static const struct ipvs_scheduler {
	const char *name;
	enum policy policy;
	const char *note; /* completes "flows are hashed ..." */
} schedulers[] = {
	/* The first row is the default. */
	{ "wlc", POLICY_WEIGHTED, "by weight, whatever the load" },
	{ "wrr", POLICY_WEIGHTED, "by weight, not in turn" },
	{ "lc", POLICY_EVEN, "evenly, whatever the load" },
	{ "rr", POLICY_EVEN, "evenly, not in turn" },
	{ "sed", POLICY_WEIGHTED, "by weight, whatever the load" },
	{ "nq", POLICY_WEIGHTED, "by weight, whatever the load" },
	{ "twos", POLICY_WEIGHTED, "by weight, whatever the load" },
	{ "ovf", POLICY_WEIGHTED,
	  "by weight, without filling one backend first" },
	{ "dh", POLICY_WEIGHTED, "by weight, not by destination" },
	{ "lblc", POLICY_WEIGHTED, "by weight, not by destination" },
	{ "lblcr", POLICY_WEIGHTED, "by weight, not by destination" },
	{ "fo", POLICY_FAILOVER,
	  "over the backends of the highest weight, with the others as backups" },
	{ "sh", POLICY_HASH,
	  "by weight, but not to the same backends as before" },
	{ "mh", POLICY_HASH,
	  "by weight, but not to the same backends as before" },
};

void ipvs_init_service(struct ipvs_service *ipvs,
		       struct source_location location)
{
	*ipvs = (struct ipvs_service){ .location = location,
				       .scheduler = schedulers };
	check_init(&ipvs->check);
}

int ipvs_add_server(struct import_context *import, struct ipvs_service *ipvs,
		    const struct ipvs_server *server)
{
	const u32 count = ipvs->nr_servers;
	struct ipvs_server *servers;

	if (count == RINGLB_MAX_SERVICE_BACKENDS)
		return error_set_input(import->err,
				       "more than %u backends in a service",
				       count);
	servers =
		array_grow(ipvs->servers, count, sizeof(*servers), import->err);
	if (!servers)
		return -1;
	ipvs->servers = servers;
	ipvs->servers[count] = *server;
	ipvs->servers[count].location = import->location;
	ipvs->nr_servers++;
	return 0;
}

int ipvs_set_scheduler(struct import_context *import, struct ipvs_service *ipvs,
		       const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(schedulers); i++) {
		if (!strcasecmp(name, schedulers[i].name)) {
			ipvs->scheduler = &schedulers[i];
			return 0;
		}
	}
	return error_set_input(import->err, "unknown scheduler '%s'", name);
}

bool ipvs_set_scheduler_flag(struct ipvs_service *ipvs, const char *name)
{
	static const struct {
		const char *name;
		bool hashes_port;
	} flags[] = {
		{ "sh-port", true },	  { "mh-port", true },
		{ "flag-2", true },	  { "sh-fallback", false },
		{ "mh-fallback", false }, { "flag-1", false },
		{ "flag-3", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (!strcasecmp(name, flags[i].name)) {
			ipvs->hashes_port |= flags[i].hashes_port;
			return true;
		}
	}
	return false;
}

int ipvs_set_tunnel(struct import_context *import, struct ipvs_method *method,
		    const char *type)
{
	if (!strcasecmp(type, "ipip"))
		method->mode = RINGLB_MODE_IPIP;
	else if (!strcasecmp(type, "gue"))
		method->mode = RINGLB_MODE_GUE;
	else
		return error_set_input(
			import->err,
			"cannot import tunnel type '%s': ringlb supports ipip and gue",
			type);
	return 0;
}

static bool hashes_source(const struct ipvs_service *ipvs)
{
	return ipvs->persistent ||
	       (ipvs->scheduler->policy == POLICY_HASH && !ipvs->hashes_port);
}

void ipvs_note_scheduling(struct import_context *import,
			  const struct ipvs_service *ipvs)
{
	import_add_note(import, "scheduler %s: %s are hashed %s",
			ipvs->scheduler->name,
			hashes_source(ipvs) ? "clients" : "flows",
			ipvs->scheduler->note);
	if (ipvs->persistent)
		import_add_note(
			import,
			"persistence: 'hash source' has no timeout, and moves some clients' new connections when backends change");
}

/* Names @service "PROTOCOL-ADDRESS-PORT". A name cannot contain ':'. */
static void generate_name(struct service *service)
{
	struct text port = number_format(ntohs(service->vip.port));

	snprintf(service->name, sizeof(service->name), "%.3s-%.45s-%.5s",
		 enum_format(&protocol_names, service->protocol).s,
		 ip_format(&service->vip.addr).s,
		 service_has_range(service) ? "all" : port.s);
	for (char *colon = service->name; (colon = strchr(colon, ':'));)
		*colon = '_';
}

/* Rejects a second definition of @service, which may be in another file. */
static int register_name(struct import_context *import,
			 const struct service *service)
{
	json_t *earlier_location =
		json_object_get(import->service_locations, service->name);
	char location_text[512];

	if (earlier_location)
		return error_set_input(import->err,
				       "%s is already defined at %s",
				       vip_format(&service->vip).s,
				       json_string_value(earlier_location));
	snprintf(location_text, sizeof(location_text), "%s:%u",
		 import->location.file, import->location.line);
	if (json_object_set_new(import->service_locations, service->name,
				json_string_nocheck(location_text)))
		return error_set_no_memory(import->err);
	return 0;
}

/* IPVS has a forwarding method for each server, and ringlb one per service. */
static int set_method(struct import_context *import, struct service *service,
		      const struct ipvs_method *method)
{
	u32 gue_port = service->gue_port;

	if (mode_get_info(method->mode)->encap == RINGLB_ENCAP_GUE)
		gue_port = method->gue_port;
	if (!gue_port)
		return error_set_input(import->err,
				       "a gue tunnel needs a port");
	if (service->nr_backends && method->mode != service->mode)
		return error_set_input(
			import->err,
			"cannot import a service that mixes %s and %s: ringlb has one mode for all its backends",
			enum_format(&mode_names, service->mode).s,
			enum_format(&mode_names, method->mode).s);
	if (service->nr_backends && gue_port != service->gue_port)
		return error_set_input(
			import->err,
			"cannot import a service that mixes gue ports %u and %u",
			service->gue_port, gue_port);
	service->mode = method->mode;
	service->gue_port = gue_port;
	return 0;
}

/* Rejects the addresses that the module would, while the line is still known. */
static int check_address(struct import_context *import,
			 const struct in6_addr *addr)
{
	const u8 first_octet = addr->s6_addr[12];

	if (ip_is_v4(addr) ? first_octet && first_octet != IN_LOOPBACKNET &&
				     first_octet >> 4 != 0xe &&
				     addr->s6_addr32[3] != INADDR_BROADCAST :
			     !IN6_IS_ADDR_UNSPECIFIED(addr) &&
				     !IN6_IS_ADDR_LOOPBACK(addr) &&
				     !IN6_IS_ADDR_LINKLOCAL(addr) &&
				     !IN6_IS_ADDR_MULTICAST(addr))
		return 0;
	return error_set_input(
		import->err,
		"cannot import %s: use a routable address, also for a server on the gateway",
		ip_format(addr).s);
}

static int check_server(struct import_context *import,
			const struct service *service,
			const struct ipvs_server *server)
{
	const struct in6_addr *addr = &server->endpoint.addr;
	const enum ringlb_mode mode = server->method.mode;

	if (ip_is_v4(addr) != ip_is_v4(&service->vip.addr) &&
	    !mode_get_info(mode)->allows_other_family)
		return error_set_input(
			import->err,
			"%s and %s have different address families, which only a tunnel mode allows",
			vip_format(&service->vip).s, ip_format(addr).s);
	return check_address(import, addr);
}

static int add_backend(struct import_context *import, struct service *service,
		       const struct ipvs_server *server, enum policy policy,
		       u32 max_weight)
{
	struct backend *backend;

	import->location = server->location;
	if (++import->nr_backends > RINGLB_MAX_BACKENDS)
		return error_set_input(import->err,
				       "more than %u backends in all",
				       RINGLB_MAX_BACKENDS);
	if (check_server(import, service, server) ||
	    set_method(import, service, &server->method))
		return -1;
	backend = service_add_backend(service, import->err);
	if (!backend)
		return -1;
	backend->line = server->location.line;
	backend->endpoint = server->endpoint;
	/* In these cases, IPVS also ignores the server's port. */
	if (!mode_get_info(service->mode)->dnat || service_has_range(service))
		backend->endpoint.port = 0;
	backend->weight = policy == POLICY_EVEN ? !!server->weight :
						  server->weight;
	backend->backup = server->is_backup || (policy == POLICY_FAILOVER &&
						server->weight < max_weight);
	return 0;
}

static int add_backends(struct import_context *import, struct service *service,
			const struct ipvs_service *ipvs)
{
	const struct ipvs_server *servers = ipvs->servers;
	u32 max_weight = 0;

	for (u32 i = 0; i < ipvs->nr_servers; i++)
		if (!servers[i].is_backup && servers[i].weight > max_weight)
			max_weight = servers[i].weight;
	for (u32 i = 0; i < ipvs->nr_servers; i++)
		if (add_backend(import, service, &servers[i],
				ipvs->scheduler->policy, max_weight))
			return -1;

	import->location = ipvs->location;
	if (!service_finalize(service, import->err))
		return 0;
	/* The error has only a line, and the server may be in another file. */
	for (u32 i = 0; i < ipvs->nr_servers; i++)
		if (servers[i].location.line == import->err->line)
			import->location = servers[i].location;
	return -1;
}

int ipvs_translate_service(struct import_context *import,
			   const struct ipvs_service *ipvs)
{
	struct service *service;

	import->location = ipvs->location;
	service = config_add_service(&import->config, import->err);
	if (!service)
		return -1;
	service->line = ipvs->location.line;
	service->protocol = ipvs->protocol;
	service->vip.addr = ipvs->vip.addr;
	service->vip.port = ipvs->vip.port ?: htons(1);
	service->vip.port_max = ipvs->vip.port ?: htons(UINT16_MAX);
	service->hash = hashes_source(ipvs) ? RINGLB_HASH_SOURCE :
					      RINGLB_HASH_FLOW;
	service->check = ipvs->check;
	service->on_down = ipvs->on_down;
	if (ipvs->check.type != CHECK_NONE)
		service->when_all_down = RINGLB_ALL_DOWN_REJECT;
	generate_name(service);
	if (check_address(import, &ipvs->vip.addr) ||
	    register_name(import, service))
		return -1;
	return add_backends(import, service, ipvs);
}
