// SPDX-License-Identifier: GPL-2.0-only
/* What the probes add to a context switch, a wake-up, a fault and an I/O. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "../../kselftest/support/rival.h"
#include "measure.h"
#include "peers.h"

#define ROUND_TRIPS 2000
#define THREADS 10000
#define PAGE_BYTES 4096

static void nothing(void)
{
}

static void tagged(void)
{
	wattr_tag_set(getpid());
}

enum handoff {
	YIELD,
	WORK_AND_YIELD, /* after 200,000 instructions */
	PIPE,
	PIPE_AND_TAG
};

static void hand_over(enum handoff how, const int *pipes)
{
	char byte = 0;

	if (how == PIPE_AND_TAG)
		wattr_tag_set(wattr_tag_get() ^ 1 << 30);
	for (int i = 0; how == WORK_AND_YIELD && i < 500; i++)
		__asm__ volatile(".rept 398; nop; .endr");
	MUST(how < PIPE ? !sched_yield() :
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
		if (!partner && how >= PIPE)
			MUST(read(there[0], &byte, 1) == 1);
		if (!partner)
			for (;;)
				hand_over(how, (int[]){ there[0], back[1] });
		MEASURE(how == WORK_AND_YIELD ? ROUND_TRIPS / 8 : ROUND_TRIPS,
			hand_over(how, (int[]){ back[0], there[1] }));
		kill_child(partner);
	});
	return *result / 2;
}

static double fault_cost(void)
{
	IN_CHILD({
		char *page = page_new();

		run_fifo(1);
		tagged();
		MEASURE(500, (*page = 1, madvise(page, PAGE_BYTES, MADV_DONTNEED)));
	});
	return *result;
}

/* Negative without the guest's disk. */
static double io_cost(void)
{
	if (!getenv("WATTR_VM") || access("/dev/nullb0", R_OK))
		return -1;
	IN_CHILD({
		int fd = open("/dev/nullb0", O_RDONLY | O_DIRECT | O_CLOEXEC);
		char *page = page_new();

		run_fifo(1);
		tagged();
		MEASURE(200, MUST(pread(fd, page, PAGE_BYTES, 0) == PAGE_BYTES));
	});
	return *result;
}

/* A wake-up of a thread that cannot run yet, so that no switch is counted. */
static double wake_up_cost(void (*prepare)(void))
{
	IN_CHILD({
		int pipes[2][2];
		char byte = 0;

		for (int i = 0; i < 2; i++) {
			MUST(!pipe(pipes[i]));
			if (fork_child())
				continue;
			run_fifo(1);
			prepare();
			while (read(pipes[i][0], &byte, 1) == 1)
				;
		}
		run_fifo(1);
		tagged();
		rest(100 * MS);
		*result = 0;
		for (int round = 0; round < 2000; round++) {
			int64_t start = wall_ns();

			MUST(write(pipes[round % 2][1], &byte, 1) == 1);
			*result += (double)(wall_ns() - start) / 2000;
			sched_yield();
		}
	});
	return *result;
}

struct switch_costs {
	double tagged, untagged, sleeping, changing, wake_up, fault, untagged_wake_up;
};

static struct switch_costs measure_switches(void)
{
	return (struct switch_costs){ switch_cost(tagged, YIELD), switch_cost(nothing, YIELD),
				      switch_cost(tagged, PIPE),  switch_cost(tagged, PIPE_AND_TAG),
				      wake_up_cost(tagged),	  fault_cost(),
				      wake_up_cost(nothing) };
}

static void bench_peers(const char *ebpf_object, double bare, double bare_pipe)
{
	puts("Added by the peers");
	ebpf_attach(ebpf_object, "tags");
	report("eBPF by tag, tagged threads", switch_cost(ebpf_start, YIELD) - bare, 0, 0);
	report("eBPF by tag, untagged threads", switch_cost(nothing, YIELD) - bare, 0, 0);
	ebpf_detach();
	ebpf_attach(ebpf_object, "commands");
	report("eBPF by cgroup and command", switch_cost(nothing, YIELD) - bare, 0, 0);
	ebpf_detach();
	ebpf_attach(ebpf_object, "monitor");
	report("eBPF monitor of neighbours, yielding", switch_cost(nothing, YIELD) - bare, 0, 0);
	report("eBPF monitor of neighbours, sleeping", switch_cost(nothing, PIPE) - bare_pipe, 0,
	       0);
	ebpf_detach();
	rest(200 * MS);
	report("perf's task clock", switch_cost(perf_start, YIELD) - bare, 0, 0);
	/* The scheduler goes on calling into perf for a second after its last event. */
	rest(2 * SECOND);
}

double bench_switches(const char *ebpf_object)
{
	struct switch_costs bare, all, host, tags_only;
	double io_with_causes, io_without, bare_working, working;

	set_parameter("enabled", false);
	bare = (struct switch_costs){ switch_cost(nothing, YIELD),
				      .sleeping = switch_cost(nothing, PIPE) };
	bare_working = switch_cost(nothing, WORK_AND_YIELD);
	printf("A bare switch is %.0f, and %.0f with a sleep and a wake-up on a pipe\n",
	       bare.tagged, bare.sleeping);
	bench_peers(ebpf_object, bare.tagged, bare.sleeping);
	set_parameter("enabled", true);

	all = measure_switches();
	working = switch_cost(nothing, WORK_AND_YIELD);
	io_with_causes = io_cost();
	set_parameter("causes", false);
	host = measure_switches();
	io_without = io_cost();
	set_parameter("untagged", false);
	tags_only = measure_switches();
	set_parameter("untagged", true);
	set_parameter("causes", true);

	puts("Added by wattr, with everything on");
	report("tagged threads, yielding", all.tagged - bare.tagged, 179, 90);
	report("tagged threads, sleeping, with the wake-up", all.sleeping - bare.sleeping, 220, 0);
	report("the same, with a tag change in each slice", all.changing - bare.sleeping, 460, 0);
	report("untagged threads", all.untagged - bare.tagged, 150, 0);
	report("the same, with slices of 200 microseconds", working - bare_working, 250, 0);
	report("a wake-up of an untagged thread", all.untagged_wake_up - host.untagged_wake_up, 110,
	       80);
	report("a wake-up", all.wake_up - host.wake_up, 60, 0);
	report("a page fault", all.fault - host.fault, 60, 0);
	if (io_without > 0)
		report("a direct read, with its switches and its wake-up",
		       io_with_causes - io_without, 0, 0);
	puts("With causes=0");
	report("tagged threads", host.tagged - bare.tagged, 137, 0);
	report("untagged threads", host.untagged - bare.tagged, 115, 70);
	puts("With causes=0 and untagged=0");
	report("tagged threads", tags_only.tagged - bare.tagged, 129, 90);
	report("tagged threads, sleeping", tags_only.sleeping - bare.sleeping, 157, 0);
	report("untagged threads", tags_only.untagged - bare.tagged, 33, 18);
	return bare.tagged;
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

void bench_many_threads(double bare)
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
	       (double)(used_kib() - before_kib) * 1024 / THREADS, 7.5 * 1024, 5 * 1024);
	report("bytes of tables for each CPU", host_now().cpu_bytes, 1024 * 1024, 0);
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

			/* The table must have room, and no fault may replay the journal early. */
			host_now();
			wall_ns();
			wattr_tag_set(0);
			sched_yield();
			for (int i = 1; i <= WATTR_JOURNAL_ENTRIES; i++) {
				if (defer_every && i % defer_every == 0)
					wattr_defer(++tag);
				else
					wattr_tag_set(++tag);
			}
			start = wall_ns();
			sched_yield();
			start = wall_ns() - start;
			if (repeat && (double)start < *result)
				*result = (double)start;
		}
		kill_child(partner);
	});
	host_now();
	return *result - 2 * bare;
}

/* It reloads the module, so it is for a guest alone. */
void bench_interrupts_off(double bare)
{
	module_reload("collide=1");
	puts("Interrupts off for a full journal of colliding tags");
	report("sets", full_journal_cost(bare, 0), 10000, 5000);
	report("sets and defers in turn", full_journal_cost(bare, 2), 10000, 5000);
	report("defers", full_journal_cost(bare, 1), 10000, 5000);
	module_reload("");
}

/* A victim shares its CPU with a hog, and with a task that wakes every 200 microseconds. */
void bench_culprits(const char *ebpf_object)
{
	struct rival rivals[] = { { RIVAL_HOG }, { RIVAL_WAKER }, { RIVAL_HOG } },
		     *victim = &rivals[2];
	double own_ns[2], wattr_ns[2], ebpf_ns[2];
	struct dump dump;

	ebpf_attach(ebpf_object, "monitor");
	rivals_start(rivals, 3);
	rest(1500 * MS);
	kill_child(victim->pid);
	dump = dump_take(DUMP_EVERYTHING);
	for (int i = 0; i < 2; i++) {
		own_ns[i] = (double)rival_cpu_ns(&rivals[i]);
		ebpf_ns[i] = (double)ebpf_blamed_ns(victim->pid, rivals[i].pid);
		wattr_ns[i] = (double)dump_causes(dump, dump_row(dump, victim->tag)->birth, -1,
						  dump_row(dump, rivals[i].tag)->birth);
		kill_child(rivals[i].pid);
	}
	ebpf_detach();

	puts("Percent of a victim's wait that is blamed on a hog, and not on a frequent waker");
	report("by their own clocks", 100 * own_ns[0] / (own_ns[0] + own_ns[1]), 0, 0);
	report("wattr", 100 * wattr_ns[0] / (wattr_ns[0] + wattr_ns[1]), 0, 0);
	report("eBPF monitor of neighbours", 100 * ebpf_ns[0] / (ebpf_ns[0] + ebpf_ns[1]), 0, 0);
}
