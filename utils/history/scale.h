/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making the sums of two ranges comparable. */
#ifndef WATTR_HISTORY_SCALE_H
#define WATTR_HISTORY_SCALE_H

#include "plan.h"

/*
 * What to multiply the earlier sum by.  Last week's quarter of an hour is only left as an hour's
 * step, and a day can have 23 hours.  Neither must look like a change of the load.  A gap is not
 * made up for.  @length_ratio is the later range's length over the earlier's, or 1 to ignore that.
 */
double scale_between(const struct plan *earlier, const struct plan *later, double length_ratio);

#endif
