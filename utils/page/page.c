// SPDX-License-Identifier: GPL-2.0-or-later
/* The page's data, as JSON.  What draws it is in assets/. */
#include "page.h"

#include <stdlib.h>

#include "duration.h"
#include "label.h"
#include "text.h"

#define CHART_GROUPS 8
#define CHART_POINTS 360
#define FLAME_ROWS 2000
#define TABLE_ROWS 1000

#define EMBED(symbol, file)                                                            \
	extern const char symbol[];                                                    \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"utils/page/assets/" file \
		"\"\n.byte 0\n.popsection")

EMBED(page_head, "head.html");
EMBED(page_style, "style.css");
EMBED(page_body, "body.html");
EMBED(page_common, "common.js");
EMBED(page_chart, "chart.js");
EMBED(page_flame, "flame.js");
EMBED(page_table, "table.js");
EMBED(page_main, "main.js");

/* Characters that reorder a line would do so in a browser too. */
static void put_safe_text(struct json_writer *json, const char *key, const char *text)
{
	char *safe = text_terminal(text ?: "");

	json_put_text(json, key, safe);
	free(safe);
}

static void put_and_free_text(struct json_writer *json, const char *key, char *text)
{
	put_safe_text(json, key, text);
	free(text);
}

static void write_values(struct json_writer *json, const struct wattr_row *row)
{
	json_begin_array(json, "values");
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		json_put_u64(json, NULL, wattr_row_counter(row, counter));
	json_end_array(json);
}

static void write_rows(struct json_writer *json, const char *key,
		       const struct wattr_snapshot *snapshot, size_t count)
{
	const struct wattr_row *row;

	json_begin_array(json, key);
	for (size_t i = 0; i < count && (row = wattr_snapshot_row(snapshot, i)); i++) {
		json_begin_object(json, NULL);
		put_and_free_text(json, "label", label_row(snapshot, row));
		if (!wattr_snapshot_host(snapshot) && wattr_row_host(row))
			put_safe_text(json, "host", wattr_row_host(row));
		if (wattr_row_uid(row) != WATTR_UID_ANY)
			put_and_free_text(json, "owner", label_row_owner(snapshot, row));
		write_values(json, row);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_frames(struct json_writer *json, const struct wattr_snapshot *snapshot,
			 const struct wattr_row *row)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	wattr_tag_t root;
	size_t count = wattr_snapshot_path(snapshot, wattr_row_tag(row), path, &root);

	json_begin_array(json, "frames");
	json_put_text(json, NULL, "all");
	if (root)
		json_put_hex(json, NULL, root);
	for (size_t i = 0; i < count; i++)
		put_and_free_text(
			json, NULL,
			xasprintf("%s=%s", wattr_name_key(path[i]), wattr_name_value(path[i])));
	if (wattr_row_flags(row) & WATTR_ROW_OTHER)
		json_put_text(json, NULL, "(other)");
	json_end_array(json);
}

static void write_flame(struct json_writer *json, const struct page *page)
{
	struct span chosen = {}, cut;
	const struct wattr_row *row;

	span_check(wattr_snapshot_rollup(page->sum->snapshot, page->filtered, &chosen.snapshot));
	cut = span_cut(&chosen, FLAME_ROWS);
	json_begin_array(json, "flame");
	for (size_t i = 0; (row = wattr_snapshot_row(cut.snapshot, i)); i++) {
		json_begin_object(json, NULL);
		write_frames(json, cut.snapshot, row);
		write_values(json, row);
		json_end_object(json);
	}
	json_end_array(json);
	span_free(&cut);
	span_free(&chosen);
}

/* One counter of each of the busiest groups, and then of all the others together. */
static void write_stack(struct json_writer *json, const char *key,
			const struct wattr_snapshot *point, const struct wattr_snapshot *groups)
{
	int counter = wattr_counter_find(key);
	uint64_t rest = wattr_snapshot_total(point, counter);
	const struct wattr_row *group, *row;

	json_begin_array(json, key);
	for (size_t g = 0; g < CHART_GROUPS && (group = wattr_snapshot_row(groups, g)); g++) {
		uint64_t value = 0;

		for (size_t i = 0; !value && rest && (row = wattr_snapshot_row(point, i)); i++)
			if (wattr_row_tag(row) == wattr_row_tag(group) &&
			    wattr_row_uid(row) == wattr_row_uid(group) &&
			    wattr_row_flags(row) == wattr_row_flags(group))
				value = wattr_row_counter(row, counter);
		json_put_u64(json, NULL, value);
		rest -= value;
	}
	json_put_u64(json, NULL, rest);
	json_end_array(json);
}

static void put_range_ms(struct json_writer *json, const struct span *span)
{
	json_put_i64(json, "from", span_from_ns(span) / NS_PER_MS);
	json_put_i64(json, "to", span_to_ns(span) / NS_PER_MS);
}

static void write_point(struct json_writer *json, const struct page *page, const struct span *span,
			const struct wattr_snapshot *groups)
{
	struct wattr_snapshot *point;

	span_check(wattr_snapshot_rollup(span->snapshot, page->grouped, &point));
	json_begin_object(json, NULL);
	put_range_ms(json, span);
	json_put_u64(json, "elapsed_ns", wattr_snapshot_figure(point, WATTR_FIGURE_ELAPSED_NS));
	json_put_u64(json, "untagged_ns", wattr_snapshot_figure(point, WATTR_FIGURE_UNTAGGED_NS));
	write_stack(json, "cpu_ns", point, groups);
	write_stack(json, "runqueue_ns", point, groups);
	write_stack(json, "energy_uj", point, groups);
	span_energy_write_json(json, span, "");
	json_end_object(json);
	wattr_snapshot_free(point);
}

/* A point of the chart sums a run of steps with no gap between them. */
static void write_points(struct json_writer *json, const struct page *page,
			 const struct wattr_snapshot *groups)
{
	struct report *report = page->report;
	int64_t width_ns = (span_to_ns(page->sum) - span_from_ns(page->sum)) / CHART_POINTS;
	struct plan plan =
		plan_make(&report->database, report->range, 2 * width_ns, report->now_ns);

	json_begin_array(json, "points");
	for (size_t first = 0, end = 1; first < plan.nr_steps; first = end++) {
		const struct step *steps = plan.steps;
		struct span span;

		while (end < plan.nr_steps && steps[end].from_ns == steps[end - 1].to_ns &&
		       steps[end].to_ns - steps[first].from_ns <= width_ns + width_ns / 8)
			end++;
		span = plan_sum(&report->database, steps + first, end - first,
				wattr_snapshot_host(groups), SIZE_MAX);
		write_point(json, page, &span, groups);
		span_free(&span);
	}
	json_end_array(json);
	plan_free(&plan);
}

/* Says what each of a row's "values" is. */
static void write_counters(struct json_writer *json)
{
	static const char *const units[] = {
		[WATTR_UNIT_COUNT] = "count",
		[WATTR_UNIT_NS] = "ns",
		[WATTR_UNIT_BYTES] = "bytes",
		[WATTR_UNIT_UJ] = "uj",
	};

	json_begin_array(json, "counters");
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++) {
		const struct wattr_quantity *quantity = wattr_counter_describe(counter);

		json_begin_object(json, NULL);
		json_put_text(json, "key", quantity->key);
		json_put_text(json, "name", quantity->name);
		json_put_text(json, "help", quantity->help);
		json_put_text(json, "unit", units[quantity->unit]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_summary(struct json_writer *json, const struct page *page)
{
	const struct wattr_snapshot *sum = page->sum->snapshot;
	const struct report *report = page->report;

	put_safe_text(json, "host", wattr_snapshot_host(sum) ?: "several hosts");
	put_safe_text(json, "by", page->by);
	put_safe_text(json, "where", page->where);
	json_put_i64(json, "refresh_ms", page->refresh_ns / NS_PER_MS);
	put_range_ms(json, page->sum);
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			json_put_u64(json, wattr_figure_describe(i)->key,
				     wattr_snapshot_figure(sum, i));
	span_energy_write_json(json, page->sum, "");

	json_begin_array(json, "notes");
	put_and_free_text(json, NULL, report ? report_caveat(report) : NULL);
	put_and_free_text(json, NULL,
			  span_energy_text(page->sum, report ? report->no_energy : NULL));
	put_and_free_text(json, NULL, label_losses(sum));
	json_end_array(json);
	json_put_text(json, "sort", wattr_counter_describe(page->sort)->key);
}

static void write_data(FILE *out, const struct page *page)
{
	struct json_writer json = { out, JSON_COMPACT };
	struct wattr_snapshot *groups;

	span_check(wattr_snapshot_rollup(page->sum->snapshot, page->grouped, &groups));
	wattr_snapshot_sort(groups, page->sort);
	json_begin_object(&json, NULL);
	put_summary(&json, page);
	write_counters(&json);
	if (page->report) {
		report_write_gaps(&json, page->report);
		write_rows(&json, "groups", groups, CHART_GROUPS);
		write_points(&json, page, groups);
	}
	write_flame(&json, page);
	wattr_snapshot_keep_top(groups, page->top ?: TABLE_ROWS);
	write_rows(&json, "rows", groups, SIZE_MAX);
	json_end_object(&json);
	wattr_snapshot_free(groups);
}

void page_write(FILE *out, const struct page *page)
{
	char *data;
	size_t size;
	FILE *json = xcheck(open_memstream(&data, &size));

	write_data(json, page);
	xclose_memstream(json);
	fprintf(out, "%s<style>\n%s</style>\n%s<script type=\"application/json\" id=\"data\">\n",
		page_head, page_style, page_body);
	/* Without a '<', no label can end the element. */
	for (const char *at = data; *at; at++)
		if (*at == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(*at, out);
	fprintf(out, "\n</script>\n<script>\n'use strict';\n%s%s%s%s%s</script>\n</html>\n",
		page_common, page_chart, page_flame, page_table, page_main);
	free(data);
}
