/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Walks through the rows of a CSV text. */
#ifndef WATTR_POWER_CURSOR_H
#define WATTR_POWER_CURSOR_H

#include <csv.h>
#include <stdbool.h>

struct cursor {
	struct csv_parser parser;
	const char *at;
	size_t next_line, line;
	char **fields;
	size_t count;
	bool complete;
};

void cursor_start(struct cursor *cursor, const char *text, char delimiter);
void cursor_end(struct cursor *cursor);

/* Reads a row into the fields.  At the end, line is 0, or where a quote was left open. */
bool cursor_next(struct cursor *cursor);

#endif
