// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands snapshot and watch. */
#include <errno.h>
#include <stdlib.h>

#include "command.h"
#include "duration.h"
#include "marks.h"
#include "message.h"
#include "module.h"
#include "number.h"
#include "option.h"
#include "sleep.h"
#include "timestamp.h"

struct request {
	struct view view;
	unsigned int flags; /* for wattr_snapshot_take() */
	int64_t interval_ns;
	uint64_t count; /* 0 is for ever */
};

static void print_help(const struct view *view)
{
	if (view->repeated)
		puts("Usage: wattrctl watch [OPTION...]\n"
		     "\n"
		     "Prints what each tag and command used in each interval.  JSON is one line an interval.\n"
		     "\n"
		     "  -i, --interval TIME    default 10s\n"
		     "  -c, --count N          stop after N intervals");
	else
		puts("Usage: wattrctl snapshot [OPTION...]\n"
		     "\n"
		     "Shows what each tag and command has used since the module was loaded.\n"
		     "\n"
		     "  -i, --interval TIME    wait, and show only what changed meanwhile");
	fputs(OPTION_VIA_HELP, stdout);
	view_help(view);
	exit(EXIT_SUCCESS);
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option all[] = {
		{ "count", required_argument, NULL, 'c' }, /* first: only watch has it */
		{ "interval", required_argument, NULL, 'i' },
		{ "via", required_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		VIEW_OPTIONS,
		{},
	};
	const struct option *options = all + !request->view.repeated;
	const char *letters =
		request->view.repeated ? ":hi:c:" VIEW_SHORT_OPTIONS : ":hi:" VIEW_SHORT_OPTIONS;
	int option;

	while ((option = next_option(argc, argv, letters, options)) != -1) {
		switch (option) {
		case 'c':
			if (number_parse_u64(optarg, &request->count) || !request->count)
				die_usage("--count takes a number from 1, not '%s'", optarg);
			break;
		case 'i':
			request->interval_ns = option_parse_interval(optarg);
			break;
		case 'v':
			request->flags = option_parse_via(optarg);
			break;
		case 'h':
			print_help(&request->view);
			break;
		default:
			view_option(&request->view, option, optarg);
		}
	}
	option_refuse_arguments(argc, argv);
	view_check(&request->view);
	request->flags |= view_has_cgroups(&request->view) ? WATTR_DUMP_ALL_WORK : WATTR_DUMP_TEXTS;
}

int command_snapshot(int argc, char **argv)
{
	struct request request = {};
	struct wattr_snapshot *snapshot;

	parse_options(&request, argc, argv);
	snapshot = module_take_span(request.flags, request.interval_ns);
	if (request.view.all)
		module_warn_if_lacking(snapshot, WATTR_HOST_UNTAGGED);
	marks_print_live(&request.view, snapshot);
	wattr_snapshot_free(snapshot);
	view_free(&request.view);
	return EXIT_SUCCESS;
}

/* Outlasts a reload of the module. */
static struct wattr_snapshot *take_next(const struct request *request, int64_t *tick_ns)
{
	for (bool told = false;; told = true) {
		struct wattr_snapshot *snapshot;
		int err;

		*tick_ns = sleep_next_tick(*tick_ns, request->interval_ns);
		sleep_until(*tick_ns);
		err = module_try_take(request->flags, &snapshot);
		if (!err)
			return snapshot;
		/* After a reload, only root can open the device until udev has set its mode. */
		if (err != -ENOENT && err != -EACCES)
			die("%s", module_explain_take(err, request->flags));
		if (!told)
			message("the module has gone; waiting for it to come back");
	}
}

static void print_interval(struct view *view, struct wattr_snapshot *diff, bool first)
{
	char time[TIMESTAMP_BYTES];

	if (first)
		view_check_keys(view, diff);
	if (view->format == FORMAT_TABLE && !view->no_headings)
		printf("%s%s\n", first ? "" : "\n",
		       timestamp_format(time, wattr_snapshot_figure(diff, WATTR_FIGURE_TO_NS)));
	marks_print_live(view, diff);
	view->no_headings |= view->format == FORMAT_CSV;
	if (fflush(stdout) || ferror(stdout))
		exit(EXIT_FAILURE);
}

int command_watch(int argc, char **argv)
{
	struct request request = { .view.repeated = true, .interval_ns = 10 * NS_PER_SECOND };
	struct wattr_snapshot *before;
	int64_t tick_ns;

	parse_options(&request, argc, argv);
	tick_ns = timestamp_now(CLOCK_MONOTONIC);
	before = module_take(request.flags);
	module_warn_if_off(before);
	if (request.view.all)
		module_warn_if_lacking(before, WATTR_HOST_UNTAGGED);
	for (uint64_t done = 0; !request.count || done < request.count; done++) {
		struct wattr_snapshot *after = take_next(&request, &tick_ns);
		struct wattr_snapshot *diff = module_diff_and_warn(before, after);

		if (module_has_flag(before, WATTR_HOST_ENABLED))
			module_warn_if_off(after);
		wattr_snapshot_free(before);
		before = after;
		print_interval(&request.view, diff, !done);
		wattr_snapshot_free(diff);
	}
	wattr_snapshot_free(before);
	view_free(&request.view);
	return EXIT_SUCCESS;
}
