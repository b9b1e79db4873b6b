// SPDX-License-Identifier: GPL-2.0-or-later
#include "json-input.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "alloc.h"
#include "file.h"
#include "label.h"
#include "text.h"
#include "timestamp.h"

#define MAX_MEGABYTES 256
#define MAX_DEPTH 80 /* --tree takes two levels for each label */
#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define LARGEST "18446744073709551615"

void input_fail(struct input *input, const char *format, ...)
{
	char cause[512];
	va_list arguments;

	if (input->error)
		return;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	if (input->array)
		input->error = xasprintf("%s: %s[%zu]: %s", input->path, input->array, input->index,
					 cause);
	else
		input->error = xasprintf("%s: %s", input->path, cause);
}

void input_open(struct input *input, const char *path)
{
	bool piped = !strcmp(path, "-");
	struct stat status;

	*input = (struct input){ .path = piped ? "standard input" : path };
	if (!piped && !stat(path, &status) && status.st_size > MAX_MEGABYTES * 1000000)
		errno = EFBIG;
	else
		input->text = file_read(piped ? "/dev/stdin" : path, MAX_MEGABYTES * 1000000,
					&input->size);
	if (!input->text && errno == EFBIG)
		input_fail(input, "the file is larger than %d MB; make it with --top",
			   MAX_MEGABYTES);
	else if (!input->text)
		input_fail(input, "%m");
	else if (!strcmp(input->text, "SQLite format 3"))
		input_fail(input,
			   "this is a database; make JSON of a history with 'wattrctl report'");
	else if (strlen(input->text) < input->size)
		input_fail(input, "the file holds a zero byte, so it is not JSON in UTF-8");
	else
		input->done = text_skip_mark(input->text) - input->text;
	if (!input->error && !input->text[input->done + strspn(input->text + input->done, BLANKS)])
		input_fail(input, "the file is empty");
}

char *input_close(struct input *input)
{
	free(input->text);
	return input->error;
}

static size_t line_at(const struct input *input, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && i < input->size; i++)
		line += input->text[i] == '\n';
	return line;
}

/* json-c would read any larger number as the largest, without a word. */
static void check_numbers(struct input *input, const char *at, const char *end)
{
	for (bool quoted = false; at < end; at++) {
		size_t length;

		if (*at == '\\')
			at++;
		else if (*at == '"')
			quoted = !quoted;
		if (quoted || *at < '1' || *at > '9')
			continue;
		length = strspn(at, DIGITS);
		if (length > strlen(LARGEST) ||
		    (length == strlen(LARGEST) && memcmp(at, LARGEST, length) > 0))
			input_fail(input, "line %zu: the number %.*s overflows 64 bits",
				   line_at(input, at - input->text), length < 40 ? (int)length : 40,
				   at);
		at += strspn(at, DIGITS ".") - 1;
	}
}

struct json_object *input_next(struct input *input)
{
	struct json_tokener *tokener;
	struct json_object *value;
	enum json_tokener_error result;
	const char *start;

	if (input->error)
		return NULL;
	input->done += strspn(input->text + input->done, BLANKS);
	start = input->text + input->done;
	if (!*start)
		return NULL;
	if (*start != '{') {
		input_fail(input,
			   "line %zu: this is not a wattr snapshot; make one with --format json",
			   line_at(input, input->done));
		return NULL;
	}
	tokener = xcheck(json_tokener_new_ex(MAX_DEPTH));
	value = json_tokener_parse_ex(tokener, start, input->size - input->done);
	result = json_tokener_get_error(tokener);
	input->done += json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	if (result == json_tokener_continue)
		input_fail(input, "the file is truncated: it ends in the middle of the JSON");
	else if (result != json_tokener_success)
		input_fail(input, "line %zu: not valid JSON: %s", line_at(input, input->done),
			   json_tokener_error_desc(result));
	else
		check_numbers(input, start, input->text + input->done);
	return value;
}

struct json_object *input_member(struct input *input, struct json_object *object, const char *key,
				 enum json_type type, enum presence presence)
{
	static const char *const wanted[] = {
		[json_type_boolean] = "true or false",
		[json_type_int] = "a whole number of 64 bits",
		[json_type_object] = "an object",
		[json_type_array] = "an array",
		[json_type_string] = "a string",
	};
	struct json_object *member = json_object_object_get(object, key);

	if (!member && presence == REQUIRED)
		input_fail(input, "\"%s\" is missing", key);
	if (member && !json_object_is_type(member, type))
		input_fail(input, "\"%s\" must be %s, not %.40s", key, wanted[type],
			   json_object_to_json_string(member));
	return input->error ? NULL : member;
}

const char *input_text(struct input *input, struct json_object *object, const char *key,
		       enum presence presence)
{
	struct json_object *member = input_member(input, object, key, json_type_string, presence);
	const char *text = json_object_get_string(member);

	if (text && strlen(text) != (size_t)json_object_get_string_len(member))
		input_fail(input, "\"%s\" holds a zero byte", key);
	return input->error ? NULL : text;
}

uint64_t input_number(struct input *input, struct json_object *object, const char *key,
		      enum presence presence)
{
	struct json_object *member = input_member(input, object, key, json_type_int, presence);

	if (json_object_get_int64(member) < 0)
		input_fail(input, "\"%s\" is negative", key);
	return json_object_get_uint64(member);
}

wattr_tag_t input_tag(struct input *input, struct json_object *object, const char *key,
		      enum presence presence)
{
	const char *text = input_text(input, object, key, presence);
	wattr_tag_t tag = 0;
	int err = text ? label_parse_number(text, &tag) : 0;

	if (err)
		input_fail(input, "\"%s\": '%.40s' %s", key, text,
			   err == -ERANGE ? "overflows 64 bits" : "is not a number");
	return tag;
}

int64_t input_time(struct input *input, struct json_object *object, const char *key)
{
	const char *text = input_text(input, object, key, REQUIRED);
	int64_t ns = 0;

	if (text && (timestamp_parse(text, 0, &ns) || ns < 0))
		input_fail(input, "\"%s\": '%.40s' is not a time such as 2026-12-25T03:10:00Z", key,
			   text);
	return ns;
}

bool input_flag(struct input *input, struct json_object *object, const char *key)
{
	return json_object_get_boolean(
		input_member(input, object, key, json_type_boolean, OPTIONAL));
}

void input_each(struct input *input, struct json_object *object, const char *key,
		enum presence presence,
		void (*read)(struct input *input, struct json_object *element, void *context),
		void *context)
{
	struct json_object *array = input_member(input, object, key, json_type_array, presence);

	input->array = key;
	for (size_t i = 0; array && !input->error && i < json_object_array_length(array); i++) {
		struct json_object *element = json_object_array_get_idx(array, i);

		input->index = i;
		if (json_object_is_type(element, json_type_object))
			read(input, element, context);
		else
			input_fail(input, "this must be an object");
	}
	input->array = NULL;
}
