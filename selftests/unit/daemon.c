// SPDX-License-Identifier: GPL-2.0
/*
 * Runs ringlbd's event loop against a mock module: dumps under constant changes,
 * large scrapes, and the time to mark many backends down.
 */
#define TH_LOG_STREAM stdout /* start_daemon() discards stderr */
#include "kselftest_harness.h"

#include <event2/listener.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "mock/module.h"

#include "daemon/core/config_cache.h"
#include "daemon/core/loop.h"
#include "daemon/health/probe_types.h"
#include "daemon/health/state.h"
#include "daemon/http/metrics.h"
#include "daemon/http/readiness.h"
#include "daemon/http/server.h"
#include "lib/netlink/config_dump.h"

static struct error err;
static u32 detach_count;
static struct sockaddr_un server_address;
static socklen_t server_address_len;
/* Replaces CLOCK_MONOTONIC if it is not 0. */
static _Atomic u64 virtual_time_ms;

int clock_gettime(clockid_t clock, struct timespec *time)
{
	u64 ms = virtual_time_ms;

	if (!ms)
		return syscall(SYS_clock_gettime, clock, time);
	*time = (struct timespec){ ms / 1000, ms % 1000 * 1000000 };
	return 0;
}

/* Listens on a new abstract Unix address. The first listener serves /metrics. */
struct evconnlistener *evconnlistener_new_bind(struct event_base *base,
					       evconnlistener_cb callback,
					       void *arg, unsigned int flags,
					       int, const struct sockaddr *,
					       int)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct sockaddr address = { AF_UNIX };

	if (bind(fd, &address, sizeof(address.sa_family)))
		return nullptr;
	if (!server_address_len) {
		server_address_len = sizeof(server_address);
		getsockname(fd, (struct sockaddr *)&server_address,
			    &server_address_len);
	}
	return evconnlistener_new(base, callback, arg, flags, 128, fd);
}

static void count_detach(void)
{
	detach_count++;
}

[[nodiscard]] static int start_daemon(void)
{
	static const struct subsystem spy = { .detach = count_detach };
	static const struct subsystem *const list[] = {
		&health_subsystem,
		&http_subsystem,
		&metrics_subsystem,
		&readiness_subsystem,
		&spy,
		nullptr,
	};

	dup2(memfd_create("log", 0), STDERR_FILENO);
	subsystems = list;
	event_loop = event_base_new();
	for_each_subsystem(subsystem) {
		if (subsystem->start && subsystem->start(&err))
			return -1;
	}
	return config_cache_start(&err);
}

static void run_loop_once(void)
{
	event_base_loop(event_loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static void add_services(u32 service_count, u32 backend_count)
{
	for (u32 i = 0; i < service_count; i++)
		mock_add_service(i, backend_count);
	mock_commit();
}

/* Dumps under constant changes */

constexpr u32 CHURN_BACKENDS = 1000;

/* Commits one transaction. Service 0 always exists, and has backend 0. */
static void commit_random_changes(void)
{
	u32 service = 1 + random() % (MOCK_SERVICES - 1);

	if (mock.has_service[service] && random() % 4 == 0)
		mock_delete_service(service);
	if (!mock.has_service[service] && random() % 2)
		mock_add_service(service, random() % CHURN_BACKENDS);
	mock_set_backend(0, 0, 1 + random() % 100);
	for (int i = 0; i < 30; i++) {
		service = random() % MOCK_SERVICES;
		if (mock.has_service[service])
			mock_set_backend(service, 1 + random() % CHURN_BACKENDS,
					 random() % 3);
	}
	mock_commit();
}

/* @service is null if it was not read. */
static bool matches_module(const struct service *service, u32 index)
{
	u32 count = 0;

	if (!service || !mock.has_service[index])
		return !service && !mock.has_service[index];
	for (u32 i = 0; i < MOCK_BACKENDS; i++) {
		u32 weight = mock.backends[index][i].weight;

		if (!weight)
			continue;
		if (count == service->nr_backends ||
		    service->backends[count].weight != weight ||
		    ntohs(service->backends[count].endpoint.addr.s6_addr16[7]) !=
			    i)
			return false;
		count++;
	}
	return count == service->nr_backends;
}

static bool cache_matches_module(void)
{
	for (u32 i = 0; i < MOCK_SERVICES; i++) {
		const char name[] = { 's', '0' + i, '\0' };

		if (!matches_module(config_cache_find_service(name), i))
			return false;
	}
	return true;
}

TEST(a_dump_under_constant_changes_is_of_one_generation)
{
	struct client *client = client_open(&err);

	add_services(MOCK_SERVICES, CHURN_BACKENDS);
	mock.before_dump_datagram = commit_random_changes;
	for (int round = 0; round < 20; round++) {
		const char *only = round % 2 ? "s0" : nullptr;
		struct config config;

		mock.dump_count = 0;
		ASSERT_EQ(0, config_dump_read_consistent(client, only, &config,
							 &err));
		EXPECT_EQ(2, mock.dump_count);
		EXPECT_EQ(mock.generation, config.generation);
		for (u32 i = 0; i < (only ? 1 : MOCK_SERVICES); i++) {
			const char name[] = { 's', '0' + i, '\0' };

			ASSERT_TRUE(matches_module(
				config_find_service(&config, name), i));
		}
		EXPECT_TRUE(!only || config.nr_services == 1);
		/* An event changed this backend, but has no counters. */
		EXPECT_EQ(1, config.services[0].backends[0].packets);
		config_free(&config);
	}
}

TEST(the_tool_reads_services_under_constant_changes)
{
	struct client *client = client_open(&err);
	struct service service;
	struct config config;

	add_services(2, CHURN_BACKENDS);
	ASSERT_EQ(-1, kernel_get_service(client, "s2", &service, &err));
	EXPECT_EQ(ENOENT, err.code);
	mock.before_dump_datagram = commit_random_changes;
	ASSERT_EQ(0, kernel_get_service(client, "s0", &service, &err));
	EXPECT_TRUE(matches_module(&service, 0));
	ASSERT_EQ(0, kernel_get_config(client, &config, &err));
	EXPECT_TRUE(matches_module(config_find_service(&config, "s0"), 0));
}

static void lose_events_and_commit(void)
{
	mock_overrun_sockets();
	commit_random_changes();
}

TEST(an_interrupted_dump_without_events_is_an_error)
{
	struct config config;

	add_services(1, 1);
	mock.before_dump_datagram = lose_events_and_commit;
	ASSERT_EQ(-1, config_dump_read_consistent(client_open(&err), "s0",
						  &config, &err));
	EXPECT_TRUE(strstr(err.message, "events were lost"));
}

TEST(the_cache_converges_after_one_interrupted_dump)
{
	add_services(MOCK_SERVICES, CHURN_BACKENDS);
	mock.before_dump_datagram = commit_random_changes;
	ASSERT_EQ(0, start_daemon());
	for (int round = 0; round < 100; round++) {
		ASSERT_TRUE(cache_matches_module());
		for (int i = 0; i < round % 8; i++)
			commit_random_changes();
		run_loop_once();
	}
	EXPECT_EQ(1, mock.dump_count);
	EXPECT_EQ(0, detach_count);
}

TEST(the_cache_applies_only_whole_transactions)
{
	add_services(1, 2);
	ASSERT_EQ(0, start_daemon());
	mock_set_backend(0, 0, 5);
	mock_commit();
	mock_set_backend(0, 1, 6);
	run_loop_once();
	EXPECT_EQ(5, config_cache_find_service("s0")->backends[0].weight);
	EXPECT_EQ(1, config_cache_find_service("s0")->backends[1].weight);
	mock_commit();
	run_loop_once();
	EXPECT_TRUE(cache_matches_module());
}

TEST(lost_events_and_failed_dumps_do_not_detach)
{
	virtual_time_ms = 1000;
	add_services(MOCK_SERVICES, 100);
	ASSERT_EQ(0, start_daemon());
	mock.before_dump_datagram = lose_events_and_commit;
	mock_overrun_sockets();
	mock_delete_service(1);
	while (mock.dump_count < 110) {
		mock.dump_error = mock.dump_count % 2 ? ENOMEM : 0;
		virtual_time_ms += 1000;
		run_loop_once();
		ASSERT_EQ(0, detach_count);
		ASSERT_TRUE(config_cache_find_service("s0"));
	}
	mock.dump_error = 0;
	mock.before_dump_datagram = commit_random_changes;
	virtual_time_ms += 1000;
	run_loop_once();
	EXPECT_TRUE(cache_matches_module());
}

TEST(an_unload_detaches)
{
	struct nl_msg *msg = nlmsg_alloc();

	add_services(1, 1);
	ASSERT_EQ(0, start_daemon());
	genlmsg_put(msg, 0, 0, GENL_ID_CTRL, 0, 0, CTRL_CMD_DELFAMILY, 1);
	nla_put_u16(msg, CTRL_ATTR_FAMILY_ID, MOCK_FAMILY);
	mock_send(nullptr, msg);
	run_loop_once();
	EXPECT_EQ(1, detach_count);
	EXPECT_FALSE(config_cache_find_service("s0"));
}

/* Scrapes */

static constexpr char METRICS_REQUEST[] = "GET /metrics HTTP/1.1\r\n\r\n";

struct response {
	int fd;
	struct evbuffer *data;
};

static struct response send_request(const char *request)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	if (connect(fd, (struct sockaddr *)&server_address,
		    server_address_len) ||
	    write(fd, request, strlen(request)) < 0)
		abort();
	return (struct response){ fd, evbuffer_new() };
}

/* Runs one iteration of the event loop. Returns false at EOF. */
static bool receive_available(struct response *response)
{
	char buffer[65536];
	ssize_t len;

	run_loop_once();
	while ((len = read(response->fd, buffer, sizeof(buffer))) > 0)
		evbuffer_add(response->data, buffer, len);
	return len < 0 && errno == EAGAIN;
}

static char *receive_rest(struct response *response)
{
	while (receive_available(response))
		sched_yield();
	close(response->fd);
	evbuffer_add(response->data, "", 1);
	return (char *)evbuffer_pullup(response->data, -1);
}

static void receive_first_bytes(struct response *response)
{
	while (receive_available(response) &&
	       !evbuffer_get_length(response->data))
		sched_yield();
}

static bool is_ready(void)
{
	struct response response = send_request("GET /ready HTTP/1.1\r\n\r\n");

	return !strncmp(receive_rest(&response), "HTTP/1.1 200", 12);
}

/* Decodes in place. Returns nullptr unless the last chunk ends the response. */
static char *decode_chunked_body(char *response)
{
	char *body = strstr(response, "chunked\r\n\r\n"), *in, *out;
	const char *end = strchr(response, '\0');

	if (!body)
		return nullptr;
	for (in = body + strlen("chunked\r\n\r\n"), out = body;;) {
		size_t len = strtoul(in, &in, 16);

		if ((size_t)(end - in) < len + 4 || strncmp(in, "\r\n", 2) ||
		    strncmp(in + 2 + len, "\r\n", 2))
			return nullptr;
		out = memmove(out, in + 2, len) + len;
		in += len + 4;
		if (!len)
			break;
	}
	*out = '\0';
	return in == end ? body : nullptr;
}

/* Each backend family must have every backend, once and in order. */
static bool has_every_sample(const char *body, u32 service_count,
			     u32 backend_count)
{
	u32 family_count = 0;

	while (body && strstr(body, "# TYPE ringlb_backend_")) {
		const char *name = strstr(body, "# TYPE ringlb_backend_") + 7;
		int name_len = strcspn(name, " ");

		body = strchr(name, '\n') + 1;
		for (u32 i = 0; i < service_count * backend_count; i++) {
			u32 service = i / backend_count;
			u32 backend = i % backend_count;
			char expected[128];
			int len = snprintf(
				expected, sizeof(expected),
				"%.*s{service=\"s%u\",backend=\"10.%u.%u.%u:80\"} ",
				name_len, name, service, service, backend >> 8,
				backend & 0xff);

			if (strncmp(body, expected, len))
				return false;
			if (!strncmp(name, "ringlb_backend_packets", 22) &&
			    strtoul(body + len, nullptr, 10) != backend + 1)
				return false;
			body = strchr(body, '\n') + 1;
		}
		family_count++;
	}
	return family_count == 10 && strstr(body, "\nringlb_ready 1\n");
}

TEST(a_scrape_of_100000_backends_is_whole_and_interleaved_with_ready)
{
	struct response scrape;
	u32 ready_count = 0;

	add_services(MOCK_SERVICES, MOCK_BACKENDS);
	ASSERT_EQ(0, start_daemon());
	scrape = send_request(METRICS_REQUEST);
	receive_first_bytes(&scrape);
	for (; receive_available(&scrape); ready_count++)
		ASSERT_TRUE(is_ready());
	EXPECT_GT(ready_count, 100);
	EXPECT_TRUE(has_every_sample(decode_chunked_body(receive_rest(&scrape)),
				     MOCK_SERVICES, MOCK_BACKENDS));
}

static size_t get_allocated_bytes(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

TEST(a_stalled_scrape_is_not_buffered_or_evicted)
{
	struct response stalled, other;
	size_t allocated;

	add_services(1, MOCK_BACKENDS);
	ASSERT_EQ(0, start_daemon());
	allocated = get_allocated_bytes();
	stalled = send_request(METRICS_REQUEST);
	receive_first_bytes(&stalled);
	for (int i = 0; i < 100; i++) {
		send_request("");
		run_loop_once();
	}
	/* The response has over 7 MB, and the snapshot about 3 MB. */
	EXPECT_LT(get_allocated_bytes(), allocated + (5 << 20));

	other = send_request("GET /metrics HTTP/1.0\r\n\r\n");
	EXPECT_TRUE(has_every_sample(receive_rest(&other), 1, MOCK_BACKENDS));
	EXPECT_TRUE(has_every_sample(
		decode_chunked_body(receive_rest(&stalled)), 1, MOCK_BACKENDS));
}

TEST(ready_responds_while_scrapes_wait_for_the_module)
{
	struct response scrapes[16], excess;

	add_services(2, 3);
	ASSERT_EQ(0, start_daemon());
	pthread_mutex_lock(&mock.mutex);
	for (size_t i = 0; i < ARRAY_SIZE(scrapes); i++) {
		scrapes[i] = send_request(METRICS_REQUEST);
		ASSERT_TRUE(is_ready());
	}
	excess = send_request(METRICS_REQUEST);
	EXPECT_EQ(0, strncmp(receive_rest(&excess), "HTTP/1.1 503", 12));
	/* The first client, whose snapshot is being read, disconnects. */
	close(scrapes[0].fd);
	signal(SIGPIPE, SIG_IGN);
	pthread_mutex_unlock(&mock.mutex);
	for (size_t i = 1; i < ARRAY_SIZE(scrapes); i++)
		EXPECT_TRUE(has_every_sample(
			decode_chunked_body(receive_rest(&scrapes[i])), 2, 3));
	EXPECT_EQ(3, mock.dump_count);
}

/* Health, in virtual time */

/* A ring of 10,000 backends, on a CPU that runs one instruction per ns. */
constexpr u64 COMMIT_DURATION_MS = 800;

static _Atomic u64 commit_end_ms;
static u32 silent_count; /* the backends with a lower index do not respond */

void probe_start(struct probe *probe)
{
	probe->waiting_for = "response";
	if (ntohs(probe->peer.addr.s6_addr16[7]) >= silent_count)
		probe_finish_passed(probe);
}

void probe_cleanup_all(void)
{
}

static void wait_for_rebuild(void)
{
	if (gettid() == getpid()) {
		virtual_time_ms += COMMIT_DURATION_MS;
		return;
	}
	commit_end_ms = virtual_time_ms + COMMIT_DURATION_MS;
	while (virtual_time_ms < commit_end_ms)
		usleep(1000);
}

/* Virtual time stops while the commit's thread does anything but rebuild. */
static void advance_time(u64 duration_ms)
{
	u64 end_ms = virtual_time_ms + duration_ms;

	while (virtual_time_ms < end_ms) {
		run_loop_once();
		if (config_cache_is_commit_running() &&
		    virtual_time_ms >= commit_end_ms)
			usleep(1000);
		else
			virtual_time_ms += 5;
	}
}

static u32 count_backends(enum ringlb_health health)
{
	const struct service *service = config_cache_find_service("s0");
	u32 count = 0;

	for (u32 i = 0; i < service->nr_backends; i++)
		count += service->backends[i].health == health;
	return count;
}

/* The default check: interval 2 s, timeout 1 s, rise 2 and fall 3. */
[[nodiscard]] static int start_checks(u32 backend_count)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	virtual_time_ms = 1000;
	check_init(&mock.check);
	mock.check.type = CHECK_TCP;
	for (u32 i = 0; i < backend_count; i++)
		mock.backends[0][i].health = RINGLB_HEALTH_UP;
	add_services(1, backend_count);
	mock.before_commit = wait_for_rebuild;
	if (start_daemon())
		return -1;
	advance_time(3000);
	return 0;
}

TEST(a_quarter_of_10000_silent_backends_are_down_within_7_seconds)
{
	ASSERT_EQ(0, start_checks(10000));
	silent_count = 2500;
	advance_time(7000);
	EXPECT_EQ(2500, count_backends(RINGLB_HEALTH_DOWN));
	EXPECT_EQ(7500, count_backends(RINGLB_HEALTH_UP));
	silent_count = 0;
	advance_time(10000);
	EXPECT_EQ(10000, count_backends(RINGLB_HEALTH_UP));
}

/* Three probes, 1.8 s apart, do not fit in the outage. */
TEST(a_small_service_tolerates_an_outage_of_3500_ms)
{
	ASSERT_EQ(0, start_checks(100));
	silent_count = 100;
	advance_time(3500);
	silent_count = 0;
	advance_time(3000);
	EXPECT_EQ(0, commit_end_ms);
	EXPECT_EQ(100, count_backends(RINGLB_HEALTH_UP));
}

TEST(a_service_can_be_deleted_during_its_commit)
{
	ASSERT_EQ(0, start_checks(100));
	silent_count = 100;
	while (!commit_end_ms)
		advance_time(5);
	mock_delete_service(0);
	mock_commit();
	advance_time(2 * COMMIT_DURATION_MS);
	EXPECT_FALSE(config_cache_find_service("s0"));
	EXPECT_FALSE(config_cache_is_commit_running());
}

TEST_HARNESS_MAIN
