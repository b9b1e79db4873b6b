// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Choosing the slow calls that a step keeps.  As in the module, a flood pushes out only itself:
 * owners take turns, within an owner its first labels do, and so on down to each tag's slowest.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "alloc.h"
#include "cut.h"

/* A call keeps only its largest causes. */
#define MOST_CAUSES 8

struct candidate {
	const struct wattr_slow_call *call;
	uint64_t group;
	size_t turn; /* among the calls of its group */
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	if (a->turn != b->turn)
		return a->turn < b->turn ? -1 : 1;
	return (a->call->duration_ns < b->call->duration_ns) -
	       (a->call->duration_ns > b->call->duration_ns);
}

/* Level 0 is everything, 1 the owner, and each one after that has one more label. */
static uint64_t group_at(const struct wattr_snapshot *from, const struct wattr_work *work,
			 size_t level)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	uint64_t parts[2] = { work->uid };
	wattr_tag_t root;
	size_t depth = wattr_snapshot_path(from, work->tag, path, &root);

	if (!level)
		return 0;
	if (level - 1 > depth + !!root)
		parts[1] = work->tag;
	else if (level == 2 && root)
		parts[1] = root;
	else if (level > 1)
		parts[1] = wattr_name_tag(path[level - 2 - !!root]);
	return wattr_lookup_digest(parts, sizeof(parts));
}

static void take_turns(const struct wattr_snapshot *from, struct candidate *candidates,
		       size_t count)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t level = 0;

	for (size_t i = 0; i < count; i++) {
		size_t depth = wattr_snapshot_path(from, candidates[i].call->work.tag, path, NULL);

		level = MAX(level, depth + 2);
	}
	do {
		for (size_t i = 0; i < count; i++)
			candidates[i].group = group_at(from, &candidates[i].call->work, level);
		qsort(candidates, count, sizeof(*candidates), compare_candidates);
		for (size_t i = 0, first = 0; i < count; i++) {
			if (candidates[i].group != candidates[first].group)
				first = i;
			candidates[i].turn = i - first;
		}
	} while (level--);
}

void cut_slow_calls(struct span *cut, const struct wattr_snapshot *from)
{
	size_t count = wattr_snapshot_slow_call_count(from);
	struct candidate *candidates = xcalloc(count + 1, sizeof(*candidates));

	for (size_t i = 0; i < count; i++)
		candidates[i].call = wattr_snapshot_slow_call(from, i);
	if (count > CUT_SLOW_CALLS)
		take_turns(from, candidates, count);
	for (size_t i = 0; i < count && i < CUT_SLOW_CALLS; i++) {
		struct wattr_slow_call call = *candidates[i].call;

		call.nr_causes = MIN(call.nr_causes, MOST_CAUSES);
		span_add_slow_call(cut, from, &call);
	}
	span_add_figure(cut, WATTR_FIGURE_SLOW_CALLS,
			wattr_snapshot_figure(from, WATTR_FIGURE_SLOW_CALLS));
	free(candidates);
}
