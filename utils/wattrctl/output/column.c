// SPDX-License-Identifier: GPL-2.0-or-later
#include "column.h"

#include <inttypes.h>
#include <string.h>

#include "alloc.h"
#include "label.h"
#include "timestamp.h"
#include "too-large.h"

/* All but the counters, which the library lists. */
static const struct column columns[] = {
	{ "cpu%", COLUMN_PERCENT, WATTR_CPU_NS, "CPU time, in percent of one CPU" },
	{ "wait%", COLUMN_PERCENT, WATTR_RUNQUEUE_NS, "waiting time, likewise" },
	{ "cpu/call", COLUMN_PER_CALL, WATTR_CPU_NS, "CPU time for each call" },
	{ "total", COLUMN_COUNTER, WATTR_CPU_NS, "in a tree: CPU time, children included" },
	{ "own", COLUMN_OWN, WATTR_CPU_NS, "in a tree: CPU time without the children's" },
	{ "labels", COLUMN_LABELS, 0, "the whole path" },
	{ "label-text", COLUMN_LABEL_TEXT, 0, "what describes the row's label, such as its SQL" },
	{ "host", COLUMN_HOST, 0, "the host's name" },
	{ "uid", COLUMN_UID, 0, "the owner's number" },
	{ "owner", COLUMN_OWNER, 0, "the owner's name" },
	{ "tag", COLUMN_TAG, 0, "the tag's number" },
	{ "birth", COLUMN_BIRTH, 0, "the row's serial number, in CSV" },
	{ "other", COLUMN_OTHER, 0, "true for the time of evicted children" },
	{ "rest", COLUMN_REST, 0, "true for the sum of what --top left out" },
	{ "partial", COLUMN_PARTIAL, 0, "true if some of the group's time may be in an other row" },
	{ "untagged", COLUMN_UNTAGGED, 0, "true for work under no tag" },
	{ "from", COLUMN_FROM, 0, "the start of the span" },
	{ "to", COLUMN_TO, 0, "the end of the span" },
};

static struct column counter_column(unsigned int counter)
{
	const struct wattr_quantity *quantity = wattr_counter_describe(counter);

	return (struct column){ quantity->name, COLUMN_COUNTER, counter, quantity->help };
}

static struct column percentile_column(const struct percentile *percentile)
{
	return (struct column){ percentile->quantity.name, COLUMN_PERCENTILE, WATTR_CPU_NS,
				percentile->quantity.help, percentile };
}

static struct column named_column(const char *name)
{
	int counter = wattr_counter_find(name);

	if (counter >= 0)
		return counter_column(counter);
	if (percentile_find(name))
		return percentile_column(percentile_find(name));
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (!strcasecmp(name, columns[i].name))
			return columns[i];
	return (struct column){ name, COLUMN_KEY };
}

struct column column_find(const struct view *view, const char *name)
{
	struct column column = named_column(name);

	if (column.kind != COLUMN_HOST && column.kind != COLUMN_UID && column.kind != COLUMN_TAG &&
	    column.kind != COLUMN_LABEL_TEXT && view_groups_by(view, name))
		return (struct column){ name, COLUMN_KEY };
	return column;
}

struct list {
	struct column *at;
	size_t count;
};

static void add_column(struct list *list, struct column column)
{
	*XAPPEND(list->at, list->count) = column;
}

static void add_keys(struct list *list, const struct view *view)
{
	for (size_t i = 0; i < view->nr_by; i++)
		add_column(list, column_find(view, view->by[i]));
	if (!view->nr_by || view_groups_by(view, "tag"))
		add_column(list, named_column("labels"));
}

static void add_chosen(struct list *list, const struct view *view)
{
	for (size_t i = 0; i < view->nr_columns; i++)
		add_column(list, column_find(view, view->columns[i]));
}

bool column_in_use(const struct wattr_snapshot *snapshot, unsigned int counter)
{
	unsigned int flags = wattr_counter_flags(counter);

	if (flags & WATTR_COUNTER_SHOWN_ALWAYS)
		return true;
	return flags & WATTR_COUNTER_SHOWN_IF_USED && wattr_snapshot_total(snapshot, counter);
}

bool column_is_exported(const struct wattr_snapshot *snapshot, unsigned int counter)
{
	return wattr_counter_flags(counter) & WATTR_COUNTER_FROM_MODULE ||
	       wattr_snapshot_total(snapshot, counter);
}

bool column_is_measured(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
			unsigned int counter)
{
	return wattr_row_counter(row, counter) ||
	       wattr_snapshot_measures(snapshot, wattr_row_flags(row), counter);
}

bool column_is_counted(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
		       unsigned int counter)
{
	/* Only an application can count these. */
	if (wattr_row_flags(row) & WATTR_ROW_UNTAGGED &&
	    (counter == WATTR_SETS || counter == WATTR_CALLS || counter == WATTR_UNITS ||
	     counter == WATTR_THROTTLED_NS || counter == WATTR_MEMORY_BYTES ||
	     counter == WATTR_ENERGY_UJ))
		return wattr_row_counter(row, counter);
	return column_is_measured(snapshot, row, counter);
}

bool column_is_chosen(const struct view *view, const char *name)
{
	for (size_t i = 0; i < view->nr_columns; i++)
		if (!strcmp(view->columns[i], name))
			return true;
	return false;
}

/* The CSV of watch has them always, since its columns cannot change once calls appear. */
static void add_percentiles(struct list *list, const struct view *view,
			    const struct wattr_snapshot *selected)
{
	bool is_live_series = view->format == FORMAT_CSV && view->repeated && !view->columns_from;

	if (!is_live_series && !view_sort_percentile(view) && !percentiles_in_use(selected))
		return;
	for (int i = 0; i < NR_PERCENTILES; i++)
		if (!column_is_chosen(view, percentiles[i].quantity.name) &&
		    !column_is_chosen(view, percentiles[i].quantity.key))
			add_column(list, percentile_column(&percentiles[i]));
}

static void add_partial(struct list *list, const struct view *view)
{
	if (view->is_partial && !column_is_chosen(view, "partial"))
		add_column(list, named_column("partial"));
}

/* A key gets a column if a row has it from its cgroup.  A row's own label is in its path. */
static void add_cgroup_key(struct list *list, const struct view *view,
			   const struct wattr_snapshot *selected, const char *key)
{
	const struct wattr_row *row;

	for (size_t i = 0; !column_is_chosen(view, key) && (row = wattr_snapshot_row(selected, i));
	     i++) {
		if (label_from_cgroup(selected, row, key)) {
			add_column(list, named_column(key));
			return;
		}
	}
}

static void add_names_of_containers(struct list *list, const struct view *view,
				    const struct wattr_snapshot *selected)
{
	for (int i = 0; i < VIEW_NR_NAME_KEYS; i++)
		add_cgroup_key(list, view, selected, view_cgroup_keys[i]);
}

static void add_label_text(struct list *list, const struct view *view,
			   const struct wattr_snapshot *selected)
{
	const struct wattr_row *row;

	if (column_is_chosen(view, "label-text") || view_groups_by(view, "label-text"))
		return;
	for (size_t i = 0; (row = wattr_snapshot_row(selected, i)); i++) {
		if (label_text(selected, wattr_row_tag(row))) {
			add_column(list, named_column("label-text"));
			return;
		}
	}
}

/* Labels come last, where their length pushes nothing off the screen. */
static void add_for_table(struct list *list, const struct view *view,
			  const struct wattr_snapshot *selected)
{
	add_column(list, named_column(view->tree ? "total" : "cpu"));
	if (view->tree)
		add_column(list, named_column("own"));
	add_column(list, named_column("cpu%"));
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		if (counter != WATTR_CPU_NS &&
		    (column_in_use(selected, counter) || counter == view_sort_counter(view)))
			add_column(list, counter_column(counter));
	if (column_in_use(selected, WATTR_CALLS))
		add_column(list, named_column("cpu/call"));
	add_percentiles(list, view, selected);
	add_chosen(list, view);
	if (!view->tree)
		add_partial(list, view);

	if (view->tree) {
		add_column(list, named_column("labels"));
		return;
	}
	/* A uid may be another user on another host, so several hosts get numbers. */
	if (!view->nr_by && !wattr_snapshot_host(selected))
		add_column(list, named_column("host"));
	if (!view->nr_by) {
		add_column(list, named_column(wattr_snapshot_host(selected) ? "owner" : "uid"));
		add_cgroup_key(list, view, selected, "unit");
		add_cgroup_key(list, view, selected, "container");
		add_names_of_containers(list, view, selected);
	}
	add_keys(list, view);
	add_label_text(list, view, selected);
}

/* CSV has those up to energy before the columns of -o +, where scripts have always found them. */
static void add_exported(struct list *list, const struct wattr_snapshot *selected,
			 bool up_to_energy)
{
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		if ((counter <= WATTR_ENERGY_UJ) == up_to_energy &&
		    column_is_exported(selected, counter))
			add_column(list, counter_column(counter));
}

static void add_for_csv(struct list *list, const struct view *view,
			const struct wattr_snapshot *selected)
{
	static const char *const identity[] = { "host", "uid", "tag", "birth" };
	static const char *const host_keys[] = { "cgroup", "unit", "container", "command" };

	if (view->repeated) {
		add_column(list, named_column("from"));
		add_column(list, named_column("to"));
	}
	for (size_t i = 0; !view->nr_by && i < ARRAY_SIZE(identity); i++)
		add_column(list, named_column(identity[i]));
	add_keys(list, view);
	for (size_t i = 0; !view->tagged && !view->nr_by && i < ARRAY_SIZE(host_keys); i++)
		add_column(list, named_column(host_keys[i]));
	if (!view->tagged)
		add_column(list, named_column("untagged"));
	add_column(list, named_column("other"));
	if (view->top)
		add_column(list, named_column("rest"));
	add_exported(list, selected, true);
	add_chosen(list, view);
	add_exported(list, selected, false);
	add_percentiles(list, view, selected);
	/* A live series has printed its headings before a container may start. */
	if (!view->nr_by && (!view->repeated || view->columns_from))
		add_names_of_containers(list, view, selected);
	add_partial(list, view);
}

struct column *column_list(const struct view *view, const struct wattr_snapshot *selected,
			   size_t *count)
{
	struct list list = {};

	if (view->columns_from)
		selected = view->columns_from;
	if (view->nr_columns && !view->more_columns) {
		add_chosen(&list, view);
		if (!view->tree)
			add_partial(&list, view);
	} else if (view->format == FORMAT_CSV) {
		add_for_csv(&list, view, selected);
	} else {
		add_for_table(&list, view, selected);
	}
	*count = list.count;
	return list.at;
}

uint64_t column_unattributed_ns(const struct wattr_snapshot *snapshot)
{
	uint64_t untagged_ns = wattr_snapshot_figure(snapshot, WATTR_FIGURE_UNTAGGED_NS);
	uint64_t in_rows_ns =
		too_large_add(wattr_snapshot_figure(snapshot, WATTR_FIGURE_COMMANDS_NS),
			      wattr_snapshot_figure(snapshot, WATTR_FIGURE_HIDDEN_COMMANDS_NS));

	if (untagged_ns == TOO_LARGE)
		return TOO_LARGE;
	return untagged_ns > in_rows_ns ? untagged_ns - in_rows_ns : 0;
}

uint64_t column_span_ns(const struct wattr_snapshot *snapshot)
{
	uint64_t elapsed_ns = wattr_snapshot_figure(snapshot, WATTR_FIGURE_ELAPSED_NS);
	uint64_t from_ns = wattr_snapshot_figure(snapshot, WATTR_FIGURE_FROM_NS);
	uint64_t to_ns = wattr_snapshot_figure(snapshot, WATTR_FIGURE_TO_NS);

	/* The wall clock may have been set, but several hosts' elapsed times are a sum. */
	if (elapsed_ns && wattr_snapshot_host(snapshot))
		return elapsed_ns;
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

bool column_is_number(const struct column *column)
{
	return column->kind == COLUMN_COUNTER || column->kind == COLUMN_PERCENT ||
	       column->kind == COLUMN_OWN || column->kind == COLUMN_PER_CALL ||
	       column->kind == COLUMN_PERCENTILE;
}

static char *text_or_empty(const char *text)
{
	return xstrdup(text ? text : "");
}

static char *number_unless(uint64_t number, uint64_t none)
{
	return number == none ? xstrdup("") : xasprintf("%" PRIu64, number);
}

char *column_text(const struct column *column, const struct wattr_snapshot *snapshot,
		  const struct wattr_row *row)
{
	char buffer[TIMESTAMP_BYTES];

	switch (column->kind) {
	case COLUMN_LABELS:
		return label_path(snapshot, wattr_row_tag(row));
	case COLUMN_LABEL_TEXT:
		return text_or_empty(label_text(snapshot, wattr_row_tag(row)));
	case COLUMN_KEY:
		return text_or_empty(
			wattr_snapshot_work_label(snapshot, wattr_row_work(row), column->name));
	case COLUMN_HOST:
		return text_or_empty(wattr_row_host(row));
	case COLUMN_UID:
		return number_unless(wattr_row_uid(row), WATTR_UID_ANY);
	case COLUMN_OWNER:
		return label_row_owner(snapshot, row);
	case COLUMN_TAG:
		return xstrdup(label_number(buffer, wattr_row_tag(row)));
	case COLUMN_BIRTH:
		return number_unless(wattr_row_birth(row), 0);
	case COLUMN_OTHER:
		return xstrdup(wattr_row_flags(row) & WATTR_ROW_OTHER ? "true" : "false");
	case COLUMN_REST:
		return xstrdup(wattr_row_flags(row) & WATTR_ROW_REST ? "true" : "false");
	case COLUMN_UNTAGGED:
		return xstrdup(wattr_row_flags(row) & WATTR_ROW_UNTAGGED ? "true" : "false");
	case COLUMN_FROM:
		return xstrdup(timestamp_format(
			buffer, wattr_snapshot_figure(snapshot, WATTR_FIGURE_FROM_NS)));
	case COLUMN_TO:
		return xstrdup(timestamp_format(
			buffer, wattr_snapshot_figure(snapshot, WATTR_FIGURE_TO_NS)));
	default:
		return xstrdup("");
	}
}

void column_suggest(struct suggestion *suggestion)
{
	for (int i = 0; wattr_counter_describe(i); i++) {
		suggest_consider(suggestion, wattr_counter_describe(i)->name);
		suggest_consider(suggestion, wattr_counter_describe(i)->key);
	}
	for (int i = 0; i < NR_PERCENTILES; i++)
		suggest_consider(suggestion, percentiles[i].quantity.name);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		suggest_consider(suggestion, columns[i].name);
}

void column_help(void)
{
	puts("\nColumns, beside the key of any label:");
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		printf("  %-10s %s\n", counter_column(counter).name, counter_column(counter).help);
	for (int i = 0; i < NR_PERCENTILES; i++)
		printf("  %-10s %s\n", percentiles[i].quantity.name, percentiles[i].quantity.help);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		printf("  %-10s %s\n", columns[i].name, columns[i].help);
}
