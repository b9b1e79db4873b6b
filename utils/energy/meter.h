/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One RAPL zone or hwmon channel.  meters.h finds them and adds them up. */
#ifndef WATTR_ENERGY_METER_H
#define WATTR_ENERGY_METER_H

#include <stdbool.h>
#include <stdint.h>

#include "energy.h"

/* What a meter measures.  The machine's power is the sum of the first rank that can be right. */
enum meter_rank {
	METER_PSYS,	   /* RAPL's whole platform */
	METER_PACKAGES,	   /* RAPL's packages, and their DRAM */
	METER_PLATFORM,	   /* ACPI's meters at the power supplies */
	METER_SUPPLIES,	   /* what power supplies say of their own output */
	METER_MODULES,	   /* NVIDIA's modules: a Grace socket and its GPUs */
	METER_SOCKETS,	   /* Grace's or Ampere's sockets, or AMD's by their energy counters */
	METER_AMD_SOCKETS, /* AMD's sockets again, by another driver that shows power */
	METER_UNKNOWN,	   /* it could be a card's: summed only by name */
	METER_PART,	   /* inside another, or a device such as a GPU: likewise */
};

struct meter {
	char *name; /* "rapl.package-0.dram", "hwmon.power_meter.power1" */
	char *path;
	char *label;  /* the driver's or the firmware's description, or "" */
	char *domain; /* of a RAPL zone: its name without the die, such as "package-0/dram" */
	enum meter_rank rank;
	int fd, error;	      /* -1 and an errno, if it could not be opened */
	bool counter;	      /* of microjoules; otherwise it shows microwatts */
	bool may_stand_still; /* some machines have a DRAM zone that never counts */
	uint64_t range_uj;    /* where a counter wraps; 0 if unknown */

	/* The last sample that was taken. */
	bool started;
	uint64_t last_uj;
	int64_t last_ns;
	int64_t seen_ns; /* later than last_ns, if a counter has stood still since */

	/* Since the last meter_read(). */
	double mean_watts;
	int64_t mean_span_ns;
	const char *new_fault;

	double watts;		  /* the result of the last meter_read(); NaN for none */
	const char *fault;	  /* why it gave none, or NULL if it had nothing new to show */
	struct energy unreported; /* not yet part of the machine's energy */
	const char *loss;	  /* why some energy is missing from that, or NULL */

	/* How it relates to other meters: see overlap.h. */
	const struct meter *outer;     /* the one that it is directly inside, or NULL */
	const struct meter *twin;      /* an earlier one that may show the same counter, or NULL */
	int twin_votes;		       /* above 0 while it does */
	double low_watts, parts_watts; /* from the last time that it showed less than its parts */
	int64_t too_low_ns;	       /* how long it has shown less lately */
	bool distrusted;	       /* it has shown less for too long */

	bool chosen, summed; /* by the user; into the machine's energy */
};

/* Reads the file without taking a sample. */
bool meter_peek(const struct meter *meter, uint64_t *value);

/* Adds the time since the last sample to unreported. */
void meter_sample(struct meter *meter, int64_t now_ns);

/* Takes a sample, and sets watts to the mean since the last such call. */
void meter_read(struct meter *meter, int64_t now_ns);

/* Samples that are further apart than this tell nothing about the time between them. */
int64_t meter_longest_step_ns(const struct meter *meter);

#endif
