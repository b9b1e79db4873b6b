// SPDX-License-Identifier: GPL-2.0-or-later
#include "series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "duration.h"
#include "histogram.h"
#include "label.h"
#include "lookup.h"
#include "naming.h"

/* The series for groups past the limit, and its labels as prom_add_label() writes them. */
#define OTHER_SERIES 0
#define OTHER_LABELS "{other=\"true\""

/* A group's load is its CPU time and run-queue wait, which decays with this time constant. */
#define DECAY_NS (5 * NS_PER_MINUTE)
/* A group needs this many times another's load to take its series, so that they do not flap. */
#define TAKEOVER_FACTOR 2
/* How many groups' loads are tracked for each series. */
#define GROUPS_FOR_SERIES 4

/* It is no counter of a row, but a sum of causes. */
#define CPU_MAX WATTR_MAX_COUNTERS

static const struct wattr_quantity cpu_max = {
	"cpu_max_ns",
	.help = "the part of the wait for a CPU in which the cgroup's cpu.max held it back",
	.unit = WATTR_UNIT_NS
};

/* One of the values that each series has.  A counter has one, and energy one for each source. */
struct value_kind {
	unsigned int counter;
	const struct wattr_quantity *quantity;
	bool is_energy, is_estimated;
	bool exported; /* from the start, or since some series had a value */
	int64_t exported_ns;
	prom_total_t retired;
};

struct group {
	char *labels; /* for prom_add_saved_labels() */
	uint64_t key; /* of the labels */
	double load_ns;
	int64_t active_ns;
	int64_t exported_ns;
	prom_total_t *values;	     /* its series, one for each kind; NULL while it has none */
	struct histogram *histogram; /* NULL until its series has had a timed call */
	int64_t timed_ns;	     /* when that was */
};

struct series_table {
	struct series_options options;
	struct wattr_query *query;
	/* OTHER_SERIES, then the groups that have a series, and then those that have none. */
	struct group *groups;
	size_t nr_groups;
	int64_t added_ns;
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

static uint64_t key_of(const char *labels)
{
	return wattr_lookup_digest(labels, strlen(labels));
}

static struct group *get_group(struct series_table *table, uint64_t key, const char *labels)
{
	size_t position = wattr_lookup_find(&table->by_labels, key);

	if (position != WATTR_NOWHERE)
		return &table->groups[position];
	span_check(wattr_lookup_add(&table->by_labels, key, table->nr_groups));
	*XAPPEND(table->groups, table->nr_groups) = (struct group){ xstrdup(labels), key };
	return &table->groups[table->nr_groups - 1];
}

static size_t series_count(const struct series_table *table)
{
	return MIN(table->nr_groups - 1, table->options.max_series);
}

struct series_table *series_new(struct series_options options)
{
	struct series_table *table = xcalloc(1, sizeof(*table));

	table->options = options;
	span_check(wattr_query_new(&table->query));
	free(settings_group(table->query, options.by));
	if (!options.whole_host)
		wattr_query_tagged_only(table->query);
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		add_value_kinds(table, counter);
	if (options.whole_host)
		*XAPPEND(table->kinds, table->nr_kinds) = (struct value_kind){ CPU_MAX, &cpu_max };
	get_group(table, key_of(OTHER_LABELS), OTHER_LABELS)->values =
		xcalloc(table->nr_kinds, sizeof(prom_total_t));
	return table;
}

void series_free(struct series_table *table)
{
	for (size_t i = 0; i < table->nr_groups; i++) {
		free(table->groups[i].labels);
		free(table->groups[i].values);
		free(table->groups[i].histogram);
	}
	free(table->kinds);
	free(table->groups);
	wattr_lookup_clear(&table->by_labels);
	wattr_query_free(table->query);
	free(table);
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

static void add_value(struct series_table *table, prom_total_t *values, size_t k, uint64_t more)
{
	struct value_kind *kind = &table->kinds[k];

	values[k] += more;
	if (!kind->exported)
		kind->exported_ns = table->added_ns;
	kind->exported = true;
}

static void add_values(struct series_table *table, prom_total_t *values,
		       const struct wattr_row *row, bool energy_is_estimated)
{
	for (size_t k = 0; k < table->nr_kinds; k++) {
		struct value_kind *kind = &table->kinds[k];
		uint64_t more = wattr_row_counter(row, kind->counter);

		if (more && (!kind->is_energy || kind->is_estimated == energy_is_estimated))
			add_value(table, values, k, more);
	}
}

static struct group *find_series(struct series_table *table, uint64_t key)
{
	size_t position = wattr_lookup_find(&table->by_labels, key);

	return &table->groups[position > series_count(table) ? OTHER_SERIES : position];
}

/* The victims become rows for a moment, so that they are grouped as the others are. */
static void add_cpu_max(struct series_table *table, const struct wattr_snapshot *interval)
{
	struct span victims = span_new(wattr_snapshot_host(interval));
	const struct wattr_cause_info *info;
	struct wattr_snapshot *groups;
	const struct wattr_row *row;
	char *texts, *labels;

	for (size_t i = 0; (info = wattr_snapshot_cause(interval, i)); i++) {
		if (info->cause != WATTR_WAIT_CPU_MAX)
			continue;
		span_copy_path(&victims, interval, info->victim.tag);
		span_check(wattr_snapshot_add_work(victims.snapshot, &info->victim, &info->ns, 1));
	}
	span_check(wattr_snapshot_rollup(victims.snapshot, table->query, &groups));
	texts = all_labels(table->options.by, groups);
	labels = texts;
	for (size_t i = 0; (row = wattr_snapshot_row(groups, i)); i++, labels += strlen(labels) + 1)
		add_value(table, find_series(table, key_of(labels))->values, table->nr_kinds - 1,
			  wattr_row_counter(row, 0));
	free(texts);
	wattr_snapshot_free(groups);
	span_free(&victims);
}

static void add_latency(const struct series_table *table, struct group *group,
			struct wattr_latency latency)
{
	if (!latency.count)
		return;
	if (!group->histogram) {
		group->histogram = xcalloc(1, sizeof(*group->histogram));
		group->timed_ns = table->added_ns;
	}
	histogram_add(group->histogram, latency);
}

/* A gauge has the value of the latest interval, or 0 if its group was not in that. */
static void clear_levels(struct series_table *table)
{
	for (size_t k = 0; k < table->nr_kinds; k++)
		for (size_t i = 0; table->kinds[k].quantity->is_level && i <= series_count(table);
		     i++)
			table->groups[i].values[k] = 0;
}

static void fade_loads(struct series_table *table, int64_t now_ns)
{
	double factor = exp((double)(table->added_ns - now_ns) / DECAY_NS);

	for (struct group *group = table->groups; group < table->groups + table->nr_groups;
	     group++) {
		group->load_ns *= factor;
		if (now_ns - group->active_ns >= table->options.idle_ns)
			group->load_ns = 0;
	}
}

/* Rows with the same Prometheus labels are one group.  @keys receives each row's group. */
static void add_loads(struct series_table *table, const struct wattr_snapshot *rows, uint64_t *keys)
{
	char *texts = all_labels(table->options.by, rows);
	const char *labels = texts;
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(rows, i)); i++, labels += strlen(labels) + 1) {
		struct group *group;

		keys[i] = key_of(labels);
		group = get_group(table, keys[i], labels);
		/* The 1 ranks a group that only sleeps above one that has gone. */
		group->load_ns += 1 + (double)wattr_row_counter(row, WATTR_CPU_NS) +
				  (double)wattr_row_counter(row, WATTR_RUNQUEUE_NS);
		group->active_ns = table->added_ns;
	}
	free(texts);
}

static int busiest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	double a_ns = a->load_ns * (a->values ? TAKEOVER_FACTOR : 1);
	double b_ns = b->load_ns * (b->values ? TAKEOVER_FACTOR : 1);

	if (a_ns != b_ns)
		return a_ns > b_ns ? -1 : 1;
	return !a->values - !b->values ?: strcmp(a->labels, b->labels);
}

/* Its totals go to a metric of their own, since in another series they would look like new work. */
static void retire_series(struct series_table *table, struct group *group)
{
	for (size_t k = 0; k < table->nr_kinds; k++)
		table->kinds[k].retired += group->values[k];
	free(group->values);
	group->values = NULL;
	free(group->histogram);
	group->histogram = NULL;
}

/* Sorts the groups that get a series to the front, and drops the least busy of the others. */
static void rank_groups(struct series_table *table)
{
	size_t count = table->nr_groups, max_series = table->options.max_series;

	qsort(table->groups + 1, count - 1, sizeof(*table->groups), busiest_first);
	table->nr_groups = MIN(count, 1 + GROUPS_FOR_SERIES * max_series);
	wattr_lookup_clear(&table->by_labels);
	for (size_t i = 0; i < count; i++) {
		struct group *group = &table->groups[i];

		if (i > max_series && group->values)
			retire_series(table, group);
		if (i < table->nr_groups)
			span_check(wattr_lookup_add(&table->by_labels, group->key, i));
		else
			free(group->labels);
	}
}

static void start_new_series(struct series_table *table)
{
	for (size_t i = 0; i <= series_count(table); i++) {
		struct group *group = &table->groups[i];

		if (group->values)
			continue;
		group->values = xcalloc(table->nr_kinds, sizeof(*group->values));
		group->exported_ns = table->added_ns;
	}
}

void series_add(struct series_table *table, const struct span *interval, int64_t now_ns)
{
	struct wattr_snapshot *rows;
	const struct wattr_row *row;
	uint64_t *keys;

	clear_levels(table);
	fade_loads(table, now_ns);
	table->added_ns = now_ns;
	span_check(wattr_snapshot_rollup(interval->snapshot, table->query, &rows));
	keys = xcalloc(wattr_snapshot_row_count(rows) + 1, sizeof(*keys));
	add_loads(table, rows, keys);
	if (table->nr_groups - 1 > table->options.max_series)
		rank_groups(table);
	start_new_series(table);

	for (size_t i = 0; (row = wattr_snapshot_row(rows, i)); i++) {
		struct group *group = find_series(table, keys[i]);

		add_values(table, group->values, row, interval->energy[ENERGY_ESTIMATED_UJ] != 0);
		add_latency(table, group, wattr_row_latency(row));
	}
	if (table->options.whole_host)
		add_cpu_max(table, interval->snapshot);
	free(keys);
	wattr_snapshot_free(rows);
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
			 bool retired, int64_t seen_ns)
{
	const struct wattr_quantity *quantity = wattr_counter_describe(counter) ?: &cpu_max;
	const char *help = retired ? "the last values of series that made room for busier ones" :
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
		for (size_t i = 0; !retired && i <= series_count(table); i++) {
			const struct group *group = &table->groups[i];
			bool is_new = MAX(group->exported_ns, kind->exported_ns) > seen_ns;

			write_sample(out, name, group->labels, kind,
				     is_new && !quantity->is_level ? 0 : group->values[k]);
		}
	}
}

static void write_histograms(const struct series_table *table, FILE *out, int64_t seen_ns)
{
	static const struct histogram empty;
	char name[METRIC_BYTES];
	bool begun = false;

	snprintf(name, sizeof(name), "wattr_%scall_duration_seconds", table->options.part);
	for (size_t i = 0; i <= series_count(table); i++) {
		const struct group *group = &table->groups[i];

		if (!group->histogram)
			continue;
		if (!begun)
			prom_family(out, name, "histogram", "how long timed calls took");
		begun = true;
		histogram_write(group->timed_ns > seen_ns ? &empty : group->histogram, out, name,
				group->labels);
	}
}

void series_write(const struct series_table *table, FILE *out, int64_t seen_ns)
{
	char count[METRIC_BYTES], limit[METRIC_BYTES];

	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++) {
		write_family(table, out, counter, false, seen_ns);
		if (!wattr_counter_describe(counter)->is_level)
			write_family(table, out, counter, true, seen_ns);
	}
	write_family(table, out, CPU_MAX, false, seen_ns);
	write_family(table, out, CPU_MAX, true, seen_ns);
	write_histograms(table, out, seen_ns);
	snprintf(count, sizeof(count), "wattr_%sseries", table->options.part);
	snprintf(limit, sizeof(limit), "wattr_max_%sseries", table->options.part);
	prom_single(out, count, "gauge", "groups that have a series of their own",
		    series_count(table));
	prom_single(out, limit, "gauge", "the most groups that can have a series of their own",
		    table->options.max_series);
}
