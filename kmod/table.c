// SPDX-License-Identifier: GPL-2.0-only
#include <linux/random.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "collect.h"
#include "params.h"
#include "table.h"

#define MAX_PROBES 4

DEFINE_PER_CPU(struct wattr_cpu, wattr_cpu);

/* Apart, so that the look-up needs no stack frame. */
static noinline struct wattr_slot *call_for_room(struct wattr_slot *slot)
{
	wattr_collect_soon();
	return slot;
}

/*
 * A key that is not among the newest few of its bucket simply gets another
 * slot, since the fold adds them up.  So collisions cost room, and never time
 * with interrupts off or a place in the table.
 */
struct wattr_slot *wattr_table_probe(struct wattr_table *table, u64 tag, u64 who, u32 bucket)
{
	u32 first = table->buckets[bucket], index = first;
	struct wattr_slot *slot;
	int probes;

#pragma GCC unroll 4
	for (probes = 1; probes < MAX_PROBES; probes++) {
		index = table->next[index];
		slot = &table->slots[index];
		if (slot->key.tag == tag && slot->key.who.word == who)
			return slot;
	}

	index = table->used;
	if (unlikely(index == WATTR_TABLE_SLOTS))
		return &table->slots[WATTR_SLOT_OVERFLOW];
	WRITE_ONCE(table->used, index + 1);
	table->next[index] = first;
	table->buckets[bucket] = index;
	slot = &table->slots[index];
	slot->key.tag = tag;
	slot->key.who.word = who;
	return unlikely(index == WATTR_TABLE_ROOMY) ? call_for_room(slot) : slot;
}

/* In time proportional to what was used, since a pacing thread does this often. */
void wattr_table_empty(struct wattr_table *table)
{
	u32 index;

	for (index = WATTR_SLOT_FIRST; index < table->used; index++) {
		const struct wattr_key *key = &table->slots[index].key;

		table->buckets[wattr_hash(key->tag, key->who.word, table->seed,
					  WATTR_TABLE_BUCKET_BITS)] = 0;
	}
	memset(table->slots, 0, table->used * sizeof(table->slots[0]));
	table->held_ns = 0;
	table->used = WATTR_SLOT_FIRST;
}

static struct wattr_table *table_new(int cpu)
{
	struct wattr_table *table = vzalloc_node(sizeof(*table), cpu_to_node(cpu));

	if (table) {
		table->seed = wattr_params.collide ? 0 : get_random_u64() | 1;
		table->used = WATTR_SLOT_FIRST;
	}
	return table;
}

int wattr_tables_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);

		state->table = table_new(cpu);
		state->spare = table_new(cpu);
		if (!state->table || !state->spare) {
			wattr_tables_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void wattr_tables_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		vfree(per_cpu(wattr_cpu, cpu).table);
		vfree(per_cpu(wattr_cpu, cpu).spare);
	}
}
