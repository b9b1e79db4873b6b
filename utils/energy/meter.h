/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One RAPL zone or hwmon channel.  meters.h finds them and adds them up. */
#ifndef WATTR_ENERGY_METER_H
#define WATTR_ENERGY_METER_H

#include <stdbool.h>
#include <stdint.h>

#include "energy.h"

/* Those of one rank never overlap; the machine's power is the sum of the best rank. */
enum meter_rank {
	METER_PSYS,	/* RAPL's whole platform */
	METER_PACKAGES, /* RAPL's packages, and their DRAM */
	METER_PLATFORM, /* ACPI's meter at the power supply */
	METER_SOCKETS,	/* sockets, through hwmon */
	METER_UNKNOWN,	/* counts only if there is no other like it */
	METER_PART,	/* inside another, or a device such as a GPU: counts only by name */
};

struct meter {
	char *name; /* "rapl.package-0.dram", "hwmon.power_meter.power1" */
	char *path;
	enum meter_rank rank;
	int fd, error;	   /* -1 and an errno, if it could not be opened */
	bool counter;	   /* of microjoules; otherwise it shows microwatts */
	uint64_t range_uj; /* where a counter wraps; 0 if unknown */

	double watts; /* at the last read; NaN if that gave nothing */
	struct energy unclaimed;
	bool started;
	uint64_t last_uj;
	int64_t last_ns;
};

/* Sets watts and adds to unclaimed. */
void meter_read(struct meter *meter, int64_t now_ns);

#endif
