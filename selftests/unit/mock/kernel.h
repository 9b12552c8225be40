/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replaces the Makefile's MOCKED_HEADERS, so that the module's protocols and
 * flow tracking compile on the host. There is one thread, and no flow table.
 */
#ifndef MOCK_KERNEL_H
#define MOCK_KERNEL_H

#include <ringlb/env.h>

#include <limits.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <stddef.h>
#include <sys/param.h>

typedef int32_t s32;
typedef int64_t s64;

#define S16_MAX INT16_MAX
#define S32_MAX INT32_MAX
#define U16_MAX UINT16_MAX
#define U64_MAX UINT64_MAX
#define BIT(index) (1UL << (index))
#define max_t(type, a, b) max((type)(a), (type)(b))
#define IPV4_MIN_MTU 68
#define max MAX
#define min MIN

#define __aligned(size) __attribute__((aligned(size)))
#define __force
#define __maybe_unused __attribute__((unused))
#define __rcu
#define likely(condition) (condition)
#define OPTIMIZER_HIDE_VAR(...)
#define swap(a, b)              \
	({                      \
		auto tmp = (a); \
		(a) = (b);      \
		(b) = tmp;      \
	})
#define READ_ONCE(variable) (variable)
#define WRITE_ONCE(variable, value) ((variable) = (value))
#define RCU_INIT_POINTER WRITE_ONCE

#define HZ 100
static unsigned long jiffies;

struct list_head {
};
struct rcu_head {
};

#define LOOPBACK_IFINDEX 1
#define CSUM_MANGLED_0 0xffff
#define INET_COMBINED_PORTS(source, dest) \
	htonl((u32)ntohs(source) << 16 | ntohs(dest))
#define __tcp_hdrlen(tcp) (4U * (tcp)->doff)
#define before(a, b) ((s32)((u32)(a) - (u32)(b)) < 0)
#define after(a, b) before(b, a)

/* Inline functions refer to these, but no test calls them: it would not link. */
bool ip_is_fragment(const struct iphdr *ip);
bool ipv4_is_lbcast(__be32 addr);
bool ipv4_is_loopback(__be32 addr);
bool ipv4_is_multicast(__be32 addr);
bool ipv4_is_zeronet(__be32 addr);
bool ipv6_addr_equal(const struct in6_addr *a, const struct in6_addr *b);
void ipv6_addr_set_v4mapped(__be32 addr, struct in6_addr *mapped);

/* Locks, references, queues, limits and events do not affect a flow's flags. */
#define atomic_dec(...)
#define dst_release(...)
#define lockdep_assert_held(...)
#define spin_lock_bh(...)
#define spin_unlock_bh(...)
#define this_cpu_inc(...)
#define ringlb_client_uncount(...)
#define ringlb_client_update(...) true
#define ringlb_ended_flow_add(...) ((void)0)
#define ringlb_tombstone_add(...) ((void)0)
#define ringlb_flow_notify(...) ((void)0)
#define ringlb_hashtable_remove(...)
#define ringlb_queue_add_flow(...)
#define ringlb_queue_remove_flow(...)

#include <ringlb/ring.h>

enum ringlb_flow_policy {
	RINGLB_FLOWS_KEEP,
	RINGLB_FLOWS_INVALID
};

struct ringlb_backend {
	struct ringlb_endpoint endpoint;
	enum ringlb_flow_policy flow_policy;
};

struct ringlb_service {
	struct {
		int vrf;
	} key;
	const struct ringlb_protocol_ops *protocol;
	bool skips_firewall;
};

#endif /* MOCK_KERNEL_H */
