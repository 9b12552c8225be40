/* SPDX-License-Identifier: GPL-2.0 */
/* The subsystem that serves every subsystem's HTTP routes. */
#ifndef _RINGLBD_HTTP_SERVER_H
#define _RINGLBD_HTTP_SERVER_H

#include "daemon/core/subsystem.h"

#define CONTENT_TYPE_TEXT "text/plain; charset=utf-8"

/* A response whose body is produced in parts, as fast as the client reads. */
struct http_stream {
	/* Appends a part of bounded size. Returns true if more parts remain. */
	bool (*write_part)(struct http_stream *stream, struct evbuffer *out);
	/* Called when the connection closes, even before http_stream_start(). */
	void (*destroy)(struct http_stream *stream);

	struct connection *connection; /* private to the server */
};

/*
 * Sends the headers. Call it once, after http_route.open_stream() has returned.
 * It calls none of @stream's functions.
 */
void http_stream_start(struct http_stream *stream, int status);

extern const struct subsystem http_subsystem;

#endif /* _RINGLBD_HTTP_SERVER_H */
