// SPDX-License-Identifier: GPL-2.0-only
/* Taking the module away from its clients, and what one load can hand to the next. */
#include <dirent.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "support/suite.h"

#define STATE (WATTR_DUMP_ROWS | WATTR_DUMP_BUDGETS | WATTR_DUMP_STATE)

/* Unlike module_unload(), it tries only once. */
static int unload_at_once(void)
{
	module_set("enabled", "1");
	return syscall(SYS_delete_module, "wattr", O_NONBLOCK) ? -errno : 0;
}

static const volatile struct wattr_status *map_status(int fd)
{
	void *status = mmap(NULL, sizeof(struct wattr_status), PROT_READ, MAP_SHARED, fd, 0);

	MUST(status != MAP_FAILED);
	return status;
}

static int open_dump(unsigned int flags)
{
	return device_call(WATTR_IOC_DUMP, &(struct wattr_dump){ .flags = flags });
}

TEST_F(module, the_device_and_its_mapping_keep_it_loaded)
{
	int device = device_open();

	EXPECT_EQ(unload_at_once(), -EWOULDBLOCK);
	map_status(device);
	close(device);
	EXPECT_EQ(unload_at_once(), -EWOULDBLOCK);
}

TEST_F(module, handles_dumps_and_sleepers_do_not)
{
	int handle = device_call(WATTR_IOC_OPEN_HANDLE, NULL), dump = open_dump(0);
	const volatile struct wattr_status *status = map_status(handle);
	volatile struct wattr_journal *journal = journal_attach();
	uint64_t tag = fresh_tag(), cpu_ns, wait_ns, blocked_ns;
	struct wattr_meter *meter;
	int64_t began_ns;
	pid_t sleeper;

	ASSERT_EQ(ioctl(handle, WATTR_IOC_SET_TAG, &tag), 0);
	burn(MS);
	EXPECT_GE(cpu_of(tag), MS);
	ASSERT_EQ(wattr_meter_new(&meter), 0);
	budget_by_label("job", "slow", 0.0001);
	sleeper = fork_child();
	if (!sleeper) {
		wattr_tag_set(wattr_tag_child(0, "job", "slow"));
		MUST(!wattr_pace());
		burn(10 * MS);
		_exit(wattr_pace());
	}
	rest(100 * MS);
	ASSERT_EQ(waitpid(sleeper, NULL, WNOHANG), 0);

	began_ns = wall_ns();
	ASSERT_EQ(unload_at_once(), 0);
	reap(sleeper);
	/* Its debt was for 100 s. */
	EXPECT_LT(wall_ns() - began_ns, 10 * SECOND);
	EXPECT_EQ(status->abi_version + status->is_replaced + journal->attached, 0);
	EXPECT_EQ(ioctl(handle, WATTR_IOC_SET_TAG, &tag) ? errno : 0, ENOTTY);
	EXPECT_EQ(read(dump, &tag, sizeof(tag)) < 0 ? errno : 0, EIO);
	EXPECT_EQ(wattr_meter_read(meter, &cpu_ns, &wait_ns, &blocked_ns), -ESTALE);
}

static void read_into_stalled_page(void)
{
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC), dump = open_dump(0);
	void *page = page_new();
	struct uffdio_register range = { { (uintptr_t)page, getpagesize() },
					 UFFDIO_REGISTER_MODE_MISSING };

	MUST(faults >= 0 && !ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	MUST(!ioctl(faults, UFFDIO_REGISTER, &range));
	_exit(read(dump, page, 8) < 0);
}

TEST_F(module, a_reader_that_stalls_fails_the_unload_and_does_not_hang_it)
{
	pid_t reader;

	if (access("/proc/sys/vm/unprivileged_userfaultfd", F_OK))
		SKIP(return, "this kernel has no userfaultfd");
	reader = fork_child();
	if (!reader)
		read_into_stalled_page();
	rest(100 * MS);
	EXPECT_EQ(unload_at_once(), -EWOULDBLOCK);
	kill_child(reader);
	EXPECT_EQ(unload_at_once(), 0);
}

static bool is_refused(const char *path)
{
	chmod(path, 0666);
	return open(path, O_RDONLY) < 0 && errno == EACCES;
}

static bool are_all_refused(int handle)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	return is_refused("/proc/wattr/handle") && is_refused("/proc/wattr/meter") &&
	       is_refused("/proc/wattr/dump") && is_refused(path);
}

TEST_F(module, only_the_device_leads_to_a_handle)
{
	int handle = device_call(WATTR_IOC_OPEN_HANDLE, NULL);
	struct wattr_base metered = { .path.root = 1, .flags = WATTR_BASE_METER };

	EXPECT_TRUE(are_all_refused(handle));
	IN_CHILD(become(BOB), MUST(are_all_refused(handle)));
	/* As a container's root, with a procfs of its own. */
	IN_CHILD({
		MUST(!unshare(CLONE_NEWNS | CLONE_NEWPID));
		MUST(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
		reap(fork() ?: ({
			MUST(!mount("proc", "/proc", "proc", 0, NULL));
			_exit(!are_all_refused(handle));
			0;
		}));
	});
	EXPECT_EQ(ioctl(handle, WATTR_IOC_SET_BASE, &metered) ? errno : 0, EINVAL);
}

TEST_F(module, only_an_administrator_saves_and_restores)
{
	int nr_open = 0;

	IN_CHILD({
		become(BOB);
		MUST(open_dump(STATE) == -EPERM && open_dump(WATTR_DUMP_AT_UNLOAD) == -EPERM);
		MUST(wattr_snapshot_open_last(WATTR_VIA_NETLINK) == -EPERM);
		MUST(device_call(WATTR_IOC_RESTORE_THREAD, &(struct wattr_saved_thread){}) ==
		     -EPERM);
		MUST(device_call(WATTR_IOC_RESTORE_PAGE, &(struct wattr_saved_page){}) == -EPERM);
		MUST(device_call(WATTR_IOC_RESTORE_DEBT, &(struct wattr_budget_debt){}) == -EPERM);
	});
	while (nr_open < 100 && open_dump(WATTR_DUMP_AT_UNLOAD) >= 0)
		nr_open++;
	EXPECT_EQ(nr_open, 16);
	closefrom(3);
	EXPECT_GE(open_dump(WATTR_DUMP_AT_UNLOAD), 0);
}

TEST_F(module, the_last_dump_has_all_up_to_the_unload)
{
	int fd = wattr_snapshot_open_last(WATTR_DUMP_ROWS | WATTR_VIA_NETLINK);
	struct wattr_snapshot *last;
	int64_t before_ns = (int64_t)host_now().tagged_ns, burnt_ns;

	EXPECT_EQ(wattr_snapshot_read_last(fd, &last), -EAGAIN);
	burnt_ns = burn_as(fresh_tag(), 20 * MS);
	module_unload();
	ASSERT_EQ(wattr_snapshot_read_last(fd, &last), 0);
	EXPECT_NEAR(wattr_snapshot_figure(last, WATTR_FIGURE_TAGGED_NS) - before_ns, burnt_ns, 5);
}

static struct wattr_saved_thread save_self(void)
{
	struct dump dump = dump_take(STATE);
	struct wattr_record *record;

	for_each_record(record, dump, WATTR_RECORD_SAVED_THREAD)
		if (((struct wattr_saved_thread *)(record + 1))->task.tid == gettid())
			return *(struct wattr_saved_thread *)(record + 1);
	must_failed("the dump has the thread", __FILE__, __LINE__);
}

TEST_F(module, a_base_tag_goes_only_to_the_thread_that_had_it)
{
	struct wattr_base base = { .path.root = fresh_tag() };
	struct wattr_saved_thread saved, other;

	ASSERT_EQ(device_call(WATTR_IOC_SET_BASE, &base), 0);
	saved = save_self();
	module_reload("");

	other = saved;
	other.task.start_ticks--;
	EXPECT_EQ(device_call(WATTR_IOC_RESTORE_THREAD, &other), -ESRCH);
	/* As if a user's process had since become root's by an exec. */
	other = saved;
	other.task.execs--;
	other.uid = BOB;
	EXPECT_EQ(device_call(WATTR_IOC_RESTORE_THREAD, &other), -ESRCH);
	burn(MS);
	EXPECT_EQ(cpu_of(base.path.root), 0);

	ASSERT_EQ(device_call(WATTR_IOC_RESTORE_THREAD, &saved), 0);
	saved.base++;
	ASSERT_EQ(device_call(WATTR_IOC_RESTORE_THREAD, &saved), 0);
	burn(MS);
	EXPECT_GE(cpu_of(base.path.root), MS);
	EXPECT_EQ(cpu_of(saved.base), 0);
}

/* The walk holds the core lock, so it has a limit. */
TEST_F(module, the_debts_of_a_crowd_are_saved_in_few_records_and_add_up)
{
	struct wattr_budget_debt debt = {
		{ .path.root = fresh_tag(), .rate = { SECOND }, .uid = WATTR_UID_ANY },
		{ .owed_ns = { SECOND } },
	};
	int64_t start_ns = wall_ns(), owed_ns = 0;
	int fd = device_open(), count = 0;
	struct wattr_record *record;
	struct dump dump;

	ASSERT_EQ(ioctl(fd, WATTR_IOC_SET_BUDGET, &debt.budget), 0);
	debt.budget.flags = WATTR_BUDGET_ADMIN;
	while (debt.debt.worker++ < 5000)
		ASSERT_EQ(ioctl(fd, WATTR_IOC_RESTORE_DEBT, &debt), 0);
	dump = dump_take(STATE);
	for_each_record(record, dump, WATTR_RECORD_SAVED_DEBT) {
		owed_ns += (int64_t)((struct wattr_saved_debt *)(record + 1))->owed_ns[0];
		count++;
	}
	EXPECT_EQ(count, 4096 + 1);
	EXPECT_BETWEEN(owed_ns, 5000 * SECOND - (wall_ns() - start_ns), 5000 * SECOND);
}

static unsigned int device_minor(void)
{
	struct stat node;

	MUST(!stat(WATTR_DEVICE_PATH, &node));
	return minor(node.st_rdev);
}

TEST_F(module, it_takes_a_wanted_minor_and_holds_clients_back_for_a_time)
{
	/* Dynamic numbers are given out downwards below 256, and upwards from there. */
	unsigned int wanted = device_minor() < 256 ? device_minor() - 3 : device_minor() + 3;
	char parameters[64];

	snprintf(parameters, sizeof(parameters), "minor=%u restore_ms=600000", wanted);
	module_reload(parameters);
	EXPECT_EQ(device_minor(), wanted);
	EXPECT_NE(access("/dev/wattr-placeholder0", F_OK), 0);
	EXPECT_EQ(device_call(WATTR_IOC_OPEN_HANDLE, NULL), -EAGAIN);
	EXPECT_EQ(wattr_attach(), -ENOENT);
	ASSERT_TRUE(module_set("restore_ms", "10"));
	rest(10 * MS);
	EXPECT_EQ(wattr_attach(), 0);
}

static void tag_again(void)
{
	wattr_tag_set(wattr_tag_get());
}

static void pace_only(void)
{
	wattr_pace();
}

static void make_another_tag(void)
{
	wattr_tag_child(0, "tenant", "another");
}

static void (*const calls[])(void) = { tag_again, pace_only, wattr_count_call, make_another_tag };
static pthread_barrier_t barrier;

static void *call_around_reload(void *argument)
{
	size_t kind = (size_t)argument;

	wattr_tag_set(numbered_child(wattr_tag_child(0, "tenant", "acme"), "kind", kind));
	for (int step = 0; step < 3; step++) {
		calls[kind]();
		if (step == 2)
			burn(5 * MS);
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

/* Each thread makes one kind of call: before the unload, without a module, and after the load. */
TEST_F(module, a_tag_and_its_labels_return_at_the_next_call)
{
	wattr_tag_t tenant = wattr_tag_child(0, "tenant", "acme");
	struct dump dump;
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, ARRAY_SIZE(calls) + 1);
	for (size_t kind = 0; kind < ARRAY_SIZE(calls); kind++)
		ASSERT_EQ(pthread_create(&thread, NULL, call_around_reload, (void *)kind), 0);
	pthread_barrier_wait(&barrier);
	ASSERT_EQ(unload_at_once(), 0);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	module_load("");
	rest(10 * MS);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);

	dump = dump_take(WATTR_DUMP_ROWS);
	EXPECT_TRUE(row_has_label(dump_row(dump, tenant), "tenant", "acme"));
	for (size_t kind = 0; kind < ARRAY_SIZE(calls); kind++)
		EXPECT_GE(dump_subtree(dump, numbered_child(tenant, "kind", kind), WATTR_CPU_NS),
			  5 * MS);
	EXPECT_GE(dump_subtree(dump, tenant, WATTR_CPU_NS), ARRAY_SIZE(calls) * 5 * MS);
}

static int count_descriptors_and_mappings(void)
{
	DIR *descriptors = opendir("/proc/self/fd");
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512];
	int count = 0;

	MUST(descriptors && maps);
	while (readdir(descriptors))
		count++;
	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, "/wattr/handle");
	closedir(descriptors);
	fclose(maps);
	return count;
}

static int64_t time_changes(const wattr_tag_t *tags, int count)
{
	int64_t least_ns = INT64_MAX;

	/* Fewer than a journal holds, and the least of many rounds, so that no tick counts. */
	for (int first = 0; first + 100 <= count; first += 100) {
		int64_t began_ns;

		rest(US);
		began_ns = wall_ns();
		for (int i = 0; i < 100; i++)
			wattr_tag_set(tags[first + i]);
		began_ns = wall_ns() - began_ns;
		least_ns = began_ns < least_ns ? began_ns : least_ns;
	}
	return least_ns;
}

TEST_F(module, a_client_is_left_no_larger_and_no_slower)
{
	struct wattr_account *account = wattr_account_new(NULL, fresh_tenant(), 0);
	static wattr_tag_t tags[2000];
	int64_t before_ns;
	struct dump dump;
	int before;

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		tags[i] = numbered_child(0, "tenant", i);
	wattr_account_charge(account, 1000);
	before_ns = time_changes(tags, ARRAY_SIZE(tags));
	before = count_descriptors_and_mappings();

	module_reload("");
	wattr_account_charge(account, 1);
	/* It uses only the first of its tags, and the library names the others meanwhile. */
	for (int i = 0; i < 3; i++)
		time_changes(tags, 100);
	dump = dump_take(WATTR_DUMP_ROWS);
	EXPECT_TRUE(row_has_label(dump_row(dump, tags[1000]), "tenant", "1000"));
	EXPECT_EQ(dump_subtree(dump, 0, WATTR_MEMORY_BYTES), 1001);
	EXPECT_EQ(wattr_loads_seen(), 2);
	EXPECT_EQ(count_descriptors_and_mappings(), before);
	if (getenv("WATTR_ICOUNT"))
		EXPECT_NEAR(time_changes(tags, ARRAY_SIZE(tags)), before_ns, 2);
}

TEST_HARNESS_MAIN
