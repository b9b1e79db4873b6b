/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Metrics for the module's budgets, and for the values of those that were set with --each. */
#ifndef WATTRD_BUDGETS_H
#define WATTRD_BUDGETS_H

#include <wattr.h>

/* The text of the metrics, for at most @max_series budgets and values.  The caller frees it. */
char *budgets_metrics_new(const struct wattr_snapshot *snapshot, size_t max_series);

#endif
