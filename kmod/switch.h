/* SPDX-License-Identifier: GPL-2.0-only */
/* The probe of the context switch. */
#ifndef WATTR_SWITCH_H
#define WATTR_SWITCH_H

#include "compat.h"

void wattr_probe_switch(void *unused, bool preempt, WATTR_SWITCH_ARGUMENTS(prev, next));
/* In its place, where stamps come from the scheduler's clock. */
void wattr_probe_switch_without_counter(void *unused, bool preempt,
					WATTR_SWITCH_ARGUMENTS(prev, next));

#endif
