/* SPDX-License-Identifier: GPL-2.0 */
/* A flow, as netlink messages and flow files describe it. */
#ifndef _RINGLB_LIB_MODEL_FLOW_H
#define _RINGLB_LIB_MODEL_FLOW_H

#include "lib/model/service.h"

struct flow {
	char service[RINGLB_NAME_SIZE]; /* set in dumps and events only */

	/* The lookup key */
	u8 protocol;
	struct ringlb_endpoint vip;
	struct ringlb_endpoint client;
	char vrf[VRF_NAME_SIZE];

	struct ringlb_endpoint backend;
	struct ringlb_endpoint source; /* of packets sent to @backend */
	enum ringlb_mode mode;
	enum ringlb_flow_state state;
	u32 flags; /* RINGLB_FLOW_F_* */
	u32 idle; /* milliseconds */
};

extern const struct enum_names flow_state_names;

#endif /* _RINGLB_LIB_MODEL_FLOW_H */
