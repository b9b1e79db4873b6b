/* SPDX-License-Identifier: GPL-2.0-only */
/* Threads that are asleep for a budget, and whom a change of budgets must wake. */
#ifndef WATTR_SLEEPER_H
#define WATTR_SLEEPER_H

#include "walk.h"

struct wattr_sleeper {
	struct wattr_link link;
	struct task_struct *task;
	u32 setter_uid; /* of the budget that it sleeps for; WATTR_UID_ANY for an administrator */
	bool is_woken;
};

/* Under the core lock.  The current thread is added in the same step in which it asked. */
void wattr_sleeper_add(struct wattr_sleeper *sleeper, u32 setter_uid);
void wattr_sleeper_remove(struct wattr_sleeper *sleeper);

bool wattr_sleeper_sleep(struct wattr_sleeper *sleeper, u64 ns);
void wattr_sleepers_wake(u32 setter_uid);

#endif
