// SPDX-License-Identifier: GPL-2.0-or-later
/* The command profile: the stacks of some work, whichever threads it shares with other work. */
#include "profile.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "alloc.h"
#include "command.h"
#include "duration.h"
#include "module.h"
#include "option.h"
#include "timestamp.h"
#include "writer.h"

#define DEFAULT_INTERVAL_NS (10 * NS_PER_SECOND)
/* A process's files must be opened before it ends, so samples do not wait for long. */
#define READ_EVERY_NS (100 * NS_PER_MS)
/* New tags are looked up before they can be evicted, with at most this part of one CPU. */
#define LOOK_UP_EVERY_NS NS_PER_SECOND
#define LOOK_UP_PART 200
/* One thread can unwind all the samples of about so many busy CPUs. */
#define CPUS_AT_FULL_RATE 32

struct request {
	struct view view;
	int64_t interval_ns;
};

static volatile sig_atomic_t is_interrupted;

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl profile [--where KEY=VALUE]... [OPTION...]\n"
	     "\n"
	     "Samples the user and kernel stacks of some work, and of no other, even if they share\n"
	     "threads.  Each stack gets its part of the work's CPU time, in nanoseconds.  It needs\n"
	     "root.  Ctrl-C ends the sampling early.\n"
	     "\n"
	     "      --where KEY=VALUE  the work, tagged or not; also KEY!=VALUE; may be repeated\n"
	     "      --by KEY,...       put these labels at the root of each stack\n"
	     "  -i, --interval TIME    for how long to sample; default 10s\n"
	     "      --format FORMAT    folded (default), pprof, or html for a flame graph\n"
	     "  -h, --help             show this help");
	exit(EXIT_SUCCESS);
}

static void parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "where", required_argument, NULL, VIEW_WHERE },
		{ "by", required_argument, NULL, VIEW_BY },
		{ "interval", required_argument, NULL, 'i' },
		{ "format", required_argument, NULL, 'F' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":hi:", options)) != -1) {
		if (option == 'i')
			request->interval_ns = option_parse_interval(optarg);
		else if (option == 'F')
			request->view.format =
				view_parse_format_from(optarg, FORMAT_FOLDED, FORMAT_HTML);
		else if (option == 'h')
			print_help();
		else
			view_option(&request->view, option, optarg);
	}
	if (optind < argc)
		die_usage(
			"name the work with --where, as in 'wattrctl profile --where tenant=acme'");
	view_check(&request->view);
}

static void interrupt(int signal)
{
	is_interrupted = true;
}

/* Each CPU takes two descriptors, and each binary two more. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static unsigned int choose_stride(const struct view *view)
{
	return view->nr_where ? 1 : howmany(sysconf(_SC_NPROCESSORS_ONLN), CPUS_AT_FULL_RATE);
}

/* Replaces *@latest, which may be NULL.  Returns when that may be done again. */
static int64_t look_up_tags(struct works *works, struct wattr_snapshot **latest)
{
	int64_t cpu_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID);

	wattr_snapshot_free(*latest);
	*latest = module_take(WATTR_DUMP_ALL_WORK);
	works_learn(works, *latest);
	cpu_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	return timestamp_now(CLOCK_MONOTONIC) + MAX(LOOK_UP_EVERY_NS, LOOK_UP_PART * cpu_ns);
}

/* Returns how many events were lost. */
static uint64_t read_for(struct events *events, const struct event_handler *handler,
			 struct works *works, int64_t interval_ns, struct wattr_snapshot **latest)
{
	int64_t now_ns = timestamp_now(CLOCK_MONOTONIC), end_ns = now_ns + interval_ns;
	int64_t look_up_ns = now_ns + LOOK_UP_EVERY_NS;
	uint64_t lost = 0;

	signal(SIGINT, interrupt);
	events_start(events);
	for (; now_ns < end_ns && !is_interrupted; now_ns = timestamp_now(CLOCK_MONOTONIC)) {
		if (works->has_new_unknown && now_ns >= look_up_ns)
			look_up_ns = look_up_tags(works, latest);
		else
			events_wait(events, MIN(READ_EVERY_NS, end_ns - now_ns));
		lost += events_read(events, handler);
	}
	events_stop(events);
	signal(SIGINT, SIG_DFL);
	return lost;
}

/* Fills @stacks, and returns the counters of the same interval. */
static struct wattr_snapshot *sample(const struct request *request, struct stacks *stacks,
				     uint64_t *lost)
{
	/* This one only finds out whether the module is there, and on. */
	struct wattr_snapshot *before = module_take(0), *after = NULL, *interval;
	struct event_handler handler;
	struct events *events;

	if (!module_has_flag(before, WATTR_HOST_ENABLED))
		die("%s", module_explain(-ESHUTDOWN));
	allow_many_files();
	events = events_open(choose_stride(&request->view));
	handler = stacks_init(stacks, &request->view);
	look_up_tags(&stacks->works, &before);
	module_warn_if_lacking(before, WATTR_HOST_UNTAGGED);
	*lost = read_for(events, &handler, &stacks->works, request->interval_ns, &after);
	/* A snapshot also makes the module replay the journals, and so tell how defers have ended. */
	look_up_tags(&stacks->works, &after);
	*lost += events_read(events, &handler);
	/* The module cannot be unloaded while these are open. */
	events_close(events);
	works_learn(&stacks->works, after);
	stacks_finish(stacks);

	interval = module_diff_and_warn(before, after);
	wattr_snapshot_free(before);
	wattr_snapshot_free(after);
	return interval;
}

static void explain_no_match(const struct view *view, const struct wattr_snapshot *interval)
{
	char *work = view_describe_where(view);

	message("no CPU time was counted for %s in that time", work);
	free(work);
	for (size_t i = 0; i < view->nr_where; i++)
		view_tell_busiest(interval, view->where[i].key);
}

static void write_graph(const struct view *view, const struct tree *graph,
			const struct wattr_snapshot *interval)
{
	const struct pprof_value values[] = {
		{ "samples", WATTR_UNIT_COUNT, GRAPH_SAMPLES },
		{ "cpu", WATTR_UNIT_NS, WATTR_CPU_NS, .is_default = true },
	};
	char *work = view_describe_where(view), *title = xasprintf("CPU time of %s", work);

	if (view->format == FORMAT_FOLDED)
		write_folded_tree(graph, WATTR_CPU_NS, stdout);
	else if (view->format == FORMAT_PPROF)
		write_pprof_tree(graph, values, ARRAY_SIZE(values), interval, stdout);
	else
		flame_write_html(stdout, graph, title, interval);
	free(title);
	free(work);
}

int command_profile(int argc, char **argv)
{
	struct request request = { .view.format = FORMAT_FOLDED,
				   .interval_ns = DEFAULT_INTERVAL_NS };
	struct wattr_snapshot *interval, *groups;
	struct stacks stacks;
	struct tree *graph;
	uint64_t lost;

	parse_options(&request, argc, argv);
	interval = sample(&request, &stacks, &lost);
	view_check_keys(&request.view, interval);
	groups = view_select(&request.view, interval);
	graph = graph_build(&stacks, &request.view, groups, choose_stride(&request.view));
	if (!graph->total[WATTR_CPU_NS])
		explain_no_match(&request.view, interval);
	else if (!graph->total[GRAPH_SAMPLES])
		message("that work ran too little to be sampled; a longer --interval gives more");
	advise(&stacks, lost);
	write_graph(&request.view, graph, interval);

	tree_free(graph);
	wattr_snapshot_free(groups);
	wattr_snapshot_free(interval);
	stacks_free(&stacks);
	view_free(&request.view);
	return EXIT_SUCCESS;
}
