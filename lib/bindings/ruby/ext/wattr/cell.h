/* SPDX-License-Identifier: MIT */
/* A cell holds a fiber's tag, and lasts as long as the fiber. */
#ifndef WATTR_RUBY_CELL_H
#define WATTR_RUBY_CELL_H

#include <ruby.h>
#include <wattr.h>

#define CELL_CACHE_BITS 12

struct cell {
	wattr_tag_t tag;
	struct call *call; /* as running_call, while the fiber runs */
};

/* Looking up an instance variable takes five times as long as the rest of a switch's work. */
struct cell_cache_entry {
	_Atomic VALUE fiber;
	struct cell *cell;
};

extern struct cell_cache_entry cell_cache[1 << CELL_CACHE_BITS]
	__attribute__((visibility("hidden")));

static inline struct cell_cache_entry *cell_cache_entry(VALUE fiber)
{
	return &cell_cache[(fiber * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - CELL_CACHE_BITS)];
}

void cell_init(void);

/* Raises for a frozen fiber. */
struct cell *cell_add(VALUE fiber, wattr_tag_t tag);

struct cell *cell_find_uncached(VALUE fiber);

/* NULL if the fiber has none. */
static inline struct cell *cell_find(VALUE fiber)
{
	const struct cell_cache_entry *entry = cell_cache_entry(fiber);

	return entry->fiber == fiber ? entry->cell : cell_find_uncached(fiber);
}

#endif
