// SPDX-License-Identifier: GPL-2.0-only
/*
 * The slow calls that are kept.  Each is a finished record, so it outlives the rows that it names.
 *
 * They hang in a tree of groups: the owner, then each label of the call's tag, and last a group
 * for that tag's own calls.  To make room, go down from the top, always into the group with the
 * most calls, and drop the call there that is worth least.  So a flood pushes out only itself.
 */
#include <linux/jiffies.h>
#include <linux/rbtree.h>
#include <linux/slab.h>

#include "rows.h"

#define MAX_CALLS 2048
#define BUCKET_BITS 11
#define STEP_CALLS 32

/* A call is worth its duration for so long.  After that it goes before all newer ones. */
#define FRESH_JIFFIES (300 * HZ)
#define FRESH BIT_ULL(63)
#define AGED_FOR_EACH_CALL 4

/* A call or a group, among the members of the group above. */
struct member {
	struct rb_node node;
	struct group *group;
	u32 calls;
	u64 worth; /* of the call that would go first */
};

struct group {
	struct member member;
	struct rb_root_cached members; /* the one to take from is first */
	struct hlist_node node;
	u64 key;
};

struct call {
	struct member member;
	struct wattr_link link; /* in order of birth */
	struct list_head fresh;
	unsigned long added_at; /* jiffies */
	u64 data[];		/* its record */
};

static struct group top;
static struct hlist_head buckets[1 << BUCKET_BITS];
static LIST_HEAD(all_calls);
static LIST_HEAD(fresh_calls);
static size_t record_bytes;
static struct wattr_pool pool;

static struct wattr_slow_call_record *record_of(struct call *call)
{
	return (void *)call->data;
}

static const struct wattr_call_party *own_party(const struct wattr_slow_call_record *record)
{
	return (const void *)(record + 1);
}

static struct member *first_member(const struct group *group)
{
	return rb_entry_safe(rb_first_cached(&group->members), struct member, node);
}

static void insert_member(struct member *member)
{
	struct rb_root_cached *members = &member->group->members;
	struct rb_node **link = &members->rb_root.rb_node, *parent = NULL;
	bool is_first = true;

	while (*link) {
		const struct member *other = rb_entry(*link, struct member, node);
		bool goes_sooner = member->calls > other->calls ||
				   (member->calls == other->calls && member->worth < other->worth);

		parent = *link;
		link = goes_sooner ? &parent->rb_left : &parent->rb_right;
		is_first &= goes_sooner;
	}
	rb_link_node(&member->node, parent, link);
	rb_insert_color_cached(&member->node, members, is_first);
}

/* Adds to the count of a member and of the groups above, and sorts each again. */
static void update_members(struct member *member, int change)
{
	struct group *group, *below = NULL;

	for (; (group = member->group); below = group, member = &group->member) {
		if (member->calls)
			rb_erase_cached(&member->node, &group->members);
		member->calls += change;
		if (member->calls) {
			insert_member(member);
		} else if (below) {
			hlist_del(&below->node);
			wattr_pool_give(&pool, below);
		}
		if (first_member(group))
			group->member.worth = first_member(group)->worth;
	}
	top.member.calls += change;
}

/* A new group has no calls yet, and must get one at once.  The pool must not be empty. */
static struct group *get_group(struct group *above, u64 key)
{
	struct hlist_head *bucket =
		&buckets[wattr_hash(key, (unsigned long)above, wattr_tree_seed, BUCKET_BITS)];
	struct group *group;

	hlist_for_each_entry(group, bucket, node)
		if (group->member.group == above && group->key == key)
			return group;
	group = wattr_pool_take(&pool);
	*group = (struct group){ .member.group = above, .key = key };
	hlist_add_head(&group->node, bucket);
	return group;
}

static struct group *get_groups(const struct wattr_call_party *party)
{
	const void *label = party + 1, *end = label + party->label_bytes;
	struct group *group = get_group(&top, party->uid);

	if (party->root)
		group = get_group(group, party->root);
	for (; label < end; label += wattr_label_bytes(label))
		group = get_group(group, ((const struct wattr_label *)label)->tag);
	return get_group(group, 0);
}

static void age_calls(void)
{
	int i;

	for (i = 0; i < AGED_FOR_EACH_CALL && !list_empty(&fresh_calls); i++) {
		struct call *call = list_first_entry(&fresh_calls, struct call, fresh);

		if (time_before(jiffies, call->added_at + FRESH_JIFFIES))
			break;
		list_del_init(&call->fresh);
		call->member.worth = record_of(call)->birth;
		update_members(&call->member, 0);
	}
}

static void add_call(struct call *call)
{
	struct wattr_slow_call_record *record = record_of(call);

	record->birth = ++wattr_last_birth;
	call->member = (struct member){ .group = get_groups(own_party(record)),
					.worth = FRESH | record->call.duration_ns };
	call->added_at = jiffies;
	wattr_link_add(&call->link, &all_calls);
	list_add_tail(&call->fresh, &fresh_calls);
	record_bytes += record->record.bytes;
	update_members(&call->member, 1);
}

/* Returns the call, which the caller must kfree(). */
static struct call *drop_call(void)
{
	struct member *member = &top.member;
	struct group *group;
	struct call *call;

	/* Only a tag's own group has the key 0 below the owners, and only it holds calls. */
	do {
		group = container_of(member, struct group, member);
		member = first_member(group);
	} while (group->key || group == &top || group->member.group == &top);

	call = container_of(member, struct call, member);
	update_members(member, -1);
	list_del(&call->link.node);
	list_del(&call->fresh);
	record_bytes -= record_of(call)->record.bytes;
	return call;
}

/* Counts a slow call, and keeps a copy of its record if that is worth the room. */
void wattr_slow_call_add(const struct wattr_slow_call_record *record)
{
	struct call *call =
		kmalloc(sizeof(*call) + record->record.bytes, GFP_KERNEL | __GFP_NOWARN);
	struct wattr_root *root;

	if (call)
		memcpy(call->data, record, record->record.bytes);
	wattr_lock();
	wattr_for_each_root(root, wattr_tree_get_root(&wattr_tags, own_party(record)->uid))
		root->slow_calls++;
	if (call && pool.nr_ready >= WATTR_MAX_DEPTH + 2) {
		age_calls();
		add_call(call);
		call = top.member.calls > MAX_CALLS ? drop_call() : NULL;
	}
	wattr_unlock();
	kfree(call);
}

size_t wattr_slow_calls_dump_bytes(void)
{
	return sizeof(struct wattr_slow_calls_record) + record_bytes;
}

static u32 party_bytes(const struct wattr_call_party *party)
{
	return sizeof(*party) + party->label_bytes + WATTR_ALIGN(party->cgroup_bytes);
}

/*
 * The culprits of other owners become one sum for each kind of cause, since a time for each
 * would show how busy it is.  So the copy is never longer than the record.
 */
static void copy_visible_parties(const struct wattr_records *records,
				 const struct wattr_slow_call_record *record,
				 struct wattr_slow_call_record *copy)
{
	const struct wattr_call_party *party = own_party(record);
	struct wattr_call_party *hidden[WATTR_WOKEN_HIDDEN_HOLDER + 1] = {};
	void *end = copy + 1;
	u32 i;

	*copy = *record;
	for (i = 0; i < record->nr_parties; i++, party = (void *)party + party_bytes(party)) {
		enum wattr_cause cause = wattr_cause_hidden(party->cause);

		if (party->uid == WATTR_UID_ANY || wattr_records_show(records, party->uid)) {
			end = memcpy(end, party, party_bytes(party)) + party_bytes(party);
		} else if (hidden[cause]) {
			hidden[cause]->ns += party->ns;
			copy->nr_parties--;
		} else {
			hidden[cause] = end;
			*hidden[cause] = (struct wattr_call_party){
				.ns = party->ns,
				.uid = WATTR_UID_ANY,
				.cause = cause,
			};
			end += sizeof(*party);
		}
	}
	copy->record.bytes = end - (void *)copy;
}

static void dump_call(struct wattr_records *records, const struct wattr_slow_call_record *record)
{
	struct wattr_slow_call_record *copy =
		wattr_records_append(records, WATTR_RECORD_SLOW_CALL, record->record.bytes);

	if (!copy)
		return;
	copy_visible_parties(records, record, copy);
	records->bytes -= record->record.bytes - copy->record.bytes;
}

/* The root is that of the reader's tags, or NULL.  It drops the lock now and then. */
void wattr_slow_calls_dump(struct wattr_records *records, const struct wattr_root *root)
{
	struct wattr_slow_calls_record *summary =
		wattr_records_append(records, WATTR_RECORD_SLOW_CALLS, sizeof(*summary));
	struct wattr_link bookmark;
	struct call *call;
	u32 count = 0;

	if (!summary)
		return;
	summary->count = root ? root->slow_calls : 0;
	summary->last_birth = wattr_last_birth;
	summary->slow_call_ns = READ_ONCE(wattr_status->slow_call_ns);

	wattr_walk_start(&bookmark, &all_calls);
	while ((call = wattr_walk_next(&bookmark, &all_calls, struct call))) {
		const struct wattr_slow_call_record *record = record_of(call);

		if (record->birth > summary->last_birth) {
			list_del(&bookmark.node);
			break;
		}
		if (wattr_records_show(records, own_party(record)->uid))
			dump_call(records, record);
		if (++count % STEP_CALLS == 0)
			wattr_lock_break();
	}
}

int wattr_slow_calls_init(void)
{
	return wattr_pool_init(&pool, "wattr_slow_group", sizeof(struct group));
}

void wattr_slow_calls_exit(void)
{
	while (top.member.calls) {
		struct call *call;

		wattr_lock();
		call = drop_call();
		wattr_unlock();
		kfree(call);
	}
}
