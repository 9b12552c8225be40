// SPDX-License-Identifier: GPL-2.0
/* Replaces an output file by renaming a temporary file in its directory. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/common/output_file.h"

static constexpr char ACL_ATTRIBUTE[] = "system.posix_acl_access";
static constexpr char TEMPORARY_NAME[] = ".ringlb.XXXXXX";

struct write_request {
	const char *path;
	mode_t create_mode;
	file_writer_fn *writer;
	void *arg;
	struct error *err;
};

static int set_write_error(const struct write_request *request)
{
	return error_set_errno(request->err, errno, "cannot write %s",
			       request->path);
}

/* Includes the final slash. Returns 0 if @path has no directory part. */
static int get_directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 - path : 0;
}

/*
 * Stores in @target the path that @path finally links to. Unlike with
 * realpath(3), that file need not exist. Returns 0, or -1 with errno set.
 */
static int resolve_symlinks(const char *path, char target[static PATH_MAX])
{
	char link[PATH_MAX];
	int offset = 0;

	for (int depth = 0; depth < 2 * MAXSYMLINKS; depth++) {
		ssize_t len;

		if (!memccpy(target + offset, path, '\0', PATH_MAX - offset)) {
			errno = ENAMETOOLONG;
			return -1;
		}
		len = readlink(target, link, sizeof(link) - 1);
		if (len < 0)
			return errno == EINVAL || errno == ENOENT ? 0 : -1;
		link[len] = '\0';
		path = link;
		offset = *link == '/' ? 0 : get_directory_length(target);
	}
	errno = ELOOP;
	return -1;
}

/* If @path has no ACL, removes any that @fd inherited from its directory. */
static int copy_acl(const char *path, int fd)
{
	static char acl[XATTR_SIZE_MAX];
	ssize_t len = getxattr(path, ACL_ATTRIBUTE, acl, sizeof(acl));

	if (len >= 0)
		return fsetxattr(fd, ACL_ATTRIBUTE, acl, len, 0);
	if (errno == ENODATA && !fremovexattr(fd, ACL_ATTRIBUTE))
		return 0;
	return errno == ENODATA || errno == ENOTSUP ? 0 : -1;
}

/* @old is the status of the file to replace, or null if there is none. */
static int set_permissions(const struct write_request *request,
			   const struct stat *old, int fd)
{
	mode_t mask = umask(0);

	umask(mask);
	if (!old)
		return fchmod(fd, request->create_mode & ~mask);
	if (fchown(fd, old->st_uid, old->st_gid) || copy_acl(request->path, fd))
		return -1;
	return fchmod(fd, old->st_mode & ALLPERMS);
}

static int write_stream(const struct write_request *request, FILE *file)
{
	if (request->writer(file, request->arg, request->err))
		return file == stdout ?
			       -1 :
			       error_prefix(request->err, "%s", request->path);
	return fflush(file) || ferror(file) ? set_write_error(request) : 0;
}

static int write_special_file(const struct write_request *request)
{
	FILE *file = fopen(request->path, "we");
	int ret;

	if (!file)
		return set_write_error(request);
	ret = write_stream(request, file);
	return fclose(file) && !ret ? set_write_error(request) : ret;
}

/* Closes @fd. */
static int write_temporary_file(const struct write_request *request,
				const struct stat *old, int fd)
{
	FILE *file = fdopen(fd, "w");
	int ret;

	if (!file) {
		close(fd);
		return error_set_no_memory(request->err);
	}
	ret = write_stream(request, file);
	if (!ret && set_permissions(request, old, fd))
		ret = error_set_errno(request->err, errno,
				      "cannot set the owner and mode of %s",
				      request->path);
	if (!ret && fsync(fd))
		ret = set_write_error(request);
	return fclose(file) && !ret ? set_write_error(request) : ret;
}

static int replace_file(const struct write_request *request,
			const struct stat *old)
{
	char target[PATH_MAX], path[PATH_MAX + sizeof(TEMPORARY_NAME)];
	int directory_len, directory_fd, fd, ret;

	if (resolve_symlinks(request->path, target))
		return set_write_error(request);
	directory_len = get_directory_length(target);
	snprintf(path, sizeof(path), "%.*s.", directory_len, target);
	directory_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory_fd < 0)
		return set_write_error(request);

	memcpy(path + directory_len, TEMPORARY_NAME, sizeof(TEMPORARY_NAME));
	fd = mkostemp(path, O_CLOEXEC);
	ret = fd < 0 ? set_write_error(request) :
		       write_temporary_file(request, old, fd);
	if (!ret && rename(path, target))
		ret = set_write_error(request);
	if (ret && fd >= 0)
		unlink(path);
	/* EINVAL: the file system cannot synchronize a directory. */
	if (!ret && fsync(directory_fd) && errno != EINVAL)
		ret = set_write_error(request);
	close(directory_fd);
	return ret;
}

int output_file_write(const char *path, mode_t create_mode,
		      file_writer_fn *writer, void *arg, struct error *err)
{
	const struct write_request request = { path, create_mode, writer, arg,
					       err };
	struct stat old;

	if (!strcmp(path, "-"))
		return write_stream(&request, stdout);
	/* Unlike readlink(2), stat(2) enforces fs.protected_symlinks. */
	if (stat(path, &old))
		return errno == ENOENT ? replace_file(&request, nullptr) :
					 set_write_error(&request);
	return S_ISREG(old.st_mode) ? replace_file(&request, &old) :
				      write_special_file(&request);
}
