/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How wattr-power hands its estimate to wattrd: a file of one line, replaced
 * whole about once a second.
 *
 *	wattr-estimate VERSION RUN MICROJOULES NANOSECONDS
 *
 * The last two add up over a run: the energy, and the time that it covers.
 */
#ifndef WATTR_ENERGY_ESTIMATE_H
#define WATTR_ENERGY_ESTIMATE_H

#include "energy.h"

#define ESTIMATE_PATH "/run/wattr-power/estimate"

/* Returns 0 or a negative errno.  @run is any number but 0 that differs between runs. */
int estimate_write(const char *path, uint64_t run, struct energy total);

/* Initialise it to zero. */
struct estimate_reader {
	uint64_t run;
	struct energy total;
	char problem[512];
};

/*
 * Like meters_read(): returns NULL with the energy since the last call that did
 * so, or why there is none.  The first call only takes a baseline.
 */
const char *estimate_read(struct estimate_reader *reader, const char *path, struct energy *energy);

#endif
