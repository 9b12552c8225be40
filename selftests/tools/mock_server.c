// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: mock_server PORT
 *
 * A scripted server for health check tests. Over UDP it replies "\0pong" to
 * "ping\0" and ignores all else. Over TCP, the path of the HTTP request selects
 * the response: see send_response().
 */
#include <err.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STATUS_LINE_OK "HTTP/1.1 200 OK\r\n"

/* Forks a child that is killed when its parent exits. */
static pid_t fork_dependent(void)
{
	pid_t pid = fork();

	if (!pid)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pid;
}

/* Sends @start, then @text repeatedly until the peer closes the connection. */
static void send_repeatedly(int fd, const char *start, const char *text,
			    int interval_us)
{
	for (dprintf(fd, "%s", start); dprintf(fd, "%s", text) > 0;)
		usleep(interval_us);
}

static void send_response(int fd, const char *path)
{
	char status[5] = "", filler[8192] = "X-Filler: ";

	memset(filler + 10, 'x', 8000);
	strcat(filler, "\r\n");
	if (!strcmp(path, "/ask")) {
		/* Print an empty line, then read the status code from stdin. */
		if (write(1, "\n", 1) == 1 && read(0, status, 4) == 4)
			dprintf(fd, "HTTP/1.1 %.3s Scripted\r\n\r\n", status);
	} else if (!strcmp(path, "/trickle")) {
		send_repeatedly(fd, STATUS_LINE_OK "\r\n", "x", 100000);
	} else if (!strcmp(path, "/endless-body")) {
		send_repeatedly(fd, STATUS_LINE_OK "\r\nfine", filler, 0);
	} else if (!strcmp(path, "/endless-headers")) {
		send_repeatedly(fd, STATUS_LINE_OK, filler, 0);
	} else if (!strcmp(path, "/cut")) {
		dprintf(fd, STATUS_LINE_OK "Content-Length: 9\r\n\r\nfine");
	} else if (!strcmp(path, "/chunks")) {
		dprintf(fd, STATUS_LINE_OK "Transfer-Encoding: chunked\r\n\r\n"
					   "2\r\nfi\r\n2\r\nne\r\n0\r\n\r\n");
	} else if (!strcmp(path, "/hints")) {
		dprintf(fd, "HTTP/1.1 103 Early Hints\r\n\r\n" STATUS_LINE_OK
			    "\r\nfine");
	} else if (!strcmp(path, "/ssh")) {
		dprintf(fd, "SSH-2.0-mock_server\r\n");
	}
}

static void serve_tcp(int listener)
{
	for (;;) {
		int fd = accept(listener, nullptr, nullptr);
		char request[1024] = "", path[64];

		if (!fork_dependent()) {
			if (read(fd, request, sizeof(request) - 1) > 0 &&
			    sscanf(request, "GET %63s", path) == 1)
				send_response(fd, path);
			exit(0);
		}
		close(fd);
	}
}

static void serve_udp(int fd)
{
	for (;;) {
		struct sockaddr_in6 peer;
		socklen_t len = sizeof(peer);
		char request[64];

		if (recvfrom(fd, request, sizeof(request), 0, &peer, &len) ==
			    5 &&
		    !memcmp(request, "ping", 5))
			sendto(fd, "\0pong", 5, 0, &peer, len);
	}
}

static int open_server_socket(int type, int port)
{
	struct sockaddr_in6 addr = { AF_INET6, htons(port) };
	int fd = socket(AF_INET6, type, 0);

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, &addr, sizeof(addr)) ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN)))
		err(1, "port %d", port);
	return fd;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(1, "usage: mock_server PORT");
	signal(SIGCHLD, SIG_IGN);
	if (!fork_dependent())
		serve_udp(open_server_socket(SOCK_DGRAM, atoi(argv[1])));
	serve_tcp(open_server_socket(SOCK_STREAM, atoi(argv[1])));
}
