// SPDX-License-Identifier: GPL-2.0-or-later
#include "forest.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "forest-tree.h"
#include "json-reader.h"
#include "quantile.h"

/* More than json-c takes for each byte of a list of short numbers. */
#define MEMORY_PER_BYTE 48

struct forest {
	char *text;
	size_t columns, count;
	struct tree *trees;
	double *shares; /* by column */
};

/*
 * Parses the model's array of trees one element at a time.  As json-c objects,
 * the whole model would take hundreds of megabytes.  Returns NULL, or the cause.
 */
static const char *read_trees(struct forest *forest)
{
	static const char array_start[] = "\"trees\":[";
	const char *at = strstr(forest->text, array_start), *cause = NULL;
	struct json_tokener *tokener;

	if (!at)
		return "the forest holds no trees";
	at += strlen(array_start);
	tokener = xcheck(json_tokener_new());
	do {
		const char *next = strstr(at, "},{");
		size_t bytes = next ? (size_t)(next - at) : strlen(at);
		struct json_object *json = json_read(tokener, at, -1, MEMORY_PER_BYTE * bytes);

		cause = tree_read(XAPPEND(forest->trees, forest->count), json, forest->columns);
		if (forest->count > MAX_TREES)
			cause = "the forest holds too many trees";
		at += json_tokener_get_parse_end(tokener);
		json_object_put(json);
	} while (!cause && *at++ == ',');
	json_tokener_free(tokener);
	return cause;
}

static void compute_importances(struct forest *forest)
{
	double total = 0;

	for (size_t t = 0; t < forest->count; t++) {
		const struct tree *tree = &forest->trees[t];

		for (size_t i = 0; i < tree->count; i++) {
			forest->shares[tree->nodes[i].column] += tree->nodes[i].gain;
			total += tree->nodes[i].gain;
		}
	}
	for (size_t i = 0; i < forest->columns && total > 0; i++)
		forest->shares[i] /= total;
}

struct forest *forest_load(const char *text, size_t columns, char **error)
{
	struct forest *forest = xcalloc(1, sizeof(*forest));
	const char *cause;

	forest->text = xstrdup(text);
	forest->columns = columns;
	cause = read_trees(forest);
	if (cause) {
		*error = xstrdup(cause);
		forest_free(forest);
		return NULL;
	}
	forest->shares = xcalloc(columns, sizeof(*forest->shares));
	compute_importances(forest);
	return forest;
}

void forest_free(struct forest *forest)
{
	if (!forest)
		return;
	for (size_t i = 0; i < forest->count; i++)
		free(forest->trees[i].nodes);
	free(forest->trees);
	free(forest->shares);
	free(forest->text);
	free(forest);
}

const char *forest_text(const struct forest *forest)
{
	return forest->text;
}

const double *forest_importances(const struct forest *forest)
{
	return forest->shares;
}

double forest_predict(const struct forest *forest, const float *features)
{
	double answers[MAX_TREES];

	for (size_t i = 0; i < forest->count; i++)
		answers[i] = tree_walk(&forest->trees[i], features);
	quantile_sort(answers, forest->count);
	return quantile(answers, forest->count, 0.5);
}
