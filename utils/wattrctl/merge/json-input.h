/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * JSON with its types and ranges checked, which json-c leaves undone.  The first
 * failure is kept, and after it the calls give zeros and NULL.
 */
#ifndef WATTRCTL_JSON_INPUT_H
#define WATTRCTL_JSON_INPUT_H

#include <json.h>
#include <stdbool.h>
#include <wattr.h>

#include "message.h"

/* The arrays of a snapshot that can be too large to hold as objects. */
#define NR_LARGE_ARRAYS 3

/* Where a value's text begins and ends in the file; zeros for none. */
struct extent {
	size_t begin, end;
};

struct input {
	const char *path;
	char *text;
	size_t size, done;
	struct json_tokener *tokener;
	/* The value that input_next() gave has these arrays empty, and input_each() reads them. */
	struct json_object *top;
	struct extent large[NR_LARGE_ARRAYS];
	const char *array; /* with @index, where the reader is, for messages; or NULL */
	size_t index;
	char *error; /* "PATH: cause" */
};

enum presence {
	OPTIONAL, /* it may be null, too */
	REQUIRED
};

/* "-" is standard input. */
void input_open(struct input *input, const char *path);

/* Returns @error, which the caller frees. */
char *input_close(struct input *input);

void input_fail(struct input *input, const char *format, ...) PRINTF_LIKE(2, 3);

/* The next value of the file, for json_object_put(); or NULL. */
struct json_object *input_next(struct input *input);

struct json_object *input_member(struct input *input, struct json_object *object, const char *key,
				 enum json_type type, enum presence presence);
const char *input_text(struct input *input, struct json_object *object, const char *key,
		       enum presence presence);
uint64_t input_number(struct input *input, struct json_object *object, const char *key,
		      enum presence presence);
wattr_tag_t input_tag(struct input *input, struct json_object *object, const char *key,
		      enum presence presence);
int64_t input_time(struct input *input, struct json_object *object, const char *key);
bool input_flag(struct input *input, struct json_object *object, const char *key);

typedef void input_reader(struct input *input, struct json_object *element, void *context);

/* Calls @read for each element of an array of objects. */
void input_each(struct input *input, struct json_object *object, const char *key,
		enum presence presence, input_reader *read, void *context);

#endif
