// SPDX-License-Identifier: GPL-2.0
/* Generates clients' and backends' packets, and verifies the gateway's output. */
#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <linux/unaligned.h>
#include <net/tcp.h>

#include "nic.h"
#include "traffic.h"

#define LARGE_PRIME 2654435761ULL

/* One packet of a connection. */
struct step {
	bool reply; /* from the backend */
	u8 tcp_flags, payload_len;
};

static const struct step request = { false, TCPHDR_ACK, PAYLOAD_LEN };
static const struct step response = { true, TCPHDR_ACK, PAYLOAD_LEN };

/* After this many steps of a script, every balancer's flow is established. */
#define NR_HANDSHAKE_STEPS 4

static const struct step tcp_script[] = {
	{ false, TCPHDR_SYN },
	{ true, TCPHDR_SYN | TCPHDR_ACK },
	{ false, TCPHDR_ACK },
	request,
	response,
	{ false, TCPHDR_FIN | TCPHDR_ACK },
	{ true, TCPHDR_FIN | TCPHDR_ACK },
	{ false, TCPHDR_ACK },
};

static const struct step udp_script[] = { request, response, request, request };

static bool is_nat_mode(const struct fixture *fixture)
{
	return fixture->mode == MODE_NAT || fixture->mode == MODE_FULL_NAT;
}

static bool is_tunnel_mode(const struct fixture *fixture)
{
	return fixture->mode == MODE_IPIP || fixture->mode == MODE_GUE;
}

static void flow_init(struct fixture *fixture, struct flow *flow)
{
	u32 client = FIRST_CLIENT + fixture->nr_clients++;

	*flow = (struct flow){ .client = client, .seq = hash_32(client, 32) };
	flow->ack = ~flow->seq;
}

static void reverse_packet(struct packet *p)
{
	swap(p->saddr, p->daddr);
	swap(p->sport, p->dport);
	swap(p->seq, p->ack);
}

/* The packet of @step on the wan link, addressed from the client to the VIP. */
static struct packet make_wan_packet(const struct fixture *fixture,
				     const struct flow *flow,
				     const struct step *step)
{
	struct packet p = {
		.saddr = flow->client,
		.daddr = FIRST_VIP + flow->client % fixture->nr_services,
		.sport = 32768 + hash_32(flow->client, 14),
		.dport = VIP_PORT,
		.protocol = fixture->protocol,
		.ttl = INITIAL_TTL,
		.payload_len = step->payload_len,
	};

	if (p.protocol == IPPROTO_TCP) {
		p.seq = flow->seq;
		p.ack = step->tcp_flags & TCPHDR_ACK ? flow->ack : 0;
		p.tcp_flags = step->tcp_flags;
	}
	return p;
}

/* The packet of @step on the lan link, addressed toward the backend. */
static struct packet make_lan_packet(const struct fixture *fixture,
				     const struct flow *flow,
				     const struct step *step)
{
	struct packet p = make_wan_packet(fixture, flow, step);

	if (is_nat_mode(fixture)) {
		p.daddr = flow->backend;
		p.dport = NAT_PORT;
	}
	if (fixture->mode == MODE_FULL_NAT) {
		p.saddr = GATEWAY;
		p.sport = flow->source_port;
	}
	if (is_tunnel_mode(fixture))
		p.tunnel_daddr = flow->backend;
	if (fixture->mode == MODE_GUE)
		p.gue_port = GUE_PORT;
	return p;
}

static void print_packet(const char *label, const struct packet *p)
{
	pr_err("injector: %s %pI4h:%u > %pI4h:%u seq %u ack %u flags %x ttl %u len %u tunnel %pI4h:%u neighbour %x\n",
	       label, &p->saddr, p->sport, &p->daddr, p->dport, p->seq, p->ack,
	       p->tcp_flags, p->ttl, p->payload_len, &p->tunnel_daddr,
	       p->gue_port, p->neighbour);
}

static bool has_source_address(const struct sk_buff *skb,
			       const struct net_device *dev)
{
	return skb_headlen(skb) >= ETH_HLEN &&
	       ether_addr_equal_unaligned(skb->data + ETH_ALEN, dev->dev_addr);
}

/*
 * Parse job->captured_skbs into job->packets, and free the skbs. -EXDEV if one
 * was not transmitted on @dev, and -EADDRNOTAVAIL if not from its MAC address.
 */
static int parse_captured_skbs(struct job *job, struct net_device *dev,
			       u32 count)
{
	int err = 0;

	for (u32 i = 0; i < count; i++) {
		struct sk_buff *skb = job->captured_skbs[i];

		if (!err && skb->dev != dev)
			err = -EXDEV;
		if (!err && !has_option(job->fixture, OPTION_UNMODIFIED) &&
		    !has_source_address(skb, dev))
			err = -EADDRNOTAVAIL;
		if (!err)
			err = packet_parse(skb, job->fixture->ipv6,
					   &job->packets[i]);
		consume_skb(skb);
	}
	return err;
}

static int verify_packet(const struct packet *actual, struct packet expected,
			 u32 neighbour, u8 ttl_decrement)
{
	expected.neighbour = neighbour;
	expected.ttl -= ttl_decrement;
	if (!memcmp(actual, &expected, sizeof(expected)))
		return 0;
	print_packet("expected", &expected);
	print_packet("actual  ", actual);
	return -EIO;
}

static int verify_request(const struct fixture *fixture, struct flow *flow,
			  const struct step *step, const struct packet *actual)
{
	bool via_router = is_tunnel_mode(fixture) &&
			  has_option(fixture, OPTION_ONE_INTERFACE);
	bool same_ttl = fixture->mode == MODE_BASELINE ||
			has_option(fixture, OPTION_SAME_TTL);

	if (has_option(fixture, OPTION_UNMODIFIED))
		return verify_packet(
			actual, make_wan_packet(fixture, flow, step),
			get_unaligned_be16(fixture->wan->dev_addr + 4), 0);
	if (!flow->backend) {
		flow->backend = via_router ? actual->tunnel_daddr :
					     (FIRST_BACKEND & ~U16_MAX) |
						     actual->neighbour;
		flow->source_port = actual->sport;
		if (flow->backend - FIRST_BACKEND >= fixture->nr_backends)
			return -EHOSTUNREACH;
	}
	return verify_packet(actual, make_lan_packet(fixture, flow, step),
			     via_router ? ROUTER : flow->backend, !same_ttl);
}

static int verify_reply(const struct fixture *fixture, struct flow *flow,
			const struct step *step, const struct packet *actual)
{
	struct packet expected = make_wan_packet(fixture, flow, step);

	reverse_packet(&expected);
	return verify_packet(actual, expected, ROUTER, 1);
}

static int forward_batch(struct job *job, u32 count, const struct step *step)
{
	struct fixture *fixture = job->fixture;
	struct net_device *rx_dev = step->reply ? fixture->lan : fixture->wan;
	struct net_device *tx_dev = step->reply ? fixture->wan : fixture->lan;
	int err;

	if (has_option(fixture, OPTION_ONE_INTERFACE))
		tx_dev = fixture->wan;
	for (u32 i = 0; i < count; i++) {
		job->packets[i] =
			(step->reply ? make_lan_packet : make_wan_packet)(
				fixture, job->flows[i], step);
		if (step->reply)
			reverse_packet(&job->packets[i]);
	}
	err = nic_receive_batch(job, rx_dev, count);
	if (!err)
		err = parse_captured_skbs(job, tx_dev, count);
	for (u32 i = 0; i < count && !err; i++)
		err = (step->reply ? verify_reply : verify_request)(
			fixture, job->flows[i], step, &job->packets[i]);
	return err;
}

/*
 * Run @nr_steps steps from @step on each of job->flows. Replies pass through
 * the gateway only in the NAT modes.
 */
static int run_steps(struct job *job, u32 count, const struct step *step,
		     u32 nr_steps)
{
	int err = 0;

	for (; nr_steps-- && !err; step++) {
		u32 seq_len =
			step->payload_len + !!(step->tcp_flags & ~TCPHDR_ACK);

		if (!step->reply || is_nat_mode(job->fixture))
			err = forward_batch(job, count, step);
		for (u32 i = 0; i < count; i++) {
			if (step->reply)
				job->flows[i]->ack += seq_len;
			else
				job->flows[i]->seq += seq_len;
		}
	}
	return err;
}

/* Establish flows. Only the first packet of each is timed. */
int traffic_send_new(struct job *job, u32 count)
{
	struct fixture *fixture = job->fixture;
	const struct step *script =
		fixture->protocol == IPPROTO_TCP ? tcp_script : udp_script;
	int err;

	if (count > fixture->max_flows - fixture->nr_flows)
		return -ENOSPC;
	for (u32 i = 0; i < count; i++) {
		job->flows[i] = &fixture->flows[fixture->nr_flows++];
		flow_init(fixture, job->flows[i]);
	}
	err = run_steps(job, count, script, 1);
	job->untimed = true;
	err = err ?: run_steps(job, count, script + 1, NR_HANDSHAKE_STEPS - 1);
	job->untimed = false;
	return err;
}

/* Run @step on this CPU's flows, in an order other than creation order. */
static int run_step_shuffled(struct job *job, u32 count,
			     const struct step *step)
{
	u32 flows_per_cpu = job->fixture->nr_flows / job->nr_cpus;
	struct flow *flows = job->fixture->flows + job->cpu * flows_per_cpu;

	if (flows_per_cpu < BATCH_SIZE)
		return -ENOENT;
	for (u32 i = 0; i < count; i++)
		job->flows[i] =
			&flows[job->cursor++ * LARGE_PRIME % flows_per_cpu];
	return run_steps(job, count, step, 1);
}

int traffic_send_established(struct job *job, u32 count)
{
	return run_step_shuffled(job, count, &request);
}

int traffic_send_reply(struct job *job, u32 count)
{
	return is_nat_mode(job->fixture) ?
		       run_step_shuffled(job, count, &response) :
		       -EOPNOTSUPP;
}

static void init_short_flows(struct job *job, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		job->flows[i] = &job->short_flows[i];
		flow_init(job->fixture, job->flows[i]);
	}
}

/* Complete TCP connections, or one UDP request and response per flow. */
int traffic_send_short(struct job *job, u32 count)
{
	init_short_flows(job, count);
	if (job->fixture->protocol == IPPROTO_UDP)
		return run_steps(job, count, udp_script, 2);
	return run_steps(job, count, tcp_script, ARRAY_SIZE(tcp_script));
}

/* One SYN from each of @count new clients, which send nothing else. */
int traffic_send_flood(struct job *job, u32 count)
{
	if (job->fixture->protocol != IPPROTO_TCP)
		return -EOPNOTSUPP;
	init_short_flows(job, count);
	return run_steps(job, count, tcp_script, 1);
}

/* The remaining traffic types match no service. */

static struct packet make_non_service_packet(const struct job *job, u32 i,
					     u32 daddr, u8 protocol)
{
	return (struct packet){
		.saddr = FIRST_CLIENT + hash_32(job->cursor + i, 20),
		.daddr = daddr,
		.sport = NON_SERVICE_PORT,
		.dport = NON_SERVICE_PORT,
		.protocol = protocol,
		.tcp_flags = protocol == IPPROTO_TCP ? TCPHDR_ACK : 0,
		.ttl = INITIAL_TTL,
		.payload_len = PAYLOAD_LEN,
	};
}

int traffic_send_transit(struct job *job, u32 count)
{
	struct fixture *fixture = job->fixture;
	int err;

	job->cursor += count;
	for (u32 i = 0; i < count; i++)
		job->packets[i] = make_non_service_packet(job, i, OTHER_HOST,
							  fixture->protocol);
	err = nic_receive_batch(job, fixture->wan, count) ?:
		      parse_captured_skbs(job, fixture->lan, count);
	for (u32 i = 0; i < count && !err; i++)
		err = verify_packet(&job->packets[i],
				    make_non_service_packet(job, i, OTHER_HOST,
							    fixture->protocol),
				    OTHER_HOST, 1);
	return err;
}

int traffic_send_input(struct job *job, u32 count)
{
	int err = 0;

	job->cursor += count;
	for (u32 i = 0; i < count; i++)
		job->packets[i] =
			make_non_service_packet(job, i, GATEWAY, IPPROTO_UDP);
	if (nic_receive_batch(job, job->fixture->wan, count))
		return -EIO;
	for (u32 i = 0; i < count; i++) {
		/* In encap_rcv(), skb->data is the UDP header. */
		if (job->captured_skbs[i]->len !=
		    sizeof(struct udphdr) + PAYLOAD_LEN)
			err = -EIO;
		consume_skb(job->captured_skbs[i]);
	}
	return err;
}

int traffic_send_output(struct job *job, u32 count)
{
	struct packet expected =
		make_non_service_packet(job, 0, OTHER_HOST, IPPROTO_UDP);
	int err = nic_send_batch(job, count) ?:
			  parse_captured_skbs(job, job->fixture->lan, count);

	expected.saddr = GATEWAY;
	for (u32 i = 0; i < count && !err; i++)
		err = verify_packet(&job->packets[i], expected, OTHER_HOST, 0);
	return err;
}
