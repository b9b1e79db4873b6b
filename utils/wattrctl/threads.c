// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "alloc.h"
#include "command.h"
#include "label.h"
#include "listing.h"
#include "module.h"
#include "option.h"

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
	      "Lists the threads that carry a tag now, or only those at or below TAG.\n"
	      "Those that ran last come first.\n"
	      "\n" OPTION_VIA_HELP,
	      stdout);
	listing_help(listing);
	exit(EXIT_SUCCESS);
}

static bool is_within(const struct wattr_snapshot *snapshot, wattr_tag_t tag, wattr_tag_t subtree)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	wattr_tag_t root;
	size_t count = wattr_snapshot_path(snapshot, tag, path, &root);

	for (size_t i = 0; i < count; i++)
		if (wattr_name_tag(path[i]) == subtree)
			return true;
	return !subtree || root == subtree;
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

static void list_threads(struct listing *listing, const struct wattr_snapshot *snapshot,
			 wattr_tag_t subtree)
{
	size_t all = wattr_snapshot_thread_count(snapshot), count = 0;
	const struct wattr_thread_info **threads = xcalloc(all, sizeof(*threads));

	for (size_t i = 0; i < all; i++) {
		threads[count] = wattr_snapshot_thread(snapshot, i);
		count += is_within(snapshot, wattr_thread_info_tag(threads[count]), subtree);
	}
	qsort(threads, count, sizeof(*threads), compare_threads);
	listing_begin(listing, snapshot);
	for (size_t i = 0; i < count; i++)
		list_thread(listing, threads[i]);
	listing_end(listing);
	free(threads);
}

int command_threads(int argc, char **argv)
{
	struct listing listing = { "threads", fields };
	unsigned int via = listing_parse(&listing, argc, argv, print_help);
	struct wattr_snapshot *snapshot;
	wattr_tag_t subtree = 0;

	if (optind < argc)
		subtree = label_parse(argv[optind++], NULL);
	option_refuse_arguments(argc, argv);

	snapshot = module_take(WATTR_DUMP_ROWS | WATTR_DUMP_THREADS | via);
	module_warn_if_off(snapshot);
	list_threads(&listing, snapshot, subtree);
	wattr_snapshot_free(snapshot);
	return EXIT_SUCCESS;
}
