// SPDX-License-Identifier: GPL-2.0-or-later
/* Samples only divide a group's CPU time among its stacks.  The time itself is the module's count. */
#include <math.h>

#include "profile.h"

struct group {
	struct tree *node; /* of its last label */
	uint64_t cpu_ns;
	uint64_t sampled_ns;
	uint64_t placed_ns; /* the part of sampled_ns that is in the tree */
};

static struct group *get_group(struct table *groups, uint64_t hash)
{
	return table_get(groups, &hash, sizeof(hash), sizeof(struct group), NULL);
}

static struct tree *add_frame(struct tree_builder *builder, struct tree *parent, const char *name,
			      const char *origin)
{
	return tree_child(builder, parent, (struct row_label){ .value = name, .text = origin });
}

static void add_groups(struct tree_builder *builder, struct table *groups,
		       const struct works *works, const struct view *view,
		       const struct wattr_snapshot *selected)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(selected, i)); i++) {
		struct group *group;

		if (!wattr_row_counter(row, WATTR_CPU_NS))
			continue;
		group = get_group(groups, works_group(works, selected, row));
		group->cpu_ns += wattr_row_counter(row, WATTR_CPU_NS);
		if (view->nr_by)
			group->node = view_tree_node(view, selected, row, builder);
	}
}

/* Rounds in such a way that a group's stacks add up to its time. */
static uint64_t take_time(struct group *group, uint64_t sampled_ns)
{
	long double scale = (long double)group->cpu_ns / group->sampled_ns;
	uint64_t before_ns = llroundl(scale * group->placed_ns);

	group->placed_ns += sampled_ns;
	return llroundl(scale * group->placed_ns) - before_ns;
}

static void add_stack(struct tree_builder *builder, struct group *group, const struct stack *stack)
{
	struct tree *node = group->node;

	for (size_t i = stack->nr_frames; i--;)
		node = add_frame(builder, node, stack->frames[i]->name, stack->frames[i]->origin);
	node->own[WATTR_CPU_NS] += take_time(group, stack->sampled_ns);
	node->own[GRAPH_SAMPLES] += stack->samples;
}

struct tree *graph_build(const struct stacks *stacks, const struct view *view,
			 const struct wattr_snapshot *selected, unsigned int stride)
{
	struct tree_builder builder = {};
	struct table groups = {};

	add_groups(&builder, &groups, &stacks->works, view, selected);
	for (size_t i = 0; i < stacks->counted.count; i++) {
		const struct stack *stack = stacks->counted.objects[i];

		if (stack->work->state == WORK_SELECTED)
			get_group(&groups, stack->work->group)->sampled_ns += stack->sampled_ns;
	}
	for (size_t i = 0; i < groups.count; i++) {
		struct group *group = groups.objects[i];

		if (!group->sampled_ns)
			add_frame(&builder, group->node, "(no samples)", NULL)->own[WATTR_CPU_NS] +=
				group->cpu_ns;
		if (group->cpu_ns)
			continue;
		/* Its rows have been evicted, so only its samples tell of it. */
		group->cpu_ns = group->sampled_ns * stride;
		if (view->nr_by)
			group->node = add_frame(&builder, NULL, "(evicted)", NULL);
	}
	for (size_t i = 0; i < stacks->counted.count; i++) {
		const struct stack *stack = stacks->counted.objects[i];

		if (stack->work->state == WORK_SELECTED)
			add_stack(&builder, get_group(&groups, stack->work->group), stack);
	}
	table_clear(&groups, NULL);
	return tree_finish(&builder, WATTR_CPU_NS, 0);
}
