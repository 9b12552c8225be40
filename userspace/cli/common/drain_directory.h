/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the directory that stores the drains of a network namespace. */
#ifndef _RINGLB_CLI_COMMON_DRAIN_DIRECTORY_H
#define _RINGLB_CLI_COMMON_DRAIN_DIRECTORY_H

#include <limits.h>

#include "lib/util/error.h"

struct drain_directory {
	int fd; /* holds an exclusive flock(), or is -1 */
	char path[PATH_MAX];
	struct error unavailable; /* why @fd is -1 */
};

/*
 * Creates, opens and locks the directory of the calling thread's namespace. If
 * it cannot be created, or this user may not read it, sets @directory->fd to -1
 * and succeeds.
 */
[[nodiscard]] int drain_directory_open(struct drain_directory *directory,
				       struct error *err);
/* Makes the directory and its entries durable. Returns 0, or -1 with errno set. */
[[nodiscard]] int drain_directory_sync(const struct drain_directory *directory);
void drain_directory_close(struct drain_directory *directory);

#endif /* _RINGLB_CLI_COMMON_DRAIN_DIRECTORY_H */
