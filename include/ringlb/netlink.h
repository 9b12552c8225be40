/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink interface of ringlb.ko. Numbers are never reused, and
 * enums only grow at their end. A request with an attribute that the module
 * does not know is rejected; a reader skips unknown attributes.
 * docs/netlink/ringlb.yaml describes the same interface for YNL.
 *
 * Every command needs CAP_NET_ADMIN in the initial user namespace, and acts on
 * the socket's network namespace. Every error carries an extack message.
 */
#ifndef _RINGLB_NETLINK_H
#define _RINGLB_NETLINK_H

#define RINGLB_GENL_NAME "ringlb"
#define RINGLB_GENL_VERSION 1

/* SERVICE_* and BACKEND_* for each object that changed, then one COMMIT. */
#define RINGLB_MCGRP_CONFIG "config"
/* FLOW_NEW and FLOW_DEL for shared flows, and FLOW_MISS. */
#define RINGLB_MCGRP_FLOWS "flows"

#define RINGLB_MAX_SERVICES 65536
#define RINGLB_MAX_SERVICE_BACKENDS 16384
#define RINGLB_MAX_BACKENDS 262144
#define RINGLB_MAX_WEIGHT 65535
#define RINGLB_MAX_SOURCES 16
#define RINGLB_MAX_FLOWS (1 << 26)
#define RINGLB_MAX_IDLE_TIMEOUT (7 * 24 * 3600)
#define RINGLB_MAX_SLOW_START 3600
#define RINGLB_MAX_ASK_TIMEOUT 10000
#define RINGLB_MAX_CHECK_LEN 2048
#define RINGLB_MAX_STAGED_BYTES (256 << 20)

/* These two sizes include the NUL. A name has letters, digits and "_.-". */
#define RINGLB_NAME_SIZE 64
#define RINGLB_REASON_SIZE 96
#define RINGLB_KEY_LEN 16

#define RINGLB_DEFAULT_KEY "ringlb mapping 1"
#define RINGLB_DEFAULT_MAX_FLOWS (1 << 20)
#define RINGLB_DEFAULT_TCP_TIMEOUT (3 * 3600)
#define RINGLB_DEFAULT_UDP_TIMEOUT 120
#define RINGLB_DEFAULT_GUE_PORT 6080

/**
 * DOC: Transactions
 *
 * SET, SERVICE_NEW/SET/DEL and BACKEND_NEW/SET/DEL are "changes". A change
 * applies immediately, unless it has STAGED: then it joins its socket's batch
 * until COMMIT, ABORT or close. Staged changes need no ack, since COMMIT counts
 * them. They are validated against the configuration only at COMMIT.
 *
 * An object that one transaction deletes and adds again keeps its flows,
 * counters, drain and health. A service is identified by its protocol, VIP,
 * ports and VRF, not by its name; a backend by its address and port. So a NEW
 * for every object in a file, then COMMIT with REPLACE, makes the kernel match
 * that file without affecting the unchanged objects.
 */

/**
 * enum ringlb_cmd - commands and events; [brackets] mark optional attributes
 * @RINGLB_CMD_UNSPEC: unused
 * @RINGLB_CMD_GET: replies with GENERATION, MAPPING, MAX_FLOWS, NR_SERVICES,
 *	NR_BACKENDS, FLOWS_*, EVICTED, UNTRACKED, a DROP for each reason,
 *	NR_NAMESPACES, MAX_CLIENT_FLOWS, [CHECKER], [ASK_TIMEOUT] and
 *	[an XDP_RESULT for each result].
 * @RINGLB_CMD_SET: MAX_FLOWS, MAX_CLIENT_FLOWS, or both.
 * @RINGLB_CMD_SERVICE_NEW: NAME, PROTOCOL, VIP, PORT, [PORT_MAX], [VRF], and
 *	any options (MODE to CHECK, FIREWALL to FAILBACK); the others take their
 *	defaults. [FAILED_OVER]. EEXIST if the name is in use, EADDRINUSE if the
 *	ports are.
 * @RINGLB_CMD_SERVICE_SET: NAME, the options to change, [FAILED_OVER]. Live
 *	flows keep their backend and their mode.
 * @RINGLB_CMD_SERVICE_DEL: NAME.
 * @RINGLB_CMD_SERVICE_GET: dump, [NAME]. In order of name, a SERVICE_NEW with
 *	every attribute of the service, GENERATION, NR_BACKENDS and [ALL_DOWN];
 *	after each, in order of address, a BACKEND_NEW for each of its backends
 *	with NAME and BACKEND to REPLY_BYTES. NLM_F_DUMP_INTR means that the
 *	generation changed during the dump.
 * @RINGLB_CMD_BACKEND_NEW: NAME, BACKEND, [BACKEND_PORT], [WEIGHT], [BACKUP],
 *	[DRAIN], [HEALTH], [REASON].
 * @RINGLB_CMD_BACKEND_SET: the same, for a backend that exists.
 * @RINGLB_CMD_BACKEND_DEL: NAME, BACKEND, [BACKEND_PORT]. Resets the backend's
 *	connections, as SERVICE_DEL does those of all its backends.
 * @RINGLB_CMD_COMMIT: COUNT, [GENERATION], [REPLACE], [DRY_RUN]. Applies all
 *	the staged changes or none, and discards the batch in both cases. If a
 *	change fails, the extack cookie is its nlmsg_seq, as a u64. EBADMSG if
 *	COUNT is not the number staged. As an event: GENERATION, MAX_FLOWS.
 * @RINGLB_CMD_ABORT: discards the staged changes.
 * @RINGLB_CMD_LOOKUP: NAME, CLIENT, CLIENT_PORT, [PORT] (default: the service's
 *	first). Replies with [CHOICE], [RUNNER_UP] and, for a live flow,
 *	[BACKEND, BACKEND_PORT, FLOW_STATE].
 * @RINGLB_CMD_FLOW_NEW: installs a flow record: the flow tuple (PROTOCOL, VIP,
 *	PORT, [VRF], CLIENT, CLIENT_PORT), BACKEND, BACKEND_PORT, MODE,
 *	[SOURCE], [SOURCE_PORT], FLOW_STATE, [FLOW_FLAGS], [IDLE]. NAME is
 *	ignored, so a dumped record can be sent back unchanged. If an identical
 *	flow exists, its idle time is lowered to IDLE. A different flow with
 *	that tuple is replaced, unless it is established and has had a client
 *	packet on this gateway (EEXIST). ENOENT without the service or backend,
 *	EADDRINUSE if the source is in use, ENOSPC if the table is full.
 *	As an event: a shared flow became established, or a replica received its
 *	first client packet.
 * @RINGLB_CMD_FLOW_DEL: a flow tuple, [IDLE]. Removes the flow, with no event,
 *	if it has been idle for at least IDLE (else EBUSY). As an event, with a
 *	full record: a shared flow closed, expired, or was evicted or flushed.
 * @RINGLB_CMD_FLOW_GET: dump of FLOW_NEW records that match [NAME], [CLIENT,
 *	PREFIX_LEN], [BACKEND, [BACKEND_PORT]] and [SHARED]. A flow that exists
 *	throughout the dump appears exactly once.
 * @RINGLB_CMD_FLOW_FLUSH: removes the flows that match [NAME], [CLIENT,
 *	PREFIX_LEN] and [BACKEND, [BACKEND_PORT]]. With RESET, it instead resets
 *	those that are open connections, at both ends, and moves those that
 *	have no connection. Replies with COUNT.
 * @RINGLB_CMD_FLOW_MISS: as an event, with a record that holds the ring's
 *	choice: a TCP packet arrived in mid-connection for an unknown flow. Its
 *	packets are now dropped until FLOW_NEW, FLOW_MISS or ASK_TIMEOUT. As a
 *	request, with a flow tuple: the lookup found no entry, so the flow uses
 *	the ring's choice.
 * @RINGLB_CMD_ATTACH: [CHECKER], [ASK_TIMEOUT]. Makes this socket the health
 *	checker or the flow directory until it closes; EBUSY if another socket
 *	has that role. An ASK_TIMEOUT of 0 releases the flow directory role.
 */
enum ringlb_cmd {
	RINGLB_CMD_UNSPEC,
	RINGLB_CMD_GET,
	RINGLB_CMD_SET,
	RINGLB_CMD_SERVICE_NEW,
	RINGLB_CMD_SERVICE_SET,
	RINGLB_CMD_SERVICE_DEL,
	RINGLB_CMD_SERVICE_GET,
	RINGLB_CMD_BACKEND_NEW,
	RINGLB_CMD_BACKEND_SET,
	RINGLB_CMD_BACKEND_DEL,
	RINGLB_CMD_COMMIT,
	RINGLB_CMD_ABORT,
	RINGLB_CMD_LOOKUP,
	RINGLB_CMD_FLOW_NEW,
	RINGLB_CMD_FLOW_DEL,
	RINGLB_CMD_FLOW_GET,
	RINGLB_CMD_FLOW_FLUSH,
	RINGLB_CMD_FLOW_MISS,
	RINGLB_CMD_ATTACH,

	/* private: */
	__RINGLB_CMD_MAX,
};

#define RINGLB_CMD_MAX (__RINGLB_CMD_MAX - 1)

/* An "address" is 4 or 16 bytes. Ports are be16. */
enum ringlb_attr {
	RINGLB_A_UNSPEC,
	RINGLB_A_PAD,

	/* Any change, and COMMIT */
	RINGLB_A_STAGED, /* flag */
	/*
	 * u32, never 0. Advances with each commit that changes anything but
	 * health. A request that is not staged fails with ESTALE on a mismatch.
	 */
	RINGLB_A_GENERATION,
	RINGLB_A_COUNT, /* u32 */
	RINGLB_A_REPLACE, /* flag: first delete every service */

	/* A service */
	RINGLB_A_NAME, /* string */
	RINGLB_A_PROTOCOL, /* u8: IPPROTO_TCP or IPPROTO_UDP */
	RINGLB_A_VIP, /* address */
	RINGLB_A_PORT, /* port; all ports are 1 to 65535 */
	RINGLB_A_PORT_MAX, /* port: the last of a range; default PORT */
	RINGLB_A_VRF, /* string: the device's name */

	/* A service's options */
	RINGLB_A_MODE, /* u8: enum ringlb_mode */
	RINGLB_A_HASH, /* u8: enum ringlb_hash */
	RINGLB_A_HASH_KEY, /* RINGLB_KEY_LEN bytes */
	RINGLB_A_IDLE_TIMEOUT, /* u32: seconds, from 1 */
	RINGLB_A_GUE_PORT, /* port */
	RINGLB_A_WHEN_ALL_DOWN, /* u8: enum ringlb_when_all_down */
	RINGLB_A_SLOW_START, /* u32: seconds; 0 for none */
	/* Nest of SOURCE, for full-nat. Empty: the route's source address. */
	RINGLB_A_SOURCES,
	RINGLB_A_CHECK, /* bytes, opaque to the module; empty for none */
	/* Flag, in replies: some backends could serve, but none is up. */
	RINGLB_A_ALL_DOWN,

	/* A backend */
	RINGLB_A_BACKEND, /* address */
	/*
	 * Port; default the service's. In a service with a range it is 0, and
	 * the destination port is kept. Only NAT modes can translate the port.
	 */
	RINGLB_A_BACKEND_PORT,
	RINGLB_A_WEIGHT, /* u32; default 1 */
	RINGLB_A_BACKUP, /* u8: 0 or 1 */
	RINGLB_A_DRAIN, /* u8: 0 or 1 */
	RINGLB_A_HEALTH, /* u8: enum ringlb_health; ignored without a CHECK */
	RINGLB_A_REASON, /* string: why the backend is down; with HEALTH */
	RINGLB_A_RAMP, /* u8: slow start's progress, 1 to 100 percent */
	RINGLB_A_RING_WEIGHT, /* u32: WEIGHT * RAMP if eligible, else 0 */
	/* In dumps only */
	RINGLB_A_FLOWS, /* u32: flows that are not closed */
	RINGLB_A_ADMITTED, /* u64: all flows admitted */
	RINGLB_A_PACKETS, /* u64: toward the backend */
	RINGLB_A_BYTES, /* u64 */
	RINGLB_A_REPLY_PACKETS, /* u64 */
	RINGLB_A_REPLY_BYTES, /* u64 */

	/* A flow */
	RINGLB_A_CLIENT, /* address */
	RINGLB_A_CLIENT_PORT, /* port */
	RINGLB_A_SOURCE, /* address that the backend sees, if not CLIENT */
	RINGLB_A_SOURCE_PORT, /* port that the backend sees; default CLIENT_PORT */
	RINGLB_A_FLOW_STATE, /* u8: enum ringlb_flow_state */
	RINGLB_A_FLOW_FLAGS, /* u32: RINGLB_FLOW_F_* */
	RINGLB_A_IDLE, /* u32: milliseconds, accurate to a second */
	RINGLB_A_PREFIX_LEN, /* u8 */
	/*
	 * Flag: only "shared" flows, which need replication because another
	 * gateway could not recompute them. They are established, not closed,
	 * not from a local client, not replicas, and either translated or
	 * pinned to a backend that the ring no longer selects. A flow that
	 * becomes pinned raises no event, so dump after the ring changes.
	 */
	RINGLB_A_SHARED,
	RINGLB_A_CHOICE, /* nest: BACKEND, BACKEND_PORT */
	RINGLB_A_RUNNER_UP, /* nest, like CHOICE: the second-best backend */

	/* The namespace */
	RINGLB_A_MAPPING, /* u32: RINGLB_MAPPING_VERSION */
	RINGLB_A_MAX_FLOWS, /* u32, from 1 */
	RINGLB_A_NR_SERVICES, /* u32 */
	RINGLB_A_NR_BACKENDS, /* u32 */
	RINGLB_A_FLOWS_CLOSED, /* u32 each, in the order of the states */
	RINGLB_A_FLOWS_OPENING,
	RINGLB_A_FLOWS_ACTIVE,
	RINGLB_A_FLOWS_PROVEN,
	RINGLB_A_EVICTED, /* u64: flows evicted for new ones */
	RINGLB_A_UNTRACKED, /* u64: packets forwarded without a flow */
	RINGLB_A_DROP, /* nest, repeated: NAME, PACKETS; see drops.h */
	/* Flag: new backends of services with a CHECK start as PENDING. */
	RINGLB_A_CHECKER,
	RINGLB_A_ASK_TIMEOUT, /* u32: milliseconds; see FLOW_MISS */

	RINGLB_A_DRY_RUN, /* flag, in COMMIT: only validate the changes */
	RINGLB_A_NR_NAMESPACES, /* u32, in GET: those that have services */

	/* More options of a service */
	RINGLB_A_FIREWALL, /* u8: enum ringlb_firewall */
	RINGLB_A_ON_DOWN, /* u8: enum ringlb_on_down */
	RINGLB_A_FAILBACK, /* u8: 0 or 1; default 1 */
	/*
	 * u8: 0 or 1; state, not an option. With FAILBACK 0: the backups took
	 * over from a backend that was down, and have priority until none of
	 * them is eligible.
	 */
	RINGLB_A_FAILED_OVER,

	RINGLB_A_RESET, /* flag, in FLOW_FLUSH */
	/* u32: the flows of one client; 0 to limit only under pressure */
	RINGLB_A_MAX_CLIENT_FLOWS,
	/*
	 * Nest, repeated: NAME, PACKETS; see xdp.h. Absent if the module was
	 * built without XDP.
	 */
	RINGLB_A_XDP_RESULT,

	__RINGLB_A_MAX,
};

#define RINGLB_A_MAX (__RINGLB_A_MAX - 1)

enum ringlb_mode {
	RINGLB_MODE_NAT,
	RINGLB_MODE_FULL_NAT,
	RINGLB_MODE_DIRECT,
	RINGLB_MODE_IPIP,
	RINGLB_MODE_GUE,
};

enum ringlb_hash {
	RINGLB_HASH_FLOW,
	RINGLB_HASH_SOURCE,
};

enum ringlb_when_all_down {
	RINGLB_ALL_DOWN_SERVE,
	RINGLB_ALL_DOWN_REJECT,
};

/* Which of a flow's packets pass the netfilter chains after the raw table. */
enum ringlb_firewall {
	RINGLB_FIREWALL_ALL_PACKETS,
	RINGLB_FIREWALL_NEW_FLOWS, /* only the first */
};

/* What happens to a backend's connections when it is marked down. */
enum ringlb_on_down {
	RINGLB_ON_DOWN_KEEP, /* each is reset only if it stalls */
	RINGLB_ON_DOWN_RESET,
};

enum ringlb_health {
	RINGLB_HEALTH_UNCHECKED, /* counts as up */
	RINGLB_HEALTH_UP,
	RINGLB_HEALTH_DOWN,
	RINGLB_HEALTH_PENDING, /* counts as down: awaits its first check */
};

/* In the order of eviction when the flow table is full. */
enum ringlb_flow_state {
	RINGLB_FLOW_CLOSED,
	RINGLB_FLOW_OPENING,
	RINGLB_FLOW_ACTIVE, /* established, but could be spoofed */
	RINGLB_FLOW_PROVEN, /* not spoofed; never evicted */
};

#define RINGLB_FLOW_F_REPLIED (1U << 0)
#define RINGLB_FLOW_F_CLIENT_FIN (1U << 1)
#define RINGLB_FLOW_F_BACKEND_FIN (1U << 2)
/* A replica, from FLOW_NEW: no client packet has passed the firewall yet. */
#define RINGLB_FLOW_F_COPY (1U << 3)

#endif /* _RINGLB_NETLINK_H */
