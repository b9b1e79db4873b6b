// SPDX-License-Identifier: GPL-2.0-or-later
/* SQL functions that put a session into states that SQL cannot reach or hold. */
#include <postgres.h>

#include <catalog/pg_database.h>
#include <fmgr.h>
#include <miscadmin.h>
#include <postmaster/bgworker.h>
#include <spawn.h>
#include <storage/lmgr.h>
#include <storage/lwlock.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <utils/builtins.h>
#include <wattr.h>

PG_MODULE_MAGIC;

/* In mock.c.  The kernel's count would also have a wait for a lock, or for a page. */
extern long mock_sleeps __attribute__((weak));

static long sleeps_so_far(void)
{
	return &mock_sleeps ? mock_sleeps : 0;
}

/* Uses 100 ms of CPU, and returns how often it slept for a mocked budget meanwhile. */
static long count_sleeps(bool checks_for_interrupts)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 10;
	long before = sleeps_so_far();

	while (clock() < end) {
		for (volatile int i = 0; i < 10000; i++)
			;
		if (checks_for_interrupts)
			CHECK_FOR_INTERRUPTS();
	}
	return sleeps_so_far() - before;
}

static long count_sleeps_with_lock(const LOCKTAG *tag)
{
	long sleeps;

	LockAcquire(tag, ExclusiveLock, false, false);
	sleeps = count_sleeps(true);
	LockRelease(tag, ExclusiveLock, false);
	return sleeps;
}

PG_FUNCTION_INFO_V1(sleeps_in);

/* sleeps_in(state text) RETURNS bigint */
Datum sleeps_in(FunctionCallInfo fcinfo)
{
	const char *state = text_to_cstring(PG_GETARG_TEXT_PP(0));
	long sleeps;
	LOCKTAG tag;

	if (!strcmp(state, "plain code")) {
		sleeps = count_sleeps(true);
	} else if (!strcmp(state, "code that never checks")) {
		sleeps = count_sleeps(false);
	} else if (!strcmp(state, "lightweight lock")) {
		LWLockAcquire(AutoFileLock, LW_EXCLUSIVE);
		sleeps = count_sleeps(true);
		LWLockRelease(AutoFileLock);
	} else if (!strcmp(state, "critical section")) {
		START_CRIT_SECTION();
		sleeps = count_sleeps(true);
		END_CRIT_SECTION();
	} else if (!strcmp(state, "extension lock")) {
		SET_LOCKTAG_RELATION_EXTEND(tag, MyDatabaseId, 1);
		sleeps = count_sleeps_with_lock(&tag);
	} else if (!strcmp(state, "page lock")) {
		SET_LOCKTAG_PAGE(tag, MyDatabaseId, 1, 0);
		sleeps = count_sleeps_with_lock(&tag);
	} else if (!strcmp(state, "notify lock")) {
		SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, InvalidOid, 0);
		sleeps = count_sleeps_with_lock(&tag);
	} else {
		elog(ERROR, "unknown state \"%s\"", state);
	}
	return Int64GetDatum(sleeps);
}

PGDLLEXPORT void busy_worker(Datum unused);

void busy_worker(Datum unused)
{
	BackgroundWorkerInitializeConnection("postgres", NULL, 0);
	count_sleeps(false);
}

static void run_busy_worker(void)
{
	BackgroundWorker worker = {
		.bgw_name = "busy",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "probe",
		.bgw_function_name = "busy_worker",
		.bgw_notify_pid = MyProcPid,
	};
	BackgroundWorkerHandle *handle;

	if (!RegisterDynamicBackgroundWorker(&worker, &handle))
		elog(ERROR, "no room for a worker");
	WaitForBackgroundWorkerShutdown(handle);
}

PG_FUNCTION_INFO_V1(run_child);

/* run_child(way text) RETURNS void: starts a process that uses CPU, and waits for it. */
Datum run_child(FunctionCallInfo fcinfo)
{
	char *const command[] = { "awk", "BEGIN { while (i < 1000000) i++ }", NULL };
	const char *way = text_to_cstring(PG_GETARG_TEXT_PP(0));
	pid_t child = -1;

	if (!strcmp(way, "worker")) {
		run_busy_worker();
		return 0;
	}
	if (!strcmp(way, "fork")) {
		child = fork();
		if (!child) {
			count_sleeps(false);
			_exit(0);
		}
	} else if (!strcmp(way, "posix_spawn")) {
		posix_spawnp(&child, command[0], NULL, NULL, command, environ);
	}
	if (child < 0 || waitpid(child, NULL, 0) != child)
		elog(ERROR, "cannot start a process by \"%s\"", way);
	return 0;
}

PG_FUNCTION_INFO_V1(has_journal);

/* Null if the module does not list that process. */
Datum has_journal(PG_FUNCTION_ARGS)
{
	const struct wattr_thread_info *thread;
	struct wattr_snapshot *snapshot;
	bool result = false;

	if (wattr_snapshot_take(WATTR_DUMP_THREADS, &snapshot))
		elog(ERROR, "cannot take a snapshot");
	fcinfo->isnull = true;
	for (size_t i = 0; (thread = wattr_snapshot_thread(snapshot, i)); i++) {
		if (wattr_thread_info_pid(thread) == PG_GETARG_INT32(0)) {
			result = wattr_thread_info_flags(thread) & WATTR_THREAD_JOURNAL;
			fcinfo->isnull = false;
		}
	}
	wattr_snapshot_free(snapshot);
	PG_RETURN_BOOL(result);
}
