// SPDX-License-Identifier: GPL-2.0
/* Runs a node in the event loop: its UDP socket, timer and configuration. */
#include <errno.h>
#include <sodium.h>
#include <time.h>
#include <unistd.h>

#include "config.h"
#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "digests.h"
#include "kernel_sync.h"
#include "lib/util/clock.h"
#include "lib/util/sockaddr.h"
#include "status.h"
#include "subsystem.h"

#define DEFAULT_CONFIG_PATH "/etc/ringlb/cluster.yaml"

static constexpr int SOCKET_BUFFER_BYTES = 8 << 20;
static constexpr int MAX_DATAGRAMS_PER_CALLBACK = 64;

static const char *config_path;
static struct node_config config; /* @gateways is null without a cluster */
static int socket_fd;
static struct event *read_event, *tick_timer;
/*
 * Exists only while attached to the module. After a module reload, the peers
 * therefore see a new instance and resend its flows, instead of deleting them.
 */
static struct node *node;

static void send_datagram(void *, const struct ringlb_endpoint *to,
			  const u8 *datagram, size_t len)
{
	struct sockaddr_storage addr;
	socklen_t addr_len = endpoint_to_sockaddr(to, &addr);

	sendto(socket_fd, datagram, len, 0, (struct sockaddr *)&addr, addr_len);
}

static void log_peer_change(void *, const struct peer *peer)
{
	log_line(peer->link.up ? LOG_INFO : LOG_WARNING, "gateway %s is %s",
		 endpoint_format(&peer->link.address).s,
		 peer->link.up ? "up" : "silent");
}

/*
 * Socket and timer callback. Reads queued datagrams before node_run(), so that
 * a local stall does not make the peers exceed @config.peer_timeout_ms.
 */
static void poll_node(evutil_socket_t, short, void *)
{
	if (node)
		node->dir.now_ms = get_monotonic_ms();
	for (int i = 0; i < MAX_DATAGRAMS_PER_CALLBACK; i++) {
		u8 datagram[LINK_MAX_DATAGRAM + 1];
		struct sockaddr_storage addr;
		socklen_t addr_len = sizeof(addr);
		struct ringlb_endpoint from;
		ssize_t len = recvfrom(socket_fd, datagram, sizeof(datagram), 0,
				       (struct sockaddr *)&addr, &addr_len);

		if (len < 0)
			break;
		if (node && endpoint_from_sockaddr(&from, (void *)&addr))
			node_receive_datagram(node, &from, datagram, len);
	}
	if (node)
		node_run(node);
}

static void set_socket_option(int level, int name, int value)
{
	setsockopt(socket_fd, level, name, &value, sizeof(value));
}

[[nodiscard]] static int open_socket(const struct ringlb_endpoint *address,
				     struct error *err)
{
	struct sockaddr_storage addr;
	socklen_t addr_len = endpoint_to_sockaddr(address, &addr);

	socket_fd = socket(addr.ss_family,
			   SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (socket_fd < 0)
		return error_set_errno(err, errno, "cannot open a socket");
	set_socket_option(SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER_BYTES);
	set_socket_option(SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER_BYTES);
	set_socket_option(SOL_IP, IP_FREEBIND, 1);
	if (bind(socket_fd, (struct sockaddr *)&addr, addr_len))
		return error_set_errno(err, errno, "cannot listen on %s",
				       endpoint_format(address).s);
	return 0;
}

static void on_service_changed(const struct service *old,
			       const struct service *new)
{
	if (!node)
		return;
	if (old)
		digests_update(node->digests, old, -1);
	if (new)
		digests_update(node->digests, new, 1);
	kernel_sync_on_service_changed(old, new);
}

static void on_cache_synced(void)
{
	if (node)
		kernel_sync_on_cache_synced();
}

static int create_node(struct error *err)
{
	static struct node_ops ops = {
		.send_datagram = send_datagram,
		.peer_changed = log_peer_change,
	};
	struct timespec realtime;

	if (!config.gateways)
		return 0;
	ops.table = kernel_flow_table_ops;
	clock_gettime(CLOCK_REALTIME, &realtime);
	node = check_alloc(node_alloc(
		&ops, nullptr, &config, get_monotonic_ms(),
		realtime.tv_sec * 1000ULL + realtime.tv_nsec / 1000000));
	return kernel_sync_attach(node, err);
}

static void destroy_node(void)
{
	kernel_sync_detach();
	node_free(node);
	node = nullptr;
}

static bool has_config_file(void)
{
	return config_path || !access(DEFAULT_CONFIG_PATH, F_OK) ||
	       errno != ENOENT;
}

static int start_cluster(struct error *err)
{
	if (!has_config_file())
		return 0;
	if (sodium_init() < 0)
		return error_set_failed(err, "cannot initialize libsodium");
	if (cluster_config_load(&config, config_path ?: DEFAULT_CONFIG_PATH,
				err) ||
	    open_socket(&config.self.address, err))
		return -1;

	read_event = watch_readable(socket_fd, poll_node);
	tick_timer = check_alloc(
		event_new(event_loop, -1, EV_PERSIST, poll_node, nullptr));
	arm_timer(tick_timer, NODE_TICK_MS);
	status_start_server(&node);
	return 0;
}

static void stop_cluster(void)
{
	if (!config.gateways)
		return;
	status_stop_server();
	event_free(tick_timer);
	event_free(read_event);
	close(socket_fd);
	cluster_config_free(&config);
}

static int reload_config(struct error *err)
{
	struct node_config new;

	if (!config.gateways && has_config_file())
		return error_set_input(err,
				       "restart ringlbd to join a cluster");
	if (!config.gateways)
		return 0;
	if (cluster_config_load(&new, config_path ?: DEFAULT_CONFIG_PATH, err))
		return -1;
	if (ringlb_endpoint_cmp(&new.self.address, &config.self.address)) {
		cluster_config_free(&new);
		return error_set_input(
			err, "restart ringlbd to change its own address");
	}
	if (node && !node_configure(node, &new)) {
		cluster_config_free(&new);
		return error_set_no_memory(err);
	}

	cluster_config_free(&config);
	config = new;
	sodium_memzero(&new, sizeof(new));
	log_line(LOG_INFO, "reloaded: %u gateways", config.nr_gateways);
	return node ? kernel_sync_apply_config(err) : 0;
}

static void write_cluster_metrics(struct evbuffer *out)
{
	if (node)
		status_write_metrics(node, out);
}

static const char *get_not_ready_reason(void)
{
	return node && !node->ready ? "waiting for the other gateways" :
				      nullptr;
}

static const struct command_option options[] = {
	{ "cluster", "FILE",
	  "share flows with these gateways (default " DEFAULT_CONFIG_PATH
	  ", if it exists)",
	  &config_path },
	{},
};

const struct subsystem cluster_subsystem = {
	.options = options,
	.start = start_cluster,
	.stop = stop_cluster,
	.reload = reload_config,
	.attach = create_node,
	.detach = destroy_node,
	.service_changed = on_service_changed,
	.cache_synced = on_cache_synced,
	.write_metrics = write_cluster_metrics,
	.get_not_ready_reason = get_not_ready_reason,
};
