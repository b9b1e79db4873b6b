// SPDX-License-Identifier: GPL-2.0-or-later
/* The last step down: a row's processes, each with its threads below it. */
#include <curses.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alloc.h"
#include "draw.h"
#include "label.h"
#include "top.h"

#define LINE_FORMAT "%7s %7s %6s %6s %-5s %-10s %s"

struct top_process {
	const struct task *threads; /* the busiest first */
	size_t nr_threads;
	struct task_times times;
};

static int compare_times(const struct task_times *a, const struct task_times *b)
{
	return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

static int compare_threads(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return a->pid - b->pid ?: compare_times(&a->recent, &b->recent) ?: a->tid - b->tid;
}

static int compare_processes(const void *left, const void *right)
{
	const struct top_process *a = left, *b = right;

	return compare_times(&a->times, &b->times) ?: a->threads->pid - b->threads->pid;
}

void top_processes_update(struct top *top)
{
	struct tasks tasks = tasks_list(top->last, top->subject, true);
	struct top_process *process = NULL;

	tasks_subtract(&tasks, &top->tasks);
	top_processes_free(top);
	top->tasks = tasks;
	if (!tasks.count)
		return;
	qsort(tasks.at, tasks.count, sizeof(*tasks.at), compare_threads);
	for (const struct task *task = tasks.at; task < tasks.at + tasks.count; task++) {
		if (!process || process->threads->pid != task->pid) {
			process = XAPPEND(top->processes, top->nr_processes);
			process->threads = task;
		}
		process->nr_threads++;
		process->times.cpu_ns += task->recent.cpu_ns;
		process->times.runqueue_ns += task->recent.runqueue_ns;
		process->times.clock_ns = process->times.clock_ns ?: task->recent.clock_ns;
	}
	if (process)
		qsort(top->processes, top->nr_processes, sizeof(*top->processes),
		      compare_processes);
}

void top_processes_free(struct top *top)
{
	tasks_free(&top->tasks);
	free(top->processes);
	top->processes = NULL;
	top->nr_processes = 0;
}

static const char *format_id(char text[LABEL_SHORT_BYTES], pid_t id)
{
	snprintf(text, LABEL_SHORT_BYTES, "%d", id);
	return id ? text : "-";
}

static void draw_thread(const struct top *top, const struct task *task, bool is_alone, int y)
{
	char pid[LABEL_SHORT_BYTES], tid[LABEL_SHORT_BYTES], cpu[LABEL_SHORT_BYTES],
		wait[LABEL_SHORT_BYTES];
	char *labels = task->is_tagged ? label_path(top->tasks.names, task->work.tag) : xstrdup("");
	const char state[] = { task->state, '\0' };
	uint64_t asleep_ns;
	int x = top_text_put(y, 0, LINE_FORMAT, is_alone ? format_id(pid, task->pid) : "",
			     format_id(tid, task->tid),
			     label_percent(cpu, task->recent.cpu_ns, task->recent.clock_ns),
			     label_percent(wait, task->recent.runqueue_ns, task->recent.clock_ns),
			     state, tasks_explain_sleep(task, &asleep_ns), is_alone ? "" : "  ");

	top_text_put(y, x, "%s  %s", task->name, labels);
	free(labels);
}

static void draw_process(const struct top_process *process, int y)
{
	char pid[LABEL_SHORT_BYTES], cpu[LABEL_SHORT_BYTES], wait[LABEL_SHORT_BYTES];
	const struct task_times *times = &process->times;
	int x = top_text_put(y, 0, LINE_FORMAT, format_id(pid, process->threads->pid), "",
			     label_percent(cpu, times->cpu_ns, times->clock_ns),
			     label_percent(wait, times->runqueue_ns, times->clock_ns), "", "", "");

	top_text_put(y, x, "%zu threads", process->nr_threads);
}

void top_processes_draw(struct top *top, int y)
{
	int first_y = y + 2;
	long nr_lines = (long)top->tasks.count;

	attrset(A_BOLD);
	top_text_put(y, 0, "The processes and threads of %s", top->subject_name);
	attrset(A_BOLD | A_UNDERLINE);
	top_text_put(y + 1, 0, LINE_FORMAT, "PID", "TID", "CPU%", "WAIT%", "STATE", "ASLEEP",
		     "NAME");
	attrset(A_NORMAL);
	if (!top->nr_processes)
		top_text_put(first_y, 0, "It has no thread at this moment.");

	for (size_t i = 0; i < top->nr_processes; i++)
		nr_lines += top->processes[i].nr_threads > 1;
	top->first_line = MAX(MIN(top->first_line, nr_lines - (LINES - 1 - first_y)), 0);
	y = first_y - (int)top->first_line;
	for (size_t i = 0; i < top->nr_processes; i++) {
		const struct top_process *process = &top->processes[i];
		bool is_alone = process->nr_threads == 1;

		if (!is_alone && y >= first_y && y < LINES - 1)
			draw_process(process, y);
		y += !is_alone;
		for (size_t t = 0; t < process->nr_threads; t++, y++)
			if (y >= first_y && y < LINES - 1)
				draw_thread(top, &process->threads[t], is_alone, y);
	}
}
