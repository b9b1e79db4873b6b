// SPDX-License-Identifier: GPL-2.0-only
/* Charged time against the threads' own clocks.  For one CPU that counts instructions. */
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "support/suite.h"

static int raw_fd;

static wattr_tag_t set_by_ioctl(wattr_tag_t tag)
{
	MUST(!ioctl(raw_fd, WATTR_IOC_SET_TAG, &tag));
	return 0;
}

/* Changes tags about every 10 us, with unequal shares, beside a hog. */
static void check_rapid_changes(struct __test_metadata *_metadata, wattr_tag_t (*set)(wattr_tag_t))
{
	int64_t due[3] = {}, start, last, total = 0, doubt = 0;
	wattr_tag_t first = fresh_tag();
	pid_t hog = start_hog();
	int i;

	set(0);
	start = thread_cpu_ns();
	last = start;
	for (i = 0; i < 9000; i++) {
		int64_t now;

		set(first + i % 3);
		/* Our clock cannot say on which side of the change a long interrupt fell. */
		now = thread_cpu_ns();
		doubt += now - last > 100 * US ? now - last : 0;
		spin((6 + i % 3 * 2) * US);
		/* arm64 refills its random bytes in every 48th system call: not always at one change. */
		if (i % 7 == 0)
			getppid();
		now = thread_cpu_ns();
		due[i % 3] += now - last;
		last = now;
	}
	set(0);
	kill_child(hog);

	for (i = 0; i < 3; i++) {
		EXPECT_WITHIN(cpu_of(first + i), due[i], 1 + 3 * on_debug_kernel(), doubt);
		EXPECT_EQ(count_of(first + i, WATTR_SETS), 3000);
		total += cpu_of(first + i);
	}
	EXPECT_NEAR(total, last - start, 0.1);
}

TEST_F(module, the_journal_divides_time_among_rapid_tags)
{
	check_rapid_changes(_metadata, wattr_tag_set);
}

TEST_F(module, the_plain_ioctl_does_too)
{
	raw_fd = device_open();
	check_rapid_changes(_metadata, set_by_ioctl);
}

TEST_F(module, so_does_a_host_without_stamps)
{
	module_reload("stamps=0");
	EXPECT_EQ(host_now().flags & WATTR_HOST_STAMPS, 0);
	check_rapid_changes(_metadata, wattr_tag_set);
}

/* The parameter takes the same path as the kernel's verdict on an unstable counter. */
TEST_F(module, so_does_one_that_gives_up_its_counter_while_threads_use_it)
{
	wattr_tag_t tag = fresh_tag();
	int64_t asleep_at = wall_ns();
	pid_t sleeper = fork_child();

	if (!sleeper) {
		wattr_tag_set(tag);
		pause();
	}
	wattr_tag_set(0);
	rest(SECOND);
	ASSERT_TRUE(module_set("stamps", "0"));
	while (host_now().flags & WATTR_HOST_STAMPS) {
		ASSERT_LT(wall_ns() - asleep_at, 10 * SECOND);
		rest(100 * MS);
		spin(10 * MS);
	}
	check_rapid_changes(_metadata, wattr_tag_set);
	EXPECT_NEAR(count_of(tag, WATTR_BLOCKED_NS), wall_ns() - asleep_at, 1);
	kill_child(sleeper);
}

TEST_F(module, workers_that_exit_before_the_snapshot_still_count)
{
	wattr_tag_t tag = fresh_tag();
	pid_t workers[4];
	int i;

	for (i = 0; i < 4; i++) {
		workers[i] = fork_child();
		if (!workers[i]) {
			burn_as(tag, 200 * MS);
			_exit(0);
		}
	}
	burn_as(tag, 20 * MS);
	for (i = 0; i < 4; i++)
		reap(workers[i]);
	EXPECT_NEAR(cpu_of(tag), 820 * MS, 0.1);
}

static void *burn_half_a_second(void *tag)
{
	burn_as(*(wattr_tag_t *)tag, 500 * MS);
	return NULL;
}

TEST_F(module, two_threads_on_one_cpu_wait_for_each_other)
{
	wattr_tag_t tags[2] = { fresh_tag(), fresh_tag() };
	pthread_t threads[2];
	int i;

	for (i = 0; i < 2; i++)
		ASSERT_EQ(pthread_create(&threads[i], NULL, burn_half_a_second, &tags[i]), 0);
	for (i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	for (i = 0; i < 2; i++) {
		EXPECT_NEAR(cpu_of(tags[i]), 500 * MS, 0.1);
		EXPECT_NEAR(count_of(tags[i], WATTR_RUNQUEUE_NS), 500 * MS, 5);
		EXPECT_LT(count_of(tags[i], WATTR_BLOCKED_NS), MS);
	}
}

TEST_F(module, wait_goes_to_the_tag_that_waited)
{
	wattr_tag_t waiter = fresh_tag(), next = fresh_tag();
	int64_t waited_ns;
	pid_t rival;

	run_fifo(1);
	wattr_tag_set(0);
	rival = fork_child();
	if (!rival) {
		spin(50 * MS);
		_exit(0);
	}
	waited_ns = -wall_ns();
	wattr_tag_set(waiter);
	sched_yield();
	wattr_tag_set(next);
	waited_ns += wall_ns();
	spin(5 * MS);
	wattr_tag_set(0);
	reap(rival);

	EXPECT_GT(waited_ns, 50 * MS);
	EXPECT_NEAR(count_of(waiter, WATTR_RUNQUEUE_NS), waited_ns, 1);
	EXPECT_GE(count_of(waiter, WATTR_SWITCHES), 1);
	EXPECT_LT(count_of(next, WATTR_RUNQUEUE_NS), MS);
}

TEST_F(module, cpu_wait_and_sleep_make_up_the_wall_clock)
{
	wattr_tag_t tag = fresh_tag();
	pid_t hog = start_hog();
	int64_t start, wall;
	int i;

	wattr_tag_set(0);
	start = wall_ns();
	wattr_tag_set(tag);
	for (i = 0; i < 50; i++) {
		spin(2 * MS);
		rest(3 * MS);
	}
	wattr_tag_set(0);
	wall = wall_ns() - start;
	kill_child(hog);

	EXPECT_NEAR(count_of(tag, WATTR_BLOCKED_NS), 150 * MS, 3);
	EXPECT_NEAR(cpu_of(tag) + count_of(tag, WATTR_RUNQUEUE_NS) +
			    count_of(tag, WATTR_BLOCKED_NS),
		    wall, 1);
	EXPECT_GE(count_of(tag, WATTR_SWITCHES), 50);
}

/* The kernel's clock starts at the wake-up, which is well before the switch. */
TEST_F(module, short_slices_lose_nothing)
{
	wattr_tag_t tag = fresh_tag();
	int64_t start, due;
	int i;

	wattr_tag_set(0);
	start = thread_cpu_ns();
	wattr_tag_set(tag);
	for (i = 0; i < 2000; i++) {
		rest(20 * US);
		wattr_tag_set(tag);
	}
	due = thread_cpu_ns() - start;
	wattr_tag_set(0);
	EXPECT_NEAR(cpu_of(tag), due, 0.1);
}

TEST_F(module, time_before_the_first_tag_is_not_charged)
{
	wattr_tag_t tag = fresh_tag();
	int i;

	raw_fd = device_open();
	run_fifo(1);
	/* At several distances from the last tick. */
	for (i = 1; i <= 4; i++)
		IN_CHILD(spin(i * 900 * US), set_by_ioctl(tag), spin(MS), set_by_ioctl(0));
	EXPECT_NEAR(cpu_of(tag), 4 * MS, 2);
}

TEST_F(module, tearing_a_process_down_is_charged_to_its_last_tag)
{
	wattr_tag_t tag = fresh_tag();
	int64_t *alive_ns = shared_memory(sizeof(*alive_ns)), whole_ns;

	whole_ns = IN_CHILD({
		void *memory = mmap(NULL, 32 << 20, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		madvise(memory, 32 << 20, MADV_NOHUGEPAGE);
		for (size_t at = 0; at < 32 << 20; at += 4096)
			((volatile char *)memory)[at] = 1;
		wattr_tag_set(0);
		*alive_ns = thread_cpu_ns();
		wattr_tag_set(tag);
	});
	EXPECT_GT(whole_ns - *alive_ns, MS);
	EXPECT_NEAR(cpu_of(tag), whole_ns - *alive_ns, 5);
}

#define COROUTINES 1000
static ucontext_t scheduler, coroutines[COROUTINES];
static wattr_tag_t first_coroutine;

static void coroutine(int number)
{
	wattr_tag_set(first_coroutine + number);
	spin(20 * US);
	wattr_tag_set(0);
	swapcontext(&coroutines[number], &scheduler);
}

TEST_F(module, parked_coroutines_gain_nothing)
{
	static char stacks[COROUTINES][16384];
	wattr_tag_t burner = fresh_tag();
	struct dump before, after;
	int64_t parked_ns = 0;
	int i;

	first_coroutine = fresh_tag();
	for (i = 0; i < COROUTINES; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack =
			(stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		makecontext(&coroutines[i], (void (*)(void))coroutine, 1, i);
		swapcontext(&scheduler, &coroutines[i]);
	}
	/* What is due to a slice's first tag is known only at the end of the slice. */
	rest(MS);
	before = dump_take(WATTR_DUMP_ROWS);
	burn_as(burner, 200 * MS);
	after = dump_take(WATTR_DUMP_ROWS);

	EXPECT_NEAR(dump_own(after, burner, WATTR_CPU_NS), 200 * MS, 0.1);
	for (i = 0; i < COROUTINES; i++) {
		int64_t cpu_ns = dump_own(before, first_coroutine + i, WATTR_CPU_NS);

		parked_ns += cpu_ns;
		ASSERT_EQ(dump_own(after, first_coroutine + i, WATTR_CPU_NS), cpu_ns);
	}
	EXPECT_GT(parked_ns, COROUTINES * 10 * US);
}

TEST_F(module, tagged_untagged_and_idle_time_make_up_the_machine)
{
	struct wattr_host_record before = host_now(), after;
	int64_t start = wall_ns(), tagged = burn_as(fresh_tag(), 300 * MS);
	int64_t untagged = burn(2 * SECOND);

	rest(400 * MS);
	after = host_now();
	EXPECT_NEAR(after.capacity_ns - before.capacity_ns, wall_ns() - start, 0.5);
	EXPECT_NEAR(after.tagged_ns - before.tagged_ns, tagged, 0.1);
	EXPECT_NEAR(after.untagged_ns - before.untagged_ns, untagged, 3);
	EXPECT_NEAR(after.idle_ns - before.idle_ns, 400 * MS, 10);
	EXPECT_EQ(after.capacity_ns, after.tagged_ns + after.hidden_ns + after.held_ns +
					     after.overflow_ns + after.idle_ns + after.untagged_ns);
}

/* The thread switches too often to fill its journal, and no worker gets to run. */
static void check_realtime_flood(struct __test_metadata *_metadata)
{
	struct wattr_host_record before = host_now(), after;
	wattr_tag_t first = fresh_tag();
	int64_t start, due;
	pid_t partner;
	int i;

	run_fifo(50);
	partner = fork_child();
	if (!partner)
		for (;;)
			sched_yield();
	wattr_tag_set(0);
	start = thread_cpu_ns();
	for (i = 0; i < 12000; i++) {
		wattr_tag_set(first + i);
		if (i % 50 == 0)
			sched_yield();
	}
	due = thread_cpu_ns() - start;
	wattr_tag_set(0);
	kill_child(partner);

	after = host_now();
	EXPECT_EQ(after.overflow_ns, before.overflow_ns);
	EXPECT_NEAR(after.tagged_ns - before.tagged_ns, due, 0.1);
}

TEST_F(module, a_realtime_thread_makes_room_by_itself)
{
	module_reload("");
	check_realtime_flood(_metadata);
}

TEST_F(module, colliding_tags_lose_nothing)
{
	module_reload("collide=1");
	check_realtime_flood(_metadata);
}

/* As "perf record -a -g -e sched:sched_switch" does.  Copying a user's stack takes page faults. */
static void record_stacks_at_each_switch(void)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(event),
		.config = file_number("/sys/kernel/tracing/events/sched/sched_switch/id", ""),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER,
		.sample_stack_user = 60000,
	};
	int fd = (int)syscall(SYS_perf_event_open, &event, -1, 0, -1, 0);

	MUST(fd >= 0);
	/* A ring that cannot be written to is overwritten, and so never full. */
	MUST(mmap(NULL, 65UL * getpagesize(), PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED);
}

static volatile struct wattr_journal *sleepers_journal;

static void *sleep_often(void *tag)
{
	int64_t *used_ns = malloc(sizeof(*used_ns));

	sleepers_journal = journal_attach();
	MUST(!device_call(WATTR_IOC_SET_TAG, tag));
	*used_ns = -thread_cpu_ns();
	for (int i = 0; i < 100; i++)
		rest(2 * MS);
	*used_ns += thread_cpu_ns();
	MUST(!device_call(WATTR_IOC_SET_TAG, &(uint64_t){ 0 }));
	return used_ns;
}

TEST_F(module, a_tracers_fault_in_the_switch_charges_nobody_for_another)
{
	wattr_tag_t tag = fresh_tag();
	int64_t start = wall_ns();
	pthread_t sleeper;
	void *used_ns;

	burn(300 * MS);
	record_stacks_at_each_switch();
	ASSERT_EQ(pthread_create(&sleeper, NULL, sleep_often, &tag), 0);
	/* The sleeper has a new entry whenever it takes the CPU from this thread. */
	while (pthread_tryjoin_np(sleeper, &used_ns)) {
		volatile struct wattr_journal *journal = sleepers_journal;

		spin(100 * US);
		if (!journal)
			continue;
		journal->entries[journal->head % WATTR_JOURNAL_ENTRIES].stamp = WATTR_ENTRY_CALL;
		journal->head++;
	}
	EXPECT_WITHIN(cpu_of(tag), *(int64_t *)used_ns, 5, MS + 10 * MS * on_debug_kernel());
	EXPECT_BETWEEN(count_of(tag, WATTR_RUNQUEUE_NS), 0, wall_ns() - start);
}

TEST_HARNESS_MAIN
