/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far apart the samples of a recording are. */
#ifndef WATTR_POWER_PACE_H
#define WATTR_POWER_PACE_H

#include "recording.h"

/* The median step of a sorted recording.  Dies if the file has several rows for each sample. */
int64_t pace_find_step(const struct recording *recording, const char *path);

#endif
