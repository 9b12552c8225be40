// SPDX-License-Identifier: GPL-2.0
/* "traffic serve": a backend that reports its ID and its peer's address. */
#include <sys/queue.h>

#include "traffic_server.h"
#include "traffic_socket.h"

/* A listening socket, a UDP socket or a connection. */
struct server_socket {
	void (*handle_event)(struct server_socket *s);
	struct stream stream;
	struct request request;
	size_t request_len;
	int64_t deadline;
	bool delayed;

	LIST_ENTRY(server_socket) link;
};

static LIST_HEAD(, server_socket) delayed_sockets;
static const char *server_id;

static void server_info_fill(struct server_info *server_info,
			     const union address *peer,
			     const union address *local)
{
	memset(server_info, 0, sizeof(*server_info));
	snprintf(server_info->id, sizeof(server_info->id), "%s", server_id);
	address_format(server_info->peer, peer);
	address_format(server_info->local, local);
}

static struct server_socket *
server_socket_add(int fd, uint32_t events,
		  void (*handle_event)(struct server_socket *s))
{
	struct server_socket *s = checked_calloc(1, sizeof(*s));

	s->stream.fd = fd;
	s->handle_event = handle_event;
	watch_fd(fd, events, s);
	return s;
}

static bool is_delay_over(struct server_socket *s)
{
	if (!s->request.delay)
		return true;
	if (!s->delayed) {
		s->deadline = get_monotonic_ms() + s->request.delay;
		LIST_INSERT_HEAD(&delayed_sockets, s, link);
	} else if (get_monotonic_ms() >= s->deadline) {
		LIST_REMOVE(s, link);
	} else {
		return false;
	}
	s->delayed = !s->delayed;
	return !s->delayed;
}

static int request_serve(struct server_socket *s)
{
	struct stream *stream = &s->stream;
	int error;

	if (s->request_len < sizeof(s->request)) {
		error = receive_record(stream->fd, &s->request,
				       sizeof(s->request), &s->request_len);
		if (error)
			return error;
		stream->to_receive = s->request.up;
	}
	error = stream_receive(stream) ?: stream_send(stream);
	for (; !error && s->request.repeat; s->request.repeat--) {
		if (!is_delay_over(s))
			return -EAGAIN;
		stream->to_send = s->request.down;
		error = stream_send(stream);
	}
	if (!error)
		s->request_len = 0;
	return error;
}

static void handle_connection(struct server_socket *s)
{
	int error;

	do {
		error = request_serve(s);
	} while (!error);
	if (error == -EAGAIN)
		return;
	if (error == -EBADMSG)
		warnx("%s: unexpected data after byte %zu", server_id,
		      s->stream.received);
	if (s->delayed)
		LIST_REMOVE(s, link);
	close(s->stream.fd);
	free(s);
}

static void handle_listener(struct server_socket *s)
{
	union address peer, local;
	socklen_t len = sizeof(peer);
	struct server_info server_info;
	int fd;

	while ((fd = accept4(s->stream.fd, &peer.any, &len, SOCK_NONBLOCK)) >=
	       0) {
		local = socket_get_address(fd);
		server_info_fill(&server_info, &peer, &local);
		send(fd, &server_info, sizeof(server_info), MSG_NOSIGNAL);
		server_socket_add(fd, EPOLLIN | EPOLLOUT | EPOLLET,
				  handle_connection);
	}
}

/* Replies from the request's destination address, with at least its length. */
static void handle_datagram(struct server_socket *s)
{
	static union {
		struct server_info server_info;
		char bytes[MAX_DATAGRAM];
	} data;
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(struct in6_pktinfo))];
	} control;
	union address peer, local = socket_get_address(s->stream.fd);
	struct iovec iov = { &data, sizeof(data) };
	struct msghdr msg = {
		.msg_name = &peer,
		.msg_namelen = sizeof(peer),
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t len = recvmsg(s->stream.fd, &msg, 0);

	if (len < 0)
		return;
	if (memcmp(&data, pattern, len)) {
		warnx("%s: unexpected data in a datagram of %zd bytes",
		      server_id, len);
		return;
	}
	if (msg.msg_controllen) {
		struct in6_pktinfo *info = (void *)CMSG_DATA(&control.header);

		local.v6.sin6_addr = info->ipi6_addr;
		info->ipi6_ifindex = 0;
	}
	server_info_fill(&data.server_info, &peer, &local);
	iov.iov_len = MAX((size_t)len, sizeof(data.server_info));
	sendmsg(s->stream.fd, &msg, 0);
}

static void server_listen(const char *text)
{
	union address address = address_parse(text);
	int tcp = socket_open(&address, SOCK_STREAM | SOCK_NONBLOCK);
	int udp = socket_open(&address, SOCK_DGRAM | SOCK_NONBLOCK);

	if (address.any.sa_family == AF_INET6)
		socket_set_option(udp, SOL_IPV6, IPV6_RECVPKTINFO, 1);
	check_result(bind(tcp, &address.any, sizeof(address)), text);
	check_result(bind(udp, &address.any, sizeof(address)), text);
	check_result(listen(tcp, SOMAXCONN), text);
	server_socket_add(tcp, EPOLLIN, handle_listener);
	server_socket_add(udp, EPOLLIN, handle_datagram);
}

static void server_poll(void)
{
	struct epoll_event events[MAX_EVENTS];
	struct server_socket *s, *next;
	int64_t now;
	int n;

	n = epoll_wait(epoll_fd, events, MAX_EVENTS,
		       LIST_EMPTY(&delayed_sockets) ? -1 : TICK_MS);
	for (int i = 0; i < n; i++) {
		s = events[i].data.ptr;
		s->handle_event(s);
	}
	now = get_monotonic_ms();
	for (s = LIST_FIRST(&delayed_sockets); s; s = next) {
		next = LIST_NEXT(s, link);
		if (now >= s->deadline)
			s->handle_event(s);
	}
}

int run_serve(char **args)
{
	pid_t pid;

	server_id = *args++;
	while (*args)
		server_listen(*args++);
	pid = check_result(fork(), "fork");
	if (pid) {
		printf("%d\n", pid);
		return EXIT_SUCCESS;
	}
	dup2(STDERR_FILENO, STDOUT_FILENO);
	alarm(opt.lifetime);
	for (;;)
		server_poll();
}
