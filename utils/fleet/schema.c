// SPDX-License-Identifier: GPL-2.0-or-later
#include "schema.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LOCAL "_local"

const char *const schema_table_names[NR_TABLES] = {
	"names", "usage", "causes", "slow_calls", "steps", "expired",
};

const char *const schema_cgroup_keys[SCHEMA_NR_CGROUP_KEYS] = {
	"namespace", "pod", "container_name", "unit", "container", "cgroup",
};

#define BY_TIER_AND_DAY "(tier, toYYYYMMDD(hour, 'UTC'))"
#define WORK_KEY "hour, host, tag, uid, flags, named_cgroup"

/* A key is a row's whole identity, so only its own twin ever replaces it. */
static const struct {
	const char *partition, *key, *version;
} layouts[NR_TABLES] = {
	[TABLE_NAMES] = { "day", "tag", "weight" },
	[TABLE_USAGE] = { BY_TIER_AND_DAY, WORK_KEY ", step" },
	[TABLE_CAUSES] = { BY_TIER_AND_DAY, WORK_KEY ", cause, culprit_tag, culprit_uid, "
						     "culprit_flags, culprit_cgroup, step" },
	[TABLE_SLOW_CALLS] = { BY_TIER_AND_DAY, "hour, host, ended_at_ns, duration_ns, tag" },
	[TABLE_STEPS] = { BY_TIER_AND_DAY, "host, hour, step" },
	[TABLE_EXPIRED] = { "tier", "tier", "before" },
};

/* "NAME TYPE" for each column, in the order in which batch.c writes them. */
struct columns {
	char **at;
	size_t count;
};

static void add_column(struct columns *columns, const char *name, const char *type)
{
	*XAPPEND(columns->at, columns->count) = xasprintf("%s %s", name, type);
}

/* @names has a blank between each two. */
static void add_columns(struct columns *columns, const char *names, const char *type)
{
	char *copy = xstrdup(names), *rest = copy;

	while (rest)
		add_column(columns, strsep(&rest, " "), type);
	free(copy);
}

static void add_step_columns(struct columns *columns)
{
	add_column(columns, "host", "String");
	add_column(columns, "tier", "UInt8");
	add_columns(columns, "time hour", "DateTime");
	add_column(columns, "step", "UInt64");
}

static void add_work_columns(struct columns *columns)
{
	add_step_columns(columns);
	add_column(columns, "tag", "UInt64");
	add_column(columns, "uid", "UInt32");
	add_column(columns, "flags", "UInt8");
	add_column(columns, "named_cgroup", "String");
	for (int i = 0; i < SCHEMA_NR_CGROUP_KEYS; i++)
		add_column(columns, schema_cgroup_keys[i], "String");
}

static void list_steps(struct columns *columns)
{
	add_step_columns(columns);
	add_columns(
		columns,
		"from_ns to_ns begin_ns end_ns nr_rows nr_causes nr_timed nr_slow_calls largest",
		"UInt64");
	add_column(columns, "damaged", "UInt8");
	add_column(columns, "lost_keys", "Array(String)");
	add_columns(columns, "off_from_ns off_to_ns off_for_ns", "Array(UInt64)");
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		add_column(columns, span_energy_keys[i], "UInt64");
	for (size_t i = 0; i < nr_step_figures; i++)
		add_column(columns, wattr_figure_describe(step_figures[i])->key, "UInt64");
}

static void list_usage(struct columns *columns)
{
	add_work_columns(columns);
	add_column(columns, "latency_first", "UInt16");
	add_column(columns, "latency_calls", "Array(UInt64)");
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		add_column(columns, wattr_counter_describe(counter)->key, "UInt64");
}

static void list_causes(struct columns *columns)
{
	add_work_columns(columns);
	add_column(columns, "cause", "UInt32");
	add_columns(columns, "ns culprit_tag", "UInt64");
	add_column(columns, "culprit_uid", "UInt32");
	add_column(columns, "culprit_flags", "UInt8");
	add_column(columns, "culprit_cgroup", "String");
}

static void list_slow_calls(struct columns *columns)
{
	add_work_columns(columns);
	add_column(columns, "id", "String");
	add_columns(
		columns,
		"ended_at_ns duration_ns cpu_ns runqueue_ns blocked_ns throttled_ns io_wait_ns paused_ns call_flags",
		"UInt64");
	add_columns(columns, "cause_kinds cause_ns culprit_tags culprit_uids culprit_flags",
		    "Array(UInt64)");
	add_column(columns, "culprit_cgroups", "Array(String)");
}

static void list_names(struct columns *columns)
{
	add_column(columns, "host", "String");
	add_column(columns, "day", "Date");
	add_columns(columns, "tag root weight", "UInt64");
	add_columns(columns, "label_keys label_values label_texts", "Array(String)");
}

static void list_expired(struct columns *columns)
{
	add_column(columns, "tier", "UInt8");
	add_column(columns, "before", "DateTime");
}

static struct columns list_columns(enum table table)
{
	static void (*const listers[NR_TABLES])(struct columns *) = {
		list_names, list_usage, list_causes, list_slow_calls, list_steps, list_expired,
	};
	struct columns columns = {};

	listers[table](&columns);
	return columns;
}

static void free_columns(struct columns *columns)
{
	while (columns->count)
		free(columns->at[--columns->count]);
	free(columns->at);
}

void schema_write_insert(FILE *out, enum table table)
{
	struct columns columns = list_columns(table);

	fprintf(out, "INSERT INTO wattr.%s (", schema_table_names[table]);
	for (size_t i = 0; i < columns.count; i++)
		fprintf(out, "%s%.*s", i ? "," : "", (int)strcspn(columns.at[i], " "),
			columns.at[i]);
	putc(')', out);
	free_columns(&columns);
}

/* Statements go to @client, or else are printed to @out. */
struct maker {
	const struct schema_options *options;
	const char *local; /* what follows the name of a table that holds data */
	struct client *client;
	FILE *out;
};

static void make(const struct maker *maker, struct sql *sql)
{
	if (maker->client) {
		client_run(maker->client, sql);
		return;
	}
	xclose_memstream(sql->out);
	fprintf(maker->out, "%s;\n\n", sql->text);
	free(sql->text);
}

static void write_heading(FILE *out, const char *name, const char *suffix, enum table table)
{
	struct columns columns = list_columns(table);

	fprintf(out, "CREATE TABLE IF NOT EXISTS wattr.%s%s (", name, suffix);
	for (size_t i = 0; i < columns.count; i++)
		fprintf(out, "%s\n    %s", i ? "," : "", columns.at[i]);
	fputs("\n) ENGINE = ", out);
	free_columns(&columns);
}

/* All of a host is on one shard, so that a step which is sent twice meets its twin. */
static void make_distributed(const struct maker *maker, const char *name, enum table table)
{
	struct sql sql;
	FILE *out;

	if (!maker->options->cluster)
		return;
	out = sql_begin(&sql);
	write_heading(out, name, "", table);
	fputs("Distributed(", out);
	sql_write_text(out, maker->options->cluster);
	fprintf(out, ", wattr, %s" LOCAL ", %s)", name,
		table == TABLE_EXPIRED ? "tier" : "cityHash64(host)");
	make(maker, &sql);
}

static void make_table(const struct maker *maker, enum table table)
{
	const char *name = schema_table_names[table], *version = layouts[table].version;
	struct sql sql;
	FILE *out = sql_begin(&sql);

	write_heading(out, name, maker->local, table);
	if (maker->options->replicated)
		fprintf(out,
			"ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/wattr/%s', '{replica}'%s",
			name, version ? ", " : "");
	else
		fputs("ReplacingMergeTree(", out);
	fprintf(out, "%s)\nPARTITION BY %s\nORDER BY (%s)", version ?: "", layouts[table].partition,
		layouts[table].key);
	/* About one host's step, so that a few tags' histograms can be read without all the others. */
	if (table == TABLE_USAGE)
		fputs("\nSETTINGS index_granularity = 1024", out);
	make(maker, &sql);
	make_distributed(maker, name, table);
}

/* The rows of one tier, without twins, and without those of a step that did not all arrive. */
static void make_tier_view(const struct maker *maker, enum tier tier)
{
	struct sql sql;

	fprintf(sql_begin(&sql),
		"CREATE VIEW IF NOT EXISTS wattr.%s%s AS\n"
		"SELECT * FROM wattr.usage%s FINAL\n"
		"WHERE tier = %d AND step IN (\n"
		"    SELECT argMax(step, to_ns) FROM wattr.steps%s WHERE tier = %d GROUP BY host, from_ns)",
		tier_names[tier], maker->local, maker->local, tier, maker->local, tier);
	make(maker, &sql);
	make_distributed(maker, tier_names[tier], TABLE_USAGE);
}

/* One row for each tag.  Labels that continue another host's tag are followed by that tag's. */
static void make_labels_view(const struct maker *maker)
{
	struct sql sql;

	fputs("CREATE VIEW IF NOT EXISTS wattr.labels AS\n"
	      "SELECT tag, arrayConcat(own_keys, up_keys) AS label_keys,\n"
	      "    arrayConcat(own_values, up_values) AS label_values,\n"
	      "    arrayFirst(t -> t != '', arrayConcat(own_texts, up_texts)) AS label_text\n"
	      "FROM (\n"
	      "    SELECT tag, argMax(root, weight) AS up, argMax(label_keys, weight) AS own_keys,\n"
	      "        argMax(label_values, weight) AS own_values, argMax(label_texts, weight) AS own_texts\n"
	      "    FROM wattr.names GROUP BY tag\n"
	      ") AS own ANY LEFT JOIN (\n"
	      "    SELECT tag AS up, argMax(label_keys, weight) AS up_keys,\n"
	      "        argMax(label_values, weight) AS up_values, argMax(label_texts, weight) AS up_texts\n"
	      "    FROM wattr.names WHERE tag GLOBAL IN (SELECT root FROM wattr.names) GROUP BY tag\n"
	      ") AS above USING up",
	      sql_begin(&sql));
	make(maker, &sql);
}

static struct maker new_maker(const struct schema_options *options)
{
	return (struct maker){ options, options->cluster ? LOCAL : "" };
}

static void make_database(const struct maker *maker)
{
	struct sql sql;

	fputs("CREATE DATABASE IF NOT EXISTS wattr", sql_begin(&sql));
	make(maker, &sql);
	fprintf(sql_begin(&sql), "CREATE VIEW IF NOT EXISTS wattr.version AS SELECT %d AS version",
		TABLES_VERSION);
	make(maker, &sql);
}

void schema_check_version(struct client *client)
{
	uint64_t version;
	struct sql sql;

	fputs("SELECT version FROM wattr.version", sql_begin(&sql));
	version = client_count(client, &sql);
	if (version > TABLES_VERSION && !client->error)
		client->error = xasprintf("%s: the tables have version %" PRIu64
					  ", which is newer than %d; upgrade wattr",
					  client->url, version, TABLES_VERSION);
}

static void make_tables(const struct maker *maker)
{
	for (int table = 0; table < NR_TABLES; table++)
		make_table(maker, table);
}

static void make_views(const struct maker *maker)
{
	for (int tier = TIER_MINUTES; tier < NR_TIERS; tier++)
		make_tier_view(maker, tier);
	make_labels_view(maker);
}

void schema_print(FILE *out, const struct schema_options *options)
{
	struct maker maker = new_maker(options);

	maker.out = out;
	make_database(&maker);
	make_tables(&maker);
	make_views(&maker);
}

static void read_column(struct line *line, void *columns)
{
	add_column(columns, line_text(line), "");
}

/* Returns whether any was missing. */
static bool add_missing_columns(struct client *client, enum table table, const char *suffix)
{
	struct columns wanted = list_columns(table), present = {};
	bool added = false;
	struct sql sql;

	fprintf(sql_begin(&sql),
		"SELECT name FROM system.columns WHERE database = 'wattr' AND table = '%s%s'",
		schema_table_names[table], suffix);
	client_select(client, &sql, read_column, &present);
	for (size_t i = 0; i < wanted.count; i++) {
		bool is_present = false;

		for (size_t n = 0; n < present.count; n++)
			is_present |= !strncmp(wanted.at[i], present.at[n], strlen(present.at[n]));
		if (is_present)
			continue;
		fprintf(sql_begin(&sql), "ALTER TABLE wattr.%s%s ADD COLUMN %s",
			schema_table_names[table], suffix, wanted.at[i]);
		client_run(client, &sql);
		added = true;
	}
	free_columns(&wanted);
	free_columns(&present);
	return added;
}

/* A view keeps the columns that it was made with.  It holds no data. */
static void drop_tier_views(struct client *client, const char *suffix)
{
	struct sql sql;

	for (int tier = TIER_MINUTES; tier < NR_TIERS; tier++) {
		fprintf(sql_begin(&sql), "DROP TABLE IF EXISTS wattr.%s%s", tier_names[tier],
			suffix);
		client_run(client, &sql);
	}
}

/* Otherwise "IF NOT EXISTS" would keep tables of another kind, and seem to succeed. */
static void refuse_other_kind(struct client *client, const char *table, const char *engine,
			      bool is_wanted, const char *option)
{
	struct sql sql;

	fprintf(sql_begin(&sql),
		"SELECT count() FROM system.tables WHERE database = 'wattr' AND name = '%s'"
		" AND engine %sLIKE '%s%%'",
		table, is_wanted ? "NOT " : "", engine);
	if (client_count(client, &sql) && !client->error)
		client->error = xasprintf("%s: the tables there were made %s %s", client->url,
					  is_wanted ? "without" : "with", option);
}

void schema_create(struct client *client, const struct schema_options *options)
{
	struct maker maker = new_maker(options);
	bool added = false;

	maker.client = client;
	make_database(&maker);
	schema_check_version(client);
	refuse_other_kind(client, "steps", "Distributed", options->cluster, "--cluster");
	refuse_other_kind(client, "steps" LOCAL, "Replicated", options->replicated, "--replicated");
	make_tables(&maker);
	for (int table = 0; table < NR_TABLES; table++) {
		added |= add_missing_columns(client, table, maker.local);
		if (options->cluster)
			added |= add_missing_columns(client, table, "");
	}
	if (added)
		drop_tier_views(client, "");
	if (added && options->cluster)
		drop_tier_views(client, LOCAL);
	make_views(&maker);
}
