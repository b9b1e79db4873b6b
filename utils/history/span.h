/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What happened in a stretch of time: a snapshot, and the energy that is in no row. */
#ifndef WATTR_HISTORY_SPAN_H
#define WATTR_HISTORY_SPAN_H

#include <stdbool.h>
#include <wattr.h>

#include "json-writer.h"

/* Measured and estimated together equal idle, untagged and the rows together.  Only append. */
enum span_energy {
	ENERGY_MEASURED_UJ,
	ENERGY_ESTIMATED_UJ,
	ENERGY_IDLE_UJ,
	ENERGY_UNTAGGED_UJ,
	ENERGY_COVERED_NS,
	NR_ENERGY_FIGURES
};

extern const char *const span_energy_keys[NR_ENERGY_FIGURES];

struct span {
	struct wattr_snapshot *snapshot;
	uint64_t energy[NR_ENERGY_FIGURES];
	bool lacks_levels; /* the last step decoded into it had some, and they were not wanted */
};

/* Over time, counters add up, while a level is what it was at the end. */
enum span_parts {
	SPAN_COUNTERS = 1,
	SPAN_LEVELS = 2,
	SPAN_ALL = SPAN_COUNTERS | SPAN_LEVELS,
};

static inline enum span_parts span_part_of(const struct wattr_quantity *counter)
{
	return counter->is_level ? SPAN_LEVELS : SPAN_COUNTERS;
}

/* Ends the program if @err is -ENOMEM, and otherwise returns it. */
int span_check(int err);

struct span span_new(const char *host);
void span_free(struct span *span);

int64_t span_from_ns(const struct span *span);
int64_t span_to_ns(const struct span *span);

/* Adds the figure of a later span of the same host.  Returns 0 or -EOVERFLOW. */
int span_add_figure(struct span *span, unsigned int figure, uint64_t value);

/* Makes the span reach at least from @from_ns to @to_ns. */
void span_widen(struct span *span, int64_t from_ns, int64_t to_ns);

/* Gives @tag, and the tags above it, the names that they have in @from. */
void span_copy_path(struct span *span, const struct wattr_snapshot *from, wattr_tag_t tag);

/* Adds the figures, the rows and the rows' names.  Returns 0 or -EOVERFLOW. */
int span_add(struct span *span, const struct wattr_snapshot *from, enum span_parts parts);

/*
 * A copy with the @rows busiest rows; it sorts @span.  The other rows are added to the
 * "other" rows of their parents, or of coarser ancestors if that would take more than
 * @rows / 4 rows.  Up to @rows names stay without a row, since another host may know
 * only the number.
 */
struct span span_cut(const struct span *span, size_t rows);

/* Keeps a growing sum from holding more than about @rows rows. */
void span_limit(struct span *span, size_t rows);

/* "measured", "estimated", "mixed", or NULL without energy. */
const char *span_energy_source(const struct span *span);

/* A sentence on the energy; or on its absence, for @reason if not NULL.  The caller frees it. */
char *span_energy_text(const struct span *span, const char *reason);

/* The same as the member "energy" of a JSON object. */
void span_energy_write_json(struct json_writer *json, const struct span *span, const char *reason);

#endif
