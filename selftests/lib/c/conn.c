// SPDX-License-Identifier: GPL-2.0
/* Builds a connection's packets, and checks the gateway's output for them. */
#include <netinet/udp.h>
#include <sys/param.h>

#include "conn.h"
#include "log.h"

const char *get_service_name(u8 protocol)
{
	return protocol == TCP ? "tcp" : "udp";
}

void service_add(const char *name, u8 protocol, struct ringlb_endpoint vip,
		 u32 backends)
{
	STAGE(SERVICE_NEW, STR(NAME, name), U8(PROTOCOL, protocol),
	      ENDPOINT(VIP, PORT, vip), U8(MODE, topology.mode));
	for (u32 i = 0; i < backends; i++)
		STAGE(BACKEND_NEW, STR(NAME, name), BACKEND_AT(get_backend(i)));
	REQUIRE(COMMIT, U32(COUNT, 1 + backends));
}

void gateway_setup(struct topology config)
{
	network_create(config);
	control_socket = request_open(nullptr);
	for_each_protocol(protocol)
		service_add(get_service_name(protocol), protocol, get_vip(0),
			    BACKEND_COUNT);
}

u32 get_encap_len(void)
{
	if (!is_tunnel())
		return 0;
	return (topology.backends_v6 ? 40 : 20) +
	       (topology.mode == RINGLB_MODE_GUE ? 8 + GUE_LEN : 0);
}

u32 get_payload_len(const struct conn *conn, u32 size)
{
	return size - (topology.v6 ? 40 : 20) -
	       (conn->protocol == TCP ? 20 : 8);
}

struct conn conn_new(u8 protocol, u32 client_index)
{
	/* Start near UINT32_MAX, so that both sequence numbers wrap. */
	return (struct conn){
		.protocol = protocol,
		.client = get_client(client_index),
		.vip = get_vip(0),
		.client_seq = -50,
		.backend_seq = -70,
	};
}

struct conn conn_new_with_backend(u8 protocol, u32 client_index,
				  u32 backend_index)
{
	struct conn conn = conn_new(protocol, client_index);

	conn.backend = get_backend(backend_index);
	conn.source = conn.client;
	conn.has_backend = true;
	return conn;
}

static struct packet build_next_packet(u8 protocol, u32 *seq, u32 ack, u8 flags,
				       u32 len)
{
	static u16 id;
	struct packet packet = {
		.protocol = protocol,
		.ttl = 64,
		.tos = 0x48,
		.flags = flags,
		.seq = *seq,
		.ack = flags & ACK ? ack : 0,
		.len = len,
		.id = ++id,
	};

	*seq += len + !!(flags & (SYN | FIN));
	return packet;
}

struct packet build_client_packet(struct conn *conn, u8 flags, u32 len)
{
	struct packet packet = build_next_packet(conn->protocol,
						 &conn->client_seq,
						 conn->backend_seq, flags, len);

	packet.src = conn->client;
	packet.dst = conn->vip;
	return packet;
}

struct packet build_backend_packet(struct conn *conn, u8 flags, u32 len)
{
	struct packet packet = build_next_packet(conn->protocol,
						 &conn->backend_seq,
						 conn->client_seq, flags, len);

	packet.src = is_nat() ? conn->backend : conn->vip;
	packet.dst = conn->source;
	return packet;
}

static struct packet apply_hop(struct packet packet)
{
	packet.ttl--;
	if (packet.csum != CSUM_ABSENT)
		packet.csum = CSUM_UNCHECKED;
	return packet;
}

struct packet translate_for_backend(const struct conn *conn,
				    struct packet packet)
{
	if (is_nat()) {
		packet.src = conn->source;
		packet.dst = conn->backend;
	}
	return apply_hop(packet);
}

struct packet translate_for_client(const struct conn *conn,
				   struct packet packet)
{
	packet.src = conn->vip;
	packet.dst = conn->client;
	return apply_hop(packet);
}

static bool has_valid_checksum(const struct frame *frame,
			       const struct ip_header *ip)
{
	u32 len = frame->len - ip->len;

	return compute_checksum(frame->ip + ip->len, len,
				sum_pseudo_header(ip, len)) == 0xffff;
}

static bool is_valid_gue(const struct frame *frame,
			 const struct ip_header *outer)
{
	const u8 gue[GUE_LEN] = { 0,
				  topology.v6 ? IPPROTO_IPV6 : IPPROTO_IPIP };
	const struct udphdr *udp = (const void *)(frame->ip + outer->len);

	return outer->protocol == UDP &&
	       ntohs(udp->dest) == RINGLB_DEFAULT_GUE_PORT &&
	       ntohs(udp->len) == frame->len - outer->len &&
	       (udp->check ? has_valid_checksum(frame, outer) : !outer->v6) &&
	       !memcmp(udp + 1, gue, GUE_LEN);
}

static bool decapsulate_packet(struct frame *frame,
			       struct ringlb_endpoint *backend)
{
	struct ip_header outer = frame_parse_ip(frame);
	struct in6_addr source = get_gateway_addr(BACKEND);
	struct frame expected;

	frame_copy(&expected, frame);
	frame_resize(&expected, expected.len);
	if (!frame_equal(&expected, frame) ||
	    !IN6_ARE_ADDR_EQUAL(&outer.src, &source) ||
	    !(topology.mode == RINGLB_MODE_GUE ?
		      is_valid_gue(frame, &outer) :
		      outer.protocol ==
			      (topology.v6 ? IPPROTO_IPV6 : IPPROTO_IPIP))) {
		frame_log("invalid outer header", frame);
		return false;
	}
	backend->addr = outer.dst;
	frame_pull(frame, get_encap_len());
	return true;
}

static bool receive_reassembled(enum side side, struct frame *frame)
{
	struct frame fragment;

	do {
		if (!tap_receive(side, &fragment))
			return log_failure("no packet on the %s tap",
					   tap_get_name(side));
		if (fragment.len > MTU && !fragment.vnet.gso_size)
			return log_failure("packet length %u exceeds MTU %u",
					   fragment.len, MTU);
		if (ntohs(fragment.eth.ether_type) !=
		    (frame_parse_ip(&fragment).v6 ? ETHERTYPE_IPV6 :
						    ETHERTYPE_IP))
			return log_failure(
				"the EtherType does not match the IP version");
	} while (!frame_reassemble(frame, &fragment));
	return true;
}

bool receive_at_backend(struct frame *frame, struct ringlb_endpoint *backend)
{
	struct frame fragment;

	do {
		if (!receive_reassembled(BACKEND, &fragment))
			return false;
		*backend = is_nat() ? frame_parse(&fragment).dst :
				      get_frame_backend(&fragment);
		if (is_tunnel() && !decapsulate_packet(&fragment, backend))
			return false;
	} while (!frame_reassemble(frame, &fragment));
	return true;
}

bool receive_at_client(struct frame *frame)
{
	return receive_reassembled(CLIENT, frame);
}

static bool frame_matches(const struct frame *actual, struct packet packet)
{
	struct frame expected;

	frame_build(&expected, &packet);
	return frame_equal(&expected, actual);
}

bool expect_at_backend(struct conn *conn, const struct packet *sent)
{
	struct ringlb_endpoint backend;
	struct frame actual;

	if (!receive_at_backend(&actual, &backend))
		return false;
	if (!conn->has_backend) {
		conn->has_backend = true;
		conn->backend = backend;
		conn->source = frame_parse(&actual).src;
		if (IN6_ARE_ADDR_EQUAL(&conn->source.addr, &sent->src.addr) ==
		    (topology.mode == RINGLB_MODE_FULL_NAT))
			return log_failure(
				"the source address must change in full-nat mode only");
	}
	if (!is_same_endpoint(backend, conn->backend))
		return log_failure("the flow moved from backend %u to %u",
				   get_backend_index(conn->backend),
				   get_backend_index(backend));
	return frame_matches(&actual, translate_for_backend(conn, *sent));
}

bool expect_at_client(const struct conn *conn, const struct packet *sent)
{
	struct frame actual;

	return receive_at_client(&actual) &&
	       frame_matches(&actual, translate_for_client(conn, *sent));
}

bool forward_to_backend(struct conn *conn, struct packet packet)
{
	send_packet(CLIENT, &packet);
	return expect_at_backend(conn, &packet);
}

bool forward_to_client(const struct conn *conn, struct packet packet)
{
	send_packet(BACKEND, &packet);
	return expect_at_client(conn, &packet);
}

bool send_from_client(struct conn *conn, u8 flags, u32 len)
{
	return forward_to_backend(conn, build_client_packet(conn, flags, len));
}

bool send_from_backend(struct conn *conn, u8 flags, u32 len)
{
	struct packet packet = build_backend_packet(conn, flags, len);

	return !is_nat() || forward_to_client(conn, packet);
}

bool conn_exchange(struct conn *conn)
{
	return send_from_client(conn, ACK, 33) &&
	       send_from_backend(conn, ACK, 44);
}

bool conn_open(struct conn *conn)
{
	if (conn->protocol == UDP)
		return conn_exchange(conn) && conn_exchange(conn) &&
		       conn_exchange(conn);
	return send_from_client(conn, SYN, 0) &&
	       send_from_backend(conn, SYN | ACK, 0) &&
	       send_from_client(conn, ACK, 0);
}

bool reconnects_to_another_backend(struct conn *conn)
{
	struct ringlb_endpoint old = conn->backend;

	conn->has_backend = false;
	conn->client_seq += 100000;
	return conn_open(conn) && conn_exchange(conn) &&
	       !is_same_endpoint(old, conn->backend) &&
	       get_flow_state(conn) == get_established_state(conn);
}

bool conn_close(struct conn *conn)
{
	return send_from_client(conn, FIN | ACK, 0) &&
	       send_from_backend(conn, FIN | ACK, 0) &&
	       send_from_client(conn, ACK, 0);
}

/* The quoted packet must equal @packet, with the TTL decremented or not. */
static bool receive_icmp_error(enum side side, struct packet packet,
			       enum icmp_error error, u32 mtu)
{
	struct frame expected, actual;
	struct ip_header ip;

	if (!receive_reassembled(side, &actual))
		return false;
	ip = frame_parse_ip(&actual);
	if (!IN6_ARE_ADDR_EQUAL(&ip.dst, &packet.src.addr))
		return log_failure(
			"the ICMP error is not addressed to the packet's source");
	if (actual.len > (ip.v6 ? 1280 : 576))
		return log_failure("ICMP error length %u exceeds the limit",
				   actual.len);
	if (!frame_from_error(&actual, error, mtu))
		return false;
	packet.ttl -= frame_parse_ip(&actual).ttl == packet.ttl - 1;
	frame_build(&expected, &packet);
	expected.len = MIN(expected.len,
			   MAX(actual.len, frame_parse_ip(&expected).len + 8));
	return frame_equal(&expected, &actual);
}

bool expect_icmp_error(enum side side, struct packet packet,
		       enum icmp_error error, u32 mtu)
{
	send_packet(side, &packet);
	return receive_icmp_error(side, packet, error, mtu) &&
	       expect_no_packets();
}

static bool receive_reset(const struct conn *conn, const struct packet *sent)
{
	struct packet reset;
	struct frame actual;
	struct ip_header ip;

	if (!receive_at_client(&actual))
		return false;
	ip = frame_parse_ip(&actual);
	reset = frame_parse(&actual);
	if (has_valid_checksum(&actual, &ip) &&
	    is_same_endpoint(reset.src, conn->vip) &&
	    is_same_endpoint(reset.dst, conn->client) && reset.flags & RST &&
	    (sent->flags & ACK ?
		     reset.seq == sent->ack :
		     reset.flags & ACK && reset.ack == conn->client_seq))
		return true;
	frame_log("not a valid reset for the connection", &actual);
	return false;
}

static bool is_drop_counted_once(const char *reason, u64 before)
{
	u64 count = get_drop_count(reason) - before;

	return count == 1 ||
	       log_failure("drop counter %s increased by %lu, expected 1",
			   reason, count);
}

bool expect_reject(struct conn *conn, u8 flags, const char *reason)
{
	struct packet packet = build_client_packet(conn, flags, 10);
	u64 before = get_drop_count(reason);

	send_packet(CLIENT, &packet);
	return is_drop_counted_once(reason, before) &&
	       (conn->protocol == TCP ?
			receive_reset(conn, &packet) :
			receive_icmp_error(CLIENT, packet, ERR_UNREACHABLE,
					   0)) &&
	       expect_no_packets();
}

/* Receives a segment of @conn that the gateway has generated. */
static bool receive_segment(const struct conn *conn, enum side side, u8 flags,
			    struct packet *segment)
{
	struct packet expected = { .src = conn->client, .dst = conn->vip };
	struct ringlb_endpoint backend = conn->backend;
	struct frame actual;
	struct ip_header ip;

	if (side == CLIENT ? !receive_at_client(&actual) :
			     !receive_at_backend(&actual, &backend))
		return false;
	expected = side == CLIENT ? translate_for_client(conn, expected) :
				    translate_for_backend(conn, expected);
	ip = frame_parse_ip(&actual);
	*segment = frame_parse(&actual);
	if (has_valid_checksum(&actual, &ip) && segment->flags == flags &&
	    is_same_endpoint(segment->src, expected.src) &&
	    is_same_endpoint(segment->dst, expected.dst) &&
	    is_same_endpoint(backend, conn->backend))
		return true;
	frame_log("not the expected segment of the connection", &actual);
	return false;
}

bool expect_probes(const struct conn *conn)
{
	struct packet at_client, at_backend;

	if (!receive_segment(conn, CLIENT, ACK, &at_client) ||
	    !receive_segment(conn, BACKEND, ACK, &at_backend))
		return false;
	/* Only a segment that precedes the next expected byte is answered. */
	if ((int)(at_client.seq - conn->backend_seq) >= 0 ||
	    (int)(at_backend.seq - conn->client_seq) >= 0)
		return log_failure(
			"a probe's sequence number is not an old one");
	return expect_no_packets();
}

bool expect_resets(struct conn *conn, enum side from, const char *reason)
{
	struct conn copy = *conn;
	struct packet packet = from == CLIENT ?
				       build_client_packet(&copy, ACK, 10) :
				       build_backend_packet(&copy, ACK, 10);
	struct packet at_client, at_backend;
	u64 before = get_drop_count(reason);

	send_packet(from, &packet);
	if (!receive_segment(conn, CLIENT, RST, &at_client) ||
	    !receive_segment(conn, BACKEND, RST, &at_backend))
		return false;
	if (at_client.seq != conn->backend_seq ||
	    at_backend.seq != conn->client_seq)
		return log_failure(
			"a reset's sequence number is not the next expected one");
	return is_drop_counted_once(reason, before) && expect_no_packets();
}

bool expect_frame_drop(enum side side, struct frame *frame, const char *reason)
{
	u64 before = get_drop_count(reason);

	tap_send(side, frame);
	return expect_no_packets() && is_drop_counted_once(reason, before);
}

bool expect_packet_drop(enum side side, struct packet packet,
			const char *reason)
{
	struct frame frame;

	frame_build(&frame, &packet);
	return expect_frame_drop(side, &frame, reason);
}

const struct reply *get_flow_record(const struct conn *conn)
{
	REQUIRE_SUCCESS(
		DUMP(FLOW_GET, ADDR(CLIENT, conn->client.addr),
		     U8(PREFIX_LEN, is_v6(&conn->client.addr) ? 128 : 32)));
	for (u32 i = 0; i < response.count; i++) {
		const struct reply *flow = &response.replies[i];

		if (NUMBER(flow, PROTOCOL) == conn->protocol &&
		    NUMBER(flow, CLIENT_PORT) == ntohs(conn->client.port) &&
		    is_same_endpoint(conn->vip,
				     reply_get_endpoint(flow, RINGLB_A_VIP,
							RINGLB_A_PORT)))
			return flow;
	}
	return nullptr;
}

int get_flow_state(const struct conn *conn)
{
	const struct reply *flow = get_flow_record(conn);

	return flow ? (int)NUMBER(flow, FLOW_STATE) : NO_FLOW;
}

int get_established_state(const struct conn *conn)
{
	return conn->protocol == TCP && is_nat() ? RINGLB_FLOW_PROVEN :
						   RINGLB_FLOW_ACTIVE;
}

u32 count_flows(void)
{
	const struct reply *reply = get_stats();

	return NUMBER(reply, FLOWS_CLOSED) + NUMBER(reply, FLOWS_OPENING) +
	       NUMBER(reply, FLOWS_ACTIVE) + NUMBER(reply, FLOWS_PROVEN);
}
