// SPDX-License-Identifier: GPL-2.0-or-later
#include "forest.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <xgboost/c_api.h>

#include "alloc.h"
#include "forest-tree.h"
#include "number.h"
#include "quantile.h"

#define FEWEST_CHOICES 6

/* From whichever OpenMP library XGBoost was built with, if any. */
extern void omp_set_num_threads(int threads) __attribute__((weak));

struct forest {
	char *text;
	size_t columns, count;
	struct tree_node **trees;
	double *shares; /* by column */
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

static BoosterHandle new_booster(const DMatrixHandle *matrix)
{
	BoosterHandle booster;

	/* Loading a model heeds no "nthread", and would leave a thread for each CPU behind. */
	if (omp_set_num_threads)
		omp_set_num_threads(1);
	must(XGBSetGlobalConfig("{\"verbosity\": 0}"));
	must(XGBoosterCreate(matrix, matrix ? 1 : 0, &booster));
	must(XGBoosterSetParam(booster, "nthread", "1"));
	return booster;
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

static void set_parameters(BoosterHandle booster, const struct forest_options *options,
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
		must(XGBoosterSetParam(booster, parameters[i][0], parameters[i][1]));
	must(XGBoosterSetParam(booster, "max_depth", number_format(text, (double)options->depth)));
	must(XGBoosterSetParam(booster, "colsample_bynode", number_format(text, share)));
}

/*
 * Every round gets the same gradients, so no tree corrects another: a forest,
 * not boosting.  Unlike one round of parallel trees, it can be stopped.
 */
static char *grow_trees(BoosterHandle booster, DMatrixHandle matrix, const float *labels,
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
		else if (XGBoosterBoostOneIter(booster, matrix, gradients, weights, rows))
			error = last_error();
	}
	free(gradients);
	free(weights);
	return error;
}

struct forest *forest_grow(const float *features, const float *labels, size_t rows, size_t columns,
			   const struct forest_options *options, char **error)
{
	struct forest *forest = NULL;
	BoosterHandle booster;
	DMatrixHandle matrix;
	const char *json;
	char *text = NULL;
	bst_ulong size;

	if (XGDMatrixCreateFromMat_omp(features, rows, columns, NAN, &matrix, 1)) {
		*error = last_error();
		return NULL;
	}
	booster = new_booster(&matrix);
	set_parameters(booster, options, node_share(features, rows, columns));
	*error = grow_trees(booster, matrix, labels, rows, options);
	if (!*error) {
		must(XGBoosterSaveModelToBuffer(booster, "{\"format\": \"json\"}", &size, &json));
		text = xstrndup(json, size);
	}
	XGBoosterFree(booster);
	XGDMatrixFree(matrix);
	/* So that it is the very forest that a file will give. */
	if (text)
		forest = forest_load(text, columns, error);
	free(text);
	return forest;
}

static void read_importances(struct forest *forest, BoosterHandle booster)
{
	static const char request[] =
		"{\"importance_type\": \"total_gain\", \"feature_map\": \"\"}";
	bst_ulong count, dimensions;
	const bst_ulong *shape;
	const float *gains;
	const char **names;
	double total = 0;

	must(XGBoosterFeatureScore(booster, request, &count, &names, &dimensions, &shape, &gains));
	for (size_t i = 0; i < count; i++)
		total += gains[i];
	/* Features without names are "f0", "f1" and so on. */
	for (size_t i = 0; i < count && total > 0; i++)
		forest->shares[strtoul(names[i] + 1, NULL, 10) % forest->columns] =
			gains[i] / total;
}

/* Returns NULL, or the cause. */
static char *read_trees(struct forest *forest, BoosterHandle booster)
{
	bst_ulong columns, count;
	const char **dumps;

	if (XGBoosterLoadModelFromBuffer(booster, forest->text, strlen(forest->text)) ||
	    XGBoosterSetParam(booster, "nthread", "1") ||
	    XGBoosterGetNumFeature(booster, &columns) ||
	    XGBoosterDumpModelEx(booster, "", 0, "text", &count, &dumps))
		return last_error();
	if (columns != forest->columns || !count || count > MAX_TREES)
		return xstrdup("the forest does not match the list of inputs");
	forest->trees = xcalloc(count, sizeof(struct tree_node *));
	for (; forest->count < count; forest->count++) {
		forest->trees[forest->count] = tree_parse(dumps[forest->count], columns);
		if (!forest->trees[forest->count])
			return xstrdup("the forest holds a tree of an unknown kind");
	}
	read_importances(forest, booster);
	return NULL;
}

struct forest *forest_load(const char *text, size_t columns, char **error)
{
	struct forest *forest = xcalloc(1, sizeof(*forest));
	BoosterHandle booster = new_booster(NULL);

	forest->text = xstrdup(text);
	forest->columns = columns;
	forest->shares = xcalloc(columns, sizeof(*forest->shares));
	*error = read_trees(forest, booster);
	XGBoosterFree(booster);
	if (!*error)
		return forest;
	forest_free(forest);
	return NULL;
}

void forest_free(struct forest *forest)
{
	if (!forest)
		return;
	for (size_t i = 0; i < forest->count; i++)
		free(forest->trees[i]);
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
		answers[i] = tree_walk(forest->trees[i], features);
	quantile_sort(answers, forest->count);
	return quantile(answers, forest->count, 0.5);
}
