// SPDX-License-Identifier: MIT
/*
 * Who holds the lock that a session waits for.  The module sees only who wakes a session, which
 * is a timer or the one before it in the queue.  So the watcher tells it while the wait lasts.
 */
#include "extension.h"

#include <storage/lock.h>
#include <utils/memutils.h>

/* Reading the lock table stops all who take a lock meanwhile. */
#define ROUNDS_BETWEEN_READINGS 5

/* A process's wait for a lock, as it was when the lock table was last read. */
struct wait {
	pid_t pid;
	uint64 started_at;
	const LockInstanceData *lock;	 /* these two only during that reading */
	const LockInstanceData *blocker; /* or NULL */
	wattr_tag_t holder;
};

/* By the number of the PGPROC. */
static struct wait *waits;

enum locking {
	LOCKS_NOTHING,
	LOCKS_TABLES,
	LOCKS_ROWS, /* and tables */
};

#define locking_of_query(query)                                                                  \
	((query)->commandType == CMD_SELECT && !(query)->rowMarks && !(query)->hasModifyingCTE ? \
		 LOCKS_TABLES :                                                                  \
		 LOCKS_ROWS)

static enum locking locking_of(const Node *node)
{
	switch (nodeTag(node)) {
	case T_Query:
		return locking_of_query((const Query *)node);
	case T_PlannedStmt:
		return locking_of_query((const PlannedStmt *)node);
	case T_ExecuteStmt: /* its query is noted next */
	case T_TransactionStmt:
	case T_VariableSetStmt:
	case T_VariableShowStmt:
		return LOCKS_NOTHING;
	default:
		return LOCKS_ROWS;
	}
}

/* Of two different statements, only their session is known to be the one. */
static wattr_tag_t join_statement(wattr_tag_t before)
{
	return !before || before == session_slot->statement ? session_slot->statement :
							      session_slot->holder.session;
}

void holder_note_statement(const Node *node)
{
	struct holder *holder = &session_slot->holder;
	enum locking locking = locking_of(node);

	if (holder->transaction != own_local_transaction_id()) {
		holder->transaction = own_local_transaction_id();
		holder->reader = 0;
		holder->writer = 0;
	} else if (!holder->writer && TransactionIdIsValid(MyProc->xid)) {
		/* A function in an earlier SELECT has written. */
		holder->writer = holder->reader;
	}
	if (locking != LOCKS_NOTHING)
		holder->reader = join_statement(holder->reader);
	if (locking == LOCKS_ROWS)
		holder->writer = join_statement(holder->writer);
}

void holder_start_process(wattr_tag_t tag)
{
	shared->backends[GetNumberFromPGProc(MyProc)].holder =
		(struct holder){ .pid = MyProcPid, .session = tag };
}

/* The statement that took a lock, if only one of its transaction can have; or else the session. */
static wattr_tag_t find_tag_of(const LockInstanceData *lock)
{
	LockTagType type = lock->locktag.locktag_type;

	for (int i = 0; lock->leaderPid && i < MaxBackends; i++) {
		const struct holder *holder = &shared->backends[i].holder;

		if (holder->pid != lock->leaderPid)
			continue;
		/* Such a lock can outlast its transaction. */
		if (type == LOCKTAG_ADVISORY)
			return holder->session;
		if ((type == LOCKTAG_TRANSACTION || type == LOCKTAG_TUPLE) && holder->writer)
			return holder->writer;
		return holder->reader ?: holder->session;
	}
	return 0;
}

/* Brings each lock's entries together, with the holders first, and then the queue in its order. */
static int compare_locks(const void *left, const void *right)
{
	const LockInstanceData *a = left, *b = right;
	int result = memcmp(&a->locktag, &b->locktag, sizeof(a->locktag));

	if (!result)
		result = !a->holdMask - !b->holdMask;
	if (!result)
		result = (a->waitStart > b->waitStart) - (a->waitStart < b->waitStart);
	return result ? result : a->pid - b->pid;
}

/* A holder of a conflicting mode, or else one that waits for such a mode further ahead. */
static const LockInstanceData *find_blocker(const LockInstanceData *first,
					    const LockInstanceData *end,
					    const LockInstanceData *waiter)
{
	LOCKMASK conflicts =
		GetLockTagsMethodTable(&waiter->locktag)->conflictTab[waiter->waitLockMode];

	for (const LockInstanceData *other = first;
	     other < end && !memcmp(&other->locktag, &waiter->locktag, sizeof(LOCKTAG)); other++) {
		LOCKMASK modes = other->holdMask;

		if (other->waitLockMode != NoLock && other->waitStart < waiter->waitStart)
			modes |= LOCKBIT_ON(other->waitLockMode);
		if (other->leaderPid != waiter->leaderPid && modes & conflicts)
			return other;
	}
	return NULL;
}

static struct wait *find_wait(pid_t pid)
{
	for (int i = 0; pid && i < MaxBackends; i++)
		if (waits[i].pid == pid)
			return &waits[i];
	return NULL;
}

/* Whoever is in the way may wait too.  A deadlock has no root, and is soon broken. */
static wattr_tag_t find_root(const struct wait *wait)
{
	for (int depth = 0; wait->blocker && depth < 64; depth++) {
		const struct wait *next = find_wait(wait->blocker->pid);

		if (!next || !next->lock)
			return find_tag_of(wait->blocker);
		if (next->holder)
			return next->holder;
		wait = next;
	}
	return 0;
}

static void find_holders(void)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "wattr locks", ALLOCSET_DEFAULT_SIZES);
	MemoryContext before = MemoryContextSwitchTo(scratch);
	LockData *table = GetLockStatusData();
	const LockInstanceData *first = table->locks, *end = first + table->nelements;

	for (int i = 0; i < MaxBackends; i++)
		waits[i] = (struct wait){ waits[i].pid, waits[i].started_at };
	qsort(table->locks, table->nelements, sizeof(*table->locks), compare_locks);
	for (const LockInstanceData *lock = first; lock < end; lock++) {
		struct wait *wait = lock->waitLockMode != NoLock ? find_wait(lock->pid) : NULL;

		if (memcmp(&lock->locktag, &first->locktag, sizeof(LOCKTAG)))
			first = lock;
		if (wait) {
			wait->lock = lock;
			wait->blocker = find_blocker(first, end, lock);
		}
	}
	for (int i = 0; i < MaxBackends; i++)
		waits[i].holder = find_root(&waits[i]);
	MemoryContextSwitchTo(before);
	MemoryContextDelete(scratch);
}

/* Takes no lock, so a wait that is just beginning or ending may be missed.  True if there is any. */
static bool find_waits(void)
{
	bool found = false;

	for (int i = 0; i < MaxBackends; i++) {
		PGPROC *process = GetPGProcByNumber(i);
		uint64 started_at = pg_atomic_read_u64(&process->waitStart);
		pid_t pid = process->waitLock ? process->pid : 0;

		if (pid != waits[i].pid || started_at != waits[i].started_at)
			waits[i] = (struct wait){ pid, started_at };
		found |= pid != 0;
	}
	return found;
}

void holder_blame_for_waits(void)
{
	static int rounds_to_skip;

	if (!waits)
		waits = MemoryContextAllocZero(TopMemoryContext, MaxBackends * sizeof(*waits));
	if (rounds_to_skip)
		rounds_to_skip--;
	if (!find_waits())
		return;
	if (!rounds_to_skip) {
		rounds_to_skip = ROUNDS_BETWEEN_READINGS;
		find_holders();
	}
	for (int i = 0; i < MaxBackends; i++)
		if (waits[i].pid && GetPGProcByNumber(i)->waitLock)
			wattr_blame_holder(waits[i].pid, waits[i].holder);
}
