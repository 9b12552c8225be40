// SPDX-License-Identifier: GPL-2.0
/*
 * Runs ringlbd's HTTP and HTTPS probes against a mock server on loopback. The
 * Makefile builds this file twice: with the system's libcurl, and with the
 * newest one and LATEST_LIBCURL defined.
 */
#include <assert.h>
#include <curl/curl.h>
#include <fnmatch.h>
#include <glob.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/prctl.h>

#include "kselftest_harness.h"

#undef __printf /* the library has its own */
#include "daemon/core/loop.h"
#include "daemon/health/probe_types.h"
#include "lib/util/clock.h"

#define STATUS_200 "HTTP/1.1 200 OK\r\n"
#define STATUS_204 "HTTP/1.1 204 No Content\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"

/* What the server does after it has sent the response. */
enum server_action {
	SERVER_CLOSE,
	SERVER_RESET,
	SERVER_KEEP_OPEN,
	SERVER_REPEAT_HEADER, /* sends header lines until the client closes */
};

struct exchange {
	const char *response;
	enum server_action action;
	const char *expected_text; /* the check's "expect", or nullptr */
	const char *expected_reason; /* an fnmatch(3) pattern; nullptr: pass */
};

struct probe_run {
	struct probe probe;
	bool done, timed_out;
	enum probe_result result;
	char reason[RINGLB_REASON_SIZE];
};

static SSL_CTX *create_tls_context(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *certificate = X509_new();

	X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN",
				   MBSTRING_ASC, (u8 *)"web.example", -1, -1,
				   0);
	X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
	X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
	X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
	X509_set_pubkey(certificate, key);
	X509_sign(certificate, key, EVP_sha256());
	SSL_CTX_use_certificate(context, certificate);
	SSL_CTX_use_PrivateKey(context, key);
	assert(SSL_CTX_check_private_key(context));
	return context;
}

/* @tls_context is nullptr for plain HTTP. */
static void serve_connection(int fd, SSL_CTX *tls_context,
			     const struct exchange *exchange)
{
	BIO *stream = BIO_new_socket(fd, BIO_NOCLOSE);
	char request[1024];

	if (tls_context)
		stream = BIO_push(BIO_new_ssl(tls_context, false), stream);
	BIO_read(stream, request, sizeof(request));
	BIO_puts(stream, exchange->response);

	switch (exchange->action) {
	case SERVER_CLOSE:
		BIO_ssl_shutdown(stream);
		break;
	case SERVER_RESET:
		setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
		break;
	case SERVER_KEEP_OPEN:
		return;
	case SERVER_REPEAT_HEADER:
		while (BIO_printf(stream, "X-Filler: %01000d\r\n", 0) > 0)
			;
		break;
	}
	close(fd);
}

/* Forks a server for @service's check type, and stores its address in @peer. */
static pid_t start_server(const struct service *service,
			  const struct exchange *exchange,
			  struct ringlb_endpoint *peer)
{
	struct sockaddr_in addr = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t addr_len = sizeof(addr);
	SSL_CTX *tls_context = nullptr;
	pid_t pid;

	if (bind(listener, (struct sockaddr *)&addr, addr_len) ||
	    getsockname(listener, (struct sockaddr *)&addr, &addr_len) ||
	    listen(listener, SOMAXCONN))
		abort();
	*peer = (struct ringlb_endpoint){ ip_from_bytes(&addr.sin_addr, 4),
					  addr.sin_port };
	pid = fork();
	assert(pid >= 0);
	if (pid) {
		close(listener);
		return pid;
	}

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (service->check.type == CHECK_HTTPS)
		tls_context = create_tls_context();
	/* TCP_NODELAY is inherited, and a reset discards unsent data. */
	setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 },
		   sizeof(int));
	for (;;)
		serve_connection(accept(listener, nullptr, nullptr),
				 tls_context, exchange);
}

static void stop_server(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, nullptr, 0);
}

static void on_probe_done(struct probe *probe, enum probe_result result,
			  const char *reason)
{
	struct probe_run *run = (struct probe_run *)probe;

	run->done = true;
	run->result = result;
	snprintf(run->reason, sizeof(run->reason), "%s", reason);
}

static void poll_events(void)
{
	event_base_loop(event_loop, EVLOOP_NONBLOCK);
	usleep(1000);
}

static void start_probe(struct probe_run *run, const struct service *service,
			struct ringlb_endpoint peer)
{
	/* Like the scheduler, start only after pending events are handled. */
	poll_events();
	*run = (struct probe_run){
		.probe = { .service = service,
			   .peer = peer,
			   .on_done = on_probe_done },
	};
	probe_start(&run->probe);
}

static void wait_for_probe(struct probe_run *run, u32 timeout_ms)
{
	u64 deadline = get_monotonic_ms() + timeout_ms;

	while (!run->done && get_monotonic_ms() < deadline)
		poll_events();
	run->timed_out = !run->done;
	if (run->timed_out)
		probe_finish_error(&run->probe, PROBE_FAILED, "timed out");
}

static size_t count_open_files(void)
{
	glob_t paths;
	size_t count;

	if (glob("/proc/self/fd/*", 0, nullptr, &paths))
		abort();
	count = paths.gl_pathc;
	globfree(&paths);
	return count;
}

FIXTURE(probe)
{
	struct service service;
};

FIXTURE_VARIANT(probe)
{
	enum check_type type;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(probe, https) { CHECK_HTTPS };
#ifndef LATEST_LIBCURL
FIXTURE_VARIANT_ADD(probe, http) { CHECK_HTTP };
#endif
/* clang-format on */

static void init_test(struct service *service, enum check_type type)
{
	signal(SIGPIPE, SIG_IGN);
	event_loop = event_base_new();
	check_init(&service->check);
	service->check.type = type;
	service->check.verify = false;
}

FIXTURE_SETUP(probe)
{
	init_test(&self->service, variant->type);
}

FIXTURE_TEARDOWN(probe)
{
}

/* Probes a server for each of @exchanges, and compares the results. */
static void check_exchanges(struct __test_metadata *_metadata,
			    struct service *service,
			    const struct exchange *exchanges, size_t count,
			    bool expect_timeout)
{
	struct bytes *expect = &service->check.expect;

	for (size_t i = 0; i < count; i++) {
		const struct exchange *exchange = &exchanges[i];
		const char *pattern = exchange->expected_reason;
		struct ringlb_endpoint peer;
		pid_t server = start_server(service, exchange, &peer);
		struct probe_run run;

		expect->len = sprintf(expect->data, "%s",
				      exchange->expected_text ?: "");
		start_probe(&run, service, peer);
		wait_for_probe(&run, expect_timeout ? 2000 : 10000);
		EXPECT_EQ(run.timed_out, expect_timeout);
		EXPECT_EQ(run.result, pattern ? PROBE_FAILED : PROBE_PASSED)
		TH_LOG("exchange %zu: reason \"%s\"", i, run.reason);
		EXPECT_EQ(fnmatch(pattern ?: "", run.reason, FNM_EXTMATCH), 0)
		TH_LOG("exchange %zu: reason \"%s\"", i, run.reason);
		stop_server(server);
	}
	probe_cleanup_all();
}

TEST_F(probe, status_and_text_decide_the_result)
{
	static const struct exchange exchanges[] = {
		{ STATUS_200 "\r\nfine", SERVER_CLOSE, "fine" },
		{ STATUS_200 "Content-Length: 4\r\n\r\nfine", SERVER_KEEP_OPEN,
		  "fine" },
		{ STATUS_200 "Transfer-Encoding: chunked\r\n\r\n"
			     "2\r\nfi\r\n2\r\nne\r\n0\r\n\r\n",
		  SERVER_KEEP_OPEN, "fine" },
		{ "HTTP/1.1 103 Early Hints\r\n\r\n" STATUS_200 "\r\nfine",
		  SERVER_CLOSE, "fine" },
		{ "HTTP/1.0 200 OK\nServer: sh\n\nfine\n", SERVER_CLOSE,
		  "fine" },
		{ "HTTP/1.1 200\r\n\r\n", SERVER_CLOSE },
		{ "HTTP/1.1 200\n\nfine", SERVER_CLOSE, "fine" },
		{ "HTTP/1.1 200 OK\nA:\nConnection: close\nContent-Length: 4\n\nf\n\ne",
		  SERVER_KEEP_OPEN, "f\n\ne" },
		{ STATUS_200 "Server: sh\r\n\nfine", SERVER_CLOSE, "fine" },
		{ STATUS_200 "Server: \x01\r\n\r\n", SERVER_CLOSE },
		{ STATUS_200 "\r\nfine", SERVER_REPEAT_HEADER, "fine" },
		{ STATUS_200 "\r\nfine", SERVER_CLOSE, "well",
		  "*expected text" },
		{ "HTTP/1.1 503 Busy\r\n\r\n", SERVER_CLOSE, nullptr,
		  "HTTP status 503" },
		{ STATUS_200, SERVER_REPEAT_HEADER, nullptr, "*too long" },
		{ "SSH-2.0-mock\r\n", SERVER_CLOSE, nullptr, "*HTTP/*" },
		{ "", SERVER_CLOSE, nullptr, "?*" },
	};

	check_exchanges(_metadata, &self->service, exchanges,
			ARRAY_SIZE(exchanges), false);
}

/* Each of these responses has the status and the text, but ends irregularly. */
TEST_F(probe, status_and_text_suffice)
{
	static const struct exchange exchanges[] = {
		{ STATUS_204 "Content-Length: 7\r\n\r\n", SERVER_CLOSE },
		{ STATUS_204 "Content-Length: 7\r\n\r\n", SERVER_KEEP_OPEN },
		{ STATUS_204 CHUNKED "\r\n", SERVER_KEEP_OPEN },
		{ STATUS_200 "Content-Length: 9\r\n\r\nfine", SERVER_CLOSE,
		  "fine" },
		{ STATUS_200 CHUNKED "\r\n4\r\nfine\r\n", SERVER_CLOSE,
		  "fine" },
		{ "HTTP/1.1 103 Early Hints\r\nConnection: close\r\n\r\n" STATUS_200
		  "\r\nfine",
		  SERVER_CLOSE, "fine" },
	};

	check_exchanges(_metadata, &self->service, exchanges,
			ARRAY_SIZE(exchanges), false);
}

TEST_F(probe, a_truncated_response_needs_status_and_text)
{
	static const struct exchange exchanges[] = {
		{ STATUS_200 "Content-Length: 9\r\n\r\nfi", SERVER_CLOSE,
		  "fine", "*@(closed|missing)*" },
		{ "HTTP/1.1 103 Early Hints\r\n\r\n", SERVER_CLOSE, nullptr,
		  "?*" },
		{ STATUS_204 "\r\nfine", SERVER_CLOSE, "fine",
		  "*expected text" },
		{ "HTTP/1.1 000 None\r\n\r\n", SERVER_CLOSE, nullptr, "?*" },
	};

	check_exchanges(_metadata, &self->service, exchanges,
			ARRAY_SIZE(exchanges), false);
}

TEST_F(probe, a_timeout_uses_the_partial_response)
{
	static const struct exchange exchanges[] = {
		{ STATUS_200 "Content-Length: 9\r\n\r\nfine", SERVER_KEEP_OPEN,
		  "fine" },
		{ STATUS_200 "Content-Length: 9\r\n\r\nfi", SERVER_KEEP_OPEN,
		  "fine", "timed out" },
		{ STATUS_200, SERVER_KEEP_OPEN, nullptr, "timed out" },
	};

	check_exchanges(_metadata, &self->service, exchanges,
			ARRAY_SIZE(exchanges), true);
}

/*
 * Newer versions of libcurl shut a TLS connection down after its transfer has
 * ended, on an internal handle. This server never completes the shutdown.
 */
TEST_F(probe, concurrent_and_cancelled_probes_release_their_sockets)
{
	static const struct exchange exchange = { STATUS_200
						  "Content-Length: 0\r\n\r\n",
						  SERVER_KEEP_OPEN };
	struct ringlb_endpoint peer;
	pid_t server = start_server(&self->service, &exchange, &peer);
	size_t files_before = count_open_files();
	struct probe_run runs[24];

	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		start_probe(&runs[i], &self->service, peer);
		if (i % 3 == 0) {
			if (i % 2)
				poll_events();
			probe_cancel(&runs[i].probe);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		if (i % 3 == 0)
			continue;
		wait_for_probe(&runs[i], 10000);
		EXPECT_STREQ(runs[i].reason, "");
	}

	/* The library keeps a few descriptors; plain HTTP pools its sockets. */
	if (variant->type == CHECK_HTTPS) {
		u64 deadline = get_monotonic_ms() + 10000;

		while (count_open_files() > files_before + 4 &&
		       get_monotonic_ms() < deadline)
			poll_events();
		EXPECT_LE(count_open_files(), files_before + 4);
	}
	probe_cleanup_all();
	EXPECT_EQ(count_open_files(), files_before);
	EXPECT_EQ(event_base_get_num_events(event_loop, EVENT_BASE_COUNT_ADDED),
		  0);
	stop_server(server);
}

TEST_F(probe, a_closed_port_fails)
{
	struct ringlb_endpoint peer;
	struct probe_run run;

	stop_server(start_server(&self->service, nullptr, &peer));
	start_probe(&run, &self->service, peer);
	wait_for_probe(&run, 10000);
	EXPECT_EQ(run.result, PROBE_FAILED);
	EXPECT_STREQ(run.reason, "connection refused");
}

TEST(an_unusable_ca_file_or_host_is_inconclusive)
{
	static const struct exchange exchange = { STATUS_200 "\r\n",
						  SERVER_CLOSE };
	static const struct {
		const char *ca, *host, *expected_reason;
	} cases[] = {
		{ "/missing/ca.pem", "", "*No such file*/missing/ca.pem" },
		{ "/dev/null", "", "*no valid certificate*/dev/null" },
		{ "/", "", "*no valid certificate*/" },
		{ "", "web.example:port", "*@(URL|ort number)*" },
	};
	struct service service = {};
	struct ringlb_endpoint peer;
	struct probe_run run;
	pid_t server;

	init_test(&service, CHECK_HTTPS);
	service.check.verify = true;
	server = start_server(&service, &exchange, &peer);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(service.check.ca, sizeof(service.check.ca), "%s",
			 cases[i].ca);
		snprintf(service.check.host, sizeof(service.check.host), "%s",
			 cases[i].host);
		start_probe(&run, &service, peer);
		wait_for_probe(&run, 10000);
		EXPECT_EQ(run.result, PROBE_INCONCLUSIVE);
		EXPECT_EQ(fnmatch(cases[i].expected_reason, run.reason,
				  FNM_EXTMATCH),
			  0)
		TH_LOG("case %zu: reason \"%s\"", i, run.reason);
	}
	stop_server(server);
	probe_cleanup_all();
}

#ifdef LATEST_LIBCURL
TEST(libcurl_is_at_least_8_14)
{
	TH_LOG("%s", curl_version());
	EXPECT_GE(curl_version_info(CURLVERSION_NOW)->version_num, 0x080e00);
}
#else
/*
 * Plain HTTP only: libcurl may discard data that arrives just before a reset.
 */
TEST(an_http_response_may_end_in_a_reset)
{
	static const struct exchange exchanges[] = {
		{ STATUS_200 "Content-Length: 9\r\n\r\nfine", SERVER_RESET },
		{ STATUS_200 "\r\nfine", SERVER_RESET, "fine" },
		{ STATUS_200 "\r\nfi", SERVER_RESET, "fine",
		  "connection reset*" },
		{ STATUS_200 "Server: sh\r\n", SERVER_RESET, nullptr,
		  "connection reset*" },
		{ "HTTP/1.1 500 Error\r\nContent-Length: 9\r\n\r\nfine",
		  SERVER_RESET, "fine", "HTTP status 500" },
	};
	struct service service = {};

	init_test(&service, CHECK_HTTP);
	check_exchanges(_metadata, &service, exchanges, ARRAY_SIZE(exchanges),
			false);
}

/* Version 0.1.2 accepted each of these responses. */
TEST(http_syntax_may_be_irregular)
{
	static const struct exchange exchanges[] = {
		{ "HTTP/1.1  200 OK\r\n\r\nf  e", SERVER_CLOSE, "f  e" },
		{ "HTTP/1.1  100 Continue\r\n\r\nHTTP/1.1   200 OK\r\n\r\n",
		  SERVER_CLOSE },
		{ "HTTP/1.1  503 Busy\r\n\r\n", SERVER_CLOSE, nullptr,
		  "HTTP status 503" },
		{ STATUS_200 CHUNKED "\r\n2  \r\nf \r\n2 \r\n;e\r\n0 \r\n\r\n",
		  SERVER_KEEP_OPEN, "f ;e" },
		{ STATUS_200 CHUNKED
		  "\r\n2;\r\nfi\r\n2; a = b\r\nne\r\n0\r\nA: b\r\n\r\n",
		  SERVER_KEEP_OPEN, "fine" },
		{ STATUS_204 "Content-Length: 4\r\n\r\nfine", SERVER_KEEP_OPEN,
		  "fine" },
	};
	struct service service = {};

	init_test(&service, CHECK_HTTP);
	check_exchanges(_metadata, &service, exchanges, ARRAY_SIZE(exchanges),
			false);
}
#endif

TEST_HARNESS_MAIN
