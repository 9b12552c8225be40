// SPDX-License-Identifier: GPL-2.0
/* Sends one netlink request, and reads its replies and its extended ack. */
#include "lib/netlink/exchange.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr size_t RECEIVE_BUFFER_SIZE = 65536;

struct nl_msg *exchange_create_request(int type, int flags, const void *header,
				       size_t header_size, struct error *err)
{
	struct nl_msg *request =
		nlmsg_alloc_simple(type, NLM_F_REQUEST | flags);

	if (request &&
	    !nlmsg_append(request, (void *)header, header_size, NLMSG_ALIGNTO))
		return request;
	nlmsg_free(request);
	(void)error_set_no_memory(err);
	return nullptr;
}

/* Handles NLMSG_ERROR or NLMSG_DONE. Both payloads start with an errno. */
static int handle_ack(struct nlmsghdr *ack, struct error *err)
{
	int payload_size = ack->nlmsg_type == NLMSG_ERROR ?
				   sizeof(struct nlmsgerr) :
				   sizeof(int);
	int code = -*(int *)nlmsg_data(ack);
	struct nlattr *text = nullptr;

	if (code <= 0)
		return 0;
	if (ack->nlmsg_flags & NLM_F_ACK_TLVS)
		text = nlmsg_find_attr(ack, payload_size, NLMSGERR_ATTR_MSG);
	error_set(err, STATUS_FAILED, 0, "%s",
		  text ? nla_get_string(text) : strerror(code));
	err->code = code;
	return -1;
}

static int read_replies(int fd, void *buffer, exchange_reply_fn *fn, void *arg,
			struct error *err)
{
	for (;;) {
		int len = TEMP_FAILURE_RETRY(
			recv(fd, buffer, RECEIVE_BUFFER_SIZE, 0));

		if (len < 0)
			return error_set_errno(err, errno, "netlink");
		for (struct nlmsghdr *reply = buffer; nlmsg_ok(reply, len);
		     reply = nlmsg_next(reply, &len)) {
			if (reply->nlmsg_flags & NLM_F_DUMP_INTR)
				return error_set_errno(err, EINTR,
						       "netlink dump");
			if (reply->nlmsg_type == NLMSG_ERROR ||
			    reply->nlmsg_type == NLMSG_DONE)
				return handle_ack(reply, err);
			if (fn && fn(reply, arg, err))
				return -1;
		}
	}
}

static int send_request(int fd, struct nlmsghdr *request, struct error *err)
{
	static const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	static const int enable = 1;

	if ((request->nlmsg_flags & NLM_F_DUMP) != NLM_F_DUMP)
		request->nlmsg_flags |= NLM_F_ACK;
	if (setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &enable,
		       sizeof(enable)) ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &enable,
		       sizeof(enable)) ||
	    connect(fd, (const struct sockaddr *)&kernel, sizeof(kernel)) ||
	    TEMP_FAILURE_RETRY(send(fd, request, request->nlmsg_len, 0)) < 0)
		return error_set_errno(err, errno, "netlink");
	return 0;
}

int exchange_run(int protocol, struct nl_msg *request, exchange_reply_fn *fn,
		 void *arg, struct error *err)
{
	void *buffer;
	int fd, ret;

	if (!request)
		return -1;
	buffer = malloc(RECEIVE_BUFFER_SIZE);
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
	if (fd < 0)
		ret = error_set_errno(err, errno, "netlink");
	else if (!buffer)
		ret = error_set_no_memory(err);
	else
		ret = send_request(fd, nlmsg_hdr(request), err) ?:
			      read_replies(fd, buffer, fn, arg, err);
	if (fd >= 0)
		close(fd);
	free(buffer);
	nlmsg_free(request);
	return ret;
}
