// SPDX-License-Identifier: GPL-2.0-or-later
/* Choosing the meters that add up to the machine, and adding them up. */
#include "meters.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "duration.h"
#include "overlap.h"
#include "timestamp.h"

/* Sample several times in a meter's longest step, so that a late wake-up loses nothing. */
#define SAMPLES_IN_A_STEP 4
#define SHORTEST_POLL_NS (10 * NS_PER_MS)

/* The result of adding up some meters. */
struct sum {
	struct energy energy;
	const struct meter *failed; /* one that keeps it from being a reading, or NULL */
	const char *cause;
	bool may_catch_up; /* no energy is lost, so the next reading can cover this one too */
};

static void forget_unreported(struct meters *meters)
{
	meters->reported_ns = meters->read_ns;
	for (size_t i = 0; i < meters->count; i++) {
		meters->all[i].unreported = (struct energy){ 0 };
		meters->all[i].loss = NULL;
	}
}

void meters_restart(struct meters *meters, int64_t now_ns)
{
	for (size_t i = 0; i < meters->count; i++) {
		meters->all[i].started = false;
		meter_read(&meters->all[i], now_ns);
	}
	meters->read_ns = now_ns;
	meters->sampled_ns = now_ns;
	forget_unreported(meters);
}

const char *meters_choose(struct meters *meters, char *const *patterns, size_t count)
{
	for (size_t p = 0; p < count; p++) {
		bool found = false;

		for (size_t i = 0; i < meters->count; i++) {
			if (!fnmatch(patterns[p], meters->all[i].name, FNM_EXTMATCH)) {
				meters->all[i].chosen = true;
				found = true;
			}
		}
		if (!found)
			return patterns[p];
		meters->by_name = true;
	}
	return NULL;
}

/* Whether @outer was chosen by name, and takes the place of the chosen meters inside it. */
static bool replaces_its_parts(const struct meter *outer)
{
	return outer->chosen && !outer->distrusted && (outer->summed || !outer->too_low_ns);
}

static bool is_chosen_once(const struct meters *meters, const struct meter *meter)
{
	if (!meter->chosen || (overlap_is_copy(meter) && meter->twin->chosen))
		return false;
	for (const struct meter *other = meters->all; other < meters->all + meters->count;
	     other++) {
		if (overlap_contains(other, meter) && replaces_its_parts(other))
			return false;
		if (overlap_contains(meter, other) && other->chosen && !replaces_its_parts(meter))
			return false;
	}
	return true;
}

/* Meters that were chosen by name stand in for every rank. */
static bool is_member(const struct meters *meters, const struct meter *meter, enum meter_rank rank)
{
	if (meters->by_name)
		return is_chosen_once(meters, meter);
	return meter->rank == rank && rank < METER_UNKNOWN && !overlap_is_copy(meter);
}

/* A rank with a meter missing would understate the machine, so it is all or none. */
static bool rank_complete(const struct meters *meters, enum meter_rank rank)
{
	size_t members = 0;

	for (const struct meter *meter = meters->all; meter < meters->all + meters->count;
	     meter++) {
		bool member = is_member(meters, meter, rank);

		if (member && meter->error)
			return false;
		/* A socket without a module's meter around it would be left out. */
		if (!meters->by_name && rank == METER_MODULES && meter->rank == METER_SOCKETS &&
		    !meter->outer)
			return false;
		members += member;
	}
	return members > 0;
}

static const char *set_problem(struct meters *meters, char *problem)
{
	free(meters->problem);
	meters->problem = problem;
	return problem;
}

/* One that could cover the machine, if there is any. */
static const char *example_name(const struct meters *meters)
{
	for (size_t i = 0; i < meters->count; i++)
		if (meters->all[i].rank == METER_UNKNOWN)
			return meters->all[i].name;
	return meters->all[0].name;
}

const char *meters_missing(struct meters *meters)
{
	for (enum meter_rank rank = 0; rank < METER_PART; rank++)
		if (rank_complete(meters, rank))
			return NULL;
	for (size_t i = 0; i < meters->count; i++) {
		const struct meter *meter = &meters->all[i];

		if (meter->error == EACCES || meter->error == EPERM)
			return set_problem(
				meters,
				xasprintf(
					"no permission to read the power meter %s; start as root, or with CAP_DAC_READ_SEARCH",
					meter->path));
		if (meter->error)
			return set_problem(meters, xasprintf("cannot open the power meter %s: %s",
							     meter->path, strerror(meter->error)));
	}
	if (!meters->count)
		return "no power meter: this machine shows neither RAPL nor a hwmon power sensor";
	return set_problem(
		meters,
		xasprintf(
			"no power meter is known to cover the machine; name those to add up, such as %s, in 'meters'",
			example_name(meters)));
}

/* Why @meter's unreported energy cannot be used, now or later; or NULL. */
static const char *loss_of(const struct meters *meters, const struct meter *meter)
{
	/* A meter in use stays so through a hiccup.  Another must be free of doubt to take over. */
	bool doubted = meter->distrusted || (meter->too_low_ns && !meter->summed);

	if (meter->loss || meters->by_name)
		return meter->loss;
	if (doubted)
		return "it has shown less than the meters inside it";
	return NULL;
}

static struct sum add_up_rank(const struct meters *meters, enum meter_rank rank)
{
	const struct meter *shortest = NULL, *late = NULL, *still = NULL;
	struct energy total = { 0 };

	for (const struct meter *meter = meters->all; meter < meters->all + meters->count;
	     meter++) {
		if (!is_member(meters, meter, rank))
			continue;
		if (loss_of(meters, meter))
			return (struct sum){ .failed = meter, .cause = loss_of(meters, meter) };
		if (!meter->unreported.uj && !meter->fault && meter->may_stand_still) {
			still = meter;
			continue;
		}
		if (!meter->unreported.uj || meter->fault)
			late = meter;
		if (!shortest || meter->unreported.span_ns < shortest->unreported.span_ns)
			shortest = meter;
		total.uj += meter->unreported.uj;
		total.span_ns = MAX(total.span_ns, meter->unreported.span_ns);
	}
	if (!shortest)
		late = still;
	if (late)
		return (struct sum){ total, late, late->fault ?: "its counter has not moved",
				     true };
	/* If it has just given a sample and is still short, it started late, and cannot catch up. */
	if (shortest &&
	    total.span_ns - shortest->unreported.span_ns > MAX(total.span_ns / 100, NS_PER_SECOND))
		return (struct sum){ total, shortest, "it covers less time than the others",
				     shortest->last_ns != meters->read_ns };
	return (struct sum){ total };
}

static void adopt_rank(struct meters *meters, enum meter_rank rank)
{
	for (struct meter *meter = meters->all; meter < meters->all + meters->count; meter++) {
		bool summed = is_member(meters, meter, rank);

		meters->changed |= summed != meter->summed;
		meter->summed = summed;
	}
	meters->rank = rank;
}

static bool rank_distrusted(const struct meters *meters, enum meter_rank rank)
{
	for (size_t i = 0; i < meters->count && !meters->by_name; i++)
		if (meters->all[i].rank == rank && meters->all[i].distrusted)
			return true;
	return false;
}

/* A counter that takes over may reach back into time that other meters have reported. */
static void trim_energy(struct energy *energy, int64_t span_ns)
{
	if (energy->span_ns <= span_ns)
		return;
	energy->uj = (uint64_t)ceil((double)energy->uj * (double)span_ns / (double)energy->span_ns);
	energy->span_ns = span_ns;
}

const char *meters_read(struct meters *meters, int64_t now_ns, struct energy *energy)
{
	int64_t span_ns = now_ns - meters->read_ns;
	struct sum sum = { 0 };

	meters->read_ns = now_ns;
	meters->sampled_ns = now_ns;
	for (size_t i = 0; i < meters->count; i++)
		meter_read(&meters->all[i], now_ns);
	overlap_compare_readings(meters, span_ns);
	if (rank_distrusted(meters, meters->rank))
		adopt_rank(meters, METER_PART);
	/* A better rank can take over, but a worse one cannot: a hiccup must not change the measure. */
	for (enum meter_rank rank = 0; rank <= meters->rank && rank < METER_PART; rank++) {
		if (!rank_complete(meters, rank))
			continue;
		sum = add_up_rank(meters, rank);
		if (!sum.failed) {
			*energy = sum.energy;
			if (rank != meters->rank)
				trim_energy(energy, now_ns - meters->reported_ns);
			adopt_rank(meters, rank);
			forget_unreported(meters);
			return NULL;
		}
		if (meters->by_name)
			break;
	}
	meters->catching_up = sum.may_catch_up;
	if (!sum.may_catch_up)
		forget_unreported(meters);
	if (!sum.failed)
		return meters_missing(meters);
	return set_problem(meters, xasprintf("the power meter %s gives no reading: %s",
					     sum.failed->name, sum.cause));
}

static int64_t poll_interval_ns(const struct meters *meters)
{
	int64_t ns = NS_PER_DAY;

	for (size_t i = 0; i < meters->count; i++)
		if (!meters->all[i].error)
			ns = MIN(ns, meter_longest_step_ns(&meters->all[i]) / SAMPLES_IN_A_STEP);
	return MAX(ns, SHORTEST_POLL_NS);
}

bool meters_wait(struct meters *meters, struct ticker *ticker)
{
	for (;;) {
		int64_t left_ns =
			meters->sampled_ns + poll_interval_ns(meters) - timestamp_now(METERS_CLOCK);
		struct ticker poll = *ticker;

		poll.next_ns = timestamp_now(CLOCK_MONOTONIC) + left_ns;
		if (poll.next_ns >= ticker->next_ns)
			return ticker_wait(ticker);
		if (!ticker_wait(&poll)) {
			ticker->signal = poll.signal;
			return false;
		}
		meters->sampled_ns = timestamp_now(METERS_CLOCK);
		for (size_t i = 0; i < meters->count; i++)
			meter_sample(&meters->all[i], meters->sampled_ns);
	}
}
