/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints.  Callers take turns, under the lock of the module's parameters. */
#ifndef WATTR_PROBE_H
#define WATTR_PROBE_H

int wattr_probes_attach(void);
void wattr_probes_detach(void);

#endif
