// SPDX-License-Identifier: GPL-2.0-or-later
/* What a reader without scripts sees.  The scripts remove it. */
#include <stdlib.h>

#include "answer.h"
#include "text.h"
#include "timestamp.h"
#include "too-large.h"

#define SERVED_ROWS 50
#define FILE_ROWS 1000

static const char *const state_titles[NR_STATES] = { "CPU", "Wait", "I/O", "Asleep", "Throttled" };

static void write_range(FILE *out, const char *what, int64_t from_ns, int64_t to_ns)
{
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES];

	fputs("<p>", out);
	text_write_html(out, what);
	fprintf(out, " from %s to %s</p>\n", timestamp_format(from, from_ns),
		timestamp_format(to, to_ns));
}

static void write_heading(FILE *out, const struct answer *answer)
{
	const struct page *page = answer->page;
	const char *key, *value;
	unsigned int flags;

	fputs("<h1>", out);
	text_write_html(out, wattr_snapshot_host(page->sum->snapshot) ?: "several hosts");
	fputs("</h1>\n", out);
	write_range(out, "In UTC,", span_from_ns(page->sum), span_to_ns(page->sum));
	for (size_t i = 0; page->report && i < page->report->plan.nr_gaps; i++)
		write_range(out, "Not covered", page->report->plan.gaps[i].from_ns,
			    page->report->plan.gaps[i].to_ns);
	for (size_t i = 0; i < page->nr_sources; i++) {
		const struct page_source *source = &page->sources[i];

		write_range(out, source->host, source->range.from_ns, source->range.to_ns);
		for (size_t gap = 0; gap < source->nr_gaps; gap++)
			write_range(out, "Not recorded there", source->gaps[gap].from_ns,
				    source->gaps[gap].to_ns);
	}
	for (size_t i = 0;
	     (key = wattr_query_condition(answer->question->query, i, &value, &flags)); i++) {
		fprintf(out, "<p>Only where %s%s", key, label_operator(flags));
		text_write_html(out, value);
		fputs("</p>\n", out);
	}
	fputs("<p>The charts need JavaScript.</p>\n", out);
}

static bool has_column(const struct answer *answer, enum measure state)
{
	return state == MEASURE_CPU || answer_totals(answer)[measure_index(state)];
}

static void write_row(FILE *out, const struct answer *answer, const char *name, const char *text,
		      const uint64_t *values)
{
	fputs("<tr><th>", out);
	text_write_html(out, name);
	if (text && answer->page->shows_text) {
		fputs("<code>", out);
		text_write_html(out, text);
		fputs("</code>", out);
	}
	for (int state = 0; state < NR_STATES; state++) {
		uint64_t ns = values[measure_index(state)];
		char time[LABEL_SHORT_BYTES];

		if (ns == TOO_LARGE)
			fputs("<td>" TOO_LARGE_TEXT, out);
		else if (has_column(answer, state))
			fprintf(out, "<td>%s", label_quantity(time, ns, WATTR_UNIT_NS));
	}
	putc('\n', out);
}

void plain_write(FILE *out, struct answer *answer)
{
	size_t top = answer->question->top;
	uint64_t rest[MAX_TREE_VALUES] = {};

	if (!top)
		top = answer->page->served ? SERVED_ROWS : FILE_ROWS;
	write_heading(out, answer);
	fputs("<table class=\"card\"><thead><tr><th>Group", out);
	for (int state = 0; state < NR_STATES; state++)
		if (has_column(answer, state))
			fprintf(out, "<th>%s", state_titles[state]);
	fputs("<tbody>\n", out);
	write_row(out, answer, "Total", NULL, answer_totals(answer));
	for (size_t i = 0; i < answer->nr_rows; i++) {
		uint64_t values[MAX_TREE_VALUES] = {};
		const struct caption *caption;
		char *name;

		measure_add_row(i < top ? values : rest, answer->rows[i]->row,
				answer->rows[i]->asleep_ns);
		if (i >= top)
			continue;
		caption = groups_caption(&answer->groups, answer->rows[i]);
		name = xasprintf("%s%s", caption->name,
				 partial_has(answer->partial, answer->groups.snapshot,
					     answer->rows[i]->row) ?
					 " (partial)" :
					 "");
		write_row(out, answer, name, caption->text, values);
		free(name);
	}
	if (answer->nr_rows > top)
		write_row(out, answer, "(rest)", NULL, rest);
	fputs("</table>\n", out);
}
