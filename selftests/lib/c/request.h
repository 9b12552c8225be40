/* SPDX-License-Identifier: GPL-2.0 */
/* Builds valid and invalid netlink requests, attribute by attribute. */
#ifndef TEST_REQUEST_H
#define TEST_REQUEST_H

#include <netlink/attr.h>
#include <netlink/genl/genl.h>
#include <netlink/msg.h>

#include "packet.h"

struct attr {
	u16 type, len;
	const void *data; /* if nullptr, the payload is @value */
	u8 value[16];
};

struct attr attr_value(u16 type, const void *value, u16 len);
struct attr attr_addr(u16 type, struct in6_addr addr);

#define BYTES(type, data, len) ((struct attr){ RINGLB_A_##type, len, data })
#define FLAG(type) BYTES(type, nullptr, 0)
#define STR(type, text) BYTES(type, text, strlen(text) + 1)
#define U8(type, n) attr_value(RINGLB_A_##type, &(u8){ n }, 1)
#define U32(type, n) attr_value(RINGLB_A_##type, &(u32){ n }, 4)
#define BE16(type, n) attr_value(RINGLB_A_##type, &(u16){ htons(n) }, 2)
#define ADDR(type, addr) attr_addr(RINGLB_A_##type, addr)
#define ENDPOINT(type, port_type, endpoint) \
	ADDR(type, (endpoint).addr), BE16(port_type, ntohs((endpoint).port))
/* A list that ends with type 0. The skipped first element lets it be empty. */
#define ATTRS(...) ((const struct attr[]){ {}, ##__VA_ARGS__, {} } + 1)

/* A SOURCES nest of consecutive addresses, valid until the next call. */
struct attr attr_sources(struct in6_addr first, u32 count);

struct reply {
	struct nlmsghdr *header;
	u8 cmd;
	struct nlattr *attrs[RINGLB_A_MAX + 1];
};

/* The response to the last request. */
extern struct response {
	struct reply *replies;
	u32 count;
	bool interrupted; /* NLM_F_DUMP_INTR */
	char message[256]; /* the extack message */
	u64 cookie;
	/* The type of the attribute that the extack names, or 0. */
	u16 bad_attr;
} response;

/* The socket of REQUEST and DUMP. */
extern struct nl_sock *control_socket;

/* Opens a socket, and joins the multicast @group unless that is nullptr. */
struct nl_sock *request_open(const char *group);
struct nl_msg *request_build(u8 cmd, int flags, const struct attr *attrs);
/* Returns the message's sequence number. */
u32 request_send(struct nl_sock *sock, u8 cmd, int flags,
		 const struct attr *attrs);
/* Reads one response into @response. Returns 0 or a positive errno. */
int receive_response(struct nl_sock *sock);
[[nodiscard]] int request_call(struct nl_sock *sock, u8 cmd, int flags,
			       const struct attr *attrs);
/* Reads the queued events into @response, and returns their number. */
u32 receive_events(struct nl_sock *sock);

#define REQUEST_ON(sock, cmd, ...) \
	request_call(sock, RINGLB_CMD_##cmd, NLM_F_ACK, ATTRS(__VA_ARGS__))
#define REQUEST(cmd, ...) REQUEST_ON(control_socket, cmd, __VA_ARGS__)
#define DUMP(cmd, ...)                                             \
	request_call(control_socket, RINGLB_CMD_##cmd, NLM_F_DUMP, \
		     ATTRS(__VA_ARGS__))
#define STAGE_ON(sock, cmd, ...)                \
	request_send(sock, RINGLB_CMD_##cmd, 0, \
		     ATTRS(FLAG(STAGED), __VA_ARGS__))
#define STAGE(cmd, ...) STAGE_ON(control_socket, cmd, __VA_ARGS__)

/* For a test's setup: an error terminates the test case. */
void require_success(int error, const char *file, int line);
#define REQUIRE_SUCCESS(error) require_success(error, __FILE__, __LINE__)
#define REQUIRE(cmd, ...) REQUIRE_SUCCESS(REQUEST(cmd, __VA_ARGS__))

/* A request, and how the module must reject it. */
struct invalid_request {
	int error;
	u16 bad_attr; /* that the extack points to; RINGLB_A_UNSPEC for any */
	u8 cmd;
	const struct attr *attrs;
	int line;
};

#define INVALID(error, bad_attr, cmd, ...)                                  \
	{ error, RINGLB_A_##bad_attr, RINGLB_CMD_##cmd, ATTRS(__VA_ARGS__), \
	  __LINE__ }

/* Expects the errno, an extack message, and the offending attribute. */
[[nodiscard]] bool
expect_invalid_request(const struct invalid_request *invalid);

/* Reads an integer of any width. A missing attribute terminates the case. */
u64 reply_get_number(const struct reply *reply, u16 type);
struct ringlb_endpoint reply_get_endpoint(const struct reply *reply,
					  u16 addr_type, u16 port_type);
/* Reads the backend in the nest RINGLB_A_CHOICE or RINGLB_A_RUNNER_UP. */
struct ringlb_endpoint reply_get_nested_backend(const struct reply *reply,
						u16 type);

#define NUMBER(reply, type) reply_get_number(reply, RINGLB_A_##type)
#define HAS(reply, type) (!!(reply)->attrs[RINGLB_A_##type])

const struct reply *get_stats(void);
#define STAT(type) NUMBER(get_stats(), type)
/* Returns the drop counter named @reason, or the sum of all if nullptr. */
u64 get_drop_count(const char *reason);
/* Returns the number of frames that have had the XDP @result. */
u64 get_xdp_count(const char *result);
/* Dumps @service, and returns the record of @backend or nullptr. */
const struct reply *get_backend_record(const char *service,
				       struct ringlb_endpoint backend);
/* Returns a hash of the configuration, excluding the generation. */
u64 hash_config(void);

#endif /* TEST_REQUEST_H */
