// SPDX-License-Identifier: GPL-2.0-only
/* The requests about another thread's present sleep. */
#include <linux/capability.h>
#include <linux/pid.h>

#include "ioctl.h"

/* Under RCU, which also keeps the task's struct wattr_thread. */
static struct task_struct *find_task(pid_t tid)
{
	return pid_task(find_vpid(tid), PIDTYPE_PID);
}

int wattr_read_sleep(struct wattr_sleep *request)
{
	bool sees_all = perfmon_capable();
	struct task_struct *task;
	int err = -ESRCH;

	if (request->reserved)
		return -EINVAL;
	if (!wattr_counts_causes())
		return -ESHUTDOWN;
	rcu_read_lock();
	task = find_task(request->tid);
	if (task && (sees_all || uid_eq(task_euid(task), current_euid()))) {
		wattr_sleep_read(task, request);
		err = 0;
	}
	rcu_read_unlock();
	return err;
}

int wattr_blame_holder(const struct wattr_holder *request)
{
	u32 uid = wattr_tagging_uid();
	struct task_struct *task;
	int err = -ESRCH;

	if (request->reserved)
		return -EINVAL;
	if (!wattr_counts_causes())
		return -ESHUTDOWN;
	rcu_read_lock();
	task = find_task(request->tid);
	if (task)
		err = wattr_sleep_blame_holder(task, uid, request->tag);
	rcu_read_unlock();
	return err;
}
