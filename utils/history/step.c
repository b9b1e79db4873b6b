// SPDX-License-Identifier: GPL-2.0-or-later
#include "step.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "alloc.h"
#include "lookup.h"

#define NR_FIGURES (WATTR_FIGURE_MISSED_FORKS - WATTR_FIGURE_ELAPSED_NS + 1)
#define NR_SLOTS (WATTR_NR_COUNTERS + 1)
#define RECORD_BYTES 512 /* no record is longer, nor are the figures */

enum record {
	RECORD_BARE,
	RECORD_NAME,
	RECORD_ROW,
};

struct encoder {
	const struct wattr_snapshot *snapshot;
	struct step_data data;
	size_t room;
	struct wattr_lookup positions;
	const char *key;
};

struct decoder {
	const unsigned char *at, *end;
	bool damaged, skipped;
	struct span *span;
	wattr_tag_t *tags;
	size_t nr_tags;
	const char *key;
	int counters[NR_SLOTS]; /* by bit of the mask; -1 if not wanted */
};

static int counter_of_slot(int slot)
{
	return slot ? slot - 1 : wattr_counter_find("energy_uj");
}

static void make_room(struct encoder *encoder)
{
	if (encoder->data.size + RECORD_BYTES <= encoder->room)
		return;
	encoder->room = 2 * encoder->room + RECORD_BYTES;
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
static size_t define(struct encoder *encoder, wattr_tag_t tag, int depth)
{
	size_t position = tag ? wattr_lookup_find(&encoder->positions, tag) : 0, parent = 0;
	const struct wattr_name *name;

	if (position != WATTR_NOWHERE)
		return position;
	name = depth < WATTR_MAX_PATH_NAMES ? wattr_snapshot_find_name(encoder->snapshot, tag) :
					      NULL;
	if (name)
		parent = define(encoder, wattr_name_parent(name), depth + 1);
	/* Names that form a loop have come round to this one. */
	position = wattr_lookup_find(&encoder->positions, tag);
	if (position != WATTR_NOWHERE)
		return position;

	make_room(encoder);
	put_number(encoder, name ? RECORD_NAME : RECORD_BARE);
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

static void put_row(struct encoder *encoder, const struct wattr_row *row, const int *counters)
{
	size_t position = define(encoder, wattr_row_tag(row), 0);
	uint64_t values[NR_SLOTS], mask = 0;

	for (int slot = 0; slot < NR_SLOTS; slot++) {
		values[slot] = wattr_row_counter(row, counters[slot]);
		mask |= (uint64_t)(values[slot] != 0) << slot;
	}
	make_room(encoder);
	put_number(encoder, RECORD_ROW + wattr_row_flags(row));
	put_number(encoder, position);
	put_number(encoder, (uint32_t)(wattr_row_uid(row) + 1));
	put_number(encoder, mask);
	for (int slot = 0; slot < NR_SLOTS; slot++)
		if (values[slot])
			put_number(encoder, values[slot]);
}

struct step_data step_encode(const struct span *span)
{
	const struct wattr_snapshot *snapshot = span->snapshot;
	struct encoder encoder = { .snapshot = snapshot, .key = "" };
	const struct wattr_name *name;
	const struct wattr_row *row;
	int counters[NR_SLOTS];
	uint64_t checksum;

	for (int slot = 0; slot < NR_SLOTS; slot++)
		counters[slot] = counter_of_slot(slot);
	span_check(wattr_lookup_reserve(&encoder.positions, wattr_snapshot_name_count(snapshot)));
	make_room(&encoder);
	put_number(&encoder, NR_FIGURES);
	for (int i = 0; i < NR_FIGURES; i++)
		put_number(&encoder, wattr_snapshot_figure(snapshot, WATTR_FIGURE_ELAPSED_NS + i));
	put_number(&encoder, NR_ENERGY_FIGURES);
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		put_number(&encoder, span->energy[i]);
	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		put_row(&encoder, row, counters);
	for (size_t i = 0; (name = wattr_snapshot_name(snapshot, i)); i++)
		define(&encoder, wattr_name_tag(name), 0);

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

		if (wanted && i < NR_FIGURES)
			overflow |=
				span_add_figure(decoder->span, WATTR_FIGURE_ELAPSED_NS + i, value);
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
	uint64_t counters[NR_SLOTS] = {};
	wattr_tag_t tag = get_tag(decoder);
	uid_t uid = get_number(decoder) - 1;

	if (flags & ~(uint64_t)(WATTR_ROW_OTHER | WATTR_ROW_REST))
		return -EBADMSG;
	for (uint64_t mask = get_number(decoder); mask; mask &= mask - 1) {
		uint64_t value = get_number(decoder);
		int slot = __builtin_ctzll(mask);

		if (slot < NR_SLOTS && decoder->counters[slot] >= 0)
			counters[decoder->counters[slot]] = value;
		else
			decoder->skipped = true;
	}
	return span_check(wattr_snapshot_add_row(decoder->span->snapshot, NULL, uid, tag, 0, flags,
						 counters, NR_SLOTS));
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
	for (int slot = 0; slot < NR_SLOTS; slot++) {
		int counter = counter_of_slot(slot);
		bool level = wattr_counter_describe(counter)->is_level;

		decoder.counters[slot] =
			counter < NR_SLOTS && parts & (level ? SPAN_LEVELS : SPAN_COUNTERS) ?
				counter :
				-1;
	}

	err = get_figures(&decoder, parts & SPAN_COUNTERS);
	while (!err && !decoder.damaged && decoder.at < decoder.end) {
		uint64_t record = get_number(&decoder);

		if (record == RECORD_BARE)
			*XAPPEND(decoder.tags, decoder.nr_tags) = get_number(&decoder);
		else if (record == RECORD_NAME)
			err = get_name(&decoder);
		else
			err = get_row(&decoder, record - RECORD_ROW);
	}
	free(decoder.tags);
	span->lacks_levels = decoder.skipped && parts == SPAN_COUNTERS;
	return decoder.damaged ? -EBADMSG : err;
}
