// SPDX-License-Identifier: GPL-2.0
/*
 * Interprets the input as a script of actions on three simulated gateways,
 * which include sending arbitrary datagrams with and without the shared key.
 */
#include <assert.h>
#include <sys/param.h>

#include "../unit/cluster_sim.h"

static constexpr int MAX_ACTIONS = 64;

enum action : u8 {
	SEND_UNAUTHENTICATED,
	SEND_RANDOM_PAYLOAD,
	SEND_MUTATED_RECORD,
	OPEN_FLOW,
	RECEIVE_PACKET,
	CLOSE_FLOW,
	RESTART_DAEMON,
	TOGGLE_PARTITION,
	SET_COPIES,
	SWEEP_TABLE,
	ADVANCE_CLOCK,
	DO_NOTHING,
	NR_ACTIONS,
};

static u8 read_byte(struct codec *script)
{
	return codec_transfer_uint(script, 0, 1);
}

/* Reads a length and up to @max bytes from @script. Returns the count read. */
static size_t read_bytes(struct codec *script, u8 *bytes, size_t max)
{
	size_t len = codec_transfer_uint(script, 0, 2) % (max + 1);

	len = MIN(len, (size_t)(script->end - script->position));
	codec_transfer_bytes(script, bytes, len);
	return script->failed ? 0 : len;
}

static void send_unauthenticated(struct codec *script, u32 from)
{
	struct datagram datagram = { .from = from };
	u64 before = GW(0)->table_changes + sim.sessions + sim.datagrams;

	datagram.len = read_bytes(script, datagram.bytes, LINK_MAX_DATAGRAM);
	sim_deliver_datagram(datagram);
	assert(GW(0)->table_changes + sim.sessions + sim.datagrams == before);
}

static void send_sealed(u32 from, enum link_message_type type, u8 *payload,
			size_t len)
{
	struct datagram datagram = { .from = from };
	struct node *node = GW(from)->node;

	datagram.len = link_seal(&node->peers[0].link, &node->self, type,
				 payload, len, datagram.bytes);
	sim_deliver_datagram(datagram);
}

static void send_random_payload(struct codec *script, u32 from)
{
	u8 payload[LINK_MAX_PAYLOAD], type = read_byte(script) % 5;

	send_sealed(from, type, payload,
		    read_bytes(script, payload, sizeof(payload)));
}

/* Sends a valid record after XORing it with bytes from @script. */
static void send_mutated_record(struct codec *script, u32 from, u32 number)
{
	struct record record = { .flow = sim_make_flow(number) };
	u8 payload[NODE_STATUS_LEN + 100] = {}, xor_mask[100] = {};
	struct codec codec = codec_make_writer(payload, sizeof(payload));

	record.type = 1 + read_byte(script) % (RECORD_TYPE_END - 1);
	record.version.timestamp = SIM_REALTIME_MS + read_byte(script) * 100;
	record.version.publisher =
		GW(read_byte(script) % 3)->node->dir.instance;
	codec_transfer_field(&codec, GW(from)->node->dir.instance);
	codec.position = payload + NODE_STATUS_LEN;
	if (!record_write(&codec, &record))
		abort();

	read_bytes(script, xor_mask, sizeof(xor_mask));
	for (size_t i = 0; i < sizeof(xor_mask); i++)
		payload[NODE_STATUS_LEN + i] ^= xor_mask[i];
	send_sealed(from, LINK_DATA, payload, codec.position - payload);
}

static void run_action(struct codec *script)
{
	u8 action = read_byte(script), argument = read_byte(script);
	u32 peer = 1 + argument % 2, number = argument / 3 % 8;
	struct gateway *gw = GW(argument % 3);

	switch (action % NR_ACTIONS) {
	case SEND_UNAUTHENTICATED:
		send_unauthenticated(script, peer);
		break;
	case SEND_RANDOM_PAYLOAD:
		send_random_payload(script, peer);
		break;
	case SEND_MUTATED_RECORD:
		send_mutated_record(script, peer, number);
		break;
	case OPEN_FLOW:
		sim_open_flow(gw, number);
		break;
	case RECEIVE_PACKET:
		sim_receive_packet(gw, number);
		break;
	case CLOSE_FLOW:
		sim_close_flow(gw, number);
		break;
	case RESTART_DAEMON:
		sim_start_daemon(gw);
		break;
	case TOGGLE_PARTITION:
		gw->partition = !gw->partition;
		break;
	case SET_COPIES:
		gw->config.copies = 1 + number % 3;
		sim_reload_config(gw);
		break;
	case SWEEP_TABLE:
		sim_sweep_table(gw);
		break;
	case ADVANCE_CLOCK:
		sim.now_ms += argument * argument * SIM_STEP_MS;
		break;
	}
	sim_run(2 * SIM_STEP_MS);
}

static void subtract_entry(void *ctx, void *item)
{
	const struct entry *entry = item;
	struct directory *dir = ctx;

	assert(!entry->pending == (entry->queue_id == QUEUE_NONE));
	for (u32 i = 0; i < NR_RECIPIENTS; i++)
		assert(entry->recipients[i] == NO_MEMBER ?
			       !(entry->pending & 1U << i) :
			       entry->recipients[i] <
				       dir->replication.membership->count);
	dir->stats.owned -= entry->live && entry->owned;
	dir->stats.published -= entry->local_state == LOCAL_ORIGIN;
	dir->replication.nr_undelivered -= !!entry->pending;
	dir->replication.nr_unacked -= entry->queue_id == QUEUE_UNACKED;
	dir->replication.nr_rebalancing -= entry->rebalancing;
}

/* Subtracts each entry from this copy's counters, which must all reach zero. */
static void check_counters(struct directory dir)
{
	flow_map_visit_all(&dir.entries, subtract_entry, &dir);
	assert(dir.entries.count <= dir.max_entries);
	assert(!dir.stats.owned && !dir.stats.published);
	assert(!dir.replication.nr_undelivered && !dir.replication.nr_unacked &&
	       !dir.replication.nr_rebalancing);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct codec script = codec_make_reader((u8 *)data, size);

	sim_init(1, 3, 3, 1 + read_byte(&script) % 3);
	sim_run(4 * SIM_STEP_MS);
	for (u32 i = 0; i < MAX_ACTIONS && !script.failed; i++)
		run_action(&script);
	for_each_gateway(gw)
		check_counters(gw->node->dir);
	sim_exit();
	return 0;
}
