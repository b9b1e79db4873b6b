// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a switch and a tag change cost, beside the peers, in nanoseconds: which
 * are instructions in a guest that counts them.  Needs root, and switches the
 * module off for a moment.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wattr.h>

#include "../../kselftest/support/module.h"
#include "../../kselftest/support/work.h"
#include "peers.h"

#define REPEATS 5
#define ROUND_TRIPS 2000
#define THREADS 10000

static double *result;
static wattr_tag_t tags[2000], parent;

/* The least of several runs leaves out interrupts, which are not the subject. */
#define MEASURE(count, ...)                                           \
	do {                                                          \
		*result = 1e18;                                       \
		for (int repeat = 0; repeat < REPEATS; repeat++) {    \
			int64_t start = wall_ns();                    \
			double each;                                  \
			for (int i = 0; i < (count); i++)             \
				__VA_ARGS__;                          \
			each = (double)(wall_ns() - start) / (count); \
			*result = each < *result ? each : *result;    \
		}                                                     \
	} while (0)

static void nothing(void)
{
}

static void tagged(void)
{
	wattr_tag_set(getpid());
}

static void switch_on(bool on)
{
	MUST(write_file("/sys/module/wattr/parameters/enabled", on ? "1" : "0"));
}

enum handoff {
	YIELD,
	PIPE,
	PIPE_AND_TAG
};

static void hand_over(enum handoff how, const int *pipes)
{
	char byte = 0;

	if (how == PIPE_AND_TAG)
		wattr_tag_set(wattr_tag_get() ^ 1 << 30);
	MUST(how == YIELD ? !sched_yield() :
			    write(pipes[1], &byte, 1) == 1 && read(pipes[0], &byte, 1) == 1);
}

/* Two real-time processes on one CPU, which switch at every hand-over. */
static double switch_cost(void (*prepare)(void), enum handoff how)
{
	IN_CHILD({
		int there[2], back[2];
		pid_t partner;
		char byte;

		run_fifo(1);
		MUST(!pipe(there) && !pipe(back));
		partner = fork_child();
		prepare();
		if (!partner && how != YIELD)
			MUST(read(there[0], &byte, 1) == 1);
		if (!partner)
			for (;;)
				hand_over(how, (int[]){ there[0], back[1] });
		MEASURE(ROUND_TRIPS, hand_over(how, (int[]){ back[0], there[1] }));
		kill_child(partner);
	});
	return *result / 2;
}

static double change_cost(void (*prepare)(void), void (*set)(uint64_t), int kinds, int count)
{
	IN_CHILD({
		int next = 0;

		prepare();
		MEASURE(count, (set(tags[next]), next = next + 1 == kinds ? 0 : next + 1));
	});
	return *result;
}

__attribute__((noinline)) static void set_nothing(uint64_t tag)
{
	__asm__ volatile("");
}

static void set_by_library(uint64_t tag)
{
	wattr_tag_set(tag);
}

static int device;

static void open_device(void)
{
	device = device_open();
}

static void set_by_ioctl(uint64_t tag)
{
	ioctl(device, WATTR_IOC_SET_TAG, &tag);
}

static void make_tags(void)
{
	char value[32];

	parent = wattr_tag_child(0, "tenant", "bench");
	for (size_t i = 0; i < sizeof(tags) / sizeof(tags[0]); i++) {
		snprintf(value, sizeof(value), "%016zx", i);
		tags[i] = wattr_tag_child(parent, "query", value);
	}
}

static void make_child(uint64_t unused)
{
	wattr_tag_child(parent, "query", "0000000000000007");
}

static void pace(uint64_t unused)
{
	wattr_pace();
}

static void set_budget(void)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	options.cpus = 100;
	wattr_tag_set(tags[0]);
	MUST(!wattr_budget_set(tags[0], &options));
}

static void report(const char *what, double cost, double limit, double goal)
{
	printf("  %-52s %9.1f", what, cost);
	if (limit > 0 && getenv("WATTR_ICOUNT"))
		printf("  %s %.0f", cost <= limit ? "within" : "MISSES", limit);
	if (goal > 0 && getenv("WATTR_ICOUNT"))
		printf(", %s the goal of %.0f", cost <= goal ? "and" : "not", goal);
	putchar('\n');
	fflush(stdout);
}

static double bench_switches(const char *ebpf_object)
{
	double bare, bare_pipe, ebpf, ebpf_untagged, ebpf_pipe, perf;

	switch_on(false);
	bare = switch_cost(nothing, YIELD);
	bare_pipe = switch_cost(nothing, PIPE);
	ebpf_attach(ebpf_object);
	ebpf = switch_cost(ebpf_start, YIELD) - bare;
	ebpf_untagged = switch_cost(nothing, YIELD) - bare;
	ebpf_pipe = switch_cost(ebpf_start, PIPE) - bare_pipe;
	ebpf_detach();
	rest(200 * MS);
	perf = switch_cost(perf_start, YIELD) - bare;
	/* The scheduler goes on calling into perf for a second after its last event. */
	rest(2 * SECOND);
	switch_on(true);

	printf("Added to a context switch of %.0f\n", bare);
	report("wattr, tagged threads", switch_cost(tagged, YIELD) - bare, ebpf / 2, ebpf / 4);
	report("wattr, untagged threads", switch_cost(nothing, YIELD) - bare, ebpf / 10, ebpf / 20);
	report("eBPF, tagged threads", ebpf, 0, 0);
	report("eBPF, untagged threads", ebpf_untagged, 0, 0);
	report("perf's task clock", perf, 0, 0);
	printf("Added to a sleep and a wake-up through a pipe, of %.0f\n", bare_pipe);
	report("wattr, tagged threads", switch_cost(tagged, PIPE) - bare_pipe, 0, 0);
	report("wattr, with a tag change in each slice",
	       switch_cost(tagged, PIPE_AND_TAG) - bare_pipe, 0, 0);
	report("eBPF, tagged threads", ebpf_pipe, 0, 0);
	return bare;
}

static void bench_changes(const char *ebpf_object)
{
	double loop = change_cost(nothing, set_nothing, 64, 12800);
	double clock = change_cost(nothing, clock_set, 64, 2000) - loop;

	puts("A tag change");
	report("wattr_tag_set(), with its replay, 64 tags in turn",
	       change_cost(make_tags, set_by_library, 64, 12800) - loop, clock / 8, clock / 16);
	report("wattr_tag_set(), 2,000 tags in turn",
	       change_cost(make_tags, set_by_library, 2000, 40000) - loop, 0, 0);
	report("WATTR_IOC_SET_TAG", change_cost(open_device, set_by_ioctl, 64, 2000) - loop, 0, 0);
	report("reading CLOCK_THREAD_CPUTIME_ID", clock, 0, 0);
	report("reading perf's mapped task clock",
	       change_cost(perf_start, perf_set, 64, 2000) - loop, 0, 0);
	ebpf_attach(ebpf_object);
	report("eBPF map update", change_cost(ebpf_start, ebpf_set, 64, 500) - loop, 0, 0);
	ebpf_detach();
	report("moving between cgroups", change_cost(cgroup_start, cgroup_set, 64, 100) - loop, 0,
	       0);
	cgroup_remove();

	rest(2 * SECOND);

	puts("Other calls");
	report("wattr_tag_child(), made before, 16-byte value",
	       change_cost(make_tags, make_child, 1, 5000) - loop, 250, 0);
	report("wattr_pace(), no budget on the host", change_cost(tagged, pace, 1, 5000) - loop, 40,
	       0);
	report("wattr_pace(), within its lease", change_cost(set_budget, pace, 1, 5000) - loop, 40,
	       0);
	IN_CHILD(wattr_budget_clear(tags[0], WATTR_ANY_OWNER));
}

static long used_kib(void)
{
	static const char *const fields[] = { "AnonPages:", "SUnreclaim:", "PageTables:" };
	FILE *file = fopen("/proc/meminfo", "re");
	char line[128];
	long sum = 0;

	MUST(file);
	while (fgets(line, sizeof(line), file))
		for (size_t i = 0; i < sizeof(fields) / sizeof(fields[0]); i++)
			if (!strncmp(line, fields[i], strlen(fields[i])))
				sum += strtol(line + strlen(fields[i]), NULL, 10);
	fclose(file);
	return sum;
}

static pthread_barrier_t step;

static void *tag_and_park(void *unused)
{
	/* So that the stack does not grow later. */
	wattr_tag_hash(0, "key", (char[4096]){}, tags);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	wattr_tag_set(gettid());
	pthread_barrier_wait(&step);
	pause();
	return NULL;
}

static void bench_threads(double bare)
{
	pthread_attr_t small_stack;
	pthread_t thread;
	long before_kib;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, PTHREAD_STACK_MIN);
	pthread_barrier_init(&step, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_create(&thread, &small_stack, tag_and_park, NULL));
	pthread_barrier_wait(&step);
	before_kib = used_kib();
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	rest(SECOND);

	puts("With 10,000 tagged threads");
	report("bytes of pages and slab that each took",
	       (double)(used_kib() - before_kib) * 1024 / THREADS, 5 * 1024, 0);
	report("bytes of tables for each CPU", host_now().cpu_bytes, 512 * 1024, 0);
	report("added to a switch, tagged threads", switch_cost(tagged, YIELD) - bare, 0, 0);
	report("added to a switch, untagged threads", switch_cost(nothing, YIELD) - bare, 0, 0);
}

/* A switch out of a thread with a full journal of new tags, less a bare one. */
static double full_journal_cost(double bare, int defer_every)
{
	IN_CHILD({
		wattr_tag_t tag = fresh_tag();
		pid_t partner;

		run_fifo(1);
		partner = fork_child();
		if (!partner)
			for (;;)
				sched_yield();
		wattr_tag_set(0);
		*result = 1e18;
		for (int repeat = 0; repeat < REPEATS; repeat++) {
			int64_t start;

			sched_yield();
			for (int i = 1; i <= WATTR_JOURNAL_ENTRIES; i++)
				defer_every &&i % defer_every == 0 ? wattr_defer(++tag) :
								     (void)wattr_tag_set(++tag);
			start = wall_ns();
			sched_yield();
			start = wall_ns() - start;
			*result = (double)start < *result ? (double)start : *result;
		}
		kill_child(partner);
	});
	host_now();
	return *result - 2 * bare;
}

static void evict_something(void)
{
	make_tags();
	for (int i = 0; !host_now().evictions; i++)
		for (int j = 0; j < 1000; j++)
			wattr_tag_set(1 + i * 1000 + j);
}

/* These reload the module or flood it, so they are for a guest alone. */
static void bench_worst_cases(double bare)
{
	double loop = change_cost(nothing, set_nothing, 64, 12800);
	double clock = change_cost(nothing, clock_set, 64, 2000) - loop;

	puts("Once the host has evicted a row");
	report("wattr_tag_set(), with its replay, 64 tags in turn",
	       change_cost(evict_something, set_by_library, 64, 12800) - loop, clock / 8,
	       clock / 16);
	module_reload("collide=1");
	puts("Interrupts off for a full journal of colliding tags");
	report("sets", full_journal_cost(bare, 0), 20000, 5000);
	report("sets and defers in turn", full_journal_cost(bare, 2), 20000, 5000);
	report("defers", full_journal_cost(bare, 1), 20000, 5000);
	module_reload("");
}

int main(int argc, char **argv)
{
	double bare;

	MUST(argc == 2);
	if (getenv("WATTR_VM"))
		module_reload("");
	result = shared_memory(sizeof(*result));
	for (size_t i = 0; i < sizeof(tags) / sizeof(tags[0]); i++)
		tags[i] = i + 1;
	pin_to(0);

	printf("In %s\n", getenv("WATTR_ICOUNT") ? "instructions" : "nanoseconds of wall time");
	bare = bench_switches(argv[1]);
	bench_changes(argv[1]);
	IN_CHILD(bench_threads(bare));
	if (getenv("WATTR_VM"))
		bench_worst_cases(bare);
	return 0;
}
