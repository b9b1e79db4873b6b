// SPDX-License-Identifier: GPL-2.0-or-later
#include "watcher.h"

#include <stdlib.h>
#include <sys/param.h>

#include "alloc.h"
#include "duration.h"
#include "module.h"
#include "span.h"

void watcher_begin(struct watcher *watcher, const struct wattr_snapshot *now,
		   const struct wattr_query *query)
{
	tasks_free(&watcher->before);
	watcher->before = tasks_list(now, query, module_has_flag(now, WATTR_HOST_UNTAGGED));
}

static void add_cause(struct wattr_snapshot *span, const struct tasks *tasks,
		      const struct wattr_cause_info *info)
{
	tasks_copy_path(span, tasks->names, info->culprit.tag);
	span_check(wattr_snapshot_add_cause(span, info));
}

static void add_sleep(struct wattr_snapshot *span, const struct tasks *tasks,
		      const struct task *task, const struct wattr_sleep *sleep)
{
	uint64_t counters[WATTR_NR_COUNTERS] = { [WATTR_BLOCKED_NS] = sleep->asleep_ns };

	tasks_copy_path(span, tasks->names, task->work.tag);
	if (sleep->cause == WATTR_ASLEEP_FOR_IO)
		counters[WATTR_IO_WAIT_NS] = sleep->asleep_ns;
	else
		add_cause(span, tasks,
			  &(struct wattr_cause_info){
				  task->work, {}, sleep->asleep_ns, sleep->cause });
	span_check(wattr_snapshot_add_work(span, &task->work, counters, WATTR_NR_COUNTERS));
}

/* One that has waited for a lock itself is blamed only from then on: it may have been in this queue. */
static void add_holder(struct watcher *watcher, struct wattr_snapshot *span, struct tasks *tasks,
		       const struct task *waiter, uint64_t asleep_ns)
{
	struct wattr_sleep own;
	struct task holder;

	if (holders_find(&watcher->holders, tasks, waiter, &holder) &&
	    !wattr_thread_sleep(holder.tid, &own))
		add_cause(span, tasks,
			  &(struct wattr_cause_info){ waiter->work, holder.work,
						      MIN(asleep_ns, own.since_lock_ns),
						      WATTR_WOKEN_BY_HOLDER });
}

static void add_if_asleep(struct watcher *watcher, struct wattr_snapshot *span, struct tasks *tasks,
			  const struct task *task)
{
	uint64_t span_ns = wattr_snapshot_figure(span, WATTR_FIGURE_ELAPSED_NS);
	struct wattr_sleep sleep;

	if (task->state == 'R' || !task->tid || wattr_thread_sleep(task->tid, &sleep) ||
	    !sleep.asleep_ns)
		return;
	sleep.asleep_ns = MIN(sleep.asleep_ns, span_ns);
	if (!(sleep.flags & WATTR_SLEEP_IS_COUNTED)) {
		/* A short sleep counts whole when it ends, so the span has one from before its start. */
		if (sleep.asleep_ns < MIN(WATTR_WHOLE_SLEEP_NS, span_ns / 2))
			return;
		add_sleep(span, tasks, task, &sleep);
	}
	if (sleep.cause == WATTR_ASLEEP_FOR_LOCK || sleep.cause == WATTR_ASLEEP_MAYBE_IDLE)
		add_holder(watcher, span, tasks, task, sleep.asleep_ns);
}

/* Under its own tag, a thread that never rests is just one request among others. */
static bool is_saturated(const struct task *task)
{
	const struct task_times *times = &task->recent;

	return times->cpu_ns > times->clock_ns * 3 / 4 &&
	       times->cpu_ns + times->runqueue_ns > times->clock_ns * 9 / 10 &&
	       (!task->is_tagged || task->flags & WATTR_THREAD_BASE);
}

/* Of several, none is the bottleneck. */
static char *find_saturated_thread(const struct tasks *tasks)
{
	const struct task *found = NULL;

	for (const struct task *task = tasks->at; task < tasks->at + tasks->count; task++) {
		if (!is_saturated(task))
			continue;
		if (found)
			return NULL;
		found = task;
	}
	return found ? xasprintf("%s (tid %d)", found->name, found->tid) : NULL;
}

static bool counts_sleeps(const struct wattr_snapshot *now)
{
	return module_has_flag(now, WATTR_HOST_ENABLED) && module_has_flag(now, WATTR_HOST_CAUSES);
}

void watcher_end(struct watcher *watcher, const struct wattr_snapshot *now,
		 const struct wattr_query *query, struct wattr_snapshot *span)
{
	struct tasks tasks = tasks_list(now, query, module_has_flag(now, WATTR_HOST_UNTAGGED));

	holders_forget_last(&watcher->holders);
	for (size_t i = 0; counts_sleeps(now) && i < tasks.count; i++)
		add_if_asleep(watcher, span, &tasks, &tasks.at[i]);
	tasks_subtract(&tasks, &watcher->before);
	free(watcher->saturated_thread);
	watcher->saturated_thread = find_saturated_thread(&tasks);
	tasks_free(&watcher->before);
	watcher->before = tasks;
}

void watcher_free(struct watcher *watcher)
{
	tasks_free(&watcher->before);
	holders_free(&watcher->holders);
	free(watcher->saturated_thread);
	*watcher = (struct watcher){};
}
