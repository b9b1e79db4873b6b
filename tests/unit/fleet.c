// SPDX-License-Identifier: GPL-2.0-or-later
/* The parts of a fleet that need no server. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "choose.h"
#include "line.h"
#include "unit.h"

#define MINUTES 300
#define MOST_STEPS (4 * MINUTES)
#define START_NS (20000 * NS_PER_DAY)

struct host {
	struct candidate steps[MOST_STEPS];
	size_t count;
};

/* Times are in minutes.  The history's own clock is @behind the wall clock. */
static void add_step(struct host *host, enum tier tier, int from, int to, int behind)
{
	host->steps[host->count] = (struct candidate){
		{ host->count + 1, (from - behind) * NS_PER_MINUTE, (to - behind) * NS_PER_MINUTE,
		  START_NS + from * NS_PER_MINUTE, START_NS + to * NS_PER_MINUTE },
		tier
	};
	host->count++;
}

/* How often each minute is in a chosen step.  Returns how many steps those are. */
static size_t choose(struct host *host, int from, int to, int counted[MINUTES])
{
	size_t chosen = 0;

	choose_steps(
		host->steps, host->count,
		(struct range){ START_NS + from * NS_PER_MINUTE, START_NS + to * NS_PER_MINUTE },
		0);
	for (size_t i = 0; i < host->count; i++) {
		const struct step *step = &host->steps[i].step;

		if (host->steps[i].verdict != STEP_CHOSEN)
			continue;
		chosen++;
		for (int64_t ns = step->from_ns; ns < step->to_ns; ns += NS_PER_MINUTE)
			counted[(ns - START_NS) / NS_PER_MINUTE]++;
	}
	return chosen;
}

/* Any step may be missing or be there twice, and a restored history may have ended an hour early. */
UNIT_LOOP_TEST(no_minute_counts_twice_and_none_that_was_sent_is_left_out, 0, 100)
{
	static struct host host;
	uint64_t seed = _i;
	int from = unit_random(&seed) % 140, to = from + 1 + unit_random(&seed) % 150;
	int counted[MINUTES] = {}, missing_percent = _i % 2 * 10;
	bool was_sent[MINUTES] = {};

	host.count = 0;
	for (int minute = 0; minute < MINUTES; minute++) {
		was_sent[minute] = (int)(unit_random(&seed) % 100) >= missing_percent;
		for (int twins = 1 + unit_random(&seed) % 2; was_sent[minute] && twins--;)
			add_step(&host, TIER_MINUTES, minute, minute + 1, 0);
		if (minute % 60 == 0 && unit_random(&seed) % 3)
			add_step(&host, TIER_HOURS, minute, minute + 60, 0);
		if (minute % 60 == 0 && unit_random(&seed) % 2)
			add_step(&host, TIER_HOURS, minute, minute + 1 + unit_random(&seed) % 59,
				 0);
	}
	add_step(&host, TIER_DAYS, 0, 1 + unit_random(&seed) % MINUTES, 0);
	choose(&host, from, to, counted);
	for (int minute = 0; minute < MINUTES; minute++) {
		bool is_asked = minute >= from && minute < to;

		ck_assert_int_le(counted[minute], 1);
		if (!missing_percent)
			ck_assert_int_eq(counted[minute], is_asked);
	}
}

UNIT_TEST(whole_hours_are_used_and_minutes_only_at_the_ends)
{
	static struct host host;
	int counted[MINUTES] = {};

	for (int minute = 0; minute < MINUTES; minute++) {
		add_step(&host, TIER_MINUTES, minute, minute + 1, 0);
		if (minute % 60 == 0)
			add_step(&host, TIER_HOURS, minute, minute + 60, 0);
	}
	ck_assert_uint_eq(choose(&host, 50, 245, counted), 10 + 3 + 5);
}

UNIT_TEST(time_that_the_clock_showed_twice_counts_twice)
{
	static struct host host;
	int counted[MINUTES] = {};

	add_step(&host, TIER_HOURS, 60, 90, 0);
	add_step(&host, TIER_MINUTES, 70, 71, -20);
	choose(&host, 60, 120, counted);
	ck_assert_int_eq(counted[70], 2);
}

UNIT_TEST(a_line_gives_back_any_bytes)
{
	char text[] = "18446744073709551615\ta\\tb\\\\n\\'\xff\t[]\t[1,22]\tx\\0\\0y\\n\\0\t";
	struct line line = { text };
	const char *texts[3];
	uint64_t numbers[2];

	ck_assert_uint_eq(line_number(&line), UINT64_MAX);
	ck_assert_str_eq(line_text(&line), "a\tb\\n'\xff");
	ck_assert_uint_eq(line_numbers(&line, numbers, 2), 0);
	ck_assert_uint_eq(line_numbers(&line, numbers, 2), 2);
	ck_assert_uint_eq(numbers[1], 22);
	ck_assert_uint_eq(line_texts(&line, texts, 3), 3);
	ck_assert_str_eq(texts[1], "");
	ck_assert_str_eq(texts[2], "y\n");
	ck_assert_uint_eq(line_texts(&line, texts, 3), 0);
	ck_assert(!line.failed && !line.rest);
	line_text(&line);
	ck_assert(line.failed);
}

static const char *const bad_arrays[] = { "", "[", "]", "[1,2,3]", "[1,]", "[-1]", "<html>" };

UNIT_LOOP_TEST(what_is_no_array_of_numbers_fails, 0, ARRAY_SIZE(bad_arrays))
{
	char *text = xstrdup(bad_arrays[_i]);
	struct line line = { text };
	uint64_t numbers[2];

	ck_assert_uint_eq(line_numbers(&line, numbers, 2), 0);
	ck_assert(line.failed);
	free(text);
}
