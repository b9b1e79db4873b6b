/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A span as the history stores it.  A step needs no other to be read, so any can
 * be deleted.  Numbers are LEB128, and texts end in a zero.
 *
 *	step	= 0 figures energy entry... checksum
 *	figures	= count value...	step_figures[] in step-encode.c
 *	energy	= count value...	enum span_energy
 *	entry	= 0 tag			defines a bare tag
 *		| 1 parent key value	defines a named tag, which is the hash of these
 *		| 2+flags work mask value...	a row
 *		| 18 key any count hash...	lost values of a key; see lost.h
 *		| 19			the keys without an entry 18 are lost too
 *		| 20 parent name	defines a cgroup, whose path is its parent's and the name
 *		| 21 cause ns flags work flags work	a cause, its victim and its culprit
 *	work	= tag uid+1 cgroup
 *	hash: the low 4 bytes of XXH3-64 of a value, little-endian
 *	checksum: XXH3-64 of all before it, in 8 bytes, little-endian
 *
 * A work's tag or cgroup, and a parent, is the position of a definition of its kind, from
 * 1; or 0 for none.  An empty key repeats the one before.  Bit N of the mask stands for the
 * counter whose wattr_counter_id() is N, and a value follows for each bit that is
 * set, lowest first.  A reader skips the figures and counters that it does not know.
 *
 * Timed calls are in two more parts, which the file keeps beside the step, so that each can be
 * read or skipped by itself.  Either is missing if it would say nothing.
 *
 *	latency	= histogram... checksum		one for each row of the step, in order
 *	histogram = 0 | count first calls...	calls in each of count buckets, from first on
 *	slow	= a step with no figures, no energy, only definitions, and these entries:
 *		| 22 count			how many slow calls there were, kept or not
 *		| 23 flags work id call-flags time... count {cause ns flags work}...
 *						a call, its step_call_times[], and its culprits
 *
 * A step of format 1 lacks the first 0, a work's cgroup, and the entries from 18 on.
 * Format 3 compresses the same bytes as format 2 has: see compress.h.
 */
#ifndef WATTR_HISTORY_STEP_H
#define WATTR_HISTORY_STEP_H

#include "span.h"

#define STEP_CHECKSUM_BYTES 8

enum step_entry {
	ENTRY_BARE,
	ENTRY_NAME,
	ENTRY_ROW,
	ENTRY_LOST_KEY = 18,
	ENTRY_LOST_UNLISTED,
	ENTRY_CGROUP,
	ENTRY_CAUSE,
	ENTRY_SLOW_COUNT,
	ENTRY_SLOW_CALL,
};

/* The figures in the order of the format. */
extern const enum wattr_figure step_figures[];
extern const size_t nr_step_figures;

/* Where a struct wattr_slow_call has its times, in the order of the format. */
#define STEP_CALL_TIMES 8
extern const size_t step_call_times[STEP_CALL_TIMES];

struct step_data {
	unsigned char *bytes;
	size_t size;
	/* These two parts follow the step in @bytes. */
	size_t latency_size;
	size_t slow_size;
};

static inline struct step_data step_latency_part(struct step_data data)
{
	return (struct step_data){ data.bytes + data.size, data.latency_size };
}

static inline struct step_data step_slow_part(struct step_data data)
{
	return (struct step_data){ data.bytes + data.size + data.latency_size, data.slow_size };
}

/* A row of a step that is being read. */
struct step_row {
	struct wattr_work work;
	uint64_t counters[WATTR_NR_COUNTERS];
	struct wattr_latency latency; /* empty without SPAN_LATENCY */
	bool is_selected;
	struct decoder *decoder;
	size_t position; /* of its tag's definition */
};

/* A wattr_label_fn, whose context is such a row. */
const char *step_row_label(const void *row, const struct wattr_work *work, const char *key);

/* Gives the span the names of the row's path, and returns its tag. */
wattr_tag_t step_row_add_names(const struct step_row *row);

/* The tags that some step has without labels.  It starts as zeros, and the decoder adds to it. */
struct bare_tags {
	struct wattr_lookup tags;
	bool is_complete;		    /* the span then gets the names of these tags */
	const struct wattr_snapshot *names; /* if not NULL, has the labels of those that have any */
};

/* What a reader wants of a step.  With only @parts, it gets every row and name. */
struct step_filter {
	enum span_parts parts;
	const struct wattr_query *query; /* for the next two */
	bool trims_labels;		 /* leave off those below the last that the query uses */
	bool drops_unselected;		 /* causes, and rows that are not WATTR_ROW_OTHER */
	bool skips_names;		 /* that no row or cause of the span has */
	bool skips_lost_values;		 /* take any value of a lost key as lost */
	/* If not NULL, gets each row first, and returns true to keep it out of the span. */
	bool (*take_row)(void *context, const struct step_row *row);
	/* Likewise for a cause, of whose victim only the work is filled in. */
	bool (*skip_cause)(void *context, unsigned int cause, const struct step_row *victim);
	/* Likewise for a slow call, whose causes are not read yet.  @row is for step_row_label(). */
	bool (*skip_call)(void *context, const struct wattr_slow_call *call,
			  const struct step_row *row);
	void *context;
	struct bare_tags *bare; /* or NULL */
	/* The step's own part, without the checksum.  Whoever has the step's bytes sets it. */
	struct step_data latency;
};

/* The position of @key among the query's keys and then its conditions; or -1. */
int step_find_key(const struct wattr_query *query, const char *key);

/* All but the host, the births and the two times.  The caller frees the bytes. */
struct step_data step_encode(const struct span *span);

/*
 * Adds a step to @span.  Returns 0 or -EBADMSG.  Nothing is added if the
 * checksum is wrong, and after any other failure a part may be.
 */
int step_decode(const void *bytes, size_t size, struct step_filter filter, struct span *span);

/* The same with the other two parts, for data that has never left memory. */
void step_decode_whole(struct step_data data, enum span_parts parts, struct span *span);

/* The same for the bytes before the checksum, which the caller vouches for.  @size is not 0. */
int step_decode_checked(const void *bytes, size_t size, struct step_filter filter,
			struct span *span);

/* @data must have room for STEP_CHECKSUM_BYTES more. */
void step_append_checksum(struct step_data *data);
bool step_has_right_checksum(const void *bytes, size_t size);

#endif
