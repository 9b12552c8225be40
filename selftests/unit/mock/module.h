/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mock of the module's netlink family. It replaces the libnl and libc functions
 * that lib/netlink/client.c calls, so no netlink socket is opened.
 *
 * Service I is named "sI", and its backend J is 10.I.0.0 + J, port 80. Like the
 * module's, a dump resumes by key after each datagram.
 */
#ifndef TEST_MOCK_MODULE_H
#define TEST_MOCK_MODULE_H

#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#undef __printf /* the library has its own */
#include "lib/netlink/message.h"
#include "lib/schema/check_codec.h"

constexpr int MOCK_FAMILY = 100;
constexpr u32 MOCK_SERVICES = 10;
constexpr u32 MOCK_BACKENDS = 10000; /* for each service */
constexpr u32 MOCK_MESSAGES_PER_DATAGRAM = 100;

struct mock_backend {
	u32 weight; /* 0 if the backend does not exist */
	enum ringlb_health health;
};

struct mock_datagram {
	STAILQ_ENTRY(mock_datagram) node;
	size_t len;
	char data[];
};

STAILQ_HEAD(mock_queue, mock_datagram);

struct mock_socket {
	const struct nl_sock *sock;
	int fd; /* an eventfd that is readable while @queue is not empty */
	bool subscribed, overrun;
	struct mock_queue queue;

	u32 dump_seq; /* 0 unless a dump is in progress */
	bool single_service, service_sent;
	u32 service, backend;

	u32 nr_staged;
	struct {
		u32 service, backend;
		enum ringlb_health health;
	} staged[MOCK_BACKENDS];
};

static struct {
	/* Like the module's mutex: each request and dump datagram takes it. */
	pthread_mutex_t mutex;
	u32 generation;
	struct check check; /* of every service */
	bool has_service[MOCK_SERVICES];
	struct mock_backend backends[MOCK_SERVICES][MOCK_BACKENDS];

	u32 dump_count;
	int dump_error; /* an errno that fails the next dump */
	/* These two run under @mutex, and may be null. */
	void (*before_dump_datagram)(void);
	void (*before_commit)(void);

	pthread_mutex_t socket_lock; /* for the list and every queue */
	struct mock_socket *sockets[16];
} mock = { .mutex = PTHREAD_MUTEX_INITIALIZER,
	   .socket_lock = PTHREAD_MUTEX_INITIALIZER };

static struct nl_msg *mock_start_message(enum ringlb_cmd cmd, u32 seq)
{
	struct nl_msg *msg =
		nlmsg_alloc_size(cmd == RINGLB_CMD_SERVICE_NEW ? 4096 : 256);

	genlmsg_put(msg, 0, seq, MOCK_FAMILY, 0, 0, cmd, RINGLB_GENL_VERSION);
	return msg;
}

static struct nl_msg *mock_build_object(enum ringlb_cmd cmd, u32 seq,
					u32 service, u32 backend)
{
	const struct mock_backend *state = &mock.backends[service][backend];
	struct nl_msg *msg = mock_start_message(cmd, seq);
	char text[RINGLB_MAX_CHECK_LEN];

	snprintf(text, sizeof(text), "s%u", service);
	nla_put_string(msg, RINGLB_A_NAME, text);
	if (cmd >= RINGLB_CMD_BACKEND_NEW) {
		nla_put_u32(msg, RINGLB_A_BACKEND,
			    htonl(10 << 24 | service << 16 | backend));
		nla_put_u16(msg, RINGLB_A_BACKEND_PORT, htons(80));
		nla_put_u32(msg, RINGLB_A_WEIGHT, state->weight);
		nla_put_u32(msg, RINGLB_A_RING_WEIGHT, state->weight);
		nla_put_u8(msg, RINGLB_A_HEALTH, state->health);
		if (seq) /* only dumps have counters */
			nla_put_u64(msg, RINGLB_A_PACKETS, backend + 1);
		return msg;
	}
	nla_put_u8(msg, RINGLB_A_PROTOCOL, IPPROTO_TCP);
	nla_put_u32(msg, RINGLB_A_VIP, htonl(0xcb007100 + service));
	nla_put_u16(msg, RINGLB_A_PORT, htons(80));
	nla_put_u32(msg, RINGLB_A_GENERATION, mock.generation);
	if (mock.check.type && cmd == RINGLB_CMD_SERVICE_NEW)
		nla_put(msg, RINGLB_A_CHECK, check_encode(&mock.check, text),
			text);
	return msg;
}

static struct nl_msg *mock_build_version(enum ringlb_cmd cmd, u32 seq)
{
	struct nl_msg *msg = mock_start_message(cmd, seq);

	nla_put_u32(msg, RINGLB_A_GENERATION, mock.generation);
	nla_put_u32(msg, RINGLB_A_MAX_FLOWS, RINGLB_DEFAULT_MAX_FLOWS);
	return msg;
}

static struct nl_msg *mock_build_ack(int type, u32 seq, int code)
{
	struct nl_msg *msg = nlmsg_alloc_size(256);
	struct nlmsgerr ack = { .error = -code };

	memcpy(nlmsg_data(nlmsg_put(msg, 0, seq, type, sizeof(ack), 0)), &ack,
	       sizeof(ack));
	return msg;
}

/* The caller holds @mock.socket_lock. */
static void mock_enqueue(struct mock_socket *socket, struct nl_msg *msg)
{
	const struct nlmsghdr *header = nlmsg_hdr(msg);
	struct mock_datagram *datagram =
		malloc(sizeof(*datagram) + header->nlmsg_len);

	datagram->len = header->nlmsg_len;
	memcpy(datagram->data, header, datagram->len);
	if (STAILQ_EMPTY(&socket->queue))
		eventfd_write(socket->fd, 1);
	STAILQ_INSERT_TAIL(&socket->queue, datagram, node);
}

/* Consumes @msg. A null @socket means every subscribed socket. */
static void mock_send(struct mock_socket *socket, struct nl_msg *msg)
{
	pthread_mutex_lock(&mock.socket_lock);
	for (size_t i = 0; i < ARRAY_SIZE(mock.sockets); i++) {
		struct mock_socket *to = mock.sockets[i];

		if (to &&
		    (socket ? to == socket : to->subscribed && !to->overrun))
			mock_enqueue(to, msg);
	}
	pthread_mutex_unlock(&mock.socket_lock);
	nlmsg_free(msg);
}

/* Subscribers lose every event until they have received ENOBUFS. */
static void mock_overrun_sockets(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(mock.sockets); i++) {
		if (mock.sockets[i] && mock.sockets[i]->subscribed) {
			mock.sockets[i]->overrun = true;
			eventfd_write(mock.sockets[i]->fd, 1);
		}
	}
}

/* A @weight of 0 deletes the backend. */
static void mock_set_backend(u32 service, u32 backend, u32 weight)
{
	u32 old_weight = mock.backends[service][backend].weight;
	enum ringlb_cmd cmd = old_weight ? RINGLB_CMD_BACKEND_SET :
					   RINGLB_CMD_BACKEND_NEW;

	mock.backends[service][backend].weight = weight;
	if (weight || old_weight)
		mock_send(nullptr,
			  mock_build_object(weight ? cmd :
						     RINGLB_CMD_BACKEND_DEL,
					    0, service, backend));
}

static void mock_add_service(u32 service, u32 backend_count)
{
	mock.has_service[service] = true;
	mock_send(nullptr,
		  mock_build_object(RINGLB_CMD_SERVICE_NEW, 0, service, 0));
	for (u32 i = 0; i < backend_count; i++)
		mock_set_backend(service, i, 1);
}

static void mock_delete_service(u32 service)
{
	mock.has_service[service] = false;
	memset(mock.backends[service], 0, sizeof(mock.backends[service]));
	mock_send(nullptr,
		  mock_build_object(RINGLB_CMD_SERVICE_DEL, 0, service, 0));
}

static void mock_commit(void)
{
	mock.generation++;
	mock_send(nullptr, mock_build_version(RINGLB_CMD_COMMIT, 0));
}

static void mock_commit_health(struct mock_socket *socket)
{
	if (mock.before_commit)
		mock.before_commit();
	for (u32 i = 0; i < socket->nr_staged; i++) {
		auto change = socket->staged[i];

		mock.backends[change.service][change.backend].health =
			change.health;
		mock_send(nullptr,
			  mock_build_object(RINGLB_CMD_BACKEND_SET, 0,
					    change.service, change.backend));
	}
	socket->nr_staged = 0;
	mock_send(nullptr, mock_build_version(RINGLB_CMD_COMMIT, 0));
}

static void mock_handle_request(struct mock_socket *socket,
				struct nlmsghdr *header)
{
	struct nlattr *attrs[RINGLB_A_MAX + 1];
	u32 seq = header->nlmsg_seq, service = 0;

	nlmsg_parse(header, GENL_HDRLEN, attrs, RINGLB_A_MAX, nullptr);
	if (attrs[RINGLB_A_NAME])
		service = nla_get_string(attrs[RINGLB_A_NAME])[1] - '0';
	switch (genlmsg_hdr(header)->cmd) {
	case RINGLB_CMD_GET:
		mock_send(socket, mock_build_version(RINGLB_CMD_GET, seq));
		break;
	case RINGLB_CMD_SERVICE_GET:
		mock.dump_count++;
		socket->dump_seq = seq;
		socket->single_service = attrs[RINGLB_A_NAME];
		socket->service = service;
		socket->service_sent = false;
		break;
	case RINGLB_CMD_BACKEND_SET:
		auto change = &socket->staged[socket->nr_staged++];

		change->service = service;
		change->backend =
			(u16)ntohl(nla_get_u32(attrs[RINGLB_A_BACKEND]));
		change->health = nla_get_u8(attrs[RINGLB_A_HEALTH]);
		break;
	case RINGLB_CMD_COMMIT:
		mock_commit_health(socket);
		break;
	}
	if (header->nlmsg_flags & NLM_F_ACK)
		mock_send(socket, mock_build_ack(NLMSG_ERROR, seq, 0));
}

/* Clears @socket->dump_seq along with returning NLMSG_DONE. */
static struct nl_msg *mock_get_dump_message(struct mock_socket *socket)
{
	u32 seq = socket->dump_seq;
	int code = mock.dump_error;

	while (!code && socket->service < MOCK_SERVICES) {
		u32 service = socket->service;

		if (mock.has_service[service] && !socket->service_sent) {
			socket->service_sent = true;
			socket->backend = 0;
			return mock_build_object(RINGLB_CMD_SERVICE_NEW, seq,
						 service, 0);
		}
		while (mock.has_service[service] &&
		       socket->backend < MOCK_BACKENDS) {
			u32 backend = socket->backend++;

			if (mock.backends[service][backend].weight)
				return mock_build_object(RINGLB_CMD_BACKEND_NEW,
							 seq, service, backend);
		}
		socket->service = socket->single_service ? MOCK_SERVICES :
							   service + 1;
		socket->service_sent = false;
	}
	mock.dump_error = 0;
	socket->dump_seq = 0;
	return mock_build_ack(NLMSG_DONE, seq, code);
}

static ssize_t mock_fill_dump_datagram(struct mock_socket *socket, char *buffer)
{
	size_t len = 0;

	pthread_mutex_lock(&mock.mutex);
	if (mock.before_dump_datagram)
		mock.before_dump_datagram();
	for (u32 i = 0; socket->dump_seq && i < MOCK_MESSAGES_PER_DATAGRAM;
	     i++) {
		struct nl_msg *msg = mock_get_dump_message(socket);

		memcpy(buffer + len, nlmsg_hdr(msg), nlmsg_hdr(msg)->nlmsg_len);
		len += nlmsg_hdr(msg)->nlmsg_len;
		nlmsg_free(msg);
	}
	pthread_mutex_unlock(&mock.mutex);
	return len;
}

/* Finds the socket that has @sock or @fd. */
static struct mock_socket *mock_find_socket(const struct nl_sock *sock, int fd)
{
	struct mock_socket *found = nullptr;

	pthread_mutex_lock(&mock.socket_lock);
	for (size_t i = 0; i < ARRAY_SIZE(mock.sockets); i++) {
		struct mock_socket *socket = mock.sockets[i];

		if (socket && (socket->sock == sock || socket->fd == fd))
			found = socket;
	}
	pthread_mutex_unlock(&mock.socket_lock);
	return found;
}

static void mock_replace_socket(struct mock_socket *old,
				struct mock_socket *new)
{
	size_t i = 0;

	pthread_mutex_lock(&mock.socket_lock);
	while (mock.sockets[i] != old)
		if (++i == ARRAY_SIZE(mock.sockets))
			abort();
	mock.sockets[i] = new;
	pthread_mutex_unlock(&mock.socket_lock);
}

int genl_connect(struct nl_sock *sock)
{
	struct mock_socket *socket = calloc(1, sizeof(*socket));

	socket->sock = sock;
	socket->fd = eventfd(0, EFD_NONBLOCK);
	STAILQ_INIT(&socket->queue);
	mock_replace_socket(nullptr, socket);
	return 0;
}

/* Leaks @sock and the queued datagrams, since each test is a short process. */
void nl_socket_free(struct nl_sock *sock)
{
	struct mock_socket *socket = mock_find_socket(sock, -1);

	mock_replace_socket(socket, nullptr);
	close(socket->fd);
	free(socket);
}

int nl_socket_get_fd(const struct nl_sock *sock)
{
	return mock_find_socket(sock, -1)->fd;
}

int genl_ctrl_resolve(struct nl_sock *, const char *)
{
	return MOCK_FAMILY;
}

int genl_ctrl_resolve_grp(struct nl_sock *, const char *, const char *)
{
	return 1;
}

int nl_socket_add_memberships(struct nl_sock *sock, int, ...)
{
	mock_find_socket(sock, -1)->subscribed = true;
	return 0;
}

ssize_t send(int fd, const void *buffer, size_t size, int)
{
	struct nlmsghdr *header = (struct nlmsghdr *)buffer;
	int len = size;

	pthread_mutex_lock(&mock.mutex);
	for (; nlmsg_ok(header, len); header = nlmsg_next(header, &len))
		mock_handle_request(mock_find_socket(nullptr, fd), header);
	pthread_mutex_unlock(&mock.mutex);
	return size;
}

ssize_t recvfrom(int fd, void *restrict buffer, size_t, int, __SOCKADDR_ARG,
		 socklen_t *restrict)
{
	struct mock_socket *socket = mock_find_socket(nullptr, fd);
	struct mock_datagram *datagram;
	eventfd_t count;
	ssize_t len = -1;

	if (socket->dump_seq)
		return mock_fill_dump_datagram(socket, buffer);
	pthread_mutex_lock(&mock.socket_lock);
	datagram = STAILQ_FIRST(&socket->queue);
	if (datagram && !socket->overrun) {
		STAILQ_REMOVE_HEAD(&socket->queue, node);
		len = datagram->len;
		memcpy(buffer, datagram->data, len);
		free(datagram);
	}
	if (STAILQ_EMPTY(&socket->queue))
		eventfd_read(fd, &count);
	errno = socket->overrun ? ENOBUFS : EAGAIN;
	socket->overrun = false;
	pthread_mutex_unlock(&mock.socket_lock);
	return len;
}

/* ringlbd reads only /sys/module/ringlb/initstate. */
FILE *fopen(const char *restrict, const char *restrict)
{
	return fmemopen("live\n", 5, "r");
}

#endif /* TEST_MOCK_MODULE_H */
