// SPDX-License-Identifier: GPL-2.0-or-later
#include "model-json.h"

#include <inttypes.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "alloc.h"
#include "file.h"
#include "json-reader.h"
#include "text.h"

#define FORMAT "wattr-power model"
#define FORMAT_VERSION 1
#define FILE_LIMIT_BYTES (1 << 30)
/* More than json-c takes for all the members of a model but its forest. */
#define FIELDS_BYTES (1 << 20)
#define CHECKSUM_BYTES 17

void score_describe(const struct score *score, struct json_writer *json)
{
	json_put_double(json, "error", score->error);
	json_put_double(json, "persistence_error", score->persistence_error);
	json_put_u64(json, "tested_on", score->count);
}

static void shape_describe(const struct shape *shape, struct json_writer *json)
{
	json_put_text(json, "target", shape->target);
	json_begin_array(json, "inputs");
	for (size_t i = 0; i < shape->inputs.count; i++)
		json_put_text(json, NULL, shape->inputs.items[i]);
	json_end_array(json);
	json_put_u64(json, "window", shape->window);
	json_put_u64(json, "ahead", shape->ahead);
	json_put_i64(json, "step_ns", shape->step_ns);
}

static void importance_describe(const struct importance *importance, struct json_writer *json)
{
	json_begin_object(json, NULL);
	json_put_text(json, "input", importance->input);
	json_put_double(json, "share", importance->share);
	json_begin_object(json, "features");
	for (int i = 0; i < STATISTICS; i++)
		json_put_double(json, statistic_names[i], importance->by_statistic[i]);
	json_end_object(json);
	json_end_object(json);
}

void model_describe(const struct model *model, struct json_writer *json)
{
	shape_describe(&model->shape, json);
	json_put_bool(json, "blended", model->blended);
	json_put_u64(json, "trained_on", model->trained_on);
	score_describe(&model->held_out, json);
	json_begin_array(json, "importances");
	for (size_t i = 0; i < shape_series_count(&model->shape); i++)
		importance_describe(&model->importances[i], json);
	json_end_array(json);
}

/* A damaged threshold or leaf would still parse, and give wrong watts. */
static char *forest_checksum(char buffer[CHECKSUM_BYTES], const char *forest)
{
	snprintf(buffer, CHECKSUM_BYTES, "%016" PRIx64,
		 (uint64_t)XXH3_64bits(forest, strlen(forest)));
	return buffer;
}

char *model_save(const struct model *model, const char *path)
{
	const char *forest = forest_text(model->forest);
	char *text, sum[CHECKSUM_BYTES];
	size_t size;
	FILE *out = xcheck(open_memstream(&text, &size));
	struct json_writer json = document_begin(out, FORMAT_VERSION);
	int error;

	json_put_text(&json, "format", FORMAT);
	model_describe(model, &json);
	json_put_double(&json, "offset", model->offset);
	json_put_text(&json, "forest_xxh3", forest_checksum(sum, forest));
	json_put_text(&json, "forest", forest);
	document_end(&json);
	xclose_memstream(out);
	error = file_replace(path, text, size, 0644, FILE_SYNCED);
	free(text);
	return error ? xasprintf("cannot save the model as %s: %s", path, strerror(-error)) : NULL;
}

/* Reads keys, and remembers one that is missing or wrong. */
struct fields {
	struct json_object *object;
	const char *bad;
};

static const char *text_of(struct fields *fields, const char *key, struct json_object *value)
{
	if (json_object_is_type(value, json_type_string))
		return json_object_get_string(value);
	fields->bad = key;
	return "";
}

static const char *get_text(struct fields *fields, const char *key)
{
	return text_of(fields, key, json_object_object_get(fields->object, key));
}

/* NaN if there is none. */
static double peek_number(const struct fields *fields, const char *key)
{
	struct json_object *value = json_object_object_get(fields->object, key);

	if (json_object_is_type(value, json_type_int) ||
	    json_object_is_type(value, json_type_double))
		return json_object_get_double(value);
	return NAN;
}

static double get_number(struct fields *fields, const char *key, double least, double most)
{
	double number = peek_number(fields, key);

	if (number >= least && number <= most)
		return number;
	fields->bad = key;
	return least;
}

static void read_model(struct fields *fields, struct model *model)
{
	struct json_object *inputs = json_object_object_get(fields->object, "inputs");
	struct shape *shape = &model->shape;

	shape->target = xstrdup(get_text(fields, "target"));
	shape->window = (uint64_t)get_number(fields, "window", 1, MAX_WINDOW);
	shape->ahead = (uint64_t)get_number(fields, "ahead", 0, MAX_AHEAD);
	shape->step_ns = (int64_t)get_number(fields, "step_ns", 1, 9e18);
	model->blended = shape->ahead &&
			 json_object_get_boolean(json_object_object_get(fields->object, "blended"));
	model->offset = get_number(fields, "offset", -1000, 1000);
	model->trained_on = (uint64_t)get_number(fields, "trained_on", 1, 1e18);
	model->held_out = (struct score){ peek_number(fields, "error"),
					  peek_number(fields, "persistence_error"),
					  (uint64_t)get_number(fields, "tested_on", 0, 1e18) };
	if (!json_object_is_type(inputs, json_type_array)) {
		fields->bad = "inputs";
		return;
	}
	for (size_t i = 0; i < json_object_array_length(inputs); i++)
		*XAPPEND(shape->inputs.items, shape->inputs.count) =
			xstrdup(text_of(fields, "inputs", json_object_array_get_idx(inputs, i)));
}

/* Returns NULL, or the cause. */
static char *read_document(struct json_object *document, struct model *model)
{
	struct fields fields = { document };
	char sum[CHECKSUM_BYTES], *cause = NULL;
	const char *forest;

	if (!document)
		return xstrdup("it is cut short, or not JSON");
	if (strcmp(get_text(&fields, "format"), FORMAT))
		return xstrdup("it is not a model from wattr-power");
	if (get_number(&fields, "version", 1, INFINITY) > FORMAT_VERSION)
		return xstrdup("it is from a newer wattr-power; upgrade, or train again");
	read_model(&fields, model);
	forest = get_text(&fields, "forest");
	if (strcmp(get_text(&fields, "forest_xxh3"), forest_checksum(sum, forest)))
		fields.bad = "forest";
	if (fields.bad)
		return xasprintf("its '%s' is damaged", fields.bad);
	model->forest = forest_load(forest, feature_count(&model->shape), &cause);
	return cause;
}

struct model *model_load(const char *path, char **error)
{
	char *text = file_read(path, FILE_LIMIT_BYTES, NULL), *cause;
	struct json_tokener *tokener;
	struct json_object *document;
	struct model *model;

	if (!text) {
		*error = xasprintf("cannot read the model %s: %m", path);
		return NULL;
	}
	tokener = xcheck(json_tokener_new());
	/* Nearly all of it is one string, which json-c copies into a buffer that doubles. */
	document = json_read(tokener, text_skip_mark(text), -1, 3 * strlen(text) + FIELDS_BYTES);
	json_tokener_free(tokener);
	free(text);
	model = xcalloc(1, sizeof(*model));
	cause = read_document(document, model);
	json_object_put(document);
	if (!cause) {
		model_rank_inputs(model);
		return model;
	}
	*error = xasprintf("cannot use the model %s: %s", path, cause);
	free(cause);
	model_free(model);
	return NULL;
}
