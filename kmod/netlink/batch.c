// SPDX-License-Identifier: GPL-2.0
/*
 * Runs changes in transactions. A change with RINGLB_A_STAGED waits in its
 * socket's batch for a COMMIT. A batch stores the messages themselves, so that
 * between two messages no lock is held and no pointer can become stale.
 */
#include "control/change.h"
#include "netlink/attr.h"
#include "netlink/batch.h"
#include "netlink/config.h"

struct batch {
	struct list_head node; /* in &ringlb_net.batches */
	struct list_head messages;
	u32 portid;
	u32 count;
	size_t bytes;
};

struct staged_message {
	struct list_head node; /* in &batch.messages */
	u8 data[] __aligned(NLMSG_ALIGNTO);
};

static struct batch *find_batch(struct ringlb_net *lb, u32 portid)
{
	struct batch *batch;

	lockdep_assert_held(&lb->mutex);
	list_for_each_entry(batch, &lb->batches, node)
		if (batch->portid == portid)
			return batch;
	return NULL;
}

static void free_batch(struct batch *batch)
{
	struct staged_message *message, *tmp;

	list_for_each_entry_safe(message, tmp, &batch->messages, node) {
		kfree(message);
		cond_resched();
	}
	list_del(&batch->node);
	kfree(batch);
}

void ringlb_batch_discard(struct ringlb_net *lb, u32 portid)
{
	struct batch *batch = find_batch(lb, portid);

	if (batch)
		free_batch(batch);
}

void ringlb_batch_discard_all(struct ringlb_net *lb)
{
	struct batch *batch, *tmp;

	lockdep_assert_held(&lb->mutex);
	list_for_each_entry_safe(batch, tmp, &lb->batches, node)
		free_batch(batch);
}

static int stage_message(struct ringlb_net *lb, const struct genl_info *info)
{
	struct batch *batch = find_batch(lb, info->snd_portid);
	u32 len = info->nlhdr->nlmsg_len;
	struct staged_message *message;

	if (!batch) {
		batch = kzalloc(sizeof(*batch), GFP_KERNEL);
		if (!batch)
			return -ENOMEM;
		batch->portid = info->snd_portid;
		INIT_LIST_HEAD(&batch->messages);
		list_add(&batch->node, &lb->batches);
	}
	if (batch->bytes + len > RINGLB_MAX_STAGED_BYTES)
		return ringlb_set_extack(
			info->extack, -E2BIG,
			"the limit is 256 MiB of changes per transaction");

	message = kmalloc(struct_size(message, data, len),
			  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!message)
		return -ENOMEM;
	memcpy(message->data, info->nlhdr, len);
	list_add_tail(&message->node, &batch->messages);
	batch->count++;
	batch->bytes += len;
	return 0;
}

static int check_generation(const struct ringlb_net *lb,
			    const struct genl_info *info)
{
	u32 expected = ringlb_attr_get_u32(info->attrs[RINGLB_A_GENERATION],
					   lb->generation);

	if (expected != lb->generation)
		return ringlb_set_extack(
			info->extack, -ESTALE,
			"generation mismatch: the configuration has changed since it was read");
	return 0;
}

/* Allocation failures have no message until here. */
static int describe_error(const struct genl_info *info, int err)
{
	if (err == -ENOMEM && !info->extack->_msg)
		return ringlb_set_extack(info->extack, err,
					 "the kernel is out of memory");
	return err;
}

int ringlb_nl_change_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct ringlb_net *lb = ringlb_net(genl_info_net(info));
	struct ringlb_txn txn;
	int err;

	mutex_lock(&lb->mutex);
	if (info->attrs[RINGLB_A_STAGED]) {
		err = stage_message(lb, info);
		goto out_unlock;
	}
	err = check_generation(lb, info);
	if (err)
		goto out_unlock;
	ringlb_txn_begin(&txn, lb, info->extack);
	err = ringlb_txn_end(&txn, ringlb_config_apply(&txn, info->nlhdr));
out_unlock:
	mutex_unlock(&lb->mutex);
	return describe_error(info, err);
}

static int apply_batch(struct ringlb_txn *txn, const struct genl_info *info)
{
	const struct batch *batch = find_batch(txn->lb, info->snd_portid);
	const struct nlattr *count = info->attrs[RINGLB_A_COUNT];
	const struct staged_message *message;
	int err;

	err = check_generation(txn->lb, info);
	if (err)
		return err;
	if (!count)
		return ringlb_set_extack(
			info->extack, -EINVAL,
			"the number of staged changes is required");
	/* A message that fails its policy never reaches stage_message(). */
	if (nla_get_u32(count) != (batch ? batch->count : 0))
		return ringlb_set_extack(info->extack, -EBADMSG,
					 "not every change was staged");

	txn->dry_run = info->attrs[RINGLB_A_DRY_RUN];
	if (info->attrs[RINGLB_A_REPLACE])
		ringlb_change_delete_all(txn);
	if (!batch)
		return 0;
	list_for_each_entry(message, &batch->messages, node) {
		err = ringlb_config_apply(txn, (const void *)message->data);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}

int ringlb_nl_commit_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct ringlb_net *lb = ringlb_net(genl_info_net(info));
	struct ringlb_txn txn;
	int err;

	mutex_lock(&lb->mutex);
	ringlb_txn_begin(&txn, lb, info->extack);
	err = apply_batch(&txn, info);
	ringlb_batch_discard(lb, info->snd_portid);
	err = ringlb_txn_end(&txn, err);
	mutex_unlock(&lb->mutex);

	if (err && txn.seq)
		nl_set_extack_cookie_u64(info->extack, txn.seq);
	return describe_error(info, err);
}

int ringlb_nl_abort_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct ringlb_net *lb = ringlb_net(genl_info_net(info));

	mutex_lock(&lb->mutex);
	ringlb_batch_discard(lb, info->snd_portid);
	mutex_unlock(&lb->mutex);
	return 0;
}
