// SPDX-License-Identifier: MIT
/*
 * PostgreSQL has no hook where it checks for interrupts, so a timer on the
 * process's CPU time brings a signal, whose handler sleeps if that is safe.
 */
#include "extension.h"

#include <access/transam.h>
#include <commands/vacuum.h>
#include <miscadmin.h>
#include <postmaster/autovacuum.h>
#include <signal.h>
#include <storage/ipc.h>
#include <storage/proc.h>
#include <time.h>

#define PACE_SIGNAL (SIGRTMIN + 7)
#define TICK_NS 10000000

/* A vacuum holds some lock most of the time.  Waiting for ticks, it would run far too fast. */
#define RETRY_NS 100000

/* A process that waits under a lock uses no CPU, and must not be woken for ever. */
#define RETRIES_PER_TICK 200

/* A cancel that comes just before a nap waits for its end. */
#define NAP_NS 50000000

/* A spinlock cannot be seen, so the handler lets the process run on after this many. */
#define NAPS_PER_SIGNAL 4

enum timer_kind {
	TIMER_TICK,
	TIMER_RETRY,
};

volatile sig_atomic_t pace_suspended;

static timer_t tick_timer, retry_timer;
static bool has_tried, has_timers;

/* The age at which VACUUM gives up its own cost-based delay. */
static bool is_past_failsafe(void)
{
	TransactionId next = XidFromFullTransactionId(ShmemVariableCache->nextXid);
	int64 age = (int32)(next - ShmemVariableCache->oldestXid);

	return age > vacuum_failsafe_age && age > autovacuum_freeze_max_age * INT64_C(105) / 100;
}

static bool is_exempt(void)
{
	uint8 flags;

	/* During an exit, shared memory may be gone. */
	if (!settings.pace || pace_suspended || proc_exit_inprogress)
		return true;
	flags = MyProc->statusFlags;
	return flags & PROC_VACUUM_FOR_WRAPAROUND || (flags & PROC_IN_VACUUM && is_past_failsafe());
}

/* Every lightweight lock holds interrupts off. */
static bool may_sleep(void)
{
	return !InterruptHoldoffCount && !CritSectionCount && !InterruptPending;
}

/* Returns whether sleep is still owed. */
static bool nap(void)
{
	for (int i = 0; i < NAPS_PER_SIGNAL && may_sleep(); i++)
		if (!wattr_pace_within(NAP_NS))
			return false;
	return true;
}

static void handle_timer(int signal, siginfo_t *info, void *context)
{
	static const struct itimerspec soon = { .it_value.tv_nsec = RETRY_NS };
	static int retries;
	int saved_errno = errno;

	if (is_exempt())
		return;
	if (info->si_value.sival_int == TIMER_TICK) {
		retries = RETRIES_PER_TICK;
		if (!may_sleep() && wattr_pace_delay() <= 0)
			return;
	}
	/* Sleeping brings no tick nearer, so only the tries that found a lock count. */
	if (!may_sleep())
		retries--;
	/* After a cancel, a retry could come while its error is still on the way out. */
	if (nap() && retries > 0 && !QueryCancelPending && !ProcDiePending)
		timer_settime(retry_timer, 0, &soon, NULL);
	errno = saved_errno;
}

static int make_timer(clockid_t clock, enum timer_kind kind, timer_t *timer)
{
	/* To this thread: a procedural language may have started others. */
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = PACE_SIGNAL,
		.sigev_value.sival_int = kind,
		._sigev_un._tid = MyProcPid,
	};

	return timer_create(clock, &event, timer);
}

void pace_start(void)
{
	static const struct itimerspec ticks = { { 0, TICK_NS }, { 0, TICK_NS } };
	struct sigaction action;

	if (has_tried || !settings.pace)
		return;
	has_tried = true;

	action = (struct sigaction){ .sa_sigaction = handle_timer,
				     .sa_flags = SA_SIGINFO | SA_RESTART };
	has_timers = !sigaction(PACE_SIGNAL, &action, NULL) &&
		     !make_timer(CLOCK_MONOTONIC, TIMER_RETRY, &retry_timer) &&
		     !make_timer(CLOCK_THREAD_CPUTIME_ID, TIMER_TICK, &tick_timer) &&
		     !timer_settime(tick_timer, 0, &ticks, NULL);
	if (!has_timers)
		ereport(LOG_SERVER_ONLY, errmsg("wattr cannot pace this process: no timer: %m"));
}

void pace_now(void)
{
	while (has_timers && !is_exempt() && may_sleep() && wattr_pace_within(NAP_NS))
		CHECK_FOR_INTERRUPTS();
}
