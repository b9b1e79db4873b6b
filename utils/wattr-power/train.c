// SPDX-License-Identifier: GPL-2.0-or-later
/* wattr-power train */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "alloc.h"
#include "command.h"
#include "model-json.h"
#include "recording.h"
#include "text.h"

static const char usage[] =
	"Usage: wattr-power train FILE.csv --target COLUMN --inputs COLUMN,... [OPTION...]\n"
	"\n"
	"Train on the start of a recording, and report the error on the rest.\n"
	"\n"
	"  --time COLUMN        the time of each row (default: time)\n"
	"  --target COLUMN      the power to predict\n"
	"  --inputs COLUMN,...  what to predict it from\n"
	"  --ahead ROWS         how far to forecast; 0 estimates from the inputs alone (1)\n"
	"  --holdout FRACTION   the tail to test on (0.3)\n"
	"  --window ROWS        how much of the past the features cover (12)\n"
	"  --trees N, --depth N the size of the forest (50, 12)\n"
	"  --model FILE         save the model\n"
	"  --format FORMAT      table or json\n" SPELLING_USAGE;

enum {
	FORMAT_TABLE,
	FORMAT_JSON
};

struct request {
	char *time, *model;
	struct shape shape;
	struct forest_options forest;
	struct spelling spelling;
	double holdout;
	int format;
};

#define AT(member) offsetof(struct request, member)

static const char *const formats[] = { "table", "json", NULL };
static const struct config_key keys[] = {
	{ "time", CONFIG_STRING, AT(time) },
	{ "target", CONFIG_STRING, AT(shape.target) },
	{ "inputs", CONFIG_LIST, AT(shape.inputs) },
	{ "ahead", CONFIG_UINT, AT(shape.ahead), 0, MAX_AHEAD },
	{ "window", CONFIG_UINT, AT(shape.window), 1, MAX_WINDOW },
	{ "holdout", CONFIG_DOUBLE, AT(holdout), 0.01, 0.99 },
	{ "trees", CONFIG_UINT, AT(forest.trees), 1, MAX_TREES },
	{ "depth", CONFIG_UINT, AT(forest.depth), 1, MAX_DEPTH },
	{ "model", CONFIG_STRING, AT(model) },
	{ "format", CONFIG_CHOICE, AT(format), .choices = formats },
	{ "decimal", CONFIG_CHOICE, AT(spelling.decimal_mark), .choices = decimal_mark_names },
	{ "time-format", CONFIG_CHOICE, AT(spelling.time_format), .choices = time_format_names },
	{ "target-unit", CONFIG_CHOICE, AT(spelling.target_unit), .choices = target_unit_names },
	{}
};

static void print_table(const struct model *model)
{
	const struct score *score = &model->held_out;

	printf("Trained on %" PRIu64 " windows, tested on the last %" PRIu64
	       "; samples are %g s apart.\n\n",
	       model->trained_on, score->count, (double)model->shape.step_ns / 1e9);
	printf("   ERROR  PREDICTOR\n%6.2f %%  ", 100 * score->error);
	if (model->shape.ahead)
		printf("forecast, %" PRIu64 " ahead\n", model->shape.ahead);
	else
		printf("estimate, without the meter\n");
	printf("%6.2f %%  next = last\n\n   SHARE  INPUT\n", 100 * score->persistence_error);
	for (size_t i = 0; i < shape_series_count(&model->shape); i++) {
		char *name = text_terminal(model->importances[i].input);

		printf("%6.1f %%  %s\n", 100 * model->importances[i].share, name);
		free(name);
	}
}

static struct model *train_on_file(struct request *request, const char *path)
{
	struct examples examples = { 0 };
	struct recording recording;
	struct window window;
	struct model *model;
	char *error;

	recording_read(&recording, path, request->time ?: "time", &request->shape, true,
		       request->spelling);
	request->shape.step_ns = recording.step_ns;
	window_init(&window, &request->shape);
	for (size_t i = 0; i < recording.count; i++) {
		window_push(&window, recording.samples[i].time_ns, recording.samples[i].values);
		examples_add(&examples, &window);
	}
	window_free(&window);
	recording_free(&recording);
	model = model_train(&request->shape, &examples, request->holdout, &request->forest, &error);
	examples_free(&examples);
	if (!model)
		die("%s: %s", path, error);
	return model;
}

static bool same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int command_train(int argc, char **argv)
{
	struct request request = {
		.shape = { .window = DEFAULT_WINDOW, .ahead = DEFAULT_AHEAD },
		.forest = { DEFAULT_TREES, DEFAULT_DEPTH },
		.holdout = DEFAULT_HOLDOUT,
	};
	const char *path = command_parse(argc, argv, keys, &request, "a CSV file", usage);
	struct model *model;
	char *error;

	if (!request.shape.target)
		die_usage("train needs --target COLUMN");
	if (request.model && same_file(request.model, path))
		die_usage("--model %s would replace the recording", request.model);
	error = shape_normalize(&request.shape);
	if (error)
		die_usage("%s", error);
	model = train_on_file(&request, path);
	if (request.format == FORMAT_JSON) {
		struct json_writer json = document_begin(stdout, DOCUMENT_VERSION);

		model_describe(model, &json);
		document_end(&json);
	} else {
		print_table(model);
	}
	error = request.model ? model_save(model, request.model) : NULL;
	if (error)
		die("%s", error);
	model_free(model);
	shape_free(&request.shape);
	free(request.time);
	free(request.model);
	return EXIT_SUCCESS;
}
