/* SPDX-License-Identifier: GPL-2.0-only */
/* Processes that compete for CPUs, and whether the module blames them rightly. */
#ifndef WATTR_TESTS_RIVAL_H
#define WATTR_TESTS_RIVAL_H

#include <stdint.h>
#include <sys/types.h>

enum rival_kind {
	RIVAL_HOG,
	RIVAL_WAKER,  /* real-time, and wakes every 200 microseconds */
	RIVAL_SERVER, /* ends each slice under another tag */
	RIVAL_NOMAD,  /* a hog that naps now and then, and so is moved between CPUs */
};

struct rival {
	enum rival_kind kind;
	uint64_t tag; /* 0 for a fresh one; rivals may share one */
	pid_t pid;
};

void rivals_start(struct rival *rivals, int count);
int64_t rival_cpu_ns(const struct rival *rival);

/*
 * Runs the rivals for a time, with the first as the victim.  Returns by how many points, at
 * most, a tag's share of the victim's wait differs from its share of the others' CPU time.
 */
double rivals_blame_error(struct rival *rivals, int count, int64_t for_ns);

#endif
