// SPDX-License-Identifier: GPL-2.0-or-later
#include "table.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "text.h"

bool table_has_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

struct libscols_table *table_new(FILE *out, bool headings)
{
	struct libscols_table *table = xcheck(scols_new_table());

	scols_table_set_stream(table, out);
	scols_table_enable_noheadings(table, !headings);
	scols_table_set_column_separator(table, "  ");
	/* On a terminal the library would cut labels short, or drop columns. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	/* It would escape our escapes.  In other locales it knows better what can be printed. */
	scols_table_enable_noencoding(table, table_has_utf8());
	return table;
}

void table_add_column(struct libscols_table *table, const char *name, int flags)
{
	char *heading = xstrdup(name);

	for (char *at = heading; *at; at++)
		*at = toupper((unsigned char)*at);
	xcheck(scols_table_new_column(table, heading, 0, flags));
	free(heading);
}

void table_set(struct libscols_line *line, size_t column, const char *text)
{
	if (!*text)
		text = "-";
	scols_line_refer_data(line, column, table_has_utf8() ? text_terminal(text) : xstrdup(text));
}

static void print_bare_headings(struct libscols_table *table)
{
	size_t count = scols_table_get_ncols(table);

	for (size_t i = 0; i < count; i++) {
		struct libscols_cell *heading =
			scols_column_get_header(scols_table_get_column(table, i));

		fprintf(scols_table_get_stream(table), "%s%s", scols_cell_get_data(heading),
			i + 1 < count ? "  " : "\n");
	}
}

void table_finish(struct libscols_table *table)
{
	if (scols_table_get_nlines(table))
		scols_print_table(table);
	else if (!scols_table_is_noheadings(table))
		print_bare_headings(table);
	scols_unref_table(table);
}
