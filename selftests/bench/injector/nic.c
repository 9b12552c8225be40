// SPDX-License-Identifier: GPL-2.0
/* Virtual NICs that inject, capture and time packets. */
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <net/ipv6_stubs.h>
#include <net/udp.h>

#include "nic.h"
#include "poll.h"

/*
 * The job between start_clock() and stop_clock() on this CPU. Softirqs are
 * disabled in that interval, so every captured packet belongs to the job.
 */
static DEFINE_PER_CPU(struct job *, timed_job);

bool nic_is_timing(void)
{
	const struct job *job = this_cpu_read(timed_job);

	return job && !job->untimed;
}

static void capture_skb(struct sk_buff *skb)
{
	struct job *job = this_cpu_read(timed_job);

	if (job && job->nr_captured < BATCH_SIZE)
		job->captured_skbs[job->nr_captured++] = skb;
	else
		kfree_skb(skb);
}

static netdev_tx_t nic_xmit(struct sk_buff *skb, struct net_device *dev)
{
	capture_skb(skb);
	return NETDEV_TX_OK;
}

static int socket_receive(struct sock *sk, struct sk_buff *skb)
{
	capture_skb(skb);
	return 0;
}

static void resume_clock(struct job *job)
{
	job->start_ns = ktime_get_ns();
	this_cpu_write(timed_job, job);
}

static void pause_clock(struct job *job)
{
	this_cpu_write(timed_job, NULL);
	if (!job->untimed)
		job->elapsed_ns += ktime_get_ns() - job->start_ns;
}

static void start_clock(struct job *job)
{
	job->nr_captured = 0;
	local_bh_disable();
	resume_clock(job);
}

static void stop_clock(struct job *job)
{
	pause_clock(job);
	local_bh_enable();
}

static int verify_captured_count(struct job *job, u32 count)
{
	if (job->nr_captured == count)
		return 0;

	pr_err("injector: injected %u packets, but captured %u\n", count,
	       job->nr_captured);
	while (job->nr_captured)
		kfree_skb(job->captured_skbs[--job->nr_captured]);
	return -EIO;
}

static void count_tx_paths(struct job *job)
{
	const struct poll_queue *wan = netdev_priv(job->fixture->wan);
	const struct poll_queue *lan = netdev_priv(job->fixture->lan);

	job->path_counts[TX_PATH_STACK] += job->nr_captured;
	job->path_counts[TX_PATH_XDP_TX] += wan->nr_xdp_tx + lan->nr_xdp_tx;
	job->path_counts[TX_PATH_REDIRECT] +=
		wan->nr_redirected + lan->nr_redirected;
}

/* Copy all transmitted packets to @copies, in the order of their reception. */
static void copy_transmitted_packets(const struct job *job,
				     struct net_device *rx_dev,
				     struct sk_buff **copies)
{
	poll_copy_xdp_frames(job->fixture->wan, rx_dev, copies);
	poll_copy_xdp_frames(job->fixture->lan, rx_dev, copies);
	for (u32 i = 0, next = 0; i < BATCH_SIZE; i++) {
		if (!copies[i] && next < job->nr_captured)
			copies[i] = skb_copy(job->captured_skbs[next++],
					     GFP_ATOMIC);
	}
}

/*
 * Time a poll of @dev and the transmit completions. Those free the packets, so
 * job->captured_skbs receives copies, which are made while the clock is paused.
 */
static int poll_batch(struct job *job, struct net_device *dev, u32 count)
{
	struct sk_buff *copies[BATCH_SIZE] = {};
	int err = poll_fill_buffers(job, dev, count);

	if (err)
		return err;
	start_clock(job);
	poll_receive_frames(dev, count);
	pause_clock(job);

	if (!job->untimed)
		count_tx_paths(job);
	copy_transmitted_packets(job, dev, copies);

	resume_clock(job);
	for (u32 i = 0; i < job->nr_captured; i++)
		napi_consume_skb(job->captured_skbs[i], BATCH_SIZE);
	poll_complete_xdp_frames(job->fixture->wan);
	poll_complete_xdp_frames(job->fixture->lan);
	stop_clock(job);

	job->nr_captured = 0;
	for (u32 i = 0; i < BATCH_SIZE; i++) {
		if (copies[i])
			job->captured_skbs[job->nr_captured++] = copies[i];
	}
	return verify_captured_count(job, count);
}

/*
 * Receive the first @count of job->packets on @dev. On success, the caller must
 * free the first @count of job->captured_skbs.
 */
int nic_receive_batch(struct job *job, struct net_device *dev, u32 count)
{
	if (has_option(job->fixture, OPTION_POLL))
		return poll_batch(job, dev, count);

	for (u32 i = 0; i < count; i++)
		job->rx_skbs[i] =
			packet_build(&job->packets[i], job->fixture->ipv6, dev);

	start_clock(job);
	for (u32 i = 0; i < count; i++)
		netif_receive_skb(job->rx_skbs[i]);
	stop_clock(job);
	return verify_captured_count(job, count);
}

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union socket_address make_socket_address(const struct fixture *fixture,
						u32 addr)
{
	union socket_address result = {};

	result.any.sa_family = fixture->ipv6 ? AF_INET6 : AF_INET;
	result.v4.sin_port = htons(NON_SERVICE_PORT);
	if (!fixture->ipv6)
		result.v4.sin_addr.s_addr = htonl(addr);
	else if (addr)
		result.v6.sin6_addr = packet_make_ipv6_addr(addr);
	return result;
}

/* Like nic_receive_batch(), but send from fixture->socket to OTHER_HOST. */
int nic_send_batch(struct job *job, u32 count)
{
	union socket_address destination =
		make_socket_address(job->fixture, OTHER_HOST);
	u8 payload[PAYLOAD_LEN] = {};
	struct kvec data = { payload, PAYLOAD_LEN };
	struct msghdr msg = {
		.msg_name = &destination,
		.msg_namelen = sizeof(destination),
		.msg_flags = MSG_DONTWAIT,
	};

	start_clock(job);
	for (u32 i = 0; i < count; i++)
		kernel_sendmsg(job->fixture->socket, &msg, &data, 1,
			       PAYLOAD_LEN);
	stop_clock(job);
	return verify_captured_count(job, count);
}

static const struct net_device_ops nic_ops = {
	.ndo_init = poll_init_queue,
	.ndo_uninit = poll_destroy_queue,
	.ndo_start_xmit = nic_xmit,
	.ndo_bpf = poll_set_program,
	.ndo_xdp_xmit = poll_transmit_frames,
};

static void nic_setup(struct net_device *dev)
{
	ether_setup(dev);
	eth_hw_addr_random(dev);
	dev->netdev_ops = &nic_ops;
	dev->features = NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_HIGHDMA;
	dev->xdp_features = NETDEV_XDP_ACT_BASIC | NETDEV_XDP_ACT_REDIRECT |
			    NETDEV_XDP_ACT_NDO_XMIT;
	dev->priv_flags |= IFF_NO_QUEUE;
	dev->needs_free_netdev = true;
	dev->lltx = true;
}

static struct net_device *nic_create(struct net *net, const char *name)
{
	struct net_device *dev;

	dev = alloc_netdev(sizeof(struct poll_queue), name, NET_NAME_USER,
			   nic_setup);
	if (!dev)
		return NULL;
	dev_net_set(dev, net);
	if (!register_netdev(dev))
		return dev;
	free_netdev(dev);
	return NULL;
}

int nic_attach(struct fixture *fixture)
{
	union socket_address any = make_socket_address(fixture, 0);
	struct sock *sk;
	int err;

	fixture->wan = nic_create(fixture->net, "wan");
	fixture->lan = nic_create(fixture->net, "lan");
	if (!fixture->wan || !fixture->lan)
		return -ENODEV;
	err = sock_create_kern(fixture->net, any.any.sa_family, SOCK_DGRAM, 0,
			       &fixture->socket);
	if (err)
		return err;

	sk = fixture->socket->sk;
	sk->sk_allocation = GFP_ATOMIC;
	udp_sk(sk)->encap_type = 1;
	udp_sk(sk)->encap_rcv = socket_receive;
	udp_encap_enable();
	ipv6_stub->udpv6_encap_enable();
	return kernel_bind(fixture->socket, &any.any, sizeof(any));
}

void nic_detach(struct fixture *fixture)
{
	if (fixture->socket)
		sock_release(fixture->socket);
	if (fixture->wan)
		unregister_netdev(fixture->wan);
	if (fixture->lan)
		unregister_netdev(fixture->lan);
}
