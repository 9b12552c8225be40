// SPDX-License-Identifier: GPL-2.0
/*
 * A minimal HTTP server with one request per connection. libevent's evhttp has
 * no connection limit, so clients could exhaust the file descriptors that
 * probes need. Here a connection over the limit evicts the oldest one that
 * has no streamed response.
 *
 * /ready is always served on DEFAULT_ADDRESS, where ringlb-ready polls it.
 * If --metrics does not cover that address, a second listener serves only /ready.
 */
#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <stdio.h>
#include <sys/queue.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "lib/util/sockaddr.h"
#include "server.h"

static constexpr u32 MAX_CONNECTIONS = 32;
static constexpr size_t MAX_REQUEST_BYTES = 8192;
/* Fewer than MAX_CONNECTIONS, so that /ready can always be accepted. */
static constexpr u32 MAX_STREAMS = 16;
static constexpr int IDLE_TIMEOUT_SECONDS = 30;
static constexpr char DEFAULT_ADDRESS[] = "127.0.0.1:9654";
static constexpr char READY_PATH[] = "/ready";

struct connection {
	TAILQ_ENTRY(connection) node;
	struct bufferevent *socket;
	bool ready_only; /* accepted by @ready_listener */
	bool omit_body; /* the method is HEAD */
	bool chunked; /* the client accepts chunked encoding */
	const struct http_route *route;
	struct http_stream *stream; /* null unless parts of the body remain */
};

/* Oldest first. */
static TAILQ_HEAD(,
		  connection) connections = TAILQ_HEAD_INITIALIZER(connections);
static u32 nr_connections, nr_streams;
static struct evconnlistener *metrics_listener, *ready_listener;
static struct event *ready_listener_timer;
static const char *listen_address = DEFAULT_ADDRESS;
static struct ringlb_endpoint metrics_endpoint; /* zero if "off" */

static void destroy_stream(struct connection *connection)
{
	if (!connection->stream)
		return;
	connection->stream->destroy(connection->stream);
	connection->stream = nullptr;
	nr_streams--;
}

static void close_connection(struct connection *connection)
{
	destroy_stream(connection);
	TAILQ_REMOVE(&connections, connection, node);
	nr_connections--;
	bufferevent_free(connection->socket);
	free(connection);
}

/* The last chunk lets a client distinguish a whole body from a truncated one. */
static void write_next_part(struct connection *connection)
{
	struct evbuffer *out = bufferevent_get_output(connection->socket);
	struct evbuffer *part = check_alloc(evbuffer_new());
	struct http_stream *stream = connection->stream;
	bool has_more;

	do {
		has_more = stream->write_part(stream, part);
	} while (has_more && !evbuffer_get_length(part));
	if (connection->chunked && evbuffer_get_length(part)) {
		evbuffer_add_printf(out, "%zx\r\n", evbuffer_get_length(part));
		evbuffer_add_printf(part, "\r\n");
	}
	if (connection->chunked && !has_more)
		evbuffer_add_printf(part, "0\r\n\r\n");
	evbuffer_add_buffer(out, part);
	evbuffer_free(part);
	if (!has_more)
		destroy_stream(connection);
}

/* Runs at most once in each iteration of the event loop. */
static void on_output_sent(struct bufferevent *socket, void *arg)
{
	struct connection *connection = arg;

	if (connection->stream && !connection->omit_body)
		write_next_part(connection);
	if (!evbuffer_get_length(bufferevent_get_output(socket)))
		close_connection(connection);
}

/* Called on EOF, an error or a timeout. */
static void on_socket_event(struct bufferevent *, short, void *connection)
{
	close_connection(connection);
}

static const char *get_reason_phrase(int status)
{
	switch (status) {
	case 200:
		return "OK";
	case 400:
		return "Bad Request";
	case 404:
		return "Not Found";
	case 405:
		return "Method Not Allowed";
	case 503:
		return "Service Unavailable";
	default:
		return "Error";
	}
}

static const struct http_route *find_route(const char *path)
{
	for_each_subsystem(subsystem) {
		for (auto route = subsystem->routes; route && route->path;
		     route++) {
			size_t len = strlen(route->path);

			if (!strncmp(path, route->path, len) &&
			    (!path[len] || route->path[len - 1] == '/'))
				return route;
		}
	}
	return nullptr;
}

/* Omits the empty line, so that the caller can add the body's framing. */
static struct evbuffer *write_headers(struct connection *connection, int status)
{
	struct evbuffer *out = bufferevent_get_output(connection->socket);

	bufferevent_setcb(connection->socket, nullptr, on_output_sent,
			  on_socket_event, connection);
	evbuffer_add_printf(out,
			    "HTTP/1.1 %d %s\r\n"
			    "Allow: GET, HEAD\r\n"
			    "Connection: close\r\n"
			    "Content-Type: %s\r\n",
			    status, get_reason_phrase(status),
			    connection->route && status == 200 ?
				    connection->route->content_type :
				    CONTENT_TYPE_TEXT);
	return out;
}

void http_stream_start(struct http_stream *stream, int status)
{
	struct connection *connection = stream->connection;

	evbuffer_add_printf(
		write_headers(connection, status), "%s\r\n",
		connection->chunked ? "Transfer-Encoding: chunked\r\n" : "");
}

/* @request_line is null if the request exceeds MAX_REQUEST_BYTES. */
static void handle_request(struct connection *connection,
			   const char *request_line)
{
	char method[8] = "", path[256], minor_version = '0';
	const struct http_route *route = nullptr;
	struct evbuffer *body, *out;
	int status = 404;

	if (!request_line || sscanf(request_line, "%7s %255s HTTP/1.%c", method,
				    path, &minor_version) != 3) {
		status = 400;
	} else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
		status = 405;
	} else {
		*strchrnul(path, '?') = '\0';
		if (!connection->ready_only ||
		    !strncmp(path, READY_PATH, strlen(READY_PATH)))
			route = find_route(path);
	}
	connection->route = route;
	connection->omit_body = !strcmp(method, "HEAD");
	connection->chunked = minor_version != '0';
	if (route && route->open_stream && nr_streams < MAX_STREAMS) {
		nr_streams++;
		connection->stream = route->open_stream();
		connection->stream->connection = connection;
		return;
	}

	body = check_alloc(evbuffer_new());
	if (!route) {
		evbuffer_add_printf(
			body, "%s: GET %s/ready\n", get_reason_phrase(status),
			connection->ready_only ? "" : "/metrics or ");
	} else if (route->open_stream) {
		status = 503;
		evbuffer_add_printf(body,
				    "%u requests for %s are in progress\n",
				    MAX_STREAMS, route->path);
	} else {
		status = route->handle_get(path + strlen(route->path), body);
	}
	out = write_headers(connection, status);
	evbuffer_add_printf(out, "Content-Length: %zu\r\n\r\n",
			    evbuffer_get_length(body));
	if (!connection->omit_body)
		evbuffer_add_buffer(out, body);
	evbuffer_free(body);
}

/* Responds once the empty line after the request's headers has arrived. */
static void on_request_data(struct bufferevent *socket, void *arg)
{
	struct connection *connection = arg;
	struct evbuffer *in = bufferevent_get_input(socket);
	char *request_line = nullptr;

	if (evbuffer_search(in, "\n\r\n", 3, nullptr).pos >= 0 ||
	    evbuffer_search(in, "\n\n", 2, nullptr).pos >= 0)
		request_line = evbuffer_readln(in, nullptr, EVBUFFER_EOL_CRLF);
	else if (evbuffer_get_length(in) < MAX_REQUEST_BYTES)
		return;
	bufferevent_disable(socket, EV_READ);
	handle_request(connection, request_line);
	free(request_line);
}

/*
 * Closes the descriptor directly: bufferevent_free() would defer that until the
 * listener has accepted every pending connection.
 */
static void evict_oldest_connection(void)
{
	struct connection *oldest = TAILQ_FIRST(&connections);
	int fd;

	while (oldest->stream)
		oldest = TAILQ_NEXT(oldest, node);
	fd = bufferevent_getfd(oldest->socket);
	bufferevent_setfd(oldest->socket, -1);
	close(fd);
	close_connection(oldest);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd,
		      struct sockaddr *, int, void *)
{
	static const struct timeval timeout = { IDLE_TIMEOUT_SECONDS, 0 };
	struct connection *connection =
		check_alloc(calloc(1, sizeof(*connection)));
	struct bufferevent *socket;

	if (nr_connections == MAX_CONNECTIONS)
		evict_oldest_connection();
	socket = check_alloc(
		bufferevent_socket_new(event_loop, fd, BEV_OPT_CLOSE_ON_FREE));
	connection->socket = socket;
	connection->ready_only = listener == ready_listener;
	TAILQ_INSERT_TAIL(&connections, connection, node);
	nr_connections++;
	bufferevent_setcb(socket, on_request_data, nullptr, on_socket_event,
			  connection);
	bufferevent_setwatermark(socket, EV_READ, 0, MAX_REQUEST_BYTES);
	bufferevent_set_max_single_write(socket, 1 << 20);
	bufferevent_set_timeouts(socket, &timeout, &timeout);
	bufferevent_enable(socket, EV_READ);
}

/* Returns nullptr with errno set on failure. */
static struct evconnlistener *
open_listener(const struct ringlb_endpoint *endpoint)
{
	struct sockaddr_storage addr;
	socklen_t addr_len = endpoint_to_sockaddr(endpoint, &addr);

	return evconnlistener_new_bind(event_loop, on_accept, nullptr,
				       LEV_OPT_CLOSE_ON_FREE |
					       LEV_OPT_CLOSE_ON_EXEC |
					       LEV_OPT_REUSEABLE,
				       -1, (struct sockaddr *)&addr, addr_len);
}

static bool metrics_listener_covers(const struct ringlb_endpoint *endpoint)
{
	const struct in6_addr *ip = &metrics_endpoint.addr;
	bool is_wildcard = ip_is_v4(ip) ? !ip->s6_addr32[3] :
					  IN6_IS_ADDR_UNSPECIFIED(ip);

	return is_wildcard ? metrics_endpoint.port == endpoint->port :
			     !ringlb_endpoint_cmp(&metrics_endpoint, endpoint);
}

/*
 * Runs from the event loop, so that an instance that fails to start reports
 * only that failure. An error here is not fatal: --metrics may have been set
 * because another program has the port.
 */
static void open_ready_listener(evutil_socket_t, short, void *)
{
	struct ringlb_endpoint endpoint;
	struct error err;

	if (endpoint_parse(DEFAULT_ADDRESS, &endpoint, &err))
		abort();
	ready_listener = open_listener(&endpoint);
	if (!ready_listener && !metrics_listener_covers(&endpoint))
		log_line(LOG_WARNING, "cannot serve %s on %s: %s", READY_PATH,
			 DEFAULT_ADDRESS, strerror(errno));
}

static int start_server(struct error *err)
{
	ready_listener_timer = create_timer(open_ready_listener);
	arm_timer(ready_listener_timer, 0);
	if (!strcmp(listen_address, "off"))
		return 0;
	if (endpoint_parse(listen_address, &metrics_endpoint, err))
		return error_prefix(err, "--metrics");
	if (!metrics_endpoint.port)
		return error_set_input(err, "--metrics: %s needs a port",
				       listen_address);
	metrics_listener = open_listener(&metrics_endpoint);
	if (!metrics_listener)
		return error_set_errno(err, errno, "cannot listen on %s",
				       listen_address);
	return 0;
}

static void stop_server(void)
{
	struct connection *connection, *next;

	for (connection = TAILQ_FIRST(&connections); connection;
	     connection = next) {
		next = TAILQ_NEXT(connection, node);
		close_connection(connection);
	}
	event_free(ready_listener_timer);
	if (ready_listener)
		evconnlistener_free(ready_listener);
	if (metrics_listener)
		evconnlistener_free(metrics_listener);
}

static const struct command_option options[] = {
	{ "metrics", "ADDR:PORT|off",
	  "where to serve /metrics; /ready is also on loopback",
	  &listen_address },
	{},
};

const struct subsystem http_subsystem = {
	.options = options,
	.start = start_server,
	.stop = stop_server,
};
