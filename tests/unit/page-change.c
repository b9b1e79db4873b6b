// SPDX-License-Identifier: GPL-2.0-or-later
/* What the page calls a change. */
#include <math.h>

#include "change.h"
#include "unit.h"

#define POINTS 360

static double amounts[POINTS], lengths[POINTS];

/* Points of 10 s, at a rate of 1, with even noise of up to @noise either way. */
static void fill_level(double noise, uint64_t seed)
{
	for (int i = 0; i < POINTS; i++) {
		lengths[i] = 10;
		amounts[i] = 10 * (1 + noise * ((double)(unit_random(&seed) % 2001) / 1000 - 1));
	}
}

static void scale_stretch(int first, int end, double factor)
{
	for (int i = first; i < end; i++)
		amounts[i] *= factor;
}

static const struct {
	size_t first, end;
	double factor;
} stretches[] = {
	{ 100, POINTS, 3 }, { POINTS - 1, POINTS, 3 },	   { 30, POINTS, 0.2 },
	{ 50, 52, 8 },	    { POINTS - 3, POINTS - 1, 8 }, { 40, 70, 0 },
};

UNIT_LOOP_TEST(steps_spikes_and_dips_are_found_where_they_are, 0,
	       sizeof(stretches) / sizeof(*stretches))
{
	struct change change;

	fill_level(0.05, _i);
	scale_stretch(stretches[_i].first, stretches[_i].end, stretches[_i].factor);
	change = change_find(amounts, lengths, POINTS, 0);
	ck_assert_uint_eq(change.first, stretches[_i].first);
	ck_assert_uint_eq(change.end, stretches[_i].end);
	ck_assert_double_eq_tol(change.before, 1, 0.03);
	ck_assert_double_eq_tol(change.after, stretches[_i].factor,
				0.05 * stretches[_i].factor + 1e-9);
}

UNIT_TEST(noise_is_no_change)
{
	for (uint64_t seed = 0; seed < 1000; seed++) {
		fill_level(1, seed << 32);
		ck_assert_double_eq(change_find(amounts, lengths, POINTS, 0).weight, 0);
	}
}

UNIT_TEST(a_tenth_more_is_no_change_however_clear)
{
	fill_level(0, 0);
	scale_stretch(60, POINTS, 1.1);
	ck_assert_double_eq(change_find(amounts, lengths, POINTS, 0).weight, 0);
}

UNIT_TEST(shorter_points_at_the_same_rate_are_no_change)
{
	fill_level(0, 0);
	scale_stretch(100, POINTS, 0.1);
	for (int i = 100; i < POINTS; i++)
		lengths[i] = 1;
	ck_assert_double_eq(change_find(amounts, lengths, POINTS, 0).weight, 0);
}

static void add_cycle(int period, double swing, double phase)
{
	for (int i = 0; i < POINTS; i++)
		amounts[i] *= 1 + swing * sin(2 * M_PI * ((double)i / period + phase));
}

/* In a day, a week and a month; and a swing of five minutes in an hour. */
static const int periods[] = { POINTS, POINTS / 7, POINTS / 30, 30 };

UNIT_LOOP_TEST(a_cycle_is_no_change_and_hides_no_spike, 0, 4 * 25)
{
	size_t at = 20 + 3 * _i;
	struct change change;

	fill_level(0.05, _i);
	add_cycle(periods[_i % 4], 0.6, _i / 100.0);
	ck_assert_double_eq(change_find(amounts, lengths, POINTS, 0).weight, 0);
	scale_stretch(at, at + 1, 14);
	change = change_find(amounts, lengths, POINTS, 0);
	ck_assert_uint_eq(change.first, at);
	ck_assert_uint_eq(change.end, at + 1);
}

UNIT_LOOP_TEST(a_young_rise_has_its_own_time_and_size, 0, 20)
{
	size_t at = POINTS - 1 - _i % 5;
	struct change change;

	fill_level(0.02, _i);
	add_cycle(30, 0.1, _i / 20.0);
	scale_stretch(at, POINTS, 3);
	change = change_find(amounts, lengths, POINTS, 0);
	ck_assert_uint_eq(change.first, at);
	ck_assert_double_eq_tol(change.after / change.before, 3, 0.5);
}

UNIT_TEST(a_job_that_runs_every_few_minutes_is_no_change)
{
	fill_level(0.05, 0);
	for (int i = 10; i < POINTS - 2; i += 30)
		scale_stretch(i, i + 2, 10);
	ck_assert_double_eq(change_find(amounts, lengths, POINTS, 0).weight, 0);
}
