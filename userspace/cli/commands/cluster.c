// SPDX-License-Identifier: GPL-2.0
/* The command "cluster": prints the status report that ringlbd serves. */
#include <errno.h>
#include <jansson.h>
#include <linux/capability.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "lib/util/cluster_socket.h"

constexpr int SOCKET_TIMEOUT_SECONDS = 30;

static bool shares_user_namespace(pid_t pid)
{
	struct stat own_namespace, peer_namespace;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/user", pid);
	return !stat("/proc/self/ns/user", &own_namespace) &&
	       !stat(path, &peer_namespace) &&
	       own_namespace.st_ino == peer_namespace.st_ino;
}

/*
 * Any user can bind an abstract socket address, so require that the peer is
 * root, or has CAP_NET_ADMIN in this user namespace.
 */
static bool is_privileged_peer(int fd)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3,
						   0 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3] = {};
	socklen_t len = sizeof(struct ucred);
	struct ucred peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len))
		return false;
	if (peer.uid == 0)
		return true;
	header.pid = peer.pid;
	return shares_user_namespace(peer.pid) &&
	       !syscall(SYS_capget, &header, caps) &&
	       caps[0].permitted & CAP_TO_MASK(CAP_NET_ADMIN);
}

static int receive_report(int fd, json_t **report, struct error *err)
{
	const struct timeval timeout = { .tv_sec = SOCKET_TIMEOUT_SECONDS };

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	if (connect(fd, CLUSTER_SOCKET, CLUSTER_SOCKET_LEN))
		return errno == ECONNREFUSED ?
			       error_set_failed(
				       err,
				       "ringlbd is not running, or has no /etc/ringlb/cluster.yaml") :
			       error_set_errno(err, errno,
					       "cannot reach ringlbd");

	if (!is_privileged_peer(fd))
		return error_set_failed(
			err,
			"cannot verify that ringlbd is the listener on @%s: run as root, and see 'ss -xlp'",
			&CLUSTER_SOCKET_NAME[1]);

	*report = json_loadfd(fd, 0, nullptr);
	if (!*report)
		return error_set_failed(err,
					"ringlbd sent no valid status report");
	if (!json_object_get(*report, "gateways"))
		return error_set_failed(
			err,
			"ringlbd is waiting for the module: run 'modprobe ringlb'");
	return 0;
}

static struct text get_string(const json_t *object, const char *key)
{
	struct text text;

	snprintf(text.s, sizeof(text.s), "%s",
		 json_string_value(json_object_get(object, key)) ?: "");
	text_sanitize(text.s);
	return text;
}

static double get_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static const char *format_digest_match(const json_t *digest_matches,
				       const char *digest_type)
{
	return json_is_true(json_object_get(digest_matches, digest_type)) ?
		       "same" :
		       "DIFFERS";
}

static void print_gateway(const json_t *gateway, int width)
{
	const json_t *digest_matches = json_object_get(gateway, "agrees");

	printf("%-*s  %-5s", width, get_string(gateway, "address").s,
	       get_string(gateway, "state").s);
	if (digest_matches)
		printf("  %8.0f  %5.1f%%  %9.0f  %-7s  %-7s  %s",
		       get_number(gateway, "entries"),
		       100 * get_number(gateway, "share"),
		       get_number(gateway, "published"),
		       format_digest_match(digest_matches, "config"),
		       format_digest_match(digest_matches, "health"),
		       format_digest_match(digest_matches, "cluster"));
	putchar('\n');
}

static void print_report(const json_t *report)
{
	const json_t *gateways = json_object_get(report, "gateways"), *gateway;
	size_t i, width = 0;

	printf("entries %.0f, copies %.0f%s\n", get_number(report, "entries"),
	       get_number(report, "copies"),
	       json_is_true(json_object_get(report, "standby")) ?
		       ", hot standby" :
		       "");
	if (!json_is_true(json_object_get(report, "ready")))
		puts("not ready: waiting for the other gateways");
	if (get_number(report, "uninstalled"))
		printf("%.0f flows are not covered here: their backend is missing, or the table is full\n",
		       get_number(report, "uninstalled"));

	for (i = 0; (gateway = json_array_get(gateways, i)); i++)
		width = MAX(width, strlen(get_string(gateway, "address").s));
	printf("\n%-*s  STATE   ENTRIES   SHARE  PUBLISHED  CONFIG   HEALTH   CLUSTER\n",
	       (int)width, "GATEWAY");
	for (i = 0; (gateway = json_array_get(gateways, i)); i++)
		print_gateway(gateway, width);
}

int cmd_cluster(struct cli *cli, int, char **)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), ret;
	json_t *report = nullptr;

	if (fd < 0)
		return error_set_errno(&cli->err, errno,
				       "cannot open a socket");
	ret = receive_report(fd, &report, &cli->err);
	close(fd);

	if (!ret && cli->json) {
		json_dumpf(report, stdout,
			   JSON_COMPACT | JSON_REAL_PRECISION(6));
		putchar('\n');
	} else if (!ret) {
		print_report(report);
	}
	json_decref(report);
	return ret;
}
