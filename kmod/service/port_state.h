/* SPDX-License-Identifier: GPL-2.0 */
/* What a backend caches about the source ports toward it. */
#ifndef _RINGLB_SERVICE_PORT_STATE_H
#define _RINGLB_SERVICE_PORT_STATE_H

#include <linux/types.h>

/**
 * struct ringlb_port_state - estimates and hints for source NAT
 * @sample_time: when the sources were last sampled, in jiffies
 * @sample_nr_admitted: &ringlb_backend.nr_admitted at that time
 * @capacity: the number of sources; 0 before the first sample
 * @open_offset: the sample's open flows, less those of this backend
 * @held_offset: the same for held flows
 * @backend_port: the destination port that the sample applies to
 * @is_shared: another service allocates the same sources
 * @needs_update: asks the garbage collector to update @is_shared
 * @generation: of the configuration that @is_shared describes, or 0
 * @crowded_time: when random probes last found no free source
 * @exhausted_time: when a scan last found none
 * @exhausted_nr_flows: the backend's flows at that time
 * @scan_cursor: where the next scan starts
 *
 * The fields have no lock. After a race they are stale until the next update.
 */
struct ringlb_port_state {
	unsigned long sample_time;
	u32 sample_nr_admitted;
	u32 capacity;
	s32 open_offset;
	s32 held_offset;
	__be16 backend_port;
	bool is_shared;
	bool needs_update;
	u32 generation;
	unsigned long crowded_time;
	unsigned long exhausted_time;
	u32 exhausted_nr_flows;
	u32 scan_cursor;
};

#endif /* _RINGLB_SERVICE_PORT_STATE_H */
