// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each budget is hashed by one look-up key: its tag, one of its labels, or the key of "each".
 * To find the budgets of a row, a search tries the look-up keys of the row and of each ancestor.
 */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "budget.h"

#define HEADS_BITS 12
/* These bound one search.  Administrators and the row's owner each have their own. */
#define MAX_WITH_KEY 32
#define MAX_CANDIDATES 64
#define KEY_CLASSES 256

#define KIND_FLAGS (WATTR_BUDGET_BY_LABEL | WATTR_BUDGET_EACH)
#define SET_ID_MASK ((1 << 24) - 1)

LIST_HEAD(wattr_budgets);

static struct hlist_head heads[1 << HEADS_BITS];
/* These and the lists change only with exclusive access. */
static u32 nr_by_tag, nr_of_users;
/* How many budgets' labels fall in each class, so that a search can skip most labels. */
static u32 nr_in_key_class[KEY_CLASSES];
static siphash_key_t seed;
static unsigned long used_at __read_mostly; /* jiffies */

/* All CPUs call this, so it seldom writes. */
static void note_use(void)
{
	if (jiffies - READ_ONCE(used_at) > HZ / 20)
		WRITE_ONCE(used_at, jiffies);
}

/* True if no budget has been set or debited for 200 ms or more. */
bool wattr_budgets_are_unused(void)
{
	return jiffies - READ_ONCE(used_at) > HZ / 4;
}

struct match {
	struct wattr_budget_entry *budget;
	const struct wattr_row *row; /* the row or ancestor by which it was found */
};

/* The search for the budgets over one row. */
struct search {
	const struct wattr_row *row;
	struct match *matches;
	u32 count;
	u32 candidates;	    /* budgets that it has looked at, */
	u32 max_candidates; /* and how many it may */
};

/* A user's budgets are apart from all others, so that they can slow only that user's searches. */
static struct hlist_head *head_of(u64 lookup_key, u32 setter_uid)
{
	return &heads[wattr_hash(lookup_key, setter_uid, seed.key[0] | 1, HEADS_BITS)];
}

static u32 setter_of(const struct wattr_budget_entry *budget)
{
	return wattr_budget_is_admin(budget) ? WATTR_UID_ANY : budget->uid;
}

static bool covers_uid(const struct wattr_budget_entry *budget, u32 uid)
{
	return budget->uid == uid || budget->uid == WATTR_UID_ANY;
}

static u32 hash_text(const char *text, u32 bytes)
{
	return (u32)siphash(text, bytes, &seed) ?: 1;
}

static u32 *count_in_class_of(const char *key, u32 key_bytes)
{
	return &nr_in_key_class[((u8)key[0] + 32 * key_bytes) % KEY_CLASSES];
}

static bool is_same_label(const struct wattr_label *a, const struct wattr_label *b)
{
	return a->key_bytes == b->key_bytes && a->value_bytes == b->value_bytes &&
	       !memcmp(a + 1, b + 1, a->key_bytes + a->value_bytes);
}

static bool is_last_label(const struct wattr_label *label, const struct wattr_labels *labels)
{
	return (const u8 *)label + wattr_label_bytes(label) == labels->data + labels->bytes;
}

/* Whether a label is the key of a budget with WATTR_BUDGET_EACH, and no condition. */
static bool is_each_key(const struct wattr_label *label, const struct wattr_labels *labels,
			u32 flags)
{
	return flags & WATTR_BUDGET_EACH && is_last_label(label, labels);
}

static bool includes_label(const struct wattr_labels *labels, u32 flags,
			   const struct wattr_label *wanted, bool is_key)
{
	const struct wattr_label *label;

	wattr_for_each_label(label, labels)
		if (is_same_label(label, wanted) && is_each_key(label, labels, flags) == is_key)
			return true;
	return false;
}

static bool includes_labels(const struct wattr_labels *all, const struct wattr_labels *some,
			    u32 flags)
{
	const struct wattr_label *label;

	wattr_for_each_label(label, some)
		if (!includes_label(all, flags, label, is_each_key(label, some, flags)))
			return false;
	return true;
}

/* Whether a request's labels and flags name a budget. */
bool wattr_budget_has_labels(const struct wattr_budget_entry *budget,
			     const struct wattr_labels *labels, u32 flags)
{
	if ((budget->config.flags ^ flags) & KIND_FLAGS)
		return false;
	if (!(flags & WATTR_BUDGET_BY_LABEL))
		return budget->labels->tag == labels->tag;
	return includes_labels(budget->labels, labels, flags) &&
	       includes_labels(labels, budget->labels, flags);
}

/* The label of one value, if the labels are that and the conditions of a budget for each. */
const struct wattr_label *wattr_budget_named_value(const struct wattr_budget_entry *budget,
						   const struct wattr_labels *labels)
{
	const struct wattr_label *label, *key = NULL, *value = NULL;

	if (!(budget->config.flags & WATTR_BUDGET_EACH))
		return NULL;
	wattr_for_each_label(label, budget->labels) {
		if (is_last_label(label, budget->labels))
			key = label;
		else if (!includes_label(labels, 0, label, false))
			return NULL;
	}
	wattr_for_each_label(label, labels) {
		if (includes_label(budget->labels, budget->config.flags, label, false))
			continue;
		if (value || label->key_bytes != key->key_bytes ||
		    memcmp(label + 1, key + 1, key->key_bytes))
			return NULL;
		value = label;
	}
	return value;
}

/* Lists the look-up keys by which a budget could be hashed.  Returns their number. */
static u32 list_keys(const struct wattr_budget_entry *budget, u64 keys[WATTR_MAX_DEPTH])
{
	const struct wattr_label *label;
	u32 count = 0;

	keys[0] = budget->labels->tag;
	if (!(budget->config.flags & WATTR_BUDGET_BY_LABEL))
		return 1;
	wattr_for_each_label(label, budget->labels)
		if (!(budget->config.flags & WATTR_BUDGET_EACH) ||
		    is_last_label(label, budget->labels))
			keys[count++] = hash_text(wattr_label_text(label),
						  label->key_bytes + label->value_bytes);
	return count;
}

/* The budget that setting this one, which is not linked, would replace. */
struct wattr_budget_entry *wattr_budget_find_twin(const struct wattr_budget_entry *fresh)
{
	struct wattr_budget_entry *budget;
	u64 keys[WATTR_MAX_DEPTH];
	u32 count = list_keys(fresh, keys);

	while (count--)
		hlist_for_each_entry(budget, head_of(keys[count], setter_of(fresh)), node)
			if (budget->lookup_key == keys[count] && budget->uid == fresh->uid &&
			    setter_of(budget) == setter_of(fresh) &&
			    wattr_budget_has_labels(budget, fresh->labels, fresh->config.flags))
				return budget;
	return NULL;
}

static u32 count_with_key(u64 lookup_key, u32 setter_uid)
{
	const struct wattr_budget_entry *budget;
	u32 count = 0;

	hlist_for_each_entry(budget, head_of(lookup_key, setter_uid), node)
		count += budget->lookup_key == lookup_key && setter_of(budget) == setter_uid;
	return count;
}

static void count_budget(const struct wattr_budget_entry *budget, int change)
{
	const struct wattr_label *label;

	if (budget->config.flags & WATTR_BUDGET_BY_LABEL)
		wattr_for_each_label(label, budget->labels)
			*count_in_class_of(wattr_label_text(label), label->key_bytes) += change;
	else
		nr_by_tag += change;
	if (!wattr_budget_is_admin(budget))
		nr_of_users += change;
	WRITE_ONCE(wattr_status->budgets, wattr_status->budgets + change);
	wattr_status_budgets_changed();
}

/* Hashes a new budget by the least used of its look-up keys. */
int wattr_budget_link(struct wattr_budget_entry *budget)
{
	u64 keys[WATTR_MAX_DEPTH];
	u32 count = list_keys(budget, keys), least = U32_MAX;
	const struct wattr_label *label;

	wattr_assert_locked();
	while (count--) {
		u32 others = count_with_key(keys[count], setter_of(budget));

		if (others < least) {
			least = others;
			budget->lookup_key = keys[count];
		}
	}
	/* On a tag there is only one for each uid. */
	if (least >= MAX_WITH_KEY && budget->config.flags & WATTR_BUDGET_BY_LABEL)
		return -EDQUOT;
	wattr_for_each_label(label, budget->labels) {
		if (is_each_key(label, budget->labels, budget->config.flags))
			break;
		budget->nr_conditions++;
		budget->condition_sum +=
			hash_text(wattr_label_text(label), label->key_bytes + label->value_bytes);
	}
	budget->id = ++wattr_last_birth;
	note_use();
	wattr_token_bucket_update(&budget->bucket);
	wattr_lock_exclusive();
	hlist_add_head(&budget->node, head_of(budget->lookup_key, setter_of(budget)));
	wattr_link_add(&budget->link, &wattr_budgets);
	count_budget(budget, 1);
	return 0;
}

void wattr_budget_unlink(struct wattr_budget_entry *budget)
{
	wattr_lock_exclusive();
	hlist_del_init(&budget->node);
	list_del(&budget->link.node);
	count_budget(budget, -1);
}

static bool row_has_key(const struct wattr_row *row, const struct wattr_label *label)
{
	return row->label->key_bytes == label->key_bytes &&
	       !memcmp(row->label->text, wattr_label_text(label), label->key_bytes);
}

static bool row_has_label(const struct wattr_row *row, const struct wattr_label *label)
{
	return row->label->key_bytes == label->key_bytes &&
	       row->label->value_bytes == label->value_bytes &&
	       !memcmp(row->label->text, wattr_label_text(label),
		       row->label->key_bytes + row->label->value_bytes);
}

static bool path_has_label(const struct wattr_row *row, const struct wattr_label *label)
{
	for (; row->tag; row = row->parent)
		if (row_has_label(row, label))
			return true;
	return false;
}

/* Whether a budget applies to a row.  It was found through at, which is the row or an ancestor. */
static bool budget_matches(const struct wattr_budget_entry *budget, const struct wattr_row *row,
			   const struct wattr_row *at)
{
	const struct wattr_label *label;

	if (!(budget->config.flags & WATTR_BUDGET_BY_LABEL))
		return budget->labels->tag == at->tag;
	wattr_for_each_label(label, budget->labels) {
		if (is_each_key(label, budget->labels, budget->config.flags))
			return row_has_key(at, label);
		if (!path_has_label(row, label))
			return false;
	}
	return true;
}

static void try_candidate(struct search *search, struct wattr_budget_entry *budget,
			  const struct wattr_row *at)
{
	u32 i;

	for (i = 0; i < search->count; i++)
		if (search->matches[i].budget == budget)
			return;
	if (search->candidates == search->max_candidates)
		return;
	search->candidates++;
	if (budget_matches(budget, search->row, at))
		search->matches[search->count++] = (struct match){ budget, at };
}

static __always_inline void search_key(struct search *search, u64 lookup_key, u32 setter_uid,
				       const struct wattr_row *at)
{
	struct wattr_budget_entry *budget;

	hlist_for_each_entry(budget, head_of(lookup_key, setter_uid), node)
		if (budget->lookup_key == lookup_key && setter_of(budget) == setter_uid &&
		    covers_uid(budget, at->uid))
			try_candidate(search, budget, at);
}

/* Two CPUs may do this at once, and then write the same. */
static void hash_label(struct wattr_row_label *label)
{
	WRITE_ONCE(label->key_hash, hash_text(label->text, label->key_bytes));
	/* Whoever sees this hash also sees that of the key. */
	smp_store_release(&label->hash,
			  hash_text(label->text, label->key_bytes + label->value_bytes));
}

static void search_path(struct search *search, u32 setter_uid, u32 max_candidates)
{
	const struct wattr_row *at;

	search->max_candidates = max_candidates;
	for (at = search->row; at->tag && search->candidates < max_candidates; at = at->parent) {
		struct wattr_row_label *label = at->label;

		if (nr_by_tag)
			search_key(search, at->tag, setter_uid, at);
		if (!label->key_bytes || !*count_in_class_of(label->text, label->key_bytes))
			continue;
		/* Pairs with the release in hash_label(). */
		if (unlikely(!smp_load_acquire(&label->hash)))
			hash_label(label);
		search_key(search, label->hash, setter_uid, at);
		search_key(search, label->key_hash, setter_uid, at);
	}
}

/* Under the core lock.  The result lasts until the next call. */
static struct search find_budgets(const struct wattr_row *row)
{
	static struct match matches[2 * MAX_CANDIDATES];
	struct search search = { row, matches };

	wattr_assert_locked();
	search_path(&search, WATTR_UID_ANY, MAX_CANDIDATES);
	if (nr_of_users)
		search_path(&search, row->uid, search.candidates + MAX_CANDIDATES);
	if (search.candidates > WATTR_FEW_BUDGETS)
		wattr_step_is_over = true;
	return search;
}

/* Whether a budget has the conditions of one with WATTR_BUDGET_EACH, and names a value too. */
static bool overrides(const struct wattr_budget_entry *named, const struct match *each)
{
	const struct wattr_budget_entry *budget = each->budget;

	return (named->config.flags & KIND_FLAGS) == WATTR_BUDGET_BY_LABEL &&
	       setter_of(named) == setter_of(budget) &&
	       !(named->config.flags & ~budget->config.flags & WATTR_BUDGET_DRY_RUN) &&
	       named->nr_conditions == budget->nr_conditions + 1 &&
	       named->condition_sum == budget->condition_sum + each->row->label->hash;
}

static bool is_overridden(const struct search *search, const struct match *each)
{
	u32 i;

	for (i = 0; i < search->count; i++)
		if (overrides(search->matches[i].budget, each))
			return true;
	return false;
}

/* Under the core lock: the token bucket for one value of a budget with WATTR_BUDGET_EACH. */
struct wattr_token_bucket *wattr_budget_bucket_of(struct wattr_budget_entry *budget,
						  struct wattr_row_label *label)
{
	struct wattr_value *value;

	if (unlikely(!label->hash))
		hash_label(label);
	value = wattr_value_get(&budget->values, &budget->bucket, label);
	return value ? &value->bucket : &budget->bucket;
}

/* Under the core lock.  NULL if another budget overrides it. */
static struct wattr_token_bucket *get_bucket(const struct search *search, const struct match *match)
{
	struct wattr_budget_entry *budget = match->budget;

	if (!(budget->config.flags & WATTR_BUDGET_EACH))
		return &budget->bucket;
	if (is_overridden(search, match))
		return NULL;
	return wattr_budget_bucket_of(budget, match->row->label);
}

/*
 * With shared access, finds the token buckets over a row, and returns their number.  It returns
 * -EAGAIN if one is tight or is yet to be made, and -E2BIG if there are too many.
 */
static int find_slack_buckets(const struct wattr_row *row,
			      struct wattr_token_bucket *buckets[WATTR_FEW_BUDGETS])
{
	struct match matches[WATTR_FEW_BUDGETS] __uninitialized;
	struct search search = { row, matches };
	int count = 0, i;

	search_path(&search, WATTR_UID_ANY, WATTR_FEW_BUDGETS);
	if (nr_of_users)
		search_path(&search, row->uid, WATTR_FEW_BUDGETS);
	if (search.candidates == WATTR_FEW_BUDGETS)
		return -E2BIG;

	for (i = 0; i < search.count; i++) {
		struct wattr_budget_entry *budget = matches[i].budget;
		struct wattr_token_bucket *bucket = &budget->bucket;

		if (budget->config.flags & WATTR_BUDGET_EACH) {
			struct wattr_value *value;

			if (search.count > 1 && is_overridden(&search, &matches[i]))
				continue;
			value = wattr_value_find(&budget->values, matches[i].row->label);
			if (!value)
				return -EAGAIN;
			bucket = &value->bucket;
		}
		if (!wattr_token_bucket_has_slack(bucket))
			return -EAGAIN;
		buckets[count++] = bucket;
	}
	return count;
}

static bool has_budget_on_tag(const struct wattr_row *row, u32 setter_uid)
{
	const struct wattr_budget_entry *budget;

	hlist_for_each_entry(budget, head_of(row->tag, setter_uid), node)
		if (budget->lookup_key == row->tag && covers_uid(budget, row->uid))
			return true;
	return false;
}

/* Whether a budget is set on this very tag. */
bool wattr_budget_is_on(const struct wattr_row *row)
{
	return wattr_status->budgets &&
	       (has_budget_on_tag(row, WATTR_UID_ANY) || has_budget_on_tag(row, row->uid));
}

void wattr_budgets_debit(const struct wattr_row *row, u32 worker, enum wattr_resource resource,
			 u64 amount)
{
	struct search search = find_budgets(row);
	u32 i;

	if (search.count)
		note_use();
	for (i = 0; i < search.count; i++) {
		struct wattr_token_bucket *bucket = get_bucket(&search, &search.matches[i]);

		if (bucket)
			wattr_token_bucket_debit(bucket, worker, resource, amount);
	}
}

static void flush_debit(struct wattr_debit *debit)
{
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		if (debit->amounts[resource])
			atomic64_add(debit->amounts[resource], &debit->bucket->unbooked[resource]);
}

void wattr_debits_flush(struct wattr_debits *debits)
{
	if (debits->count)
		note_use();
	while (debits->count)
		flush_debit(&debits->entries[--debits->count]);
}

/* The nearest of a row and its ancestors that some budget may name.  It has the same budgets. */
static const struct wattr_row *skip_unnamed_rows(const struct wattr_row *row)
{
	while (!nr_by_tag && row->tag &&
	       !(row->label->key_bytes &&
		 *count_in_class_of(row->label->text, row->label->key_bytes)))
		row = row->parent;
	return row;
}

/* As find_slack_buckets().  In one batch, many rows are queries of the same few tenants. */
static __always_inline int recall_slack_buckets(struct wattr_debits *debits,
						const struct wattr_row *row,
						struct wattr_token_bucket **buckets)
{
	u32 index;
	int count;

	row = skip_unnamed_rows(row);
	index = row->birth * GOLDEN_RATIO_64 >> (64 - WATTR_KNOWN_ROWS_BITS);
	if (debits->is_known & BIT_ULL(index) && debits->known[index].row == row) {
		*buckets = debits->known[index].bucket;
		return 1;
	}
	count = find_slack_buckets(row, buckets);
	if (count == 1) {
		debits->is_known |= BIT_ULL(index);
		debits->known[index].row = row;
		debits->known[index].bucket = *buckets;
	}
	return count;
}

bool wattr_budgets_try_debit(struct wattr_debits *debits, const struct wattr_row *row, u32 worker,
			     enum wattr_resource resource, u64 amount)
{
	struct wattr_token_bucket *buckets[WATTR_FEW_BUDGETS] __uninitialized;
	int count, i;

	/* Many long searches in one batch would keep the holder of the core lock waiting. */
	if (unlikely(debits->met_many))
		return false;
	count = recall_slack_buckets(debits, row, buckets);
	debits->met_many = count == -E2BIG;
	for (i = 0; i < count; i++) {
		struct wattr_debit *debit = &debits->entries[i];
		struct wattr_token_bucket *bucket = buckets[i];

		if (i == debits->count) {
			*debit = (struct wattr_debit){ bucket };
			debits->count++;
		} else if (debit->bucket != bucket) {
			flush_debit(debit);
			*debit = (struct wattr_debit){ bucket };
		}
		if (resource == WATTR_RESOURCE_CPU_NS &&
		    atomic64_read(&bucket->unbooked[resource]) + debit->amounts[resource] + amount >
			    READ_ONCE(bucket->max_unbooked_cpu_ns))
			return false;
	}
	for (i = 0; i < count; i++) {
		debits->entries[i].amounts[resource] += amount;
		if (worker && !READ_ONCE(buckets[i]->was_paced))
			WRITE_ONCE(buckets[i]->was_paced, true);
	}
	return count >= 0;
}

bool wattr_budgets_try_ask(const struct wattr_row *row, struct wattr_decision *decision)
{
	struct wattr_token_bucket *buckets[WATTR_FEW_BUDGETS] __uninitialized;
	int count = find_slack_buckets(row, buckets), i;

	if (count < 0)
		return false;
	*decision = (struct wattr_decision){ .lease = { U64_MAX, U64_MAX } };
	for (i = 0; i < count; i++) {
		decision->set_id = WATTR_COVER_SLACK;
		if (!READ_ONCE(buckets[i]->was_paced))
			WRITE_ONCE(buckets[i]->was_paced, true);
	}
	return true;
}

static u32 set_id_of(const struct match *match)
{
	bool is_each = match->budget->config.flags & WATTR_BUDGET_EACH;

	return siphash_2u64(match->budget->id, is_each ? match->row->label->hash : 0, &seed);
}

/* The thread has slept for slept_ns since the decision that it passes in, which may be zeros. */
void wattr_budgets_ask(const struct wattr_row *row, const struct wattr_question *question,
		       u64 slept_ns, struct wattr_decision *decision)
{
	struct wattr_token_bucket *refuser = NULL, *sum;
	struct search search = find_budgets(row);
	u64 slept_for_id = decision->budget_id;
	bool is_tight = false;
	int resource;
	u32 i;

	*decision = (struct wattr_decision){ .lease = { U64_MAX, U64_MAX } };
	for (i = 0; i < search.count; i++) {
		const struct match *match = &search.matches[i];
		struct wattr_token_bucket *bucket = get_bucket(&search, match);
		struct wattr_answer answer;

		if (!bucket)
			continue;
		answer = wattr_token_bucket_ask(bucket, question);
		if (match->budget->id == slept_for_id)
			wattr_for_each_sum(sum, bucket)
				sum->usage.delay_ns += slept_ns;
		/* The debt may have ended just after the refusal, which must still be counted. */
		if (!(match->budget->config.flags & WATTR_BUDGET_DRY_RUN) &&
		    (!refuser || answer.delay_ns > decision->delay_ns))
			refuser = bucket;
		if (answer.delay_ns > decision->delay_ns) {
			decision->delay_ns = answer.delay_ns;
			decision->budget_id = match->budget->id;
			decision->setter_uid = setter_of(match->budget);
		}
		for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
			decision->lease[resource] =
				min(decision->lease[resource], answer.lease[resource]);
		if (bucket->state == WATTR_BUCKET_TIGHT) {
			decision->set_id += set_id_of(match);
			is_tight = true;
		}
	}
	if (question->is_refusal)
		wattr_for_each_sum(sum, refuser)
			sum->usage.refusals++;
	if (is_tight)
		decision->set_id = max(decision->set_id & SET_ID_MASK, WATTR_COVER_SLACK + 1U);
	else if (search.count)
		decision->set_id = WATTR_COVER_SLACK;
}

int wattr_budgets_init(void)
{
	get_random_bytes(&seed, sizeof(seed));
	return 0;
}
