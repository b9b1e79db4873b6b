// SPDX-License-Identifier: MIT
/*
 * Timing calls.  The module keeps running totals of the thread's time off the CPU in its journal,
 * so a call's parts are the difference of two readings.  A coroutine's call adds up the stretches
 * in which it had a thread.
 */
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include <wattr/call.h>

#include "attach.h"
#include "journal.h"

/* In timing.state, which is 0 before the start and after the end. */
#define RUNNING 0x1
#define PAUSED 0x2
#define HAS_PAUSED 0x4
#define NO_STAMPS 0x8 /* its times are nanoseconds of CLOCK_MONOTONIC */
#define NO_PARTS 0x10

struct reading {
	uint64_t time;
	uint32_t epoch;
	uint32_t sequence;
	struct wattr_off_cpu off_cpu;
};

/* All but the time is a copy of adjacent members of the journal. */
#define READING_BYTES (sizeof(struct reading) - offsetof(struct reading, epoch))

struct __attribute__((may_alias)) timing {
	uint32_t state;
	uint32_t blamed_epoch;
	/*
	 * Taken at the start.  A pause takes the thread's totals out of it, and a resumption adds
	 * them again, so while the call runs it lags them by the call's own.
	 */
	struct reading start;

	/* The rest is valid only with HAS_PAUSED. */
	const union wattr_self *thread; /* the last that it paused on */
	uint64_t paused_at;
	uint64_t paused_time;
	uint64_t off_cpu_ns; /* in the stretches that have ended */
	/* Culprits come from the one stretch that spent longest off the CPU. */
	uint64_t blamed_ns;
	uint32_t blamed_from;
	uint32_t blamed_until;
};

_Static_assert(sizeof(struct timing) <= sizeof(struct wattr_call), "a timing must fit a call");

static inline uint64_t read_clock(uint32_t state)
{
	struct timespec now;

	if (likely(!(state & NO_STAMPS)))
		return wattr_stamp();
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline uint64_t ns_of(uint32_t state, uint64_t time)
{
	/* Clocks of different CPUs may disagree a little, and a suspend can reset stamps. */
	if (unlikely((int64_t)time < 0))
		return 0;
	if (unlikely(state & NO_STAMPS))
		return time;
#ifdef __SIZEOF_INT128__
	return (__uint128_t)time * wattr_status->stamp_scale >> 32;
#else
	return 0; /* the module offers no stamps there */
#endif
}

/* Reads the clock and the totals with no context switch in between. */
static inline void take_reading(union wattr_self *self, uint32_t state, struct reading *reading)
{
	uint32_t sequence;

	do {
		sequence = self->journal.sequence;
		self->journal.timed_from = sequence;
		wattr_barrier();
		memcpy((char *)reading + offsetof(struct reading, epoch),
		       (char *)self + offsetof(struct wattr_journal, epoch), READING_BYTES);
		reading->time = read_clock(state);
		wattr_barrier();
	} while (unlikely(sequence != self->journal.sequence));
}

/* The same for a thread that may not be attached.  If it cannot be, the epoch is 0. */
static void attach_and_read(uint32_t state, struct reading *reading)
{
	union wattr_self *self = wattr_self_page();

	if (self && self->busy != WATTR_NO_MODULE && wattr_self_ready(self) &&
	    self->journal.attached)
		take_reading(self, state, reading);
	else
		*reading = (struct reading){ .time = read_clock(state) };
}

/* The call has just taken a reading in this epoch of the thread, for the first time. */
static void count_open_call(uint32_t epoch)
{
	union wattr_self *self = wattr_self;

	if (!epoch)
		return;
	self->open_calls++;
	wattr_barrier();
	/* A signal handler's own call may have stopped the totals since the reading. */
	self->journal.timed_from = self->journal.sequence;
}

/* Between calls, the module need not keep the totals. */
static inline void count_closed_call(const struct timing *timing)
{
	union wattr_self *self = wattr_self;

	if (likely(timing->start.epoch == self->journal.epoch && !--self->open_calls))
		self->journal.timed_from = 0;
}

static inline void start_by_stamps(union wattr_self *self, struct timing *timing)
{
	timing->state = RUNNING;
	self->open_calls++;
	wattr_barrier();
	take_reading(self, RUNNING, &timing->start);
}

__attribute__((noinline)) static void begin_slowly(struct timing *timing, bool counts)
{
	if (counts)
		wattr_count_call();
	if (wattr_self->has_stamps && wattr_self->journal.attached) {
		start_by_stamps(wattr_self, timing);
		return;
	}
	timing->state = RUNNING | NO_STAMPS;
	attach_and_read(timing->state, &timing->start);
	count_open_call(timing->start.epoch);
}

__attribute__((noinline)) static void begin_without_room(struct timing *timing)
{
	finish_entry(wattr_self, 0);
	begin_slowly(timing, true);
}

/* Only an attached thread that may read stamps ever has room in its journal. */
void wattr_call_begin(struct wattr_call *call)
{
	union wattr_self *self = wattr_self;
	uint32_t head;

	if (unlikely(self->busy)) {
		begin_slowly((struct timing *)call, true);
		return;
	}
	self->busy = WATTR_APPENDING;
	wattr_barrier();
	head = self->journal.head;
	if (unlikely(!has_room(self, head))) {
		begin_without_room((struct timing *)call);
		return;
	}
	append_entry(self, head, WATTR_ENTRY_CALL, 1);
	start_by_stamps(self, (struct timing *)call);
	finish_entry(self, 0);
}

void wattr_call_begin_uncounted(struct wattr_call *call)
{
	union wattr_self *self = wattr_self;

	if (likely(has_room(self, self->journal.head)))
		start_by_stamps(self, (struct timing *)call);
	else
		begin_slowly((struct timing *)call, false);
}

/* Turns the totals at the start into the call's own, or those back into totals at the start. */
static void subtract_from(struct wattr_off_cpu *times, const struct wattr_off_cpu *totals)
{
	times->runqueue_ns = totals->runqueue_ns - times->runqueue_ns;
	times->sleep_ns = totals->sleep_ns - times->sleep_ns;
	times->io_wait_ns = totals->io_wait_ns - times->io_wait_ns;
	times->throttled_ns = totals->throttled_ns - times->throttled_ns;
}

static inline uint64_t time_of(uint32_t state, uint64_t ns)
{
	return unlikely(state & NO_STAMPS) ? ns : ns / 1000 * wattr_status->stamp_khz / 1000;
}

/*
 * The thread hardly ran before it read the request.  So that time is taken out of its sleep, and
 * what is left of it out of its waits for a CPU.  Returns the wait that belongs to the call after all.
 */
static inline uint64_t drop_early_time(const union wattr_self *self, struct reading *start,
				       const struct reading *now, uint64_t early_ns)
{
	uint64_t sleep_ns = now->off_cpu.sleep_ns - start->off_cpu.sleep_ns;
	uint64_t wait_ns = now->off_cpu.runqueue_ns - start->off_cpu.runqueue_ns;
	uint64_t early_wait_ns, woken_wait_ns = 0;

	if (unlikely(sleep_ns > early_ns)) {
		start->off_cpu.sleep_ns += early_ns;
		return 0;
	}
	early_wait_ns = MIN(wait_ns, early_ns - sleep_ns);
	if (sleep_ns) {
		woken_wait_ns = MIN(self->journal.woken_wait_us * 1000ULL, early_wait_ns);
		start->sequence = self->journal.woken_in - 1;
	} else if (early_wait_ns == wait_ns) {
		start->sequence = now->sequence;
	}
	start->off_cpu.sleep_ns += sleep_ns;
	start->off_cpu.runqueue_ns += early_wait_ns - woken_wait_ns;
	return woken_wait_ns;
}

void wattr_call_arrived(struct wattr_call *call, uint64_t ago_ns)
{
	struct timing *timing = (struct timing *)call;
	union wattr_self *self = wattr_self;
	uint32_t state = timing->state;
	struct reading now = {};
	uint64_t elapsed_ns;

	if (unlikely((state & (RUNNING | HAS_PAUSED)) != RUNNING))
		return;
	if (likely(self->journal.attached))
		take_reading(self, state, &now);
	else
		now.time = read_clock(state);
	elapsed_ns = ns_of(state, now.time - timing->start.time);
	if (ago_ns >= elapsed_ns)
		return;
	if (likely(now.epoch && now.epoch == timing->start.epoch))
		ago_ns += drop_early_time(self, &timing->start, &now, elapsed_ns - ago_ns);
	timing->start.time = now.time - time_of(state, ago_ns);
}

static void end_stretch(struct timing *timing)
{
	struct wattr_off_cpu *own = &timing->start.off_cpu;
	struct reading now;
	uint64_t off_cpu_ns;

	if (!(timing->state & HAS_PAUSED)) {
		timing->paused_time = 0;
		timing->off_cpu_ns = 0;
		timing->blamed_ns = 0;
	}
	attach_and_read(timing->state, &now);
	timing->state = (timing->state & ~RUNNING) | PAUSED | HAS_PAUSED;
	if (!now.epoch || now.epoch != timing->start.epoch)
		timing->state |= NO_PARTS;
	timing->thread = wattr_self;
	timing->paused_at = now.time;

	subtract_from(own, &now.off_cpu);
	off_cpu_ns = own->runqueue_ns + own->sleep_ns + own->io_wait_ns + own->throttled_ns;
	if (off_cpu_ns - timing->off_cpu_ns >= timing->blamed_ns) {
		timing->blamed_ns = off_cpu_ns - timing->off_cpu_ns;
		timing->blamed_epoch = now.epoch;
		timing->blamed_from = timing->start.sequence;
		timing->blamed_until = now.sequence;
	}
	timing->off_cpu_ns = off_cpu_ns;
}

void wattr_call_pause(struct wattr_call *call)
{
	struct timing *timing = (struct timing *)call;

	if (timing->state & RUNNING)
		end_stretch(timing);
}

void wattr_call_resume(struct wattr_call *call)
{
	struct timing *timing = (struct timing *)call;
	struct reading now;

	if (!(timing->state & PAUSED))
		return;
	attach_and_read(timing->state, &now);
	timing->state = (timing->state & ~PAUSED) | RUNNING;
	if (timing->thread == wattr_self && now.epoch != timing->start.epoch)
		timing->state |= NO_PARTS;
	if (now.epoch != timing->start.epoch)
		count_open_call(now.epoch);
	timing->paused_time += now.time - timing->paused_at;
	timing->start.epoch = now.epoch;
	timing->start.sequence = now.sequence;
	subtract_from(&timing->start.off_cpu, &now.off_cpu);
}

static void copy_id(struct wattr_call_end *request, const char *id)
{
	size_t bytes = strnlen(id, WATTR_MAX_CALL_ID_BYTES);

	/* A character has at most three bytes after its first. */
	while (bytes > WATTR_MAX_CALL_ID_BYTES - 3 && (id[bytes] & 0xc0) == 0x80)
		bytes--;
	memcpy(request->id, id, bytes);
	request->id_bytes = bytes;
}

static inline bool is_slow(uint64_t ns)
{
	/* A threshold of 0 wraps, and so is never reached. */
	return ns > wattr_status->slow_call_ns - 1;
}

static inline void log_duration(uint64_t ns)
{
	/* The values 0 and 1 are no durations. */
	log_entry(WATTR_ENTRY_CALL, ns | 2);
}

static void describe_parts(const struct timing *timing, struct wattr_call_end *request)
{
	request->off_cpu = timing->start.off_cpu;
	request->paused_ns = ns_of(timing->state, timing->paused_time);
	/* Another thread's sequence means nothing here. */
	if (timing->blamed_epoch == timing->start.epoch) {
		request->from = timing->blamed_from;
		request->until = timing->blamed_until;
	}
}

__attribute__((noinline)) static void end_slowly(struct wattr_call *call, const char *id)
{
	struct timing *timing = (struct timing *)call;
	struct wattr_call_end request = {};

	if (!timing->state)
		return;
	wattr_call_resume(call);
	end_stretch(timing);
	request.duration_ns = ns_of(timing->state, timing->paused_at - timing->start.time);
	if (timing->state & NO_PARTS)
		request.flags = WATTR_CALL_NO_PARTS;
	else
		describe_parts(timing, &request);
	timing->state = 0;
	if (id)
		copy_id(&request, id);
	if (!is_slow(request.duration_ns) || !wattr_status->enabled ||
	    wattr_device_call(WATTR_IOC_END_CALL, &request))
		log_duration(request.duration_ns);
	/* Only now, since that system call is the last to note a culprit. */
	if (timing->start.epoch)
		count_closed_call(timing);
}

void wattr_call_end(struct wattr_call *call, const char *id)
{
	struct timing *timing = (struct timing *)call;

	if (likely((timing->state & (RUNNING | NO_STAMPS)) == RUNNING)) {
		uint64_t ns = ns_of(RUNNING, wattr_stamp() - timing->start.time);

		if (likely(!is_slow(ns))) {
			timing->state = 0;
			count_closed_call(timing);
			log_duration(ns);
			return;
		}
	}
	end_slowly(call, id);
}
