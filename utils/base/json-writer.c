// SPDX-License-Identifier: GPL-2.0-or-later
#include "json-writer.h"

#include <inttypes.h>
#include <math.h>

#include "number.h"
#include "text.h"
#include "timestamp.h"

/* Writes all that comes before a value: a comma, white space and the key. */
static void begin_value(struct json_writer *json, const char *key)
{
	bool spaced = json->layout != JSON_COMPACT;

	if (json->needs_comma)
		putc_unlocked(',', json->out);
	if (json->needs_break)
		fprintf(json->out, "\n%*s", (int)json->depth, "");
	else if (json->needs_comma && spaced)
		putc_unlocked(' ', json->out);
	json->needs_comma = true;
	json->needs_break = false;
	if (key) {
		text_write_json(json->out, key);
		fputs_unlocked(spaced ? ": " : ":", json->out);
	}
}

static void begin_container(struct json_writer *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->out);
	json->depth++;
	json->needs_comma = false;
}

static void end_container(struct json_writer *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->depth--;
	json->needs_comma = json->depth > 0;
}

void json_begin_object(struct json_writer *json, const char *key)
{
	begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
	end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
	begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
	end_container(json, ']');
}

void json_break_line(struct json_writer *json)
{
	json->needs_break = json->layout == JSON_MULTILINE;
}

void json_put_literal(struct json_writer *json, const char *key, const char *literal)
{
	begin_value(json, key);
	fputs_unlocked(literal, json->out);
}

void json_put_null(struct json_writer *json, const char *key)
{
	json_put_literal(json, key, "null");
}

void json_put_u64_or_null(struct json_writer *json, const char *key, uint64_t value, bool is_known)
{
	if (is_known)
		json_put_u64(json, key, value);
	else
		json_put_null(json, key);
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
	json_put_literal(json, key, value ? "true" : "false");
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text)
		text_write_json(json->out, text);
	else
		fputs_unlocked("null", json->out);
}

void json_put_u64(struct json_writer *json, const char *key, uint64_t value)
{
	char buffer[NUMBER_BYTES];

	json_put_literal(json, key, number_format_u64(buffer, value));
}

void json_put_i64(struct json_writer *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_put_double(struct json_writer *json, const char *key, double value)
{
	char buffer[NUMBER_BYTES];

	json_put_literal(json, key, isfinite(value) ? number_format(buffer, value) : "null");
}

void json_put_hex(struct json_writer *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "\"0x%" PRIx64 "\"", value);
}

void json_put_time(struct json_writer *json, const char *key, int64_t ns)
{
	char buffer[TIMESTAMP_BYTES];

	json_put_text(json, key, timestamp_format(buffer, ns));
}
