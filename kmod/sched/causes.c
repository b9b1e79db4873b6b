// SPDX-License-Identifier: GPL-2.0-only
#include <linux/blk_types.h>

#include "sched.h"

/*
 * Finds the key that the current task is working under, which in a defer is the fallback.
 * Returns false if the task is not counted.
 */
bool wattr_peek_current_key(struct wattr_key *key, bool *is_deferring)
{
	/* wattr_cpu.running may be the next thread: see wattr_thread_is_current(). */
	const struct wattr_thread *thread = wattr_thread_find(current);
	u32 head, count;

	*is_deferring = thread && thread->flags & WATTR_DEFERRING;
	if (thread) {
		*key = thread->own;
		head = READ_ONCE(thread->journal->head);
		for (count = min_t(u32, head - thread->tail, WATTR_JOURNAL_ENTRIES); count;
		     count--) {
			const struct wattr_entry *entry =
				&thread->journal->entries[--head % WATTR_JOURNAL_ENTRIES];
			unsigned int kind = READ_ONCE(entry->stamp) & WATTR_ENTRY_KIND_MASK;

			if (kind == WATTR_ENTRY_SET || kind == WATTR_ENTRY_DEFER) {
				key->tag = READ_ONCE(entry->value);
				*is_deferring = kind == WATTR_ENTRY_DEFER;
				break;
			}
		}
		if (!key->tag)
			*key = thread->base;
		if (key->tag)
			return true;
	}
	*key = wattr_task_key(current, wattr_task_cgroup(current));
	/* An interrupt can come in the middle of a renaming, before the last byte is cleared. */
	key->kind = 0;
	return wattr_counts_untagged() && current->pid;
}

static noinline void note_wake_up(struct wattr_thread *thread, struct task_struct *task)
{
	u64 now = wattr_clock_now();

	WRITE_ONCE(thread->woken_at, now);
	/* Any other task is woken under its pi_lock, with interrupts off. */
	if (task != current)
		wattr_sleep_end_tracked(thread, task, now);
}

/* Runs in the waker's context.  Most wake-ups make no call here. */
void wattr_probe_waking(void *unused, struct task_struct *task)
{
	struct wattr_thread *thread = wattr_thread_find(task);
	u64 now;

	if (!thread) {
		if (wattr_counts_untagged())
			wattr_untagged_wake(task);
		return;
	}
	now = wattr_counter_read();
	if (static_branch_likely(&wattr_clock_counts) &&
	    likely(READ_ONCE(thread->flags) & WATTR_SLEEP_IS_EXPLAINED ||
		   (!wattr_has_point(READ_ONCE(thread->left_at), now) && !task->in_iowait)))
		WRITE_ONCE(thread->woken_at, now);
	else
		note_wake_up(thread, task);
}

/* The wait itself is charged when the thread next runs, but only its old CPU knows the culprits. */
static void migrate_tracked(struct wattr_thread *thread, struct task_struct *task)
{
	u64 delay_ns = task->sched_info.run_delay, woken_at = READ_ONCE(thread->woken_at);
	u64 wait_ns = delay_ns - max(thread->delay_ns, thread->blamed_delay_ns);
	struct wattr_key key;

	if (!wattr_counts_causes() || !wattr_task_is_waiting(task))
		return;
	WRITE_ONCE(thread->blamed_delay_ns, delay_ns);
	if (thread->slept && woken_at > thread->left_at)
		wait_ns = min(wait_ns, wattr_clock_span_ns(woken_at, wattr_clock_now()));
	key = wattr_thread_peek_work(thread, task);
	if (!wattr_key_is_empty(&key))
		wattr_blame_departure(task_cpu(task), &key, wait_ns, thread);
}

/* Runs with interrupts off. */
void wattr_probe_migrate(void *unused, struct task_struct *task, int to_cpu)
{
	struct wattr_thread *thread;

	if (task_cpu(task) == to_cpu)
		return;
	thread = wattr_thread_find(task);
	if (thread)
		migrate_tracked(thread, task);
	else if (wattr_counts_untagged())
		wattr_untagged_migrate(task, to_cpu);
}

/*
 * Faults and I/O carry no stamps.  But a thread cannot change its tag inside the
 * kernel, so it is enough to replay its journal whenever its counts are to move.
 */
static noinline void replay_before_io(u64 counted_read_bytes, u64 counted_write_bytes)
{
	struct wattr_thread *thread;
	unsigned long flags;

	if (!in_task())
		return;
	local_irq_save(flags);
	thread = __this_cpu_read(wattr_cpu.running);
	if (thread && wattr_thread_is_current(thread)) {
		wattr_settle_io(thread, counted_read_bytes, counted_write_bytes);
		wattr_settle(thread, wattr_clock_now());
		if (counted_read_bytes || counted_write_bytes)
			wattr_settle_io(thread, 0, 0);
	}
	local_irq_restore(flags);
}

static __always_inline bool has_unreplayed_entries(void)
{
	const struct wattr_thread *thread;
	bool has_entries;

	/* The newest kernels can preempt a probe, and the thread could then be freed. */
	preempt_disable_notrace();
	thread = __this_cpu_read(wattr_cpu.running);
	has_entries =
		thread && READ_ONCE(READ_ONCE(thread->journal)->head) != READ_ONCE(thread->tail);
	preempt_enable_notrace();
	return has_entries;
}

/* The kernel counts a fault after this. */
void wattr_probe_fault(void *unused, unsigned long address, struct pt_regs *registers,
		       unsigned long error_code)
{
	if (has_unreplayed_entries())
		replay_before_io(0, 0);
}

/* The kernel counts a buffered write after this. */
void wattr_probe_dirty(void *unused, struct wattr_dirty_page *page, struct address_space *mapping)
{
	if (has_unreplayed_entries())
		replay_before_io(0, 0);
}

/* The kernel counts a read or a direct write before this, and writeback when it was dirtied. */
void wattr_probe_bio(void *unused, WATTR_BIO_ARGUMENTS(bio))
{
	u64 bytes = bio->bi_iter.bi_size;

	if (in_task())
		WRITE_ONCE(wattr_submitted_io_at_of(current), jiffies);
	if (!has_unreplayed_entries())
		return;
	if (bio_op(bio) == REQ_OP_READ)
		replay_before_io(bytes, 0);
	else if (bio_op(bio) == REQ_OP_WRITE && bio->bi_opf & REQ_IDLE)
		replay_before_io(0, bytes);
}
