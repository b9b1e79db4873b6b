// SPDX-License-Identifier: MIT
/* Queries, and which work they select. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "query.h"

enum wattr_key_kind wattr_key_kind(const char *key)
{
	if (!strcmp(key, "uid"))
		return WATTR_KEY_UID;
	if (!strcmp(key, "host"))
		return WATTR_KEY_HOST;
	if (!strcmp(key, "label-text"))
		return WATTR_KEY_TEXT;
	return strcmp(key, "tag") ? WATTR_KEY_LABEL : WATTR_KEY_TAG;
}

static int parse_key(const char *text, struct wattr_key *key)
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
	struct wattr_key parsed;

	if (parse_key(key, &parsed))
		return -EINVAL;
	for (size_t i = 0; i < query->nr_by; i++)
		if (!strcmp(query->by[i].text, key))
			return -EEXIST;
	if (query->nr_by == WATTR_MAX_DEPTH)
		return -E2BIG;
	query->by[query->nr_by++] = parsed;
	query->by_kind[parsed.kind] = true;
	if (wattr_cgroup_key(key) >= 0)
		query->by_cgroup |= 1 << wattr_cgroup_key(key);
	return 0;
}

int wattr_query_where(struct wattr_query *query, const char *key, const char *value,
		      unsigned int flags)
{
	struct wattr_condition condition = { .negated = flags & WATTR_WHERE_NOT,
					     .is_prefix = flags & WATTR_WHERE_PREFIX };

	if (flags & ~(WATTR_WHERE_NOT | WATTR_WHERE_PREFIX) || parse_key(key, &condition.key) ||
	    condition.key.kind == WATTR_KEY_TEXT)
		return -EINVAL;
	if ((condition.key.kind == WATTR_KEY_UID || condition.key.kind == WATTR_KEY_TAG) &&
	    (condition.is_prefix || parse_number(value, &condition.number)))
		return -EINVAL;
	if (!wattr_array_reserve(query->where, query->where.count + 1))
		return -ENOMEM;
	condition.value = strdup(value);
	if (!condition.value)
		return -ENOMEM;
	query->where.at[query->where.count++] = condition;
	return 0;
}

void wattr_query_skip_untagged(struct wattr_query *query)
{
	query->skips_untagged = true;
}

void wattr_query_tagged_only(struct wattr_query *query)
{
	query->skips_untagged = true;
	query->ignores_cgroups = true;
}

const char *wattr_query_key(const struct wattr_query *query, size_t index)
{
	return index < query->nr_by ? query->by[index].text : NULL;
}

const char *wattr_query_condition(const struct wattr_query *query, size_t index, const char **value,
				  unsigned int *flags)
{
	if (index >= query->where.count)
		return NULL;
	if (value)
		*value = query->where.at[index].value;
	if (flags)
		*flags = query->where.at[index].negated * WATTR_WHERE_NOT |
			 query->where.at[index].is_prefix * WATTR_WHERE_PREFIX;
	return query->where.at[index].key.text;
}

static bool has_value(const struct wattr_work *work, const char *value,
		      const struct wattr_condition *condition)
{
	if (condition->key.kind == WATTR_KEY_UID)
		return work->uid == condition->number;
	if (condition->key.kind == WATTR_KEY_TAG)
		return work->tag == condition->number;
	if (condition->is_prefix)
		return !strncmp(value ? value : "", condition->value, strlen(condition->value));
	return !strcmp(value ? value : "", condition->value);
}

static bool has_a_wanted_value(const struct wattr_query *query, const struct wattr_work *work,
			       const char *key, const char *value)
{
	for (size_t i = 0; i < query->where.count; i++) {
		const struct wattr_condition *condition = &query->where.at[i];

		if (!condition->negated && has_value(work, value, condition) &&
		    !strcmp(condition->key.text, key))
			return true;
	}
	return false;
}

int wattr_query_selects(const struct wattr_query *query, const struct wattr_work *work,
			wattr_label_fn *label, const void *context)
{
	if (query->skips_untagged && work->flags & WATTR_ROW_UNTAGGED)
		return false;
	for (size_t i = 0; i < query->where.count; i++) {
		const struct wattr_condition *condition = &query->where.at[i];
		const char *key = condition->key.text, *value = work->host;

		if (condition->key.kind == WATTR_KEY_LABEL)
			value = wattr_query_label(query, work, key, label, context);
		if (condition->negated && has_value(work, value, condition))
			return false;
		if (!condition->negated && !has_a_wanted_value(query, work, key, value))
			return false;
	}
	return true;
}
