// SPDX-License-Identifier: GPL-2.0-only
/* Sleeps by their reason, with or without a tag.  For one CPU that counts instructions. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "support/suite.h"

#define BLOCK_BYTES 4096

static int64_t count_of_command(const char *command, int counter)
{
	struct dump dump = dump_take(DUMP_EVERYTHING);
	uint64_t birth = dump_command_birth(dump, command);

	return birth ? dump_shares(dump, birth, 0, counter) : 0;
}

static int64_t blamed_ns(wattr_tag_t victim, int cause, wattr_tag_t culprit)
{
	struct dump dump = dump_take(DUMP_EVERYTHING);

	return dump_causes(dump, dump_row(dump, victim)->birth, cause,
			   culprit ? dump_row(dump, culprit)->birth : 0);
}

/* What an untagged child measures of itself. */
struct own_counts {
	int64_t disk_ns, naps_ns, read_bytes, faults;
};

static int64_t off_cpu_ns(void)
{
	return wall_ns() - thread_cpu_ns();
}

static int64_t own_faults(void)
{
	struct rusage usage;

	MUST(!getrusage(RUSAGE_SELF, &usage));
	return usage.ru_minflt;
}

static void read_nap_and_fault(struct own_counts *own)
{
	int fd = open("/dev/nullb0", O_RDONLY | O_DIRECT);
	char *buffer = page_new();

	*buffer = 1;
	own->read_bytes = -file_number("/proc/self/io", "read_bytes: ");
	own->disk_ns = -off_cpu_ns();
	pthread_setname_np(pthread_self(), "reader");
	own->faults = -own_faults();
	for (int i = 0; i < 500; i++)
		MUST(pread(fd, buffer, BLOCK_BYTES, 0) == BLOCK_BYTES);
	own->disk_ns += off_cpu_ns();
	own->naps_ns = -off_cpu_ns();
	for (int i = 0; i < 500; i++) {
		rest(300 * US);
		madvise(buffer, BLOCK_BYTES, MADV_DONTNEED);
		*(volatile char *)buffer = 1;
	}
	own->naps_ns += off_cpu_ns();
	own->faults += own_faults();
	pthread_setname_np(pthread_self(), "done");
	own->read_bytes += file_number("/proc/self/io", "read_bytes: ");
}

TEST_F(module, untagged_work_has_its_sleep_io_bytes_and_faults)
{
	struct own_counts *own = shared_memory(sizeof(*own));
	/* A switch-out and a wake-up are neither sleep nor wait, and the debug kernel's are slow. */
	int64_t slack_ns = 500 * (80 * US) * on_debug_kernel(), wait_ns, io_wait_ns;

	IN_CHILD(read_nap_and_fault(own));
	wait_ns = count_of_command("reader", WATTR_RUNQUEUE_NS);
	io_wait_ns = count_of_command("reader", WATTR_IO_WAIT_NS);
	EXPECT_WITHIN(count_of_command("reader", WATTR_BLOCKED_NS) + wait_ns,
		      own->disk_ns + own->naps_ns, 2, 2 * slack_ns);
	EXPECT_BETWEEN(io_wait_ns, (own->disk_ns - wait_ns) * 9 / 10 - slack_ns,
		       own->disk_ns * 11 / 10);
	EXPECT_EQ(count_of_command("reader", WATTR_READ_BYTES), own->read_bytes);
	EXPECT_WITHIN(count_of_command("reader", WATTR_MINOR_FAULTS), own->faults, 2, 0);
}

TEST_F(module, a_long_untagged_sleep_does_not_land_in_one_interval)
{
	pid_t child = fork_child();

	if (!child) {
		pthread_setname_np(pthread_self(), "dormouse");
		rest(on_debug_kernel() ? 6 * SECOND : 60 * SECOND);
		_exit(0);
	}
	rest(on_debug_kernel() ? 4 * SECOND : 58 * SECOND);
	EXPECT_EQ(count_of_command("dormouse", WATTR_BLOCKED_NS), 0);
	reap(child);
	EXPECT_BETWEEN(count_of_command("dormouse", WATTR_BLOCKED_NS), SECOND, 2100 * MS);
}

TEST_F(module, only_a_kernel_thread_loses_what_follows_its_slash)
{
	IN_CHILD(pthread_setname_np(pthread_self(), "sched/db"); burn(MS));
	EXPECT_GT(count_of_command("sched/db", WATTR_CPU_NS), MS / 2);
	EXPECT_GT(count_of_command("kworker", WATTR_SWITCHES), 0);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *queue_for_mutex(void *tag)
{
	wattr_tag_set((wattr_tag_t)tag);
	pthread_mutex_lock(&mutex);
	burn(MS);
	pthread_mutex_unlock(&mutex);
	wattr_tag_set(0);
	return NULL;
}

TEST_F(module, all_in_the_queue_for_a_mutex_blame_its_holder)
{
	wattr_tag_t holder = fresh_tag();
	pthread_t threads[5];

	wattr_tag_set(holder);
	pthread_mutex_lock(&mutex);
	for (int i = 0; i < 5; i++)
		pthread_create(&threads[i], NULL, queue_for_mutex, (void *)(holder + 1 + i));
	rest(SECOND);
	EXPECT_GT(blamed_ns(holder + 5, WATTR_ASLEEP_FOR_LOCK, 0), 800 * MS);
	pthread_mutex_unlock(&mutex);
	for (int i = 0; i < 5; i++)
		pthread_join(threads[i], NULL);
	wattr_tag_set(0);
	for (int i = 1; i <= 5; i++)
		EXPECT_NEAR(blamed_ns(holder + i, WATTR_WOKEN_BY_HOLDER, holder),
			    count_of(holder + i, WATTR_BLOCKED_NS), 2);
}

static void *take_turns(void *tag)
{
	wattr_tag_set((wattr_tag_t)tag);
	for (int i = 0; i < 30; i++) {
		pthread_mutex_lock(&mutex);
		rest(5 * MS);
		pthread_mutex_unlock(&mutex);
		rest(MS);
	}
	wattr_tag_set(0);
	return NULL;
}

TEST_F(module, a_queue_that_never_empties_stops_blaming_its_first_holder)
{
	wattr_tag_t first = fresh_tag();
	pthread_t threads[4];

	wattr_tag_set(first);
	pthread_mutex_lock(&mutex);
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, take_turns, (void *)(first + 1));
	rest(50 * MS);
	pthread_mutex_unlock(&mutex);
	wattr_tag_set(0);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	EXPECT_LE(blamed_ns(first + 1, WATTR_WOKEN_BY_HOLDER, first),
		  4 * count_of(first, WATTR_BLOCKED_NS) + 20 * MS);
	EXPECT_GT(blamed_ns(first + 1, WATTR_WOKEN_BY_HOLDER, first + 1), 500 * MS);
}

static int take_flock(const char *path, wattr_tag_t tag)
{
	int fd = open(path, O_RDONLY);

	wattr_tag_set(tag);
	MUST(!flock(fd, LOCK_EX));
	return fd;
}

/* The holder of the first lock waits for the second, just before it lets go. */
TEST_F(module, a_brief_holder_of_another_lock_is_not_blamed_for_the_whole_wait)
{
	wattr_tag_t victim = fresh_tag(), holder = victim + 1, other = victim + 2;
	pid_t children[3];

	children[0] =
		fork_child() ?: (take_flock("/dev/zero", other), rest(2100 * MS), _exit(0), 0);
	children[1] = fork_child() ?:
				     (take_flock("/dev/null", holder), rest(2000 * MS),
				      take_flock("/dev/zero", holder), _exit(0), 0);
	rest(on_debug_kernel() ? 500 * MS : 10 * MS);
	children[2] = fork_child() ?: (take_flock("/dev/null", victim), _exit(0), 0);
	for (int i = 0; i < 3; i++)
		reap(children[i]);
	EXPECT_GT(count_of(victim, WATTR_BLOCKED_NS), SECOND);
	EXPECT_LE(blamed_ns(victim, WATTR_WOKEN_BY_HOLDER, other),
		  count_of(holder, WATTR_BLOCKED_NS) - 1900 * MS);
}

static void in_poll(void)
{
	poll(NULL, 0, -1);
}

static void in_nap(void)
{
	rest(100 * SECOND);
}

static void in_read(void)
{
	int fds[2];

	MUST(!pipe(fds) && read(fds[0], fds, 1) < 0);
}

static void in_mutex(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_lock(&mutex);
}

static void in_semaphore(void)
{
	sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	sem_wait(&semaphore);
}

static void in_flock(void)
{
	flock(open("/dev/null", O_RDONLY), LOCK_EX);
	flock(open("/dev/null", O_RDONLY), LOCK_EX);
}

enum tagging {
	OWN_TAG,
	BASE_TAG,
	NO_TAG
};

static pid_t start_sleeper(void (*sleep)(void), enum tagging tagging, wattr_tag_t tag)
{
	pid_t child = fork_child();

	if (!child) {
		if (tagging == OWN_TAG)
			wattr_tag_set(tag);
		if (tagging == BASE_TAG)
			MUST(!wattr_set_base(tag));
		sleep();
		_exit(1);
	}
	rest(on_debug_kernel() ? 600 * MS : 200 * MS);
	return child;
}

TEST_F(module, a_sleep_has_its_reason_while_it_lasts)
{
	static const struct {
		void (*sleep)(void);
		enum wattr_cause in_request, otherwise;
	} kinds[] = {
		{ in_poll, WATTR_ASLEEP_FOR_PEER, WATTR_WOKEN_BY_CLIENT },
		{ in_nap, WATTR_ASLEEP_FOR_TIMER, WATTR_WOKEN_BY_CLIENT },
		{ in_read, WATTR_ASLEEP_FOR_PEER, WATTR_ASLEEP_MAYBE_IDLE },
		{ in_mutex, WATTR_ASLEEP_FOR_LOCK, WATTR_ASLEEP_MAYBE_IDLE },
		{ in_semaphore, WATTR_ASLEEP_FOR_PEER, WATTR_WOKEN_BY_CLIENT },
		{ in_flock, WATTR_ASLEEP_FOR_LOCK, WATTR_ASLEEP_FOR_LOCK },
	};

	for (size_t i = 0; i < 3 * ARRAY_SIZE(kinds); i++) {
		enum tagging tagging = i % 3;
		int cause = tagging == OWN_TAG ? kinds[i / 3].in_request : kinds[i / 3].otherwise;
		wattr_tag_t tag = fresh_tag();
		int64_t started = wall_ns();
		struct wattr_sleep sleep = { start_sleeper(kinds[i / 3].sleep, tagging, tag) };

		ASSERT_EQ(device_call(WATTR_IOC_READ_SLEEP, &sleep), 0);
		EXPECT_EQ(sleep.cause, cause);
		EXPECT_BETWEEN(sleep.asleep_ns, 150 * MS, wall_ns() - started);
		if (tagging != NO_TAG)
			EXPECT_GT(blamed_ns(tag, cause, 0), 150 * MS);
		kill_child(sleep.tid);
	}
}

TEST_F(module, a_program_can_name_the_holder_of_its_own_lock_but_not_of_anothers)
{
	wattr_tag_t victim = fresh_tag();
	struct wattr_holder holder = { victim + 1, start_sleeper(in_poll, OWN_TAG, victim) };
	struct wattr_sleep sleep = { holder.tid };

	IN_CHILD({
		become(BOB);
		MUST(device_call(WATTR_IOC_BLAME_HOLDER, &holder) == -ESRCH);
		MUST(device_call(WATTR_IOC_READ_SLEEP, &sleep) == -ESRCH);
	});
	for (int i = 0; i < 3; i++) {
		rest(100 * MS);
		ASSERT_EQ(device_call(WATTR_IOC_BLAME_HOLDER, &holder), 0);
	}
	ASSERT_EQ(device_call(WATTR_IOC_READ_SLEEP, &sleep), 0);
	EXPECT_EQ(sleep.cause, WATTR_ASLEEP_FOR_LOCK);
	EXPECT_NEAR(blamed_ns(victim, WATTR_WOKEN_BY_HOLDER, victim + 1), sleep.asleep_ns, 1);
	kill_child(holder.tid);
}

TEST_HARNESS_MAIN
