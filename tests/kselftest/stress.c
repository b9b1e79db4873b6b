// SPDX-License-Identifier: GPL-2.0-only
/*
 * Everything at once, on parallel CPUs.  WATTR_STRESS_SECONDS sets the length.
 * The guest fails on any kernel warning or leak.
 */
#include <sched.h>

#include "support/loads.h"
#include "support/suite.h"

/* clang-format off */
FIXTURE(stress) {};
/* clang-format on */

FIXTURE_SETUP(stress)
{
	loads_prepare();
}

FIXTURE_TEARDOWN(stress)
{
}

static int64_t cgroup_cpu_ns(void)
{
	FILE *file = fopen("cpu.stat", "re");
	char line[64];

	MUST(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoll(line + strlen("usage_usec"), NULL, 10) * US;
}

/*
 * The whole family runs under a base tag, so all of its time must be in some row.
 * The cgroup's count is the sum of the same threads' own clocks, and unlike
 * wait4() it includes what they spend after they have been reaped.
 */
TEST_F(stress, all_time_is_charged_or_counted_as_lost)
{
	char group[] = "/sys/fs/cgroup/stress-XXXXXX";
	struct wattr_host_record before, after;
	int64_t before_ns;
	pid_t family;

	ASSERT_TRUE(mkdtemp(group) && !chdir(group));
	family = fork_child();
	if (!family) {
		MUST(write_file("cgroup.procs", "0") && !wattr_set_base(fresh_tag()));
		raise(SIGSTOP);
		loads_run(loads_duration_ns(), NULL, 0);
		_exit(0);
	}
	ASSERT_EQ(waitpid(family, NULL, WUNTRACED), family);
	rest(100 * MS);
	before = host_now();
	before_ns = cgroup_cpu_ns();
	kill(family, SIGCONT);
	reap(family);
	loads_must_drain();

	after = host_now();
	TH_LOG("overflow %llu ns, %llu evictions, %ld failed calls", after.overflow_ns,
	       after.evictions, load_status->failures);
	for (size_t i = 0; i < LOAD_COUNT; i++)
		TH_LOG("load %zu: %ld rounds", i, load_status->rounds[i]);
	EXPECT_EQ(after.missed_forks, 0);
	EXPECT_GT(after.evictions, 0);
	EXPECT_NE(dump_next(dump_take(WATTR_DUMP_SLOW_CALLS), NULL, WATTR_RECORD_SLOW_CALL), NULL);
	EXPECT_WITHIN(after.tagged_ns + after.overflow_ns - before.tagged_ns,
		      cgroup_cpu_ns() - before_ns, 0.1, 0);
	EXPECT_EQ(load_status->failures > 0, on_debug_kernel());
}

#define TENANTS 8
#define QUERIES 32

struct served {
	int64_t calls, cpu_ns;
};

static uint64_t seed;

/* Its rows mostly exist, and its budgets have slack, so CPUs fold it without the core lock. */
static void serve_requests(struct served *served)
{
	wattr_tag_t tags[TENANTS * QUERIES];
	int64_t start_ns;

	for (int i = 0; i < TENANTS * QUERIES; i++)
		tags[i] = numbered_child(numbered_child(0, "served", i % TENANTS), "query", i);
	MUST(!wattr_attach());
	wattr_tag_set(tags[0]);
	start_ns = thread_cpu_ns();
	while (!load_status->stop) {
		struct wattr_call call;

		wattr_tag_set(tags[random_next(&seed) % ARRAY_SIZE(tags)]);
		MUST(!wattr_pace());
		wattr_call_begin(&call);
		wattr_count_units(1);
		if (++served->calls % 16 == 0)
			sched_yield();
		spin(20 * US);
		wattr_call_end(&call, NULL);
	}
	served->cpu_ns = thread_cpu_ns() - start_ns;
	wattr_tag_set(0);
}

/* Each of these removes or moves something that the other CPUs may be adding to. */
static void disturb(int round)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
	wattr_tag_t tenant = numbered_child(0, "served", round % TENANTS);

	options.cpus = 1000;
	MUST(!wattr_budget_set(tenant, &options));
	rest(30 * MS);
	free(dump_take(DUMP_EVERYTHING | DUMP_CALLS | WATTR_DUMP_BUDGETS).host);
	MUST(module_set("max_owner_rows", round % 2 ? "128" : "512"));
	rest(30 * MS);
	MUST(wattr_budget_clear(tenant, WATTR_UID_ANY) >= 0);
}

static int64_t calls_in_histograms(struct dump dump)
{
	struct wattr_latency_record *record;
	int64_t sum = 0;

	for_each_record(record, dump, WATTR_RECORD_LATENCY)
		for (int i = 0; i < record->nr_buckets; i++)
			sum += ((int64_t *)(record + 1))[i];
	return sum;
}

TEST_F(stress, cpus_that_fold_at_once_lose_nothing)
{
	int count = (int)sysconf(_SC_NPROCESSORS_ONLN) + 1;
	struct served *served = shared_memory(count * sizeof(*served)), sum = {}, seen = {};
	int64_t until_ns = wall_ns() + loads_duration_ns() / 2;
	struct wattr_budget_record *budget;
	struct wattr_row_record *row;
	pid_t *servers = calloc(count, sizeof(*servers));
	struct dump dump;

	budget_by_label("served", "", 1000);
	for (int i = 0; i < count; i++) {
		seed = i + 1;
		servers[i] = fork_child();
		if (!servers[i])
			_exit((serve_requests(&served[i]), 0));
	}
	for (int round = 0; round < 4 || wall_ns() < until_ns || !host_now().evictions; round++)
		disturb(round);
	load_status->stop = true;
	for (int i = 0; i < count; i++) {
		reap(servers[i]);
		sum.calls += served[i].calls;
		sum.cpu_ns += served[i].cpu_ns;
	}

	dump = dump_take(WATTR_DUMP_ROWS | WATTR_DUMP_BUDGETS | WATTR_DUMP_LATENCY);
	for_each_row(row, dump) {
		seen.calls += (int64_t)(row_own(row)[WATTR_CALLS] + row_other(row)[WATTR_CALLS]);
		seen.cpu_ns += (int64_t)(row_own(row)[WATTR_CPU_NS] + row_other(row)[WATTR_CPU_NS]);
	}
	budget = dump_next(dump, NULL, WATTR_RECORD_LABEL_BUDGET);
	TH_LOG("%ld calls, %llu evictions", sum.calls, dump.host->evictions);
	EXPECT_EQ(seen.calls, sum.calls);
	EXPECT_EQ(calls_in_histograms(dump), sum.calls);
	EXPECT_EQ(seen.cpu_ns, (int64_t)dump.host->tagged_ns);
	EXPECT_WITHIN(seen.cpu_ns, sum.cpu_ns, 1, 20 * MS);
	EXPECT_EQ((int64_t)budget->used[WATTR_RESOURCE_UNITS], sum.calls);
	EXPECT_EQ((int64_t)budget->used[WATTR_RESOURCE_CPU_NS], seen.cpu_ns);
	free(servers);
}

int main(int argc, char **argv)
{
	return argc > 1 && !strcmp(argv[1], "--exit") ? 0 : test_harness_run(argc, argv);
}
