// SPDX-License-Identifier: GPL-2.0
/* Sockets, response matching and completion, for probes of every check type. */
#include <ctype.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "lib/util/sockaddr.h"
#include "probe.h"

void probe_cancel(struct probe *probe)
{
	if (probe->state)
		probe->ops->stop(probe->state);
	free(probe->body);
	probe->state = nullptr;
	probe->http_status = 0;
	probe->body = nullptr;
	probe->body_len = 0;
}

int probe_open_socket(const struct probe *probe, int type)
{
	int family = ip_is_v4(&probe->peer.addr) ? AF_INET : AF_INET6;
	int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const char *vrf = probe->service->vrf;

	if (fd < 0)
		return -1;
	if (*vrf &&
	    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, vrf, strlen(vrf))) {
		close(fd);
		errno = ENODEV;
		return -1;
	}
	/*
	 * On a client, this delays the handshake's final ACK until data is
	 * sent.
	 */
	if (type == SOCK_STREAM)
		setsockopt(fd, SOL_TCP, TCP_DEFER_ACCEPT, &(int){ 1 },
			   sizeof(int));
	return fd;
}

int probe_connect(const struct probe *probe, int fd)
{
	struct sockaddr_storage addr;
	socklen_t addr_len = endpoint_to_sockaddr(&probe->peer, &addr);

	return connect(fd, (struct sockaddr *)&addr, addr_len);
}

size_t probe_append_body(struct probe *probe, const void *data, size_t len)
{
	size_t offset = probe->body_len;

	if (len > PROBE_MAX_BODY_BYTES - offset)
		len = PROBE_MAX_BODY_BYTES - offset;
	if (len && probe->service->check.expect.len) {
		probe->body = check_alloc(realloc(probe->body, offset + len));
		memcpy(probe->body + offset, data, len);
	}
	probe->body_len += len;
	return len;
}

static void finish_probe(struct probe *probe, enum probe_result result,
			 const char *reason)
{
	probe_cancel(probe);
	probe->on_done(probe, result, reason);
}

void probe_finish_passed(struct probe *probe)
{
	finish_probe(probe, PROBE_PASSED, "");
}

static bool has_wrong_status(const struct probe *probe)
{
	u32 expected = probe->service->check.status;
	u32 actual = probe->http_status;

	return actual && (expected ? actual != expected : actual / 100 != 2);
}

static bool has_expected_text(const struct probe *probe)
{
	const struct bytes *expected = &probe->service->check.expect;

	return !expected->len ||
	       (probe->body && memmem(probe->body, probe->body_len,
				      expected->data, expected->len));
}

void probe_finish_response(struct probe *probe)
{
	char reason[RINGLB_REASON_SIZE];

	if (has_wrong_status(probe)) {
		snprintf(reason, sizeof(reason), "HTTP status %u",
			 probe->http_status);
		finish_probe(probe, PROBE_FAILED, reason);
	} else if (!has_expected_text(probe)) {
		finish_probe(probe, PROBE_FAILED,
			     "the reply lacks the expected text");
	} else {
		probe_finish_passed(probe);
	}
}

void probe_finish_error(struct probe *probe, enum probe_result result,
			const char *fmt, ...)
{
	char reason[RINGLB_REASON_SIZE];
	va_list args;

	if (probe->http_status &&
	    (has_wrong_status(probe) || has_expected_text(probe))) {
		probe_finish_response(probe);
		return;
	}
	va_start(args, fmt);
	vsnprintf(reason, sizeof(reason), fmt, args);
	va_end(args);
	/* @reason may quote the backend, or end within a UTF-8 sequence. */
	for (char *c = reason; *c; c++)
		*c = isprint((u8)*c) ? *c : '?';
	finish_probe(probe, result, reason);
}

static bool is_local_error(int code)
{
	switch (code) {
	case EADDRINUSE:
	case EADDRNOTAVAIL:
	case EAGAIN: /* these three: no free source port */
	case EAFNOSUPPORT: /* IPv6 is disabled */
	case EMFILE:
	case ENFILE:
	case ENOBUFS:
	case ENODEV: /* the VRF does not exist */
	case ENOMEM:
	case ENOSPC: /* fs.epoll.max_user_watches */
	case EPERM: /* the gateway's firewall or a cgroup's BPF program */
		return true;
	default:
		return false;
	}
}

void probe_finish_errno(struct probe *probe, int code)
{
	const char *text = strerror(code);

	probe_finish_error(
		probe, is_local_error(code) ? PROBE_INCONCLUSIVE : PROBE_FAILED,
		"%c%s", tolower(text[0]), text + 1);
}
