/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A steady beat, until SIGINT, SIGTERM or SIGHUP. */
#ifndef WATTR_COMMON_TICKER_H
#define WATTR_COMMON_TICKER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct ticker {
	sigset_t stop;
	int64_t interval_ns, next_ns;
	uint64_t missed;
};

/* Blocks the signals, so call it before starting any thread. */
void ticker_start(struct ticker *ticker, int64_t interval_ns);

/* Sleeps until the next beat; false means stop. */
bool ticker_wait(struct ticker *ticker);

#endif
