// SPDX-License-Identifier: GPL-2.0-only
/* With three parallel CPUs, the last of them tickless.  Tolerances allow for a busy host. */
#include "support/modes.h"
#include "support/netlink.h"
#include "support/suite.h"

#define TICKLESS_CPU 2

struct burner {
	volatile bool started, stop;
	int64_t cpu_ns;
};

/* Makes no system call between its start and its stop. */
static pid_t start_burner(struct burner *burner, wattr_tag_t tag, int cpu)
{
	pid_t child = fork_child();
	int64_t start;

	if (child) {
		while (!burner->started)
			rest(MS);
		return child;
	}
	pin_to(cpu);
	if (tag)
		wattr_tag_set(0);
	start = thread_cpu_ns();
	if (tag)
		wattr_tag_set(tag);
	burner->started = true;
	while (!burner->stop)
		;
	burner->cpu_ns = thread_cpu_ns() - start;
	if (tag)
		wattr_tag_set(0);
	_exit(0);
}

TEST_F(module, a_thread_that_never_leaves_its_cpu_advances_in_every_snapshot)
{
	struct burner *burner = shared_memory(sizeof(*burner));
	wattr_tag_t tag = fresh_tag();
	int64_t before_ns = 0;
	pid_t child;

	pin_to(0);
	child = start_burner(burner, tag, TICKLESS_CPU);
	for (int i = 0; i < 30; i++) {
		int64_t now_ns;

		rest(20 * MS);
		now_ns = cpu_of(tag);
		EXPECT_GT(now_ns, before_ns);
		before_ns = now_ns;
	}
	burner->stop = true;
	reap(child);
	EXPECT_NEAR(cpu_of(tag), burner->cpu_ns, 10);
}

TEST_F(module, untagged_time_covers_an_untagged_burner)
{
	struct burner *burner = shared_memory(sizeof(*burner));
	struct wattr_host_record before = host_now(), after;
	pid_t child = start_burner(burner, 0, TICKLESS_CPU);

	rest(SECOND);
	burner->stop = true;
	reap(child);
	after = host_now();
	EXPECT_EQ(after.tagged_ns, before.tagged_ns);
	/* Whenever the host keeps an emulated CPU waiting, that is untagged time too. */
	EXPECT_BETWEEN(after.untagged_ns - before.untagged_ns, burner->cpu_ns * 0.9,
		       after.capacity_ns - before.capacity_ns - 500 * MS);
}

/* The guest's own count, for the tickless CPU. */
static long function_call_interrupts(void)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char line[256], *at = NULL;
	long count = 0;

	while (file && !at && fgets(line, sizeof(line), file))
		if (strstr(line, "Function call interrupts"))
			at = strchr(line, ':') + 1;
	MUST(at);
	fclose(file);
	for (int cpu = 0; cpu <= TICKLESS_CPU; cpu++)
		count = strtol(at, &at, 10);
	return count;
}

TEST_F(module, untagged_work_on_a_tickless_cpu_is_shown_without_interrupts)
{
	struct burner *burner = shared_memory(sizeof(*burner));
	int64_t shown_ns = 0;
	struct dump dump;
	long interrupts;
	pid_t child;

	pin_to(0);
	pthread_setname_np(pthread_self(), "isolated");
	child = start_burner(burner, 0, TICKLESS_CPU);
	pthread_setname_np(pthread_self(), "reader");
	interrupts = function_call_interrupts();
	for (int i = 0; i < 20; i++) {
		rest(30 * MS);
		dump = dump_take(DUMP_EVERYTHING);
		shown_ns = dump_shares(dump, dump_command_birth(dump, "isolated"), 0, WATTR_CPU_NS);
	}
	EXPECT_LT(function_call_interrupts() - interrupts, 10);
	burner->stop = true;
	reap(child);
	EXPECT_GT(shown_ns, burner->cpu_ns / 2);
	/* What was shown ahead of the CPU's own table is not counted again. */
	dump = dump_take(DUMP_EVERYTHING);
	EXPECT_LT(dump_shares(dump, dump_command_birth(dump, "isolated"), 0, WATTR_CPU_NS),
		  burner->cpu_ns * 3 / 2);
}

TEST_F(module, nor_is_it_counted_twice_if_it_changes_its_uid_meanwhile)
{
	struct burner *burner = shared_memory(sizeof(*burner));
	struct wattr_untagged_record *before, *after;
	int64_t cpu_ns;
	pid_t child;

	pin_to(0);
	before = dump_next(dump_take(DUMP_EVERYTHING), NULL, WATTR_RECORD_UNTAGGED);
	child = fork_child();
	if (!child) {
		pin_to(TICKLESS_CPU);
		run_fifo(1);
		while (!burner->stop)
			;
		_exit(setuid(ALICE));
	}
	rest(1500 * MS);
	dump_take(DUMP_EVERYTHING);
	burner->stop = true;
	cpu_ns = reap(child);
	rest(50 * MS);
	after = dump_next(dump_take(DUMP_EVERYTHING), NULL, WATTR_RECORD_UNTAGGED);
	EXPECT_BETWEEN(after->seen_ns - before->seen_ns, cpu_ns * 0.9, cpu_ns * 1.6);
}

static void *stay_asleep(void *unused)
{
	pause();
	return NULL;
}

TEST_F(module, system_time_on_a_tickless_cpu_goes_to_the_tag_that_made_the_calls)
{
	wattr_tag_t both = fresh_tenant();
	wattr_tag_t computing = numbered_child(both, "query", 1);
	wattr_tag_t calling = numbered_child(both, "query", 2);

	wattr_tag_set(both);
	pin_to(TICKLESS_CPU);
	for (int i = 0; i < 200; i++) {
		/* Without nohz_full the kernel's own figure is from ticks, so keep out of step with them. */
		int64_t ns = 1400 * US + i % 13 * 100 * US;

		wattr_tag_set(computing);
		work_in_user_mode(ns);
		wattr_tag_set(calling);
		work_in_kernel(ns);
	}
	wattr_tag_set(0);
	EXPECT_POINTS(system_percent_of(computing), 0, 25);
	EXPECT_POINTS(system_percent_of(calling), 100, 40);
	EXPECT_POINTS(system_percent_of(both), own_system_percent(), 15);
}

TEST_F(module, a_move_to_a_cgroup_interrupts_only_the_cpus_of_the_process_that_moves)
{
	struct burner *burner = shared_memory(sizeof(*burner));
	static const char *const names[] = { "before", "after" };
	wattr_tag_t tag = fresh_tag();
	struct dump dump;
	pthread_t thread;
	long interrupts;
	pid_t child;

	pin_to(0);
	cgroup_make(names[0], NULL, NULL);
	cgroup_make(names[1], NULL, NULL);
	child = start_burner(burner, tag, TICKLESS_CPU);
	IN_CHILD({
		for (int i = 0; i < 100; i++)
			MUST(!pthread_create(&thread, NULL, stay_asleep, NULL));
		interrupts = function_call_interrupts();
		for (int i = 0; i < 30; i++)
			cgroup_join(names[i % 2], 0);
		MUST(function_call_interrupts() - interrupts < 10);
	});

	/* The burner never leaves its CPU, so only an interrupt can end its slice. */
	cgroup_join(names[1], child);
	rest(SECOND);
	dump = dump_take(DUMP_EVERYTHING);
	EXPECT_GT(dump_shares(dump, dump_row(dump, tag)->birth, dump_cgroup_birth(dump, names[1]),
			      WATTR_CPU_NS),
		  300 * MS);
	burner->stop = true;
	reap(child);
	cgroup_drop(names[0]);
	cgroup_drop(names[1]);
}

static void churn(wattr_tag_t tenant, volatile const bool *stop)
{
	for (uint64_t i = 0; !*stop; i++) {
		if (i % 500 == 0)
			pin_to((int)(i / 500 % 3));
		wattr_tag_set(numbered_child(tenant, "query", i % 7 ? i : i % 49));
		wattr_count_units(1);
		spin(5 * US);
	}
}

/* Each row that both have, found by birth, has risen; and so has the whole, to the nanosecond. */
static void must_have_risen(struct dump before, struct dump after)
{
	struct wattr_row_record *row, **old;
	uint64_t last_birth = 0, sum = 0;

	for_each_row(row, before)
		last_birth = row->birth > last_birth ? row->birth : last_birth;
	old = calloc(last_birth + 1, sizeof(*old));
	MUST(old);
	for_each_row(row, before) {
		MUST(!old[row->birth]);
		old[row->birth] = row;
	}
	for_each_row(row, after) {
		sum += row_own(row)[WATTR_CPU_NS] + row_other(row)[WATTR_CPU_NS];
		if (row->birth <= last_birth)
			MUST(old[row->birth] && old[row->birth]->parent_birth == row->parent_birth);
		for (int i = 0; row->birth <= last_birth && i < 2 * WATTR_NR_COUNTERS; i++)
			MUST(row_own(row)[i] >= row_own(old[row->birth])[i]);
	}
	MUST(sum == after.host->tagged_ns && sum >= before.host->tagged_ns);
	MUST(after.host->idle_ns >= before.host->idle_ns);
	free(old);
}

static void read_and_compare(bool by_netlink)
{
	struct dump before = dump_take(WATTR_DUMP_ROWS);

	for (int i = 0; i < 25 || before.host->evictions < 3000; i++) {
		struct dump after = (by_netlink ? netlink_dump : dump_take)(WATTR_DUMP_ROWS);

		must_have_risen(before, after);
		free(before.host);
		before = after;
	}
}

TEST_F(module, no_reader_sees_a_counter_fall_or_a_row_twice)
{
	volatile bool *stop = shared_memory(sizeof(*stop));
	pid_t writers[2], readers[2];

	module_reload("max_owner_rows=2000");
	for (int i = 0; i < 2; i++) {
		writers[i] = fork_child() ?: (churn(fresh_tenant(), stop), _exit(0), 0);
		readers[i] = fork_child() ?: (read_and_compare(i), _exit(0), 0);
	}
	for (int i = 0; i < 2; i++)
		reap(readers[i]);
	*stop = true;
	for (int i = 0; i < 2; i++)
		reap(writers[i]);
	EXPECT_GE(host_now().evictions, 3000);
}

static long interrupts_under_readers(int64_t *took_ns)
{
	long before = function_call_interrupts();
	int64_t start = wall_ns();
	pid_t readers[6];

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		readers[i] = fork_child();
		if (readers[i])
			continue;
		become(BOB);
		while (wall_ns() - start < 500 * MS)
			host_now();
		_exit(0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		reap(readers[i]);
	*took_ns = wall_ns() - start;
	return function_call_interrupts() - before;
}

TEST_F(module, readers_in_a_loop_cause_no_storm_of_interrupts)
{
	struct burner *burners = shared_memory(2 * sizeof(*burners));
	int64_t took_ns;
	pid_t child;
	long count;

	pin_to(0);
	child = start_burner(&burners[0], fresh_tag(), TICKLESS_CPU);
	count = interrupts_under_readers(&took_ns);
	EXPECT_BETWEEN(count, 1, took_ns / (10 * MS) + 10);
	kill_child(child);

	/* A CPU with nothing to report is left alone, also by the budgets' tick. */
	child = start_burner(&burners[1], 0, TICKLESS_CPU);
	budget_by_label("tenant", "other", 1);
	EXPECT_LT(interrupts_under_readers(&took_ns), 10);
	kill_child(child);
}

static void *nap_until_stopped(void *stop)
{
	while (!*(volatile bool *)stop)
		rest(40 * MS);
	return NULL;
}

/* The reader swaps that CPU's tables from afar, also in the middle of a probe. */
TEST_F(module, sleeps_end_on_an_isolated_cpu_while_its_tables_are_swapped)
{
	bool *stop = shared_memory(sizeof(*stop));
	int64_t until_ns = wall_ns() + setting("WATTR_STRESS_SECONDS", 1) * SECOND;
	struct dump dump = {};
	pid_t child;

	pin_to(0);
	child = fork_child();
	if (!child) {
		pthread_t thread;

		pin_to(TICKLESS_CPU);
		pthread_setname_np(pthread_self(), "napper");
		for (int i = 0; i < (on_debug_kernel() ? 20 : 400); i++)
			MUST(!pthread_create(&thread, NULL, nap_until_stopped, stop));
		_exit(!!nap_until_stopped(stop));
	}
	do {
		free(dump.host);
		dump = dump_take(DUMP_EVERYTHING);
	} while (wall_ns() < until_ns ||
		 !dump_causes(dump, dump_command_birth(dump, "napper"), WATTR_WOKEN_BY_CLIENT, 0));
	*stop = true;
	reap(child);
	free(dump.host);
}

TEST_F(module, time_on_a_cpu_that_went_offline_is_not_lost)
{
	wattr_tag_t tag = fresh_tag();
	int64_t due;

	prepare_to_unplug_cpu_1();
	pin_to(1);
	ASSERT_EQ(wattr_attach(), 0);
	due = burn_as(tag, 300 * MS);
	pin_to(0);
	ASSERT_TRUE(write_file("/sys/devices/system/cpu/cpu1/online", "0"));
	EXPECT_EQ(host_now().cpus, 2);
	EXPECT_NEAR(cpu_of(tag), due, 20);
	ASSERT_TRUE(write_file("/sys/devices/system/cpu/cpu1/online", "1"));
	EXPECT_EQ(host_now().cpus, 3);
}

TEST_HARNESS_MAIN
