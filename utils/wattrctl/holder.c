// SPDX-License-Identifier: GPL-2.0-or-later
#include "holder.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc.h"
#include "file.h"

#define MAX_LOCKS_BYTES (64 << 20)

/* The system call that a thread is in. */
struct call {
	long number;
	unsigned long arguments[2];
};

/* A line of /proc/locks, such as "7: -> FLOCK  ADVISORY  WRITE 412 08:01:1337 0 EOF". */
struct file_lock {
	bool is_waiting;
	pid_t pid; /* -1 for the lock of an open file description */
	unsigned long long inode;
	char extent[96]; /* the file and the range, as the line ends */
};

static bool read_call(const struct task *task, struct call *call)
{
	char *text = tasks_read_file(task->pid, task->tid, "syscall"), *rest;

	if (!text)
		return false;
	call->number = strtol(text, &rest, 10);
	call->arguments[0] = strtoul(rest, &rest, 16);
	call->arguments[1] = strtoul(rest, &rest, 16);
	free(text);
	return true;
}

/* Or 0.  It does not ask a file server, which may be what hangs. */
static unsigned long long find_inode(pid_t pid, int fd)
{
	char *path = xasprintf("/proc/%d/fd/%d", pid, fd);
	struct statx status = {};

	statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &status);
	free(path);
	return status.stx_ino;
}

static bool parse_file_lock(const char *line, struct file_lock *lock)
{
	line += strspn(line, "0123456789: ");
	lock->is_waiting = !strncmp(line, "->", 2);
	/* NOLINTBEGIN(cert-err34-c): the kernel writes these numbers. */
	return sscanf(line + 2 * lock->is_waiting, "%*s %*s %*s %d %95[^\n]", &lock->pid,
		      lock->extent) == 2 &&
	       sscanf(lock->extent, "%*x:%*x:%llu", &lock->inode) == 1;
	/* NOLINTEND(cert-err34-c) */
}

/* Each lock's line is followed by those of its waiters. */
static bool find_blocking_lock(char *locks, pid_t pid, unsigned long long inode,
			       struct file_lock *held)
{
	struct file_lock lock;
	bool found = false;

	held->inode = 0;
	for (char *line = locks, *end; !found && (end = strchr(line, '\n')); line = end + 1) {
		/* sscanf() would measure all the rest. */
		*end = '\0';
		if (!parse_file_lock(line, &lock))
			held->inode = 0;
		else if (!lock.is_waiting)
			*held = lock;
		else
			found = held->inode == inode && (lock.pid == pid || lock.pid == -1);
		*end = '\n';
	}
	return found;
}

static bool has_file_lock(pid_t pid, const struct file_lock *lock)
{
	int *fds = tasks_list_numbers(pid, "fd");
	char *ending = xasprintf(" %s\n", lock->extent);
	bool found = false;

	for (const int *fd = fds; !found && *fd >= 0; fd++) {
		char name[32], *info;

		if (find_inode(pid, *fd) != lock->inode)
			continue;
		snprintf(name, sizeof(name), "fdinfo/%d", *fd);
		info = tasks_read_file(pid, pid, name);
		found = info && strstr(info, ending);
		free(info);
	}
	free(ending);
	free(fds);
	return found;
}

/* The process that took a lock may have left it to another, as in the shell's "flock 9". */
static pid_t find_process_with(const struct file_lock *lock)
{
	int *pids;
	pid_t found = 0;

	if (lock->pid > 0 && has_file_lock(lock->pid, lock))
		return lock->pid;
	pids = tasks_list_numbers(0, NULL);
	for (const int *pid = pids; !found && *pid >= 0; pid++)
		if (has_file_lock(*pid, lock))
			found = *pid;
	free(pids);
	return found;
}

/* Takes @lock over.  False if it is the one that was asked about last. */
static bool is_another_lock(struct holders *holders, char *lock)
{
	bool is_other = !holders->lock || strcmp(holders->lock, lock);

	free(holders->lock);
	holders->lock = lock;
	return is_other;
}

static bool find_file_holder(struct holders *holders, struct tasks *tasks,
			     const struct task *waiter, int fd, struct task *holder)
{
	unsigned long long inode = find_inode(waiter->pid, fd);
	struct file_lock held;

	if (!holders->file_locks)
		holders->file_locks =
			file_read("/proc/locks", MAX_LOCKS_BYTES, NULL) ?: xstrdup("");
	if (!inode || !find_blocking_lock(holders->file_locks, waiter->pid, inode, &held))
		return false;
	if (is_another_lock(holders, xasprintf("%d %s", held.pid, held.extent)))
		holders->pid = find_process_with(&held);
	return holders->pid && tasks_describe_process(tasks, holders->pid, holder);
}

/* The owner of one of glibc's mutexes, or 0 if the memory does not look like a contended one. */
static pid_t read_mutex_owner(pid_t pid, unsigned long address)
{
	char *path = xasprintf("/proc/%d/mem", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct {
		unsigned int word, count, owner, users, kind;
	} mutex = {};

	free(path);
	if (fd < 0)
		return 0;
	if (pread(fd, &mutex, sizeof(mutex), (off_t)address) != sizeof(mutex))
		mutex.owner = 0;
	close(fd);
	/* A robust one, or one that inherits priority, has its owner in the word too. */
	if ((mutex.word != 2 && (mutex.word & FUTEX_TID_MASK) != mutex.owner) || !mutex.users ||
	    mutex.users > FUTEX_TID_MASK || mutex.kind > 0x3ff || mutex.owner > FUTEX_TID_MASK)
		return 0;
	return (pid_t)mutex.owner;
}

/* A thread's id in its own pid namespace, and its process's id in ours. */
static pid_t read_inner_tid(pid_t pid, pid_t tid, pid_t *process)
{
	char *status = tasks_read_file(pid, tid, "status");
	char *ids = status ? strstr(status, "\nNSpid:") : NULL;
	const char *group = status ? strstr(status, "\nTgid:") : NULL;
	pid_t inner = 0;

	if (ids && group) {
		*process = (pid_t)strtol(group + strlen("\nTgid:"), NULL, 10);
		*strchrnul(ids + 1, '\n') = '\0';
		inner = (pid_t)strtol(strrchr(ids, '\t') ?: "", NULL, 10);
	}
	free(status);
	return inner;
}

static void find_owner(struct holders *holders, const struct task *waiter, pid_t owner,
		       bool is_private)
{
	int *tids;

	holders->tid = 0;
	if (read_inner_tid(waiter->pid, waiter->tid, &holders->pid) == waiter->tid) {
		if (read_inner_tid(is_private ? waiter->pid : owner, owner, &holders->pid) == owner)
			holders->tid = owner;
		return;
	}
	tids = tasks_list_numbers(waiter->pid, "task");
	for (const int *tid = tids; !holders->tid && *tid >= 0; tid++)
		if (read_inner_tid(waiter->pid, *tid, &holders->pid) == owner)
			holders->tid = *tid;
	free(tids);
}

static bool find_mutex_holder(struct holders *holders, struct tasks *tasks,
			      const struct task *waiter, const struct call *call,
			      struct task *holder)
{
	if (is_another_lock(holders, xasprintf("%d %lx", waiter->pid, call->arguments[0]))) {
		pid_t owner = read_mutex_owner(waiter->pid, call->arguments[0]);

		holders->tid = 0;
		if (owner)
			find_owner(holders, waiter, owner, call->arguments[1] & FUTEX_PRIVATE_FLAG);
	}
	return holders->tid && tasks_describe(tasks, holders->pid, holders->tid, holder);
}

bool holders_find(struct holders *holders, struct tasks *tasks, const struct task *waiter,
		  struct task *holder)
{
	struct call call;

	if (!read_call(waiter, &call))
		return false;
	if (call.number == SYS_flock || call.number == SYS_fcntl)
		return find_file_holder(holders, tasks, waiter, (int)call.arguments[0], holder);
	return call.number == SYS_futex && find_mutex_holder(holders, tasks, waiter, &call, holder);
}

void holders_forget_last(struct holders *holders)
{
	free(holders->lock);
	holders->lock = NULL;
}

void holders_free(struct holders *holders)
{
	free(holders->file_locks);
	free(holders->lock);
	*holders = (struct holders){};
}
