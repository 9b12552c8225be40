/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The devices between a driver and IP: bonds and VLANs. A physical device that has
 * neither needs only the inline tests. Every function needs RCU.
 */
#ifndef _RINGLB_XDP_DEVICE_H
#define _RINGLB_XDP_DEVICE_H

#include <net/xdp.h>

#include "base/internals.h"
#include "base/stats.h"

/**
 * struct ringlb_xdp_input - where the stack would receive a frame
 * @dev: the IP packet's device
 * @result: if not 0, the other fields are not set
 * @has_filter: @dev or a device below it has an ingress filter
 */
struct ringlb_xdp_input {
	struct net_device *dev;
	enum ringlb_xdp_result result;
	bool has_filter;
};

/**
 * struct ringlb_xdp_output - how a frame leaves on a route's device
 * @action: the kfunc's result
 * @vlan_proto: the type of the tag to add, or 0
 * @vlan_tci: the tag
 * @has_filter: that device or one below it has an egress filter
 * @can_transmit: the device can take the frame
 */
struct ringlb_xdp_output {
	int action;
	__be16 vlan_proto;
	u16 vlan_tci;
	bool has_filter;
	bool can_transmit;
};

struct ringlb_xdp_input ringlb_xdp_resolve_input(const struct xdp_buff *xdp);
struct ringlb_xdp_output
ringlb_xdp_resolve_virtual_output(const struct net_device *rx_dev,
				  struct net_device *dev);

/* Whether @dev may remove a VLAN tag, which XDP then does not see. */
static inline bool ringlb_dev_strips_vlan(const struct net_device *dev)
{
	return READ_ONCE(dev->features) &
	       (NETIF_F_HW_VLAN_CTAG_RX | NETIF_F_HW_VLAN_STAG_RX);
}

/* Whether the stack gives the untagged frames of @dev directly to IP. */
static inline bool ringlb_xdp_is_direct_input(const struct net_device *dev)
{
	return likely(!dev->rtnl_link_ops) &&
	       likely(!rcu_access_pointer(dev->rx_handler)) &&
	       likely(!netif_is_l3_slave(dev)) &&
	       likely(!ringlb_dev_strips_vlan(dev));
}

static inline bool ringlb_xdp_can_redirect(const struct net_device *rx_dev,
					   const struct net_device *dev)
{
	return likely(READ_ONCE(rx_dev->xdp_features) &
			      NETDEV_XDP_ACT_REDIRECT &&
		      READ_ONCE(dev->xdp_features) & NETDEV_XDP_ACT_NDO_XMIT);
}

/*
 * NETDEV_XDP_ACT_NDO_XMIT is not enough for a physical device. Some drivers have
 * XDP queues only with a program (qede), and some select one by the number of the
 * CPU and have one for each receive queue (mlx5, i40e).
 */
static inline bool ringlb_xdp_has_queue(const struct net_device *dev)
{
	return smp_processor_id() < READ_ONCE(dev->real_num_rx_queues);
}

/* Sets the action of @output, and whether it can work, for a physical @dev. */
static inline void ringlb_xdp_select_action(struct ringlb_xdp_output *output,
					    const struct net_device *rx_dev,
					    const struct net_device *dev)
{
	output->action = dev == rx_dev ? XDP_TX : -dev->ifindex;
	output->can_transmit =
		dev == rx_dev ||
		likely(ringlb_dev_has_xdp(dev) && ringlb_xdp_has_queue(dev) &&
		       ringlb_xdp_can_redirect(rx_dev, dev));
}

/* For a frame that the driver of @rx_dev has received, and is routed to @dev. */
static inline struct ringlb_xdp_output
ringlb_xdp_resolve_output(const struct net_device *rx_dev,
			  struct net_device *dev)
{
	struct ringlb_xdp_output output = {};

	if (unlikely(dev->rtnl_link_ops))
		return ringlb_xdp_resolve_virtual_output(rx_dev, dev);
	output.has_filter = ringlb_dev_has_egress_filter(dev);
	ringlb_xdp_select_action(&output, rx_dev, dev);
	return output;
}

#endif /* _RINGLB_XDP_DEVICE_H */
