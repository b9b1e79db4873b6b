/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One of XGBoost's trees, for quick walks.  XGBoost's own prediction only adds
 * trees up, and reads three cgroup files at each call, which cost a live
 * wattr-power more than its sensors did.
 */
#ifndef WATTR_POWER_FOREST_TREE_H
#define WATTR_POWER_FOREST_TREE_H

#include <stddef.h>
#include <stdint.h>

struct tree_node {
	float value; /* a leaf's answer, or the threshold */
	uint32_t column;
	uint32_t below, above, missing; /* the next node; 0 in a leaf */
};

/* From XGBoost's text dump.  Returns nodes that the caller frees, or NULL if it is no tree. */
struct tree_node *tree_parse(const char *dump, size_t columns);

float tree_walk(const struct tree_node *nodes, const float *features);

#endif
