/* SPDX-License-Identifier: GPL-2.0 */
/* Interprets the module's counters of XDP results. */
#ifndef _RINGLB_LIB_XDP_RESULTS_H
#define _RINGLB_LIB_XDP_RESULTS_H

#include <ringlb/xdp.h>

#include "lib/netlink/request.h"

#define XDP_RESULT_ENUMERATOR(id, ...) XDP_RESULT_##id,

enum xdp_result : u8 {
	RINGLB_XDP_RESULTS(XDP_RESULT_ENUMERATOR) XDP_RESULT_COUNT
};

struct xdp_totals {
	u64 packets; /* of every result */
	u64 forwarded;
	u64 no_service;
};

struct xdp_totals xdp_sum_results(const struct stats *stats);
/* Returns XDP_RESULT_COUNT for a @name that only a newer module has. */
enum xdp_result xdp_find_result(const char *name);
const char *xdp_get_result_name(enum xdp_result result);
/* Also returns a description for a @name that only a newer module has. */
const char *xdp_describe_result(const char *name);

#endif /* _RINGLB_LIB_XDP_RESULTS_H */
