/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A gateway with one flow, for the protocol tests. It compiles the module's
 * state machines, flow/track.c and flow/state.c. Only the choice among their
 * entry points, which input/admit.c and netlink/flow.c make, is restated here,
 * without flow lookups and for one backend.
 */
#ifndef PROTOCOL_GATEWAY_H
#define PROTOCOL_GATEWAY_H

#include "kselftest_harness.h"
#include "mock/kernel.h"

#include "flow/state.c"
#include "flow/track.c"
#include "protocol/protocol.c"
#include "protocol/tcp.c"

constexpr u8 FIN = 0x01;
constexpr u8 SYN = 0x02;
constexpr u8 RST = 0x04;
constexpr u8 ACK = 0x10;

/* How far from the stored numbers a client's segment, or its RST, may be. */
constexpr u32 WINDOW_SIZE = 1 << 24;
constexpr u32 RST_WINDOW_SIZE = 1 << 18;

constexpr u32 CLIENT_IFINDEX = 2;

struct segment {
	u8 flags;
	u32 seq, ack;
	u32 payload_len;
};

struct gateway {
	const struct ringlb_protocol_ops *ops;
	enum ringlb_mode mode;
	u32 created_count; /* of flows; @flow is the last one */
	struct ringlb_flow flow;
};

void ringlb_flow_free_rcu(struct ringlb_flow *)
{
}

static inline struct tcphdr build_tcp_header(struct segment segment)
{
	return (struct tcphdr){
		.source = htons(40000),
		.dest = htons(80),
		.seq = htonl(segment.seq),
		.ack_seq = htonl(segment.ack),
		.doff = sizeof(struct tcphdr) / 4,
		.fin = !!(segment.flags & FIN),
		.syn = !!(segment.flags & SYN),
		.rst = !!(segment.flags & RST),
		.ack = !!(segment.flags & ACK),
	};
}

static inline struct gateway create_gateway(u8 protocol, enum ringlb_mode mode)
{
	return (struct gateway){
		.ops = ringlb_protocol_find(protocol),
		.mode = mode,
	};
}

static inline enum ringlb_flow_state get_state(const struct gateway *gateway)
{
	return ringlb_flow_get_state(&gateway->flow);
}

static inline void init_flow(struct gateway *gateway, struct ringlb_flow *flow)
{
	struct ringlb_tuple tuple = { .proto = gateway->ops->number };

	ringlb_flow_init_template(flow, &tuple, nullptr, nullptr, gateway->mode,
				  true, false);
}

static inline void track_segment(struct ringlb_flow *flow, enum ringlb_dir dir,
				 struct segment segment)
{
	struct tcphdr header = build_tcp_header(segment);
	struct ringlb_packet packet = {
		.data = &header,
		.len = sizeof(header) + segment.payload_len,
		.tuple.proto = flow->type.proto,
	};

	ringlb_track_packet(flow, flow->flags, &packet, dir);
}

/* UDP's state machine reads no header, so any @segment serves as a datagram. */
static inline void receive_request(struct gateway *gateway,
				   struct segment segment)
{
	const struct ringlb_protocol_ops *ops = gateway->ops;
	struct tcphdr header = build_tcp_header(segment);
	struct ringlb_flow *flow = &gateway->flow;

	if (!gateway->created_count ||
	    ops->is_new_connection(&flow->state, flow->flags, &header)) {
		gateway->created_count++;
		init_flow(gateway, flow);
		flow->ingress = CLIENT_IFINDEX;
		flow->flags =
			ops->init_state(&flow->state, flow->flags, &header);
	} else if (!ringlb_flow_is_replica(flow)) {
		track_segment(flow, RINGLB_TO_BACKEND, segment);
	} else if (ops->sync_state(&flow->state, flow->flags, &header)) {
		ringlb_flow_allow_ingress(flow, CLIENT_IFINDEX);
		ringlb_track_request(flow, &header);
	}
}

static inline bool can_match_reply(const struct gateway *gateway)
{
	return gateway->created_count && ringlb_flow_is_nat(&gateway->flow);
}

/* Receives a reply on an interface that routes to the backend. */
static inline void receive_reply(struct gateway *gateway,
				 struct segment segment)
{
	if (can_match_reply(gateway))
		track_segment(&gateway->flow, RINGLB_TO_CLIENT, segment);
}

/* Receives a reply on any other interface. Its header is not read. */
static inline void receive_asymmetric_reply(struct gateway *gateway)
{
	if (can_match_reply(gateway))
		ringlb_track_asymmetric_reply(&gateway->flow);
}

/* Handles RINGLB_CMD_FLOW_NEW. @flags is a subset of RINGLB_F_EXPORTED. */
static inline void install_flow(struct gateway *gateway,
				enum ringlb_flow_state state, u16 flags)
{
	static const u16 state_flags[] = {
		[RINGLB_FLOW_CLOSED] = RINGLB_F_ESTABLISHED | RINGLB_F_CLOSED,
		[RINGLB_FLOW_ACTIVE] = RINGLB_F_ESTABLISHED,
		[RINGLB_FLOW_PROVEN] = RINGLB_F_ESTABLISHED | RINGLB_F_VERIFIED,
	};
	struct ringlb_flow record = {};

	init_flow(gateway, &record);
	record.flags |= state_flags[state] | flags;
	record.ingress = RINGLB_INGRESS_REPLICA;
	if (gateway->created_count) {
		ringlb_flow_merge_record(&gateway->flow, &record);
	} else {
		gateway->created_count++;
		gateway->flow = record;
	}
}

#endif /* PROTOCOL_GATEWAY_H */
