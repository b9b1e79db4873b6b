/* SPDX-License-Identifier: MIT */
/* Every difference between PostgreSQL 15, 16, 17 and 18.  No other file tests the version. */
#ifndef WATTR_POSTGRESQL_COMPAT_H
#define WATTR_POSTGRESQL_COMPAT_H

#include <postgres.h>

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "this extension needs PostgreSQL 15, 16, 17 or 18"
#endif

#include <access/transam.h>
#include <libpq/libpq.h>
#include <miscadmin.h>
#include <postmaster/autovacuum.h>
#include <postmaster/bgworker_internals.h>
#include <postmaster/postmaster.h>
#include <storage/proc.h>
#include <utils/guc.h>

#if PG_VERSION_NUM >= 160000
#include <nodes/queryjumble.h>

#define allocate_guc_extra(bytes) guc_malloc(LOG, bytes)

static inline void jumble_query(Query *query, const char *text)
{
	JumbleQuery(query);
}
#else
#include <utils/queryjumble.h>

#define allocate_guc_extra(bytes) malloc(bytes)

static inline void jumble_query(Query *query, const char *text)
{
	JumbleQuery(query, text);
}
#endif

/* Visits the locks that this process has in one partition of the shared lock table. */
#if PG_VERSION_NUM >= 160000
static inline PROCLOCK *next_own_lock(int partition, PROCLOCK *previous)
{
	dlist_head *list = &MyProc->myProcLocks[partition];
	dlist_node *node = previous ? &previous->procLink : &list->head;

	if (!dlist_has_next(list, node))
		return NULL;
	return dlist_container(PROCLOCK, procLink, node->next);
}
#else
static inline PROCLOCK *next_own_lock(int partition, PROCLOCK *previous)
{
	SHM_QUEUE *list = &MyProc->myProcLocks[partition];
	SHM_QUEUE *node = previous ? &previous->procLink : list;

	return (PROCLOCK *)SHMQueueNext(list, node, offsetof(PROCLOCK, procLink));
}
#endif

#if PG_VERSION_NUM >= 170000
#define UNKNOWN_BACKEND INVALID_PROC_NUMBER
#define own_local_transaction_id() (MyProc->vxid.lxid)
#define has_unread_input() (pq_buffer_remaining_data() > 0)
#else
#define UNKNOWN_BACKEND InvalidBackendId
#define own_local_transaction_id() (MyProc->lxid)
#define has_unread_input() pq_buffer_has_data()
#define WaitEventExtensionNew(name) ((void)(name), PG_WAIT_EXTENSION)
#define TransamVariables ShmemVariableCache
#define AmAutoVacuumWorkerProcess() IsAutoVacuumWorkerProcess()
#define GetNumberFromPGProc(proc) ((proc)->pgprocno)
#endif

#if PG_VERSION_NUM >= 180000
#include <storage/aio.h>

#define PARALLEL_MESSAGE_CONTEXT "ProcessParallelMessages"
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define EXECUTOR_RUN_ARGUMENTS query, direction, count

/* The child that the postmaster is about to fork heads its list, and has no pid yet. */
static inline const PMChild *next_child(void)
{
	const PMChild *child;

	if (dlist_is_empty(&ActiveChildList))
		return NULL;
	child = dlist_head_element(PMChild, elem, &ActiveChildList);
	return child->pid ? NULL : child;
}

static inline bool next_child_is_io_worker(void)
{
	return next_child() && next_child()->bkend_type == B_IO_WORKER;
}

static inline const RegisteredBgWorker *next_child_as_background_worker(void)
{
	return next_child() ? next_child()->rw : NULL;
}
#else
#define PARALLEL_MESSAGE_CONTEXT "HandleParallelMessages"
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define EXECUTOR_RUN_ARGUMENTS query, direction, count, once

static inline bool pgaio_have_staged(void)
{
	return false;
}

static inline bool next_child_is_io_worker(void)
{
	return false;
}

/* The postmaster gives a worker its backend entry just before the fork, and its pid after. */
static inline const RegisteredBgWorker *next_child_as_background_worker(void)
{
	slist_iter iterator;

	slist_foreach(iterator, &BackgroundWorkerList)
	{
		const RegisteredBgWorker *worker =
			slist_container(RegisteredBgWorker, rw_lnode, iterator.cur);

		if (worker->rw_backend && !worker->rw_pid)
			return worker;
	}
	return NULL;
}
#endif

#endif
