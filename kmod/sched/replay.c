// SPDX-License-Identifier: GPL-2.0-only
/*
 * Replaying a long journal.  replay_any_entry() can handle any entry.  The two fast loops handle
 * the usual ones in a third of the instructions, because they make no call and keep everything
 * in registers.
 */
#include <linux/hash.h>

#include "sched.h"

/* How many runs one replay may report to blame.c.  It bounds the time with interrupts off. */
#define MAX_NOTED_RUNS 6

/*
 * Stops the fast loops before the next sampling point.  They also stop before a defer could hold
 * too much time, so they need not check that limit.
 */
static void set_stamps_left(struct wattr_replay *replay)
{
	u64 stop = min(replay->note_at - 1, replay->end);

	replay->stamps_left = min(stop - replay->at, wattr_clock_stamps(WATTR_MAX_HELD_NS - 1000));
}

static void note_run_until(struct wattr_replay *replay, u64 until)
{
	u64 from = replay->noted_until;
	u64 stamps = ((until - replay->note_at) / replay->note_stride + 1) * replay->note_stride;

	replay->noted_until += stamps;
	replay->note_at += stamps;
	if (wattr_counts_causes())
		wattr_blame_note_run(&replay->slot->key, from,
				     min(replay->noted_until, replay->end));
}

/*
 * With few entries, the tag at each sampling point is noted.  With many, the slice is cut into
 * stretches, and the tag at one random stamp stands for each.
 */
static void plan_notes(struct wattr_replay *replay, u32 count)
{
	u64 stride = (replay->end - replay->at) / MAX_NOTED_RUNS + 1;

	replay->noted_until = replay->at;
	if (count > MAX_NOTED_RUNS && stride > wattr_point_stamps) {
		replay->note_stride = stride;
		replay->note_at =
			replay->at + 1 + mul_u64_u32_shr(stride, replay->end * GOLDEN_RATIO_32, 32);
	} else {
		replay->note_stride = wattr_point_stamps;
		replay->note_at = (replay->at | (wattr_point_stamps - 1)) + 1;
	}
}

static void replay_any_entry(struct wattr_thread *thread, struct wattr_table *table,
			     const struct wattr_entry *entry)
{
	struct wattr_replay *replay = &table->replay;
	u64 stamp = READ_ONCE(entry->stamp), until = clamp(stamp, replay->at, replay->end);
	u64 ns = wattr_clock_ns(until - replay->at, replay->scale);

	replay->at = until;
	replay->spent_ns += ns;
	if (until >= replay->note_at)
		note_run_until(replay, until);
	set_stamps_left(replay);
	wattr_charge_cpu_time(thread, table, replay->slot, ns);
	replay->slot = wattr_apply_entry(thread, table, replay->slot, stamp & WATTR_ENTRY_KIND_MASK,
					 READ_ONCE(entry->value));
	if (!thread->own.tag)
		replay->tagless_slot = replay->slot;
}

/* Takes some stamps off those that are left, and returns them in nanoseconds. */
static __always_inline u64 spend_stamps(struct wattr_replay *replay, u64 stamps)
{
	u64 ns = stamps * replay->scale >> 32;

	replay->stamps_left -= stamps;
	replay->spent_ns += ns;
	/* This keeps both in memory, where one instruction changes each. */
	barrier();
	return ns;
}

/*
 * The fastest loop: outside a defer, for tags whose slot is the newest of its bucket.  Returns
 * the first entry that it did not handle.
 */
static noinline const struct wattr_entry *replay_known_sets(const struct wattr_entry *entry,
							    const struct wattr_entry *end,
							    struct wattr_table *table, u64 how,
							    u64 who)
{
	struct wattr_slot *slot = table->replay.slot;
	u64 at = table->replay.at;

	do {
		u64 stamp = READ_ONCE(entry->stamp), tag = READ_ONCE(entry->value);
		struct wattr_slot *next =
			wattr_table_guess(table, wattr_table_bucket(table, tag, how, who));

		if (unlikely(!wattr_slot_is(next, tag, how, who) || stamp & WATTR_ENTRY_KIND_MASK ||
			     stamp - at > table->replay.stamps_left))
			break;
		wattr_cpu_ns_of(slot) += spend_stamps(&table->replay, stamp - at);
		at = stamp;
		slot = next;
		wattr_slot_counter(slot, WATTR_SETS)++;
	} while (++entry != end);
	table->replay.at = at;
	table->replay.slot = slot;
	return entry;
}

/* NULL if it needs a new slot, and the table is crowded. */
static __always_inline struct wattr_slot *find_slot(struct wattr_table *table, u64 tag, u64 how,
						    u64 who)
{
	size_t bucket = wattr_table_bucket(table, tag, how, who);
	struct wattr_slot *slot = wattr_table_guess(table, bucket);

	if (wattr_slot_is(slot, tag, how, who))
		return slot;
	return wattr_table_search(table, tag, how, who, bucket);
}

/* Returns false if that needs the slow path. */
static noinline bool replay_units(struct wattr_table *table, const struct wattr_slot *slot,
				  u64 units)
{
	const struct wattr_key group = { .kind = WATTR_UNITS_GROUP - WATTR_GROUP_SWITCH };
	struct wattr_slot *rare;

	if (!slot->key.kind)
		return true;
	rare = find_slot(table, slot->key.tag, slot->key.how + group.how, slot->key.who);
	if (rare)
		rare->columns[WATTR_UNITS_COLUMN] =
			size_add(rare->columns[WATTR_UNITS_COLUMN], units);
	return rare;
}

/*
 * The second loop: for any kind of entry, while no time is held.  The time of a defer that
 * begins and ends here goes straight to its tag.  Returns the first entry that it did not
 * handle.
 */
static noinline const struct wattr_entry *replay_mixed_entries(const struct wattr_entry *entry,
							       const struct wattr_entry *end,
							       struct wattr_table *table,
							       struct wattr_thread *thread)
{
	struct wattr_replay *replay = &table->replay;
	/* Only its kind matters: whether a defer is under way. */
	u64 last_stamp = thread->flags & WATTR_DEFERRING ? WATTR_ENTRY_DEFER : WATTR_ENTRY_SET;
	struct wattr_slot *slot = replay->slot, *next;

	do {
		u64 stamp = READ_ONCE(entry->stamp), tag = READ_ONCE(entry->value), step;

		/* Units and calls take no time of their own. */
		if (unlikely(stamp & WATTR_ENTRY_SPEND)) {
			if ((stamp & WATTR_ENTRY_KIND_MASK) == WATTR_ENTRY_CALL)
				wattr_slot_count_call(table, slot, tag);
			else if (!replay_units(table, slot, tag))
				break;
			continue;
		}
		step = stamp - replay->at;
		if (unlikely(step > replay->stamps_left)) {
			if (stamp > replay->at && replay->at != replay->end)
				break;
			step = 0;
		}
		if (likely(tag)) {
			next = find_slot(table, tag, thread->own.how, thread->own.who);
			if (unlikely(!next))
				break;
			if (!(stamp & WATTR_ENTRY_DEFER)) {
				wattr_slot_counter(next, WATTR_SETS)++;
				if (last_stamp & WATTR_ENTRY_DEFER)
					slot = next;
			}
		} else {
			next = replay->tagless_slot;
			if (!next)
				break;
		}

		thread->own.tag = tag;
		replay->at += step;
		last_stamp = stamp;
		wattr_cpu_ns_of(slot) += spend_stamps(replay, step);
		slot = next;
	} while (++entry != end);
	replay->slot = slot;
	thread->flags &= ~WATTR_DEFERRING;
	if (last_stamp & WATTR_ENTRY_DEFER)
		thread->flags |= WATTR_DEFERRING;
	return entry;
}

static bool holds_time(const struct wattr_thread *thread)
{
	return thread->held_cpu_ns || thread->held_wait_ns ||
	       thread->flags & (WATTR_FIRST_HELD | WATTR_HOLDS_SYSTEM);
}

static void replay_entries(struct wattr_thread *thread, struct wattr_table *table,
			   const struct wattr_entry *entry, const struct wattr_entry *end)
{
	while (entry != end) {
		const struct wattr_entry *first = entry;

		if (!(thread->flags & WATTR_DEFERRING)) {
			entry = replay_known_sets(entry, end, table, thread->own.how,
						  thread->own.who);
			if (entry != first)
				thread->own.tag = table->replay.slot->key.tag;
		}
		if (entry != end && !holds_time(thread))
			entry = replay_mixed_entries(entry, end, table, thread);
		if (entry != end)
			replay_any_entry(thread, table, entry++);
	}
}

/* Returns the slot after the entries.  The time up to the last entry is left in table->replay.spent_ns. */
struct wattr_slot *wattr_replay_many(struct wattr_thread *thread, struct wattr_table *table,
				     struct wattr_slot *slot, u32 head, u64 scale, u64 now)
{
	const struct wattr_entry *ring = thread->journal->entries;
	u32 count = min_t(u32, head - thread->tail, WATTR_JOURNAL_ENTRIES);
	u64 span = wattr_clock_span(thread->since, now);
	struct wattr_replay *replay = &table->replay;
	u32 end = head % WATTR_JOURNAL_ENTRIES;

	*replay = (struct wattr_replay){
		.slot = slot,
		.at = thread->since,
		.scale = scale,
		.end = thread->since + span,
	};
	plan_notes(replay, count);
	set_stamps_left(replay);
	if (count > end)
		replay_entries(thread, table, ring + WATTR_JOURNAL_ENTRIES - (count - end),
			       ring + WATTR_JOURNAL_ENTRIES);
	replay_entries(thread, table, ring + end - min(count, end), ring + end);
	if (wattr_counts_causes())
		wattr_blame_note_run(&replay->slot->key, replay->noted_until, now);
	return replay->slot;
}
