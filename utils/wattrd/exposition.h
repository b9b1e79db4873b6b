/* SPDX-License-Identifier: GPL-2.0-or-later */
/* wattr's counters and labels in Prometheus's terms. */
#ifndef WATTRD_EXPOSITION_H
#define WATTRD_EXPOSITION_H

#include <stdio.h>
#include <wattr.h>

/* 64 bits of nanoseconds last 5,000 sleeping threads only six weeks. */
typedef unsigned __int128 wide_t;

#define METRIC_BYTES 96

/* "wattr_runqueue_seconds_total", with @part after "wattr_".  Returns @buffer. */
char *exposition_name(char buffer[METRIC_BYTES], const char *part,
		      const struct wattr_quantity *quantity);

/* Writes ,key="value".  A key that means something else there gets an X_ before it. */
void exposition_label(FILE *out, const char *key, const char *value);

/* One line, with exact digits.  @labels and @more are "", or as exposition_label() writes. */
void exposition_sample(FILE *out, const char *name, const char *labels, const char *more,
		       wide_t value, enum wattr_unit unit);

#endif
