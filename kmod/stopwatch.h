/* SPDX-License-Identifier: GPL-2.0-only */
/* Timing the module's own probes on a host that is at work.  It costs nothing at other times. */
#ifndef WATTR_STOPWATCH_H
#define WATTR_STOPWATCH_H

#include "uapi/wattr.h"

/* WATTR_IOC_TIME_PROBES. */
int wattr_stopwatch_run(struct wattr_timing *request);

#endif
