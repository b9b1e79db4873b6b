// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "attach.h"
#include "claim.h"

#define PAGE_SLOTS (WATTR_MEMORY_PAGE_BYTES / sizeof(struct wattr_memory_slot))

/* The module reads a page until exit, so none is ever freed.  The list only grows. */
struct page {
	struct wattr_memory_slot *slots;
	struct page *_Atomic next;
};

/* Which pages the module has.  A fork wipes this, so a child registers them all again. */
struct registration {
	bool is_done;
	struct page *last_registered;
	atomic_uint load; /* wattr_loads, when the first page was registered */
	atomic_llong retry_at_ms;
};

static const bool nothing_to_register = true;
const bool *_Atomic wattr_claims_registered = &nothing_to_register;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct registration *_Atomic registration;
static struct page *first_page, *last_page;
static struct wattr_memory_slot **free_slots;
static size_t nr_slots, nr_free;

static void lock_pages(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_pages(void)
{
	pthread_mutex_unlock(&lock);
}

static void guard_fork(void)
{
	pthread_atfork(lock_pages, unlock_pages, unlock_pages);
}

static void add_page(void)
{
	struct wattr_memory_slot **grown;
	struct page *page;

	if (!registration)
		registration = wattr_page_new();
	if (!registration)
		return;
	grown = reallocarray(free_slots, nr_slots + PAGE_SLOTS, sizeof(*grown));
	if (!grown)
		return;
	free_slots = grown;

	page = calloc(1, sizeof(*page));
	if (!page)
		return;
	page->slots = wattr_page_new();
	if (!page->slots) {
		free(page);
		return;
	}

	for (size_t i = PAGE_SLOTS; i--;)
		free_slots[nr_free++] = &page->slots[i];
	nr_slots += PAGE_SLOTS;
	if (last_page)
		last_page->next = page;
	else
		first_page = page;
	last_page = page;
	__atomic_store_n(&registration->is_done, false, __ATOMIC_RELAXED);
	wattr_claims_registered = &registration->is_done;
}

void wattr_claim_open(struct wattr_claim *claim, wattr_tag_t tag)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	*claim = (struct wattr_claim){ .tag = tag };
	if (!tag)
		return;

	pthread_once(&once, guard_fork);
	lock_pages();
	if (!nr_free)
		add_page();
	if (nr_free)
		claim->slot = free_slots[--nr_free];
	unlock_pages();

	wattr_claim_store(claim, 0);
	wattr_claim_stale(claim);
	wattr_claims_publish(tag);
}

void wattr_claim_close(struct wattr_claim *claim)
{
	if (!claim->slot)
		return;
	__atomic_store_n(&claim->slot->tag, 0, __ATOMIC_RELAXED);
	lock_pages();
	free_slots[nr_free++] = claim->slot;
	unlock_pages();
}

static bool has_module_gone(void)
{
	return !wattr_status->abi_version || registration->load != wattr_loads;
}

/* Registers the next page that the module has not seen.  NULL if there is none, or it fails. */
static struct page *register_page(void)
{
	struct page *page;
	__u64 address;

	lock_pages();
	/* If a reload has carried a page over, the module counts it once. */
	if (has_module_gone())
		registration->last_registered = NULL;
	page = registration->last_registered ? registration->last_registered->next : first_page;
	address = page ? (uintptr_t)page->slots : 0;
	if (!page) {
		__atomic_store_n(&registration->is_done, true, __ATOMIC_RELAXED);
	} else if (wattr_device_call(WATTR_IOC_ADD_MEMORY, &address) < 0) {
		registration->retry_at_ms = wattr_coarse_ms() + wattr_device_retry_ms();
		page = NULL;
	} else {
		if (page == first_page)
			registration->load = wattr_loads;
		registration->last_registered = page;
	}
	unlock_pages();
	return page;
}

/* Tags that were made before the module was loaded have no labels there yet. */
static void name_tags(const struct page *page)
{
	for (size_t i = 0; i < PAGE_SLOTS; i++) {
		wattr_tag_t tag = __atomic_load_n(&page->slots[i].tag, __ATOMIC_RELAXED);

		if (tag)
			wattr_names_ensure(tag);
	}
}

void wattr_claims_register(wattr_tag_t stale)
{
	struct page *page;

	if (stale) {
		wattr_names_ensure(stale);
		/* An unload makes every tag stale. */
		if (registration && has_module_gone())
			__atomic_store_n(&registration->is_done, false, __ATOMIC_RELAXED);
	}
	/* This has its own retry timer, since a loaded module can refuse a page too. */
	if (__atomic_load_n(wattr_claims_registered, __ATOMIC_RELAXED) ||
	    wattr_coarse_ms() < registration->retry_at_ms)
		return;
	while ((page = register_page()))
		name_tags(page);
}
