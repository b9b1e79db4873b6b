// SPDX-License-Identifier: GPL-2.0-or-later
#include "tasks.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "duration.h"
#include "file.h"
#include "module.h"
#include "span.h"
#include "timestamp.h"
#include "view.h"

#define MAX_FILE_BYTES (64 << 20)
#define PATH_BYTES 96
/* Among the flags in /proc/PID/stat. */
#define PF_KTHREAD 0x00200000

/* What the threads of a process have in common.  One that differs in these is rare. */
struct process {
	pid_t pid;
	uid_t uid;
	char *cgroup;
};

char *tasks_read_file(pid_t pid, pid_t tid, const char *name)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
	return file_read(path, MAX_FILE_BYTES, NULL);
}

int *tasks_list_numbers(pid_t pid, const char *name)
{
	const struct dirent *entry;
	char path[PATH_BYTES] = "/proc";
	int *numbers = NULL;
	size_t count = 0;
	DIR *folder;

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	folder = opendir(path);
	while (folder && (entry = readdir(folder)))
		if (isdigit((unsigned char)*entry->d_name))
			*XAPPEND(numbers, count) = (int)strtol(entry->d_name, NULL, 10);
	*XAPPEND(numbers, count) = -1;
	if (folder)
		closedir(folder);
	return numbers;
}

static uint64_t digest_path(const char *cgroup)
{
	return wattr_lookup_digest(cgroup, strcspn(cgroup, "\n"));
}

/* As the rows have it, which is with the names of its container.  The caller frees it. */
static char *read_cgroup(const struct tasks *tasks, pid_t pid)
{
	char *text = tasks_read_file(pid, pid, "cgroup"), *cgroup;
	const char *line = text ? strstr(text, "0::/") : NULL;
	const char *path = line ? line + strlen("0::") : "/";
	size_t position;

	position = wattr_lookup_find(&tasks->row_by_cgroup, digest_path(path));
	if (position == WATTR_NOWHERE)
		cgroup = xstrndup(path, strcspn(path, "\n"));
	else
		cgroup = xstrdup(wattr_row_work(wattr_snapshot_row(tasks->now, position))->cgroup);
	free(text);
	return cgroup;
}

static bool read_process(const struct tasks *tasks, pid_t pid, struct process *process)
{
	char *status = tasks_read_file(pid, pid, "status"), *effective;
	const char *uids = status ? strstr(status, "\nUid:") : NULL;

	if (uids) {
		(void)!strtoul(uids + strlen("\nUid:"), &effective, 10);
		*process = (struct process){ pid, strtoul(effective, NULL, 10),
					     read_cgroup(tasks, pid) };
	}
	free(status);
	return uids;
}

/* Some fields of /proc/PID/stat. */
struct status {
	char name[16];
	char state;
	unsigned int flags;
	unsigned long long start_ticks;
};

/* The name can hold any bytes, so it ends at the last parenthesis. */
static bool read_status(pid_t pid, pid_t tid, struct status *status)
{
	char *text = tasks_read_file(pid, tid, "stat");
	char *name = text ? strchr(text, '(') : NULL, *end = name ? strrchr(name, ')') : NULL;
	/* NOLINTBEGIN(cert-err34-c): the kernel writes these numbers. */
	bool ok = end && sscanf(end,
				") %c %*s %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s "
				"%*s %*s %*s %*s %llu",
				&status->state, &status->flags, &status->start_ticks) == 3;
	/* NOLINTEND(cert-err34-c) */

	if (ok) {
		*end = '\0';
		/* As in the rows, all of "kworker/0:1" and its like are one command. */
		if (status->flags & PF_KTHREAD && name[1] != '/')
			*strchrnul(name, '/') = '\0';
		snprintf(status->name, sizeof(status->name), "%s", name + 1);
	}
	free(text);
	return ok;
}

uint64_t tasks_start_ticks(pid_t tid)
{
	struct status status;

	return read_status(tid, tid, &status) ? status.start_ticks : 0;
}

static bool is_younger_than(const struct task *task, uint64_t age_ns)
{
	uint64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
	uint64_t ticks = tasks_start_ticks(task->tid);

	return ticks && (ticks + 1) * tick_ns + age_ns > (uint64_t)timestamp_now(CLOCK_BOOTTIME);
}

static void read_times(struct task *task)
{
	char *text = task->pid ? tasks_read_file(task->pid, task->tid, "schedstat") : NULL, *rest;

	if (text) {
		task->total.cpu_ns = strtoull(text, &rest, 10);
		task->total.runqueue_ns = strtoull(rest, NULL, 10);
		task->total.clock_ns = timestamp_now(CLOCK_MONOTONIC);
	}
	free(text);
}

void tasks_copy_path(struct wattr_snapshot *to, const struct wattr_snapshot *from, wattr_tag_t tag)
{
	span_copy_path(&(struct span){ .snapshot = to }, from, tag);
}

/* Only a row has the labels of its cgroup, so each task gets one. */
static void give_work(struct tasks *tasks, struct task *task, struct wattr_work work)
{
	const uint64_t counters[] = { 1 };

	work.birth = wattr_snapshot_row_count(tasks->names) + 1;
	span_check(wattr_snapshot_add_work(tasks->names, &work, counters, ARRAY_SIZE(counters)));
	task->work = *wattr_row_work(wattr_snapshot_row(tasks->names, work.birth - 1));
	task->work.birth = 0;
}

static void describe_tagged(struct tasks *tasks, const struct wattr_thread_info *thread,
			    const char *cgroup, struct task *task)
{
	struct wattr_work work = { .cgroup = cgroup,
				   .tag = wattr_thread_info_tag(thread),
				   .uid = wattr_thread_info_uid(thread) };

	*task = (struct task){ .pid = wattr_thread_info_pid(thread),
			       .tid = wattr_thread_info_tid(thread),
			       .state = wattr_thread_info_state(thread),
			       .is_tagged = true,
			       .flags = wattr_thread_info_flags(thread),
			       .off_cpu_ns = wattr_thread_info_off_cpu_ns(thread) };
	snprintf(task->name, sizeof(task->name), "%s", wattr_thread_info_name(thread));
	tasks_copy_path(tasks->names, tasks->now, work.tag);
	give_work(tasks, task, work);
}

static bool describe_untagged(struct tasks *tasks, const struct process *process, pid_t tid,
			      struct task *task)
{
	struct wattr_work work = { .cgroup = process->cgroup,
				   .uid = process->uid,
				   .flags = WATTR_ROW_UNTAGGED };
	struct status status;

	*task = (struct task){ .pid = process->pid, .tid = tid };
	if (!read_status(process->pid, tid, &status))
		return false;
	memcpy(task->name, status.name, sizeof(task->name));
	task->state = status.state;
	if (*task->name && !wattr_tag_hash(0, "command", task->name, &work.tag))
		span_check(
			wattr_snapshot_add_name(tasks->names, work.tag, 0, "command", task->name));
	give_work(tasks, task, work);
	return true;
}

static const struct wattr_thread_info *find_tagged(const struct tasks *tasks, pid_t tid)
{
	return wattr_snapshot_thread(tasks->now, wattr_lookup_find(&tasks->thread_by_tid, tid));
}

static bool describe(struct tasks *tasks, pid_t pid, pid_t tid,
		     const struct wattr_thread_info *thread, struct task *task)
{
	struct process process;
	bool found = true;

	if (!read_process(tasks, pid, &process))
		return false;
	if (thread)
		describe_tagged(tasks, thread, process.cgroup, task);
	else
		found = describe_untagged(tasks, &process, tid, task);
	free(process.cgroup);
	return found;
}

bool tasks_describe(struct tasks *tasks, pid_t pid, pid_t tid, struct task *task)
{
	return describe(tasks, pid, tid, find_tagged(tasks, tid), task);
}

bool tasks_describe_process(struct tasks *tasks, pid_t pid, struct task *task)
{
	const struct wattr_thread_info *thread = find_tagged(tasks, pid);
	int *tids = tasks_list_numbers(pid, "task");

	for (const int *tid = tids; thread && *tid >= 0; tid++) {
		const struct wattr_thread_info *other = find_tagged(tasks, *tid);

		if (!other || wattr_thread_info_tag(other) != wattr_thread_info_tag(thread))
			thread = NULL;
	}
	free(tids);
	return describe(tasks, pid, pid, thread, task);
}

static void add_if_selected(struct tasks *tasks, struct task *task, const struct wattr_query *query)
{
	if (!wattr_query_selects(query, &task->work, NULL, tasks->names))
		return;
	read_times(task);
	*XAPPEND(tasks->at, tasks->count) = *task;
}

static void add_tagged(struct tasks *tasks, const struct wattr_query *query)
{
	const struct wattr_thread_info *thread;
	char *cgroup = NULL;
	struct task task;
	pid_t pid = 0;

	for (size_t i = 0; (thread = wattr_snapshot_thread(tasks->now, i)); i++) {
		if (wattr_thread_info_pid(thread) != pid) {
			pid = wattr_thread_info_pid(thread);
			free(cgroup);
			cgroup = pid ? read_cgroup(tasks, pid) : NULL;
		}
		if (pid)
			span_check(wattr_lookup_add(&tasks->thread_by_tid,
						    wattr_thread_info_tid(thread), i));
		describe_tagged(tasks, thread, cgroup, &task);
		add_if_selected(tasks, &task, query);
	}
	free(cgroup);
}

static void add_untagged(struct tasks *tasks, const struct process *process,
			 const struct wattr_query *query)
{
	int *tids = tasks_list_numbers(process->pid, "task");
	struct task task;

	for (const int *tid = tids; *tid >= 0; tid++)
		if (!find_tagged(tasks, *tid) && describe_untagged(tasks, process, *tid, &task) &&
		    task.state != 'Z')
			add_if_selected(tasks, &task, query);
	free(tids);
}

/* With a condition such as tenant=acme, no untagged thread need be looked at. */
static bool may_select_untagged(const struct wattr_query *query)
{
	const char *key, *value;
	unsigned int flags;

	for (size_t i = 0; (key = wattr_query_condition(query, i, &value, &flags)); i++)
		if (!(flags & WATTR_WHERE_NOT) && *value && !view_is_cgroup_key(key) &&
		    strcmp(key, "command") && strcmp(key, "uid") && strcmp(key, "host") &&
		    strcmp(key, "tag"))
			return false;
	return true;
}

struct tasks tasks_list(const struct wattr_snapshot *now, const struct wattr_query *query,
			bool with_untagged)
{
	struct tasks tasks = { .now = now, .listed_at_ns = timestamp_now(CLOCK_MONOTONIC) };
	const struct wattr_row *row;
	struct process process;
	int *pids;

	span_check(wattr_snapshot_new(wattr_snapshot_host(now), &tasks.names));
	for (size_t i = 0; (row = wattr_snapshot_row(now, i)); i++)
		if (wattr_row_work(row)->cgroup)
			span_check(wattr_lookup_add(&tasks.row_by_cgroup,
						    digest_path(wattr_row_work(row)->cgroup), i));
	add_tagged(&tasks, query);
	if (!with_untagged || !may_select_untagged(query))
		return tasks;

	pids = tasks_list_numbers(0, NULL);
	for (const int *pid = pids; *pid >= 0; pid++) {
		if (!read_process(&tasks, *pid, &process))
			continue;
		if (process.uid == geteuid() || module_has_flag(now, WATTR_HOST_SEES_ALL))
			add_untagged(&tasks, &process, query);
		free(process.cgroup);
	}
	free(pids);
	return tasks;
}

/* A thread that the list before lacks has no figure, unless it is new. */
void tasks_subtract(struct tasks *after, const struct tasks *before)
{
	struct wattr_lookup by_tid = {};

	for (size_t i = 0; i < before->count; i++)
		if (before->at[i].total.clock_ns)
			span_check(wattr_lookup_add(&by_tid, before->at[i].tid, i));
	for (struct task *task = after->at; task < after->at + after->count; task++) {
		size_t position = wattr_lookup_find(&by_tid, task->tid);
		struct task_times old = { .clock_ns = before->listed_at_ns };

		if (position != WATTR_NOWHERE)
			old = before->at[position].total;
		else if (!old.clock_ns ||
			 !is_younger_than(task, task->total.clock_ns - old.clock_ns))
			continue;
		if (task->total.clock_ns && task->total.cpu_ns >= old.cpu_ns)
			task->recent =
				(struct task_times){ task->total.cpu_ns - old.cpu_ns,
						     task->total.runqueue_ns - old.runqueue_ns,
						     task->total.clock_ns - old.clock_ns };
	}
	wattr_lookup_clear(&by_tid);
}

const char *tasks_explain_sleep(const struct task *task, uint64_t *asleep_ns)
{
	struct wattr_sleep sleep;

	*asleep_ns = 0;
	if (task->state == 'R' || !task->tid || wattr_thread_sleep(task->tid, &sleep))
		return "";
	*asleep_ns = sleep.asleep_ns;
	return wattr_cause_reason(sleep.cause) ?: "";
}

void tasks_free(struct tasks *tasks)
{
	wattr_lookup_clear(&tasks->thread_by_tid);
	wattr_lookup_clear(&tasks->row_by_cgroup);
	wattr_snapshot_free(tasks->names);
	free(tasks->at);
	*tasks = (struct tasks){};
}
