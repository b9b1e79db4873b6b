/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables in ClickHouse.  Documentation/fleet.rst says what they hold. */
#ifndef WATTR_FLEET_SCHEMA_H
#define WATTR_FLEET_SCHEMA_H

#include "client.h"
#include "database.h"

/* Raised when an earlier release would misread the tables.  A new column does not raise it. */
#define TABLES_VERSION 1

/* In the order of sending.  A step counts once it is in "steps", so that comes last. */
enum table {
	TABLE_NAMES,
	TABLE_USAGE,
	TABLE_CAUSES,
	TABLE_SLOW_CALLS,
	TABLE_STEPS,
	TABLE_EXPIRED,
	NR_TABLES
};

extern const char *const schema_table_names[NR_TABLES];

/* The keys that a cgroup gives.  Each is a column of the tables that hold work. */
#define SCHEMA_NR_CGROUP_KEYS 6
extern const char *const schema_cgroup_keys[SCHEMA_NR_CGROUP_KEYS];

/* A slow call has so many arrays of numbers for its causes. */
#define SCHEMA_CAUSE_NUMBERS 5

/* In "lost_keys", for any key that is not listed. */
#define SCHEMA_ANY_KEY "*"

/* Writes "INSERT INTO wattr.TABLE (COLUMNS)". */
void schema_write_insert(FILE *out, enum table table);

/* Fails @client if the tables are missing, or are of a later release. */
void schema_check_version(struct client *client);

struct schema_options {
	const char *cluster; /* NULL for one server */
	bool replicated;
};

/* Prints the statements that make the tables on one server. */
void schema_print(FILE *out, const struct schema_options *options);

/* Runs them, and adds the columns that the tables of an earlier release lack. */
void schema_create(struct client *client, const struct schema_options *options);

/*
 * Drops this server's partitions whose whole day is more than @keep_ns before @now_ns, and
 * returns how many.  @keep_ns is by tier.
 */
size_t schema_expire(struct client *client, const int64_t keep_ns[NR_TIERS], int64_t now_ns);

#endif
