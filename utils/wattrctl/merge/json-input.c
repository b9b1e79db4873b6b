// SPDX-License-Identifier: GPL-2.0-or-later
#include "json-input.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "alloc.h"
#include "file.h"
#include "json-reader.h"
#include "label.h"
#include "text.h"
#include "timestamp.h"

#define MAX_MEGABYTES 256
#define MAX_DEPTH 80 /* --tree takes two levels for each label */
/* More than json-c takes for an object, for any other value, and for a byte of text. */
#define OBJECT_BYTES 1024
#define VALUE_BYTES 256
#define TEXT_BYTES 4
#define EXPLAINED_BYTES 1000000
#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define LARGEST "18446744073709551615"

static const char *const large_arrays[NR_LARGE_ARRAYS] = { "rows", "names", "tree" };

void input_fail(struct input *input, const char *format, ...)
{
	char cause[512];
	va_list arguments;

	if (input->error)
		return;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	/* A line's number says where the fault is already. */
	if (input->array && strncmp(cause, "line ", strlen("line ")))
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
	input->tokener = xcheck(json_tokener_new_ex(MAX_DEPTH));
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
	json_tokener_free(input->tokener);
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

/* The offset of the quote that ends the string at @at, or of the end of the file. */
static size_t find_string_end(const struct input *input, size_t at)
{
	for (at++; at < input->size && input->text[at] != '"'; at++)
		if (input->text[at] == '\\' && at + 1 < input->size)
			at++;
	return at;
}

/* The offset just past the object or array at @at, or SIZE_MAX if it has no end. */
static size_t find_value_end(const struct input *input, size_t at)
{
	for (size_t depth = 0; at < input->size; at++) {
		char byte = input->text[at];

		if (byte == '"')
			at = find_string_end(input, at);
		else if (byte == '{' || byte == '[')
			depth++;
		else if ((byte == '}' || byte == ']') && !--depth)
			return at + 1;
	}
	return SIZE_MAX;
}

static size_t skip_blanks(const struct input *input, size_t at)
{
	return at + strspn(input->text + at, BLANKS);
}

/* json-c would read any larger number as the largest, without a word. */
static void check_number(struct input *input, size_t at)
{
	const char *digits = input->text + at;
	size_t length = strspn(digits, DIGITS);

	if (length > strlen(LARGEST) ||
	    (length == strlen(LARGEST) && memcmp(digits, LARGEST, length) > 0))
		input_fail(input, "line %zu: the number %.*s overflows 64 bits", line_at(input, at),
			   length < 40 ? (int)length : 40, digits);
}

/* Checks the numbers in @part, and returns the most memory that json-c can need for it. */
static size_t inspect_part(struct input *input, struct extent part)
{
	size_t bytes = OBJECT_BYTES + TEXT_BYTES * (part.end - part.begin);

	for (size_t at = part.begin; at < part.end; at++) {
		char byte = input->text[at];

		if (byte == '"') {
			at = find_string_end(input, at);
		} else if (byte == '{' || byte == '[') {
			bytes += OBJECT_BYTES;
		} else if (byte == ',') {
			bytes += VALUE_BYTES;
		} else if (byte >= '1' && byte <= '9') {
			check_number(input, at);
			at += strspn(input->text + at, DIGITS ".") - 1;
		}
	}
	return bytes;
}

/* Gives the tokener more of an object.  If @is_last, it must end there, and is returned. */
static struct json_object *parse_part(struct input *input, struct extent part, bool is_last)
{
	size_t bytes = inspect_part(input, part);
	enum json_tokener_error result;
	struct json_object *value;

	if (input->error)
		return NULL;
	value = json_read(input->tokener, input->text + part.begin, part.end - part.begin, bytes);
	result = json_tokener_get_error(input->tokener);
	if (result == (is_last ? json_tokener_success : json_tokener_continue))
		return value;
	json_object_put(value);
	if (result == json_tokener_continue && part.end == input->size)
		input_fail(input, "the file is truncated: it ends in the middle of the JSON");
	else if (result == json_tokener_continue || result == json_tokener_success)
		input_fail(input, "line %zu: not valid JSON: the brackets do not match",
			   line_at(input, part.end));
	else
		input_fail(input, "line %zu: not valid JSON: %s",
			   line_at(input, part.begin + json_tokener_get_parse_end(input->tokener)),
			   json_tokener_error_desc(result));
	return NULL;
}

/* If the string at @at is the key of a large array, returns its index, and where it is. */
static int find_large_array(const struct input *input, size_t at, struct extent *array)
{
	size_t end = find_string_end(input, at), length = end - at - 1;

	for (int i = 0; i < NR_LARGE_ARRAYS && end < input->size; i++) {
		size_t colon = skip_blanks(input, end + 1);

		if (length != strlen(large_arrays[i]) ||
		    memcmp(input->text + at + 1, large_arrays[i], length) ||
		    input->text[colon] != ':')
			continue;
		array->begin = skip_blanks(input, colon + 1);
		if (input->text[array->begin] != '[')
			break;
		array->end = find_value_end(input, array->begin);
		return i;
	}
	return -1;
}

/* Parses an object, but nothing between the brackets of its large arrays. */
static struct json_object *parse_outline(struct input *input, struct extent object)
{
	size_t parsed = object.begin;

	memset(input->large, 0, sizeof(input->large));
	for (size_t at = object.begin + 1; at < object.end; at++) {
		char byte = input->text[at];
		struct extent array;
		int index = byte == '"' ? find_large_array(input, at, &array) : -1;

		if (index >= 0) {
			parse_part(input, (struct extent){ parsed, array.begin + 1 }, false);
			input->large[index] = array;
			parsed = array.end - 1;
			at = parsed;
		} else if (byte == '"') {
			at = find_string_end(input, at);
		} else if (byte == '{' || byte == '[') {
			at = find_value_end(input, at) - 1;
		}
	}
	return parse_part(input, (struct extent){ parsed, object.end }, true);
}

/* Parses as little as shows whether the file is cut short, or is no JSON to begin with. */
static void explain_missing_end(struct input *input, struct extent object)
{
	if (object.end - object.begin <= EXPLAINED_BYTES)
		json_object_put(parse_part(input, object, true));
	input_fail(input, "the file is truncated: it ends in the middle of the JSON");
}

struct json_object *input_next(struct input *input)
{
	struct extent object;

	if (input->error)
		return NULL;
	object.begin = skip_blanks(input, input->done);
	if (object.begin == input->size)
		return NULL;
	if (input->text[object.begin] != '{') {
		input_fail(input,
			   "line %zu: this is not a wattr snapshot; make one with --format json",
			   line_at(input, object.begin));
		return NULL;
	}
	object.end = find_value_end(input, object.begin);
	if (object.end > input->size) {
		explain_missing_end(input, (struct extent){ object.begin, input->size });
		return NULL;
	}
	input->done = object.end;
	input->top = parse_outline(input, object);
	return input->top;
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

static void read_large_array(struct input *input, struct extent array, input_reader *read,
			     void *context)
{
	size_t at = skip_blanks(input, array.begin + 1);

	for (input->index = 0; !input->error && at < array.end - 1; input->index++) {
		struct extent element = { at };
		struct json_object *object;

		if (input->text[at] != '{') {
			input_fail(input, "this must be an object");
			return;
		}
		element.end = find_value_end(input, at);
		object = parse_part(input, element, true);
		if (object)
			read(input, object, context);
		json_object_put(object);
		at = skip_blanks(input, element.end);
		if (input->text[at] == ',')
			at = skip_blanks(input, at + 1);
		else if (at != array.end - 1)
			input_fail(input, "line %zu: not valid JSON: a comma is missing",
				   line_at(input, at));
	}
}

void input_each(struct input *input, struct json_object *object, const char *key,
		enum presence presence, input_reader *read, void *context)
{
	struct json_object *array = input_member(input, object, key, json_type_array, presence);

	input->array = key;
	for (int i = 0; array && object == input->top && i < NR_LARGE_ARRAYS; i++)
		if (input->large[i].end && !strcmp(key, large_arrays[i]))
			read_large_array(input, input->large[i], read, context);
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
