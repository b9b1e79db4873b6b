/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Models as JSON: in reports, and in files. */
#ifndef WATTR_POWER_MODEL_JSON_H
#define WATTR_POWER_MODEL_JSON_H

#include "document.h"
#include "model.h"

/* Each adds members to the object that is open in @json. */
void score_describe(const struct score *score, struct json_writer *json);
void model_describe(const struct model *model, struct json_writer *json);

/* Replaces @path whole.  Returns NULL, or the cause, which the caller frees. */
char *model_save(const struct model *model, const char *path);

/* Returns NULL on failure, with a cause in @error to free. */
struct model *model_load(const char *path, char **error);

#endif
