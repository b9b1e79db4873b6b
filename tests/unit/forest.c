// SPDX-License-Identifier: GPL-2.0-or-later
/* wattr-power's forest, against XGBoost's own predictions. */
#include <math.h>
#include <stdlib.h>
#include <xgboost/c_api.h>

#include "forest.h"
#include "unit.h"

#define ROWS 600
#define COLUMNS 12
#define TREES 3

static float features[ROWS][COLUMNS], labels[ROWS];

/* Of every size, with holes, and with neighbours that differ in their last bit. */
static void make_rows(void)
{
	uint64_t seed = 1;

	for (int row = 0; row < ROWS; row++) {
		for (int column = 0; column < COLUMNS; column++) {
			uint64_t bits = unit_random(&seed);
			float value = ldexpf(1 + (float)(bits % 64) * 0x1p-23f, 10 * column - 50);

			features[row][column] = bits >> 60 ? value : NAN;
			labels[row] += (float)(bits % 64) / 100;
		}
	}
}

static void predict_by_tree(const struct forest *forest, float answers[TREES][ROWS])
{
	const char *text = forest_text(forest);
	BoosterHandle whole, one;
	DMatrixHandle matrix;
	const float *result;
	bst_ulong count;

	ck_assert(!XGBoosterCreate(NULL, 0, &whole));
	ck_assert(!XGBoosterLoadModelFromBuffer(whole, text, strlen(text)));
	ck_assert(!XGBoosterSetParam(whole, "nthread", "1"));
	ck_assert(!XGDMatrixCreateFromMat_omp(*features, ROWS, COLUMNS, NAN, &matrix, 1));
	for (int tree = 0; tree < TREES; tree++) {
		ck_assert(!XGBoosterSlice(whole, tree, tree + 1, 1, &one));
		ck_assert(!XGBoosterPredict(one, matrix, 0, 0, 0, &count, &result));
		memcpy(answers[tree], result, sizeof(answers[tree]));
		XGBoosterFree(one);
	}
	XGDMatrixFree(matrix);
	XGBoosterFree(whole);
}

START_TEST(a_prediction_is_the_median_of_what_xgboost_says_of_each_tree)
{
	struct forest_options options = { TREES, DEFAULT_DEPTH };
	float answers[TREES][ROWS];
	struct forest *forest;
	int disagreements = 0;
	char *error;

	make_rows();
	forest = forest_grow(*features, labels, ROWS, COLUMNS, &options, &error);
	ck_assert_pstr_eq(error, NULL);
	predict_by_tree(forest, answers);
	for (int row = 0; row < ROWS; row++) {
		float a = answers[0][row], b = answers[1][row], c = answers[2][row];

		ck_assert_double_eq(forest_predict(forest, features[row]),
				    fmaxf(fminf(a, b), fminf(fmaxf(a, b), c)));
		disagreements += a != b;
	}
	ck_assert_int_gt(disagreements, ROWS / 2);
	forest_free(forest);
}
END_TEST

START_TEST(training_can_be_cancelled)
{
	atomic_bool cancel = 1;
	struct forest_options options = { MAX_TREES, DEFAULT_DEPTH, &cancel };
	char *error;

	ck_assert_ptr_null(forest_grow(*features, labels, ROWS, COLUMNS, &options, &error));
	ck_assert_str_eq(error, "cancelled");
	free(error);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_prediction_is_the_median_of_what_xgboost_says_of_each_tree);
	tcase_add_test(tests, training_can_be_cancelled);
}
