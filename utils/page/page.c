// SPDX-License-Identifier: GPL-2.0-or-later
/* The page's data, as JSON.  What draws it is in assets/. */
#include "page.h"

#include <inttypes.h>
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
static void write_text(FILE *out, const char *before, const char *text)
{
	char *safe = text_terminal(text ?: "");

	fputs(before, out);
	text_write_json(out, safe);
	free(safe);
}

static void write_owned(FILE *out, const char *before, char *text)
{
	write_text(out, before, text);
	free(text);
}

static void write_counters(FILE *out, const struct wattr_row *row)
{
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : ",\"values\":[",
			wattr_row_counter(row, counter));
	fputs("]}", out);
}

static void write_rows(FILE *out, const char *name, const struct wattr_snapshot *snapshot,
		       size_t count)
{
	const struct wattr_row *row;

	fprintf(out, ",\n\"%s\":[", name);
	for (size_t i = 0; i < count && (row = wattr_snapshot_row(snapshot, i)); i++) {
		write_owned(out, i ? ",\n{\"label\":" : "{\"label\":", label_row(snapshot, row));
		if (!wattr_snapshot_host(snapshot) && wattr_row_host(row))
			write_text(out, ",\"host\":", wattr_row_host(row));
		if (wattr_row_uid(row) != WATTR_UID_ANY)
			write_owned(out, ",\"owner\":", label_row_owner(snapshot, row));
		write_counters(out, row);
	}
	putc(']', out);
}

static void write_frames(FILE *out, const struct wattr_snapshot *snapshot,
			 const struct wattr_row *row)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	char number[LABEL_SHORT_BYTES];
	wattr_tag_t root;
	size_t count = wattr_snapshot_path(snapshot, wattr_row_tag(row), path, &root);

	write_text(out, "{\"frames\":[", "all");
	if (root)
		write_text(out, ",", label_number(number, root));
	for (size_t i = 0; i < count; i++)
		write_owned(out, ",",
			    xasprintf("%s=%s", wattr_name_key(path[i]), wattr_name_value(path[i])));
	if (wattr_row_flags(row) & WATTR_ROW_OTHER)
		write_text(out, ",", "(other)");
	putc(']', out);
}

static void write_flame(FILE *out, const struct page *page)
{
	struct span chosen = {}, cut;
	const struct wattr_row *row;

	span_check(wattr_snapshot_rollup(page->sum->snapshot, page->filtered, &chosen.snapshot));
	cut = span_cut(&chosen, FLAME_ROWS);
	fputs(",\n\"flame\":[", out);
	for (size_t i = 0; (row = wattr_snapshot_row(cut.snapshot, i)); i++) {
		fputs(i ? ",\n" : "", out);
		write_frames(out, cut.snapshot, row);
		write_counters(out, row);
	}
	putc(']', out);
	span_free(&cut);
	span_free(&chosen);
}

/* One counter of the dearest groups, and last of all the others together. */
static void write_stack(FILE *out, const char *key, const struct wattr_snapshot *point,
			const struct wattr_snapshot *groups)
{
	int counter = wattr_counter_find(key);
	uint64_t rest = wattr_snapshot_total(point, counter);
	const struct wattr_row *group, *row;

	fprintf(out, ",\"%s\":[", key);
	for (size_t g = 0; g < CHART_GROUPS && (group = wattr_snapshot_row(groups, g)); g++) {
		uint64_t value = 0;

		for (size_t i = 0; !value && rest && (row = wattr_snapshot_row(point, i)); i++)
			if (wattr_row_tag(row) == wattr_row_tag(group) &&
			    wattr_row_uid(row) == wattr_row_uid(group) &&
			    wattr_row_flags(row) == wattr_row_flags(group))
				value = wattr_row_counter(row, counter);
		fprintf(out, "%" PRIu64 ",", value);
		rest -= value;
	}
	fprintf(out, "%" PRIu64 "]", rest);
}

static void write_point(FILE *out, const struct page *page, const struct span *span,
			const struct wattr_snapshot *groups)
{
	struct wattr_snapshot *point;

	span_check(wattr_snapshot_rollup(span->snapshot, page->grouped, &point));
	fprintf(out, "{\"from\":%" PRId64 ",\"to\":%" PRId64, span_from_ns(span) / NS_PER_MS,
		span_to_ns(span) / NS_PER_MS);
	fprintf(out, ",\"elapsed_ns\":%" PRIu64 ",\"untagged_ns\":%" PRIu64,
		wattr_snapshot_figure(point, WATTR_FIGURE_ELAPSED_NS),
		wattr_snapshot_figure(point, WATTR_FIGURE_UNTAGGED_NS));
	write_stack(out, "cpu_ns", point, groups);
	write_stack(out, "runqueue_ns", point, groups);
	write_stack(out, "energy_uj", point, groups);
	span_energy_write_json(out, span, "");
	putc('}', out);
	wattr_snapshot_free(point);
}

/* A point is a run of steps with no gap between them. */
static void write_points(FILE *out, const struct page *page, const struct wattr_snapshot *groups)
{
	struct report *report = page->report;
	int64_t width_ns = (span_to_ns(page->sum) - span_from_ns(page->sum)) / CHART_POINTS;
	struct plan plan =
		plan_make(&report->database, report->range, 2 * width_ns, report->now_ns);

	fputs(",\n\"points\":[", out);
	for (size_t first = 0, end = 1; first < plan.nr_steps; first = end++) {
		const struct step *steps = plan.steps;
		struct span span;

		while (end < plan.nr_steps && steps[end].from_ns == steps[end - 1].to_ns &&
		       steps[end].to_ns - steps[first].from_ns <= width_ns + width_ns / 8)
			end++;
		span = plan_sum(&report->database, steps + first, end - first,
				wattr_snapshot_host(groups), SIZE_MAX);
		fputs(first ? ",\n" : "", out);
		write_point(out, page, &span, groups);
		span_free(&span);
	}
	putc(']', out);
	plan_free(&plan);
}

static void write_summary(FILE *out, const struct page *page)
{
	static const char *const units[] = { "count", "ns", "bytes", "uj" };
	const struct wattr_snapshot *sum = page->sum->snapshot;
	const struct wattr_quantity *counter;

	write_text(out, "{\"host\":", wattr_snapshot_host(sum) ?: "several hosts");
	write_text(out, ",\"by\":", page->by);
	write_text(out, ",\"where\":", page->where);
	fprintf(out, ",\"refresh_ms\":%" PRId64 ",\"from\":%" PRId64 ",\"to\":%" PRId64,
		page->refresh_ns / NS_PER_MS, span_from_ns(page->sum) / NS_PER_MS,
		span_to_ns(page->sum) / NS_PER_MS);
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			fprintf(out, ",\"%s\":%" PRIu64, wattr_figure_describe(i)->key,
				wattr_snapshot_figure(sum, i));
	span_energy_write_json(out, page->sum, "");
	write_owned(out, ",\"notes\":[", page->report ? report_caveat(page->report) : NULL);
	write_owned(out, ",",
		    span_energy_text(page->sum, page->report ? page->report->no_energy : NULL));
	write_owned(out, ",", label_losses(sum));
	fprintf(out, "],\"sort\":\"%s\",\"counters\":[", wattr_counter_describe(page->sort)->key);
	for (int i = 0; (counter = wattr_counter_describe(wattr_counter_of_column(i))); i++)
		fprintf(out, "%s{\"key\":\"%s\",\"name\":\"%s\",\"help\":\"%s\",\"unit\":\"%s\"}",
			i ? "," : "", counter->key, counter->name, counter->help,
			units[counter->unit]);
	putc(']', out);
}

static void write_data(FILE *out, const struct page *page)
{
	struct wattr_snapshot *groups;

	span_check(wattr_snapshot_rollup(page->sum->snapshot, page->grouped, &groups));
	wattr_snapshot_sort(groups, page->sort);
	write_summary(out, page);
	if (page->report) {
		report_write_gaps(out, page->report);
		write_rows(out, "groups", groups, CHART_GROUPS);
		write_points(out, page, groups);
	}
	write_flame(out, page);
	wattr_snapshot_keep_top(groups, page->top ?: TABLE_ROWS);
	write_rows(out, "rows", groups, SIZE_MAX);
	putc('}', out);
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
