/* SPDX-License-Identifier: GPL-2.0-or-later */
/* wattr's counters, units and labels under the names that Prometheus expects. */
#ifndef WATTRD_NAMING_H
#define WATTRD_NAMING_H

#include <wattr.h>

#include "prom.h"

#define METRIC_BYTES 96

/* Names such as "wattr_runqueue_seconds_total", with @part after "wattr_", and begins the family. */
void naming_begin_family(FILE *out, char name[METRIC_BYTES], const char *part,
			 const struct wattr_quantity *quantity, const char *help);

/* Adds a user's label.  A key that means something else to Prometheus gets an X_ before it. */
void naming_add_label(struct prom_line *line, const char *key, const char *value);

/* Ends a sample with @value in seconds, joules or whatever else is the base of @unit. */
void naming_end_sample(struct prom_line *line, prom_total_t value, enum wattr_unit unit);

/* The value of the label "energy_source". */
const char *naming_energy_source(bool estimated);

#endif
