// SPDX-License-Identifier: MIT
#include "extension.h"

#include <miscadmin.h>
#include <storage/ipc.h>
#include <storage/shmem.h>

struct shared *shared;
struct backend_slot *session_slot;

static shmem_request_hook_type next_request;
static shmem_startup_hook_type next_startup;

static size_t shared_bytes(void)
{
	return sizeof(*shared) + MaxBackends * sizeof(*shared->backends);
}

static void request_memory(void)
{
	if (next_request)
		next_request();
	RequestAddinShmemSpace(shared_bytes());
	RequestNamedLWLockTranche("wattr", 1);
}

/* At a shutdown, or a restart after a crash. */
static void forget_memory(int code, Datum unused)
{
	shared = NULL;
}

/* On Linux this runs only in the postmaster, before it has any children. */
static void start_memory(void)
{
	bool found;

	if (next_startup)
		next_startup();
	shared = ShmemInitStruct("wattr", shared_bytes(), &found);
	memset(shared, 0, shared_bytes());
	shared->lock = &GetNamedLWLockTranche("wattr")->lock;
	shared->limits_are_stale = true;
	on_shmem_exit(forget_memory, 0);
}

void shared_interrupt_sessions(bool idle_ones_too)
{
	for (int i = 0; i < MaxBackends; i++) {
		pid_t pid = shared->backends[i].pid;

		if (pid && (idle_ones_too || !shared->backends[i].is_between_statements))
			interrupt_request_of(pid);
	}
}

void shared_init(void)
{
	next_request = shmem_request_hook;
	shmem_request_hook = request_memory;
	next_startup = shmem_startup_hook;
	shmem_startup_hook = start_memory;
}
