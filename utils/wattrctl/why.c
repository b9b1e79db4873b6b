// SPDX-License-Identifier: GPL-2.0-or-later
/* The command why: where some work's time went, live or in the history. */
#include "why.h"

#include <stdlib.h>

#include "alloc.h"
#include "column.h"
#include "command.h"
#include "label.h"
#include "module.h"
#include "option.h"
#include "report.h"
#include "sleep.h"
#include "source.h"
#include "text.h"
#include "texts.h"
#include "timestamp.h"
#include "too-large.h"
#include "verdict.h"
#include "watcher.h"

#define WHY_JSON_VERSION 1
#define DEFAULT_CAUSES 10
/* Of a sum that grows large, so many culprits of waits keep their names, and as many of sleeps. */
#define MOST_CULPRITS 10000

struct request {
	struct view view;
	enum view_format format;
	struct source_options source;
	struct report_request history; /* made of that */
	struct watcher watcher;
};

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl why [--where KEY=VALUE]... [OPTION...]\n"
	     "\n"
	     "Says in one sentence why some work is slow.  It then shows where its time went: on a\n"
	     "CPU; waiting for one, and behind whom; waiting for I/O; asleep, for a lock or else until\n"
	     "woken; or throttled.  With no range of time, it covers all since the module was loaded.\n"
	     "\n"
	     "      --where KEY=VALUE  the work, tagged or not; also != and ^=PREFIX; may be repeated\n"
	     "      --by KEY,...       sum the culprits that agree in these keys\n"
	     "      --top N            in a table, at most N causes for each state; default 10\n"
	     "  -i, --interval TIME    wait, and explain only what happened meanwhile\n"
	     "      --since TIME       explain a range of wattrd's history, as for report\n"
	     "      --until TIME       default now\n"
	     "      --history FILE     default " HISTORY_PATH "\n" SOURCE_FLEET_HELP OPTION_VIA_HELP
	     "      --format FORMAT    table or json\n"
	     "  -h, --help             show this help");
	exit(EXIT_SUCCESS);
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "where", required_argument, NULL, VIEW_WHERE },
		{ "by", required_argument, NULL, VIEW_BY },
		{ "top", required_argument, NULL, VIEW_TOP },
		{ "format", required_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		SOURCE_OPTIONS,
		SOURCE_LIVE_OPTIONS,
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":hi:", options)) != -1) {
		if (option == 'F')
			request->format = view_parse_format(optarg, FORMAT_JSON);
		else if (option == 'h')
			print_help();
		else if (!source_option(&request->source, option, optarg))
			view_option(&request->view, option, optarg);
	}
	if (optind < argc)
		die_usage("name the work with --where, as in 'wattrctl why --where tenant=acme'");
	view_check(&request->view);
}

static void tell_busiest(const struct request *request, const struct wattr_snapshot *span,
			 char *key)
{
	const struct view by_key = { .by = &key, .nr_by = 1 };
	struct report_request history = request->history;
	struct report report = {};

	/* A sum of the history may hold only the work that was asked for. */
	if (source_is_given(&request->source)) {
		history.needs = (struct sum_needs){ view_query(&by_key), VIEW_VALUES_OFFERED };
		history.parts = SPAN_WHOLE_HOST;
		report_open(&report, &history);
		free(report_close(&report));
		span = report.sum.snapshot;
	}
	view_tell_busiest(span, key);
	report_free(&report);
}

static void explain_no_match(const struct request *request, const struct wattr_snapshot *span)
{
	const struct view *view = &request->view;
	char *victims = view_describe_where(view);

	message("nothing was counted for %s in that time", victims);
	free(victims);
	for (size_t i = 0; i < view->nr_where; i++)
		tell_busiest(request, span, view->where[i].key);
}

/* Among the victims, since other work may have the same label with another text. */
static void print_label_text(const struct view *view, const struct wattr_snapshot *span,
			     const struct view_filter *filter)
{
	char *key = filter->key;
	const struct view victims = { &key, 1, view->where, view->nr_where };
	struct wattr_snapshot *groups;
	const char *text;
	wattr_tag_t tag;

	if (view_filter_flags(filter) || wattr_tag_hash(0, key, filter->value, &tag))
		return;
	groups = view_select(&victims, span);
	text = label_text(groups, tag);
	if (text)
		text_puts(text);
	wattr_snapshot_free(groups);
}

static void print_heading(const struct view *view, const struct wattr_snapshot *span,
			  const struct wattr_snapshot *answer)
{
	char length[LABEL_SHORT_BYTES], end[TIMESTAMP_BYTES];
	char *victims = view_describe_where(view), *heading;

	heading =
		xasprintf("Where the time of %s went on %s, in the %s up to %s:", victims,
			  wattr_snapshot_host(answer) ?: "the fleet",
			  label_quantity(length, column_span_ns(answer), WATTR_UNIT_NS),
			  timestamp_format(end, wattr_snapshot_figure(answer, WATTR_FIGURE_TO_NS)));
	text_puts(heading);
	for (size_t i = 0; i < view->nr_where; i++)
		print_label_text(view, span, &view->where[i]);
	putchar('\n');
	free(heading);
	free(victims);
}

static void print_text(const struct view *view, const struct verdict_evidence *evidence)
{
	struct why_text text =
		why_text_new(evidence->answer, view->top ? view->top : DEFAULT_CAUSES);
	struct verdict verdict = verdict_reach(evidence);
	const char *statement = label_text(evidence->answer, verdict.culprit.tag);

	text_puts(verdict.text);
	if (statement)
		text_puts(statement);
	putchar('\n');
	print_heading(view, evidence->span, evidence->answer);
	for (size_t i = 0; i < text.nr_lines; i++)
		text_puts(text.lines[i]);
	if (!why_is_measured(evidence->answer, WATTR_BLOCKED_NS))
		puts("\nOf untagged work, only the time on a CPU and the wait for one were counted.");
	free(verdict.text);
	why_text_free(&text);
}

static void print_json(const struct verdict_evidence *evidence, const struct report *report)
{
	const struct wattr_snapshot *answer = evidence->answer;
	struct json_writer json = { stdout, JSON_MULTILINE };

	json_begin_object(&json, NULL);
	json_put_u64(&json, "version", WHY_JSON_VERSION);
	json_put_text(&json, "host", wattr_snapshot_host(answer));
	json_put_time(&json, "from", wattr_snapshot_figure(answer, WATTR_FIGURE_FROM_NS));
	json_put_time(&json, "to", wattr_snapshot_figure(answer, WATTR_FIGURE_TO_NS));
	json_put_u64(&json, "elapsed_ns", wattr_snapshot_figure(answer, WATTR_FIGURE_ELAPSED_NS));
	if (report)
		report_write_gaps(&json, report);
	json_break_line(&json);
	verdict_write_json(&json, evidence);
	json_break_line(&json);
	why_write_json(&json, answer);
	json_end_object(&json);
	putchar('\n');
}

/* @report is NULL if @span is live. */
static void print_answer(const struct request *request, const struct wattr_snapshot *span,
			 const struct report *report)
{
	struct wattr_query *query = view_query(&request->view);
	struct verdict_evidence evidence;
	struct wattr_snapshot *answer;

	view_check_keys(&request->view, span);
	if (wattr_snapshot_why(span, query, &answer))
		xcheck(NULL);
	for (int i = 0; wattr_counter_describe(i); i++)
		if (wattr_counter_describe(i)->unit == WATTR_UNIT_NS &&
		    wattr_snapshot_total(answer, i) == TOO_LARGE)
			die("the sum of %s is too large to divide; " TOO_LARGE_ADVICE
			    " with --where",
			    wattr_counter_describe(i)->key);
	if (!wattr_snapshot_row_count(answer))
		explain_no_match(request, span);
	evidence =
		(struct verdict_evidence){ answer, span, query, request->watcher.saturated_thread };
	if (request->format == FORMAT_JSON)
		print_json(&evidence, report);
	else if (wattr_snapshot_row_count(answer))
		print_text(&request->view, &evidence);
	wattr_snapshot_free(answer);
	wattr_query_free(query);
}

static void answer_live(struct request *request)
{
	unsigned int flags = WATTR_DUMP_CAUSES | TASKS_DUMP_FLAGS | request->source.via;
	struct wattr_query *query = view_query(&request->view);
	struct wattr_snapshot *now = module_take(flags), *before, *span;

	module_warn_if_off(now);
	if (request->source.interval_ns) {
		/* Reading /proc takes CPU time, so it is kept out of the span. */
		watcher_begin(&request->watcher, now, query);
		wattr_snapshot_free(now);
		before = module_take(flags);
		sleep_for(request->source.interval_ns);
		now = module_take(flags);
		span = module_diff_and_warn(before, now);
		wattr_snapshot_free(before);
	} else {
		span = module_take(flags);
	}
	module_warn_if_lacking(span, WATTR_HOST_CAUSES);
	watcher_end(&request->watcher, now, query, span);
	print_answer(request, span, NULL);
	watcher_free(&request->watcher);
	wattr_snapshot_free(span);
	wattr_snapshot_free(now);
	wattr_query_free(query);
}

/* One of the victims, to stand for them all; an untagged one if there is any. */
static const struct wattr_work *find_victim(const struct wattr_query *query,
					    const struct wattr_snapshot *span)
{
	const struct wattr_work *found = NULL;
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(span, i)); i++)
		if ((!found || wattr_row_flags(row) & WATTR_ROW_UNTAGGED) &&
		    wattr_query_selects(query, wattr_row_work(row), NULL, span))
			found = wattr_row_work(row);
	return found;
}

/* Replaces a large sum by its own answer, in a form that the next steps can be added to. */
static void shrink_to_answer(struct database *database, const struct wattr_query *query,
			     struct span *sum)
{
	const struct wattr_work *member = find_victim(query, sum->snapshot);
	struct span small = span_new(wattr_snapshot_host(sum->snapshot));
	const struct wattr_cause_info *found;
	struct wattr_snapshot *answer;
	size_t counts[2] = {};
	struct wattr_work victim = {};

	texts_read(database, sum);
	span_check(wattr_snapshot_why(sum->snapshot, query, &answer));
	span_add_figures(&small, sum->snapshot);
	if (member) {
		victim = *member;
		victim.flags |= WATTR_ROW_REST;
		span_copy_path(&small, sum->snapshot, victim.tag);
		span_add_row(&small, victim, wattr_snapshot_row(answer, 0), SPAN_ALL);
	}
	for (size_t i = 0; (found = wattr_snapshot_cause(answer, i)); i++) {
		const struct wattr_name *name =
			wattr_snapshot_find_name(answer, found->culprit.tag);
		struct wattr_cause_info info = { victim, found->culprit, found->ns, found->cause };

		if (++counts[info.cause >= WATTR_WOKEN_BY_WORK] > MOST_CULPRITS) {
			info.culprit.tag = name ? wattr_name_parent(name) : 0;
			info.culprit.flags |= WATTR_ROW_OTHER;
		}
		span_add_cause(&small, answer, &info);
	}
	wattr_snapshot_free(answer);
	span_free(sum);
	*sum = small;
}

static void answer_from_history(struct request *request)
{
	struct report report;
	char *error, *caveat;

	request->history = source_open(&request->source, &request->view);
	source_check(&request->history);
	request->history.parts = SPAN_ALL;
	request->history.needs.query = view_query(&request->view);
	request->history.needs.shrink = shrink_to_answer;
	report_open(&report, &request->history);
	error = report_close(&report);
	if (error)
		die("%s", error);
	caveat = report_caveat(&report);
	if (caveat)
		message("%s", caveat);
	print_answer(request, report.sum.snapshot, &report);
	if (request->format == FORMAT_TABLE && report.plan.nr_gaps)
		source_warn_of_gaps(&report);
	free(caveat);
	report_free(&report);
	fleet_close(request->history.remote);
}

int command_why(int argc, char **argv)
{
	struct request request = {};

	parse_options(&request, argc, argv);
	if (source_is_given(&request.source))
		answer_from_history(&request);
	else
		answer_live(&request);
	view_free(&request.view);
	return EXIT_SUCCESS;
}
