/* SPDX-License-Identifier: GPL-2.0 */
/* A driver's receive buffers, poll loop and native XDP support. */
#ifndef _INJECTOR_POLL_H
#define _INJECTOR_POLL_H

#include <net/xdp.h>

#include "fixture.h"

/* A NIC's private data. Only one CPU at a time may poll a fixture's NICs. */
struct poll_queue {
	struct xdp_rxq_info rxq;
	struct bpf_prog __rcu *program;
	void *buffers; /* BATCH_SIZE pages, one for each frame */
	u32 rx_lengths[BATCH_SIZE];
	u32 nr_xdp_tx, nr_redirected;
	struct {
		void *data, *data_end;
	} xdp_tx[BATCH_SIZE];
	struct xdp_frame *redirected[BATCH_SIZE]; /* to this NIC */
};

int poll_init_queue(struct net_device *dev);
void poll_destroy_queue(struct net_device *dev);
int poll_set_program(struct net_device *dev, struct netdev_bpf *request);
int poll_transmit_frames(struct net_device *dev, int count,
			 struct xdp_frame **frames, u32 flags);

int poll_fill_buffers(const struct job *job, struct net_device *dev, u32 count);
void poll_receive_frames(struct net_device *dev, u32 count);
void poll_copy_xdp_frames(struct net_device *dev, struct net_device *rx_dev,
			  struct sk_buff **copies);
void poll_complete_xdp_frames(struct net_device *dev);

#endif /* _INJECTOR_POLL_H */
