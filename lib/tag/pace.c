// SPDX-License-Identifier: MIT
/* Safe points. */
#include <errno.h>

#include <wattr/budget.h>

#include "attach.h"
#include "lease.h"
#include "names.h"

#define NS_PER_MS 1000000

static inline uint64_t lease_clock(const union wattr_self *self)
{
	return likely(self->has_stamps) ? wattr_stamp() : (uint64_t)wattr_coarse_ms();
}

/* A lease that seems to last far longer than any can was taken before the counter was reset. */
static inline bool lease_lasts(const struct wattr_lease *lease, uint64_t now)
{
	return lease->until - now - 1 < INT32_MAX;
}

static void take_lease(union wattr_self *self, uint32_t set_id, const struct wattr_pace *answer)
{
	uint64_t ticks_per_ms = self->has_stamps ? wattr_status->stamp_khz : 1;
	struct wattr_lease *lease = wattr_lease_slot(self, set_id);

	lease->until = 0;
	lease->set_id = set_id;
	lease->fast_set_id = self->has_stamps && !(set_id & WATTR_SET_ID_UNKNOWN) ? set_id : 0;
	lease->tag = self->tag;
	lease->units = answer->lease_units;
	if (answer->lease_ns)
		lease->until = lease_clock(self) + answer->lease_ns * ticks_per_ms / NS_PER_MS;
}

/* Returns the thread's page, or NULL if there is nothing to ask the module. */
static union wattr_self *prepare_to_ask(void)
{
	union wattr_self *self = wattr_self_page();

	/* In the middle of a tag change, the module may still have the tag before. */
	if (!self || self->busy & ~WATTR_NO_MODULE)
		return NULL;
	if (!wattr_self_ready(self)) {
		wattr_self_note_no_module(self);
		return NULL;
	}
	if (!wattr_status->budgets)
		return NULL;
	/* A tag that has lost its labels would seem to be under no budget. */
	if (*wattr_names_need_check)
		wattr_names_ensure_for(self->tag, self->owner);
	return self;
}

/* The kind is 0 or WATTR_SET_ID_ADMISSION. */
__attribute__((noinline)) static int64_t ask_module(uint64_t max_sleep_ns, uint32_t kind)
{
	struct wattr_ask request = { .pace.max_sleep_ns = max_sleep_ns };
	union wattr_self *self = prepare_to_ask();
	uint32_t set_id = WATTR_SET_ID_UNKNOWN;
	int err;

	if (!self)
		return 0;
	request.flags = kind ? WATTR_ASK_ADMISSION : 0;
	err = wattr_self_call(self, WATTR_IOC_ASK, &request);
	if (err)
		return err == -EINTR ? err : 0;

	/* Without a tag of its own, the thread has a base tag that others can change. */
	if (self->tag && request.generation == wattr_status->budget_generation) {
		set_id = request.cover;
		wattr_set_id_remember(wattr_set_id_hash(self->tag, self->owner, request.generation),
				      set_id);
	}
	if (wattr_status->all_have_slack)
		set_id = WATTR_COVER_SLACK;
	if (set_id)
		take_lease(self, set_id | kind, &request.pace);
	return (int64_t)request.pace.delay_ns;
}

/* For a thread that may not read stamps, or whose tag missed the cache's first way. */
__attribute__((noinline)) static int64_t pace_slowly(uint64_t max_sleep_ns, uint32_t kind)
{
	union wattr_self *self = wattr_self;
	const struct wattr_lease *lease;
	uint32_t set_id;

	/* The module may have forgotten the thread, or may be another than gave the lease. */
	if (!self->journal.attached && !prepare_to_ask())
		return 0;
	self = wattr_self;
	set_id = wattr_set_id_of(self);
	if (!set_id)
		return 0;
	if (wattr_status->all_have_slack)
		set_id = WATTR_COVER_SLACK;
	lease = wattr_lease_find(self, set_id | kind);
	if (lease && lease_lasts(lease, lease_clock(self)))
		return 0;
	return ask_module(max_sleep_ns, kind);
}

__attribute__((always_inline)) static inline bool has_lease(union wattr_self *self, uint64_t set_id,
							    uint32_t kind)
{
	const struct wattr_lease *lease =
		wattr_lease_slot(self, (set_id & WATTR_SET_ID_MASK) | kind);

	return likely(lease->fast_set_id == (set_id | kind) && lease_lasts(lease, wattr_stamp()));
}

/* The fast path.  It makes no call, so that its callers need no stack frame. */
__attribute__((always_inline)) static inline bool need_not_ask(uint32_t kind)
{
	union wattr_self *self = wattr_self;
	uint64_t hash, set_id;

	if (!wattr_status->budgets) {
		if (self->busy == WATTR_NO_MODULE)
			return wattr_self_skips_module(self);
		if (likely(self->journal.attached))
			return true;
		/* A tag of its own must get to a module that is new, or was switched off. */
		return !self->tag && wattr_status->abi_version;
	}
	if (wattr_status->all_have_slack && has_lease(self, WATTR_COVER_SLACK, kind))
		return true;
	hash = wattr_set_id_hash(self->tag, self->owner, wattr_status->budget_generation);
	set_id = wattr_set_id_at(wattr_set_id_index(hash), hash);
	return set_id ? has_lease(self, set_id, kind) : self->journal.attached;
}

/* The cast is here, so that wattr_pace() can end in a tail call. */
__attribute__((noinline)) static int sleep_until_repaid(void)
{
	return (int)pace_slowly(UINT64_MAX, 0);
}

int wattr_pace(void)
{
	if (need_not_ask(0))
		return 0;
	return sleep_until_repaid();
}

int64_t wattr_pace_within(uint64_t max_sleep_ns)
{
	if (need_not_ask(0))
		return 0;
	return pace_slowly(max_sleep_ns, 0);
}

int64_t wattr_pace_delay(void)
{
	if (need_not_ask(0))
		return 0;
	return pace_slowly(0, 0);
}

int64_t wattr_admission_delay(void)
{
	if (need_not_ask(WATTR_SET_ID_ADMISSION))
		return 0;
	return pace_slowly(0, WATTR_SET_ID_ADMISSION);
}

/* This always asks the module, and leaves the thread's leases alone. */
static int64_t ask_for_admission(uint32_t flag, uint64_t grace_cpu_ns)
{
	struct wattr_ask request = { { grace_cpu_ns }, WATTR_ASK_ADMISSION | flag };
	union wattr_self *self = prepare_to_ask();

	/* A module that does not know the flag must not let all work in. */
	if (!self || wattr_self_call(self, WATTR_IOC_ASK, &request))
		return wattr_admission_delay();
	return (int64_t)request.pace.delay_ns;
}

int64_t wattr_admission_delay_beyond(uint64_t cpu_ns)
{
	return ask_for_admission(WATTR_ASK_GRACE, cpu_ns);
}

void wattr_count_refusal(void)
{
	ask_for_admission(WATTR_ASK_REFUSAL, 0);
}

int wattr_set_exempt(int is_exempt)
{
	uint64_t value = !!is_exempt;

	wattr_self_is_exempt = (int8_t)value;
	return wattr_device_call(WATTR_IOC_SET_EXEMPT, &value);
}

int wattr_spend(uint64_t units)
{
	wattr_count_units(units);
	return wattr_pace();
}
