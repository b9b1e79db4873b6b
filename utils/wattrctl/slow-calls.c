// SPDX-License-Identifier: GPL-2.0-or-later
/* The command slow: single calls that took long, and why, live or from the history. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "label.h"
#include "module.h"
#include "option.h"
#include "report.h"
#include "slow.h"
#include "source.h"
#include "write-slow.h"

/* How many calls are listed without --top. */
#define TABLE_CALLS 10
#define MOST_CALLS 10000

struct request {
	struct view view;
	char **ids;
	size_t nr_ids;
	struct source_options source;
};

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl slow [--where KEY=VALUE]... [OPTION...]\n"
	     "\n"
	     "Lists the calls that took 100 ms or more, slowest first, with where the time of each\n"
	     "went.  With no range of time, it lists those that the module still has.\n"
	     "'wattrctl limits slow_call_us=N' changes the threshold.\n"
	     "\n"
	     "      --where KEY=VALUE  whose calls; also KEY!=VALUE, and id=ID; may be repeated\n"
	     "      --by KEY,...       sum the culprits that agree in these keys\n"
	     "      --top N            only the N slowest; default 10 in a table\n"
	     "  -i, --interval TIME    wait, and list only the calls that ended meanwhile\n"
	     "      --since TIME       list a range of wattrd's history, as for report\n"
	     "      --until TIME       default now\n"
	     "      --history FILE     default " HISTORY_PATH "\n" SOURCE_FLEET_HELP OPTION_VIA_HELP
	     "      --format FORMAT    table, json or csv\n"
	     "  -h, --help             show this help");
	exit(EXIT_SUCCESS);
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "where", required_argument, NULL, VIEW_WHERE },
		{ "by", required_argument, NULL, VIEW_BY },
		{ "top", required_argument, NULL, VIEW_TOP },
		{ "format", required_argument, NULL, VIEW_FORMAT },
		{ "help", no_argument, NULL, 'h' },
		SOURCE_OPTIONS,
		SOURCE_LIVE_OPTIONS,
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":hi:", options)) != -1) {
		if (option == VIEW_WHERE && !strncmp(optarg, "id=", strlen("id=")))
			*XAPPEND(request->ids, request->nr_ids) = optarg + strlen("id=");
		else if (option == VIEW_WHERE && !strncmp(optarg, "id!=", strlen("id!=")))
			die_usage("--where finds a call by id=ID, and cannot leave one out");
		else if (option == VIEW_WHERE && !strncmp(optarg, "id^=", strlen("id^=")))
			die_usage("--where needs the whole id of a call, as id=ID");
		else if (option == VIEW_FORMAT)
			request->view.format = view_parse_format(optarg, FORMAT_CSV);
		else if (option == 'h')
			print_help();
		else if (!source_option(&request->source, option, optarg))
			view_option(&request->view, option, optarg);
	}
	if (optind < argc)
		die_usage("name a call with --where, as in 'wattrctl slow --where id=%s'",
			  argv[optind]);
	view_check(&request->view);
}

static void print_list(const struct request *request, struct slow_list *list)
{
	const struct view *view = &request->view;
	uint64_t dropped = list->dropped;

	/* Whoever gave --top knows that there may be more. */
	if (!view->top && view->format != FORMAT_TABLE)
		dropped += list->left_out;
	write_slow_calls(view, list->span.snapshot, dropped);
	fflush(stdout);
	if (view->format == FORMAT_TABLE && list->left_out && !view->top)
		message("calls that were less slow are not listed: %" PRIu64 "; --top N lists more",
			list->left_out);
	if (view->format != FORMAT_JSON && dropped)
		message("slow calls, of any work, that were only counted for want of room: %" PRIu64,
			dropped);
}

static void explain_empty_module(const struct request *request, const struct wattr_snapshot *span)
{
	uint64_t threshold_ns = wattr_snapshot_figure(span, WATTR_FIGURE_SLOW_CALL_NS);
	char threshold[LABEL_SHORT_BYTES];

	if (wattr_snapshot_slow_call_count(span)) {
		view_check_keys(&request->view, span);
		message("none of the module's %zu slow calls matches; --since 1d looks in the history",
			wattr_snapshot_slow_call_count(span));
	} else if (threshold_ns) {
		message("no call that you may see took %s or more; --since 1d looks in the history",
			label_quantity(threshold, threshold_ns, WATTR_UNIT_NS));
	} else if (!access(MODULE_DIRECTORY "/parameters/slow_call_us", F_OK)) {
		message("the module keeps no slow calls; run 'sudo wattrctl limits slow_call_us=100000'");
	} else {
		die("%s", MODULE_TOO_OLD);
	}
}

static void list_live(const struct request *request, struct slow_list *list)
{
	struct wattr_snapshot *span = module_take_span(WATTR_DUMP_SLOW_CALLS | request->source.via,
						       request->source.interval_ns);

	module_warn_if_lacking(span, WATTR_HOST_CAUSES);
	list->span = span_new(wattr_snapshot_host(span));
	slow_list_add(list, span);
	slow_list_finish(list);
	if (!wattr_snapshot_slow_call_count(list->span.snapshot))
		explain_empty_module(request, span);
	print_list(request, list);
	wattr_snapshot_free(span);
}

static void write_gaps(struct json_writer *json, void *report)
{
	report_write_gaps(json, report);
}

static void list_history(struct request *request, struct slow_list *list)
{
	struct report_request history = source_open(&request->source, &request->view);
	struct report report;
	char *error;

	source_check(&history);
	report_plan(&report, &history);
	list->span = span_new(report.host);
	if (history.remote)
		fleet_read_slow_calls(list, &report);
	else
		slow_list_read(list, &report.database, history.range);
	/* It adds the times that were switched off, or are damaged, to the gaps. */
	report_set_sum(&report, span_new(report.host));
	error = report_close(&report);
	if (error)
		die("%s", error);

	request->view.json_members = write_gaps;
	request->view.context = &report;
	print_list(request, list);
	if (!wattr_snapshot_slow_call_count(list->span.snapshot))
		message("the history has no %sslow call in that range",
			request->nr_ids || request->view.nr_where ? "such " : "");
	if (request->view.format != FORMAT_JSON && report.plan.nr_gaps)
		source_warn_of_gaps(&report);
	report_free(&report);
	fleet_close(history.remote);
}

int command_slow(int argc, char **argv)
{
	struct request request = {};
	struct wattr_query *query;
	struct slow_list list;

	parse_options(&request, argc, argv);
	query = view_query(&request.view);
	list = (struct slow_list){ { query, request.ids, request.nr_ids, request.view.top } };
	if (!list.request.top)
		list.request.top = request.view.format == FORMAT_TABLE ? TABLE_CALLS : MOST_CALLS;
	if (source_is_given(&request.source))
		list_history(&request, &list);
	else
		list_live(&request, &list);
	span_free(&list.span);
	wattr_query_free(query);
	free(request.ids);
	view_free(&request.view);
	return EXIT_SUCCESS;
}
