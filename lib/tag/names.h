/* SPDX-License-Identifier: MIT */
/*
 * The labels of the tags that this process made lately, kept so that a tag can
 * be named again once the module has evicted it.
 *
 * Look-ups take no lock.  An entry is reused but never freed, so the worst that
 * a race can do is to cause or to put off one naming.
 */
#ifndef WATTR_LIB_NAMES_H
#define WATTR_LIB_NAMES_H

#include <stdatomic.h>

#include <wattr/tag.h>

#include "device.h"

#define WATTR_NAMES 65536

#define wattr_load_relaxed(field) atomic_load_explicit(&(field), memory_order_relaxed)

struct wattr_names_entry {
	_Atomic wattr_tag_t tag;
	struct wattr_names_entry *_Atomic next;
	_Atomic uint64_t sent_version; /* wattr_names_version() when it was last named, or 0 */
	atomic_bool used;	       /* since it was last considered for reuse */

	/* Under the lock. */
	uint8_t depth;
	uint16_t path_bytes;
	uint32_t children;
	wattr_tag_t root;		  /* as in struct wattr_path */
	struct wattr_names_entry *parent; /* NULL at the top of what is known */
	struct wattr_label *label;
};

#pragma GCC visibility push(hidden)
extern struct wattr_names_entry *_Atomic wattr_names_buckets[WATTR_NAMES];

/* Points to 0 while the module is sure to have the labels of every tag that was made here. */
extern const volatile uint32_t *volatile wattr_names_need_check;
#pragma GCC visibility pop

static inline struct wattr_names_entry *wattr_names_find(wattr_tag_t tag)
{
	struct wattr_names_entry *name = wattr_load_relaxed(wattr_names_buckets[tag % WATTR_NAMES]);

	while (name && __builtin_expect(wattr_load_relaxed(name->tag) != tag, 0))
		name = wattr_load_relaxed(name->next);
	return name;
}

/* A uid, as the upper half of a version or of a hash's input.  It is never 0. */
static inline uint64_t wattr_owner_key(uint32_t uid)
{
	return (uint64_t)(uid + 1) << 32;
}

/* This changes if the module may have dropped the tag's labels, or the owner is another. */
static inline uint64_t wattr_names_version(wattr_tag_t tag, uint64_t owner)
{
	return owner | wattr_status->evicted[tag % WATTR_EVICTION_BUCKETS];
}

static inline bool wattr_names_is_stale(const struct wattr_names_entry *name, wattr_tag_t tag,
					uint64_t owner)
{
	return name && wattr_load_relaxed(name->sent_version) != wattr_names_version(tag, owner);
}

/* Remembers a label.  Returns 0, -ENAMETOOLONG for one level too many, or -ENOMEM. */
int wattr_names_add(wattr_tag_t parent, wattr_tag_t tag, const char *key, const char *value);

/* Fills in up to WATTR_MAX_PATH_BYTES and a root, as in struct wattr_path.  Returns the size. */
size_t wattr_names_copy(wattr_tag_t tag, void *labels, wattr_tag_t *root);

/* Makes an ioctl, after filling in the path within its argument. */
int wattr_names_call(unsigned long request, void *argument, struct wattr_path *path,
		     wattr_tag_t tag);

/* The same, as wattr_device_call_patiently(). */
int wattr_names_call_patiently(unsigned long request, void *argument, struct wattr_path *path,
			       wattr_tag_t tag);

/* The rest is async-signal-safe, and leaves errno alone. */

/* wattr_names_call(), but -EAGAIN if the labels cannot be had at once. */
int wattr_names_try_call(unsigned long request, void *argument, struct wattr_path *path,
			 wattr_tag_t tag);

/* Names a tag, unless the module is known to have it. */
void wattr_names_ensure_for(wattr_tag_t tag, uint64_t owner);

/* From now on, each tag change checks that the module has the labels. */
void wattr_names_always_check(void);

/* A thread of this owner has attached.  With two owners, each tag change must be checked. */
void wattr_names_expect_owner(uint32_t uid);

/* After that: names some of the tags that were made before the module was reloaded. */
void wattr_names_catch_up(uint64_t owner);

#endif
