/* SPDX-License-Identifier: GPL-2.0 */
/* Converts the model's structures to and from netlink attributes. */
#ifndef _RINGLB_LIB_NETLINK_MESSAGE_H
#define _RINGLB_LIB_NETLINK_MESSAGE_H

#include "lib/netlink/client.h"
#include "lib/schema/tables.h"

/* Reads an unsigned integer of any width. Returns 0 if @attr is null. */
u64 attr_get_number(const struct nlattr *attr);
void attr_get_string(const struct nlattr *attr, char *text, size_t size);
struct ringlb_endpoint attr_get_endpoint(const struct nlattr *addr,
					 const struct nlattr *port);
void attr_put_ip(struct nl_msg *msg, enum ringlb_attr type,
		 const struct in6_addr *ip);
void attr_put_keywords(struct nl_msg *msg, const struct keyword_table *table,
		       const void *object, u64 set);

/*
 * Each message_build_*() starts the next request of @client and returns it, so
 * that the caller can add attributes. Send it with client_call(),
 * client_queue() or client_stage().
 */

/* Adds RINGLB_A_NAME, unless @name is null. */
struct nl_msg *message_build_named(struct client *client, enum ringlb_cmd cmd,
				   const char *name);
struct nl_msg *message_build_service_new(struct client *client,
					 const struct service *service);
/* Sets @keywords, a set of service_keywords, and the check if @with_check. */
struct nl_msg *message_build_service_set(struct client *client,
					 const struct service *service,
					 u64 keywords, bool with_check);
/* Identifies @backend, and adds @keywords, a set of backend_keywords. */
struct nl_msg *message_build_backend(struct client *client, enum ringlb_cmd cmd,
				     const char *service,
				     const struct backend *backend,
				     u64 keywords);
/* A BACKEND_SET request. @reason may be null, and is truncated if too long. */
struct nl_msg *message_build_health(struct client *client, const char *service,
				    const struct ringlb_endpoint *backend,
				    enum ringlb_health health,
				    const char *reason);
/* Adds only the flow's lookup key, for FLOW_DEL and FLOW_MISS. */
struct nl_msg *message_build_flow_key(struct client *client,
				      enum ringlb_cmd cmd,
				      const struct flow *flow);
struct nl_msg *message_build_flow_new(struct client *client,
				      const struct flow *flow);

/* For dumps and events. A missing attribute leaves its field at the default. */
void service_from_message(struct service *service, const struct message *msg);
void backend_from_message(struct backend *backend, const struct message *msg);
void flow_from_message(struct flow *flow, const struct message *msg);
/* Returns RINGLB_A_NAME, which is always a service's name, or "". */
const char *message_get_name(const struct message *msg);

#endif /* _RINGLB_LIB_NETLINK_MESSAGE_H */
