// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Rows have only their tags.  The engine sums by tag first, and then joins each tag to the labels
 * that any host has sent for it.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "private.h"

#define TEXT_KEY "label-text"
/* For each key that a query uses, so many names are fetched if no tag has it. */
#define EXAMPLES 50

static bool is_label_key(const char *key)
{
	return strcmp(key, "host") && strcmp(key, "uid") && strcmp(key, "tag");
}

static size_t find_key(const struct keys *keys, const char *key)
{
	size_t i = 0;

	while (i < keys->count && strcmp(keys->at[i], key))
		i++;
	return i;
}

static void add_key(struct keys *keys, const char *key)
{
	if (is_label_key(key) && find_key(keys, key) == keys->count)
		*XAPPEND(keys->at, keys->count) = key;
}

struct keys keys_of_query(const struct wattr_query *query, bool with_grouping)
{
	struct keys keys = {};
	const char *key;

	for (size_t i = 0; with_grouping && (key = wattr_query_key(query, i)); i++)
		add_key(&keys, key);
	keys.nr_by = keys.count;
	for (size_t i = 0; (key = wattr_query_condition(query, i, NULL, NULL)); i++)
		add_key(&keys, key);
	return keys;
}

/* A cgroup also shows that a tagged row never had a command. */
bool keys_need_cgroups(const struct keys *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		if (lost_is_cgroup_key(keys->at[i]) || !strcmp(keys->at[i], "command"))
			return true;
	return false;
}

char *keys_list_of_cgroup(const struct keys *keys)
{
	struct sql list;

	sql_begin(&list);
	for (size_t i = 0; i < keys->count; i++)
		if (lost_is_cgroup_key(keys->at[i]))
			fprintf(list.out, ", %s", keys->at[i]);
	xclose_memstream(list.out);
	return list.text;
}

static void write_names_source(FILE *out, const struct fleet *fleet)
{
	fprintf(out,
		" FROM wattr.names WHERE day >= toDate(%" PRId64 ") AND day <= toDate(%" PRId64 ")",
		MAX(MIN(fleet->first_day, fleet->last_day), 0), fleet->last_day);
}

/* Each tag once, as @tag_name; its root as PREFIXroot; and its values as PREFIX0 and so on. */
static void write_own_labels(FILE *out, const struct fleet *fleet, const struct keys *keys,
			     const char *tag_name, const char *prefix)
{
	fprintf(out, "SELECT %s, argMax(root, weight) AS %sroot", tag_name, prefix);
	for (size_t i = 0; i < keys->count; i++) {
		if (!strcmp(keys->at[i], TEXT_KEY)) {
			fputs(", argMax(if(arrayExists(t -> t != '', label_texts), concat('=',"
			      " toString(cityHash64(arrayFirst(t -> t != '', label_texts)))), '')",
			      out);
		} else {
			fputs(", argMax(if(has(label_keys, ", out);
			sql_write_text(out, keys->at[i]);
			fputs("), concat('=', label_values[indexOf(label_keys, ", out);
			sql_write_text(out, keys->at[i]);
			fputs(")]), '')", out);
		}
		fprintf(out, ", weight) AS %s%zu", prefix, i);
	}
	write_names_source(out, fleet);
	fputs(" GROUP BY tag", out);
}

/* "tag", "hHOPS_root" and "hHOPS_N", with the labels of so many hosts above each tag's own. */
static void write_labels(FILE *out, const struct fleet *fleet, const struct keys *keys, int hops)
{
	char *below;

	if (!hops) {
		write_own_labels(out, fleet, keys, "tag", "h0_");
		return;
	}
	fprintf(out, "SELECT tag, up_root AS h%d_root", hops);
	for (size_t i = 0; i < keys->count; i++)
		fprintf(out, ", if(h%d_%zu != '', h%d_%zu, up_%zu) AS h%d_%zu", hops - 1, i,
			hops - 1, i, i, hops, i);
	fputs(" FROM (", out);
	write_labels(out, fleet, keys, hops - 1);
	fputs(") AS below ANY LEFT JOIN (", out);
	below = xasprintf("tag AS h%d_root", hops - 1);
	write_own_labels(out, fleet, keys, below, "up_");
	fprintf(out, ") AS above USING h%d_root", hops - 1);
	free(below);
}

/* A host may put labels below a bare tag, which another has named, perhaps below a third's. */
void labels_count_hops(struct fleet *fleet)
{
	struct sql sql;

	if (fleet->hops >= 0)
		return;
	fleet->hops = 0;
	fputs("SELECT count()", sql_begin(&sql));
	write_names_source(sql.out, fleet);
	fputs(" AND root != 0", sql.out);
	while (ask_count(fleet, &sql) && ++fleet->hops < WATTR_MAX_DEPTH) {
		fputs("SELECT count() FROM (", sql_begin(&sql));
		write_labels(sql.out, fleet, &(struct keys){}, fleet->hops);
		fprintf(sql.out, ") AS labels WHERE h%d_root != 0", fleet->hops);
	}
}

void labels_begin_join(FILE *out, const struct keys *keys, const char *columns)
{
	fprintf(out, "SELECT %s", columns);
	for (size_t i = 0; i < keys->count; i++) {
		if (lost_is_cgroup_key(keys->at[i]))
			fprintf(out,
				", if(own%zu != '' OR %s = '', own%zu, concat('=', %s)) AS v%zu", i,
				keys->at[i], i, keys->at[i], i);
		else
			fprintf(out, ", own%zu AS v%zu", i, i);
	}
	fputs(" FROM (", out);
}

void labels_end_join(FILE *out, struct fleet *fleet, const struct keys *keys)
{
	fputs(") AS summed", out);
	if (!keys->count)
		return;
	fputs(" ANY LEFT JOIN (SELECT tag", out);
	for (size_t i = 0; i < keys->count; i++)
		fprintf(out, ", h%d_%zu AS own%zu", fleet->hops, i, i);
	fputs(" FROM (", out);
	write_labels(out, fleet, keys, fleet->hops);
	fputs(") AS labels) AS named USING tag", out);
}

static void write_match(FILE *out, const struct keys *keys, const char *key, const char *value,
			unsigned int flags)
{
	bool is_hex = !strncasecmp(value, "0x", strlen("0x"));

	if (!strcmp(key, "uid") || !strcmp(key, "tag")) {
		fprintf(out, "%s = %llu", key, strtoull(value, NULL, is_hex ? 16 : 10));
		return;
	}
	if (flags & WATTR_WHERE_PREFIX && !*value) {
		fputs("1", out);
		return;
	}
	if (!keys || !strcmp(key, "host"))
		fputs("substring(host, 1", out);
	else
		fprintf(out, "substring(v%zu, 2", find_key(keys, key));
	/* One byte more shows whether the value goes on. */
	fprintf(out, ", %zu) = ", strlen(value) + !(flags & WATTR_WHERE_PREFIX));
	sql_write_text(out, value);
}

/* The alternatives for @key, unless an earlier condition than @first has listed them. */
static void write_alternatives(FILE *out, const struct wattr_query *query, const struct keys *keys,
			       size_t first, const char *key)
{
	const char *other, *value;
	unsigned int flags;

	for (size_t i = 0; (other = wattr_query_condition(query, i, &value, &flags)); i++) {
		if (flags & WATTR_WHERE_NOT || strcmp(other, key))
			continue;
		if (i < first)
			return;
		fputs(i == first ? " AND (" : " OR ", out);
		write_match(out, keys, key, value, flags);
	}
	putc(')', out);
}

void labels_write_conditions(FILE *out, const struct wattr_query *query, const struct keys *keys)
{
	const char *key, *value;
	unsigned int flags;

	fputs("(1", out);
	for (size_t i = 0; (key = wattr_query_condition(query, i, &value, &flags)); i++) {
		if (!keys && strcmp(key, "host"))
			continue;
		if (flags & WATTR_WHERE_NOT) {
			fputs(" AND NOT (", out);
			write_match(out, keys, key, value, flags);
			putc(')', out);
		} else {
			write_alternatives(out, query, keys, i, key);
		}
	}
	putc(')', out);
}

/* The tags whose names are yet to be fetched. */
struct fetching {
	struct span *span;
	struct id_set wanted;
	struct wattr_lookup seen;
};

static void want_tag(struct fetching *fetching, wattr_tag_t tag)
{
	if (tag && !wattr_snapshot_find_name(fetching->span->snapshot, tag) &&
	    !span_check(wattr_lookup_add(&fetching->seen, tag, 0)))
		*XAPPEND(fetching->wanted.ids, fetching->wanted.count) = tag;
}

/* The tags are worked out anew, so a row whose labels are not its tag's names nothing. */
static void read_path(struct line *line, void *context)
{
	struct fetching *fetching = context;
	struct wattr_snapshot *snapshot = fetching->span->snapshot;
	const char *keys[WATTR_MAX_PATH_NAMES], *values[WATTR_MAX_PATH_NAMES];
	const char *texts[WATTR_MAX_PATH_NAMES];
	wattr_tag_t parent = line_number(line), tag;
	size_t depth = line_texts(line, keys, ARRAY_SIZE(keys));

	line->failed |= line_texts(line, values, ARRAY_SIZE(values)) != depth;
	line->failed |= line_texts(line, texts, ARRAY_SIZE(texts)) != depth;
	want_tag(fetching, parent);
	while (!line->failed && depth-- &&
	       !wattr_tag_hash(parent, keys[depth], values[depth], &tag)) {
		span_check(
			wattr_snapshot_add_name(snapshot, tag, parent, keys[depth], values[depth]));
		span_check(wattr_snapshot_add_tag_text(snapshot, tag, texts[depth]));
		parent = tag;
	}
}

static FILE *begin_paths(struct sql *sql, const struct fleet *fleet)
{
	fputs("SELECT root, " LINE_TEXTS("label_keys") ", " LINE_TEXTS(
		      "label_values") ", " LINE_TEXTS("label_texts"),
	      sql_begin(sql));
	write_names_source(sql->out, fleet);
	return sql->out;
}

void labels_fetch(struct fleet *fleet, struct span *span)
{
	struct fetching fetching = { span, { "wanted" } };
	const struct wattr_cause_info *info;
	const struct wattr_slow_call *call;
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(span->snapshot, i)); i++)
		want_tag(&fetching, wattr_row_tag(row));
	for (size_t i = 0; (info = wattr_snapshot_cause(span->snapshot, i)); i++) {
		want_tag(&fetching, info->victim.tag);
		want_tag(&fetching, info->culprit.tag);
	}
	for (size_t i = 0; (call = wattr_snapshot_slow_call(span->snapshot, i)); i++) {
		want_tag(&fetching, call->work.tag);
		for (size_t n = 0; n < call->nr_causes; n++)
			want_tag(&fetching, call->causes[n].culprit.tag);
	}
	/* Each round may find roots for the next. */
	while (fetching.wanted.count) {
		struct id_set wanted = fetching.wanted;
		struct sql sql;

		fetching.wanted = (struct id_set){ wanted.name };
		fputs(" AND tag IN wanted ORDER BY tag, weight DESC LIMIT 1 BY tag",
		      begin_paths(&sql, fleet));
		sql.sets = &wanted;
		sql.nr_sets = 1;
		ask(fleet, &sql, read_path, &fetching);
		free(wanted.ids);
	}
	wattr_lookup_clear(&fetching.seen);
}

static bool has_key(const struct span *span, const char *key)
{
	const struct wattr_name *name;

	for (size_t i = 0; (name = wattr_snapshot_name(span->snapshot, i)); i++)
		if (!strcmp(wattr_name_key(name), key))
			return true;
	return false;
}

void labels_fetch_examples(struct fleet *fleet, const struct keys *keys, struct span *span)
{
	struct fetching fetching = { span };
	struct sql sql;

	for (size_t i = 0; i < keys->count; i++) {
		const char *key = keys->at[i];

		if (lost_is_cgroup_key(key) || !strcmp(key, TEXT_KEY) || has_key(span, key))
			continue;
		fputs(" AND has(label_keys, ", begin_paths(&sql, fleet));
		sql_write_text(sql.out, key);
		fputs(") LIMIT 1", sql.out);
		ask(fleet, &sql, read_path, &fetching);
		if (has_key(span, key))
			continue;
		/* It is misspelt, and other names show what was meant. */
		fprintf(begin_paths(&sql, fleet), " LIMIT %d", EXAMPLES);
		ask(fleet, &sql, read_path, &fetching);
	}
	free(fetching.wanted.ids);
	wattr_lookup_clear(&fetching.seen);
}
