// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "budget.h"
#include "collect.h"
#include "ledger.h"
#include "owner.h"
#include "pace.h"
#include "path.h"
#include "status.h"
#include "tree.h"

#define BUCKET_BITS 10
#define TICK_MS 20
#define DEFAULT_BURST_NS (100 * NSEC_PER_MSEC)
#define MAX_AMOUNT_SECONDS (24 * 3600)
/* A lease is never so short that a worker spends its budget on asking. */
#define MIN_LEASE_NS (500 * NSEC_PER_USEC)
/* Workers beyond these run up common debt. */
#define MAX_DEBTORS 1024

struct limit {
	u64 rate; /* 0 is none */
	u64 used;
	struct wattr_ledger ledger;
};

struct budget {
	struct hlist_node node;
	struct list_head all;
	struct wattr_labels *labels;
	struct wattr_owner *owner;
	struct limit limits[WATTR_NR_RESOURCES];
	u64 id;
	u64 delay_ns;
	u64 paces;
	u32 uid;
	u32 flags;
};

static struct hlist_head buckets[1 << BUCKET_BITS];
static u64 seed;
static LIST_HEAD(all_budgets);
static u64 last_id;

static struct hlist_head *bucket_of(u64 tag)
{
	return &buckets[wattr_hash(tag, 0, seed, BUCKET_BITS)];
}

static bool covers(const struct budget *budget, u32 uid, u64 tag)
{
	return budget->labels->tag == tag && (budget->uid == uid || budget->uid == WATTR_UID_ANY);
}

/* The next budget on a row or on its ancestors, or the first after NULL.  Moves *row up. */
static struct budget *next_over(const struct wattr_row **row, struct budget *budget)
{
	for (; (*row)->tag; *row = (*row)->parent, budget = NULL) {
		struct hlist_node *node =
			budget ? budget->node.next : bucket_of((*row)->tag)->first;

		budget = hlist_entry_safe(node, struct budget, node);
		hlist_for_each_entry_from(budget, node)
			if (covers(budget, (*row)->uid, (*row)->tag))
				return budget;
	}
	return NULL;
}

static u64 amount_to_ns(const struct limit *limit, u64 amount)
{
	if (amount / limit->rate >= MAX_AMOUNT_SECONDS)
		return MAX_AMOUNT_SECONDS * NSEC_PER_SEC;
	return mul_u64_u64_div_u64(amount, NSEC_PER_SEC, limit->rate);
}

/* The result fits, since a burst is at most WATTR_MAX_RATE and debt at most 10 s more. */
static u64 ns_to_amount(const struct limit *limit, u64 ns)
{
	return mul_u64_u64_div_u64(ns, limit->rate, NSEC_PER_SEC);
}

bool wattr_budgets_name(const struct wattr_row *row)
{
	struct budget *budget;

	hlist_for_each_entry(budget, bucket_of(row->tag), node)
		if (covers(budget, row->uid, row->tag))
			return true;
	return false;
}

static void debit(struct limit *limit, u16 worker, u64 amount)
{
	limit->used = size_add(limit->used, amount);
	if (!limit->rate || !amount)
		return;
	wattr_ledger_advance(&limit->ledger, ktime_get_ns());
	wattr_ledger_debit(&limit->ledger, worker, amount_to_ns(limit, amount));
}

void wattr_budgets_debit(const struct wattr_row *row, const struct wattr_slot *slot)
{
	u16 worker = slot->key.who.worker;
	struct budget *budget;

	for (budget = next_over(&row, NULL); budget; budget = next_over(&row, budget)) {
		debit(&budget->limits[WATTR_RESOURCE_CPU_NS], worker, slot->count[WATTR_CPU_NS]);
		debit(&budget->limits[WATTR_RESOURCE_UNITS], worker, slot->count[WATTR_UNITS]);
	}
}

static void make_room_for_debtor(struct wattr_ledger *ledger)
{
	u32 capacity = max(2 * ledger->capacity, 8U);
	struct wattr_debtor *debtors;

	if (ledger->count < ledger->capacity || capacity > MAX_DEBTORS)
		return;
	debtors = krealloc_array(ledger->debtors, capacity, sizeof(*debtors),
				 GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (debtors) {
		ledger->debtors = debtors;
		ledger->capacity = capacity;
	}
}

static void ask(struct budget *budget, int resource, const struct wattr_question *question,
		struct wattr_verdict *verdict)
{
	struct limit *limit = &budget->limits[resource];
	u64 grace = resource == WATTR_RESOURCE_CPU_NS ? question->asking_cpu_ns : 0;
	s64 delay_ns;

	make_room_for_debtor(&limit->ledger);
	wattr_ledger_advance(&limit->ledger, ktime_get_ns());
	delay_ns = wattr_ledger_ask(&limit->ledger, question->worker, amount_to_ns(limit, grace));

	if (delay_ns > 0 && budget->flags & WATTR_BUDGET_DRY_RUN) {
		budget->delay_ns += delay_ns;
		wattr_ledger_forgive(&limit->ledger, question->worker);
	} else if (delay_ns > (s64)verdict->delay_ns) {
		verdict->delay_ns = delay_ns;
		verdict->ruling = budget->id;
	}
	verdict->lease[resource] = min(verdict->lease[resource],
				       ns_to_amount(limit, max_t(s64, -delay_ns, MIN_LEASE_NS)));
}

void wattr_budgets_ask(const struct wattr_row *row, const struct wattr_question *question,
		       struct wattr_verdict *verdict)
{
	struct budget *budget;
	int resource;

	*verdict = (struct wattr_verdict){ .lease = { U64_MAX, U64_MAX } };
	for (budget = next_over(&row, NULL); budget; budget = next_over(&row, budget)) {
		budget->paces++;
		if (budget->id == question->ruling)
			budget->delay_ns += question->slept_ns;
		for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
			if (budget->limits[resource].rate)
				ask(budget, resource, question, verdict);
	}
	verdict->lease[WATTR_RESOURCE_CPU_NS] =
		max_t(u64, verdict->lease[WATTR_RESOURCE_CPU_NS], MIN_LEASE_NS);
}

void wattr_budgets_forget(u16 worker)
{
	struct budget *budget;
	int resource;

	wattr_tree_lock();
	list_for_each_entry(budget, &all_budgets, all)
		for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
			wattr_ledger_forget(&budget->limits[resource].ledger, worker);
	wattr_tree_unlock();
}

/* Brings in what threads spend without pacing. */
static void tick(struct work_struct *work)
{
	wattr_collect(WATTR_READER_GAP_NS);
	if (READ_ONCE(wattr_status->budgets))
		queue_delayed_work(system_unbound_wq, to_delayed_work(work),
				   msecs_to_jiffies(TICK_MS));
}

static DECLARE_DELAYED_WORK(tick_work, tick);

/* A higher rate repays old debt faster, but a lower one must not turn it into a long stall. */
static void set_limit(struct limit *limit, u64 rate, u64 burst)
{
	struct wattr_ledger *ledger = &limit->ledger;
	u32 i;

	wattr_ledger_advance(ledger, ktime_get_ns());
	if (rate > limit->rate) {
		ledger->common_ns = mul_u64_u64_div_u64(ledger->common_ns, limit->rate, rate);
		for (i = 0; i < ledger->count; i++)
			ledger->debtors[i].debt_ns =
				mul_u64_u64_div_u64(ledger->debtors[i].debt_ns, limit->rate, rate);
	}
	limit->rate = rate;
	ledger->burst_ns = rate && burst ? amount_to_ns(limit, burst) : DEFAULT_BURST_NS;
	wattr_ledger_debit(ledger, 0, 0);
}

static void free_budget(struct budget *budget)
{
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		kfree(budget->limits[resource].ledger.debtors);
	wattr_owner_uncharge(budget->owner, WATTR_HOLDS_BUDGET);
	kfree(budget->labels);
	kfree(budget);
}

/* Takes over *labels if it makes a new budget. */
static struct budget *find_or_add(struct wattr_labels **labels, u32 uid, u32 admin)
{
	struct wattr_owner *owner;
	struct budget *budget;

	hlist_for_each_entry(budget, bucket_of((*labels)->tag), node)
		if (budget->labels->tag == (*labels)->tag && budget->uid == uid &&
		    (budget->flags & WATTR_BUDGET_ADMIN) == admin)
			return budget;

	owner = wattr_owner_charge(wattr_current_uid(), WATTR_HOLDS_BUDGET);
	if (IS_ERR(owner))
		return ERR_CAST(owner);
	budget = kzalloc(sizeof(*budget), GFP_KERNEL);
	if (!budget) {
		wattr_owner_uncharge(owner, WATTR_HOLDS_BUDGET);
		return ERR_PTR(-ENOMEM);
	}
	budget->id = ++last_id;
	budget->uid = uid;
	budget->owner = owner;
	swap(budget->labels, *labels);
	hlist_add_head(&budget->node, bucket_of(budget->labels->tag));
	list_add_tail(&budget->all, &all_budgets);
	WRITE_ONCE(wattr_status->budgets, wattr_status->budgets + 1);
	return budget;
}

/* Whose threads a request is about.  Returns WATTR_BUDGET_ADMIN, 0 or an error. */
static int check_access(const struct wattr_budget *request, u32 *uid)
{
	*uid = request->uid;
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN))
		return WATTR_BUDGET_ADMIN;
	*uid = wattr_current_uid();
	return request->uid == *uid || request->uid == WATTR_UID_ANY ? 0 : -EPERM;
}

static bool terms_are_valid(const struct wattr_budget *request)
{
	u64 any_rate = 0;
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		if (max(request->rate[resource], request->burst[resource]) > WATTR_MAX_RATE)
			return false;
		any_rate |= request->rate[resource];
	}
	return any_rate && !(request->flags & ~WATTR_BUDGET_DRY_RUN);
}

int wattr_budget_set(const struct wattr_budget *request)
{
	struct wattr_labels *labels;
	struct budget *budget;
	int resource, admin;
	u32 uid;

	admin = terms_are_valid(request) ? check_access(request, &uid) : -EINVAL;
	if (admin < 0)
		return admin;
	labels = wattr_labels_copy(&request->path);
	if (IS_ERR(labels))
		return PTR_ERR(labels);

	/* The tables may hold hours of work from before the budget. */
	wattr_collect(WATTR_FLOOD_GAP_NS);
	wattr_tree_lock();
	budget = labels->tag ? find_or_add(&labels, uid, admin) : ERR_PTR(-EINVAL);
	if (!IS_ERR(budget)) {
		budget->flags = request->flags | admin;
		for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
			set_limit(&budget->limits[resource], request->rate[resource],
				  request->burst[resource]);
		queue_delayed_work(system_unbound_wq, &tick_work, msecs_to_jiffies(TICK_MS));
		wattr_pace_wake_all();
	}
	wattr_tree_unlock();
	kfree(labels);
	return PTR_ERR_OR_ZERO(budget);
}

/* Tag 0 and WATTR_UID_ANY match all. */
static int clear_matching(u64 tag, u32 uid, bool admin)
{
	struct budget *budget, *next;
	int cleared = 0, err = -ESRCH;

	wattr_tree_lock();
	list_for_each_entry_safe(budget, next, &all_budgets, all) {
		bool for_all = budget->uid == WATTR_UID_ANY;

		if ((tag && budget->labels->tag != tag) ||
		    (uid != WATTR_UID_ANY && budget->uid != uid && (admin || !for_all)))
			continue;
		if (!admin && budget->flags & WATTR_BUDGET_ADMIN) {
			err = -EPERM;
			continue;
		}
		hlist_del(&budget->node);
		list_del(&budget->all);
		free_budget(budget);
		cleared++;
	}
	WRITE_ONCE(wattr_status->budgets, wattr_status->budgets - cleared);
	if (cleared)
		wattr_pace_wake_all();
	wattr_tree_unlock();
	return cleared ?: err;
}

int wattr_budget_clear(const struct wattr_budget *request)
{
	bool all = request->flags & WATTR_BUDGET_ALL;
	struct wattr_labels *labels;
	int admin;
	u32 uid;
	u64 tag;

	admin = request->flags & ~WATTR_BUDGET_ALL ? -EINVAL : check_access(request, &uid);
	if (admin < 0)
		return admin;
	labels = wattr_labels_copy(&request->path);
	if (IS_ERR(labels))
		return PTR_ERR(labels);
	tag = labels->tag;
	kfree(labels);
	return all || tag ? clear_matching(all ? 0 : tag, uid, admin) : -EINVAL;
}

static void describe_terms(const struct budget *budget, struct wattr_budget_record *record)
{
	int resource;

	*record = (struct wattr_budget_record){
		.record = { WATTR_RECORD_BUDGET, sizeof(*record) },
		.tag = budget->labels->tag,
		.root = budget->labels->tag,
		.uid = budget->uid,
		.flags = budget->flags,
	};
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		const struct limit *limit = &budget->limits[resource];

		record->rate[resource] = limit->rate;
		record->burst[resource] = ns_to_amount(limit, limit->ledger.burst_ns);
	}
}

static void describe_use(struct budget *budget, struct wattr_budget_record *record)
{
	int resource;

	record->delay_ns = budget->delay_ns;
	record->paces = budget->paces;
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		struct limit *limit = &budget->limits[resource];
		struct wattr_ledger *ledger = &limit->ledger;

		wattr_ledger_advance(ledger, ktime_get_ns());
		record->used[resource] = limit->used;
		record->debt[resource] = ns_to_amount(
			limit, max_t(s64, wattr_ledger_total(ledger) - ledger->burst_ns, 0));
		record->workers = max(record->workers, ledger->count);
	}
	record->root = budget->labels->root;
	record->label_bytes = budget->labels->bytes;
	record->record.bytes += budget->labels->bytes;
	memcpy(record + 1, budget->labels->data, budget->labels->bytes);
}

/* Writes the budgets that cover uid, unless records is NULL.  Returns their size. */
size_t wattr_budgets_dump(u32 uid, void *records)
{
	struct budget *budget;
	size_t bytes = 0;

	wattr_tree_assert_locked();
	list_for_each_entry(budget, &all_budgets, all) {
		bool whole = uid == WATTR_UID_ANY || budget->uid == uid;

		/* A budget for everyone tells of other owners' work. */
		if (!whole &&
		    (budget->uid != WATTR_UID_ANY || !wattr_tree_find(uid, budget->labels->tag)))
			continue;
		if (records)
			describe_terms(budget, records + bytes);
		if (records && whole)
			describe_use(budget, records + bytes);
		bytes += sizeof(struct wattr_budget_record) + (whole ? budget->labels->bytes : 0);
	}
	return bytes;
}

int wattr_budgets_init(void)
{
	seed = get_random_u64() | 1;
	return 0;
}

void wattr_budgets_exit(void)
{
	clear_matching(0, WATTR_UID_ANY, true);
	cancel_delayed_work_sync(&tick_work);
}
