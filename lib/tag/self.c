// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "self.h"

_Static_assert(sizeof(union wattr_self) == WATTR_JOURNAL_BYTES, "the state must fit the page");

static union wattr_self no_page = { .busy = 1 };
__thread union wattr_self *wattr_self = &no_page;
__thread int8_t wattr_self_is_exempt = -1;

static pthread_key_t exit_key;
static bool has_exit_key;

/* The module's pin keeps the last entries readable until the thread is gone. */
static void free_page(void *page)
{
	wattr_self = &no_page;
	wattr_barrier();
	munmap(page, sizeof(no_page));
}

/* Make the key early: glibc sets its first keys without malloc(), which a signal handler needs. */
__attribute__((constructor(101))) static void make_exit_key(void)
{
	has_exit_key = !pthread_key_create(&exit_key, free_page);
}

union wattr_self *wattr_self_page(void)
{
	union wattr_self *self = wattr_self, *page;

	if (likely(self != &no_page))
		return self;
	page = wattr_page_new();
	if (!page)
		return NULL;
	/* A signal handler may have been faster. */
	if (!__atomic_compare_exchange_n(&wattr_self, &self, page, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST)) {
		munmap(page, sizeof(*page));
		return self;
	}
	if (has_exit_key)
		pthread_setspecific(exit_key, page);
	return page;
}

/*
 * Checking that the descriptor is still the device's costs as much as the call.
 * So a thread checks once in a millisecond, and whenever a call fails.
 */
int wattr_self_call(union wattr_self *self, unsigned long request, void *argument)
{
	uint64_t now;
	int result;

	if (!self->has_stamps)
		return wattr_device_call(request, argument);
	now = wattr_stamp();
	if (likely(now - self->checked_at < wattr_status->stamp_khz)) {
		result = wattr_device_call_unchecked(request, argument);
		if (likely(result >= 0) || result == -EINTR || result == -EDQUOT)
			return result;
	}
	self->checked_at = now;
	/* The module gives the counter up if the kernel rejects it. */
	self->has_stamps = wattr_status->stamp_khz;
	return wattr_device_call(request, argument);
}
