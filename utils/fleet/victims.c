// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What why needs.  It fits each victim's causes to that victim's own counters, so the engine sums
 * over time, and keeps the victims apart.  Very many are fetched for a few hosts at a time.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "private.h"
#include "too-large.h"

#define MOST_LINES (2 * SUM_LARGE_ROWS)
#define CULPRIT_COLUMNS ", culprit_uid, culprit_tag, culprit_flags, culprit_cgroup, cause"

/* One attempt to fetch some steps. */
struct part {
	struct fleet *fleet;
	const struct wattr_query *query;
	const struct keys *keys;
	bool may_split;
	struct span span;
	size_t nr_lines;
	struct wattr_lookup hosts; /* that have a victim, by a digest of the name */
};

static uint64_t digest_host(const char *host)
{
	return wattr_lookup_digest(host, strlen(host));
}

static void read_victim(struct line *line, void *context)
{
	struct part *part = context;
	struct wattr_work work = ask_read_work(line);
	uint64_t counters[WATTR_NR_COUNTERS] = {};

	for (unsigned int i = 0; i < WATTR_NR_COUNTERS; i++)
		if (!wattr_counter_describe(i)->is_level)
			counters[i] = line_number(line);
	span_add_counters(&part->span, work, counters);
	span_check(wattr_lookup_add(&part->hosts, digest_host(work.host ?: ""), 0));
	part->nr_lines++;
}

static void read_cause(struct line *line, void *context)
{
	struct part *part = context;
	struct wattr_cause_info info = { ask_read_work(line) };

	info.culprit = ask_read_work(line);
	info.cause = line_number(line);
	info.ns = line_number(line);
	span_check(wattr_snapshot_add_cause(part->span.snapshot, &info));
	part->nr_lines++;
}

/* Two lists, in which a comma goes before each sum.  Its name must differ from its column's. */
struct sums {
	struct sql terms, names;
};

static void add_sum(struct sums *sums, const char *column, bool may_overflow)
{
	fputs(", ", sums->terms.out);
	ask_write_sum(sums->terms.out, column, NULL, may_overflow);
	fprintf(sums->terms.out, " AS all_%s", column);
	fprintf(sums->names.out, ", all_%s", column);
}

static void list_sums(struct sums *sums, enum table table, bool may_overflow)
{
	sql_begin(&sums->terms);
	sql_begin(&sums->names);
	if (table == TABLE_CAUSES)
		add_sum(sums, "ns", true);
	for (unsigned int i = 0; table == TABLE_USAGE && i < WATTR_NR_COUNTERS; i++)
		if (!wattr_counter_describe(i)->is_level)
			add_sum(sums, wattr_counter_describe(i)->key, may_overflow);
	xclose_memstream(sums->terms.out);
	xclose_memstream(sums->names.out);
}

/* "FROM ...": the table's sums by work and by @more_keys, with the labels that the query needs. */
static void write_sums(FILE *out, const struct part *part, const struct selection *selection,
		       enum table table, const char *more_keys, const struct sums *sums)
{
	char *columns = xasprintf(WORK_COLUMNS "%s%s", more_keys, sums->names.text);
	char *cgroup_keys = keys_list_of_cgroup(part->keys);

	fputs(" FROM (", out);
	labels_begin_join(out, part->keys, columns);
	fprintf(out, "SELECT " WORK_COLUMNS "%s%s%s", cgroup_keys, more_keys, sums->terms.text);
	selection_write_source(out, part->fleet, selection, table);
	fprintf(out, " GROUP BY " WORK_COLUMNS "%s%s", cgroup_keys, more_keys);
	labels_end_join(out, part->fleet, part->keys);
	fputs(") AS labelled", out);
	free(columns);
	free(cgroup_keys);
}

/*
 * A victim's wait is divided as that of its whole cgroup was, so the waits of the other work are
 * needed too.  Those are summed under one of their victims.
 */
static void write_causes(FILE *out, const struct part *part, const struct selection *selection,
			 const struct sums *sums)
{
	fputs("SELECT host, uid, any(tag), flags, named_cgroup, concat(host, '')" CULPRIT_COLUMNS
	      ", ",
	      out);
	ask_write_sum(out, "all_ns", NULL, true);
	write_sums(out, part, selection, TABLE_CAUSES, CULPRIT_COLUMNS, sums);
	fprintf(out, " WHERE cause < %d OR ", WATTR_WOKEN_BY_WORK);
	labels_write_conditions(out, part->query, part->keys);
	fputs(" GROUP BY host, uid, flags, named_cgroup" CULPRIT_COLUMNS ", if(", out);
	labels_write_conditions(out, part->query, part->keys);
	fputs(", toString(tag), '')", out);
}

/* Returns false if there are too many lines. */
static bool read_table(struct part *part, const struct sum_range *range, enum table table)
{
	struct selection selection = selection_new(part->fleet, range, 1);
	struct sums sums;
	struct sql sql;
	FILE *out = selection_begin(&selection, &sql);

	sql.nr_sets = 1;
	list_sums(&sums, table, selection.may_overflow);
	if (table == TABLE_CAUSES) {
		write_causes(out, part, &selection, &sums);
	} else {
		fprintf(out, "SELECT " WORK_COLUMNS "%s", sums.names.text);
		write_sums(out, part, &selection, table, "", &sums);
		fputs(" WHERE ", out);
		labels_write_conditions(out, part->query, part->keys);
	}
	if (part->may_split)
		fprintf(out, " LIMIT %d", MOST_LINES);
	part->nr_lines = 0;
	ask(part->fleet, &sql, table == TABLE_CAUSES ? read_cause : read_victim, part);
	free(sums.terms.text);
	free(sums.names.text);
	selection_free(&selection);
	return !part->may_split || part->nr_lines < MOST_LINES;
}

static bool read_causes(struct part *part, const struct sum_range *range)
{
	struct step *steps = NULL;
	size_t count = 0;
	bool fits;

	for (size_t i = 0; i < range->nr_steps; i++)
		if (wattr_lookup_find(
			    &part->hosts,
			    digest_host(fleet_find_step(part->fleet, &range->steps[i])->host)) !=
		    WATTR_NOWHERE)
			*XAPPEND(steps, count) = range->steps[i];
	fits = !count || read_table(part, &(struct sum_range){ .steps = steps, .nr_steps = count },
				    TABLE_CAUSES);
	free(steps);
	return fits;
}

static void add_part(struct sum *sum, const struct wattr_snapshot *from)
{
	struct span *span = &sum->ranges[0].sum;
	const struct wattr_cause_info *info;
	const struct wattr_row *row;

	if (sum->needs.shrink && (wattr_snapshot_row_count(span->snapshot) > SUM_LARGE_ROWS ||
				  wattr_snapshot_cause_count(span->snapshot) > SUM_LARGE_ROWS))
		sum->needs.shrink(sum->ranges[0].database, sum->needs.query, span);
	span_copy_names(span, from);
	for (size_t i = 0; (row = wattr_snapshot_row(from, i)); i++)
		span_add_row(span, *wattr_row_work(row), row, SPAN_ALL);
	for (size_t i = 0; (info = wattr_snapshot_cause(from, i)); i++)
		span_add_cause(span, from, info);
}

/* The steps are in the order of their hosts.  A host is split only if it is the only one. */
static size_t find_middle(const struct fleet *fleet, const struct step *steps, size_t count)
{
	const char *host = fleet_find_step(fleet, &steps[count / 2])->host;
	size_t first = count / 2, end = count / 2;

	while (first && fleet_find_step(fleet, &steps[first - 1])->host == host)
		first--;
	while (end < count && fleet_find_step(fleet, &steps[end])->host == host)
		end++;
	if (first)
		return first;
	return end < count ? end : count / 2;
}

static void read_steps(struct fleet *fleet, struct sum *sum, const struct keys *keys,
		       const struct step *steps, size_t count)
{
	struct part part = { fleet, sum->needs.query, keys, count > 1, span_new(NULL) };
	const struct sum_range range = { .steps = steps, .nr_steps = count };
	bool fits = read_table(&part, &range, TABLE_USAGE) && read_causes(&part, &range);
	size_t middle;

	if (fits) {
		labels_fetch(fleet, &part.span);
		add_part(sum, part.span.snapshot);
	}
	span_free(&part.span);
	wattr_lookup_clear(&part.hosts);
	if (fits)
		return;
	middle = find_middle(fleet, steps, count);
	read_steps(fleet, sum, keys, steps, middle);
	/* why will refuse such a sum, so the rest is not worth waiting for. */
	if (wattr_snapshot_total(sum->ranges[0].sum.snapshot, WATTR_CPU_NS) != TOO_LARGE)
		read_steps(fleet, sum, keys, steps + middle, count - middle);
}

void victims_read(struct fleet *fleet, struct sum *sum)
{
	struct keys keys = keys_of_query(sum->needs.query, false);
	struct span *span = &sum->ranges[0].sum;
	uint64_t elapsed_ns = wattr_snapshot_figure(span->snapshot, WATTR_FIGURE_ELAPSED_NS);

	/* A verdict weighs times against the span's length, which other hosts must not multiply. */
	wattr_snapshot_set_figure(
		span->snapshot, WATTR_FIGURE_ELAPSED_NS,
		MIN(elapsed_ns, (uint64_t)(span_to_ns(span) - span_from_ns(span))));
	if (sum->ranges[0].nr_steps)
		read_steps(fleet, sum, &keys, sum->ranges[0].steps, sum->ranges[0].nr_steps);
	free(keys.at);
}
