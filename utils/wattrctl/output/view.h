/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The options that choose what to show of a snapshot, and how:
 *
 *	static const struct option options[] = { VIEW_OPTIONS, { "mine", ... }, {} };
 *	struct view view = {};
 *
 *	while ((c = next_option(argc, argv, ":h" VIEW_SHORT_OPTIONS, options)) != -1)
 *		if (c == 'm') ... else view_option(&view, c, optarg);
 *	view_check(&view);
 *	view_print(&view, snapshot, stdout);
 *	view_free(&view);
 *
 * A mistake in an option ends the program with a message.
 */
#ifndef WATTRCTL_VIEW_H
#define WATTRCTL_VIEW_H

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <wattr.h>

#include "json-writer.h"
#include "percentile.h"

enum view_format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_HTML,
};

struct view_filter {
	char *key;
	char *value;
	bool negated;
	bool is_prefix;
	bool replaces_prefixes; /* of its key, to which it would otherwise be an alternative */
};

/* Its WATTR_WHERE_* flags. */
unsigned int view_filter_flags(const struct view_filter *filter);

struct view {
	char **by;
	size_t nr_by;
	struct view_filter *where;
	size_t nr_where;
	char *sort; /* a counter or a key; NULL is CPU time */
	size_t top; /* 0 is all */
	bool tree;
	bool all;    /* --all was given, though it is the default */
	bool tagged; /* leave out untagged work */
	char **columns;
	size_t nr_columns;
	bool more_columns; /* -o +LIST */
	bool no_headings;
	enum view_format format;

	/* The rest is the command's to set. */
	bool html_allowed; /* it then writes FORMAT_HTML itself, from view_select() */
	bool repeated;	   /* one of a series: JSON on one line, CSV with the times */
	/* Writes more members of the JSON object. */
	void (*json_members)(struct json_writer *json, void *context);
	void *context;
	/* If not NULL, says which rows to mark as partial.  A table or CSV then has that column. */
	bool (*is_partial)(void *context, const struct wattr_snapshot *selected,
			   const struct wattr_row *row);
	void *partial_context;
	/* If not NULL, the columns are those for this snapshot, so that a series keeps them. */
	const struct wattr_snapshot *columns_from;
};

/* A command's own long options may use any value below these. */
enum {
	VIEW_BY = 0x1000,
	VIEW_WHERE,
	VIEW_SORT,
	VIEW_TOP,
	VIEW_TREE,
	VIEW_ALL,
	VIEW_TAGGED,
	VIEW_NO_HEADINGS,
	VIEW_FORMAT,
};

#define VIEW_SHORT_OPTIONS "o:"

/* clang-format off */
#define VIEW_OPTIONS \
	{ "by", required_argument, NULL, VIEW_BY }, \
	{ "where", required_argument, NULL, VIEW_WHERE }, \
	{ "sort", required_argument, NULL, VIEW_SORT }, \
	{ "top", required_argument, NULL, VIEW_TOP }, \
	{ "tree", no_argument, NULL, VIEW_TREE }, \
	{ "all", no_argument, NULL, VIEW_ALL }, \
	{ "tagged", no_argument, NULL, VIEW_TAGGED }, \
	{ "output", required_argument, NULL, 'o' }, \
	{ "no-headings", no_argument, NULL, VIEW_NO_HEADINGS }, \
	{ "format", required_argument, NULL, VIEW_FORMAT }
/* clang-format on */

/* Appends the words of a comma-separated list, which is the value of @option. */
void view_split(char ***words, size_t *count, const char *list, const char *option);

/* Reads the name of a format up to @last. */
enum view_format view_parse_format(const char *name, enum view_format last);
enum view_format view_parse_format_from(const char *name, enum view_format first,
					enum view_format last);

/* For one of VIEW_OPTIONS. */
void view_option(struct view *view, int option, const char *argument);

/* After the last option: refuses those that do not go together. */
void view_check(const struct view *view);

/* The end of a command's --help: these options, and the columns. */
void view_help(const struct view *view);

void view_free(struct view *view);

/* Whether rows have their cgroups.  With --tagged, a tag's are summed unless a key needs them. */
bool view_has_cgroups(const struct view *view);

/* The keys that follow from a row's cgroup, such as "unit".  The first few name a container. */
#define VIEW_NR_CGROUP_KEYS 6
#define VIEW_NR_NAME_KEYS 3
extern const char *const view_cgroup_keys[VIEW_NR_CGROUP_KEYS];
bool view_is_cgroup_key(const char *key);
bool view_is_name_key(const char *key);

/* Whether any row has a value for the key of a label, or for one of those. */
bool view_any_row_has(const struct wattr_snapshot *snapshot, const char *key);

/* The view's --by and --where.  The caller frees it. */
struct wattr_query *view_query(const struct view *view);

/* The same as view_select() uses it: without --by, it joins rows that would look alike. */
struct wattr_query *view_select_query(const struct view *view);

/* The counter that --sort names, or -1 if it names a key or a percentile. */
int view_sort_counter(const struct view *view);
/* The percentile that it names, or NULL. */
const struct percentile *view_sort_percentile(const struct view *view);

bool view_is_partial(const struct view *view, const struct wattr_snapshot *selected,
		     const struct wattr_row *row);

bool view_groups_by(const struct view *view, const char *key);

/* Filtered, grouped, sorted and, unless it is for a tree, cut to --top.  The caller frees it. */
struct wattr_snapshot *view_select(const struct view *view, const struct wattr_snapshot *snapshot);

/*
 * The tree of what view_select() gave.  The host and the uid are its first levels if the view
 * groups by them.  With --tree, --top limits each node's children.
 */
struct tree *view_tree(const struct view *view, const struct wattr_snapshot *selected);

/* Finds or makes the node of one row of it. */
struct tree_builder;
struct tree *view_tree_node(const struct view *view, const struct wattr_snapshot *selected,
			    const struct wattr_row *row, struct tree_builder *builder);

/* "tenant=acme, query!=7", or "all work".  The caller frees it. */
char *view_describe_where(const struct view *view);

/* For when nothing matched: says which values of @key used the most CPU time. */
#define VIEW_VALUES_OFFERED 5
void view_tell_busiest(const struct wattr_snapshot *snapshot, char *key);

/* Warns of each key that the view names and no label has, with a suggestion. */
void view_check_keys(const struct view *view, const struct wattr_snapshot *snapshot);

/*
 * Calls view_check_keys(), unless @view is repeated, and view_select(); and writes the
 * result in any format but FORMAT_HTML.
 */
void view_print(const struct view *view, const struct wattr_snapshot *snapshot, FILE *out);

#endif
