// SPDX-License-Identifier: GPL-2.0-or-later
/* SQL functions that use 200 ms of CPU in some state, and return how often they slept. */
#include <postgres.h>

#include <fmgr.h>
#include <miscadmin.h>
#include <storage/lwlock.h>
#include <sys/resource.h>
#include <time.h>

PG_MODULE_MAGIC;

static long count_sleeps(void)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 5;
	struct rusage before, after;

	getrusage(RUSAGE_SELF, &before);
	while (clock() < end)
		for (volatile int i = 0; i < 10000; i++)
			;
	getrusage(RUSAGE_SELF, &after);
	return after.ru_nvcsw - before.ru_nvcsw;
}

PG_FUNCTION_INFO_V1(sleeps_when_free);
PG_FUNCTION_INFO_V1(sleeps_under_lock);
PG_FUNCTION_INFO_V1(sleeps_when_critical);

Datum sleeps_when_free(FunctionCallInfo fcinfo)
{
	return Int32GetDatum(count_sleeps());
}

Datum sleeps_under_lock(FunctionCallInfo fcinfo)
{
	long sleeps;

	LWLockAcquire(AutoFileLock, LW_EXCLUSIVE);
	sleeps = count_sleeps();
	LWLockRelease(AutoFileLock);
	return Int32GetDatum(sleeps);
}

Datum sleeps_when_critical(FunctionCallInfo fcinfo)
{
	long sleeps;

	START_CRIT_SECTION();
	sleeps = count_sleeps();
	END_CRIT_SECTION();
	return Int32GetDatum(sleeps);
}
