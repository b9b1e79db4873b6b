/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tables for a terminal, whose cells may be users' text. */
#ifndef WATTR_COMMON_TABLE_H
#define WATTR_COMMON_TABLE_H

#include <libsmartcols/libsmartcols.h>
#include <stdbool.h>
#include <stdio.h>

struct libscols_table *table_new(FILE *out, bool headings);

/* The heading is @name in capitals.  @flags are SCOLS_FL_*. */
void table_add_column(struct libscols_table *table, const char *name, int flags);

/* An empty text is shown as "-", so that every line has every field. */
void table_set(struct libscols_line *line, size_t column, const char *text);

/* Prints the table, with its headings even if it has no lines, and frees it. */
void table_finish(struct libscols_table *table);

/* Whether the locale's characters are UTF-8. */
bool table_has_utf8(void);

#endif
