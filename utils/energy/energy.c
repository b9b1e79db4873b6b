// SPDX-License-Identifier: GPL-2.0-or-later
#include "energy.h"

#include <math.h>

#define NEARLY_IDLE 0.05

double energy_watts(struct energy energy)
{
	return (double)energy.uj * 1e3 / (double)energy.span_ns;
}

uint64_t energy_split(struct energy energy, double idle_watts, const uint64_t *cpu_ns, size_t count,
		      uint64_t *shares_uj)
{
	double idle_uj = fmax(round(idle_watts * (double)energy.span_ns / 1e3), 0);
	uint64_t active_uj = idle_uj < (double)energy.uj ? energy.uj - (uint64_t)idle_uj : 0;
	long double total_ns = 0, so_far_ns = 0;
	uint64_t given_uj = 0;

	for (size_t i = 0; i < count; i++)
		total_ns += cpu_ns[i];
	/* Rounding the running total, and not each share, loses nothing. */
	for (size_t i = 0; i < count; i++) {
		so_far_ns += cpu_ns[i];
		shares_uj[i] = 0;
		if (cpu_ns[i])
			shares_uj[i] =
				(uint64_t)roundl(so_far_ns / total_ns * active_uj) - given_uj;
		given_uj += shares_uj[i];
	}
	return energy.uj - given_uj;
}

void energy_idle_observe(struct energy_idle *idle, struct energy energy, double busy)
{
	double watts = energy_watts(energy);

	if (busy <= NEARLY_IDLE && (!idle->known || watts < idle->watts))
		*idle = (struct energy_idle){ true, watts };
}
