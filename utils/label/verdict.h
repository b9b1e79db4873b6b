/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An answer of wattr_snapshot_why() in one sentence. */
#ifndef WATTR_VERDICT_H
#define WATTR_VERDICT_H

#include <stdbool.h>
#include <wattr.h>

#include "json-writer.h"

struct verdict_evidence {
	const struct wattr_snapshot *answer;
	/* What the answer was made from, to tell the victims from others; or both NULL. */
	const struct wattr_snapshot *span;
	const struct wattr_query *query;
	const char *saturated_thread; /* one of the victims that never rested, if that is known */
};

struct verdict {
	const char *state;	   /* "cpu", "lock", "unknown" and so on */
	struct wattr_work culprit; /* in the answer; its tag is 0 if nobody is named */
	char *text;		   /* not yet safe for a terminal; the caller frees it */
};

struct verdict verdict_reach(const struct verdict_evidence *evidence);

/* The member "verdict" of an object that is open. */
void verdict_write_json(struct json_writer *json, const struct verdict_evidence *evidence);

#endif
