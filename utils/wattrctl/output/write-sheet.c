// SPDX-License-Identifier: GPL-2.0-or-later
/* A view's rows, or its tree, as a table or as CSV. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "column.h"
#include "label.h"
#include "sheet.h"
#include "too-large.h"
#include "tree.h"
#include "writer.h"

struct printer {
	struct sheet sheet;
	const struct wattr_snapshot *selected;
	const struct view *view;
	struct column *columns;
	size_t nr_columns;
	bool has_labels_column;
	bool shortens_units;
	/* One for each column, for the line that is being made. */
	struct cell *cells;
	char **texts;
};

/* Takes @text over, until the column's next text. */
static const char *keep_text(struct printer *printer, size_t index, char *text)
{
	free(printer->texts[index]);
	printer->texts[index] = text;
	return text;
}

static void add_field(struct printer *printer, size_t index, bool tree)
{
	static const struct view no_grouping;
	const struct column *column = &printer->columns[index];
	const struct wattr_quantity *counter = wattr_counter_describe(column->counter);
	struct field field = { column->name, column->name, FIELD_TEXT, .unit = counter->unit };

	if (column->kind == COLUMN_PERCENT)
		field.kind = FIELD_PERCENT;
	else if (column_is_number(column))
		field.kind = FIELD_QUANTITY;
	else if (column->kind == COLUMN_LABELS && tree)
		field.kind = FIELD_TREE;

	if (column->kind == COLUMN_PARTIAL)
		field.kind = FIELD_FLAG;
	if (column->kind == COLUMN_COUNTER)
		field.key = counter->key;
	if (column->kind == COLUMN_PERCENTILE)
		field.key = column->percentile->quantity.key;
	if (column->kind == COLUMN_PER_CALL)
		field.key = "cpu_per_call_ns";
	/* A label called "units" must not be mistaken for the counter. */
	if (column->kind == COLUMN_KEY &&
	    column_find(&no_grouping, column->name).kind != COLUMN_KEY)
		field.key = keep_text(printer, index, xasprintf("label_%s", column->name));
	printer->has_labels_column |= column->kind == COLUMN_LABELS;
	sheet_add_field(&printer->sheet, field);
}

/* A table says it in words. */
static bool can_show_too_large(const struct printer *printer, const struct column *column)
{
	if (column->kind == COLUMN_PERCENT || column->kind == COLUMN_PER_CALL)
		return false;
	return printer->sheet.format == FORMAT_TABLE;
}

static struct cell number_cell(struct printer *printer, size_t index, uint64_t value,
			       uint64_t calls)
{
	char text[LABEL_SHORT_BYTES];
	uint64_t span_ns;

	if (value == TOO_LARGE && !can_show_too_large(printer, &printer->columns[index]))
		return (struct cell){ .missing = true };
	if (printer->columns[index].kind == COLUMN_PER_CALL)
		return (struct cell){ .number = calls ? value / calls : 0,
				      .missing = !calls || calls == TOO_LARGE };
	if (printer->columns[index].kind != COLUMN_PERCENT)
		return (struct cell){ .number = value };
	span_ns = column_span_ns(printer->selected);
	label_percent(text, value, span_ns);
	return (struct cell){ keep_text(printer, index, xstrdup(text)), .missing = !span_ns };
}

static struct cell percentile_cell(uint64_t ns)
{
	return (struct cell){ .number = ns, .missing = !ns };
}

/* A container's unit holds the 64 digits of its id, which would push the labels off the screen. */
static char *shorten_unit(char *unit, const char *container)
{
	const char *id = container ? strstr(unit, container) : NULL;
	char *shorter;

	if (!id)
		return unit;
	shorter = xasprintf("%.*s...", (int)(id - unit), unit);
	free(unit);
	return shorter;
}

static char *table_text(const struct printer *printer, const struct column *column,
			const struct wattr_row *row)
{
	char *text;

	if (column->kind == COLUMN_LABELS)
		return label_row(printer->selected, row);
	if (column->kind == COLUMN_LABEL_TEXT && !printer->view->nr_columns)
		return label_shorten_text(label_text(printer->selected, wattr_row_tag(row)) ?: "");
	text = column_text(column, printer->selected, row);
	if (printer->shortens_units && column->kind == COLUMN_KEY && !strcmp(column->name, "unit"))
		return shorten_unit(text, label_from_cgroup(printer->selected, row, "container"));
	return text;
}

/* What a table without the whole path says in the first empty cell of a row, or NULL. */
static const char *explain_empty_cell(const struct column *column, const struct wattr_row *row)
{
	if (column->kind == COLUMN_LABEL_TEXT)
		return NULL;
	if (wattr_row_flags(row) & WATTR_ROW_OTHER)
		return label_remainder(row);
	/* A program may have a label "pod" too, so without one the two kinds of work stay apart. */
	if (wattr_row_flags(row) & WATTR_ROW_UNTAGGED &&
	    (!view_is_cgroup_key(column->name) || view_is_name_key(column->name)))
		return "(untagged)";
	return NULL;
}

static void add_row(struct printer *printer, const struct wattr_row *row)
{
	const struct wattr_snapshot *selected = printer->selected;
	bool table = printer->sheet.format == FORMAT_TABLE;
	bool may_explain = table && !printer->has_labels_column;

	for (size_t i = 0; i < printer->nr_columns; i++) {
		const struct column *column = &printer->columns[i];
		struct cell *cell = &printer->cells[i];

		if (column->percentile) {
			*cell = percentile_cell(percentile_of(column->percentile, row));
			continue;
		}
		if (column_is_number(column)) {
			*cell = number_cell(printer, i, wattr_row_counter(row, column->counter),
					    wattr_row_counter(row, WATTR_CALLS));
			if (table)
				cell->missing |= !column_is_counted(selected, row, column->counter);
			else
				cell->missing |=
					!column_is_measured(selected, row, column->counter);
			continue;
		}
		if (column->kind == COLUMN_PARTIAL) {
			cell->number = view_is_partial(printer->view, selected, row);
			continue;
		}
		if (table)
			cell->text = keep_text(printer, i, table_text(printer, column, row));
		else
			cell->text = keep_text(printer, i, column_text(column, selected, row));
		if (may_explain && !*cell->text && explain_empty_cell(column, row)) {
			cell->text = explain_empty_cell(column, row);
			may_explain = false;
		}
	}
	sheet_add_line(&printer->sheet, printer->cells, NULL);
}

static struct cell tree_cell(struct printer *printer, size_t index, const struct tree *node)
{
	const struct column *column = &printer->columns[index];
	const uint64_t *counters = column->kind == COLUMN_OWN ? node->own : node->total;
	struct cell cell;

	if (column->percentile)
		return percentile_cell(tree_percentile(node, column->percentile->percent));
	if (!column_is_number(column))
		return (struct cell){ .text = node->frame };
	cell = number_cell(printer, index, counters[column->counter], counters[WATTR_CALLS]);
	if (!counters[column->counter])
		cell.missing |= !wattr_snapshot_measures(printer->selected, node->row_flags,
							 column->counter);
	return cell;
}

static void add_children(struct printer *printer, const struct tree *parent,
			 struct libscols_line *parent_line)
{
	for (size_t n = 0; n < parent->nr_children; n++) {
		for (size_t i = 0; i < printer->nr_columns; i++)
			printer->cells[i] = tree_cell(printer, i, parent->children[n]);
		add_children(printer, parent->children[n],
			     sheet_add_line(&printer->sheet, printer->cells, parent_line));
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
				too_large_quantity(text, ns, WATTR_UNIT_NS));
	}
	putc('\n', out);
}

static void write_untagged(const struct wattr_snapshot *selected, FILE *out)
{
	uint64_t seen_ns = wattr_snapshot_figure(selected, WATTR_FIGURE_COMMANDS_NS);
	uint64_t hidden_ns = wattr_snapshot_figure(selected, WATTR_FIGURE_HIDDEN_COMMANDS_NS);
	char text[LABEL_SHORT_BYTES];

	if (!seen_ns && !hidden_ns)
		return;
	fprintf(out, "Of the untagged time: commands %s",
		too_large_quantity(text, seen_ns, WATTR_UNIT_NS));
	if (hidden_ns)
		fprintf(out, ", other users' commands %s",
			too_large_quantity(text, hidden_ns, WATTR_UNIT_NS));
	fprintf(out, ", unattributed %s\n",
		too_large_quantity(text, column_unattributed_ns(selected), WATTR_UNIT_NS));
}

static void write_footer(const struct wattr_snapshot *selected, FILE *out)
{
	char *losses = label_losses(selected);

	if (wattr_snapshot_figure(selected, WATTR_FIGURE_CAPACITY_NS))
		write_machine(selected, out);
	write_untagged(selected, out);
	if (losses)
		fprintf(out, "Limits were hit: %s\n", losses);
	free(losses);
}

void write_sheet(const struct view *view, const struct wattr_snapshot *selected, FILE *out)
{
	struct printer printer = { { out, view->format, !view->no_headings }, selected, view };

	printer.shortens_units = !view->nr_by && !view->nr_columns;
	printer.columns = column_list(view, selected, &printer.nr_columns);
	printer.cells = xcalloc(printer.nr_columns, sizeof(*printer.cells));
	printer.texts = xcalloc(printer.nr_columns, sizeof(*printer.texts));
	for (size_t i = 0; i < printer.nr_columns; i++)
		add_field(&printer, i, view->tree);

	sheet_begin(&printer.sheet);
	if (view->tree) {
		struct tree *tree = view_tree(view, selected);

		add_children(&printer, tree, NULL);
		tree_free(tree);
	} else {
		for (size_t i = 0; i < wattr_snapshot_row_count(selected); i++)
			add_row(&printer, wattr_snapshot_row(selected, i));
	}
	sheet_end(&printer.sheet);
	if (view->format == FORMAT_TABLE && !view->no_headings)
		write_footer(selected, out);

	for (size_t i = 0; i < printer.nr_columns; i++)
		free(printer.texts[i]);
	free(printer.texts);
	free(printer.cells);
	free(printer.columns);
}
