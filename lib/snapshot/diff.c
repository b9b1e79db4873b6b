// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "private.h"

/* The position in @after of a node of @before or, if it was evicted, of its nearest ancestor. */
static size_t find_surviving_node(const struct wattr_snapshot *before,
				  const struct wattr_snapshot *after, size_t position)
{
	while (position != WATTR_NOWHERE) {
		const struct wattr_node *node = &before->nodes.at[position];
		size_t survivor = wattr_lookup_find(&after->node_by_birth, node->work.birth);

		if (survivor != WATTR_NOWHERE)
			return survivor;
		position = wattr_lookup_find(&before->node_by_birth, node->parent_birth);
	}
	return WATTR_NOWHERE;
}

/* Likewise for a cgroup. */
static size_t find_surviving_cgroup(const struct wattr_snapshot *before,
				    const struct wattr_snapshot *after, size_t position)
{
	while (position != WATTR_NOWHERE) {
		const struct wattr_cgroup *cgroup = &before->cgroups.at[position];
		size_t survivor = wattr_lookup_find(&after->cgroup_by_birth, cgroup->birth);

		if (survivor != WATTR_NOWHERE)
			return survivor;
		position = wattr_lookup_find(&before->cgroup_by_birth, cgroup->parent_birth);
	}
	return WATTR_NOWHERE;
}

/*
 * The position of the share of @after that now holds what @old counted, or WATTR_NOWHERE.
 *
 * Evicting a row adds its whole count to its parent's "other", and a diff must not take
 * the part that @before had already seen for new work.  If a query had 70 ms in
 * @before, ran 5 ms more and was evicted, its tenant's "other" rose by 75 ms, of which
 * 5 belong in the diff.  An evicted cgroup's counts move to its parent in the same way.
 */
static size_t find_current_share(const struct wattr_snapshot *before,
				 const struct wattr_snapshot *after, const struct wattr_share *old)
{
	size_t node = find_surviving_node(before, after, old->node);
	size_t cgroup = find_surviving_cgroup(before, after, old->cgroup);
	bool was_evicted;

	if (node == WATTR_NOWHERE)
		return WATTR_NOWHERE;
	was_evicted = after->nodes.at[node].work.birth != before->nodes.at[old->node].work.birth;
	return wattr_lookup_find(&after->share_by_key,
				 wattr_share_key(node, cgroup, old->is_other || was_evicted));
}

/*
 * Subtracts @before from @rest, which is what is left of a dump's @counter.  Once that counter
 * has wrapped, the arithmetic is modulo 2^63.
 */
static uint64_t subtract_before(uint64_t counter, uint64_t rest, uint64_t before)
{
	if (counter & WATTR_COUNTER_WRAPS)
		return (rest - before) & ~WATTR_COUNTER_WRAPS;
	return wattr_sub_or_zero(rest, before);
}

static int diff_rows(const struct wattr_snapshot *before, const struct wattr_snapshot *after,
		     struct wattr_snapshot *diff)
{
	struct wattr_share *changes;
	bool is_level[WATTR_NR_COUNTERS];
	int err = 0;

	if (!after->shares.count)
		return 0;
	changes = reallocarray(NULL, after->shares.count, sizeof(*changes));
	if (!changes)
		return -ENOMEM;
	memcpy(changes, after->shares.at, after->shares.count * sizeof(*changes));
	for (int c = 0; c < WATTR_NR_COUNTERS; c++)
		is_level[c] = wattr_counter_describe(c)->is_level;
	for (size_t i = 0; i < after->shares.count; i++) {
		changes[i].latency = NULL;
		if (after->shares.at[i].latency && !err)
			err = wattr_histogram_add(
				&changes[i].latency,
				wattr_histogram_view(after->shares.at[i].latency));
	}

	for (size_t i = 0; i < before->shares.count; i++) {
		const struct wattr_share *old = &before->shares.at[i];
		size_t current = find_current_share(before, after, old);

		for (int c = 0; current != WATTR_NOWHERE && c < WATTR_NR_COUNTERS; c++)
			if (!is_level[c])
				changes[current].counters[c] = subtract_before(
					after->shares.at[current].counters[c],
					changes[current].counters[c], old->counters[c]);
		if (current != WATTR_NOWHERE && old->latency)
			wattr_histogram_subtract(changes[current].latency,
						 wattr_histogram_view(old->latency));
	}
	for (size_t i = 0; i < after->shares.count; i++) {
		if (!err)
			err = wattr_snapshot_add_share_row(diff, after, &changes[i]);
		free(changes[i].latency);
	}
	free(changes);
	return err;
}

static int diff_causes(const struct wattr_snapshot *before, const struct wattr_snapshot *after,
		       struct wattr_snapshot *diff)
{
	int err = 0;

	for (size_t i = 0; !err && i < after->causes.count; i++) {
		struct wattr_cause_info change = after->causes.at[i].info;
		size_t old = wattr_lookup_find(&before->cause_by_birth, after->causes.at[i].birth);
		uint64_t ns = after->causes.at[i].dumped_ns;

		if (old != WATTR_NOWHERE)
			change.ns = subtract_before(ns, ns, before->causes.at[old].dumped_ns);
		if (change.ns)
			err = wattr_snapshot_append_cause(diff, change, 0);
	}
	return err;
}

static int diff_slow_calls(const struct wattr_snapshot *before, const struct wattr_snapshot *after,
			   struct wattr_snapshot *diff)
{
	int err = 0;

	for (size_t i = 0; !err && i < after->slow_calls.count; i++)
		if (after->slow_calls.at[i].birth > before->last_slow_birth)
			err = wattr_snapshot_append_slow_call(diff, after->slow_calls.at[i].call,
							      0);
	return err;
}

/* The host's figures wrap at 2^64, and some may dip a little. */
static uint64_t figure_increase(uint64_t before, uint64_t after)
{
	if (after < before && before - after <= INT64_MAX)
		return 0;
	return after - before;
}

static void diff_figures(const uint64_t *before, const uint64_t *after, uint64_t *figures)
{
	uint64_t rest;

	for (int i = 0; i < WATTR_NR_FIGURES; i++)
		if (!wattr_figure_describe(i)->is_level)
			figures[i] = figure_increase(before[i], after[i]);
	figures[WATTR_FIGURE_FROM_NS] = before[WATTR_FIGURE_TO_NS];

	/* Held time falls when it is charged to its tag, so untagged time is recomputed. */
	rest = figures[WATTR_FIGURE_CAPACITY_NS];
	for (int i = 0; i < WATTR_NR_FIGURES; i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_CPU_STATE &&
		    i != WATTR_FIGURE_UNTAGGED_NS)
			rest = wattr_sub_or_zero(rest, figures[i]);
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
	if (!reloaded && before->has_all_work != after->has_all_work)
		return -EINVAL;
	err = wattr_snapshot_new_like(after, &diff);
	if (err)
		return err;
	if (reloaded)
		before = &nothing;
	else
		diff_figures(before->dumped_figures, after->dumped_figures, diff->figures);
	err = wattr_snapshot_copy_names(diff, after);
	if (!err)
		err = diff_rows(before, after, diff);
	if (!err)
		err = diff_causes(before, after, diff);
	if (!err)
		err = diff_slow_calls(before, after, diff);
	return wattr_snapshot_finish(diff, err, out);
}
