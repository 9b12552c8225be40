// SPDX-License-Identifier: GPL-2.0
/* Starts and finishes the netlink messages of replies and dumps. */
#include "netlink/message.h"

const struct genl_family *ringlb_message_family __ro_after_init;

/* Returns the header of a dump's next message, or NULL if @skb is full. */
void *ringlb_dump_begin_message(struct sk_buff *skb,
				struct netlink_callback *cb,
				enum ringlb_cmd cmd)
{
	void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid,
				   cb->nlh->nlmsg_seq, ringlb_message_family,
				   NLM_F_MULTI, cmd);

	if (header)
		genl_dump_check_consistent(cb, header);
	return header;
}

/* Returns @fits. An incomplete message is removed from @skb. */
bool ringlb_dump_end_message(struct sk_buff *skb, void *header, bool fits)
{
	if (fits)
		genlmsg_end(skb, header);
	else
		genlmsg_cancel(skb, header);
	return fits;
}

struct sk_buff *ringlb_reply_begin(struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);

	if (skb)
		genlmsg_put_reply(skb, info, ringlb_message_family, 0,
				  info->genlhdr->cmd);
	return skb;
}

/* Sends or frees @skb. */
int ringlb_reply_end(struct sk_buff *skb, struct genl_info *info, bool fits)
{
	if (WARN_ON_ONCE(!fits)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	nlmsg_end(skb, nlmsg_hdr(skb));
	return genlmsg_reply(skb, info);
}
