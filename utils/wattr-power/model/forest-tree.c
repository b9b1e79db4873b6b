// SPDX-License-Identifier: GPL-2.0-or-later
#include "forest-tree.h"

#include <math.h>
#include <stdbool.h>

#include "alloc.h"

/* XGBoost stores a tree as arrays, with an entry for each node. */
enum node_field {
	LEFT_CHILD, /* -1 in a leaf */
	RIGHT_CHILD,
	DEFAULT_LEFT,
	SPLIT_INDEX,
	SPLIT_CONDITION, /* in a leaf, its answer */
	LOSS_CHANGE,
	NODE_FIELDS
};

static const char *const array_names[NODE_FIELDS] = {
	[LEFT_CHILD] = "left_children",		[RIGHT_CHILD] = "right_children",
	[DEFAULT_LEFT] = "default_left",	[SPLIT_INDEX] = "split_indices",
	[SPLIT_CONDITION] = "split_conditions", [LOSS_CHANGE] = "loss_changes",
};

/* A child must come after its parent, so that every walk ends. */
static bool is_valid_child(const struct tree *tree, size_t parent, double child)
{
	return child > (double)parent && child < (double)tree->count;
}

static bool read_node(struct tree *tree, struct json_object *const arrays[NODE_FIELDS],
		      size_t index, size_t columns)
{
	struct tree_node *node = &tree->nodes[index];
	double fields[NODE_FIELDS];

	for (int i = 0; i < NODE_FIELDS; i++)
		fields[i] = json_object_get_double(json_object_array_get_idx(arrays[i], index));
	node->value = (float)fields[SPLIT_CONDITION];
	if (!isfinite(node->value))
		return false;
	if (fields[LEFT_CHILD] == -1)
		return true;
	if (!is_valid_child(tree, index, fields[LEFT_CHILD]) ||
	    !is_valid_child(tree, index, fields[RIGHT_CHILD]) ||
	    !(fields[SPLIT_INDEX] >= 0 && fields[SPLIT_INDEX] < (double)columns))
		return false;
	node->gain = (float)fields[LOSS_CHANGE];
	node->column = (uint32_t)fields[SPLIT_INDEX];
	node->below = (uint32_t)fields[LEFT_CHILD];
	node->above = (uint32_t)fields[RIGHT_CHILD];
	node->missing = fields[DEFAULT_LEFT] ? node->below : node->above;
	return true;
}

const char *tree_read(struct tree *tree, struct json_object *json, size_t columns)
{
	static const char unknown[] = "the forest holds a tree of an unknown kind";
	struct json_object *parameters = json_object_object_get(json, "tree_param");
	struct json_object *arrays[NODE_FIELDS];

	*tree = (struct tree){ .count = json_object_get_uint64(
				       json_object_object_get(parameters, "num_nodes")) };
	for (int i = 0; i < NODE_FIELDS; i++) {
		arrays[i] = json_object_object_get(json, array_names[i]);
		if (!tree->count || !json_object_is_type(arrays[i], json_type_array) ||
		    json_object_array_length(arrays[i]) != tree->count)
			return unknown;
	}
	if (json_object_get_uint64(json_object_object_get(parameters, "num_feature")) != columns)
		return "the forest does not match the list of inputs";
	tree->nodes = xcalloc(tree->count, sizeof(*tree->nodes));
	for (size_t i = 0; i < tree->count; i++)
		if (!read_node(tree, arrays, i, columns))
			return unknown;
	return NULL;
}

float tree_walk(const struct tree *tree, const float *features)
{
	const struct tree_node *nodes = tree->nodes, *node = nodes;

	while (node->below) {
		float value = features[node->column];

		if (isnan(value))
			node = &nodes[node->missing];
		else
			node = &nodes[value < node->value ? node->below : node->above];
	}
	return node->value;
}
