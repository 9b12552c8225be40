// SPDX-License-Identifier: GPL-2.0
/*
 * UDP probes. Each opens a new socket, so that a late reply to an earlier probe
 * cannot reach it.
 */
#include <errno.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "probe_udp.h"

static void on_readable(evutil_socket_t fd, short, void *probe)
{
	static char reply[UINT16_MAX];
	ssize_t len = recv(fd, reply, sizeof(reply), 0);

	if (len >= 0) {
		probe_append_body(probe, reply, len);
		probe_finish_response(probe);
	} else if (errno != EAGAIN) {
		probe_finish_errno(probe, errno);
	}
}

static int start_udp_probe(struct probe *probe)
{
	const struct bytes *request = &probe->service->check.send;
	int fd = probe_open_socket(probe, SOCK_DGRAM);

	if (fd < 0)
		return -1;
	probe->state = check_alloc(event_new(
		event_loop, fd, EV_READ | EV_PERSIST, on_readable, probe));
	probe->waiting_for = "reply";
	if (probe_connect(probe, fd) ||
	    send(fd, request->data, request->len, 0) < 0)
		return -1;
	return event_add(probe->state, nullptr);
}

static void stop_udp_probe(void *event)
{
	int fd = event_get_fd(event);

	event_free(event);
	close(fd);
}

const struct probe_ops udp_probe_ops = {
	.start = start_udp_probe,
	.stop = stop_udp_probe,
};
