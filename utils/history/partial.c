// SPDX-License-Identifier: GPL-2.0-or-later
#include "partial.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"

struct condition {
	const char *key, *value;
	bool negated, is_prefix;
};

struct partial {
	const struct span *sum;
	struct wattr_query *query;
	const char *by[WATTR_MAX_DEPTH];
	size_t nr_by;
	bool by_tag; /* then, as without any key, a group has its whole path */
	struct condition *where;
	size_t nr_where;
	bool filters_by_number;

	/* What the "other" rows may hide; filled at the first question. */
	bool is_indexed;
	struct wattr_lookup others; /* by tag, or else by digest_values() */
	unsigned int *key_sets;	    /* the different sets of @by that they have, as bits */
	size_t nr_key_sets;
	uint64_t hidden_ns;
	const char *hidden_key; /* one of the keys that they lost */
	bool filters_drop_time;
	const struct wattr_row **rests; /* those that may hold a group's time */
	size_t nr_rests;
};

struct partial *partial_new(const struct span *sum, struct wattr_query *query)
{
	struct partial *partial = xcalloc(1, sizeof(*partial));
	const char *key, *value;
	unsigned int flags;

	*partial = (struct partial){ sum, query };
	for (size_t i = 0; (key = wattr_query_key(query, i)); i++) {
		if (strcmp(key, "tag"))
			partial->by[partial->nr_by++] = key;
		else
			partial->by_tag = true;
	}
	/* A filter on a number is left out, which can only mark more groups. */
	for (size_t i = 0; (key = wattr_query_condition(query, i, &value, &flags)); i++) {
		if (strcmp(key, "tag") && strcmp(key, "uid"))
			*XAPPEND(partial->where, partial->nr_where) =
				(struct condition){ key, value, flags & WATTR_WHERE_NOT,
						    flags & WATTR_WHERE_PREFIX };
		else
			partial->filters_by_number = true;
	}
	return partial;
}

void partial_free(struct partial *partial)
{
	wattr_lookup_clear(&partial->others);
	free(partial->key_sets);
	free(partial->rests);
	free(partial->where);
	wattr_query_free(partial->query);
	free(partial);
}

static bool groups_have_paths(const struct partial *partial)
{
	return partial->by_tag || !partial->nr_by;
}

/* Whether the work in @row can never have had a label with @key, which it lacks. */
static bool never_had_key(const struct wattr_row *row, const char *key)
{
	bool is_command = !strcmp(key, "command");

	if (wattr_row_flags(row) & WATTR_ROW_UNTAGGED)
		return !is_command;
	return wattr_row_work(row)->cgroup && (is_command || lost_is_cgroup_key(key));
}

/* NULL if it is not known. */
static const char *value_of(const struct wattr_snapshot *snapshot, const struct wattr_row *row,
			    const char *key, char number[LABEL_SHORT_BYTES])
{
	const char *value;

	if (!strcmp(key, "host"))
		return wattr_row_host(row) ?: "";
	if (!strcmp(key, "uid"))
		return wattr_row_uid(row) == WATTR_UID_ANY ?
			       NULL :
			       label_number(number, wattr_row_uid(row));
	value = wattr_snapshot_work_label(snapshot, wattr_row_work(row), key);
	return !value && never_had_key(row, key) ? "" : value;
}

/* Tagged and untagged work each have an "other" row with tag 0. */
static uint64_t other_row_key(wattr_tag_t tag, const struct wattr_row *row)
{
	return wattr_row_flags(row) & WATTR_ROW_UNTAGGED ? ~tag : tag;
}

static uint64_t digest_values(const struct partial *partial, const struct wattr_snapshot *snapshot,
			      const struct wattr_row *row, unsigned int key_set)
{
	uint64_t digests[WATTR_MAX_DEPTH + 1] = { key_set };
	char number[LABEL_SHORT_BYTES];

	for (size_t i = 0; i < partial->nr_by; i++) {
		const char *value;

		if (!(key_set & 1U << i))
			continue;
		value = value_of(snapshot, row, partial->by[i], number) ?: "";
		digests[i + 1] = wattr_lookup_digest(value, strlen(value));
	}
	return wattr_lookup_digest(digests, sizeof(digests));
}

static bool matches(const struct condition *condition, const char *value)
{
	if (condition->is_prefix)
		return !strncmp(value, condition->value, strlen(condition->value));
	return !strcmp(value, condition->value);
}

/* What to ask of the lost labels.  Those are hashes, so any of them may have a prefix. */
static const char *lost_value(const struct condition *condition)
{
	return condition->is_prefix ? NULL : condition->value;
}

/* As lost_has().  A text may have gone with any label. */
static bool has_lost(const struct partial *partial, const char *key, const char *value)
{
	const struct lost_labels *lost = &partial->sum->lost;

	if (!strcmp(key, "label-text"))
		return lost->nr_keys || lost->unlisted_keys;
	return lost_has(lost, key, value);
}

/* Whether a row whose value for @key is @value, or NULL if unknown, can pass the filters on it. */
static bool may_pass_key(const struct partial *partial, const char *key, const char *value)
{
	bool has_wanted = false, is_wanted = false;

	for (size_t i = 0; i < partial->nr_where; i++) {
		const struct condition *condition = &partial->where[i];

		if (strcmp(condition->key, key))
			continue;
		if (condition->negated) {
			if (value && matches(condition, value))
				return false;
			continue;
		}
		has_wanted = true;
		if (value)
			is_wanted |= matches(condition, value);
		else
			is_wanted |= !*condition->value ||
				     lost_has(&partial->sum->lost, key, lost_value(condition));
	}
	return is_wanted || !has_wanted;
}

/*
 * Returns whether some of the time in @other may pass the filters.  Where that depends
 * on a lost label, it sets @lost_key.
 */
static bool may_pass_filters(const struct partial *partial, const struct wattr_row *other,
			     const char **lost_key)
{
	char number[LABEL_SHORT_BYTES];

	for (size_t i = 0; i < partial->nr_where; i++) {
		const struct condition *condition = &partial->where[i];
		const char *value = value_of(partial->sum->snapshot, other, condition->key, number);

		if (!may_pass_key(partial, condition->key, value))
			return false;
		if (!value && lost_has(&partial->sum->lost, condition->key,
				       *condition->value ? lost_value(condition) : NULL))
			*lost_key = condition->key;
	}
	return true;
}

static void add_key_set(struct partial *partial, unsigned int key_set)
{
	for (size_t i = 0; i < partial->nr_key_sets; i++)
		if (partial->key_sets[i] == key_set)
			return;
	*XAPPEND(partial->key_sets, partial->nr_key_sets) = key_set;
}

static void index_other_row(struct partial *partial, const struct wattr_row *other)
{
	const struct wattr_snapshot *snapshot = partial->sum->snapshot;
	const char *lost_key = NULL;
	char number[LABEL_SHORT_BYTES];
	unsigned int key_set = 0;

	if (!may_pass_filters(partial, other, &lost_key))
		return;
	partial->filters_drop_time |= lost_key != NULL;
	for (size_t i = 0; i < partial->nr_by; i++) {
		if (value_of(snapshot, other, partial->by[i], number))
			key_set |= 1U << i;
		else if (has_lost(partial, partial->by[i], NULL))
			lost_key = partial->by[i];
	}
	if (groups_have_paths(partial)) {
		span_check(wattr_lookup_add(&partial->others,
					    other_row_key(wattr_row_tag(other), other), 0));
	} else if (lost_key) {
		add_key_set(partial, key_set);
		span_check(wattr_lookup_add(&partial->others,
					    digest_values(partial, snapshot, other, key_set), 0));
	}
	if (lost_key) {
		partial->hidden_ns += wattr_row_counter(other, WATTR_CPU_NS);
		partial->hidden_key = lost_key;
	}
}

static bool filters_by_more_than_host(const struct partial *partial)
{
	for (size_t i = 0; i < partial->nr_where; i++)
		if (strcmp(partial->where[i].key, "host"))
			return true;
	return partial->filters_by_number;
}

/* A "rest" row knows at most its host. */
static void index_rest_row(struct partial *partial, const struct wattr_row *rest)
{
	const char *host = wattr_row_host(rest);
	bool only_by_host =
		host && !partial->by_tag && partial->nr_by == 1 && !strcmp(partial->by[0], "host");

	if (host && !may_pass_key(partial, "host", host))
		return;
	if (filters_by_more_than_host(partial) || (!host && partial->nr_where))
		partial->filters_drop_time = true;
	else if (only_by_host)
		return;
	*XAPPEND(partial->rests, partial->nr_rests) = rest;
}

static void index_other_rows(struct partial *partial)
{
	const struct span *sum = partial->sum;
	bool lost_labels = sum->lost.nr_keys || sum->lost.unlisted_keys;
	const struct wattr_row *row;

	if (partial->is_indexed || (!lost_labels && !sum->rest_is_lost))
		return;
	partial->is_indexed = true;
	for (size_t i = 0; (row = wattr_snapshot_row(sum->snapshot, i)); i++) {
		if (wattr_row_flags(row) & WATTR_ROW_REST) {
			if (sum->rest_is_lost)
				index_rest_row(partial, row);
		} else if (wattr_row_flags(row) & WATTR_ROW_OTHER && lost_labels) {
			index_other_row(partial, row);
		}
	}
}

/* Whether @group has a label, or a path, that only tagged work can have. */
static bool is_only_tagged(const struct partial *partial, const struct wattr_snapshot *groups,
			   const struct wattr_row *group)
{
	if (groups_have_paths(partial))
		return !(wattr_row_flags(group) & WATTR_ROW_UNTAGGED);
	for (size_t i = 0; i < partial->nr_by; i++)
		if (strcmp(partial->by[i], "command") && !lost_is_cgroup_key(partial->by[i]) &&
		    wattr_snapshot_label(groups, wattr_row_tag(group), partial->by[i]))
			return true;
	return false;
}

static bool may_be_in_rest(const struct partial *partial, const struct wattr_snapshot *groups,
			   const struct wattr_row *group)
{
	const char *host = wattr_row_host(group);

	for (size_t i = 0; i < partial->nr_rests; i++) {
		const struct wattr_row *rest = partial->rests[i];

		if (host && wattr_row_host(rest) && strcmp(host, wattr_row_host(rest)))
			continue;
		if (!(wattr_row_flags(rest) & WATTR_ROW_UNTAGGED) ||
		    !is_only_tagged(partial, groups, group))
			return true;
	}
	return false;
}

/* Goes up from the group's tag for as long as its labels are lost ones, and looks for an "other" row. */
static bool is_path_partial(const struct partial *partial, const struct wattr_snapshot *groups,
			    const struct wattr_row *group)
{
	const struct lost_labels *lost = &partial->sum->lost;
	wattr_tag_t tag = wattr_row_tag(group);
	char number[LABEL_SHORT_BYTES];

	for (int depth = 0; tag && depth <= WATTR_MAX_PATH_NAMES; depth++) {
		const struct wattr_name *name = wattr_snapshot_find_name(groups, tag);

		/* A tag may have been cut while it was bare, and named later. */
		if (lost_has(lost, "tag", label_number(number, tag)) &&
		    wattr_lookup_find(&partial->others, other_row_key(0, group)) != WATTR_NOWHERE)
			return true;
		if (!name || !lost_has(lost, wattr_name_key(name), wattr_name_value(name)))
			return false;
		tag = wattr_name_parent(name);
		if (wattr_lookup_find(&partial->others, other_row_key(tag, group)) != WATTR_NOWHERE)
			return true;
	}
	return false;
}

/* A group that lacks a key is no different there from an "other" row that lacks it. */
static bool has_lost_labels_outside(const struct partial *partial,
				    const struct wattr_snapshot *groups,
				    const struct wattr_row *group, unsigned int key_set)
{
	char number[LABEL_SHORT_BYTES];

	for (size_t i = 0; i < partial->nr_by; i++) {
		const char *value = value_of(groups, group, partial->by[i], number);

		if (!(key_set & 1U << i) && value &&
		    !lost_has(&partial->sum->lost, partial->by[i], value))
			return false;
	}
	return true;
}

/* Such time went to a parent cgroup, so no "other" row shows it. */
static bool has_lost_cgroup(const struct partial *partial, const struct wattr_snapshot *groups,
			    const struct wattr_row *group)
{
	const struct lost_labels *lost = &partial->sum->lost;
	const struct wattr_work *work = wattr_row_work(group);

	for (size_t i = 0; i < partial->nr_by; i++) {
		const char *value = wattr_snapshot_work_label(groups, work, partial->by[i]);

		if (lost_has_cgroup(lost, partial->by[i], value ?: ""))
			return true;
	}
	for (size_t i = 0; i < partial->nr_where; i++)
		if (lost_has_cgroup(lost, partial->where[i].key, lost_value(&partial->where[i])))
			return true;
	return false;
}

bool partial_has(struct partial *partial, const struct wattr_snapshot *groups,
		 const struct wattr_row *group)
{
	index_other_rows(partial);
	if (!partial->is_indexed || wattr_row_flags(group) & WATTR_ROW_OTHER)
		return false;
	if (partial->sum->lacks_rows || may_be_in_rest(partial, groups, group) ||
	    has_lost_cgroup(partial, groups, group))
		return true;
	if (groups_have_paths(partial))
		return is_path_partial(partial, groups, group);
	for (size_t i = 0; i < partial->nr_key_sets; i++) {
		unsigned int key_set = partial->key_sets[i];
		uint64_t digest = digest_values(partial, groups, group, key_set);

		if (wattr_lookup_find(&partial->others, digest) != WATTR_NOWHERE &&
		    has_lost_labels_outside(partial, groups, group, key_set))
			return true;
	}
	return false;
}

bool partial_is_possible(struct partial *partial)
{
	index_other_rows(partial);
	return partial->others.count || partial->nr_rests || partial->sum->lacks_rows ||
	       lost_has_cgroup(&partial->sum->lost, "cgroup", NULL);
}

bool partial_lacks_rows(struct partial *partial)
{
	index_other_rows(partial);
	return partial->filters_drop_time || partial->sum->lacks_rows;
}

char *partial_warning(struct partial *partial)
{
	char time[LABEL_SHORT_BYTES];

	index_other_rows(partial);
	if (!partial->hidden_key)
		return NULL;
	return xasprintf(
		"Up to %s of CPU time lost its label '%s', so some groups are partial or missing.",
		label_quantity(time, partial->hidden_ns, WATTR_UNIT_NS), partial->hidden_key);
}
