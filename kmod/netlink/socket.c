// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a socket the role of health checker or flow directory, and releases its
 * roles and its batch when it closes.
 */
#include "base/extack.h"
#include "netlink/batch.h"
#include "netlink/event.h"
#include "netlink/socket.h"

/* A @lookup_timeout of 0 releases the role. */
static void set_directory(struct ringlb_net *lb, u32 portid, u32 lookup_timeout)
{
	WRITE_ONCE(lb->directory_portid, lookup_timeout ? portid : 0);
	WRITE_ONCE(lb->lookup_timeout, lookup_timeout);
}

int ringlb_nl_attach_doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *checker = info->attrs[RINGLB_A_CHECKER];
	const struct nlattr *timeout = info->attrs[RINGLB_A_ASK_TIMEOUT];
	struct ringlb_net *lb = ringlb_net(genl_info_net(info));
	u32 portid = info->snd_portid;
	int err = 0;

	if (!ringlb_event_is_allowed(lb))
		return ringlb_set_extack(
			info->extack, -EOPNOTSUPP,
			"there are no events in a network namespace that another user namespace owns");

	mutex_lock(&lb->mutex);
	if ((checker && lb->checker_portid && lb->checker_portid != portid) ||
	    (timeout && lb->directory_portid &&
	     lb->directory_portid != portid)) {
		err = ringlb_set_extack(info->extack, -EBUSY,
					"another daemon is attached");
	} else {
		if (checker)
			WRITE_ONCE(lb->checker_portid, portid);
		if (timeout)
			set_directory(lb, portid, nla_get_u32(timeout));
	}
	mutex_unlock(&lb->mutex);
	return err;
}

static int handle_socket_event(struct notifier_block *block,
			       unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct ringlb_net *lb;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;

	/* The sockets of other families must not wait for a long commit. */
	lb = ringlb_net(socket->net);
	if (list_empty(&lb->batches) &&
	    READ_ONCE(lb->checker_portid) != socket->portid &&
	    READ_ONCE(lb->directory_portid) != socket->portid)
		return NOTIFY_DONE;

	mutex_lock(&lb->mutex);
	ringlb_batch_discard(lb, socket->portid);
	if (lb->checker_portid == socket->portid)
		WRITE_ONCE(lb->checker_portid, 0);
	if (lb->directory_portid == socket->portid)
		set_directory(lb, 0, 0);
	mutex_unlock(&lb->mutex);
	return NOTIFY_DONE;
}

struct notifier_block ringlb_socket_notifier = {
	.notifier_call = handle_socket_event,
};
