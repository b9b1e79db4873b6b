// SPDX-License-Identifier: MIT
/* The group-by.  Roll-ups, why, the history and the page all find a row's group here. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "query.h"

/* One row on its way into a group. */
struct member {
	const struct wattr_query *query;
	wattr_label_fn *label;
	const void *context;
	struct wattr_snapshot *result; /* if not NULL, gets the names, and @context is a snapshot */
	uint64_t ns;		       /* the weight of the row's texts */
	unsigned int cgroup_keys;      /* set to those of the query's that only its cgroup gives */
};

static const char *value_of(const struct member *member, const struct wattr_work *work,
			    const char *key)
{
	return wattr_query_label(member->query, work, key, member->label, member->context);
}

/* A group's label gets its text from the group's busiest member that has one. */
static void offer_text(const struct member *member, wattr_tag_t group, wattr_tag_t tag,
		       const char *key)
{
	const struct wattr_snapshot *snapshot = member->context;
	const struct wattr_name *name;

	if (!wattr_snapshot_has_tag_texts(snapshot))
		return;
	name = wattr_snapshot_find_key(snapshot, tag, key);
	if (name &&
	    (name->description || wattr_snapshot_text(snapshot, key, wattr_name_value(name))))
		wattr_snapshot_offer_tag_text(member->result, group, name->description, member->ns);
}

/* The text of the innermost label that has one.  Only a snapshot knows texts. */
static const char *text_of(const struct member *member, wattr_tag_t tag)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t count = member->label ? 0 : wattr_snapshot_path(member->context, tag, path, NULL);
	const char *text = NULL;

	while (!text && count--) {
		text = path[count]->description;
		if (!text)
			text = wattr_snapshot_text(member->context, path[count]->text,
						   wattr_name_value(path[count]));
	}
	return text;
}

/* Gives @work the tag that has its labels for the query's keys, in the query's order. */
static int group_by_labels(const struct member *member, struct wattr_work *work)
{
	const struct wattr_query *query = member->query;
	bool has_every_key = true, has_every_value = true;
	wattr_tag_t parent = 0;

	for (size_t i = 0; i < query->nr_by; i++) {
		const char *key = query->by[i].text, *value = NULL, *text = NULL;
		char hash[sizeof("0123456789abcdef")];
		wattr_tag_t tag;
		int err;

		if (query->by[i].kind == WATTR_KEY_LABEL)
			value = value_of(member, work, key);
		else if (query->by[i].kind == WATTR_KEY_TEXT)
			text = text_of(member, work->tag);
		else
			continue;
		/* A text may be longer than a value. */
		if (text) {
			snprintf(hash, sizeof(hash), "%016" PRIx64,
				 (uint64_t)XXH3_64bits(text, strlen(text)));
			key = "label_text";
			value = hash;
		}
		if (!value)
			has_every_key = false;
		if (!value || !*value) {
			has_every_value = false;
			continue;
		}
		err = wattr_tag_hash(parent, key, value, &tag);
		if (!err && member->result && !wattr_snapshot_find_name(member->result, tag))
			err = wattr_snapshot_add_name(member->result, tag, parent, key, value);
		if (!err && member->result && text)
			err = wattr_snapshot_add_tag_text(member->result, tag, text);
		if (err)
			return err;
		if (member->result && !query->by_kind[WATTR_KEY_TEXT])
			offer_text(member, tag, work->tag, key);
		parent = tag;
	}
	work->tag = parent;
	work->cgroup = NULL;
	if (has_every_key && !(work->flags & WATTR_ROW_REST))
		work->flags &= ~WATTR_ROW_OTHER;
	return has_every_value;
}

/* The work keeps its own path, and those of the query's keys that only its cgroup gives. */
static void group_by_tag(struct member *member, struct wattr_work *work)
{
	struct wattr_work path = *work;

	path.cgroup = NULL;
	for (int i = 0; work->cgroup && i < WATTR_NR_CGROUP_KEYS; i++)
		if (member->query->by_cgroup & 1 << i &&
		    !value_of(member, &path, wattr_cgroup_keys[i]))
			member->cgroup_keys |= 1 << i;
	if (!member->cgroup_keys)
		work->cgroup = NULL;
}

/* Returns as wattr_query_name_group() does. */
static int find_group(struct member *member, struct wattr_work *work)
{
	const struct wattr_query *query = member->query;

	if (query->ignores_cgroups)
		work->cgroup = NULL;
	if (!query->nr_by)
		return 0;
	work->birth = 0;
	if (!query->by_kind[WATTR_KEY_UID])
		work->uid = WATTR_UID_ANY;
	if (!query->by_kind[WATTR_KEY_HOST])
		work->host = NULL;
	if (!query->by_kind[WATTR_KEY_TAG])
		return group_by_labels(member, work);
	group_by_tag(member, work);
	return 0;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash;
}

uint64_t wattr_query_group(const struct wattr_query *query, const struct wattr_work *work,
			   wattr_label_fn *label, const void *context)
{
	struct member member = { query, label, context };
	struct wattr_work group = *work;
	uint64_t hash;

	if (find_group(&member, &group) > 0)
		group.flags &= ~WATTR_ROW_UNTAGGED;
	hash = XXH3_64bits_withSeed(&group.tag, sizeof(group.tag),
				    (uint64_t)group.uid << 32 | group.flags);
	hash = hash_text(hash + group.birth, group.host);
	if (!query->nr_by)
		return hash_text(hash, group.cgroup);
	for (int i = 0; i < WATTR_NR_CGROUP_KEYS; i++) {
		hash++; /* so that equal values of two keys differ */
		if (member.cgroup_keys & 1 << i)
			hash = hash_text(hash, value_of(&member, work, wattr_cgroup_keys[i]));
	}
	return hash;
}

int wattr_query_name_group(const struct wattr_query *query, const struct wattr_snapshot *snapshot,
			   struct wattr_work *work, uint64_t ns, struct wattr_snapshot *result)
{
	struct member member = { query, NULL, snapshot, result, ns };
	int may_mix = find_group(&member, work);

	if (query->nr_by && !query->by_kind[WATTR_KEY_TAG])
		return may_mix;
	if (member.cgroup_keys && !(member.cgroup_keys & 1 << WATTR_CGROUP_PATH)) {
		work->cgroup = wattr_cgroup_narrow(result, work->cgroup, member.cgroup_keys);
		if (!work->cgroup)
			return -ENOMEM;
		if (!wattr_cgroup_has_labels(work->cgroup))
			work->cgroup = NULL;
	}
	return wattr_snapshot_copy_path(result, snapshot, work->tag);
}

static bool has_untagged_rows(const struct wattr_snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->rows.count; i++)
		if (snapshot->rows.at[i].work.flags & WATTR_ROW_UNTAGGED)
			return true;
	return false;
}

/* Keeps the names that no row uses too: in a later merge, one may label another host's bare tag. */
static int copy_all_names(struct wattr_snapshot *result, const struct wattr_snapshot *snapshot,
			  const struct wattr_query *query)
{
	int err = 0;

	if (!query->skips_untagged || !has_untagged_rows(snapshot))
		return wattr_snapshot_copy_names(result, snapshot);
	for (size_t i = 0; !err && i < snapshot->names.count; i++) {
		const struct wattr_name *name = snapshot->names.at[i];

		if (name->parent || strcmp(name->text, "command"))
			err = wattr_snapshot_copy_path(result, snapshot, name->tag);
	}
	return err;
}

/* @has_tagged_work has an element for each row that @result may get. */
static int sum_groups(struct wattr_snapshot *result, const struct wattr_snapshot *snapshot,
		      const struct wattr_query *query, bool *has_tagged_work)
{
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		struct wattr_work work = snapshot->rows.at[i].work;
		bool is_tagged = !(work.flags & WATTR_ROW_UNTAGGED);
		ssize_t position;
		int may_mix;

		if (!wattr_query_selects(query, &work, NULL, snapshot))
			continue;
		may_mix =
			wattr_query_name_group(query, snapshot, &work,
					       snapshot->rows.at[i].counters[WATTR_CPU_NS], result);
		if (may_mix < 0)
			return may_mix;
		if (may_mix)
			work.flags &= ~WATTR_ROW_UNTAGGED;
		position = wattr_snapshot_sum_timed_row(result, work, snapshot->rows.at[i].counters,
							wattr_row_latency(&snapshot->rows.at[i]));
		if (position < 0)
			return position;
		has_tagged_work[position] |= is_tagged;
	}
	for (size_t i = 0; i < result->rows.count; i++)
		if (!has_tagged_work[i])
			result->rows.at[i].work.flags |= WATTR_ROW_UNTAGGED;
	wattr_lookup_clear(&result->row_by_identity);
	return 0;
}

int wattr_snapshot_rollup(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			  struct wattr_snapshot **out)
{
	struct wattr_snapshot *result;
	int err = wattr_snapshot_new_like(snapshot, &result);
	bool *has_tagged_work;

	if (err)
		return err;
	has_tagged_work = calloc(snapshot->rows.count + 1, sizeof(*has_tagged_work));
	if (!has_tagged_work)
		return wattr_snapshot_finish(result, -ENOMEM, out);
	if (!query->where.count && (!query->nr_by || query->by_kind[WATTR_KEY_TAG]))
		err = copy_all_names(result, snapshot, query);
	if (!err)
		err = sum_groups(result, snapshot, query, has_tagged_work);
	free(has_tagged_work);
	return wattr_snapshot_finish(result, err, out);
}
