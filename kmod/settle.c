// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's own clock says how long a thread ran, and stamps only divide
 * that among its tags.  The clock is right at switch-out and stale before, so
 * time is estimated within a slice, and the error is made good at its end.
 */
#include "settle.h"

/* How many runs one replay may note for blame.h.  It bounds the time with interrupts off. */
#define MAX_NOTED_RUNS 16

struct wattr_journal wattr_no_journal;
unsigned int wattr_io_epoch;

#define cpu_ns_of(slot) wattr_slot_counter(slot, WATTR_CPU_NS)

/* During a defer, takes back what it can of the cpu_ns that a slot has just been given. */
static __always_inline void hold_cpu_time(struct wattr_thread *thread, struct wattr_table *table,
					  struct wattr_slot *slot, u64 cpu_ns)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	cpu_ns = min_t(u64, cpu_ns, WATTR_MAX_HELD_NS - thread->held_cpu_ns);
	thread->held_cpu_ns += cpu_ns;
	table->held_ns += cpu_ns;
	cpu_ns_of(slot) -= cpu_ns;
}

static __always_inline void charge_cpu_time(struct wattr_thread *thread, struct wattr_table *table,
					    struct wattr_slot *slot, u64 cpu_ns)
{
	cpu_ns_of(slot) += cpu_ns;
	hold_cpu_time(thread, table, slot, cpu_ns);
}

/* Ends a defer, if there is one, in favour of a slot. */
static __always_inline void end_defer(struct wattr_thread *thread, struct wattr_table *table,
				      struct wattr_slot *slot)
{
	if (!(thread->flags & WATTR_DEFERRING))
		return;
	cpu_ns_of(slot) += thread->held_cpu_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += thread->held_wait_ns;
	table->held_ns -= thread->held_cpu_ns;
	thread->held_cpu_ns = 0;
	thread->held_wait_ns = 0;
	if (thread->flags & WATTR_FIRST_HELD)
		thread->first = slot->key;
	thread->flags &= ~(WATTR_DEFERRING | WATTR_FIRST_HELD);
}

/* Takes the slot that is in force, and returns the one that is afterwards. */
static __always_inline struct wattr_slot *apply_entry(struct wattr_thread *thread,
						      struct wattr_table *table,
						      struct wattr_slot *slot, unsigned int kind,
						      u64 value)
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
	end_defer(thread, table, slot);
	if (kind == WATTR_ENTRY_DEFER)
		thread->flags |= WATTR_DEFERRING;
	return next;
}

/* A replay's place in the slice.  All but the scale are in stamps after thread->since. */
struct replay {
	struct wattr_slot *slot; /* in force */
	u64 at;
	u64 stop; /* an entry past this needs replay_pass_stop() */
	u64 span; /* the most that "at" may be */
	u64 scale;
	u64 noted;	 /* how far runs have been noted */
	u64 note_stride; /* the least distance between two notes */
};

/* The next stop is just before the next point at which the tag in force must be noted. */
static __always_inline void replay_set_stop(const struct wattr_thread *thread,
					    struct replay *replay, u64 after)
{
	u64 stop = ((thread->since + after) | (wattr_point_stamps - 1)) - thread->since;

	replay->stop = wattr_counts_causes() ? min(stop, replay->span) : replay->span;
}

/* For a stamp that is out of order, past the slice, or past a point.  Returns what to use. */
static noinline u64 replay_pass_stop(const struct wattr_thread *thread, struct replay *replay,
				     const struct wattr_slot *slot, u64 before, u64 at)
{
	if ((s64)(at - before) < 0)
		return before;
	at = min(at, replay->span);
	if (at > replay->stop) {
		wattr_blame_note_run(&slot->key, thread->since + replay->noted, thread->since + at);
		replay->noted = at;
		replay_set_stop(thread, replay, at + replay->note_stride);
	}
	return at;
}

/*
 * The journal is hostile: each field is read once, and no value in it can
 * change the sum.  A slot takes the time at which it ends less that at which
 * it began, each when it is known, which spares the loop a register.
 */
static noinline void replay_entries(struct wattr_thread *thread, struct wattr_table *table,
				    const struct wattr_entry *entry, const struct wattr_entry *end,
				    struct replay *replay)
{
	struct wattr_slot *slot = replay->slot;
	u64 before = replay->at;

	for (; entry != end; entry++) {
		u64 stamp = READ_ONCE(entry->stamp), value = READ_ONCE(entry->value);
		u64 at = stamp - thread->since, at_ns;

		if (unlikely(at < before || at > replay->stop))
			at = replay_pass_stop(thread, replay, slot, before, at);
		at_ns = wattr_clock_ns(at, replay->scale);
		cpu_ns_of(slot) += at_ns;

		if (unlikely(stamp & WATTR_ENTRY_KIND_MASK) ||
		    unlikely(thread->flags & WATTR_DEFERRING)) {
			hold_cpu_time(thread, table, slot,
				      at_ns - wattr_clock_ns(before, replay->scale));
			slot = apply_entry(thread, table, slot, stamp & WATTR_ENTRY_KIND_MASK,
					   value);
		} else if (likely(value)) {
			thread->own.tag = value;
			slot = wattr_table_find(table, value, thread->own.how, thread->own.who);
			wattr_slot_counter(slot, WATTR_SETS)++;
		} else {
			thread->own.tag = 0;
			slot = wattr_thread_slot(thread, table);
		}
		cpu_ns_of(slot) -= at_ns;
		before = at;
		/* Carrying that count over in a register would take three instructions more. */
		barrier();
	}
	replay->slot = slot;
	replay->at = before;
}

/* Divides cpu_ns among the journal's entries up to head. */
static __always_inline void replay_journal(struct wattr_thread *thread, struct wattr_table *table,
					   struct replay *replay, u32 head, u64 cpu_ns)
{
	const struct wattr_entry *ring = thread->journal->entries;
	u32 count = min_t(u32, head - thread->tail, WATTR_JOURNAL_ENTRIES);
	u32 end = head % WATTR_JOURNAL_ENTRIES;

	replay->note_stride = count > MAX_NOTED_RUNS ? replay->span / MAX_NOTED_RUNS : 0;
	replay_set_stop(thread, replay, 0);
	if (count > end) {
		replay_entries(thread, table, ring + WATTR_JOURNAL_ENTRIES - (count - end),
			       ring + WATTR_JOURNAL_ENTRIES, replay);
		count = end;
	}
	replay_entries(thread, table, ring + end - count, ring + end, replay);

	cpu_ns_of(replay->slot) += cpu_ns;
	hold_cpu_time(thread, table, replay->slot,
		      cpu_ns - wattr_clock_ns(replay->at, replay->scale));
	thread->tail = head;
	wattr_settle_credit(thread);
}

/* The best guess, in mid-slice, at the thread's clock.  Stamps say that it ran for seen_ns more. */
static u64 estimate_runtime(const struct wattr_thread *thread, u64 runtime_ns, u64 seen_ns)
{
	u64 guess_ns = thread->charged_ns + seen_ns;

	/* A clock that has moved since the last look is no staler than that look. */
	if (!(thread->flags & WATTR_MID_SLICE) || runtime_ns != thread->runtime_ns)
		guess_ns = min(guess_ns, runtime_ns + min(seen_ns, wattr_clock_max_lag_ns()));
	return max(guess_ns, runtime_ns);
}

/* How much to charge now.  An overestimate stays in charged_ns until the clock catches up. */
static __always_inline u64 take_runtime(struct wattr_thread *thread, u64 seen_ns, bool last)
{
	u64 runtime_ns = current->se.sum_exec_runtime;
	u64 due_ns = runtime_ns, ran_ns;

	if (unlikely(thread->flags & WATTR_UNSYNCED)) {
		thread->charged_ns = runtime_ns;
		return seen_ns;
	}
	if (!last)
		due_ns = estimate_runtime(thread, runtime_ns, seen_ns);
	ran_ns = max_t(s64, due_ns - thread->charged_ns, 0);
	thread->charged_ns += ran_ns;
	thread->runtime_ns = runtime_ns;
	return ran_ns;
}

/* A sleep in a defer is for a client.  For any other, the waker has noted the cause. */
static noinline void book_special_sleep(struct wattr_thread *thread, struct wattr_table *table,
					struct wattr_slot *slot, u64 from, u64 sleep_ns)
{
	if (thread->flags & WATTR_THROTTLED) {
		wattr_table_count(table, slot, WATTR_THROTTLED_NS, sleep_ns);
		return;
	}
	wattr_slot_counter(slot, WATTR_BLOCKED_NS) += sleep_ns;
	if (thread->flags & WATTR_IO_SLEEP)
		wattr_table_count(table, slot, WATTR_IO_WAIT_NS, sleep_ns);
	else if (wattr_counts_causes())
		wattr_blame_sleep(table, slot, WATTR_WOKEN_BY_CLIENT, NULL, from,
				  from + wattr_clock_stamps(sleep_ns));
}

/* Books the time before this slice to the tag that the thread had then. */
static __always_inline void book_time_off_cpu(struct wattr_thread *thread,
					      struct wattr_table *table, struct wattr_slot *slot,
					      u64 now, u64 ran_ns)
{
	u64 delay_ns = current->sched_info.run_delay, wait_ns = delay_ns - thread->delay_ns;
	u64 from = thread->left_at;

	thread->delay_ns = delay_ns;
	if (wattr_counts_causes() && wattr_slice_covers_point(wait_ns, thread->since, now)) {
		u64 woken_at = READ_ONCE(thread->woken_at);

		/* Since Linux 6.12, run_delay can include a sleep.  No wait precedes the wake-up. */
		if (thread->slept && woken_at > from)
			wait_ns = min(wait_ns, wattr_clock_span_ns(woken_at, thread->since));
		wattr_blame_wait(table, slot, thread->since,
				 min(wait_ns, delay_ns - READ_ONCE(thread->blamed_delay_ns)));
	}
	/* The wait comes last, so what a reader has left of it is just before the slice. */
	if (unlikely(thread->flags & WATTR_PREBOOKED)) {
		from = thread->prebooked_until;
		wait_ns = min(wait_ns, wattr_clock_span_ns(from, thread->since));
	}

	if (thread->slept) {
		u64 sleep_ns = wattr_settle_sleep(thread, from, now, ran_ns, wait_ns);

		if (thread->flags & (WATTR_THROTTLED | WATTR_IO_SLEEP | WATTR_DEFERRING))
			book_special_sleep(thread, table, slot, from, sleep_ns);
		else
			wattr_slot_counter(slot, WATTR_BLOCKED_NS) += sleep_ns;
	}
	if (thread->flags & WATTR_DEFERRING && thread->held_cpu_ns < WATTR_MAX_HELD_NS)
		thread->held_wait_ns += wait_ns;
	else
		wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += wait_ns;
	thread->flags &= ~(WATTR_IO_SLEEP | WATTR_PREBOOKED);
}

/*
 * Charges what the thread has done since thread->since, and returns the slot that
 * is then in force.  An example, in milliseconds, for a thread that slept under A:
 *
 *   stamp   event                   the kernel's clock
 *    0      switch-out              50
 *    7      wake-up                 50, and the wait begins
 *    9.9    the scheduler picks it  starts to run again
 *   10      switch-in: since = 10
 *   11      journal: set B
 *   14      switch-out: now = 14    54.1
 *
 * The stamps have seen 4 ms, and the clock says 4.1.  A gets the wait of 2.9, the
 * sleep of 7, the 0.1 that the stamps missed, and 1 up to the entry.  B gets 3.
 * Had the clock said 52, because of stolen time, A would get 0.5 and B 1.5.
 */
static __always_inline struct wattr_slot *settle_slice(struct wattr_thread *thread, u64 now,
						       bool last)
{
	struct wattr_table *table = wattr_cpu_table();
	struct wattr_slot *slot = wattr_thread_slot(thread, table);
	u64 span = wattr_clock_span(thread->since, now);
	u64 seen_ns = wattr_clock_ns(span, wattr_clock_scale);
	u64 ran_ns = take_runtime(thread, seen_ns, last);
	u32 head = READ_ONCE(thread->journal->head);
	u64 noted_until = thread->since;

	lockdep_assert_irqs_disabled();
	table->ran_tagged = true;
	if (!(thread->flags & WATTR_MID_SLICE)) {
		book_time_off_cpu(thread, table, slot, now, ran_ns);
		if (!last)
			thread->first = slot->key;
		if (!last && thread->flags & WATTR_DEFERRING)
			thread->flags |= WATTR_FIRST_HELD;
	}
	if (wattr_counts_causes() && wattr_io_sum(wattr_task_io(current)) != thread->io_sum)
		wattr_settle_io(thread, 0, 0);

	/* The clock starts at the wake-up, so what the stamps missed came first. */
	if (ran_ns > seen_ns) {
		if (!(thread->flags & WATTR_MID_SLICE) || thread->flags & WATTR_FIRST_HELD)
			charge_cpu_time(thread, table, slot, ran_ns - seen_ns);
		else if (!wattr_key_is_empty(&thread->first))
			cpu_ns_of(wattr_table_slot(table, &thread->first)) += ran_ns - seen_ns;
		ran_ns = seen_ns;
	}

	if (head == thread->tail) {
		charge_cpu_time(thread, table, slot, ran_ns);
	} else {
		struct replay replay = { .slot = slot, .span = span, .scale = wattr_clock_scale };

		/* Interrupts and the hypervisor take their time from every tag alike. */
		if (ran_ns < seen_ns)
			replay.scale = mul_u64_u64_div_u64(replay.scale, ran_ns, seen_ns + 1);
		replay_journal(thread, table, &replay, head, ran_ns);
		slot = replay.slot;
		noted_until += replay.noted;
	}
	if (wattr_counts_causes() && wattr_covers_point(thread->since, now)) {
		wattr_blame_note_run(&slot->key, noted_until, now);
		wattr_blame_end_slice(table);
	}
	return slot;
}

/* Brings the current thread's counters up to now, in mid-slice. */
void wattr_settle(struct wattr_thread *thread, u64 now)
{
	settle_slice(thread, now, false);
	thread->since = now;
	thread->flags |= WATTR_MID_SLICE;
	wattr_settle_keys(thread, current);
}

/* The same at switch-out, when the kernel's clock is right. */
void wattr_settle_last(struct wattr_thread *thread, u64 now)
{
	wattr_slot_counter(settle_slice(thread, now, true), WATTR_SWITCHES)++;
	thread->flags &= ~(WATTR_MID_SLICE | WATTR_UNSYNCED | WATTR_FIRST_HELD);
}

/* Does what a journal entry would, to a thread that has just been settled. */
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value)
{
	struct wattr_table *table = wattr_cpu_table();

	apply_entry(thread, table, wattr_thread_slot(thread, table), kind, value);
}

/* Takes all of a count's rise but for the last "later" of it. */
static u64 take_rise(u64 *charged, u64 count, u64 later)
{
	u64 rise = count - *charged;

	rise -= min(rise, later);
	*charged += rise;
	return rise;
}

/*
 * Charges the current thread's faults and I/O to the tag before those in its journal.
 * The kernel counts some bytes before their tracepoint; those are left for later.
 */
void wattr_settle_io(struct wattr_thread *thread, u64 later_read_bytes, u64 later_write_bytes)
{
	struct wattr_io io = wattr_task_io(current), *charged = &thread->io;
	struct wattr_table *table = wattr_cpu_table();
	struct wattr_slot *slot = wattr_thread_slot(thread, table);

	thread->io_sum = wattr_io_sum(io);
	if (unlikely(thread->io_epoch != READ_ONCE(wattr_io_epoch))) {
		thread->io_epoch = READ_ONCE(wattr_io_epoch);
		*charged = io;
	}
	wattr_table_count(table, slot, WATTR_READ_BYTES,
			  take_rise(&charged->read_bytes, io.read_bytes, later_read_bytes));
	wattr_table_count(table, slot, WATTR_WRITE_BYTES,
			  take_rise(&charged->write_bytes, io.write_bytes, later_write_bytes));
	wattr_table_count(table, slot, WATTR_MINOR_FAULTS,
			  take_rise(&charged->minor_faults, io.minor_faults, 0));
	wattr_table_count(table, slot, WATTR_MAJOR_FAULTS,
			  take_rise(&charged->major_faults, io.major_faults, 0));
}

/* Gives held time to the fallback.  The task is current, or NULL for a thread that is not. */
void wattr_settle_held(struct wattr_thread *thread, struct task_struct *task)
{
	struct wattr_table *table = wattr_cpu_table();
	struct wattr_slot *slot = &table->slots[WATTR_SLOT_NOBODY];

	if (!(thread->flags & WATTR_DEFERRING))
		return;
	if (task || thread->own.tag || thread->base.tag)
		slot = wattr_thread_slot(thread, table);
	table->ran_tagged = true;
	end_defer(thread, table, slot);
}

/* Takes up a new base tag or cgroup.  If a base tag is being written, its writer will interrupt. */
void wattr_settle_keys(struct wattr_thread *thread, const struct task_struct *task)
{
	unsigned int count = raw_read_seqcount(&thread->order_count);

	if (unlikely(count != thread->order_taken && !(count & 1))) {
		struct wattr_key order = thread->order;

		if (!read_seqcount_retry(&thread->order_count, count)) {
			order.worker = thread->own.worker;
			thread->base = order;
			thread->order_taken = count;
		}
	}
	thread->own.cgroup = wattr_task_cgroup(task);
	thread->base.cgroup = thread->own.cgroup;
}

/* Lets the thread fill its journal again, unless it must first come and make room. */
void wattr_settle_credit(struct wattr_thread *thread)
{
	u32 credit = wattr_table_crowded(wattr_cpu_table()) ? 0 : WATTR_JOURNAL_ENTRIES;

	if (thread->journal != &wattr_no_journal)
		WRITE_ONCE(thread->journal->limit, thread->tail + credit);
}
