// SPDX-License-Identifier: GPL-2.0
/* Commands and groups require CAP_NET_ADMIN in the initial user namespace. */
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <sched.h>
#include <signal.h>

#include "lib/c/fixtures.h"

constexpr uid_t NOBODY_UID = 65534;

/* The module's family, as the kernel's nlctrl family describes it. */
struct family_info {
	/* Each command's GENL_CMD_CAP_* and GENL_*_PERM; 0 if it is absent. */
	u32 command_flags[UINT8_MAX + 1];
	u32 group_ids[16];
	u32 group_count;
};

static u32 get_nested_u32(struct nlattr *nest, int type)
{
	struct nlattr *attr = nla_find(nla_data(nest), nla_len(nest), type);

	if (!attr)
		errx(KSFT_FAIL, "nlctrl's reply lacks attribute %d", type);
	return nla_get_u32(attr);
}

static int parse_family_info(struct nl_msg *msg, void *arg)
{
	struct nlattr *attrs[CTRL_ATTR_MAX + 1], *entry;
	struct family_info *info = arg;
	int remaining;

	if (genlmsg_parse(nlmsg_hdr(msg), 0, attrs, CTRL_ATTR_MAX, nullptr) ||
	    !attrs[CTRL_ATTR_OPS] || !attrs[CTRL_ATTR_MCAST_GROUPS])
		errx(KSFT_FAIL,
		     "nlctrl's reply lacks the commands or the groups");
	nla_for_each_nested(entry, attrs[CTRL_ATTR_OPS], remaining)
		info->command_flags[(u8)get_nested_u32(entry, CTRL_ATTR_OP_ID)] |=
			get_nested_u32(entry, CTRL_ATTR_OP_FLAGS);
	nla_for_each_nested(entry, attrs[CTRL_ATTR_MCAST_GROUPS], remaining) {
		if (info->group_count == ARRAY_SIZE(info->group_ids))
			errx(KSFT_FAIL, "more than %u groups",
			     info->group_count);
		info->group_ids[info->group_count++] =
			get_nested_u32(entry, CTRL_ATTR_MCAST_GRP_ID);
	}
	return NL_STOP;
}

static struct family_info get_family_info(void)
{
	struct nl_sock *sock = nl_socket_alloc();
	struct nl_msg *msg = nlmsg_alloc();
	struct family_info info = {};

	genlmsg_put(msg, NL_AUTO_PORT, NL_AUTO_SEQ, GENL_ID_CTRL, 0, 0,
		    CTRL_CMD_GETFAMILY, 1);
	nla_put_string(msg, CTRL_ATTR_FAMILY_NAME, RINGLB_GENL_NAME);
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, parse_family_info,
			    &info);
	if (genl_connect(sock) || nl_send_auto(sock, msg) < 0 ||
	    nl_recvmsgs_default(sock) || !info.group_count)
		errx(KSFT_FAIL, "cannot query nlctrl for %s", RINGLB_GENL_NAME);
	nlmsg_free(msg);
	nl_socket_free(sock);
	return info;
}

static bool is_denied(struct nl_sock *sock, u8 cmd, int flags)
{
	int error = request_call(sock, cmd, flags, ATTRS());

	return error == EPERM ||
	       log_failure(
		       "command %u, flags %#x: expected EPERM, actual errno %d",
		       cmd, flags, error);
}

/* Sends each command in each form that it has, "do" and "dump". */
static bool are_all_commands_denied(struct nl_sock *sock)
{
	const struct family_info info = get_family_info();
	bool denied = true;

	for (u32 cmd = RINGLB_CMD_UNSPEC + 1; cmd <= RINGLB_CMD_MAX; cmd++) {
		u32 flags = info.command_flags[cmd];

		if (flags & GENL_CMD_CAP_DUMP)
			denied &= is_denied(sock, cmd, NLM_F_DUMP);
		if (flags & GENL_CMD_CAP_DO || !(flags & GENL_CMD_CAP_DUMP))
			denied &= is_denied(sock, cmd, NLM_F_ACK);
	}
	return denied;
}

/* The other cases iterate over enum ringlb_cmd, so it must be complete. */
TEST_CASE(standalone, the_header_and_nlctrl_list_the_same_commands)
{
	const struct family_info info = get_family_info();

	for (u32 cmd = 0; cmd < ARRAY_SIZE(info.command_flags); cmd++) {
		bool declared = cmd > RINGLB_CMD_UNSPEC &&
				cmd <= RINGLB_CMD_MAX;
		u32 flags = info.command_flags[cmd];

		EXPECT_EQ(declared, flags != 0)
		TH_LOG("command %u", cmd);
		EXPECT_EQ(declared, !!(flags & GENL_ADMIN_PERM))
		TH_LOG("command %u", cmd);
	}
}

TEST_CASE(single, an_unprivileged_user_is_denied)
{
	const struct family_info info = get_family_info();
	struct nl_sock *sock;

	ASSERT_EQ(0, setuid(NOBODY_UID));
	sock = request_open(nullptr);
	EXPECT_TRUE(are_all_commands_denied(sock));
	EXPECT_GE(info.group_count, 2);
	for (u32 i = 0; i < info.group_count; i++)
		EXPECT_EQ(-NLE_PERM,
			  nl_socket_add_membership(sock, info.group_ids[i]));
}

TEST_CASE(standalone, root_of_a_user_namespace_is_denied)
{
	ASSERT_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	EXPECT_TRUE(are_all_commands_denied(request_open(nullptr)));
}

/*
 * The owner of such a network namespace could join its multicast groups. So the
 * module sends no events there, and rejects the roles that depend on them.
 */
TEST_CASE(standalone, attach_fails_in_a_user_namespaces_network)
{
	int ready_pipe[2], netns_fd;
	char path[64], byte;
	pid_t child;

	ASSERT_EQ(0, pipe(ready_pipe));
	child = fork();
	if (!child) {
		if (!unshare(CLONE_NEWUSER | CLONE_NEWNET) &&
		    write(ready_pipe[1], "", 1) == 1)
			pause();
		_exit(1);
	}
	ASSERT_GT(child, 0);
	close(ready_pipe[1]);
	ASSERT_EQ(1, read(ready_pipe[0], &byte, 1));
	sprintf(path, "/proc/%d/ns/net", child);
	netns_fd = open(path, O_RDONLY);
	kill(child, SIGKILL);
	ASSERT_EQ(0, setns(netns_fd, CLONE_NEWNET));

	control_socket = request_open(nullptr);
	EXPECT_EQ(0, REQUEST(SET, U32(MAX_FLOWS, 1)));
	EXPECT_REJECTION(EOPNOTSUPP, ATTACH, FLAG(CHECKER));
}

TEST_MAIN
