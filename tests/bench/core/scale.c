// SPDX-License-Identifier: GPL-2.0-only
/* The module with many workers, and beside bad neighbours.  For a guest that counts instructions. */
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "measure.h"

static volatile struct {
	int64_t steps;
	int64_t work_ns;
	int64_t longest_ns;
	int ready;
	bool stop;
} * shared;

static void start_afresh(const char *parameters)
{
	module_reload(parameters);
	shared = shared_memory(sizeof(*shared));
}

static void start_threads(int count, void *(*run)(void *))
{
	pthread_attr_t small_stack;
	pthread_t thread;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 2 * PTHREAD_STACK_MIN);
	for (long i = 0; i < count; i++)
		MUST(!pthread_create(&thread, &small_stack, run, (void *)i));
	while (shared->ready < count)
		rest(10 * MS);
}

static void become_ready(void)
{
	__atomic_add_fetch(&shared->ready, 1, __ATOMIC_SEQ_CST);
}

enum budget {
	ON_OTHER_TAG,
	ON_OTHER_LABEL,
	ON_OWN_TAG,
	ON_OWN_LABEL,
	ON_EACH_TENANT
};

static double set_and_pace_cost(enum budget budget)
{
	start_afresh("");
	IN_CHILD({
		int64_t start = 0;

		make_tags(64);
		if (budget == ON_OTHER_TAG || budget == ON_OWN_TAG)
			set_cpu_budget(budget == ON_OWN_TAG ? tenant : fresh_tag(), 100);
		else
			budget_by_label("tenant",
					(const char *[]){ [ON_OTHER_LABEL] = "other",
							  [ON_OWN_LABEL] = "bench",
							  [ON_EACH_TENANT] = "" }[budget],
					100);
		for (int i = -64; i < 600000; i++) {
			if (!i)
				start = wall_ns();
			wattr_tag_set(tags[i & 63]);
			wattr_pace();
		}
		*result = (double)(wall_ns() - start) / 600000;
	});
	return *result;
}

/* Eight workers beside four hogs. */
static double throughput(bool has_budget_elsewhere)
{
	pid_t children[12];

	start_afresh("");
	if (has_budget_elsewhere)
		IN_CHILD(set_cpu_budget(fresh_tag(), 1));
	for (int i = 0; i < 12; i++) {
		children[i] = i < 4 ? start_hog() : fork_child();
		if (children[i])
			continue;
		make_tags(64);
		for (int step = 0;; step++) {
			wattr_tag_set(tags[step & 63]);
			wattr_pace();
			spin(5 * US);
			__atomic_add_fetch(&shared->steps, 1, __ATOMIC_RELAXED);
		}
	}
	rest(100 * MS);
	shared->steps = 0;
	rest(SECOND);
	*result = (double)shared->steps;
	for (int i = 0; i < 12; i++)
		kill_child(children[i]);
	return *result;
}

/* Each owes a different amount, and would take minutes to repay it. */
static void *owe_and_park(void *number)
{
	wattr_tag_set(tags[0]);
	wattr_pace_delay();
	wattr_count_units(1000 + (long)number);
	wattr_pace_delay();
	become_ready();
	pause();
	return NULL;
}

static double ask_cost(int workers)
{
	start_afresh("");
	IN_CHILD({
		struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
		int64_t start;

		make_tags(1);
		options.units_per_second = 20000;
		MUST(!wattr_budget_set(tenant, &options));
		start_threads(workers, owe_and_park);
		wattr_tag_set(tags[0]);
		wattr_pace_delay();
		wattr_count_units(1000);
		start = wall_ns();
		for (int i = 0; i < 2000; i++) {
			wattr_count_units(5);
			MUST(wattr_pace_delay() > 0);
		}
		*result = (double)(wall_ns() - start) / 2000;
	});
	return *result;
}

static void *work_and_pace(void *unused)
{
	become_ready();
	while (!tenant)
		rest(200 * MS);
	wattr_tag_set(tags[0]);
	for (;;) {
		wattr_pace();
		__atomic_add_fetch(&shared->work_ns, burn(MS), __ATOMIC_RELAXED);
	}
	return NULL;
}

static void bench_crowd(void)
{
	const double allowed_ns = 0.1 * 10 * SECOND;

	start_afresh("");
	IN_CHILD({
		double used_ns;

		start_threads(600, work_and_pace);
		MUST(!wattr_tag_hash(0, "tenant", "crowd", &tags[0]));
		set_cpu_budget(tags[0], 0.1);
		tenant = tags[0];
		rest(10 * SECOND);
		used_ns = (double)cpu_of(tags[0]);
		report("600 busy threads under 0.1 CPUs for 10 s: % of the limit",
		       100 * used_ns / allowed_ns, 110, 0);
		report("the same: % that is not useful work",
		       100 - 100 * (double)shared->work_ns / used_ns, 25, 0);
	});
}

static int64_t own_wait_ns(void)
{
	char line[128], *rest_of_line;
	FILE *file = fopen("/proc/thread-self/schedstat", "re");

	MUST(file && fgets(line, sizeof(line), file));
	fclose(file);
	strtoll(line, &rest_of_line, 10);
	return strtoll(rest_of_line, NULL, 10);
}

static void name_new_tag(void)
{
	static unsigned int count;
	char value[32];

	snprintf(value, sizeof(value), "%d-%u", getpid(), count++);
	wattr_tag_set(wattr_tag_child(tenant, "query", value));
}

static void name_new_tags(int count)
{
	make_tags(0);
	while (count--)
		name_new_tag();
}

static void read_rows(void)
{
	close(device_call(WATTR_IOC_DUMP, &(struct wattr_dump){ WATTR_DUMP_ROWS }));
}

static void fill_rows(int count)
{
	IN_CHILD(make_tags(count), host_now());
}

/* The neighbour has the victim's uid.  It is in a cgroup with a limit, or else at nice 19. */
static pid_t start_neighbour(void (*deed)(void), const char *file, const char *limit)
{
	pid_t child = fork_child();

	if (child)
		return child;
	make_tags(0);
	if (file)
		cgroup_make("neighbour", file, limit);
	if (file)
		cgroup_join("neighbour", 0);
	else
		MUST(!setpriority(PRIO_PROCESS, 0, 19));
	for (;;)
		deed();
}

/* The longest that a deed took, less the time for which it was only waiting for the CPU. */
static double longest_beside(void (*deed)(void), void (*neighbours_deed)(void), const char *file,
			     const char *limit)
{
	pid_t neighbour = 0, hog = 0;

	start_afresh("");
	fill_rows(16000);
	if (neighbours_deed)
		neighbour = start_neighbour(neighbours_deed, file, limit);
	if (neighbours_deed && !file)
		hog = start_hog();
	IN_CHILD({
		int64_t until = wall_ns() + 1500 * MS;

		make_tags(0);
		deed();
		*result = 0;
		while (wall_ns() < until) {
			int64_t wait_ns = own_wait_ns(), ns = wall_ns();

			deed();
			ns = wall_ns() - ns - (own_wait_ns() - wait_ns);
			*result = (double)ns > *result ? (double)ns : *result;
			rest(deed == read_rows ? 50 * MS : MS);
		}
	});
	if (hog)
		kill_child(hog);
	if (neighbour)
		kill_child(neighbour);
	if (file)
		cgroup_drop("neighbour");
	return *result / US;
}

static void bench_neighbours(void)
{
	double alone_us = longest_beside(read_rows, NULL, NULL, NULL);

	puts("The longest, in microseconds, that a call spends in wattr");
	report("naming a tag, beside a flood of names under cpu.max 5 %",
	       longest_beside(name_new_tag, name_new_tag, "cpu.max", "5000 100000"), 1000, 0);
	report("naming a tag, beside a flood of names at nice 19",
	       longest_beside(name_new_tag, name_new_tag, NULL, NULL), 1000, 0);
	report("naming a tag, beside a reader under cpu.max 5 %",
	       longest_beside(name_new_tag, read_rows, "cpu.max", "5000 100000"), 1000, 0);
	report("a snapshot of 16,000 rows, alone", alone_us, 0, 0);
	/* Sharing a collection with another reader can take one gap between collections. */
	report("the same, beside a reader at its memory.high",
	       longest_beside(read_rows, read_rows, "memory.high", "1M"), alone_us * 1.1 + 10000,
	       0);
}

/* How late an untagged real-time thread wakes while rows are evicted, in microseconds. */
static double lateness_during_eviction(int rows)
{
	pid_t flood;

	start_afresh(rows > 16384 ? "max_owner_rows=131072" : "");
	/* In several processes, since one remembers only so many labels. */
	for (int made = 0; made < rows; made += 8192)
		IN_CHILD(name_new_tags(8192));
	flood = fork_child();
	if (!flood)
		for (make_tags(0);;)
			name_new_tag();
	IN_CHILD({
		run_fifo(50);
		*result = 0;
		for (int64_t until = wall_ns() + 200 * MS; wall_ns() < until;) {
			int64_t late_ns = -wall_ns() - 300 * US;

			rest(300 * US);
			late_ns += wall_ns();
			*result = (double)late_ns > *result ? (double)late_ns : *result;
		}
	});
	kill_child(flood);
	MUST(host_now().evictions > (uint64_t)rows / 8);
	return *result / US;
}

static void *hold_own_tag(void *unused)
{
	char value[16];

	snprintf(value, sizeof(value), "%d", gettid());
	wattr_tag_set(wattr_tag_child(tenant, "session", value));
	become_ready();
	pause();
	return NULL;
}

static void bench_held_rows(void)
{
	start_afresh("");
	IN_CHILD({
		int64_t start;

		make_tags(0);
		start_threads(16500, hold_own_tag);
		start = wall_ns();
		for (int i = 0; i < 6000; i++)
			name_new_tag();
		/* The worker may still have some of it to do. */
		sched_yield();
		report("a new tag, when 16,500 threads each hold their own",
		       (double)(wall_ns() - start) / 6000, 20000, 0);
		MUST(!host_now().refused_labels);
	});
}

int main(void)
{
	double alone;

	MUST(getenv("WATTR_ICOUNT"));
	measure_init();
	puts("Instructions to set a tag and pace, with 64 tags in turn");
	report("a budget on another tenant's tag", set_and_pace_cost(ON_OTHER_TAG), 130, 0);
	report("a budget on another tenant's label", set_and_pace_cost(ON_OTHER_LABEL), 130, 0);
	report("below a budget on a tag, which does not bind", set_and_pace_cost(ON_OWN_TAG), 300,
	       0);
	report("below one on a label", set_and_pace_cost(ON_OWN_LABEL), 300, 0);
	report("below one for each tenant", set_and_pace_cost(ON_EACH_TENANT), 300, 0);
	alone = throughput(false);
	report("% of 8 workers' throughput lost to another's budget",
	       100 - 100 * throughput(true) / alone, 3, 0);

	puts("Many workers");
	report("instructions for one ask, with 1,024 in debt", ask_cost(1024), 6000, 0);
	report("the same with 10,000", ask_cost(10000), 6000, 0);
	bench_crowd();
	bench_held_rows();

	bench_neighbours();
	puts("Microseconds that a real-time thread wakes late during evictions");
	report("at 16,384 rows", lateness_during_eviction(16384), 500, 0);
	report("at 131,072 rows", lateness_during_eviction(131072), 500, 0);
	return 0;
}
