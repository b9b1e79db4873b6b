// SPDX-License-Identifier: GPL-2.0-only
/* Time off the CPU, who caused it, faults and I/O.  For one CPU that counts instructions. */
#include <poll.h>
#include <sys/resource.h>

#include "support/rival.h"
#include "support/suite.h"

#define PAGE_BYTES 4096
/* What tests/build.mk gives the guest's disk. */
#define DISK_LATENCY (100 * US)

static int64_t blamed_ns(struct dump dump, wattr_tag_t victim, int cause, wattr_tag_t culprit)
{
	return dump_causes(dump, dump_row(dump, victim)->birth, cause,
			   culprit ? dump_row(dump, culprit)->birth : 0);
}

/* The first rival is the victim.  The others' shares of its wait must be those of their clocks. */
#define EXPECT_FAIR_BLAME(rivals, count, for_ns)                                \
	do {                                                                    \
		double error_ = rivals_blame_error(rivals, count, for_ns);      \
		TH_LOG("the worst share is off by %.2f points", error_);        \
		EXPECT_LT((int)(error_ * 100), on_debug_kernel() ? 1000 : 300); \
	} while (0)

TEST_F(module, a_hog_and_a_frequent_waker_are_blamed_by_their_own_clocks)
{
	struct rival rivals[] = { { RIVAL_HOG }, { RIVAL_HOG }, { RIVAL_WAKER } };

	if (on_debug_kernel())
		rivals[2].kind = RIVAL_SERVER;
	EXPECT_FAIR_BLAME(rivals, 3, 3 * SECOND);
}

TEST_F(module, so_are_fifty_runnable_threads_in_three_tags)
{
	struct rival rivals[51] = {};
	wattr_tag_t tag = fresh_tag();

	for (int i = 1; i < 51; i++)
		rivals[i].tag = tag + (i > 5) + (i > 20);
	EXPECT_FAIR_BLAME(rivals, 51, on_debug_kernel() ? 6 * SECOND : 20 * SECOND);
}

TEST_F(module, so_is_a_server_that_ends_each_slice_under_an_idle_tag)
{
	struct rival rivals[] = { { RIVAL_HOG }, { RIVAL_HOG }, { RIVAL_SERVER } };

	EXPECT_FAIR_BLAME(rivals, 3, on_debug_kernel() ? 5 * SECOND : 10 * SECOND);
}

/* Once alone, and once beside a hog. */
TEST_F(module, a_throttled_thread_blames_cpu_max_and_no_neighbour)
{
	for (int hogs = 0; hogs < 2; hogs++) {
		pid_t hog = hogs ? start_hog() : 0;
		wattr_tag_t tag = fresh_tag();
		int64_t *throttled_ns = shared_memory(sizeof(*throttled_ns));
		const char *stat = "/sys/fs/cgroup/capped/cpu.stat";
		struct dump dump;

		cgroup_make("capped", "cpu.max", "20000 100000");
		/* Its exit is under no tag, and may be throttled once more. */
		IN_CHILD({
			cgroup_join("capped", 0);
			wattr_tag_set(tag);
			burn(300 * MS);
			*throttled_ns = file_number(stat, "throttled_usec ") * US;
			wattr_tag_set(0);
		});
		cgroup_drop("capped");
		if (hog)
			kill_child(hog);
		dump = dump_take(DUMP_EVERYTHING);
		EXPECT_GT(*throttled_ns, 500 * MS);
		EXPECT_NEAR(blamed_ns(dump, tag, WATTR_WAIT_CPU_MAX, 0), *throttled_ns, 3);
		EXPECT_NEAR(blamed_ns(dump, tag, -1, 0),
			    dump_shares(dump, dump_row(dump, tag)->birth, 0, WATTR_RUNQUEUE_NS), 3);
	}
}

/* Samples of a wait of 100 ms add up to between 75 and 125, if its slices are under a millisecond. */
static bool has_nearly_all_blame(struct dump dump, int cause, uint64_t culprit)
{
	uint64_t victim = dump_command_birth(dump, "victim");
	int64_t all_ns = dump_causes(dump, victim, -1, 0);

	return all_ns > 50 * MS && dump_causes(dump, victim, cause, culprit) > all_ns * 9 / 10;
}

TEST_F(module, an_untagged_victim_has_culprits_and_a_user_sees_others_as_hidden)
{
	wattr_tag_t tag = fresh_tag();
	pid_t hog = fork_child() ?: (burn_as(tag, 100 * SECOND), 0);
	struct dump dump;

	IN_CHILD({
		become(BOB);
		pthread_setname_np(pthread_self(), "victim");
		burn(100 * MS);
		dump = dump_take(DUMP_EVERYTHING);
		MUST(has_nearly_all_blame(dump, WATTR_WAIT_HIDDEN, 0));
		MUST(!dump_causes(dump, dump_command_birth(dump, "victim"), WATTR_WAIT_CPU_MAX, 0));
		MUST(!dump_row(dump, tag));
	});
	kill_child(hog);
	dump = dump_take(DUMP_EVERYTHING);
	EXPECT_TRUE(has_nearly_all_blame(dump, WATTR_WAIT_FOR_WORK, dump_row(dump, tag)->birth));
}

static int count_causes(struct dump dump, uint64_t victim_birth, unsigned int cause)
{
	struct wattr_cause_record *record;
	int count = 0;

	for_each_record(record, dump, WATTR_RECORD_CAUSE)
		count += record->victim_birth == victim_birth && record->cause == cause;
	return count;
}

/* A process of another user that competes for the CPU, and ends a sleep on the pipe now and then. */
static pid_t start_stranger(uid_t uid, wattr_tag_t tag, int pipe_fd)
{
	pid_t child = fork_child();

	if (child)
		return child;
	become(uid);
	wattr_tag_set(tag);
	for (;;) {
		burn(20 * MS);
		MUST(write(pipe_fd, "", 1) == 1);
	}
}

/* The strangers are two tags of root's, a tag of Alice's, and her untagged work. */
TEST_F(module, a_user_gets_one_figure_for_all_who_are_hidden)
{
	wattr_tag_t victim = fresh_tag(), tags[] = { victim + 1, victim + 2, victim + 3, 0 };
	int64_t *hidden_ns = shared_memory(sizeof(*hidden_ns));
	pid_t strangers[4];
	struct dump dump;
	int turns[2];

	ASSERT_EQ(pipe(turns), 0);
	for (int i = 0; i < 4; i++)
		strangers[i] = start_stranger(i < 2 ? 0 : ALICE, tags[i], turns[1]);
	IN_CHILD({
		char bytes[100];
		uint64_t birth;

		become(BOB);
		wattr_tag_set(victim);
		for (int i = 0; i < 20; i++)
			MUST(read(turns[0], bytes, sizeof(bytes)) > 0);
		burn(100 * MS);
		wattr_tag_set(0);
		dump = dump_take(DUMP_EVERYTHING);
		birth = dump_row(dump, victim)->birth;
		MUST(count_causes(dump, birth, WATTR_WAIT_HIDDEN) == 1);
		MUST(count_causes(dump, birth, WATTR_WOKEN_HIDDEN) == 1);
		*hidden_ns = blamed_ns(dump, victim, WATTR_WAIT_HIDDEN, 0);
	});
	for (int i = 0; i < 4; i++)
		kill_child(strangers[i]);

	/* Root sees the same time by its culprits, and only once. */
	dump = dump_take(DUMP_EVERYTHING);
	EXPECT_GT(*hidden_ns, 200 * MS);
	EXPECT_NEAR(blamed_ns(dump, victim, WATTR_WAIT_FOR_WORK, 0), *hidden_ns, 1);
	EXPECT_EQ(blamed_ns(dump, victim, WATTR_WAIT_HIDDEN, 0), 0);
}

TEST_F(module, a_convoy_shows_in_each_interval_and_then_names_its_waker)
{
	wattr_tag_t victims = fresh_tag(), holder = victims + 1;
	struct dump before, after;
	int64_t started = wall_ns();
	pid_t children[6];
	char bytes[6] = {};
	int lock[2];

	ASSERT_EQ(pipe(lock), 0);
	for (int i = 0; i < 6; i++)
		children[i] =
			fork_child() ?:
				(wattr_tag_set(victims), _exit(read(lock[0], bytes, 1) != 1), 0);
	rest(on_debug_kernel() ? 500 * MS : 20 * MS);
	before = dump_take(WATTR_DUMP_ROWS);
	for (int i = 0; i < 3; i++, before = after) {
		rest(300 * MS);
		after = dump_take(WATTR_DUMP_ROWS);
		EXPECT_NEAR(dump_own(after, victims, WATTR_BLOCKED_NS) -
				    dump_own(before, victims, WATTR_BLOCKED_NS),
			    6 * (after.host->elapsed_ns - before.host->elapsed_ns), 0.1);
	}
	/* The holder's tag is still only in its journal. */
	wattr_tag_set(1);
	wattr_tag_set(holder);
	ASSERT_EQ(write(lock[1], bytes, 6), 6);
	for (int i = 0; i < 6; i++)
		reap(children[i]);
	wattr_tag_set(0);

	after = dump_take(DUMP_EVERYTHING);
	EXPECT_BETWEEN(count_of(victims, WATTR_BLOCKED_NS), 6 * 900 * MS,
		       6 * (wall_ns() - started));
	/* A pipe wakes one reader, which wakes the next. */
	EXPECT_NEAR(blamed_ns(after, victims, WATTR_WOKEN_BY_WORK, holder),
		    count_of(victims, WATTR_BLOCKED_NS), on_debug_kernel() ? 20 : 2);
	EXPECT_NEAR(blamed_ns(after, victims, WATTR_WOKEN_BY_WORK, 0),
		    count_of(victims, WATTR_BLOCKED_NS), 1);
}

TEST_F(module, a_starved_thread_shows_its_wait_while_it_waits)
{
	wattr_tag_t tag = fresh_tag();
	pid_t victim = fork_child() ?: (burn_as(tag, 100 * SECOND), 0);
	int64_t before_ns, start;

	rest(100 * MS);
	run_fifo(1);
	before_ns = count_of(tag, WATTR_RUNQUEUE_NS);
	start = wall_ns();
	spin(200 * MS);
	EXPECT_NEAR(count_of(tag, WATTR_RUNQUEUE_NS) - before_ns, wall_ns() - start, 1);
	rest(50 * MS);
	kill_child(victim);
	/* And the kernel's own count of it is not added on top. */
	EXPECT_LT(count_of(tag, WATTR_RUNQUEUE_NS) - before_ns, wall_ns() - start - 40 * MS);
}

TEST_F(module, a_timer_and_a_client_are_told_from_work)
{
	wattr_tag_t napping = fresh_tag(), idle = napping + 1;
	struct dump dump;

	wattr_tag_set(napping);
	rest(100 * MS);
	poll(NULL, 0, 50);
	wattr_defer(idle);
	rest(100 * MS);
	host_now();
	rest(100 * MS);
	wattr_tag_set(0);
	dump = dump_take(DUMP_EVERYTHING);
	EXPECT_NEAR(blamed_ns(dump, napping, WATTR_ASLEEP_FOR_TIMER, 0), 100 * MS, 1);
	/* A real-time kernel runs timers in a thread. */
	EXPECT_NEAR(blamed_ns(dump, napping, WATTR_WOKEN_BY_INTERRUPT, 0) +
			    blamed_ns(dump, napping, WATTR_WOKEN_BY_WORK, 0),
		    50 * MS, 1);
	EXPECT_NEAR(blamed_ns(dump, idle, WATTR_WOKEN_BY_CLIENT, 0), 200 * MS, 1);
}

TEST_F(module, calls_are_counted_by_tag)
{
	wattr_tag_t tag = fresh_tag();

	for (int i = 0; i < 1000; i++) {
		wattr_tag_set(tag + (i % 4 > 0));
		wattr_count_call();
	}
	ASSERT_EQ(device_call(WATTR_IOC_COUNT_CALL, NULL), 0);
	EXPECT_EQ(count_of(tag, WATTR_CALLS), 250);
	EXPECT_EQ(count_of(tag + 1, WATTR_CALLS), 751);
}

FIXTURE(disk)
{
	int fd;
	char *buffer;
	char *mapping;
	off_t next; /* each page of the disk is used once, so that none is cached */
};

FIXTURE_VARIANT(disk)
{
	int flags;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(disk, buffered) { 0 };
FIXTURE_VARIANT_ADD(disk, direct) { O_DIRECT };
/* clang-format on */

FIXTURE_SETUP(disk)
{
	module_reset();
	self->fd = open("/dev/nullb0", O_RDWR | variant->flags);
	ASSERT_GE(self->fd, 0);
	self->buffer = page_new();
	self->mapping = mmap(NULL, 1 << 26, PROT_READ, MAP_SHARED, self->fd, 0);
	ASSERT_EQ(madvise(self->mapping, 1 << 26, MADV_RANDOM), 0);
	ASSERT_EQ(posix_fadvise(self->fd, 0, 0, POSIX_FADV_RANDOM), 0);
	self->buffer[0] = 1;
}

FIXTURE_TEARDOWN(disk)
{
}

static void fault_read_and_write(FIXTURE_DATA(disk) * self, char *scratch)
{
	*scratch = *(volatile char *)(self->mapping + self->next);
	madvise(scratch, PAGE_BYTES, MADV_DONTNEED);
	MUST(pread(self->fd, self->buffer, PAGE_BYTES, self->next + PAGE_BYTES) == PAGE_BYTES);
	MUST(pwrite(self->fd, self->buffer, PAGE_BYTES, self->next + 2 * PAGE_BYTES) == PAGE_BYTES);
	self->next += 3 * PAGE_BYTES;
}

static void read_own_counts(int64_t *counts)
{
	struct rusage usage;

	counts[WATTR_READ_BYTES] = file_number("/proc/self/io", "read_bytes: ");
	counts[WATTR_WRITE_BYTES] = file_number("/proc/self/io", "write_bytes: ");
	MUST(!getrusage(RUSAGE_SELF, &usage));
	counts[WATTR_MINOR_FAULTS] = usage.ru_minflt;
	counts[WATTR_MAJOR_FAULTS] = usage.ru_majflt;
}

TEST_F(disk, two_tags_that_alternate_get_their_own_faults_and_bytes)
{
	int64_t before[WATTR_NR_COUNTERS], after[WATTR_NR_COUNTERS];
	char *scratch = page_new();
	wattr_tag_t tag = fresh_tag();
	struct dump dump;

	wattr_tag_set(1);
	/* The first use of any code or memory faults too. */
	fault_read_and_write(self, scratch);
	spin(50 * US);
	read_own_counts(before);
	read_own_counts(before);
	for (int i = 0; i < 2400; i++) {
		wattr_tag_set(tag + (i % 4 > 0));
		fault_read_and_write(self, scratch);
		spin(50 * US);
	}
	wattr_tag_set(0);
	read_own_counts(after);

	dump = dump_take(WATTR_DUMP_ROWS);
	for (int counter = WATTR_READ_BYTES; counter <= WATTR_MAJOR_FAULTS; counter++) {
		double total = (double)(after[counter] - before[counter]);

		EXPECT_GE(after[counter] - before[counter], 2400);
		EXPECT_WITHIN(dump_own(dump, tag, counter), total / 4, 1, 0);
		EXPECT_WITHIN(dump_own(dump, tag + 1, counter), total * 3 / 4, 1, 0);
	}
}

TEST_F(disk, a_wait_for_the_disk_is_told_from_other_sleep)
{
	wattr_tag_t tag = fresh_tag();
	int64_t off_cpu_ns;

	ASSERT_EQ(wattr_attach(), 0);
	wattr_tag_set(tag);
	off_cpu_ns = thread_cpu_ns() - wall_ns();
	for (off_t i = 0; i < 500; i++)
		ASSERT_EQ(pread(self->fd, self->buffer, PAGE_BYTES, i * PAGE_BYTES), PAGE_BYTES);
	off_cpu_ns += wall_ns() - thread_cpu_ns();
	rest(100 * MS);
	wattr_tag_set(0);
	EXPECT_BETWEEN(count_of(tag, WATTR_IO_WAIT_NS),
		       on_debug_kernel() ? 1 : 500 * DISK_LATENCY * 8 / 10, off_cpu_ns * 101 / 100);
	EXPECT_NEAR(count_of(tag, WATTR_BLOCKED_NS) - count_of(tag, WATTR_IO_WAIT_NS), 100 * MS, 1);
}

TEST_F(disk, nothing_is_counted_while_causes_are_off)
{
	wattr_tag_t tag = fresh_tag();
	char *scratch = page_new();

	wattr_tag_set(tag);
	ASSERT_TRUE(module_set("causes", "0"));
	for (int i = 0; i < 10; i++)
		fault_read_and_write(self, scratch);
	ASSERT_TRUE(module_set("causes", "1"));
	rest(MS);
	fault_read_and_write(self, scratch);
	wattr_tag_set(0);
	EXPECT_EQ(count_of(tag, WATTR_WRITE_BYTES), PAGE_BYTES);
}

TEST_HARNESS_MAIN
