// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "ioctl.h"

/* Tracks and settles the calling thread.  Returns it with interrupts off, or an error pointer. */
struct wattr_thread *wattr_tagging_enter(void)
{
	for (;;) {
		struct wattr_thread *thread;
		int err;

		local_irq_disable();
		thread = wattr_thread_settle_current();
		if (likely(thread))
			return thread;
		local_irq_enable();

		err = wattr_thread_follow(current, wattr_current_uid());
		if (err)
			return ERR_PTR(err);
	}
}

/* The thread folds a crowded table by itself, since a real-time thread could starve the job. */
void wattr_tagging_leave(struct wattr_thread *thread)
{
	bool crowded = wattr_table_crowded(wattr_cpu_table());
	u32 uid = thread->own.uid;

	wattr_settle_credit(thread);
	local_irq_enable();
	if (unlikely(crowded)) {
		wattr_collect_here();
		wattr_trim_if_overdue(uid);
	}
}

/* The owner of the tags that the caller sets itself. */
u32 wattr_tagging_uid(void)
{
	struct wattr_thread *thread;
	u32 uid;

	rcu_read_lock();
	thread = wattr_thread_find(current);
	uid = thread && thread->owned ? thread->own.uid : wattr_current_uid();
	rcu_read_unlock();
	return uid;
}

static void take_ownership(struct wattr_thread *thread)
{
	thread->own.uid = wattr_current_uid();
	thread->owned = true;
}

int wattr_tagging_entry(unsigned int kind, u64 value)
{
	struct wattr_thread *thread = wattr_tagging_enter();

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	if (unlikely(!thread->owned))
		take_ownership(thread);
	wattr_settle_entry(thread, kind, value);
	wattr_tagging_leave(thread);
	return 0;
}

int wattr_tagging_attach(struct wattr_attach *request)
{
	struct wattr_culprits *culprits;
	struct wattr_thread *thread;
	struct wattr_journal *page;

	if (request->flags & ~WATTR_ATTACH_NO_STAMPS)
		return -EINVAL;
	if (!wattr_clock_shared())
		request->flags |= WATTR_ATTACH_NO_STAMPS;
	page = wattr_page_pin(current->mm, request->journal);
	if (IS_ERR(page))
		return PTR_ERR(page);
	culprits = wattr_culprits_new();
	thread = culprits ? wattr_tagging_enter() : ERR_PTR(-ENOMEM);
	if (IS_ERR(thread)) {
		kfree(culprits);
		wattr_page_unpin(page);
		return PTR_ERR(thread);
	}

	if (thread->page) {
		WRITE_ONCE(thread->page->attached, 0);
		WRITE_ONCE(thread->page->limit, thread->tail);
	}
	take_ownership(thread);
	request->uid = thread->own.uid;
	thread->journal = request->flags & WATTR_ATTACH_NO_STAMPS ? &wattr_no_journal : page;
	thread->tail = 0;
	WRITE_ONCE(page->head, 0);
	WRITE_ONCE(page->limit, 0);
	WRITE_ONCE(page->attached, 1);
	culprits = wattr_timed_attach(thread, page, culprits);
	swap(thread->page, page);
	wattr_tagging_leave(thread);

	kfree(culprits);
	wattr_page_unpin(page);
	return 0;
}

/* Threads that start during a pass are found by the next, or inherit. */
#define MAX_PASSES 8

static void settle_here(void *unused)
{
	wattr_thread_settle_current();
}

static bool has_base(const struct task_struct *task)
{
	const struct wattr_thread *thread;
	bool found;

	rcu_read_lock();
	thread = wattr_thread_find(task);
	found = thread && READ_ONCE(thread->requested_base.tag);
	rcu_read_unlock();
	return found;
}

/* Returns 1 if the thread's base tag changed, 0 if not, or an error. */
int wattr_base_set_of_thread(struct task_struct *task, struct wattr_key base, u32 flags)
{
	int err = base.tag ? wattr_thread_follow(task, base.uid) : 0;

	if (flags & WATTR_BASE_IF_UNSET && has_base(task))
		return 0;
	if (err || !wattr_thread_request_base(task, base))
		return err;
	/* Either its next switch-in sees the request, or we see that it is running. */
	smp_mb();
	if (task_is_running(task))
		smp_call_function_single(task_cpu(task), settle_here, NULL, 1);
	return 1;
}

static int set_base_of_threads(struct task_struct *leader, struct wattr_key base, u32 flags)
{
	int room = get_nr_threads(leader) + 16, count = 0, result = 0, i;
	struct task_struct **tasks, *task;

	tasks = kvmalloc_array(room, sizeof(*tasks), GFP_KERNEL);
	if (!tasks)
		return -ENOMEM;
	rcu_read_lock();
	/* The debug check in for_each_thread() names a lock that is not exported. */
	list_for_each_entry_rcu(task, &leader->signal->thread_head, thread_node)
		if (count < room)
			tasks[count++] = get_task_struct(task);
	rcu_read_unlock();

	for (i = 0; i < count; i++) {
		int changed = result < 0 ? 0 : wattr_base_set_of_thread(tasks[i], base, flags);

		if (changed && changed != -ESRCH)
			result = changed;
		put_task_struct(tasks[i]);
		cond_resched();
	}
	kvfree(tasks);
	return result;
}

/* Finds the uid that will own the tag, if the caller may give it one. */
static int check_access(struct task_struct *task, u32 *uid)
{
	const struct cred *caller = current_cred(), *cred;
	bool same;

	if (task->flags & PF_KTHREAD)
		return -EPERM;
	rcu_read_lock();
	cred = __task_cred(task);
	same = wattr_cred_is_only(cred, caller->euid) &&
	       (cred->user_ns != caller->user_ns ||
		cap_issubset(cred->cap_permitted, caller->cap_permitted));
	*uid = wattr_uid(cred->euid);
	rcu_read_unlock();
	return same || capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
}

static int set_base_of_process(struct task_struct *leader, const struct wattr_labels *labels,
			       u32 flags)
{
	struct wattr_key base = wattr_key_of_tag(0, labels->tag);
	int passes = 0, result;

	result = check_access(leader, &base.uid);
	if (!result)
		result = wattr_name_labels(labels, base.uid);
	if (result)
		return result;
	do {
		result = set_base_of_threads(leader, base, flags);
	} while (result > 0 && ++passes < MAX_PASSES);
	return min(result, 0);
}

static int set_process(pid_t number, const struct wattr_labels *labels, u32 flags)
{
	struct pid *pid = find_get_pid(number);
	struct task_struct *leader = get_pid_task(pid, PIDTYPE_TGID);
	int err;

	put_pid(pid);
	if (!leader)
		return -ESRCH;
	/* The process must not gain privilege between the check and the change. */
	err = down_read_killable(&leader->signal->exec_update_lock);
	if (!err) {
		err = set_base_of_process(leader, labels, flags);
		up_read(&leader->signal->exec_update_lock);
	}
	put_task_struct(leader);
	return err;
}

static int set_self(struct file *file, const struct wattr_labels *labels, u32 flags)
{
	struct wattr_key base = wattr_key_of_tag(wattr_current_uid(), labels->tag);
	int err = wattr_name_labels(labels, base.uid);

	if (!err && flags & WATTR_BASE_METER)
		err = wattr_meter_start(file, &base);
	return err ?: min(wattr_base_set_of_thread(current, base, flags), 0);
}

int wattr_base_set(struct file *file, const struct wattr_base *request)
{
	bool metered = request->flags & WATTR_BASE_METER;
	struct wattr_labels *labels;
	int err;

	if (request->flags & ~(WATTR_BASE_METER | WATTR_BASE_IF_UNSET) || request->pid < 0)
		return -EINVAL;
	labels = wattr_labels_copy(&request->path);
	if (IS_ERR(labels))
		return PTR_ERR(labels);

	if (metered && (request->pid || !labels->tag))
		err = -EINVAL;
	else if (!READ_ONCE(wattr_status->enabled))
		err = -ESHUTDOWN;
	else if (request->pid)
		err = set_process(request->pid, labels, request->flags);
	else
		err = set_self(file, labels, request->flags);
	kfree(labels);
	return err;
}
