// SPDX-License-Identifier: GPL-2.0-or-later
#include "ticker.h"

#include <pthread.h>
#include <sys/param.h>

#include "duration.h"
#include "timestamp.h"

void ticker_start(struct ticker *ticker, int64_t interval_ns)
{
	struct sigaction hangup;

	*ticker = (struct ticker){ .interval_ns = interval_ns,
				   .next_ns = timestamp_now(CLOCK_MONOTONIC) + interval_ns };
	sigemptyset(&ticker->stop);
	sigaddset(&ticker->stop, SIGINT);
	sigaddset(&ticker->stop, SIGTERM);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&ticker->stop, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &ticker->stop, NULL);
}

void ticker_add_signal(struct ticker *ticker, int signal)
{
	sigaddset(&ticker->stop, signal);
	pthread_sigmask(SIG_BLOCK, &ticker->stop, NULL);
}

bool ticker_wait(struct ticker *ticker)
{
	int64_t now_ns = timestamp_now(CLOCK_MONOTONIC), missed;

	do {
		int64_t left_ns = MAX(ticker->next_ns - now_ns, 0);
		struct timespec left = { left_ns / NS_PER_SECOND, left_ns % NS_PER_SECOND };

		ticker->signal = sigtimedwait(&ticker->stop, NULL, &left);
		if (ticker->signal > 0)
			return false;
		now_ns = timestamp_now(CLOCK_MONOTONIC);
	} while (now_ns < ticker->next_ns);
	/* Skip missed ticks: catching up would give intervals with almost no time in them. */
	missed = (now_ns - ticker->next_ns + ticker->interval_ns / 2) / ticker->interval_ns;
	ticker->missed += missed;
	ticker->next_ns += (missed + 1) * ticker->interval_ns;
	return true;
}
