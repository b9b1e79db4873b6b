// SPDX-License-Identifier: GPL-2.0-or-later
/* The groups of a range; or with --step those of each period in turn, as watch prints them. */
#include <stdlib.h>

#include "html.h"
#include "marks.h"
#include "reporter.h"
#include "timestamp.h"

struct period {
	const struct report *report;
	struct span sum;
	struct range gaps; /* the gaps that reach into this are listed with the period */
	const struct view *view;
};

/* After the clock has jumped back, the steps of one period are not side by side. */
static int compare_periods(const void *left, const void *right, void *period_ns)
{
	const struct step *a = left, *b = right;
	int64_t first = plan_period_of(a, *(int64_t *)period_ns);
	int64_t second = plan_period_of(b, *(int64_t *)period_ns);

	if (first != second)
		return first < second ? -1 : 1;
	return (a->begin_ns > b->begin_ns) - (a->begin_ns < b->begin_ns);
}

static void write_members(struct json_writer *json, void *context)
{
	const struct period *period = context;

	report_write_sources(
		json, period->report,
		(struct range){ span_from_ns(&period->sum), span_to_ns(&period->sum) });
	report_write_gaps_in(json, period->report, period->gaps);
	span_energy_write_json(json, &period->sum, period->report->no_energy);
	marks_write_json(json, period->view, &period->sum);
}

static void write_period(struct view *view, struct period *period, bool has_marks, FILE *out)
{
	struct partial *partial = partial_new(&period->sum, view_query(view));
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES];
	bool has_title = view->format == FORMAT_TABLE && !view->no_headings;

	if (has_marks)
		marks_show(view, partial);
	view->json_members = write_members;
	view->context = period;
	period->view = view;
	if (has_title)
		fprintf(out, "%s to %s\n", timestamp_format(from, span_from_ns(&period->sum)),
			timestamp_format(to, span_to_ns(&period->sum)));
	view_print(view, period->sum.snapshot, out);
	if (has_title)
		putc('\n', out);
	view->no_headings |= view->format == FORMAT_CSV;
	partial_free(partial);
}

static void write_periods(struct view view, struct report *report, bool has_marks, FILE *out)
{
	int64_t period_ns = report->request.period_ns, listed_ns = 0;
	struct step *steps = report->plan.steps;
	size_t count = report->plan.nr_steps;

	if (count)
		qsort_r(steps, count, sizeof(*steps), compare_periods, &period_ns);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		int64_t number = plan_period_of(&steps[first], period_ns);
		struct period period = { report };

		while (end < count && plan_period_of(&steps[end], period_ns) == number)
			end++;
		period.sum = report_sum_steps(report, steps + first, end - first,
					      report->request.needs, (struct step_filter){});
		span_copy_texts(&period.sum, report->sum.snapshot);
		period.gaps = (struct range){ listed_ns, span_to_ns(&period.sum) };
		if (end == count)
			period.gaps.to_ns = INT64_MAX;
		/* It has no times if all its steps are damaged. */
		if (span_to_ns(&period.sum)) {
			write_period(&view, &period, has_marks, out);
			listed_ns = period.gaps.to_ns;
		}
		span_free(&period.sum);
	}
	/* An empty range still gets CSV's headings, and JSON's gaps. */
	if (!listed_ns)
		write_period(&view, &(struct period){ report, report->sum, { 0, INT64_MAX } },
			     false, out);
}

void reporter_print_sum(struct view *view, struct report_request request)
{
	struct report report;
	char *page = NULL;

	reporter_narrow(&request, view);
	report_open(&report, &request);
	if (view->format == FORMAT_HTML && !report.database.error)
		page = html_of_report(view, &report);
	reporter_close(&report);

	reporter_warn(view, &report);
	if (page) {
		fputs(page, stdout);
	} else {
		view->json_members = write_members;
		view->context = &(struct period){ &report, report.sum, { 0, INT64_MAX }, view };
		marks_print(view, &report.sum);
		reporter_print_footer(view, &report);
	}
	free(page);
	report_free(&report);
}

void reporter_print_periods(struct view *view, struct report_request request)
{
	FILE *out = reporter_open_output();
	struct wattr_snapshot *groups;
	struct partial *partial;
	struct report report;
	char *warning;

	reporter_narrow(&request, view);
	report_open(&report, &request);

	/* The whole range decides the columns, so that every period has the same. */
	groups = view_select(view, report.sum.snapshot);
	partial = partial_new(&report.sum, view_query(view));
	warning = partial_warning(partial);
	view->repeated = true;
	view->columns_from = groups;
	write_periods(*view, &report, partial_is_possible(partial), out);
	reporter_close(&report);

	view_check_keys(view, report.sum.snapshot);
	reporter_warn(view, &report);
	if (warning)
		message("%s", warning);
	reporter_copy_to_output(out);
	reporter_print_footer(view, &report);
	free(warning);
	partial_free(partial);
	wattr_snapshot_free(groups);
	report_free(&report);
}
