// SPDX-License-Identifier: MIT
/* Tag changes and cost units, written to the thread's journal. */
#include <errno.h>
#include <time.h>

#include <wattr/budget.h>

#include "names.h"
#include "self.h"

/* In self->busy. */
#define APPENDING 1
#define INTERRUPTED 2

static inline bool has_room(const union wattr_self *self, uint32_t head)
{
	return (int32_t)(head - self->journal.limit) < 0;
}

static inline void append(union wattr_self *self, uint32_t head, unsigned int kind, uint64_t value)
{
	struct wattr_entry *entry = &self->journal.entries[head % WATTR_JOURNAL_ENTRIES];

	entry->stamp = (wattr_stamp() & ~(uint64_t)WATTR_ENTRY_KIND_MASK) | kind;
	entry->value = value;
	wattr_barrier();
	self->journal.head = head + 1;
}

static int call(unsigned int kind, uint64_t value)
{
	static const unsigned long requests[] = {
		[WATTR_ENTRY_SET] = WATTR_IOC_SET_TAG,
		[WATTR_ENTRY_DEFER] = WATTR_IOC_DEFER,
		[WATTR_ENTRY_SPEND] = WATTR_IOC_SPEND,
	};

	return wattr_device_call(requests[kind], &value);
}

/* For a process that has lost the device: a switch also empties the journal. */
static void sleep_for_room(const union wattr_self *self)
{
	int saved_errno = errno;
	long ns;

	/* A short sleep can be over before the kernel has switched. */
	for (ns = 30000; ns < 1000000 && !has_room(self, self->journal.head); ns *= 5)
		nanosleep(&(struct timespec){ .tv_nsec = ns }, NULL);
	errno = saved_errno;
}

static void deliver(union wattr_self *self, unsigned int kind, uint64_t value)
{
	if (!has_room(self, self->journal.head)) {
		if (!call(kind, value) || !self->has_stamps || !self->journal.attached)
			return;
		/* It is empty then, even if the module holds back credit until its next replay. */
		sleep_for_room(self);
	}
	append(self, self->journal.head, kind, value);
}

/* A handler's tag may have reached the module before ours, and yet be the later one. */
__attribute__((noinline)) static wattr_tag_t resolve_interruption(union wattr_self *self,
								  wattr_tag_t before)
{
	self->busy = 0;
	wattr_barrier();
	if (self->journal.attached)
		call(WATTR_ENTRY_SET, self->tag);
	return before;
}

static inline wattr_tag_t finish(union wattr_self *self, wattr_tag_t before)
{
	wattr_barrier();
	self->busy -= APPENDING;
	return unlikely(self->busy) ? resolve_interruption(self, before) : before;
}

static inline wattr_tag_t exchange(union wattr_self *self, unsigned int kind, uint64_t value)
{
	wattr_tag_t before = self->tag;

	if (kind != WATTR_ENTRY_SPEND)
		self->tag = value;
	return before;
}

/* With self->busy set. */
__attribute__((noinline)) static wattr_tag_t record_slowly(uint64_t value, unsigned int kind,
							   union wattr_self *self)
{
	bool ready = wattr_self_ready(self);
	wattr_tag_t before = exchange(self, kind, value);

	if (ready) {
		if (kind != WATTR_ENTRY_SPEND && *wattr_names_in_doubt)
			wattr_names_ensure_for(value, self->owner);
		deliver(self, kind, value);
	}
	return finish(self, before);
}

/* The thread has no page yet, or a signal handler has interrupted an append. */
__attribute__((noinline)) static wattr_tag_t record_while_busy(uint64_t value, unsigned int kind)
{
	union wattr_self *self = wattr_self_page();
	wattr_tag_t before;

	if (!self)
		return 0;
	if (!self->busy) {
		self->busy = APPENDING;
		return record_slowly(value, kind, self);
	}
	before = exchange(self, kind, value);
	if (kind != WATTR_ENTRY_SPEND)
		self->busy |= INTERRUPTED;
	if (self->journal.attached)
		call(kind, value);
	return before;
}

__attribute__((always_inline)) static inline wattr_tag_t record(unsigned int kind, uint64_t value)
{
	union wattr_self *self = wattr_self;
	wattr_tag_t before;
	uint32_t head;

	if (unlikely(self->busy))
		return record_while_busy(value, kind);
	self->busy = APPENDING;
	wattr_barrier();
	head = self->journal.head;
	if (unlikely(!has_room(self, head)))
		return record_slowly(value, kind, self);
	if (kind != WATTR_ENTRY_SPEND && unlikely(*wattr_names_in_doubt) &&
	    wattr_memo_is_stale(wattr_names_find(value), value, self->owner))
		return record_slowly(value, kind, self);

	before = exchange(self, kind, value);
	append(self, head, kind, value);
	return finish(self, before);
}

wattr_tag_t wattr_tag_set(wattr_tag_t tag)
{
	return record(WATTR_ENTRY_SET, tag);
}

void wattr_defer(wattr_tag_t fallback)
{
	record(WATTR_ENTRY_DEFER, fallback);
}

wattr_tag_t wattr_tag_get(void)
{
	return wattr_self->tag;
}

void wattr_count_units(uint64_t units)
{
	union wattr_self *self;

	if (!units)
		return;
	record(WATTR_ENTRY_SPEND, units);
	self = wattr_self;
	if (units < self->lease_units)
		self->lease_units -= units;
	else if (self->lease_until)
		self->lease_until = 0;
}
