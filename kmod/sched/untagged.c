// SPDX-License-Identifier: GPL-2.0-only
#include <linux/threads.h>

#include "sched.h"

/* So many low bits of a stamp are left out, to make room for the pid. */
#define COARSE_SHIFT 8
/* The reason for a sleep is sampled at points that are 2^this nanoseconds apart. */
#define SLEEP_POINT_SHIFT 25

static_assert(PID_MAX_LIMIT <= 1 << WATTR_PID_BITS);

u64 wattr_early_wake_ups[WATTR_EARLY_WAKE_UPS];
DEFINE_PER_CPU_ALIGNED(struct wattr_arrival, wattr_arrival);
DEFINE_PER_CPU_ALIGNED(u64, wattr_clock_lag_ns);

static u64 dumped_at_ns __read_mostly;
/*
 * What turns a stamp's nanoseconds into local_clock(), which costs far more to read.  If it is
 * wrong, a sleep seems long or negative, and so takes the slow path, which sets it again.
 */
static DEFINE_PER_CPU(u64, stamp_offset_ns);

/* How far a value has risen above the one that is stored in a word. */
static u64 rise_since(u64 word, u64 value)
{
	return ((value << WATTR_PID_BITS) - (word & GENMASK(63, WATTR_PID_BITS))) >> WATTR_PID_BITS;
}

static u64 bound_wait(const struct task_struct *task, u64 until, u64 wait_ns)
{
	u64 word = wattr_early_wake_up(task, wait_ns), stamps;

	if (!word)
		return wait_ns;
	stamps = (rise_since(word, until >> COARSE_SHIFT) + 1) << COARSE_SHIFT;
	return min(wait_ns, wattr_clock_ns(stamps, wattr_clock_scale));
}

/* Returns the slot of the current task's command. */
struct wattr_slot *wattr_untagged_slot(struct wattr_table *table, u32 cgroup)
{
	struct wattr_key key;

	if (!wattr_counts_untagged())
		return &table->slots[WATTR_SLOT_NOBODY];
	key = wattr_task_key(current, cgroup);
	/* An interrupt can come in the middle of a renaming, before the last byte is cleared. */
	key.kind = 0;
	if (unlikely(wattr_key_is_empty(&key)))
		return &table->slots[WATTR_SLOT_NOBODY];
	return wattr_table_slot(table, &key);
}

/* A slice that a reader has charged keeps that key, even if its task has another uid by now. */
static struct wattr_slot *slot_of_slice(struct wattr_table *table,
					const struct wattr_untagged_slice *slice)
{
	const struct wattr_remote_slice *remote = this_cpu_ptr(&wattr_cpu.remote);

	/* Pairs with the release in charge_isolated_slice(). */
	if (unlikely(smp_load_acquire(&remote->since) == slice->since))
		return wattr_table_slot(table, &remote->key);
	return wattr_untagged_slot(table, slice->cgroup);
}

/* Charges the current task's slice so far, and the wait before it. */
static __always_inline void charge_slice(u64 ran_ns, u64 now, bool is_switch)
{
	struct wattr_untagged_slice *slice = this_cpu_ptr(&wattr_cpu.untagged);
	struct wattr_slot *slot = slot_of_slice(wattr_cpu_table(), slice);
	u64 wait_ns =
		bound_wait(current, slice->since, current->sched_info.run_delay - slice->delay_ns);

	wattr_slot_counter(slot, WATTR_CPU_NS) += ran_ns;
	wattr_slot_counter(slot, WATTR_RUNQUEUE_NS) += wait_ns;
	wattr_slot_counter(slot, WATTR_SWITCHES) += is_switch;
	if (wattr_counts_causes() && wattr_slice_has_point(wait_ns, slice->since, now))
		wattr_blame_untagged(slot, wait_ns, now, is_switch);
	if (wattr_counts_causes() && unlikely(wattr_untagged_has_io(current)) &&
	    slice->io.minor_faults != U64_MAX)
		wattr_charge_io(slot, &slice->io, 0, 0);
	if (!is_switch)
		slice->estimated = slot->key;
	slice->charged_ns += ran_ns;
	slice->delay_ns = current->sched_info.run_delay;
}

void wattr_untagged_switch_out(u64 now)
{
	struct wattr_untagged_slice *slice = this_cpu_ptr(&wattr_cpu.untagged);
	s64 ran_ns = current->se.sum_exec_runtime - slice->charged_ns;

	if (slice->task != current)
		return;
	/* The task is not tracked, so no later slice can repay an estimate that was too high. */
	if (ran_ns < 0)
		wattr_refund_here(&slice->estimated, -ran_ns);
	charge_slice(max_t(s64, ran_ns, 0), now, true);
	wattr_remember_delay(__this_cpu_read(wattr_cpu.delays), current);
	wattr_note_clock_lag(current);
	WRITE_ONCE(slice->task, NULL);
}

/* Charges the current task's time up to now, within a slice, where the kernel's clock is stale. */
void wattr_untagged_settle(u64 now)
{
	struct wattr_untagged_slice *slice = this_cpu_ptr(&wattr_cpu.untagged);
	u64 runtime_ns = current->se.sum_exec_runtime, guess_ns;

	if (slice->task != current)
		return;
	guess_ns = slice->charged_ns + wattr_clock_span_ns(slice->since, now);
	guess_ns -= min(guess_ns, wattr_take_interrupt_ns());
	guess_ns = clamp(guess_ns, runtime_ns, runtime_ns + wattr_clock_max_lag_ns());
	charge_slice(max_t(s64, guess_ns - slice->charged_ns, 0), now, false);
	WRITE_ONCE(slice->since, now);
	WRITE_ONCE(slice->cgroup, wattr_task_cgroup(current));
	if (wattr_counts_causes())
		slice->io = wattr_task_io(current);
}

void wattr_untagged_note_dump(void)
{
	WRITE_ONCE(dumped_at_ns, local_clock());
}

static __always_inline void note_arrival(const struct task_struct *task, int cpu, u64 now_ns)
{
	struct wattr_arrival *arrival = per_cpu_ptr(&wattr_arrival, cpu);

	WRITE_ONCE(arrival->woken_at_ns, now_ns);
	WRITE_ONCE(arrival->task, task);
}

static __always_inline bool has_sleep_point(u64 sleep_ns, u64 now_ns)
{
	return ((now_ns - sleep_ns) ^ now_ns) >> SLEEP_POINT_SHIFT;
}

static noinline void wake_slowly(struct task_struct *task)
{
	struct wattr_key key = wattr_task_key(task, wattr_task_cgroup(task));
	u64 now = wattr_clock_now(), now_ns = local_clock(), sampled_ns = 0;
	u64 sleep_ns = wattr_untagged_off_cpu_ns(task, now_ns);
	struct wattr_slot *slot;

	__this_cpu_write(stamp_offset_ns, now_ns - wattr_clock_ns(now, wattr_clock_scale));
	if (task_cpu(task) != smp_processor_id())
		note_arrival(task, task_cpu(task), now_ns);
	if (task->sched_info.last_queued)
		WRITE_ONCE(wattr_early_wake_ups[(u32)task->pid % WATTR_EARLY_WAKE_UPS],
			   now >> COARSE_SHIFT << WATTR_PID_BITS | task->pid);
	/* Days of sleep must not land in one interval. */
	if (sleep_ns > WATTR_WHOLE_SLEEP_NS)
		sleep_ns = min(sleep_ns, max(wattr_clock_span(READ_ONCE(dumped_at_ns), now_ns),
					     WATTR_WHOLE_SLEEP_NS));
	if (has_sleep_point(sleep_ns, now_ns))
		sampled_ns = max(sleep_ns, 1ULL << SLEEP_POINT_SHIFT);
	/* The task may be in the middle of a renaming. */
	key.kind = 0;
	if (unlikely(wattr_key_is_empty(&key)))
		return;
	slot = wattr_table_slot(wattr_cpu_table(), &key);
	wattr_slot_counter(slot, WATTR_BLOCKED_NS) += sleep_ns;
	if (sampled_ns || task->in_iowait || wattr_has_submitted_io(task))
		wattr_sleep_end_untagged(task, slot, sleep_ns, sampled_ns);
}

/* Charges the sleep of a task that is not tracked.  Its waker holds its pi_lock. */
void wattr_untagged_wake(struct task_struct *task)
{
	struct wattr_slot *slot;
	u64 now_ns, sleep_ns;

	/* Only a task that wakes itself may have interrupts on. */
	if (unlikely(wattr_task_is_on_cpu(task)))
		return;
	if (!wattr_clock_shared())
		return wake_slowly(task);
	now_ns = wattr_clock_ns(wattr_counter_read(), wattr_clock_scale) +
		 __this_cpu_read(stamp_offset_ns);
	sleep_ns = wattr_untagged_off_cpu_ns(task, now_ns);
	if (unlikely(!sleep_ns || has_sleep_point(sleep_ns, now_ns) || task->in_iowait ||
		     task->sched_info.last_queued || wattr_has_submitted_io(task)))
		return wake_slowly(task);
	slot = wattr_untagged_guess_slot(task, wattr_task_cgroup(task));
	if (unlikely(!slot || slot->key.kind))
		return wake_slowly(task);
	wattr_slot_counter(slot, WATTR_BLOCKED_NS) += sleep_ns;
	if (task_cpu(task) != smp_processor_id())
		note_arrival(task, task_cpu(task), now_ns);
}

/* A task that is not tracked is being moved.  If it is waiting, its run queue is locked. */
void wattr_untagged_migrate(struct task_struct *task, int to_cpu)
{
	const u64 *delays = per_cpu(wattr_cpu, task_cpu(task)).delays;
	u64 word, wait_ns = task->sched_info.run_delay;
	struct wattr_key key;

	if (READ_ONCE(per_cpu(wattr_arrival, task_cpu(task)).task) == task)
		WRITE_ONCE(per_cpu(wattr_arrival, task_cpu(task)).task, NULL);
	if (wattr_counts_causes() && wattr_task_state(task) == TASK_WAKING)
		note_arrival(task, to_cpu, local_clock());

	/* A task can have slept on a CPU that has been offline since before the module. */
	word = delays ? READ_ONCE(delays[(u32)task->pid % WATTR_REMEMBERED_DELAYS]) : 0;
	wattr_remember_delay(per_cpu(wattr_cpu, to_cpu).delays, task);
	if (!delays || !wattr_task_is_waiting(task))
		return;

	/*
	 * A task that has never run had a delay of 0.  For any other, the stored word must be
	 * its own.
	 */
	if (wattr_is_word_of(word, task) && rise_since(word, wait_ns) <= wait_ns)
		wait_ns = bound_wait(task, wattr_clock_now(), rise_since(word, wait_ns));
	else if (task->sched_info.pcount)
		return;

	key = wattr_task_key(task, wattr_task_cgroup(task));
	wattr_slot_counter(wattr_table_slot(wattr_cpu_table(), &key), WATTR_RUNQUEUE_NS) += wait_ns;
	if (wattr_counts_causes())
		wattr_blame_departure(task_cpu(task), &key, wait_ns, NULL);
}
