// SPDX-License-Identifier: GPL-2.0-or-later
/* wattr-power predict */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "alloc.h"
#include "command.h"
#include "model-json.h"
#include "number.h"
#include "predictor.h"
#include "recording.h"
#include "timestamp.h"

static const char usage[] =
	"Usage: wattr-power predict FILE.csv --model FILE [--time COLUMN]\n"
	"\n"
	"Apply a saved model to a recording.  Each prediction stands at the time that it\n"
	"is for, beside what was measured then.\n"
	"\n"
	"  --model FILE         from 'train' or 'run'\n"
	"  --time COLUMN        the time of each row (default: time)\n"
	"  --format FORMAT      csv or json\n" SPELLING_USAGE;

enum {
	FORMAT_CSV,
	FORMAT_JSON
};

struct request {
	char *time, *model;
	struct spelling spelling;
	int format;
};

#define AT(member) offsetof(struct request, member)

static const char *const formats[] = { "csv", "json", NULL };
static const struct config_key keys[] = {
	{ "time", CONFIG_STRING, AT(time) },
	{ "model", CONFIG_STRING, AT(model) },
	{ "format", CONFIG_CHOICE, AT(format), .choices = formats },
	{ "decimal", CONFIG_CHOICE, AT(spelling.decimal_mark), .choices = decimal_mark_names },
	{ "time-format", CONFIG_CHOICE, AT(spelling.time_format), .choices = time_format_names },
	{ "target-unit", CONFIG_CHOICE, AT(spelling.target_unit), .choices = target_unit_names },
	{}
};

/* Adds to the JSON array that is open in @rows, or with NULL prints CSV. */
static void write_prediction(struct json_writer *rows, int64_t time_ns, double predicted,
			     double measured)
{
	char time[TIMESTAMP_BYTES], first[NUMBER_BYTES], second[NUMBER_BYTES];

	if (!rows) {
		printf("%s,%s,%s\n", timestamp_format(time, time_ns),
		       number_format(first, predicted),
		       isnan(measured) ? "" : number_format(second, measured));
		return;
	}
	json_begin_object(rows, NULL);
	json_put_time(rows, "time", time_ns);
	json_put_double(rows, "predicted", predicted);
	json_put_double(rows, "measured", measured);
	json_end_object(rows);
}

static struct score write_predictions(const struct model *model, const struct recording *recording,
				      const char *path, struct json_writer *rows)
{
	const struct shape *shape = &model->shape;
	double *made = xcalloc(recording->count, sizeof(*made));
	struct predictor predictor;
	struct score score;
	size_t count = 0;

	predictor_init(&predictor, shape);
	for (size_t i = 0; i < recording->count; i++) {
		const struct sample *sample = &recording->samples[i];

		made[i] = predictor_step(&predictor, model, sample->time_ns, sample->values);
		if (!isnan(predictor.due)) {
			write_prediction(rows, sample->time_ns, predictor.due,
					 window_power(&predictor.window));
			count++;
		}
	}
	/* The last forecasts are for times past the end of the file. */
	for (uint64_t step = 1; step <= shape->ahead; step++) {
		uint64_t back = shape->ahead - step;
		int64_t time_ns;

		if (back >= predictor.window.count || isnan(made[recording->count - 1 - back]) ||
		    __builtin_mul_overflow(step, recording->step_ns, &time_ns) ||
		    __builtin_add_overflow(time_ns, predictor.window.last_ns, &time_ns))
			continue;
		write_prediction(rows, time_ns, made[recording->count - 1 - back], NAN);
		count++;
	}
	if (!count)
		die("%s: the model needs %" PRIu64 " rows in a run without a gap", path,
		    shape->window);
	score = predictor.score;
	predictor_free(&predictor);
	free(made);
	return score;
}

static void print_csv(const struct model *model, const struct recording *recording,
		      const char *path)
{
	struct score score;

	puts("time,predicted,measured");
	score = write_predictions(model, recording, path, NULL);
	if (score.count)
		message("error %.2f %%, next = last %.2f %%, over %" PRIu64 " rows",
			100 * score.error, 100 * score.persistence_error, score.count);
}

/* The rows wait in memory, since their score is printed before them. */
static void print_json(const struct model *model, const struct recording *recording,
		       const char *path)
{
	char *text;
	size_t size;
	struct json_writer rows = { xcheck(open_memstream(&text, &size)), JSON_COMPACT }, json;
	struct score score;

	json_begin_array(&rows, NULL);
	score = write_predictions(model, recording, path, &rows);
	json_end_array(&rows);
	xclose_memstream(rows.out);
	json = document_begin(stdout, DOCUMENT_VERSION);
	score_describe(&score, &json);
	json_put_literal(&json, "rows", text);
	document_end(&json);
	free(text);
}

int command_predict(int argc, char **argv)
{
	struct request request = { 0 };
	const char *path = command_parse(argc, argv, keys, &request, "a CSV file", usage);
	struct recording recording;
	struct model *model;
	struct shape found;
	char *error;

	if (!request.model)
		die_usage("predict needs --model FILE");
	model = model_load(request.model, &error);
	if (!model)
		die("%s", error);
	recording_read(&recording, path, request.time ?: "time", &model->shape, model->shape.ahead,
		       request.spelling);
	found = model->shape;
	found.step_ns = recording.step_ns;
	error = shape_mismatch(&model->shape, &found);
	if (error)
		die("the model %s does not fit %s: %s", request.model, path, error);
	if (request.format == FORMAT_JSON)
		print_json(model, &recording, path);
	else
		print_csv(model, &recording, path);
	recording_free(&recording);
	model_free(model);
	free(request.time);
	free(request.model);
	return EXIT_SUCCESS;
}
