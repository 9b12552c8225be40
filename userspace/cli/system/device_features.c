// SPDX-License-Identifier: GPL-2.0
/* Uses the ethtool ioctl, and the generic netlink family "netdev". */
#include "cli/system/device_features.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/netlink/exchange.h"
#include "lib/netlink/message.h"

/* From <linux/netdev.h>, which the headers of Linux 6.1 lack. */
constexpr int NETDEV_CMD_DEV_GET = 1;
constexpr int NETDEV_A_DEV_IFINDEX = 1;
constexpr int NETDEV_A_DEV_XDP_FEATURES = 3;

constexpr u32 FEATURES_PER_BLOCK = 32;
constexpr u32 MAX_FEATURE_BLOCKS = 8;

/* The bits of the VLAN receive offloads. Only their names are a stable ABI. */
struct feature_mask {
	u32 block_count;
	u32 blocks[MAX_FEATURE_BLOCKS];
};

/* A generic netlink attribute to read as an integer. */
struct number_query {
	int type;
	u64 value;
};

static int read_number(struct nlmsghdr *reply, void *arg, struct error *)
{
	struct number_query *query = arg;

	query->value = attr_get_number(
		nlmsg_find_attr(reply, GENL_HDRLEN, query->type));
	return 0;
}

static struct nl_msg *create_genl_request(int family, u8 cmd, struct error *err)
{
	const struct genlmsghdr header = { .cmd = cmd, .version = 1 };

	return exchange_create_request(family, 0, &header, sizeof(header), err);
}

int device_get_xdp_features(const struct device *device, u64 *features,
			    struct error *err)
{
	struct number_query family = { .type = CTRL_ATTR_FAMILY_ID };
	struct number_query result = { .type = NETDEV_A_DEV_XDP_FEATURES };
	struct nl_msg *request;

	request = create_genl_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, err);
	if (request)
		nla_put_string(request, CTRL_ATTR_FAMILY_NAME, "netdev");
	if (exchange_run(NETLINK_GENERIC, request, read_number, &family, err))
		return error_prefix(err, "netlink family netdev");
	request = create_genl_request(family.value, NETDEV_CMD_DEV_GET, err);
	if (request)
		nla_put_u32(request, NETDEV_A_DEV_IFINDEX, device->ifindex);
	if (exchange_run(NETLINK_GENERIC, request, read_number, &result, err))
		return error_prefix(err, "XDP features of %s", device->name);
	*features = result.value;
	return 0;
}

static int run_ethtool(const struct device *device, void *command,
		       struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), ret = 0;
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s",
		 device->name);
	if (fd < 0 || ioctl(fd, SIOCETHTOOL, &request) < 0)
		ret = error_set_errno(err, errno, "ethtool ioctl on %s",
				      device->name);
	if (fd >= 0)
		close(fd);
	return ret;
}

static int get_feature_count(const struct device *device, u32 *count,
			     struct error *err)
{
	union {
		struct ethtool_sset_info header;
		u8 storage[sizeof(struct ethtool_sset_info) + sizeof(u32)];
	} info = { .storage = {} };

	info.header.cmd = ETHTOOL_GSSET_INFO;
	info.header.sset_mask = 1 << ETH_SS_FEATURES;
	if (run_ethtool(device, &info, err))
		return -1;
	*count = info.header.data[0];
	if (*count > MAX_FEATURE_BLOCKS * FEATURES_PER_BLOCK)
		return error_set_failed(
			err,
			"the kernel has %u device features; the limit is %u",
			*count, MAX_FEATURE_BLOCKS * FEATURES_PER_BLOCK);
	return 0;
}

static int get_vlan_mask(const struct device *device, struct feature_mask *mask,
			 struct error *err)
{
	union {
		struct ethtool_gstrings header;
		u8 storage[sizeof(struct ethtool_gstrings) +
			   MAX_FEATURE_BLOCKS * FEATURES_PER_BLOCK *
				   ETH_GSTRING_LEN];
	} names = { .storage = {} };
	u32 count;

	if (get_feature_count(device, &count, err))
		return -1;
	names.header.cmd = ETHTOOL_GSTRINGS;
	names.header.string_set = ETH_SS_FEATURES;
	names.header.len = count;
	if (run_ethtool(device, &names, err))
		return -1;
	*mask = (struct feature_mask){ .block_count = (count +
						       FEATURES_PER_BLOCK - 1) /
						      FEATURES_PER_BLOCK };
	for (size_t i = 0; i < count; i++) {
		const char *name =
			(const char *)names.header.data + i * ETH_GSTRING_LEN;

		if (!strcmp(name, "rx-vlan-hw-parse") ||
		    !strcmp(name, "rx-vlan-stag-hw-parse"))
			mask->blocks[i / FEATURES_PER_BLOCK] |=
				1U << i % FEATURES_PER_BLOCK;
	}
	return 0;
}

int device_get_vlan_offload(const struct device *device,
			    enum vlan_offload *offload, struct error *err)
{
	union {
		struct ethtool_gfeatures header;
		u8 storage[sizeof(struct ethtool_gfeatures) +
			   MAX_FEATURE_BLOCKS *
				   sizeof(struct ethtool_get_features_block)];
	} features = { .storage = {} };
	struct feature_mask mask;
	u32 active = 0, fixed = 0;

	if (get_vlan_mask(device, &mask, err))
		return -1;
	features.header.cmd = ETHTOOL_GFEATURES;
	features.header.size = mask.block_count;
	if (run_ethtool(device, &features, err))
		return -1;
	for (u32 i = 0; i < mask.block_count; i++) {
		const struct ethtool_get_features_block *block =
			&features.header.features[i];

		active |= mask.blocks[i] & block->active;
		fixed |= mask.blocks[i] & block->active & ~block->available;
	}
	*offload = fixed  ? VLAN_OFFLOAD_FIXED :
		   active ? VLAN_OFFLOAD_ON :
			    VLAN_OFFLOAD_OFF;
	return 0;
}

int device_disable_vlan_offload(const struct device *device, struct error *err)
{
	union {
		struct ethtool_sfeatures header;
		u8 storage[sizeof(struct ethtool_sfeatures) +
			   MAX_FEATURE_BLOCKS *
				   sizeof(struct ethtool_set_features_block)];
	} features = { .storage = {} };
	enum vlan_offload offload;
	struct feature_mask mask;

	if (get_vlan_mask(device, &mask, err))
		return -1;
	features.header.cmd = ETHTOOL_SFEATURES;
	features.header.size = mask.block_count;
	for (u32 i = 0; i < mask.block_count; i++)
		features.header.features[i].valid = mask.blocks[i];
	if (run_ethtool(device, &features, err) ||
	    device_get_vlan_offload(device, &offload, err))
		return -1;
	if (offload != VLAN_OFFLOAD_OFF)
		return error_set_failed(err, "the driver keeps it on");
	return 0;
}
