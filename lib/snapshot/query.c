// SPDX-License-Identifier: MIT
/* Filtering and grouping. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "private.h"

struct key {
	enum wattr_key_kind kind;
	char text[WATTR_MAX_KEY_BYTES + 1];
};

struct condition {
	struct key key;
	bool negated;
	uint64_t number;
	char *value;
};

struct wattr_query {
	struct key by[WATTR_MAX_DEPTH];
	size_t nr_by;
	bool by_kind[WATTR_NR_KEY_KINDS];

	WATTR_ARRAY(struct condition) where;
};

enum wattr_key_kind wattr_key_kind(const char *key)
{
	if (!strcmp(key, "uid"))
		return WATTR_KEY_UID;
	if (!strcmp(key, "host"))
		return WATTR_KEY_HOST;
	return strcmp(key, "tag") ? WATTR_KEY_LABEL : WATTR_KEY_TAG;
}

static int parse_key(const char *text, struct key *key)
{
	wattr_tag_t unused;

	key->kind = wattr_key_kind(text);
	if (key->kind == WATTR_KEY_LABEL && wattr_tag_hash(0, text, "", &unused))
		return -EINVAL;
	memcpy(key->text, text, strlen(text) + 1);
	return 0;
}

static int parse_number(const char *text, uint64_t *number)
{
	bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
	char *end;

	errno = 0;
	*number = strtoull(text, &end, hex ? 16 : 10);
	return !isdigit((unsigned char)*text) || errno || *end ? -EINVAL : 0;
}

int wattr_query_new(struct wattr_query **out)
{
	struct wattr_query *query = calloc(1, sizeof(*query));

	if (!query)
		return -ENOMEM;
	*out = query;
	return 0;
}

void wattr_query_free(struct wattr_query *query)
{
	if (!query)
		return;
	for (size_t i = 0; i < query->where.count; i++)
		free(query->where.at[i].value);
	free(query->where.at);
	free(query);
}

int wattr_query_by(struct wattr_query *query, const char *key)
{
	struct key parsed;

	if (parse_key(key, &parsed))
		return -EINVAL;
	for (size_t i = 0; i < query->nr_by; i++)
		if (!strcmp(query->by[i].text, key))
			return -EEXIST;
	if (query->nr_by == WATTR_MAX_DEPTH)
		return -E2BIG;
	query->by[query->nr_by++] = parsed;
	query->by_kind[parsed.kind] = true;
	return 0;
}

int wattr_query_where(struct wattr_query *query, const char *key, const char *value,
		      unsigned int flags)
{
	struct condition condition = { .negated = flags & WATTR_WHERE_NOT };

	if (flags & ~WATTR_WHERE_NOT || parse_key(key, &condition.key))
		return -EINVAL;
	if ((condition.key.kind == WATTR_KEY_UID || condition.key.kind == WATTR_KEY_TAG) &&
	    parse_number(value, &condition.number))
		return -EINVAL;
	if (!wattr_array_reserve(query->where, query->where.count + 1))
		return -ENOMEM;
	condition.value = strdup(value);
	if (!condition.value)
		return -ENOMEM;
	query->where.at[query->where.count++] = condition;
	return 0;
}

static bool has_value(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
		      const struct condition *condition)
{
	const char *value = row->host;

	if (condition->key.kind == WATTR_KEY_UID)
		return row->uid == condition->number;
	if (condition->key.kind == WATTR_KEY_TAG)
		return row->tag == condition->number;
	if (condition->key.kind == WATTR_KEY_LABEL)
		value = wattr_snapshot_label(snapshot, row->tag, condition->key.text);
	return !strcmp(value ? value : "", condition->value);
}

static bool has_a_wanted_value(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
			       const struct wattr_query *query, const char *key)
{
	for (size_t i = 0; i < query->where.count; i++) {
		const struct condition *condition = &query->where.at[i];

		if (!condition->negated && !strcmp(condition->key.text, key) &&
		    has_value(snapshot, row, condition))
			return true;
	}
	return false;
}

static bool is_selected(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
			const struct wattr_query *query)
{
	for (size_t i = 0; i < query->where.count; i++) {
		const struct condition *condition = &query->where.at[i];

		if (condition->negated && has_value(snapshot, row, condition))
			return false;
		if (!condition->negated &&
		    !has_a_wanted_value(snapshot, row, query, condition->key.text))
			return false;
	}
	return true;
}

static int copy_path(struct wattr_snapshot *result, const struct wattr_snapshot *snapshot,
		     wattr_tag_t tag)
{
	int err = 0;

	while (!err && !wattr_snapshot_find_name(result, tag)) {
		const struct wattr_name *name = wattr_snapshot_find_name(snapshot, tag);

		if (!name)
			break;
		err = wattr_snapshot_copy_name(result, name);
		tag = name->parent;
	}
	return err;
}

/* Gives @row the tag of its group: its labels for the query's keys, in the query's order. */
static int regroup_row(struct wattr_snapshot *result, const struct wattr_snapshot *snapshot,
		       const struct wattr_query *query, struct wattr_row *row)
{
	wattr_tag_t parent = 0;
	bool complete = true;

	for (size_t i = 0; i < query->nr_by; i++) {
		const char *key = query->by[i].text, *value;
		wattr_tag_t tag;
		int err;

		if (query->by[i].kind != WATTR_KEY_LABEL)
			continue;
		value = wattr_snapshot_label(snapshot, row->tag, key);
		complete &= value != NULL;
		if (!value || !*value)
			continue;
		err = wattr_tag_hash(parent, key, value, &tag);
		if (!err && !wattr_snapshot_find_name(result, tag))
			err = wattr_snapshot_add_name(result, tag, parent, key, value);
		if (err)
			return err;
		parent = tag;
	}
	row->tag = parent;
	if (complete && !(row->flags & WATTR_ROW_REST))
		row->flags = 0;
	return 0;
}

static int add_to_group(struct wattr_snapshot *result, const struct wattr_snapshot *snapshot,
			const struct wattr_query *query, struct wattr_row row)
{
	int err = 0;

	if (query->nr_by) {
		row.birth = 0;
		if (!query->by_kind[WATTR_KEY_UID])
			row.uid = WATTR_UID_ANY;
		if (!query->by_kind[WATTR_KEY_HOST])
			row.host = NULL;
	}
	if (query->nr_by && !query->by_kind[WATTR_KEY_TAG])
		err = regroup_row(result, snapshot, query, &row);
	else if (query->where.count)
		err = copy_path(result, snapshot, row.tag);
	return err ? err : wattr_snapshot_sum_row(result, &row);
}

int wattr_snapshot_rollup(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			  struct wattr_snapshot **out)
{
	struct wattr_snapshot *result;
	int err = wattr_snapshot_new_like(snapshot, &result);

	if (err)
		return err;
	/* Keep unused names too: in a later merge, one may label another host's bare tag. */
	if (!query->where.count && (!query->nr_by || query->by_kind[WATTR_KEY_TAG]))
		err = wattr_snapshot_copy_names(result, snapshot);
	for (size_t i = 0; !err && i < snapshot->rows.count; i++)
		if (is_selected(snapshot, &snapshot->rows.at[i], query))
			err = add_to_group(result, snapshot, query, snapshot->rows.at[i]);
	return wattr_snapshot_finish(result, err, out);
}
