// SPDX-License-Identifier: GPL-2.0
/* Sends netlink requests to the module, and parses its responses. */
#include <err.h>
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <stdio.h>

#include "log.h"
#include "request.h"

struct response response;
struct nl_sock *control_socket;

static int family_id;
/* The last message of request_send(), to which extack offsets refer. */
static struct nl_msg *last_request;

struct attr attr_value(u16 type, const void *value, u16 len)
{
	struct attr attr = { .type = type, .len = len };

	memcpy(attr.value, value, len);
	return attr;
}

struct attr attr_addr(u16 type, struct in6_addr addr)
{
	if (is_v6(&addr))
		return attr_value(type, &addr, sizeof(addr));
	return attr_value(type, &addr.s6_addr32[3], 4);
}

struct attr attr_sources(struct in6_addr first, u32 count)
{
	static u32 nest[(RINGLB_MAX_SOURCES + 1) * 5];
	u8 *cursor = (u8 *)nest;

	for (u32 i = 0; i < count; i++, first.s6_addr[15]++) {
		struct attr source = ADDR(SOURCE, first);
		struct nlattr *header = (struct nlattr *)cursor;

		*header =
			(struct nlattr){ NLA_HDRLEN + source.len, source.type };
		memcpy(header + 1, source.value, source.len);
		cursor += header->nla_len;
	}
	return BYTES(SOURCES | NLA_F_NESTED, nest, cursor - (u8 *)nest);
}

struct nl_sock *request_open(const char *group)
{
	struct nl_sock *sock = nl_socket_alloc();
	int fd, on = 1, buffer_size = 8 << 20;

	if (!sock || genl_connect(sock))
		errx(1, "cannot open a generic netlink socket");
	family_id = genl_ctrl_resolve(sock, RINGLB_GENL_NAME);
	if (family_id < 0)
		errx(1, "ringlb: %s", nl_geterror(family_id));
	if (group &&
	    nl_socket_add_membership(
		    sock, genl_ctrl_resolve_grp(sock, RINGLB_GENL_NAME, group)))
		errx(1, "cannot join multicast group %s", group);
	nl_socket_disable_auto_ack(sock);
	fd = nl_socket_get_fd(sock);
	setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer_size,
		   sizeof(buffer_size));
	return sock;
}

struct nl_msg *request_build(u8 cmd, int flags, const struct attr *attrs)
{
	struct nl_msg *msg = nlmsg_alloc();

	genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, family_id, 0,
		    NLM_F_REQUEST | flags, cmd, RINGLB_GENL_VERSION);
	for (; attrs->type; attrs++)
		if (nla_put(msg, attrs->type, attrs->len,
			    attrs->data ?: attrs->value))
			errx(1, "attribute %u does not fit in the message",
			     attrs->type);
	return msg;
}

u32 request_send(struct nl_sock *sock, u8 cmd, int flags,
		 const struct attr *attrs)
{
	struct nl_msg *msg = request_build(cmd, flags, attrs);

	if (nl_send_auto(sock, msg) < 0)
		err(1, "netlink send");
	nlmsg_free(last_request);
	last_request = msg;
	return nlmsg_hdr(msg)->nlmsg_seq;
}

static void clear_response(void)
{
	while (response.count)
		free(response.replies[--response.count].header);
	response = (struct response){ .replies = response.replies };
}

static void store_reply(const struct nlmsghdr *header)
{
	static u32 capacity;
	struct reply *reply;

	if (response.count == capacity) {
		capacity = 2 * capacity + 16;
		response.replies = reallocarray(response.replies, capacity,
						sizeof(*reply));
	}
	reply = &response.replies[response.count++];
	reply->header =
		memcpy(malloc(header->nlmsg_len), header, header->nlmsg_len);
	reply->cmd = genlmsg_hdr(reply->header)->cmd;
	if (genlmsg_parse(reply->header, 0, reply->attrs, RINGLB_A_MAX,
			  nullptr))
		errx(1, "cannot parse a reply's attributes");
}

/* Returns the type of the attribute at @offset of request @seq, or 0. */
static u16 get_request_attr_type(u32 seq, u32 offset)
{
	const struct nlmsghdr *header = last_request ? nlmsg_hdr(last_request) :
						       nullptr;

	if (!header || header->nlmsg_seq != seq ||
	    offset + NLA_HDRLEN > header->nlmsg_len)
		return 0;
	return nla_type((const struct nlattr *)((const u8 *)header + offset));
}

static int store_status(struct nlmsghdr *header)
{
	int len = header->nlmsg_type == NLMSG_DONE ? sizeof(int) :
						     sizeof(struct nlmsgerr);
	struct nlattr *text = nlmsg_find_attr(header, len, NLMSGERR_ATTR_MSG);
	struct nlattr *cookie =
		nlmsg_find_attr(header, len, NLMSGERR_ATTR_COOKIE);
	struct nlattr *offset =
		nlmsg_find_attr(header, len, NLMSGERR_ATTR_OFFS);
	struct nlattr *missing =
		nlmsg_find_attr(header, len, NLMSGERR_ATTR_MISS_TYPE);

	if (offset)
		response.bad_attr = get_request_attr_type(header->nlmsg_seq,
							  nla_get_u32(offset));
	if (missing)
		response.bad_attr = nla_get_u32(missing);
	if (text)
		nla_strlcpy(response.message, text, sizeof(response.message));
	if (cookie)
		response.cookie = nla_get_u64(cookie);
	return -*(int *)nlmsg_data(header);
}

/* The module responds before send() returns, so recv() never has to block. */
int receive_response(struct nl_sock *sock)
{
	static u32 buffer[16384];

	clear_response();
	for (;;) {
		int len = recv(nl_socket_get_fd(sock), buffer, sizeof(buffer),
			       MSG_DONTWAIT);
		struct nlmsghdr *header = (struct nlmsghdr *)buffer;

		if (len < 0)
			return errno;
		for (; nlmsg_ok(header, len);
		     header = nlmsg_next(header, &len)) {
			if (header->nlmsg_flags & NLM_F_DUMP_INTR)
				response.interrupted = true;
			if (header->nlmsg_type < NLMSG_MIN_TYPE)
				return store_status(header);
			store_reply(header);
		}
	}
}

int request_call(struct nl_sock *sock, u8 cmd, int flags,
		 const struct attr *attrs)
{
	request_send(sock, cmd, flags, attrs);
	return receive_response(sock);
}

u32 receive_events(struct nl_sock *sock)
{
	if (receive_response(sock) != EAGAIN)
		errx(1, "cannot read all events: the socket reported an error");
	return response.count;
}

void require_success(int error, const char *file, int line)
{
	if (error)
		errx(1, "%s:%d: %s: %s", file, line, strerror(error),
		     response.message);
}

bool expect_invalid_request(const struct invalid_request *invalid)
{
	int error = request_call(control_socket, invalid->cmd, NLM_F_ACK,
				 invalid->attrs);

	if (error == invalid->error && response.message[0] &&
	    (!invalid->bad_attr || response.bad_attr == invalid->bad_attr))
		return true;
	return log_failure(
		"line %d: expected errno %d, attribute %u and a message; actual errno %d, attribute %u, message '%s'",
		invalid->line, invalid->error, invalid->bad_attr, error,
		response.bad_attr, response.message);
}

static struct nlattr *get_required_attr(const struct reply *reply, u16 type)
{
	if (!reply || !reply->attrs[type])
		errx(1, "the reply is missing, or lacks attribute %u", type);
	return reply->attrs[type];
}

u64 reply_get_number(const struct reply *reply, u16 type)
{
	struct nlattr *attr = get_required_attr(reply, type);

	switch (nla_len(attr)) {
	case 1:
		return nla_get_u8(attr);
	case 2:
		return ntohs(nla_get_u16(attr));
	case 4:
		return nla_get_u32(attr);
	}
	return nla_get_u64(attr);
}

struct ringlb_endpoint reply_get_endpoint(const struct reply *reply,
					  u16 addr_type, u16 port_type)
{
	struct ringlb_endpoint result =
		make_endpoint("0.0.0.0", reply_get_number(reply, port_type));
	struct nlattr *addr = get_required_attr(reply, addr_type);

	memcpy(result.addr.s6_addr + 16 - nla_len(addr), nla_data(addr),
	       nla_len(addr));
	return result;
}

struct ringlb_endpoint reply_get_nested_backend(const struct reply *reply,
						u16 type)
{
	struct reply nest;

	nla_parse_nested(nest.attrs, RINGLB_A_MAX,
			 get_required_attr(reply, type), nullptr);
	return reply_get_endpoint(&nest, RINGLB_A_BACKEND,
				  RINGLB_A_BACKEND_PORT);
}

const struct reply *get_stats(void)
{
	REQUIRE(GET);
	return response.replies;
}

static u64 get_named_counter(u16 type, const char *name)
{
	struct nlmsghdr *header = get_stats()->header;
	struct nlattr *attr;
	struct reply counter;
	u64 total = 0;
	int remaining;

	nlmsg_for_each_attr(attr, header, GENL_HDRLEN, remaining) {
		if (nla_type(attr) != type)
			continue;
		nla_parse_nested(counter.attrs, RINGLB_A_MAX, attr, nullptr);
		if (name &&
		    !nla_strcmp(get_required_attr(&counter, RINGLB_A_NAME),
				name))
			return NUMBER(&counter, PACKETS);
		total += NUMBER(&counter, PACKETS);
	}
	if (name)
		errx(1, "the module has no counter name %s", name);
	return total;
}

u64 get_drop_count(const char *reason)
{
	return get_named_counter(RINGLB_A_DROP, reason);
}

u64 get_xdp_count(const char *result)
{
	return get_named_counter(RINGLB_A_XDP_RESULT, result);
}

const struct reply *get_backend_record(const char *service,
				       struct ringlb_endpoint backend)
{
	REQUIRE_SUCCESS(DUMP(SERVICE_GET, STR(NAME, service)));
	for (u32 i = 1; i < response.count; i++)
		if (is_same_endpoint(backend,
				     reply_get_endpoint(&response.replies[i],
							RINGLB_A_BACKEND,
							RINGLB_A_BACKEND_PORT)))
			return &response.replies[i];
	return nullptr;
}

u64 hash_config(void)
{
	const struct reply *totals = get_stats();
	__le64 key[2] = { NUMBER(totals, MAX_FLOWS),
			  NUMBER(totals, NR_BACKENDS) };

	REQUIRE_SUCCESS(DUMP(SERVICE_GET));
	for (u32 i = 0; i < response.count; i++) {
		for (u16 type = RINGLB_A_NAME; type < RINGLB_A_FLOWS; type++) {
			struct nlattr *attr = response.replies[i].attrs[type];

			if (attr)
				key[0] = ringlb_siphash(attr, attr->nla_len,
							key);
		}
	}
	return key[0] ^ key[1];
}
