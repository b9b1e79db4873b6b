// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Preloaded before the extension, this takes the place of libwattr's pacing
 * calls, so that limits can be tested at native speed and without the module.
 * mock.cpus is a budget for each process.  Every sleep is checked, and one in
 * a bad place puts "mock: asleep ..." into the server's log.  With mock.trace, each
 * call that is counted and each text also gets a line there.
 */
#include <postgres.h>

#include <access/parallel.h>
#include <fmgr.h>
#include <lib/stringinfo.h>
#include <limits.h>
#include <miscadmin.h>
#include <signal.h>
#include <storage/lock.h>
#include <storage/proc.h>
#include <time.h>
#include <utils/guc.h>
#include <utils/memutils.h>
#include <wattr.h>

#define NS_PER_SECOND 1000000000
#define BURST_NS 10000000

PG_MODULE_MAGIC;

static bool trace;
static double cpus;
static int sleeps_in_vacuum;

static int64_t read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* For probe.c. */
__attribute__((visibility("default"))) long mock_sleeps;

int64_t wattr_pace_delay(void)
{
	static int64_t charged_ns, repaid_at_ns;
	int64_t cpu_ns, now_ns;

	if (cpus <= 0)
		return 0;
	cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	now_ns = read_clock_ns(CLOCK_MONOTONIC);
	if (!charged_ns) {
		charged_ns = cpu_ns;
		repaid_at_ns = now_ns;
	}
	repaid_at_ns += (int64_t)((double)(cpu_ns - charged_ns) / cpus);
	repaid_at_ns = Max(repaid_at_ns, now_ns - BURST_NS);
	charged_ns = cpu_ns;
	return Max(repaid_at_ns - now_ns, 0);
}

int64_t wattr_admission_delay(void)
{
	return wattr_pace_delay();
}

int64_t wattr_admission_delay_beyond(uint64_t cpu_ns)
{
	int64_t delay_ns = wattr_pace_delay();

	if (!delay_ns)
		return 0;
	return (int64_t)Max((double)delay_ns - (double)cpu_ns / cpus, 0);
}

static void print_label(const char *key, const char *value, void *line)
{
	appendStringInfo(line, " %s=%s", key, value);
}

void wattr_count_call(void)
{
	StringInfoData line;

	if (!trace)
		return;
	initStringInfo(&line);
	wattr_tag_each_label(wattr_tag_get(), print_label, &line);
	fprintf(stderr, "mock: call%s\n", line.data);
	pfree(line.data);
}

int wattr_tag_describe(wattr_tag_t tag, const char *text)
{
	if (trace)
		fprintf(stderr, "mock: text %llx %s\n", (unsigned long long)tag, text);
	return 0;
}

/* A signal is blocked while its handler runs.  The latch keeps SIGURG blocked. */
static bool is_in_handler(void)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int signal = 1; signal <= SIGRTMAX; signal++)
		if (signal != SIGURG && sigismember(&blocked, signal) == 1)
			return true;
	return false;
}

/* Asks what pg_locks asks, which is not how the extension finds out. */
static const char *find_bad_lock(void)
{
	MemoryContext scratch = AllocSetContextCreate(NULL, "mock", ALLOCSET_DEFAULT_SIZES);
	MemoryContext before = MemoryContextSwitchTo(scratch);
	const LockData *locks = GetLockStatusData();
	const char *found = NULL;

	for (int i = 0; i < locks->nelements; i++) {
		const LockInstanceData *lock = &locks->locks[i];

		if (lock->pid != MyProcPid)
			continue;
		if (lock->waitLockMode != NoLock)
			found = "while waiting for a lock";
		else if (lock->locktag.locktag_type == LOCKTAG_RELATION_EXTEND)
			found = "with an extension lock";
		else if (lock->locktag.locktag_type == LOCKTAG_PAGE)
			found = "with a page lock";
	}
	MemoryContextSwitchTo(before);
	MemoryContextDelete(scratch);
	return found;
}

static const char *find_bad_place(void)
{
	if (is_in_handler())
		return "in a signal handler";
	/* A check for interrupts holds them once, and so does each lightweight lock. */
	if (InterruptHoldoffCount > 1 || CritSectionCount)
		return "with interrupts held";
	return find_bad_lock();
}

int64_t wattr_pace_within(uint64_t max_sleep_ns)
{
	int64_t delay_ns = wattr_pace_delay();
	int64_t sleep_ns = Min(delay_ns, (int64_t)max_sleep_ns);
	struct timespec length = { sleep_ns / NS_PER_SECOND, sleep_ns % NS_PER_SECOND };
	const char *place;

	if (!delay_ns)
		return 0;
	mock_sleeps++;
	if (MyProc->statusFlags & PROC_IN_VACUUM)
		sleeps_in_vacuum++;
	place = find_bad_place();
	if (place)
		fprintf(stderr, "mock: asleep %s\n", place);
	return nanosleep(&length, NULL) ? -EINTR : delay_ns - sleep_ns;
}

/* As if a new version had given another name to the memory context that the extension needs. */
static void hide_message_context(void)
{
	ParallelMessagePending = true;
	ProcessInterrupts();
	TopMemoryContext->firstchild->name = "hidden";
}

void _PG_init(void);

void _PG_init(void)
{
	if (getenv("MOCK_HIDES_CONTEXT"))
		hide_message_context();
	DefineCustomRealVariable("mock.cpus", "The rate of this process.", NULL, &cpus, 0, 0, 1,
				 PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("mock.trace", "Logs calls and texts.", NULL, &trace, false,
				 PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("mock.sleeps_in_vacuum", "Counts them.", NULL, &sleeps_in_vacuum, 0,
				0, INT_MAX, PGC_INTERNAL, 0, NULL, NULL, NULL);
}
