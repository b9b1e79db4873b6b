// SPDX-License-Identifier: GPL-2.0-only
/* The arithmetic of pacing, on as many CPUs as there are workers. */
#include "kernel.h"
#include "unit.h"

#include "../../kmod/ledger.c"

#define MS 1000000LL

static struct wattr_debtor debtors[64];
static struct wattr_ledger book = { .burst_ns = 100 * MS, .debtors = debtors, .capacity = 64 };

static void spend(u16 worker, s64 ns)
{
	wattr_ledger_ask(&book, worker, 0);
	wattr_ledger_debit(&book, worker, ns);
}

START_TEST(a_lone_worker_has_the_whole_burst)
{
	spend(1, 60 * MS);
	ck_assert_int_eq(wattr_ledger_ask(&book, 1, 0), -40 * MS);
	spend(1, 70 * MS);
	ck_assert_int_eq(wattr_ledger_ask(&book, 1, 0), 30 * MS);
	ck_assert_int_eq(wattr_ledger_ask(&book, 1, 30 * MS), 0);
	wattr_ledger_advance(&book, 30 * MS);
	ck_assert_int_eq(wattr_ledger_ask(&book, 1, 0), 0);
}
END_TEST

START_TEST(a_neighbours_debt_is_not_ours_until_it_leaves)
{
	spend(1, 5000 * MS);
	spend(2, 10 * MS);
	ck_assert_int_eq(wattr_ledger_ask(&book, 2, 0), -40 * MS);
	wattr_ledger_forget(&book, 1);
	ck_assert_int_eq(wattr_ledger_ask(&book, 2, 0), 4910 * MS);
}
END_TEST

START_TEST(the_cap_writes_off_the_largest_debt)
{
	spend(1, 60000 * MS);
	spend(2, 1000 * MS);
	ck_assert_uint_eq(debtors[0].debt_ns, 9100 * MS);
	ck_assert_uint_eq(debtors[1].debt_ns, 1000 * MS);
}
END_TEST

START_TEST(a_worker_that_stops_pacing_runs_up_common_debt)
{
	spend(1, 5000 * MS);
	wattr_ledger_advance(&book, 2001 * MS);
	wattr_ledger_debit(&book, 1, 7 * MS);
	ck_assert_uint_eq(book.common_ns, 7 * MS);
}
END_TEST

/* Each gets the less of what it asks for and one level, at which the rate is just used up. */
START_TEST(random_demands_get_max_min_fair_shares)
{
	const s64 run_ms = 60000;
	double asks[24], got[24] = {}, wake_at[24] = {}, low = 0, high = 1;
	uint64_t state = _i;

	for (int i = 0; i < 24; i++)
		asks[i] = i < 3 ? 1 : (double)(unit_random(&state) % 100 + 1) / 1000;
	for (s64 now = 0; now < run_ms; now++) {
		wattr_ledger_advance(&book, now * MS);
		for (int i = 0; i < 24; i++) {
			s64 delay_ns;

			if (wake_at[i] > (double)now)
				continue;
			delay_ns = wattr_ledger_ask(&book, i + 1, 0);
			wake_at[i] = delay_ns > 0 ? (double)now + (double)delay_ns / MS :
						    wake_at[i] + 1 / asks[i];
			got[i] += delay_ns <= 0;
			wattr_ledger_debit(&book, i + 1, delay_ns > 0 ? 0 : MS);
		}
	}

	while (high - low > 1e-9) {
		double level = (low + high) / 2, sum = 0;

		for (int i = 0; i < 24; i++)
			sum += min(asks[i], level);
		*(sum > 1 ? &high : &low) = level;
	}
	for (int i = 0; i < 24; i++)
		ck_assert_double_eq_tol(got[i] / (min(asks[i], low) * (double)run_ms), 1, 0.02);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_lone_worker_has_the_whole_burst);
	tcase_add_test(tests, a_neighbours_debt_is_not_ours_until_it_leaves);
	tcase_add_test(tests, the_cap_writes_off_the_largest_debt);
	tcase_add_test(tests, a_worker_that_stops_pacing_runs_up_common_debt);
	tcase_add_loop_test(tests, random_demands_get_max_min_fair_shares, 1, 3);
}
