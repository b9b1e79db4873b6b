// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "command.h"
#include "label.h"
#include "listing.h"
#include "module.h"
#include "option.h"
#include "scope.h"
#include "sleep.h"
#include "tasks.h"

static const struct field fields[] = {
	{ "pid", "pid", FIELD_COUNT, true, "the process; none if it is outside this container" },
	{ "tid", "tid", FIELD_COUNT, true, "the thread" },
	{ "name", "name", FIELD_TEXT, true, "the thread's name" },
	{ "state", "state", FIELD_TEXT, true,
	  "as in ps: R running, S asleep, D in I/O, T stopped" },
	{ "off-cpu", "off_cpu_ns", FIELD_NS, true, "time since it last ran" },
	{ "how", "how", FIELD_TEXT, true, "how it has the tag: set, base, deferred or untagged" },
	{ "throttled", "throttled", FIELD_FLAG, true, "asleep for a budget" },
	{ "owner", "uid", FIELD_OWNER, true, "the tag's owner" },
	{ "tag", "tag", FIELD_TAG, false, "the tag's number" },
	{ "labels", "labels", FIELD_LABELS, true, "the tag's path, or the command" },
	{ "cpu", "cpu_ns", FIELD_NS, true, "time on a CPU in the interval, or since it began" },
	{ "wait", "runqueue_ns", FIELD_NS, false, "time spent waiting for one, likewise" },
	{ "asleep", "reason", FIELD_TEXT, true,
	  "what for: idle, maybe_idle, lock, io, timer or peer" },
	{ "unit", "unit", FIELD_TEXT, false, "its systemd unit" },
	{},
};

struct request {
	struct wattr_query *query;
	wattr_tag_t subtree;
	unsigned int flags; /* for the snapshots */
	int64_t interval_ns;
	bool with_untagged;
};

static _Noreturn void print_help(const struct listing *listing)
{
	fputs("Usage: wattrctl threads [OPTION...] [TAG]\n"
	      "\n"
	      "Lists the threads that carry a tag now, or only those at or below the path TAG.\n"
	      "If --where names a unit, a container or a command, it lists untagged threads too.\n"
	      "Those that ran last come first, or with --interval the busiest.\n"
	      "\n"
	      "      --where KEY=VALUE  only with this label, at any depth; also != and ^=PREFIX; may be repeated\n"
	      "      --all              untagged threads too, whatever --where says\n"
	      "  -i, --interval TIME    wait, and show the CPU time that each used meanwhile\n" OPTION_VIA_HELP,
	      stdout);
	listing_help(listing);
	exit(EXIT_SUCCESS);
}

/* A thread as it is listed. */
struct line {
	const struct task *task;
	const struct task_times *times;
	const char *reason;
	uint64_t off_cpu_ns;
};

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->task->recent.cpu_ns != b->task->recent.cpu_ns)
		return a->task->recent.cpu_ns > b->task->recent.cpu_ns ? -1 : 1;
	if (a->off_cpu_ns != b->off_cpu_ns)
		return a->off_cpu_ns < b->off_cpu_ns ? -1 : 1;
	return a->task->tid - b->task->tid;
}

static const char *describe_tagging(const struct task *task)
{
	if (!task->is_tagged)
		return "untagged";
	if (task->flags & WATTR_THREAD_DEFERRING)
		return "deferred";
	return task->flags & WATTR_THREAD_BASE ? "base" : "set";
}

static void list_thread(struct listing *listing, const struct tasks *tasks, const struct line *line)
{
	const struct task *task = line->task;
	const char *unit = wattr_snapshot_work_label(tasks->names, &task->work, "unit");
	char state[] = { task->state, '\0' };
	const struct cell cells[] = {
		/* Show no pid rather than 0, which kill(1) takes for the whole process group. */
		{ .number = task->pid, .missing = !task->pid },
		{ .number = task->tid, .missing = !task->pid },
		{ .text = task->name },
		{ .text = state },
		{ .number = line->off_cpu_ns, .missing = !task->is_tagged && !line->off_cpu_ns },
		{ .text = describe_tagging(task) },
		{ .number = task->flags & WATTR_THREAD_THROTTLED },
		{ .number = task->work.uid },
		{ .number = task->work.tag, .missing = !task->is_tagged },
		{ .number = task->work.tag },
		{ .number = line->times->cpu_ns, .missing = !line->times->clock_ns },
		{ .number = line->times->runqueue_ns, .missing = !line->times->clock_ns },
		{ .text = line->reason, .missing = !*line->reason },
		{ .text = unit ?: "", .missing = !unit },
	};

	listing_add(listing, cells);
}

/* Returns how many it listed. */
static size_t list_threads(struct listing *listing, const struct tasks *tasks,
			   const struct request *request)
{
	struct line *lines = xcalloc(tasks->count + 1, sizeof(*lines));
	size_t count = 0;

	for (const struct task *task = tasks->at; task < tasks->at + tasks->count; task++) {
		struct line line = { task, request->interval_ns ? &task->recent : &task->total };

		if (!scope_contains(&(struct wattr_budget_scope){ request->subtree }, tasks->names,
				    task->work.tag))
			continue;
		line.reason = tasks_explain_sleep(task, &line.off_cpu_ns);
		if (task->is_tagged)
			line.off_cpu_ns = task->off_cpu_ns;
		lines[count++] = line;
	}
	qsort(lines, count, sizeof(*lines), compare_lines);
	listing_begin(listing, tasks->names);
	for (size_t i = 0; i < count; i++)
		list_thread(listing, tasks, &lines[i]);
	listing_end(listing);
	free(lines);
	return count;
}

/* A thread may come under the conditions during the interval, so all are read at its start. */
static struct tasks read_start(const struct request *request)
{
	struct wattr_snapshot *snapshot = module_take(request->flags);
	struct wattr_query *all = view_query(&(struct view){});
	struct tasks tasks = tasks_list(snapshot, all, request->with_untagged);

	wattr_query_free(all);
	wattr_snapshot_free(snapshot);
	return tasks;
}

static void explain_empty_path(const struct label_reader *path, const char *text)
{
	char *where = scope_arguments(
		&(struct wattr_budget_scope){ .where = path->labels, .nr_where = path->count },
		NULL);

	if (path->count)
		message("the path %s matches no thread; a path starts at a tag's first label, while %s matches at any depth",
			text, where);
	else
		message("the tag %s matches no thread", text);
	free(where);
}

/* A list by "tenant!=acme" may go to kill(1), so only a positive condition adds untagged threads. */
static bool names_untagged_work(const struct view *view)
{
	for (size_t i = 0; i < view->nr_where; i++) {
		const struct view_filter *filter = &view->where[i];

		if (!filter->negated && *filter->value &&
		    (view_is_cgroup_key(filter->key) || !strcmp(filter->key, "command")))
			return true;
	}
	return false;
}

static void parse_options(struct listing *listing, struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "where", required_argument, NULL, VIEW_WHERE },
		{ "all", no_argument, NULL, 'a' },
		{ "interval", required_argument, NULL, 'i' },
		{ "via", required_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		LISTING_OPTIONS,
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":hi:o:", options)) != -1) {
		if (option == 'v')
			request->flags = option_parse_via(optarg);
		else if (option == 'a')
			request->with_untagged = true;
		else if (option == 'i')
			request->interval_ns = option_parse_interval(optarg);
		else if (option == 'h')
			print_help(listing);
		else
			listing_option(listing, option, optarg);
	}
	request->flags |= TASKS_DUMP_FLAGS;
	request->with_untagged |= names_untagged_work(&listing->view);
}

int command_threads(int argc, char **argv)
{
	static struct listing listing = { "threads", fields };
	static struct request request;
	struct tasks before = {}, tasks;
	struct label_reader path = {};
	struct wattr_snapshot *snapshot;
	const char *path_text = NULL;
	bool has_conditions;

	parse_options(&listing, &request, argc, argv);
	if (optind < argc)
		path_text = argv[optind++];
	if (path_text && !label_read(&path, path_text))
		die_usage("%s", path.cause);
	option_refuse_arguments(argc, argv);
	has_conditions = listing.view.nr_where;
	request.query = view_query(&listing.view);
	request.subtree = path.tag;

	if (request.interval_ns) {
		before = read_start(&request);
		sleep_for(request.interval_ns);
	}
	snapshot = module_take(request.flags);
	module_warn_if_off(snapshot);
	tasks = tasks_list(snapshot, request.query, request.with_untagged);
	tasks_subtract(&tasks, &before);
	if (!tasks.count)
		view_check_keys(&(struct view){ .where = listing.view.where,
						.nr_where = listing.view.nr_where },
				snapshot);
	if (!list_threads(&listing, &tasks, &request)) {
		if (has_conditions)
			message("no thread matches now");
		else if (path_text)
			explain_empty_path(&path, path_text);
	}
	tasks_free(&tasks);
	tasks_free(&before);
	wattr_query_free(request.query);
	wattr_snapshot_free(snapshot);
	return EXIT_SUCCESS;
}
