// SPDX-License-Identifier: GPL-2.0
/*
 * A driver's receive buffers, poll loop and native XDP support.
 *
 * A buffer is a page that is recycled by its reference count: the NIC always
 * holds one reference, and a received frame holds another until its transmit
 * completion.
 */
#include <linux/bpf.h>
#include <linux/etherdevice.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>

#include "poll.h"

#define BUFFERS_SIZE (BATCH_SIZE * PAGE_SIZE)
#define RX_HEADROOM (XDP_PACKET_HEADROOM + NET_IP_ALIGN)

int poll_init_queue(struct net_device *dev)
{
	struct poll_queue *queue = netdev_priv(dev);
	int err;

	queue->buffers = alloc_pages_exact(BUFFERS_SIZE, GFP_KERNEL);
	if (!queue->buffers)
		return -ENOMEM;
	err = xdp_rxq_info_reg(&queue->rxq, dev, 0, 0);
	if (!err)
		err = xdp_rxq_info_reg_mem_model(&queue->rxq,
						 MEM_TYPE_PAGE_SHARED, NULL);
	if (err)
		poll_destroy_queue(dev);
	return err;
}

void poll_destroy_queue(struct net_device *dev)
{
	struct poll_queue *queue = netdev_priv(dev);

	if (xdp_rxq_info_is_reg(&queue->rxq))
		xdp_rxq_info_unreg(&queue->rxq);
	free_pages_exact(queue->buffers, BUFFERS_SIZE);
}

int poll_set_program(struct net_device *dev, struct netdev_bpf *request)
{
	struct poll_queue *queue = netdev_priv(dev);
	struct bpf_prog *previous;

	if (request->command != XDP_SETUP_PROG)
		return -EINVAL;
	previous = rcu_replace_pointer_rtnl(queue->program, request->prog);
	if (previous)
		bpf_prog_put(previous);
	return 0;
}

int poll_transmit_frames(struct net_device *dev, int count,
			 struct xdp_frame **frames, u32 flags)
{
	struct poll_queue *queue = netdev_priv(dev);

	count = min_t(int, count, BATCH_SIZE - queue->nr_redirected);
	for (int i = 0; i < count; i++)
		queue->redirected[queue->nr_redirected++] = frames[i];
	return count;
}

/*
 * Write the first @count of job->packets to @dev's buffers, as DMA would.
 * -EBUSY if a frame of an earlier batch still holds its buffer.
 */
int poll_fill_buffers(const struct job *job, struct net_device *dev, u32 count)
{
	struct poll_queue *queue = netdev_priv(dev);

	for (u32 i = 0; i < count; i++) {
		if (page_count(virt_to_page(queue->buffers + i * PAGE_SIZE)) >
		    1)
			return -EBUSY;
	}
	for (u32 i = 0; i < count; i++) {
		void *buffer = queue->buffers + i * PAGE_SIZE;
		struct sk_buff *skb =
			packet_build(&job->packets[i], job->fixture->ipv6, dev);

		queue->rx_lengths[i] = ETH_HLEN + skb->len;
		memcpy(buffer + RX_HEADROOM, eth_hdr(skb),
		       queue->rx_lengths[i]);
		get_page(virt_to_page(buffer));
		consume_skb(skb);
	}
	return 0;
}

static void pass_to_stack(struct net_device *dev, const struct xdp_buff *xdp)
{
	struct sk_buff *skb = napi_build_skb(xdp->data_hard_start, PAGE_SIZE);

	if (unlikely(!skb)) {
		page_frag_free(xdp->data);
		return;
	}
	skb_reserve(skb, xdp->data - xdp->data_hard_start);
	__skb_put(skb, xdp->data_end - xdp->data);
	skb->protocol = eth_type_trans(skb, dev);
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	netif_receive_skb(skb);
}

/* Process the frames in the first @count buffers. Softirqs must be disabled. */
void poll_receive_frames(struct net_device *dev, u32 count)
{
	struct poll_queue *queue = netdev_priv(dev);
	struct bpf_prog *program = rcu_dereference_bh(queue->program);
	struct bpf_net_context storage, *context = bpf_net_ctx_set(&storage);
	bool needs_flush = false;
	struct xdp_buff xdp;

	xdp_init_buff(&xdp, PAGE_SIZE, &queue->rxq);
	for (u32 i = 0; i < count; i++) {
		u32 action = XDP_PASS;

		xdp_prepare_buff(&xdp, queue->buffers + i * PAGE_SIZE,
				 RX_HEADROOM, queue->rx_lengths[i], true);
		if (program)
			action = bpf_prog_run_xdp(program, &xdp);
		if (action == XDP_PASS) {
			pass_to_stack(dev, &xdp);
		} else if (action == XDP_TX) {
			queue->xdp_tx[queue->nr_xdp_tx].data = xdp.data;
			queue->xdp_tx[queue->nr_xdp_tx++].data_end =
				xdp.data_end;
		} else if (action == XDP_REDIRECT &&
			   !xdp_do_redirect(dev, &xdp, program)) {
			needs_flush = true;
		} else {
			page_frag_free(xdp.data);
		}
	}
	if (needs_flush)
		xdp_do_flush();
	bpf_net_ctx_clear(context);
}

static void copy_frame(struct net_device *dev, const struct poll_queue *source,
		       const void *data, u32 len, struct sk_buff **copies)
{
	size_t index = (data - source->buffers) / PAGE_SIZE;

	if (index >= BATCH_SIZE || copies[index])
		return;
	copies[index] = alloc_skb(len, GFP_ATOMIC);
	if (!copies[index])
		return;
	skb_put_data(copies[index], data, len);
	copies[index]->dev = dev;
}

/*
 * Copy each XDP frame that @dev has transmitted into a new skb. Its index in
 * @copies is that of its buffer in @rx_dev, because a redirect reorders frames.
 */
void poll_copy_xdp_frames(struct net_device *dev, struct net_device *rx_dev,
			  struct sk_buff **copies)
{
	const struct poll_queue *source = netdev_priv(rx_dev);
	const struct poll_queue *queue = netdev_priv(dev);

	for (u32 i = 0; i < queue->nr_xdp_tx; i++)
		copy_frame(dev, source, queue->xdp_tx[i].data,
			   queue->xdp_tx[i].data_end - queue->xdp_tx[i].data,
			   copies);
	for (u32 i = 0; i < queue->nr_redirected; i++)
		copy_frame(dev, source, queue->redirected[i]->data,
			   queue->redirected[i]->len, copies);
}

/* Release the buffers of the XDP frames that @dev has transmitted. */
void poll_complete_xdp_frames(struct net_device *dev)
{
	struct poll_queue *queue = netdev_priv(dev);

	for (u32 i = 0; i < queue->nr_xdp_tx; i++)
		page_frag_free(queue->xdp_tx[i].data);
	for (u32 i = 0; i < queue->nr_redirected; i++)
		xdp_return_frame(queue->redirected[i]);
	queue->nr_xdp_tx = 0;
	queue->nr_redirected = 0;
}
