// SPDX-License-Identifier: GPL-2.0-or-later
#include "tree.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"

struct builder {
	const struct view *view;
	const struct wattr_snapshot *selected;
	void *index; /* every node, by parent and frame */
	size_t nodes;
};

static int compare_places(const void *left, const void *right)
{
	const struct tree *a = left, *b = right;

	if (a->parent != b->parent)
		return a->parent->serial < b->parent->serial ? -1 : 1;
	return strcmp(a->frame, b->frame);
}

static size_t counters_bytes(void)
{
	return wattr_counter_count() * sizeof(uint64_t);
}

static struct tree *new_node(void)
{
	struct tree *node = xcalloc(1, sizeof(*node) + 2 * counters_bytes());

	node->total = node->own + wattr_counter_count();
	return node;
}

static struct tree *new_child(struct builder *builder, struct tree *parent, const char *frame)
{
	struct tree *node = new_node();

	node->frame = xstrdup(frame);
	node->parent = parent;
	node->serial = ++builder->nodes;
	return node;
}

/* The child whose frame is KEY=VALUE, or just @value if @key is NULL. */
static struct tree *find_or_add_child(struct builder *builder, struct tree *parent, const char *key,
				      const char *value)
{
	char frame[WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + 2];
	struct tree wanted = { .frame = frame, .parent = parent }, *node;
	struct tree **found;

	snprintf(frame, sizeof(frame), "%s%s%s", key ? key : "", key ? "=" : "", value);
	found = tfind(&wanted, &builder->index, compare_places);
	if (found)
		return *found;
	node = new_child(builder, parent, frame);
	*XAPPEND(parent->children, parent->nr_children) = node;
	xcheck(tsearch(node, &builder->index, compare_places));
	return node;
}

static struct tree *find_leaf(struct builder *builder, struct tree *node,
			      const struct wattr_row *row)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	char number[LABEL_SHORT_BYTES];
	wattr_tag_t root;
	size_t count = wattr_snapshot_path(builder->selected, wattr_row_tag(row), path, &root);

	if (view_groups_by(builder->view, "host") && wattr_row_host(row))
		node = find_or_add_child(builder, node, "host", wattr_row_host(row));
	if (view_groups_by(builder->view, "uid") && wattr_row_uid(row) != WATTR_UID_ANY) {
		snprintf(number, sizeof(number), "%u", wattr_row_uid(row));
		node = find_or_add_child(builder, node, "uid", number);
	}
	for (int i = 0; i < VIEW_NR_CGROUP_KEYS; i++) {
		const char *key = view_cgroup_keys[i];
		const char *value = label_from_cgroup(builder->selected, row, key);

		if (value && (strcmp(key, "cgroup") || view_groups_by(builder->view, key)))
			node = find_or_add_child(builder, node, key, value);
	}
	if (root)
		node = find_or_add_child(builder, node, NULL, label_number(number, root));
	for (size_t i = 0; i < count; i++)
		node = find_or_add_child(builder, node, wattr_name_key(path[i]),
					 wattr_name_value(path[i]));
	if (view_is_partial(builder->view, builder->selected, row))
		return find_or_add_child(builder, node, NULL, "(partial)");
	if (label_remainder(row))
		return find_or_add_child(builder, node, NULL, label_remainder(row));
	return node->parent ? node : find_or_add_child(builder, node, NULL, "(no labels)");
}

static void add_counters(uint64_t *sum, const uint64_t *more)
{
	for (unsigned int i = 0, count = wattr_counter_count(); i < count; i++)
		if (__builtin_add_overflow(sum[i], more[i], &sum[i]))
			sum[i] = UINT64_MAX;
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct tree *a = *(struct tree *const *)left, *b = *(struct tree *const *)right;
	int counter = *(int *)context;

	if (counter >= 0 && a->total[counter] != b->total[counter])
		return a->total[counter] > b->total[counter] ? -1 : 1;
	return strcmp(a->frame, b->frame);
}

static void keep_top(struct builder *builder, struct tree *node, size_t count)
{
	struct tree *rest = new_child(builder, node, "(rest)");

	for (size_t i = count; i < node->nr_children; i++) {
		add_counters(rest->own, node->children[i]->total);
		tree_free(node->children[i]);
	}
	memcpy(rest->total, rest->own, counters_bytes());
	node->children[count] = rest;
	node->nr_children = count + 1;
}

static void sum_and_sort(struct builder *builder, struct tree *node, int counter)
{
	const struct view *view = builder->view;

	memcpy(node->total, node->own, counters_bytes());
	if (!node->nr_children)
		return;
	for (size_t i = 0; i < node->nr_children; i++) {
		sum_and_sort(builder, node->children[i], counter);
		add_counters(node->total, node->children[i]->total);
	}
	qsort_r(node->children, node->nr_children, sizeof(*node->children), compare_siblings,
		&counter);
	if (view->tree && view->top && node->nr_children > view->top)
		keep_top(builder, node, view->top);
}

static void keep_node(void *node)
{
}

struct tree *tree_new(const struct view *view, const struct wattr_snapshot *selected)
{
	struct builder builder = { view, selected };
	struct tree *root = new_node();

	for (size_t i = 0; i < wattr_snapshot_row_count(selected); i++) {
		const struct wattr_row *row = wattr_snapshot_row(selected, i);
		uint64_t counters[WATTR_MAX_COUNTERS] = {};

		for (unsigned int c = 0; c < wattr_counter_count(); c++)
			counters[c] = wattr_row_counter(row, c);
		add_counters(find_leaf(&builder, root, row)->own, counters);
	}
	tdestroy(builder.index, keep_node);
	sum_and_sort(&builder, root, view_sort_counter(view));
	return root;
}

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->nr_children; i++)
		tree_free(tree->children[i]);
	free(tree->children);
	free(tree->frame);
	free(tree);
}
