// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread's own CPU books its sleep and wait only when it next runs.  For a reader,
 * this books them up to now, and moves thread->booked_until so that the thread's
 * CPU books only the rest.
 */
#include "clock.h"
#include "fold.h"
#include "offcpu.h"
#include "params.h"
#include "thread.h"

static void book_sleep(const struct wattr_key *key, u32 flags, u64 sleep_ns,
		       struct wattr_slot *slot)
{
	struct wattr_slot rare = { *key };

	rare.key.kind = WATTR_KEY_TAGGED + WATTR_PLANE_RARE;
	static_assert((int)WATTR_THROTTLED_NS_PLANE == (int)WATTR_PLANE_RARE &&
		      (int)WATTR_IO_WAIT_NS_PLANE == (int)WATTR_PLANE_RARE);
	if (flags & WATTR_THROTTLED) {
		rare.columns[WATTR_THROTTLED_NS_COLUMN] = sleep_ns;
	} else {
		wattr_slot_counter(slot, WATTR_BLOCKED_NS) = sleep_ns;
		if (flags & WATTR_IO_SLEEP)
			rare.columns[WATTR_IO_WAIT_NS_COLUMN] = sleep_ns;
		else if (flags & WATTR_DEFERRING && wattr_counts_causes())
			wattr_fold_cause(key, WATTR_WOKEN_BY_CLIENT, NULL, sleep_ns);
	}
	wattr_fold_slot(&rare);
}

static void book_thread(struct wattr_thread *thread, struct task_struct *task, void *unused)
{
	/* Pairs with the release in wattr_note_leaving(). */
	u64 from = smp_load_acquire(&thread->booked_until), until = wattr_clock_now();
	struct wattr_slot slot = { wattr_thread_peek_key(thread, task) };
	u64 woken_at = READ_ONCE(thread->woken_at), ready_at = from;
	u32 flags = READ_ONCE(thread->flags);

	if (!from || until <= from || !slot.key.tag)
		return;
	if (READ_ONCE(thread->slept)) {
		if (woken_at > READ_ONCE(thread->left_at))
			ready_at = clamp(woken_at, from, until);
		else if (!task_is_running(task))
			ready_at = until;
		else
			return; /* woken, but no probe has said when */
	}
	/* In a defer, the wait belongs to a tag that is yet to come. */
	if (flags & WATTR_DEFERRING)
		until = ready_at;
	/* If this holds, the thread has not run since it was looked at. */
	if (until == from || cmpxchg(&thread->booked_until, from, until) != from)
		return;

	if (ready_at > from)
		book_sleep(&slot.key, flags, wattr_clock_span_ns(from, ready_at), &slot);
	wattr_slot_counter(&slot, WATTR_RUNQUEUE_NS) = wattr_clock_span_ns(ready_at, until);
	wattr_fold_slot(&slot);
}

void wattr_offcpu_book_all(void)
{
	wattr_threads_visit(book_thread, NULL);
}
