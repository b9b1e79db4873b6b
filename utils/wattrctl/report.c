// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "command.h"
#include "html.h"
#include "label.h"
#include "option.h"
#include "text.h"
#include "timestamp.h"

#define GAPS_LISTED 5

struct request {
	struct view view;
	const char *path, *since, *until;
};

static void print_help(const struct view *view)
{
	puts("Usage: wattrctl report [OPTION...]\n"
	     "\n"
	     "Shows what each tag used in a range of time, from wattrd's history.  A TIME is\n"
	     "an age (2h), a local time of day (03:10, 'yesterday 23:00'), or a date.\n"
	     "\n"
	     "      --history FILE     default " HISTORY_PATH "\n"
	     "      --since TIME       or 'all'; default an hour before the end\n"
	     "      --until TIME       default now");
	view_help(view);
	exit(EXIT_SUCCESS);
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "history", required_argument, NULL, 'f' },
		{ "since", required_argument, NULL, 's' },
		{ "until", required_argument, NULL, 'u' },
		{ "help", no_argument, NULL, 'h' },
		VIEW_OPTIONS,
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, ":h" VIEW_SHORT_OPTIONS, options, NULL)) != -1) {
		if (option == 'f')
			request->path = optarg;
		else if (option == 's')
			request->since = optarg;
		else if (option == 'u')
			request->until = optarg;
		else if (option == 'h')
			print_help(&request->view);
		else if (!view_option(&request->view, option, optarg))
			die_option(option, argv, options);
	}
	option_refuse_arguments(argc, argv);
	view_check(&request->view);
}

static void check_access(const char *path)
{
	if (!access(path, R_OK))
		return;
	if (errno == ENOENT)
		die("%s: %m; wattrd makes the history, and --history names another", path);
	if (errno == EACCES)
		die("%s: %m; use sudo, or join the group wattrd", path);
	die("%s: %m", path);
}

static void write_members(struct json_writer *json, void *context)
{
	const struct report *report = context;

	report_write_gaps(json, report);
	span_energy_write_json(json, &report->sum, report->no_energy);
}

/* Under a table; or on standard error, where the format has no place for it. */
static void print_remark(const struct view *view, char *text)
{
	if (view->format == FORMAT_TABLE && !view->no_headings) {
		char *safe = text_terminal(text);

		puts(safe);
		free(safe);
	} else if (view->format != FORMAT_JSON) {
		message("%s", text);
	}
	free(text);
}

static void print_remarks(const struct view *view, const struct report *report)
{
	bool table = view->format == FORMAT_TABLE && !view->no_headings;
	const struct plan *plan = &report->plan;
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES], length[LABEL_SHORT_BYTES];

	if (table && plan->nr_steps)
		print_remark(view, xasprintf("History of %s from %s to %s",
					     wattr_snapshot_host(report->sum.snapshot),
					     timestamp_format(from, span_from_ns(&report->sum)),
					     timestamp_format(to, span_to_ns(&report->sum))));
	for (size_t i = 0; i < plan->nr_gaps && i < GAPS_LISTED; i++) {
		struct range gap = plan->gaps[i];

		print_remark(view, xasprintf("Gap of %s: nothing was recorded from %s to %s",
					     label_quantity(length, gap.to_ns - gap.from_ns,
							    WATTR_UNIT_NS),
					     timestamp_format(from, gap.from_ns),
					     timestamp_format(to, gap.to_ns)));
	}
	if (plan->nr_gaps > GAPS_LISTED)
		print_remark(view,
			     xasprintf("%zu gaps in all; --format json lists them", plan->nr_gaps));
	if ((table && plan->nr_steps) || span_energy_source(&report->sum))
		print_remark(view, span_energy_text(&report->sum, report->no_energy));
}

int command_report(int argc, char **argv)
{
	struct request request = { { .html_allowed = true }, HISTORY_PATH };
	int64_t now_ns = timestamp_now(CLOCK_REALTIME);
	struct view *view = &request.view;
	char *error, *caveat, *page = NULL;
	struct report report;
	struct range range;

	parse_options(&request, argc, argv);
	error = range_parse(request.since, request.until, now_ns, &range);
	if (error)
		die_usage("%s", error);
	check_access(request.path);

	/* Nothing is printed while the file is open: a pager would keep its log from shrinking. */
	report_open(&report, request.path, range, now_ns, SIZE_MAX);
	if (view->format == FORMAT_HTML && !report.database.error)
		page = html_make(view, &report.sum, &report);
	error = report_close(&report);
	if (error)
		die("%s", error);

	caveat = report_caveat(&report);
	if (caveat)
		message("%s", caveat);
	if (page) {
		fputs(page, stdout);
	} else {
		view->json_members = write_members;
		view->context = &report;
		view_print(view, report.sum.snapshot, stdout);
		print_remarks(view, &report);
	}
	free(page);
	free(caveat);
	report_free(&report);
	view_free(view);
	return EXIT_SUCCESS;
}
