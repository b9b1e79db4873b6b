/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What happened in a stretch of time: a snapshot, and the energy that is in no row. */
#ifndef WATTR_HISTORY_SPAN_H
#define WATTR_HISTORY_SPAN_H

#include <stdbool.h>
#include <wattr.h>

#include "json-writer.h"
#include "lost.h"

/* Measured and estimated together equal idle, untagged and the rows together.  Only append. */
enum span_energy {
	ENERGY_MEASURED_UJ,
	ENERGY_ESTIMATED_UJ,
	ENERGY_IDLE_UJ,
	ENERGY_UNTAGGED_UJ,
	ENERGY_COVERED_NS,
	ENERGY_IDLE_UNKNOWN_NS, /* the part of that in which no idle power could be set aside */
	NR_ENERGY_FIGURES
};

extern const char *const span_energy_keys[NR_ENERGY_FIGURES];

struct span {
	struct wattr_snapshot *snapshot;
	uint64_t energy[NR_ENERGY_FIGURES];
	struct lost_labels lost;
	bool lacks_levels; /* the last step decoded into it had some, and they were not wanted */

	/* In a merge: a "rest" row is what a file's --top left out, and may hold any group's time. */
	bool rest_is_lost;
	/* In a merge: a file's --where or --by dropped what is needed, so any group is partial. */
	bool lacks_rows;
};

/* Over time, counters add up, while a level is what it was at the end. */
enum span_parts {
	SPAN_COUNTERS = 1,
	SPAN_LEVELS = 2,
	SPAN_VALUES = SPAN_COUNTERS | SPAN_LEVELS,
	/* Untagged rows, and rows' cgroups.  Without it, a tag's cgroups are summed. */
	SPAN_WHOLE_HOST = 4,
	/* Who made each row wait, and who woke it. */
	SPAN_CAUSES = 8,
	SPAN_ALL = SPAN_VALUES | SPAN_WHOLE_HOST | SPAN_CAUSES,
	/* Read rows' histograms from the history.  In memory they always go with SPAN_COUNTERS. */
	SPAN_LATENCY = 16,
	SPAN_SLOW_CALLS = 32,
	SPAN_STORED = SPAN_ALL | SPAN_LATENCY | SPAN_SLOW_CALLS,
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

/*
 * Adds the figure of a later span of the same host.  Here and in rows, a sum stops at
 * TOO_LARGE, so that the others can still be shown.
 */
void span_add_figure(struct span *span, unsigned int figure, uint64_t value);

/* Makes the span reach at least from @from_ns to @to_ns. */
void span_widen(struct span *span, int64_t from_ns, int64_t to_ns);

/* Gives @tag, and the tags above it, the names and texts that they have in @from. */
void span_copy_path(struct span *span, const struct wattr_snapshot *from, wattr_tag_t tag);

/* The same for every name of @from.  One that the span has already may still lack its text. */
void span_copy_names(struct span *span, const struct wattr_snapshot *from);

/* Gives the span's names the texts that they have in @from. */
void span_copy_texts(struct span *span, const struct wattr_snapshot *from);

/* Adds a cause, and the names that @from has for its two sides. */
void span_add_cause(struct span *span, const struct wattr_snapshot *from,
		    const struct wattr_cause_info *info);

/* Likewise for a slow call.  It does not raise WATTR_FIGURE_SLOW_CALLS. */
void span_add_slow_call(struct span *span, const struct wattr_snapshot *from,
			const struct wattr_slow_call *call);

/*
 * These three return 0 or -EINVAL.  They ignore the birth of @work, and @counters has
 * WATTR_NR_COUNTERS values.
 */
int span_add_counters(struct span *span, struct wattr_work work, const uint64_t *counters);
int span_add_timed(struct span *span, struct wattr_work work, const uint64_t *counters,
		   struct wattr_latency latency);
int span_add_row(struct span *span, struct wattr_work work, const struct wattr_row *row,
		 enum span_parts parts);

void span_add_figures(struct span *span, const struct wattr_snapshot *from);
/* Adds the figures, the rows, the causes, the slow calls and their names. */
void span_add(struct span *span, const struct wattr_snapshot *from, enum span_parts parts);

/* Keeps a growing sum from holding more than about @rows rows. */
void span_limit(struct span *span, size_t rows);

/* "measured", "estimated", "mixed", or NULL without energy. */
const char *span_energy_source(const struct span *span);

/* A sentence on the energy; or on its absence, for @reason if not NULL.  The caller frees it. */
char *span_energy_text(const struct span *span, const char *reason);

/* The same as the member "energy" of a JSON object. */
void span_energy_write_json(struct json_writer *json, const struct span *span, const char *reason);

#endif
