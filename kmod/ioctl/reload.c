// SPDX-License-Identifier: GPL-2.0-only
/* Handing threads and memory pages from one load of the module to the next. */
#include <linux/capability.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "ioctl.h"

/* It is a time, so that a reload which is killed keeps nobody out for ever. */
static unsigned int restore_ms;
module_param(restore_ms, uint, 0644);
MODULE_PARM_DESC(restore_ms, "For a reload: give out no handles for so long after the load");

static u64 loaded_at_ns;

int wattr_reload_init(void)
{
	loaded_at_ns = ktime_get_ns();
	return 0;
}

bool wattr_reload_is_restoring(void)
{
	return ktime_get_ns() - loaded_at_ns < (u64)READ_ONCE(restore_ms) * NSEC_PER_MSEC;
}

static void save_thread(struct wattr_thread *thread, struct task_struct *task, void *records)
{
	struct wattr_saved_thread *saved =
		wattr_records_save(records, WATTR_RECORD_SAVED_THREAD, sizeof(*saved));
	struct wattr_key base = wattr_key_peek(&thread->requested_base);
	struct wattr_key own = wattr_key_peek(&thread->own);

	if (!saved)
		return;
	saved->task = wattr_task_name(task);
	saved->base = base.tag;
	saved->uid = base.tag ? base.uid : own.uid;
	saved->worker = own.worker;
	saved->is_exempt = own.is_exempt;
	saved->local_tid = task_pid_vnr(task);
}

size_t wattr_reload_dump_bytes(void)
{
	return wattr_threads_count() * WATTR_SAVED_BYTES(struct wattr_saved_thread) +
	       wattr_memory_saved_bytes();
}

void wattr_reload_dump(struct wattr_records *records)
{
	wattr_threads_visit(save_thread, records);
	wattr_memory_save(records);
}

static void unlock_task(struct task_struct *task)
{
	up_read(&task->signal->exec_update_lock);
	put_task_struct(task);
}

/* Finds a task that was saved, and keeps it from an exec.  Returns it or an error pointer. */
static struct task_struct *lock_task(const struct wattr_task *name, pid_t local_tid)
{
	struct task_struct *task;

	if (!capable(CAP_SYS_ADMIN))
		return ERR_PTR(-EPERM);
	rcu_read_lock();
	task = get_pid_task(name->tid ? find_pid_ns(name->tid, &init_pid_ns) : find_vpid(local_tid),
			    PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return ERR_PTR(-ESRCH);
	if (down_read_killable(&task->signal->exec_update_lock)) {
		put_task_struct(task);
		return ERR_PTR(-EINTR);
	}
	if (wattr_task_name(task).start_ticks == name->start_ticks)
		return task;
	unlock_task(task);
	return ERR_PTR(-ESRCH);
}

/*
 * No probe saw whether an exec gained privilege.  So after one, a user's tag stays only on a task
 * that is plainly that user's.
 */
static bool may_have_gained_privilege(struct task_struct *task,
				      const struct wattr_saved_thread *saved)
{
	const struct cred *cred;
	bool is_plain;

	if (wattr_task_name(task).execs == saved->task.execs || !saved->uid)
		return false;
	rcu_read_lock();
	cred = __task_cred(task);
	is_plain = wattr_cred_is_only(cred, make_kuid(&init_user_ns, saved->uid)) &&
		   (cred->user_ns != &init_user_ns ||
		    cap_issubset(cred->cap_permitted, cred->cap_ambient));
	rcu_read_unlock();
	return !is_plain;
}

int wattr_reload_restore_thread(const struct wattr_saved_thread *saved)
{
	struct wattr_key own = { .worker = saved->worker,
				 .is_exempt = saved->is_exempt,
				 .uid = saved->uid };
	struct task_struct *task;
	int err = -ESRCH;

	if (saved->is_exempt > 1 || saved->uid == WATTR_UID_ANY)
		return -EINVAL;
	task = lock_task(&saved->task, saved->local_tid);
	if (IS_ERR(task))
		return PTR_ERR(task);
	if (!may_have_gained_privilege(task, saved))
		err = wattr_thread_follow_as(task, own);
	if (!err && saved->base)
		err = wattr_base_set_of_thread(task, wattr_key_of_tag(saved->uid, saved->base),
					       WATTR_BASE_IF_UNSET);
	unlock_task(task);
	return min(err, 0);
}

int wattr_reload_restore_page(const struct wattr_saved_page *saved)
{
	struct mm_struct *mm = NULL;
	struct task_struct *task;
	int err = -ESRCH;

	if (saved->reserved || saved->uid == WATTR_UID_ANY)
		return -EINVAL;
	task = lock_task(&saved->task, 0);
	if (IS_ERR(task))
		return PTR_ERR(task);
	if (wattr_task_name(task).execs == saved->task.execs)
		mm = get_task_mm(task);
	/* Pinning may wait for the process's own page fault handler, so it must not hold up an exec. */
	unlock_task(task);
	if (mm) {
		err = wattr_memory_restore(mm, saved);
		mmput(mm);
	}
	return err;
}
