// SPDX-License-Identifier: GPL-2.0
/*
 * The netlink transport. libnl opens the socket, and builds and parses
 * messages. This file sends and receives them, because libnl supports neither
 * batches nor extended acks.
 *
 * A single request is a batch of one. Only the last request of a send() has
 * NLM_F_ACK: the kernel processes requests in order, and reports errors
 * regardless of that flag.
 */
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/netlink/client.h"

constexpr int MESSAGE_SIZE = 4096;
constexpr int BUFFER_SIZE = 65536;
/* Must hold all the replies to one send(), or the kernel drops some. */
constexpr int SOCKET_BUFFER_SIZE = 16 << 20;
constexpr int EVENTS_PER_CALL = 256;
/* The kernel doubles the buffer, and charges over 512 bytes for a datagram. */
constexpr int MAX_QUEUED_EVENTS = 2 * SOCKET_BUFFER_SIZE / 512;

struct client {
	struct nl_sock *sock;
	struct nl_msg *msg;
	int family;
	u32 seq; /* of the last request queued */
	commit_hook_fn *commit_hook;
	void *commit_hook_arg;

	/* The current batch */
	u32 base_seq; /* @seq at the start of the batch */
	message_fn *reply;
	request_error_fn *on_error;
	void *arg;
	struct nlmsghdr *last_request; /* points into @send_buffer */
	u32 queued, queued_bytes;
	int result; /* 0, or -1 after the first error */

	alignas(struct nlmsghdr) char send_buffer[BUFFER_SIZE];
	alignas(struct nlmsghdr) char receive_buffer[BUFFER_SIZE];
};

static int set_error_with_code(struct error *err, int code, const char *text)
{
	error_set(err, STATUS_FAILED, 0, "%s", text);
	err->code = code;
	return -1;
}

static int set_no_module_error(struct error *err)
{
	return set_error_with_code(
		err, ENODEV,
		"the ringlb module is not loaded: run 'modprobe ringlb'");
}

static int set_permission_error(struct error *err)
{
	return set_error_with_code(
		err, EPERM,
		"permission denied: the command requires root, or CAP_NET_ADMIN on the host");
}

static void set_option(struct client *client, int level, int name, int value)
{
	setsockopt(client_get_fd(client), level, name, &value, sizeof(value));
}

static int client_connect(struct client *client, struct error *err)
{
	int ret = genl_connect(client->sock);

	if (!ret)
		ret = genl_ctrl_resolve(client->sock, RINGLB_GENL_NAME);
	if (ret == -NLE_OBJ_NOTFOUND)
		return set_no_module_error(err);
	if (ret < 0)
		return error_set_failed(err, "netlink: %s", nl_geterror(ret));
	client->family = ret;

	/* SO_RCVBUFFORCE needs CAP_NET_ADMIN, but so does every request. */
	set_option(client, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER_SIZE);
	set_option(client, SOL_SOCKET, SO_SNDBUF, 2 * BUFFER_SIZE);
	set_option(client, SOL_NETLINK, NETLINK_EXT_ACK, 1);
	set_option(client, SOL_NETLINK, NETLINK_CAP_ACK, 1);
	return 0;
}

struct client *client_open(struct error *err)
{
	struct client *client = malloc(sizeof(*client));

	if (client) {
		memset(client, 0, offsetof(struct client, send_buffer));
		client->sock = nl_socket_alloc();
		client->msg = nlmsg_alloc_size(MESSAGE_SIZE);
	}
	if (!client || !client->sock || !client->msg)
		(void)error_set_no_memory(err);
	else if (!client_connect(client, err))
		return client;
	client_close(client);
	return nullptr;
}

void client_close(struct client *client)
{
	if (!client)
		return;
	nl_socket_free(client->sock);
	nlmsg_free(client->msg);
	free(client);
}

int client_get_fd(const struct client *client)
{
	return nl_socket_get_fd(client->sock);
}

struct nl_msg *client_start_request(struct client *client, enum ringlb_cmd cmd)
{
	nlmsg_hdr(client->msg)->nlmsg_len = NLMSG_HDRLEN;
	genlmsg_put(client->msg, 0, 0, client->family, 0, NLM_F_REQUEST, cmd,
		    RINGLB_GENL_VERSION);
	return client->msg;
}

static bool is_family_registered(const struct client *client)
{
	struct error ignored;
	struct client *probe = client_open(&ignored);
	bool registered = probe && probe->family == client->family;

	client_close(probe);
	return registered;
}

static int translate_error(const struct client *client, struct error *err,
			   int code, const char *extack)
{
	/* Linux 6.1 sends no extack for a dump that fails to start. */
	if (code == ENOENT && !extack)
		return is_family_registered(client) ?
			       set_error_with_code(err, code,
						   "no such service") :
			       set_no_module_error(err);
	/* The netlink core generates these errors, not the module. */
	if (code == EPERM && !extack)
		return set_permission_error(err);
	if ((code == EOPNOTSUPP && !extack) ||
	    (extack && !strcmp(extack, "Unknown attribute type")))
		return set_error_with_code(
			err, EOPNOTSUPP,
			"the loaded module is too old for this request: run 'ringlb upgrade'");
	return set_error_with_code(err, code, extack ?: strerror(code));
}

/* Handles NLMSG_ERROR or NLMSG_DONE. Both payloads start with an errno. */
static int handle_ack(struct client *client, struct nlmsghdr *header,
		      struct error *err)
{
	static const struct nla_policy policy[NLMSGERR_ATTR_COOKIE + 1] = {
		[NLMSGERR_ATTR_MSG] = { .type = NLA_STRING },
		[NLMSGERR_ATTR_COOKIE] = { .type = NLA_U64 },
	};
	int payload_len = header->nlmsg_type == NLMSG_ERROR ?
				  sizeof(struct nlmsgerr) :
				  sizeof(int);
	struct nlattr *attrs[ARRAY_SIZE(policy)] = {};
	int code = -*(int *)nlmsg_data(header);
	struct nlattr *text, *cookie;

	if (code <= 0)
		return 0;
	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		nlmsg_parse(header, payload_len, attrs, NLMSGERR_ATTR_COOKIE,
			    policy);
	text = attrs[NLMSGERR_ATTR_MSG];
	cookie = attrs[NLMSGERR_ATTR_COOKIE];

	translate_error(client, err, code,
			text ? nla_get_string(text) : nullptr);
	err->request = (cookie ? nla_get_u64(cookie) : header->nlmsg_seq) -
		       client->base_seq;
	if (client->on_error && err->code != ENODEV && err->code != EPERM)
		return client->on_error(client->arg, err);
	return -1;
}

static int dispatch_message(struct client *client, struct nlmsghdr *header,
			    message_fn *fn, void *arg, struct error *err)
{
	struct message msg;

	if (!fn)
		return 0;
	if (nlmsg_parse(header, GENL_HDRLEN, msg.attrs, RINGLB_A_MAX, nullptr))
		return error_set_failed(err,
					"malformed message from the module");
	msg.cmd = genlmsg_hdr(header)->cmd;
	msg.request = header->nlmsg_seq - client->base_seq;
	msg.interrupted = header->nlmsg_flags & NLM_F_DUMP_INTR;
	msg.header = header;
	return fn(&msg, arg, err);
}

/* Returns the length of a datagram from the kernel, or a negative errno. */
static int receive_datagram(struct client *client, int flags)
{
	for (;;) {
		struct sockaddr_nl from = {};
		socklen_t size = sizeof(from);
		int len = recvfrom(client_get_fd(client),
				   client->receive_buffer, BUFFER_SIZE, flags,
				   (struct sockaddr *)&from, &size);

		if (len < 0 && errno != EINTR)
			return -errno;
		if (len > 0 && !from.nl_pid)
			return len;
	}
}

/*
 * Handles one datagram. Returns 1 if more are expected, else the batch's
 * result. After an error, replies are still read and discarded up to the last
 * one, so that none remains queued on the socket.
 */
static int process_datagram(struct client *client, struct error *err)
{
	struct nlmsghdr *header = (struct nlmsghdr *)client->receive_buffer;
	int len = receive_datagram(client, 0);

	if (len < 0)
		return error_set_errno(err, -len, "netlink");
	for (; nlmsg_ok(header, len); header = nlmsg_next(header, &len)) {
		bool final = header->nlmsg_type == NLMSG_ERROR ||
			     header->nlmsg_type == NLMSG_DONE;
		u32 request = header->nlmsg_seq - client->base_seq;

		if (!request || request > client->seq - client->base_seq)
			continue;
		if (!client->result && final)
			client->result = handle_ack(client, header, err);
		else if (!client->result)
			client->result = dispatch_message(client, header,
							  client->reply,
							  client->arg, err);
		if (final && header->nlmsg_seq == client->seq)
			return client->result;
	}
	return 1;
}

static int send_queued(struct client *client, struct error *err)
{
	size_t len = client->queued_bytes;

	client->queued = 0;
	client->queued_bytes = 0;
	client->result = 0;
	if (!(client->last_request->nlmsg_flags & NLM_F_DUMP))
		client->last_request->nlmsg_flags |= NLM_F_ACK;
	if (TEMP_FAILURE_RETRY(send(client_get_fd(client), client->send_buffer,
				    len, 0)) < 0)
		return error_set_errno(err, errno, "netlink");
	return 0;
}

void client_begin_batch(struct client *client, message_fn *reply,
			request_error_fn *on_error, void *arg)
{
	client->base_seq = client->seq;
	client->reply = reply;
	client->on_error = on_error;
	client->arg = arg;
	client->queued = 0;
	client->queued_bytes = 0;
}

int client_flush(struct client *client, struct error *err)
{
	int ret;

	if (!client->queued)
		return 0;
	if (send_queued(client, err))
		return -1;
	do {
		ret = process_datagram(client, err);
	} while (ret > 0);
	return ret;
}

int client_queue(struct client *client, struct error *err)
{
	struct nlmsghdr *header = nlmsg_hdr(client->msg);

	header->nlmsg_seq = ++client->seq;
	client->last_request =
		memcpy(client->send_buffer + client->queued_bytes, header,
		       header->nlmsg_len);
	client->queued_bytes += header->nlmsg_len;
	if (++client->queued < CLIENT_WINDOW &&
	    client->queued_bytes <= BUFFER_SIZE - MESSAGE_SIZE)
		return 0;
	return client_flush(client, err);
}

int client_call(struct client *client, message_fn *reply, void *arg,
		struct error *err)
{
	client_begin_batch(client, reply, nullptr, arg);
	return client_queue(client, err) ?: client_flush(client, err);
}

int client_dump(struct client *client, message_fn *reply, void *arg,
		struct error *err)
{
	nlmsg_hdr(client->msg)->nlmsg_flags |= NLM_F_DUMP;
	return client_call(client, reply, arg, err);
}

int client_dump_begin(struct client *client, struct error *err)
{
	nlmsg_hdr(client->msg)->nlmsg_flags |= NLM_F_DUMP;
	client_begin_batch(client, nullptr, nullptr, nullptr);
	return client_queue(client, err) ?: send_queued(client, err);
}

int client_dump_step(struct client *client, message_fn *reply, void *arg,
		     struct error *err)
{
	int ret;

	client->reply = reply;
	client->arg = arg;
	do {
		ret = process_datagram(client, err);
	} while (ret > 0 && client->result);
	return ret;
}

void client_begin_transaction(struct client *client)
{
	client_begin_batch(client, nullptr, nullptr, nullptr);
}

static int abort_transaction(struct client *client)
{
	struct error ignored;

	client_start_request(client, RINGLB_CMD_ABORT);
	(void)client_call(client, nullptr, nullptr, &ignored);
	return -1;
}

int client_stage(struct client *client, struct error *err)
{
	nla_put_flag(client->msg, RINGLB_A_STAGED);
	return client_queue(client, err) ? abort_transaction(client) : 0;
}

void client_set_commit_hook(struct client *client, commit_hook_fn *hook,
			    void *arg)
{
	client->commit_hook = hook;
	client->commit_hook_arg = arg;
}

int client_commit(struct client *client, u32 generation,
		  enum commit_flags flags, struct error *err)
{
	struct nl_msg *msg;
	u32 count;

	if (client->commit_hook &&
	    client->commit_hook(client, client->commit_hook_arg, err))
		return -1;
	count = client->seq - client->base_seq;
	msg = client_start_request(client, RINGLB_CMD_COMMIT);
	nla_put_u32(msg, RINGLB_A_COUNT, count);
	if (generation)
		nla_put_u32(msg, RINGLB_A_GENERATION, generation);
	if (flags & COMMIT_REPLACE)
		nla_put_flag(msg, RINGLB_A_REPLACE);
	if (flags & COMMIT_DRY_RUN)
		nla_put_flag(msg, RINGLB_A_DRY_RUN);
	if (!client_queue(client, err) && !client_flush(client, err))
		return 0;
	if (err->request > count)
		err->request = 0;
	return abort_transaction(client);
}

static int find_group(struct client *client, const char *family,
		      const char *group, struct error *err)
{
	int id = genl_ctrl_resolve_grp(client->sock, family, group);

	if (id == -NLE_OBJ_NOTFOUND)
		return set_no_module_error(err);
	if (id < 0)
		return error_set_failed(err, "netlink: %s", nl_geterror(id));
	return id;
}

int client_subscribe(struct client *client, const char *group,
		     struct error *err)
{
	/*
	 * The controller's group reports when the module's family is removed.
	 */
	int control_group = find_group(client, "nlctrl", "notify", err);
	int event_group =
		control_group < 0 ?
			-1 :
			find_group(client, RINGLB_GENL_NAME, group, err);
	int ret;

	if (event_group < 0)
		return -1;
	ret = nl_socket_add_memberships(client->sock, control_group,
					event_group, 0);
	if (ret == -NLE_PERM)
		return set_permission_error(err);
	return ret ? error_set_failed(err, "netlink: %s", nl_geterror(ret)) : 0;
}

static bool is_unload_event(struct client *client, struct nlmsghdr *header)
{
	struct nlattr *id;

	if (header->nlmsg_type != GENL_ID_CTRL ||
	    genlmsg_hdr(header)->cmd != CTRL_CMD_DELFAMILY)
		return false;
	id = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);
	return id && nla_get_u16(id) == client->family;
}

static int read_events(struct client *client, int max_count, message_fn *event,
		       void *arg, struct error *err)
{
	for (int i = 0; i < max_count; i++) {
		struct nlmsghdr *header =
			(struct nlmsghdr *)client->receive_buffer;
		int len = receive_datagram(client, MSG_DONTWAIT);

		if (len == -EAGAIN)
			break;
		if (len < 0)
			return error_set_errno(err, -len, "netlink");
		for (; nlmsg_ok(header, len);
		     header = nlmsg_next(header, &len)) {
			if (is_unload_event(client, header))
				return set_error_with_code(
					err, ENODEV,
					"the ringlb module was unloaded");
			if (header->nlmsg_type == client->family &&
			    dispatch_message(client, header, event, arg, err))
				return -1;
		}
	}
	return 0;
}

int client_read_events(struct client *client, message_fn *event, void *arg,
		       struct error *err)
{
	return read_events(client, EVENTS_PER_CALL, event, arg, err);
}

int client_drain_events(struct client *client, message_fn *event, void *arg,
			struct error *err)
{
	if (!read_events(client, MAX_QUEUED_EVENTS, event, arg, err))
		return 0;
	/* After an overrun, netlink drops events until the queue is empty. */
	while (err->code == ENOBUFS &&
	       read_events(client, MAX_QUEUED_EVENTS, nullptr, nullptr, err))
		continue;
	return -1;
}
