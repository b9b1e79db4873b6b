// SPDX-License-Identifier: MIT
/* The processes that serve no client: the postmaster, its helpers, and workers. */
#include "extension.h"

#include <access/parallel.h>
#include <access/xact.h>
#include <commands/dbcommands.h>
#include <pthread.h>
#include <storage/ipc.h>
#include <unistd.h>
#include <utils/timestamp.h>

#define ATTACH_INTERVAL_MS 100

static wattr_tag_t forking_for;
static bool is_forking_for_statement;

/* Every child inherits it as its base tag, so it covers whatever no hook does. */
static wattr_tag_t server_tag(void)
{
	return labels_query(labels_cluster(), "server");
}

/* The latest statement of the session with this pid, or 0. */
static wattr_tag_t find_statement(pid_t pid)
{
	for (int i = 0; pid && i < MaxBackends; i++)
		if (shared->backends[i].pid == pid)
			return shared->backends[i].statement;
	return 0;
}

static wattr_tag_t choose_tag_of_next_child(void)
{
	const RegisteredBgWorker *worker = next_child_as_background_worker();

	if (worker)
		return find_statement(worker->rw_worker.bgw_notify_pid);
	if (next_child_is_io_worker())
		return labels_query(labels_cluster(), "io");
	return 0;
}

/*
 * A short parallel query spends most of its time in starting workers, long
 * before they reach any hook.  So they get their leader's tag from the fork on.
 */
static void before_fork(void)
{
	forking_for = 0;
	if (IsUnderPostmaster || !shared)
		return;
	/* The module may be new, or may have been switched off since the last child. */
	wattr_set_base(server_tag());
	/* What the defer has held is not the next child's. */
	wattr_tag_set(server_tag());
	forking_for = choose_tag_of_next_child();
	/* The child inherits this. */
	is_forking_for_statement = forking_for && !next_child_is_io_worker();
	if (is_forking_for_statement)
		pace_set_counted(true);
	if (forking_for)
		wattr_tag_set(forking_for);
}

/*
 * Under a thread's own tag, each sleep counts as part of a request.  So the postmaster waits in a
 * defer, and the workers that wait for work have only a base tag.
 */
static void after_fork_in_parent(void)
{
	if (IsUnderPostmaster || !shared)
		return;
	if (forking_for)
		wattr_tag_set(server_tag());
	if (is_forking_for_statement)
		pace_set_counted(false);
	wattr_defer(server_tag());
}

static void after_fork_in_child(void)
{
	if (forking_for && is_forking_for_statement)
		wattr_tag_set(forking_for);
	else if (forking_for)
		wattr_set_base(forking_for);
}

static wattr_tag_t label_worker(const char *kind)
{
	wattr_tag_t tag = labels_query(labels_role(NULL, get_database_name(MyDatabaseId)), kind);

	holder_start_process(tag);
	return tag;
}

/* A worker's first commit is the end of its connecting to a database. */
static void start_worker(XactEvent event, void *unused)
{
	static bool started;

	if (started || event != XACT_EVENT_PRE_COMMIT)
		return;
	started = true;

	if (session_slot)
		encoding_start_session();

	if (IsParallelWorker()) {
		pace_allowed = true;
		interrupt_start_ticks();
		pace_at_start();
	} else if (AmAutoVacuumWorkerProcess()) {
		wattr_tag_set(label_worker("autovacuum"));
		pace_set_counted(true);
		pace_allowed = true;
		interrupt_start_ticks();
	} else if (MyBgworkerEntry && MyDatabaseId && !wattr_tag_get()) {
		wattr_set_base(label_worker("background"));
	}
}

/* The module forgets a thread while it is switched off, until the thread calls it again. */
static void renew_attachment(void)
{
	/* It rises after a reload, which an idle session hears of only once. */
	uint32_t version = shared ? shared->limits_version : 0;
	TimestampTz now = GetCurrentTimestamp();
	static TimestampTz attached_at;
	static uint32_t known_version;

	if (version == known_version && now >= attached_at &&
	    !TimestampDifferenceExceeds(attached_at, now, ATTACH_INTERVAL_MS))
		return;
	known_version = version;
	if (!wattr_attach())
		attached_at = now;
}

/* A leader's tag changes in the middle of a statement when its role is renamed. */
static void follow_leader(void)
{
	const PGPROC *leader = MyProc->lockGroupLeader;
	const struct backend_slot *slot;

	if (!leader)
		return;
	slot = &shared->backends[GetNumberFromPGProc(leader)];
	if (slot->pid == leader->pid && slot->statement != wattr_tag_get())
		wattr_tag_set(slot->statement);
}

void process_at_interrupt_check(void)
{
	renew_attachment();
	if (IsParallelWorker())
		follow_leader();
}

static const char *suggest_remedy(int err)
{
	if (err == -ENOENT)
		return "Load the module with \"sudo modprobe wattr\".";
	if (err == -EACCES)
		return "Add the server's user to the group of " WATTR_DEVICE_PATH ".";
	if (err == -EOPNOTSUPP)
		return "Run \"sudo wattrctl reload\".";
	return "Run \"wattrctl doctor\".";
}

static const char *explain_error(int err)
{
	if (err == -ENOENT)
		return "it is not loaded";
	if (err == -EOPNOTSUPP)
		return "it is too old";
	return strerror(-err);
}

void process_complain(int level, int err)
{
	ereport(level, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("wattr cannot use its kernel module: %s", explain_error(err)),
		errhint("%s", suggest_remedy(err)));
}

/* Only a postmaster has the server's tag as its own, and not as its base tag. */
static int count_postmasters(void)
{
	const struct wattr_thread_info *thread;
	struct wattr_snapshot *snapshot;
	wattr_tag_t tag = server_tag();
	int count = 0;

	if (wattr_snapshot_take(WATTR_DUMP_THREADS, &snapshot))
		return 0;
	for (size_t i = 0; (thread = wattr_snapshot_thread(snapshot, i)); i++)
		count += wattr_thread_info_tag(thread) == tag &&
			 wattr_thread_info_uid(thread) == geteuid() &&
			 !(wattr_thread_info_flags(thread) & WATTR_THREAD_BASE);
	wattr_snapshot_free(snapshot);
	return count;
}

/* An exit can outlast the lock file, and the next postmaster must not find this one. */
static void drop_own_tag(int code, Datum unused)
{
	wattr_tag_set(0);
}

/* Each server takes its tag before it looks, so two that start together cannot miss each other. */
static void take_cluster_name(void)
{
	wattr_tag_set(server_tag());
	on_proc_exit(drop_own_tag, 0);
	if (!*cluster_name || count_postmasters() < 2)
		return;
	labels_make_cluster_unique();
	wattr_tag_set(server_tag());
	ereport(LOG,
		errmsg("wattr labels this server cluster=%s, because another one is named \"%s\"",
		       labels_cluster_name(), cluster_name),
		errhint("Give each server on this host a cluster_name of its own."));
}

void process_init(void)
{
	int err;

	/* Before Linux 5.19, a journal would make each fork copy the postmaster's private pages. */
	wattr_attach_without_journal();
	take_cluster_name();
	err = wattr_set_base(server_tag());
	if (err)
		process_complain(LOG, err);
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	RegisterXactCallback(start_worker, NULL);
}
