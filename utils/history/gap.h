/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A part of a range that a sum does not cover, in words and in JSON. */
#ifndef WATTR_HISTORY_GAP_H
#define WATTR_HISTORY_GAP_H

#include <stdint.h>

#include "json-writer.h"

enum gap_cause {
	GAP_UNRECORDED, /* or expired */
	GAP_DAMAGED,
	GAP_CUT,  /* it is in a step that lies mostly outside the range */
	GAP_OFF,  /* the module was switched off */
	GAP_LATE, /* a host of a fleet has sent nothing since */
};

struct gap {
	int64_t from_ns, to_ns;
	enum gap_cause cause;
	/* For GAP_OFF, whose ends are only those of the intervals around it: its true length. */
	int64_t off_ns;
	const char *host; /* in a fleet; or NULL */
};

int64_t gap_length_ns(const struct gap *gap);

/* "Gap of 5 min: nothing was recorded from ...".  The caller frees it. */
char *gap_text(const struct gap *gap);

/* Writes its members into an open JSON object. */
void gap_write_members(struct json_writer *json, const struct gap *gap);

/* The cause that JSON calls @word.  NULL, or an unknown word, gives GAP_UNRECORDED. */
enum gap_cause gap_find_cause(const char *word);

#endif
