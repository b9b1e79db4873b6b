// SPDX-License-Identifier: GPL-2.0-only
/*
 * A table is folded in batches.  Each batch is first tried with shared access, which is enough
 * for a slot whose row and share exist and whose budgets have slack.  Shares that are missing
 * are made under the core lock, and their slots are tried again.  Only what is left then is
 * folded under the core lock.
 */
#include <linux/bits.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "collect.h"

#define BATCH_ITEMS 64

#define COMMAND_KEY "command"

/* How far a CPU's spare table has been folded.  Its items are its slots, and then its samples. */
struct progress {
	raw_spinlock_t lock; /* if the core lock is needed too, that comes first */
	u32 first;	     /* the batch's first item, */
	u32 end;	     /* and the one after its last */
	bool is_retry;
	bool has_refunded; /* the CPU's refunds have been taken out of this table */
	/* Each has a bit for each item of the batch that is yet to be folded. */
	u64 to_try;
	u64 needs_share;
	u64 needs_lock;
};

enum outcome {
	FOLDED,
	NEEDS_SHARE,
	NEEDS_LOCK,
};

/* What the slots of one batch add to things that many CPUs share. */
struct batch_sums {
	struct wattr_row *parent; /* of the last slot's row */
	u64 weight_ns;
	struct wattr_root *root;
	u64 cpu_ns;
	struct wattr_debits debits;
};

struct command_label {
	struct wattr_label label;
	char text[WATTR_ALIGN(sizeof(COMMAND_KEY) + TASK_COMM_LEN)];
};

struct wattr_totals wattr_totals;
static DEFINE_PER_CPU(struct progress, progresses);
static siphash_key_t command_seed;

/* Makes the label of untagged work, and returns its tag.  That is 0 if it has no name. */
static u64 label_command(const struct wattr_key *key, struct command_label *named)
{
	char *name = named->text + strlen(COMMAND_KEY);
	size_t bytes;

	*named = (struct command_label){ .label.key_bytes = strlen(COMMAND_KEY),
					 .text = COMMAND_KEY };
	memcpy(name, key, TASK_COMM_LEN);
	bytes = strnlen(name, TASK_COMM_LEN - 1);
	/* Kernel threads lose their suffix, as in "kworker/0:1". */
	if (key->cgroup == WATTR_KERNEL_CGROUP)
		bytes = strchrnul(name, '/') - name ?: bytes;
	if (!bytes)
		return 0;
	memset(name + bytes, 0, TASK_COMM_LEN - bytes);
	named->label.value_bytes = bytes;
	return siphash(name, bytes, &command_seed) ?: 1;
}

static noinline struct wattr_row *find_command_row(const struct wattr_key *key)
{
	struct command_label named;

	return wattr_tree_find(&wattr_commands, key->uid, label_command(key, &named));
}

static __always_inline struct wattr_row *find_row(const struct wattr_key *key)
{
	if (likely(wattr_key_is_tagged(key)))
		return wattr_tree_find(&wattr_tags, key->uid, key->tag);
	return find_command_row(key);
}

static struct wattr_row *get_row(const struct wattr_key *key)
{
	struct command_label named;

	if (wattr_key_is_tagged(key))
		return wattr_tree_get(&wattr_tags, key->uid, key->tag, NULL);
	return wattr_tree_get(&wattr_commands, key->uid, label_command(key, &named), &named.label);
}

static u32 cgroup_id_of(const struct wattr_key *key)
{
	return READ_ONCE(wattr_params.untagged) ? wattr_key_cgroup(key) : 0;
}

static __always_inline struct wattr_share *find_share(const struct wattr_row *row, u32 cgroup_id)
{
	struct wattr_share *share = wattr_share_peek(row, cgroup_id);
	struct wattr_cgroup *cgroup;

	if (likely(share))
		return share;
	cgroup = wattr_cgroup_find(cgroup_id);
	return cgroup || !cgroup_id ? wattr_share_find(row, cgroup, false) : NULL;
}

/* If memory is short, it returns the share of a row above.  The host's root always has one. */
static noinline struct wattr_share *get_share(struct wattr_row *row, bool is_other, u32 cgroup_id)
{
	struct wattr_share *share = wattr_share_get(row, wattr_cgroup_find(cgroup_id), is_other);

	for (; !share; row = row->parent ?: row)
		share = wattr_share_get(row, NULL, true);
	return share;
}

static bool is_blank(const struct wattr_slot *slot)
{
	int i;

#pragma GCC unroll 8
	for (i = 0; i < WATTR_SLOT_COLUMNS; i++)
		if (slot->columns[i])
			return false;
	return true;
}

/* Adds those counters of one group that have all the wanted flags.  Returns their weight. */
static __always_inline u64 add_group(u64 *counts, const u64 *columns, enum wattr_group wanted_group,
				     unsigned int wanted_flags)
{
	u64 weight_ns = 0;

#define ADD_COUNTER(counter, group, column, flags)                             \
	if (group == wanted_group && ((flags)&wanted_flags) == wanted_flags) { \
		u64 amount = wattr_column(columns, group, column);             \
                                                                               \
		if (amount)                                                    \
			wattr_counter_add_shared(&counts[counter], amount);    \
		if ((flags)&WATTR_WEIGHS)                                      \
			weight_ns += amount;                                   \
	}
	WATTR_COUNTERS(ADD_COUNTER)
#undef ADD_COUNTER
	return weight_ns;
}

/* Returns the slot's weight.  Its CPU time is added to *cpu_ns, for the roots. */
static __always_inline u64 add_to_share(struct wattr_share *share, const struct wattr_slot *slot,
					u64 *cpu_ns)
{
	u8 kind = slot->key.kind;

	if (unlikely(kind & ~WATTR_KEY_TAGGED)) {
		if ((kind & ~WATTR_KEY_TAGGED) == WATTR_GROUP_IO)
			return add_group(share->counts, slot->columns, WATTR_GROUP_IO, 0);
		wattr_split_add(share, wattr_slot_modes(slot)->ticks,
				wattr_slot_modes(slot)->timed_ns);
		return add_group(share->counts, slot->columns, WATTR_GROUP_RARE, 0);
	}
	*cpu_ns += wattr_slot_counter(slot, WATTR_CPU_NS);
	if (likely(kind))
		return add_group(share->counts, slot->columns, WATTR_GROUP_SWITCH, 0);
	return add_group(share->counts, slot->columns, WATTR_GROUP_SWITCH, WATTR_OF_UNTAGGED);
}

static void add_to_roots(struct wattr_root *owner, u64 cpu_ns)
{
	struct wattr_root *root;

	wattr_for_each_root(root, owner)
		atomic64_add(cpu_ns, &root->cpu_ns);
}

/* What budgets must be debited with for a slot, and of which resource. */
static __always_inline u64 spending_of(const struct wattr_slot *slot, enum wattr_resource *resource)
{
	*resource = WATTR_RESOURCE_CPU_NS;
	if (!READ_ONCE(wattr_status->budgets) || slot->key.is_exempt)
		return 0;
	if (slot->key.kind == WATTR_KEY_TAGGED + WATTR_CPU_NS_GROUP)
		return slot->columns[WATTR_CPU_NS_COLUMN];
	*resource = WATTR_RESOURCE_UNITS;
	if (slot->key.kind == WATTR_KEY_TAGGED + WATTR_UNITS_GROUP)
		return slot->columns[WATTR_UNITS_COLUMN];
	return 0;
}

/* The share for a key, whose row is given. */
static __always_inline struct wattr_share *share_of(const struct wattr_key *key,
						    struct wattr_row *row)
{
	/* A tag that could not have a row of its own is "other" in the row that it got. */
	bool is_other = !row->tag || (wattr_key_is_tagged(key) && row->tag != key->tag);
	struct wattr_share *share = wattr_share_peek(row, cgroup_id_of(key));

	return share && !is_other ? share : get_share(row, is_other, cgroup_id_of(key));
}

void wattr_fold_slot(const struct wattr_slot *slot)
{
	const struct wattr_key *key = &slot->key;
	enum wattr_resource resource;
	struct wattr_share *share;
	struct wattr_row *row;
	u64 cpu_ns = 0, spent;

	wattr_assert_locked();
	if (is_blank(slot))
		return;
	row = get_row(key);
	share = share_of(key, row);
	wattr_capture_before(share);
	wattr_tree_touch(row, add_to_share(share, slot, &cpu_ns));
	add_to_roots(share->row->root, cpu_ns);
	if (key->kind == WATTR_KEY_TAGGED + WATTR_GROUP_SWITCH && key->meter)
		wattr_meter_add(slot);
	spent = spending_of(slot, &resource);
	if (spent)
		wattr_budgets_debit(row, key->worker, resource, spent);
}

/* Gives the last rows' ancestors their sums.  The next parent is NULL at the end of a batch. */
static void change_parent(struct batch_sums *sums, struct wattr_row *parent)
{
	if (sums->parent)
		wattr_tree_touch(sums->parent, sums->weight_ns);
	sums->parent = parent;
	sums->weight_ns = 0;
	if (parent && parent->root == sums->root)
		return;
	add_to_roots(sums->root, sums->cpu_ns);
	sums->root = parent ? parent->root : NULL;
	sums->cpu_ns = 0;
}

/* As wattr_fold_slot(), with shared access.  If that is not enough, it does nothing. */
static __always_inline enum outcome try_slot(struct wattr_table *table,
					     const struct wattr_slot *slot, u16 *first_bin,
					     struct batch_sums *sums)
{
	const struct wattr_key *key = &slot->key;
	enum wattr_resource resource;
	struct wattr_share *share;
	struct wattr_row *row;
	u64 spent, weight_ns;

	if (is_blank(slot) && !*first_bin)
		return FOLDED;
	row = find_row(key);
	if (!row || !row->tag || (wattr_key_is_tagged(key) && key->meter))
		return NEEDS_LOCK;
	share = find_share(row, cgroup_id_of(key));
	if (!share)
		return NEEDS_SHARE;
	if (*first_bin && !wattr_bins_try_fold(table, first_bin, share))
		return NEEDS_LOCK;
	spent = spending_of(slot, &resource);
	if (spent && !wattr_budgets_try_debit(&sums->debits, row, key->worker, resource, spent))
		return NEEDS_LOCK;

	if (row->parent != sums->parent)
		change_parent(sums, row->parent);
	weight_ns = add_to_share(share, slot, &sums->cpu_ns);
	sums->weight_ns += weight_ns;
	WRITE_ONCE(row->weight_ns, READ_ONCE(row->weight_ns) + weight_ns);
	WRITE_ONCE(row->touched, READ_ONCE(sums->parent->births));
	return FOLDED;
}

static void try_slots(struct wattr_table *table, struct progress *progress)
{
	struct wattr_slot *slots = &table->slots[WATTR_SLOT_FIRST + progress->first];
	u16 *first_bins = &table->first_bin[WATTR_SLOT_FIRST + progress->first];
	struct batch_sums sums __uninitialized;
	u64 bits;

	sums.parent = NULL;
	sums.root = NULL;
	sums.cpu_ns = 0;
	sums.debits.count = 0;
	sums.debits.is_known = 0;
	sums.debits.met_many = false;
	for (bits = progress->to_try; bits; bits &= bits - 1) {
		struct wattr_slot *slot = &slots[__ffs64(bits)];
		enum outcome outcome = try_slot(table, slot, &first_bins[__ffs64(bits)], &sums);

		if (likely(outcome == FOLDED))
			wattr_table_clear_slot(table, slot);
		else if (outcome == NEEDS_SHARE && !progress->is_retry)
			progress->needs_share |= bits & -bits;
		else
			progress->needs_lock |= bits & -bits;
	}
	change_parent(&sums, NULL);
	wattr_debits_flush(&sums.debits);
}

/* Under the core lock. */
static void make_shares(const struct wattr_table *table, struct progress *progress)
{
	const struct wattr_slot *slots = &table->slots[WATTR_SLOT_FIRST + progress->first];
	struct wattr_cgroup *cgroup = NULL;
	u64 bits = progress->needs_share;

	do {
		const struct wattr_key *key = &slots[__ffs64(bits)].key;
		struct wattr_row *row = find_row(key);

		if (!cgroup || cgroup->id != cgroup_id_of(key))
			cgroup = wattr_cgroup_find(cgroup_id_of(key));
		if (row)
			wattr_share_get(row, cgroup, false);
		bits &= bits - 1;
	} while (bits && !wattr_step_is_over);
	progress->to_try |= progress->needs_share & ~bits;
	progress->needs_share = bits;
	progress->is_retry = true;
}

struct wattr_party wattr_fold_party(const struct wattr_key *key)
{
	if (!key || wattr_key_is_empty(key))
		return (struct wattr_party){};
	return (struct wattr_party){ get_row(key), wattr_cgroup_find(cgroup_id_of(key)) };
}

/* The culprit may be NULL or empty. */
void wattr_fold_cause(const struct wattr_key *victim, enum wattr_cause cause,
		      const struct wattr_key *culprit, u64 ns)
{
	if (!wattr_key_is_empty(victim))
		wattr_pair_add(wattr_fold_party(victim), cause, wattr_fold_party(culprit), ns);
}

/* False if the row or the cgroup is yet to be made. */
static __always_inline bool find_party(const struct wattr_key *key, struct wattr_party *party)
{
	u32 cgroup_id = cgroup_id_of(key);

	*party = (struct wattr_party){};
	if (wattr_key_is_empty(key))
		return true;
	party->row = find_row(key);
	if (!party->row)
		return false;
	party->cgroup = wattr_cgroup_find(cgroup_id);
	return party->cgroup || !cgroup_id;
}

static bool try_sample(const struct wattr_table *table, const struct wattr_sample *sample)
{
	struct wattr_party victim, culprit;

	return find_party(&table->slots[sample->victim].key, &victim) && victim.row &&
	       find_party(&sample->culprit, &culprit) &&
	       wattr_pair_try_add(victim, sample->cause, culprit, sample->ns);
}

static u32 count_slots(const struct wattr_table *table)
{
	return table->used - WATTR_SLOT_FIRST;
}

static void try_samples(struct wattr_table *table, struct progress *progress)
{
	const struct wattr_sample *samples = &table->samples[progress->first - count_slots(table)];
	u64 bits;

	for (bits = progress->to_try; bits; bits &= bits - 1) {
		const struct wattr_sample *sample = &samples[__ffs64(bits)];

		if (try_sample(table, sample))
			table->sample_buckets[sample->bucket] = 0;
		else
			progress->needs_lock |= bits & -bits;
	}
}

/* False if the table has no more items. */
static bool start_batch(struct wattr_table *table, struct progress *progress)
{
	u32 slots = count_slots(table), first = progress->end;
	u32 end = first < slots ? slots : slots + table->nr_samples;
	u32 count = min_t(u32, end - first, BATCH_ITEMS);

	if (!count)
		return false;
	progress->first = first;
	progress->end = first + count;
	progress->is_retry = false;
	progress->to_try = GENMASK_ULL(count - 1, 0);
	return true;
}

static void try_batch(struct wattr_table *table, struct progress *progress)
{
	bool is_shared = wattr_shared_begin();

	/* A capture must copy each share before it changes. */
	if (!is_shared || READ_ONCE(wattr_capture.records))
		progress->needs_lock |= progress->to_try;
	else if (progress->first < count_slots(table))
		try_slots(table, progress);
	else
		try_samples(table, progress);
	if (is_shared)
		wattr_shared_end();
	progress->to_try = 0;
}

/* Under the core lock. */
static void fold_rest_of_batch(struct wattr_cpu *state, struct progress *progress)
{
	struct wattr_table *table = state->spare;

	do {
		u32 item = progress->first + __ffs64(progress->needs_lock);

		if (item < count_slots(table)) {
			struct wattr_slot *slot = &table->slots[WATTR_SLOT_FIRST + item];
			u16 *first_bin = &table->first_bin[WATTR_SLOT_FIRST + item];

			if (*first_bin)
				wattr_bins_fold(table, first_bin,
						share_of(&slot->key, get_row(&slot->key)));
			wattr_fold_slot(slot);
			wattr_table_clear_slot(table, slot);
		} else {
			const struct wattr_sample *sample =
				&table->samples[item - count_slots(table)];

			wattr_fold_cause(&table->slots[sample->victim].key, sample->cause,
					 &sample->culprit, sample->ns);
			table->sample_buckets[sample->bucket] = 0;
		}
		progress->needs_lock &= progress->needs_lock - 1;
	} while (progress->needs_lock && !wattr_step_is_over);
}

static void finish_table(struct wattr_cpu *state, struct progress *progress)
{
	struct wattr_table *table = state->spare;
	u64 overflow_ns = wattr_slot_counter(&table->slots[WATTR_SLOT_OVERFLOW], WATTR_CPU_NS);

	if (overflow_ns)
		atomic64_add(overflow_ns, &wattr_totals.overflow_ns);
	if (table->held_ns)
		atomic64_add(table->held_ns, &wattr_totals.held_ns);
	wattr_table_reset(table);
	progress->end = 0;
	progress->has_refunded = false;
	atomic_set_release(&state->spare_state, WATTR_SPARE_EMPTY);
}

/* Only a fold empties the spare, so under the progress's lock it cannot become the next flip's. */
static bool is_ready(struct wattr_cpu *state, unsigned int flip, bool has_cooled)
{
	int spare_state = atomic_read_acquire(&state->spare_state);

	return (spare_state == WATTR_SPARE_FULL ||
		(spare_state == WATTR_SPARE_COOLING && has_cooled)) &&
	       state->flips == flip;
}

enum next_step {
	NO_STEP,
	SHARED_STEP,
	LOCKED_STEP,
};

/* With the progress's lock.  Another thread may have done the step that the caller expected. */
static enum next_step fold_step(int cpu, struct progress *progress, bool has_core_lock)
{
	struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);

	if (!progress->has_refunded && READ_ONCE(state->refunds.are_due)) {
		if (!has_core_lock)
			return LOCKED_STEP;
		wattr_refunds_pay(state);
	}
	progress->has_refunded = true;

	if (has_core_lock) {
		/* The table may name cgroups that the mirror does not have yet. */
		if (!wattr_cgroup_events_step())
			return LOCKED_STEP;
		if (progress->needs_share)
			make_shares(state->spare, progress);
		else if (progress->needs_lock)
			fold_rest_of_batch(state, progress);
	} else if (progress->to_try || (!progress->needs_share && !progress->needs_lock &&
					start_batch(state->spare, progress))) {
		try_batch(state->spare, progress);
	}

	if (progress->to_try)
		return SHARED_STEP;
	if (progress->needs_share || progress->needs_lock)
		return LOCKED_STEP;
	if (progress->end < count_slots(state->spare) + state->spare->nr_samples)
		return SHARED_STEP;
	finish_table(state, progress);
	return NO_STEP;
}

/*
 * Returns when the table of a CPU's flip has been folded.  Others may be folding it too.  If it
 * was flipped from afar, has_cooled says that a grace period has passed since.
 */
void wattr_fold_spare(int cpu, unsigned int flip, bool has_cooled)
{
	struct progress *progress = per_cpu_ptr(&progresses, cpu);
	enum next_step next = SHARED_STEP;

	while (next != NO_STEP) {
		bool has_core_lock = next == LOCKED_STEP;

		if (has_core_lock)
			wattr_lock();
		raw_spin_lock(&progress->lock);
		next = NO_STEP;
		if (is_ready(per_cpu_ptr(&wattr_cpu, cpu), flip, has_cooled))
			next = fold_step(cpu, progress, has_core_lock);
		raw_spin_unlock(&progress->lock);
		if (has_core_lock)
			wattr_unlock();
		cond_resched();
	}
}

int wattr_fold_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		raw_spin_lock_init(&per_cpu(progresses, cpu).lock);
	get_random_bytes(&command_seed, sizeof(command_seed));
	return 0;
}
