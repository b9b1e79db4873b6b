/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One tree of XGBoost's JSON model.  We walk the trees ourselves, since XGBoost
 * can only add their answers up, and reads three cgroup files for each
 * prediction.  It also makes a saved model independent of XGBoost's version.
 */
#ifndef WATTR_POWER_FOREST_TREE_H
#define WATTR_POWER_FOREST_TREE_H

#include <json.h>
#include <stddef.h>
#include <stdint.h>

struct tree_node {
	float value; /* a leaf's answer, or the threshold */
	float gain;  /* the squared error that the split removed */
	uint32_t column;
	uint32_t below, above, missing; /* the next node; 0 in a leaf */
};

struct tree {
	struct tree_node *nodes; /* the root first; the caller frees them */
	size_t count;
};

/* Reads a tree over @columns features.  Returns NULL, or what is wrong with it. */
const char *tree_read(struct tree *tree, struct json_object *json, size_t columns);

float tree_walk(const struct tree *tree, const float *features);

#endif
