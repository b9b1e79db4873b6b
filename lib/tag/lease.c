// SPDX-License-Identifier: MIT
#include "lease.h"

/* A tag's entry is one of so many neighbours. */
#define WAYS 4

_Atomic uint64_t wattr_covers[1 << WATTR_COVER_INDEX_BITS];

/* For a tag that is not in its first place. */
uint32_t wattr_cover_search(uint64_t hash)
{
	size_t way;

	for (way = 1; way < WAYS; way++) {
		uint64_t cover = wattr_cover_at(wattr_cover_index(hash) ^ way, hash);

		if (cover <= WATTR_COVER_MASK)
			return cover;
	}
	return WATTR_COVER_UNKNOWN;
}

/* The newest takes the first place, and moves the others on. */
void wattr_cover_remember(uint64_t hash, uint32_t cover)
{
	uint64_t check = hash << WATTR_COVER_INDEX_BITS & ~(uint64_t)WATTR_COVER_MASK;
	uint64_t entry = check | cover;
	size_t way;

	for (way = 0; way < WAYS; way++) {
		entry = atomic_exchange_explicit(&wattr_covers[wattr_cover_index(hash) ^ way],
						 entry, memory_order_relaxed);
		if (!entry || (entry ^ check) <= WATTR_COVER_MASK)
			break;
	}
}

static void spend_lease(struct wattr_lease *lease, uint64_t units)
{
	if (!lease)
		return;
	if (units < lease->units)
		lease->units -= units;
	else
		lease->until = 0;
}

void wattr_leases_spend(union wattr_self *self, uint64_t units)
{
	uint32_t cover = wattr_cover_of(self);

	if (!cover)
		return;
	spend_lease(wattr_lease_find(self, cover), units);
	spend_lease(wattr_lease_find(self, cover | WATTR_COVER_ADMISSION), units);
}

void wattr_leases_end(union wattr_self *self)
{
	size_t i;

	for (i = 0; i < WATTR_LEASES; i++)
		self->leases[i].until = 0;
}
