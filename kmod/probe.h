/* SPDX-License-Identifier: GPL-2.0-only */
/* Attaching the probes to the kernel's tracepoints. */
#ifndef WATTR_PROBE_H
#define WATTR_PROBE_H

#include <linux/tracepoint.h>

/* Apart from other tracers' probes, so that the stopwatch can run just before and after ours. */
#define WATTR_PROBE_PRIORITY (TRACEPOINT_DEFAULT_PRIO + 2)

/*
 * Attaches and detaches until just these groups are on.  On an error, none is newly on.
 * Callers hold the parameters' lock.
 */
int wattr_probes_set(bool enabled, bool untagged, bool causes);

/* The tracepoint of one of the probes, or NULL if they have never been attached. */
struct tracepoint *wattr_probe_tracepoint(const char *name);

#endif
