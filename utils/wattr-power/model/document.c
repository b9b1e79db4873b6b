// SPDX-License-Identifier: GPL-2.0-or-later
#include "document.h"

#include <math.h>
#include <stdlib.h>

#include "alloc.h"
#include "number.h"
#include "text.h"
#include "timestamp.h"

struct json_object *document_text(const char *text)
{
	char *valid = text_utf8(text);
	struct json_object *string = xcheck(json_object_new_string(valid));

	free(valid);
	return string;
}

struct json_object *document_number(double value)
{
	char digits[NUMBER_BYTES];

	if (!isfinite(value))
		return NULL;
	return xcheck(json_object_new_double_s(value, number_format(digits, value)));
}

struct json_object *document_time(int64_t ns)
{
	char text[TIMESTAMP_BYTES];

	return document_text(timestamp_format(text, ns));
}

struct json_object *document_new(void)
{
	struct json_object *document = xcheck(json_object_new_object());

	document_set(document, "version", json_object_new_int(1));
	return document;
}

struct json_object *document_set(struct json_object *object, const char *key,
				 struct json_object *value)
{
	if (json_object_object_add(xcheck(object), key, value))
		die("out of memory");
	return value;
}

struct json_object *document_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(xcheck(array), value))
		die("out of memory");
	return value;
}

void document_write(FILE *out, struct json_object *document)
{
	const char *text = json_object_to_json_string_ext(document, JSON_C_TO_STRING_NOSLASHESCAPE);

	fprintf(out, "%s\n", (char *)xcheck((char *)text));
	json_object_put(document);
}
