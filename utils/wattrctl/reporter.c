// SPDX-License-Identifier: GPL-2.0-or-later
#include "reporter.h"

#include <stdlib.h>

#include "html.h"
#include "text.h"
#include "timeline.h"
#include "timestamp.h"

#define GAPS_LISTED 5

void reporter_narrow(struct report_request *request, const struct view *view)
{
	struct sum_needs *needs = &request->needs;

	if (view_has_cgroups(view))
		request->parts |= SPAN_WHOLE_HOST;
	if (view->format == FORMAT_HTML && request->remote) {
		*needs = html_needs_of_fleet(view);
		return;
	}
	if (view->format == FORMAT_HTML) {
		timeline_narrow(request, view_query(view));
		return;
	}
	request->parts |= SPAN_LATENCY;
	needs->query = view_select_query(view);
	needs->all_names = view->format == FORMAT_JSON;
	if (!view->tree && view_sort_counter(view) >= 0) {
		needs->top = view->top;
		needs->counter = view_sort_counter(view);
	}
}

void reporter_copy_to_output(FILE *file)
{
	char block[BUFSIZ];
	size_t size;

	if (fflush(file) || ferror(file) || fseek(file, 0, SEEK_SET))
		die("cannot keep the report in a temporary file: %m");
	while ((size = fread(block, 1, sizeof(block), file)))
		fwrite(block, 1, size, stdout);
	if (ferror(file))
		die("cannot read the report from its temporary file: %m");
	fclose(file);
}

FILE *reporter_open_output(void)
{
	FILE *file = tmpfile();

	if (!file)
		die("cannot make a temporary file: %m");
	return file;
}

void reporter_close(struct report *report)
{
	char *error = report_close(report);

	if (error)
		die("%s", error);
}

static bool has_footer(const struct view *view)
{
	return view->format == FORMAT_TABLE && !view->no_headings;
}

/* These two free @text, and accept NULL. */
static void warn_of(char *text)
{
	if (text)
		message("%s", text);
	free(text);
}

static void print_line(char *text)
{
	text_puts(text);
	free(text);
}

static void list_gaps(const struct plan *plan, void (*put)(char *text))
{
	for (size_t i = 0; i < plan->nr_gaps && i < GAPS_LISTED; i++)
		put(gap_text(&plan->gaps[i]));
	if (plan->nr_gaps > GAPS_LISTED)
		put(xasprintf("%zu gaps in all; --format json lists them", plan->nr_gaps));
}

static bool asks_for_energy(const struct view *view)
{
	for (size_t i = 0; i < view->nr_columns; i++)
		if (wattr_counter_find(view->columns[i]) == WATTR_ENERGY_UJ)
			return true;
	return view_sort_counter(view) == WATTR_ENERGY_UJ;
}

void reporter_warn(const struct view *view, const struct report *report)
{
	bool has_energy = span_energy_source(&report->sum);
	size_t damaged = 0;

	warn_of(report_caveat(report));
	for (size_t i = 0; i < report->plan.nr_gaps; i++)
		damaged += report->plan.gaps[i].cause == GAP_DAMAGED;
	if (damaged)
		message("%s: damaged steps were left out, and are gaps: %zu", report->request.path,
			damaged);
	if (!has_energy && asks_for_energy(view))
		warn_of(span_energy_text(&report->sum, report->no_energy));
	if (has_footer(view) || view->format == FORMAT_JSON || view->format == FORMAT_HTML)
		return;
	list_gaps(&report->plan, warn_of);
	/* Only this line tells an estimate from a measurement. */
	if (has_energy)
		warn_of(span_energy_text(&report->sum, NULL));
}

void reporter_print_footer(const struct view *view, const struct report *report)
{
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES], hosts[32];

	if (!has_footer(view))
		return;
	snprintf(hosts, sizeof(hosts), "%zu host%s", report->nr_hosts,
		 report->nr_hosts == 1 ? "" : "s");
	if (report->plan.nr_steps)
		print_line(xasprintf("History of %s from %s to %s", report->host ?: hosts,
				     timestamp_format(from, span_from_ns(&report->sum)),
				     timestamp_format(to, span_to_ns(&report->sum))));
	list_gaps(&report->plan, print_line);
	if (span_energy_source(&report->sum))
		print_line(span_energy_text(&report->sum, NULL));
}
