// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "sched.h"

/* So many are kept ready for the fork probe, which cannot sleep. */
#define POOL_THREADS 1024
#define WALK_BATCH 16

struct hlist_head wattr_threads[1 << WATTR_THREAD_BUCKET_BITS];

/*
 * Guards the hash, the list, requested base tags, taking from the pool, and
 * wattr_status->enabled.
 */
static DEFINE_RAW_SPINLOCK(threads_lock);
static struct kmem_cache *cache;
static unsigned int nr_threads;
static LIST_HEAD(all_threads);
static LLIST_HEAD(pool);
static atomic_t nr_pooled;
static LLIST_HEAD(retired);

static struct wattr_job reap_job, fill_job;

static bool pool_add(gfp_t gfp)
{
	struct wattr_thread *thread = kmem_cache_zalloc(cache, gfp | __GFP_NOWARN);

	if (!thread)
		return false;
	llist_add(&thread->idle, &pool);
	atomic_inc(&nr_pooled);
	return true;
}

static void pool_fill(struct work_struct *work)
{
	while (atomic_read(&nr_pooled) < POOL_THREADS && pool_add(GFP_KERNEL))
		;
}

static void insert_thread(struct wattr_thread *thread, struct task_struct *task,
			  struct wattr_owner *owner)
{
	lockdep_assert_held(&threads_lock);
	thread->task = task;
	thread->owner = owner;
	thread->journal = &wattr_no_journal;
	thread->delay_ns = task->sched_info.run_delay;
	thread->blamed_delay_ns = thread->delay_ns;
	thread->left_at = wattr_clock_now();
	thread->own.kind = WATTR_KEY_TAGGED;
	thread->io = wattr_task_io(task);
	thread->io_sum = wattr_io_sum(thread->io);
	thread->io_epoch = READ_ONCE(wattr_io_epoch);
	seqcount_init(&thread->base_count);
	hlist_add_head_rcu(&thread->node, wattr_thread_bucket(task));
	wattr_link_add(&thread->link, &all_threads);
	WRITE_ONCE(nr_threads, nr_threads + 1);
}

static void set_requested_base(struct wattr_thread *thread, struct wattr_key base)
{
	lockdep_assert_held(&threads_lock);
	raw_write_seqcount_begin(&thread->base_count);
	thread->requested_base = base;
	raw_write_seqcount_end(&thread->base_count);
}

/* Continues a slice that began before the thread was tracked. */
static void adopt_slice(struct wattr_thread *thread, u64 now)
{
	struct wattr_untagged_slice *slice = this_cpu_ptr(&wattr_cpu.untagged);

	if (slice->task == current) {
		thread->charged_ns = slice->charged_ns;
		thread->delay_ns = slice->delay_ns;
		thread->io = wattr_task_io(current);
		thread->flags &= ~WATTR_UNSYNCED;
	}
	WRITE_ONCE(slice->task, NULL);
	wattr_switch_in(thread, current, now);
	__this_cpu_write(wattr_cpu.running, thread);
}

/* Continues a tracked thread's slice as an untagged one.  The thread has just been settled. */
static void abandon_slice(struct wattr_thread *thread)
{
	struct wattr_untagged_slice *slice = this_cpu_ptr(&wattr_cpu.untagged);

	__this_cpu_write(wattr_cpu.running, NULL);
	if (!wattr_counts_untagged() || thread->flags & WATTR_UNSYNCED)
		return;
	wattr_untagged_switch_in(current, thread->since);
	slice->charged_ns = thread->charged_ns;
	slice->estimated = thread->slot->key;
}

/* Charges the current task's time up to now.  Returns NULL unless it is tracked. */
struct wattr_thread *wattr_thread_settle_current(void)
{
	struct wattr_thread *thread = __this_cpu_read(wattr_cpu.running);
	u64 now = wattr_clock_now();

	lockdep_assert_irqs_disabled();
	if (!thread) {
		wattr_untagged_settle(now);
		/* It may have become tracked during this slice. */
		thread = wattr_thread_find(current);
		if (!thread)
			return NULL;
		adopt_slice(thread, now);
	} else if (unlikely(!wattr_thread_is_current(thread)) && READ_ONCE(thread->task)) {
		/* It is another task's.  One that wattr_threads_close() took has no task. */
		return NULL;
	}
	wattr_settle(thread, now);
	return thread;
}

static struct wattr_owner *charge_thread(u32 uid)
{
	struct wattr_owner *owner = wattr_owner_charge(uid, WATTR_HOLDS_THREAD);

	/* Threads that have exited still count until they are reaped. */
	if (owner == ERR_PTR(-EDQUOT) && !llist_empty(&retired)) {
		wattr_job_run(&reap_job);
		owner = wattr_owner_charge(uid, WATTR_HOLDS_THREAD);
	}
	if (owner == ERR_PTR(-EDQUOT))
		atomic64_inc(&wattr_stats.refused_threads);
	return owner;
}

/*
 * Starts to track a task, unless that is done.  It gets the key's worker id and exemption, and
 * counts against the limit of its uid.
 */
int wattr_thread_follow_as(struct task_struct *task, struct wattr_key own)
{
	struct wattr_thread *thread;
	struct wattr_owner *owner;
	int err = 0;

	rcu_read_lock();
	thread = wattr_thread_find(task);
	rcu_read_unlock();
	if (thread)
		return 0;

	owner = charge_thread(own.uid);
	if (IS_ERR(owner))
		return PTR_ERR(owner);
	thread = kmem_cache_zalloc(cache, GFP_KERNEL);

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
		thread->own = own;
		insert_thread(thread, task, owner);
		/* A sleep that has begun counts from now on. */
		thread->slept = !task_is_running(task);
		/* Pairs with the acquire in charge_offcpu_time(). */
		smp_store_release(&thread->offcpu_charged_until,
				  thread->slept ? thread->left_at : 0);
		owner = NULL;
	}
	raw_spin_unlock_irq(&threads_lock);
	task_unlock(task);

	if (owner) {
		if (thread)
			kmem_cache_free(cache, thread);
		wattr_owner_uncharge(owner, WATTR_HOLDS_THREAD);
	}
	return err;
}

/* Requests a base tag, which the thread takes up when it is next settled.  True if it changed. */
bool wattr_thread_request_base(struct task_struct *task, struct wattr_key base)
{
	struct wattr_thread *thread;
	bool is_change;

	raw_spin_lock_irq(&threads_lock);
	thread = wattr_thread_find(task);
	/* An exec may just have retired the thread, and then the caller must try again. */
	is_change = thread ? memcmp(&thread->requested_base, &base, sizeof(base)) : base.tag;
	if (thread && is_change)
		set_requested_base(thread, base);
	raw_spin_unlock_irq(&threads_lock);
	return is_change;
}

static void inherit_base(const struct wattr_thread *parent, struct task_struct *child)
{
	struct wattr_thread *thread;

	if (llist_empty(&pool) || !wattr_owner_charge_again(parent->owner, WATTR_HOLDS_THREAD)) {
		atomic64_inc(&wattr_stats.missed_forks);
	} else {
		thread = llist_entry(llist_del_first(&pool), struct wattr_thread, idle);
		atomic_dec(&nr_pooled);
		thread->requested_base = parent->requested_base;
		thread->base = parent->requested_base;
		thread->base.is_exempt = parent->own.is_exempt;
		thread->own.is_exempt = parent->own.is_exempt;
		insert_thread(thread, child, parent->owner);
	}
	if (atomic_read(&nr_pooled) < POOL_THREADS / 2)
		wattr_job_kick(&fill_job);
}

/* Passes the current thread's base tag to a child that has not run yet. */
void wattr_thread_fork(struct task_struct *child)
{
	struct wattr_thread *parent;
	unsigned long flags;

	rcu_read_lock();
	parent = wattr_thread_find(current);
	if (parent && READ_ONCE(parent->requested_base.tag)) {
		if (WATTR_PROBES_MAY_ALLOCATE && atomic_read(&nr_pooled) < POOL_THREADS)
			pool_add(GFP_NOWAIT);
		raw_spin_lock_irqsave(&threads_lock, flags);
		if (wattr_status->enabled && parent->requested_base.tag &&
		    !wattr_thread_find(child))
			inherit_base(parent, child);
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
		if (gains_privilege || !thread->requested_base.tag) {
			abandon_slice(thread);
			wattr_thread_retire(thread);
		}
		raw_spin_unlock(&threads_lock);
	}
	local_irq_restore(flags);
}

/* Stops tracking the current thread.  The caller must not use it once interrupts are on again. */
void wattr_thread_retire(struct wattr_thread *thread)
{
	lockdep_assert_irqs_disabled();
	wattr_settle_held(thread, current);
	/* wattr_threads_close() may have taken it. */
	if (xchg(&thread->task, NULL) && llist_add(&thread->idle, &retired))
		wattr_job_kick(&reap_job);
}

static void free_thread(struct rcu_head *head)
{
	struct wattr_thread *thread = container_of(head, struct wattr_thread, rcu);

	kfree(thread->culprits);
	kmem_cache_free(cache, thread);
}

static void (*forget_worker)(u32 worker);

static void free_threads(struct llist_node *list)
{
	struct wattr_thread *thread, *next;

	llist_for_each_entry_safe(thread, next, list, idle) {
		raw_spin_lock_irq(&threads_lock);
		hlist_del_rcu(&thread->node);
		list_del(&thread->link.node);
		WRITE_ONCE(nr_threads, nr_threads - 1);
		raw_spin_unlock_irq(&threads_lock);
		if (thread->own.worker)
			forget_worker(thread->own.worker);
		wattr_owner_uncharge(thread->owner, WATTR_HOLDS_THREAD);
		wattr_page_unpin(thread->page);
		call_rcu(&thread->rcu, free_thread);
		cond_resched();
	}
}

static void reap_threads(struct work_struct *work)
{
	free_threads(llist_del_all(&retired));
}

unsigned int wattr_threads_count(void)
{
	return READ_ONCE(nr_threads);
}

/* Returns how many it put in the batch; if that is not full, the walk is over. */
static unsigned int next_batch(struct wattr_link *bookmark, struct wattr_thread **batch)
{
	unsigned int count;

	raw_spin_lock_irq(&threads_lock);
	for (count = 0; count < WALK_BATCH; count++) {
		batch[count] = wattr_walk_next(bookmark, &all_threads, struct wattr_thread);
		if (!batch[count])
			break;
	}
	raw_spin_unlock_irq(&threads_lock);
	return count;
}

/*
 * Calls visit for each tracked thread, under the core lock, which it drops now and then.  RCU
 * keeps the thread, and also its task, which is freed a grace period after it retires.
 */
void wattr_threads_visit(wattr_thread_visitor *visit, void *context)
{
	struct wattr_thread *batch[WALK_BATCH];
	struct wattr_link bookmark;
	unsigned int count, i;

	raw_spin_lock_irq(&threads_lock);
	wattr_walk_start(&bookmark, &all_threads);
	raw_spin_unlock_irq(&threads_lock);
	do {
		wattr_lock();
		rcu_read_lock();
		count = next_batch(&bookmark, batch);
		for (i = 0; i < count; i++) {
			struct task_struct *task = READ_ONCE(batch[i]->task);

			if (task)
				visit(batch[i], task, context);
		}
		rcu_read_unlock();
		wattr_unlock();
		cond_resched();
	} while (count == WALK_BATCH);
}

static void set_enabled(bool enabled)
{
	raw_spin_lock_irq(&threads_lock);
	WRITE_ONCE(wattr_status->enabled, enabled);
	raw_spin_unlock_irq(&threads_lock);
}

/* Call this once the probes are attached. */
void wattr_threads_open(void)
{
	set_enabled(true);
}

static void take_thread(struct wattr_thread *thread, struct task_struct *task, void *taken)
{
	if (xchg(&thread->task, NULL))
		llist_add(&thread->idle, taken);
}

static void stop_running(void *unused)
{
	wattr_thread_settle_current();
	__this_cpu_write(wattr_cpu.running, NULL);
}

/* Retires every thread.  Call it before the probes are detached, since only they notice an exit. */
void wattr_threads_close(void)
{
	struct wattr_thread *thread;
	LLIST_HEAD(taken);

	set_enabled(false);
	wattr_threads_visit(take_thread, &taken);
	/*
	 * After this no CPU can find one of the threads, and after the next line none is using
	 * one.
	 */
	synchronize_rcu();
	on_each_cpu(stop_running, NULL, 1);

	llist_for_each_entry(thread, taken.first, idle) {
		local_irq_disable();
		wattr_settle_held(thread, NULL);
		local_irq_enable();
		if (thread->page) {
			WRITE_ONCE(thread->page->attached, 0);
			WRITE_ONCE(thread->page->limit, thread->tail);
		}
	}
	free_threads(taken.first);
}

/* The function is called for each thread that has ended, if it ever asked a budget. */
int wattr_threads_init(void (*forget)(u32 worker))
{
	forget_worker = forget;
	cache = KMEM_CACHE(wattr_thread, SLAB_HWCACHE_ALIGN);
	if (!cache)
		return -ENOMEM;
	pool_fill(NULL);
	wattr_job_open(&reap_job, reap_threads);
	wattr_job_open(&fill_job, pool_fill);
	return 0;
}

void wattr_threads_exit(void)
{
	struct wattr_thread *thread, *next;

	wattr_job_close(&fill_job);
	wattr_job_close(&reap_job);
	reap_threads(NULL);
	llist_for_each_entry_safe(thread, next, llist_del_all(&pool), idle)
		kmem_cache_free(cache, thread);
	rcu_barrier();
	kmem_cache_destroy(cache);
}
