/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer of a history for one range. */
#ifndef WATTR_HISTORY_REPORT_H
#define WATTR_HISTORY_REPORT_H

#include "plan.h"

struct report {
	struct database database; /* open until report_close() */
	struct range range;
	int64_t now_ns;
	struct plan plan;
	struct span sum;
	char *no_energy; /* NULL, or why the latest interval had none */
};

/* Keeps the sum to about @rows rows.  A failure shows in @report->database.error. */
void report_open(struct report *report, const char *path, struct range range, int64_t now_ns,
		 size_t rows);

/* Lets go of the file.  Returns NULL, or the first failure, which the caller frees. */
char *report_close(struct report *report);

void report_free(struct report *report);

/* Writes the member "gaps" of a JSON object. */
void report_write_gaps(struct json_writer *json, const struct report *report);

/* NULL, or a sentence on how the steps fall short of the range.  The caller frees it. */
char *report_caveat(const struct report *report);

#endif
