// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>

#include "alloc.h"
#include "column.h"
#include "label.h"
#include "table.h"
#include "tree.h"
#include "writer.h"

struct sheet {
	struct libscols_table *table;
	const struct wattr_snapshot *selected;
	struct column *columns;
	size_t nr_columns;
	bool has_labels;
};

static void set_number(const struct sheet *sheet, struct libscols_line *line, size_t index,
		       uint64_t value)
{
	const struct column *column = &sheet->columns[index];
	char text[LABEL_SHORT_BYTES];

	if (column->kind == COLUMN_PERCENT)
		label_percent(text, value, column_span_ns(sheet->selected));
	else
		label_quantity(text, value, wattr_counter_describe(column->counter)->unit);
	table_set(line, index, text);
}

static void add_row(const struct sheet *sheet, const struct wattr_row *row)
{
	struct libscols_line *line = xcheck(scols_table_new_line(sheet->table, NULL));
	/* With no column for the whole path, it stands in for the first key that is missing. */
	const char *remainder = sheet->has_labels ? NULL : label_remainder(row);

	for (size_t i = 0; i < sheet->nr_columns; i++) {
		const struct column *column = &sheet->columns[i];
		char *text;

		if (column->kind < COLUMN_LABELS) {
			set_number(sheet, line, i, wattr_row_counter(row, column->counter));
			continue;
		}
		text = column->kind == COLUMN_LABELS ? label_row(sheet->selected, row) :
						       column_text(column, sheet->selected, row);
		table_set(line, i, !*text && remainder ? remainder : text);
		if (!*text)
			remainder = NULL;
		free(text);
	}
}

static void add_children(const struct sheet *sheet, const struct tree *parent,
			 struct libscols_line *parent_line)
{
	for (size_t n = 0; n < parent->nr_children; n++) {
		struct libscols_line *line =
			xcheck(scols_table_new_line(sheet->table, parent_line));
		const struct tree *node = parent->children[n];

		for (size_t i = 0; i < sheet->nr_columns; i++) {
			const struct column *column = &sheet->columns[i];

			if (column->kind == COLUMN_LABELS)
				table_set(line, i, node->frame);
			else if (column->kind == COLUMN_OWN)
				set_number(sheet, line, i, node->own[column->counter]);
			else
				set_number(sheet, line, i, node->total[column->counter]);
		}
		add_children(sheet, node, line);
	}
}

static void write_machine(const struct wattr_snapshot *selected, FILE *out)
{
	static const struct {
		enum wattr_figure figure;
		bool even_if_zero;
	} parts[] = {
		{ WATTR_FIGURE_TAGGED_NS, true }, { WATTR_FIGURE_UNTAGGED_NS, true },
		{ WATTR_FIGURE_IDLE_NS, true },	  { WATTR_FIGURE_HIDDEN_NS },
		{ WATTR_FIGURE_HELD_NS },	  { WATTR_FIGURE_OVERFLOW_NS },
	};
	uint64_t cpus = wattr_snapshot_figure(selected, WATTR_FIGURE_CPUS);
	char text[LABEL_SHORT_BYTES];

	fprintf(out, "\nOver %s", label_quantity(text, column_span_ns(selected), WATTR_UNIT_NS));
	if (cpus)
		fprintf(out, " on %" PRIu64 " CPU%s", cpus, cpus == 1 ? "" : "s");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t ns = wattr_snapshot_figure(selected, parts[i].figure);

		if (ns || parts[i].even_if_zero)
			fprintf(out, "%s %s %s", i ? "," : ":",
				wattr_figure_describe(parts[i].figure)->name,
				label_quantity(text, ns, WATTR_UNIT_NS));
	}
	putc('\n', out);
}

static void write_footer(const struct wattr_snapshot *selected, FILE *out)
{
	char *losses = label_losses(selected);

	if (wattr_snapshot_figure(selected, WATTR_FIGURE_CAPACITY_NS))
		write_machine(selected, out);
	if (losses)
		fprintf(out, "Limits were hit: %s\n", losses);
	free(losses);
}

void write_table(const struct view *view, const struct wattr_snapshot *selected, FILE *out)
{
	struct sheet sheet = { table_new(out, !view->no_headings), selected };

	sheet.columns = column_list(view, selected, &sheet.nr_columns);
	for (size_t i = 0; i < sheet.nr_columns; i++) {
		enum column_kind kind = sheet.columns[i].kind;
		int flags = kind < COLUMN_LABELS ? SCOLS_FL_RIGHT : 0;

		if (kind == COLUMN_LABELS && view->tree)
			flags = SCOLS_FL_TREE;
		sheet.has_labels |= kind == COLUMN_LABELS;
		table_add_column(sheet.table, sheet.columns[i].name, flags);
	}
	if (view->tree) {
		struct tree *tree = tree_new(view, selected);

		add_children(&sheet, tree, NULL);
		tree_free(tree);
	} else {
		for (size_t i = 0; i < wattr_snapshot_row_count(selected); i++)
			add_row(&sheet, wattr_snapshot_row(selected, i));
	}
	table_finish(sheet.table);
	free(sheet.columns);
	if (!view->no_headings)
		write_footer(selected, out);
}
