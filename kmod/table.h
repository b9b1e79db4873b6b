/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The per-CPU tables.  The active one has a single writer, its own CPU with
 * interrupts off.  The spare belongs to whoever holds the tree lock.
 */
#ifndef WATTR_TABLE_H
#define WATTR_TABLE_H

#include <linux/bitops.h>
#include <linux/percpu.h>

#include "uapi/wattr.h"

#define WATTR_TABLE_BUCKET_BITS 13
#define WATTR_TABLE_SLOTS 3584
/* Past this many slots, threads must make room before they tag again. */
#define WATTR_TABLE_ROOMY 2048
#define WATTR_SLOT_COUNTERS (WATTR_UNITS + 1)

enum {
	WATTR_SLOT_UNTAGGED, /* never read; also ends each chain, as its tag matches none */
	WATTR_SLOT_OVERFLOW,
	WATTR_SLOT_FIRST,
};

/* Whose time it is.  One word, so that a look-up compares it at once. */
union wattr_who {
	struct {
		u32 uid;
		u16 worker; /* tells budgets which thread spent it; 0 if it never paced */
		u16 meter;  /* 0, or the meter of a base tag */
	};
	u64 word;
};

struct wattr_key {
	u64 tag;
	union wattr_who who;
};

struct wattr_slot {
	struct wattr_key key;
	u64 count[WATTR_SLOT_COUNTERS];
};

struct wattr_table {
	struct wattr_slot slots[WATTR_TABLE_SLOTS];
	u16 buckets[1 << WATTR_TABLE_BUCKET_BITS];
	u16 next[WATTR_TABLE_SLOTS];
	u64 seed;    /* odd */
	s64 held_ns; /* the change in deferred time */
	u32 used;
};

struct wattr_cpu {
	struct wattr_thread *running; /* the record of current, if it has one */
	struct wattr_table *table;
	struct wattr_table *spare;
};

DECLARE_PER_CPU(struct wattr_cpu, wattr_cpu);

/* Two rounds, because one leaves consecutive tags in clumps under some seeds. */
static __always_inline u32 wattr_hash(u64 tag, u64 salt, u64 seed, unsigned int bits)
{
	return rol64(tag * seed ^ salt, 32) * seed >> (64 - bits);
}

struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 who, u32 bucket);

/* The slot to add to.  The tag is not 0. */
static __always_inline struct wattr_slot *wattr_table_slot(struct wattr_table *table, u64 tag,
							   u64 who)
{
	u32 bucket = wattr_hash(tag, who, table->seed, WATTR_TABLE_BUCKET_BITS);
	struct wattr_slot *slot = &table->slots[table->buckets[bucket]];

	if (likely(slot->key.tag == tag && slot->key.who.word == who))
		return slot;
	return wattr_table_probe(table, tag, who, bucket);
}

static inline bool wattr_table_crowded(const struct wattr_table *table)
{
	return table->used > WATTR_TABLE_ROOMY;
}

void wattr_table_empty(struct wattr_table *table);
int wattr_tables_init(void);
void wattr_tables_exit(void);

#endif
