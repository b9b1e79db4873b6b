// SPDX-License-Identifier: GPL-2.0-or-later
/* Retention.  ClickHouse 18 has no TTL, and dropping a partition rewrites nothing. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "duration.h"
#include "schema.h"

struct partitions {
	char **ids;
	size_t count;
};

static void read_partition(struct line *line, void *context)
{
	struct partitions *partitions = context;

	*XAPPEND(partitions->ids, partitions->count) = xstrdup(line_text(line));
}

/* A partition's id is TIER-YYYYMMDD, or for names only the date. */
static size_t drop_partitions(struct client *client, enum table table, const char *suffix,
			      enum tier tier, time_t before)
{
	struct partitions partitions = {};
	char prefix[8] = "", day[16];
	struct sql sql;
	struct tm date;

	if (table != TABLE_NAMES)
		snprintf(prefix, sizeof(prefix), "%d-", tier);
	strftime(day, sizeof(day), "%Y%m%d", gmtime_r(&before, &date));
	fprintf(sql_begin(&sql),
		"SELECT DISTINCT partition_id FROM system.parts WHERE database = 'wattr' AND active"
		" AND table = '%s%s' AND partition_id > '%s' AND partition_id < '%s%s'",
		schema_table_names[table], suffix, prefix, prefix, day);
	client_select(client, &sql, read_partition, &partitions);
	for (size_t i = 0; i < partitions.count; i++) {
		fprintf(sql_begin(&sql), "ALTER TABLE wattr.%s%s DROP PARTITION ID ",
			schema_table_names[table], suffix);
		sql_write_text(sql.out, partitions.ids[i]);
		client_run(client, &sql);
		free(partitions.ids[i]);
	}
	free(partitions.ids);
	return partitions.count;
}

static time_t first_day_kept(int64_t keep_ns, int64_t now_ns)
{
	return MAX(now_ns - keep_ns, 0) / NS_PER_DAY * (NS_PER_DAY / NS_PER_SECOND);
}

size_t schema_expire(struct client *client, const int64_t keep_ns[NR_TIERS], int64_t now_ns)
{
	int64_t longest_ns = 0;
	const char *suffix;
	size_t count = 0;
	struct sql sql;

	schema_check_version(client);
	fputs("SELECT count() FROM system.tables WHERE database = 'wattr' AND name = 'steps_local'",
	      sql_begin(&sql));
	suffix = client_count(client, &sql) ? "_local" : "";
	for (int tier = TIER_MINUTES; tier < NR_TIERS; tier++) {
		time_t before = first_day_kept(keep_ns[tier], now_ns);

		/* A host that keeps more than the fleet would otherwise send it all again. */
		fprintf(sql_begin(&sql), "INSERT INTO wattr.expired%s VALUES (%d, %" PRId64 ")",
			suffix, tier, (int64_t)before);
		client_run(client, &sql);
		/* "steps" goes first, so that a step never counts without its rows. */
		for (int table = TABLE_STEPS; table > TABLE_NAMES; table--)
			count += drop_partitions(client, table, suffix, tier, before);
		longest_ns = MAX(longest_ns, keep_ns[tier]);
	}
	return count + drop_partitions(client, TABLE_NAMES, suffix, TIER_DAYS,
				       first_day_kept(longest_ns, now_ns));
}
