/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who holds the file lock or the mutex that a thread is waiting for now. */
#ifndef WATTRCTL_HOLDER_H
#define WATTRCTL_HOLDER_H

#include "tasks.h"

/* It starts as zeros. */
struct holders {
	/* /proc/locks.  It is read only once, since that stops all file locking on the host. */
	char *file_locks;
	/* The last answer, since many threads wait for one lock. */
	char *lock;
	pid_t pid, tid;
};

/* False if @waiter waits for neither, or if the holder cannot be found for certain. */
bool holders_find(struct holders *holders, struct tasks *tasks, const struct task *waiter,
		  struct task *holder);

/* Call this before the locks may have changed hands. */
void holders_forget_last(struct holders *holders);

void holders_free(struct holders *holders);

#endif
