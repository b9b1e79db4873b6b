// SPDX-License-Identifier: GPL-2.0-or-later
#include "question.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"
#include "number.h"
#include "range.h"
#include "span.h"
#include "text.h"

struct wattr_query *question_query(const struct question *question, const char *key)
{
	struct wattr_query *query;
	const char *other, *value;
	unsigned int flags;

	span_check(wattr_query_new(&query));
	if (key && *key)
		wattr_query_by(query, key);
	for (size_t i = 0; !key && (other = wattr_query_key(question->query, i)); i++)
		wattr_query_by(query, other);
	for (size_t i = 0; (other = wattr_query_condition(question->query, i, &value, &flags)); i++)
		span_check(wattr_query_where(query, other, value, flags));
	if (question->tagged)
		wattr_query_skip_untagged(query);
	return query;
}

char *question_keys_text(const struct wattr_query *query, size_t index, const char *key)
{
	char *text = xstrdup("");

	for (size_t i = 0; wattr_query_key(query, i); i++)
		text_append(&text, ",", key && i == index ? key : wattr_query_key(query, i));
	return text;
}

char *question_filters_text(const struct wattr_query *query, size_t index, const char *key,
			    const char *value)
{
	const char *own_key, *own_value;
	char *text = xstrdup("");
	unsigned int flags;

	for (size_t i = 0; (own_key = wattr_query_condition(query, i, &own_value, &flags)); i++) {
		if (key && i == index)
			question_append_filter(&text, key, value, flags);
		else
			question_append_filter(&text, own_key, own_value, flags);
	}
	return text;
}

void question_append_filter(char **where, const char *key, const char *value, unsigned int flags)
{
	char *shown = text_terminal(value),
	     *filter = xcalloc(1, strlen(key) + 4 * strlen(value) + sizeof("!^="));
	char *end = stpcpy(stpcpy(filter, key), label_operator(flags));
	bool is_printable = !strcmp(shown, value);

	for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
		if (*at == ',' || *at == '\\')
			*end++ = '\\';
		if (is_printable || (*at >= ' ' && *at <= '~'))
			*end++ = *at;
		else
			end += sprintf(end, "\\x%02x", *at);
	}
	text_append(where, ",", filter);
	free(filter);
	free(shown);
}

static char *parse_keys(struct wattr_query *query, const char *text)
{
	char *error = NULL;

	while (*text && !error) {
		size_t length = strcspn(text, ",");
		char *key = text_trim(text, length);
		int err = *key ? wattr_query_by(query, key) : 0;

		if (err == -E2BIG)
			error = xasprintf("there can be at most %d keys", WATTR_MAX_DEPTH);
		else if (err == -EEXIST)
			error = xasprintf("'%s' is there twice", key);
		else if (err)
			error = xasprintf(
				"'%s' is not a key; use uid, host, tag, or a label's, in lower case",
				key);
		free(key);
		text += length + (text[length] == ',');
	}
	return error;
}

/* A comma with no "KEY=" after it is a part of the value, as in "tenant=Smith, Inc". */
static bool ends_filter(const char *text)
{
	if (*text != ',')
		return !*text;
	return !text[1] || text[1 + strcspn(text + 1, ",=")] == '=';
}

static bool is_byte_escape(const char *text)
{
	return text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
	       isxdigit((unsigned char)text[3]);
}

/* Copies one filter to @out without its escapes.  Returns where the next one starts. */
static const char *unescape_filter(const char *text, char *out)
{
	for (; !ends_filter(text); text++) {
		if (is_byte_escape(text)) {
			*out++ = strtol((char[]){ text[2], text[3], '\0' }, NULL, 16);
			text += strlen("xNN");
		} else {
			text += *text == '\\' && text[1];
			*out++ = *text;
		}
	}
	*out = '\0';
	return text + (*text == ',');
}

static char *parse_filter(struct wattr_query *query, char *text)
{
	char *key, *error = NULL;
	unsigned int flags;
	size_t key_length;
	const char *value = label_split_filter(text, &key_length, &flags);

	if (!value)
		return xasprintf("where takes KEY=VALUE or KEY!=VALUE, or KEY^=PREFIX, not '%s'",
				 text);
	key = text_trim(text, key_length);
	if (span_check(wattr_query_where(query, key, value, flags)))
		error = xasprintf("where: '%s' is not a key, or takes a number", key);
	free(key);
	return error;
}

static char *parse_filters(struct wattr_query *query, const char *text)
{
	char *filter = xstrdup(text), *error = NULL;

	while (*text && !error) {
		text = unescape_filter(text, filter);
		error = parse_filter(query, filter);
	}
	free(filter);
	return error;
}

static char *parse_show(struct question *question, const char *text)
{
	int measure = measure_find(text);

	if (measure < 0)
		return xasprintf("show takes cpu_ns, runqueue_ns, io_wait_ns, asleep_ns, "
				 "throttled_ns or energy_uj, not '%s'",
				 text);
	question->show = measure;
	return NULL;
}

static char *parse_sort(struct question *question, const char *sort, const char *order)
{
	int counter = sort ? wattr_counter_find(sort) : -ENOENT;

	question->sort = counter < 0 ? sort : wattr_counter_describe(counter)->key;
	if (sort && counter < 0 && measure_find(sort) == MEASURE_ASLEEP)
		question->sort = measure_key(MEASURE_ASLEEP);
	else if (sort && counter < 0 && strcmp(sort, "name") && strcmp(sort, "change") &&
		 strcmp(sort, "cpu_per_call") && strcmp(sort, "growth"))
		return xasprintf(
			"sort takes a counter, name, change, growth or cpu_per_call, not '%s'",
			sort);
	question->ascending = !strcmp(order, "ascending");
	if (!question->ascending && strcmp(order, "descending"))
		return xasprintf("order takes ascending or descending, not '%s'", order);
	return NULL;
}

char *question_parse(struct question *question, question_parameter_fn *parameter, void *context)
{
	uint64_t top;
	char *error;

	if (number_parse_u64(parameter(context, "top") ?: "0", &top) || top > QUESTION_MAX_TOP)
		return xasprintf("top takes a number up to %d", QUESTION_MAX_TOP);
	question->top = top;
	question->find = parameter(context, "find");
	span_check(wattr_query_new(&question->query));
	error = parse_keys(question->query, parameter(context, "by") ?: "");
	if (!error)
		error = parse_filters(question->query, parameter(context, "where") ?: "");
	question->compare = parameter(context, "compare");
	if (!error && question->compare)
		error = range_parse_earlier(question->compare, (struct range){ 0, 1 }, 0,
					    &(struct earlier_range){});
	if (!error)
		error = parse_show(question, parameter(context, "show") ?: "cpu_ns");
	if (!error)
		error = parse_sort(question, parameter(context, "sort"),
				   parameter(context, "order") ?: "descending");
	return error;
}
