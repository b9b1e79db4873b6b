// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The engine's group-by.  For each group it gives the sums, and the work of the busiest member.
 * The span gets that work with the whole group's counters, so libwattr's own roll-up then names
 * the groups, as it does for one host.
 *
 * A row is "doubtful" if it is an "other" row that lacks one of the query's keys.  Such rows say
 * which groups are partial, so they are kept apart, and are fetched whatever their rank.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "private.h"
#include "too-large.h"

/* These are fetched beside the top groups, since the engine rounds, and breaks ties its own way. */
#define SPARE_GROUPS 100
/* With more doubtful groups than this, every group is marked as partial. */
#define MOST_DOUBTFUL 20000
/*
 * Histograms cost far more to add up than counters do.  Among more rows than this, only the top
 * groups get theirs, if each of those has fewer tags than the next number.
 */
#define MOST_TIMED_ROWS 200000
#define MOST_TAGS 1000

/* A sum in two parts, neither of which can overflow: of its terms' upper 32 bits, and lower. */
struct halves {
	uint64_t upper, lower;
};

struct grouping {
	struct fleet *fleet;
	struct sum *sum;
	const struct selection *selection;
	const struct wattr_query *query;
	struct keys keys;
	bool by_tag, has_host, has_uid, has_cgroup;
	/* The sums: each counter of the one range, or one counter of each of two. */
	size_t nr_sums;

	/* What the lines so far have had. */
	struct halves sums[WATTR_MAX_COUNTERS];
	size_t nr_doubtful;
	struct id_set groups, top_tags;
	bool has_many_tags;
};

/* What one query reads. */
struct reading {
	struct grouping *grouping;
	bool only_other;
	struct span *timed; /* if not NULL, it reads the histograms of this range, and no counter */
	size_t range;
	bool only_top;
};

/* With no keys, libwattr leaves each row by itself. */
static bool groups_by(const struct wattr_query *query, const char *key)
{
	const char *used;

	for (size_t i = 0; (used = wattr_query_key(query, i)); i++)
		if (!strcmp(used, key))
			return true;
	return !wattr_query_key(query, 0);
}

static bool uses_key(const struct wattr_query *query, const char *key)
{
	return groups_by(query, key) || step_find_key(query, key) >= 0;
}

static size_t range_of(const struct grouping *grouping, size_t sum)
{
	return grouping->sum->nr_ranges > 1 ? sum : 0;
}

static unsigned int counter_of(const struct grouping *grouping, size_t sum)
{
	return grouping->sum->nr_ranges > 1 ? grouping->sum->needs.counter : sum;
}

static void write_sum_of_column(FILE *out, const struct grouping *grouping, size_t sum)
{
	const struct wattr_quantity *counter = wattr_counter_describe(counter_of(grouping, sum));
	char condition[48];

	snprintf(condition, sizeof(condition), "step IN %s%zu",
		 counter->is_level ? "last" : "range", range_of(grouping, sum));
	ask_write_sum(out, counter->key,
		      counter->is_level || grouping->sum->nr_ranges > 1 ? condition : NULL,
		      grouping->selection->may_overflow);
}

/* Only the columns that the query needs, since each one costs as much as all the sums. */
static char *list_identity(const struct grouping *grouping)
{
	return xasprintf("tag, flags%s%s%s", grouping->has_host ? ", host" : "",
			 grouping->has_uid ? ", uid" : "",
			 grouping->has_cgroup ? ", named_cgroup" : "");
}

/* Writes each of a list of columns twice, with these texts before the two. */
static void write_each(FILE *out, const char *list, const char *first, const char *second)
{
	while (*(list += strspn(list, ", "))) {
		int length = strcspn(list, ",");

		fprintf(out, "%s%.*s%s%.*s, ", first, length, list, second, length, list);
		list += length;
	}
}

static void write_names_of_sums(FILE *out, const struct reading *reading)
{
	for (size_t i = 0; i < (reading->timed ? 1 : reading->grouping->nr_sums); i++)
		fprintf(out, "%ss%zu", i ? ", " : "", i);
}

static void write_sums(FILE *out, const struct reading *reading)
{
	/* A negative size adds zeros at the front. */
	if (reading->timed)
		fputs("sumForEach(arrayResize(latency_calls, -toInt32(latency_first + length(latency_calls)))) AS s0",
		      out);
	for (size_t i = 0; !reading->timed && i < reading->grouping->nr_sums; i++) {
		fputs(i ? ", " : "", out);
		write_sum_of_column(out, reading->grouping, i);
		fprintf(out, " AS s%zu", i);
	}
}

static void write_source(FILE *out, const struct reading *reading)
{
	const struct grouping *grouping = reading->grouping;

	selection_write_source(out, grouping->fleet, grouping->selection, TABLE_USAGE);
	if (grouping->fleet->tagged)
		fprintf(out, " AND bitAnd(flags, %d) = 0", WATTR_ROW_UNTAGGED);
	if (reading->only_other)
		fprintf(out, " AND bitAnd(flags, %d) != 0", WATTR_ROW_OTHER);
	if (reading->only_top)
		fputs(" AND tag IN top_tags", out);
	if (reading->timed)
		fprintf(out, " AND step IN range%zu AND notEmpty(latency_calls)", reading->range);
}

/*
 * "s0" and so on: the only part that reads every row.  The engine groups twice as fast by one
 * number as by several columns, so it groups by their hash, as libwattr does.
 */
static void write_sums_by_tag(FILE *out, const struct reading *reading, const char *identity)
{
	char *cgroup_keys = keys_list_of_cgroup(&reading->grouping->keys);
	char *columns = xasprintf("%s%s", identity, cgroup_keys);

	fputs("SELECT ", out);
	write_each(out, columns, "one_", " AS ");
	write_names_of_sums(out, reading);
	fputs(" FROM (SELECT ", out);
	write_each(out, columns, "any(", ") AS one_");
	write_sums(out, reading);
	write_source(out, reading);
	fprintf(out, " GROUP BY cityHash64(%s)) AS hashed", identity);
	free(cgroup_keys);
	free(columns);
}

/* "FROM ... WHERE", with each tag's labels. */
static void write_labelled_sums(FILE *out, const struct reading *reading)
{
	const struct grouping *grouping = reading->grouping;
	char *identity = list_identity(grouping);
	struct sql list;

	fprintf(sql_begin(&list), "%s, ", identity);
	write_names_of_sums(list.out, reading);
	xclose_memstream(list.out);
	fputs(" FROM (", out);
	labels_begin_join(out, &grouping->keys, list.text);
	write_sums_by_tag(out, reading, identity);
	labels_end_join(out, grouping->fleet, &grouping->keys);
	fputs(") AS labelled WHERE ", out);
	free(list.text);
	free(identity);
}

/* Whether one of the first @count keys has a value of at most @bytes, with its '='. */
static void write_lacks(FILE *out, size_t count, int bytes)
{
	fputs("(0", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, " OR length(v%zu) <= %d", i, bytes);
	putc(')', out);
}

static void write_doubtful(FILE *out, const struct grouping *grouping)
{
	fprintf(out, "(bitAnd(flags, %d) != 0 AND (%d OR ", WATTR_ROW_OTHER,
		grouping->by_tag || uses_key(grouping->query, "tag"));
	if (grouping->has_uid)
		fprintf(out, "uid = %u OR ", WATTR_UID_ANY);
	write_lacks(out, grouping->keys.count, 0);
	fputs("))", out);
}

/* A hash, as of libwattr's find_group().  Untagged work stays apart only where it lacks a value. */
static void write_group(FILE *out, const struct grouping *grouping)
{
	fputs("cityHash64(", out);
	write_doubtful(out, grouping);
	fputs(" AS is_doubtful", out);
	if (groups_by(grouping->query, "host"))
		fputs(", host", out);
	if (groups_by(grouping->query, "uid"))
		fputs(", uid", out);
	if (!wattr_query_key(grouping->query, 0) && grouping->has_cgroup)
		fputs(", named_cgroup", out);
	for (size_t i = 0; i < grouping->keys.count; i++) {
		if (i < grouping->keys.nr_by)
			fprintf(out, ", if(v%zu = '=' AND NOT is_doubtful, '', v%zu)", i, i);
		else
			fprintf(out, ", if(is_doubtful, v%zu, '')", i);
	}
	if (grouping->by_tag) {
		fputs(", tag, flags)", out);
		return;
	}
	fprintf(out, ", bitAnd(flags, %d) != 0 AND (is_doubtful OR ", WATTR_ROW_UNTAGGED);
	write_lacks(out, grouping->keys.nr_by, 1);
	fputs("))", out);
}

/* WORK_COLUMNS of the busiest member.  A tagged one goes first, since that makes the group tagged. */
static void write_member(FILE *out, const struct grouping *grouping, const char *busy_ns)
{
	fprintf(out, ", tupleElement(argMax((%s, %s, tag, flags, %s),",
		grouping->has_host ? "host" : "''", grouping->has_uid ? "uid" : "4294967295",
		grouping->has_cgroup ? "named_cgroup" : "''");
	fprintf(out, " if(bitAnd(flags, %d) != 0, -1, 1) * (1. + %s)) AS member, 1)",
		WATTR_ROW_UNTAGGED, busy_ns);
	for (int i = 2; i <= 5; i++)
		fprintf(out, ", tupleElement(member, %d)", i);
}

static FILE *begin_groups(struct sql *sql, const struct reading *reading)
{
	const struct grouping *grouping = reading->grouping;
	FILE *out = selection_begin(grouping->selection, sql);
	char column[32];

	fputs("SELECT ", out);
	write_group(out, grouping);
	fputs(" AS grouped, max(is_doubtful) AS doubtful", out);
	snprintf(column, sizeof(column), "s%d", WATTR_CPU_NS);
	write_member(out, grouping, grouping->sum->nr_ranges > 1 ? "s0 + s1" : column);
	for (size_t i = 0; i < grouping->nr_sums; i++)
		fprintf(out, ", sum(bitShiftRight(s%zu, 32)), sum(bitAnd(s%zu, %u))", i, i,
			UINT32_MAX);
	fprintf(out, ", groupArray(%d)(tag)",
		grouping->selection->nr_timed > MOST_TIMED_ROWS ? MOST_TAGS : 1);
	write_labelled_sums(out, reading);
	return out;
}

static void write_ranking(FILE *out, const struct grouping *grouping)
{
	const struct sum *sum = grouping->sum;

	/* A change that cannot be known goes first, since it may be the largest. */
	if (sum->nr_ranges > 1)
		fprintf(out,
			" ORDER BY max(greatest(s0, s1)) = %" PRIu64 " DESC,"
			" abs(sum(s0 * %.17e + s1 * %.17e)) DESC, sum(toFloat64(s1)) DESC",
			TOO_LARGE, sum->ranges[0].weight, sum->ranges[1].weight);
	else
		fprintf(out, " ORDER BY sum(toFloat64(s%u)) DESC, sum(toFloat64(s%d)) DESC",
			sum->needs.counter, WATTR_CPU_NS);
}

/*
 * Reads a sum, and adds it to @so_far.  In the line of totals it gives what the other lines lack,
 * which is exact even if the total is too large.
 */
static uint64_t read_sum(struct line *line, struct halves *so_far)
{
	uint64_t upper = line_number(line), lower = line_number(line);

	if (line->is_totals) {
		upper -= so_far->upper;
		lower -= so_far->lower;
	} else {
		so_far->upper += upper;
		so_far->lower += lower;
	}
	return upper > UINT32_MAX ? TOO_LARGE : too_large_add(upper << 32, lower);
}

static void read_tags(struct line *line, struct grouping *grouping)
{
	uint64_t tags[MOST_TAGS];
	size_t count = line_numbers(line, tags, ARRAY_SIZE(tags));

	if (line->is_totals || grouping->groups.count > grouping->sum->needs.top)
		return;
	grouping->has_many_tags |= count == MOST_TAGS;
	for (size_t i = 0; i < count; i++)
		*XAPPEND(grouping->top_tags.ids, grouping->top_tags.count) = tags[i];
}

static void read_group(struct line *line, void *context)
{
	struct grouping *grouping = context;
	uint64_t group = line_number(line), counters[MAX_RANGES][WATTR_NR_COUNTERS] = {};
	bool is_doubtful = line_number(line);
	struct wattr_work work = ask_read_work(line);

	for (size_t i = 0; i < grouping->nr_sums; i++)
		counters[range_of(grouping, i)][counter_of(grouping, i)] =
			read_sum(line, &grouping->sums[i]);
	if (line->is_totals) {
		/* The rest has the work of some member, so that it meets the query's conditions. */
		work.flags |= WATTR_ROW_REST;
	} else {
		*XAPPEND(grouping->groups.ids, grouping->groups.count) = group;
		grouping->nr_doubtful += is_doubtful;
	}
	read_tags(line, grouping);
	for (size_t i = 0; !line->failed && i < grouping->sum->nr_ranges; i++)
		span_add_counters(&grouping->sum->ranges[i].sum, work, counters[i]);
}

static void read_histogram(struct line *line, void *context)
{
	const struct reading *reading = context;
	uint64_t counters[WATTR_NR_COUNTERS] = {}, calls[WATTR_LATENCY_BUCKETS];
	bool is_rest = !line_number(line);
	struct wattr_work work = ask_read_work(line);
	struct wattr_latency latency = { 0, line_numbers(line, calls, ARRAY_SIZE(calls)), calls };

	if (is_rest)
		work.flags |= WATTR_ROW_REST;
	if (!is_rest || !reading->only_top)
		span_add_timed(reading->timed, work, counters, latency);
}

/* For the groups that were read, and for the rest as one. */
static void read_histograms(struct grouping *grouping, size_t range)
{
	const struct selection *selection = grouping->selection;
	size_t top = grouping->sum->needs.top;
	struct reading reading = { grouping, false, &grouping->sum->ranges[range].sum, range,
				   selection->nr_timed > MOST_TIMED_ROWS && top &&
					   grouping->groups.count > top &&
					   !grouping->has_many_tags };
	struct id_set sets[] = { selection->sets[0], selection->sets[1 + 2 * range],
				 grouping->groups, grouping->top_tags };
	struct sql sql;
	FILE *out = sql_begin(&sql);

	if (reading.only_top)
		sets[2].count = top;
	sql.sets = sets;
	sql.nr_sets = ARRAY_SIZE(sets);
	fputs("SELECT if((", out);
	write_group(out, grouping);
	fputs(" AS grouped) IN fetched, grouped, 0) AS kept", out);
	write_member(out, grouping, "arraySum(s0)");
	fputs(", sumForEach(s0)", out);
	write_labelled_sums(out, &reading);
	labels_write_conditions(out, grouping->query, &grouping->keys);
	fputs(" GROUP BY kept", out);
	ask(grouping->fleet, &sql, read_histogram, &reading);
}

static bool has_lost_labels(const struct sum *sum)
{
	for (size_t i = 0; i < sum->nr_ranges; i++)
		if (sum->ranges[i].sum.lost.nr_keys || sum->ranges[i].sum.lost.unlisted_keys)
			return true;
	return false;
}

/* Up to @limit groups that are doubtful and as many that are not; or with a limit of 0, all. */
static void read_selected(struct grouping *grouping, size_t limit)
{
	struct sql sql;
	FILE *out = begin_groups(&sql, &(struct reading){ grouping });

	labels_write_conditions(out, grouping->query, &grouping->keys);
	fputs(" GROUP BY grouped", out);
	if (limit) {
		fputs(" WITH TOTALS", out);
		write_ranking(out, grouping);
		fprintf(out, " LIMIT %zu BY doubtful", limit);
	}
	ask(grouping->fleet, &sql, read_group, grouping);
}

/* The conditions drop these, though they may have time that was asked for. */
static void read_unselected(struct grouping *grouping)
{
	struct sql sql;
	FILE *out = begin_groups(&sql, &(struct reading){ grouping, true });

	fputs("is_doubtful AND NOT ", out);
	labels_write_conditions(out, grouping->query, &grouping->keys);
	fputs(" GROUP BY grouped", out);
	fprintf(out, " LIMIT %d", MOST_DOUBTFUL);
	ask(grouping->fleet, &sql, read_group, grouping);
}

void groups_read(struct fleet *fleet, struct sum *sum, const struct selection *selection)
{
	const struct wattr_query *query = sum->needs.query;
	struct grouping grouping = { fleet, sum, selection, query, keys_of_query(query, true) };
	size_t limit = 0;

	grouping.by_tag = groups_by(query, "tag");
	grouping.has_host = uses_key(query, "host");
	grouping.has_uid = uses_key(query, "uid");
	grouping.has_cgroup = sum->filter.parts & SPAN_WHOLE_HOST &&
			      (keys_need_cgroups(&grouping.keys) || !wattr_query_key(query, 0));
	grouping.groups.name = "fetched";
	grouping.top_tags.name = "top_tags";
	grouping.nr_sums = sum->nr_ranges > 1 ? sum->nr_ranges : wattr_counter_count();
	if (sum->needs.top)
		limit = MIN(sum->needs.top, UINT32_MAX) +
			(has_lost_labels(sum) ? MOST_DOUBTFUL : SPARE_GROUPS);

	if (selection->sets[0].count)
		read_selected(&grouping, limit);
	for (size_t i = 0;
	     selection->nr_timed && sum->filter.parts & SPAN_LATENCY && i < sum->nr_ranges; i++)
		read_histograms(&grouping, i);
	if (has_lost_labels(sum) && wattr_query_condition(query, 0, NULL, NULL))
		read_unselected(&grouping);
	for (size_t i = 0; i < sum->nr_ranges; i++) {
		sum->ranges[i].sum.lacks_rows =
			(limit || wattr_query_condition(query, 0, NULL, NULL)) &&
			grouping.nr_doubtful >= MOST_DOUBTFUL;
		labels_fetch(fleet, &sum->ranges[i].sum);
	}
	free(grouping.groups.ids);
	free(grouping.top_tags.ids);
	free(grouping.keys.at);
}
