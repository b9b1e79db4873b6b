/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waiting for the next look at the module. */
#ifndef WATTRCTL_SLEEP_H
#define WATTRCTL_SLEEP_H

#include <stdint.h>

/* The first tick after now, of those that follow @last_ns on CLOCK_MONOTONIC. */
int64_t sleep_next_tick(int64_t last_ns, int64_t interval_ns);

void sleep_until(int64_t monotonic_ns);
void sleep_for(int64_t ns);

#endif
