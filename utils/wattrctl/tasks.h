/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The host's threads, tagged or not, from the module and /proc. */
#ifndef WATTRCTL_TASKS_H
#define WATTRCTL_TASKS_H

#include <stdbool.h>
#include <wattr.h>

#include "lookup.h"

/* Give a snapshot these for tasks_list(). */
#define TASKS_DUMP_FLAGS (WATTR_DUMP_THREADS | WATTR_DUMP_ALL_WORK)

struct task {
	pid_t pid, tid; /* 0 outside our pid namespace */
	char name[16];
	char state;
	bool is_tagged;
	unsigned int flags;	/* WATTR_THREAD_*, if it is tagged */
	uint64_t off_cpu_ns;	/* likewise */
	struct wattr_work work; /* as in its row; the names are in the list's snapshot */

	struct task_times {
		uint64_t cpu_ns, runqueue_ns;
		uint64_t clock_ns; /* 0 if the times are not known */
	} total, recent; /* since it began; and, after tasks_subtract(), since the list before */
};

struct tasks {
	struct task *at;
	size_t count;
	struct wattr_snapshot *names;
	uint64_t listed_at_ns; /* CLOCK_MONOTONIC */

	const struct wattr_snapshot *now; /* must last until the last tasks_describe() */
	struct wattr_lookup thread_by_tid, row_by_cgroup;
};

/* The threads that @query selects, and that the caller may see.  Most have no tag. */
struct tasks tasks_list(const struct wattr_snapshot *now, const struct wattr_query *query,
			bool with_untagged);

/* Any one thread.  False if it has gone. */
bool tasks_describe(struct tasks *tasks, pid_t pid, pid_t tid, struct task *task);

/* The same for all of a process, which counts as untagged unless its threads have one tag. */
bool tasks_describe_process(struct tasks *tasks, pid_t pid, struct task *task);

void tasks_subtract(struct tasks *after, const struct tasks *before);

/* Why a thread sleeps, in a word or two; "" if it does not, or if that is not known. */
const char *tasks_explain_sleep(const struct task *task, uint64_t *asleep_ns);

void tasks_free(struct tasks *tasks);

/* A file in a thread's folder of /proc, or NULL.  The caller frees it. */
char *tasks_read_file(pid_t pid, pid_t tid, const char *name);

/* The numbers in a process's folder, or for pid 0 in /proc, with -1 after the last.  Likewise. */
int *tasks_list_numbers(pid_t pid, const char *name);

/* As in /proc/PID/stat, or 0 if the thread has gone. */
uint64_t tasks_start_ticks(pid_t tid);

/* Gives @tag in @to the labels that it has in @from. */
void tasks_copy_path(struct wattr_snapshot *to, const struct wattr_snapshot *from, wattr_tag_t tag);

#endif
