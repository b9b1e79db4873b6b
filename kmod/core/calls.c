// SPDX-License-Identifier: GPL-2.0-only
/* What the probes note about timed calls: their durations, and who kept their threads waiting. */
#include <linux/jiffies.h>
#include <linux/math64.h>

#include "core.h"

/* Past this many bins, the table counts as crowded. */
#define ROOMY_BINS (WATTR_TABLE_BINS - 1024)
/* A culprit is worth keeping until its time is this small a part of the time since. */
#define CULPRIT_LIFETIMES 16

/* See WATTR_LATENCY_BUCKETS.  A tick is 2^-24 seconds. */
#define TICKS_IN_NS_Q32 72057594U
#define MIN_TICKS 16ULL
#define MAX_TICKS ((MIN_TICKS << WATTR_LATENCY_BUCKETS / WATTR_LATENCY_STEPS) - 1)

/* Between these, about a microsecond and two minutes, the ticks need no wide product or bounds. */
#define MIN_USUAL_NS 1024ULL
#define MAX_USUAL_NS (1ULL << 37)

static __always_inline u32 bucket_of_ticks(u64 ticks)
{
	static const u8 steps[16] = { 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4 };
	u32 doublings = __fls(ticks) - 4;

	return doublings * WATTR_LATENCY_STEPS + steps[(ticks >> doublings) - MIN_TICKS];
}

static noinline void add_bin(struct wattr_table *table, u32 key, u16 *hint)
{
	u32 number = table->nr_bins, index = key >> 8;

	if (index < WATTR_SLOT_FIRST || number == WATTR_TABLE_BINS)
		return;
	table->bins[number] = (struct wattr_bin){ 1, key, table->first_bin[index] };
	table->first_bin[index] = number;
	*hint = number;
	table->nr_bins = number + 1;
	if (number == ROOMY_BINS)
		table->credits += WATTR_TABLE_CREDITS;
}

static __always_inline void count_call(struct wattr_table *table, const struct wattr_slot *slot,
				       u64 ticks)
{
	u32 index = slot - table->slots, bucket = bucket_of_ticks(ticks), key = index << 8 | bucket;
	u16 *hint = &table->bin_hints[(index * 41 + bucket) % ARRAY_SIZE(table->bin_hints)];
	struct wattr_bin *bin = &table->bins[*hint];

	/* A hint may be left over from before the last fold, but that has cleared the bin's key. */
	if (likely(bin->key == key))
		bin->calls++;
	else
		add_bin(table, key, hint);
}

static noinline void count_unusual_call(struct wattr_table *table, const struct wattr_slot *slot,
					u64 ns)
{
	u64 ticks = mul_u64_u32_shr(ns, TICKS_IN_NS_Q32, 32);

	count_call(table, slot, clamp(ticks, MIN_TICKS, MAX_TICKS));
}

/* Counts a call of this duration for a slot of the switch group. */
void wattr_table_time_call(struct wattr_table *table, const struct wattr_slot *slot, u64 ns)
{
	if (likely(ns >= MIN_USUAL_NS && ns < MAX_USUAL_NS))
		count_call(table, slot, ns * TICKS_IN_NS_Q32 >> 32);
	else
		count_unusual_call(table, slot, ns);
}

/* Whether all of a culprit's time lies after one sequence number, and up to another. */
static bool is_within(const struct wattr_culprit *culprit, u32 from, u32 until)
{
	return (s32)(culprit->first - from) > 0 && (s32)(until - culprit->last) >= 0;
}

/* Time is added to an older entry only if no call has begun or paused since that was made. */
void wattr_witness_note(const struct wattr_witness *witness, enum wattr_cause cause,
			const struct wattr_key *key, u64 ns)
{
	struct wattr_culprits *culprits = witness->culprits;
	struct wattr_culprit *culprit, *stalest = culprits->list;
	/* The wait before a call begins is noted afterwards, and in several samples. */
	u32 from = witness->timed_from - (witness->timed_from == witness->sequence);

	/* The wait for a request is before its call. */
	if (cause == WATTR_WOKEN_BY_CLIENT)
		return;
	/* Another CPU is at it only by a rare chance, and a probe must not wait. */
	if (!raw_spin_trylock(&culprits->lock))
		return;
	for (culprit = culprits->list; culprit < culprits->list + WATTR_CULPRITS; culprit++) {
		if (culprit->key.tag == key->tag && culprit->cause == cause &&
		    wattr_key_equals(&culprit->key, key) &&
		    is_within(culprit, from, witness->sequence))
			break;
		if (culprit->stale_at_ns < stalest->stale_at_ns)
			stalest = culprit;
	}
	if (culprit == culprits->list + WATTR_CULPRITS) {
		culprit = stalest;
		*culprit =
			(struct wattr_culprit){ *key, .cause = cause, .first = witness->sequence };
	}
	culprit->ns += ns;
	culprit->last = witness->sequence;
	culprit->stale_at_ns = get_jiffies_64() * TICK_NSEC + CULPRIT_LIFETIMES * culprit->ns;
	raw_spin_unlock(&culprits->lock);
}

/* With interrupts off.  Copies the culprits between two sequence numbers, and returns how many. */
u32 wattr_culprits_copy(struct wattr_culprits *culprits, u32 from, u32 until,
			struct wattr_culprit *copies)
{
	u32 count = 0, i;

	raw_spin_lock(&culprits->lock);
	for (i = 0; i < WATTR_CULPRITS; i++)
		if (culprits->list[i].ns && is_within(&culprits->list[i], from, until))
			copies[count++] = culprits->list[i];
	raw_spin_unlock(&culprits->lock);
	return count;
}
