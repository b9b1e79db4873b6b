/* SPDX-License-Identifier: GPL-2.0-only */
/* Dividing a slice among the tags in a thread's journal.  All of it needs interrupts off. */
#ifndef WATTR_REPLAY_H
#define WATTR_REPLAY_H

#include <linux/overflow.h>

#include "record.h"
#include "untagged.h"

/* So many entries, in a slice that covers no point, are not worth setting the loops up for. */
#define WATTR_FEW_ENTRIES 4

struct wattr_slot *wattr_replay_many(struct wattr_thread *thread, struct wattr_table *table,
				     struct wattr_slot *slot, u32 head, u64 scale, u64 now);

/* The slot of the tag in force, for the current thread. */
static __always_inline struct wattr_slot *wattr_thread_slot(const struct wattr_thread *thread,
							    struct wattr_table *table)
{
	const struct wattr_key *key = &thread->own;

	if (unlikely(!key->tag)) {
		key = &thread->base;
		if (!key->tag)
			return wattr_untagged_slot(table, thread->own.cgroup);
	}
	return wattr_table_slot(table, key);
}

#define wattr_cpu_ns_of(slot) wattr_slot_counter(slot, WATTR_CPU_NS)

/* During a defer, takes back what it can of the cpu_ns that a slot has just been given. */
static __always_inline void wattr_hold_cpu_time(struct wattr_thread *thread,
						struct wattr_table *table, struct wattr_slot *slot,
						u64 cpu_ns)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	cpu_ns = min_t(u64, cpu_ns, WATTR_MAX_HELD_NS - thread->held_cpu_ns);
	thread->held_cpu_ns += cpu_ns;
	table->held_ns += cpu_ns;
	wattr_cpu_ns_of(slot) -= cpu_ns;
}

static __always_inline void wattr_charge_cpu_time(struct wattr_thread *thread,
						  struct wattr_table *table,
						  struct wattr_slot *slot, u64 cpu_ns)
{
	wattr_cpu_ns_of(slot) += cpu_ns;
	wattr_hold_cpu_time(thread, table, slot, cpu_ns);
}

/* Ends a defer, if there is one, in favour of a slot. */
static __always_inline void wattr_end_defer(struct wattr_thread *thread, struct wattr_table *table,
					    struct wattr_slot *slot)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	wattr_cpu_ns_of(slot) += thread->held_cpu_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += thread->held_wait_ns;
	table->held_ns -= thread->held_cpu_ns;
	thread->held_cpu_ns = 0;
	thread->held_wait_ns = 0;
	if (thread->flags & WATTR_FIRST_HELD)
		thread->first = slot->key;
	thread->flags &= ~(WATTR_DEFERRING | WATTR_FIRST_HELD);
}

/* Takes the slot that is in force, and returns the one that is afterwards. */
static __always_inline struct wattr_slot *wattr_apply_entry(struct wattr_thread *thread,
							    struct wattr_table *table,
							    struct wattr_slot *slot,
							    unsigned int kind, u64 value)
{
	struct wattr_slot *next;

	if (kind == WATTR_ENTRY_SPEND)
		wattr_table_count(table, slot, WATTR_UNITS, value);
	if (kind == WATTR_ENTRY_CALL)
		wattr_table_count(table, slot, WATTR_CALLS, value == 1);
	if (kind != WATTR_ENTRY_SET && kind != WATTR_ENTRY_DEFER)
		return slot;

	thread->own.tag = value;
	next = wattr_thread_slot(thread, table);
	if (kind == WATTR_ENTRY_SET && value) {
		wattr_slot_counter(next, WATTR_SETS)++;
		slot = next;
	}
	wattr_end_defer(thread, table, slot);
	if (kind == WATTR_ENTRY_DEFER)
		thread->flags |= WATTR_DEFERRING;
	return next;
}

/*
 * Divides cpu_ns, which is no more than the stamps have seen, among the entries up to
 * head.  Takes the slot that was in force before them, and returns the one after.
 *
 * The journal is hostile: each field is read once, and no value in it can change the sum.
 */
static __always_inline struct wattr_slot *wattr_replay(struct wattr_thread *thread,
						       struct wattr_table *table,
						       struct wattr_slot *slot, u32 head,
						       u64 cpu_ns, u64 seen_ns, u64 now)
{
	u64 scale = wattr_clock_scale, at = thread->since, spent_ns = 0;

	/* Interrupts and the hypervisor take their time from every tag alike. */
	if (cpu_ns < seen_ns)
		scale = mul_u64_u64_div_u64(scale, cpu_ns, seen_ns + 1);
	if (head - thread->tail > WATTR_FEW_ENTRIES || now < at || wattr_covers_point(at, now)) {
		slot = wattr_replay_many(thread, table, slot, head, scale, now);
		spent_ns = table->replay.spent_ns;
		thread->tail = head;
	}
	while (thread->tail != head) {
		const struct wattr_entry *entry =
			&thread->journal->entries[thread->tail++ % WATTR_JOURNAL_ENTRIES];
		u64 stamp = READ_ONCE(entry->stamp), until = clamp(stamp, at, now);
		u64 ns = (until - at) * scale >> 32;

		at = until;
		spent_ns += ns;
		wattr_charge_cpu_time(thread, table, slot, ns);
		slot = wattr_apply_entry(thread, table, slot, stamp & WATTR_ENTRY_KIND_MASK,
					 READ_ONCE(entry->value));
	}
	wattr_charge_cpu_time(thread, table, slot, cpu_ns - spent_ns);
	return slot;
}

#endif
