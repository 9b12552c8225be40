// SPDX-License-Identifier: GPL-2.0
/*
 * A namespace's inode number and cookie change at each boot. So the initial
 * namespace uses STATE_DIRECTORY/drains, and one that is mounted in /run/netns
 * uses STATE_DIRECTORY/drains@NAME. Any other has no directory.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/drain_directory.h"

#define STATE_DIRECTORY "/var/lib/ringlb"

/*
 * Linux registers this sysctl only in the initial namespace. The namespace of
 * PID 1 would be wrong in a container.
 */
static bool is_initial_netns(void)
{
	return !access("/proc/sys/net/core/netdev_max_backlog", F_OK);
}

/* Of several names for one namespace, uses the first in sort order. */
static bool get_named_netns_path(char path[static PATH_MAX])
{
	struct stat own, named;
	glob_t mounts = {};
	bool found = false;

	if (stat("/proc/thread-self/ns/net", &own) ||
	    glob("/run/netns/*", GLOB_PERIOD, nullptr, &mounts))
		return false;
	for (size_t i = 0; !found && i < mounts.gl_pathc; i++) {
		found = !stat(mounts.gl_pathv[i], &named) &&
			named.st_dev == own.st_dev &&
			named.st_ino == own.st_ino;
		if (found)
			snprintf(path, PATH_MAX, STATE_DIRECTORY "/drains@%s",
				 strrchr(mounts.gl_pathv[i], '/') + 1);
	}
	globfree(&mounts);
	return found;
}

/* Returns 0 if the directory exists, or an errno. */
static int create_directory(const char *path, mode_t mode)
{
	return mkdir(path, mode) && errno != EEXIST ? errno : 0;
}

int drain_directory_open(struct drain_directory *directory, struct error *err)
{
	char *path = directory->path;
	int create_error;

	*directory = (struct drain_directory){
		.fd = -1,
		.path = STATE_DIRECTORY "/drains",
	};
	if (!is_initial_netns() && !get_named_netns_path(path)) {
		error_set(&directory->unavailable, STATUS_FAILED, 0,
			  "the network namespace has no name in /run/netns");
		return 0;
	}
	/* Any user who could open the directory could hold its lock. */
	create_error = create_directory(STATE_DIRECTORY, 0755) ?:
			       create_directory(path, 0700);
	directory->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory->fd < 0 &&
	    (errno == ENOENT || errno == EACCES || errno == ENAMETOOLONG)) {
		error_set(&directory->unavailable, STATUS_FAILED,
			  create_error ?: errno, "%s", path);
		return 0;
	}
	if (directory->fd >= 0 && !flock(directory->fd, LOCK_EX))
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot read the drains in %s",
		  path);
	drain_directory_close(directory);
	return -1;
}

int drain_directory_sync(const struct drain_directory *directory)
{
	static const char *const paths[] = { ".", "..", "../.." };
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(paths); i++) {
		int fd = openat(directory->fd, paths[i],
				O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			return -1;
		/* EINVAL: the file system cannot synchronize a directory. */
		if (fsync(fd) && errno != EINVAL)
			ret = -1;
		close(fd);
	}
	return ret;
}

void drain_directory_close(struct drain_directory *directory)
{
	if (directory->fd >= 0)
		close(directory->fd);
	directory->fd = -1;
}
