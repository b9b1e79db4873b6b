/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's own workqueue, and a way to reach it from a probe. */
#ifndef WATTR_WORKER_H
#define WATTR_WORKER_H

#include <linux/irq_work.h>
#include <linux/workqueue.h>

extern struct workqueue_struct *wattr_workqueue;

/* A probe may hold a run queue's lock, and so cannot queue work by itself. */
struct wattr_job {
	struct irq_work kick;
	struct work_struct work;
	bool is_open;
};

/* Folds crowded tables and evicts rows.  The parts below trim.c ask for it through this. */
extern struct wattr_job wattr_tidy_job;

void wattr_job_open(struct wattr_job *job, work_func_t function);
void wattr_job_kick(struct wattr_job *job);
void wattr_job_run(struct wattr_job *job);
void wattr_job_close(struct wattr_job *job);

int wattr_worker_init(void);
void wattr_worker_exit(void);

#endif
