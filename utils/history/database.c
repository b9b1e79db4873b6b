// SPDX-License-Identifier: GPL-2.0-or-later
#include "database.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "compress.h"
#include "copy.h"

#define APPLICATION_ID 0x57415452 /* "WATR" */
#define APPLICATION_ID_OFFSET 68
#define SCHEMA_VERSION 3
#define FOREIGN "this is not a wattr history"

static const char schema_1[] =
	"CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"
	"CREATE TABLE steps (id INTEGER PRIMARY KEY, tier INTEGER NOT NULL,"
	" begin_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,"
	" from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL, data BLOB NOT NULL);"
	"CREATE INDEX steps_in_order ON steps (tier, begin_ns, end_ns, from_ns, to_ns);";

static const char schema_2[] =
	"CREATE TABLE texts (key TEXT NOT NULL, value TEXT NOT NULL, text TEXT NOT NULL,"
	" used_ns INTEGER NOT NULL, UNIQUE (key, value));"
	"CREATE INDEX texts_by_use ON texts (used_ns);";

/* A file may stay in format 2 and still get these, since its older readers ignore them. */
static const char schema_3[] =
	"CREATE TABLE IF NOT EXISTS off_times (end_ns INTEGER PRIMARY KEY,"
	" begin_ns INTEGER NOT NULL, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL,"
	" off_ns INTEGER NOT NULL);"
	"CREATE TABLE IF NOT EXISTS tag_texts (tag INTEGER PRIMARY KEY, text_id INTEGER NOT NULL,"
	" used_ns INTEGER NOT NULL);"
	"CREATE INDEX IF NOT EXISTS tag_texts_by_use ON tag_texts (used_ns);"
	"CREATE TABLE IF NOT EXISTS shared_texts (id INTEGER PRIMARY KEY,"
	" text TEXT NOT NULL UNIQUE, used_ns INTEGER NOT NULL);";

/*
 * Older programs ignore this too, so it needs no new format and no copy.  The trigger also cleans
 * up after an older wattrd, whose new steps could otherwise inherit the calls of deleted ones.
 */
static const char schema_of_calls[] =
	"BEGIN IMMEDIATE;"
	"CREATE TABLE step_calls (step INTEGER PRIMARY KEY, slow BLOB, latency BLOB);"
	"CREATE TRIGGER IF NOT EXISTS calls_go_with_step AFTER DELETE ON steps"
	" BEGIN DELETE FROM step_calls WHERE step = old.id; END;"
	"COMMIT";

const char *const tier_names[NR_TIERS] = { "intervals", "minutes", "hours", "days" };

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
	database->damaged = result == SQLITE_NOTADB || result == SQLITE_CORRUPT;
	database->needs_log = result == SQLITE_READONLY || result == SQLITE_CANTOPEN;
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

	if (!database->error && database->sqlite)
		check_result(database,
			     sqlite3_prepare_v2(database->sqlite, sql, -1, &statement, NULL));
	for (size_t i = 0; statement && i < count; i++)
		sqlite3_bind_int64(statement, i + 1, arguments[i]);
	return statement;
}

bool database_next(struct database *database, sqlite3_stmt *statement)
{
	int result = database->error || !statement ? SQLITE_DONE : sqlite3_step(statement);

	if (result == SQLITE_ROW)
		return true;
	check_result(database, result);
	sqlite3_finalize(statement);
	return false;
}

void database_run_again(struct database *database, sqlite3_stmt *statement)
{
	if (!database->error)
		check_result(database, sqlite3_step(statement));
	sqlite3_reset(statement);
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

/* The version, or 0 for an empty file.  It only reads, so another program's file is unharmed. */
static int64_t identify_file(struct database *database)
{
	int64_t application = database_run(database, "PRAGMA application_id", NULL, 0);
	int64_t version = database_run(database, "PRAGMA user_version", NULL, 0);
	int64_t tables = database_run(database, "SELECT count(*) FROM sqlite_schema", NULL, 0);

	if (!application && !version && !tables)
		return 0;
	if (application != APPLICATION_ID || version < 1)
		database_fail(database, FOREIGN);
	else if (version > SCHEMA_VERSION)
		database_fail(
			database,
			"the history has schema version %lld, which is newer than %d; upgrade wattr",
			(long long)version, SCHEMA_VERSION);
	return version;
}

/* Older steps stay as they are, so an upgrade is one small transaction. */
static void change_schema(struct database *database, int version)
{
	char *sql =
		xasprintf("BEGIN IMMEDIATE; %s %s %s PRAGMA application_id = %d;"
			  "PRAGMA user_version = %d; COMMIT",
			  database->version < 1 ? schema_1 : "",
			  database->version < 2 ? schema_2 : "", schema_3, APPLICATION_ID, version);

	check_result(database, sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL));
	database->version = version;
	free(sql);
}

/* A copy that takes at most this part of the free space is made even on a nearly full disk. */
#define SMALL_COPY_PARTS 10

static bool has_room_for_copy(struct database *database, uint64_t min_free_bytes)
{
	uint64_t bytes = database_file_bytes(database);
	uint64_t free_bytes = database_disk_free_bytes(database);

	return bytes + min_free_bytes <= free_bytes || bytes <= free_bytes / SMALL_COPY_PARTS;
}

/* Without a copy, a file of format 2 stays in it: it only lacks compression, and loses nothing. */
static void upgrade_after_copy(struct database *database, uint64_t min_free_bytes)
{
	char *path = xasprintf("%s.v%d", sqlite3_db_filename(database->sqlite, "main"),
			       database->version);
	char *error =
		copy_history(database->sqlite, path, has_room_for_copy(database, min_free_bytes));

	if (!error) {
		message("%s: upgrading to format %d; %s is a copy for going back, which you may delete",
			database->path, SCHEMA_VERSION, path);
		change_schema(database, SCHEMA_VERSION);
	} else if (database->version == 2) {
		message("%s: %s; it stays in format 2, uncompressed, until a restart can make one",
			database->path, error);
		change_schema(database, 2);
	} else {
		database_fail(database, "its format must be upgraded, but wattrd %s", error);
		database->transient = true;
	}
	free(error);
	free(path);
}

void database_upgrade(struct database *database, uint64_t min_free_bytes)
{
	if (database->error)
		return;
	if (!database->version)
		change_schema(database, SCHEMA_VERSION);
	else if (database->version < SCHEMA_VERSION)
		upgrade_after_copy(database, min_free_bytes);
	if (!database_has_table(database, "step_calls") && !database->error)
		check_result(database,
			     sqlite3_exec(database->sqlite, schema_of_calls, NULL, NULL, NULL));
	database->has_calls = true;
}

static void prepare_to_write(struct database *database)
{
	database->version = identify_file(database);
	/* With a write-ahead log, a long report never blocks the writer. */
	database_run(database, "PRAGMA journal_mode = WAL", NULL, 0);
	database_run(database, "PRAGMA synchronous = NORMAL", NULL, 0);
	database_run(database, "PRAGMA wal_autocheckpoint = 64", NULL, 0);
	database_run(database, "PRAGMA journal_size_limit = 2000000", NULL, 0);
	/* Debian's default would write each expired step once more, as zeros. */
	database_run(database, "PRAGMA secure_delete = OFF", NULL, 0);
	/* A read creates the log's files now, since a reader may lack the right to create them. */
	database_run(database, "PRAGMA user_version", NULL, 0);
}

static void prepare_to_read(struct database *database)
{
	database_run(database, "BEGIN", NULL, 0);
	database->version = identify_file(database);
	if (!database->version)
		database_fail(database, "the file is empty");
	database->has_calls = database_has_table(database, "step_calls");
}

static void connect_to_file(struct database *database, int flags, const char *parameters)
{
	/* As a URI, with every byte escaped, no path has a special meaning such as ":memory:". */
	sqlite3_str *uri = sqlite3_str_new(NULL);
	char *text;

	sqlite3_str_appendall(uri, *database->path == '/' ? "file:" : "file:./");
	for (const char *at = database->path; *at; at++)
		sqlite3_str_appendf(uri, "%%%02x", (unsigned char)*at);
	sqlite3_str_appendall(uri, parameters);
	text = xcheck(sqlite3_str_finish(uri));
	check_result(database,
		     sqlite3_open_v2(text, &database->sqlite,
				     flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, NULL));
	sqlite3_free(text);
	if (!database->error)
		sqlite3_busy_timeout(database->sqlite, DATABASE_BUSY_MS);
	database_run(database, "PRAGMA cache_size = -512", NULL, 0);
}

const char *database_log_path(const struct database *database)
{
	return sqlite3_filename_wal(sqlite3_db_filename(database->sqlite, "main"));
}

/*
 * Whoever closes the file last removes its log, as a backup does after wattrd was killed.
 * SQLite then wants to make a new log even to read.  But without one the file is whole,
 * and nobody is writing it.
 */
static void reopen_without_log(struct database *database)
{
	const char *path = database->path;
	struct stat status;

	if (stat(path, &status) || !access(database_log_path(database), F_OK) || errno != ENOENT)
		return;
	free(database_close(database));
	*database = (struct database){ .path = path, .unlocked_mtime = status.st_mtim };
	connect_to_file(database, SQLITE_OPEN_READONLY, "?immutable=1");
	prepare_to_read(database);
}

void database_open(struct database *database, const char *path, bool writer)
{
	*database = (struct database){ .path = path };
	if (writer) {
		connect_to_file(database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "");
		prepare_to_write(database);
		return;
	}
	connect_to_file(database, SQLITE_OPEN_READONLY, "");
	prepare_to_read(database);
	if (database->needs_log && sqlite3_db_filename(database->sqlite, "main"))
		reopen_without_log(database);
}

bool database_was_history(int fd)
{
	static const char magic[] = "SQLite format 3";
	unsigned char header[APPLICATION_ID_OFFSET + sizeof(uint32_t)];
	ssize_t size = pread(fd, header, sizeof(header), 0);
	uint32_t application = htobe32(APPLICATION_ID);

	if (size <= 0 || memcmp(header, magic, MIN((size_t)size, sizeof(magic))))
		return false;
	return (size_t)size < sizeof(header) ||
	       !memcmp(header + APPLICATION_ID_OFFSET, &application, sizeof(application));
}

char *database_close(struct database *database)
{
	struct stat status;
	char *error;

	if (database->unlocked_mtime.tv_sec && !stat(database->path, &status) &&
	    memcmp(&status.st_mtim, &database->unlocked_mtime, sizeof(status.st_mtim)))
		database_fail(database, "the file changed while it was read; try again");
	error = database->error;
	sqlite3_close(database->sqlite);
	free(database->damaged_steps);
	*database = (struct database){ .path = database->path };
	return error;
}

bool database_has_table(struct database *database, const char *name)
{
	sqlite3_stmt *statement =
		database_prepare(database, "SELECT 1 FROM sqlite_schema WHERE name = ?1", NULL, 0);
	bool found = false;

	sqlite3_bind_text(statement, 1, name, -1, SQLITE_STATIC);
	while (database_next(database, statement))
		found = true;
	return found;
}

uint64_t database_file_bytes(struct database *database)
{
	return database_run(database, "PRAGMA page_count", NULL, 0) *
	       database_run(database, "PRAGMA page_size", NULL, 0);
}

uint64_t database_disk_free_bytes(const struct database *database)
{
	struct statvfs disk;

	/* A file system with no limit of its own, such as ramfs, has no blocks. */
	if (statvfs(database->path, &disk) || !disk.f_blocks)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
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
		"INSERT INTO facts VALUES (?1, ?2)"
		" ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE value IS NOT ?2",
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

		if (step.begin_ns >= 0 && step.end_ns > step.begin_ns && step.from_ns >= 0 &&
		    step.to_ns >= step.from_ns)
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

static void bind_part(sqlite3_stmt *statement, int index, struct step_data part)
{
	if (!part.size)
		return;
	part = compress_step(part);
	sqlite3_bind_blob64(statement, index, part.bytes, part.size, SQLITE_TRANSIENT);
	free(part.bytes);
}

/* For the step that was inserted last. */
static void insert_calls(struct database *database, struct step_data data)
{
	sqlite3_stmt *statement = database_prepare(
		database, "REPLACE INTO step_calls VALUES (last_insert_rowid(), ?1, ?2)", NULL, 0);

	bind_part(statement, 1, step_slow_part(data));
	bind_part(statement, 2, step_latency_part(data));
	database_next(database, statement);
}

void database_insert_step(struct database *database, enum tier tier, struct step step,
			  struct step_data data)
{
	sqlite3_stmt *statement = database_prepare(
		database, "INSERT INTO steps VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)",
		ARGUMENTS(tier, step.begin_ns, step.end_ns, step.from_ns, step.to_ns));
	struct step_data stored = database->version >= 3 ? compress_step(data) : data;

	sqlite3_bind_blob64(statement, 6, stored.bytes, stored.size, SQLITE_STATIC);
	database_next(database, statement);
	if (stored.bytes != data.bytes)
		free(stored.bytes);
	if (data.latency_size || data.slow_size)
		insert_calls(database, data);
}

/* Reads a column of "step_calls".  Returns 0, with no bytes if there are none; or -EBADMSG. */
static int read_part(struct database *database, const struct step *step, const char *sql,
		     struct step_data *part)
{
	sqlite3_stmt *statement;
	int result, err = 0;

	*part = (struct step_data){};
	if (!database->has_calls)
		return 0;
	statement = database_prepare(database, sql, ARGUMENTS(step->id));
	result = database->error ? SQLITE_DONE : sqlite3_step(statement);
	if (result == SQLITE_ROW && sqlite3_column_type(statement, 0) != SQLITE_NULL) {
		const void *bytes = sqlite3_column_blob(statement, 0);

		*part = compress_unpack(bytes, bytes ? sqlite3_column_bytes(statement, 0) : 0);
		err = part->bytes ? 0 : -EBADMSG;
	} else if (result == SQLITE_CORRUPT) {
		err = -EBADMSG;
	} else if (result != SQLITE_ROW) {
		check_result(database, result);
	}
	sqlite3_finalize(statement);
	return err;
}

int database_add_slow_calls(struct database *database, const struct step *step,
			    struct step_filter filter, struct span *span)
{
	bool lacked_levels = span->lacks_levels;
	struct step_data part;
	int err = read_part(database, step, "SELECT slow FROM step_calls WHERE step = ?1", &part);

	filter.parts = SPAN_WHOLE_HOST;
	if (part.bytes)
		err = step_decode_checked(part.bytes, part.size, filter, span);
	free(part.bytes);
	span->lacks_levels = lacked_levels;
	return database->error ? -EIO : err;
}

static int add_rows(struct database *database, const struct step *step, struct step_filter filter,
		    struct span *span)
{
	sqlite3_stmt *statement = database_prepare(database, "SELECT data FROM steps WHERE id = ?1",
						   ARGUMENTS(step->id));
	int result = database->error ? SQLITE_DONE : sqlite3_step(statement);
	int err = -EBADMSG;

	if (result == SQLITE_ROW) {
		const void *bytes = sqlite3_column_blob(statement, 0);

		if (bytes)
			err = compress_decode(bytes, sqlite3_column_bytes(statement, 0), filter,
					      span);
		else if (sqlite3_errcode(database->sqlite) == SQLITE_NOMEM)
			xcheck(NULL);
	} else if (result != SQLITE_CORRUPT) {
		/* A corrupt page in this step's data leaves the other steps readable. */
		check_result(database, result);
	}
	sqlite3_finalize(statement);
	if (!err)
		span_widen(span, step->from_ns, step->to_ns);
	return database->error ? -EIO : err;
}

/* Percentiles that lacked a step would be wrong, but a list of slow calls never has them all. */
int database_add_step(struct database *database, const struct step *step, struct step_filter filter,
		      struct span *span)
{
	int err = 0;

	if (filter.parts & SPAN_LATENCY)
		err = read_part(database, step, "SELECT latency FROM step_calls WHERE step = ?1",
				&filter.latency);
	if (!err)
		err = add_rows(database, step, filter, span);
	free(filter.latency.bytes);
	if (!err && filter.parts & SPAN_SLOW_CALLS)
		database_add_slow_calls(database, step, (struct step_filter){}, span);
	return database->error ? -EIO : err;
}
