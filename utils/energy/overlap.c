// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlap.h"

#include <math.h>
#include <sys/param.h>

#include "duration.h"

#define MAX_TWIN_VOTES 2
/* Meters are not read at the same instant. */
#define PARTS_TOLERANCE 0.01
/* An average lags behind its parts when load rises, so a few seconds prove nothing. */
#define DISTRUST_AFTER_NS (10 * NS_PER_SECOND)
/* This many seconds of good readings make up for one of bad readings. */
#define FORGIVENESS_RATIO 10

static bool covers_machine(enum meter_rank rank)
{
	return rank == METER_PSYS || rank == METER_PLATFORM || rank == METER_SUPPLIES;
}

static bool covers_socket(enum meter_rank rank)
{
	return !covers_machine(rank) && rank < METER_UNKNOWN;
}

bool overlap_contains(const struct meter *outer, const struct meter *inner)
{
	if (outer->rank == METER_PLATFORM && inner->rank == METER_SUPPLIES)
		return true;
	if (covers_machine(outer->rank) && outer->rank != METER_PSYS && inner->rank == METER_PSYS)
		return true;
	if (covers_machine(outer->rank) && covers_socket(inner->rank))
		return true;
	return inner->outer && (inner->outer == outer || overlap_contains(outer, inner->outer));
}

/*
 * Each die has a RAPL zone.  Intel's dies have a counter each, but AMD's all show
 * their package's, and nothing but the values tells the two apart.  The twin was
 * read before @meter and is read again now, so one counter gives values in order.
 * Votes keep one coincidence from changing the verdict.
 */
static void compare_with_twin(struct meter *meter)
{
	uint64_t before_uj = meter->twin->last_uj, after_uj, slack_uj = meter->last_uj / 1000000;

	if (!meter->last_uj || !meter_peek(meter->twin, &after_uj) || after_uj < before_uj)
		return;
	if (before_uj <= meter->last_uj + slack_uj && meter->last_uj - slack_uj <= after_uj)
		meter->twin_votes = MIN(meter->twin_votes + 1, MAX_TWIN_VOTES);
	else
		meter->twin_votes = MAX(meter->twin_votes - 1, -MAX_TWIN_VOTES);
}

static double countable_watts(const struct meter *meter)
{
	return isnan(meter->watts) || overlap_is_copy(meter) ? 0 : meter->watts;
}

static double rank_watts(const struct meters *meters, enum meter_rank rank)
{
	double watts = 0;

	for (size_t i = 0; i < meters->count; i++)
		if (meters->all[i].rank == rank)
			watts += countable_watts(&meters->all[i]);
	return watts;
}

/* What the processors drew at the last reading, by the meters that showed the most. */
static double processor_watts(const struct meters *meters)
{
	double watts = 0;

	/* The cores and rails, in case the meters around them are wrong. */
	for (const struct meter *meter = meters->all; meter < meters->all + meters->count; meter++)
		if (meter->rank == METER_PART && meter->outer && covers_socket(meter->outer->rank))
			watts += countable_watts(meter);
	for (enum meter_rank rank = 0; rank < METER_PART; rank++)
		if (covers_socket(rank))
			watts = fmax(watts, rank_watts(meters, rank));
	return watts;
}

/* The least that @meter can truly show. */
static double parts_watts(const struct meters *meters, const struct meter *meter)
{
	double watts = 0;

	if (covers_machine(meter->rank))
		return processor_watts(meters);
	for (size_t i = 0; i < meters->count; i++)
		if (meters->all[i].outer == meter)
			watts += countable_watts(&meters->all[i]);
	return watts;
}

static void compare_with_parts(const struct meters *meters, struct meter *meter, int64_t span_ns)
{
	double parts = parts_watts(meters, meter), watts = meter->watts;

	if (!parts || meter->fault)
		return;
	if (isnan(watts)) {
		/* A counter that has only been slow to move will make up for it. */
		if (!meter->started || meters->read_ns - meter->last_ns < DISTRUST_AFTER_NS)
			return;
		meter->too_low_ns = DISTRUST_AFTER_NS;
		watts = 0;
	} else if (covers_machine(meter->rank)) {
		/* Power supplies share the load. */
		watts = rank_watts(meters, meter->rank);
	}
	if (watts >= parts * (1 - PARTS_TOLERANCE)) {
		meter->too_low_ns = MAX(meter->too_low_ns - span_ns / FORGIVENESS_RATIO, 0);
		return;
	}
	meter->loss = "it shows less than the meters inside it";
	meter->low_watts = watts;
	meter->parts_watts = parts;
	meter->too_low_ns += span_ns;
	meter->distrusted |= meter->too_low_ns >= DISTRUST_AFTER_NS;
}

void overlap_compare_readings(struct meters *meters, int64_t span_ns)
{
	for (size_t i = 0; i < meters->count; i++)
		if (meters->all[i].twin)
			compare_with_twin(&meters->all[i]);
	for (size_t i = 0; i < meters->count; i++)
		compare_with_parts(meters, &meters->all[i], span_ns);
}
