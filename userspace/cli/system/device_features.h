/* SPDX-License-Identifier: GPL-2.0 */
/* The offloads and XDP capabilities of a device in the thread's namespace. */
#ifndef _RINGLB_CLI_SYSTEM_DEVICE_FEATURES_H
#define _RINGLB_CLI_SYSTEM_DEVICE_FEATURES_H

#include "lib/netlink/device.h"

/* Values of the kernel's enum netdev_xdp_act. */
constexpr u64 XDP_FEATURE_BASIC = 1;
constexpr u64 XDP_FEATURE_NDO_XMIT = 4;

/* Whether a device removes the VLAN tags, CTAG or STAG, of received frames. */
enum vlan_offload : u8 {
	VLAN_OFFLOAD_OFF,
	VLAN_OFFLOAD_ON,
	VLAN_OFFLOAD_FIXED, /* on, and the driver cannot turn it off */
};

/* Requires Linux 6.3 or later. */
[[nodiscard]] int device_get_xdp_features(const struct device *device,
					  u64 *features, struct error *err);
[[nodiscard]] int device_get_vlan_offload(const struct device *device,
					  enum vlan_offload *offload,
					  struct error *err);
/* Fails if the offload is still on afterward. */
[[nodiscard]] int device_disable_vlan_offload(const struct device *device,
					      struct error *err);

#endif /* _RINGLB_CLI_SYSTEM_DEVICE_FEATURES_H */
