// SPDX-License-Identifier: GPL-2.0-only
/* Three busy workers and a light one under half a CPU, shared out in four ways. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wattr.h>

#include "../../kselftest/support/module.h"
#include "../../kselftest/support/work.h"

#define WORKERS 4
#define CPUS 0.5
#define WINDOW (5 * SECOND)
#define BURST (100 * MS)
/* The light one asks for 0.1 of a CPU, where an even share is 0.125. */
#define LIGHT_PERIOD (10 * MS)
#define GROUP "/sys/fs/cgroup/wattr-bench"

static struct {
	int64_t paid_until_ns[WORKERS];
	int64_t cpu_ns[WORKERS];
	int64_t delays_ns[WINDOW / LIGHT_PERIOD + 1];
	size_t requests;
} * shared;

static wattr_tag_t job;

/* A token bucket, kept as the time at which it will be full again. */
static void pay(int64_t *paid_until_ns, int64_t spent_ns, double cpus)
{
	int64_t now = wall_ns(), old = *paid_until_ns, due;

	do
		due = (old > now ? old : now) + (int64_t)((double)spent_ns / cpus);
	while (!__atomic_compare_exchange_n(paid_until_ns, &old, due, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST));
	if (due - BURST > now)
		rest(due - BURST - now);
}

enum method {
	WATTR,
	SHARED_BALANCE,
	EVEN_SPLIT,
	CGROUP,
	NR_METHODS
};

static void work(enum method method, int number, int64_t until_ns)
{
	int64_t first_ns, last_ns;

	if (method == WATTR)
		wattr_tag_set(job);
	if (method == CGROUP)
		MUST(write_file(GROUP "/cgroup.procs", "0"));
	first_ns = thread_cpu_ns();
	last_ns = first_ns;
	for (int64_t start = wall_ns(); start < until_ns; start = wall_ns()) {
		int64_t spent_ns;

		burn(MS);
		spent_ns = thread_cpu_ns() - last_ns;
		last_ns += spent_ns;
		if (method == WATTR)
			wattr_pace();
		else if (method == SHARED_BALANCE)
			pay(&shared->paid_until_ns[0], spent_ns, CPUS);
		else if (method == EVEN_SPLIT)
			pay(&shared->paid_until_ns[number], spent_ns, CPUS / WORKERS);
		if (number)
			continue;
		shared->delays_ns[shared->requests++] = wall_ns() - start - MS;
		if (start + LIGHT_PERIOD > wall_ns())
			rest(start + LIGHT_PERIOD - wall_ns() + 1);
	}
	shared->cpu_ns[number] = last_ns - first_ns;
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static void run(enum method method)
{
	static const char *const names[] = { "wattr", "shared balance", "even split",
					     "cgroup cpu.max" };
	int64_t until_ns = wall_ns() + WINDOW, total_ns = 0;
	size_t percentile;
	pid_t workers[WORKERS];

	shared = shared_memory(sizeof(*shared));
	for (int i = 0; i < WORKERS; i++)
		workers[i] = fork_child() ?: (work(method, i, until_ns), _exit(0), 0);
	for (int i = 0; i < WORKERS; i++) {
		reap(workers[i]);
		total_ns += shared->cpu_ns[i];
	}
	qsort(shared->delays_ns, shared->requests, sizeof(int64_t), compare);
	percentile = shared->requests * 99 / 100;
	printf("%-16s %9.1f %% %14.1f %% %14.2f ms\n", names[method],
	       100 * (double)total_ns / (CPUS * WINDOW),
	       100.0 * (double)shared->requests * LIGHT_PERIOD / WINDOW,
	       (double)shared->delays_ns[percentile] / MS);
	fflush(stdout);
}

int main(void)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	job = fresh_tag();
	options.cpus = CPUS;
	MUST(!wattr_budget_set(job, &options));
	MUST(write_file("/sys/fs/cgroup/cgroup.subtree_control", "+cpu") && !mkdir(GROUP, 0755));
	MUST(write_file(GROUP "/cpu.max", "50000 100000"));

	printf("%-16s %11s %16s %17s\n", "", "of limit", "light's work", "its p99 delay");
	fflush(stdout);
	for (int method = 0; method < NR_METHODS; method++)
		run(method);
	wattr_budget_clear(job, WATTR_ANY_OWNER);
	return rmdir(GROUP) != 0;
}
