/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a backend's TIME-WAIT state on a source port. */
#ifndef _RINGLB_FLOW_TIME_WAIT_H
#define _RINGLB_FLOW_TIME_WAIT_H

#include <linux/types.h>

/**
 * struct ringlb_time_wait - a backend's socket that would reject a new SYN
 * @exists: the backend may have such a socket
 * @has_rejected_syn: it has done so already, so a reset may not end it
 * @seq: the next sequence number that it expects
 */
struct ringlb_time_wait {
	bool exists;
	bool has_rejected_syn;
	u32 seq;
};

#endif /* _RINGLB_FLOW_TIME_WAIT_H */
