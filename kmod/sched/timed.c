// SPDX-License-Identifier: GPL-2.0-only
/*
 * The running totals of a thread that times calls.  Rows get a sleep or a wait only when the next
 * slice is settled.  A call may begin before that, so the totals get it at the switch-in.  They
 * exist only in the thread's page, and nothing in the module depends on them.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "sched.h"

static __always_inline u64 *total_of_sleep(const struct wattr_thread *thread,
					   struct wattr_off_cpu *totals)
{
	if (likely(!(thread->flags & (WATTR_THROTTLED | WATTR_IO_SLEEP))))
		return &totals->sleep_ns;
	return thread->flags & WATTR_THROTTLED ? &totals->throttled_ns : &totals->io_wait_ns;
}

/* The stamp of the wake-up matters only if the thread slept. */
static __always_inline void add_to_totals(struct wattr_thread *thread,
					  const struct task_struct *task, u64 woken_at)
{
	struct wattr_journal *page = thread->page;
	u64 from = thread->left_at, wait_ns;

	if (thread->slept && woken_at > from) {
		*total_of_sleep(thread, &page->off_cpu) += wattr_clock_span_ns(from, woken_at);
		wait_ns = wattr_clock_span_ns(woken_at, thread->since);
		page->woken_in = page->sequence + WATTR_SEQUENCE_STEP;
		page->woken_wait_us = div_u64(wait_ns, NSEC_PER_USEC);
	} else {
		wait_ns = wattr_clock_span_ns(from, thread->since);
	}
	page->off_cpu.runqueue_ns += wait_ns;
	page->sequence += WATTR_SEQUENCE_STEP;
	wattr_check_keys(thread, task);
}

/* No probe has seen the wake-up, but the kernel notes when it queued the task. */
static noinline void add_without_causes(struct wattr_thread *thread, const struct task_struct *task)
{
	u64 queued_at_ns = task->sched_info.last_queued;
	u64 wait_ns = task->sched_info.run_delay - thread->delay_ns;

	if (queued_at_ns)
		wait_ns += wattr_clock_span(queued_at_ns, local_clock());
	add_to_totals(thread, task, wattr_clock_span(wattr_clock_stamps(wait_ns), thread->since));
}

/* The end of wattr_switch_in(), for a thread that is timing a call. */
void wattr_timed_switch_in(struct wattr_thread *thread, const struct task_struct *task)
{
	if (wattr_counts_causes())
		add_to_totals(thread, task, READ_ONCE(thread->woken_at));
	else
		add_without_causes(thread, task);
}

/* Returns what the caller must give to wattr_timed_attach() or to kfree(), or NULL. */
struct wattr_culprits *wattr_culprits_new(void)
{
	struct wattr_culprits *culprits = kzalloc(sizeof(*culprits), GFP_KERNEL);

	if (culprits)
		raw_spin_lock_init(&culprits->lock);
	return culprits;
}

/*
 * Starts a new epoch in a page that is about to become the current thread's.  Returns the
 * culprits if the thread has some already, and otherwise NULL.
 */
struct wattr_culprits *wattr_timed_attach(struct wattr_thread *thread, struct wattr_journal *page,
					  struct wattr_culprits *culprits)
{
	/* Attaching the same page again leaves no gap in its totals. */
	if (page == thread->page && READ_ONCE(page->epoch))
		return culprits;
	/* Both are random, so that nothing from another thread, process or load fits them. */
	WRITE_ONCE(page->epoch, get_random_u32() | 1);
	WRITE_ONCE(page->sequence, get_random_u32() | 1);
	WRITE_ONCE(page->timed_from, 0);
	if (thread->culprits)
		return culprits;
	WRITE_ONCE(thread->culprits, culprits);
	return NULL;
}
