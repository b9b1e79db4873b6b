/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The per-CPU tables.  The active one has a single writer, its own CPU with
 * interrupts off.  The spare is folded into the tree under the core lock.
 */
#ifndef WATTR_TABLE_H
#define WATTR_TABLE_H

#include <linux/bitops.h>

#include "counter.h"
#include "key.h"

#define WATTR_TABLE_BUCKET_BITS 13
#define WATTR_TABLE_SLOTS 3584
/* Past this many slots, threads must make room before they tag again. */
#define WATTR_TABLE_ROOMY 2048
/* Past this many, untagged work gets no new slot, so it cannot crowd out tags. */
#define WATTR_TABLE_UNTAGGED_SLOTS 2816

#define WATTR_TABLE_SAMPLE_BUCKET_BITS 12
#define WATTR_TABLE_SAMPLES 2048

enum {
	WATTR_SLOT_NOBODY, /* never read; also ends each chain, as its key matches none */
	WATTR_SLOT_OVERFLOW,
	WATTR_SLOT_FIRST,
};

struct wattr_slot {
	struct wattr_key key;
	u64 columns[WATTR_SLOT_COLUMNS];
};

static_assert(sizeof(struct wattr_slot) == 64);

/* Time that one slot's work spent off the CPU for one cause. */
struct wattr_sample {
	struct wattr_key culprit;
	u64 ns;
	u16 victim; /* the index of a slot */
	u16 bucket;
	u8 cause;
};

struct wattr_table {
	struct wattr_slot slots[WATTR_TABLE_SLOTS];
	u16 buckets[1 << WATTR_TABLE_BUCKET_BITS];
	u16 next[WATTR_TABLE_SLOTS];
	u64 seed;    /* odd */
	s64 held_ns; /* the change in deferred time */
	u32 used;
	bool ran_tagged; /* a thread with a record has run here */

	u32 nr_samples;
	struct wattr_sample samples[WATTR_TABLE_SAMPLES];
	u16 sample_buckets[1 << WATTR_TABLE_SAMPLE_BUCKET_BITS]; /* an index plus 1 */
};

/* A counter of the switch plane, in a slot of that plane. */
#define wattr_slot_counter(slot, counter)   \
	((slot)->columns[counter##_COLUMN + \
			 BUILD_BUG_ON_ZERO((int)counter##_PLANE != (int)WATTR_PLANE_SWITCH)])

/* Adds to a counter of any other plane, for the key of a slot of the switch plane. */
#define wattr_table_count(table, slot, counter, amount) \
	wattr_table_add(table, slot, counter##_PLANE, counter##_COLUMN, amount)

/* Two rounds, because one leaves consecutive tags in clumps under some seeds. */
static __always_inline u32 wattr_hash(u64 tag, u64 salt, u64 seed, unsigned int bits)
{
	return rol64(tag * seed ^ salt, 32) * seed >> (64 - bits);
}

static __always_inline u32 wattr_table_bucket(const struct wattr_table *table, u64 tag, u64 how,
					      u64 who)
{
	return wattr_hash(tag, how + who, table->seed, WATTR_TABLE_BUCKET_BITS);
}

struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 how, u64 who,
				     u32 bucket);

/* The slot to add to, for the three words of a key that is not empty. */
static __always_inline struct wattr_slot *wattr_table_find(struct wattr_table *table, u64 tag,
							   u64 how, u64 who)
{
	u32 bucket = wattr_table_bucket(table, tag, how, who);
	struct wattr_slot *slot = &table->slots[table->buckets[bucket]];

	if (likely(slot->key.tag == tag && slot->key.how == how && slot->key.who == who))
		return slot;
	return wattr_table_probe(table, tag, how, who, bucket);
}

static __always_inline struct wattr_slot *wattr_table_slot(struct wattr_table *table,
							   const struct wattr_key *key)
{
	return wattr_table_find(table, key->tag, key->how, key->who);
}

static inline bool wattr_table_crowded(const struct wattr_table *table)
{
	return table->used > WATTR_TABLE_ROOMY;
}

/* The key stays, for the samples that name the slot, but no look-up finds it. */
static inline void wattr_table_clear_slot(struct wattr_table *table, struct wattr_slot *slot)
{
	table->buckets[wattr_table_bucket(table, slot->key.tag, slot->key.how, slot->key.who)] = 0;
	memset(slot->columns, 0, sizeof(slot->columns));
}

void wattr_table_add(struct wattr_table *table, const struct wattr_slot *slot, unsigned int plane,
		     unsigned int column, u64 amount);
void wattr_table_sample(struct wattr_table *table, const struct wattr_slot *victim,
			enum wattr_cause cause, const struct wattr_key *culprit, u64 ns);
bool wattr_table_needs_folding(const struct wattr_table *table);
void wattr_table_reset(struct wattr_table *table);
struct wattr_table *wattr_table_new(int cpu);

#endif
