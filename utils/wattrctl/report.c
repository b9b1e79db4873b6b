// SPDX-License-Identifier: GPL-2.0-or-later
/* The options of report. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "command.h"
#include "duration.h"
#include "option.h"
#include "reporter.h"
#include "source.h"

struct request {
	struct view view;
	struct source_options source;
	const char *compare;
	int64_t period_ns;
};

static void print_help(const struct view *view)
{
	puts("Usage: wattrctl report [OPTION...]\n"
	     "\n"
	     "Shows what each tag used in a range of time, from wattrd's history.  A TIME is\n"
	     "an age (2h), a local time of day (03:10, 'yesterday 23:00'), or a date.\n"
	     "\n"
	     "      --history FILE     default " HISTORY_PATH "\n" SOURCE_FLEET_HELP
	     "      --since TIME       or a month (2026-10), a year or 'all'; default 1h\n"
	     "      --until TIME       default now, or the end of that month or year\n"
	     "      --step PERIOD      the groups of each 1m, 1h, 1d or other period\n"
	     "      --compare TIME     the changes since the range that is so much earlier (1d),\n"
	     "                         or that begins then, or since that month");
	view_help(view);
	exit(EXIT_SUCCESS);
}

static int64_t parse_period(const char *text)
{
	int64_t ns = 0;

	if (!duration_has_unit(text) || duration_parse(text, &ns) || ns < NS_PER_SECOND ||
	    (NS_PER_DAY % ns && ns % NS_PER_DAY))
		die_usage("--step takes whole days, or a part of a day such as 1m or 1h, not '%s'",
			  text);
	return ns;
}

static void check_combination(const struct request *request)
{
	const struct view *view = &request->view;

	if ((request->period_ns || request->compare) && view->format > FORMAT_CSV)
		die_usage("%s needs the format table, json or csv",
			  request->compare ? "--compare" : "--step");
	if (!request->compare)
		return;
	if (request->period_ns || view->tree || view->nr_columns)
		die_usage("--compare does not go with --step, --tree or -o");
	if (view_sort_counter(view) < 0 && !view_sort_percentile(view))
		die_usage(
			"with --compare, --sort names the counter to compare, or p50, p99 or max");
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "step", required_argument, NULL, 'p' },
		{ "compare", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		SOURCE_OPTIONS,
		VIEW_OPTIONS,
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":h" VIEW_SHORT_OPTIONS, options)) != -1) {
		if (option == 'p')
			request->period_ns = parse_period(optarg);
		else if (option == 'c')
			request->compare = optarg;
		else if (option == 'h')
			print_help(&request->view);
		else if (!source_option(&request->source, option, optarg))
			view_option(&request->view, option, optarg);
	}
	option_refuse_arguments(argc, argv);
	/* As for merge: rows are joined by tag, whatever their host and uid. */
	if (request->source.url && !request->view.nr_by && !request->view.tree)
		view_option(&request->view, VIEW_BY, "tag");
	view_check(&request->view);
	check_combination(request);
}

/* Also gives an open range an end, so that the two can be equally long. */
static struct earlier_range find_earlier_range(const char *text, struct report_request *query)
{
	struct earlier_range earlier;
	char *error;

	if (query->range.to_ns == INT64_MAX)
		query->range.to_ns = query->now_ns;
	if (!query->range.from_ns || query->range.from_ns >= query->range.to_ns)
		die_usage("--compare needs a range that begins at a time in the past");
	error = range_parse_earlier(text, query->range, query->now_ns, &earlier);
	if (error)
		die_usage("--compare: %s", error);
	return earlier;
}

int command_report(int argc, char **argv)
{
	struct request request = { { .html_allowed = true } };
	struct report_request query;
	struct earlier_range earlier = {};

	parse_options(&request, argc, argv);
	query = source_open(&request.source, &request.view);
	query.period_ns = request.period_ns;
	if (request.compare)
		earlier = find_earlier_range(request.compare, &query);
	source_check(&query);

	if (request.compare)
		reporter_print_comparison(&request.view, query, earlier);
	else if (request.period_ns)
		reporter_print_periods(&request.view, query);
	else
		reporter_print_sum(&request.view, query);
	fleet_close(query.remote);
	view_free(&request.view);
	return EXIT_SUCCESS;
}
