/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a page is asked to show, apart from its range. */
#ifndef WATTR_PAGE_QUESTION_H
#define WATTR_PAGE_QUESTION_H

#include <stdbool.h>

#include "measure.h"

#define QUESTION_MAX_TOP 10000

struct question {
	struct wattr_query *query; /* the caller frees it; with no keys, the page picks one */
	bool tagged;		   /* leave out untagged work */
	enum measure show;
	const char *sort; /* a counter's key, or a word of parse_sort(); NULL for @show */
	bool ascending;
	const char *find;    /* or NULL */
	const char *compare; /* as for "wattrctl report --compare", or NULL */
	size_t top;	     /* rows of the table; 0 for the default */
};

/* The value of a parameter of the address; NULL if it is absent or empty. */
typedef const char *question_parameter_fn(void *context, const char *name);

/* Returns NULL, or the first mistake, which the caller frees. */
char *question_parse(struct question *question, question_parameter_fn *parameter, void *context);

/* A copy of the query; by @key instead if that is not NULL, or by none for "". */
struct wattr_query *question_query(const struct question *question, const char *key);

/*
 * The keys or the filters as question_parse() reads them; if @key is not NULL, with the one at
 * @index replaced.  The caller frees the text.
 */
char *question_keys_text(const struct wattr_query *query, size_t index, const char *key);
char *question_filters_text(const struct wattr_query *query, size_t index, const char *key,
			    const char *value);

/* Appends a filter to the allocated text @where, in that form. */
void question_append_filter(char **where, const char *key, const char *value, unsigned int flags);

#endif
