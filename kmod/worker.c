// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rcupdate.h>

#include "worker.h"

struct workqueue_struct *wattr_workqueue __read_mostly;
struct wattr_job wattr_tidy_job;

static void queue_kicked_job(struct irq_work *kick)
{
	queue_work(wattr_workqueue, &container_of(kick, struct wattr_job, kick)->work);
}

void wattr_job_open(struct wattr_job *job, work_func_t function)
{
	init_irq_work(&job->kick, queue_kicked_job);
	INIT_WORK(&job->work, function);
	/* Pairs with the acquire in wattr_job_kick(). */
	smp_store_release(&job->is_open, true);
}

/* Has the job run soon.  Needs preemption off, and is safe under a run queue's lock. */
void wattr_job_kick(struct wattr_job *job)
{
	/* Pairs with the release in wattr_job_open(). */
	if (smp_load_acquire(&job->is_open))
		irq_work_queue(&job->kick);
}

/* Returns when the job has run once more. */
void wattr_job_run(struct wattr_job *job)
{
	queue_work(wattr_workqueue, &job->work);
	flush_work(&job->work);
}

void wattr_job_close(struct wattr_job *job)
{
	WRITE_ONCE(job->is_open, false);
	synchronize_rcu_expedited();
	irq_work_sync(&job->kick);
	cancel_work_sync(&job->work);
}

int wattr_worker_init(void)
{
	wattr_workqueue = alloc_workqueue("wattr", WQ_UNBOUND, 0);
	return wattr_workqueue ? 0 : -ENOMEM;
}

void wattr_worker_exit(void)
{
	destroy_workqueue(wattr_workqueue);
}
