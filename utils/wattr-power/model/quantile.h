/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Order statistics. */
#ifndef WATTR_POWER_QUANTILE_H
#define WATTR_POWER_QUANTILE_H

#include <stddef.h>

void quantile_sort(double *values, size_t count);

/* Interpolates between neighbours.  @part is from 0 to 1, and @count at least 1. */
double quantile(const double *sorted, size_t count, double part);

#endif
