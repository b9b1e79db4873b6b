// SPDX-License-Identifier: GPL-2.0-or-later
#include "series.h"

#include <stdlib.h>
#include <string.h>

#include "label.h"
#include "lookup.h"
#include "naming.h"

/* The series for groups past the limit, and its labels as prom_add_label() writes them. */
#define OTHER_SERIES 0
#define OTHER_LABELS "{other=\"true\""

/* One of the values that each series has.  A counter has one, and energy one for each source. */
struct value_kind {
	unsigned int counter;
	const struct wattr_quantity *quantity;
	bool is_energy, is_estimated;
	bool exported; /* from the start, or since some series had a value */
	prom_total_t retired;
};

struct series {
	char *labels; /* for prom_add_saved_labels() */
	int64_t active_ns;
	prom_total_t *values; /* one for each kind */
};

struct series_table {
	struct series_options options;
	struct wattr_query *query;
	struct series *all;
	size_t count;
	/* By their text, which is how Prometheus tells series apart. */
	struct wattr_lookup by_labels;
	struct value_kind *kinds;
	size_t nr_kinds;
};

static void add_value_kinds(struct series_table *table, unsigned int counter)
{
	struct value_kind kind = { counter, wattr_counter_describe(counter) };

	kind.is_energy = kind.quantity->unit == WATTR_UNIT_UJ;
	kind.exported = wattr_counter_flags(counter) & WATTR_COUNTER_SHOWN_ALWAYS;
	*XAPPEND(table->kinds, table->nr_kinds) = kind;
	if (kind.is_energy) {
		kind.is_estimated = true;
		*XAPPEND(table->kinds, table->nr_kinds) = kind;
	}
}

static struct series *add_series(struct series_table *table, const char *labels)
{
	struct series *series = &table->all[table->count];

	*series = (struct series){ xstrdup(labels) };
	series->values = xcalloc(table->nr_kinds, sizeof(*series->values));
	span_check(wattr_lookup_add(&table->by_labels, wattr_lookup_digest(labels, strlen(labels)),
				    table->count++));
	return series;
}

struct series_table *series_new(struct series_options options)
{
	struct series_table *table = xcalloc(1, sizeof(*table));

	table->options = options;
	span_check(wattr_query_new(&table->query));
	free(settings_group(table->query, options.by));
	if (!options.whole_host)
		wattr_query_tagged_only(table->query);
	table->all = xcalloc(options.max_series + 1, sizeof(*table->all));
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		add_value_kinds(table, counter);
	add_series(table, OTHER_LABELS);
	return table;
}

void series_free(struct series_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		free(table->all[i].labels);
		free(table->all[i].values);
	}
	free(table->kinds);
	free(table->all);
	wattr_lookup_clear(&table->by_labels);
	wattr_query_free(table->query);
	free(table);
}

/*
 * Frees idle series.  Their totals are kept apart, since in another series they would
 * look like new work.
 */
static void retire_idle(struct series_table *table, int64_t now_ns)
{
	size_t kept = 0;

	wattr_lookup_clear(&table->by_labels);
	for (size_t i = 0; i < table->count; i++) {
		struct series *series = &table->all[i];
		const char *labels = series->labels;

		if (i != OTHER_SERIES && now_ns - series->active_ns >= table->options.idle_ns) {
			for (size_t k = 0; k < table->nr_kinds; k++)
				table->kinds[k].retired += series->values[k];
			free(series->values);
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
	struct prom_line line = prom_begin(out, "");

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
			value = wattr_snapshot_work_label(groups, wattr_row_work(row), key);
		if (value && *value)
			naming_add_label(&line, key, value);
	}
	if (wattr_row_flags(row) & WATTR_ROW_OTHER)
		prom_add_label(&line, "other", "true");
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
		       const struct wattr_row *row, bool energy_is_estimated)
{
	for (size_t k = 0; k < table->nr_kinds; k++) {
		struct value_kind *kind = &table->kinds[k];
		uint64_t more = wattr_row_counter(row, kind->counter);

		if (!more || (kind->is_energy && kind->is_estimated != energy_is_estimated))
			continue;
		series->values[k] += more;
		kind->exported = true;
	}
}

/* A level is what the latest interval says, and 0 for a group that is not in it. */
static void clear_levels(struct series_table *table)
{
	for (size_t k = 0; k < table->nr_kinds; k++)
		for (size_t i = 0; table->kinds[k].quantity->is_level && i < table->count; i++)
			table->all[i].values[k] = 0;
}

/* Adds the groups that have a series; or, if @newcomers, those that had none. */
static size_t add_groups(struct series_table *table, const struct span *groups, const char *labels,
			 bool *done, bool newcomers, int64_t now_ns)
{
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
		if (place == WATTR_NOWHERE && table->count > table->options.max_series)
			place = OTHER_SERIES;
		else if (place == WATTR_NOWHERE)
			place = add_series(table, labels) - table->all;
		add_values(table, &table->all[place], row,
			   groups->energy[ENERGY_ESTIMATED_UJ] != 0);
		table->all[place].active_ns = now_ns;
		done[i] = true;
	}
	return left;
}

void series_add(struct series_table *table, const struct span *interval, int64_t now_ns)
{
	struct span groups = {};
	size_t newcomers;
	char *labels;
	bool *done;

	clear_levels(table);
	memcpy(groups.energy, interval->energy, sizeof(groups.energy));
	span_check(wattr_snapshot_rollup(interval->snapshot, table->query, &groups.snapshot));
	/* The busiest are the first to get a place. */
	wattr_snapshot_sort(groups.snapshot, WATTR_CPU_NS);
	labels = all_labels(table->options.by, groups.snapshot);
	done = xcalloc(wattr_snapshot_row_count(groups.snapshot) + 1, sizeof(*done));

	newcomers = add_groups(table, &groups, labels, done, false, now_ns);
	if (table->count - 1 + newcomers > table->options.max_series)
		retire_idle(table, now_ns);
	add_groups(table, &groups, labels, done, true, now_ns);
	free(done);
	free(labels);
	span_free(&groups);
}

static void write_sample(FILE *out, const char *name, const char *labels,
			 const struct value_kind *kind, prom_total_t value)
{
	struct prom_line line = prom_begin(out, name);

	prom_add_saved_labels(&line, labels);
	if (kind->is_energy)
		prom_add_label(&line, "energy_source", naming_energy_source(kind->is_estimated));
	naming_end_sample(&line, value, kind->quantity->unit);
}

/* One metric: the counter's value in each series or, with @retired, in those that are gone. */
static void write_family(const struct series_table *table, FILE *out, unsigned int counter,
			 bool retired)
{
	const struct wattr_quantity *quantity = wattr_counter_describe(counter);
	const char *help = retired ? "the last values of idle series that made room for others" :
				     quantity->help;
	char name[METRIC_BYTES], part[METRIC_BYTES];
	bool begun = false;

	snprintf(part, sizeof(part), "%s%s", table->options.part, retired ? "retired_" : "");
	for (size_t k = 0; k < table->nr_kinds; k++) {
		const struct value_kind *kind = &table->kinds[k];

		if (kind->counter != counter || !kind->exported)
			continue;
		if (!begun)
			naming_begin_family(out, name, part, quantity, help);
		begun = true;
		if (retired)
			write_sample(out, name, "", kind, kind->retired);
		for (size_t i = 0; !retired && i < table->count; i++)
			write_sample(out, name, table->all[i].labels, kind,
				     table->all[i].values[k]);
	}
}

void series_write(const struct series_table *table, FILE *out)
{
	char count[METRIC_BYTES], limit[METRIC_BYTES];

	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++) {
		write_family(table, out, counter, false);
		if (!wattr_counter_describe(counter)->is_level)
			write_family(table, out, counter, true);
	}
	snprintf(count, sizeof(count), "wattr_%sseries", table->options.part);
	snprintf(limit, sizeof(limit), "wattr_max_%sseries", table->options.part);
	prom_single(out, count, "gauge", "groups that have a series of their own",
		    table->count - 1);
	prom_single(out, limit, "gauge", "the most groups that can have a series of their own",
		    table->options.max_series);
}
