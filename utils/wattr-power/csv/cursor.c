// SPDX-License-Identifier: GPL-2.0-or-later
#include "cursor.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "text.h"

static void take_field(void *data, size_t size, void *context)
{
	struct cursor *cursor = context;

	*XAPPEND(cursor->fields, cursor->count) = text_trim(data ? data : "", size);
}

static void take_row(int terminator, void *context)
{
	((struct cursor *)context)->complete = true;
}

void cursor_start(struct cursor *cursor, const char *text, char delimiter)
{
	*cursor = (struct cursor){ .at = text, .next_line = 1 };
	csv_init(&cursor->parser, 0);
	csv_set_delim(&cursor->parser, delimiter);
}

static void cursor_clear(struct cursor *cursor)
{
	while (cursor->count)
		free(cursor->fields[--cursor->count]);
	cursor->complete = false;
}

void cursor_end(struct cursor *cursor)
{
	cursor_clear(cursor);
	free(cursor->fields);
	csv_free(&cursor->parser);
}

/* Feeds libcsv a line at a time, since it does not count them. */
bool cursor_next(struct cursor *cursor)
{
	bool started = false;

	cursor_clear(cursor);
	while (*cursor->at && !cursor->complete) {
		const char *text = cursor->at;
		size_t length = strcspn(text, "\r\n");

		if (!started)
			cursor->line = cursor->next_line;
		started |= strspn(text, " \t") < length;
		cursor->next_line++;
		cursor->at += length + (text[length] == '\r');
		cursor->at += *cursor->at == '\n';
		if (csv_parse(&cursor->parser, text, length, take_field, take_row, cursor) !=
		    length)
			die("out of memory");
		csv_parse(&cursor->parser, "\n", 1, take_field, take_row, cursor);
	}
	if (started && !cursor->complete)
		return false;
	if (!cursor->complete)
		cursor->line = 0;
	return cursor->complete;
}
