// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's own clock says how long a thread ran, and stamps only divide
 * that among its tags.  The clock is right at switch-out and stale before, so
 * time is estimated within a slice, and the error is made good at its end.
 */
#include <linux/overflow.h>
#include <linux/tick.h>

#include "compat.h"
#include "settle.h"

struct wattr_journal wattr_no_journal;

static void charge(struct wattr_thread *thread, struct wattr_table *table, struct wattr_slot *slot,
		   u64 cpu_ns)
{
	if (thread->flags & WATTR_DEFERRING) {
		u64 held_ns = min_t(u64, cpu_ns, WATTR_MAX_HELD_NS - thread->held_cpu_ns);

		thread->held_cpu_ns += held_ns;
		table->held_ns += held_ns;
		cpu_ns -= held_ns;
	}
	slot->count[WATTR_CPU_NS] += cpu_ns;
}

/* Ends a defer, in favour of the tag that the thread has now. */
static void release(struct wattr_thread *thread, struct wattr_table *table)
{
	struct wattr_slot *slot;

	if (!(thread->flags & WATTR_DEFERRING))
		return;
	slot = wattr_thread_slot(thread, table);
	slot->count[WATTR_CPU_NS] += thread->held_cpu_ns;
	slot->count[WATTR_RUNQUEUE_NS] += thread->held_wait_ns;
	table->held_ns -= thread->held_cpu_ns;
	thread->held_cpu_ns = 0;
	thread->held_wait_ns = 0;
	thread->flags &= ~WATTR_DEFERRING;
}

/* Returns the slot that is in force afterwards. */
static noinline struct wattr_slot *apply(struct wattr_thread *thread, struct wattr_table *table,
					 unsigned int kind, u64 value)
{
	bool names_tag = kind == WATTR_ENTRY_SET && value;
	struct wattr_slot *slot;

	if (kind == WATTR_ENTRY_SET || kind == WATTR_ENTRY_DEFER) {
		if (names_tag)
			thread->own.tag = value;
		release(thread, table);
		thread->own.tag = value;
	}
	if (kind == WATTR_ENTRY_DEFER)
		thread->flags |= WATTR_DEFERRING;

	slot = wattr_thread_slot(thread, table);
	slot->count[WATTR_SETS] += names_tag;
	if (kind == WATTR_ENTRY_SPEND)
		slot->count[WATTR_UNITS] = size_add(slot->count[WATTR_UNITS], value);
	return slot;
}

/*
 * Divides cpu_ns among the journal's entries, which lie within span stamps of
 * thread->since.  The journal is hostile: each field is read once, and no value
 * in it can change the sum.  Returns the slot that is in force afterwards.
 */
static noinline struct wattr_slot *replay(struct wattr_thread *thread, struct wattr_table *table,
					  struct wattr_slot *slot, u32 head, u64 span, u64 scale,
					  u64 cpu_ns)
{
	const struct wattr_entry *entries = thread->journal->entries;
	u32 tail = head - min_t(u32, head - thread->tail, WATTR_JOURNAL_ENTRIES);
	u64 deferring = thread->flags & WATTR_DEFERRING;
	const u64 since = thread->since, who = thread->own.who.word;
	u64 before = 0, before_ns = 0;

	for (; tail != head; tail++) {
		const struct wattr_entry *entry = &entries[tail % WATTR_JOURNAL_ENTRIES];
		u64 stamp = READ_ONCE(entry->stamp), value = READ_ONCE(entry->value);
		u64 at = stamp - since, at_ns;

		if (unlikely(at < before || at > span))
			at = (s64)(at - before) < 0 ? before : span;
		at_ns = wattr_clock_ns(at, scale);

		if (unlikely((stamp & WATTR_ENTRY_KIND_MASK) | deferring)) {
			charge(thread, table, slot, at_ns - before_ns);
			slot = apply(thread, table, stamp & WATTR_ENTRY_KIND_MASK, value);
			deferring = thread->flags & WATTR_DEFERRING;
		} else {
			slot->count[WATTR_CPU_NS] += at_ns - before_ns;
			thread->own.tag = value;
			if (likely(value)) {
				slot = wattr_table_slot(table, value, who);
				slot->count[WATTR_SETS]++;
			} else {
				slot = wattr_thread_slot(thread, table);
			}
		}
		before = at;
		before_ns = at_ns;
	}
	charge(thread, table, slot, cpu_ns - before_ns);
	thread->tail = head;
	wattr_settle_credit(thread);
	return slot;
}

/* The best guess, in mid-slice, at the thread's clock.  Stamps say that it ran for seen_ns more. */
static u64 estimate(const struct wattr_thread *thread, u64 runtime_ns, u64 seen_ns)
{
	u64 guess_ns = thread->charged_ns + seen_ns;

	/* A clock that has moved since the last look is no staler than that look. */
	if (!(thread->flags & WATTR_MID_SLICE) || runtime_ns != thread->runtime_ns) {
		u64 stale_ns = seen_ns;

		/* Nor than a tick or so, where there is one. */
		if (WATTR_CLOCK_SKIPS && !tick_nohz_full_cpu(smp_processor_id()))
			stale_ns = min_t(u64, stale_ns, 2 * TICK_NSEC);
		guess_ns = min(guess_ns, runtime_ns + stale_ns);
	}
	return max(guess_ns, runtime_ns);
}

/* How much to charge now.  An overestimate stays in charged_ns until the clock catches up. */
static __always_inline u64 advance(struct wattr_thread *thread, u64 seen_ns, bool last)
{
	u64 runtime_ns = current->se.sum_exec_runtime;
	u64 ran_ns;

	if (unlikely(thread->flags & WATTR_UNSYNCED)) {
		thread->charged_ns = runtime_ns;
		return seen_ns;
	}
	ran_ns = max_t(s64,
		       (last ? runtime_ns : estimate(thread, runtime_ns, seen_ns)) -
			       thread->charged_ns,
		       0);
	thread->charged_ns += ran_ns;
	thread->runtime_ns = runtime_ns;
	return ran_ns;
}

/* Books the time before this slice to the tag that the thread had then. */
static __always_inline void open_slice(struct wattr_thread *thread, struct wattr_slot *slot,
				       u64 now, u64 ran_ns)
{
	u64 wait_ns = wattr_settle_wait(thread, current);

	if (thread->slept) {
		u64 sleep_ns = wattr_settle_sleep(thread, now, ran_ns, wait_ns);

		if (thread->flags & WATTR_NAPPING)
			thread->napped_ns += sleep_ns;
		else
			slot->count[WATTR_BLOCKED_NS] += sleep_ns;
	}
	if (thread->flags & WATTR_DEFERRING && thread->held_cpu_ns < WATTR_MAX_HELD_NS)
		thread->held_wait_ns += wait_ns;
	else
		slot->count[WATTR_RUNQUEUE_NS] += wait_ns;
}

static __always_inline struct wattr_slot *settle(struct wattr_thread *thread, u64 now, bool last)
{
	struct wattr_table *table = __this_cpu_read(wattr_cpu.table);
	struct wattr_slot *slot = wattr_thread_slot(thread, table);
	u64 span = wattr_clock_span(thread->since, now), scale = wattr_clock_scale;
	u64 seen_ns = wattr_clock_ns(span, scale);
	u64 ran_ns = advance(thread, seen_ns, last);
	u32 head = READ_ONCE(thread->journal->head);

	lockdep_assert_irqs_disabled();
	if (!(thread->flags & WATTR_MID_SLICE)) {
		open_slice(thread, slot, now, ran_ns);
		if (!last)
			thread->first = slot->key;
	}

	/* The clock starts at the wake-up, so what the stamps missed came first. */
	if (ran_ns > seen_ns) {
		const struct wattr_key *first = &thread->first;

		if (!(thread->flags & WATTR_MID_SLICE))
			charge(thread, table, slot, ran_ns - seen_ns);
		else if (first->tag)
			wattr_table_slot(table, first->tag, first->who.word)->count[WATTR_CPU_NS] +=
				ran_ns - seen_ns;
		ran_ns = seen_ns;
	}

	if (head == thread->tail) {
		charge(thread, table, slot, ran_ns);
		return slot;
	}
	/* Interrupts and the hypervisor take their time from every tag alike. */
	if (ran_ns < seen_ns)
		scale = mul_u64_u64_div_u64(scale, ran_ns, seen_ns + 1);
	return replay(thread, table, slot, head, span, scale, ran_ns);
}

/* Brings the current thread's counters up to now, in mid-slice. */
void wattr_settle(struct wattr_thread *thread, u64 now)
{
	settle(thread, now, false);
	thread->since = now;
	thread->flags |= WATTR_MID_SLICE;
	wattr_settle_order(thread);
}

/* The same at switch-out, when the kernel's clock is right. */
void wattr_settle_last(struct wattr_thread *thread, u64 now)
{
	settle(thread, now, true)->count[WATTR_SWITCHES]++;
	thread->flags &= ~(WATTR_MID_SLICE | WATTR_UNSYNCED);
}

/* Does what a journal entry would, to a thread that has just been settled. */
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value)
{
	apply(thread, __this_cpu_read(wattr_cpu.table), kind, value);
}

/* Gives held time to the fallback. */
void wattr_settle_held(struct wattr_thread *thread)
{
	release(thread, __this_cpu_read(wattr_cpu.table));
}

/* Takes up a new base tag.  If one is being written now, its writer will interrupt us. */
void wattr_settle_order(struct wattr_thread *thread)
{
	unsigned int count = raw_read_seqcount(&thread->order_count);
	struct wattr_key order;

	if (count == thread->order_taken || count & 1)
		return;
	order = thread->order;
	if (read_seqcount_retry(&thread->order_count, count))
		return;
	order.who.worker = thread->own.who.worker;
	thread->base = order;
	thread->order_taken = count;
}

/* Lets the thread fill its journal again, unless it must first come and make room. */
void wattr_settle_credit(struct wattr_thread *thread)
{
	bool crowded = wattr_table_crowded(__this_cpu_read(wattr_cpu.table));

	if (thread->journal != &wattr_no_journal)
		WRITE_ONCE(thread->journal->limit,
			   thread->tail + (crowded ? 0 : WATTR_JOURNAL_ENTRIES));
}
