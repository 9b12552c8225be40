/* SPDX-License-Identifier: GPL-2.0 */
/* The topology and the state of a gateway under test. */
#ifndef _INJECTOR_FIXTURE_H
#define _INJECTOR_FIXTURE_H

#include <linux/netfilter.h>
#include <linux/workqueue.h>

#include "packet.h"

/*
 * The network that gateway.sh configures. An IPv6 address is 2001:db8::/96
 * followed by the IPv4 address. A neighbour's MAC address ends with the last 16
 * bits of its IP address.
 *
 *   clients -- router -- wan [ gateway, VIPs ] lan -- backends, other host
 */
#define FIRST_CLIENT 0x64400000 /* 100.64.0.0 */
#define ROUTER 0xc0000202 /* 192.0.2.2 */
#define FIRST_VIP 0xc6120100 /* 198.18.1.0 */
#define GATEWAY 0x0a010001 /* 10.1.0.1 */
#define OTHER_HOST 0x0a010002 /* 10.1.0.2 */
#define FIRST_BACKEND 0x0a010100 /* 10.1.1.0 */
#define VIP_PORT 80
#define NAT_PORT 8080
#define NON_SERVICE_PORT 5000

#define BATCH_SIZE 64 /* packets per timed interval */
#define PAYLOAD_LEN 64
#define INITIAL_TTL 64

enum mode {
	MODE_NAT,
	MODE_FULL_NAT,
	MODE_DIRECT,
	MODE_IPIP,
	MODE_GUE,
	MODE_BASELINE, /* baseline.c transmits the packets unchanged */
};

/* Bits of fixture->options. */
enum option {
	OPTION_POLL, /* time from receive buffer to transmit completion */
	OPTION_ONE_INTERFACE, /* requests leave by wan; tunnels by the router */
	OPTION_SAME_TTL, /* the balancer does not decrement the TTL */
	OPTION_UNMODIFIED, /* requests leave as they arrived */
};

/* How a packet reaches a NIC's transmit queue. */
enum tx_path {
	TX_PATH_STACK,
	TX_PATH_XDP_TX,
	TX_PATH_REDIRECT,
	NR_TX_PATHS
};

struct flow {
	u32 client;
	u32 backend; /* 0 until the first packet has been forwarded */
	u32 seq; /* the client's next sequence number */
	u32 ack; /* the backend's next sequence number */
	u16 source_port; /* toward the backend */
};

/* A gateway under test and its flows. command_lock serializes commands. */
struct fixture {
	struct net *net;
	struct net_device *wan, *lan;
	struct socket *socket; /* UDP, bound to NON_SERVICE_PORT */
	struct nf_hook_ops baseline_hook, noop_hooks[3];
	struct neighbour *neighbour; /* the next hop of baseline_hook */
	struct baseline_entry **baseline_table; /* max_flows slots, or NULL */
	bool ipv6, has_noop_hooks;
	u8 protocol;
	enum mode mode;
	unsigned long options;
	u32 nr_services, nr_backends;
	struct flow *flows;
	u32 nr_flows, max_flows, nr_clients;
	char result[128]; /* of the last traffic command, for read() */
};

/* The part of a traffic command that one CPU runs. */
struct job {
	struct work_struct work;
	struct fixture *fixture;
	int (*run_batch)(struct job *job, u32 count);
	u32 total_count, cpu, nr_cpus;
	u32 cursor; /* selects the next flow or client address */
	u64 start_ns, elapsed_ns;
	bool untimed; /* exclude the current packets from elapsed_ns */
	u32 *samples; /* picoseconds per packet, for each batch */
	u32 path_counts[NR_TX_PATHS]; /* of timed packets, with OPTION_POLL */
	int err;
	struct flow *flows[BATCH_SIZE];
	struct flow short_flows[BATCH_SIZE];
	struct packet packets[BATCH_SIZE];
	struct sk_buff *rx_skbs[BATCH_SIZE], *captured_skbs[BATCH_SIZE];
	u32 nr_captured;
};

static inline bool has_option(const struct fixture *fixture, enum option option)
{
	return fixture->options & BIT(option);
}

#endif /* _INJECTOR_FIXTURE_H */
