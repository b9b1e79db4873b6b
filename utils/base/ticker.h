/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A periodic timer that runs until SIGINT, SIGTERM or SIGHUP. */
#ifndef WATTR_BASE_TICKER_H
#define WATTR_BASE_TICKER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct ticker {
	sigset_t stop;
	int64_t interval_ns, next_ns;
	uint64_t missed;
	int signal; /* the one that ended a wait */
};

/* Blocks the signals, so call it before starting any thread. */
void ticker_start(struct ticker *ticker, int64_t interval_ns);

/* Lets one more signal end a wait, likewise. */
void ticker_add_signal(struct ticker *ticker, int signal);

/* Sleeps until the next tick.  Returns false if one of the signals came. */
bool ticker_wait(struct ticker *ticker);

#endif
