// SPDX-License-Identifier: MIT
/*
 * When a process may sleep for a budget.  It does so only where PostgreSQL
 * checks for interrupts, which is never under a spinlock or a lightweight lock,
 * or in a critical section.  This file rules out the other places that would
 * stall the server.  Debt that is run up there is repaid at the next safe one.
 */
#include "extension.h"

#include <access/multixact.h>
#include <catalog/pg_database.h>
#include <commands/vacuum.h>
#include <libpq/libpq.h>
#include <storage/ipc.h>

/*
 * A signal ends a nap, unless it comes in the microsecond before it.  Shorter naps would cost
 * some hundred sessions under one limit all of their budget.
 */
#define NAP_NS 1000000000

/*
 * After an unsafe check, this many of the following ones are tried before the
 * next tick.  With no bound, code that starts over whenever an interrupt is
 * pending, such as an insertion into an SP-GiST index, might never finish.
 */
#define MAX_RETRIES 100

bool pace_allowed;

/* As in vacuum_xid_failsafe_check(). */
static bool is_failsafe_age(int32 age, int failsafe_age, int freeze_max_age)
{
	return age > failsafe_age && age > freeze_max_age * INT64_C(105) / 100;
}

/* Whether the cluster has reached an age at which VACUUM drops its own cost-based delay. */
static bool is_near_wraparound(void)
{
	TransactionId next_xid = ReadNextTransactionId();
	MultiXactId oldest_multixact, next_multixact;

	ReadMultiXactIdRange(&oldest_multixact, &next_multixact);
	return is_failsafe_age((int32)(next_xid - TransamVariables->oldestXid), vacuum_failsafe_age,
			       autovacuum_freeze_max_age) ||
	       is_failsafe_age((int32)(next_multixact - oldest_multixact),
			       vacuum_multixact_failsafe_age, autovacuum_multixact_freeze_max_age);
}

static bool is_exempt(void)
{
	/* During an exit, shared memory may be gone. */
	if (!pace_allowed || !settings.pace || proc_exit_inprogress)
		return true;
	if (admit_replaces_sleep())
		return true;
	if (MyProc->statusFlags & PROC_VACUUM_FOR_WRAPAROUND)
		return true;
	return MyProc->statusFlags & PROC_IN_VACUUM && is_near_wraparound();
}

/* A lock that PostgreSQL takes for a moment, and that unrelated transactions queue for. */
static bool is_brief_lock(const PROCLOCK *held)
{
	const LOCKTAG *tag = &held->tag.myLock->tag;

	switch (tag->locktag_type) {
	case LOCKTAG_RELATION_EXTEND:
	case LOCKTAG_PAGE:
	case LOCKTAG_DATABASE_FROZEN_IDS:
		return true;
	case LOCKTAG_OBJECT:
		/* "Database 0" orders the commits of all who have used NOTIFY. */
		return tag->locktag_field2 == DatabaseRelationId && !tag->locktag_field3;
	case LOCKTAG_RELATION:
		/* A plain VACUUM that truncates its table. */
		return MyProc->statusFlags & PROC_IN_VACUUM &&
		       held->holdMask & LOCKBIT_ON(AccessExclusiveLock);
	default:
		return false;
	}
}

static bool holds_brief_lock(void)
{
	bool found = false;

	for (int i = 0; !found && i < NUM_LOCK_PARTITIONS; i++) {
		LWLock *partition_lock = LockHashPartitionLockByIndex(i);
		PROCLOCK *held = NULL;

		/* Others add only our fast-path locks to the list, and none of those is brief. */
		if (!next_own_lock(i, NULL))
			continue;
		LWLockAcquire(partition_lock, LW_SHARED);
		while (!found && (held = next_own_lock(i, held)))
			found = is_brief_lock(held);
		LWLockRelease(partition_lock);
	}
	return found;
}

static bool would_stall_others(void)
{
	/* They may be waiting for the buffers of reads that are staged but not yet started. */
	if (pgaio_have_staged())
		return true;
	return MyProc->delayChkptFlags || holds_brief_lock();
}

/* A lock could be granted during the sleep, and a client's cancel is ignored during a read. */
static bool is_waiting(void)
{
	return MyProc->waitLock || pq_is_reading_msg();
}

/* Returns false if an interrupt ended the sleep first. */
static bool sleep_off_debt(void)
{
	while (!InterruptPending)
		if (is_exempt() || !wattr_pace_within(NAP_NS))
			return true;
	return false;
}

void pace_at_interrupt_check(void)
{
	static int retries;

	if (is_exempt() || is_waiting() || wattr_pace_delay() <= 0)
		return;

	if (would_stall_others()) {
		retries = (retries + 1) % (MAX_RETRIES + 1);
		if (retries)
			interrupt_request();
		return;
	}

	retries = 0;
	/* The next check serves the interrupt.  Unless that ends the statement, sleep on there. */
	if (!sleep_off_debt())
		interrupt_request();
}

void pace_at_start(void)
{
	if (!INTERRUPTS_CAN_BE_PROCESSED())
		return;
	while (!sleep_off_debt())
		ProcessInterrupts();
}
