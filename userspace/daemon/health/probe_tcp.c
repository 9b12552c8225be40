// SPDX-License-Identifier: GPL-2.0
/*
 * TCP and plain HTTP probes, which run thousands of times a second.
 *
 * libcurl would more than double the CPU time of a probe, and a new socket
 * would add half. So llhttp parses the response, and sockets are pooled: a
 * probe ends with a reset, which avoids TIME-WAIT on both sides, and its socket
 * stays registered with epoll for the next probe.
 */
#include <errno.h>
#include <event2/event_struct.h>
#include <llhttp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "probe_tcp.h"

/*
 * Bounds chunk framing and trailers, which count as neither headers nor body.
 */
static constexpr size_t MAX_RESPONSE_BYTES = 16 * PROBE_MAX_BODY_BYTES;
/* The result of on_headers_complete() for a message that has no body. */
static constexpr int SKIP_BODY = 1;

/* The element of the response that the next received byte belongs to. */
enum response_element : u8 {
	ELEMENT_OTHER,
	ELEMENT_VERSION,
	ELEMENT_STATUS_PADDING, /* spaces after the one that ends the version */
	ELEMENT_CHUNK_SIZE,
	ELEMENT_CHUNK_EXTENSION, /* the rest of a chunk size's line */
};

struct tcp_socket {
	struct probe *probe; /* null while the socket is in a pool */
	struct event event;
	bool request_sent;
	enum response_element element;
	size_t bytes_received;
	llhttp_t parser; /* @parser.data points to this structure */
};

/* Index 0 is for IPv6 and index 1 for IPv4. */
static struct socket_pool {
	struct tcp_socket *sockets[PROBE_MAX_POOLED_SOCKETS / 2];
	size_t count;
} pools[2];

/* Returns nullptr for a socket that is bound to a VRF: those are not reused. */
static struct socket_pool *get_pool(const struct probe *probe)
{
	if (*probe->service->vrf)
		return nullptr;
	return &pools[ip_is_v4(&probe->peer.addr)];
}

/* The parser's callbacks return HPE_PAUSED when the response can be matched. */
static int on_headers_complete(llhttp_t *parser)
{
	struct tcp_socket *sock = parser->data;
	struct probe *probe = sock->probe;
	int status = parser->status_code;

	/* RFC 9112, 6.3: 1xx has no body, whatever the headers. */
	if (status / 100 == 1 && status != HTTP_STATUS_SWITCHING_PROTOCOLS)
		return SKIP_BODY;
	if (!status) {
		llhttp_set_error_reason(parser, "Invalid status code");
		return -1;
	}
	probe->http_status = status;
	if (status < HTTP_STATUS_OK)
		return HPE_PAUSED;
	/*
	 * 204 and 304 have no body either. If a server declares one regardless,
	 * wait for it only if the check has an expected text.
	 */
	if ((status == HTTP_STATUS_NO_CONTENT ||
	     status == HTTP_STATUS_NOT_MODIFIED) &&
	    !probe->service->check.expect.len)
		return HPE_PAUSED;
	if (parser->flags & F_CHUNKED)
		sock->element = ELEMENT_CHUNK_SIZE;
	return HPE_OK;
}

static int on_chunk_header(llhttp_t *parser)
{
	struct tcp_socket *sock = parser->data;

	sock->element = ELEMENT_OTHER;
	return HPE_OK;
}

static int on_chunk_complete(llhttp_t *parser)
{
	struct tcp_socket *sock = parser->data;

	sock->element = ELEMENT_CHUNK_SIZE;
	return HPE_OK;
}

static int on_body(llhttp_t *parser, const char *data, size_t len)
{
	const struct tcp_socket *sock = parser->data;

	return probe_append_body(sock->probe, data, len) < len ? HPE_PAUSED :
								 HPE_OK;
}

static int on_message_complete(llhttp_t *parser)
{
	struct tcp_socket *sock = parser->data;

	sock->element = ELEMENT_VERSION;
	return sock->probe->http_status ? HPE_PAUSED : HPE_OK;
}

static void init_parser(struct tcp_socket *sock)
{
	static const llhttp_settings_t settings = {
		.on_headers_complete = on_headers_complete,
		.on_chunk_header = on_chunk_header,
		.on_body = on_body,
		.on_chunk_complete = on_chunk_complete,
		.on_message_complete = on_message_complete,
	};

	llhttp_init(&sock->parser, HTTP_RESPONSE, &settings);
	/*
	 * llhttp's strict defaults prevent request smuggling through a proxy.
	 * A probe forwards nothing, and must accept what HTTP clients accept,
	 * such as lines that end in a bare LF.
	 */
	sock->parser.lenient_flags =
		LENIENT_HEADERS | LENIENT_CHUNKED_LENGTH | LENIENT_KEEP_ALIVE |
		LENIENT_TRANSFER_ENCODING | LENIENT_VERSION;
	sock->parser.data = sock;
	sock->element = ELEMENT_VERSION;
	sock->bytes_received = 0;
}

/*
 * Advances @sock->element past @byte, and returns true if llhttp must not
 * receive @byte. Even with every lenient flag, llhttp rejects extra spaces
 * before the status code, spaces after a chunk size, and irregular chunk
 * extensions. HTTP clients accept all three.
 */
static bool filter_byte(struct tcp_socket *sock, char byte)
{
	switch (sock->element) {
	case ELEMENT_VERSION:
		if (byte == ' ')
			sock->element = ELEMENT_STATUS_PADDING;
		return false;
	case ELEMENT_STATUS_PADDING:
		if (byte != ' ')
			sock->element = ELEMENT_OTHER;
		return byte == ' ';
	case ELEMENT_CHUNK_SIZE:
		if (byte == ' ' || byte == ';')
			sock->element = ELEMENT_CHUNK_EXTENSION;
		return sock->element == ELEMENT_CHUNK_EXTENSION;
	case ELEMENT_CHUNK_EXTENSION:
		if (byte == '\r')
			sock->element = ELEMENT_OTHER;
		return byte != '\r';
	case ELEMENT_OTHER:
		return false;
	}
	unreachable();
}

/*
 * Passes llhttp at most one line at a time, because the callbacks change
 * @sock->element at the end of a line.
 */
static llhttp_errno_t execute_parser(struct tcp_socket *sock, const char *data,
				     size_t len)
{
	llhttp_errno_t result = HPE_OK;

	while (len && result == HPE_OK) {
		size_t count = 1;

		if (sock->element == ELEMENT_OTHER) {
			const char *newline = memchr(data, '\n', len);

			count = newline ? (size_t)(newline + 1 - data) : len;
		}
		if (!filter_byte(sock, *data))
			result = llhttp_execute(&sock->parser, data, count);
		data += count;
		len -= count;
	}
	return result;
}

/* @len is 0 at EOF. Returns false if the probe has finished. */
static bool parse_response(struct tcp_socket *sock, const char *data,
			   size_t len)
{
	struct probe *probe = sock->probe;
	llhttp_errno_t result = len ? execute_parser(sock, data, len) :
				      llhttp_finish(&sock->parser);

	sock->bytes_received += len;
	if (result == HPE_PAUSED)
		probe_finish_response(probe);
	else if (!len)
		probe_finish_error(probe, PROBE_FAILED,
				   "closed with no complete response");
	else if (result != HPE_OK)
		probe_finish_error(probe, PROBE_FAILED, "not HTTP/1: %s",
				   llhttp_get_error_reason(&sock->parser));
	else if (sock->bytes_received > (probe->http_status ?
						 MAX_RESPONSE_BYTES :
						 PROBE_MAX_HEADER_BYTES))
		probe_finish_error(probe, PROBE_FAILED,
				   "the headers are too long");
	else
		return true;
	return false;
}

/*
 * Reads to the end of the response, even after the expected status and text: an
 * earlier reset would make the server log a write error for every probe.
 */
[[nodiscard]] static int read_response(struct tcp_socket *sock, int fd)
{
	static char data[16 << 10];
	ssize_t len;

	do {
		len = recv(fd, data, sizeof(data), 0);
	} while (len >= 0 && parse_response(sock, data, len));
	return len < 0 ? -1 : 0;
}

/*
 * Fails with EAGAIN until the handshake completes. The request always fits the
 * empty send buffer, so there is no partial write.
 */
[[nodiscard]] static int send_request(struct tcp_socket *sock, int fd)
{
	struct probe *probe = sock->probe;
	const struct check *check = &probe->service->check;
	char request[2 * CHECK_TEXT_SIZE + 128];
	int len;

	len = snprintf(request, sizeof(request),
		       "GET %s HTTP/1.1\r\n"
		       "Host: %s\r\n"
		       "User-Agent: ringlbd\r\n"
		       "Accept: */*\r\n"
		       "Connection: close\r\n\r\n",
		       check->path,
		       *check->host ? check->host :
				      endpoint_format(&probe->peer).s);
	/* A server that has already closed may have sent a response first. */
	if (send(fd, request, len, 0) < 0 && errno != EPIPE &&
	    errno != ECONNRESET)
		return -1;
	probe->waiting_for = "complete response";
	sock->request_sent = true;
	init_parser(sock);
	return 0;
}

[[nodiscard]] static int continue_http_probe(struct tcp_socket *sock, int fd,
					     short events)
{
	if (!sock->request_sent && send_request(sock, fd))
		return -1;
	return events & EV_READ ? read_response(sock, fd) : 0;
}

/*
 * A socket that is only writable is connected. A readable one has either a
 * server's banner or an error, and a second connect(2) reports which.
 */
[[nodiscard]] static int check_connected(struct tcp_socket *sock, int fd,
					 short events)
{
	if (events & EV_READ && probe_connect(sock->probe, fd))
		return -1;
	probe_finish_passed(sock->probe);
	return 0;
}

/*
 * The event is edge-triggered. Probes start from timer callbacks, so the edge
 * from a socket's previous connection arrives while the socket is in the pool.
 */
static void on_socket_event(evutil_socket_t fd, short events, void *arg)
{
	struct tcp_socket *sock = arg;
	int ret;

	if (!sock->probe)
		return;
	if (sock->probe->service->check.type == CHECK_TCP)
		ret = check_connected(sock, fd, events);
	else
		ret = continue_http_probe(sock, fd, events);
	if (ret && errno != EAGAIN && errno != EALREADY)
		probe_finish_errno(sock->probe, errno);
}

static void free_socket(struct tcp_socket *sock)
{
	event_del(&sock->event);
	close(event_get_fd(&sock->event));
	free(sock);
}

/* Returns nullptr with errno set on failure. */
static struct tcp_socket *create_socket(const struct probe *probe)
{
	int fd = probe_open_socket(probe, SOCK_STREAM);
	struct tcp_socket *sock;

	if (fd < 0)
		return nullptr;
	sock = check_alloc(malloc(sizeof(*sock)));
	event_assign(&sock->event, event_loop, fd,
		     EV_READ | EV_WRITE | EV_ET | EV_PERSIST, on_socket_event,
		     sock);
	if (!event_add(&sock->event, nullptr))
		return sock;
	free_socket(sock);
	errno = ENOSPC;
	return nullptr;
}

static int start_tcp_probe(struct probe *probe)
{
	struct socket_pool *pool = get_pool(probe);
	struct tcp_socket *sock;

	sock = pool && pool->count ? pool->sockets[--pool->count] :
				     create_socket(probe);
	if (!sock)
		return -1;
	sock->probe = probe;
	sock->request_sent = false;
	probe->state = sock;
	probe->waiting_for = "connection";
	if (probe_connect(probe, event_get_fd(&sock->event)) &&
	    errno != EINPROGRESS)
		return -1;
	return 0;
}

/*
 * connect(2) to AF_UNSPEC resets the connection and makes the socket reusable.
 */
static void stop_tcp_probe(void *state)
{
	static const struct sockaddr unspecified = { .sa_family = AF_UNSPEC };
	struct tcp_socket *sock = state;
	struct socket_pool *pool = get_pool(sock->probe);

	sock->probe = nullptr;
	if (!connect(event_get_fd(&sock->event), &unspecified,
		     sizeof(unspecified)) &&
	    pool && pool->count < ARRAY_SIZE(pool->sockets))
		pool->sockets[pool->count++] = sock;
	else
		free_socket(sock);
}

static void free_pooled_sockets(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		while (pools[i].count)
			free_socket(pools[i].sockets[--pools[i].count]);
	}
}

const struct probe_ops tcp_probe_ops = {
	.start = start_tcp_probe,
	.stop = stop_tcp_probe,
	.cleanup = free_pooled_sockets,
};
