// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "lock.h"
#include "sleeper.h"
#include "uapi/wattr.h"

static LIST_HEAD(sleepers);

void wattr_sleeper_add(struct wattr_sleeper *sleeper, u32 setter_uid)
{
	wattr_assert_locked();
	*sleeper = (struct wattr_sleeper){ .task = current, .setter_uid = setter_uid };
	/* At the front, where a walk that is waking sleepers does not meet it again. */
	list_add(&sleeper->link.node, &sleepers);
}

void wattr_sleeper_remove(struct wattr_sleeper *sleeper)
{
	wattr_assert_locked();
	list_del(&sleeper->link.node);
}

/* Ends early if budgets have changed since it was added.  True if a signal came. */
bool wattr_sleeper_sleep(struct wattr_sleeper *sleeper, u64 ns)
{
	ktime_t timeout = ns_to_ktime(ns);

	set_current_state(TASK_INTERRUPTIBLE);
	if (!READ_ONCE(sleeper->is_woken))
		schedule_hrtimeout_range(&timeout, current->timer_slack_ns, HRTIMER_MODE_REL);
	__set_current_state(TASK_RUNNING);
	return signal_pending(current);
}

/* Wakes those who sleep for one user's budgets, or all. */
void wattr_sleepers_wake(u32 setter_uid)
{
	struct wattr_sleeper *sleeper;
	struct wattr_link bookmark;

	wattr_lock();
	wattr_walk_start(&bookmark, &sleepers);
	while ((sleeper = wattr_walk_next(&bookmark, &sleepers, struct wattr_sleeper))) {
		if (setter_uid == WATTR_UID_ANY || sleeper->setter_uid == setter_uid) {
			WRITE_ONCE(sleeper->is_woken, true);
			wake_up_process(sleeper->task);
		}
		wattr_lock_break();
	}
	wattr_unlock();
}
