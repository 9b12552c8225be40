/* SPDX-License-Identifier: GPL-2.0 */
/* Packet verdicts, and the per-CPU counters of a network namespace. */
#ifndef _RINGLB_BASE_STATS_H
#define _RINGLB_BASE_STATS_H

#include <linux/types.h>
#include <ringlb/drops.h>
#include <ringlb/netlink.h>
#include <ringlb/xdp.h>

#define RINGLB_NR_STATES (RINGLB_FLOW_PROVEN + 1)

#define RINGLB_DROP_ENUM(id, ...) RINGLB_DROP_##id,

/*
 * The result of processing a packet, or of one step in that. With any
 * RINGLB_DROP_*, the caller still owns the skb and must count the drop.
 */
enum ringlb_verdict {
	RINGLB_OK, /* a step succeeded; after the last, the skb is consumed */
	RINGLB_PASS, /* the packet continues through the network stack */
	RINGLB_DROPS(RINGLB_DROP_ENUM) RINGLB_NR_VERDICTS
};

#define RINGLB_XDP_RESULT_ENUM(id, ...) RINGLB_XDP_##id,

/* For one step of the XDP path, RINGLB_XDP_FORWARDED, which is 0, is success. */
enum ringlb_xdp_result {
	RINGLB_XDP_RESULTS(RINGLB_XDP_RESULT_ENUM) RINGLB_NR_XDP_RESULTS
};

/**
 * struct ringlb_stats - one CPU's counters
 * @drops: dropped packets, by &enum ringlb_verdict
 * @xdp: frames, by &enum ringlb_xdp_result
 * @evicted: flows that were evicted for new ones
 * @untracked: packets that were forwarded without a flow
 * @flows: flows by state. Only the sum over all CPUs is meaningful.
 */
struct ringlb_stats {
	u64 drops[RINGLB_NR_VERDICTS];
	u64 xdp[RINGLB_NR_XDP_RESULTS];
	u64 evicted;
	u64 untracked;
	u32 flows[RINGLB_NR_STATES];
};

#endif /* _RINGLB_BASE_STATS_H */
