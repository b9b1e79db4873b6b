// SPDX-License-Identifier: GPL-2.0-or-later
#include "forest.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <xgboost/c_api.h>

#include "alloc.h"
#include "number.h"
#include "quantile.h"

#define FEWEST_CHOICES 6

/* An option of XGBoosterPredict(). */
#define LEAF_INDICES 2

struct forest {
	BoosterHandle booster;
	size_t columns, trees;
	float **leaves;	 /* by tree and node */
	double *answers; /* by tree */
};

/* The rest of the message is a stack trace. */
static char *last_error(void)
{
	const char *text = XGBGetLastError();

	return xasprintf("XGBoost: %.*s", (int)strcspn(text, "\n"), text);
}

/* For calls that only a lack of memory can fail. */
static void must(int result)
{
	if (result)
		die("%s", last_error());
}

static struct forest *forest_new(size_t columns, const DMatrixHandle *matrix)
{
	struct forest *forest = xcalloc(1, sizeof(*forest));

	forest->columns = columns;
	must(XGBSetGlobalConfig("{\"verbosity\": 0}"));
	must(XGBoosterCreate(matrix, matrix ? 1 : 0, &forest->booster));
	must(XGBoosterSetParam(forest->booster, "nthread", "1"));
	return forest;
}

void forest_free(struct forest *forest)
{
	if (!forest)
		return;
	XGBoosterFree(forest->booster);
	for (size_t tree = 0; tree < forest->trees; tree++)
		free(forest->leaves[tree]);
	free(forest->leaves);
	free(forest->answers);
	free(forest);
}

/* A dump has a line "NODE:leaf=VALUE" for each leaf. */
static float *read_leaves(const char *dump)
{
	static const char mark[] = ":leaf=";
	float *leaves = NULL;
	size_t count = 0;
	char *rest;

	for (; *dump; dump = rest + strspn(rest, "\n")) {
		size_t node = strtoul(dump, &rest, 10);

		while (count <= node)
			*XAPPEND(leaves, count) = NAN;
		if (!strncmp(rest, mark, strlen(mark)))
			leaves[node] = strtof(rest + strlen(mark), NULL);
		rest = strchrnul(rest, '\n');
	}
	return leaves;
}

/* XGBoost would add the trees up; for their median it tells only which leaves a row reaches. */
static void index_leaves(struct forest *forest)
{
	const char **dumps;
	bst_ulong trees;

	must(XGBoosterDumpModelEx(forest->booster, "", 0, "text", &trees, &dumps));
	forest->trees = trees;
	forest->leaves = xcalloc(trees, sizeof(*forest->leaves));
	forest->answers = xcalloc(trees, sizeof(*forest->answers));
	for (size_t tree = 0; tree < trees; tree++)
		forest->leaves[tree] = read_leaves(dumps[tree]);
}

/*
 * Each node chooses among a third of the features.  XGBoost makes it a leaf if
 * none of those helps, so with few features that vary it must be offered more.
 */
static double node_share(const float *features, size_t rows, size_t columns)
{
	double varying = 0;

	for (size_t column = 0; column < columns; column++) {
		float least = NAN, most = NAN;

		for (size_t row = 0; row < rows; row++) {
			least = fminf(least, features[row * columns + column]);
			most = fmaxf(most, features[row * columns + column]);
		}
		varying += least < most;
	}
	return varying <= FEWEST_CHOICES ? 1 : fmax(0.333, FEWEST_CHOICES / varying);
}

static void set_parameters(struct forest *forest, const struct forest_options *options,
			   double share)
{
	/* The usual forest for regression has five rows a leaf. */
	static const char *const parameters[][2] = {

		{ "min_child_weight", "5" },
		{ "subsample", "0.632" },   /* what a bootstrap sample would hold */
		{ "tree_method", "exact" }, /* histograms take gigabytes at this depth */
		{ "eta", "1" },
		{ "lambda", "0" },
		{ "base_score", "0" },
		{ "seed", "1" },
	};
	char text[NUMBER_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		must(XGBoosterSetParam(forest->booster, parameters[i][0], parameters[i][1]));
	must(XGBoosterSetParam(forest->booster, "max_depth",
			       number_format(text, (double)options->depth)));
	must(XGBoosterSetParam(forest->booster, "colsample_bynode", number_format(text, share)));
}

/*
 * Every round gets the same gradients, so no tree corrects another: a forest,
 * not boosting.  Unlike one round of parallel trees, it can be stopped.
 */
static char *grow_trees(struct forest *forest, DMatrixHandle matrix, const float *labels,
			size_t rows, const struct forest_options *options)
{
	float *gradients = xcalloc(rows, sizeof(float)), *weights = xcalloc(rows, sizeof(float));
	char *error = NULL;

	for (size_t row = 0; row < rows; row++) {
		gradients[row] = -labels[row];
		weights[row] = 1;
	}
	for (uint64_t tree = 0; tree < options->trees && !error; tree++) {
		if (options->cancel && *options->cancel)
			error = xstrdup("cancelled");
		else if (XGBoosterBoostOneIter(forest->booster, matrix, gradients, weights, rows))
			error = last_error();
	}
	free(gradients);
	free(weights);
	return error;
}

struct forest *forest_grow(const float *features, const float *labels, size_t rows, size_t columns,
			   const struct forest_options *options, char **error)
{
	struct forest *grower, *forest = NULL;
	DMatrixHandle matrix;

	if (XGDMatrixCreateFromMat_omp(features, rows, columns, NAN, &matrix, 1)) {
		*error = last_error();
		return NULL;
	}
	grower = forest_new(columns, &matrix);
	set_parameters(grower, options, node_share(features, rows, columns));
	*error = grow_trees(grower, matrix, labels, rows, options);
	if (!*error) {
		/* Sheds the caches of training, and makes it the very forest that a file will hold. */
		char *text = forest_save(grower);

		forest = forest_load(text, columns, error);
		free(text);
	}
	forest_free(grower);
	XGDMatrixFree(matrix);
	return forest;
}

struct forest *forest_load(const char *text, size_t columns, char **error)
{
	struct forest *forest = forest_new(columns, NULL);
	bst_ulong stored = 0;

	if (XGBoosterLoadModelFromBuffer(forest->booster, text, strlen(text)) ||
	    XGBoosterSetParam(forest->booster, "nthread", "1") ||
	    XGBoosterGetNumFeature(forest->booster, &stored)) {
		*error = last_error();
	} else {
		index_leaves(forest);
		if (stored == columns && forest->trees)
			return forest;
		*error = xstrdup("the forest does not match the list of inputs");
	}
	forest_free(forest);
	return NULL;
}

char *forest_save(struct forest *forest)
{
	const char *text;
	bst_ulong size;

	must(XGBoosterSaveModelToBuffer(forest->booster, "{\"format\": \"json\"}", &size, &text));
	return xstrndup(text, size);
}

void forest_predict(struct forest *forest, const float *features, size_t rows, double *answers)
{

	DMatrixHandle matrix;
	const float *nodes;
	bst_ulong count;

	must(XGDMatrixCreateFromMat_omp(features, rows, forest->columns, NAN, &matrix, 1));
	must(XGBoosterPredict(forest->booster, matrix, LEAF_INDICES, 0, 0, &count, &nodes));
	for (size_t row = 0; row < rows; row++) {
		for (size_t tree = 0; tree < forest->trees; tree++)
			forest->answers[tree] = forest->leaves[tree][(size_t)*nodes++];
		quantile_sort(forest->answers, forest->trees);
		answers[row] = quantile(forest->answers, forest->trees, 0.5);
	}
	XGDMatrixFree(matrix);
}

void forest_importances(struct forest *forest, double *shares)
{
	const bst_ulong *shape;
	bst_ulong count, dimensions;
	const float *gains;
	const char **names;
	double total = 0;

	must(XGBoosterFeatureScore(forest->booster,
				   "{\"importance_type\": \"total_gain\", \"feature_map\": \"\"}",
				   &count, &names, &dimensions, &shape, &gains));
	memset(shares, 0, forest->columns * sizeof(*shares));
	for (size_t i = 0; i < count; i++)
		total += gains[i];
	/* Features without names are "f0", "f1" and so on. */
	for (size_t i = 0; i < count && total > 0; i++)
		shares[strtoul(names[i] + 1, NULL, 10) % forest->columns] = gains[i] / total;
}
