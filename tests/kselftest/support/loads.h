/* SPDX-License-Identifier: GPL-2.0-only */
/* Processes that do all that they can to the module at once.  They need three CPUs. */
#ifndef WATTR_TESTS_LOADS_H
#define WATTR_TESTS_LOADS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define LOAD_COUNT 13
#define MAX_EXTRA_LOADS 2

/* One round of a load. */
typedef void (*load_fn)(void);

/* In memory that all the loads share. */
extern struct load_status {
	volatile bool stop;
	long failures;
	volatile long rounds[LOAD_COUNT + MAX_EXTRA_LOADS]; /* of each load */
} * load_status;

/* Loads the module anew with small limits.  On a debug kernel, allocations will fail too. */
void loads_prepare(void);

/* How long a whole run should take: WATTR_STRESS_SECONDS, or what suits the kernel. */
int64_t loads_duration_ns(void);

/* Runs every load, and a test's own @extra ones.  A program must exit at once on "--exit". */
void loads_run(int64_t for_ns, const load_fn extra[], size_t extra_count);

/* A child that repeats @load until load_status->stop. */
pid_t load_start(load_fn load, int number);

/* Waits until the module has let go of the loads' threads. */
void loads_must_drain(void);

#endif
