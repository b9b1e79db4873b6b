// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "collect.h"
#include "meter.h"
#include "owner.h"
#include "tree.h"

/* An open file has at most one, as its private data.  All is under the tree lock. */
struct wattr_meter {
	struct wattr_key base;
	struct wattr_times times;
	struct wattr_owner *owner;
};

static DEFINE_XARRAY_ALLOC1(meters);
static u32 next_id;

static int install(struct file *file, struct wattr_meter *meter, struct wattr_key *base)
{
	u32 id;
	int err;

	if (file->private_data)
		return -EBUSY;
	err = xa_alloc_cyclic(&meters, &id, meter, XA_LIMIT(1, U16_MAX), &next_id, GFP_KERNEL);
	if (err < 0)
		return err == -EBUSY ? -EDQUOT : err;
	base->who.meter = id;
	meter->base = *base;
	file->private_data = meter;
	return 0;
}

/* Gives the file a meter, and marks base with it. */
int wattr_meter_start(struct file *file, struct wattr_key *base)
{
	struct wattr_owner *owner = wattr_owner_charge(base->who.uid, WATTR_HOLDS_METER);
	struct wattr_meter *meter;
	int err = -ENOMEM;

	if (IS_ERR(owner))
		return PTR_ERR(owner);
	meter = kzalloc(sizeof(*meter), GFP_KERNEL_ACCOUNT);
	if (meter) {
		meter->owner = owner;
		wattr_tree_lock();
		err = install(file, meter, base);
		wattr_tree_unlock();
	}
	if (err) {
		kfree(meter);
		wattr_owner_uncharge(owner, WATTR_HOLDS_METER);
	}
	return err;
}

void wattr_meter_add(const struct wattr_slot *slot)
{
	struct wattr_meter *meter = xa_load(&meters, slot->key.who.meter);

	/* A daemon can outlive its meter, and the id can come round again. */
	if (!meter || meter->base.tag != slot->key.tag || meter->base.who.uid != slot->key.who.uid)
		return;
	meter->times.cpu_ns += slot->count[WATTR_CPU_NS];
	meter->times.runqueue_ns += slot->count[WATTR_RUNQUEUE_NS];
	meter->times.blocked_ns += slot->count[WATTR_BLOCKED_NS];
	meter->times.switches += slot->count[WATTR_SWITCHES];
}

int wattr_meter_read(struct file *file, struct wattr_times *times)
{
	struct wattr_meter *meter = READ_ONCE(file->private_data);

	if (!meter)
		return -ENODATA;
	wattr_collect(WATTR_READER_GAP_NS);
	wattr_tree_lock();
	*times = meter->times;
	wattr_tree_unlock();
	return 0;
}

void wattr_meter_release(struct file *file)
{
	struct wattr_meter *meter = file->private_data;

	if (!meter)
		return;
	wattr_tree_lock();
	xa_erase(&meters, meter->base.who.meter);
	wattr_tree_unlock();
	wattr_owner_uncharge(meter->owner, WATTR_HOLDS_METER);
	kfree(meter);
}
