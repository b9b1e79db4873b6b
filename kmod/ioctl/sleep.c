// SPDX-License-Identifier: GPL-2.0-only
/* The requests about another thread's present sleep. */
#include <linux/capability.h>
#include <linux/pid.h>

#include "ioctl.h"

/* Under RCU, which also keeps the task's struct wattr_thread.  It may return an error pointer. */
static struct task_struct *find_task(pid_t tid, u32 reserved)
{
	if (reserved)
		return ERR_PTR(-EINVAL);
	if (!wattr_counts_causes())
		return ERR_PTR(-ESHUTDOWN);
	return pid_task(find_vpid(tid), PIDTYPE_PID) ?: ERR_PTR(-ESRCH);
}

int wattr_read_sleep(struct wattr_sleep *request)
{
	bool sees_all = perfmon_capable();
	struct task_struct *task;

	rcu_read_lock();
	task = find_task(request->tid, request->reserved);
	if (!IS_ERR(task) && !sees_all && !uid_eq(task_euid(task), current_euid()))
		task = ERR_PTR(-ESRCH);
	if (!IS_ERR(task))
		wattr_sleep_read(task, request);
	rcu_read_unlock();
	return PTR_ERR_OR_ZERO(task);
}

int wattr_blame_holder(const struct wattr_holder *request)
{
	u32 uid = wattr_tagging_uid();
	struct task_struct *task;
	int err;

	rcu_read_lock();
	task = find_task(request->tid, request->reserved);
	err = PTR_ERR_OR_ZERO(task) ?: wattr_sleep_blame_holder(task, uid, request->tag);
	rcu_read_unlock();
	return err;
}
