// SPDX-License-Identifier: GPL-2.0-or-later
#include "view.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"
#include "number.h"
#include "suggest.h"
#include "tree.h"

static const char *const format_names[] = {
	[FORMAT_TABLE] = "table",   [FORMAT_JSON] = "json",   [FORMAT_CSV] = "csv",
	[FORMAT_FOLDED] = "folded", [FORMAT_PPROF] = "pprof", [FORMAT_HTML] = "html",
};

const char *const view_cgroup_keys[] = { "namespace", "pod",	   "container_name",
					 "unit",      "container", "cgroup" };

void view_split(char ***words, size_t *count, const char *list, const char *option)
{
	const char *at = list;

	do {
		size_t length;

		at += strspn(at, " ");
		length = strcspn(at, ",");
		if (!length)
			die_usage("%s has an empty name in '%s'", option, list);
		*XAPPEND(*words, *count) = xstrndup(at, length);
		at += length;
	} while (*at++);
}

enum view_format view_parse_format_from(const char *name, enum view_format first,
					enum view_format last)
{
	struct suggestion nearest = { .word = name };
	char known[64], *end = known;

	for (enum view_format format = first; format <= last; format++) {
		if (!strcasecmp(name, format_names[format]))
			return format;
		suggest_consider(&nearest, format_names[format]);
		end = stpcpy(stpcpy(end, format > first ? ", " : ""), format_names[format]);
	}
	die_usage("format '%s' is not one of %s%s", name, known, suggest_hint(&nearest));
}

enum view_format view_parse_format(const char *name, enum view_format last)
{
	return view_parse_format_from(name, FORMAT_TABLE, last);
}

static void add_filter(struct view *view, const char *text)
{
	unsigned int flags;
	size_t key_length;
	const char *value = label_split_filter(text, &key_length, &flags);

	if (!value)
		die_usage("--where takes KEY=VALUE or KEY!=VALUE, or KEY^=PREFIX, not '%s'", text);
	*XAPPEND(view->where, view->nr_where) =
		(struct view_filter){ xstrndup(text, key_length), xstrdup(value),
				      flags & WATTR_WHERE_NOT, flags & WATTR_WHERE_PREFIX };
}

unsigned int view_filter_flags(const struct view_filter *filter)
{
	return filter->negated * WATTR_WHERE_NOT | filter->is_prefix * WATTR_WHERE_PREFIX;
}

static enum view_format last_format(const struct view *view)
{
	if (view->repeated)
		return FORMAT_CSV;
	return view->html_allowed ? FORMAT_HTML : FORMAT_PPROF;
}

void view_option(struct view *view, int option, const char *argument)
{
	uint64_t count;

	switch (option) {
	case VIEW_BY:
		view_split(&view->by, &view->nr_by, argument, "--by");
		break;
	case VIEW_WHERE:
		add_filter(view, argument);
		break;
	case VIEW_SORT:
		free(view->sort);
		view->sort = xstrdup(argument);
		break;
	case VIEW_TOP:
		if (number_parse_u64(argument, &count) || !count)
			die_usage("--top takes a number from 1, not '%s'", argument);
		view->top = count;
		break;
	case VIEW_TREE:
		view->tree = true;
		break;
	case VIEW_ALL:
		view->all = true;
		break;
	case VIEW_TAGGED:
		view->tagged = true;
		break;
	case 'o':
		view->more_columns |= *argument == '+' && !view->nr_columns;
		view_split(&view->columns, &view->nr_columns, argument + (*argument == '+'), "-o");
		break;
	case VIEW_NO_HEADINGS:
		view->no_headings = true;
		break;
	case VIEW_FORMAT:
		view->format = view_parse_format(argument, last_format(view));
		break;
	}
}

void view_free(struct view *view)
{
	for (size_t i = 0; i < view->nr_by; i++)
		free(view->by[i]);
	for (size_t i = 0; i < view->nr_columns; i++)
		free(view->columns[i]);
	for (size_t i = 0; i < view->nr_where; i++) {
		free(view->where[i].key);
		free(view->where[i].value);
	}
	free(view->by);
	free(view->columns);
	free(view->where);
	free(view->sort);
}

/* The keys were checked already, so only memory can run out. */
static void check_selection(int err)
{
	if (err)
		die("cannot select rows: %s", strerror(-err));
}

static void check_key(int err, const char *option, const char *key)
{
	if (err == -EINVAL)
		die_usage("%s: '%s' is not a key; use uid, host, tag, or a label's, in lower case",
			  option, key);
	if (err == -EEXIST)
		die_usage("%s has '%s' twice", option, key);
	if (err == -E2BIG)
		die_usage("%s takes at most %d keys", option, WATTR_MAX_DEPTH);
	check_selection(err);
}

static wattr_tag_t parse_tag_of_filter(const char *text)
{
	wattr_tag_t tag;

	/* bpftrace prints a tag as a signed number. */
	if (*text == '-' && !number_parse_u64(text + 1, &tag) && tag <= UINT64_C(1) << 63)
		return -tag;
	return label_parse_number(text, &tag) ? label_parse(text, NULL) : tag;
}

static void add_condition(struct wattr_query *query, const struct view_filter *filter)
{
	const char *value = filter->value;
	char number[LABEL_SHORT_BYTES];

	if (filter->is_prefix && (!strcmp(filter->key, "uid") || !strcmp(filter->key, "tag")))
		die_usage("--where: a %s is a number, and has no prefix; use '='", filter->key);
	if (!strcmp(filter->key, "label-text"))
		die_usage("--where cannot match label-text; name the label that has the text");
	if (!strcmp(filter->key, "uid"))
		value = label_number(number, label_parse_owner(value));
	else if (!strcmp(filter->key, "tag"))
		value = label_number(number, parse_tag_of_filter(value));
	check_key(wattr_query_where(query, filter->key, value, view_filter_flags(filter)),
		  "--where", filter->key);
}

bool view_has_cgroups(const struct view *view)
{
	bool has_them = !view->tagged || (view->sort && view_is_cgroup_key(view->sort));

	for (size_t i = 0; i < view->nr_by; i++)
		has_them |= view_is_cgroup_key(view->by[i]);
	for (size_t i = 0; i < view->nr_where; i++)
		has_them |= view_is_cgroup_key(view->where[i].key);
	for (size_t i = 0; i < view->nr_columns; i++)
		has_them |= view_is_cgroup_key(view->columns[i]);
	return has_them;
}

bool view_is_cgroup_key(const char *key)
{
	for (int i = 0; i < VIEW_NR_CGROUP_KEYS; i++)
		if (!strcmp(key, view_cgroup_keys[i]))
			return true;
	return false;
}

bool view_is_name_key(const char *key)
{
	for (int i = 0; i < VIEW_NR_NAME_KEYS; i++)
		if (!strcmp(key, view_cgroup_keys[i]))
			return true;
	return false;
}

bool view_any_row_has(const struct wattr_snapshot *snapshot, const char *key)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		if (wattr_snapshot_work_label(snapshot, wattr_row_work(row), key))
			return true;
	return false;
}

static bool is_replaced(const struct view *view, const struct view_filter *filter)
{
	for (size_t i = 0; filter->is_prefix && !filter->negated && i < view->nr_where; i++)
		if (view->where[i].replaces_prefixes && !strcmp(view->where[i].key, filter->key))
			return true;
	return false;
}

struct wattr_query *view_query(const struct view *view)
{
	struct wattr_query *query;

	check_selection(wattr_query_new(&query));
	for (size_t i = 0; i < view->nr_by; i++)
		check_key(wattr_query_by(query, view->by[i]), "--by", view->by[i]);
	for (size_t i = 0; i < view->nr_where; i++)
		if (!is_replaced(view, &view->where[i]))
			add_condition(query, &view->where[i]);
	if (!view_has_cgroups(view))
		wattr_query_tagged_only(query);
	else if (view->tagged)
		wattr_query_skip_untagged(query);
	return query;
}

bool view_is_partial(const struct view *view, const struct wattr_snapshot *selected,
		     const struct wattr_row *row)
{
	return view->is_partial && view->is_partial(view->partial_context, selected, row);
}

bool view_groups_by(const struct view *view, const char *key)
{
	for (size_t i = 0; i < view->nr_by; i++)
		if (!strcmp(view->by[i], key))
			return true;
	return false;
}

int view_sort_counter(const struct view *view)
{
	char name[WATTR_MAX_KEY_BYTES];
	int counter;

	if (!view->sort || !strcasecmp(view->sort, "total"))
		return WATTR_CPU_NS;
	if (view_groups_by(view, view->sort))
		return -1;
	/* A percentage sorts as its counter does. */
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(view->sort, "%"), view->sort);
	counter = wattr_counter_find(name);
	return counter < 0 ? -1 : counter;
}

const struct percentile *view_sort_percentile(const struct view *view)
{
	if (!view->sort || view_groups_by(view, view->sort))
		return NULL;
	return percentile_find(view->sort);
}

/* Whether a view without --by shows one of the cgroup's keys, or needs it for sorting. */
static bool uses_cgroup_key(const struct view *view, const char *key)
{
	bool has_usual_columns = !view->nr_columns || view->more_columns || view->tree;

	if (view->sort && !strcmp(view->sort, key))
		return true;
	for (size_t i = 0; i < view->nr_columns; i++)
		if (!strcmp(view->columns[i], key))
			return true;
	return has_usual_columns && strcmp(key, "cgroup");
}

struct wattr_query *view_select_query(const struct view *view)
{
	struct wattr_query *query = view_query(view);

	if (view->nr_by || view->format == FORMAT_JSON || view->format == FORMAT_CSV)
		return query;
	check_selection(wattr_query_by(query, "host"));
	check_selection(wattr_query_by(query, "uid"));
	check_selection(wattr_query_by(query, "tag"));
	for (int i = 0; i < VIEW_NR_CGROUP_KEYS; i++)
		if (uses_cgroup_key(view, view_cgroup_keys[i]))
			check_selection(wattr_query_by(query, view_cgroup_keys[i]));
	return query;
}

struct wattr_snapshot *view_select(const struct view *view, const struct wattr_snapshot *snapshot)
{
	struct wattr_query *query = view_select_query(view);
	int counter = view_sort_counter(view);
	struct wattr_snapshot *selected;

	check_selection(wattr_snapshot_rollup(snapshot, query, &selected));
	wattr_query_free(query);

	if (view_sort_percentile(view))
		wattr_snapshot_sort_by_percentile(selected, view_sort_percentile(view)->percent);
	else if (counter < 0)
		wattr_snapshot_sort_by_key(selected, view->sort);
	else
		wattr_snapshot_sort(selected, counter);
	if (view->top && !view->tree)
		wattr_snapshot_keep_top(selected, view->top);
	return selected;
}

struct tree *view_tree_node(const struct view *view, const struct wattr_snapshot *selected,
			    const struct wattr_row *row, struct tree_builder *builder)
{
	unsigned int levels = view_groups_by(view, "host") * TREE_BY_HOST |
			      view_groups_by(view, "uid") * TREE_BY_UID |
			      view_groups_by(view, "cgroup") * TREE_BY_CGROUP;
	struct row_labels labels;

	tree_row_labels(selected, wattr_row_work(row), levels, &labels);
	return tree_node(builder, &labels,
			 view_is_partial(view, selected, row) ? "(partial)" : label_remainder(row));
}

struct tree *view_tree(const struct view *view, const struct wattr_snapshot *selected)
{
	struct tree_builder builder = {};
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(selected, i)); i++)
		tree_add_row(view_tree_node(view, selected, row, &builder), row);
	return tree_finish(&builder, view_sort_counter(view), view->tree ? view->top : 0);
}
