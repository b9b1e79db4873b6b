// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pair keeps its rows and cgroups from being freed, but not from being evicted.
 * A dump shows it under their nearest ancestors that are left.
 *
 * Pairs grow with the square of the rows, so only the heaviest can be kept.  A tag's wait is
 * therefore also added to totals, whose victim is all of the owner's tags in that cgroup.  Those
 * grow only with the culprits, and have room of their own.
 */
#include <linux/hash.h>
#include <linux/jiffies.h>

#include "rows.h"

#define BUCKET_BITS 15
#define STEP_PAIRS 128

/* These count pairs and totals apart. */
#define MAX_PAIRS 16384
#define MAX_OWNER_PAIRS (MAX_PAIRS * 7 / 8)
#define OWNER_BITS 8
/* Past this many, those that have been idle for so long are dropped. */
#define ROOMY_PAIRS (MAX_PAIRS / 4)
#define IDLE_JIFFIES (60 * HZ)
#define IDLE_SEARCH_JIFFIES (5 * HZ)
/* An owner that has this many gets a new pair only for a heavy sample. */
#define LIGHT_PAIRS (MAX_PAIRS / 2)
#define HEAVY_NS (4 * NSEC_PER_MSEC)
/* Past the first of these, the lightest are dropped until the second is reached. */
#define CROWDED_PAIRS (MAX_PAIRS * 3 / 4)
#define TRIMMED_PAIRS (MAX_PAIRS * 5 / 8)
#define TRIM_JIFFIES HZ
/* A pair's weight is about its rate in so much of the recent past. */
#define WEIGHED_JIFFIES (16 * HZ)
#define WEIGHT_CLASSES 65

struct pair_key {
	struct wattr_party victim;
	struct wattr_party culprit;
	u32 cause;
};

struct pair {
	struct hlist_node node;
	struct wattr_link link;
	struct pair_key key;
	u64 birth;
	u64 ns;
	unsigned long added_at; /* jiffies */
	/* Its weight is how fast "ns" has risen since this value and time. */
	u64 weighed_ns;
	unsigned long weighed_at;
};

struct usage {
	u32 count;
	u32 by_owner[1 << OWNER_BITS];
};

static struct hlist_head buckets[1 << BUCKET_BITS];
static LIST_HEAD(all_pairs);
static unsigned long trimmed_at; /* jiffies */
static struct usage usages[2];	 /* of pairs, and of totals */
static struct wattr_pool pool;

u32 wattr_pairs_count(void)
{
	return usages[0].count + usages[1].count;
}

static bool is_total(const struct pair_key *key)
{
	return key->cause < WATTR_WOKEN_BY_WORK && key->cause & WATTR_WAIT_TOTAL;
}

static struct hlist_head *bucket_of(const struct pair_key *key)
{
	unsigned long victim = (unsigned long)key->victim.row + (unsigned long)key->victim.cgroup;
	unsigned long culprit =
		(unsigned long)key->culprit.row + (unsigned long)key->culprit.cgroup;

	return &buckets[hash_long(victim * 1021 + culprit + key->cause, BUCKET_BITS)];
}

static bool is_same_party(struct wattr_party a, struct wattr_party b)
{
	return a.row == b.row && a.cgroup == b.cgroup;
}

static struct pair *find_pair(const struct pair_key *key)
{
	struct pair *pair;

	hlist_for_each_entry_rcu(pair, bucket_of(key), node)
		if (is_same_party(pair->key.victim, key->victim) &&
		    is_same_party(pair->key.culprit, key->culprit) && pair->key.cause == key->cause)
			return pair;
	return NULL;
}

static u32 *owner_count_of(const struct pair_key *key)
{
	return &usages[is_total(key)].by_owner[hash_ptr(key->victim.row->root, OWNER_BITS)];
}

static void hold_party(struct wattr_party party)
{
	if (party.row)
		party.row->references++;
	if (party.cgroup)
		party.cgroup->references++;
}

static void put_party(struct wattr_party party)
{
	if (party.row)
		wattr_tree_put(party.row);
	wattr_cgroup_put(party.cgroup);
}

static void free_pair(struct pair *pair)
{
	wattr_lock_exclusive();
	hlist_del(&pair->node);
	list_del(&pair->link.node);
	--*owner_count_of(&pair->key);
	put_party(pair->key.victim);
	put_party(pair->key.culprit);
	usages[is_total(&pair->key)].count--;
	wattr_pool_give(&pool, pair);
}

/* The logarithm of its weight, which is less for an owner that has many.  0 if it is idle. */
static u32 weight_class_of(const struct pair *pair)
{
	u64 divisor = (u64)(jiffies - pair->weighed_at + HZ) * *owner_count_of(&pair->key);

	if (time_after(jiffies, READ_ONCE(pair->added_at) + IDLE_JIFFIES))
		return 0;
	return fls64(div64_u64((READ_ONCE(pair->ns) - pair->weighed_ns) * MAX_PAIRS, divisor) | 1);
}

static void forget_old_weight(struct pair *pair)
{
	if (jiffies - pair->weighed_at > WEIGHED_JIFFIES) {
		pair->weighed_ns += (READ_ONCE(pair->ns) - pair->weighed_ns) / 2;
		pair->weighed_at += (jiffies - pair->weighed_at) / 2;
	}
}

/* Returns the next pair or total of a walk.  It drops the lock now and then. */
static struct pair *next_pair(struct wattr_link *bookmark, u32 *steps)
{
	if (++*steps % STEP_PAIRS == 0)
		wattr_lock_break();
	return wattr_walk_next(bookmark, &all_pairs, struct pair);
}

/* Drops the idle pairs or totals, and then the lightest until no more than so many are left. */
static void trim_pairs(bool of_totals, u32 most)
{
	u32 census[WEIGHT_CLASSES] = {}, steps = 0, kept = 0, class = WEIGHT_CLASSES - 1;
	struct wattr_link bookmark;
	struct pair *pair;

	wattr_walk_start(&bookmark, &all_pairs);
	while ((pair = next_pair(&bookmark, &steps)))
		if (is_total(&pair->key) == of_totals)
			census[weight_class_of(pair)]++;
	while (class && kept + census[class] <= most)
		kept += census[class --];

	wattr_walk_start(&bookmark, &all_pairs);
	while ((pair = next_pair(&bookmark, &steps))) {
		u32 own_class;

		if (is_total(&pair->key) != of_totals)
			continue;
		own_class = weight_class_of(pair);
		if (!most || !own_class || own_class < class ||
		    (own_class == class && kept++ >= most))
			free_pair(pair);
		else
			forget_old_weight(pair);
	}
}

static bool is_trim_due(const struct usage *usage)
{
	unsigned long since = jiffies - READ_ONCE(trimmed_at);
	u32 count = READ_ONCE(usage->count);

	return count > ROOMY_PAIRS &&
	       since > (count > CROWDED_PAIRS ? TRIM_JIFFIES : IDLE_SEARCH_JIFFIES);
}

void wattr_pairs_trim(void)
{
	int i;

	if (!is_trim_due(&usages[0]) && !is_trim_due(&usages[1]))
		return;
	wattr_lock();
	WRITE_ONCE(trimmed_at, jiffies);
	for (i = 0; i < ARRAY_SIZE(usages); i++)
		if (usages[i].count > ROOMY_PAIRS)
			trim_pairs(i, usages[i].count > CROWDED_PAIRS ? TRIMMED_PAIRS : MAX_PAIRS);
	wattr_unlock();
}

static bool has_room_for_pair(const struct pair_key *key, u64 ns)
{
	const struct usage *usage = &usages[is_total(key)];
	u32 most = is_total(key) || ns >= HEAVY_NS ? MAX_OWNER_PAIRS : LIGHT_PAIRS;

	if (is_trim_due(usage))
		wattr_job_kick(&wattr_tidy_job);
	return READ_ONCE(usage->count) < MAX_PAIRS && READ_ONCE(*owner_count_of(key)) < most;
}

static struct pair *new_pair(const struct pair_key *key)
{
	struct pair *pair = wattr_pool_take(&pool);

	if (!pair)
		return NULL;
	*pair = (struct pair){ .key = *key, .birth = ++wattr_last_birth, .weighed_at = jiffies };
	hold_party(key->victim);
	hold_party(key->culprit);
	hlist_add_head_rcu(&pair->node, bucket_of(key));
	wattr_link_add(&pair->link, &all_pairs);
	usages[is_total(key)].count++;
	++*owner_count_of(key);
	return pair;
}

#define MAX_KEYS 5

/*
 * Time that another owner caused is kept twice: by its culprit for readers who see all, and in
 * one hidden sum for the victim's owner.  A sum for each culprit would show how busy each is.
 */
static __always_inline int list_keys(struct pair_key *keys, struct wattr_party victim,
				     enum wattr_cause cause, struct wattr_party culprit)
{
	int count = 0, nr_pairs, i;

	keys[count++] = (struct pair_key){ victim, culprit, cause };
	if (culprit.row && culprit.row->uid != victim.row->uid)
		keys[count++] = (struct pair_key){ victim, {}, wattr_cause_hidden(cause) };
	if (cause >= WATTR_WOKEN_BY_WORK || victim.row->root->host != &wattr_tags.root)
		return count;

	victim.row = &victim.row->root->row;
	for (nr_pairs = count, i = 0; i < nr_pairs; i++)
		keys[count++] = (struct pair_key){ victim, keys[i].culprit,
						   keys[i].cause | WATTR_WAIT_TOTAL };
	keys[count++] = (struct pair_key){ victim, {}, WATTR_WAIT_ANY | WATTR_WAIT_TOTAL };
	return count;
}

static __always_inline bool add_to_pairs(struct wattr_party victim, enum wattr_cause cause,
					 struct wattr_party culprit, u64 ns, bool is_locked)
{
	struct pair_key keys[MAX_KEYS] __uninitialized;
	struct pair *pairs[MAX_KEYS] __uninitialized;
	int count = list_keys(keys, victim, cause, culprit), i;

	for (i = 0; i < count; i++) {
		pairs[i] = find_pair(&keys[i]);
		if (likely(pairs[i]) || !has_room_for_pair(&keys[i], ns))
			continue;
		if (!is_locked)
			return false;
		pairs[i] = new_pair(&keys[i]);
	}
	for (i = 0; i < count; i++) {
		if (!pairs[i])
			continue;
		wattr_counter_add_shared(&pairs[i]->ns, ns);
		WRITE_ONCE(pairs[i]->added_at, jiffies);
	}
	return true;
}

bool wattr_pair_try_add(struct wattr_party victim, enum wattr_cause cause,
			struct wattr_party culprit, u64 ns)
{
	return add_to_pairs(victim, cause, culprit, ns, false);
}

void wattr_pair_add(struct wattr_party victim, enum wattr_cause cause, struct wattr_party culprit,
		    u64 ns)
{
	wattr_assert_locked();
	add_to_pairs(victim, cause, culprit, ns, true);
}

static bool is_hidden_sum(const struct pair_key *key)
{
	return (key->cause & ~WATTR_WAIT_TOTAL) == WATTR_WAIT_HIDDEN ||
	       key->cause == WATTR_WOKEN_HIDDEN || key->cause == WATTR_WOKEN_HIDDEN_HOLDER;
}

static bool is_shown(const struct pair_key *key, const struct wattr_records *records)
{
	if (records->uid == WATTR_UID_ANY)
		return !is_hidden_sum(key);
	return key->victim.row->uid == records->uid &&
	       (!key->culprit.row || key->culprit.row->uid == records->uid);
}

/* Returns the birth of the nearest row that was captured, or 0.  Sets the flag for an ancestor. */
static u64 captured_birth(const struct wattr_row *row, u32 *flags, u32 flag)
{
	for (; row && !wattr_capture_has(row); row = row->parent)
		*flags |= flag;
	return row ? row->birth : 0;
}

static void capture_pair(const struct pair *pair)
{
	const struct pair_key *key = &pair->key;
	struct wattr_records *records = wattr_capture.records;
	struct wattr_cause_record *record;
	u32 flags = is_total(key) ? WATTR_CAUSE_VICTIM_BELOW : 0;
	u64 victim_birth;

	if (pair->birth > wattr_capture.last_birth || !is_shown(key, records))
		return;
	victim_birth = captured_birth(key->victim.row, &flags, WATTR_CAUSE_VICTIM_BELOW);
	if (!victim_birth)
		return;
	record = wattr_records_append(records,
				      is_total(key) ? WATTR_RECORD_CAUSE_TOTAL : WATTR_RECORD_CAUSE,
				      sizeof(*record));
	if (WARN_ON_ONCE(!record))
		return;
	record->birth = pair->birth;
	record->ns = pair->ns;
	record->cause = key->cause;
	record->victim_birth = victim_birth;
	record->victim_cgroup_birth = wattr_capture_cgroup(key->victim.cgroup);
	record->culprit_birth = captured_birth(key->culprit.row, &flags, WATTR_CAUSE_CULPRIT_BELOW);
	record->culprit_cgroup_birth = wattr_capture_cgroup(key->culprit.cgroup);
	record->flags = flags;
}

void wattr_pairs_start_capture(struct wattr_link *bookmark)
{
	wattr_walk_start(bookmark, &all_pairs);
}

bool wattr_pairs_capture_step(struct wattr_link *bookmark)
{
	int count;

	for (count = 0; count < STEP_PAIRS; count++) {
		const struct pair *pair = wattr_walk_next(bookmark, &all_pairs, struct pair);

		if (!pair)
			return true;
		capture_pair(pair);
	}
	return false;
}

int wattr_pairs_init(void)
{
	return wattr_pool_init(&pool, "wattr_pair", sizeof(struct pair));
}

void wattr_pairs_exit(void)
{
	wattr_lock();
	trim_pairs(false, 0);
	trim_pairs(true, 0);
	wattr_unlock();
}
