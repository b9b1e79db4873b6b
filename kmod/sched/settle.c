// SPDX-License-Identifier: GPL-2.0-only
/*
 * To settle a thread is to charge its time so far to its tags.
 *
 * The kernel's own clock says how long a thread ran, and stamps only divide that among its tags.
 * The clock is right at a switch-out and stale before it.  So within a slice the time is
 * estimated, and the error is corrected at the slice's end.
 */
#include "sched.h"

/* Up to this many entries need none of the fast loops of replay.c. */
#define FEW_ENTRIES 6

struct wattr_journal wattr_no_journal;
unsigned int wattr_io_epoch;

/* Estimates the thread's clock within a slice.  By the stamps, it has run for seen_ns more. */
static u64 estimate_runtime(const struct wattr_thread *thread, u64 runtime_ns, u64 seen_ns)
{
	u64 guess_ns = thread->charged_ns + seen_ns;

	/*
	 * If the clock has moved since it was last read, it lags by no more than the time since
	 * then.
	 */
	if (!(thread->flags & WATTR_MID_SLICE) || runtime_ns != thread->runtime_ns)
		guess_ns = min(guess_ns, runtime_ns + min(seen_ns, wattr_clock_max_lag_ns()));
	return max(guess_ns, runtime_ns);
}

/* How much to charge now.  An overestimate stays in charged_ns until the clock catches up. */
static __always_inline u64 take_runtime(struct wattr_thread *thread, u64 seen_ns, bool last)
{
	u64 runtime_ns = current->se.sum_exec_runtime;
	u64 interrupt_ns = wattr_take_interrupt_ns();
	u64 due_ns = runtime_ns, ran_ns;

	seen_ns -= min(seen_ns, interrupt_ns);
	if (unlikely(thread->flags & WATTR_UNSYNCED)) {
		thread->charged_ns = runtime_ns;
		return seen_ns;
	}
	if (!last) {
		due_ns = estimate_runtime(thread, runtime_ns, seen_ns);
		thread->runtime_ns = runtime_ns;
	}
	ran_ns = max_t(s64, due_ns - thread->charged_ns, 0);
	thread->charged_ns += ran_ns;
	return ran_ns;
}

/* A sleep in a defer is a wait for a client.  Once it has a sample, adding beats sampling. */
static __always_inline void blame_client(struct wattr_table *table, const struct wattr_slot *slot,
					 u64 from, u64 sleep_ns)
{
	u32 victim = slot - table->slots;
	struct wattr_sample *sample =
		wattr_table_sample_in(table, victim, victim, WATTR_WOKEN_BY_CLIENT);

	if (likely(sample))
		sample->ns += sleep_ns;
	else if (wattr_has_point(from, from + wattr_clock_stamps(sleep_ns)))
		wattr_table_sample(
			table, slot, WATTR_WOKEN_BY_CLIENT, NULL,
			max(sleep_ns, wattr_clock_ns(wattr_point_stamps, wattr_clock_scale)));
}

static __always_inline void charge_sleep(struct wattr_thread *thread, struct wattr_table *table,
					 struct wattr_slot *slot, u64 from, u64 sleep_ns)
{
	if (unlikely(thread->flags & WATTR_THROTTLED)) {
		wattr_table_count(table, slot, WATTR_THROTTLED_NS, sleep_ns);
		return;
	}
	wattr_slot_counter(slot, WATTR_BLOCKED_NS) += sleep_ns;
	if (unlikely(thread->flags & WATTR_IO_SLEEP))
		wattr_table_count(table, slot, WATTR_IO_WAIT_NS, sleep_ns);
	else if (thread->flags & WATTR_DEFERRING && wattr_counts_causes())
		blame_client(table, slot, from, sleep_ns);
}

/*
 * A server's slice begins in a defer, which its first entry soon ends by setting a request's tag.
 * All the time until then is due to that tag.  So this applies the entry as of the switch-in, and
 * nothing need be held.  Returns the slot that is then in force.
 */
static __always_inline struct wattr_slot *
end_defer_at_once(struct wattr_thread *thread, struct wattr_table *table, struct wattr_slot *slot)
{
	const struct wattr_entry *entry =
		&thread->journal->entries[thread->tail % WATTR_JOURNAL_ENTRIES];
	u64 stamp = READ_ONCE(entry->stamp), tag = READ_ONCE(entry->value);

	static_assert(WATTR_ENTRY_SET == 0);
	if (unlikely(stamp & WATTR_ENTRY_KIND_MASK || !tag ||
		     stamp - thread->since > wattr_point_stamps ||
		     thread->held_cpu_ns > WATTR_MAX_HELD_NS / 2))
		return slot;
	thread->tail++;
	thread->own.tag = tag;
	slot = wattr_table_slot(table, &thread->own);
	wattr_slot_counter(slot, WATTR_SETS)++;
	wattr_end_defer(thread, table, slot);
	return slot;
}

/* Corrects run_delay by the stamp of the wake-up. */
static __always_inline u64 wait_since_wake_up(const struct wattr_thread *thread, u64 wait_ns,
					      u64 missed_ns)
{
	u64 woken_at = READ_ONCE(thread->woken_at), ready_ns;

	if (!wattr_counts_causes() || woken_at <= thread->left_at)
		return wait_ns;
	ready_ns = wattr_clock_span_ns(woken_at, thread->since);
	if (ready_ns > wait_ns + missed_ns + WATTR_PROMPT_WAKE_NS)
		return ready_ns - missed_ns;
	return min(wait_ns, ready_ns);
}

/*
 * Charges the time off the CPU before this slice to the tag that the thread had then.  In a defer,
 * the wait belongs to the next tag.  Returns the slot of the slice's first work.
 */
static __always_inline struct wattr_slot *charge_time_off_cpu(struct wattr_thread *thread,
							      struct wattr_table *table,
							      struct wattr_slot *slot, u32 head,
							      u64 now, u64 missed_ns, bool last)
{
	u64 delay_ns = current->sched_info.run_delay, wait_ns = delay_ns - thread->delay_ns;
	u64 from = thread->left_at, due_wait_ns;

	if (thread->slept && unlikely(!wattr_wait_is_plain(thread, wait_ns)))
		wait_ns = wait_since_wake_up(thread, wait_ns, missed_ns);
	due_wait_ns = wait_ns;
	/* A reader has charged the start of the time off the CPU, and the wait is at its end. */
	if (unlikely(thread->flags & WATTR_PRECHARGED)) {
		from = thread->precharged_until;
		due_wait_ns = min(wait_ns, wattr_clock_span_ns(from, thread->since));
	}
	if (thread->slept) {
		s64 off_ns = wattr_clock_span_ns(from, thread->since);

		charge_sleep(thread, table, slot, from,
			     wattr_settle_sleep(off_ns, missed_ns, due_wait_ns));
	}
	thread->flags &= ~(WATTR_IO_SLEEP | WATTR_PRECHARGED);

	if (thread->flags & WATTR_DEFERRING && head != thread->tail)
		slot = end_defer_at_once(thread, table, slot);
	if (unlikely(thread->flags & WATTR_DEFERRING) && thread->held_cpu_ns < WATTR_MAX_HELD_NS)
		thread->held_wait_ns += due_wait_ns;
	else
		wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += due_wait_ns;

	/* Blame only the part of the wait that was on this CPU, and after the last switch-out. */
	if (wattr_counts_causes() && unlikely(wattr_slice_has_point(wait_ns, thread->since, now))) {
		table->witness = wattr_witness_of(thread, true);
		if (READ_ONCE(thread->blamed_delay_ns) > thread->delay_ns)
			wait_ns = min(wait_ns, delay_ns - READ_ONCE(thread->blamed_delay_ns));
		wattr_blame_wait(table, slot, thread->since,
				 min(wait_ns, wattr_clock_span_ns(thread->left_at, thread->since)),
				 last);
		table->witness.culprits = NULL;
	}
	thread->delay_ns = delay_ns;
	return slot;
}

static __always_inline void note_run(const struct wattr_slot *slot, u64 from, u64 until)
{
	if (wattr_counts_causes() && unlikely(wattr_has_point(from, until)))
		wattr_blame_note_run(&slot->key, from, until);
}

/* The tag that a thread had when it was last settled.  A server returns to it after each request. */
struct known_tag {
	u64 tag;
	struct wattr_slot *slot;
};

/*
 * Divides cpu_ns among the journal's entries up to head.  It must not exceed seen_ns, which is
 * the time by the stamps.  Takes the slot before those entries, and returns the slot after them.
 *
 * Userspace can write anything to the journal.  So each field is read once, and no value in it
 * can change the sum that is charged.
 */
static __always_inline struct wattr_slot *replay(struct wattr_thread *thread,
						 struct wattr_table *table, struct wattr_slot *slot,
						 struct known_tag known, u32 head, u64 cpu_ns,
						 u64 seen_ns, u64 now)
{
	u64 scale = wattr_clock_scale, at = thread->since;
	u32 tail = thread->tail;

	/* Interrupts and the hypervisor take their time from every tag alike. */
	if (cpu_ns < seen_ns && head != tail)
		scale = mul_u64_u64_div_u64(scale, cpu_ns, seen_ns + 1);
	if (unlikely(head - tail > FEW_ENTRIES || now < at)) {
		slot = wattr_replay_many(thread, table, slot, head, scale, now);
		cpu_ns -= table->replay.spent_ns;
		tail = head;
		at = now;
	}
	thread->tail = head;
	while (tail != head) {
		const struct wattr_entry *entry =
			&thread->journal->entries[tail++ % WATTR_JOURNAL_ENTRIES];
		u64 stamp = READ_ONCE(entry->stamp), value = READ_ONCE(entry->value), ns;
		unsigned int kind = stamp & WATTR_ENTRY_KIND_MASK;
		struct wattr_slot *next = known.slot;

		/* Calls and units take no time of their own. */
		if (kind == WATTR_ENTRY_CALL || kind == WATTR_ENTRY_SPEND) {
			wattr_apply_entry(thread, table, slot, kind, value);
			continue;
		}
		stamp = clamp(stamp, at, now);
		ns = wattr_clock_ns(stamp - at, scale);
		cpu_ns -= ns;
		wattr_charge_cpu_time(thread, table, slot, ns);
		note_run(slot, at, stamp);
		at = stamp;

		thread->own.tag = value;
		if (value != known.tag)
			next = wattr_thread_slot(thread, table);
		wattr_change_slot(thread, table, slot, next, kind);
		slot = next;
	}
	wattr_charge_cpu_time(thread, table, slot, cpu_ns);
	note_run(slot, at, now);
	return slot;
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
	struct wattr_slot *slot = thread->slot;
	u32 head = READ_ONCE(thread->journal->head);
	bool has_entries = head != thread->tail;
	struct known_tag known;
	u64 seen_ns, ran_ns, missed_ns;

	lockdep_assert_irqs_disabled();
	if (thread->slot_epoch != table->epoch) {
		slot = wattr_thread_slot(thread, table);
		thread->slot_epoch = table->epoch;
		table->ran_tagged = true;
	}
	known = (struct known_tag){ thread->own.tag, slot };
	if (wattr_counts_causes() &&
	    unlikely(wattr_io_sum(wattr_task_io(current)) != thread->io_sum))
		wattr_settle_io(thread, 0, 0);

	seen_ns = wattr_clock_span_ns(thread->since, now);
	ran_ns = take_runtime(thread, seen_ns, last);
	missed_ns = max_t(s64, ran_ns - seen_ns, 0);
	if (!(thread->flags & WATTR_MID_SLICE)) {
		slot = charge_time_off_cpu(thread, table, slot, head, now, missed_ns, last);
		if (!last)
			thread->first = slot->key;
		if (!last && thread->flags & WATTR_DEFERRING)
			thread->flags |= WATTR_FIRST_HELD;
	}

	/*
	 * The clock starts before the switch-in, so the time that the stamps missed is the first
	 * tag's.
	 */
	if (!(thread->flags & WATTR_MID_SLICE) || thread->flags & WATTR_FIRST_HELD)
		wattr_charge_cpu_time(thread, table, slot, missed_ns);
	else if (missed_ns && !wattr_key_is_empty(&thread->first))
		wattr_cpu_ns_of(wattr_table_slot(table, &thread->first)) += missed_ns;

	slot = replay(thread, table, slot, known, head, ran_ns - missed_ns, seen_ns, now);
	if (has_entries)
		wattr_settle_credit(thread);
	if (wattr_counts_causes() && unlikely(wattr_has_point(thread->since, now)))
		wattr_blame_end_slice(table);
	thread->slot = slot;
	return slot;
}

/* Charges the current thread's time up to now, within a slice. */
void wattr_settle(struct wattr_thread *thread, u64 now)
{
	settle_slice(thread, now, false);
	thread->since = now;
	thread->flags |= WATTR_MID_SLICE;
	wattr_settle_keys(thread, current);
}

/* The same at switch-out, when the kernel's clock is right. */
void wattr_settle_last(struct wattr_thread *thread, u64 now, bool slept)
{
	wattr_slot_counter(settle_slice(thread, now, true), WATTR_SWITCHES)++;
	thread->flags &= ~(WATTR_MID_SLICE | WATTR_UNSYNCED | WATTR_FIRST_HELD);
	wattr_note_leaving(thread, current, now, slept);
}

/* Does what a journal entry would, to a thread that has just been settled. */
void wattr_settle_entry(struct wattr_thread *thread, unsigned int kind, u64 value)
{
	struct wattr_table *table = wattr_cpu_table();

	wattr_apply_entry(thread, table, wattr_thread_slot(thread, table), kind, value);
}

/* Returns how far a count has risen since it was charged, less the part that is left for later. */
static u64 take_rise(u64 *charged, u64 count, u64 later)
{
	u64 rise = count - *charged;

	rise -= min(rise, later);
	*charged += rise;
	return rise;
}

/*
 * Charges a slot with the current task's faults and I/O beyond those that have been charged.
 * The kernel counts some bytes before their tracepoint; those are left for later.
 */
void wattr_charge_io(struct wattr_slot *slot, struct wattr_io *charged, u64 later_read_bytes,
		     u64 later_write_bytes)
{
	struct wattr_table *table = wattr_cpu_table();
	struct wattr_io io = wattr_task_io(current);

	wattr_table_count(table, slot, WATTR_READ_BYTES,
			  take_rise(&charged->read_bytes, io.read_bytes, later_read_bytes));
	wattr_table_count(table, slot, WATTR_WRITE_BYTES,
			  take_rise(&charged->write_bytes, io.write_bytes, later_write_bytes));
	wattr_table_count(table, slot, WATTR_MINOR_FAULTS,
			  take_rise(&charged->minor_faults, io.minor_faults, 0));
	wattr_table_count(table, slot, WATTR_MAJOR_FAULTS,
			  take_rise(&charged->major_faults, io.major_faults, 0));
}

/* The same for a tracked thread, and the tag before those in its journal. */
void wattr_settle_io(struct wattr_thread *thread, u64 later_read_bytes, u64 later_write_bytes)
{
	struct wattr_io io = wattr_task_io(current);

	thread->io_sum = wattr_io_sum(io);
	if (unlikely(thread->io_epoch != READ_ONCE(wattr_io_epoch))) {
		thread->io_epoch = READ_ONCE(wattr_io_epoch);
		thread->io = io;
	}
	wattr_charge_io(wattr_thread_slot(thread, wattr_cpu_table()), &thread->io, later_read_bytes,
			later_write_bytes);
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
	wattr_end_defer(thread, table, slot);
}

/*
 * Takes up a new base tag or cgroup.  If a base tag is just being written, it is left for now:
 * its writer will interrupt this CPU afterwards.
 */
void wattr_settle_keys(struct wattr_thread *thread, const struct task_struct *task)
{
	unsigned int count = raw_read_seqcount(&thread->base_count);

	if (unlikely(count != thread->base_taken && !(count & 1))) {
		struct wattr_key base = thread->requested_base;

		if (!read_seqcount_retry(&thread->base_count, count)) {
			base.worker = thread->own.worker;
			base.is_exempt = thread->own.is_exempt;
			thread->base = base;
			thread->base_taken = count;
		}
	}
	/*
	 * The cached slot is dropped, since the thread may now change its tag, name or worker
	 * id.
	 */
	thread->slot_epoch = 0;
	/* Pairs with the release in probe_cgroup_attach(). */
	thread->cgroup_moves = smp_load_acquire(&wattr_cgroup_moves);
	thread->own.cgroup = wattr_task_cgroup(task);
	thread->base.cgroup = thread->own.cgroup;
}
