// SPDX-License-Identifier: GPL-2.0-only
/* Base tags and meters. */
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "support/suite.h"

static void *burn_20ms(void *unused)
{
	burn(20 * MS);
	return NULL;
}

static void family_at_work(void)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, burn_20ms, NULL) && !pthread_join(thread, NULL));
	IN_CHILD(burn(20 * MS),
		 IN_CHILD(execl("/proc/self/exe", "base", "--burn", NULL), _exit(1)));
}

TEST_F(module, a_base_tag_passes_to_threads_children_and_programs)
{
	wattr_tag_t tenant = fresh_tenant();
	int64_t *before_ns = shared_memory(sizeof(*before_ns)), whole_ns;

	whole_ns = IN_CHILD(MUST(!wattr_set_base(tenant)), *before_ns = thread_cpu_ns(),
			    family_at_work());
	EXPECT_GT(whole_ns, 140 * MS);
	EXPECT_NEAR(cpu_of(tenant), whole_ns - *before_ns, 0.5);
	EXPECT_EQ(host_now().missed_forks, 0);
}

TEST_F(module, an_own_tag_comes_before_the_base)
{
	wattr_tag_t base = fresh_tag(), own = fresh_tag();

	ASSERT_EQ(wattr_attach(), 0);
	ASSERT_EQ(wattr_set_base(base), 0);
	burn(20 * MS);
	burn_as(own, 30 * MS);
	burn(20 * MS);
	ASSERT_EQ(wattr_set_base(0), 0);
	burn(20 * MS);
	EXPECT_NEAR(cpu_of(base), 40 * MS, 1);
	EXPECT_NEAR(cpu_of(own), 30 * MS, 1);
}

TEST_F(module, it_ends_at_an_exec_that_gains_privilege)
{
	char directory[] = "/dev/shm/setuid-XXXXXX";
	int from = open("/bin/sleep", O_RDONLY), to;
	wattr_tag_t tag = fresh_tag();
	struct dump dump;
	pid_t child;

	ASSERT_NE(mkdtemp(directory), NULL);
	ASSERT_EQ(mount("none", directory, "tmpfs", 0, NULL), 0);
	ASSERT_EQ(chdir(directory), 0);
	to = open("sleep", O_CREAT | O_WRONLY, 0755);
	ASSERT_GT(sendfile(to, from, NULL, 1 << 24), 0);
	ASSERT_EQ(fchmod(to, 04755), 0);
	close(to);

	child = fork_child();
	if (!child) {
		become(ALICE);
		MUST(!wattr_set_base(tag));
		execl("./sleep", "sleep", "1000", NULL);
		_exit(1);
	}
	rest(SECOND);
	dump = dump_take(WATTR_DUMP_THREADS | WATTR_DUMP_ROWS);
	EXPECT_EQ(waitpid(child, NULL, WNOHANG), 0);
	kill_child(child);
	EXPECT_GT(dump_own(dump, tag, WATTR_CPU_NS), 0);
	EXPECT_EQ(dump_next(dump, NULL, WATTR_RECORD_THREAD), NULL);
}

static void *spin_for_ever(void *unused)
{
	for (;;)
		spin(SECOND);
	return NULL;
}

static int64_t process_cpu_ns(pid_t pid)
{
	struct timespec now;
	clockid_t clock;

	MUST(!clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &now));
	return now.tv_sec * SECOND + now.tv_nsec;
}

TEST_F(module, a_running_process_can_be_tagged_and_cleared)
{
	wattr_tag_t tenant = fresh_tenant();
	struct wattr_thread_record *record;
	int64_t start, due, threads = 0;
	pid_t child = fork_child();
	struct dump dump;
	pthread_t thread;

	if (!child) {
		become(ALICE);
		pthread_create(&thread, NULL, spin_for_ever, NULL);
		spin_for_ever(NULL);
	}
	rest(200 * MS);
	run_fifo(1);
	start = process_cpu_ns(child);
	ASSERT_EQ(wattr_process_set_base(child, tenant), 0);
	rest(300 * MS);
	dump = dump_take(WATTR_DUMP_THREADS | WATTR_DUMP_ROWS);
	ASSERT_EQ(wattr_process_set_base(child, 0), 0);
	due = process_cpu_ns(child) - start;
	rest(50 * MS);
	kill_child(child);

	EXPECT_NEAR(cpu_of(tenant), due, 1);
	EXPECT_EQ(dump_row(dump, tenant)->uid, ALICE);
	EXPECT_EQ(dump_row(dump, tenant)->key_bytes, strlen("tenant"));
	for_each_record(record, dump, WATTR_RECORD_THREAD) {
		EXPECT_EQ(record->pid, child);
		EXPECT_EQ(record->tag, tenant);
		EXPECT_EQ(record->state, 'R');
		EXPECT_EQ(record->flags, WATTR_THREAD_BASE);
		threads++;
	}
	EXPECT_EQ(threads, 2);
	EXPECT_EQ(wattr_process_set_base(child, tenant), -ESRCH);
	EXPECT_EQ(wattr_process_set_base(2, tenant), -EPERM);
}

TEST_F(module, a_sleeping_thread_is_listed_with_its_time_off_the_cpu)
{
	wattr_tag_t tag = fresh_tag();
	struct wattr_thread_record *record;
	int64_t *asleep_at = shared_memory(sizeof(*asleep_at));
	pid_t child = fork_child();

	if (!child) {
		wattr_tag_set(tag);
		rest(US);
		*asleep_at = wall_ns();
		rest(100 * SECOND);
	}
	rest(2 * SECOND);
	record = dump_next(dump_take(WATTR_DUMP_THREADS), NULL, WATTR_RECORD_THREAD);
	ASSERT_NE(record, NULL);
	EXPECT_NEAR(record->off_cpu_ns, wall_ns() - *asleep_at, 1);
	EXPECT_EQ(record->tid, child);
	EXPECT_EQ(record->state, 'S');
	EXPECT_STREQ(record->name, "base");
	kill_child(child);
}

TEST_F(module, a_meter_counts_only_its_own_processes)
{
	int64_t *unmetered_ns = shared_memory(sizeof(*unmetered_ns)), whole_ns;
	uint64_t cpu_ns, wait_ns, blocked_ns;
	wattr_tag_t tag = fresh_tenant();
	struct wattr_meter *meter;

	ASSERT_EQ(wattr_meter_new(&meter), 0);
	EXPECT_EQ(wattr_meter_read(meter, &cpu_ns, &wait_ns, &blocked_ns), -ENODATA);
	whole_ns = IN_CHILD({
		MUST(!wattr_meter_start(meter, tag));
		*unmetered_ns = thread_cpu_ns();
		*unmetered_ns += burn_as(tag, 50 * MS);
		IN_CHILD(burn(200 * MS));
	});
	IN_CHILD(MUST(!wattr_set_base(tag)), burn(100 * MS));
	IN_CHILD(MUST(wattr_meter_start(meter, tag) == -EBUSY));
	ASSERT_EQ(wattr_meter_read(meter, &cpu_ns, &wait_ns, &blocked_ns), 0);
	EXPECT_NEAR(cpu_ns, whole_ns - *unmetered_ns, 0.5);
	EXPECT_GT(cpu_of(tag), 350 * MS);
	wattr_meter_free(meter);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "--burn"))
		return burn(100 * MS) <= 0;
	return test_harness_run(argc, argv);
}
