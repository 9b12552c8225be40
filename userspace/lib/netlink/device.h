/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the network devices of the calling thread's namespace. */
#ifndef _RINGLB_LIB_NETLINK_DEVICE_H
#define _RINGLB_LIB_NETLINK_DEVICE_H

#include <net/if.h>

#include "lib/util/error.h"

struct device {
	u32 ifindex;
	char name[IF_NAMESIZE];
	char kind[32]; /* such as "veth"; empty for a physical device */
	bool is_ethernet;
	u32 master_ifindex; /* 0 if it has no master */
	/* A VLAN's lower device or a veth's peer; 0 if not in this namespace */
	u32 link_ifindex;
	/* The IDs of its XDP programs, or 0 */
	u32 native_program_id, generic_program_id;
};

struct device_list {
	struct device *devices;
	size_t count;
};

#define for_each_device(cursor, list)                         \
	for (const struct device *(cursor) = (list)->devices; \
	     (cursor) != (list)->devices + (list)->count; (cursor)++)

[[nodiscard]] int device_get(u32 ifindex, struct device *device,
			     struct error *err);
/* The caller calls device_list_free(), unless this fails. */
[[nodiscard]] int device_list_read(struct device_list *list, struct error *err);
[[nodiscard]] int device_list_append(struct device_list *list,
				     const struct device *device,
				     struct error *err);
void device_list_free(struct device_list *list);

/* These two return nullptr if @list has no such device. */
const struct device *device_list_find_index(const struct device_list *list,
					    u32 ifindex);
const struct device *device_list_find_name(const struct device_list *list,
					   const char *name);

static inline bool device_has_kind(const struct device *device,
				   const char *kind)
{
	return device && !strcmp(device->kind, kind);
}

#endif /* _RINGLB_LIB_NETLINK_DEVICE_H */
