/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The history's steps, reduced to what a chart needs.  Nothing here depends on the question, so
 * wattrd keeps them from one click to the next.
 */
#ifndef WATTR_PAGE_CHART_STEPS_H
#define WATTR_PAGE_CHART_STEPS_H

#include "measure.h"
#include "percentile.h"
#include "report.h"

struct chart_row {
	uint32_t work;	     /* a row of chart_steps_works() */
	uint32_t latency_at; /* for chart_step_add_latency() */
	float amounts[NR_MEASURES];
};

/* What the host had beside its rows. */
struct host_remainder {
	double unlisted_ns; /* untagged CPU time that has no row */
	double unlisted_uj, idle_uj;
};

struct chart_step {
	double length_ns;
	double metered_ns; /* for how long energy was recorded */
	struct host_remainder remainder;
	struct chart_row *rows;
	size_t nr_rows;
	unsigned char *histograms;
	size_t histogram_bytes;
};

/* It keeps steps of about @most_bytes in all, and then starts again. */
struct chart_steps *chart_steps_new(size_t most_bytes);
void chart_steps_free(struct chart_steps *steps);

/* Reads a step of @report, unless it is kept.  NULL if it is damaged.  It lasts until the next call. */
const struct chart_step *chart_steps_get(struct chart_steps *steps, struct report *report,
					 const struct step *step);

/* The works that the steps have, with their names.  A row keeps its index within one generation. */
const struct wattr_snapshot *chart_steps_works(const struct chart_steps *steps);
unsigned int chart_steps_generation(const struct chart_steps *steps);

void chart_step_add_latency(const struct chart_step *step, const struct chart_row *row,
			    struct latency_sum *sum);

#endif
