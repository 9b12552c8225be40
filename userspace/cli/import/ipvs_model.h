/* SPDX-License-Identifier: GPL-2.0 */
/* IPVS's services and servers, which both importers build and then translate. */
#ifndef _RINGLB_CLI_IMPORT_IPVS_MODEL_H
#define _RINGLB_CLI_IMPORT_IPVS_MODEL_H

#include "cli/import/context.h"

/* A server's forwarding method. */
struct ipvs_method {
	enum ringlb_mode mode;
	u32 gue_port; /* 0 if not set */
};

struct ipvs_server {
	struct source_location location;
	struct ringlb_endpoint endpoint; /* port 0 for the service's port */
	struct ipvs_method method;
	u32 weight;
	bool is_backup; /* keepalived's sorry_server */
};

struct ipvs_service {
	struct source_location location;
	u32 protocol; /* IPPROTO_*, or 0 if not set */
	struct ringlb_endpoint vip; /* port 0 for all ports */
	const struct ipvs_scheduler *scheduler;
	bool hashes_port; /* the scheduler flag sh-port or mh-port */
	bool persistent;
	enum ringlb_on_down on_down;
	struct check check;
	u32 nr_servers;
	struct ipvs_server *servers; /* the owner calls free() */
};

void ipvs_init_service(struct ipvs_service *ipvs,
		       struct source_location location);
/* Appends a copy of @server, with @import->location as its location. */
[[nodiscard]] int ipvs_add_server(struct import_context *import,
				  struct ipvs_service *ipvs,
				  const struct ipvs_server *server);
[[nodiscard]] int ipvs_set_scheduler(struct import_context *import,
				     struct ipvs_service *ipvs,
				     const char *name);
/* Returns false if @name is not a scheduler flag. */
[[nodiscard]] bool ipvs_set_scheduler_flag(struct ipvs_service *ipvs,
					   const char *name);
[[nodiscard]] int ipvs_set_tunnel(struct import_context *import,
				  struct ipvs_method *method, const char *type);
/* Adds a note on how backend selection differs from that of @ipvs->scheduler. */
void ipvs_note_scheduling(struct import_context *import,
			  const struct ipvs_service *ipvs);
/* Adds the equivalent of @ipvs to @import->config. */
[[nodiscard]] int ipvs_translate_service(struct import_context *import,
					 const struct ipvs_service *ipvs);

/* Messages about IPVS features that an import ignores. */
#define IPVS_NOTE_ONE_PACKET \
	"datagrams from one address and port stay on one backend"
#define IPVS_NOTE_THRESHOLD "a backend's connections are not limited"
#define IPVS_NOTE_NETMASK \
	"each client address is hashed whole, not by its network"
#define IPVS_NOTE_CHECKSUM "the tunnel's own checksum cannot be chosen"

/* Messages about IPVS features that make an import fail. */
#define IPVS_ERROR_FWMARK \
	"ringlb does not match marks: write a service for each address and port"
#define IPVS_ERROR_PROTOCOL "ringlb balances only TCP and UDP"
#define IPVS_ERROR_ENGINE "ringlb does not read payloads"

#endif /* _RINGLB_CLI_IMPORT_IPVS_MODEL_H */
