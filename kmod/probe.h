/* SPDX-License-Identifier: GPL-2.0-only */
/* Attaching the probes to the kernel's tracepoints.  Callers hold the parameters' lock. */
#ifndef WATTR_PROBE_H
#define WATTR_PROBE_H

#include <linux/types.h>

/* Attaches and detaches until just these groups are on.  On an error, none is newly on. */
int wattr_probes_set(bool enabled, bool untagged, bool causes);

#endif
