// SPDX-License-Identifier: GPL-2.0-or-later
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "step.h"

#define BACKLOG_BYTES 4000000
#define LOG_BYTES 8000000 /* of the size limit, left to SQLite's log */
#define OPEN_ROWS_FACTOR 16

static const int64_t tier_ns[NR_TIERS] = {
	[TIER_MINUTES] = NS_PER_MINUTE,
	[TIER_HOURS] = NS_PER_HOUR,
};

struct waiting {
	struct step_data data;
	int64_t from_ns, to_ns, elapsed_ns;
};

/*
 * The minute or hour that is still running: the sum of its finer steps so far.  Keeping
 * it spreads the work over the intervals; after a crash it is rebuilt from the file.
 */
struct open_step {
	struct span sum;
	int64_t begin_ns;
	struct step last;
};

struct recorder {
	const struct recorder_options *options;
	struct database database;
	int lock;
	struct open_step open[NR_TIERS];
	struct waiting *backlog;
	size_t nr_backlog;
	uint64_t bytes;
};

static void insert_step(struct database *database, enum tier tier, struct step step,
			struct step_data data)
{
	sqlite3_stmt *statement = database_prepare(
		database, "INSERT INTO steps VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)",
		ARGUMENTS(tier, step.begin_ns, step.end_ns, step.from_ns, step.to_ns));

	sqlite3_bind_blob64(statement, 6, data.bytes, data.size, SQLITE_STATIC);
	database_next(database, statement);
}

static struct step_data encode_top(const struct span *span, size_t rows)
{
	struct step_data data;
	struct span cut;

	if (wattr_snapshot_row_count(span->snapshot) <= rows &&
	    wattr_snapshot_name_count(span->snapshot) <= 2 * rows)
		return step_encode(span);
	cut = span_cut(span, rows);
	data = step_encode(&cut);
	span_free(&cut);
	return data;
}

/* One damaged step must not stop the recording for good. */
static void add_to_open_step(struct recorder *recorder, struct open_step *open,
			     enum span_parts parts)
{
	int err = database_add_step(&recorder->database, &open->last, parts, &open->sum);

	if (err && err != -EIO)
		message("%s: step %lld is damaged, and is left out of coarser steps",
			recorder->options->path, (long long)open->last.id);
}

static void close_step(struct recorder *recorder, enum tier tier)
{
	struct open_step *open = &recorder->open[tier];
	struct step step = { 0, open->begin_ns, open->last.end_ns, span_from_ns(&open->sum),
			     span_to_ns(&open->sum) };
	struct step_data data;

	if (open->sum.lacks_levels)
		add_to_open_step(recorder, open, SPAN_LEVELS);
	data = encode_top(&open->sum, recorder->options->rows);
	insert_step(&recorder->database, tier, step, data);
	free(data.bytes);
	span_free(&open->sum);
}

/* The minute or hour of a step.  Its middle decides, since intervals end a little late. */
static int64_t period_of(const struct step *step, enum tier tier)
{
	return (step->from_ns + (step->to_ns - step->from_ns) / 2) / tier_ns[tier];
}

/* A gap or a jump of the clock ends a step, so every tier shows it where it was. */
static void roll_up(struct recorder *recorder, enum tier tier)
{
	struct database *database = &recorder->database;
	struct open_step *open = &recorder->open[tier];
	int64_t done_ns =
		open->sum.snapshot ? open->last.end_ns : database_tier_end(database, tier);
	size_t count;
	struct step *steps = database_steps(database, tier - 1, done_ns, INT64_MAX, &count);

	for (size_t i = 0; i < count; i++) {
		if (open->sum.snapshot &&
		    (steps[i].from_ns != open->last.to_ns ||
		     period_of(&steps[i], tier) != period_of(&open->last, tier)))
			close_step(recorder, tier);
		if (!open->sum.snapshot) {
			open->sum = span_new(NULL);
			open->begin_ns = steps[i].begin_ns;
		}
		open->last = steps[i];
		add_to_open_step(recorder, open, SPAN_COUNTERS);
		span_limit(&open->sum, OPEN_ROWS_FACTOR * recorder->options->rows);
	}
	free(steps);
}

/* Deletes the steps that end by @end_ns, unless the next tier has yet to cover them. */
static bool expire_steps(struct database *database, enum tier tier, int64_t end_ns)
{
	int64_t covered_ns = tier + 1 < NR_TIERS ? database_tier_end(database, tier + 1) : end_ns;

	database_run(database,
		     "DELETE FROM steps WHERE tier = ?1 AND begin_ns < ?2 AND end_ns <= ?2",
		     ARGUMENTS(tier, covered_ns < end_ns ? covered_ns : end_ns));
	return !database->error && sqlite3_changes(database->sqlite);
}

static bool expire_oldest(struct database *database, enum tier tier)
{
	return expire_steps(
		database, tier,
		database_run(database,
			     "SELECT end_ns FROM steps WHERE tier = ?1 ORDER BY begin_ns LIMIT 1",
			     ARGUMENTS(tier)));
}

static uint64_t bytes_in_use(struct database *database)
{
	return (database_run(database, "PRAGMA page_count", NULL, 0) -
		database_run(database, "PRAGMA freelist_count", NULL, 0)) *
	       database_run(database, "PRAGMA page_size", NULL, 0);
}

/* Detail goes first, oldest first, and hours only when none is left. */
static void keep_within_size(struct recorder *recorder)
{
	struct database *database = &recorder->database;
	uint64_t limit = recorder->options->max_megabytes * 1000000 - LOG_BYTES;

	while ((recorder->bytes = bytes_in_use(database)) > limit) {
		bool minutes_first = database_tier_begin(database, TIER_MINUTES) <
				     database_tier_begin(database, TIER_INTERVALS);

		if (!(minutes_first && expire_oldest(database, TIER_MINUTES)) &&
		    !expire_oldest(database, TIER_INTERVALS) &&
		    !expire_oldest(database, TIER_MINUTES) && !expire_oldest(database, TIER_HOURS))
			break;
	}
}

static void write_backlog(struct recorder *recorder, const char *host, const char *no_energy)
{
	struct database *database = &recorder->database;
	int64_t now_ns;

	database_run(database, "BEGIN IMMEDIATE", NULL, 0);
	now_ns = database_tier_end(database, TIER_INTERVALS);
	for (size_t i = 0; i < recorder->nr_backlog; i++) {
		const struct waiting *next = &recorder->backlog[i];

		insert_step(database, TIER_INTERVALS,
			    (struct step){ 0, now_ns, now_ns + next->elapsed_ns, next->from_ns,
					   next->to_ns },
			    next->data);
		now_ns += next->elapsed_ns;
	}
	for (int tier = TIER_MINUTES; tier < NR_TIERS; tier++)
		roll_up(recorder, tier);
	for (int tier = 0; tier < NR_TIERS; tier++)
		expire_steps(database, tier, now_ns - recorder->options->keep_ns[tier]);
	keep_within_size(recorder);
	database_set_fact(database, "host", host);
	database_set_fact(database, "no_energy", no_energy);
	database_run(database, "COMMIT", NULL, 0);
}

/* Drops the oldest intervals until the rest fit in @bytes. */
static void trim_backlog(struct recorder *recorder, size_t bytes)
{
	size_t first = recorder->nr_backlog, kept = 0;

	while (first && recorder->backlog[first - 1].data.size <= bytes)
		bytes -= recorder->backlog[--first].data.size;
	for (size_t i = 0; i < recorder->nr_backlog; i++)
		if (i < first)
			free(recorder->backlog[i].data.bytes);
		else
			recorder->backlog[kept++] = recorder->backlog[i];
	recorder->nr_backlog = kept;
}

static char *close_database(struct recorder *recorder)
{
	for (int tier = 0; tier < NR_TIERS; tier++)
		span_free(&recorder->open[tier].sum);
	return database_close(&recorder->database);
}

/* Two daemons would store everything twice.  SQLite's own locks last only for a transaction. */
static void lock_and_open_database(struct recorder *recorder)
{
	struct database *database = &recorder->database;
	const char *path = recorder->options->path;

	*database = (struct database){ .path = path };
	if (recorder->lock < 0)
		recorder->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
	if (recorder->lock >= 0 && !flock(recorder->lock, LOCK_EX | LOCK_NB)) {
		database_open(database, path, true);
		return;
	}
	database->transient = errno == ENOSPC || errno == EDQUOT;
	database_fail(database, "%s",
		      errno == EWOULDBLOCK ? "another wattrd is writing this history" :
					     strerror(errno));
}

char *recorder_add(struct recorder *recorder, const struct span *interval, const char *no_energy)
{
	int64_t elapsed_ns = wattr_snapshot_figure(interval->snapshot, WATTR_FIGURE_ELAPSED_NS);

	recorder->backlog = xreallocarray(recorder->backlog, recorder->nr_backlog + 1,
					  sizeof(*recorder->backlog));
	recorder->backlog[recorder->nr_backlog++] =
		(struct waiting){ encode_top(interval, recorder->options->rows),
				  span_from_ns(interval), span_to_ns(interval), elapsed_ns ?: 1 };
	if (!recorder->database.sqlite)
		lock_and_open_database(recorder);
	write_backlog(recorder, wattr_snapshot_host(interval->snapshot), no_energy);
	trim_backlog(recorder, recorder->database.error ? BACKLOG_BYTES : 0);
	return recorder->database.error ? close_database(recorder) : NULL;
}

uint64_t recorder_bytes(const struct recorder *recorder)
{
	return recorder->bytes;
}

struct recorder *recorder_open(const struct recorder_options *options, char **error)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->options = options;
	recorder->lock = -1;
	lock_and_open_database(recorder);
	*error = recorder->database.error ? close_database(recorder) : NULL;
	if (*error && !recorder->database.transient) {
		recorder_close(recorder);
		return NULL;
	}
	free(*error);
	*error = NULL;
	return recorder;
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	/* Leaves a single file, which can be copied, and read without the right to write. */
	if (recorder->database.sqlite)
		database_run(&recorder->database, "PRAGMA journal_mode = DELETE", NULL, 0);
	free(close_database(recorder));
	if (recorder->lock >= 0)
		close(recorder->lock);
	trim_backlog(recorder, 0);
	free(recorder->backlog);
	free(recorder);
}
