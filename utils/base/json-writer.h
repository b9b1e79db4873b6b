/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * JSON, written as it is made: 100,000 rows as objects in memory would take
 * hundreds of megabytes.
 *
 *	struct json_writer json = { stdout };
 *
 *	json_begin_object(&json, NULL);
 *	json_put_text(&json, "host", host);
 *	json_begin_array(&json, "sizes");
 *	json_put_u64(&json, NULL, 42);
 *	json_end_array(&json);
 *	json_end_object(&json);
 *
 * @key is the member's name inside an object, and NULL anywhere else.  Keys and
 * texts may hold any bytes, as for text_write_json().  A failure to write shows
 * in ferror(), and no other thread may use the stream meanwhile.
 */
#ifndef WATTR_BASE_JSON_WRITER_H
#define WATTR_BASE_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum json_layout {
	JSON_MULTILINE, /* a blank after each ':' and ',', and json_break_line() is heeded */
	JSON_ONE_LINE,	/* the same blanks, and no line breaks */
	JSON_COMPACT,	/* no white space at all */
};

struct json_writer {
	FILE *out;
	enum json_layout layout;

	/* The rest starts as zeros. */
	unsigned int depth;
	bool needs_comma;
	bool needs_break;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* Starts the next value on a line of its own. */
void json_break_line(struct json_writer *json);

/* A NULL @text is written as null. */
void json_put_text(struct json_writer *json, const char *key, const char *text);
void json_put_u64(struct json_writer *json, const char *key, uint64_t value);
void json_put_i64(struct json_writer *json, const char *key, int64_t value);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_null(struct json_writer *json, const char *key);
void json_put_u64_or_null(struct json_writer *json, const char *key, uint64_t value, bool is_known);

/* With the digits that read back as @value.  NaN and the infinities are written as null. */
void json_put_double(struct json_writer *json, const char *key, double value);

/* A text such as "0x2a", for 64-bit identifiers, which many readers would round as numbers. */
void json_put_hex(struct json_writer *json, const char *key, uint64_t value);

/* A text as from timestamp_format(). */
void json_put_time(struct json_writer *json, const char *key, int64_t ns);

/* @literal must be valid JSON already, such as a number with a chosen precision. */
void json_put_literal(struct json_writer *json, const char *key, const char *literal);

#endif
