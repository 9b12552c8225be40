/* SPDX-License-Identifier: GPL-2.0 */
/* The options, sockets and verified byte streams of the traffic tool. */
#ifndef TRAFFIC_SOCKET_H
#define TRAFFIC_SOCKET_H

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

constexpr int EXIT_USAGE = 2;
constexpr int64_t NO_DEADLINE = INT64_MAX;
constexpr int TICK_MS = 20;
constexpr int MAX_EVENTS = 256;
constexpr int MAX_DATAGRAM = 65535;
constexpr int NAME_LEN = 56;

/* The pattern's length: a prime, so that shifted data does not match. */
constexpr int PATTERN_LEN = 65537;

/* The command line options; traffic.c describes them. */
extern struct traffic_options {
	const char *netns, *dev, *from, *style, *df;
	long count, parallel, up, down, size, rounds, segments, interval;
	long timeout, lifetime, ttl, no_checksum, verbose;
} opt;

/*
 * A server sends this first on a connection, and at the start of each reply
 * datagram.
 */
struct server_info {
	char id[16];
	char peer[NAME_LEN];
	char local[NAME_LEN];
};

/*
 * A client sends this, then @up bytes. The server sends a response of @down
 * bytes @repeat times, and waits @delay milliseconds before each.
 */
struct request {
	uint32_t up, down, repeat, delay;
};

/* Each direction of a connection carries the pattern, repeated. */
struct stream {
	int fd;
	size_t sent, received;
	size_t to_send, to_receive;
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Holds the pattern twice, so that PATTERN_LEN bytes follow any offset. */
extern char pattern[2 * PATTERN_LEN];
extern int epoll_fd;

void pattern_init(void);
int64_t get_monotonic_ms(void);
long check_result(long result, const char *context);
void *checked_calloc(size_t count, size_t size);
/* Parses ADDR:PORT, [ADDR]:PORT, or PORT for the wildcard address. */
union address address_parse(const char *text);
void address_format(char name[NAME_LEN], const union address *address);
union address socket_get_address(int fd);
void socket_set_option(int fd, int level, int name, int value);
int socket_open(const union address *address, int type);
void watch_fd(int fd, uint32_t events, void *user_data);

/*
 * The functions below return 0 when complete, -EAGAIN if the socket would
 * block, -ENODATA at the end of the stream, -EBADMSG if the data differs from
 * the pattern, or the socket's negative errno.
 */
int receive_record(int fd, void *record, size_t size, size_t *received_len);
int stream_receive(struct stream *s);
int stream_send(struct stream *s);

#endif /* TRAFFIC_SOCKET_H */
