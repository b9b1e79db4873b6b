/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Building JSON with json-c. */
#ifndef WATTR_POWER_DOCUMENT_H
#define WATTR_POWER_DOCUMENT_H

#include <json.h>
#include <stdio.h>

/* Valid UTF-8, whatever @text holds. */
struct json_object *document_text(const char *text);

/* The shortest digits that are exact, or null for NaN. */
struct json_object *document_number(double value);
struct json_object *document_time(int64_t ns);

/* An object that holds "version": 1. */
struct json_object *document_new(void);

/* Each gives @value to its container, and returns it. */
struct json_object *document_set(struct json_object *object, const char *key,
				 struct json_object *value);
struct json_object *document_append(struct json_object *array, struct json_object *value);

/* Writes @document on one line, and frees it. */
void document_write(FILE *out, struct json_object *document);

#endif
