// SPDX-License-Identifier: MIT
/* The processes that serve no client: the postmaster, its helpers, and workers. */
#include "extension.h"

#include <access/parallel.h>
#include <access/xact.h>
#include <commands/dbcommands.h>
#include <miscadmin.h>
#include <postmaster/autovacuum.h>
#include <postmaster/bgworker_internals.h>
#include <pthread.h>

static bool has_base;
static wattr_tag_t forking_for;

/* Every child inherits it, so it covers whatever no hook does. */
static int set_base(void)
{
	int err = wattr_set_base(labels_query(labels_cluster(), "server"));

	has_base = !err;
	return err;
}

static pid_t leader_of_next_child(void)
{
	const RegisteredBgWorker *worker = next_child_as_background_worker();

	if (!worker || !(worker->rw_worker.bgw_flags & BGWORKER_CLASS_PARALLEL))
		return 0;
	return worker->rw_worker.bgw_notify_pid;
}

/*
 * A short parallel query spends most of its time in starting workers, long
 * before they reach any hook.  So they get their leader's tag from the fork on.
 */
static void before_fork(void)
{
	pid_t leader;

	forking_for = 0;
	if (IsUnderPostmaster || !shared)
		return;
	if (!has_base)
		set_base();

	leader = leader_of_next_child();
	for (int i = 0; leader && !forking_for && i < MaxBackends; i++)
		if (shared->backends[i].pid == leader)
			forking_for = shared->backends[i].statement;
	/* Even with 0, this brings the base tag back after the module was switched off. */
	wattr_tag_set(forking_for);
}

static void after_fork_in_parent(void)
{
	if (forking_for)
		wattr_tag_set(0);
}

static void after_fork_in_child(void)
{
	if (forking_for)
		wattr_tag_set(forking_for);
}

static void tag_worker(const char *kind)
{
	wattr_tag_set(labels_query(labels_role(NULL, get_database_name(MyDatabaseId)), kind));
}

/* A worker's first commit is the end of its connecting to a database. */
static void start_worker(XactEvent event, void *unused)
{
	static bool started;

	if (started || event != XACT_EVENT_PRE_COMMIT)
		return;
	started = true;

	if (IsParallelWorker()) {
		pace_allowed = true;
		interrupt_start_ticks();
		pace_at_start();
	} else if (AmAutoVacuumWorkerProcess()) {
		tag_worker("autovacuum");
		pace_allowed = true;
		interrupt_start_ticks();
	} else if (MyBgworkerEntry && MyDatabaseId) {
		tag_worker("background");
	}
}

static const char *explain(int err)
{
	if (err == -ENOENT)
		return "Load the module with \"sudo modprobe wattr\".";
	if (err == -EACCES)
		return "Add the server's user to the group of " WATTR_DEVICE_PATH ".";
	return "Run \"wattrctl doctor\".";
}

void process_complain(int level, int err)
{
	ereport(level, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("wattr cannot use its kernel module: %s",
		       err == -ENOENT ? "it is not loaded" : strerror(-err)),
		errhint("%s", explain(err)));
}

void process_init(void)
{
	int err = set_base();

	if (err)
		process_complain(LOG, err);
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	RegisterXactCallback(start_worker, NULL);
}
