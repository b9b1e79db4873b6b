// SPDX-License-Identifier: MIT
#include "extension.h"

#include <miscadmin.h>
#include <storage/ipc.h>
#include <storage/shmem.h>
#include <unistd.h>

struct shared *shared;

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

/* At a shutdown, or a restart after a crash.  Budgets would outlive the server. */
static void clear_budgets(int code, Datum unused)
{
	for (int i = 0; i < MAX_ROLE_LIMITS; i++)
		if (shared->limits[i].role)
			wattr_budget_clear(shared->limits[i].tag, geteuid());
	for (int i = 0; i < MaxBackends; i++)
		if (shared->backends[i].limited)
			wattr_budget_clear(shared->backends[i].limited, geteuid());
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
	on_shmem_exit(clear_budgets, 0);
}

void shared_init(void)
{
	next_request = shmem_request_hook;
	shmem_request_hook = request_memory;
	next_startup = shmem_startup_hook;
	shmem_startup_hook = start_memory;
}
