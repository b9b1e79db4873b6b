/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prometheus's text format. */
#ifndef WATTR_COMMON_PROM_H
#define WATTR_COMMON_PROM_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PROM_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The name must be a valid one; the value may be any text, or NULL to leave the label out. */
struct prom_label {
	const char *name, *value;
};

/* Once, before a metric's samples.  @type is "counter" or "gauge". */
void prom_family(FILE *out, const char *name, const char *type, const char *help);

void prom_sample(FILE *out, const char *name, const struct prom_label *labels, size_t count,
		 double value);

/* A family of one sample without labels. */
void prom_single(FILE *out, const char *name, const char *type, const char *help, double value);

#endif
