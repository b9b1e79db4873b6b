// SPDX-License-Identifier: GPL-2.0-only
/* Budgets by label.  For one CPU that counts instructions. */
#include "support/suite.h"

#define RUN_NS (4 * SECOND)
#define BURST (100 * MS)
/* The most values that the module keeps for one budget. */
#define MAX_VALUES 32768

#define LABELS(...) ((const struct wattr_budget_label[]){ __VA_ARGS__ })
#define WHERE(...) .where = LABELS(__VA_ARGS__), .nr_where = ARRAY_SIZE(LABELS(__VA_ARGS__))
#define SCOPE(...) (&(const struct wattr_budget_scope){ __VA_ARGS__ })

#define ACME SCOPE(WHERE({ "tenant", "acme" }))
#define EACH_TENANT SCOPE(.each = "tenant")

static int set_cpus(const struct wattr_budget_scope *scope, double cpus)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	options.cpus = cpus;
	return wattr_budget_set_on(scope, &options, 0);
}

static void set_units(const struct wattr_budget_scope *scope, uint64_t rate, unsigned int flags)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();

	options.units_per_second = rate;
	options.dry_run = flags & WATTR_BUDGET_DRY_RUN;
	MUST(!wattr_budget_set_on(scope, &options, flags & WATTR_BUDGET_FROM_FILE));
}

static wattr_tag_t tenant(const char *name)
{
	return wattr_tag_child(0, "tenant", name);
}

static wattr_tag_t tenant_of(const char *database, const char *name)
{
	return wattr_tag_child(wattr_tag_child(0, "database", database), "tenant", name);
}

/* Returns the delay that follows, with the burst added back: the units divided by the rate. */
static int64_t spend_as(wattr_tag_t tag, uint64_t units)
{
	int64_t delay_ns;

	wattr_tag_set(tag);
	wattr_count_units(units);
	delay_ns = wattr_admission_delay();
	wattr_tag_set(0);
	return delay_ns ? delay_ns + BURST : 0;
}

/* Works for RUN_NS, with a safe point each millisecond.  Returns the thread's CPU time. */
static int64_t be_greedy(wattr_tag_t tag)
{
	int64_t until_ns = wall_ns() + RUN_NS, start_ns;

	MUST(!wattr_attach());
	start_ns = thread_cpu_ns();
	wattr_tag_set(tag);
	while (!wattr_pace() && wall_ns() < until_ns)
		burn(MS);
	wattr_tag_set(0);
	return thread_cpu_ns() - start_ns;
}

static int count_records(unsigned int flags)
{
	struct dump dump = dump_take(WATTR_DUMP_BUDGETS);
	struct wattr_budget_record *record;
	int count = 0;

	for_each_record(record, dump, WATTR_RECORD_LABEL_BUDGET)
		count += (record->flags & flags) == flags;
	free(dump.host);
	return count;
}

TEST_F(module, one_budget_is_shared_across_depths_programs_and_users)
{
	int64_t *used_ns = shared_memory(3 * sizeof(*used_ns));
	pid_t web, database;

	ASSERT_EQ(set_cpus(ACME, 0.05), 0);
	web = fork_child();
	if (!web) {
		become(ALICE);
		used_ns[0] = be_greedy(wattr_tag_child(tenant("acme"), "route", "/cart"));
		_exit(0);
	}
	database = fork_child();
	if (!database) {
		become(BOB);
		used_ns[1] = be_greedy(numbered_child(tenant_of("shop", "acme"), "query", 7));
		_exit(0);
	}
	rest(SECOND);
	wattr_tag_set(wattr_tag_child(tenant_of("acme", "bolt"), "owner", "acme"));
	burn(50 * MS);
	EXPECT_EQ(wattr_pace_delay(), 0);
	wattr_tag_set(0);
	reap(web);
	reap(database);
	EXPECT_NEAR(used_ns[0] + used_ns[1], 0.05 * (RUN_NS + BURST), 3);
	EXPECT_NEAR(used_ns[0], used_ns[1], 10);
}

TEST_F(module, work_must_have_every_label_in_any_order)
{
	set_units(SCOPE(WHERE({ "tenant", "acme" }, { "database", "shop" })), 100, 0);
	EXPECT_EQ(spend_as(tenant("acme"), 100), 0);
	EXPECT_EQ(spend_as(tenant_of("blog", "acme"), 100), 0);
	EXPECT_EQ(spend_as(tenant_of("shop", "acme2"), 100), 0);
	EXPECT_NEAR(spend_as(tenant_of("shop", "acme"), 100), SECOND, 2);
	EXPECT_NEAR(spend_as(wattr_tag_child(tenant("acme"), "database", "shop"), 100), 2 * SECOND,
		    2);

	EXPECT_EQ(wattr_budget_clear_on(ACME, WATTR_ANY_OWNER, 0), -ESRCH);
	EXPECT_EQ(wattr_budget_clear_on(SCOPE(WHERE({ "database", "shop" }, { "tenant", "acme" })),
					WATTR_ANY_OWNER, 0),
		  1);
	EXPECT_EQ(spend_as(tenant_of("shop", "acme"), 100), 0);
}

TEST_F(module, a_label_that_is_twice_in_a_tag_is_charged_once)
{
	set_units(ACME, 100, 0);
	EXPECT_NEAR(spend_as(wattr_tag_child(tenant("acme"), "tenant", "acme"), 100), SECOND, 2);
}

TEST_F(module, a_named_value_takes_the_place_of_each_whether_looser_or_tighter)
{
	set_units(EACH_TENANT, 100, 0);
	set_units(ACME, 1000, 0);
	set_units(SCOPE(WHERE({ "tenant", "bolt" })), 10, 0);
	EXPECT_NEAR(spend_as(tenant("acme"), 1000), SECOND, 2);
	EXPECT_NEAR(spend_as(tenant("bolt"), 50), 5 * SECOND, 2);
	EXPECT_NEAR(spend_as(tenant("core"), 200), 2 * SECOND, 2);
	EXPECT_NEAR(spend_as(tenant_of("shop", "core"), 100), 3 * SECOND, 2);

	ASSERT_EQ(wattr_budget_clear_on(ACME, WATTR_ANY_OWNER, 0), 1);
	EXPECT_NEAR(spend_as(tenant("acme"), 400), 4 * SECOND, 2);
}

TEST_F(module, other_conditions_or_a_dry_run_do_not_take_the_place_of_each)
{
	set_units(EACH_TENANT, 100, 0);
	set_units(SCOPE(WHERE({ "database", "shop" }, { "tenant", "acme" })), 1000, 0);
	set_units(SCOPE(WHERE({ "tenant", "bolt" })), 1000, WATTR_BUDGET_DRY_RUN);
	EXPECT_NEAR(spend_as(tenant_of("shop", "acme"), 200), 2 * SECOND, 2);
	EXPECT_NEAR(spend_as(tenant("bolt"), 200), 2 * SECOND, 2);
}

TEST_F(module, a_users_budget_never_displaces_an_administrators)
{
	int64_t *delay_ns = shared_memory(sizeof(*delay_ns));

	set_units(EACH_TENANT, 100, 0);
	IN_CHILD({
		become(ALICE);
		set_units(ACME, 1000000, 0);
		set_units(EACH_TENANT, 1000000, 0);
		*delay_ns = spend_as(tenant("acme"), 200);
		MUST(wattr_budget_clear_on(EACH_TENANT, WATTR_ANY_OWNER, 0) == 1);
		MUST(wattr_budget_clear_on(EACH_TENANT, WATTR_ANY_OWNER, 0) == -EPERM);
		set_units(SCOPE(WHERE({ "tenant", "bolt" })), 1, 0);
	});
	EXPECT_NEAR(*delay_ns, 2 * SECOND, 2);
	/* Alice's budget on bolt covers only Alice. */
	EXPECT_NEAR(spend_as(tenant("bolt"), 200), 2 * SECOND, 2);
}

TEST_F(module, clearing_for_the_file_leaves_other_budgets_on_the_same_labels)
{
	IN_CHILD(become(ALICE), set_units(ACME, 1, WATTR_BUDGET_FROM_FILE));
	set_units(ACME, 1, 0);
	EXPECT_EQ(wattr_budget_clear_on(ACME, WATTR_ANY_OWNER, WATTR_BUDGET_FROM_FILE), -ESRCH);
	EXPECT_EQ(wattr_budget_clear_on(ACME, ALICE, WATTR_BUDGET_FROM_FILE), -ESRCH);
	set_units(ACME, 1, WATTR_BUDGET_FROM_FILE);
	EXPECT_EQ(wattr_budget_clear_on(ACME, WATTR_ANY_OWNER, WATTR_BUDGET_FROM_FILE), 1);
	EXPECT_EQ(count_records(0), 1);
	EXPECT_EQ(count_records(WATTR_BUDGET_ADMIN), 0);
}

/* Of the budget by label whose last label has this value; "" is the key of one for each. */
static uint64_t refusals_of(const char *value)
{
	const struct wattr_budget_info *budget;
	struct wattr_snapshot *snapshot;
	uint64_t refusals = 0;

	MUST(!wattr_snapshot_take(WATTR_DUMP_BUDGETS, &snapshot));
	for (size_t i = 0; (budget = wattr_snapshot_label_budget(snapshot, i)); i++) {
		const struct wattr_budget_scope *scope = wattr_budget_info_scope(budget);

		if (!strcmp(scope->each ? "" : scope->where[scope->nr_where - 1].value, value))
			refusals += wattr_budget_info_refusals(budget);
	}
	wattr_snapshot_free(snapshot);
	return refusals;
}

static void refuse_as(wattr_tag_t tag, int times)
{
	wattr_tag_set(tag);
	while (times--)
		wattr_count_refusal();
	wattr_tag_set(0);
}

TEST_F(module, a_refusal_counts_for_the_budget_with_the_longest_delay)
{
	set_units(EACH_TENANT, 100, 0);
	set_units(SCOPE(WHERE({ "database", "tight" })), 10, 0);
	set_units(SCOPE(WHERE({ "database", "loose" })), 1000, 0);
	set_units(SCOPE(WHERE({ "tenant", "core" })), 1, WATTR_BUDGET_DRY_RUN);
	spend_as(tenant_of("tight", "acme"), 500);
	spend_as(tenant_of("loose", "bolt"), 500);
	refuse_as(tenant_of("tight", "acme"), 2);
	refuse_as(tenant_of("loose", "bolt"), 3);
	refuse_as(tenant("core"), 4);
	EXPECT_EQ(refusals_of("tight"), 2);
	EXPECT_EQ(refusals_of("acme"), 0);
	EXPECT_EQ(refusals_of("loose"), 0);
	EXPECT_EQ(refusals_of("bolt"), 3);
	EXPECT_EQ(refusals_of("core"), 4);
	EXPECT_EQ(refusals_of(""), 7);
}

TEST_F(module, grace_is_cpu_time_at_the_budgets_rate)
{
	ASSERT_EQ(set_cpus(ACME, 0.01), 0);
	wattr_tag_set(tenant("acme"));
	burn(50 * MS);
	EXPECT_NEAR(wattr_admission_delay_beyond(0), 5 * SECOND - BURST, 5);
	EXPECT_NEAR(wattr_admission_delay_beyond(20 * MS), 3 * SECOND - BURST, 5);
	EXPECT_EQ(wattr_admission_delay_beyond(UINT64_MAX), 0);
	EXPECT_NEAR(wattr_admission_delay(), 5 * SECOND - BURST, 5);
	wattr_tag_set(0);
}

TEST_F(module, forgiving_one_value_leaves_the_others_and_the_terms)
{
	const struct wattr_budget_scope *shop =
		SCOPE(WHERE({ "database", "shop" }), .each = "tenant");

	set_units(shop, 100, 0);
	spend_as(tenant_of("shop", "acme"), 100000);
	spend_as(tenant_of("shop", "acme2"), 100000);
	EXPECT_EQ(wattr_budget_forgive(ACME, WATTR_ANY_OWNER), -ESRCH);
	EXPECT_EQ(wattr_budget_forgive(SCOPE(WHERE({ "database", "shop" })), WATTR_ANY_OWNER),
		  -ESRCH);
	IN_CHILD(become(ALICE), MUST(wattr_budget_forgive(shop, WATTR_ANY_OWNER) == -EPERM));

	EXPECT_EQ(wattr_budget_forgive(SCOPE(WHERE({ "tenant", "acme" }, { "database", "shop" })),
				       WATTR_ANY_OWNER),
		  1);
	EXPECT_NEAR(spend_as(tenant_of("shop", "acme"), 100), SECOND, 2);
	EXPECT_NEAR(spend_as(tenant_of("shop", "acme2"), 0), 1000 * SECOND, 2);
	EXPECT_EQ(wattr_budget_forgive(shop, WATTR_ANY_OWNER), 1);
	EXPECT_EQ(spend_as(tenant_of("shop", "acme2"), 0), 0);
}

/* More sleepers than the module drops in one step.  Each owes 1,000 s. */
TEST_F(module, forgiving_wakes_every_sleeper)
{
	int64_t start_ns;
	pid_t sleepers[80];

	set_units(ACME, 1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(sleepers); i++) {
		sleepers[i] = fork_child();
		if (!sleepers[i]) {
			wattr_tag_set(tenant("acme"));
			wattr_pace_delay();
			_exit(wattr_spend(1000));
		}
	}
	rest(SECOND);
	EXPECT_NEAR(spend_as(tenant("acme"), 0), 80000 * SECOND, 2);
	start_ns = wall_ns();
	EXPECT_EQ(wattr_budget_forgive(ACME, WATTR_ANY_OWNER), 1);
	for (size_t i = 0; i < ARRAY_SIZE(sleepers); i++)
		reap(sleepers[i]);
	EXPECT_BETWEEN(wall_ns() - start_ns, 0, SECOND + ARRAY_SIZE(sleepers) * exit_ns());
	EXPECT_EQ(spend_as(tenant("acme"), 0), 0);
}

TEST_F(module, an_exempt_thread_and_its_children_make_no_debt_and_never_wait)
{
	set_units(ACME, 100, 0);
	ASSERT_EQ(set_cpus(EACH_TENANT, 0.001), 0);
	IN_CHILD({
		MUST(!wattr_set_exempt(1));
		MUST(!wattr_set_base(tenant("bolt")));
		burn(20 * MS);
		IN_CHILD(burn(20 * MS), spend_as(tenant("acme"), 1000));
		spend_as(tenant("acme"), 1000);
	});
	rest(50 * MS);
	EXPECT_EQ(spend_as(tenant("bolt"), 0), 0);
	EXPECT_NEAR(spend_as(tenant("acme"), 200), 2 * SECOND, 2);

	ASSERT_EQ(wattr_set_exempt(1), 0);
	EXPECT_EQ(spend_as(tenant("acme"), 1000), 0);
	ASSERT_EQ(wattr_set_exempt(0), 0);
	EXPECT_NEAR(spend_as(tenant("acme"), 100), 3 * SECOND, 2);
}

TEST_F(module, bad_scopes_are_refused)
{
	struct wattr_budget_label many[WATTR_MAX_DEPTH];

	for (int i = 0; i < WATTR_MAX_DEPTH; i++)
		many[i] = (struct wattr_budget_label){ "key", "value" };
	EXPECT_EQ(set_cpus(SCOPE(.tag = 0), 1), -EINVAL);
	EXPECT_EQ(set_cpus(SCOPE(.tag = 7, .each = "tenant"), 1), -EINVAL);
	EXPECT_EQ(set_cpus(SCOPE(.each = "uid"), 1), -EINVAL);
	EXPECT_EQ(set_cpus(SCOPE(WHERE({ "tenant", NULL })), 1), -EINVAL);
	EXPECT_EQ(set_cpus(SCOPE(0, many, WATTR_MAX_DEPTH, "tenant"), 1), -ENAMETOOLONG);
	EXPECT_EQ(count_records(0), 0);
	EXPECT_EQ(set_cpus(SCOPE(0, many, WATTR_MAX_DEPTH - 1, "tenant"), 1000000), 0);
}

TEST_F(module, three_greedy_tenants_of_1000_are_held_and_the_rest_never_delayed)
{
	int64_t *used_ns = shared_memory(3 * sizeof(*used_ns));
	pid_t greedy[3];
	int delayed = 0;

	ASSERT_EQ(set_cpus(EACH_TENANT, 0.03), 0);
	for (int i = 0; i < 3; i++) {
		greedy[i] = fork_child();
		if (!greedy[i]) {
			used_ns[i] = be_greedy(numbered_child(0, "tenant", i));
			_exit(0);
		}
	}
	/* One thread serves the others, as a pool does.  Together they are over the rate. */
	for (int round = 0; round < 4; round++) {
		for (int i = 3; i < 1000; i++) {
			wattr_tag_set(numbered_child(0, "tenant", i));
			burn(40 * US);
			delayed += wattr_pace_delay() || wattr_admission_delay();
		}
		wattr_tag_set(0);
		rest(900 * MS);
	}
	for (int i = 0; i < 3; i++) {
		reap(greedy[i]);
		EXPECT_NEAR(used_ns[i], 0.03 * RUN_NS, 5);
	}
	EXPECT_EQ(delayed, 0);
	EXPECT_EQ(count_records(WATTR_BUDGET_VALUE), 1000);
}

/* A unit is a second of debt, and the debts outlast the test. */
TEST_F(module, a_flood_of_100000_values_is_bounded_and_no_debtor_is_forgotten)
{
	int64_t start_ns = wall_ns();

	set_units(EACH_TENANT, 1, 0);
	/* Only a thread that has come to a safe point can owe more than 10 s. */
	ASSERT_EQ(spend_as(tenant("first"), 0), 0);
	for (int i = 0; i < 100000; i++) {
		wattr_tag_set(numbered_child(0, "tenant", i));
		if (i % 1000 == 0)
			wattr_count_units(1000);
		if (i % 4 == 0)
			ASSERT_EQ(!!wattr_admission_delay(), i % 1000 == 0);
	}
	wattr_tag_set(0);
	EXPECT_BETWEEN(count_records(WATTR_BUDGET_VALUE), 100, MAX_VALUES);
	for (int i = 0; i < 100000; i += 1000) {
		int64_t delay_ns = spend_as(numbered_child(0, "tenant", i), 0);

		EXPECT_BETWEEN(delay_ns, 1000 * SECOND - (wall_ns() - start_ns), 1000 * SECOND);
	}
	EXPECT_EQ(spend_as(tenant("newcomer"), 0), 0);
}

TEST_F(module, debtors_past_the_bound_share_one_allowance_and_are_still_held)
{
	const int count = MAX_VALUES + 100;
	int escaped = 0;

	set_units(EACH_TENANT, 1, 0);
	for (int i = 0; i < count; i++)
		spend_as(numbered_child(0, "tenant", i), 1000);
	EXPECT_EQ(count_records(WATTR_BUDGET_VALUE), MAX_VALUES);
	for (int i = count - 1; i >= 0; i -= 50)
		escaped += spend_as(numbered_child(0, "tenant", i), 0) < 900 * SECOND;
	EXPECT_EQ(escaped, 0);
	EXPECT_EQ(wattr_budget_clear_all(), 1);
	EXPECT_EQ(count_records(0), 0);
	/* The worker would go on freeing them during the next suite. */
	module_reload("");
}

TEST_HARNESS_MAIN
