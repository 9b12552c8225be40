// SPDX-License-Identifier: GPL-2.0
/*
 * The hash tables of flows. Lookups take no lock, and a worker resizes the
 * tables to between two and four buckets for each flow in total.
 *
 * An rhashtable would take up to 85 bytes for each flow: it doubles at 75%
 * load, and its header pushes each array past a power of two. It also rejects
 * insertions while its resize is behind, as during a flood.
 *
 * Both the bucket and its lock are selected by the top bits of the hash. So one
 * lock covers a flow's bucket in a table of any size, and the order of hashes
 * is an iteration order that a resize does not change.
 *
 * No two flows may have the same tuple. Equal tuples have equal client hashes,
 * so every entry is checked and added under the RINGLB_KEY_CLIENT lock for that
 * hash.
 */
#include "flow/hashtable.h"

/* Small, so that a nearly empty table stays in the cache. */
#define MIN_CAPACITY 2048

/* Reads a chain's pointer under its bucket lock. */
#define dereference_locked(p) rcu_dereference_protected(p, true)

/* ringlb_hashtable_find(), out of line. */
__flatten struct ringlb_flow *ringlb_flow_find(const struct ringlb_net *lb,
					       const struct ringlb_tuple *tuple,
					       enum ringlb_dir dir)
{
	return ringlb_hashtable_find(ringlb_get_flow_table(lb), tuple, dir,
				     false, tuple->v6);
}

u32 ringlb_flow_hash(const struct ringlb_flow *flow, enum ringlb_key_type type)
{
	return __ringlb_flow_hash(flow, type, flow->type.v6);
}

static bool chain_has_client(const struct ringlb_flow *other,
			     const struct ringlb_flow *flow)
{
	enum ringlb_dir link = ringlb_key_type_link(RINGLB_KEY_CLIENT);
	bool v6 = flow->type.v6;

	for (; other; other = dereference_locked(other->next[link]))
		if (other->client_port == flow->client_port &&
		    other->type.v6 == v6 &&
		    ringlb_words_equal(
			    ringlb_flow_get_addr(other, RINGLB_ADDR_CLIENT, v6),
			    ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6),
			    v6))
			return true;
	return false;
}

/* During a resize, new entries go to the newest table. */
static void push_flow(struct ringlb_flow_table *table,
		      enum ringlb_key_type type, struct ringlb_flow *flow,
		      u32 hash)
{
	const struct ringlb_buckets *buckets =
		rcu_dereference(table->buckets[type]);

	lockdep_assert_held(ringlb_hashtable_get_lock(table, type, hash));
	while (unlikely(rcu_access_pointer(buckets->new_buckets)))
		buckets = rcu_dereference(buckets->new_buckets);
	ringlb_buckets_push(buckets, type, flow, hash);
}

/* The slow half of ringlb_hashtable_add_by_client(), which holds the lock. */
bool __ringlb_hashtable_add_by_client(struct ringlb_flow_table *table,
				      struct ringlb_flow *flow, u32 hash)
{
	const struct ringlb_buckets *buckets;

	for (buckets = rcu_dereference(table->buckets[RINGLB_KEY_CLIENT]);
	     buckets; buckets = rcu_dereference(buckets->new_buckets))
		if (chain_has_client(ringlb_buckets_get_chain(buckets, hash),
				     flow))
			return false;
	push_flow(table, RINGLB_KEY_CLIENT, flow, hash);
	return true;
}

/* Hashes @flow by its tuple for @dir. Returns false if that tuple is in use. */
static bool add_entry(struct ringlb_flow_table *table, struct ringlb_flow *flow,
		      enum ringlb_dir dir, bool v6)
{
	enum ringlb_key_type type = ringlb_key_type_for(dir);
	struct ringlb_tuple tuple __uninitialized;
	spinlock_t *client_lock, *tuple_lock;
	bool is_unique;
	u32 hash;

	ringlb_flow_get_tuple(flow, dir, &tuple, v6);
	hash = ringlb_hash_tuple(&tuple, v6);
	client_lock = ringlb_hashtable_get_lock(
		table, RINGLB_KEY_CLIENT, ringlb_hash_client(&tuple, dir, v6));
	tuple_lock = ringlb_hashtable_get_lock(table, type, hash);

	spin_lock(client_lock);
	is_unique = !ringlb_hashtable_find(table, &tuple, dir, false, v6);
	if (likely(is_unique)) {
		spin_lock_nested(tuple_lock, SINGLE_DEPTH_NESTING);
		push_flow(table, type, flow, hash);
		spin_unlock(tuple_lock);
	}
	spin_unlock(client_lock);
	return is_unique;
}

/* Removes @flow from a chain, if it is there, and recomputes the tags. */
static void unlink_flow(struct ringlb_flow __rcu **head,
			const struct ringlb_flow *flow,
			enum ringlb_key_type type)
{
	struct ringlb_flow *first =
		ringlb_bucket_get_first(dereference_locked(*head));
	enum ringlb_dir link = ringlb_key_type_link(type);
	unsigned long tags = 0;

	if (first == flow)
		first = dereference_locked(flow->next[link]);
	for (struct ringlb_flow *other = first; other;
	     other = dereference_locked(other->next[link])) {
		if (dereference_locked(other->next[link]) == flow)
			rcu_assign_pointer(
				other->next[link],
				dereference_locked(flow->next[link]));
		tags |= ringlb_bucket_tag(ringlb_flow_hash(other, type));
	}
	ringlb_bucket_set(head, first, tags);
}

static noinline void remove_entry(struct ringlb_flow_table *table,
				  struct ringlb_flow *flow,
				  enum ringlb_key_type type)
{
	u32 hash = ringlb_flow_hash(flow, type);
	const struct ringlb_buckets *buckets;

	spin_lock(ringlb_hashtable_get_lock(table, type, hash));
	for (buckets = rcu_dereference(table->buckets[type]); buckets;
	     buckets = rcu_dereference(buckets->new_buckets))
		unlink_flow(ringlb_buckets_get_head(buckets, hash), flow, type);
	spin_unlock(ringlb_hashtable_get_lock(table, type, hash));
}

static enum ringlb_verdict add_entries(struct ringlb_flow_table *table,
				       struct ringlb_flow *flow, bool v6)
{
	bool has_replies = ringlb_flow_is_nat(flow);

	RCU_INIT_POINTER(flow->next[RINGLB_TO_CLIENT], NULL);
	if (has_replies && !add_entry(table, flow, RINGLB_TO_CLIENT, v6))
		return RINGLB_DROP_NO_PORT;
	if (likely(add_entry(table, flow, RINGLB_TO_BACKEND, v6)))
		return RINGLB_OK;
	if (has_replies)
		remove_entry(table, flow, RINGLB_KEY_REPLY);
	return RINGLB_DROP_RACE;
}

/* ringlb_hashtable_add(), for a flow that cannot be hashed by client. */
__flatten enum ringlb_verdict
ringlb_hashtable_add_by_tuple(struct ringlb_flow_table *table,
			      struct ringlb_flow *flow)
{
	enum ringlb_verdict verdict;

	/*
	 * nr_by_tuple rises first, so that the next holder of the client lock
	 * checks these tables for duplicates.
	 */
	ringlb_hashtable_check_load(table, RINGLB_KEY_REQUEST,
				    atomic_inc_return(&table->nr_by_tuple));
	verdict = flow->type.v6 ? add_entries(table, flow, true) :
				  add_entries(table, flow, false);
	if (unlikely(verdict))
		atomic_dec(&table->nr_by_tuple);
	return verdict;
}

/* Needs RCU and the backend's lock. */
void ringlb_hashtable_remove(struct ringlb_flow_table *table,
			     struct ringlb_flow *flow)
{
	lockdep_assert_held(&flow->backend->lock);
	if (ringlb_flow_is_by_client(flow)) {
		remove_entry(table, flow, RINGLB_KEY_CLIENT);
		return;
	}
	remove_entry(table, flow, RINGLB_KEY_REQUEST);
	if (ringlb_flow_is_nat(flow))
		remove_entry(table, flow, RINGLB_KEY_REPLY);
	atomic_dec(&table->nr_by_tuple);
}

static void free_buckets(struct rcu_head *rcu)
{
	struct ringlb_buckets *buckets =
		container_of(rcu, struct ringlb_buckets, rcu);

	kvfree(buckets->heads);
	kfree(buckets);
}

static struct ringlb_buckets *alloc_buckets(u32 size)
{
	struct ringlb_buckets *buckets = kzalloc(sizeof(*buckets), GFP_KERNEL);

	if (!buckets)
		return NULL;
	buckets->shift = 32 - ilog2(size);
	buckets->heads = kvcalloc(size, sizeof(*buckets->heads),
				  GFP_KERNEL | __GFP_NOWARN);
	if (!buckets->heads) {
		kfree(buckets);
		return NULL;
	}
	return buckets;
}

static u32 get_size(const struct ringlb_buckets *buckets)
{
	return 1U << (32 - buckets->shift);
}

/* A flow gets two buckets: both in one table, or one in each of the others. */
static u32 get_size_for(enum ringlb_key_type type, u32 capacity)
{
	return type == RINGLB_KEY_CLIENT ? 2 * capacity : capacity;
}

/*
 * Moves the last flow of the chain at @pprev. A reader that follows that flow
 * into its new chain has already seen the rest of the old one.
 */
static void move_last_flow(struct ringlb_flow __rcu **pprev,
			   const struct ringlb_buckets *new_buckets,
			   enum ringlb_key_type type)
{
	struct ringlb_flow *flow =
		ringlb_bucket_get_first(dereference_locked(*pprev));
	enum ringlb_dir link = ringlb_key_type_link(type);

	while (dereference_locked(flow->next[link])) {
		pprev = &flow->next[link];
		flow = dereference_locked(*pprev);
	}
	ringlb_buckets_push(new_buckets, type, flow,
			    ringlb_flow_hash(flow, type));
	/* Pairs with ringlb_hashtable_search(): link first, then unlink. */
	smp_wmb();
	RCU_INIT_POINTER(*pprev, NULL);
}

static void rehash_flows(struct ringlb_flow_table *table,
			 enum ringlb_key_type type, struct ringlb_buckets *old,
			 u32 size)
{
	u32 per_lock = get_size(old) >> RINGLB_BUCKET_LOCK_BITS;
	struct ringlb_buckets *new_buckets = alloc_buckets(size);

	/* The garbage collector retries; until then, chains are longer. */
	if (!new_buckets)
		return;

	/* An insertion that takes a lock after the loop has held it sees this. */
	rcu_assign_pointer(old->new_buckets, new_buckets);
	for (u32 lock = 0; lock < BIT(RINGLB_BUCKET_LOCK_BITS); lock++) {
		spin_lock_bh(&table->bucket_locks[type][lock]);
		for (u32 i = lock * per_lock; i < (lock + 1) * per_lock; i++)
			while (dereference_locked(old->heads[i]))
				move_last_flow(&old->heads[i], new_buckets,
					       type);
		spin_unlock_bh(&table->bucket_locks[type][lock]);
		cond_resched();
	}
	rcu_assign_pointer(table->buckets[type], new_buckets);
	call_rcu(&old->rcu, free_buckets);
}

static void resize_buckets(struct ringlb_flow_table *table,
			   enum ringlb_key_type type, int count)
{
	/* In a full table, each CPU briefly counts a new and an evicted flow. */
	int excess = num_online_cpus();
	u32 capacity = roundup_pow_of_two(max(count - excess, MIN_CAPACITY));
	u32 size = get_size_for(type, capacity);
	struct ringlb_buckets *buckets;

	buckets = rcu_dereference_protected(
		table->buckets[type], lockdep_is_held(&table->resize_mutex));
	WRITE_ONCE(table->grow_threshold[type], capacity + excess);
	if (size > get_size(buckets) || size <= get_size(buckets) / 4)
		rehash_flows(table, type, buckets, size);
}

/* Grows or shrinks each hash table to suit its number of flows. */
void ringlb_hashtable_resize(struct ringlb_flow_table *table)
{
	int nr_by_tuple;

	mutex_lock(&table->resize_mutex);
	nr_by_tuple = atomic_read(&table->nr_by_tuple);
	resize_buckets(table, RINGLB_KEY_CLIENT,
		       atomic_read(&table->count) - nr_by_tuple);
	resize_buckets(table, RINGLB_KEY_REQUEST, nr_by_tuple);
	resize_buckets(table, RINGLB_KEY_REPLY, nr_by_tuple);
	mutex_unlock(&table->resize_mutex);
}

static void run_resize_work(struct work_struct *work)
{
	ringlb_hashtable_resize(
		container_of(work, struct ringlb_flow_table, resize_work));
}

struct ringlb_flow_table *ringlb_flow_table_alloc(struct ringlb_net *lb)
{
	struct ringlb_flow_table *table = kvzalloc(sizeof(*table), GFP_KERNEL);

	if (!table)
		return NULL;
	table->lb = lb;
	refcount_set(&table->ref, 1);
	spin_lock_init(&table->lock);
	mutex_init(&table->resize_mutex);
	INIT_WORK(&table->resize_work, run_resize_work);
	INIT_LIST_HEAD(&table->gc_list);
	for (size_t i = 0; i < ARRAY_SIZE(table->eviction_candidates); i++)
		INIT_LIST_HEAD(&table->eviction_candidates[i]);
	ringlb_map_init(&table->clients);
	ringlb_map_init(&table->tombstones);
	table->pinned = alloc_percpu(struct ringlb_pinned_counts);
	if (!table->pinned) {
		ringlb_flow_table_put(table);
		return NULL;
	}

	for (int type = 0; type < RINGLB_NR_KEY_TYPES; type++) {
		struct ringlb_buckets *buckets =
			alloc_buckets(get_size_for(type, MIN_CAPACITY));

		if (!buckets) {
			ringlb_flow_table_put(table);
			return NULL;
		}
		RCU_INIT_POINTER(table->buckets[type], buckets);
		table->grow_threshold[type] = MIN_CAPACITY;
		for (size_t i = 0; i < BIT(RINGLB_BUCKET_LOCK_BITS); i++)
			spin_lock_init(&table->bucket_locks[type][i]);
	}
	return table;
}

/* At the last reference, @table must have no flows and no RCU readers. */
void ringlb_flow_table_put(struct ringlb_flow_table *table)
{
	if (!refcount_dec_and_test(&table->ref))
		return;
	WARN_ON_ONCE(atomic_read(&table->count));
	mutex_destroy(&table->resize_mutex);
	for (int type = 0; type < RINGLB_NR_KEY_TYPES; type++) {
		struct ringlb_buckets *buckets =
			rcu_dereference_protected(table->buckets[type], true);

		if (buckets)
			free_buckets(&buckets->rcu);
	}
	ringlb_map_destroy(&table->tombstones);
	free_percpu(table->pinned);
	kvfree(table);
}
