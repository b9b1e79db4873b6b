// SPDX-License-Identifier: MIT
/* Safe points. */
#include <errno.h>

#include <wattr/budget.h>

#include "self.h"

#define NS_PER_MS 1000000

static inline uint64_t lease_clock(const union wattr_self *self)
{
	return likely(self->has_stamps) ? wattr_stamp() : (uint64_t)wattr_coarse_ms();
}

__attribute__((noinline)) static int64_t ask(uint64_t max_sleep_ns)
{
	struct wattr_pace request = { .max_sleep_ns = max_sleep_ns };
	union wattr_self *self = wattr_self_page();
	uint64_t ticks_per_ms;
	int err;

	/* In the middle of a tag change, the module may still have the tag before. */
	if (!self || self->busy || !wattr_self_ready(self) || !wattr_status->budgets)
		return 0;
	self->lease_until = 0;
	err = wattr_device_call(WATTR_IOC_PACE, &request);
	if (err)
		return err == -EINTR ? err : 0;

	ticks_per_ms = self->has_stamps ? wattr_status->stamp_khz : 1;
	self->lease_tag = self->tag;
	self->lease_units = request.lease_units;
	self->lease_until = lease_clock(self) + request.lease_ns * ticks_per_ms / NS_PER_MS;
	return (int64_t)request.delay_ns;
}

static inline int64_t pace(uint64_t max_sleep_ns)
{
	const union wattr_self *self = wattr_self;
	uint64_t until;

	/* A process that has only inherited a base tag is not connected yet. */
	if (likely(!wattr_status->budgets && wattr_status->abi_version))
		return 0;
	until = self->lease_until;
	if (likely(until && self->lease_tag == self->tag && lease_clock(self) < until))
		return 0;
	return ask(max_sleep_ns);
}

int wattr_pace(void)
{
	return (int)pace(UINT64_MAX);
}

int64_t wattr_pace_within(uint64_t max_sleep_ns)
{
	return pace(max_sleep_ns);
}

int64_t wattr_pace_delay(void)
{
	return pace(0);
}

int wattr_spend(uint64_t units)
{
	wattr_count_units(units);
	return wattr_pace();
}
