// SPDX-License-Identifier: GPL-2.0-or-later
/* report --compare: one counter of each group in two ranges, with the largest change first. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "column.h"
#include "label.h"
#include "partial.h"
#include "reporter.h"
#include "scale.h"
#include "sheet.h"
#include "texts.h"
#include "too-large.h"
#include "writer.h"

/*
 * The two ranges are joined as one snapshot, so that the library groups them alike.  It
 * holds each range's value in a counter of its own, whatever that counter means elsewhere.
 */
#define EARLIER WATTR_SWITCHES
#define LATER WATTR_SETS

/* Without --top, very many groups are read and printed so many at a time. */
#define BATCH_GROUPS 20000

struct change {
	const struct wattr_row *row; /* NULL for the sum of what --top leaves out */
	size_t index;
	uint64_t earlier, later;
	bool is_partial;
	uint64_t percentiles_ns[2][NR_PERCENTILES]; /* earlier and later; 0 without calls */
};

struct comparison {
	const struct view *view;
	const struct wattr_quantity *counter;
	int counter_number;		     /* -1 for a percentile */
	const struct percentile *percentile; /* if that is what is compared */
	bool shows_percentiles;		     /* beside a counter */
	struct report earlier, later;
	double scale;	/* of the earlier values */
	struct sum sum; /* of the earlier range and the later */
	bool has_partial;
	struct column *keys; /* the columns that tell which group a line is */
	size_t nr_keys;
	/* Of the batch that is being printed. */
	bool is_first;
	const struct wattr_snapshot *sums[2]; /* earlier and later */
	struct wattr_snapshot *groups;
	struct change *changes;
	size_t count;
};

static uint64_t scale_value(uint64_t value, double scale)
{
	long double scaled = roundl((long double)value * scale);

	if (value == TOO_LARGE || scaled >= (long double)TOO_LARGE)
		return TOO_LARGE;
	return scaled;
}

/* With a @counter of -1, it only makes a group for each row that has timed calls. */
static void add_range(struct span *joined, const struct span *sum, int counter, unsigned int target)
{
	uint64_t counters[WATTR_NR_COUNTERS] = {};
	const struct wattr_row *row;

	span_copy_names(joined, sum->snapshot);
	for (size_t i = 0; (row = wattr_snapshot_row(sum->snapshot, i)); i++) {
		counters[target] = counter < 0 ? wattr_row_latency(row).count :
						 wattr_row_counter(row, counter);
		span_add_counters(joined, *wattr_row_work(row), counters);
	}
}

/* Fills in one range's percentiles.  @joined has the names of both, so that it is grouped alike. */
static void find_percentiles(struct comparison *comparison, const struct view *whole,
			     const struct span *joined, const struct span *sum, int range)
{
	struct wattr_query *query = view_select_query(whole);
	struct span named = span_new(comparison->later.host);
	struct wattr_lookup by_group = {};
	struct wattr_snapshot *groups;
	const struct wattr_row *row;

	span_copy_names(&named, joined->snapshot);
	for (size_t i = 0; (row = wattr_snapshot_row(sum->snapshot, i)); i++)
		if (wattr_row_latency(row).count)
			span_add_row(&named, *wattr_row_work(row), row, SPAN_ALL);
	span_check(wattr_snapshot_rollup(named.snapshot, query, &groups));
	for (size_t i = 0; (row = wattr_snapshot_row(groups, i)); i++)
		span_check(wattr_lookup_add(
			&by_group, wattr_query_group(query, wattr_row_work(row), NULL, groups), i));
	for (size_t i = 0; i < comparison->count; i++) {
		struct change *change = &comparison->changes[i];
		uint64_t group = wattr_query_group(query, wattr_row_work(change->row), NULL,
						   comparison->groups);

		row = wattr_snapshot_row(groups, wattr_lookup_find(&by_group, group));
		for (int n = 0; n < NR_PERCENTILES; n++)
			change->percentiles_ns[range][n] = percentile_of(&percentiles[n], row);
		if (comparison->percentile)
			*(range ? &change->later : &change->earlier) =
				percentile_of(comparison->percentile, row);
	}
	wattr_lookup_clear(&by_group);
	wattr_snapshot_free(groups);
	span_free(&named);
	wattr_query_free(query);
}

/* @side is 0 for the earlier range, and 1 for the later. */
static uint64_t value_of(const struct change *change, int side)
{
	return side ? change->later : change->earlier;
}

/* A percentile of no calls is not 0, and has no change.  Nor has what a range did not count. */
static bool is_unknown(const struct comparison *comparison, const struct change *change, int side)
{
	const struct wattr_snapshot *sum = comparison->sums[side];
	unsigned int flags = change->row ? wattr_row_flags(change->row) : 0;

	if (value_of(change, side))
		return false;
	if (comparison->percentile)
		return true;
	return wattr_snapshot_row_count(sum) &&
	       !wattr_snapshot_measures(sum, flags, comparison->counter_number);
}

static uint64_t size_of_change(const struct change *change)
{
	if (change->later > change->earlier)
		return change->later - change->earlier;
	return change->earlier - change->later;
}

static bool is_too_large(const struct change *change)
{
	return change->earlier == TOO_LARGE || change->later == TOO_LARGE;
}

static bool has_change(const struct comparison *comparison, const struct change *change)
{
	return !is_unknown(comparison, change, 0) && !is_unknown(comparison, change, 1) &&
	       !is_too_large(change);
}

static int compare_largest_first(const void *left, const void *right, void *comparison)
{
	const struct change *a = left, *b = right;

	/* Its change may be the largest of all. */
	if (is_too_large(a) != is_too_large(b))
		return is_too_large(a) ? -1 : 1;
	if (has_change(comparison, a) != has_change(comparison, b))
		return has_change(comparison, a) ? -1 : 1;
	if (size_of_change(a) != size_of_change(b))
		return size_of_change(a) > size_of_change(b) ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

/* Of the groups that a ranking did not choose, the sums have only some rows. */
static bool is_whole(const struct comparison *comparison, const struct wattr_row *group)
{
	const struct sum *sum = &comparison->sum;

	if (wattr_row_flags(group) & WATTR_ROW_REST)
		return false;
	return !sum->is_ranked ||
	       ranking_is_chosen(&sum->ranking,
				 wattr_query_group(sum->needs.query, wattr_row_work(group), NULL,
						   comparison->groups));
}

static void keep_top_changes(struct comparison *comparison)
{
	size_t top = comparison->view->top, kept = 0;
	struct change rest = {};

	for (size_t i = 0; i < comparison->count; i++) {
		const struct change *change = &comparison->changes[i];

		if ((!top || kept < top) && is_whole(comparison, change->row)) {
			comparison->changes[kept++] = *change;
		} else {
			rest.earlier = too_large_add(rest.earlier, change->earlier);
			rest.later = too_large_add(rest.later, change->later);
		}
	}
	if (top && kept < comparison->count && !comparison->percentile)
		comparison->changes[kept++] = rest;
	comparison->count = kept;
	if (kept &&
	    (is_too_large(comparison->changes) || is_too_large(&comparison->changes[kept - 1])))
		message("Some sums of %s are too large to compare; " TOO_LARGE_ADVICE ".",
			comparison->counter->key);
}

static bool has_more_batches(const struct comparison *comparison)
{
	const struct ranking *ranking = &comparison->sum.ranking;

	return !comparison->view->top && ranking->nr_passed < ranking->totals.count;
}

static void mark_partial_changes(struct comparison *comparison, const struct span *sum)
{
	struct partial *partial = partial_new(sum, view_query(comparison->view));
	char *warning = partial_warning(partial);

	for (size_t i = 0; i < comparison->count; i++) {
		struct change *change = &comparison->changes[i];

		if (change->row && partial_has(partial, comparison->groups, change->row))
			change->is_partial = comparison->has_partial = true;
	}
	/* The first batch decides the columns of all. */
	comparison->has_partial |= has_more_batches(comparison) && partial_is_possible(partial);
	if (warning && comparison->is_first)
		message("%s", warning);
	free(warning);
	partial_free(partial);
}

static void find_changes(struct comparison *comparison, const struct span *earlier,
			 const struct span *later)
{
	struct span joined = span_new(comparison->later.host);
	struct view whole = *comparison->view;
	const struct wattr_row *row;

	whole.top = 0;
	comparison->sums[0] = earlier->snapshot;
	comparison->sums[1] = later->snapshot;
	add_range(&joined, earlier, comparison->counter_number, EARLIER);
	add_range(&joined, later, comparison->counter_number, LATER);
	if (comparison->is_first)
		view_check_keys(&whole, joined.snapshot);
	comparison->groups = view_select(&whole, joined.snapshot);
	wattr_snapshot_sort(comparison->groups, LATER);
	comparison->count = wattr_snapshot_row_count(comparison->groups);
	comparison->changes = xcalloc(comparison->count + 1, sizeof(*comparison->changes));
	for (size_t i = 0; (row = wattr_snapshot_row(comparison->groups, i)); i++)
		comparison->changes[i] = (struct change){
			row, i, scale_value(wattr_row_counter(row, EARLIER), comparison->scale),
			wattr_row_counter(row, LATER)
		};
	if (comparison->is_first && !comparison->percentile)
		comparison->shows_percentiles = percentiles_in_use(earlier->snapshot) ||
						percentiles_in_use(later->snapshot);
	if (comparison->shows_percentiles || comparison->percentile) {
		find_percentiles(comparison, &whole, &joined, earlier, 0);
		find_percentiles(comparison, &whole, &joined, later, 1);
	}
	span_free(&joined);
	qsort_r(comparison->changes, comparison->count, sizeof(*comparison->changes),
		compare_largest_first, comparison);
	keep_top_changes(comparison);
	mark_partial_changes(comparison, earlier);
	mark_partial_changes(comparison, later);
}

/* "+1.20 s" for people, or "-1200000000".  The caller frees it. */
static char *format_change(const struct comparison *comparison, const struct change *change)
{
	char text[LABEL_SHORT_BYTES];
	bool falls = change->later < change->earlier;

	if (!has_change(comparison, change))
		return xstrdup("");
	if (comparison->view->format != FORMAT_TABLE)
		return xasprintf("%s%" PRIu64, falls ? "-" : "", size_of_change(change));
	return xasprintf("%c%s", falls ? '-' : '+',
			 label_quantity(text, size_of_change(change), comparison->counter->unit));
}

static char *format_percent(const struct comparison *comparison, const struct change *change)
{
	if (!comparison->percentile && !has_change(comparison, change))
		return xstrdup("");
	if (is_unknown(comparison, change, 1))
		return xstrdup("gone");
	if (!change->earlier)
		return xstrdup("new");
	return xasprintf("%+.1f", 100 * ((double)change->later / change->earlier - 1));
}

static void list_key_columns(struct comparison *comparison)
{
	size_t all;

	comparison->keys = column_list(comparison->view, comparison->groups, &all);
	for (size_t i = 0; i < all; i++)
		if (!column_is_number(&comparison->keys[i]) &&
		    comparison->keys[i].kind != COLUMN_BIRTH)
			comparison->keys[comparison->nr_keys++] = comparison->keys[i];
}

static char *format_key(const struct comparison *comparison, const struct column *column,
			const struct wattr_row *row)
{
	bool table = comparison->view->format == FORMAT_TABLE;
	char *text;

	if (!row && table)
		return xstrdup("(rest)");
	if (!row && (column->kind == COLUMN_REST || column->kind == COLUMN_OTHER))
		return xstrdup("true");
	if (!row)
		return xstrdup("");
	if (table && column->kind == COLUMN_LABELS)
		return label_row(comparison->groups, row);
	text = column_text(column, comparison->groups, row);
	if (!table || *text || column->kind != COLUMN_KEY || !comparison->view->nr_by ||
	    !wattr_row_flags(row))
		return text;
	free(text);
	return xstrdup(wattr_row_flags(row) & WATTR_ROW_OTHER ? "(other)" : "(untagged)");
}

static struct cell value_cell(const struct comparison *comparison, const struct change *change,
			      int side)
{
	uint64_t value = value_of(change, side);
	bool lacks_words = value == TOO_LARGE && comparison->view->format != FORMAT_TABLE;

	return (struct cell){ .number = value,
			      .missing = lacks_words || is_unknown(comparison, change, side) };
}

static void add_line(const struct comparison *comparison, struct sheet *sheet,
		     const struct change *change)
{
	struct cell *cells = xcalloc(sheet->nr_fields, sizeof(*cells));
	size_t count = 2;

	cells[0] = value_cell(comparison, change, 0);
	cells[1] = value_cell(comparison, change, 1);
	cells[count++].text = format_change(comparison, change);
	if (sheet->format == FORMAT_TABLE)
		cells[count++].text = format_percent(comparison, change);
	for (int i = 0; comparison->shows_percentiles && i < 2 * NR_PERCENTILES; i++) {
		uint64_t ns = change->percentiles_ns[i % 2][i / 2];

		cells[count++] = (struct cell){ .number = ns, .missing = !ns };
	}
	if (comparison->has_partial)
		cells[count++].number = change->is_partial;
	for (size_t i = 0; i < comparison->nr_keys; i++)
		cells[count++].text = format_key(comparison, &comparison->keys[i], change->row);
	sheet_add_line(sheet, cells, NULL);
	for (size_t i = 0; i < count; i++)
		free((char *)cells[i].text);
	free(cells);
}

static const struct field percentile_fields[2 * NR_PERCENTILES] = {
	{ "was-p50", "before_p50_ns", FIELD_NS }, { "p50", "p50_ns", FIELD_NS },
	{ "was-p99", "before_p99_ns", FIELD_NS }, { "p99", "p99_ns", FIELD_NS },
	{ "was-max", "before_max_ns", FIELD_NS }, { "max", "max_ns", FIELD_NS },
};

static void print_sheet(const struct comparison *comparison, FILE *out)
{
	const struct view *view = comparison->view;
	struct sheet sheet = { out, view->format, !view->no_headings && comparison->is_first };
	enum wattr_unit unit = comparison->counter->unit;
	const struct column *keys = comparison->keys;

	sheet_add_field(&sheet, (struct field){ "before", "before", FIELD_QUANTITY, .unit = unit });
	sheet_add_field(&sheet, (struct field){ comparison->counter->name, comparison->counter->key,
						FIELD_QUANTITY, .unit = unit });
	sheet_add_field(&sheet, (struct field){ "change", "change", FIELD_PERCENT });
	if (view->format == FORMAT_TABLE)
		sheet_add_field(&sheet, (struct field){ "change%", "", FIELD_PERCENT });
	for (int i = 0; comparison->shows_percentiles && i < 2 * NR_PERCENTILES; i++)
		sheet_add_field(&sheet, percentile_fields[i]);
	if (comparison->has_partial)
		sheet_add_field(&sheet, (struct field){ "partial", "partial", FIELD_FLAG });
	for (size_t i = 0; i < comparison->nr_keys; i++)
		sheet_add_field(&sheet, (struct field){ keys[i].name, keys[i].name, FIELD_TEXT });
	sheet_begin(&sheet);
	for (size_t i = 0; i < comparison->count; i++)
		add_line(comparison, &sheet, &comparison->changes[i]);
	sheet_end(&sheet);
}

static void put_range(struct json_writer *json, const struct report *report)
{
	json_put_time(json, "from", span_from_ns(&report->sum));
	json_put_time(json, "to", span_to_ns(&report->sum));
	report_write_gaps(json, report);
}

static void put_value(struct json_writer *json, const char *key, uint64_t value, bool is_missing)
{
	if (is_missing)
		json_put_null(json, key);
	else
		too_large_put_json(json, key, value);
}

static void write_change(struct json_writer *json, const struct comparison *comparison,
			 const struct change *change)
{
	char *difference = format_change(comparison, change);

	json_break_line(json);
	json_begin_object(json, NULL);
	if (change->row)
		write_json_identity(json, comparison->view, comparison->groups, change->row);
	else
		json_put_bool(json, "rest", true);
	if (change->is_partial)
		json_put_bool(json, "partial", true);
	put_value(json, "before", change->earlier, is_unknown(comparison, change, 0));
	put_value(json, comparison->counter->key, change->later, is_unknown(comparison, change, 1));
	json_put_literal(json, "change", *difference ? difference : "null");
	for (int i = 0; comparison->shows_percentiles && i < 2 * NR_PERCENTILES; i++) {
		uint64_t ns = change->percentiles_ns[i % 2][i / 2];

		put_value(json, percentile_fields[i].key, ns, !ns);
	}
	json_end_object(json);
	free(difference);
}

static void begin_json(struct json_writer *json, const struct comparison *comparison)
{
	json_begin_object(json, NULL);
	json_put_u64(json, "version", SNAPSHOT_JSON_VERSION);
	json_put_text(json, "host", comparison->later.host);
	json_put_text(json, "counter", comparison->counter->key);
	put_range(json, &comparison->later);
	json_break_line(json);
	json_begin_object(json, "before");
	put_range(json, &comparison->earlier);
	json_put_double(json, "scale", comparison->scale);
	json_end_object(json);
	json_break_line(json);
	json_begin_array(json, "changes");
}

/* @json has the file, whatever the format. */
static void print_batch(struct comparison *comparison, const struct span *earlier,
			const struct span *later, struct json_writer *json)
{
	find_changes(comparison, earlier, later);
	if (comparison->is_first)
		list_key_columns(comparison);
	if (comparison->view->format != FORMAT_JSON)
		print_sheet(comparison, json->out);
	for (size_t i = 0; comparison->view->format == FORMAT_JSON && i < comparison->count; i++)
		write_change(json, comparison, &comparison->changes[i]);
	comparison->is_first = false;
	free(comparison->changes);
	wattr_snapshot_free(comparison->groups);
}

static void print_changes(struct comparison *comparison, FILE *out)
{
	struct sum_range *ranges = comparison->sum.ranges;
	struct json_writer json = { out };

	if (comparison->view->format == FORMAT_JSON)
		begin_json(&json, comparison);
	print_batch(comparison, &comparison->earlier.sum, &comparison->later.sum, &json);
	while (has_more_batches(comparison)) {
		sum_read_next(&comparison->sum, BATCH_GROUPS);
		for (int i = 0; i < 2; i++)
			texts_read(ranges[i].database, &ranges[i].sum);
		print_batch(comparison, &ranges[0].sum, &ranges[1].sum, &json);
	}
	if (comparison->view->format == FORMAT_JSON) {
		json_end_array(&json);
		json_end_object(&json);
		putc('\n', out);
	}
}

void reporter_print_comparison(struct view *view, struct report_request request,
			       struct earlier_range earlier)
{
	int counter = view_sort_counter(view);
	struct comparison comparison = { view, wattr_counter_describe(counter), counter,
					 view_sort_percentile(view), .is_first = true };
	struct report *reports[] = { &comparison.earlier, &comparison.later };
	FILE *out = reporter_open_output();
	struct sum_range ranges[2];

	reporter_narrow(&request, view);
	/* Groups can be ranked only by what adds up. */
	if (comparison.percentile)
		comparison.counter = &comparison.percentile->quantity;
	else if (!request.remote)
		request.needs.top = view->top ?: BATCH_GROUPS;
	request.needs.all_names = false;
	comparison.sum = (struct sum){ request.needs, { request.parts }, ranges, 2 };
	ranges[1] = report_plan(&comparison.later, &request);
	ranges[0] =
		report_plan(&comparison.earlier,
			    &(struct report_request){ request.path, earlier.range, request.now_ns,
						      .remote = request.remote });
	comparison.scale = 1;
	if (!comparison.counter->is_level)
		comparison.scale = scale_between(&comparison.earlier.plan, &comparison.later.plan,
						 earlier.length_ratio);
	ranges[0].weight = -comparison.scale;
	report_read_sum(&comparison.later, &comparison.sum);
	for (int i = 0; i < 2; i++) {
		report_set_sum(reports[i], ranges[i].sum);
		ranges[i].sum = (struct span){};
		if (reports[i]->database.error)
			reporter_close(reports[i]);
		if (!reports[i]->plan.nr_steps)
			message("The %s range is empty.", i ? "later" : "earlier");
		reporter_warn(view, reports[i]);
	}
	if (comparison.scale != 1)
		message("The two ranges' steps differ in length, so the earlier figures are multiplied by %.4g.",
			comparison.scale);

	print_changes(&comparison, out);
	reporter_close(&comparison.earlier);
	reporter_close(&comparison.later);
	reporter_copy_to_output(out);
	if (view->format == FORMAT_TABLE && !view->no_headings)
		putchar('\n');
	for (int i = 0; i < 2; i++) {
		reporter_print_footer(view, reports[i]);
		span_free(&ranges[i].sum);
		report_free(reports[i]);
	}
	sum_free(&comparison.sum);
	free(comparison.keys);
}
