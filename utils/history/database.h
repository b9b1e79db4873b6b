/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The history's file.  Documentation/history.rst has the schema.
 *
 * The first failure is kept in @error, and from then on every call does nothing,
 * so a caller runs a series of statements and looks once.  One that was never opened is empty.
 */
#ifndef WATTR_HISTORY_DATABASE_H
#define WATTR_HISTORY_DATABASE_H

#include <sqlite3.h>
#include <time.h>

#include "alloc.h"
#include "range.h"
#include "step.h"

#define HISTORY_PATH "/var/lib/wattr/history.db"
#define DATABASE_BUSY_MS 2000

enum tier {
	TIER_INTERVALS,
	TIER_MINUTES,
	TIER_HOURS,
	TIER_DAYS,
	NR_TIERS
};

extern const char *const tier_names[NR_TIERS];

struct database {
	sqlite3 *sqlite;
	const char *path;
	int version;	/* of the file's format; 0 if it is empty */
	char *error;	/* "PATH: cause" */
	bool transient; /* the error may go away, as a full disk does */
	bool damaged;	/* the error is that SQLite found the file truncated or corrupt */
	bool has_calls; /* the table "step_calls", which an older file lacks */
	bool needs_log; /* the error may be that SQLite could not create its log */

	/* The times of the steps that a reader found damaged, and left out. */
	struct range *damaged_steps;
	size_t nr_damaged_steps;

	/* Of a file that is read without locks: when it was last written. */
	struct timespec unlocked_mtime;
};

/*
 * @begin_ns and @end_ns are on the history's own clock, which counts recorded
 * time and never jumps.  @from_ns and @to_ns are what the wall clock said.
 */
struct step {
	int64_t id, begin_ns, end_ns, from_ns, to_ns;
};

/* A reader sees the file as it is now until it closes it. */
void database_open(struct database *database, const char *path, bool writer);

/*
 * A writer calls this first.  It creates the schema, or brings an older one up to date
 * after keeping a copy of the file.  A large copy must leave @min_free_bytes.
 */
void database_upgrade(struct database *database, uint64_t min_free_bytes);

/* Where SQLite keeps the write-ahead log of an open file. */
const char *database_log_path(const struct database *database);

/* Whether a file that SQLite cannot read began as a history, and not as another program's. */
bool database_was_history(int fd);

/* Abandons any transaction.  Returns @error, which the caller frees. */
char *database_close(struct database *database);

void database_fail(struct database *database, const char *format, ...) PRINTF_LIKE(2, 3);

/* Integers for the parameters ?1, ?2 and so on. */
#define ARGUMENTS(...) (int64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((int64_t[]){ __VA_ARGS__ }))

/* Returns NULL after a failure, which SQLite's calls and database_next() all accept. */
sqlite3_stmt *database_prepare(struct database *database, const char *sql, const int64_t *arguments,
			       size_t count);

/* Moves to the next row; or finalizes the statement, and returns false. */
bool database_next(struct database *database, sqlite3_stmt *statement);

/* Runs a statement that gives no rows, and leaves it ready for new parameters. */
void database_run_again(struct database *database, sqlite3_stmt *statement);

/* Runs one statement, and returns the integer that it gives, or 0. */
int64_t database_run(struct database *database, const char *sql, const int64_t *arguments,
		     size_t count);

/* An older file lacks some. */
bool database_has_table(struct database *database, const char *name);

/* The size of the file, with its free pages; and the space that its disk has left for users. */
uint64_t database_file_bytes(struct database *database);
uint64_t database_disk_free_bytes(const struct database *database);

/* A value of the table "facts", which the caller frees, or NULL. */
char *database_fact(struct database *database, const char *name);
void database_set_fact(struct database *database, const char *name, const char *value);

/*
 * The steps of @tier that begin from @begin_ns to before @end_ns, in order, without any
 * whose times are impossible.  The caller frees them.
 */
struct step *database_steps(struct database *database, enum tier tier, int64_t begin_ns,
			    int64_t end_ns, size_t *count);

/* Where a tier begins and ends.  An empty one begins at INT64_MAX and ends at 0. */
int64_t database_tier_begin(struct database *database, enum tier tier);
int64_t database_tier_end(struct database *database, enum tier tier);

/* @data is from step_encode().  The id of @step is ignored. */
void database_insert_step(struct database *database, enum tier tier, struct step step,
			  struct step_data data);

/* Adds a step to @span.  Returns 0, an error of step_decode(), or -EIO with @error set. */
int database_add_step(struct database *database, const struct step *step, struct step_filter filter,
		      struct span *span);

/* The same for only its slow calls. */
int database_add_slow_calls(struct database *database, const struct step *step,
			    struct step_filter filter, struct span *span);

#endif
