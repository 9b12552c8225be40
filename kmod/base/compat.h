/* SPDX-License-Identifier: GPL-2.0 */
/* The differences between the supported kernels, from 6.1 on. */
#ifndef _RINGLB_BASE_COMPAT_H
#define _RINGLB_BASE_COMPAT_H

#include <linux/version.h>

#if KERNEL_VERSION(6, 1, 0) > LINUX_VERSION_CODE
#error "ringlb needs Linux 6.11 or later, or 6.1 from 6.1.105"
#endif

#include <linux/btf.h>
#include <net/genetlink.h>
#include <net/ip6_route.h>
/* This includes the GSO helpers, which moved to <net/gso.h> in Linux 6.5. */
#include <net/udp.h>

#if __has_include("linux/unaligned.h")
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* Stable kernels have this change too, so the version does not decide it. */
static_assert(
	__same_type(ip6_route_get_saddr,
		    int(struct net *, struct fib6_info *,
			const struct in6_addr *, unsigned int, int,
			struct in6_addr *)),
	"ip6_route_get_saddr() has no l3mdev_index: ringlb needs Linux 6.11 or later, or 6.1 from 6.1.105");

/* The leading arguments of a TCP socket lookup. */
#if KERNEL_VERSION(6, 18, 0) <= LINUX_VERSION_CODE
#define RINGLB_TCP_TABLE(net) (net)
#else
#define RINGLB_TCP_TABLE(net) (net), (net)->ipv4.tcp_death_row.hashinfo
#endif

/* The last arguments of a UDP socket lookup, which had a table for UDP-Lite. */
#if !__has_include("net/udplite.h")
#define RINGLB_UDP_TABLE(net, skb) ((void)(net), (struct sk_buff *)(skb))
#elif KERNEL_VERSION(6, 2, 0) <= LINUX_VERSION_CODE
#define RINGLB_UDP_TABLE(net, skb) (net)->ipv4.udp_table, (skb)
#else
#define RINGLB_UDP_TABLE(net, skb) ((void)(net), &udp_table), (skb)
#endif

/* A module's kfunc needs BTF. Kbuild has the same condition. */
#define RINGLB_HAS_XDP                                \
	(IS_ENABLED(CONFIG_DEBUG_INFO_BTF_MODULES) && \
	 KERNEL_VERSION(6, 12, 0) <= LINUX_VERSION_CODE)

/* Newer kernels have no such flag: they always check a kfunc's arguments. */
#ifndef KF_TRUSTED_ARGS
#define KF_TRUSTED_ARGS 0
#endif

#ifndef GENL_MCAST_CAP_NET_ADMIN
#define GENL_MCAST_CAP_NET_ADMIN GENL_UNS_ADMIN_PERM
#endif

#ifndef __flatten
#define __flatten __attribute__((flatten))
#endif

/* Instrumented, the flattened functions take minutes to compile. */
#if IS_ENABLED(CONFIG_KASAN) || IS_ENABLED(CONFIG_KCSAN)
#undef __flatten
#define __flatten
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#endif /* _RINGLB_BASE_COMPAT_H */
