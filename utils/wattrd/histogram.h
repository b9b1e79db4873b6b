/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The durations of one series' calls, as a Prometheus histogram.  It has a bucket for each
 * doubling, and every series on every host has the same ones, so that they can be summed.
 */
#ifndef WATTRD_HISTOGRAM_H
#define WATTRD_HISTOGRAM_H

#include <wattr.h>

#include "prom.h"

/* The first ends at 2^-14 seconds, the last but one at 2^12, and the last at infinity. */
#define HISTOGRAM_BUCKETS 28

/* It starts as zeros. */
struct histogram {
	prom_total_t calls[HISTOGRAM_BUCKETS];
	prom_total_t sum_ns;
};

void histogram_add(struct histogram *histogram, struct wattr_latency latency);

/* @labels is for prom_add_saved_labels(). */
void histogram_write(const struct histogram *histogram, FILE *out, const char *name,
		     const char *labels);

#endif
