// SPDX-License-Identifier: GPL-2.0-only
#include <linux/irq_work.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "budget.h"
#include "compat.h"
#include "owner.h"
#include "page.h"
#include "settle.h"
#include "status.h"
#include "thread.h"

/* Records kept ready for the fork probe. */
#define POOL_RECORDS 1024

struct hlist_head wattr_threads[1 << WATTR_THREAD_BUCKET_BITS];

/* Guards changes to the hash, orders, taking from the pool, and wattr_status->enabled. */
static DEFINE_RAW_SPINLOCK(threads_lock);
static unsigned int nr_threads;
static LIST_HEAD(all_threads);
static LLIST_HEAD(pool);
static atomic_t nr_pooled;
static LLIST_HEAD(retired);

static void reap(struct work_struct *work);
static DECLARE_WORK(reap_work, reap);

static bool pool_add(gfp_t gfp)
{
	struct wattr_thread *thread = kzalloc(sizeof(*thread), gfp | __GFP_NOWARN);

	if (!thread)
		return false;
	llist_add(&thread->idle, &pool);
	atomic_inc(&nr_pooled);
	return true;
}

static void pool_fill(struct work_struct *work)
{
	while (atomic_read(&nr_pooled) < POOL_RECORDS && pool_add(GFP_KERNEL))
		;
}

static DECLARE_WORK(fill_work, pool_fill);

/* A probe may hold the run queue's lock, and so cannot queue work by itself. */
static void kick_workers(struct irq_work *work)
{
	if (!llist_empty(&retired))
		queue_work(system_unbound_wq, &reap_work);
	if (atomic_read(&nr_pooled) < POOL_RECORDS / 2)
		queue_work(system_unbound_wq, &fill_work);
}

static DEFINE_IRQ_WORK(kick, kick_workers);

static void insert(struct wattr_thread *thread, struct task_struct *task, struct wattr_owner *owner)
{
	lockdep_assert_held(&threads_lock);
	thread->task = task;
	thread->owner = owner;
	thread->journal = &wattr_no_journal;
	thread->delay_ns = task->sched_info.run_delay;
	thread->left_at = wattr_clock_now();
	seqcount_init(&thread->order_count);
	hlist_add_head_rcu(&thread->node, wattr_thread_bucket(task));
	list_add_tail_rcu(&thread->all, &all_threads);
	WRITE_ONCE(nr_threads, nr_threads + 1);
}

static void set_order(struct wattr_thread *thread, struct wattr_key base)
{
	lockdep_assert_held(&threads_lock);
	raw_write_seqcount_begin(&thread->order_count);
	thread->order = base;
	raw_write_seqcount_end(&thread->order_count);
}

/* Brings the current thread up to date and returns its record, if it has one. */
struct wattr_thread *wattr_thread_settle_current(void)
{
	struct wattr_thread *thread = __this_cpu_read(wattr_cpu.running);
	u64 now = wattr_clock_now();

	lockdep_assert_irqs_disabled();
	if (!thread) {
		/* It may have got a record in this very slice. */
		thread = wattr_thread_find(current);
		if (!thread)
			return NULL;
		wattr_switch_in(thread, now);
		__this_cpu_write(wattr_cpu.running, thread);
	}
	wattr_settle(thread, now);
	return thread;
}

static struct wattr_owner *charge_thread(u32 uid)
{
	struct wattr_owner *owner = wattr_owner_charge(uid, WATTR_HOLDS_THREAD);

	/* Threads that have exited still count until they are reaped. */
	if (owner == ERR_PTR(-EDQUOT) && !llist_empty(&retired)) {
		queue_work(system_unbound_wq, &reap_work);
		flush_work(&reap_work);
		owner = wattr_owner_charge(uid, WATTR_HOLDS_THREAD);
	}
	if (owner == ERR_PTR(-EDQUOT))
		atomic64_inc(&wattr_stats.refused_threads);
	return owner;
}

/* Gives a task a record, against the limit of uid, unless it has one. */
int wattr_thread_follow(struct task_struct *task, u32 uid)
{
	struct wattr_thread *thread;
	struct wattr_owner *owner;
	int err = 0;

	rcu_read_lock();
	thread = wattr_thread_find(task);
	rcu_read_unlock();
	if (thread)
		return 0;

	owner = charge_thread(uid);
	if (IS_ERR(owner))
		return PTR_ERR(owner);
	thread = kzalloc(sizeof(*thread), GFP_KERNEL);

	/* An exiting task takes its lock after it sets the flag, and before its last switch. */
	task_lock(task);
	raw_spin_lock_irq(&threads_lock);
	if (!thread) {
		err = -ENOMEM;
	} else if (!wattr_status->enabled) {
		err = -ESHUTDOWN;
	} else if (task->flags & (PF_EXITING | PF_KTHREAD)) {
		err = -ESRCH;
	} else if (!wattr_thread_find(task)) {
		thread->flags = WATTR_UNSYNCED;
		insert(thread, task, owner);
		owner = NULL;
	}
	raw_spin_unlock_irq(&threads_lock);
	task_unlock(task);

	if (owner) {
		kfree(thread);
		wattr_owner_uncharge(owner, WATTR_HOLDS_THREAD);
	}
	return err;
}

/* Orders a base tag, which the thread takes up when it is next settled.  True if it is news. */
bool wattr_thread_order(struct task_struct *task, struct wattr_key base)
{
	struct wattr_thread *thread;
	bool news;

	raw_spin_lock_irq(&threads_lock);
	thread = wattr_thread_find(task);
	/* An exec may just have retired the record, and then the caller must try again. */
	news = thread ? memcmp(&thread->order, &base, sizeof(base)) : base.tag;
	if (thread && news)
		set_order(thread, base);
	raw_spin_unlock_irq(&threads_lock);
	return news;
}

static void inherit(const struct wattr_thread *parent, struct task_struct *child)
{
	struct wattr_thread *thread;

	if (llist_empty(&pool) || !wattr_owner_charge_again(parent->owner, WATTR_HOLDS_THREAD)) {
		atomic64_inc(&wattr_stats.missed_forks);
	} else {
		thread = llist_entry(llist_del_first(&pool), struct wattr_thread, idle);
		atomic_dec(&nr_pooled);
		thread->order = parent->order;
		thread->base = parent->order;
		insert(thread, child, parent->owner);
	}
	if (atomic_read(&nr_pooled) < POOL_RECORDS / 2)
		irq_work_queue(&kick);
}

/* Passes the current thread's base tag to a child that has not run yet. */
void wattr_thread_fork(struct task_struct *child)
{
	struct wattr_thread *parent;
	unsigned long flags;

	rcu_read_lock();
	parent = wattr_thread_find(current);
	if (parent && READ_ONCE(parent->order.tag)) {
		if (WATTR_PROBES_MAY_ALLOCATE && atomic_read(&nr_pooled) < POOL_RECORDS)
			pool_add(GFP_NOWAIT);
		raw_spin_lock_irqsave(&threads_lock, flags);
		if (wattr_status->enabled && parent->order.tag && !wattr_thread_find(child))
			inherit(parent, child);
		raw_spin_unlock_irqrestore(&threads_lock, flags);
	}
	rcu_read_unlock();
}

/* Only a base tag outlives exec.  The old journal stays pinned: a probe cannot let it go. */
void wattr_thread_exec(bool gains_privilege)
{
	struct wattr_thread *thread;
	unsigned long flags;

	local_irq_save(flags);
	thread = wattr_thread_settle_current();
	if (thread) {
		wattr_settle_entry(thread, WATTR_ENTRY_SET, 0);
		thread->journal = &wattr_no_journal;
		thread->tail = 0;
		thread->owned = false;

		raw_spin_lock(&threads_lock);
		if (gains_privilege || !thread->order.tag) {
			__this_cpu_write(wattr_cpu.running, NULL);
			wattr_thread_retire(thread);
		}
		raw_spin_unlock(&threads_lock);
	}
	local_irq_restore(flags);
}

/* For the thread's own CPU, which must not touch the record once interrupts are on again. */
void wattr_thread_retire(struct wattr_thread *thread)
{
	lockdep_assert_irqs_disabled();
	wattr_settle_held(thread);
	/* wattr_threads_close() may have claimed it. */
	if (xchg(&thread->task, NULL) && llist_add(&thread->idle, &retired))
		irq_work_queue(&kick);
}

static void free_records(struct llist_node *list)
{
	struct wattr_thread *thread, *next;

	llist_for_each_entry_safe(thread, next, list, idle) {
		raw_spin_lock_irq(&threads_lock);
		hlist_del_rcu(&thread->node);
		list_del_rcu(&thread->all);
		WRITE_ONCE(nr_threads, nr_threads - 1);
		raw_spin_unlock_irq(&threads_lock);
		if (thread->own.who.worker)
			wattr_budgets_forget(thread->own.who.worker);
		wattr_owner_uncharge(thread->owner, WATTR_HOLDS_THREAD);
		wattr_page_unpin(thread->page);
		kfree_rcu(thread, rcu);
		cond_resched();
	}
}

static void reap(struct work_struct *work)
{
	free_records(llist_del_all(&retired));
}

unsigned int wattr_threads_count(void)
{
	return READ_ONCE(nr_threads);
}

/* Calls visit under RCU, which also keeps the task: it is freed a grace period after it retires. */
void wattr_threads_visit(void (*visit)(struct wattr_thread *thread, struct task_struct *task,
				       void *context),
			 void *context)
{
	struct wattr_thread *thread;

	rcu_read_lock();
	list_for_each_entry_rcu(thread, &all_threads, all) {
		struct task_struct *task = READ_ONCE(thread->task);

		if (task)
			visit(thread, task, context);
	}
	rcu_read_unlock();
}

static void set_enabled(bool enabled)
{
	raw_spin_lock_irq(&threads_lock);
	WRITE_ONCE(wattr_status->enabled, enabled);
	raw_spin_unlock_irq(&threads_lock);
}

/* Once the probes are attached. */
void wattr_threads_open(void)
{
	set_enabled(true);
}

static void claim(struct wattr_thread *thread, struct task_struct *task, void *claimed)
{
	if (xchg(&thread->task, NULL))
		llist_add(&thread->idle, claimed);
}

static void stop_running(void *unused)
{
	wattr_thread_settle_current();
	__this_cpu_write(wattr_cpu.running, NULL);
}

/* Retires every record.  Before the probes go, since nothing else would notice an exit. */
void wattr_threads_close(void)
{
	struct wattr_thread *thread;
	LLIST_HEAD(claimed);

	set_enabled(false);
	wattr_threads_visit(claim, &claimed);
	/* After this no CPU can pick a record up, and after the next none has one. */
	synchronize_rcu();
	on_each_cpu(stop_running, NULL, 1);

	llist_for_each_entry(thread, claimed.first, idle) {
		local_irq_disable();
		wattr_settle_held(thread);
		local_irq_enable();
		if (thread->page) {
			WRITE_ONCE(thread->page->attached, 0);
			WRITE_ONCE(thread->page->limit, thread->tail);
		}
	}
	free_records(claimed.first);
}

int wattr_threads_init(void)
{
	pool_fill(NULL);
	return 0;
}

void wattr_threads_exit(void)
{
	struct wattr_thread *thread, *next;

	irq_work_sync(&kick);
	cancel_work_sync(&fill_work);
	cancel_work_sync(&reap_work);
	reap(NULL);
	llist_for_each_entry_safe(thread, next, llist_del_all(&pool), idle)
		kfree(thread);
}
