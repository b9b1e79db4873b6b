// SPDX-License-Identifier: GPL-2.0-or-later
/* What a view's options may be, and what to say when they are not. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "column.h"
#include "label.h"
#include "text.h"

void view_help(const struct view *view)
{
	printf("      --by KEY,...       sum rows that agree in these keys: those of labels, and\n"
	       "                         unit, namespace, pod, container_name, container,\n"
	       "                         cgroup, command, uid, host, tag, label-text\n"
	       "      --where KEY=VALUE  only such rows; also != and ^=PREFIX; may be repeated\n"
	       "      --sort NAME        by a counter or p99, largest first, or a key (default: cpu)\n"
	       "      --top N            only the first N rows, and the rest summed in one\n"
	       "      --tree             labels as a tree, with own and total time\n"
	       "      --all              tagged and untagged work; the default\n"
	       "      --tagged           only tagged work\n"
	       "  -o, --output LIST      the columns; +LIST adds to the usual ones\n"
	       "      --no-headings      only the rows\n"
	       "      --format FORMAT    table, json, csv%s%s\n"
	       "  -h, --help             show this help\n",
	       view->repeated ? "" : ", folded, pprof", view->html_allowed ? ", html" : "");
	column_help();
}

static bool is_label_key(const char *word)
{
	wattr_tag_t unused;

	return !wattr_tag_hash(0, word, "", &unused);
}

static bool is_key(const char *word)
{
	return is_label_key(word) || !strcmp(word, "uid") || !strcmp(word, "host") ||
	       !strcmp(word, "tag");
}

static _Noreturn void die_name(const char *what, const char *name)
{
	struct suggestion nearest = { .word = name };

	column_suggest(&nearest);
	/* An exact match is a real column, so it was --sort that refused it. */
	if (nearest.best && !nearest.distance)
		die_usage("cannot sort by the column '%s'; name a counter, or a key such as uid",
			  name);
	die_usage("%s '%s'%s", what, name, suggest_hint(&nearest));
}

static void check_column(const struct view *view, const char *name)
{
	struct column column = column_find(view, name);

	if (column.kind == COLUMN_KEY && !is_label_key(name))
		die_name("there is no column", name);
	if (view->tree && !column_is_number(&column) && column.kind != COLUMN_LABELS)
		die_usage("a tree has no column '%s'; --by picks its levels", name);
	if (view->nr_by && column.kind == COLUMN_KEY && !view_groups_by(view, name) &&
	    !view_groups_by(view, "tag"))
		die_name("--by leaves no column", name);
}

void view_check(const struct view *view)
{
	bool by_key = view_sort_counter(view) < 0 && !view_sort_percentile(view);

	wattr_query_free(view_query(view));
	if (view->all && view->tagged)
		die_usage("give either --all or --tagged");
	if (view->tree && view->format != FORMAT_TABLE && view->format != FORMAT_JSON)
		die_usage("--tree needs the format table or json");
	if (view->tree && view_sort_percentile(view))
		die_usage(
			"a tree cannot be sorted by a percentile; use --by for its levels instead");
	if (view->nr_columns && view->format != FORMAT_TABLE && view->format != FORMAT_CSV)
		die_usage("-o needs the format table or csv");
	for (size_t i = 0; i < view->nr_columns; i++)
		check_column(view, view->columns[i]);
	if (by_key && !is_key(view->sort))
		die_name("cannot sort by", view->sort);
	if (by_key && view->nr_by && !view_groups_by(view, view->sort) &&
	    !view_groups_by(view, "tag"))
		die_name("--by leaves nothing to sort by called", view->sort);
	if (view->format == FORMAT_PPROF && isatty(STDOUT_FILENO))
		die_usage("a profile is binary; send it to a file, as in '> wattr.pb.gz'");
}

static const char *explain_no_names(const struct wattr_snapshot *snapshot, const char *key)
{
	if (view_is_name_key(key) && view_any_row_has(snapshot, "container") &&
	    !view_any_row_has(snapshot, "container_name"))
		return "; to name containers, use sudo, or start wattr-containers.service";
	return "";
}

/* An unknown key only gets a warning: labels come and go, and a script must not fail. */
static void check_key(const struct view *view, const struct wattr_snapshot *snapshot,
		      const char *key, bool may_be_column)
{
	struct suggestion nearest = { .word = key };
	const char *last = "";

	if (!is_label_key(key))
		return;
	if (view_is_cgroup_key(key) || !strcmp(key, "command")) {
		/* Only a live snapshot has flags. */
		uint64_t flags = wattr_snapshot_figure(snapshot, WATTR_FIGURE_FLAGS);

		if (flags && !(flags & WATTR_HOST_UNTAGGED))
			message("no %s is counted now; run 'sudo wattrctl limits untagged=1'", key);
		else if (wattr_snapshot_row_count(snapshot) && !view_any_row_has(snapshot, key))
			message("no row has a %s%s", key, explain_no_names(snapshot, key));
		return;
	}
	for (size_t i = 0; i < wattr_snapshot_name_count(snapshot); i++) {
		const char *known = wattr_name_key(wattr_snapshot_name(snapshot, i));

		if (!strcmp(known, key))
			return;
		if (strcmp(known, last))
			suggest_consider(&nearest, known);
		last = known;
	}
	if (may_be_column && !nearest.best) {
		column_suggest(&nearest);
		if (nearest.best)
			die_name("there is no column or key", key);
	}
	suggest_consider(&nearest, "uid");
	suggest_consider(&nearest, "host");
	for (int i = 0; i < VIEW_NR_CGROUP_KEYS; i++)
		suggest_consider(&nearest, view_cgroup_keys[i]);
	message("no label has the key '%s'%s", key, suggest_hint(&nearest));
}

static bool has_value(const struct wattr_snapshot *snapshot, const char *value)
{
	const struct wattr_name *name;

	for (size_t i = 0; (name = wattr_snapshot_name(snapshot, i)); i++)
		if (!strcmp(wattr_name_value(name), value))
			return true;
	return false;
}

/* Catches --where tenant=acme,user=bob, which would look for the tenant "acme,user=bob". */
static void check_value(const struct wattr_snapshot *snapshot, const struct view_filter *filter)
{
	const char *comma = strchr(filter->value, ',');

	if (!filter->is_prefix && *filter->value && strchr(filter->value, '\0')[-1] == '*' &&
	    !has_value(snapshot, filter->value))
		message("'*' is an ordinary character; for a prefix, write %s^=%.*s", filter->key,
			(int)strlen(filter->value) - 1, filter->value);
	if (!comma || !strchr(comma, '=') || !is_label_key(filter->key))
		return;
	if (has_value(snapshot, filter->value))
		return;
	message("no %s is '%s'; give --where once for each label", filter->key, filter->value);
}

void view_check_keys(const struct view *view, const struct wattr_snapshot *snapshot)
{
	for (size_t i = 0; i < view->nr_by; i++)
		check_key(view, snapshot, view->by[i], false);
	for (size_t i = 0; i < view->nr_where; i++) {
		if (!view_groups_by(view, view->where[i].key))
			check_key(view, snapshot, view->where[i].key, false);
		check_value(snapshot, &view->where[i]);
	}
	for (size_t i = 0; i < view->nr_columns; i++)
		if (column_find(view, view->columns[i]).kind == COLUMN_KEY &&
		    !view_groups_by(view, view->columns[i]))
			check_key(view, snapshot, view->columns[i], true);
	if (view_sort_counter(view) < 0 && !view_sort_percentile(view) &&
	    !view_groups_by(view, view->sort))
		check_key(view, snapshot, view->sort, true);
}

char *view_describe_where(const struct view *view)
{
	char *list = xstrdup(view->nr_where ? "" : "all work");

	for (size_t i = 0; i < view->nr_where; i++) {
		const struct view_filter *filter = &view->where[i];
		char *word = xasprintf("%s%s%s", filter->key,
				       label_operator(view_filter_flags(filter)), filter->value);

		text_append(&list, ", ", word);
		free(word);
	}
	return list;
}

void view_tell_busiest(const struct wattr_snapshot *snapshot, char *key)
{
	const struct view by_key = { .by = &key, .nr_by = 1 };
	struct wattr_snapshot *groups = view_select(&by_key, snapshot);
	const struct wattr_row *row;
	char *list = xstrdup("");
	int listed = 0;

	for (size_t i = 0; listed < VIEW_VALUES_OFFERED && (row = wattr_snapshot_row(groups, i));
	     i++) {
		const char *value = wattr_snapshot_label(groups, wattr_row_tag(row), key);

		if (value) {
			text_append(&list, ", ", value);
			listed++;
		}
	}
	if (listed)
		message("the busiest by %s were %s", key, list);
	free(list);
	wattr_snapshot_free(groups);
}
