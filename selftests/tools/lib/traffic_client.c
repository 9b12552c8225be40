// SPDX-License-Identifier: GPL-2.0
/* "traffic tcp", "hold" and "udp": clients that verify every byte. */
#include <netinet/udp.h>
#include <poll.h>

#include "traffic_client.h"
#include "traffic_socket.h"

constexpr int MAX_KEYS = 1024;

/* More responses than a server can send without an acknowledgment. */
constexpr int RESPONSES_NEEDING_ACKS = 16;

enum style : uint8_t {
	ONCE,
	ECHO,
	IDLE,
	PUSH,
	HALF_CLOSED,
	NR_STYLES
};

static const char *const style_names[NR_STYLES] = {
	[ONCE] = "once",
	[ECHO] = "echo",
	[IDLE] = "idle",
	[PUSH] = "push",
	[HALF_CLOSED] = "half-closed",
};

struct client {
	struct stream stream;
	struct server_info server_info;
	size_t server_info_len;
	char name[NAME_LEN];
	bool busy; /* a response is outstanding */
	int64_t deadline; /* of the response if @busy, else of the next request */
	int pending_responses; /* responses needed to pass the check */
	int error;
};

static struct {
	char key[32];
	long count;
} results[MAX_KEYS];

static union address server;
static struct server_info last_server_info;
static struct client *clients;
static long nr_started, nr_pending, nr_ok, nr_failed;
static enum style style;

static const char *get_error_name(int error)
{
	switch (error) {
	case ECONNREFUSED:
		return "refused";
	case ECONNRESET:
	case EPIPE:
		return "reset";
	case ETIMEDOUT:
		return "timeout";
	case EHOSTUNREACH:
	case ENETUNREACH:
		return "unreachable";
	case EMSGSIZE:
		return "too-big";
	case ENODATA:
		return "closed";
	case EBADMSG:
		return "corrupt";
	default:
		return strerrorname_np(error);
	}
}

static void count_result(const char *prefix, const char *name)
{
	char key[sizeof(results->key)];
	int i = 0;

	snprintf(key, sizeof(key), "%s%.15s", prefix, name);
	while (results[i].count && strcmp(results[i].key, key))
		if (++i == MAX_KEYS - 1)
			errx(EXIT_USAGE, "more than %d distinct results",
			     MAX_KEYS - 1);
	memcpy(results[i].key, key, sizeof(key));
	results[i].count++;
}

static void record_client(const struct client *c)
{
	const char *id = c->server_info.id;

	if (c->error) {
		nr_failed++;
		count_result("", get_error_name(-c->error));
		if (*id)
			count_result("broken.", id);
	} else {
		nr_ok++;
		count_result("", id);
		last_server_info = c->server_info;
	}
	if (opt.verbose)
		printf("%s %s %s\n", c->name, *id ? id : "-",
		       c->error ? get_error_name(-c->error) :
				  c->server_info.peer);
}

/* Prints and resets the counters. Returns the exit status. */
static int print_results(void)
{
	int status = nr_failed ? EXIT_FAILURE : EXIT_SUCCESS;

	printf("ok=%ld failed=%ld", nr_ok, nr_failed);
	for (int i = 0; results[i].count; i++)
		printf(" %s=%ld", results[i].key, results[i].count);
	if (nr_ok)
		printf(" peer=%s local=%s", last_server_info.peer,
		       last_server_info.local);
	printf("\n");
	fflush(stdout);
	memset(results, 0, sizeof(results));
	nr_ok = 0;
	nr_failed = 0;
	return status;
}

static int client_connect(struct client *c, int type, long index)
{
	int fd = socket_open(&server, type);
	union address from;
	int error = 0;

	if (opt.from) {
		from = address_parse(opt.from);
		if (from.v4.sin_port)
			from.v4.sin_port =
				htons(ntohs(from.v4.sin_port) + index);
		check_result(bind(fd, &from.any, sizeof(from)), opt.from);
	}
	if (connect(fd, &server.any, sizeof(server)) && errno != EINPROGRESS)
		error = -errno;
	from = socket_get_address(fd);
	address_format(c->name, &from);
	c->stream.fd = fd;
	return error;
}

static void client_close(struct client *c, int error)
{
	close(c->stream.fd);
	c->stream.fd = -1;
	c->error = error;
	c->deadline = NO_DEADLINE;
	nr_pending -= !!c->pending_responses;
	c->pending_responses = 0;
}

static void client_expect_response(struct client *c)
{
	c->busy = true;
	c->deadline = get_monotonic_ms() + opt.timeout;
	c->stream.to_receive = opt.down;
}

static int client_send_request(struct client *c)
{
	struct request request = {
		.up = opt.up,
		.down = opt.down,
		.repeat = style == HALF_CLOSED ? UINT32_MAX : 1,
		.delay = style >= PUSH ? opt.interval : 0,
	};

	client_expect_response(c);
	c->stream.to_send = opt.up;
	if (send(c->stream.fd, &request, sizeof(request),
		 MSG_NOSIGNAL | MSG_MORE) < 0)
		return -errno;
	return 0;
}

static int client_handle_response(struct client *c)
{
	if (c->pending_responses && !--c->pending_responses)
		nr_pending--;
	c->busy = false;
	c->deadline = style == ECHO ? get_monotonic_ms() + opt.interval :
				      NO_DEADLINE;
	if (style == ONCE) {
		client_close(c, 0);
	} else if (style == HALF_CLOSED) {
		if (c->stream.received == (size_t)opt.down)
			shutdown(c->stream.fd, SHUT_WR);
		client_expect_response(c);
	} else if (style == PUSH || c->pending_responses) {
		return client_send_request(c);
	}
	return 0;
}

static int client_step(struct client *c)
{
	struct stream *stream = &c->stream;

	if (c->server_info_len < sizeof(c->server_info))
		return receive_record(stream->fd, &c->server_info, sizeof(c->server_info), &c->server_info_len) ?:
			       client_send_request(c);
	return stream_send(stream)	      ?:
		       stream_receive(stream) ?:
						client_handle_response(c);
}

static void client_run(struct client *c, int error)
{
	while (!error && c->busy)
		error = client_step(c);
	if (error && error != -EAGAIN)
		client_close(c, error);
}

static void client_start(void)
{
	struct client *c = &clients[nr_started];
	int error;

	error = client_connect(c, SOCK_STREAM | SOCK_NONBLOCK, nr_started++);
	c->pending_responses = 1;
	nr_pending++;
	client_expect_response(c);
	if (error)
		client_close(c, error);
	else
		watch_fd(c->stream.fd, EPOLLIN | EPOLLOUT | EPOLLET, c);
}

/*
 * Handles events and timers once. Returns true if standard input is readable.
 */
static bool clients_poll(void)
{
	struct epoll_event events[MAX_EVENTS];
	static int64_t next_tick;
	bool input = false;
	int64_t now;
	int n;

	n = epoll_wait(epoll_fd, events, MAX_EVENTS, TICK_MS);
	for (int i = 0; i < n; i++) {
		if (events[i].data.ptr)
			client_run(events[i].data.ptr, 0);
		else
			input = true;
	}
	now = get_monotonic_ms();
	if (now < next_tick)
		return input;
	next_tick = now + TICK_MS;
	for (struct client *c = clients; c < clients + nr_started; c++)
		if (now >= c->deadline)
			client_run(c, c->busy ? -ETIMEDOUT :
						client_send_request(c));
	return input;
}

/*
 * Runs until each client has passed its check or failed, then prints results.
 */
static int clients_complete_checks(void)
{
	while (nr_pending || nr_started < opt.count) {
		while (nr_started < opt.count && nr_pending < opt.parallel)
			client_start();
		clients_poll();
	}
	for (long i = 0; i < opt.count; i++)
		record_client(&clients[i]);
	return print_results();
}

/* Starts a new check. A response that is already in flight does not count. */
static void client_start_check(struct client *c)
{
	if (c->error)
		return;
	c->pending_responses = style == HALF_CLOSED ? RESPONSES_NEEDING_ACKS :
						      1 + c->busy;
	nr_pending++;
	if (!c->busy)
		client_run(c, client_send_request(c));
}

int run_tcp(char **args)
{
	server = address_parse(*args);
	clients = checked_calloc(opt.count, sizeof(*clients));
	return clients_complete_checks();
}

int run_hold(char **args)
{
	char line[64];
	int status;

	while (strcmp(opt.style, style_names[style]))
		if (++style == NR_STYLES)
			errx(EXIT_USAGE, "unknown style %s", opt.style);
	if (opt.interval < 0)
		opt.interval = 500;
	status = run_tcp(args);
	watch_fd(STDIN_FILENO, EPOLLIN, nullptr);
	for (;;) {
		if (!clients_poll())
			continue;
		if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
			return status;
		for (long i = 0; i < opt.count; i++)
			client_start_check(&clients[i]);
		status = clients_complete_checks();
	}
}

static int datagram_send(int fd, size_t size)
{
	static char data[MAX_DATAGRAM];

	if (size * opt.segments > sizeof(data))
		return -EMSGSIZE;
	for (long i = 0; i < opt.segments; i++)
		memcpy(data + i * size, pattern, size);
	if (opt.segments > 1)
		socket_set_option(fd, SOL_UDP, UDP_SEGMENT, size);
	return send(fd, data, size * opt.segments, 0) < 0 ? -errno : 0;
}

static int datagram_receive(struct client *c, size_t size)
{
	struct pollfd poll_fd = { .fd = c->stream.fd, .events = POLLIN };
	const size_t start = sizeof(c->server_info);
	static char data[MAX_DATAGRAM];
	ssize_t len;

	if (!check_result(poll(&poll_fd, 1, opt.timeout), "poll"))
		return -ETIMEDOUT;
	len = recv(poll_fd.fd, data, sizeof(data), 0);
	if (len < 0)
		return -errno;
	if ((size_t)len != MAX(size, start) ||
	    memcmp(data + start, pattern + start, len - start))
		return -EBADMSG;
	memcpy(&c->server_info, data, start);
	return 0;
}

static void datagram_exchange(struct client *c, size_t size)
{
	c->server_info = (struct server_info){};
	c->error = datagram_send(c->stream.fd, size);
	for (long i = 0; i < opt.segments && !c->error; i++)
		c->error = datagram_receive(c, size);
	record_client(c);
	if (opt.interval > 0)
		usleep(opt.interval * 1000);
}

int run_udp(char **args)
{
	server = address_parse(*args++);
	for (long i = 0; i < opt.count; i++) {
		struct client c = {};

		c.error = client_connect(&c, SOCK_DGRAM, i);
		if (c.error) {
			record_client(&c);
		} else if (*args) {
			for (char **size = args; *size; size++)
				datagram_exchange(&c, atol(*size));
		} else {
			for (long round = 0; round < opt.rounds; round++)
				datagram_exchange(&c, opt.size);
		}
		close(c.stream.fd);
	}
	return print_results();
}
