// SPDX-License-Identifier: GPL-2.0
/* Converts the replies to RTM_GETLINK to struct device. */
#include "lib/netlink/device.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if_arp.h>

#include "lib/netlink/exchange.h"
#include "lib/netlink/message.h"
#include "lib/util/array.h"

constexpr int MAX_DUMP_ATTEMPTS = 20;

static struct nlattr *find_nested_attr(struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : nullptr;
}

static int parse_device(struct nlmsghdr *reply, void *result, struct error *err)
{
	const struct ifinfomsg *header = nlmsg_data(reply);
	struct nlattr *attrs[IFLA_MAX + 1];
	struct device *device = result;

	if (nlmsg_parse(reply, sizeof(*header), attrs, IFLA_MAX, nullptr))
		return error_set_failed(err, "malformed RTM_NEWLINK message");
	*device = (struct device){
		.ifindex = header->ifi_index,
		.is_ethernet = header->ifi_type == ARPHRD_ETHER,
		.master_ifindex = attr_get_number(attrs[IFLA_MASTER]),
		.native_program_id = attr_get_number(find_nested_attr(
			attrs[IFLA_XDP], IFLA_XDP_DRV_PROG_ID)),
		.generic_program_id = attr_get_number(find_nested_attr(
			attrs[IFLA_XDP], IFLA_XDP_SKB_PROG_ID)),
	};
	if (!attrs[IFLA_LINK_NETNSID])
		device->link_ifindex = attr_get_number(attrs[IFLA_LINK]);
	attr_get_string(attrs[IFLA_IFNAME], device->name, sizeof(device->name));
	attr_get_string(find_nested_attr(attrs[IFLA_LINKINFO], IFLA_INFO_KIND),
			device->kind, sizeof(device->kind));
	return 0;
}

/* An @ifindex of 0 requests every device. */
static int request_devices(u32 ifindex, exchange_reply_fn *fn, void *arg,
			   struct error *err)
{
	struct ifinfomsg header = { .ifi_index = ifindex };
	struct nl_msg *request =
		exchange_create_request(RTM_GETLINK, ifindex ? 0 : NLM_F_DUMP,
					&header, sizeof(header), err);

	if (request)
		nla_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	return exchange_run(NETLINK_ROUTE, request, fn, arg, err);
}

int device_get(u32 ifindex, struct device *device, struct error *err)
{
	*device = (struct device){};
	if (!ifindex)
		return error_set_errno(err, ENODEV, "ifindex 0");
	return request_devices(ifindex, parse_device, device, err);
}

int device_list_append(struct device_list *list, const struct device *device,
		       struct error *err)
{
	struct device *devices =
		array_grow(list->devices, list->count, sizeof(*devices), err);

	if (!devices)
		return -1;
	list->devices = devices;
	devices[list->count++] = *device;
	return 0;
}

static int append_device(struct nlmsghdr *reply, void *list, struct error *err)
{
	struct device device;

	return parse_device(reply, &device, err) ?:
		       device_list_append(list, &device, err);
}

int device_list_read(struct device_list *list, struct error *err)
{
	*list = (struct device_list){};
	for (int attempt = 0; attempt < MAX_DUMP_ATTEMPTS; attempt++) {
		if (!request_devices(0, append_device, list, err))
			return 0;
		device_list_free(list);
		if (err->code != EINTR)
			break;
	}
	return error_prefix(err, "cannot list the network devices");
}

void device_list_free(struct device_list *list)
{
	free(list->devices);
	*list = (struct device_list){};
}

const struct device *device_list_find_index(const struct device_list *list,
					    u32 ifindex)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->devices[i].ifindex == ifindex)
			return &list->devices[i];
	return nullptr;
}

const struct device *device_list_find_name(const struct device_list *list,
					   const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->devices[i].name, name))
			return &list->devices[i];
	return nullptr;
}
