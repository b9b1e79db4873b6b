// SPDX-License-Identifier: GPL-2.0-only
/* Budgets, over 5 s with a safe point each millisecond.  For one CPU that counts instructions. */
#include <sys/time.h>

#include "support/suite.h"

#define CPUS 0.2
#define WINDOW (5 * SECOND)
#define BURST (100 * MS)
/* A millisecond of work is worth as many units, so both kinds allow the same work. */
#define UNITS_PER_MS 10
/* A light worker asks for 0.04 where an even share is 0.05; a debug kernel adds to its work. */
#define LIGHT_PERIOD (on_debug_kernel() ? 50 * MS : 25 * MS)

struct worker {
	wattr_tag_t tag;
	bool in_units;
	int64_t work_ns;   /* between safe points */
	int64_t period_ns; /* 0 for a busy one */
	volatile bool ready;
	volatile int64_t until_ns; /* 0 until all are ready */
	volatile int64_t done_ns;
	int steps;
	pthread_t thread;
	pid_t pid;
};

FIXTURE(budget)
{
	wattr_tag_t job;
	struct worker *workers;
};

FIXTURE_VARIANT(budget)
{
	bool in_units;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(budget, cpu) { false };
FIXTURE_VARIANT_ADD(budget, units) { true };
/* clang-format on */

static void set_budget(wattr_tag_t tag, bool in_units, double cpus, bool dry_run)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	options.cpus = in_units ? 0 : cpus;
	options.units_per_second = in_units ? (uint64_t)(cpus * 1000 * UNITS_PER_MS) : 0;
	options.dry_run = dry_run;
	MUST(!wattr_budget_set(tag, &options));
}

/* Returns the work that it did, as the budget counts it, measured without the module. */
static int64_t step(bool in_units, int64_t ns)
{
	int64_t start = thread_cpu_ns();

	if (in_units) {
		burn(ns / 8);
		MUST(!wattr_spend(ns * UNITS_PER_MS / MS));
		return ns;
	}
	burn(ns);
	MUST(!wattr_pace());
	return thread_cpu_ns() - start;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	int64_t due_ns;

	MUST(!wattr_attach());
	worker->ready = true;
	while (!worker->until_ns)
		rest(4 * MS);
	due_ns = wall_ns();
	wattr_tag_set(worker->tag);
	MUST(!wattr_pace());
	while (wall_ns() < worker->until_ns) {
		worker->done_ns += step(worker->in_units, worker->work_ns);
		worker->steps++;
		/* It never catches up, so each delay costs it throughput. */
		due_ns += worker->period_ns;
		if (due_ns > wall_ns())
			rest(due_ns - wall_ns() + 1);
		else
			due_ns = wall_ns();
	}
	wattr_tag_set(0);
	return NULL;
}

static void start_workers(struct worker *workers, int count, bool processes, int64_t for_ns)
{
	for (struct worker *worker = workers; worker < workers + count; worker++) {
		pid_t pid;

		worker->ready = false;
		worker->until_ns = 0;
		worker->done_ns = 0;
		pid = processes ? fork_child() : 0;
		if (!processes)
			MUST(!pthread_create(&worker->thread, NULL, work, worker));
		else if (!pid)
			_exit(!!work(worker));
		worker->pid = pid;
		while (!worker->ready)
			rest(MS);
	}
	for_ns += wall_ns();
	for (int i = 0; i < count; i++)
		workers[i].until_ns = for_ns;
}

static int64_t join_workers(struct worker *workers, int count)
{
	int64_t total_ns = 0;

	for (struct worker *worker = workers; worker < workers + count; worker++) {
		if (worker->pid)
			reap(worker->pid);
		else
			pthread_join(worker->thread, NULL);
		total_ns += worker->done_ns;
	}
	return total_ns;
}

static struct wattr_budget_record only_budget(void)
{
	void *record = dump_next(dump_take(WATTR_DUMP_BUDGETS), NULL, WATTR_RECORD_BUDGET);

	MUST(record);
	return *(struct wattr_budget_record *)record;
}

FIXTURE_SETUP(budget)
{
	module_reset();
	self->job = fresh_tenant();
	self->workers = shared_memory(16 * sizeof(*self->workers));
	for (int i = 0; i < 16; i++)
		self->workers[i] = (struct worker){ numbered_child(self->job, "worker", i),
						    variant->in_units, MS };
	set_budget(self->job, variant->in_units, CPUS, false);
}

FIXTURE_TEARDOWN(budget)
{
}

TEST_F(budget, busy_workers_share_the_limit_evenly)
{
	for (int run = 0; run < 6; run++) {
		int count = 1 << run / 2 * 2;
		int64_t least = INT64_MAX, most = 0;

		TH_LOG("%d %s", count, run % 2 ? "processes" : "threads");
		start_workers(self->workers, count, run % 2, WINDOW);
		EXPECT_NEAR(join_workers(self->workers, count), CPUS * (WINDOW + BURST), 3);
		for (int i = 0; i < count; i++) {
			least = self->workers[i].done_ns < least ? self->workers[i].done_ns : least;
			most = self->workers[i].done_ns > most ? self->workers[i].done_ns : most;
		}
		EXPECT_NEAR(most, least, 10);
		rest(SECOND);
	}
}

TEST_F(budget, a_light_worker_keeps_its_throughput)
{
	self->workers[0].period_ns = LIGHT_PERIOD;
	start_workers(self->workers, 4, false, WINDOW);
	EXPECT_NEAR(join_workers(self->workers, 4), CPUS * (WINDOW + BURST), 3);
	EXPECT_GE(self->workers[0].steps, 0.97 * WINDOW / (double)LIGHT_PERIOD);
	EXPECT_EQ(count_of(self->workers[0].tag, WATTR_THROTTLED_NS), 0);
}

TEST_F(budget, the_last_worker_gets_it_all)
{
	static const int signals[] = { 0, SIGSTOP, SIGKILL };
	struct worker *workers = self->workers;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		int64_t before_ns;

		start_workers(workers, 4, true, 2500 * MS);
		rest(SECOND);
		for (int j = 1; j < 4; j++) {
			if (!signals[i])
				workers[j].until_ns = 1;
			kill(workers[j].pid, signals[i]);
		}
		rest(200 * MS);
		before_ns = workers[0].done_ns;
		rest(SECOND);
		EXPECT_NEAR(workers[0].done_ns - before_ns, CPUS * SECOND, 3);

		reap(workers[0].pid);
		for (int j = 1; j < 4; j++)
			kill_child(workers[j].pid);
		/* What they spent still counts. */
		EXPECT_LT(workers[0].done_ns + workers[1].done_ns + workers[2].done_ns +
				  workers[3].done_ns,
			  1.03 * CPUS * (2500 * MS + BURST));
		rest(SECOND);
	}
}

TEST_F(budget, one_who_skips_safe_points_repays_it_alone)
{
	int64_t start, took_ns;
	double light_cpus;

	self->workers[0].period_ns = LIGHT_PERIOD;
	start_workers(self->workers, 1, true, 7 * SECOND);
	wattr_tag_set(self->job);
	ASSERT_EQ(wattr_pace(), 0);
	start = wall_ns();
	if (variant->in_units)
		wattr_count_units(1000 * UNITS_PER_MS);
	else
		burn(SECOND);
	ASSERT_EQ(wattr_pace(), 0);
	took_ns = wall_ns() - start;
	light_cpus = (double)join_workers(self->workers, 1) / (7 * SECOND);
	EXPECT_NEAR(took_ns, SECOND / (CPUS - light_cpus), 3);
	EXPECT_EQ(count_of(self->workers[0].tag, WATTR_THROTTLED_NS), 0);
}

/* 150 ms at 0.01 CPUs is 15 s, and 3 s of sleep make the thread one that seems not to pace. */
TEST_F(budget, a_long_run_between_two_safe_points_is_repaid_in_full)
{
	int64_t start;

	set_budget(self->job, variant->in_units, 0.01, false);
	wattr_tag_set(self->job);
	ASSERT_EQ(wattr_pace(), 0);
	rest(3 * SECOND);
	start = wall_ns();
	burn(150 * MS);
	wattr_count_units(150 * UNITS_PER_MS);
	EXPECT_NEAR(wattr_pace_delay(), 15 * SECOND - BURST - (variant->in_units ? 0 : 150 * MS),
		    1);
	ASSERT_EQ(wattr_pace(), 0);
	EXPECT_NEAR(wall_ns() - start, 15 * SECOND, 3);
	EXPECT_NEAR(count_of(self->job, WATTR_THROTTLED_NS), wall_ns() - start - 150 * MS, 1);
	EXPECT_NEAR(only_budget().delay_ns, wall_ns() - start - 150 * MS, 1);
	EXPECT_LT(count_of(self->job, WATTR_BLOCKED_NS), 3100 * MS);
}

TEST_F(budget, a_thread_that_never_paces_leaves_at_most_ten_seconds_of_debt)
{
	set_budget(self->job, variant->in_units, 0.01, false);
	IN_CHILD(wattr_tag_set(self->job), burn(500 * MS), wattr_count_units(UINT64_MAX));
	rest(50 * MS);
	wattr_tag_set(self->job);
	EXPECT_NEAR(wattr_pace_delay(), 10 * SECOND, 1);
}

TEST_F(budget, a_pool_thread_never_sleeps_for_another_tenant)
{
	wattr_tag_t free_tenant = fresh_tenant();
	int64_t start = wall_ns(), done_ns = 0;

	while (wall_ns() - start < WINDOW) {
		wattr_tag_set(self->workers[0].tag);
		done_ns += step(variant->in_units, MS);
		wattr_tag_set(free_tenant);
		step(variant->in_units, MS);
	}
	wattr_tag_set(0);
	EXPECT_NEAR(done_ns, CPUS * (WINDOW + BURST), 3);
	EXPECT_EQ(count_of(free_tenant, WATTR_THROTTLED_NS), 0);
	EXPECT_LT(count_of(free_tenant, WATTR_BLOCKED_NS), 10 * MS);
}

static void *live_briefly(void *argument)
{
	struct worker *worker = argument;

	wattr_tag_set(worker->tag);
	for (int i = 0; i < 5; i++)
		worker->done_ns += step(worker->in_units, MS);
	wattr_tag_set(0);
	return NULL;
}

TEST_F(budget, short_lived_workers_do_not_escape)
{
	struct worker *worker = self->workers;
	int64_t start = wall_ns();

	while (wall_ns() - start < WINDOW) {
		ASSERT_EQ(pthread_create(&worker->thread, NULL, live_briefly, worker), 0);
		pthread_join(worker->thread, NULL);
	}
	EXPECT_NEAR(worker->done_ns, CPUS * (WINDOW + BURST), 3);
}

TEST_F(budget, a_leader_that_never_paces_counts_too)
{
	int64_t start = wall_ns(), leader_ns = 0;

	start_workers(self->workers, 2, true, WINDOW);
	wattr_tag_set(self->job);
	while (wall_ns() - start < WINDOW) {
		wattr_count_units(UNITS_PER_MS);
		leader_ns += variant->in_units ? MS : burn(MS);
		rest(7 * MS);
	}
	wattr_tag_set(0);
	EXPECT_NEAR(leader_ns + join_workers(self->workers, 2), CPUS * (WINDOW + BURST), 3);
}

TEST_F(budget, the_tightest_of_nested_budgets_rules)
{
	set_budget(self->workers[0].tag, variant->in_units, CPUS / 10, false);
	set_budget(self->workers[1].tag, variant->in_units, CPUS * 10, false);
	start_workers(self->workers, 2, false, WINDOW);
	EXPECT_NEAR(join_workers(self->workers, 2), CPUS * (WINDOW + BURST), 3);
	EXPECT_NEAR(self->workers[0].done_ns, CPUS / 10 * (WINDOW + BURST), 3);
}

TEST_F(budget, changes_reach_sleepers_and_runners_at_once)
{
	struct worker *worker = self->workers;
	int64_t before_ns;

	set_budget(self->job, variant->in_units, 0.0001, false);
	start_workers(worker, 1, true, 2 * SECOND);
	rest(500 * MS);
	EXPECT_EQ(worker->done_ns, 0);
	set_budget(self->job, variant->in_units, 0.5, false);
	rest(100 * MS);
	EXPECT_GT(worker->done_ns, 40 * MS);

	ASSERT_EQ(wattr_budget_clear_all(), 1);
	before_ns = worker->done_ns;
	rest(100 * MS);
	EXPECT_GT(worker->done_ns - before_ns, 90 * MS);

	set_budget(self->job, variant->in_units, 0.1, false);
	rest(100 * MS);
	before_ns = worker->done_ns;
	rest(SECOND);
	EXPECT_LT(worker->done_ns - before_ns, 105 * MS);
	join_workers(worker, 1);
}

TEST_F(budget, a_dry_run_only_counts)
{
	int64_t start = wall_ns(), done_ns = 0;

	set_budget(self->job, variant->in_units, CPUS, true);
	wattr_tag_set(self->job);
	ASSERT_EQ(wattr_pace(), 0);
	while (done_ns < 500 * MS)
		done_ns += step(variant->in_units, MS);
	wattr_tag_set(0);
	EXPECT_NEAR(only_budget().delay_ns, done_ns / CPUS - BURST - (wall_ns() - start), 3);
	EXPECT_EQ(count_of(self->job, WATTR_THROTTLED_NS), 0);
}

static void do_nothing(int number)
{
}

TEST_F(budget, a_signal_or_a_limit_ends_the_sleep)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	int64_t start;

	wattr_tag_set(self->job);
	wattr_count_units(300 * UNITS_PER_MS);
	burn(300 * MS);
	start = wall_ns();
	EXPECT_GT(wattr_pace_within(70 * MS), 500 * MS);
	EXPECT_NEAR(wall_ns() - start, 70 * MS, 3);

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 30000 }, NULL);
	start = wall_ns();
	errno = EDOM;
	EXPECT_EQ(wattr_pace(), -EINTR);
	EXPECT_EQ(errno, EDOM);
	EXPECT_NEAR(wall_ns() - start, 30 * MS, 5);
}

TEST_F(budget, it_reaches_a_base_tag_of_another_user)
{
	int64_t *done_ns = shared_memory(sizeof(*done_ns));

	IN_CHILD({
		int64_t start = wall_ns();

		become(ALICE);
		MUST(!wattr_set_base(self->workers[0].tag));
		while (wall_ns() - start < 2 * SECOND)
			*done_ns += step(variant->in_units, MS);
	});
	EXPECT_NEAR(*done_ns, CPUS * (2 * SECOND + BURST), 3);
}

TEST_HARNESS_MAIN
