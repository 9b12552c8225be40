/* SPDX-License-Identifier: GPL-2.0 */
/* A flow: one client's connection to a service, and the backend that has it. */
#ifndef _RINGLB_FLOW_FLOW_H
#define _RINGLB_FLOW_FLOW_H

#include <ringlb/mode.h>

#include "protocol/ops.h"
#include "service/backend.h"

/*
 * &ringlb_flow.ingress is the ifindex on which the client's packets passed the
 * firewall; two ifindexes of 15 bits, with RINGLB_INGRESS_PAIR; or one of the
 * first three values here.
 */
#define RINGLB_INGRESS_REPLICA 0 /* installed by netlink; no packet yet */
#define RINGLB_INGRESS_LOCAL LOOPBACK_IFINDEX /* the client is this host */
#define RINGLB_INGRESS_NONE INT_MAX
#define RINGLB_INGRESS_PAIR BIT(31)

/* Flows are aligned so that a bucket can use this many bits of a pointer. */
#define RINGLB_FLOW_ALIGN_BITS 4

/**
 * struct ringlb_flow_type - the properties of a flow that never change
 * @proto: the IP protocol number
 * @mode: the &enum ringlb_mode that netlink reports; its service's can change
 * @v6: the family of the client and the VIP
 * @in_vrf: the service is in a VRF
 * @dnat: the destination of the client's packets is translated
 * @snat: their source is translated: by @mode, or since the client is local
 * @encap: the &enum ringlb_encap of packets to the backend
 * @deterministic: the backend was selected as every gateway would select it
 * @skips_firewall: it was created under RINGLB_FIREWALL_NEW_FLOWS
 * @has_mark: &ringlb_flow.mark exists
 */
struct ringlb_flow_type {
	u8 proto;
	u8 mode;
	u16 v6 : 1, in_vrf : 1, dnat : 1, snat : 1, encap : 2,
		deterministic : 1, skips_firewall : 1, has_mark : 1;
} __aligned(4);

/**
 * struct ringlb_flow - an entry of the flow table, or a template for one
 * @queue_node: in the backend's queue for the flow's state
 * @rcu: for freeing
 * @next: the hash chains; see flow/hashtable.h
 * @service: constant; valid as long as @backend is
 * @backend: constant; outlives the flow by an RCU grace period
 * @client_dst: the cached route to the client; set under the backend's lock
 * @client_port: constant, like the other ports and @addrs
 * @vip_port: the destination port of the client's packets
 * @source_port: the source port that the backend sees
 * @flags: &enum ringlb_flow_flag; changed under the backend's lock
 * @type: constant
 * @last_seen: the time of a recent packet, in jiffies
 * @ingress: where the client's packets may bypass the firewall
 * @state: of the transport protocol
 * @addrs: the words of each &enum ringlb_flow_addr
 * @client_cookie: validates an IPv6 @client_dst
 * @mark: of the first packet; for the packets that get none from the firewall
 *
 * An IPv4 flow without @type.has_mark ends after three words of @addrs. Packets
 * write @last_seen, @ingress and @mark without a lock; in a race, either value is acceptable.
 */
struct ringlb_flow {
	union {
		struct list_head queue_node;
		struct rcu_head rcu;
	};
	struct ringlb_flow __rcu *next[RINGLB_NR_DIRS];
	/* A template sets the fields from here on. */
	struct ringlb_service *service;
	struct ringlb_backend *backend;
	struct dst_entry __rcu *client_dst;
	__be16 client_port, vip_port, source_port;
	u16 flags;
	struct ringlb_flow_type type;
	u32 last_seen;
	u32 ingress;
	union ringlb_protocol_state state;
	__be32 addrs[12];
	u32 client_cookie;
	u32 mark;
};

enum ringlb_flow_addr {
	RINGLB_ADDR_CLIENT,
	RINGLB_ADDR_VIP,
	RINGLB_ADDR_SOURCE, /* the source address that the backend sees */
	RINGLB_NR_FLOW_ADDRS
};

extern struct kmem_cache *ringlb_flow_caches[2]; /* indexed by v6 || has_mark */

int ringlb_flow_caches_init(void);
void ringlb_flow_caches_exit(void);
void ringlb_flow_free_rcu(struct ringlb_flow *flow);

static __always_inline size_t ringlb_flow_size(bool v6)
{
	return v6 ? sizeof(struct ringlb_flow) :
		    offsetof(struct ringlb_flow, addrs[RINGLB_NR_FLOW_ADDRS]);
}

static inline const __be32 *ringlb_flow_get_addr(const struct ringlb_flow *flow,
						 enum ringlb_flow_addr index,
						 bool v6)
{
	return flow->addrs + index * ringlb_nr_words(v6);
}

static inline void ringlb_flow_set_addr(struct ringlb_flow *flow,
					enum ringlb_flow_addr index,
					const __be32 *addr, bool v6)
{
	ringlb_words_copy(flow->addrs + index * ringlb_nr_words(v6), addr, v6);
}

static inline int ringlb_flow_get_vrf(const struct ringlb_flow *flow)
{
	return unlikely(flow->type.in_vrf) ? flow->service->key.vrf : 0;
}

/* Whether replies return through the gateway. Otherwise the flow is DSR. */
static inline bool ringlb_flow_is_nat(const struct ringlb_flow *flow)
{
	return flow->type.dnat || flow->type.snat;
}

static inline enum ringlb_flow_state
ringlb_flow_get_state(const struct ringlb_flow *flow)
{
	return ringlb_flags_get_state(READ_ONCE(flow->flags));
}

static inline bool ringlb_flow_is_replica(const struct ringlb_flow *flow)
{
	return READ_ONCE(flow->ingress) == RINGLB_INGRESS_REPLICA;
}

/* Whether the flow must no longer reach its backend. */
static inline bool ringlb_flow_is_invalid(const struct ringlb_flow *flow)
{
	return READ_ONCE(flow->flags) & RINGLB_F_ABORTED ||
	       READ_ONCE(flow->backend->flow_policy) == RINGLB_FLOWS_INVALID;
}

/* The jiffies since @flow->last_seen. */
static inline u32 ringlb_flow_get_idle(const struct ringlb_flow *flow)
{
	/* Another CPU can store a later time than the one read here. */
	return max((s32)((u32)jiffies - READ_ONCE(flow->last_seen)), 0);
}

/* Whether a client's packet has passed the firewall on @ifindex. */
static inline bool
ringlb_flow_is_ingress_allowed(const struct ringlb_flow *flow, u32 ifindex)
{
	u32 ingress = READ_ONCE(flow->ingress);

	if (likely(ingress == ifindex))
		return true;
	return ingress & RINGLB_INGRESS_PAIR &&
	       (ifindex == (ingress & S16_MAX) ||
		ifindex == (ingress >> 16 & S16_MAX));
}

/* @dnat is @flow->type.dnat, which the fast path passes as a constant. */
static inline struct ringlb_endpoints
__ringlb_flow_get_endpoints(const struct ringlb_flow *flow, enum ringlb_dir dir,
			    bool dnat, bool v6)
{
	const __be32 *vip = ringlb_flow_get_addr(flow, RINGLB_ADDR_VIP, v6);
	const struct ringlb_endpoint *backend = &flow->backend->endpoint;

	if (dir == RINGLB_TO_BACKEND)
		return (struct ringlb_endpoints){
			ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6), vip,
			flow->client_port, flow->vip_port
		};

	return (struct ringlb_endpoints){
		dnat ? ringlb_addr_words(&backend->addr, v6) : vip,
		ringlb_flow_get_addr(flow, RINGLB_ADDR_SOURCE, v6),
		dnat && backend->port ? backend->port : flow->vip_port,
		flow->source_port
	};
}

/* The addresses and ports with which packets in direction @dir arrive. */
static inline struct ringlb_endpoints
ringlb_flow_get_endpoints(const struct ringlb_flow *flow, enum ringlb_dir dir,
			  bool v6)
{
	return __ringlb_flow_get_endpoints(flow, dir, flow->type.dnat, v6);
}

static inline void ringlb_flow_get_tuple(const struct ringlb_flow *flow,
					 enum ringlb_dir dir,
					 struct ringlb_tuple *tuple, bool v6)
{
	ringlb_tuple_set_endpoints(
		tuple, ringlb_flow_get_endpoints(flow, dir, v6), v6);
	tuple->proto = flow->type.proto;
	tuple->vrf = ringlb_flow_get_vrf(flow);
}

/**
 * ringlb_flow_init_template - describe a flow that is in no table
 * @template: suffices to forward a packet, or for ringlb_flow_insert()
 * @tuple: of the client's packets
 * @service: that matches @tuple
 * @backend: one of its backends
 * @mode: the forwarding mode
 * @deterministic: see &ringlb_flow_type.deterministic
 * @v6: the family of @tuple
 */
static inline void ringlb_flow_init_template(struct ringlb_flow *template,
					     const struct ringlb_tuple *tuple,
					     struct ringlb_service *service,
					     struct ringlb_backend *backend,
					     enum ringlb_mode mode,
					     bool deterministic, bool v6)
{
	const struct ringlb_mode_info *info = ringlb_mode_get_info(mode);
	const __be32 *client = ringlb_addr_words(&tuple->saddr, v6);

	template->service = service;
	template->backend = backend;
	RCU_INIT_POINTER(template->client_dst, NULL);
	template->client_port = tuple->sport;
	template->vip_port = tuple->dport;
	template->source_port = tuple->sport;
	template->flags = info->dnat ? 0 : RINGLB_F_CLIENT_ONLY;
	template->type = (struct ringlb_flow_type){
		.proto = tuple->proto,
		.mode = mode,
		.v6 = v6,
		.in_vrf = tuple->vrf != 0,
		.dnat = info->dnat,
		.snat = info->snat,
		.encap = info->encap,
		.deterministic = deterministic,
	};
	template->last_seen = jiffies;
	template->ingress = RINGLB_INGRESS_NONE;
	template->state = (union ringlb_protocol_state){};
	ringlb_flow_set_addr(template, RINGLB_ADDR_CLIENT, client, v6);
	ringlb_flow_set_addr(template, RINGLB_ADDR_VIP,
			     ringlb_addr_words(&tuple->daddr, v6), v6);
	ringlb_flow_set_addr(template, RINGLB_ADDR_SOURCE, client, v6);
	if (v6)
		template->client_cookie = 0;
}

/* Stores the @mark of a template's first packet. */
static inline void ringlb_flow_set_mark(struct ringlb_flow *template, u32 mark)
{
	template->type.has_mark = true;
	template->mark = mark;
}

/* Whether every packet of @flow gets &ringlb_flow.mark. */
static inline bool ringlb_flow_marks_packets(const struct ringlb_flow *flow)
{
	return unlikely(flow->type.has_mark) && flow->type.skips_firewall;
}

/* A change to RINGLB_FIREWALL_ALL_PACKETS applies to existing flows too. */
static inline bool ringlb_flow_skips_firewall(const struct ringlb_flow *flow)
{
	return flow->type.skips_firewall &&
	       READ_ONCE(flow->service->skips_firewall);
}

/* The packet mark that the firewall would have set; 0 if none is known. */
static inline u32 ringlb_flow_get_mark(const struct ringlb_flow *flow)
{
	return unlikely(flow->type.has_mark) ? READ_ONCE(flow->mark) : 0;
}

/* Adds source NAT to a template, in any mode. Replies then return here. */
static inline void ringlb_flow_enable_snat(struct ringlb_flow *template)
{
	template->type.snat = true;
	if (template->type.dnat)
		template->type.mode = RINGLB_MODE_FULL_NAT;
	template->flags &= ~RINGLB_F_CLIENT_ONLY;
}

/* Whether a client's packet may have to replace its flow or be rejected. */
static inline bool ringlb_flow_needs_admit(const struct ringlb_flow *flow,
					   u16 flags)
{
	return READ_ONCE(flow->backend->flow_policy) != RINGLB_FLOWS_KEEP ||
	       flags & (RINGLB_F_REOPENED | RINGLB_F_ABORTED);
}

#endif /* _RINGLB_FLOW_FLOW_H */
