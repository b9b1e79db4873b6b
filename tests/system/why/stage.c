// SPDX-License-Identifier: GPL-2.0-only
/*
 * stage TAGGING ACT [KEY=NUMBER]...: plays one incident until it is killed, and makes the file
 * "ready" once all its threads run.  The victims are tenant=victim, or without tags command=victim.
 * The one who is to blame is tenant=culprit, or command=culprit.
 *
 * TAGGING is own, base or none, and ACT is in acts[].  The keys are:
 *   threads  how many victims
 *   idle     how many more threads of theirs only wait for work
 *   tenants  how many other tenants make small requests
 *   warm     for how many milliseconds those first compete for the CPU
 *   hold     for how many milliseconds the culprit holds a lock each time, or a peer takes to answer
 *   busy     1 if it computes meanwhile
 */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wattr.h>

#include "work.h"

#define BLOCK_BYTES 4096
#define QUERIES 8

struct act {
	const char *name;
	void (*victim)(void);
	void (*culprit)(void); /* or NULL */
	void (*lock)(int fd, bool takes);
	bool is_other_process; /* the culprit is */
};

static const struct act *act;
static const char *tagging;
static long nr_victims = 1, nr_idle, nr_tenants, warm_ms, hold_ms = 300, is_busy;
static int64_t warm_until;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, inheriting_mutex;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static int semaphore, peer[2];
static __thread wattr_tag_t own_tag;

static bool is_tagging(const char *how)
{
	return !strcmp(tagging, how);
}

static wattr_tag_t tag_of(const char *tenant, long query)
{
	char number[24];

	snprintf(number, sizeof(number), "q%ld", query);
	return wattr_tag_child(wattr_tag_child(0, "tenant", tenant), "query", number);
}

static void take_role(const char *name)
{
	pthread_setname_np(pthread_self(), name);
	if (is_tagging("base"))
		MUST(!wattr_set_base(wattr_tag_child(0, "tenant", name)));
	if (is_tagging("own")) {
		own_tag = tag_of(name, 0);
		wattr_tag_set(own_tag);
	}
}

/* As a server waits for its next request. */
static void wait_for_work(void (*wait)(void))
{
	if (own_tag)
		wattr_defer(own_tag);
	wait();
	if (own_tag)
		wattr_tag_set(own_tag);
}

static void wait_in_poll(void)
{
	poll(NULL, 0, 200);
}

static void wait_in_epoll(void)
{
	struct epoll_event event;

	epoll_wait(epoll_create1(0), &event, 1, -1);
}

static void wait_for_timer(void)
{
	rest(100 * MS);
}

static void wait_for_condition(void)
{
	pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&guard);
	pthread_cond_wait(&never, &guard);
}

static void *idle_thread(void *number)
{
	static void (*const waits[])(void) = { wait_for_condition, wait_in_epoll, wait_for_timer,
					       wait_in_poll };

	take_role("victim");
	for (;;)
		wait_for_work(waits[(long)number % 4]);
	return NULL;
}

static void serve_rarely(void)
{
	wait_for_work(wait_in_poll);
	burn(200 * US);
}

static void work_a_tenth(void)
{
	pthread_setname_np(pthread_self(), "bystander");
	burn(2 * MS);
	rest(18 * MS);
}

static void compute(void)
{
	burn(MS);
}

static void compute_and_pace(void)
{
	burn(MS);
	wattr_pace();
}

/* Its blame is spread over several tags. */
static void run_queries(void)
{
	static __thread long query;

	if (own_tag)
		wattr_tag_set(tag_of("culprit", query++ % QUERIES));
	burn(700 * US);
}

static char *disk_buffer(int *fd)
{
	static __thread char *buffer;
	static __thread int disk;

	if (!buffer) {
		buffer = aligned_alloc(BLOCK_BYTES, BLOCK_BYTES);
		disk = open("/dev/nullb0", O_RDONLY | O_DIRECT);
		MUST(buffer && disk >= 0);
	}
	*fd = disk;
	return buffer;
}

static void read_disk(void)
{
	int fd;
	char *buffer = disk_buffer(&fd);

	MUST(pread(fd, buffer, BLOCK_BYTES, 0) == BLOCK_BYTES);
}

static void read_disk_by_aio(void)
{
	static __thread aio_context_t context;
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_PREAD, .aio_nbytes = BLOCK_BYTES };
	struct iocb *requests = &request;
	struct io_event event;
	int fd;

	MUST(context || !syscall(SYS_io_setup, 1, &context));
	request.aio_buf = (uintptr_t)disk_buffer(&fd);
	request.aio_fildes = fd;
	MUST(syscall(SYS_io_submit, context, 1, &requests) == 1);
	MUST(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
}

/* Submits so many reads, and waits for them one at a time. */
static void read_by_ring(int fd, char *buffer, unsigned int count)
{
	static __thread struct io_uring_params ring;
	static __thread struct io_uring_sqe *requests;
	static __thread char *queues;
	static __thread int ring_fd;

	if (!queues) {
		ring_fd = (int)syscall(SYS_io_uring_setup, 8, &ring);
		MUST(ring_fd >= 0);
		queues = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd, 0);
		requests = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd,
				IORING_OFF_SQES);
	}
	for (unsigned int i = 0; i < count; i++) {
		unsigned int *tail = (void *)(queues + ring.sq_off.tail);

		requests[i] =
			(struct io_uring_sqe){ IORING_OP_READ, .fd = fd, .addr = (uintptr_t)buffer,
					       .len = BLOCK_BYTES };
		((unsigned int *)(void *)(queues + ring.sq_off.array))[*tail % ring.sq_entries] = i;
		__atomic_store_n(tail, *tail + 1, __ATOMIC_RELEASE);
	}
	for (unsigned int i = 0; i < count; i++) {
		MUST(syscall(SYS_io_uring_enter, ring_fd, i ? 0 : count, 1, IORING_ENTER_GETEVENTS,
			     NULL, 0) >= 0);
		__atomic_add_fetch((unsigned int *)(void *)(queues + ring.cq_off.head), 1,
				   __ATOMIC_RELEASE);
	}
}

static void read_disk_by_ring(void)
{
	int fd;
	char *buffer = disk_buffer(&fd);

	read_by_ring(fd, buffer, 4);
}

static void wait_in_ring(void)
{
	static char buffer[BLOCK_BYTES];

	read_by_ring(peer[0], buffer, 1);
}

static void serve_by_ring(void)
{
	wait_for_work(wait_in_ring);
	burn(200 * US);
}

static void send_requests(void)
{
	rest(400 * MS);
	MUST(write(peer[1], "", 1) == 1);
}

static void ask_peer(void)
{
	char byte;

	MUST(write(peer[0], "", 1) == 1 && read(peer[0], &byte, 1) == 1);
}

static void take_time(void)
{
	if (is_busy)
		spin(hold_ms * MS);
	else
		rest(hold_ms * MS);
}

static void answer_slowly(void)
{
	char byte;

	MUST(read(peer[1], &byte, 1) == 1);
	take_time();
	MUST(write(peer[1], "", 1) == 1);
}

static void use_mutex(int fd, bool takes)
{
	(takes ? pthread_mutex_lock : pthread_mutex_unlock)(&mutex);
}

static void use_inheriting_mutex(int fd, bool takes)
{
	(takes ? pthread_mutex_lock : pthread_mutex_unlock)(&inheriting_mutex);
}

/* It gives up and tries again every 20 ms. */
static void use_timed_mutex(int fd, bool takes)
{
	struct timespec until;

	do {
		until = (struct timespec){ (wall_ns() + 20 * MS) / SECOND,
					   (wall_ns() + 20 * MS) % SECOND };
	} while (takes && pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &until));
	if (!takes)
		pthread_mutex_unlock(&mutex);
}

static void use_rwlock(int fd, bool takes)
{
	(takes ? pthread_rwlock_wrlock : pthread_rwlock_unlock)(&rwlock);
}

static void use_semaphore(int fd, bool takes)
{
	MUST(!semop(semaphore, &(struct sembuf){ .sem_op = takes ? -1 : 1 }, 1));
}

static void use_flock(int fd, bool takes)
{
	MUST(!flock(fd, takes ? LOCK_EX : LOCK_UN));
}

static void use_record_lock(int fd, bool takes)
{
	MUST(!fcntl(fd, F_SETLKW, &(struct flock){ .l_type = takes ? F_WRLCK : F_UNLCK }));
}

static void use_description_lock(int fd, bool takes)
{
	MUST(!fcntl(fd, F_OFD_SETLKW, &(struct flock){ .l_type = takes ? F_WRLCK : F_UNLCK }));
}

static int lock_file(void)
{
	static __thread int fd;

	if (!fd)
		fd = open("lock", O_RDWR | O_CREAT, 0600);
	return fd;
}

static void wait_briefly(void)
{
	rest(5 * MS);
}

static void hold_briefly(void)
{
	act->lock(lock_file(), true);
	burn(100 * US);
	act->lock(lock_file(), false);
	wait_for_work(wait_briefly);
}

static void hold_for_long(void)
{
	act->lock(lock_file(), true);
	take_time();
	act->lock(lock_file(), false);
	rest(3 * MS);
}

static const struct act acts[] = {
	{ "rest", serve_rarely },
	{ "rest-in-ring", serve_by_ring, send_requests },
	{ "bystander", work_a_tenth },
	{ "compute", compute },
	{ "pace", compute_and_pace },
	{ "neighbour", compute, run_queries, .is_other_process = true },
	{ "crowd", NULL, run_queries },
	{ "disk", read_disk },
	{ "aio", read_disk_by_aio },
	{ "ring", read_disk_by_ring },
	{ "peer", ask_peer, answer_slowly, .is_other_process = true },
	{ "mutex", hold_briefly, hold_for_long, use_mutex },
	{ "timed-mutex", hold_briefly, hold_for_long, use_timed_mutex },
	{ "inheriting-mutex", hold_briefly, hold_for_long, use_inheriting_mutex },
	{ "rwlock", hold_briefly, hold_for_long, use_rwlock },
	{ "semaphore", hold_briefly, hold_for_long, use_semaphore, true },
	{ "flock", hold_briefly, hold_for_long, use_flock, true },
	{ "record-lock", hold_briefly, hold_for_long, use_record_lock, true },
	{ "description-lock", hold_briefly, hold_for_long, use_description_lock, true },
	{},
};

static void *victim_thread(void *unused)
{
	take_role("victim");
	for (;;)
		act->victim();
	return NULL;
}

static void *culprit_thread(void *unused)
{
	take_role("culprit");
	for (;;)
		act->culprit();
	return NULL;
}

/* In the act "crowd", these are the victims, and never rest. */
static void *tenants_thread(void *number)
{
	uint64_t state = (uint64_t)number + 1;
	wattr_tag_t idle = wattr_tag_child(0, "pool", "idle");
	char tenant[24];

	pthread_setname_np(pthread_self(), "tenants");
	for (;;) {
		snprintf(tenant, sizeof(tenant), "t%ld", (long)(random_next(&state) % nr_tenants));
		wattr_tag_set(tag_of(tenant, (long)(random_next(&state) % 2)));
		burn(100 * US);
		if (act->victim && wall_ns() > warm_until) {
			wattr_defer(idle);
			rest(20 * MS);
		}
	}
	return NULL;
}

static void start_threads(long count, void *(*run)(void *))
{
	pthread_t thread;

	for (long i = 0; i < count; i++)
		MUST(!pthread_create(&thread, NULL, run, (void *)i));
}

static void read_arguments(char **words)
{
	static const struct {
		const char *key;
		long *value;
	} keys[] = { { "threads=", &nr_victims }, { "idle=", &nr_idle },
		     { "tenants=", &nr_tenants }, { "warm=", &warm_ms },
		     { "hold=", &hold_ms },	  { "busy=", &is_busy } };

	tagging = words[0];
	for (act = acts; act->name && strcmp(act->name, words[1]);)
		act++;
	MUST(act->name);
	for (words += 2; *words; words++) {
		size_t i = 0;

		while (strncmp(*words, keys[i].key, strlen(keys[i].key)))
			MUST(++i < sizeof(keys) / sizeof(*keys));
		*keys[i].value = strtol(strchr(*words, '=') + 1, NULL, 10);
	}
}

static void make_locks(void)
{
	pthread_mutexattr_t inheriting;

	pthread_mutexattr_init(&inheriting);
	pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&inheriting_mutex, &inheriting);
	if (act->lock == use_semaphore) {
		semaphore = semget(IPC_PRIVATE, 1, 0600);
		use_semaphore(0, false);
	}
	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, peer));
}

int main(int argc, char **argv)
{
	MUST(argc >= 3);
	read_arguments(argv + 1);
	make_locks();
	warm_until = wall_ns() + warm_ms * MS;
	start_threads(nr_tenants ? 8 : 0, tenants_thread);
	rest(warm_ms * MS);

	if (act->is_other_process && !fork_child()) {
		cgroup_join("culprit.service", 0);
		culprit_thread(NULL);
	}
	/* In a crowd, 42 of its 50 threads are the culprit's, which is 84 % of the CPU. */
	if (act->culprit && !act->is_other_process)
		start_threads(act->victim ? 1 : 42, culprit_thread);
	rest(20 * MS);
	start_threads(act->victim ? nr_victims : 0, victim_thread);
	start_threads(nr_idle, idle_thread);
	rest(20 * MS);
	if (act->victim != work_a_tenth)
		close(creat("ready", 0666));
	pause();
}
