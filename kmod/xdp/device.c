// SPDX-License-Identifier: GPL-2.0
/* Follows a frame through a bond and a VLAN device, as the stack would. */
#include <linux/if_vlan.h>
#include <net/bonding.h>

#include "xdp/device.h"

static bool has_vlan_device(struct net_device *dev)
{
	const struct net_device *upper;
	struct list_head *iter;

	netdev_for_each_upper_dev_rcu(dev, upper, iter)
		if (is_vlan_dev(upper))
			return true;
	return false;
}

/* The bond that takes the frames of @dev; @dev if it has no bond; or NULL. */
static struct net_device *get_receiving_bond(struct net_device *dev)
{
	/* While RCU is held, the data cannot become another handler's. */
	struct slave *slave = bond_slave_get_rcu(dev);

	if (!rcu_access_pointer(dev->rx_handler))
		return dev;
	if (!slave || !netif_is_bond_slave(dev))
		return NULL;
	/* During a failover, either value is acceptable. */
	return data_race(bond_is_slave_inactive(slave)) ? NULL :
							  slave->bond->dev;
}

/* The VLAN device for the tag of @eth, if it changes nothing else; or NULL. */
static struct net_device *find_vlan_device(struct net_device *dev,
					   const struct vlan_ethhdr *eth)
{
	struct net_device *vlan = __vlan_find_dev_deep_rcu(
		dev, eth->h_vlan_proto, ntohs(eth->h_vlan_TCI) & VLAN_VID_MASK);

	if (!vlan || !(READ_ONCE(vlan->flags) & IFF_UP) ||
	    !net_eq(dev_net(vlan), dev_net(dev)))
		return NULL;
#if IS_ENABLED(CONFIG_VLAN_8021Q)
	/* The packet would get a priority, which can select its tag on output. */
	if (READ_ONCE(vlan_dev_priv(vlan)->nr_ingress_mappings))
		return NULL;
#endif
	return vlan;
}

/* The frame must hold its Ethernet header and any VLAN tag. */
struct ringlb_xdp_input ringlb_xdp_resolve_input(const struct xdp_buff *xdp)
{
	struct ringlb_xdp_input input = { .result = RINGLB_XDP_INPUT_DEVICE };
	struct net_device *rx_dev = xdp->rxq->dev;
	struct net_device *lower = get_receiving_bond(rx_dev), *dev = lower;
	const struct vlan_ethhdr *eth = xdp->data;

	if (!lower || rx_dev->type != ARPHRD_ETHER)
		return input;
	if (ringlb_dev_strips_vlan(rx_dev)) {
		input.result = RINGLB_XDP_VLAN_OFFLOAD;
		return input;
	}

	if (eth_type_vlan(eth->h_vlan_proto)) {
		/* The stack would prefer a VLAN device on the slave itself. */
		if (lower != rx_dev && has_vlan_device(rx_dev))
			return input;
		dev = find_vlan_device(lower, eth);
	} else if (rx_dev->rtnl_link_ops &&
		   (has_vlan_device(rx_dev) || has_vlan_device(lower))) {
		/* A virtual device hides a tag that its peer has offloaded. */
		input.result = RINGLB_XDP_VLAN_OFFLOAD;
		return input;
	}
	if (!dev || rcu_access_pointer(lower->rx_handler) ||
	    rcu_access_pointer(dev->rx_handler) || netif_is_l3_slave(dev))
		return input;

	return (struct ringlb_xdp_input){
		.dev = dev,
		.has_filter = ringlb_dev_has_ingress_filter(rx_dev) ||
			      ringlb_dev_has_ingress_filter(lower) ||
			      ringlb_dev_has_ingress_filter(dev),
	};
}

/* Adds the slaves' filters to @output. Returns whether all can take a redirect. */
static bool check_slaves(struct net_device *dev,
			 struct ringlb_xdp_output *output)
{
	struct bonding *bond = netdev_priv(dev);
	const struct slave *slave;
	struct list_head *iter;
	bool can_transmit = true;

	bond_for_each_slave_rcu(bond, slave, iter) {
		output->has_filter |= ringlb_dev_has_egress_filter(slave->dev);
		if (!slave->dev->rtnl_link_ops)
			can_transmit &= ringlb_dev_has_xdp(dev) &&
					ringlb_xdp_has_queue(slave->dev);
	}
	return can_transmit;
}

/* ringlb_xdp_resolve_output() for a virtual @dev. */
struct ringlb_xdp_output
ringlb_xdp_resolve_virtual_output(const struct net_device *rx_dev,
				  struct net_device *dev)
{
	struct ringlb_xdp_output output = {
		.has_filter = ringlb_dev_has_egress_filter(dev),
	};

#if IS_ENABLED(CONFIG_VLAN_8021Q)
	if (is_vlan_dev(dev)) {
		const struct vlan_dev_priv *vlan = vlan_dev_priv(dev);

		output.vlan_proto = vlan->vlan_proto;
		output.vlan_tci = vlan->vlan_id |
				  vlan_dev_get_egress_qos_mask(dev, 0);
		dev = vlan->real_dev;
		output.has_filter |= ringlb_dev_has_egress_filter(dev);
	}
#endif
	if ((netif_is_bond_master(dev) && !check_slaves(dev, &output)) ||
	    !net_eq(dev_net(dev), dev_net(rx_dev)))
		return output;

	if (dev->rtnl_link_ops) {
		/* Even for XDP_TX, a veth's peer must be able to take XDP frames. */
		output.action = -dev->ifindex;
		output.can_transmit = ringlb_xdp_can_redirect(rx_dev, dev);
	} else {
		ringlb_xdp_select_action(&output, rx_dev, dev);
	}
	return output;
}
