/* SPDX-License-Identifier: MIT */
/*
 * Timing calls.  A call's duration goes into the histogram of the tag that its thread has at the
 * end.  A slow call is also kept by itself, with where its time went.
 *
 * These functions are async-signal-safe, and leave errno alone.  Only the end of a slow call is a
 * system call.  Calls may nest and overlap, and one that never ends leaves nothing behind.
 */
#ifndef WATTR_CALL_H
#define WATTR_CALL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It may be anywhere, and may be moved.  One of all zeros has not begun. */
struct wattr_call {
	uint64_t opaque[16];
};

/**
 * wattr_call_begin() - count a call, as wattr_count_call() does, and start its clock
 * @call: need not be initialized
 */
void wattr_call_begin(struct wattr_call *call);

/**
 * wattr_call_begin_uncounted() - start a call's clock before its tag is known
 * @call: need not be initialized
 *
 * Count it with wattr_count_call() once the thread has the tag.
 */
void wattr_call_begin_uncounted(struct wattr_call *call);

/**
 * wattr_call_arrived() - move a call's start from before the wait for its request to its arrival
 * @call: begun on this thread before that wait, and not paused since
 * @ago_ns: how long ago the request was read
 *
 * If the thread slept until then, the call starts at its wake-up, and so includes the wait for a
 * CPU that no code can see.  This is also for a plug-in that first runs some time after the read.
 */
void wattr_call_arrived(struct wattr_call *call, uint64_t ago_ns);

/**
 * wattr_call_end() - record a call under the thread's tag
 * @call: nothing happens if it has not begun, or has ended already
 * @id: what to find the call by if it was slow, such as a trace's id, or NULL.  It is cut at 64
 *	bytes, between UTF-8 characters
 *
 * A call has a duration and no parts if it began before a fork or a reload, or before the module
 * was last switched on; or if it moved to another thread without a pause.
 */
void wattr_call_end(struct wattr_call *call, const char *id);

/**
 * wattr_call_pause() - for a scheduler of coroutines: the call's coroutine gives up this thread
 * @call: nothing happens unless it is running
 *
 * Its clock goes on, but the time until it resumes counts as blocked, whatever the thread does.
 */
void wattr_call_pause(struct wattr_call *call);

/**
 * wattr_call_resume() - the call's coroutine runs again, on this thread or another
 * @call: nothing happens unless it is paused
 */
void wattr_call_resume(struct wattr_call *call);

#ifdef __cplusplus
}
#endif

#endif
