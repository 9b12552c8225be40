// SPDX-License-Identifier: GPL-2.0
/* Finds network namespaces through /proc/self/mounts and /proc/PID/task. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <mntent.h>
#include <sched.h>
#include <search.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/netns.h"

struct iterator {
	netns_fn *fn;
	void *arg;
	dev_t nsfs_device;
	void *visited; /* a tsearch() tree of inode numbers */
};

int netns_enter(const struct netns *netns, struct error *err)
{
	if (setns(netns->fd, CLONE_NEWNET))
		return error_set_errno(err, errno, "cannot enter %s",
				       netns->path);
	return 0;
}

static int get_cookie(struct netns *netns, struct error *err)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), ret = 0;
	socklen_t len = sizeof(netns->cookie);

	if (fd < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &netns->cookie, &len))
		ret = error_set_errno(err, errno, "cannot identify %s",
				      netns->path);
	if (fd >= 0)
		close(fd);
	return ret;
}

static int compare_inodes(const void *a, const void *b)
{
	return (*(const ino_t *)a > *(const ino_t *)b) -
	       (*(const ino_t *)a < *(const ino_t *)b);
}

/*
 * Skips @path if it is not a network namespace, no longer exists, or was
 * already visited. setns() fails with EINVAL for other namespace types.
 */
static int visit_path(struct iterator *iterator, const char *path,
		      struct error *err)
{
	struct netns netns;
	struct stat status;
	ino_t *inode;
	int ret = 0;

	if (stat(path, &status) || status.st_dev != iterator->nsfs_device ||
	    tfind(&status.st_ino, &iterator->visited, compare_inodes))
		return 0;
	netns.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (netns.fd < 0)
		return 0;
	snprintf(netns.path, sizeof(netns.path), "%s", path);

	inode = malloc(sizeof(*inode));
	if (inode)
		*inode = status.st_ino;
	if (!inode || !tsearch(inode, &iterator->visited, compare_inodes)) {
		free(inode);
		ret = error_set_no_memory(err);
	} else if (!netns_enter(&netns, err)) {
		ret = get_cookie(&netns, err) ?:
			      iterator->fn(&netns, iterator->arg, err);
	} else if (err->code != EINVAL) {
		ret = -1;
	}
	close(netns.fd);
	return ret;
}

static int visit_mounts(struct iterator *iterator, struct error *err)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	int ret = 0;

	if (!mounts)
		return error_set_errno(err, errno, "/proc/self/mounts");
	while (!ret && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "nsfs"))
			ret = visit_path(iterator, mount->mnt_dir, err);
	endmntent(mounts);
	return ret;
}

static int visit_tasks(struct iterator *iterator, struct error *err)
{
	glob_t paths = {};
	int ret = 0;

	if (glob("/proc/[0-9]*/task/*/ns/net", GLOB_NOSORT, nullptr, &paths))
		ret = error_set_failed(err,
				       "cannot list the processes in /proc");
	for (size_t i = 0; !ret && i < paths.gl_pathc; i++)
		ret = visit_path(iterator, paths.gl_pathv[i], err);
	globfree(&paths);
	return ret;
}

int netns_for_each(netns_fn *fn, void *arg, struct error *err)
{
	static const char own_path[] = "/proc/self/ns/net";
	struct iterator iterator = { .fn = fn, .arg = arg };
	struct stat status;
	int ret;

	if (stat(own_path, &status))
		return error_set_errno(err, errno, "%s", own_path);
	iterator.nsfs_device = status.st_dev;
	ret = visit_path(&iterator, own_path, err) ||
	      visit_mounts(&iterator, err) || visit_tasks(&iterator, err);
	tdestroy(iterator.visited, free);
	return -ret;
}
