// SPDX-License-Identifier: GPL-2.0-or-later
#include "tiers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "duration.h"
#include "off.h"

/* An open step holds more rows than it will store, since the busiest are not known yet. */
#define OPEN_ROWS_FACTOR 6

const int64_t tier_ns[NR_TIERS] = {
	[TIER_MINUTES] = NS_PER_MINUTE,
	[TIER_HOURS] = NS_PER_HOUR,
	[TIER_DAYS] = NS_PER_DAY,
};

static void close_step(struct tiers *tiers, enum tier tier)
{
	struct open_step *open = &tiers->open[tier];
	struct step step = { 0, open->begin_ns, open->last.end_ns, span_from_ns(&open->sum),
			     span_to_ns(&open->sum) };
	struct step_data data;

	if (open->sum.lacks_levels)
		database_add_step(tiers->database, &open->last,
				  (struct step_filter){ SPAN_LEVELS | SPAN_WHOLE_HOST },
				  &open->sum);
	data = backlog_encode(&open->sum, tiers->limits);
	database_insert_step(tiers->database, tier, step, data);
	free(data.bytes);
	span_free(&open->sum);
}

/* A damaged step is left out.  The next one then does not touch the last, so it is a gap. */
static void add_to_open_step(struct tiers *tiers, struct open_step *open, const struct step *step)
{
	struct cut_limits limits = *tiers->limits;
	bool is_first = !open->sum.snapshot;
	int err;

	if (is_first) {
		open->sum = span_new(NULL);
		open->begin_ns = step->begin_ns;
	}
	err = database_add_step(tiers->database, step,
				(struct step_filter){ SPAN_STORED & ~SPAN_LEVELS }, &open->sum);
	if (err && err != -EIO)
		message("%s: step %lld is damaged, and becomes a gap in coarser steps",
			tiers->database->path, (long long)step->id);
	if (err && is_first)
		span_free(&open->sum);
	if (err)
		return;
	open->last = *step;
	limits.rows *= OPEN_ROWS_FACTOR;
	cut_growing_sum(&open->sum, &limits);
}

/* A gap or a jump of the clock ends a step, so every tier shows it where it was. */
static bool continues_open_step(const struct open_step *open, enum tier tier,
				const struct step *step)
{
	return step->from_ns == open->last.to_ns &&
	       plan_period_of(step, tier_ns[tier]) == plan_period_of(&open->last, tier_ns[tier]);
}

static void roll_up(struct tiers *tiers, enum tier tier)
{
	struct open_step *open = &tiers->open[tier];
	struct step *steps;
	size_t count;

	if (!open->done_ns)
		open->done_ns = database_tier_end(tiers->database, tier);
	steps = database_steps(tiers->database, tier - 1, open->done_ns, INT64_MAX, &count);
	for (size_t i = 0; i < count; i++) {
		if (open->sum.snapshot && !continues_open_step(open, tier, &steps[i]))
			close_step(tiers, tier);
		add_to_open_step(tiers, open, &steps[i]);
		open->done_ns = steps[i].end_ns;
	}
	free(steps);
}

void tiers_store(struct tiers *tiers, const struct backlog *backlog)
{
	int64_t begin_ns = database_tier_end(tiers->database, TIER_INTERVALS);

	for (size_t i = 0; i < backlog->count; i++) {
		const struct waiting *next = &backlog->intervals[i];
		struct step step = { 0, begin_ns, begin_ns + next->elapsed_ns, next->from_ns,
				     next->to_ns };

		database_insert_step(tiers->database, TIER_INTERVALS, step, next->data);
		if (next->off_ns)
			off_store(tiers->database, &step, next->off_ns);
		begin_ns = step.end_ns;
	}
	for (int tier = TIER_MINUTES; tier < NR_TIERS; tier++)
		roll_up(tiers, tier);
}

void tiers_forget(struct tiers *tiers)
{
	for (int tier = 0; tier < NR_TIERS; tier++) {
		span_free(&tiers->open[tier].sum);
		tiers->open[tier].done_ns = 0;
	}
}

bool tiers_delete_steps(struct database *database, enum tier tier, int64_t end_ns)
{
	int64_t covered_ns = tier + 1 < NR_TIERS ? database_tier_end(database, tier + 1) : end_ns;

	database_run(database,
		     "DELETE FROM steps WHERE tier = ?1 AND begin_ns < ?2 AND end_ns <= ?2",
		     ARGUMENTS(tier, MIN(covered_ns, end_ns)));
	return !database->error && sqlite3_changes(database->sqlite);
}

void tiers_expire(struct database *database, const int64_t keep_ns[NR_TIERS])
{
	int64_t now_ns = database_tier_end(database, TIER_INTERVALS);

	for (int tier = 0; tier < NR_TIERS; tier++)
		tiers_delete_steps(database, tier, now_ns - keep_ns[tier]);
	off_expire(database);
}
