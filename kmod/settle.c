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

/* During a defer, takes back what it can of the cpu_ns that a slot has just been given. */
static __always_inline void hold(struct wattr_thread *thread, struct wattr_table *table,
				 struct wattr_slot *slot, u64 cpu_ns)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	cpu_ns = min_t(u64, cpu_ns, WATTR_MAX_HELD_NS - thread->held_cpu_ns);
	thread->held_cpu_ns += cpu_ns;
	table->held_ns += cpu_ns;
	slot->count[WATTR_CPU_NS] -= cpu_ns;
}

static __always_inline void charge(struct wattr_thread *thread, struct wattr_table *table,
				   struct wattr_slot *slot, u64 cpu_ns)
{
	slot->count[WATTR_CPU_NS] += cpu_ns;
	hold(thread, table, slot, cpu_ns);
}

/* Ends a defer, if there is one, in favour of a slot. */
static __always_inline void release(struct wattr_thread *thread, struct wattr_table *table,
				    struct wattr_slot *slot)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	slot->count[WATTR_CPU_NS] += thread->held_cpu_ns;
	slot->count[WATTR_RUNQUEUE_NS] += thread->held_wait_ns;
	table->held_ns -= thread->held_cpu_ns;
	thread->held_cpu_ns = 0;
	thread->held_wait_ns = 0;
	if (thread->flags & WATTR_FIRST_HELD)
		thread->first = slot->key;
	thread->flags &= ~(WATTR_DEFERRING | WATTR_FIRST_HELD);
}

/* Takes the slot that is in force, and returns the one that is afterwards. */
static __always_inline struct wattr_slot *apply(struct wattr_thread *thread,
						struct wattr_table *table, struct wattr_slot *slot,
						unsigned int kind, u64 value)
{
	struct wattr_slot *next;

	if (kind == WATTR_ENTRY_SPEND)
		slot->count[WATTR_UNITS] = size_add(slot->count[WATTR_UNITS], value);
	if (kind != WATTR_ENTRY_SET && kind != WATTR_ENTRY_DEFER)
		return slot;

	thread->own.tag = value;
	next = wattr_thread_slot(thread, table);
	if (kind == WATTR_ENTRY_SET && value) {
		next->count[WATTR_SETS]++;
		slot = next;
	}
	release(thread, table, slot);
	if (kind == WATTR_ENTRY_DEFER)
		thread->flags |= WATTR_DEFERRING;
	return next;
}

/* A replay's place in the slice, in stamps after thread->since. */
struct progress {
	struct wattr_slot *slot; /* in force */
	u64 at;
	u64 span; /* the most that "at" may be */
	u64 scale;
};

/*
 * The journal is hostile: each field is read once, and no value in it can
 * change the sum.  A slot takes the time at which it ends less that at which
 * it began, each when it is known, which spares the loop a register.
 */
static noinline void replay_run(struct wattr_thread *thread, struct wattr_table *table,
				const struct wattr_entry *entry, const struct wattr_entry *end,
				struct progress *progress)
{
	struct wattr_slot *slot = progress->slot;
	u64 before = progress->at;

	for (; entry != end; entry++) {
		u64 stamp = READ_ONCE(entry->stamp), value = READ_ONCE(entry->value);
		u64 at = stamp - thread->since, at_ns;

		if (unlikely(at < before || at > progress->span))
			at = (s64)(at - before) < 0 ? before : progress->span;
		at_ns = wattr_clock_ns(at, progress->scale);
		slot->count[WATTR_CPU_NS] += at_ns;

		if (unlikely(stamp & WATTR_ENTRY_KIND_MASK) ||
		    unlikely(thread->flags & WATTR_DEFERRING)) {
			hold(thread, table, slot, at_ns - wattr_clock_ns(before, progress->scale));
			slot = apply(thread, table, slot, stamp & WATTR_ENTRY_KIND_MASK, value);
		} else if (likely(value)) {
			thread->own.tag = value;
			slot = wattr_table_slot(table, value, thread->own.who.word);
			slot->count[WATTR_SETS]++;
		} else {
			thread->own.tag = 0;
			slot = wattr_thread_slot(thread, table);
		}
		slot->count[WATTR_CPU_NS] -= at_ns;
		before = at;
		/* Carrying that count over in a register would take three instructions more. */
		barrier();
	}
	progress->slot = slot;
	progress->at = before;
}

/* Divides cpu_ns among the journal's entries up to head. */
static __always_inline void replay(struct wattr_thread *thread, struct wattr_table *table,
				   struct progress *progress, u32 head, u64 cpu_ns)
{
	const struct wattr_entry *ring = thread->journal->entries;
	u32 count = min_t(u32, head - thread->tail, WATTR_JOURNAL_ENTRIES);
	u32 end = head % WATTR_JOURNAL_ENTRIES;

	if (count > end) {
		replay_run(thread, table, ring + WATTR_JOURNAL_ENTRIES - (count - end),
			   ring + WATTR_JOURNAL_ENTRIES, progress);
		count = end;
	}
	replay_run(thread, table, ring + end - count, ring + end, progress);

	progress->slot->count[WATTR_CPU_NS] += cpu_ns;
	hold(thread, table, progress->slot, cpu_ns - wattr_clock_ns(progress->at, progress->scale));
	thread->tail = head;
	wattr_settle_credit(thread);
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
			stale_ns = min_t(u64, stale_ns, TICK_NSEC + TICK_NSEC / 8);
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
	struct progress progress = { slot, 0, wattr_clock_span(thread->since, now),
				     wattr_clock_scale };
	u64 seen_ns = wattr_clock_ns(progress.span, progress.scale);
	u64 ran_ns = advance(thread, seen_ns, last);
	u32 head = READ_ONCE(thread->journal->head);

	lockdep_assert_irqs_disabled();
	if (!(thread->flags & WATTR_MID_SLICE)) {
		open_slice(thread, slot, now, ran_ns);
		if (!last)
			thread->first = slot->key;
		if (!last && thread->flags & WATTR_DEFERRING)
			thread->flags |= WATTR_FIRST_HELD;
	}

	/* The clock starts at the wake-up, so what the stamps missed came first. */
	if (ran_ns > seen_ns) {
		const struct wattr_key *first = &thread->first;

		if (!(thread->flags & WATTR_MID_SLICE) || thread->flags & WATTR_FIRST_HELD)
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
		progress.scale = mul_u64_u64_div_u64(progress.scale, ran_ns, seen_ns + 1);
	replay(thread, table, &progress, head, ran_ns);
	return progress.slot;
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
	thread->flags &= ~(WATTR_MID_SLICE | WATTR_UNSYNCED | WATTR_FIRST_HELD);
}

/* Does what a journal entry would, to a thread that has just been settled. */
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value)
{
	struct wattr_table *table = __this_cpu_read(wattr_cpu.table);

	apply(thread, table, wattr_thread_slot(thread, table), kind, value);
}

/* Gives held time to the fallback. */
void wattr_settle_held(struct wattr_thread *thread)
{
	struct wattr_table *table = __this_cpu_read(wattr_cpu.table);

	if (thread->flags & WATTR_DEFERRING)
		release(thread, table, wattr_thread_slot(thread, table));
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
