// SPDX-License-Identifier: GPL-2.0
/* HTTPS probes, run by libcurl's multi interface in the event loop. */
#include <curl/curl.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "probe_https.h"

static constexpr long CA_CACHE_SECONDS = 60;

/* The state of one probe. */
struct transfer {
	CURL *easy;
	struct curl_slist *connect_to;
	size_t header_len;
	int fd; /* libcurl may have closed it: compare @socket_cookie */
	u64 socket_cookie;
	int socket_errno;
	char error_message[CURL_ERROR_SIZE];
};

static CURLM *multi;
static struct event *multi_timer;

static u32 get_http_status(const struct transfer *transfer)
{
	long status = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

/*
 * Called for each header line, including the empty one that ends the headers.
 */
static size_t on_header(char *line, size_t, size_t len, void *arg)
{
	struct probe *probe = arg;
	struct transfer *transfer = probe->state;

	transfer->header_len += len;
	if (transfer->header_len > PROBE_MAX_HEADER_BYTES)
		return 0;
	if (len && (*line == '\r' || *line == '\n') &&
	    get_http_status(transfer) >= 200)
		probe->http_status = get_http_status(transfer);
	return len;
}

static size_t on_body(char *data, size_t, size_t len, void *probe)
{
	return probe_append_body(probe, data, len);
}

/*
 * Returns false if the system's CA directory is unreadable or has no hashed
 * certificate name. libcurl reports that as an invalid server certificate.
 */
static bool has_system_certificates(void)
{
	const char *path = curl_version_info(CURLVERSION_NOW)->capath;
	const struct dirent *entry;
	bool found = false;
	DIR *directory;

	if (!path)
		return true; /* libcurl uses a bundle, and reports its errors */
	directory = opendir(path);
	if (!directory)
		return false;
	while (!found && (entry = readdir(directory)))
		found = !fnmatch("????????.[0-9]*", entry->d_name, 0);
	closedir(directory);
	return found;
}

static bool is_ca_error(const struct check *check, CURLcode code)
{
	return code == CURLE_SSL_CACERT_BADFILE ||
	       (code == CURLE_PEER_FAILED_VERIFICATION && !*check->ca &&
		!has_system_certificates());
}

/* The cause precedes the path, since a long reason is truncated. */
static void finish_ca_error(struct probe *probe)
{
	const char *path = probe->service->check.ca;

	probe_finish_error(probe, PROBE_INCONCLUSIVE,
			   "cannot load CAs (%s): %s",
			   *path && access(path, R_OK) ? strerror(errno) :
							 "no valid certificate",
			   *path ? path : "system CA store");
}

/* Returns true for the errors that no backend can cause. */
static bool is_local_curl_error(CURLcode code)
{
	switch (code) {
	case CURLE_BAD_FUNCTION_ARGUMENT:
	case CURLE_FAILED_INIT:
	case CURLE_NOT_BUILT_IN:
	case CURLE_SSL_ENGINE_INITFAILED:
	case CURLE_URL_MALFORMAT: /* libcurl rejects the check's host */
		return true;
	default:
		return false;
	}
}

static void finish_transfer(struct probe *probe, CURLcode code)
{
	const struct check *check = &probe->service->check;
	const struct transfer *transfer = probe->state;
	long os_errno = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &os_errno);
	if (code == CURLE_OK)
		probe->http_status = get_http_status(transfer);

	if (probe->http_status &&
	    (code == CURLE_OK || probe->body_len == PROBE_MAX_BODY_BYTES))
		probe_finish_response(probe);
	else if (code == CURLE_OK)
		probe_finish_error(probe, PROBE_FAILED, "no HTTP status");
	else if (code == CURLE_OUT_OF_MEMORY)
		probe_finish_errno(probe, ENOMEM);
	else if (is_ca_error(check, code))
		finish_ca_error(probe);
	else if (transfer->socket_errno || os_errno)
		probe_finish_errno(probe, transfer->socket_errno ?: os_errno);
	else if (transfer->header_len > PROBE_MAX_HEADER_BYTES)
		probe_finish_error(probe, PROBE_FAILED,
				   "the headers are too long");
	else
		probe_finish_error(
			probe,
			is_local_curl_error(code) ? PROBE_INCONCLUSIVE :
						    PROBE_FAILED,
			"%s",
			*transfer->error_message ? transfer->error_message :
						   curl_easy_strerror(code));
}

/* Socket and timer callback. A timer's @fd is -1, or CURL_SOCKET_TIMEOUT. */
static void on_curl_event(evutil_socket_t fd, short events, void *)
{
	int flags = (events & EV_READ ? CURL_CSELECT_IN : 0) |
		    (events & EV_WRITE ? CURL_CSELECT_OUT : 0);
	struct probe *probe;
	CURLMsg *msg;
	int count;

	curl_multi_socket_action(multi, fd, flags, &count);
	while ((msg = curl_multi_info_read(multi, &count))) {
		curl_easy_getinfo(msg->easy_handle, CURLINFO_PRIVATE, &probe);
		finish_transfer(probe, msg->data.result);
	}
}

/*
 * CURLMOPT_SOCKETFUNCTION. The event belongs to @fd, not to a transfer: libcurl
 * also calls this for its internal handles, which have no probe, and for a
 * connection that it shuts down after the transfer has been freed.
 */
static int update_socket_event(CURL *, curl_socket_t fd, int action, void *,
			       void *old_event)
{
	short events = (action & CURL_POLL_IN ? EV_READ : 0) |
		       (action & CURL_POLL_OUT ? EV_WRITE : 0);
	struct event *event = nullptr;

	if (old_event)
		event_free(old_event);
	if (action == CURL_POLL_REMOVE)
		return 0;
	if (events) {
		event = check_alloc(event_new(event_loop, fd,
					      events | EV_PERSIST,
					      on_curl_event, nullptr));
		event_add(event, nullptr);
	}
	curl_multi_assign(multi, fd, event);
	return 0;
}

/* CURLMOPT_TIMERFUNCTION */
static int update_timer(CURLM *, long timeout_ms, void *)
{
	if (timeout_ms < 0)
		event_del(multi_timer);
	else
		arm_timer(multi_timer, timeout_ms);
	return 0;
}

/* Returns the kernel's unique ID of a socket, or 0 if @fd is not a socket. */
static u64 get_socket_cookie(int fd)
{
	socklen_t len = sizeof(u64);
	u64 cookie = 0;

	getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &len);
	return cookie;
}

/* CURLOPT_OPENSOCKETFUNCTION */
static curl_socket_t open_socket(void *arg, curlsocktype,
				 struct curl_sockaddr *)
{
	struct probe *probe = arg;
	struct transfer *transfer = probe->state;
	int fd = probe_open_socket(probe, SOCK_STREAM);

	transfer->socket_errno = fd < 0 ? errno : 0;
	transfer->fd = fd;
	transfer->socket_cookie = get_socket_cookie(fd);
	return fd;
}

static void set_tls_options(CURL *easy, const struct check *check)
{
	long verify = check->verify;

	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, verify);
	curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 2 * verify);
	/* A resumed session would not detect an expired certificate. */
	curl_easy_setopt(easy, CURLOPT_SSL_SESSIONID_CACHE, 0L);
	/*
	 * With both CAINFO and CAPATH set, as by default, libcurl parses the
	 * whole bundle for each connection. With only CAINFO it caches the
	 * bundle, and with only CAPATH it reads just the issuer's certificate.
	 */
	curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, CA_CACHE_SECONDS);
	if (*check->ca) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, check->ca);
		curl_easy_setopt(easy, CURLOPT_CAPATH, (char *)nullptr);
	} else if (curl_version_info(CURLVERSION_NOW)->capath) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, (char *)nullptr);
	}
}

/*
 * The URL supplies the name for SNI, the Host header and the certificate.
 * CURLOPT_CONNECT_TO supplies the address, so that name is never resolved.
 */
static void set_request_options(struct transfer *transfer,
				const struct probe *probe)
{
	const struct check *check = &probe->service->check;
	struct text peer = endpoint_format(&probe->peer);
	char text[CHECK_TEXT_SIZE + 16];
	CURL *easy = transfer->easy;

	snprintf(text, sizeof(text), "https://%s/",
		 *check->host ? check->host : peer.s);
	curl_easy_setopt(easy, CURLOPT_URL, text);
	snprintf(text, sizeof(text), "::%s", peer.s);
	transfer->connect_to = check_alloc(curl_slist_append(nullptr, text));
	curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transfer->connect_to);
	curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
	curl_easy_setopt(easy, CURLOPT_PROXY, "");
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
	curl_easy_setopt(easy, CURLOPT_REQUEST_TARGET, check->path);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "ringlbd");
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
			 (long)CURL_HTTP_VERSION_1_1);
}

static void init_multi_handle(void)
{
	multi = check_alloc(curl_multi_init());
	multi_timer = create_timer(on_curl_event);
	curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, update_socket_event);
	curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, update_timer);
}

static int start_https_probe(struct probe *probe)
{
	struct transfer *transfer = check_alloc(calloc(1, sizeof(*transfer)));
	/* The first call also runs curl_global_init(). */
	CURL *easy = check_alloc(curl_easy_init());

	if (!multi)
		init_multi_handle();
	transfer->easy = easy;
	probe->state = transfer;
	probe->waiting_for = "complete response";

	set_request_options(transfer, probe);
	set_tls_options(easy, &probe->service->check);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, probe);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, probe);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error_message);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, probe);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, probe);
	if (curl_multi_add_handle(multi, easy) == CURLM_OK)
		return 0;
	errno = ENOMEM;
	return -1;
}

static void stop_https_probe(void *state)
{
	struct transfer *transfer = state;

	curl_multi_remove_handle(multi, transfer->easy);
	curl_easy_cleanup(transfer->easy);
	/*
	 * Newer versions of libcurl keep the socket open until the server ends
	 * the TLS session, outside the scheduler's limit on file descriptors.
	 * SHUT_RD makes libcurl read EOF and close the socket.
	 */
	if (transfer->socket_cookie &&
	    transfer->socket_cookie == get_socket_cookie(transfer->fd))
		shutdown(transfer->fd, SHUT_RD);
	curl_slist_free_all(transfer->connect_to);
	free(transfer);
}

static void free_multi_handle(void)
{
	if (!multi)
		return;
	curl_multi_cleanup(multi);
	multi = nullptr;
	event_free(multi_timer);
	curl_global_cleanup();
}

const struct probe_ops https_probe_ops = {
	.start = start_https_probe,
	.stop = stop_https_probe,
	.cleanup = free_multi_handle,
};
