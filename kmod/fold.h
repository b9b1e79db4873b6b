/* SPDX-License-Identifier: GPL-2.0-only */
/* Adding what the probes have counted to the trees, meters and budgets.  Under the core lock. */
#ifndef WATTR_FOLD_H
#define WATTR_FOLD_H

#include "cpu.h"
#include "machine.h"

/* What the trees do not hold. */
struct wattr_totals {
	struct wattr_machine machine; /* at the last collection for a reader */
	s64 held_ns;
	u64 overflow_ns;
};

extern struct wattr_totals wattr_totals;

void wattr_fold_slot(const struct wattr_slot *slot);
void wattr_fold_cause(const struct wattr_key *victim, enum wattr_cause cause,
		      const struct wattr_key *culprit, u64 ns);
bool wattr_fold_step(struct wattr_cpu *state);
int wattr_fold_init(void);

#endif
