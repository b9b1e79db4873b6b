/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One interval's energy, and who is charged for it. */
#ifndef WATTR_ENERGY_ENERGY_H
#define WATTR_ENERGY_ENERGY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UJ_PER_JOULE 1e6

/* What a meter or an estimate gave.  After a missed reading it spans more than one interval. */
struct energy {
	uint64_t uj;
	int64_t span_ns;
};

double energy_watts(struct energy energy);

/*
 * Sets @idle_watts aside and shares the rest by @cpu_ns, which must include
 * untagged time as one of its @count entries.  Returns the idle part; that and
 * @shares_uj add up to @energy.uj exactly.
 */
uint64_t energy_split(struct energy energy, double idle_watts, const uint64_t *cpu_ns, size_t count,
		      uint64_t *shares_uj);

/*
 * Idle power where nobody configured it: the least that was seen while the
 * machine was nearly idle.  The least ever seen would not do, since a host
 * under steady load would then charge nothing to anyone.  Initialise it to zero.
 */
struct energy_idle {
	bool known;
	double watts; /* 0 until known */
};

/* @busy is the part of all CPUs' time that was not idle, from 0 to 1. */
void energy_idle_observe(struct energy_idle *idle, struct energy energy, double busy);

#endif
