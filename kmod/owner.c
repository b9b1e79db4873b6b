// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/slab.h>

#include "owner.h"
#include "params.h"

struct wattr_owner {
	struct hlist_node node;
	refcount_t references;
	u32 uid;
	atomic_t held[WATTR_NR_HOLDINGS];
};

static DEFINE_MUTEX(owners_lock);
static DEFINE_HASHTABLE(owners, 8);

static unsigned int limit_of(enum wattr_holding holding)
{
	static const unsigned int limits[WATTR_NR_HOLDINGS] = {
		[WATTR_HOLDS_DUMP] = 16,
		[WATTR_HOLDS_BUDGET] = 4096,
		[WATTR_HOLDS_METER] = 1024,
		[WATTR_HOLDS_MEMORY_PAGE] = 4096,
	};

	return holding == WATTR_HOLDS_THREAD ? READ_ONCE(wattr_params.max_owner_threads) :
					       limits[holding];
}

/* For a caller that already holds something of this owner's.  Any context. */
bool wattr_owner_charge_again(struct wattr_owner *owner, enum wattr_holding holding)
{
	int held = atomic_read(&owner->held[holding]);

	do {
		if (held >= limit_of(holding))
			return false;
	} while (!atomic_try_cmpxchg(&owner->held[holding], &held, held + 1));
	refcount_inc(&owner->references);
	return true;
}

static struct wattr_owner *find_or_add(u32 uid, enum wattr_holding holding)
{
	struct wattr_owner *owner;

	lockdep_assert_held(&owners_lock);
	hash_for_each_possible(owners, owner, node, uid)
		if (owner->uid == uid)
			return wattr_owner_charge_again(owner, holding) ? owner : ERR_PTR(-EDQUOT);

	owner = kzalloc(sizeof(*owner), GFP_KERNEL);
	if (!owner)
		return ERR_PTR(-ENOMEM);
	owner->uid = uid;
	refcount_set(&owner->references, 1);
	atomic_set(&owner->held[holding], 1);
	hash_add(owners, &owner->node, uid);
	return owner;
}

/* Returns what to give to wattr_owner_uncharge(), or an error pointer. */
struct wattr_owner *wattr_owner_charge(u32 uid, enum wattr_holding holding)
{
	struct wattr_owner *owner;

	mutex_lock(&owners_lock);
	owner = find_or_add(uid, holding);
	mutex_unlock(&owners_lock);
	return owner;
}

void wattr_owner_uncharge(struct wattr_owner *owner, enum wattr_holding holding)
{
	might_sleep();
	atomic_dec(&owner->held[holding]);
	if (!refcount_dec_and_mutex_lock(&owner->references, &owners_lock))
		return;
	hash_del(&owner->node);
	mutex_unlock(&owners_lock);
	kfree(owner);
}
