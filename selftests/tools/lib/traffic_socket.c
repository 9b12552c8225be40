// SPDX-License-Identifier: GPL-2.0
/* The options, sockets and verified byte streams of the traffic tool. */
#include "traffic_socket.h"

struct traffic_options opt = {
	.style = "echo",
	.count = 1,
	.parallel = 16,
	.up = 100,
	.down = 100,
	.size = 200,
	.rounds = 1,
	.segments = 1,
	.interval = -1,
	.timeout = 30000,
	.lifetime = 3600,
};

char pattern[2 * PATTERN_LEN];
int epoll_fd;

void pattern_init(void)
{
	uint32_t state = 1;

	for (int i = 0; i < PATTERN_LEN; i++) {
		state = state * 1664525 + 1013904223;
		pattern[i] = state >> 24;
	}
	memcpy(pattern + PATTERN_LEN, pattern, PATTERN_LEN);
}

int64_t get_monotonic_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

long check_result(long result, const char *context)
{
	if (result < 0)
		err(EXIT_USAGE, "%s", context);
	return result;
}

void *checked_calloc(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(EXIT_USAGE, "calloc");
	return memory;
}

union address address_parse(const char *text)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	char host[NAME_LEN] = "::", port[8];
	union address address = {};
	struct addrinfo *found;

	if (sscanf(text, "[%55[^]]]:%7s", host, port) != 2 &&
	    (!strchr(text, ':') ||
	     sscanf(text, "%55[^:]:%7s", host, port) != 2))
		snprintf(port, sizeof(port), "%s", text);
	if (getaddrinfo(host, port, &hints, &found))
		errx(EXIT_USAGE, "'%s' is not ADDR:PORT", text);
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return address;
}

void address_format(char name[NAME_LEN], const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;
	unsigned int port = ntohs(address->v4.sin_port);
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET)
		inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host));
	else if (IN6_IS_ADDR_V4MAPPED(v6))
		inet_ntop(AF_INET, &v6->s6_addr[12], host, sizeof(host));
	else
		inet_ntop(AF_INET6, v6, host, sizeof(host));
	snprintf(name, NAME_LEN, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host,
		 port);
}

union address socket_get_address(int fd)
{
	union address address;
	socklen_t len = sizeof(address);

	check_result(getsockname(fd, &address.any, &len), "getsockname");
	return address;
}

void socket_set_option(int fd, int level, int name, int value)
{
	check_result(setsockopt(fd, level, name, &value, sizeof(value)),
		     "setsockopt");
}

int socket_open(const union address *address, int type)
{
	bool v6 = address->any.sa_family == AF_INET6;
	int fd =
		check_result(socket(address->any.sa_family, type, 0), "socket");

	if (type & SOCK_STREAM) {
		socket_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		socket_set_option(fd, SOL_TCP, TCP_NODELAY, 1);
	} else {
		socket_set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 1 << 22);
	}
	if (opt.dev)
		check_result(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE,
					opt.dev, strlen(opt.dev)),
			     opt.dev);
	if (opt.ttl)
		socket_set_option(fd, v6 ? SOL_IPV6 : SOL_IP,
				  v6 ? IPV6_UNICAST_HOPS : IP_TTL, opt.ttl);
	if (opt.df)
		socket_set_option(fd, v6 ? SOL_IPV6 : SOL_IP,
				  v6 ? IPV6_MTU_DISCOVER : IP_MTU_DISCOVER,
				  strcmp(opt.df, "no") ? IP_PMTUDISC_DO :
							 IP_PMTUDISC_DONT);
	if (opt.no_checksum)
		socket_set_option(fd, SOL_SOCKET, SO_NO_CHECK, 1);
	return fd;
}

void watch_fd(int fd, uint32_t events, void *user_data)
{
	struct epoll_event event = { .events = events, .data.ptr = user_data };

	check_result(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event),
		     "epoll_ctl");
}

static int get_receive_error(ssize_t len)
{
	return len ? -errno : -ENODATA;
}

int receive_record(int fd, void *record, size_t size, size_t *received_len)
{
	while (*received_len < size) {
		ssize_t len = recv(fd, (char *)record + *received_len,
				   size - *received_len, 0);

		if (len <= 0)
			return get_receive_error(len);
		*received_len += len;
	}
	return 0;
}

int stream_receive(struct stream *s)
{
	static char data[PATTERN_LEN];

	while (s->to_receive) {
		ssize_t len =
			recv(s->fd, data, MIN(s->to_receive, PATTERN_LEN), 0);

		if (len <= 0)
			return get_receive_error(len);
		if (memcmp(data, pattern + s->received % PATTERN_LEN, len))
			return -EBADMSG;
		s->received += len;
		s->to_receive -= len;
	}
	return 0;
}

int stream_send(struct stream *s)
{
	while (s->to_send) {
		ssize_t len = send(s->fd, pattern + s->sent % PATTERN_LEN,
				   MIN(s->to_send, PATTERN_LEN), MSG_NOSIGNAL);

		if (len < 0)
			return -errno;
		s->sent += len;
		s->to_send -= len;
	}
	return 0;
}
