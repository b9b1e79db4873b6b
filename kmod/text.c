// SPDX-License-Identifier: GPL-2.0-only
/*
 * Texts live apart from rows: one label may be in many rows, and its text should outlast
 * their eviction.  All state is under the core lock.  Memory is allocated before the lock
 * is taken, and freed after it is dropped.
 */
#include <linux/hashtable.h>
#include <linux/log2.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "lock.h"
#include "text.h"
#include "walk.h"

#define MAX_OWNER_TEXTS 8192
#define MAX_TEXTS 32768
/* Texts in one step of a dump. */
#define STEP_TEXTS 32
/* An owner's size class is the number of bits in its count of texts. */
#define NR_SIZE_CLASSES (const_ilog2(MAX_OWNER_TEXTS) + 2)

struct text_owner {
	struct hlist_node node;
	struct hlist_node in_class;
	struct list_head texts; /* the one that was described longest ago is first */
	size_t record_bytes;
	u32 count;
	u32 uid;
};

struct text {
	struct hlist_node node;
	struct list_head in_owner;
	struct wattr_link link;
	struct text_owner *owner;
	u64 hash;			 /* of the uid, the key and the value */
	struct wattr_text_record record; /* as a dump shows it, with the bytes that follow */
	char bytes[];
};

/* What one request allocates or unlinks, and frees in the end unless it was put to use. */
struct leftovers {
	struct text *fresh;
	struct text_owner *fresh_owner;
	struct text *dropped;
	struct text_owner *dropped_owner;
};

static DEFINE_HASHTABLE(texts_by_label, 13);
static DEFINE_HASHTABLE(owners_by_uid, 10);
static struct hlist_head size_classes[NR_SIZE_CLASSES];
/* For dumps.  A text that is described again keeps its place, so no dump has it twice. */
static LIST_HEAD(all_texts);
static u32 nr_texts;
static size_t all_record_bytes;
/* Secret, so that nobody can choose labels that share a bucket. */
static siphash_key_t hash_key;

static struct text_owner *find_text_owner(u32 uid)
{
	struct text_owner *owner;

	hash_for_each_possible(owners_by_uid, owner, node, uid)
		if (owner->uid == uid)
			return owner;
	return NULL;
}

static bool labels_are_equal(const struct text *a, const struct text *b)
{
	return a->hash == b->hash && a->record.uid == b->record.uid &&
	       a->record.key_bytes == b->record.key_bytes &&
	       a->record.value_bytes == b->record.value_bytes &&
	       !memcmp(a->bytes, b->bytes, a->record.key_bytes + a->record.value_bytes);
}

static struct text *find_text_like(const struct text *like)
{
	struct text *text;

	hash_for_each_possible(texts_by_label, text, node, like->hash)
		if (labels_are_equal(text, like))
			return text;
	return NULL;
}

/* Counts a text in, with a change of 1, or out, with -1. */
static void count_text(const struct text *text, int change)
{
	struct text_owner *owner = text->owner;
	ssize_t bytes = change * (ssize_t)text->record.record.bytes;

	nr_texts += change;
	all_record_bytes += bytes;
	owner->count += change;
	owner->record_bytes += bytes;
	hlist_del_init(&owner->in_class);
	hlist_add_head(&owner->in_class, &size_classes[fls(owner->count)]);
}

/* It goes before the given place in the list of all texts. */
static void link_text(struct text *text, struct text_owner *owner, struct list_head *place)
{
	text->owner = owner;
	hash_add(texts_by_label, &text->node, text->hash);
	list_add_tail(&text->in_owner, &owner->texts);
	wattr_link_add(&text->link, place);
	count_text(text, 1);
}

/* An owner goes with its last text. */
static void drop_text(struct text *text, struct leftovers *leftovers)
{
	struct text_owner *owner = text->owner;

	hash_del(&text->node);
	list_del(&text->in_owner);
	list_del(&text->link.node);
	count_text(text, -1);
	leftovers->dropped = text;
	if (owner->count)
		return;
	hash_del(&owner->node);
	hlist_del(&owner->in_class);
	leftovers->dropped_owner = owner;
}

/*
 * Who must give up a text now that the newcomer has added one, or NULL.  On a full host
 * that is the newcomer too, unless another owner is in a larger size class.
 */
static struct text_owner *owner_over_limit(struct text_owner *newcomer)
{
	int class;

	if (newcomer->count > MAX_OWNER_TEXTS)
		return newcomer;
	if (nr_texts <= MAX_TEXTS)
		return NULL;
	for (class = NR_SIZE_CLASSES - 1; class > fls(newcomer->count); class --)
		if (!hlist_empty(&size_classes[class]))
			return hlist_entry(size_classes[class].first, struct text_owner, in_class);
	return newcomer;
}

static void store_fresh_text(struct leftovers *leftovers)
{
	struct text *fresh = leftovers->fresh, *old = find_text_like(fresh);
	struct text_owner *owner = find_text_owner(fresh->record.uid);

	wattr_assert_locked();
	if (fresh->record.text_bytes) {
		if (!owner) {
			swap(owner, leftovers->fresh_owner);
			owner->uid = fresh->record.uid;
			INIT_LIST_HEAD(&owner->texts);
			hash_add(owners_by_uid, &owner->node, owner->uid);
		}
		link_text(fresh, owner, old ? &old->link.node : &all_texts);
		leftovers->fresh = NULL;
		if (!old) {
			owner = owner_over_limit(owner);
			if (owner)
				old = list_first_entry(&owner->texts, struct text, in_owner);
		}
	}
	if (old)
		drop_text(old, leftovers);
}

static void free_leftovers(const struct leftovers *leftovers)
{
	kfree(leftovers->fresh);
	kfree(leftovers->fresh_owner);
	kfree(leftovers->dropped);
	kfree(leftovers->dropped_owner);
}

/* Returns a text that is not linked, or an error pointer. */
static struct text *copy_text_from_user(const struct wattr_text *request, u32 uid)
{
	u32 label_bytes = request->key_bytes + request->value_bytes;
	u32 bytes = label_bytes + request->text_bytes;
	struct text *text;

	if (!request->key_bytes || request->reserved)
		return ERR_PTR(-EINVAL);
	if (request->key_bytes > WATTR_MAX_KEY_BYTES ||
	    request->value_bytes > WATTR_MAX_VALUE_BYTES ||
	    request->text_bytes > WATTR_MAX_TEXT_BYTES)
		return ERR_PTR(-ENAMETOOLONG);
	text = kzalloc(struct_size(text, bytes, WATTR_ALIGN(bytes)), GFP_KERNEL);
	if (!text)
		return ERR_PTR(-ENOMEM);
	if (copy_from_user(text->bytes, u64_to_user_ptr(request->bytes), bytes)) {
		kfree(text);
		return ERR_PTR(-EFAULT);
	}
	text->record = (struct wattr_text_record){
		.record = { WATTR_RECORD_TEXT, sizeof(text->record) + WATTR_ALIGN(bytes) },
		.uid = uid,
		.key_bytes = request->key_bytes,
		.value_bytes = request->value_bytes,
		.text_bytes = request->text_bytes,
	};
	text->hash = siphash_2u64(siphash(text->bytes, label_bytes, &hash_key), uid, &hash_key);
	return text;
}

int wattr_text_describe(const struct wattr_text *request, u32 uid)
{
	struct leftovers leftovers = { .fresh = copy_text_from_user(request, uid) };
	int err = -ENOMEM;

	if (IS_ERR(leftovers.fresh))
		return PTR_ERR(leftovers.fresh);
	leftovers.fresh_owner = kzalloc(sizeof(struct text_owner), GFP_KERNEL);
	if (leftovers.fresh_owner) {
		wattr_lock();
		store_fresh_text(&leftovers);
		wattr_unlock();
		err = 0;
	}
	free_leftovers(&leftovers);
	return err;
}

size_t wattr_texts_dump_bytes(const struct wattr_records *records)
{
	const struct text_owner *owner;

	wattr_assert_locked();
	if (records->uid == WATTR_UID_ANY)
		return all_record_bytes;
	owner = find_text_owner(records->uid);
	return owner ? owner->record_bytes : 0;
}

static void append_text_record(struct wattr_records *records, const struct text *text)
{
	u32 bytes = text->record.record.bytes;
	struct wattr_text_record *record = wattr_records_append(records, WATTR_RECORD_TEXT, bytes);

	if (!record)
		return;
	*record = text->record;
	memcpy(record + 1, text->bytes, bytes - sizeof(*record));
}

void wattr_texts_dump(struct wattr_records *records)
{
	struct wattr_link bookmark;
	u32 left;

	wattr_lock();
	wattr_walk_start(&bookmark, &all_texts);
	/* New texts go at the end, so counting covers the old ones and outruns a flood. */
	for (left = nr_texts; left; left--) {
		struct text *text = wattr_walk_next(&bookmark, &all_texts, struct text);

		if (!text)
			break;
		if (wattr_records_show(records, text->record.uid))
			append_text_record(records, text);
		if (left % STEP_TEXTS == 0)
			wattr_lock_break();
	}
	/* A walk that reached the end has taken it out already. */
	if (!left)
		list_del(&bookmark.node);
	wattr_unlock();
}

int wattr_texts_init(void)
{
	get_random_bytes(&hash_key, sizeof(hash_key));
	return 0;
}

/* Nobody else is left to use them. */
void wattr_texts_exit(void)
{
	while (!list_empty(&all_texts)) {
		struct leftovers leftovers = {};

		drop_text(list_first_entry(&all_texts, struct text, link.node), &leftovers);
		free_leftovers(&leftovers);
		cond_resched();
	}
}
