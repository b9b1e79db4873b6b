// SPDX-License-Identifier: GPL-2.0-only
/*
 * Texts and reservations live apart from rows, because they must outlast the rows' eviction.
 * They are kept in three stores, each with limits of its own.  All state is under the core
 * lock.  Memory is allocated before the lock is taken, and freed after it is dropped.
 */
#include <linux/hashtable.h>
#include <linux/log2.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "rows.h"

/* Entries in one step of a dump. */
#define STEP_ENTRIES 32
/* An owner's size class is the number of bits in its count of entries. */
#define NR_SIZE_CLASSES (BITS_PER_TYPE(u32) + 1)

struct text_store {
	u32 id;
	u32 max_of_owner;
	u32 max_of_host;
	u32 count;
	size_t record_bytes;
	/* For dumps.  An entry that is replaced keeps its place, so no dump has it twice. */
	struct list_head entries;
	struct hlist_head size_classes[NR_SIZE_CLASSES];
};

/* One uid's part of one store. */
struct text_owner {
	struct hlist_node node;
	struct hlist_node in_class;
	struct list_head entries; /* the one that was stored longest ago is first */
	struct text_store *store;
	size_t record_bytes;
	u32 count;
	u32 uid;
};

struct text_entry {
	struct hlist_node node;
	struct list_head in_owner;
	struct wattr_link link;
	struct text_owner *owner;
	u64 key; /* from make_key() */
	/* As a dump shows it, with the bytes that follow. */
	union {
		struct wattr_record record;
		struct wattr_text_record text;
		struct wattr_tag_text_record tag_text;
		struct {
			struct wattr_record header;
			struct wattr_saved_reservation saved;
		};
	};
	char bytes[];
};

/* What one request allocates or unlinks, and frees in the end unless it was put to use. */
struct leftovers {
	struct text_entry *fresh;
	struct text_owner *fresh_owner;
	struct text_entry *dropped;
	struct text_owner *dropped_owner;
};

#define DEFINE_STORE(name, number, of_owner, of_host)    \
	static struct text_store name = {                \
		.id = number,                            \
		.max_of_owner = of_owner,                \
		.max_of_host = of_host,                  \
		.entries = LIST_HEAD_INIT(name.entries), \
	}

/* The texts of labels, and those that tags share. */
DEFINE_STORE(texts, 0, 8192, 32768);
/* Which of the shared texts each tag has. */
DEFINE_STORE(tag_texts, 1, 131072, 262144);
DEFINE_STORE(reservations, 2, 32768, 131072);

static DEFINE_HASHTABLE(entries_by_key, 15);
static DEFINE_HASHTABLE(owners_by_uid, 10);
/* Secret, so that nobody can choose two entries that share a key or a bucket. */
static siphash_key_t hash_key;

/* @name is a tag, or a hash of a label or of a shared text. */
static u64 make_key(const struct text_store *store, u32 uid, u64 name)
{
	return siphash_3u64(store->id, uid, name, &hash_key);
}

static struct text_owner *find_text_owner(const struct text_store *store, u32 uid)
{
	struct text_owner *owner;

	hash_for_each_possible(owners_by_uid, owner, node, uid)
		if (owner->uid == uid && owner->store == store)
			return owner;
	return NULL;
}

static struct text_entry *find_entry(u64 key)
{
	struct text_entry *entry;

	hash_for_each_possible(entries_by_key, entry, node, key)
		if (entry->key == key)
			return entry;
	return NULL;
}

/* Counts an entry in, with a change of 1, or out, with -1. */
static void count_entry(const struct text_entry *entry, int change)
{
	struct text_owner *owner = entry->owner;
	struct text_store *store = owner->store;

	store->count += change;
	owner->count += change;
	store->record_bytes += change * (ssize_t)entry->record.bytes;
	owner->record_bytes += change * (ssize_t)entry->record.bytes;
	hlist_del_init(&owner->in_class);
	hlist_add_head(&owner->in_class, &store->size_classes[fls(owner->count)]);
}

/* It goes before the given place in the store's list. */
static void link_entry(struct text_entry *entry, struct text_owner *owner, struct list_head *place)
{
	entry->owner = owner;
	hash_add(entries_by_key, &entry->node, entry->key);
	list_add_tail(&entry->in_owner, &owner->entries);
	wattr_link_add(&entry->link, place);
	count_entry(entry, 1);
}

/* An owner goes with its last entry. */
static void drop_entry(struct text_entry *entry, struct leftovers *leftovers)
{
	struct text_owner *owner = entry->owner;

	hash_del(&entry->node);
	list_del(&entry->in_owner);
	list_del(&entry->link.node);
	count_entry(entry, -1);
	leftovers->dropped = entry;
	if (owner->count)
		return;
	hash_del(&owner->node);
	hlist_del(&owner->in_class);
	leftovers->dropped_owner = owner;
}

/*
 * Who must give up an entry now that the newcomer has added one, or NULL.  On a full host
 * that is the newcomer too, unless another owner is in a larger size class.
 */
static struct text_owner *owner_over_limit(struct text_owner *newcomer)
{
	const struct text_store *store = newcomer->store;

	if (newcomer->count > store->max_of_owner)
		return newcomer;
	if (store->count <= store->max_of_host)
		return NULL;
	for (int size = NR_SIZE_CLASSES - 1; size > fls(newcomer->count); size--)
		if (!hlist_empty(&store->size_classes[size]))
			return hlist_entry(store->size_classes[size].first, struct text_owner,
					   in_class);
	return newcomer;
}

/* The fresh entry takes the place of @old, which may be NULL. */
static void link_fresh_entry(struct text_store *store, u32 uid, struct text_entry *old,
			     struct leftovers *leftovers)
{
	struct text_owner *owner = find_text_owner(store, uid);

	wattr_assert_locked();
	if (!owner) {
		swap(owner, leftovers->fresh_owner);
		owner->store = store;
		owner->uid = uid;
		INIT_LIST_HEAD(&owner->entries);
		hash_add(owners_by_uid, &owner->node, uid);
	}
	link_entry(leftovers->fresh, owner, old ? &old->link.node : &store->entries);
	leftovers->fresh = NULL;
	if (!old) {
		owner = owner_over_limit(owner);
		if (owner)
			old = list_first_entry(&owner->entries, struct text_entry, in_owner);
	}
	if (old)
		drop_entry(old, leftovers);
}

static void free_leftovers(const struct leftovers *leftovers)
{
	kfree(leftovers->fresh);
	kfree(leftovers->fresh_owner);
	kfree(leftovers->dropped);
	kfree(leftovers->dropped_owner);
}

/* Takes over @fresh.  With @holder, an earlier reservation stands, and is copied there. */
static int store_entry(struct text_store *store, u32 uid, struct text_entry *fresh, u8 *holder)
{
	struct leftovers leftovers = { fresh, kzalloc(sizeof(struct text_owner), GFP_KERNEL) };
	struct text_entry *old;

	if (!leftovers.fresh_owner) {
		kfree(fresh);
		return -ENOMEM;
	}
	wattr_lock();
	old = find_entry(fresh->key);
	if (old && holder) {
		memcpy(holder, old->saved.reservation.holder, WATTR_HOLDER_BYTES);
		list_move_tail(&old->in_owner, &old->owner->entries);
	} else if (!holder || memchr_inv(holder, 0, WATTR_HOLDER_BYTES)) {
		link_fresh_entry(store, uid, old, &leftovers);
	}
	wattr_unlock();
	free_leftovers(&leftovers);
	return 0;
}

static void remove_entry(u64 key)
{
	struct leftovers leftovers = {};
	struct text_entry *entry;

	wattr_lock();
	entry = find_entry(key);
	if (entry)
		drop_entry(entry, &leftovers);
	wattr_unlock();
	free_leftovers(&leftovers);
}

/* Returns a text with room for its bytes, or NULL. */
static struct text_entry *alloc_text(u32 uid, u16 key_bytes, u16 value_bytes, u16 text_bytes)
{
	u32 bytes = WATTR_ALIGN(key_bytes + value_bytes + text_bytes);
	struct text_entry *entry = kzalloc(struct_size(entry, bytes, bytes), GFP_KERNEL);

	if (!entry)
		return NULL;
	entry->text = (struct wattr_text_record){
		.record = { WATTR_RECORD_TEXT, sizeof(entry->text) + bytes },
		.uid = uid,
		.key_bytes = key_bytes,
		.value_bytes = value_bytes,
		.text_bytes = text_bytes,
	};
	return entry;
}

int wattr_text_describe(const struct wattr_text *request, u32 uid)
{
	u32 label_bytes = request->key_bytes + request->value_bytes;
	struct text_entry *entry;
	u64 label;

	if (!request->key_bytes || request->reserved)
		return -EINVAL;
	if (request->key_bytes > WATTR_MAX_KEY_BYTES ||
	    request->value_bytes > WATTR_MAX_VALUE_BYTES ||
	    request->text_bytes > WATTR_MAX_TEXT_BYTES)
		return -ENAMETOOLONG;
	entry = alloc_text(uid, request->key_bytes, request->value_bytes, request->text_bytes);
	if (!entry)
		return -ENOMEM;
	if (copy_from_user(entry->bytes, u64_to_user_ptr(request->bytes),
			   label_bytes + request->text_bytes)) {
		kfree(entry);
		return -EFAULT;
	}
	/* The key's length keeps "ab"="c" apart from "a"="bc", and from the shared text "abc". */
	label = siphash(entry->bytes, label_bytes, &hash_key) + request->key_bytes;
	entry->key = make_key(&texts, uid, label);
	if (request->text_bytes)
		return store_entry(&texts, uid, entry, NULL);
	remove_entry(entry->key);
	kfree(entry);
	return 0;
}

/* Equal texts of one owner get the same id, and so the same entry. */
static int store_shared_text(const struct wattr_tag_text *request, u32 uid, u64 *id)
{
	struct text_entry *entry = alloc_text(uid, 0, sizeof(*id), request->text_bytes);
	char *text;

	if (!entry)
		return -ENOMEM;
	text = entry->bytes + sizeof(*id);
	if (copy_from_user(text, u64_to_user_ptr(request->text), request->text_bytes)) {
		kfree(entry);
		return -EFAULT;
	}
	*id = make_key(&texts, uid, siphash(text, request->text_bytes, &hash_key));
	memcpy(entry->bytes, id, sizeof(*id));
	entry->key = *id;
	return store_entry(&texts, uid, entry, NULL);
}

int wattr_text_describe_tag(const struct wattr_tag_text *request, u32 uid)
{
	u64 key = make_key(&tag_texts, uid, request->tag), text_id;
	struct text_entry *entry;
	int err;

	if (!request->tag || request->reserved)
		return -EINVAL;
	if (request->text_bytes > WATTR_MAX_TEXT_BYTES)
		return -ENAMETOOLONG;
	if (!request->text_bytes) {
		remove_entry(key);
		return 0;
	}
	err = store_shared_text(request, uid, &text_id);
	if (err)
		return err;
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->key = key;
	entry->tag_text = (struct wattr_tag_text_record){
		.record = { WATTR_RECORD_TAG_TEXT, sizeof(entry->tag_text) },
		.uid = uid,
		.tag = request->tag,
		.text_id = text_id,
	};
	return store_entry(&tag_texts, uid, entry, NULL);
}

int wattr_text_reserve_tag(struct wattr_reservation *request, u32 uid)
{
	struct text_entry *entry;

	if (!request->tag)
		return -EINVAL;
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->key = make_key(&reservations, uid, request->tag);
	entry->header = (struct wattr_record){ WATTR_RECORD_SAVED_RESERVATION,
					       WATTR_SAVED_BYTES(entry->saved) };
	entry->saved = (struct wattr_saved_reservation){ *request, uid };
	return store_entry(&reservations, uid, entry, request->holder);
}

static size_t store_dump_bytes(const struct text_store *store, u32 uid)
{
	const struct text_owner *owner;

	if (uid == WATTR_UID_ANY)
		return store->record_bytes;
	owner = find_text_owner(store, uid);
	return owner ? owner->record_bytes : 0;
}

size_t wattr_texts_dump_bytes(const struct wattr_records *records)
{
	wattr_assert_locked();
	return store_dump_bytes(&texts, records->uid) + store_dump_bytes(&tag_texts, records->uid) +
	       (records->flags & WATTR_DUMP_STATE ? reservations.record_bytes : 0);
}

static void append_entry(struct wattr_records *records, const struct text_entry *entry)
{
	void *record = wattr_records_append(records, entry->record.type, entry->record.bytes);

	if (!record)
		return;
	if (entry->record.type == WATTR_RECORD_SAVED_RESERVATION) {
		memcpy(record + sizeof(entry->header), &entry->saved, sizeof(entry->saved));
		return;
	}
	if (entry->record.type == WATTR_RECORD_TAG_TEXT) {
		memcpy(record, &entry->tag_text, sizeof(entry->tag_text));
		return;
	}
	memcpy(record, &entry->text, sizeof(entry->text));
	memcpy(record + sizeof(entry->text), entry->bytes,
	       entry->record.bytes - sizeof(entry->text));
}

static void store_dump(struct text_store *store, struct wattr_records *records)
{
	struct wattr_link bookmark;
	u32 left;

	wattr_lock();
	wattr_walk_start(&bookmark, &store->entries);
	/* New entries go at the end, so counting covers the old ones and outruns a flood. */
	for (left = store->count; left; left--) {
		struct text_entry *entry;

		entry = wattr_walk_next(&bookmark, &store->entries, struct text_entry);
		if (!entry)
			break;
		if (wattr_records_show(records, entry->owner->uid))
			append_entry(records, entry);
		if (left % STEP_ENTRIES == 0)
			wattr_lock_break();
	}
	/* A walk that reached the end has taken it out already. */
	if (!left)
		list_del(&bookmark.node);
	wattr_unlock();
}

void wattr_texts_dump(struct wattr_records *records)
{
	store_dump(&texts, records);
	store_dump(&tag_texts, records);
	if (records->flags & WATTR_DUMP_STATE)
		store_dump(&reservations, records);
}

int wattr_texts_init(void)
{
	get_random_bytes(&hash_key, sizeof(hash_key));
	return 0;
}

static void store_clear(struct text_store *store)
{
	while (!list_empty(&store->entries)) {
		struct leftovers leftovers = {};

		drop_entry(list_first_entry(&store->entries, struct text_entry, link.node),
			   &leftovers);
		free_leftovers(&leftovers);
		cond_resched();
	}
}

/* Nobody else is left to use them. */
void wattr_texts_exit(void)
{
	store_clear(&texts);
	store_clear(&tag_texts);
	store_clear(&reservations);
}
