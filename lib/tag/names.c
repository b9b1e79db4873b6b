// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "self.h"

#define LOCK_TRIES 100
/* How many tags are named for a new module when a thread attaches, and at each later use of a tag. */
#define CATCH_UP_AT_ATTACH 256
#define CATCH_UP_AT_USE 8
/* With more tags than an owner has rows by default, evictions would bring the checks back. */
#define MAX_CATCH_UP 16384

struct wattr_names_entry *_Atomic wattr_names_buckets[WATTR_NAMES];

static const uint32_t never, always = 1, until_caught_up = 1;
const volatile uint32_t *volatile wattr_names_need_check = &never;

/* Never held across malloc() or a system call. */
static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static struct wattr_names_entry names[WATTR_NAMES];
static atomic_uint clock_hand, next_to_catch_up;
static atomic_bool has_two_owners;

static void lock(void)
{
	pthread_mutex_lock(&names_lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&names_lock);
}

/* A signal handler may have interrupted the lock's holder, so this gives up after a while. */
static bool lock_unless_stuck(void)
{
	int tries;

	for (tries = 0; tries < LOCK_TRIES; tries++) {
		if (!pthread_mutex_trylock(&names_lock))
			return true;
		sched_yield();
	}
	return false;
}

__attribute__((constructor)) static void guard_fork(void)
{
	pthread_atfork(lock, unlock, unlock);
}

static size_t label_bytes(const struct wattr_label *label)
{
	return sizeof(*label) + WATTR_ALIGN(label->key_bytes + label->value_bytes);
}

static struct wattr_label *label_new(wattr_tag_t tag, const char *key, const char *value)
{
	struct wattr_label header = { tag, strlen(key), strlen(value) };
	int saved_errno = errno;
	struct wattr_label *label = calloc(1, label_bytes(&header));

	errno = saved_errno;
	if (label) {
		*label = header;
		memcpy(mempcpy(label + 1, key, header.key_bytes), value, header.value_bytes);
	}
	return label;
}

/* Reuses an entry that has no children and has not been used lately, by the clock algorithm. */
static struct wattr_names_entry *take_entry(void)
{
	struct wattr_names_entry *_Atomic *link, *name;

	do
		name = &names[clock_hand++ % WATTR_NAMES];
	while (atomic_exchange_explicit(&name->used, false, memory_order_relaxed) ||
	       name->children);
	if (!name->label)
		return name;

	link = &wattr_names_buckets[name->tag % WATTR_NAMES];
	while (*link != name)
		link = &(*link)->next;
	*link = name->next;
	if (name->parent)
		name->parent->children--;
	return name;
}

/* Takes ownership of *label, and returns in it a label for the caller to free. */
static int insert(wattr_tag_t parent_tag, struct wattr_label **label)
{
	struct wattr_names_entry *_Atomic *bucket =
		&wattr_names_buckets[(*label)->tag % WATTR_NAMES];
	struct wattr_names_entry *parent = wattr_names_find(parent_tag), *name;
	struct wattr_label *new_label = *label;

	if (wattr_names_find(new_label->tag))
		return 0;
	if (parent) {
		if (parent->depth == WATTR_MAX_DEPTH)
			return -ENAMETOOLONG;
		parent->children++;
		parent->used = true;
	}

	name = take_entry();
	*label = name->label;
	name->label = new_label;
	name->parent = parent;
	name->root = parent ? parent->root : parent_tag;
	name->depth = (parent ? parent->depth : !!parent_tag) + 1;
	name->path_bytes = (parent ? parent->path_bytes : 0) + label_bytes(new_label);
	name->sent_version = 0;
	name->tag = new_label->tag;
	name->next = *bucket;
	*bucket = name;
	return 0;
}

int wattr_names_add(wattr_tag_t parent, wattr_tag_t tag, const char *key, const char *value)
{
	struct wattr_label *label = label_new(tag, key, value);
	int err;

	if (!label)
		return -ENOMEM;
	lock();
	err = insert(parent, &label);
	unlock();
	free(label);
	return err;
}

static void copy_path(void *labels, const struct wattr_names_entry *name)
{
	char *end = (char *)labels + name->path_bytes;

	for (; name; name = name->parent) {
		end -= label_bytes(name->label);
		memcpy(end, name->label, label_bytes(name->label));
	}
}

size_t wattr_names_copy(wattr_tag_t tag, void *labels, wattr_tag_t *root)
{
	const struct wattr_names_entry *name;
	size_t bytes = 0;

	*root = tag;
	lock();
	name = wattr_names_find(tag);
	if (name) {
		copy_path(labels, name);
		bytes = name->path_bytes;
		*root = name->root;
	}
	unlock();
	return bytes;
}

/* Drops the lock.  The buffer is only as large as the path, for the sake of small stacks. */
static int call_with_labels(unsigned long request, void *argument, struct wattr_path *path,
			    const struct wattr_names_entry *name)
{
	uint64_t labels[name->path_bytes / sizeof(uint64_t)];
	int result;

	*path = (struct wattr_path){ name->root, (uintptr_t)labels, name->path_bytes };
	copy_path(labels, name);
	unlock();
	result = wattr_self_call(wattr_self, request, argument);
	path->labels = 0;
	return result;
}

/* Drops the lock. */
static int call_locked(unsigned long request, void *argument, struct wattr_path *path,
		       wattr_tag_t tag)
{
	const struct wattr_names_entry *name = wattr_names_find(tag);

	if (name)
		return call_with_labels(request, argument, path, name);
	unlock();
	*path = (struct wattr_path){ .root = tag };
	return wattr_device_call(request, argument);
}

int wattr_names_call(unsigned long request, void *argument, struct wattr_path *path,
		     wattr_tag_t tag)
{
	lock();
	return call_locked(request, argument, path, tag);
}

int wattr_names_call_patiently(unsigned long request, void *argument, struct wattr_path *path,
			       wattr_tag_t tag)
{
	unsigned int loads = wattr_loads;
	int result;

	do
		result = wattr_names_call(request, argument, path, tag);
	while (wattr_device_await(result, &loads));
	return result;
}

int wattr_names_try_call(unsigned long request, void *argument, struct wattr_path *path,
			 wattr_tag_t tag)
{
	return lock_unless_stuck() ? call_locked(request, argument, path, tag) : -EAGAIN;
}

void wattr_names_always_check(void)
{
	if (wattr_names_need_check != &always)
		__atomic_store_n(&wattr_names_need_check, &always, __ATOMIC_RELAXED);
}

/*
 * While the process catches up, a tag that has been named gets the complement of its version.  It
 * still looks stale then, so each use comes here and moves the catching up on.
 */
static void name_if_stale(wattr_tag_t tag, uint64_t owner)
{
	struct wattr_names_entry *name = wattr_names_find(tag);
	/* Read it before the call, so that an eviction during the call leaves the entry stale. */
	uint64_t version = wattr_names_version(tag, owner);
	struct wattr_path path;
	int err = 0;

	if (!name || name->sent_version == version)
		return;
	if (name->sent_version != ~version)
		err = wattr_names_try_call(WATTR_IOC_NAME, &path, &path, tag);
	/* Asking again at each use would not help while the module is at a limit. */
	if (err == -EAGAIN || err == -ENOMEM)
		wattr_names_always_check();
	else if (name->tag == tag)
		name->sent_version =
			wattr_names_need_check == &until_caught_up ? ~version : version;
}

/*
 * A new module has none of the labels, so each tag change must check its own.  Naming the others
 * too, a few at a time, lets the checks end.
 */
static void catch_up(uint64_t owner, int count)
{
	const volatile uint32_t *behind = &until_caught_up;

	while (count-- && wattr_names_need_check == &until_caught_up) {
		unsigned int next = next_to_catch_up++;

		if (next < clock_hand && next < WATTR_NAMES)
			name_if_stale(names[next].tag, owner);
		else
			__atomic_compare_exchange_n(&wattr_names_need_check, &behind,
						    &wattr_status->has_evicted, false,
						    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
	}
}

void wattr_names_catch_up(uint64_t owner)
{
	catch_up(owner, CATCH_UP_AT_ATTACH);
}

void wattr_names_ensure_for(wattr_tag_t tag, uint64_t owner)
{
	name_if_stale(tag, owner);
	catch_up(owner, CATCH_UP_AT_USE);
}

void wattr_names_expect_owner(uint32_t uid)
{
	static _Atomic uint32_t only_uid = WATTR_UID_ANY;
	static _Atomic uint32_t known_loads = 1;
	const volatile uint32_t *unset = &never;
	uint32_t loads = wattr_loads;
	uint32_t first = WATTR_UID_ANY;

	if (!atomic_compare_exchange_strong(&only_uid, &first, uid) && first != uid)
		has_two_owners = true;
	if (known_loads != loads) {
		next_to_catch_up = 0;
		__atomic_store_n(&wattr_names_need_check,
				 clock_hand > MAX_CATCH_UP ? &always : &until_caught_up,
				 __ATOMIC_SEQ_CST);
		known_loads = loads;
	}
	if (has_two_owners)
		wattr_names_always_check();
	__atomic_compare_exchange_n(&wattr_names_need_check, &unset, &wattr_status->has_evicted,
				    false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}
