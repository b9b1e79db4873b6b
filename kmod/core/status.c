// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cache.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "core.h"

struct wattr_status *wattr_status __read_mostly;
struct wattr_stats wattr_stats;

void wattr_status_evicted(u64 tag)
{
	u32 *count = &wattr_status->evicted[tag % WATTR_EVICTION_BUCKETS];

	WRITE_ONCE(*count, *count + 1);
	/* Every tag change reads this cache line, so write it only once. */
	if (!wattr_status->has_evicted)
		WRITE_ONCE(wattr_status->has_evicted, 1);
}

/* Tells all threads to ask again which budgets apply to each tag. */
void wattr_status_budgets_changed(void)
{
	/* A thread that sees the new number must also see the change. */
	smp_store_release(&wattr_status->budget_generation,
			  wattr_status->budget_generation + 1 ?: 1);
}

int wattr_status_map(struct vm_area_struct *vma)
{
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE | VM_MAYEXEC);
	return remap_vmalloc_range(vma, wattr_status, vma->vm_pgoff);
}

/* Whatever a client remembers of one load's labels and budgets must not match another's. */
static void renew_counts(void)
{
	memset32(wattr_status->evicted, get_random_u32(), WATTR_EVICTION_BUCKETS);
	wattr_status->budget_generation = get_random_u32() ?: 1;
}

int wattr_status_init(void)
{
	wattr_status = vmalloc_user(sizeof(*wattr_status));
	if (!wattr_status)
		return -ENOMEM;
	wattr_status->abi_version = WATTR_ABI_VERSION;
	renew_counts();
	return 0;
}

/* The pages last for as long as a client maps them. */
void wattr_status_exit(void)
{
	renew_counts();
	vfree(wattr_status);
}

struct wattr_params wattr_params __read_mostly = {
	.enabled = true,
	.untagged = true,
	.causes = true,
	.stamps = true,
	.max_rows = 131072,
	.max_owner_rows = 16384,
	.max_owner_threads = 32768,
	.max_commands = 8192,
	.slow_call_us = 100000,
	.sample_hz = 99,
};

DEFINE_STATIC_KEY_FALSE(wattr_untagged_key);
DEFINE_STATIC_KEY_FALSE(wattr_causes_key);
