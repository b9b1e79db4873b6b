// SPDX-License-Identifier: GPL-2.0-only
/* Timed calls: their histograms, and the slow ones.  For one CPU that counts instructions. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/suite.h"

#define PAGE_BYTES 4096
#define DISK_READS 1500
/* How many the module keeps. */
#define KEPT_CALLS 2048

#define TIMED(id, ...)                      \
	do {                                \
		struct wattr_call call_;    \
                                            \
		wattr_call_begin(&call_);   \
		__VA_ARGS__;                \
		wattr_call_end(&call_, id); \
	} while (0)

/* A bully keeps the CPU until it has ended. */
#define EXPECT_STARVED(actual, expected, percent) \
	EXPECT_WITHIN(actual, expected, (percent) + 3 * on_debug_kernel(), exit_ns())

static struct wattr_snapshot *take(void)
{
	struct wattr_snapshot *snapshot;

	MUST(!wattr_snapshot_take(WATTR_DUMP_SLOW_CALLS, &snapshot));
	return snapshot;
}

static struct wattr_snapshot *since(const struct wattr_snapshot *before)
{
	struct wattr_snapshot *diff;

	MUST(!wattr_snapshot_diff(before, take(), &diff));
	return diff;
}

static const struct wattr_slow_call *find_call(const struct wattr_snapshot *snapshot,
					       const char *id)
{
	const struct wattr_slow_call *call;

	for (size_t i = wattr_snapshot_slow_call_count(snapshot); i--;) {
		call = wattr_snapshot_slow_call(snapshot, i);
		if (!strcmp(call->id, id))
			return call;
	}
	return NULL;
}

static const struct wattr_slow_call *call_of(const char *id)
{
	const struct wattr_slow_call *call = find_call(take(), id);

	MUST(call);
	return call;
}

static int64_t blamed_on(const struct wattr_slow_call *call, wattr_tag_t culprit)
{
	int64_t ns = 0;

	for (size_t i = 0; i < call->nr_causes; i++)
		if (call->causes[i].culprit.tag == culprit)
			ns += (int64_t)call->causes[i].ns;
	return ns;
}

/* Of all the rows that have this label. */
static struct wattr_latency latency_where(const struct wattr_snapshot *snapshot, const char *key,
					  const char *value)
{
	struct wattr_snapshot *group;
	struct wattr_query *query;

	MUST(!wattr_query_new(&query) && !wattr_query_by(query, key) &&
	     !wattr_query_where(query, key, value, 0));
	MUST(!wattr_snapshot_rollup(snapshot, query, &group));
	MUST(wattr_snapshot_row_count(group) == 1);
	return wattr_row_latency(wattr_snapshot_row(group, 0));
}

static int64_t count_calls(struct wattr_latency latency)
{
	int64_t calls = 0;

	for (unsigned int i = 0; i < latency.count; i++)
		calls += (int64_t)latency.calls[i];
	return calls;
}

static void report_call(uint64_t ns, const char *id)
{
	struct wattr_call_end call = { .duration_ns = ns, .id_bytes = strlen(id) };
	static int device;

	if (!device)
		device = device_open();
	memcpy(call.id, id, call.id_bytes);
	MUST(!ioctl(device, WATTR_IOC_END_CALL, &call));
}

/* A child that takes the CPU from this process for a time, once the pipe is written to. */
static pid_t start_bully(wattr_tag_t tag, int64_t ns, int *trigger)
{
	int ends[2];
	pid_t child;
	char byte;

	MUST(!pipe(ends));
	*trigger = ends[1];
	child = fork_child();
	if (child) {
		rest(20 * MS);
		return child;
	}
	run_fifo(1);
	wattr_tag_set(tag);
	MUST(read(ends[0], &byte, 1) == 1);
	spin(ns);
	_exit(0);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *hold_mutex(void *tag)
{
	wattr_tag_set(*(wattr_tag_t *)tag);
	pthread_mutex_lock(&mutex);
	rest(310 * MS);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

static void wait_for_mutex(wattr_tag_t holder, const char *id)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, hold_mutex, &holder));
	rest(10 * MS);
	TIMED(id, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex));
	pthread_join(thread, NULL);
}

static void be_starved(wattr_tag_t bully, const char *id)
{
	int trigger;
	pid_t child = start_bully(bully, 200 * MS, &trigger);

	TIMED(id, MUST(write(trigger, "", 1) == 1), spin(MS));
	reap(child);
}

static void read_disk(int fd, char *buffer)
{
	for (off_t i = 0; i < DISK_READS; i++)
		MUST(pread(fd, buffer, PAGE_BYTES, i * PAGE_BYTES) == PAGE_BYTES);
}

TEST_F(module, three_slow_calls_among_ten_thousand_are_found_with_their_causes)
{
	wattr_tag_t tag = wattr_tag_child(0, "route", "checkout");
	wattr_tag_t holder = fresh_tenant(), bully = holder + 1;
	int disk = open("/dev/nullb0", O_RDONLY | O_DIRECT);
	struct wattr_snapshot *before = take(), *diff;
	/* On the debug kernel a read's interrupt and wake-up take long, and are in no thread's clock. */
	int64_t debug_ns = DISK_READS * (60 * US) * on_debug_kernel();
	int64_t disk_cpu_ns = 0, disk_ns = 0;
	const struct wattr_slow_call *call;
	struct wattr_latency latency;
	char *buffer = page_new();

	ASSERT_GE(disk, 0);
	wattr_tag_set(tag);
	for (int i = 0; i < 10000; i++) {
		/* Most of the millisecond is sleep, which an emulator skips. */
		TIMED("quick", rest(900 * US));
		if (i == 2000)
			wait_for_mutex(holder, "mutex");
		if (i == 5000)
			be_starved(bully, "starved");
		if (i != 8000)
			continue;
		disk_cpu_ns = -thread_cpu_ns();
		disk_ns = -wall_ns();
		TIMED("disk", read_disk(disk, buffer));
		disk_ns += wall_ns();
		disk_cpu_ns += thread_cpu_ns();
	}
	diff = since(before);
	ASSERT_EQ(wattr_snapshot_slow_call_count(diff), 3);
	EXPECT_EQ(wattr_snapshot_figure(diff, WATTR_FIGURE_SLOW_CALLS), 3);

	call = find_call(diff, "mutex");
	EXPECT_EQ(call->work.tag, tag);
	EXPECT_NEAR(call->duration_ns, 300 * MS, 1);
	EXPECT_NEAR(call->blocked_ns, 300 * MS, 1);
	EXPECT_NEAR(blamed_on(call, holder), 300 * MS, 1);
	call = find_call(diff, "starved");
	EXPECT_STARVED(call->runqueue_ns, 200 * MS, 1);
	EXPECT_STARVED(blamed_on(call, bully), 200 * MS, 2);
	EXPECT_EQ(blamed_on(call, holder), 0);
	call = find_call(diff, "disk");
	EXPECT_NEAR(call->duration_ns, disk_ns, 0.1);
	EXPECT_WITHIN(call->io_wait_ns, disk_ns - disk_cpu_ns, 0, disk_ns / 25.0 + debug_ns);
	EXPECT_WITHIN(call->cpu_ns, disk_cpu_ns, 0, disk_ns / 50.0 + debug_ns);

	latency = latency_where(diff, "route", "checkout");
	EXPECT_EQ(count_calls(latency), 10003);
	EXPECT_EQ(count_of(tag, WATTR_CALLS), 10003);
	EXPECT_NEAR(wattr_latency_percentile(latency, 99), 960 * US, 10);
	EXPECT_NEAR(wattr_latency_percentile(latency, 100), MAX(300 * MS, disk_ns), 10);
}

TEST_F(module, every_duration_up_to_an_hour_is_within_eight_percent)
{
	struct wattr_snapshot *snapshot;
	char value[32];

	ASSERT_TRUE(module_set("slow_call_us", "0"));
	for (uint64_t ns = 10 * US; ns < 3700 * SECOND; ns += ns / 40) {
		snprintf(value, sizeof(value), "%llu", (unsigned long long)ns);
		wattr_tag_set(wattr_tag_child(0, "exactly", value));
		report_call(ns, "");
	}
	snapshot = take();
	for (size_t i = 0; i < wattr_snapshot_row_count(snapshot); i++) {
		const struct wattr_row *row = wattr_snapshot_row(snapshot, i);
		const char *label = wattr_snapshot_label(snapshot, wattr_row_tag(row), "exactly");
		double ns = label ? strtod(label, NULL) : 0;

		if (label)
			EXPECT_BETWEEN(wattr_latency_percentile(wattr_row_latency(row), 50),
				       0.92 * ns, 1.08 * ns);
	}
	EXPECT_GT(wattr_snapshot_row_count(snapshot), 790);
}

TEST_F(module, evicted_rows_leave_their_calls_to_their_tenant_and_a_slow_one_keeps_its_labels)
{
	wattr_tag_t tenant = wattr_tag_child(0, "tenant", "churn");
	struct wattr_snapshot *before = NULL, *after;
	struct wattr_latency latency;

	ASSERT_TRUE(module_set("max_owner_rows", "64"));
	wattr_tag_set(wattr_tag_child(tenant, "query", "first"));
	report_call(7 * SECOND, "evicted");
	for (int i = 0; i < 6000; i++) {
		if (i == 1000)
			before = take();
		wattr_tag_set(numbered_child(tenant, "query", i));
		report_call(i % 50 ? 2 * MS : 40 * MS, "");
	}
	wattr_tag_set(0);
	after = take();
	EXPECT_GT(wattr_snapshot_figure(after, WATTR_FIGURE_EVICTIONS), 5000);
	EXPECT_EQ(count_calls(latency_where(after, "tenant", "churn")), 6001);
	EXPECT_STREQ(wattr_snapshot_label(after, find_call(after, "evicted")->work.tag, "query"),
		     "first");

	latency = latency_where(since(before), "tenant", "churn");
	EXPECT_EQ(count_calls(latency), 5000);
	EXPECT_WITHIN(wattr_latency_percentile(latency, 50), 2 * MS, 8, 0);
	EXPECT_WITHIN(wattr_latency_percentile(latency, 99), 40 * MS, 8, 0);
	EXPECT_WITHIN(wattr_latency_percentile(latency, 100), 40 * MS, 8, 0);
}

/* More pairs of a tag and a bucket than a CPU's table holds, and no reader meanwhile. */
TEST_F(module, no_duration_is_lost_when_a_table_fills)
{
	volatile struct wattr_journal *journal;
	wattr_tag_t tenant = wattr_tag_child(0, "tenant", "wide");
	wattr_tag_t tags[100];

	for (int i = 0; i < 100; i++)
		tags[i] = numbered_child(tenant, "query", i);
	journal = journal_attach();
	for (int i = 0; i < 100; i++) {
		MUST(!device_call(WATTR_IOC_SET_TAG, &tags[i]));
		for (int bucket = 0; bucket < 120; bucket++) {
			while ((int32_t)(journal->limit - journal->head) <= 0)
				MUST(!device_call(WATTR_IOC_SET_TAG, &tags[i]));
			journal->entries[journal->head % WATTR_JOURNAL_ENTRIES] =
				(struct wattr_entry){ WATTR_ENTRY_CALL,
						      wattr_latency_start_ns(bucket) + 2 };
			journal->head++;
		}
	}
	EXPECT_EQ(count_calls(latency_where(take(), "tenant", "wide")), 12000);
}

TEST_F(module, a_flood_keeps_its_slowest_and_pushes_out_nobody_else)
{
	wattr_tag_t shop, flood;
	struct wattr_snapshot *snapshot;

	module_reload("");
	shop = wattr_tag_child(0, "database", "shop");
	flood = wattr_tag_child(shop, "tenant", "flood");
	wattr_tag_set(wattr_tag_child(shop, "tenant", "early"));
	report_call(101 * MS, "early");
	for (int i = 0; i < 3 * KEPT_CALLS; i++) {
		/* Half come under one tag, and the others under a new one each. */
		wattr_tag_set(numbered_child(flood, "query", i % 2 ? i : 0));
		report_call(i == 10 || i == 11 ? 9 * SECOND : SECOND + i,
			    i == 10 ? "worst of many" : (i == 11 ? "worst alone" : "flood"));
	}
	wattr_tag_set(wattr_tag_child(shop, "tenant", "late"));
	report_call(101 * MS, "late");

	snapshot = take();
	EXPECT_EQ(wattr_snapshot_slow_call_count(snapshot), KEPT_CALLS);
	EXPECT_EQ(wattr_snapshot_figure(snapshot, WATTR_FIGURE_SLOW_CALLS), 3 * KEPT_CALLS + 2);
	EXPECT_NE(find_call(snapshot, "early"), NULL);
	EXPECT_NE(find_call(snapshot, "late"), NULL);
	EXPECT_NE(find_call(snapshot, "worst of many"), NULL);
	EXPECT_NE(find_call(snapshot, "worst alone"), NULL);

	/* After five minutes they make way, however slow they were. */
	rest(301 * SECOND);
	for (int i = 0; i < KEPT_CALLS; i++) {
		wattr_tag_set(numbered_child(flood, "query", 100000 + i));
		report_call(200 * MS, "newer");
	}
	snapshot = take();
	EXPECT_EQ(find_call(snapshot, "worst alone"), NULL);
	EXPECT_NE(find_call(snapshot, "early"), NULL);
}

TEST_F(module, a_user_sees_only_their_own_calls_and_other_work_as_one_hidden_sum)
{
	wattr_tag_t secret = fresh_tenant();
	int triggers[2];
	pid_t bullies[] = { start_bully(secret, 100 * MS, &triggers[0]),
			    start_bully(secret + 1, 100 * MS, &triggers[1]) };

	report_call(SECOND, "root's");
	IN_CHILD({
		const struct wattr_slow_call *call;
		struct wattr_snapshot *seen;

		become(BOB);
		wattr_tag_set(7);
		TIMED("bob's", MUST(write(triggers[0], "", 1) == 1),
		      MUST(write(triggers[1], "", 1) == 1));
		seen = take();
		call = wattr_snapshot_slow_call(seen, 0);
		MUST(wattr_snapshot_slow_call_count(seen) == 1 && !strcmp(call->id, "bob's"));
		MUST(wattr_snapshot_figure(seen, WATTR_FIGURE_SLOW_CALLS) == 1);
		MUST(!wattr_snapshot_find_name(seen, secret));
		MUST(call->nr_causes == 1 && call->causes[0].cause == WATTR_WAIT_HIDDEN);
		MUST(call->causes[0].ns > 190 * MS);
	});
	reap(bullies[0]);
	reap(bullies[1]);
	EXPECT_STARVED(blamed_on(call_of("bob's"), secret), 100 * MS, 3);
	EXPECT_EQ(call_of("bob's")->work.uid, BOB);
}

TEST_F(module, a_call_across_off_or_a_fork_has_a_duration_and_no_parts)
{
	struct wattr_call call;

	wattr_tag_set(fresh_tag());
	TIMED("off", MUST(module_set("enabled", "0")), rest(150 * MS),
	      MUST(module_set("enabled", "1")));
	EXPECT_EQ(call_of("off")->flags, WATTR_CALL_NO_PARTS);
	EXPECT_GE(call_of("off")->duration_ns, 150 * MS);

	wattr_call_begin(&call);
	rest(150 * MS);
	IN_CHILD(wattr_call_end(&call, "child"));
	wattr_call_end(&call, "parent");
	EXPECT_EQ(call_of("child")->flags, WATTR_CALL_NO_PARTS);
	EXPECT_BETWEEN(call_of("child")->duration_ns, 150 * MS, call_of("parent")->duration_ns);
	EXPECT_EQ(call_of("child")->cpu_ns + call_of("child")->blocked_ns, 0);
	EXPECT_GE(call_of("parent")->blocked_ns, 149 * MS);
}

TEST_F(module, an_outer_call_keeps_its_culprit_and_an_inner_one_is_not_given_it)
{
	wattr_tag_t holder = fresh_tenant();
	struct wattr_call outer;

	wattr_tag_set(holder + 1);
	wattr_call_begin(&outer);
	wait_for_mutex(holder, "first");
	for (int i = 0; i < 100; i++)
		TIMED(NULL, rest(2 * MS));
	TIMED("last", rest(120 * MS));
	wattr_call_end(&outer, "outer");
	EXPECT_NEAR(blamed_on(call_of("outer"), holder), 300 * MS, 1);
	EXPECT_EQ(blamed_on(call_of("last"), holder), 0);
}

TEST_F(module, a_coroutine_counts_only_its_own_stretches)
{
	wattr_tag_t mine = fresh_tenant(), theirs = mine + 1;
	const struct wattr_slow_call *seen;
	struct wattr_call call;
	int64_t cpu_ns;

	wattr_tag_set(mine + 2);
	wattr_call_begin(&call);
	cpu_ns = burn(20 * MS);
	be_starved(mine, NULL);
	wattr_call_pause(&call);
	burn(50 * MS);
	be_starved(theirs, NULL);
	wattr_call_resume(&call);
	cpu_ns += burn(10 * MS);
	wattr_call_end(&call, "coroutine");

	seen = call_of("coroutine");
	EXPECT_WITHIN(seen->cpu_ns, cpu_ns, 3 + 50 * on_debug_kernel(), 3 * MS);
	EXPECT_STARVED(seen->runqueue_ns, 200 * MS, 2);
	EXPECT_GE(seen->paused_ns, 270 * MS);
	EXPECT_STARVED(blamed_on(seen, mine), 200 * MS, 2);
	EXPECT_EQ(blamed_on(seen, theirs), 0);
}

TEST_F(module, a_request_arrives_when_it_wakes_its_server)
{
	wattr_tag_t bully = fresh_tenant();
	struct wattr_call call;
	int request[2];
	pid_t client;
	char byte;

	ASSERT_EQ(pipe(request), 0);
	wattr_tag_set(bully + 2);
	wattr_call_begin_uncounted(&call);
	/* This wait is before the request, as is the sleep. */
	be_starved(bully + 1, NULL);
	client = fork_child();
	if (!client) {
		run_fifo(1);
		wattr_tag_set(bully);
		rest(SECOND);
		MUST(write(request[1], "", 1) == 1);
		spin(150 * MS);
		_exit(0);
	}
	ASSERT_EQ(read(request[0], &byte, 1), 1);
	spin(5 * MS);
	wattr_call_arrived(&call, 5 * MS);
	wattr_call_end(&call, "arrived");
	reap(client);
	EXPECT_STARVED(call_of("arrived")->duration_ns, 155 * MS, 1);
	EXPECT_STARVED(call_of("arrived")->runqueue_ns, 150 * MS, 1);
	EXPECT_STARVED(blamed_on(call_of("arrived"), bully), 150 * MS, 2);
	EXPECT_EQ(blamed_on(call_of("arrived"), bully + 1), 0);
}

TEST_F(module, sleep_for_a_budget_is_throttled_time)
{
	int64_t paced_ns;

	budget_by_label("tenant", "paced", 0.1);
	wattr_tag_set(wattr_tag_child(0, "tenant", "paced"));
	TIMED("paced", burn(40 * MS), paced_ns = -wall_ns(), wattr_pace(), paced_ns += wall_ns());
	EXPECT_GT(paced_ns, 200 * MS);
	EXPECT_NEAR(call_of("paced")->throttled_ns, paced_ns, 2);
}

TEST_F(module, the_parts_need_neither_causes_nor_stamps)
{
	static const char *const settings[] = { "causes=0", "stamps=0" };

	for (int i = 0; i < 2; i++) {
		module_reload(settings[i]);
		IN_CHILD({
			wattr_tag_set(1);
			TIMED("both", rest(100 * MS), be_starved(2, NULL));
		});
		EXPECT_STARVED(call_of("both")->runqueue_ns, 200 * MS, 2);
		EXPECT_NEAR(call_of("both")->blocked_ns, 120 * MS, 3);
	}
	EXPECT_STARVED(blamed_on(call_of("both"), 2), 200 * MS, 2);
}

TEST_F(module, a_quick_call_makes_no_system_call)
{
	struct sock_filter only_exit[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	IN_CHILD({
		wattr_tag_set(wattr_tag_child(0, "route", "confined"));
		MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			    &(struct sock_fprog){ ARRAY_SIZE(only_exit), only_exit }));
		for (int i = 0; i < 50; i++)
			TIMED("quick", (void)0);
	});
	EXPECT_EQ(count_calls(latency_where(take(), "route", "confined")), 50);
}

TEST_F(module, an_id_is_cut_between_characters_and_bad_requests_are_refused)
{
	struct wattr_call_end request = { .duration_ns = SECOND, .id_bytes = 65 };
	char id[80] = {};

	memset(id, 'a', 62);
	strcat(id, "\xe2\x82\xac and more");
	ASSERT_TRUE(module_set("slow_call_us", "1000"));
	TIMED(id, rest(2 * MS));
	id[62] = '\0';
	EXPECT_NE(find_call(take(), id), NULL);

	EXPECT_EQ(device_call(WATTR_IOC_END_CALL, &request), -EINVAL);
	request = (struct wattr_call_end){ .duration_ns = SECOND, .flags = 2 };
	EXPECT_EQ(device_call(WATTR_IOC_END_CALL, &request), -EINVAL);
	request = (struct wattr_call_end){ SECOND, { .sleep_ns = 2 * SECOND }, .id_bytes = 1, "x" };
	EXPECT_EQ(device_call(WATTR_IOC_END_CALL, &request), 0);
	EXPECT_EQ(call_of("x")->flags, WATTR_CALL_NO_PARTS);
}

TEST_HARNESS_MAIN
