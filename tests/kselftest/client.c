// SPDX-License-Identifier: GPL-2.0-only
/* The library inside an application that forks, closes, signals and sandboxes. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "support/suite.h"

/* More changes than a journal holds, with no switch between them. */
static int64_t burn_in_pieces(wattr_tag_t tag)
{
	int64_t start = thread_cpu_ns();
	int i;

	for (i = 0; i < 1000; i++) {
		wattr_tag_set(tag);
		spin(10 * US);
	}
	wattr_tag_set(0);
	return thread_cpu_ns() - start;
}

TEST_F(module, set_returns_the_tag_before)
{
	errno = EDOM;
	EXPECT_EQ(wattr_tag_get(), 0);
	EXPECT_EQ(wattr_tag_set(UINT64_MAX), 0);
	EXPECT_EQ(wattr_tag_set(5), UINT64_MAX);
	EXPECT_EQ(wattr_tag_get(), 5);
	EXPECT_EQ(errno, EDOM);
}

TEST_F(module, tagging_and_pacing_make_no_system_call)
{
	struct sock_filter only_exit[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { ARRAY_SIZE(only_exit), only_exit };
	wattr_tag_t tenant = fresh_tenant();

	IN_CHILD({
		wattr_tag_child(tenant, "query", "q");
		MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
		for (int i = 0; i < 50; i++) {
			wattr_tag_set(wattr_tag_child(tenant, "query", "q"));
			wattr_spend(2);
		}
	});
	EXPECT_EQ(count_of(wattr_tag_child(tenant, "query", "q"), WATTR_SETS), 50);
	EXPECT_EQ(count_of(wattr_tag_child(tenant, "query", "q"), WATTR_UNITS), 100);
}

/* The filter answers as a module does that knows no request but a tag change. */
TEST_F(module, a_request_that_it_does_not_know_gives_too_old_and_tagging_goes_on)
{
	struct sock_filter only_set_tag[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, WATTR_IOC_SET_TAG, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(only_set_tag), only_set_tag };
	struct wattr_budget_scope scope = { .tag = fresh_tag() };

	IN_CHILD({
		MUST(!wattr_attach() && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
		MUST(wattr_describe("query", "q", "text") == -EOPNOTSUPP);
		MUST(wattr_set_exempt(0) == -EOPNOTSUPP);
		MUST(wattr_budget_forgive(&scope, WATTR_ANY_OWNER) == -EOPNOTSUPP);
		wattr_tag_set(scope.tag);
		/* These overfill the journal, and must not make the thread sleep for room. */
		for (int i = 0; i < 1000; i++)
			wattr_count_call();
		burn_in_pieces(scope.tag);
	});
	EXPECT_GE(cpu_of(scope.tag), 10 * MS);
	EXPECT_EQ(count_of(scope.tag, WATTR_BLOCKED_NS), 0);
}

TEST_F(module, a_forked_child_starts_untagged)
{
	wattr_tag_t parent = fresh_tag(), own = fresh_tag();
	pid_t child;

	wattr_tag_set(parent);
	/* No atfork handler runs. */
	child = _Fork();
	if (!child) {
		MUST(wattr_tag_get() == 0);
		burn(200 * MS);
		burn_as(own, 20 * MS);
		_exit(0);
	}
	reap(child);
	EXPECT_EQ(wattr_tag_set(0), parent);
	EXPECT_LT(cpu_of(parent), thread_cpu_ns());
	EXPECT_NEAR(cpu_of(own), 20 * MS, 1);
}

/* The flags that a dump has for the calling thread, which has a tag. */
static unsigned int own_thread_flags(void)
{
	const struct wattr_thread_info *thread;
	struct wattr_snapshot *snapshot;
	unsigned int flags;
	size_t i = 0;

	MUST(!wattr_snapshot_take(WATTR_DUMP_THREADS, &snapshot));
	do {
		thread = wattr_snapshot_thread(snapshot, i++);
		MUST(thread);
	} while (wattr_thread_info_tid(thread) != gettid());
	flags = wattr_thread_info_flags(thread);
	wattr_snapshot_free(snapshot);
	return flags;
}

TEST_F(module, a_thread_may_decline_a_journal_and_its_child_still_gets_one)
{
	wattr_tag_t tag = fresh_tag(), childs = fresh_tag();

	IN_CHILD({
		MUST(!wattr_attach_without_journal());
		burn_as(tag, 20 * MS);
		wattr_tag_set(childs);
		MUST(!wattr_attach());
		MUST(!(own_thread_flags() & WATTR_THREAD_JOURNAL));
		IN_CHILD({
			wattr_tag_set(childs);
			MUST(own_thread_flags() & WATTR_THREAD_JOURNAL);
			MUST(wattr_attach_without_journal() == -EBUSY);
		});
	});
	EXPECT_NEAR(cpu_of(tag), 20 * MS, 1);
}

static void *burn_untagged(void *unused)
{
	MUST(wattr_tag_get() == 0);
	burn(50 * MS);
	return NULL;
}

TEST_F(module, a_new_thread_starts_untagged)
{
	wattr_tag_t tag = fresh_tag();
	pthread_t thread;

	wattr_tag_set(tag);
	ASSERT_EQ(pthread_create(&thread, NULL, burn_untagged, NULL), 0);
	pthread_join(thread, NULL);
	wattr_tag_set(0);
	EXPECT_LT(cpu_of(tag), 5 * MS);
}

static void *exec_under(void *tag)
{
	wattr_tag_set(*(wattr_tag_t *)tag);
	burn(10 * MS);
	execl("/proc/self/exe", "client", "--burn", NULL);
	_exit(1);
}

/* Exec by a second thread also gives it the first one's pid. */
TEST_F(module, exec_drops_the_tag)
{
	wattr_tag_t tag = fresh_tag();
	pthread_t thread;
	int64_t whole_ns = IN_CHILD(pthread_create(&thread, NULL, exec_under, &tag), pause());

	EXPECT_GT(whole_ns, 110 * MS);
	EXPECT_BETWEEN(cpu_of(tag), 10 * MS, whole_ns - 100 * MS);
}

static void *tag_once(void *tag)
{
	wattr_tag_set(*(wattr_tag_t *)tag);
	return NULL;
}

static long mapped_pages(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];

	MUST(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtol(line, NULL, 10);
}

TEST_F(module, a_thread_that_exits_leaves_nothing_behind)
{
	wattr_tag_t tag = fresh_tag();
	pthread_t thread;
	long pages = 0;
	int i;

	for (i = 0; i < 200; i++) {
		ASSERT_EQ(pthread_create(&thread, NULL, tag_once, &tag), 0);
		pthread_join(thread, NULL);
		if (i == 1)
			pages = mapped_pages();
	}
	EXPECT_LT(mapped_pages(), pages + 50);
	EXPECT_EQ(count_of(tag, WATTR_SETS), 200);
	rest(50 * MS);
	EXPECT_EQ(host_now().threads, 0);
}

TEST_F(module, the_descriptor_may_be_closed_and_reused)
{
	wattr_tag_t tag = fresh_tag();
	int64_t due = 0;
	struct stat file;
	int fd;

	ASSERT_EQ(wattr_attach(), 0);
	closefrom(3);
	fd = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
	for (int i = 4; i < 16; i++)
		dup2(fd, i);
	due = burn_in_pieces(tag);

	EXPECT_EQ(count_of(tag, WATTR_SETS), 1000);
	EXPECT_NEAR(cpu_of(tag), due, 1);
	for (int i = 3; i < 16; i++) {
		ASSERT_EQ(fstat(i, &file), 0);
		EXPECT_TRUE(S_ISREG(file.st_mode) && !file.st_size);
	}
}

TEST_F(module, tags_count_even_if_the_device_cannot_be_opened_again)
{
	wattr_tag_t tag = fresh_tag();

	IN_CHILD({
		MUST(!wattr_attach());
		closefrom(3);
		MUST(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 }));
		burn_in_pieces(tag);
	});
	EXPECT_EQ(count_of(tag, WATTR_SETS), 1000);
}

static wattr_tag_t handler_tag;
static volatile long handled;

static void tag_in_handler(int number)
{
	wattr_tag_t before = wattr_tag_set(handler_tag);

	spin(20 * US);
	wattr_tag_set(before);
	handled++;
}

TEST_F(module, a_signal_handler_may_tag)
{
	struct itimerval often = { { 0, 97 }, { 0, 97 } };
	wattr_tag_t tag = fresh_tag();
	long sets = 0;

	handler_tag = fresh_tag();
	wattr_tag_set(tag);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tag_in_handler }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; handled < 300; sets++)
		MUST(wattr_tag_set(tag + !(sets & 1)) == tag + (sets & 1));
	signal(SIGALRM, SIG_IGN);
	wattr_tag_set(0);

	EXPECT_EQ(count_of(handler_tag, WATTR_SETS), handled);
	EXPECT_BETWEEN(cpu_of(handler_tag), handled * 20 * US, cpu_of(tag) * 20);
	EXPECT_GE(count_of(tag, WATTR_SETS) + count_of(tag + 1, WATTR_SETS), sets);
}

#ifdef __x86_64__
TEST_F(module, a_thread_that_may_not_read_stamps_still_tags)
{
	wattr_tag_t tag = fresh_tag();

	IN_CHILD({
		MUST(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
		burn_as(tag, 10 * MS);
	});
	EXPECT_NEAR(cpu_of(tag), 10 * MS, 1);
}
#endif

TEST_F(module, an_application_runs_without_it_and_finds_it_later)
{
	wattr_tag_t tenant, query;
	struct dump dump;

	module_unload();
	tenant = wattr_tag_child(0, "tenant", "acme");
	query = wattr_tag_child(tenant, "query", "q7");
	EXPECT_EQ(wattr_attach(), -ENOENT);
	errno = EDOM;
	burn_in_pieces(query);
	EXPECT_EQ(wattr_tag_set(7), 0);
	EXPECT_EQ(wattr_tag_set(0), 7);
	EXPECT_EQ(wattr_spend(1), 0);
	EXPECT_EQ(errno, EDOM);

	module_load("");
	rest(1100 * MS);
	burn_as(query, 10 * MS);
	dump = dump_take(WATTR_DUMP_ROWS);
	EXPECT_TRUE(row_has_label(dump_row(dump, query), "query", "q7"));
	EXPECT_NEAR(dump_subtree(dump, tenant, WATTR_CPU_NS), 10 * MS, 1);
}

static void tag_again(void)
{
	wattr_tag_set(wattr_tag_get());
}

static void defer_again(void)
{
	wattr_defer(wattr_tag_get());
}

static void pace_only(void)
{
	wattr_pace();
}

/* Each child makes one kind of call, and rarely: once before the load, and once a second after. */
TEST_F(module, any_call_finds_it_within_a_second)
{
	void (*const calls[])(void) = { tag_again, defer_again, pace_only, wattr_count_call };

	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
		wattr_tag_t tag = 100 + i;

		module_unload();
		IN_CHILD({
			wattr_tag_set(tag);
			calls[i]();
			module_load("");
			rest(1000 * MS);
			calls[i]();
			burn(5 * MS);
		});
		/* Deferred time is charged at the child's last switch, which may come after it is reaped. */
		rest(10 * MS);
		EXPECT_GE(cpu_of(tag), 5 * MS);
	}
}

#ifdef __x86_64__
TEST_F(module, without_it_no_forbidden_stamp_is_read)
{
	module_unload();
	IN_CHILD({
		wattr_tag_set(1);
		/* The C library's coarse clock reads no stamp either. */
		MUST(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
		MUST(wattr_attach() == -ENOENT);
		MUST(wattr_tag_set(2) == 1 && wattr_tag_set(3) == 2 && !wattr_pace());
	});
	module_load("");
}
#endif

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "--burn"))
		return burn(100 * MS) <= 0;
	return test_harness_run(argc, argv);
}
