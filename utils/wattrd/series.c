// SPDX-License-Identifier: GPL-2.0-or-later
#include "series.h"

#include <stdlib.h>
#include <string.h>

#include "exposition.h"
#include "label.h"
#include "lookup.h"
#include "prom.h"

#define OTHER ",other=\"true\""

/* After the module's counters. */
enum {
	MEASURED_UJ = WATTR_NR_COUNTERS,
	ESTIMATED_UJ,
	NR_VALUES
};

const char *const series_energy_labels[2] = { ",energy_source=\"measured\"",
					      ",energy_source=\"estimated\"" };

struct series {
	char *labels;
	int64_t active_ns;
	wide_t values[NR_VALUES];
};

struct series_table {
	const struct settings *settings;
	struct wattr_query *query;
	struct series *all; /* the first takes what has no place of its own, and stays */
	size_t count;
	struct wattr_lookup by_labels; /* by their text, which alone tells Prometheus them apart */
	wide_t retired[NR_VALUES];
	bool used[NR_VALUES];
};

static struct series *add_series(struct series_table *table, const char *labels)
{
	struct series *series = &table->all[table->count];

	*series = (struct series){ xstrdup(labels) };
	span_check(wattr_lookup_add(&table->by_labels, wattr_lookup_digest(labels, strlen(labels)),
				    table->count++));
	return series;
}

struct series_table *series_new(const struct settings *settings)
{
	struct series_table *table = xcalloc(1, sizeof(*table));

	table->settings = settings;
	span_check(wattr_query_new(&table->query));
	free(settings_group(table->query, &settings->by));
	table->all = xcalloc(settings->max_series + 1, sizeof(*table->all));
	add_series(table, OTHER);
	for (int i = WATTR_CPU_NS; i <= WATTR_BLOCKED_NS; i++)
		table->used[i] = true;
	return table;
}

void series_free(struct series_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->all[i].labels);
	free(table->all);
	wattr_lookup_clear(&table->by_labels);
	wattr_query_free(table->query);
	free(table);
}

/* Their totals are kept apart: added to another series, they would look like new work. */
static void retire_idle(struct series_table *table, int64_t now_ns)
{
	size_t kept = 0;

	wattr_lookup_clear(&table->by_labels);
	for (size_t i = 0; i < table->count; i++) {
		struct series *series = &table->all[i];
		const char *labels = series->labels;

		if (i && now_ns - series->active_ns >= table->settings->series_idle_ns) {
			for (int value = 0; value < NR_VALUES; value++)
				table->retired[value] += series->values[value];
			free(series->labels);
			continue;
		}
		span_check(wattr_lookup_add(&table->by_labels,
					    wattr_lookup_digest(labels, strlen(labels)), kept));
		table->all[kept++] = *series;
	}
	table->count = kept;
}

static void write_labels(FILE *out, const struct config_list *keys,
			 const struct wattr_snapshot *groups, const struct wattr_row *row)
{
	for (size_t i = 0; i < keys->count; i++) {
		const char *key = keys->items[i], *value;
		char number[LABEL_SHORT_BYTES] = "";

		if (!strcmp(key, "uid") && wattr_row_uid(row) != WATTR_UID_ANY)
			snprintf(number, sizeof(number), "%u", wattr_row_uid(row));
		else if (!strcmp(key, "tag") && wattr_row_tag(row))
			label_number(number, wattr_row_tag(row));
		if (*number)
			value = number;
		else if (!strcmp(key, "host"))
			value = wattr_snapshot_host(groups);
		else
			value = wattr_snapshot_label(groups, wattr_row_tag(row), key);
		if (value && *value)
			exposition_label(out, key, value);
	}
	if (wattr_row_flags(row) & WATTR_ROW_OTHER)
		fputs(OTHER, out);
	putc('\0', out);
}

/* The labels of each group, one text after another.  The caller frees them. */
static char *all_labels(const struct config_list *keys, const struct wattr_snapshot *groups)
{
	const struct wattr_row *row;
	char *texts;
	size_t size;
	FILE *out = xcheck(open_memstream(&texts, &size));

	for (size_t i = 0; (row = wattr_snapshot_row(groups, i)); i++)
		write_labels(out, keys, groups, row);
	xclose_memstream(out);
	return texts;
}

static void add_values(struct series_table *table, struct series *series,
		       const struct wattr_row *row, int energy_counter, int energy_value)
{
	for (int i = 0; i <= WATTR_NR_COUNTERS; i++) {
		int value = i < WATTR_NR_COUNTERS ? i : energy_value;
		uint64_t more = wattr_row_counter(row, i < WATTR_NR_COUNTERS ? i : energy_counter);

		series->values[value] += more;
		table->used[value] |= more != 0;
	}
}

/* Adds the groups that have a series; or, if @newcomers, those that had none. */
static size_t add_groups(struct series_table *table, const struct span *groups, const char *labels,
			 bool *done, bool newcomers, int64_t now_ns)
{
	int energy_value = groups->energy[ENERGY_ESTIMATED_UJ] ? ESTIMATED_UJ : MEASURED_UJ;
	int energy_counter = wattr_counter_find("energy_uj");
	const struct wattr_row *row;
	size_t length, left = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(groups->snapshot, i));
	     i++, labels += length + 1) {
		size_t place;

		length = strlen(labels);
		if (done[i])
			continue;
		place = wattr_lookup_find(&table->by_labels, wattr_lookup_digest(labels, length));
		if (place == WATTR_NOWHERE && !newcomers) {
			left++;
			continue;
		}
		if (place == WATTR_NOWHERE)
			place = table->count > table->settings->max_series ?
					0 :
					add_series(table, labels) - table->all;
		add_values(table, &table->all[place], row, energy_counter, energy_value);
		table->all[place].active_ns = now_ns;
		done[i] = true;
	}
	return left;
}

void series_add(struct series_table *table, const struct span *interval, int64_t now_ns)
{
	struct span groups = *interval;
	size_t newcomers;
	char *labels;
	bool *done;

	for (size_t i = 0; i < table->count; i++)
		table->all[i].values[WATTR_MEMORY_BYTES] = 0;
	span_check(wattr_snapshot_rollup(interval->snapshot, table->query, &groups.snapshot));
	/* The dearest are the first to get a place. */
	wattr_snapshot_sort(groups.snapshot, WATTR_CPU_NS);
	labels = all_labels(&table->settings->by, groups.snapshot);
	done = xcalloc(wattr_snapshot_row_count(groups.snapshot) + 1, sizeof(*done));

	newcomers = add_groups(table, &groups, labels, done, false, now_ns);
	if (table->count - 1 + newcomers > table->settings->max_series)
		retire_idle(table, now_ns);
	add_groups(table, &groups, labels, done, true, now_ns);
	free(done);
	free(labels);
	span_free(&groups);
}

/* Values from @first to @last are one metric; only energy has two. */
static void write_family(const struct series_table *table, FILE *out, int counter, int first,
			 int last)
{
	const struct wattr_quantity *quantity = wattr_counter_describe(counter);
	char name[METRIC_BYTES];

	if (!table->used[first] && !table->used[last])
		return;
	prom_family(out, exposition_name(name, "", quantity),
		    quantity->is_level ? "gauge" : "counter", quantity->help);
	for (int value = first; value <= last; value++)
		for (size_t i = 0; table->used[value] && i < table->count; i++)
			exposition_sample(out, name, table->all[i].labels,
					  first < last ? series_energy_labels[value - first] : "",
					  table->all[i].values[value], quantity->unit);
	if (quantity->is_level)
		return;
	prom_family(out, exposition_name(name, "retired_", quantity), "counter",
		    "the last values of idle series that made room for others");
	for (int value = first; value <= last; value++)
		if (table->used[value])
			exposition_sample(out, name, "",
					  first < last ? series_energy_labels[value - first] : "",
					  table->retired[value], quantity->unit);
}

void series_write(const struct series_table *table, FILE *out)
{
	for (int i = 0; i < WATTR_NR_COUNTERS; i++)
		write_family(table, out, i, i, i);
	write_family(table, out, wattr_counter_find("energy_uj"), MEASURED_UJ, ESTIMATED_UJ);
	prom_single(out, "wattr_series", "gauge", "groups that have a series of their own",
		    table->count - 1);
	prom_single(out, "wattr_max_series", "gauge", "the limit of wattr_series",
		    table->settings->max_series);
}
