// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "column.h"
#include "text.h"
#include "writer.h"

static void write_heading(const struct column *column, FILE *out)
{
	static const struct view plain;

	if (column->kind == COLUMN_COUNTER)
		fputs(wattr_counter_describe(column->counter)->key, out);
	else if (column->kind == COLUMN_KEY && column_find(&plain, column->name).kind != COLUMN_KEY)
		fprintf(out, "label_%s", column->name);
	else
		fputs(column->name, out);
}

void write_csv(const struct view *view, const struct wattr_snapshot *selected, FILE *out)
{
	size_t count;
	struct column *columns = column_list(view, selected, &count);

	for (size_t i = 0; i < count && !view->no_headings; i++) {
		write_heading(&columns[i], out);
		putc(i + 1 < count ? ',' : '\n', out);
	}
	for (size_t n = 0; n < wattr_snapshot_row_count(selected); n++) {
		for (size_t i = 0; i < count; i++) {
			char *text =
				column_text(&columns[i], selected, wattr_snapshot_row(selected, n));

			/* Readers skip an empty line. */
			if (!*text && count == 1)
				fputs("\"\"", out);
			else
				text_write_csv(out, text);
			putc(i + 1 < count ? ',' : '\n', out);
			free(text);
		}
	}
	free(columns);
}
