// SPDX-License-Identifier: GPL-2.0-or-later
/* The flame graph's data: the largest nodes of the tree, for each measure that the page has. */
#include <stdlib.h>
#include <sys/param.h>

#include "answer.h"

/* A file's tree stands in for the server when its reader goes into a group, or searches. */
#define SERVED_NODES 600
#define FILE_NODES 12000

/* Nodes above @least are written, and the first @ties that equal it. */
struct cutoff {
	uint64_t least;
	size_t ties;
};

static void list_values(const struct tree *node, enum measure measure, uint64_t **values,
			size_t *count)
{
	*XAPPEND(*values, *count) = node->total[measure_index(measure)];
	for (size_t i = 0; i < node->nr_children; i++)
		list_values(node->children[i], measure, values, count);
}

static int compare_descending(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

static struct cutoff find_cutoff(const struct answer *answer, enum measure measure)
{
	struct cutoff cutoff = { UINT64_MAX };
	uint64_t *values = NULL;
	size_t count = 0;

	if (!answer_has_measure(answer, measure))
		return cutoff;
	list_values(answer->tree, measure, &values, &count);
	qsort(values, count, sizeof(*values), compare_descending);
	count = MIN(count, answer->page->served ? SERVED_NODES : FILE_NODES);
	cutoff.least = values[count - 1];
	while (cutoff.least && cutoff.ties < count &&
	       values[count - 1 - cutoff.ties] == cutoff.least)
		cutoff.ties++;
	free(values);
	return cutoff;
}

static bool is_large(const struct tree *node, struct cutoff *cutoffs)
{
	bool result = false;

	for (int measure = 0; measure < NR_MEASURES; measure++) {
		uint64_t value = node->total[measure_index(measure)];
		bool is_tie = value == cutoffs[measure].least && cutoffs[measure].ties;

		result |= is_tie || value > cutoffs[measure].least;
		cutoffs[measure].ties -= is_tie;
	}
	return result;
}

static void write_node(struct json_writer *json, const struct tree *node, struct cutoff *cutoffs,
		       bool with_text);

/* The sum of those that are left out is the member "cut". */
static void write_children(struct json_writer *json, const struct tree *node,
			   struct cutoff *cutoffs, bool with_text)
{
	uint64_t cut[MAX_TREE_VALUES] = {};
	bool has_cut = false;

	json_begin_array(json, "children");
	for (size_t i = 0; i < node->nr_children; i++) {
		if (is_large(node->children[i], cutoffs)) {
			write_node(json, node->children[i], cutoffs, with_text);
		} else {
			tree_add_values(cut, node->children[i]->total);
			has_cut = true;
		}
	}
	json_end_array(json);
	if (!has_cut)
		return;
	json_begin_object(json, "cut");
	measure_write_values(json, cut);
	json_end_object(json);
}

static void write_node(struct json_writer *json, const struct tree *node, struct cutoff *cutoffs,
		       bool with_text)
{
	json_begin_object(json, node->parent ? NULL : "tree");
	if (node->label.key) {
		struct caption caption = caption_of_label(&node->label);

		caption_write(json, &caption, with_text);
		caption_free(&caption);
	} else {
		json_put_text(json, "name", node->frame ?: "all");
	}
	measure_write_values(json, node->total);
	if (node->nr_children)
		write_children(json, node, cutoffs, with_text);
	json_end_object(json);
}

void flame_write(struct json_writer *json, const struct answer *answer)
{
	struct cutoff cutoffs[NR_MEASURES];

	for (int measure = 0; measure < NR_MEASURES; measure++)
		cutoffs[measure] = find_cutoff(answer, measure);
	write_node(json, answer->tree, cutoffs, answer->page->shows_text);
}
