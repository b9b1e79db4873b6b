// SPDX-License-Identifier: GPL-2.0-or-later
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "alloc.h"
#include "leb128.h"
#include "step.h"
#include "too-large.h"

#define MAX_CGROUP_BYTES 65536
/* Of a cause: the flags, the tag, the uid and the cgroup. */
#define NUMBERS_OF_A_SIDE 4
#define MAX_CALL_CAUSES 256

/* A tag of the step.  Its number is computed, and its name added, only when they are needed. */
struct definition {
	const char *key, *value; /* NULL for a bare tag */
	wattr_tag_t tag;	 /* of a name, 0 until it is computed */
	uint32_t parent;
	uint32_t depth;
	bool is_used; /* by the query */
	bool is_added;
};

struct decoder {
	const unsigned char *at, *end;
	int err;
	bool is_format_1;
	struct span *span;
	struct step_filter filter;

	struct definition *definitions; /* the first stands for tag 0 */
	size_t nr_definitions;
	char **cgroups; /* their paths; the first is NULL */
	size_t nr_cgroups;
	const char *key; /* of the latest name */
	bool is_key_used;
	uint64_t keys_seen; /* a bit for each step_find_key() */
	const char *host;
	char value[WATTR_MAX_VALUE_BYTES + 1]; /* for step_row_label() */

	int counter_of_id[WATTR_NR_COUNTERS]; /* -1 if not wanted */
	bool skipped_values;
	uint64_t calls[WATTR_LATENCY_BUCKETS]; /* of the latest row */
	struct span old_others;		       /* in format 1: the "other" rows */
};

static void fail_decoder(struct decoder *decoder, int err)
{
	if (!decoder->err)
		decoder->err = err;
}

static inline uint64_t get_number(struct decoder *decoder)
{
	uint64_t number = 0;

	if (!leb128_get(&decoder->at, decoder->end, &number))
		fail_decoder(decoder, -EBADMSG);
	return number;
}

static const char *get_text(struct decoder *decoder)
{
	const unsigned char *text = decoder->at, *zero = memchr(text, 0, decoder->end - text);

	if (!zero) {
		fail_decoder(decoder, -EBADMSG);
		return "";
	}
	decoder->at = zero + 1;
	return (const char *)text;
}

static size_t get_position(struct decoder *decoder)
{
	uint64_t position = get_number(decoder);

	if (position < decoder->nr_definitions)
		return position;
	fail_decoder(decoder, -EBADMSG);
	return 0;
}

static void get_figures(struct decoder *decoder)
{
	uint64_t count = get_number(decoder), *energy = decoder->span->energy;
	bool wanted = decoder->filter.parts & SPAN_COUNTERS;

	for (uint64_t i = 0; i < count && !decoder->err; i++) {
		uint64_t value = get_number(decoder);

		if (wanted && i < nr_step_figures)
			span_add_figure(decoder->span, step_figures[i], value);
	}
	count = get_number(decoder);
	for (uint64_t i = 0; i < count && !decoder->err; i++) {
		uint64_t value = get_number(decoder);

		if (wanted && i < NR_ENERGY_FIGURES)
			energy[i] = too_large_add(energy[i], value);
	}
}

static wattr_tag_t compute_tag(struct decoder *decoder, size_t position)
{
	struct definition *definition = &decoder->definitions[position];

	if (!definition->tag && definition->key &&
	    wattr_tag_hash(compute_tag(decoder, definition->parent), definition->key,
			   definition->value, &definition->tag))
		fail_decoder(decoder, -EBADMSG);
	return definition->tag;
}

/* Gives the span the names of a definition's path, and returns its tag. */
static wattr_tag_t add_path(struct decoder *decoder, size_t position)
{
	struct definition *definition = &decoder->definitions[position];
	struct wattr_snapshot *snapshot = decoder->span->snapshot;
	wattr_tag_t tag = compute_tag(decoder, position), parent;

	if (definition->is_added || !definition->key)
		return tag;
	definition->is_added = true;
	parent = add_path(decoder, definition->parent);
	if (!wattr_snapshot_find_name(snapshot, tag))
		fail_decoder(decoder,
			     span_check(wattr_snapshot_add_name(
				     snapshot, tag, parent, definition->key, definition->value)));
	return tag;
}

wattr_tag_t step_row_add_names(const struct step_row *row)
{
	return add_path(row->decoder, row->position);
}

const char *step_row_label(const void *context, const struct wattr_work *work, const char *key)
{
	const struct step_row *row = context;
	struct decoder *decoder = row->decoder;
	const struct definition *name = &decoder->definitions[row->position];
	const char *value = NULL;

	for (; name->key; name = &decoder->definitions[name->parent])
		if (name->is_used && !strcmp(name->key, key))
			return name->value;
	if (name->tag)
		value = wattr_snapshot_label(decoder->span->snapshot, name->tag, key);
	return value ?: wattr_cgroup_label(work->cgroup, key, decoder->value);
}

int step_find_key(const struct wattr_query *query, const char *key)
{
	const char *used;

	for (int i = 0; query && (used = wattr_query_key(query, i)); i++)
		if (!strcmp(used, key))
			return i;
	for (int i = 0; query && (used = wattr_query_condition(query, i, NULL, NULL)); i++)
		if (!strcmp(used, key))
			return WATTR_MAX_DEPTH + i;
	return -1;
}

static void get_bare_tag(struct decoder *decoder)
{
	struct bare_tags *bare = decoder->filter.bare;
	wattr_tag_t tag = get_number(decoder);

	*XAPPEND(decoder->definitions, decoder->nr_definitions) =
		(struct definition){ .tag = tag, .is_used = true };
	if (bare && bare->names)
		span_copy_path(decoder->span, bare->names, tag);
	else if (bare)
		span_check(wattr_lookup_add(&bare->tags, tag, 0));
}

static bool wants_name(struct decoder *decoder, size_t position)
{
	const struct step_filter *filter = &decoder->filter;

	if (filter->bare && filter->bare->is_complete && !filter->bare->names)
		return wattr_lookup_find(&filter->bare->tags, compute_tag(decoder, position)) !=
		       WATTR_NOWHERE;
	/* The first few names show which keys there are, for a report that misspelt one. */
	return !(filter->skips_names || filter->trims_labels) || position <= WATTR_MAX_DEPTH;
}

static void get_name(struct decoder *decoder)
{
	size_t parent = get_position(decoder), position = decoder->nr_definitions;
	const char *key = get_text(decoder), *value = get_text(decoder);
	uint32_t depth = decoder->definitions[parent].depth + 1;
	uint64_t keys_seen = decoder->keys_seen;

	if (*key) {
		int index = step_find_key(decoder->filter.query, key);

		decoder->key = key;
		decoder->is_key_used = index >= 0;
		if (index >= 0)
			decoder->keys_seen |= 1ULL << index % 64;
	}
	/* An encoder's paths can be longer than a reader's, but never without end. */
	if (depth > WATTR_MAX_PATH_NAMES * WATTR_MAX_PATH_NAMES)
		fail_decoder(decoder, -EBADMSG);
	*XAPPEND(decoder->definitions, decoder->nr_definitions) =
		(struct definition){ decoder->key, value, 0, parent, depth, decoder->is_key_used };
	/* The first name with a key of the query shows that this key was not misspelt. */
	if (wants_name(decoder, position) || keys_seen != decoder->keys_seen)
		add_path(decoder, position);
}

static void get_counters(struct decoder *decoder, uint64_t *counters)
{
	memset(counters, 0, WATTR_NR_COUNTERS * sizeof(*counters));
	for (uint64_t mask = get_number(decoder); mask; mask &= mask - 1) {
		uint64_t value = get_number(decoder);
		unsigned int id = __builtin_ctzll(mask);

		if (id < WATTR_NR_COUNTERS && decoder->counter_of_id[id] >= 0)
			counters[decoder->counter_of_id[id]] = value;
		else
			decoder->skipped_values = true;
	}
}

/* Takes the next histogram off the front of the filter's part. */
static struct wattr_latency get_latency(struct decoder *decoder)
{
	const unsigned char *at = decoder->at, *end = decoder->end;
	struct step_data *part = &decoder->filter.latency;
	uint64_t count, first;

	if (!part->bytes)
		return (struct wattr_latency){};
	decoder->at = part->bytes;
	decoder->end = part->bytes + part->size;
	count = get_number(decoder);
	first = count ? get_number(decoder) : 0;
	if (count > WATTR_LATENCY_BUCKETS || first > WATTR_LATENCY_BUCKETS - count) {
		fail_decoder(decoder, -EBADMSG);
		first = count = 0;
	}
	for (size_t i = 0; i < count; i++)
		decoder->calls[i] = get_number(decoder);
	part->bytes += decoder->at - part->bytes;
	part->size = decoder->end - decoder->at;
	decoder->at = at;
	decoder->end = end;
	return (struct wattr_latency){ first, count, decoder->calls };
}

static void get_cgroup(struct decoder *decoder)
{
	uint64_t parent = get_number(decoder);
	const char *name = get_text(decoder);
	char *path;

	if (parent >= decoder->nr_cgroups) {
		fail_decoder(decoder, -EBADMSG);
		return;
	}
	path = xasprintf("%s%s", decoder->cgroups[parent] ?: "", name);
	*XAPPEND(decoder->cgroups, decoder->nr_cgroups) = path;
	if (strlen(path) > MAX_CGROUP_BYTES)
		fail_decoder(decoder, -EBADMSG);
}

/* Fills in all but the counters.  The tag is left 0 if labels are trimmed, since that query has no use for it. */
static void get_work(struct decoder *decoder, uint64_t flags, struct step_row *row)
{
	const struct step_filter *filter = &decoder->filter;
	size_t position = get_position(decoder);
	uint64_t cgroup;

	row->work = (struct wattr_work){ decoder->host, .uid = get_number(decoder) - 1,
					 .flags = flags };
	cgroup = decoder->is_format_1 ? 0 : get_number(decoder);
	if (cgroup >= decoder->nr_cgroups)
		fail_decoder(decoder, -EBADMSG);
	else if (filter->parts & SPAN_WHOLE_HOST)
		row->work.cgroup = decoder->cgroups[cgroup];
	while (filter->trims_labels && position && !decoder->definitions[position].is_used)
		position = decoder->definitions[position].parent;
	row->decoder = decoder;
	row->position = position;
	if (!filter->trims_labels)
		row->work.tag = compute_tag(decoder, position);
	row->is_selected = !filter->drops_unselected ||
			   wattr_query_selects(filter->query, &row->work, step_row_label, row);
}

static void get_row(struct decoder *decoder, uint64_t flags)
{
	const struct step_filter *filter = &decoder->filter;
	struct step_row row;

	get_work(decoder, flags, &row);
	get_counters(decoder, row.counters);
	row.latency = get_latency(decoder);
	if (flags & WATTR_ROW_UNTAGGED && !(filter->parts & SPAN_WHOLE_HOST))
		return;
	if (!row.is_selected && !(flags & WATTR_ROW_OTHER))
		return;
	if (filter->take_row && filter->take_row(filter->context, &row))
		return;
	row.work.tag = step_row_add_names(&row);
	fail_decoder(decoder, span_add_timed(decoder->span, row.work, row.counters, row.latency));
	if (decoder->is_format_1 && flags & WATTR_ROW_OTHER) {
		span_copy_path(&decoder->old_others, decoder->span->snapshot, row.work.tag);
		span_add_counters(&decoder->old_others, row.work, row.counters);
	}
}

static void skip_side(struct decoder *decoder)
{
	for (int i = 0; i < NUMBERS_OF_A_SIDE; i++)
		get_number(decoder);
}

static void get_cause(struct decoder *decoder)
{
	const struct step_filter *filter = &decoder->filter;
	struct wattr_cause_info info;
	struct step_row victim, culprit;

	info.cause = get_number(decoder);
	info.ns = get_number(decoder);
	if (!(filter->parts & SPAN_CAUSES)) {
		skip_side(decoder);
		skip_side(decoder);
		return;
	}
	get_work(decoder, get_number(decoder), &victim);
	if (filter->skip_cause && filter->skip_cause(filter->context, info.cause, &victim)) {
		skip_side(decoder);
		return;
	}
	get_work(decoder, get_number(decoder), &culprit);
	/* A total's victim stands for a crowd, which the selected work may be in. */
	if (!victim.is_selected &&
	    (info.cause < WATTR_WAIT_TOTAL || info.cause >= WATTR_WOKEN_BY_WORK))
		return;
	info.victim = victim.work;
	info.victim.tag = step_row_add_names(&victim);
	info.culprit = culprit.work;
	info.culprit.tag = step_row_add_names(&culprit);
	fail_decoder(decoder, span_check(wattr_snapshot_add_cause(decoder->span->snapshot, &info)));
}

static struct wattr_work get_named_work(struct decoder *decoder)
{
	struct step_row row;

	get_work(decoder, get_number(decoder), &row);
	row.work.tag = step_row_add_names(&row);
	return row.work;
}

static void get_slow_call(struct decoder *decoder)
{
	const struct step_filter *filter = &decoder->filter;
	struct wattr_cause_info causes[MAX_CALL_CAUSES];
	struct wattr_slow_call call = { .causes = causes };
	struct step_row row;
	bool is_skipped;

	get_work(decoder, get_number(decoder), &row);
	call.work = row.work;
	call.id = get_text(decoder);
	call.flags = get_number(decoder);
	for (int i = 0; i < STEP_CALL_TIMES; i++)
		*(uint64_t *)((char *)&call + step_call_times[i]) = get_number(decoder);
	call.nr_causes = get_number(decoder);
	if (call.nr_causes > MAX_CALL_CAUSES)
		fail_decoder(decoder, -EBADMSG);
	is_skipped = decoder->err ||
		     (filter->skip_call && filter->skip_call(filter->context, &call, &row));
	for (size_t i = 0; !decoder->err && i < call.nr_causes; i++) {
		causes[i].cause = get_number(decoder);
		causes[i].ns = get_number(decoder);
		if (is_skipped)
			skip_side(decoder);
		else
			causes[i].culprit = get_named_work(decoder);
	}
	if (is_skipped || decoder->err)
		return;
	call.work.tag = step_row_add_names(&row);
	fail_decoder(decoder,
		     span_check(wattr_snapshot_add_slow_call(decoder->span->snapshot, &call)));
}

/* The step's own set gets only the key.  The values go straight into the span's. */
static void get_lost_key(struct decoder *decoder, struct lost_labels *lost)
{
	const char *key = get_text(decoder);
	struct lost_key *sum = lost_key(&decoder->span->lost, key);
	bool any_value = get_number(decoder);
	uint64_t count = get_number(decoder);
	uint32_t hash;

	if (count > (size_t)(decoder->end - decoder->at) / sizeof(hash)) {
		fail_decoder(decoder, -EBADMSG);
		return;
	}
	lost_key(lost, key);
	if (any_value || decoder->filter.skips_lost_values)
		lost_add_any_value(sum);
	for (size_t i = 0; sum && !sum->any_value && i < count; i++) {
		memcpy(&hash, decoder->at + i * sizeof(hash), sizeof(hash));
		lost_add_hash(sum, le32toh(hash));
	}
	decoder->at += count * sizeof(hash);
}

static void get_entries(struct decoder *decoder)
{
	struct lost_labels lost = {};

	while (!decoder->err && decoder->at < decoder->end) {
		uint64_t kind = get_number(decoder);

		if (kind == ENTRY_BARE)
			get_bare_tag(decoder);
		else if (kind == ENTRY_NAME)
			get_name(decoder);
		else if (kind < ENTRY_LOST_KEY)
			get_row(decoder, kind - ENTRY_ROW);
		else if (kind == ENTRY_LOST_KEY)
			get_lost_key(decoder, &lost);
		else if (kind == ENTRY_LOST_UNLISTED)
			lost.unlisted_keys = true;
		else if (kind == ENTRY_CGROUP)
			get_cgroup(decoder);
		else if (kind == ENTRY_CAUSE)
			get_cause(decoder);
		else if (kind == ENTRY_SLOW_COUNT)
			span_add_figure(decoder->span, WATTR_FIGURE_SLOW_CALLS,
					get_number(decoder));
		else if (kind == ENTRY_SLOW_CALL)
			get_slow_call(decoder);
		else
			fail_decoder(decoder, -EBADMSG);
	}
	if (decoder->is_format_1)
		lost_add_unexplained(&lost, decoder->old_others.snapshot);
	lost_add_all(&decoder->span->lost, &lost);
	lost_free(&lost);
}

bool step_has_right_checksum(const void *bytes, size_t size)
{
	uint64_t checksum;

	if (size <= sizeof(checksum))
		return false;
	size -= sizeof(checksum);
	memcpy(&checksum, (const char *)bytes + size, sizeof(checksum));
	return le64toh(checksum) == XXH3_64bits(bytes, size);
}

int step_decode(const void *bytes, size_t size, struct step_filter filter, struct span *span)
{
	if (!step_has_right_checksum(bytes, size))
		return -EBADMSG;
	return step_decode_checked(bytes, size - STEP_CHECKSUM_BYTES, filter, span);
}

void step_decode_whole(struct step_data data, enum span_parts parts, struct span *span)
{
	struct step_data slow = step_slow_part(data);
	struct step_filter filter = { parts };

	if (slow.size && parts & SPAN_SLOW_CALLS)
		step_decode(slow.bytes, slow.size, filter, span);
	if (data.latency_size && parts & SPAN_LATENCY) {
		filter.latency = step_latency_part(data);
		filter.latency.size -= STEP_CHECKSUM_BYTES;
	}
	step_decode(data.bytes, data.size, filter, span);
}

int step_decode_checked(const void *bytes, size_t size, struct step_filter filter,
			struct span *span)
{
	struct decoder decoder = {
		.at = bytes,
		.span = span,
		.filter = filter,
		.host = wattr_snapshot_host(span->snapshot),
		.key = "",
	};

	decoder.end = decoder.at + size;
	for (int counter = 0; counter < WATTR_NR_COUNTERS; counter++) {
		bool wanted = filter.parts & span_part_of(wattr_counter_describe(counter));

		decoder.counter_of_id[wattr_counter_id(counter)] = wanted ? counter : -1;
	}
	XAPPEND(decoder.definitions, decoder.nr_definitions);
	XAPPEND(decoder.cgroups, decoder.nr_cgroups);
	/* Format 1 did not say which labels were lost, so its "other" rows must tell. */
	decoder.is_format_1 = *decoder.at;
	if (decoder.is_format_1)
		decoder.old_others = span_new(NULL);
	else
		decoder.at++;

	get_figures(&decoder);
	get_entries(&decoder);
	free(decoder.definitions);
	while (decoder.nr_cgroups)
		free(decoder.cgroups[--decoder.nr_cgroups]);
	free(decoder.cgroups);
	span_free(&decoder.old_others);
	span->lacks_levels = decoder.skipped_values && !(filter.parts & SPAN_LEVELS);
	return decoder.err == -EINVAL ? -EBADMSG : decoder.err;
}
