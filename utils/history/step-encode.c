// SPDX-License-Identifier: GPL-2.0-or-later
#include "step.h"

#include <assert.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "alloc.h"
#include "leb128.h"
#include "lookup.h"
#include "percentile.h"

#define ENTRY_MAX_BYTES 512

/* Only append. */
const enum wattr_figure step_figures[] = {
	WATTR_FIGURE_ELAPSED_NS,
	WATTR_FIGURE_CPUS,
	WATTR_FIGURE_CAPACITY_NS,
	WATTR_FIGURE_TAGGED_NS,
	WATTR_FIGURE_HIDDEN_NS,
	WATTR_FIGURE_HELD_NS,
	WATTR_FIGURE_OVERFLOW_NS,
	WATTR_FIGURE_IDLE_NS,
	WATTR_FIGURE_UNTAGGED_NS,
	WATTR_FIGURE_EVICTIONS,
	WATTR_FIGURE_REFUSED_LABELS,
	WATTR_FIGURE_REFUSED_THREADS,
	WATTR_FIGURE_MISSED_FORKS,
	WATTR_FIGURE_COMMANDS_NS,
	WATTR_FIGURE_HIDDEN_COMMANDS_NS,
	WATTR_FIGURE_COMMAND_EVICTIONS,
	WATTR_FIGURE_OFF_NS,
};
const size_t nr_step_figures = ARRAY_SIZE(step_figures);

const size_t step_call_times[STEP_CALL_TIMES] = {
	offsetof(struct wattr_slow_call, ended_at_ns),
	offsetof(struct wattr_slow_call, duration_ns),
	offsetof(struct wattr_slow_call, cpu_ns),
	offsetof(struct wattr_slow_call, runqueue_ns),
	offsetof(struct wattr_slow_call, blocked_ns),
	offsetof(struct wattr_slow_call, throttled_ns),
	offsetof(struct wattr_slow_call, io_wait_ns),
	offsetof(struct wattr_slow_call, paused_ns),
};

static_assert((5 + WATTR_MAX_COUNTERS) * LEB128_MAX_BYTES <= ENTRY_MAX_BYTES, "a row must fit");
static_assert(2 * LEB128_MAX_BYTES + WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + 2 <=
		      ENTRY_MAX_BYTES,
	      "a name must fit");
static_assert((3 + ARRAY_SIZE(step_figures) + NR_ENERGY_FIGURES) * LEB128_MAX_BYTES <=
		      ENTRY_MAX_BYTES,
	      "the figures must fit");

struct encoder {
	const struct wattr_snapshot *snapshot;
	struct step_data data;
	size_t room;
	struct wattr_lookup positions; /* of definitions, by tag */
	struct wattr_lookup cgroups;   /* likewise, by a digest of the path */
	const char *key;
	unsigned int nr_counters;
	unsigned int counter_of_id[WATTR_MAX_COUNTERS];
};

/* For an entry, and @more bytes. */
static void make_more_room(struct encoder *encoder, size_t more)
{
	if (encoder->data.bytes && encoder->data.size + ENTRY_MAX_BYTES + more <= encoder->room)
		return;
	encoder->room = 2 * encoder->room + ENTRY_MAX_BYTES + more;
	encoder->data.bytes = xreallocarray(encoder->data.bytes, encoder->room, 1);
}

static void make_room(struct encoder *encoder)
{
	make_more_room(encoder, 0);
}

static void put_number(struct encoder *encoder, uint64_t number)
{
	unsigned char *at = leb128_put(encoder->data.bytes + encoder->data.size, number);

	encoder->data.size = at - encoder->data.bytes;
}

static void put_bytes(struct encoder *encoder, const void *bytes, size_t size)
{
	memcpy(encoder->data.bytes + encoder->data.size, bytes, size);
	encoder->data.size += size;
}

static void put_text(struct encoder *encoder, const char *text)
{
	put_bytes(encoder, text, strlen(text) + 1);
}

/* Returns the position of @tag's definition, which it writes if need be. */
static size_t define_tag(struct encoder *encoder, wattr_tag_t tag, int depth)
{
	size_t position = tag ? wattr_lookup_find(&encoder->positions, tag) : 0, parent = 0;
	const struct wattr_name *name;

	if (position != WATTR_NOWHERE)
		return position;
	name = depth < WATTR_MAX_PATH_NAMES ? wattr_snapshot_find_name(encoder->snapshot, tag) :
					      NULL;
	if (name)
		parent = define_tag(encoder, wattr_name_parent(name), depth + 1);
	/* Names that form a loop have come round to this one. */
	position = wattr_lookup_find(&encoder->positions, tag);
	if (position != WATTR_NOWHERE)
		return position;

	make_room(encoder);
	put_number(encoder, name ? ENTRY_NAME : ENTRY_BARE);
	put_number(encoder, name ? parent : tag);
	if (name) {
		const char *key = wattr_name_key(name);

		put_text(encoder, strcmp(key, encoder->key) ? key : "");
		put_text(encoder, wattr_name_value(name));
		encoder->key = key;
	}
	position = encoder->positions.count + 1;
	span_check(wattr_lookup_add(&encoder->positions, tag, position));
	return position;
}

/* Likewise for the cgroup whose path is the first @length bytes of @path. */
static size_t define_cgroup(struct encoder *encoder, const char *path, size_t length)
{
	uint64_t digest = wattr_lookup_digest(path, length);
	size_t position = wattr_lookup_find(&encoder->cgroups, digest), parent = 0;
	const char *slash, *name = path;

	if (position != WATTR_NOWHERE)
		return position;
	slash = memrchr(path, '/', length);
	if (slash && slash > path) {
		parent = define_cgroup(encoder, path, slash - path);
		name = slash;
	}
	make_more_room(encoder, length);
	put_number(encoder, ENTRY_CGROUP);
	put_number(encoder, parent);
	put_bytes(encoder, name, path + length - name);
	put_text(encoder, "");
	position = encoder->cgroups.count + 1;
	span_check(wattr_lookup_add(&encoder->cgroups, digest, position));
	return position;
}

/* A work, with the positions of its definitions. */
struct stored_work {
	size_t tag, cgroup;
	uid_t uid;
};

static struct stored_work define_work(struct encoder *encoder, const struct wattr_work *work)
{
	struct stored_work stored = { define_tag(encoder, work->tag, 0), 0, work->uid };

	if (work->cgroup)
		stored.cgroup = define_cgroup(encoder, work->cgroup, strlen(work->cgroup));
	return stored;
}

static void put_work(struct encoder *encoder, struct stored_work work)
{
	put_number(encoder, work.tag);
	put_number(encoder, (uint32_t)(work.uid + 1));
	put_number(encoder, work.cgroup);
}

static void put_cause(struct encoder *encoder, const struct wattr_cause_info *info)
{
	struct stored_work victim = define_work(encoder, &info->victim);
	struct stored_work culprit = define_work(encoder, &info->culprit);

	make_room(encoder);
	put_number(encoder, ENTRY_CAUSE);
	put_number(encoder, info->cause);
	put_number(encoder, info->ns);
	put_number(encoder, info->victim.flags);
	put_work(encoder, victim);
	put_number(encoder, info->culprit.flags);
	put_work(encoder, culprit);
}

static void put_row(struct encoder *encoder, const struct wattr_row *row)
{
	struct stored_work work = define_work(encoder, wattr_row_work(row));
	uint64_t values[WATTR_MAX_COUNTERS], mask = 0;
	size_t count = 0;

	for (unsigned int id = 0; id < encoder->nr_counters; id++) {
		uint64_t value = wattr_row_counter(row, encoder->counter_of_id[id]);

		if (value) {
			mask |= UINT64_C(1) << id;
			values[count++] = value;
		}
	}
	make_room(encoder);
	put_number(encoder, ENTRY_ROW + wattr_row_flags(row));
	put_work(encoder, work);
	put_number(encoder, mask);
	for (size_t i = 0; i < count; i++)
		put_number(encoder, values[i]);
}

static void put_lost_labels(struct encoder *encoder, const struct lost_labels *lost)
{
	for (size_t i = 0; i < lost->nr_keys; i++) {
		const struct lost_key *entry = &lost->keys[i];

		make_room(encoder);
		put_number(encoder, ENTRY_LOST_KEY);
		put_text(encoder, entry->key);
		put_number(encoder, entry->any_value);
		put_number(encoder, entry->nr_hashes);
		for (size_t n = 0; n < entry->nr_hashes; n++) {
			uint32_t hash = htole32(entry->hashes[n]);

			make_room(encoder);
			put_bytes(encoder, &hash, sizeof(hash));
		}
	}
	make_room(encoder);
	if (lost->unlisted_keys)
		put_number(encoder, ENTRY_LOST_UNLISTED);
}

void step_append_checksum(struct step_data *data)
{
	uint64_t checksum = htole64(XXH3_64bits(data->bytes, data->size));

	memcpy(data->bytes + data->size, &checksum, STEP_CHECKSUM_BYTES);
	data->size += STEP_CHECKSUM_BYTES;
}

/* Appends the checksum, and returns the bytes. */
static struct step_data finish(struct encoder *encoder)
{
	make_room(encoder);
	step_append_checksum(&encoder->data);
	wattr_lookup_clear(&encoder->positions);
	wattr_lookup_clear(&encoder->cgroups);
	return encoder->data;
}

static struct step_data encode_latency(const struct wattr_snapshot *snapshot)
{
	struct encoder encoder = {};
	const struct wattr_row *row;

	if (!percentiles_in_use(snapshot))
		return encoder.data;
	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++) {
		struct wattr_latency latency = wattr_row_latency(row);

		make_more_room(&encoder, (size_t)latency.count * LEB128_MAX_BYTES);
		put_number(&encoder, latency.count);
		if (latency.count)
			put_number(&encoder, latency.first);
		for (unsigned int n = 0; n < latency.count; n++)
			put_number(&encoder, latency.calls[n]);
	}
	return finish(&encoder);
}

static void put_slow_call(struct encoder *encoder, const struct wattr_slow_call *call)
{
	struct stored_work work = define_work(encoder, &call->work);

	/* No definition may come in the middle of an entry. */
	for (size_t i = 0; i < call->nr_causes; i++)
		define_work(encoder, &call->causes[i].culprit);
	make_room(encoder);
	put_number(encoder, ENTRY_SLOW_CALL);
	put_number(encoder, call->work.flags);
	put_work(encoder, work);
	put_text(encoder, call->id);
	put_number(encoder, call->flags);
	for (int i = 0; i < STEP_CALL_TIMES; i++)
		put_number(encoder, *(const uint64_t *)((const char *)call + step_call_times[i]));
	put_number(encoder, call->nr_causes);
	for (size_t i = 0; i < call->nr_causes; i++) {
		const struct wattr_cause_info *info = &call->causes[i];

		make_room(encoder);
		put_number(encoder, info->cause);
		put_number(encoder, info->ns);
		put_number(encoder, info->culprit.flags);
		put_work(encoder, define_work(encoder, &info->culprit));
	}
}

static struct step_data encode_slow_calls(const struct wattr_snapshot *snapshot)
{
	uint64_t count = wattr_snapshot_figure(snapshot, WATTR_FIGURE_SLOW_CALLS);
	struct encoder encoder = { .snapshot = snapshot, .key = "" };
	const struct wattr_slow_call *call;

	if (!count && !wattr_snapshot_slow_call_count(snapshot))
		return encoder.data;
	make_room(&encoder);
	/* The first 0, and the counts of figures and of energy. */
	put_bytes(&encoder, (char[3]){}, 3);
	put_number(&encoder, ENTRY_SLOW_COUNT);
	put_number(&encoder, count);
	for (size_t i = 0; (call = wattr_snapshot_slow_call(snapshot, i)); i++)
		put_slow_call(&encoder, call);
	return finish(&encoder);
}

static struct step_data encode_rows(const struct span *span)
{
	const struct wattr_snapshot *snapshot = span->snapshot;
	struct encoder encoder = { .snapshot = snapshot, .key = "" };
	const struct wattr_cause_info *info;
	const struct wattr_name *name;
	const struct wattr_row *row;

	encoder.nr_counters = wattr_counter_count();
	for (unsigned int counter = 0; counter < encoder.nr_counters; counter++)
		encoder.counter_of_id[wattr_counter_id(counter)] = counter;
	span_check(wattr_lookup_reserve(&encoder.positions, wattr_snapshot_name_count(snapshot)));
	make_room(&encoder);
	put_number(&encoder, 0);
	put_number(&encoder, ARRAY_SIZE(step_figures));
	for (size_t i = 0; i < ARRAY_SIZE(step_figures); i++)
		put_number(&encoder, wattr_snapshot_figure(snapshot, step_figures[i]));
	put_number(&encoder, NR_ENERGY_FIGURES);
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		put_number(&encoder, span->energy[i]);
	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		put_row(&encoder, row);
	for (size_t i = 0; (name = wattr_snapshot_name(snapshot, i)); i++)
		define_tag(&encoder, wattr_name_tag(name), 0);
	for (size_t i = 0; (info = wattr_snapshot_cause(snapshot, i)); i++)
		put_cause(&encoder, info);
	put_lost_labels(&encoder, &span->lost);
	return finish(&encoder);
}

struct step_data step_encode(const struct span *span)
{
	struct step_data data = encode_rows(span), latency = encode_latency(span->snapshot);
	struct step_data slow = encode_slow_calls(span->snapshot);

	data.latency_size = latency.size;
	data.slow_size = slow.size;
	data.bytes = xreallocarray(data.bytes, data.size + latency.size + slow.size, 1);
	if (latency.size)
		memcpy(step_latency_part(data).bytes, latency.bytes, latency.size);
	if (slow.size)
		memcpy(step_slow_part(data).bytes, slow.bytes, slow.size);
	free(latency.bytes);
	free(slow.bytes);
	return data;
}
