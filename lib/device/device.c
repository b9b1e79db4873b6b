// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <wattr/tag.h>

#include "device.h"

/* For so long after it has missed a module, a process expects the next at any moment. */
#define RELOAD_MS 10000
/* And for so long a request that must not be lost waits for it. */
#define AWAIT_MS 3000
#define AWAIT_NAP_NS 5000000
#define LOCK_NAP_NS 100000
#define LOCK_NAPS 1000

static struct wattr_status absent;
const volatile struct wattr_status *wattr_status = &absent;
atomic_uint wattr_loads;

static atomic_int shared_fd = -1;
static _Atomic dev_t shared_file_system;
static _Atomic ino_t shared_inode;
static atomic_llong retry_at_ms, missed_at_ms;
static atomic_bool is_reloading; /* as of missed_at_ms */

long long wattr_coarse_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/*
 * One thread connects at a time, and none forks meanwhile: a child that inherited the open device
 * would keep the module loaded.  Two that connect together only waste a descriptor.  So a thread
 * goes on without the lock after a while, since it may have interrupted the holder.
 */
static atomic_bool is_locked;

static void lock(void)
{
	int saved_errno = errno;

	for (int naps = 0; atomic_exchange(&is_locked, true) && naps < LOCK_NAPS; naps++)
		nanosleep(&(struct timespec){ .tv_nsec = LOCK_NAP_NS }, NULL);
	errno = saved_errno;
}

static void unlock(void)
{
	is_locked = false;
}

/* The first to be registered runs last, after the handlers that call the library. */
__attribute__((constructor(101))) static void guard_fork(void)
{
	pthread_atfork(lock, unlock, unlock);
}

/* A daemon that closed its standard streams expects to get them back. */
static int move_above_streams(int fd)
{
	int moved;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (moved < 0)
		moved = -errno;
	close(fd);
	return moved;
}

static int open_device(void)
{
	int fd = open(WATTR_DEVICE_PATH, O_RDONLY | O_CLOEXEC);
	struct stat file;

	/* A node with no module behind it. */
	if (fd < 0)
		return errno == ENODEV || errno == ENXIO ? -ENOENT : -errno;
	if (!fstat(fd, &file) && S_ISCHR(file.st_mode))
		return fd;
	close(fd);
	return -ENOENT;
}

/* Applications close descriptors that they do not own, and reuse the numbers. */
static bool is_ours(int fd)
{
	struct stat file;

	/* The C library's fstat() goes by way of an empty path, at twice the cost. */
	return fd >= 0 && !syscall(SYS_fstat, fd, &file) && file.st_ino == shared_inode &&
	       file.st_dev == shared_file_system;
}

/* A thread that is about to use the old descriptor gets an error, and tries again. */
static int share_descriptor(int fd, int old)
{
	struct stat file;

	if (fstat(fd, &file)) {
		close(fd);
		return -EBADF;
	}
	if (atomic_exchange(&shared_fd, fd) == old && old >= 0)
		close(old);
	shared_file_system = file.st_dev;
	shared_inode = file.st_ino;
	return 0;
}

/* Other threads may be reading the old status, so the new one takes its address. */
static int share_status(void)
{
	void *old = wattr_status == &absent ? NULL : (void *)wattr_status, *area;
	int fixed = old ? MAP_FIXED : 0, err;

	wattr_loads++;
	area = mmap(old, sizeof(absent), PROT_READ, MAP_SHARED | fixed, shared_fd, 0);
	if (area != MAP_FAILED) {
		__atomic_store_n(&wattr_status, area, __ATOMIC_SEQ_CST);
		return 0;
	}
	err = -errno;
	wattr_loads--;
	/* A failure may have left a hole. */
	if (old)
		(void)mmap(old, sizeof(absent), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | fixed, -1,
			   0);
	return err;
}

/*
 * The open device keeps the module loaded until its status is mapped.  That comes last, so whoever
 * sees a loaded module's status has its descriptor too.
 */
static int take_handle(void)
{
	int old = is_ours(shared_fd) ? shared_fd : -1;
	int device = open_device(), fd, err;

	if (device < 0)
		return device;
	fd = ioctl(device, WATTR_IOC_OPEN_HANDLE);
	/* A module that is too old for handles leaves only the device itself. */
	if (fd < 0 && errno == ENOTTY)
		fd = fcntl(device, F_DUPFD_CLOEXEC, 0);
	fd = move_above_streams(fd < 0 ? -errno : fd);
	err = fd < 0 ? fd : share_descriptor(fd, old);
	if (!err && !wattr_status->abi_version)
		err = share_status();
	close(device);
	return err;
}

static bool is_connected(void)
{
	return __atomic_load_n(&wattr_status->abi_version, __ATOMIC_ACQUIRE) && is_ours(shared_fd);
}

int wattr_device_retry_ms(void)
{
	return missed_at_ms && wattr_coarse_ms() < missed_at_ms + RELOAD_MS ? 1 : WATTR_RETRY_MS;
}

static int connect_locked(void)
{
	int err;

	if (is_connected())
		return 0;
	err = take_handle();
	if (!err) {
		missed_at_ms = 0;
		retry_at_ms = 0;
		return 0;
	}
	if (!missed_at_ms && (err == -EAGAIN || (wattr_loads && !wattr_status->abi_version))) {
		is_reloading = err == -EAGAIN || wattr_status->is_replaced;
		missed_at_ms = wattr_coarse_ms();
	}
	retry_at_ms = wattr_coarse_ms() + wattr_device_retry_ms();
	return err == -EAGAIN ? -ENOENT : err;
}

static int connect_device(void)
{
	int err;

	if (is_connected())
		return 0;
	lock();
	err = connect_locked();
	unlock();
	return err;
}

int wattr_device_call(unsigned long request, void *argument)
{
	int saved_errno = errno, result;

	while (!(result = connect_device())) {
		unsigned int loads = wattr_loads;

		result = wattr_device_call_unchecked(request, argument);
		/* The answer of a module that has gone says nothing about the next. */
		if ((result != -ENOTTY && result != -ESHUTDOWN && result != -EBADF) ||
		    (wattr_status->abi_version && loads == wattr_loads))
			break;
	}
	errno = saved_errno;
	return result == -ENOTTY ? -EOPNOTSUPP : result;
}

bool wattr_device_await(int result, unsigned int *loads)
{
	unsigned int before = *loads;
	int saved_errno = errno;

	/* A new node is root's alone for a moment. */
	if (result != -ENOENT && result != -EACCES)
		return false;
	while (connect_device() && is_reloading && wattr_coarse_ms() < missed_at_ms + AWAIT_MS)
		nanosleep(&(struct timespec){ .tv_nsec = AWAIT_NAP_NS }, NULL);
	errno = saved_errno;
	*loads = wattr_loads;
	return *loads != before;
}

int wattr_device_call_patiently(unsigned long request, void *argument)
{
	unsigned int loads = wattr_loads;
	int result;

	do
		result = wattr_device_call(request, argument);
	while (wattr_device_await(result, &loads));
	return result;
}

unsigned int wattr_loads_seen(void)
{
	return wattr_loads;
}

int wattr_device_open_meter(void)
{
	int fd = wattr_device_call(WATTR_IOC_OPEN_METER, NULL);

	return move_above_streams(fd == -EOPNOTSUPP ? open_device() : fd);
}

int wattr_device_call_unchecked(unsigned long request, void *argument)
{
	int saved_errno = errno;
	int result = ioctl(shared_fd, request, argument);

	if (result < 0) {
		result = -errno;
		errno = saved_errno;
	}
	return result;
}

bool wattr_device_worth_trying(void)
{
	long long at = atomic_load_explicit(&retry_at_ms, memory_order_relaxed);

	return !at || wattr_coarse_ms() >= at;
}

void *wattr_page_new(void)
{
	int saved_errno = errno;
	void *page = mmap(NULL, WATTR_JOURNAL_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED) {
		page = NULL;
	} else if (madvise(page, WATTR_JOURNAL_BYTES, MADV_WIPEONFORK)) {
		munmap(page, WATTR_JOURNAL_BYTES);
		page = NULL;
	} else {
		/*
		 * Adjacent pages could become a huge page.  This call fails only where there are
		 * none.
		 */
		madvise(page, WATTR_JOURNAL_BYTES, MADV_NOHUGEPAGE);
	}
	errno = saved_errno;
	return page;
}
