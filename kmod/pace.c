// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/wait.h>

#include "budget.h"
#include "collect.h"
#include "pace.h"
#include "status.h"
#include "tagging.h"
#include "tree.h"

/* A new budget, or a neighbour that has left, is noticed within these. */
#define MAX_LEASE_NS (40 * NSEC_PER_MSEC)
#define NAP_NS (50 * NSEC_PER_MSEC)
/* Deep in debt there is less hurry, and waking up costs. */
#define MAX_NAP_NS (250 * NSEC_PER_MSEC)
#define MIN_NAP_NS (100 * NSEC_PER_USEC)

static DECLARE_WAIT_QUEUE_HEAD(sleepers);
static atomic_t changes;
static atomic_t last_worker;

void wattr_pace_wake_all(void)
{
	atomic_inc(&changes);
	wake_up_interruptible_all(&sleepers);
}

/* Numbers come round again.  Two live workers that share one only share their debt. */
static void number_worker(struct wattr_thread *thread)
{
	while (!thread->own.who.worker)
		thread->own.who.worker = atomic_inc_return(&last_worker);
	thread->base.who.worker = thread->own.who.worker;
}

/* Books what the thread has spent and slept, and asks the budgets over its tag. */
static int consult(struct wattr_question *question, struct wattr_verdict *verdict, u64 *charged_ns)
{
	struct wattr_thread *thread = wattr_tagging_enter();
	u64 counts[WATTR_ROW_COUNTERS] = {};
	struct wattr_row *row;
	struct wattr_key key;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	number_worker(thread);
	key = thread->own.tag ? thread->own : thread->base;
	swap(counts[WATTR_THROTTLED_NS], thread->napped_ns);
	if (thread->flags & WATTR_NAPPING)
		question->asking_cpu_ns += thread->charged_ns - *charged_ns;
	*charged_ns = thread->charged_ns;
	thread->flags &= ~WATTR_NAPPING;
	wattr_tagging_leave(thread);

	wattr_collect_here();
	wattr_tree_lock();
	row = key.tag ? wattr_tree_get(key.who.uid, key.tag) : &wattr_tree_root;
	if (key.tag && counts[WATTR_THROTTLED_NS])
		wattr_tree_charge(row, counts, WATTR_ROW_COUNTERS);
	question->worker = key.who.worker;
	question->slept_ns = counts[WATTR_THROTTLED_NS];
	question->ruling = verdict->ruling;
	wattr_budgets_ask(row, question, verdict);
	wattr_tree_unlock();
	return 0;
}

static u64 nap_length(u64 delay_ns)
{
	return clamp_t(u64, delay_ns, MIN_NAP_NS, clamp_t(u64, delay_ns / 16, NAP_NS, MAX_NAP_NS));
}

/* Ends early if budgets have changed since changes was seen.  True if a signal came. */
static bool nap(u64 ns, int seen)
{
	struct wattr_thread *thread = wattr_tagging_enter();

	if (IS_ERR(thread))
		return false;
	thread->flags |= WATTR_NAPPING;
	wattr_tagging_leave(thread);
	return wait_event_interruptible_hrtimeout(sleepers, atomic_read(&changes) != seen,
						  ns_to_ktime(ns)) == -ERESTARTSYS;
}

int wattr_pace(struct wattr_pace *request)
{
	u64 started_ns = ktime_get_ns(), charged_ns = 0;
	struct wattr_question question = {};
	struct wattr_verdict verdict = {};
	bool interrupted = false;

	if (request->reserved)
		return -EINVAL;
	for (;;) {
		int seen = atomic_read(&changes), err = consult(&question, &verdict, &charged_ns);
		u64 spent_ns = ktime_get_ns() - started_ns;

		if (err || interrupted)
			return err ?: -EINTR;
		if (!verdict.delay_ns || spent_ns >= request->max_sleep_ns)
			break;
		interrupted = nap(
			min(nap_length(verdict.delay_ns), request->max_sleep_ns - spent_ns), seen);
	}

	request->delay_ns = verdict.delay_ns;
	request->lease_ns = 0;
	request->lease_units = 0;
	if (!verdict.delay_ns) {
		request->lease_ns = min_t(u64, verdict.lease[WATTR_RESOURCE_CPU_NS], MAX_LEASE_NS);
		request->lease_units = verdict.lease[WATTR_RESOURCE_UNITS];
	}
	return 0;
}
