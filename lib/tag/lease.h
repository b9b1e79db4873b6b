/* SPDX-License-Identifier: MIT */
/*
 * Whether a thread may go on without asking the module.
 *
 * The module tells each tag's cover: a number that is the same for tags under the
 * same budgets, and 0 under none.  The process remembers that until budgets change.
 * Each thread then holds a lease for each of the covers that it works under.
 */
#ifndef WATTR_LIB_LEASE_H
#define WATTR_LIB_LEASE_H

#include <stdatomic.h>

#include "self.h"

#define WATTR_COVER_INDEX_BITS 17
#define WATTR_COVER_BITS 24
#define WATTR_COVER_MASK ((1U << WATTR_COVER_BITS) - 1)

/* For a tag that is not remembered.  Its lease holds only while the thread keeps that tag. */
#define WATTR_COVER_UNKNOWN (1U << WATTR_COVER_BITS)
/* Added to a cover, for the lease of wattr_admission_delay(). */
#define WATTR_COVER_ADMISSION (2U << WATTR_COVER_BITS)

/* Each is a cover, below part of the hash of its tag.  One word, so it needs no lock. */
extern _Atomic uint64_t wattr_covers[1 << WATTR_COVER_INDEX_BITS]
	__attribute__((visibility("hidden")));

/* Changes with the generation and the owner too, so that old entries stop matching. */
static inline uint64_t wattr_cover_hash(wattr_tag_t tag, uint64_t owner, uint32_t generation)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;

	return (~(owner | generation) * odd ^ tag) * odd;
}

static inline size_t wattr_cover_index(uint64_t hash)
{
	return hash >> (64 - WATTR_COVER_INDEX_BITS);
}

/* More than WATTR_COVER_MASK if the entry is another tag's. */
static inline uint64_t wattr_cover_at(size_t index, uint64_t hash)
{
	return atomic_load_explicit(&wattr_covers[index], memory_order_relaxed) ^
	       (hash << WATTR_COVER_INDEX_BITS & ~(uint64_t)WATTR_COVER_MASK);
}

uint32_t wattr_cover_search(uint64_t hash);
void wattr_cover_remember(uint64_t hash, uint32_t cover);

/* The cover of the thread's own tag. */
static inline uint32_t wattr_cover_of(const union wattr_self *self)
{
	uint64_t hash = wattr_cover_hash(self->tag, self->owner, wattr_status->budget_generation);
	uint64_t cover = wattr_cover_at(wattr_cover_index(hash), hash);

	return likely(cover <= WATTR_COVER_MASK) ? cover : wattr_cover_search(hash);
}

static inline struct wattr_lease *wattr_lease_place(union wattr_self *self, uint32_t cover)
{
	return &self->leases[(cover + !!(cover & WATTR_COVER_ADMISSION)) % WATTR_LEASES];
}

/* The thread's lease for a cover that is not 0, or NULL.  It may have run out. */
static inline struct wattr_lease *wattr_lease_find(union wattr_self *self, uint32_t cover)
{
	struct wattr_lease *lease = wattr_lease_place(self, cover);

	if (lease->cover != cover || (cover & WATTR_COVER_UNKNOWN && lease->tag != self->tag))
		return NULL;
	return lease;
}

void wattr_leases_spend(union wattr_self *self, uint64_t units);
void wattr_leases_end(union wattr_self *self);

#endif
