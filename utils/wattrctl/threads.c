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

static const struct field fields[] = {
	{ "pid", "pid", FIELD_COUNT, true, "the process; none if it is outside this container" },
	{ "tid", "tid", FIELD_COUNT, true, "the thread" },
	{ "name", "name", FIELD_TEXT, true, "the thread's name" },
	{ "state", "state", FIELD_TEXT, true,
	  "as in ps: R running, S asleep, D in I/O, T stopped" },
	{ "off-cpu", "off_cpu_ns", FIELD_NS, true, "time since it last ran" },
	{ "how", "how", FIELD_TEXT, true, "how it has the tag: set, base or deferred" },
	{ "throttled", "throttled", FIELD_FLAG, true, "asleep for a budget" },
	{ "owner", "uid", FIELD_OWNER, true, "the tag's owner" },
	{ "tag", "tag", FIELD_TAG, false, "the tag's number" },
	{ "labels", "labels", FIELD_LABELS, true, "the tag's path" },
	{},
};

static _Noreturn void print_help(const struct listing *listing)
{
	fputs("Usage: wattrctl threads [OPTION...] [TAG]\n"
	      "\n"
	      "Lists the threads that carry a tag now, or only those at or below the path TAG.\n"
	      "Those that ran last come first.\n"
	      "\n"
	      "      --where KEY=VALUE  only with this label, at any depth; also != and ^=PREFIX; may be repeated\n" OPTION_VIA_HELP,
	      stdout);
	listing_help(listing);
	exit(EXIT_SUCCESS);
}

/* Rows know how to answer a query, so each thread becomes one, with its index as its birth. */
static struct wattr_snapshot *select_threads(const struct wattr_snapshot *snapshot,
					     const struct wattr_query *query)
{
	const uint64_t counters[] = { 1 };
	struct wattr_snapshot *rows = NULL, *selected = NULL;
	const struct wattr_thread_info *thread;
	int err = wattr_snapshot_new(wattr_snapshot_host(snapshot), &rows);

	for (size_t i = 0; !err && (thread = wattr_snapshot_thread(snapshot, i)); i++) {
		const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
		struct wattr_work work = { .tag = wattr_thread_info_tag(thread),
					   .birth = i,
					   .uid = wattr_thread_info_uid(thread) };
		size_t depth = wattr_snapshot_path(snapshot, work.tag, path, NULL);

		err = wattr_snapshot_add_work(rows, &work, counters, ARRAY_SIZE(counters));
		while (!err && depth--)
			err = wattr_snapshot_add_name(
				rows, wattr_name_tag(path[depth]), wattr_name_parent(path[depth]),
				wattr_name_key(path[depth]), wattr_name_value(path[depth]));
	}
	if (!err)
		err = wattr_snapshot_rollup(rows, query, &selected);
	if (err)
		die("cannot select threads: %s", strerror(-err));
	wattr_snapshot_free(rows);
	return selected;
}

static int compare_threads(const void *left, const void *right)
{
	const struct wattr_thread_info *const *a = left, *const *b = right;
	uint64_t a_ns = wattr_thread_info_off_cpu_ns(*a), b_ns = wattr_thread_info_off_cpu_ns(*b);

	if (a_ns != b_ns)
		return a_ns < b_ns ? -1 : 1;
	return wattr_thread_info_tid(*a) - wattr_thread_info_tid(*b);
}

static void list_thread(struct listing *listing, const struct wattr_thread_info *thread)
{
	unsigned int flags = wattr_thread_info_flags(thread);
	const char *how = flags & WATTR_THREAD_BASE ? "base" : "set";
	char state[] = { wattr_thread_info_state(thread), '\0' };
	/* Show no pid rather than 0, which kill(1) takes for the whole process group. */
	bool outside = !wattr_thread_info_pid(thread);
	const struct cell cells[] = {
		{ .number = wattr_thread_info_pid(thread), .missing = outside },
		{ .number = wattr_thread_info_tid(thread), .missing = outside },
		{ .text = wattr_thread_info_name(thread) },
		{ .text = state },
		{ .number = wattr_thread_info_off_cpu_ns(thread) },
		{ .text = flags & WATTR_THREAD_DEFERRING ? "deferred" : how },
		{ .number = flags & WATTR_THREAD_THROTTLED },
		{ .number = wattr_thread_info_uid(thread) },
		{ .number = wattr_thread_info_tag(thread) },
		{ .number = wattr_thread_info_tag(thread) },
	};

	listing_add(listing, cells);
}

/* Returns how many it listed. */
static size_t list_threads(struct listing *listing, const struct wattr_snapshot *snapshot,
			   const struct wattr_query *query, wattr_tag_t subtree)
{
	struct wattr_snapshot *selected = select_threads(snapshot, query);
	const struct wattr_thread_info **threads =
		xcalloc(wattr_snapshot_row_count(selected), sizeof(*threads));
	const struct wattr_row *row;
	size_t count = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(selected, i)); i++)
		if (scope_contains(&(struct wattr_budget_scope){ subtree }, snapshot,
				   wattr_row_tag(row)))
			threads[count++] = wattr_snapshot_thread(snapshot, wattr_row_birth(row));
	qsort(threads, count, sizeof(*threads), compare_threads);
	listing_begin(listing, snapshot);
	for (size_t i = 0; i < count; i++)
		list_thread(listing, threads[i]);
	listing_end(listing);
	free(threads);
	wattr_snapshot_free(selected);
	return count;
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

static void refuse_keys_of_cgroups(const struct view *view)
{
	for (size_t i = 0; i < view->nr_where; i++) {
		const char *key = view->where[i].key;

		if (!strcmp(key, "unit") || !strcmp(key, "container") || !strcmp(key, "cgroup"))
			die_usage(
				"--where: threads are not listed with their %s; systemd-cgls shows a cgroup's processes",
				key);
	}
}

int command_threads(int argc, char **argv)
{
	static const struct option options[] = {
		{ "where", required_argument, NULL, VIEW_WHERE },
		{ "via", required_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		LISTING_OPTIONS,
		{},
	};
	static struct listing listing = { "threads", fields };
	static struct wattr_query *query;
	struct label_reader path = {};
	struct wattr_snapshot *snapshot;
	const char *path_text = NULL;
	bool has_conditions;
	unsigned int via = 0;
	int option;

	while ((option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1) {
		if (option == 'v')
			via = option_parse_via(optarg);
		else if (option == 'h')
			print_help(&listing);
		else if (!listing_option(&listing, option, optarg))
			die_option(option, argv, options);
	}
	if (optind < argc)
		path_text = argv[optind++];
	if (path_text && !label_read(&path, path_text))
		die_usage("%s", path.cause);
	option_refuse_arguments(argc, argv);
	refuse_keys_of_cgroups(&listing.view);
	has_conditions = listing.view.nr_where;
	query = view_query(&listing.view);

	snapshot = module_take(WATTR_DUMP_ROWS | WATTR_DUMP_THREADS | via);
	module_warn_if_off(snapshot);
	view_check_keys(
		&(struct view){ .where = listing.view.where, .nr_where = listing.view.nr_where },
		snapshot);
	if (!list_threads(&listing, snapshot, query, path.tag)) {
		if (has_conditions)
			message("no thread matches now");
		else if (path_text)
			explain_empty_path(&path, path_text);
	}
	wattr_query_free(query);
	wattr_snapshot_free(snapshot);
	return EXIT_SUCCESS;
}
