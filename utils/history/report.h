/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The answer of a history for one range. */
#ifndef WATTR_HISTORY_REPORT_H
#define WATTR_HISTORY_REPORT_H

#include "sum.h"

struct report;

/* What answers in place of a history's file: see utils/fleet/. */
struct remote {
	const char *name;
	/* Fills in the plan and the hosts. */
	void (*plan)(struct remote *remote, struct report *report);
	/* As sum_read(). */
	void (*sum)(struct remote *remote, struct sum *sum);
};

/* The time for which a remote has steps of one host. */
struct report_host {
	const char *name;
	struct range range;
};

struct report_request {
	const char *path;
	struct range range;
	int64_t now_ns;
	enum span_parts parts;	/* beside SPAN_VALUES */
	int64_t period_ns;	/* if not 0, as for plan_make_periods() */
	struct sum_needs needs; /* report_free() frees its query */
	struct remote *remote;	/* NULL for the file at @path */
};

struct report {
	struct database database; /* open until report_close() */
	struct report_request request;
	struct range range;
	int64_t now_ns;
	struct plan plan;
	struct span sum;
	char *host; /* NULL with a remote, which has @hosts in the order of their names */
	struct report_host *hosts;
	size_t nr_hosts;
	char *zone;	 /* NULL, or the one in which the history's days end */
	char *no_energy; /* NULL, or why the latest interval had none */
};

/*
 * Makes the zone of the history at @path the local one, unless TZ names another, so that
 * a day or a month in a range is the history's.  Any failure is left for report_open().
 */
void report_adopt_zone(const char *path);

/* As sum_read(), or by the remote of @report if it has one. */
void report_read_sum(const struct report *report, struct sum *sum);

/* Plans and sums.  A failure shows in @report->database.error. */
void report_open(struct report *report, const struct report_request *request);

/* The same in two halves, for a caller that sums the range itself.  The report takes @sum over. */
struct sum_range report_plan(struct report *report, const struct report_request *request);
void report_set_sum(struct report *report, struct span sum);

/* The sum of some steps of an open report.  The caller frees it. */
struct span report_sum_steps(struct report *report, const struct step *steps, size_t count,
			     struct sum_needs needs, struct step_filter filter);

/* Lets go of the file.  Returns NULL, or the first failure, which the caller frees. */
char *report_close(struct report *report);

void report_free(struct report *report);

/* Writes the member "gaps" of a JSON object, with those of the report that reach into @range. */
void report_write_gaps_in(struct json_writer *json, const struct report *report,
			  struct range range);
void report_write_gaps(struct json_writer *json, const struct report *report);

/* With a remote, writes the member "sources", as a merge has it. */
void report_write_sources(struct json_writer *json, const struct report *report,
			  struct range range);

/* NULL, or a sentence on how the steps fall short of the range.  The caller frees it. */
char *report_caveat(const struct report *report);

#endif
