// SPDX-License-Identifier: GPL-2.0-or-later
#include "database.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "step.h"

#define APPLICATION_ID 0x57415452 /* "WATR" */
#define SCHEMA_VERSION 1
#define BUSY_MS 2000
#define FOREIGN "this is not a wattr history"

static const char schema[] =
	"BEGIN IMMEDIATE;"
	"CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"
	"CREATE TABLE steps (id INTEGER PRIMARY KEY, tier INTEGER NOT NULL,"
	" begin_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,"
	" from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL, data BLOB NOT NULL);"
	"CREATE INDEX steps_in_order ON steps (tier, begin_ns, end_ns, from_ns, to_ns);"
	"PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT";

void database_fail(struct database *database, const char *format, ...)
{
	char cause[512];
	va_list arguments;

	if (database->error)
		return;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	database->error = xasprintf("%s: %s", database->path, cause);
}

static void check_result(struct database *database, int result)
{
	int cause = sqlite3_system_errno(database->sqlite);

	if (result == SQLITE_OK || result == SQLITE_DONE || database->error)
		return;
	database->transient = result == SQLITE_FULL || result == SQLITE_IOERR ||
			      result == SQLITE_BUSY ||
			      (result == SQLITE_CANTOPEN && (cause == ENOSPC || cause == EDQUOT));
	if (result == SQLITE_NOTADB)
		database_fail(database, FOREIGN);
	else if (result == SQLITE_CORRUPT)
		database_fail(database, "the history is truncated or damaged");
	else if (cause && (result == SQLITE_CANTOPEN || result == SQLITE_IOERR))
		database_fail(database, "%s", strerror(cause));
	else
		database_fail(database, "%s", sqlite3_errmsg(database->sqlite));
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql, const int64_t *arguments,
			       size_t count)
{
	sqlite3_stmt *statement = NULL;

	if (!database->error)
		check_result(database,
			     sqlite3_prepare_v2(database->sqlite, sql, -1, &statement, NULL));
	for (size_t i = 0; statement && i < count; i++)
		sqlite3_bind_int64(statement, i + 1, arguments[i]);
	return statement;
}

bool database_next(struct database *database, sqlite3_stmt *statement)
{
	int result = database->error ? SQLITE_DONE : sqlite3_step(statement);

	if (result == SQLITE_ROW)
		return true;
	check_result(database, result);
	sqlite3_finalize(statement);
	return false;
}

int64_t database_run(struct database *database, const char *sql, const int64_t *arguments,
		     size_t count)
{
	sqlite3_stmt *statement = database_prepare(database, sql, arguments, count);
	int64_t result = 0;

	while (database_next(database, statement))
		result = sqlite3_column_int64(statement, 0);
	return result;
}

/* Returns whether the file is empty.  It only reads, so another program's file is unharmed. */
static bool identify_file(struct database *database)
{
	int64_t application = database_run(database, "PRAGMA application_id", NULL, 0);
	int64_t version = database_run(database, "PRAGMA user_version", NULL, 0);
	int64_t tables = database_run(database, "SELECT count(*) FROM sqlite_schema", NULL, 0);

	if (!application && !version && !tables)
		return true;
	if (application != APPLICATION_ID || version < 1)
		database_fail(database, FOREIGN);
	else if (version > SCHEMA_VERSION)
		database_fail(
			database,
			"the history has schema version %lld, which is newer than %d; upgrade wattr",
			(long long)version, SCHEMA_VERSION);
	return false;
}

static void prepare_to_write(struct database *database)
{
	bool empty = identify_file(database);

	/* With a write-ahead log, a long report never blocks the writer. */
	database_run(database, "PRAGMA journal_mode = WAL", NULL, 0);
	database_run(database, "PRAGMA synchronous = NORMAL", NULL, 0);
	database_run(database, "PRAGMA wal_autocheckpoint = 64", NULL, 0);
	database_run(database, "PRAGMA journal_size_limit = 2000000", NULL, 0);
	/* Debian's default would write each expired step once more, as zeros. */
	database_run(database, "PRAGMA secure_delete = OFF", NULL, 0);
	/* A read creates the log's files now, since a reader may lack the right to create them. */
	database_run(database, "PRAGMA user_version", NULL, 0);
	if (empty && !database->error) {
		char *sql = xasprintf(schema, APPLICATION_ID, SCHEMA_VERSION);

		check_result(database, sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL));
		free(sql);
	}
}

void database_open(struct database *database, const char *path, bool writer)
{
	/* SQLite gives "file:..." and ":memory:" meanings of their own. */
	char *plain = xasprintf("%s%s", *path == '/' ? "" : "./", path);
	int flags = writer ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;

	*database = (struct database){ .path = path };
	check_result(database,
		     sqlite3_open_v2(plain, &database->sqlite, flags | SQLITE_OPEN_NOMUTEX, NULL));
	free(plain);
	if (database->error)
		return;
	sqlite3_busy_timeout(database->sqlite, BUSY_MS);
	database_run(database, "PRAGMA cache_size = -512", NULL, 0);
	if (writer) {
		prepare_to_write(database);
		return;
	}
	database_run(database, "BEGIN", NULL, 0);
	if (identify_file(database))
		database_fail(database, "the file is empty");
}

char *database_close(struct database *database)
{
	char *error = database->error;

	sqlite3_close(database->sqlite);
	database->sqlite = NULL;
	database->error = NULL;
	return error;
}

char *database_fact(struct database *database, const char *name)
{
	sqlite3_stmt *statement = database_prepare(
		database, "SELECT value FROM facts WHERE name = ?1 AND value NOT NULL", NULL, 0);
	char *value = NULL;

	sqlite3_bind_text(statement, 1, name, -1, SQLITE_STATIC);
	while (database_next(database, statement))
		if (!value)
			value = xstrdup(xcheck((void *)sqlite3_column_text(statement, 0)));
	return value;
}

void database_set_fact(struct database *database, const char *name, const char *value)
{
	sqlite3_stmt *statement = database_prepare(
		database,
		"INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value IS NOT ?2",
		NULL, 0);

	sqlite3_bind_text(statement, 1, name, -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 2, value, -1, SQLITE_STATIC);
	database_next(database, statement);
}

struct step *database_steps(struct database *database, enum tier tier, int64_t begin_ns,
			    int64_t end_ns, size_t *count)
{
	sqlite3_stmt *statement = database_prepare(
		database,
		"SELECT id, begin_ns, end_ns, from_ns, to_ns FROM steps"
		" WHERE tier = ?1 AND begin_ns >= ?2 AND begin_ns < ?3 ORDER BY begin_ns",
		ARGUMENTS(tier, begin_ns, end_ns));
	struct step *steps = NULL;

	*count = 0;
	while (database_next(database, statement)) {
		struct step step = {
			sqlite3_column_int64(statement, 0), sqlite3_column_int64(statement, 1),
			sqlite3_column_int64(statement, 2), sqlite3_column_int64(statement, 3),
			sqlite3_column_int64(statement, 4),
		};

		if (step.begin_ns < 0 || step.end_ns <= step.begin_ns || step.from_ns < 0 ||
		    step.to_ns < step.from_ns)
			database_fail(database,
				      "the history is damaged: a step ends before it begins");
		else
			*XAPPEND(steps, *count) = step;
	}
	return steps;
}

int64_t database_tier_begin(struct database *database, enum tier tier)
{
	return database_run(database, "SELECT ifnull(min(begin_ns), ?2) FROM steps WHERE tier = ?1",
			    ARGUMENTS(tier, INT64_MAX));
}

int64_t database_tier_end(struct database *database, enum tier tier)
{
	return database_run(
		database, "SELECT end_ns FROM steps WHERE tier = ?1 ORDER BY begin_ns DESC LIMIT 1",
		ARGUMENTS(tier));
}

int database_add_step(struct database *database, const struct step *step, enum span_parts parts,
		      struct span *span)
{
	sqlite3_stmt *statement = database_prepare(database, "SELECT data FROM steps WHERE id = ?1",
						   ARGUMENTS(step->id));
	int err = -EBADMSG;

	while (database_next(database, statement)) {
		const void *bytes = sqlite3_column_blob(statement, 0);

		err = step_decode(bytes, bytes ? sqlite3_column_bytes(statement, 0) : 0, parts,
				  span);
	}
	span_widen(span, step->from_ns, step->to_ns);
	return database->error ? -EIO : err;
}
