// SPDX-License-Identifier: GPL-2.0
/*
 * Runs 1,000 gateways on the real directory, resolver, ring and record codec.
 * They share one membership and exchange records without encryption: cluster.c
 * and cluster_link.c test the sessions.
 */
#include "cluster_sim.h"
#include "kselftest_harness.h"

static constexpr int GATEWAY_COUNT = 1000;
static constexpr int COPIES = 2;
static constexpr int FLOW_COUNT = 500000;
static constexpr int LOOKUP_COUNT = 20000;
static constexpr int JOIN_COUNT = 2;

struct host {
	struct directory dir;
	struct resolver resolver;
	bool up;
};

struct message {
	u32 from, to;
	u8 bytes[80];
};

static struct host hosts[GATEWAY_COUNT + JOIN_COUNT];
static struct membership *membership;
static struct message *queue;
static size_t queue_len, queue_capacity;
static u64 sent_by_type[RECORD_TYPE_END], correct_installs;

#define for_each_host(host)                                               \
	for (struct host *host = hosts; host < hosts + ARRAY_SIZE(hosts); \
	     host++)                                                      \
		if (host->up)

static bool install_flow(void *, const struct shared_flow *flow)
{
	u32 number = (ntohl(flow->key.client.s6_addr32[3]) & 0xffff) * 1000 +
		     ntohs(flow->key.client_port) - 30000;
	struct shared_flow expected = sim_make_flow(number);

	correct_installs += flow_path_equal(&flow->path, &expected.path);
	return true;
}

static void ignore_not_found(void *, const struct flow_key *)
{
}

static void queue_record(void *ctx, const struct ringlb_endpoint *to,
			 const struct record *record)
{
	struct message *message;
	struct codec codec;

	if (queue_len == queue_capacity) {
		queue_capacity = 2 * queue_capacity + 1024;
		queue = reallocarray(queue, queue_capacity, sizeof(*queue));
	}
	message = &queue[queue_len++];
	message->from = (struct host *)ctx - hosts;
	message->to = sim_get_index(to);
	codec = codec_make_writer(message->bytes, sizeof(message->bytes));
	if (!record_write(&codec, record))
		abort();
	sent_by_type[record->type]++;
}

/* Delivers the queued records, but not the replies. Returns their number. */
static size_t deliver_records(void)
{
	struct message *batch;
	size_t count;

	for_each_host(host) {
		resolver_run(&host->resolver);
		directory_run(&host->dir);
	}
	batch = queue;
	count = queue_len;
	queue = nullptr;
	queue_len = 0;
	queue_capacity = 0;

	for (struct message *m = batch; m < batch + count; m++) {
		struct codec codec =
			codec_make_reader(m->bytes, sizeof(m->bytes));
		struct ringlb_endpoint from = sim_get_address(m->from);
		struct record record;

		if (!record_read(&codec, &record))
			abort();
		if (record_is_lookup(&record))
			resolver_receive_record(&hosts[m->to].resolver, &from,
						&record);
		else
			directory_receive_record(&hosts[m->to].dir, &from,
						 &record);
	}
	free(batch);
	return count;
}

static void run_until_idle(void)
{
	while (deliver_records())
		;
}

static void start_host(struct host *host)
{
	static const struct flow_table_ops ops = { install_flow, nullptr,
						   ignore_not_found };

	host->dir = (struct directory){
		.table = &ops,
		.replication = { .send_record = queue_record,
				 .send_ctx = host },
		.instance = 1 + (host - hosts),
		.max_entries = FLOW_COUNT,
		.clock_offset_ms = SIM_REALTIME_MS,
	};
	host->resolver =
		(struct resolver){ .dir = &host->dir, .timeout_ms = 2000 };
	if (!directory_init(&host->dir) || !resolver_init(&host->resolver))
		abort();
	host->up = true;
}

static void update_membership(void)
{
	static struct member members[ARRAY_SIZE(hosts)];
	struct membership *old = membership;
	u32 count = 0;

	for_each_host(host)
		members[count++] =
			(struct member){ sim_get_address(host - hosts),
					 host->dir.instance };
	membership = membership_alloc(members, count);
	for_each_host(host)
		directory_set_membership(&host->dir, membership, COPIES, false);
	membership_free(old);
	run_until_idle();
}

/*
 * Adds or removes @changed. Returns the number of entries that gateways gained,
 * and sets *@lost to the number that the remaining ones lost.
 */
static u32 toggle_host(struct host *changed, u32 *lost)
{
	static u32 before[ARRAY_SIZE(hosts)];
	u32 gained = 0;

	if (changed->up)
		changed->up = false;
	else
		start_host(changed);
	for_each_host(host)
		before[host - hosts] = host->dir.stats.owned;
	update_membership();

	*lost = 0;
	for_each_host(host) {
		int delta = host->dir.stats.owned - before[host - hosts];

		gained += delta > 0 ? delta : 0;
		*lost += delta < 0 ? -delta : 0;
	}
	return gained;
}

static void check_load(struct __test_metadata *_metadata)
{
	const double mean = (double)FLOW_COUNT * COPIES / membership->count;
	u32 min_owned = ~0U, max_owned = 0, total = 0;

	for_each_host(host) {
		u32 owned = host->dir.stats.owned;

		min_owned = owned < min_owned ? owned : min_owned;
		max_owned = owned > max_owned ? owned : max_owned;
		total += owned;
	}
	TH_LOG("load: %u to %u entries, mean %.0f", min_owned, max_owned, mean);
	EXPECT_EQ(total, FLOW_COUNT * COPIES);
	/* Random placement has a standard deviation of 3.2% at this size. */
	EXPECT_GT(min_owned, mean * 0.85);
	EXPECT_LT(max_owned, mean * 1.15);
}

static void check_lookups(struct __test_metadata *_metadata)
{
	memset(sent_by_type, 0, sizeof(sent_by_type));
	correct_installs = 0;
	for_each_host(host)
		host->dir.now_ms += 20000;
	for (u32 i = 0; i < LOOKUP_COUNT;) {
		struct host *host =
			&hosts[sim_get_random() % ARRAY_SIZE(hosts)];
		struct shared_flow flow =
			sim_make_flow(i * (FLOW_COUNT / LOOKUP_COUNT));

		if (host->up)
			resolver_start_lookup(&host->resolver, &flow.key);
		i += host->up;
	}
	deliver_records(); /* queries */
	deliver_records(); /* replies */
	TH_LOG("lookups: %lu of %u correct after one round trip, %lu queries",
	       correct_installs, LOOKUP_COUNT, sent_by_type[RECORD_QUERY]);
	EXPECT_EQ(correct_installs, LOOKUP_COUNT);
	EXPECT_LE(sent_by_type[RECORD_QUERY], COPIES * LOOKUP_COUNT);
	EXPECT_EQ(deliver_records(), 0);
}

FIXTURE(large_cluster)
{
	u64 put_count;
};

FIXTURE_SETUP(large_cluster)
{
	sim_reset(1);
	for (u32 i = 0; i < GATEWAY_COUNT; i++)
		start_host(&hosts[i]);
	update_membership();
	for (u32 n = 0; n < FLOW_COUNT; n++) {
		struct shared_flow flow = sim_make_flow(n);

		directory_handle_new_flow(&hosts[n % GATEWAY_COUNT].dir, &flow);
	}
	run_until_idle();
	self->put_count = sent_by_type[RECORD_PUT];
}

FIXTURE_TEARDOWN(large_cluster)
{
}

TEST_F_TIMEOUT(large_cluster, balances_and_rebalances, 600)
{
	EXPECT_LE(self->put_count, FLOW_COUNT * COPIES);
	check_load(_metadata);
	check_lookups(_metadata);

	for (u32 i = 0; i < 2 * JOIN_COUNT; i++) {
		bool joins = i % 2 == 0;
		struct host *host =
			&hosts[joins ? GATEWAY_COUNT + i / 2 : i * 100];
		u32 owned_before = host->dir.stats.owned, lost, moved;

		memset(sent_by_type, 0, sizeof(sent_by_type));
		moved = toggle_host(host, &lost);
		TH_LOG("%s: %.3f%% of the copies moved, in %lu records",
		       joins ? "join" : "leave",
		       100.0 * moved / FLOW_COUNT / COPIES,
		       sent_by_type[RECORD_PUT]);
		/* Entries move only to a joining host or from a leaving one. */
		EXPECT_EQ(moved, joins ? host->dir.stats.owned : owned_before);
		EXPECT_EQ(lost, joins ? moved : 0);
		EXPECT_GT(moved, 0.85 * FLOW_COUNT * COPIES / GATEWAY_COUNT);
		EXPECT_LT(moved, 1.15 * FLOW_COUNT * COPIES / GATEWAY_COUNT);
		EXPECT_LT(sent_by_type[RECORD_PUT], 6 * moved);
	}
	check_load(_metadata);
	check_lookups(_metadata);
}

TEST_HARNESS_MAIN
