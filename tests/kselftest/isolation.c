// SPDX-License-Identifier: GPL-2.0-only
/* What one user cannot do to another. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "support/netlink.h"
#include "support/suite.h"

static void become_root_of_a_namespace(void)
{
	become(BOB);
	MUST(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
	MUST(write_file("/proc/self/uid_map", "0 4002 1") && geteuid() == 0);
}

static void become_bob(void)
{
	become(BOB);
}

FIXTURE(rival)
{
	wattr_tag_t tenant; /* Alice's, with 10 ms */
};

FIXTURE_VARIANT(rival)
{
	void (*become)(void);
};

/* clang-format off */
FIXTURE_VARIANT_ADD(rival, user) { become_bob };
FIXTURE_VARIANT_ADD(rival, root_in_a_namespace) { become_root_of_a_namespace };
/* clang-format on */

FIXTURE_SETUP(rival)
{
	uint64_t number = fresh_tag();
	char value[24];

	module_reset();
	snprintf(value, sizeof(value), "%llu", (unsigned long long)number);
	ASSERT_EQ(wattr_tag_hash(0, "tenant", value, &self->tenant), 0);
	IN_CHILD(become(ALICE), burn_as(wattr_tag_child(0, "tenant", value), 10 * MS));
}

FIXTURE_TEARDOWN(rival)
{
}

static int64_t cpu_of_owner(wattr_tag_t tag, uid_t uid)
{
	struct dump dump = dump_take(WATTR_DUMP_ROWS);
	struct wattr_row_record *row;

	for_each_row(row, dump)
		if (row->tag == tag && row->uid == uid)
			return (int64_t)row_own(row)[WATTR_CPU_NS];
	return -1;
}

static void must_hold_only_bobs(struct dump dump)
{
	struct wattr_thread_record *thread;
	struct wattr_row_record *row;

	MUST(!(dump.host->flags & WATTR_HOST_SEES_ALL) && dump.host->hidden_ns >= 10 * MS);
	MUST(dump_next(dump, NULL, WATTR_RECORD_ROW) && dump_next(dump, NULL, WATTR_RECORD_THREAD));
	MUST(!dump_next(dump, NULL, WATTR_RECORD_BUDGET));
	for_each_row(row, dump)
		MUST(row->uid == BOB);
	for_each_record(thread, dump, WATTR_RECORD_THREAD)
		MUST(thread->uid == BOB);
}

TEST_F(rival, sees_only_his_own)
{
	const uint32_t all = WATTR_DUMP_ROWS | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS;
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	options.cpus = 1;
	ASSERT_EQ(wattr_budget_set(self->tenant, &options), 0);
	wattr_tag_set(fresh_tag());
	IN_CHILD({
		variant->become();
		wattr_tag_set(fresh_tag());
		must_hold_only_bobs(dump_take(all));
		must_hold_only_bobs(netlink_dump(all));
	});
}

TEST_F(rival, charges_only_his_own)
{
	IN_CHILD(variant->become(), burn_as(self->tenant, 30 * MS));
	EXPECT_NEAR(cpu_of_owner(self->tenant, ALICE), 10 * MS, 1);
	EXPECT_NEAR(cpu_of_owner(self->tenant, BOB), 30 * MS, 1);
}

TEST_F(rival, evicts_only_his_own)
{
	ASSERT_TRUE(module_set("max_owner_rows", "200") && module_set("max_rows", "220"));
	IN_CHILD({
		variant->become();
		for (int i = 0; i < 1000; i++) {
			burn_as(numbered_child(0, "query", i), 20 * US);
			burn_as(i + 1, US);
		}
	});
	EXPECT_GT(host_now().evictions, 1700);
	EXPECT_NEAR(cpu_of_owner(self->tenant, ALICE), 10 * MS, 1);
}

TEST_F(rival, cannot_pin_rows_far_past_his_limit)
{
	ASSERT_TRUE(module_set("max_owner_rows", "200") && module_set("max_rows", "9000"));
	IN_CHILD({
		wattr_tag_t tag = fresh_tag();

		variant->become();
		for (int page = 0; page < 48; page++) {
			struct wattr_memory_slot *slots = page_new();

			MUST(!device_call(WATTR_IOC_ADD_MEMORY, &slots));
			for (int i = 0; i < 256; i++) {
				slots[i] = (struct wattr_memory_slot){ ++tag, 1 };
				wattr_tag_set(tag);
			}
		}
		MUST(host_now().owner_rows <= 200 + 8192);
		MUST(dump_subtree(dump_take(WATTR_DUMP_ROWS), 0, WATTR_SETS) >= 48 * 256);
	});
	EXPECT_NEAR(cpu_of_owner(self->tenant, ALICE), 10 * MS, 1);
}

TEST_F(rival, learns_only_the_terms_of_a_budget_for_everyone)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
	wattr_tag_t tag = fresh_tenant();

	options.cpus = 2;
	ASSERT_EQ(wattr_budget_set(tag, &options), 0);
	burn_as(tag, MS);
	IN_CHILD({
		struct wattr_budget_record *record;

		variant->become();
		burn_as(tag, MS);
		record = dump_next(dump_take(WATTR_DUMP_BUDGETS), NULL, WATTR_RECORD_BUDGET);
		MUST(record && record->rate[0] == 2 * SECOND && !record->used[0] &&
		     !record->label_bytes);
	});
}

TEST_F(module, a_process_with_more_privilege_cannot_be_tagged)
{
	pid_t target = fork_child();

	if (!target) {
		MUST(!setresgid(BOB, ALICE, ALICE) && !setuid(BOB));
		raise(SIGSTOP);
	}
	ASSERT_EQ(waitpid(target, NULL, WUNTRACED), target);
	IN_CHILD(become(BOB), MUST(wattr_process_set_base(target, 1) == -EPERM));
	kill_child(target);
}

TEST_F(rival, cannot_tag_or_slow_anothers_process)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
	pid_t root_pid = getpid();

	options.units_per_second = 1;
	IN_CHILD({
		variant->become();
		MUST(wattr_process_set_base(root_pid, 1) == -EPERM);
		MUST(wattr_process_set_base(getpid(), 1) == 0);
		MUST(wattr_budget_set(self->tenant, &options) == 0);
		options.uid = ALICE;
		MUST(wattr_budget_set(self->tenant, &options) == -EPERM);
		MUST(wattr_budget_clear(self->tenant, ALICE) == -EPERM);
		MUST(!write_file("/sys/module/wattr/parameters/enabled", "0"));
	});
	IN_CHILD({
		become(ALICE);
		wattr_tag_set(self->tenant);
		wattr_count_units(100);
		MUST(wattr_pace_delay() == 0);
		MUST(wattr_budget_clear_all() == -ESRCH);
	});
}

TEST_F(rival, cannot_lift_an_administrators_budget)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	options.units_per_second = 1;
	ASSERT_EQ(wattr_budget_set(self->tenant, &options), 0);
	IN_CHILD({
		variant->become();
		MUST(wattr_budget_clear(self->tenant, WATTR_ANY_OWNER) == -EPERM);
		MUST(wattr_budget_clear_all() == -EPERM);
		options.units_per_second = 1000000;
		MUST(wattr_budget_set(self->tenant, &options) == 0);
		wattr_tag_set(self->tenant);
		wattr_count_units(5);
		MUST(wattr_pace_delay() > 4 * SECOND);
	});
	EXPECT_EQ(wattr_budget_clear(self->tenant, WATTR_ANY_OWNER), 2);
}

static void *attach_and_stay(void *refusals)
{
	int err = wattr_attach();

	MUST(!err || err == -EDQUOT);
	__atomic_add_fetch((int *)refusals, err ? 1 : 1000, __ATOMIC_SEQ_CST);
	pause();
	return NULL;
}

/* How many times a request works before it gets -EDQUOT. */
#define TIMES_UNTIL_REFUSED(request)               \
	({                                         \
		int times_ = 0, result_;           \
		while ((result_ = (request)) >= 0) \
			times_++;                  \
		MUST(result_ == -EDQUOT);          \
		times_;                            \
	})

static void use_up_everything(void)
{
	pthread_t thread;
	int outcome = 0;

	for (int i = 0; i < 20; i++)
		MUST(!pthread_create(&thread, NULL, attach_and_stay, &outcome));
	while (__atomic_load_n(&outcome, __ATOMIC_SEQ_CST) != 16 * 1000 + 4)
		rest(MS);
	MUST(TIMES_UNTIL_REFUSED(device_call(WATTR_IOC_DUMP, &(struct wattr_dump){})) == 16);
	MUST(TIMES_UNTIL_REFUSED(device_call(WATTR_IOC_ADD_MEMORY, &(void *){ page_new() })) ==
	     4096);
}

TEST_F(rival, reaches_his_limits_and_stops_nobody_else)
{
	volatile bool *full = shared_memory(sizeof(*full));
	pid_t bob;

	ASSERT_TRUE(module_set("max_owner_threads", "16"));
	bob = fork_child();
	if (!bob) {
		variant->become();
		use_up_everything();
		*full = true;
		pause();
	}
	while (!*full) {
		ASSERT_EQ(waitpid(bob, NULL, WNOHANG), 0);
		rest(10 * MS);
	}
	IN_CHILD(become(ALICE), burn_as(self->tenant, 10 * MS), netlink_dump(WATTR_DUMP_ROWS));
	EXPECT_NEAR(cpu_of_owner(self->tenant, ALICE), 20 * MS, 1);
	EXPECT_EQ(host_now().refused_threads, 4);
	kill_child(bob);
}

TEST_F(module, many_readers_of_one_uid_take_turns)
{
	pid_t readers[32];

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		readers[i] = fork_child();
		if (readers[i])
			continue;
		become(BOB);
		for (int round = 0; round < 10; round++)
			free((round % 2 ? netlink_dump : dump_take)(WATTR_DUMP_ROWS).host);
		_exit(0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		EXPECT_GT(reap(readers[i]), 0);
}

static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[2] = {};

	MUST(!syscall(SYS_capset, &header, none));
}

static void read_as_root_of_a_container(void)
{
	struct netlink_request request;
	int fd;

	MUST(netlink_dump(WATTR_DUMP_ROWS).host->flags & WATTR_HOST_SEES_ALL);
	drop_capabilities();
	fd = netlink_open();
	request = netlink_request(fd, WATTR_DUMP_ROWS);
	MUST(netlink_exchange(fd, &request, NULL) == -EPERM);
	MUST(dump_take(WATTR_DUMP_ROWS).host->load_id);
}

TEST_F(module, a_container_needs_the_device_or_a_capability_to_read)
{
	ASSERT_EQ(unshare(CLONE_NEWPID), 0);
	EXPECT_GT(IN_CHILD(read_as_root_of_a_container()), 0);
}

TEST_F(module, so_does_one_that_shares_the_pids_of_the_host)
{
	ASSERT_EQ(unshare(CLONE_NEWCGROUP), 0);
	EXPECT_GT(IN_CHILD(read_as_root_of_a_container()), 0);
}

static void time_probes_as_a_user(void)
{
	become(BOB);
	MUST(device_call(WATTR_IOC_TIME_PROBES, &(struct wattr_timing){ 1 }) == -EPERM);
}

TEST_F(module, only_an_administrator_times_the_probes_and_one_at_a_time)
{
	struct wattr_timing timing = { WATTR_MAX_TIMING_MS + 1 };
	pid_t other;

	EXPECT_GT(IN_CHILD(time_probes_as_a_user()), 0);
	EXPECT_EQ(device_call(WATTR_IOC_TIME_PROBES, &timing), -EINVAL);
	timing.milliseconds = WATTR_MAX_TIMING_MS;
	other = fork_child() ?: (device_call(WATTR_IOC_TIME_PROBES, &timing), _exit(1), 0);
	rest(200 * MS);
	EXPECT_EQ(device_call(WATTR_IOC_TIME_PROBES, &timing), -EBUSY);
	kill(other, SIGKILL);
	waitpid(other, NULL, 0);
	timing.milliseconds = 10;
	EXPECT_EQ(device_call(WATTR_IOC_TIME_PROBES, &timing), 0);
	EXPECT_GE(timing.switches, 2);
}

TEST_F(module, a_socket_that_another_user_opened_gets_no_answer)
{
	int fd = netlink_open();
	struct netlink_request request = netlink_request(fd, WATTR_DUMP_ROWS);

	IN_CHILD(become(BOB), MUST(netlink_exchange(fd, &request, NULL) == -EPERM));
}

TEST_F(module, a_child_that_changes_uid_names_its_tags_again)
{
	wattr_tag_t tenant = fresh_tenant();
	struct wattr_row_record *row;

	IN_CHILD(become(ALICE), burn_as(tenant, MS));
	row = dump_row(dump_take(WATTR_DUMP_ROWS), tenant);
	EXPECT_EQ(row->uid, ALICE);
	EXPECT_EQ(row->key_bytes, strlen("tenant"));
}

TEST_HARNESS_MAIN
