// SPDX-License-Identifier: MIT
/* A background worker that notices what a blocked session cannot, and wakes it. */
#include "extension.h"

#include <access/xlog.h>
#include <dlfcn.h>
#include <postmaster/interrupt.h>
#include <storage/ipc.h>
#include <storage/latch.h>
#include <utils/wait_event.h>

#define ROUND_MS 50
#define ROUNDS_PER_SECOND (1000 / ROUND_MS)
#define ROUNDS_PER_ATTACH 5
#define RESTART_SECONDS 5

/* A statement locks its tables before any hook sees it, so its wait would count as idle. */
static void wake_unlabelled_lock_waiters(void)
{
	for (int i = 0; i < MaxBackends; i++) {
		pid_t pid = shared->backends[i].pid;

		if (pid && shared->backends[i].is_between_statements &&
		    GetPGProcByNumber(i)->waitLock)
			interrupt_request_of(pid);
	}
}

/*
 * The module may be loaded late or reloaded, and forgets every thread while it is switched off.
 * Only "wattrctl reload" carries budgets and texts over, and giving them again does no harm.
 */
static void notice_module_arrival(void)
{
	static unsigned int known_loads;
	static bool was_on;
	bool is_on = !wattr_attach();
	bool is_reloaded = is_on && known_loads && known_loads != wattr_loads_seen();

	if (is_reloaded) {
		budget_doubt_module();
		memset(shared->described, 0, sizeof(shared->described));
	}
	if (is_reloaded || (is_on && !was_on)) {
		limit_mark_stale();
		shared_interrupt_sessions(true);
	}
	if (is_on)
		known_loads = wattr_loads_seen();
	was_on = is_on;
}

/* No hook sees the changes that a standby replays. */
static void notice_replayed_limits(void)
{
	static bool was_in_recovery = true;

	if (was_in_recovery) {
		was_in_recovery = RecoveryInProgress();
		limit_mark_stale();
	}
}

#pragma GCC visibility push(default)
void wattr_watcher_main(Datum unused);
#pragma GCC visibility pop

void wattr_watcher_main(Datum unused)
{
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();

	for (unsigned int round = 0; !ShutdownRequestPending; round++) {
		wake_unlabelled_lock_waiters();
		holder_blame_for_waits();
		if (round % ROUNDS_PER_ATTACH == 0)
			notice_module_arrival();
		if (round % ROUNDS_PER_SECOND == 0)
			notice_replayed_limits();

		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, ROUND_MS,
			  PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	proc_exit(0);
}

void watcher_init(void)
{
	BackgroundWorker worker = {
		.bgw_name = "wattr watcher",
		.bgw_type = "wattr watcher",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = RESTART_SECONDS,
		.bgw_library_name = "wattr",
		.bgw_function_name = "wattr_watcher_main",
	};
	Dl_info library;

	/* It may have been preloaded by a path that the server does not search. */
	if (dladdr(watcher_init, &library) &&
	    strlen(library.dli_fname) < sizeof(worker.bgw_library_name))
		strlcpy(worker.bgw_library_name, library.dli_fname,
			sizeof(worker.bgw_library_name));
	RegisterBackgroundWorker(&worker);
}
