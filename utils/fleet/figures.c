// SPDX-License-Identifier: GPL-2.0-or-later
/* What the steps of a range say of their hosts, beside the rows. */
#include <stdlib.h>
#include <string.h>

#include "private.h"

/* Each step lists at most LOST_MAX_KEYS, and hosts' keys may differ. */
#define MAX_LOST_KEYS 4096

static void read_lost_keys(struct line *line, struct lost_labels *lost)
{
	static const char *keys[MAX_LOST_KEYS];
	size_t count = line_texts(line, keys, ARRAY_SIZE(keys));
	bool has_unlisted = false;

	for (size_t i = 0; i < count; i++) {
		if (strcmp(keys[i], SCHEMA_ANY_KEY))
			lost_add_any_value(lost_key(lost, keys[i]));
		else
			has_unlisted = true;
	}
	lost->unlisted_keys |= has_unlisted;
}

static void read_figures(struct line *line, void *context)
{
	struct span *span = context;
	int64_t from_ns = line_number(line), to_ns = line_number(line);

	span_widen(span, from_ns, to_ns);
	wattr_snapshot_set_figure(span->snapshot, WATTR_FIGURE_SLOW_CALLS, line_number(line));
	read_lost_keys(line, &span->lost);
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		span->energy[i] = line_number(line);
	for (size_t i = 0; i < nr_step_figures; i++)
		wattr_snapshot_set_figure(span->snapshot, step_figures[i], line_number(line));
}

void figures_read(struct fleet *fleet, const struct selection *selection, size_t range,
		  struct span *span)
{
	char *is_last;
	struct sql sql;
	FILE *out;

	if (!selection->sets[1 + 2 * range].count)
		return;
	is_last = xasprintf("step IN last%zu", range);
	out = selection_begin(selection, &sql);
	fputs("SELECT min(from_ns), max(to_ns), sum(nr_slow_calls), " LINE_TEXTS(
		      "groupUniqArrayArray(lost_keys)"),
	      out);
	for (int i = 0; i < NR_ENERGY_FIGURES; i++) {
		fputs(", ", out);
		ask_write_sum(out, span_energy_keys[i], NULL, true);
	}
	for (size_t i = 0; i < nr_step_figures; i++) {
		const struct wattr_quantity *figure = wattr_figure_describe(step_figures[i]);

		fputs(", ", out);
		ask_write_sum(out, figure->key, figure->is_level ? is_last : NULL, true);
	}
	fprintf(out,
		" FROM (SELECT * FROM wattr.steps WHERE %s AND step IN range%zu LIMIT 1 BY step) AS once",
		selection->condition, range);
	ask(fleet, &sql, read_figures, span);
	free(is_last);
}
