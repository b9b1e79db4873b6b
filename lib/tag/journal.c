// SPDX-License-Identifier: MIT
/* Tag changes, calls and cost units, written to the thread's journal. */
#include <errno.h>
#include <time.h>

#include <wattr/budget.h>

#include "attach.h"
#include "journal.h"
#include "lease.h"

static int call_module(union wattr_self *self, unsigned int kind, uint64_t value)
{
	static const unsigned long requests[] = {
		[WATTR_ENTRY_SET] = WATTR_IOC_SET_TAG,
		[WATTR_ENTRY_DEFER] = WATTR_IOC_DEFER,
		[WATTR_ENTRY_SPEND] = WATTR_IOC_SPEND,
		[WATTR_ENTRY_CALL] = WATTR_IOC_COUNT_CALL,
	};

	if (kind == WATTR_ENTRY_CALL && value > 1) {
		struct wattr_call_end call = { .duration_ns = value, .flags = WATTR_CALL_NO_PARTS };

		return wattr_self_call(self, WATTR_IOC_END_CALL, &call);
	}
	return wattr_self_call(self, requests[kind], &value);
}

/* For a process that has lost the device.  A context switch also empties the journal. */
static void sleep_for_room(const union wattr_self *self)
{
	int saved_errno = errno;
	long ns;

	/* A short sleep can be over before the kernel has switched. */
	for (ns = 30000; ns < 1000000 && !has_room(self, self->journal.head); ns *= 5)
		nanosleep(&(struct timespec){ .tv_nsec = ns }, NULL);
	errno = saved_errno;
}

static void deliver_entry(union wattr_self *self, unsigned int kind, uint64_t value)
{
	if (!has_room(self, self->journal.head)) {
		int err = call_module(self, kind, value);

		if (!err || err == -EOPNOTSUPP || !self->has_stamps || !self->journal.attached)
			return;
		/* A sleep empties the journal, even if its limit does not show that yet. */
		sleep_for_room(self);
	}
	append_entry(self, self->journal.head, kind, value);
}

/*
 * A signal handler changed the tag during an append, so the module may have the two changes in
 * the wrong order.  Tell it the thread's tag again.
 */
wattr_tag_t wattr_journal_resolve_interruption(union wattr_self *self, wattr_tag_t before)
{
	self->busy = 0;
	wattr_barrier();
	if (self->journal.attached)
		call_module(self, WATTR_ENTRY_SET, self->tag);
	return before;
}

/* With self->busy set. */
wattr_tag_t wattr_journal_log_slowly(uint64_t value, unsigned int kind, union wattr_self *self)
{
	bool ready = wattr_self_ready(self);
	wattr_tag_t before = exchange_tag(self, kind, value);

	if (ready) {
		if (changes_tag(kind) && *wattr_names_need_check)
			wattr_names_ensure_for(value, self->owner);
		deliver_entry(self, kind, value);
	}
	finish_entry(self, before);
	if (!ready)
		wattr_self_note_no_module(self);
	return before;
}

/* The thread has no page yet, must look for the module, or is in a signal handler during an append. */
wattr_tag_t wattr_journal_log_while_busy(uint64_t value, unsigned int kind)
{
	union wattr_self *self = wattr_self_page();
	wattr_tag_t before;

	if (!self)
		return 0;
	if (!(self->busy & ~WATTR_NO_MODULE)) {
		self->busy = WATTR_APPENDING;
		return wattr_journal_log_slowly(value, kind, self);
	}
	before = exchange_tag(self, kind, value);
	if (changes_tag(kind))
		self->busy |= WATTR_INTERRUPTED;
	if (self->journal.attached)
		call_module(self, kind, value);
	return before;
}

wattr_tag_t wattr_tag_set(wattr_tag_t tag)
{
	return log_entry(WATTR_ENTRY_SET, tag);
}

void wattr_defer(wattr_tag_t fallback)
{
	log_entry(WATTR_ENTRY_DEFER, fallback);
}

wattr_tag_t wattr_tag_get(void)
{
	return wattr_self->tag;
}

void wattr_count_call(void)
{
	log_entry(WATTR_ENTRY_CALL, 1);
}

void wattr_count_units(uint64_t units)
{
	if (!units)
		return;
	log_entry(WATTR_ENTRY_SPEND, units);
	if (wattr_status->budgets)
		wattr_leases_spend(wattr_self, units);
}
