// SPDX-License-Identifier: MIT
/*
 * Timing calls.  The module keeps running totals of the thread's time off the CPU in its journal,
 * so a call's parts are the difference of two readings.  A coroutine's call adds up the stretches
 * in which it had a thread.
 */
#include <string.h>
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
		reading->epoch = self->journal.epoch;
		reading->sequence = sequence;
		reading->off_cpu = self->journal.off_cpu;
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

__attribute__((noinline)) static void start_slowly(struct timing *timing)
{
	timing->state = RUNNING | NO_STAMPS;
	attach_and_read(timing->state, &timing->start);
}

static inline void start(struct timing *timing)
{
	union wattr_self *self = wattr_self;

	if (unlikely(!self->has_stamps || !self->journal.attached)) {
		start_slowly(timing);
		return;
	}
	timing->state = RUNNING;
	take_reading(self, RUNNING, &timing->start);
}

void wattr_call_begin(struct wattr_call *call)
{
	wattr_count_call();
	start((struct timing *)call);
}

void wattr_call_begin_uncounted(struct wattr_call *call)
{
	start((struct timing *)call);
}

/* Turns the totals at the start into the call's own, or those back into totals at the start. */
static void subtract_from(struct wattr_off_cpu *times, const struct wattr_off_cpu *totals)
{
	times->runqueue_ns = totals->runqueue_ns - times->runqueue_ns;
	times->sleep_ns = totals->sleep_ns - times->sleep_ns;
	times->io_wait_ns = totals->io_wait_ns - times->io_wait_ns;
	times->throttled_ns = totals->throttled_ns - times->throttled_ns;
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
		wattr_journal_add_duration(request.duration_ns);
}

void wattr_call_end(struct wattr_call *call, const char *id)
{
	struct timing *timing = (struct timing *)call;

	if (likely((timing->state & (RUNNING | NO_STAMPS)) == RUNNING)) {
		uint64_t ns = ns_of(RUNNING, wattr_stamp() - timing->start.time);

		if (likely(!is_slow(ns))) {
			timing->state = 0;
			wattr_journal_add_duration(ns);
			return;
		}
	}
	end_slowly(call, id);
}
