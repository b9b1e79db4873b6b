// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "private.h"

/*
 * Evicting a row adds its whole count to its parent's "other", and a diff must not take
 * the part that @before had already seen for new work.  If a query had 70 ms in
 * @before, ran 5 ms more and was evicted, its tenant's "other" rose by 75 ms: 70 are
 * inherited, and 5 belong in the diff.
 */
struct inherited {
	uint64_t counters[WATTR_NR_COUNTERS];
};

static const struct wattr_node *find_node(const struct wattr_snapshot *snapshot, uint64_t birth)
{
	size_t position = wattr_lookup_find(&snapshot->node_by_birth, birth);

	return position == WATTR_NOWHERE ? NULL : &snapshot->nodes.at[position];
}

/* The position in @after of @node or, if it was evicted, of its nearest ancestor there. */
static size_t find_surviving_ancestor(const struct wattr_snapshot *before,
				      const struct wattr_snapshot *after,
				      const struct wattr_node *node)
{
	for (; node; node = find_node(before, node->parent_birth)) {
		size_t position = wattr_lookup_find(&after->node_by_birth, node->birth);

		if (position != WATTR_NOWHERE)
			return position;
	}
	return WATTR_NOWHERE;
}

static void sum_inherited(const struct wattr_snapshot *before, const struct wattr_snapshot *after,
			  struct inherited *inherited)
{
	for (size_t i = 0; i < before->nodes.count; i++) {
		const struct wattr_node *node = &before->nodes.at[i];
		size_t survivor = find_surviving_ancestor(before, after, node);

		if (survivor == WATTR_NOWHERE || after->nodes.at[survivor].birth == node->birth)
			continue;
		for (int c = 0; c < WATTR_NR_COUNTERS; c++)
			inherited[survivor].counters[c] =
				wattr_sum(inherited[survivor].counters[c],
					  wattr_sum(node->own[c], node->other[c]));
	}
}

static int diff_rows(const struct wattr_snapshot *before, const struct wattr_snapshot *after,
		     struct wattr_snapshot *diff)
{
	struct inherited *inherited = calloc(after->nodes.count + 1, sizeof(*inherited));
	bool level[WATTR_NR_COUNTERS];
	int err = 0;

	if (!inherited)
		return -ENOMEM;
	for (int c = 0; c < WATTR_NR_COUNTERS; c++)
		level[c] = wattr_counter_describe(c)->is_level;
	sum_inherited(before, after, inherited);

	for (size_t i = 0; !err && i < after->nodes.count; i++) {
		struct wattr_node change = after->nodes.at[i];
		const struct wattr_node *old = find_node(before, change.birth);

		for (int c = 0; old && c < WATTR_NR_COUNTERS; c++) {
			if (level[c])
				continue;
			change.own[c] = wattr_less(change.own[c], old->own[c]);
			change.other[c] = wattr_less(wattr_less(change.other[c], old->other[c]),
						     inherited[i].counters[c]);
		}
		err = wattr_snapshot_append_node_rows(diff, &change);
	}
	free(inherited);
	return err;
}

static void diff_figures(const uint64_t *before, uint64_t *figures)
{
	uint64_t rest;

	for (int i = 0; i < WATTR_NR_FIGURES; i++)
		if (!wattr_figure_describe(i)->is_level)
			figures[i] = wattr_less(figures[i], before[i]);
	figures[WATTR_FIGURE_FROM_NS] = before[WATTR_FIGURE_TO_NS];

	/* Held time falls when it is charged to its tag, so untagged time is recomputed. */
	rest = figures[WATTR_FIGURE_CAPACITY_NS];
	for (int i = 0; i < WATTR_NR_FIGURES; i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_CPU_STATE &&
		    i != WATTR_FIGURE_UNTAGGED_NS)
			rest = wattr_less(rest, figures[i]);
	figures[WATTR_FIGURE_UNTAGGED_NS] = rest;
}

int wattr_snapshot_diff(const struct wattr_snapshot *before, const struct wattr_snapshot *after,
			struct wattr_snapshot **out)
{
	static const struct wattr_snapshot nothing;
	bool reloaded =
		before->figures[WATTR_FIGURE_LOAD_ID] != after->figures[WATTR_FIGURE_LOAD_ID];
	struct wattr_snapshot *diff;
	int err;

	if (!before->from_module || !after->from_module)
		return -EINVAL;
	if (!reloaded &&
	    before->figures[WATTR_FIGURE_ELAPSED_NS] > after->figures[WATTR_FIGURE_ELAPSED_NS])
		return -EINVAL;
	err = wattr_snapshot_new_like(after, &diff);
	if (err)
		return err;
	if (!reloaded)
		diff_figures(before->figures, diff->figures);
	err = wattr_snapshot_copy_names(diff, after);
	if (!err)
		err = diff_rows(reloaded ? &nothing : before, after, diff);
	return wattr_snapshot_finish(diff, err, out);
}
