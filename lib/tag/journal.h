/* SPDX-License-Identifier: MIT */
/* The fast path of appending to the thread's journal.  All of it is async-signal-safe. */
#ifndef WATTR_LIB_JOURNAL_H
#define WATTR_LIB_JOURNAL_H

#include "names.h"
#include "self.h"

#pragma GCC visibility push(hidden)
wattr_tag_t wattr_journal_resolve_interruption(union wattr_self *self, wattr_tag_t before);
wattr_tag_t wattr_journal_log_slowly(uint64_t value, unsigned int kind, union wattr_self *self);
wattr_tag_t wattr_journal_log_while_busy(uint64_t value, unsigned int kind);
#pragma GCC visibility pop

static inline bool changes_tag(unsigned int kind)
{
	return kind == WATTR_ENTRY_SET || kind == WATTR_ENTRY_DEFER;
}

static inline bool has_room(const union wattr_self *self, uint32_t head)
{
	return (int32_t)(head - self->journal.limit) < 0;
}

static inline void append_entry(union wattr_self *self, uint32_t head, unsigned int kind,
				uint64_t value)
{
	struct wattr_entry *entry = &self->journal.entries[head % WATTR_JOURNAL_ENTRIES];

	/* The module has no use for the time of a call's entry. */
	if (kind == WATTR_ENTRY_CALL)
		entry->stamp = kind;
	else
		entry->stamp = (wattr_stamp() & ~(uint64_t)WATTR_ENTRY_KIND_MASK) | kind;
	entry->value = value;
	wattr_barrier();
	self->journal.head = head + 1;
}

static inline wattr_tag_t finish_entry(union wattr_self *self, wattr_tag_t before)
{
	wattr_barrier();
	self->busy -= WATTR_APPENDING;
	return unlikely(self->busy) ? wattr_journal_resolve_interruption(self, before) : before;
}

static inline wattr_tag_t exchange_tag(union wattr_self *self, unsigned int kind, uint64_t value)
{
	wattr_tag_t before = self->tag;

	if (changes_tag(kind))
		self->tag = value;
	return before;
}

__attribute__((always_inline)) static inline wattr_tag_t log_entry(unsigned int kind,
								   uint64_t value)
{
	union wattr_self *self = wattr_self;
	wattr_tag_t before;
	uint32_t head;

	if (unlikely(self->busy)) {
		if (self->busy != WATTR_NO_MODULE)
			return wattr_journal_log_while_busy(value, kind);
		/* Store the tag first: a signal handler that attaches gives it to the module. */
		before = exchange_tag(self, kind, value);
		wattr_barrier();
		if (wattr_self_skips_module(self))
			return before;
		exchange_tag(self, kind, before);
		return wattr_journal_log_while_busy(value, kind);
	}
	self->busy = WATTR_APPENDING;
	wattr_barrier();
	head = self->journal.head;
	if (unlikely(!has_room(self, head)))
		return wattr_journal_log_slowly(value, kind, self);
	if (changes_tag(kind) && unlikely(*wattr_names_need_check) &&
	    wattr_names_is_stale(wattr_names_find(value), value, self->owner))
		return wattr_journal_log_slowly(value, kind, self);

	before = exchange_tag(self, kind, value);
	append_entry(self, head, kind, value);
	return finish_entry(self, before);
}

#endif
