/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Users' text, which may hold any bytes, made safe for where it is going.
 *
 * A byte that is not part of valid UTF-8 becomes the four characters \xNN, and
 * not U+FFFD, so that texts which differ stay different.
 */
#ifndef WATTR_BASE_TEXT_H
#define WATTR_BASE_TEXT_H

#include <stddef.h>
#include <stdbool.h>
#include <stdio.h>

bool text_is_utf8(const char *text);
bool text_locale_is_utf8(void);

/* Past the byte order mark that some editors put first, if there is one. */
const char *text_skip_mark(const char *text);

/* A copy of @length bytes, less the blanks and no-break spaces at each end.  The caller frees it. */
char *text_trim(const char *text, size_t length);

/* Valid UTF-8, as a JSON library needs it.  The caller frees the result. */
char *text_utf8(const char *text);

/* Also spells out control characters, and those that reorder a line.  The caller frees it. */
char *text_terminal(const char *text);

/* Prints @text in that way, as a line. */
void text_puts(const char *text);

/* Appends @item to an allocated list, after @separator unless the list is empty. */
void text_append(char **list, const char *separator, const char *item);

/* A JSON string, with its quotes. */
void text_write_json(FILE *out, const char *text);

/* One CSV cell, quoted if need be.  A ' goes before what a spreadsheet would run. */
void text_write_csv(FILE *out, const char *text);

/* As text_terminal(), inside an element of HTML.  It is not safe in an attribute. */
void text_write_html(FILE *out, const char *text);

/* The value of a Prometheus label, with its quotes. */
void text_write_label(FILE *out, const char *text);

#endif
