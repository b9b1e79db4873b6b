// SPDX-License-Identifier: GPL-2.0-or-later
/* The parts that every query of a fleet is made of. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "duration.h"
#include "private.h"
#include "too-large.h"

#define SECONDS_PER_HOUR (NS_PER_HOUR / NS_PER_SECOND)
/* Past so many stretches of hours, the last one takes in all the rest. */
#define MAX_STRETCHES 100

const struct known_step *fleet_find_step(const struct fleet *fleet, const struct step *step)
{
	return &fleet->steps[wattr_lookup_find(&fleet->step_by_id, step->id)];
}

void ask(struct fleet *fleet, struct sql *sql, void (*read_line)(struct line *line, void *context),
	 void *context)
{
	client_select(&fleet->client, sql, read_line, context);
	if (fleet->client.error)
		die("%s", fleet->client.error);
}

uint64_t ask_count(struct fleet *fleet, struct sql *sql)
{
	uint64_t count = client_count(&fleet->client, sql);

	if (fleet->client.error)
		die("%s", fleet->client.error);
	return count;
}

static int compare_numbers(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Each of @hours has its tier in the upper half. */
static char *describe_hours(uint64_t *hours, size_t count)
{
	size_t stretches = 0;
	struct sql sql;
	FILE *out = sql_begin(&sql);

	if (count)
		qsort(hours, count, sizeof(*hours), compare_numbers);
	fputs(count ? "(" : "(0", out);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && hours[end] >> 32 == hours[first] >> 32 &&
		       (hours[end] - hours[end - 1] <= SECONDS_PER_HOUR ||
			stretches > MAX_STRETCHES))
			end++;
		fprintf(out, "%s(tier = %d AND hour >= toDateTime(%u) AND hour <= toDateTime(%u))",
			stretches++ ? " OR " : "", (int)(hours[first] >> 32),
			(uint32_t)hours[first], (uint32_t)hours[end - 1]);
	}
	fputs(") AND step IN chosen", out);
	xclose_memstream(out);
	return sql.text;
}

/* A level is what it was at the end, on each host. */
static struct id_set list_last_steps(const struct fleet *fleet, const struct sum_range *range,
				     const char *name)
{
	struct id_set last = { name, xcalloc(range->nr_steps + 1, sizeof(*last.ids)) };
	int64_t *ends_ns = xcalloc(range->nr_steps + 1, sizeof(*ends_ns));
	struct wattr_lookup by_host = {};

	for (size_t i = 0; i < range->nr_steps; i++) {
		const struct step *step = &range->steps[i];
		const char *host = fleet_find_step(fleet, step)->host;
		uint64_t digest = wattr_lookup_digest(host, strlen(host));
		size_t position;

		last.count += !span_check(wattr_lookup_add(&by_host, digest, last.count));
		position = wattr_lookup_find(&by_host, digest);
		if (step->to_ns >= ends_ns[position]) {
			ends_ns[position] = step->to_ns;
			last.ids[position] = step->id;
		}
	}
	wattr_lookup_clear(&by_host);
	free(ends_ns);
	return last;
}

struct selection selection_new(const struct fleet *fleet, const struct sum_range *ranges,
			       size_t count)
{
	struct selection selection = { .nr_sets = 1 };
	struct id_set chosen = { "chosen" };
	uint64_t *hours = NULL, largest = 0;
	size_t nr_hours = 0;

	for (size_t n = 0; n < count; n++) {
		struct id_set own = { n ? "range1" : "range0" };

		for (size_t i = 0; i < ranges[n].nr_steps; i++) {
			const struct step *step = &ranges[n].steps[i];
			const struct known_step *known = fleet_find_step(fleet, step);

			*XAPPEND(chosen.ids, chosen.count) = step->id;
			*XAPPEND(own.ids, own.count) = step->id;
			*XAPPEND(hours, nr_hours) = (uint64_t)known->tier << 32 | known->hour;
			largest = too_large_add(largest, known->largest);
			selection.nr_timed += known->nr_timed;
		}
		selection.sets[selection.nr_sets++] = own;
		selection.sets[selection.nr_sets++] =
			list_last_steps(fleet, &ranges[n], n ? "last1" : "last0");
	}
	selection.sets[0] = chosen;
	selection.may_overflow = largest == TOO_LARGE;
	selection.condition = describe_hours(hours, nr_hours);
	free(hours);
	return selection;
}

void selection_free(struct selection *selection)
{
	for (size_t i = 0; i < selection->nr_sets; i++)
		free(selection->sets[i].ids);
	free(selection->condition);
}

FILE *selection_begin(const struct selection *selection, struct sql *sql)
{
	FILE *out = sql_begin(sql);

	sql->sets = selection->sets;
	sql->nr_sets = selection->nr_sets;
	return out;
}

void selection_write_source(FILE *out, const struct fleet *fleet, const struct selection *selection,
			    enum table table)
{
	fprintf(out, " FROM wattr.%s%s WHERE %s", schema_table_names[table],
		fleet->needs_final ? " FINAL" : "", selection->condition);
}

/* The engine's sums wrap around.  The limit is a little under 2^64, for the rounding. */
void ask_write_sum(FILE *out, const char *column, const char *condition, bool may_overflow)
{
	char *end = condition ? xasprintf(", %s)", condition) : xstrdup(")");
	const char *function = condition ? "sumIf" : "sum";

	if (may_overflow)
		fprintf(out, "if(%s(toFloat64(%s)%s > 1.84467e19, %" PRIu64 ", ", function, column,
			end, TOO_LARGE);
	fprintf(out, "%s(%s%s%s", function, column, end, may_overflow ? ")" : "");
	free(end);
}

/* A step's hour is that of its middle, and a step is at most a little over a day long. */
void ask_write_hours(FILE *out, struct range range)
{
	fprintf(out, "hour >= toDateTime(%" PRId64 ") AND hour <= toDateTime(%" PRId64 ")",
		MIN(MAX(range.from_ns - NS_PER_DAY, 0) / NS_PER_SECOND, INT32_MAX),
		MIN(range.to_ns / NS_PER_SECOND + NS_PER_DAY / NS_PER_SECOND, UINT32_MAX));
}

struct wattr_work ask_read_work(struct line *line)
{
	struct wattr_work work = {};

	work.host = line_text(line);
	work.uid = line_number(line);
	work.tag = line_number(line);
	work.flags = line_number(line);
	work.cgroup = line_text(line);
	if (!*work.host)
		work.host = NULL;
	return work;
}
