/* SPDX-License-Identifier: GPL-2.0 */
/* Enumerates and enters the network namespaces of the host. */
#ifndef _RINGLB_LIB_UTIL_NETNS_H
#define _RINGLB_LIB_UTIL_NETNS_H

#include "lib/util/error.h"

struct netns {
	int fd;
	u64 cookie; /* SO_NETNS_COOKIE; unlike an inode number, never reused */
	char path[128]; /* for error messages */
};

typedef int netns_fn(const struct netns *netns, void *arg, struct error *err);

[[nodiscard]] int netns_enter(const struct netns *netns, struct error *err);
/*
 * Enters each namespace that is mounted or contains a thread, and calls @fn in
 * it. Does not return to the original namespace.
 */
[[nodiscard]] int netns_for_each(netns_fn *fn, void *arg, struct error *err);

#endif /* _RINGLB_LIB_UTIL_NETNS_H */
