// SPDX-License-Identifier: GPL-2.0-only
#include <linux/overflow.h>
#include <linux/random.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "core.h"

#define ROOMY_SAMPLES (WATTR_TABLE_SAMPLES * 3 / 4)
/* Threads that tag fold their own table once it is crowded.  The job steps in only after them. */
#define OVERDUE_SLOTS (WATTR_TABLE_ROOMY + 256)

static atomic64_t last_epoch;

/* This is a function of its own so that the look-up needs no stack frame. */
static noinline struct wattr_slot *add_slot_when_crowded(struct wattr_table *table, u64 tag,
							 u64 how, u64 who, u32 bucket)
{
	u8 kind = (struct wattr_key){ .how = how }.kind;

	if (table->used == OVERDUE_SLOTS)
		wattr_job_kick(&wattr_tidy_job);
	if (!kind && (tag || how) && table->used >= WATTR_TABLE_COMMAND_SLOTS)
		return wattr_table_find(table, 0, 0, who);
	if (kind && !(kind & WATTR_KEY_TAGGED) && table->used >= WATTR_TABLE_COMMAND_SLOTS)
		return &table->slots[WATTR_SLOT_NOBODY];
	if (table->used < (kind ? WATTR_TABLE_SLOTS : WATTR_TABLE_UNTAGGED_SLOTS))
		return wattr_table_append(table, tag, how, who, bucket);
	if (kind == WATTR_KEY_TAGGED + WATTR_GROUP_SWITCH)
		return &table->slots[WATTR_SLOT_OVERFLOW];
	return &table->slots[WATTR_SLOT_NOBODY];
}

/* The slow path of wattr_table_find(). */
struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 how, u64 who,
				     u32 bucket)
{
	return wattr_table_search(table, tag, how, who, bucket) ?:
		       add_slot_when_crowded(table, tag, how, who, bucket);
}

/* Use wattr_table_count(). */
void wattr_table_add(struct wattr_table *table, const struct wattr_slot *slot, unsigned int group,
		     unsigned int column, u64 amount)
{
	struct wattr_key key = slot->key;
	u64 *sum;

	if (!amount || wattr_key_is_empty(&key))
		return;
	key.kind += group;
	sum = &wattr_table_slot(table, &key)->columns[column];
	/* Cost units are whatever an application says, and even they must not wrap. */
	*sum = size_add(*sum, amount);
}

/*
 * A sample that finds no room is dropped, since readers scale the rest.  So is one whose victim is
 * in the other table: a reader can swap those of an isolated CPU in the middle of a probe.
 * The culprit may be NULL.
 */
void wattr_table_sample(struct wattr_table *table, const struct wattr_slot *victim,
			enum wattr_cause cause, const struct wattr_key *culprit, u64 ns)
{
	static const struct wattr_key nobody;
	size_t index = ((unsigned long)victim - (unsigned long)table->slots) / sizeof(*victim);
	u32 bucket = index;
	struct wattr_sample *sample;

	if (index < WATTR_SLOT_FIRST || index >= WATTR_TABLE_SLOTS || !ns)
		return;
	if (!culprit)
		culprit = &nobody;
	if (unlikely(table->witness.culprits))
		wattr_witness_note(&table->witness, cause, culprit, ns);
	if (cause != WATTR_WOKEN_BY_CLIENT)
		bucket = wattr_hash(culprit->tag + cause, culprit->how + culprit->who + index,
				    table->seed, WATTR_TABLE_SAMPLE_BUCKET_BITS);
	sample = wattr_table_sample_in(table, bucket, index, cause);
	if (sample && wattr_key_equals(&sample->culprit, culprit)) {
		sample->ns += ns;
		return;
	}

	if (table->nr_samples == WATTR_TABLE_SAMPLES)
		return;
	table->samples[table->nr_samples] =
		(struct wattr_sample){ *culprit, ns, index, bucket, cause };
	WRITE_ONCE(table->nr_samples, table->nr_samples + 1);
	table->sample_buckets[bucket] = table->nr_samples;
	if (table->nr_samples == ROOMY_SAMPLES)
		wattr_job_kick(&wattr_tidy_job);
}

/* The table may be the active one of another CPU. */
bool wattr_table_needs_folding(const struct wattr_table *table)
{
	return READ_ONCE(table->used) > OVERDUE_SLOTS ||
	       READ_ONCE(table->nr_samples) >= ROOMY_SAMPLES;
}

/* Call this after each slot and sample has been cleared. */
void wattr_table_reset(struct wattr_table *table)
{
	memset(table->slots, 0, WATTR_SLOT_FIRST * sizeof(table->slots[0]));
	table->epoch = atomic64_inc_return(&last_epoch);
	table->held_ns = 0;
	table->used = WATTR_SLOT_FIRST;
	table->credits = 0;
	table->ran_tagged = false;
	table->nr_samples = 0;
	table->nr_bins = 1;
}

/* Returns what the caller must vfree(), or NULL. */
struct wattr_table *wattr_table_new(int cpu)
{
	struct wattr_table *table = vzalloc_node(sizeof(*table), cpu_to_node(cpu));

	if (table) {
		table->seed = wattr_params.collide ? 0 : get_random_u64() | 1;
		wattr_table_reset(table);
	}
	return table;
}
