// SPDX-License-Identifier: GPL-2.0-or-later
/* Growing a forest: the only code that calls XGBoost, in any version from 1.7 to 3. */
#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xgboost/c_api.h>
#include <xgboost/version_config.h>

#include "alloc.h"
#include "forest.h"
#include "number.h"

#define FEWEST_CHOICES 6

/* From whichever OpenMP library XGBoost was built with, if any. */
extern void omp_set_num_threads(int threads) __attribute__((weak));

/* The rest of the message is a stack trace. */
static char *last_error(void)
{
	const char *text = XGBGetLastError();

	return xasprintf("XGBoost: %.*s", (int)strcspn(text, "\n"), text);
}

/* For calls that only a lack of memory can fail. */
static void die_on_error(int result)
{
	if (result)
		die("%s", last_error());
}

static BoosterHandle new_booster(DMatrixHandle matrix)
{
	BoosterHandle booster;

	die_on_error(XGBSetGlobalConfig("{\"verbosity\": 0}"));
	die_on_error(XGBoosterCreate(&matrix, 1, &booster));
	die_on_error(XGBoosterSetParam(booster, "nthread", "1"));
	return booster;
}

/*
 * Each level of a tree chooses among a third of the features.  XGBoost makes a node
 * a leaf if none of those helps, so it must be offered more if only a few vary.
 */
static double feature_share(const float *features, size_t rows, size_t columns)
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
	static const char *const parameters[][2] = {
		{ "min_child_weight", "5" }, /* rows in a leaf, as is usual for regression */
		{ "subsample", "0.632" },    /* what a bootstrap sample would hold */
		{ "tree_method", "exact" },  /* histograms take gigabytes at this depth */
		{ "eta", "1" },
		{ "lambda", "0" },
		{ "base_score", "0" },
		{ "seed", "1" },
	};
	char text[NUMBER_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
		die_on_error(XGBoosterSetParam(booster, parameters[i][0], parameters[i][1]));
	die_on_error(XGBoosterSetParam(booster, "max_depth",
				       number_format(text, (double)options->depth)));
	die_on_error(XGBoosterSetParam(booster, "colsample_bylevel", number_format(text, share)));
}

/* Adds one tree.  Returns 0, or -1 with the cause in XGBGetLastError(). */
static int add_tree(BoosterHandle booster, DMatrixHandle matrix, int round, float *gradients,
		    float *weights, size_t rows)
{
#if XGBOOST_VER_MAJOR * 100 + XGBOOST_VER_MINOR >= 201
	const float *arrays[] = { gradients, weights };
	char *described[ARRAY_SIZE(arrays)];
	int result;

	/* As in NumPy's array interface. */
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		described[i] = xasprintf(
			"{\"data\": [%" PRIuPTR
			", true], \"shape\": [%zu, 1], \"typestr\": \"%cf4\", \"version\": 3}",
			(uintptr_t)arrays[i], rows, BYTE_ORDER == LITTLE_ENDIAN ? '<' : '>');
	result = XGBoosterTrainOneIter(booster, matrix, round, described[0], described[1]);
	free(described[0]);
	free(described[1]);
	return result;
#else
	return XGBoosterBoostOneIter(booster, matrix, gradients, weights, rows);
#endif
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
		else if (add_tree(booster, matrix, (int)tree, gradients, weights, rows))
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

	/* Parts of XGBoost ignore "nthread", and would leave a thread for each CPU behind. */
	if (omp_set_num_threads)
		omp_set_num_threads(1);
	if (XGDMatrixCreateFromMat_omp(features, rows, columns, NAN, &matrix, 1)) {
		*error = last_error();
		return NULL;
	}
	booster = new_booster(matrix);
	set_parameters(booster, options, feature_share(features, rows, columns));
	*error = grow_trees(booster, matrix, labels, rows, options);
	if (!*error) {
		die_on_error(XGBoosterSaveModelToBuffer(booster, "{\"format\": \"json\"}", &size,
							&json));
		text = xstrndup(json, size);
	}
	XGBoosterFree(booster);
	XGDMatrixFree(matrix);
	/* Load it from its text, so that it predicts exactly as a saved copy will. */
	if (text)
		forest = forest_load(text, columns, error);
	free(text);
	return forest;
}
