// SPDX-License-Identifier: GPL-2.0-or-later
#include "tree.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "percentile.h"
#include "too-large.h"

static void add_label(struct row_labels *labels, const char *key, const char *value,
		      const char *text)
{
	if (value)
		labels->at[labels->count++] = (struct row_label){ key, value, text };
}

/* Unless the work has a label of that name, which wins. */
static void add_cgroup_label(struct row_labels *labels, const struct wattr_snapshot *snapshot,
			     const struct wattr_work *work, const char *key)
{
	if (work->cgroup && !wattr_snapshot_label(snapshot, work->tag, key))
		add_label(labels, key, wattr_snapshot_work_label(snapshot, work, key), NULL);
}

/* Such a unit is only the container's id once more, in 64 digits. */
static bool is_unit_of_named_container(const struct wattr_work *work)
{
	char unit[WATTR_MAX_VALUE_BYTES + 1], container[WATTR_MAX_VALUE_BYTES + 1];

	return work->cgroup && strchr(work->cgroup, '\n') &&
	       wattr_cgroup_label(work->cgroup, "unit", unit) &&
	       wattr_cgroup_label(work->cgroup, "container", container) && strstr(unit, container);
}

void tree_row_labels(const struct wattr_snapshot *snapshot, const struct wattr_work *work,
		     unsigned int levels, struct row_labels *labels)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	wattr_tag_t root;
	size_t count = wattr_snapshot_path(snapshot, work->tag, path, &root);

	labels->count = 0;
	if (levels & TREE_BY_HOST)
		add_label(labels, "host", work->host, NULL);
	if (levels & TREE_BY_UID && work->uid != WATTR_UID_ANY) {
		snprintf(labels->uid, sizeof(labels->uid), "%u", work->uid);
		add_label(labels, "uid", labels->uid, NULL);
	}
	add_cgroup_label(labels, snapshot, work, "namespace");
	add_cgroup_label(labels, snapshot, work, "pod");
	add_cgroup_label(labels, snapshot, work, "container_name");
	if (!is_unit_of_named_container(work))
		add_cgroup_label(labels, snapshot, work, "unit");
	add_cgroup_label(labels, snapshot, work, "container");
	if (levels & TREE_BY_CGROUP)
		add_cgroup_label(labels, snapshot, work, "cgroup");
	if (root)
		add_label(labels, "tag", label_number(labels->bare_tag, root), NULL);
	for (size_t i = 0; i < count; i++)
		add_label(labels, wattr_name_key(path[i]), wattr_name_value(path[i]),
			  label_name_text(snapshot, path[i]));
}

void tree_add_values(uint64_t *sum, const uint64_t *more)
{
	for (unsigned int i = 0, last = wattr_counter_count(); i <= last; i++)
		sum[i] = too_large_add(sum[i], more[i]);
}

static struct tree *new_node(struct tree_builder *builder, struct tree *parent,
			     struct row_label label)
{
	size_t nr_values = wattr_counter_count() + 1;
	struct tree *node = xcalloc(1, sizeof(*node) + 2 * nr_values * sizeof(*node->own));

	node->total = node->own + nr_values;
	node->parent = parent;
	node->serial = builder->nr_nodes;
	*XAPPEND(builder->nodes, builder->nr_nodes) = node;
	if (!parent)
		return node;
	if (label.key && strcmp(label.key, "tag"))
		node->frame = xasprintf("%s=%s", label.key, label.value);
	else
		node->frame = xstrdup(label.value);
	node->label = label;
	node->label.value = node->frame + strlen(node->frame) - strlen(label.value);
	*XAPPEND(parent->children, parent->nr_children) = node;
	return node;
}

static struct tree *find_root(struct tree_builder *builder)
{
	return builder->nr_nodes ? builder->nodes[0] :
				   new_node(builder, NULL, (struct row_label){});
}

struct tree *tree_child(struct tree_builder *builder, struct tree *parent, struct row_label label)
{
	const char *key = label.key ?: "";
	uint64_t parts[] = { parent ? parent->serial : 0, wattr_lookup_digest(key, strlen(key)),
			     wattr_lookup_digest(label.value, strlen(label.value)) };
	uint64_t digest = wattr_lookup_digest(parts, sizeof(parts));
	size_t serial = wattr_lookup_find(&builder->by_label, digest);

	if (serial != WATTR_NOWHERE)
		return builder->nodes[serial];
	if (!parent)
		parent = find_root(builder);
	if (wattr_lookup_add(&builder->by_label, digest, builder->nr_nodes))
		xcheck(NULL);
	return new_node(builder, parent, label);
}

struct tree *tree_node(struct tree_builder *builder, const struct row_labels *labels,
		       const char *last)
{
	struct tree *node = NULL;

	for (size_t i = 0; i < labels->count; i++)
		node = tree_child(builder, node, labels->at[i]);
	if (last || !node)
		node = tree_child(builder, node,
				  (struct row_label){ .value = last ?: "(no labels)" });
	return node;
}

void tree_add(struct tree_builder *builder, const struct row_labels *labels, const char *last,
	      const uint64_t *values)
{
	tree_add_values(tree_node(builder, labels, last)->own, values);
}

void tree_add_row(struct tree *node, const struct wattr_row *row)
{
	struct wattr_latency latency = wattr_row_latency(row);

	for (unsigned int i = wattr_counter_count(); i--;)
		node->own[i] = too_large_add(node->own[i], wattr_row_counter(row, i));
	for (; node; node = node->parent) {
		node->row_flags |= wattr_row_flags(row);
		if (latency.count)
			*XAPPEND(node->latencies, node->nr_latencies) = latency;
	}
}

uint64_t tree_percentile(const struct tree *node, double percent)
{
	struct latency_sum sum = {};

	for (size_t i = 0; i < node->nr_latencies; i++)
		latency_sum_add(&sum, node->latencies[i]);
	return wattr_latency_percentile(latency_sum_view(&sum), percent);
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct tree *a = *(struct tree *const *)left, *b = *(struct tree *const *)right;
	int order = *(int *)context;

	if (order >= 0 && a->total[order] != b->total[order])
		return a->total[order] > b->total[order] ? -1 : 1;
	return strcmp(a->frame, b->frame);
}

static void keep_top(struct tree_builder *builder, struct tree *node, size_t top)
{
	struct tree *rest = new_node(builder, node, (struct row_label){ .value = "(rest)" });

	for (size_t i = top; node->children[i] != rest; i++) {
		struct tree *child = node->children[i];

		tree_add_values(rest->own, child->total);
		rest->row_flags |= child->row_flags;
		for (size_t n = 0; n < child->nr_latencies; n++)
			*XAPPEND(rest->latencies, rest->nr_latencies) = child->latencies[n];
		tree_free(child);
	}
	tree_add_values(rest->total, rest->own);
	node->children[top] = rest;
	node->nr_children = top + 1;
}

static void sum_and_sort(struct tree_builder *builder, struct tree *node, int order, size_t top)
{
	tree_add_values(node->total, node->own);
	for (size_t i = 0; i < node->nr_children; i++) {
		sum_and_sort(builder, node->children[i], order, top);
		tree_add_values(node->total, node->children[i]->total);
	}
	if (node->nr_children)
		qsort_r(node->children, node->nr_children, sizeof(*node->children),
			compare_siblings, &order);
	if (top && node->nr_children > top)
		keep_top(builder, node, top);
}

struct tree *tree_finish(struct tree_builder *builder, int order, size_t top)
{
	struct tree *root = find_root(builder);

	sum_and_sort(builder, root, order, top);
	wattr_lookup_clear(&builder->by_label);
	free(builder->nodes);
	return root;
}

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->nr_children; i++)
		tree_free(tree->children[i]);
	free(tree->children);
	free(tree->latencies);
	free(tree->frame);
	free(tree);
}
