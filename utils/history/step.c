// SPDX-License-Identifier: GPL-2.0-or-later
#include "step.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "alloc.h"
#include "lookup.h"

#define NUMBER_MAX_BYTES 10
#define ENTRY_MAX_BYTES 512

/* The figures in the order of the format.  Only append. */
static const enum wattr_figure stored_figures[] = {
	WATTR_FIGURE_ELAPSED_NS,	 WATTR_FIGURE_CPUS,
	WATTR_FIGURE_CAPACITY_NS,	 WATTR_FIGURE_TAGGED_NS,
	WATTR_FIGURE_HIDDEN_NS,		 WATTR_FIGURE_HELD_NS,
	WATTR_FIGURE_OVERFLOW_NS,	 WATTR_FIGURE_IDLE_NS,
	WATTR_FIGURE_UNTAGGED_NS,	 WATTR_FIGURE_EVICTIONS,
	WATTR_FIGURE_REFUSED_LABELS,	 WATTR_FIGURE_REFUSED_THREADS,
	WATTR_FIGURE_MISSED_FORKS,	 WATTR_FIGURE_COMMANDS_NS,
	WATTR_FIGURE_HIDDEN_COMMANDS_NS, WATTR_FIGURE_COMMAND_EVICTIONS,
};

static_assert((4 + WATTR_MAX_COUNTERS) * NUMBER_MAX_BYTES <= ENTRY_MAX_BYTES, "a row must fit");
static_assert(2 * NUMBER_MAX_BYTES + WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + 2 <=
		      ENTRY_MAX_BYTES,
	      "a name must fit");
static_assert((2 + ARRAY_SIZE(stored_figures) + NR_ENERGY_FIGURES) * NUMBER_MAX_BYTES <=
		      ENTRY_MAX_BYTES,
	      "the figures must fit");

enum entry_kind {
	ENTRY_BARE,
	ENTRY_NAME,
	ENTRY_ROW,
};

struct encoder {
	const struct wattr_snapshot *snapshot;
	struct step_data data;
	size_t room;
	struct wattr_lookup positions;
	const char *key;
	unsigned int nr_counters;
	unsigned int counter_of_id[WATTR_MAX_COUNTERS];
};

struct decoder {
	const unsigned char *at, *end;
	bool damaged, skipped;
	struct span *span;
	wattr_tag_t *tags;
	size_t nr_tags;
	const char *key;
	unsigned int nr_counters;
	int counter_of_id[WATTR_MAX_COUNTERS]; /* -1 if not wanted */
};

static void make_room(struct encoder *encoder)
{
	if (encoder->data.size + ENTRY_MAX_BYTES <= encoder->room)
		return;
	encoder->room = 2 * encoder->room + ENTRY_MAX_BYTES;
	encoder->data.bytes = xreallocarray(encoder->data.bytes, encoder->room, 1);
}

static void put_number(struct encoder *encoder, uint64_t number)
{
	unsigned char *at = encoder->data.bytes + encoder->data.size;

	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	encoder->data.size = at - encoder->data.bytes;
}

static void put_bytes(struct encoder *encoder, const void *bytes, size_t size)
{
	memcpy(encoder->data.bytes + encoder->data.size, bytes, size);
	encoder->data.size += size;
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
		const char *key = wattr_name_key(name), *value = wattr_name_value(name);
		const char *written = strcmp(key, encoder->key) ? key : "";

		put_bytes(encoder, written, strlen(written) + 1);
		put_bytes(encoder, value, strlen(value) + 1);
		encoder->key = key;
	}
	position = encoder->positions.count + 1;
	span_check(wattr_lookup_add(&encoder->positions, tag, position));
	return position;
}

static void put_row(struct encoder *encoder, const struct wattr_row *row)
{
	size_t position = define_tag(encoder, wattr_row_tag(row), 0);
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
	put_number(encoder, position);
	put_number(encoder, (uint32_t)(wattr_row_uid(row) + 1));
	put_number(encoder, mask);
	for (size_t i = 0; i < count; i++)
		put_number(encoder, values[i]);
}

struct step_data step_encode(const struct span *span)
{
	const struct wattr_snapshot *snapshot = span->snapshot;
	struct encoder encoder = { .snapshot = snapshot, .key = "" };
	const struct wattr_name *name;
	const struct wattr_row *row;
	uint64_t checksum;

	encoder.nr_counters = wattr_counter_count();
	for (unsigned int counter = 0; counter < encoder.nr_counters; counter++)
		encoder.counter_of_id[wattr_counter_id(counter)] = counter;
	span_check(wattr_lookup_reserve(&encoder.positions, wattr_snapshot_name_count(snapshot)));
	make_room(&encoder);
	put_number(&encoder, ARRAY_SIZE(stored_figures));
	for (size_t i = 0; i < ARRAY_SIZE(stored_figures); i++)
		put_number(&encoder, wattr_snapshot_figure(snapshot, stored_figures[i]));
	put_number(&encoder, NR_ENERGY_FIGURES);
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		put_number(&encoder, span->energy[i]);
	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		put_row(&encoder, row);
	for (size_t i = 0; (name = wattr_snapshot_name(snapshot, i)); i++)
		define_tag(&encoder, wattr_name_tag(name), 0);

	make_room(&encoder);
	checksum = htole64(XXH3_64bits(encoder.data.bytes, encoder.data.size));
	put_bytes(&encoder, &checksum, sizeof(checksum));
	wattr_lookup_clear(&encoder.positions);
	encoder.data.bytes = xreallocarray(encoder.data.bytes, encoder.data.size, 1);
	return encoder.data;
}

static inline uint64_t get_number(struct decoder *decoder)
{
	const unsigned char *at = decoder->at;
	uint64_t number = 0;

	for (int shift = 0; shift < 64 && at < decoder->end; shift += 7) {
		number |= (uint64_t)(*at & 0x7f) << shift;
		if (*at++ < 0x80) {
			decoder->at = at;
			return number;
		}
	}
	decoder->damaged = true;
	return 0;
}

static const char *get_text(struct decoder *decoder)
{
	const unsigned char *text = decoder->at, *zero = memchr(text, 0, decoder->end - text);

	decoder->damaged |= !zero;
	if (!zero)
		return "";
	decoder->at = zero + 1;
	return (const char *)text;
}

static wattr_tag_t get_tag(struct decoder *decoder)
{
	uint64_t position = get_number(decoder);

	decoder->damaged |= position > decoder->nr_tags;
	return position && position <= decoder->nr_tags ? decoder->tags[position - 1] : 0;
}

static int get_figures(struct decoder *decoder, bool wanted)
{
	uint64_t count = get_number(decoder), *energy = decoder->span->energy;
	bool overflow = false;

	for (uint64_t i = 0; i < count && !decoder->damaged; i++) {
		uint64_t value = get_number(decoder);

		if (wanted && i < ARRAY_SIZE(stored_figures))
			overflow |= span_add_figure(decoder->span, stored_figures[i], value);
	}
	count = get_number(decoder);
	for (uint64_t i = 0; i < count && !decoder->damaged; i++) {
		uint64_t value = get_number(decoder);

		if (wanted && i < NR_ENERGY_FIGURES)
			overflow |= __builtin_add_overflow(energy[i], value, &energy[i]);
	}
	return overflow ? -EOVERFLOW : 0;
}

static int get_name(struct decoder *decoder)
{
	struct wattr_snapshot *snapshot = decoder->span->snapshot;
	wattr_tag_t parent = get_tag(decoder), tag;
	const char *key = get_text(decoder), *value = get_text(decoder);

	if (*key)
		decoder->key = key;
	if (wattr_tag_hash(parent, decoder->key, value, &tag))
		return -EBADMSG;
	*XAPPEND(decoder->tags, decoder->nr_tags) = tag;
	if (wattr_snapshot_find_name(snapshot, tag))
		return 0;
	return span_check(wattr_snapshot_add_name(snapshot, tag, parent, decoder->key, value));
}

static int get_row(struct decoder *decoder, uint64_t flags)
{
	uint64_t counters[WATTR_MAX_COUNTERS];
	wattr_tag_t tag = get_tag(decoder);
	uid_t uid = get_number(decoder) - 1;

	if (flags & ~(uint64_t)(WATTR_ROW_OTHER | WATTR_ROW_REST))
		return -EBADMSG;
	memset(counters, 0, decoder->nr_counters * sizeof(*counters));
	for (uint64_t mask = get_number(decoder); mask; mask &= mask - 1) {
		uint64_t value = get_number(decoder);
		unsigned int id = __builtin_ctzll(mask);

		if (id < decoder->nr_counters && decoder->counter_of_id[id] >= 0)
			counters[decoder->counter_of_id[id]] = value;
		else
			decoder->skipped = true;
	}
	return span_check(wattr_snapshot_add_row(decoder->span->snapshot, NULL, uid, tag, 0, flags,
						 counters, decoder->nr_counters));
}

int step_decode(const void *bytes, size_t size, enum span_parts parts, struct span *span)
{
	struct decoder decoder = { .at = bytes, .span = span, .key = "" };
	uint64_t checksum;
	int err;

	if (size < sizeof(checksum))
		return -EBADMSG;
	decoder.end = decoder.at + size - sizeof(checksum);
	memcpy(&checksum, decoder.end, sizeof(checksum));
	if (le64toh(checksum) != XXH3_64bits(bytes, size - sizeof(checksum)))
		return -EBADMSG;
	decoder.nr_counters = wattr_counter_count();
	for (int counter = 0; counter < (int)decoder.nr_counters; counter++)
		decoder.counter_of_id[wattr_counter_id(counter)] =
			parts & span_part_of(wattr_counter_describe(counter)) ? counter : -1;

	err = get_figures(&decoder, parts & SPAN_COUNTERS);
	while (!err && !decoder.damaged && decoder.at < decoder.end) {
		uint64_t kind = get_number(&decoder);

		if (kind == ENTRY_BARE)
			*XAPPEND(decoder.tags, decoder.nr_tags) = get_number(&decoder);
		else if (kind == ENTRY_NAME)
			err = get_name(&decoder);
		else
			err = get_row(&decoder, kind - ENTRY_ROW);
	}
	free(decoder.tags);
	span->lacks_levels = decoder.skipped && parts == SPAN_COUNTERS;
	return decoder.damaged ? -EBADMSG : err;
}
