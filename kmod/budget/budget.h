/* SPDX-License-Identifier: GPL-2.0-only */
/* Budgets: which of them apply to a row, what has been spent against them, and who must sleep. */
#ifndef WATTR_BUDGET_H
#define WATTR_BUDGET_H

#include <linux/list.h>
#include <linux/rbtree.h>
#include <linux/types.h>

#include "rows.h"

/*
 * Values in order, with the count and the sum of those below any other in logarithmic time.
 * Values wrap, and are compared by their difference.
 */

struct wattr_tally {
	u64 sum;
	u32 count;
};

struct wattr_ranked {
	struct rb_node node;
	u64 value; /* constant while it is in a ranking */
	struct wattr_tally subtree;
};

struct wattr_ranking {
	struct rb_root root;
};

static inline struct wattr_tally wattr_tally_of(const struct rb_node *node)
{
	if (!node)
		return (struct wattr_tally){};
	return rb_entry(node, struct wattr_ranked, node)->subtree;
}

static inline struct wattr_tally wattr_ranking_all(const struct wattr_ranking *ranking)
{
	return wattr_tally_of(ranking->root.rb_node);
}

void wattr_ranking_add(struct wattr_ranking *ranking, struct wattr_ranked *item);
void wattr_ranking_remove(struct wattr_ranking *ranking, struct wattr_ranked *item);
struct wattr_tally wattr_ranking_below(const struct wattr_ranking *ranking, u64 value);
u32 wattr_ranking_position(const struct wattr_ranked *item);
/* Each is NULL if the ranking is empty. */
struct wattr_ranked *wattr_ranking_first(const struct wattr_ranking *ranking);
struct wattr_ranked *wattr_ranking_last(const struct wattr_ranking *ranking);

/*
 * A ledger says who owes what under one rate.  It is pure logic.
 *
 * A worker is a thread that comes to safe points.  Amounts are in nanoseconds of the rate, so
 * one nanosecond of time repays one.  Repayment is divided evenly among the workers in debt, and
 * a worker sleeps only while it owes more than an even part of the burst.  So a worker that uses
 * less than an even part of the rate never sleeps, and the others get all that it leaves.
 *
 * The ledger's clock says how much each debtor has repaid.  A debt is stored as the reading of
 * that clock at which it will be paid off, so repaying touches no debtor.
 *
 * With many workers, what they spend between two safe points can add up to many seconds of the
 * rate.  Then a worker also waits for its turn, until the budget as a whole can afford it.  It
 * earns credit while it waits, so that all still get the same.
 */

/* The most that one worker may owe, and all those that have gone. */
#define WATTR_LEDGER_MAX_DEBT_NS (3600 * 1000000000ULL)
/* The most that threads may run up which do not pace, and so will never repay it. */
#define WATTR_LEDGER_MAX_UNPACED_NS (10 * 1000000000ULL)
/* A worker that has not paced for so long is not counted on to repay what it spends next. */
#define WATTR_LEDGER_STALE_NS 2000000000ULL

enum wattr_standing {
	WATTR_CLEAR,
	WATTR_OWING,
	WATTR_IN_CREDIT,
};

/* All zeros at first. */
struct wattr_debtor {
	struct wattr_ranked rank; /* its value is the clock's reading at which it is clear */
	u64 paces_until_ns;	  /* from then on it is stale */
	u64 waits_until_ns;	  /* until then it may earn credit */
	u64 spent_ns;		  /* since its last safe point */
	u8 standing;		  /* an enum wattr_standing */
	bool is_light;		  /* it repaid all without having to sleep */
	bool is_running;	  /* it did not have to sleep when it last asked */
};

struct wattr_ledger {
	u64 now_ns;
	u64 burst_ns;
	u64 clock_ns;
	u64 unspent_ns; /* repayment that the last advance did not get to */
	/* Owed by threads that never pace or have exited.  It lowers what each worker may owe. */
	u64 common_ns;
	u64 mean_spent_ns; /* what a worker spends between two safe points */
	struct wattr_ranking owing;
	struct wattr_ranking in_credit;
};

void wattr_ledger_advance(struct wattr_ledger *ledger, u64 now_ns);
void wattr_ledger_debit(struct wattr_ledger *ledger, struct wattr_debtor *debtor, u64 amount_ns);
s64 wattr_ledger_ask(struct wattr_ledger *ledger, struct wattr_debtor *debtor, u64 grace_ns);
u64 wattr_ledger_forgive(struct wattr_ledger *ledger, struct wattr_debtor *debtor);
void wattr_ledger_forget(struct wattr_ledger *ledger, struct wattr_debtor *debtor);
void wattr_ledger_speed_up(struct wattr_ledger *ledger, u64 old_rate, u64 new_rate);
s64 wattr_ledger_total(const struct wattr_ledger *ledger);
u64 wattr_ledger_owed(const struct wattr_ledger *ledger, const struct wattr_debtor *debtor);
void wattr_ledger_restore(struct wattr_ledger *ledger, struct wattr_debtor *debtor, u64 owed_ns);

/*
 * A token bucket has what was spent against a budget's rates, and by whom.  A budget has one, or
 * one for each value of a key.  It is under the core lock, but for what is marked as shared.
 *
 * A bucket "has slack" while it is far from its limit.  Then no thread has to sleep for it, so
 * safe points leave it alone, and CPUs add to its unbooked sums with shared access.  Otherwise it
 * is "tight": each debit and each safe point takes the lock, and goes to its ledgers.
 */

/* While any budget exists, each CPU that runs a tracked thread is collected about so often. */
#define WATTR_BUDGET_TICK_MS 20
/* A change to a budget, or another worker's exit, is noticed within this time. */
#define WATTR_MAX_LEASE_MS 40

/* Without its labels. */
#define WATTR_BUDGET_RECORD_BYTES \
	(sizeof(struct wattr_budget_record) + sizeof(struct wattr_budget_tail))

struct wattr_budget_config {
	u64 rate[WATTR_NR_RESOURCES]; /* 0 is no limit */
	u64 burst_ns[WATTR_NR_RESOURCES];
	u32 flags;   /* WATTR_BUDGET_* */
	u32 version; /* rises with each change */
};

struct wattr_usage {
	u64 used[WATTR_NR_RESOURCES];
	u64 delay_ns;
	u64 paces;
	u64 refusals;
};

enum wattr_bucket_state {
	WATTR_BUCKET_UNUSED,
	WATTR_BUCKET_SLACK,
	WATTR_BUCKET_TIGHT,
};

struct wattr_token_bucket {
	/* Shared. */
	atomic64_t unbooked[WATTR_NR_RESOURCES];
	u64 max_unbooked_cpu_ns;
	bool was_paced; /* some of the unbooked time is of threads that come to safe points */
	u8 state;	/* an enum wattr_bucket_state */

	const struct wattr_budget_config *config;
	u32 config_version;	      /* the version of the config that the ledgers follow */
	u64 rate[WATTR_NR_RESOURCES]; /* the rates of that version */
	struct wattr_ledger ledgers[WATTR_NR_RESOURCES];
	u64 tight_until_ns;
	u64 had_slack_at_ns;
	u64 unused_rate_ns; /* with slack: recent time in which there was no debt to repay */
	struct wattr_usage usage;
	struct wattr_token_bucket
		*sums;		  /* for a value, its budget's bucket, which counts all use */
	struct list_head workers; /* the one that paced longest ago first */
	u32 nr_workers;
};

/* A thread at a safe point. */
struct wattr_question {
	u32 worker;
	bool is_admission; /* as with WATTR_ASK_ADMISSION */
	bool is_refusal;   /* as with WATTR_ASK_REFUSAL */
	/*
	 * CPU time that is not owed yet: that of WATTR_ASK_GRACE, or that of waking up to
	 * ask, since each wake-up would otherwise earn another sleep.
	 */
	u64 grace_cpu_ns;
};

/* The answer of one token bucket. */
struct wattr_answer {
	u64 delay_ns;
	u64 lease[WATTR_NR_RESOURCES]; /* what may be spent before asking again */
};

/* A bucket, and then the one that has its sums. */
#define wattr_for_each_sum(sum, bucket) for (sum = (bucket); sum; sum = sum->sums)

/* With shared access. */
static inline bool wattr_token_bucket_has_slack(const struct wattr_token_bucket *bucket)
{
	return READ_ONCE(bucket->state) == WATTR_BUCKET_SLACK &&
	       atomic64_read(&bucket->unbooked[WATTR_RESOURCE_CPU_NS]) <=
		       READ_ONCE(bucket->max_unbooked_cpu_ns) &&
	       READ_ONCE(bucket->config_version) == bucket->config->version;
}

u64 wattr_amount_to_ns(u64 rate, u64 amount);
u64 wattr_ns_to_amount(u64 rate, u64 ns);

void wattr_token_bucket_init(struct wattr_token_bucket *bucket,
			     const struct wattr_budget_config *config,
			     struct wattr_token_bucket *sums);
void wattr_token_bucket_exit(struct wattr_token_bucket *bucket);
void wattr_token_bucket_update(struct wattr_token_bucket *bucket);
void wattr_token_bucket_debit(struct wattr_token_bucket *bucket, u32 worker,
			      enum wattr_resource resource, u64 amount);
struct wattr_answer wattr_token_bucket_ask(struct wattr_token_bucket *bucket,
					   const struct wattr_question *question);
u64 wattr_token_bucket_debt(const struct wattr_token_bucket *bucket, enum wattr_resource resource);
bool wattr_token_bucket_is_idle(const struct wattr_token_bucket *bucket);
bool wattr_token_bucket_drop_workers_step(struct wattr_token_bucket *bucket, bool all);
bool wattr_token_bucket_forgive_step(struct wattr_token_bucket *bucket);

/* For a reload. */
u32 wattr_token_buckets_count_workers(void);
void wattr_token_bucket_save(struct wattr_token_bucket *bucket, struct wattr_records *records,
			     u64 id);
void wattr_token_bucket_restore(struct wattr_token_bucket *bucket,
				const struct wattr_saved_debt *debt);

/* These take the lock. */
void wattr_token_buckets_forget(u32 worker);
int wattr_token_buckets_init(void);

/* Threads that are asleep for a budget, and whom a change of budgets must wake. */

struct wattr_sleeper {
	struct wattr_link link;
	struct task_struct *task;
	u32 setter_uid; /* of the budget that it sleeps for; WATTR_UID_ANY for an administrator */
	bool is_woken;
};

/* Under the core lock.  The current thread is added in the same step in which it asked. */
void wattr_sleeper_add(struct wattr_sleeper *sleeper, u32 setter_uid);
void wattr_sleeper_remove(struct wattr_sleeper *sleeper);

bool wattr_sleeper_sleep(struct wattr_sleeper *sleeper, u64 ns);
void wattr_sleepers_wake(u32 setter_uid);

/*
 * A budget with WATTR_BUDGET_EACH has a token bucket for each value.  Finding a value needs only
 * shared access, and the rest is under the core lock.
 */

struct wattr_value {
	struct hlist_node node;
	struct wattr_link link; /* in its budget's list */
	struct wattr_values *values;
	u64 id;
	unsigned long used_at; /* jiffies */
	struct wattr_token_bucket bucket;
	u16 bytes;
	char text[WATTR_MAX_VALUE_BYTES];
};

struct wattr_values {
	struct list_head list;
	u32 count;
	struct wattr_link idle_search; /* a bookmark that cycles through the list */
};

void wattr_values_init(struct wattr_values *values);
struct wattr_value *wattr_value_find(const struct wattr_values *values,
				     const struct wattr_row_label *label);
struct wattr_value *wattr_value_get(struct wattr_values *values, struct wattr_token_bucket *sums,
				    const struct wattr_row_label *label);
bool wattr_value_tidy_step(struct wattr_value *value, bool drops_all);
u32 wattr_values_count(void);
size_t wattr_values_record_bytes(void);

int wattr_each_init(void);

/*
 * Finding the budgets that apply to a row.  They are debited when tables are folded, never in a
 * probe.  It is under the core lock, but for what is marked as shared.
 */

struct wattr_budget_entry {
	struct hlist_node node; /* unhashed once it is cleared */
	struct wattr_link link;
	u64 lookup_key; /* the tag, or the hash of a label or a key, by which it is found */
	u64 id;
	u32 uid; /* whose threads it covers, or WATTR_UID_ANY */
	u32 nr_conditions;
	u64 condition_sum; /* of their hashes */
	u32 references;	   /* one while it is set, and one for each walk of its values */
	struct wattr_budget_config config;
	/* With WATTR_BUDGET_EACH, for values that found no room; its usage is that of all. */
	struct wattr_token_bucket bucket;
	struct wattr_values values;
	struct wattr_labels *labels;
	struct wattr_owner *owner;
};

/* The answer of all the budgets over a row. */
struct wattr_decision {
	u64 delay_ns;
	u64 lease[WATTR_NR_RESOURCES];
	u64 budget_id;	/* the budget that asks for delay_ns, */
	u32 setter_uid; /* and who may change it; WATTR_UID_ANY for an administrator's */
	u32 set_id;	/* wattr_ask.cover */
};

extern struct list_head wattr_budgets;

static inline bool wattr_budget_is_admin(const struct wattr_budget_entry *budget)
{
	return budget->config.flags & WATTR_BUDGET_ADMIN;
}

bool wattr_budget_has_labels(const struct wattr_budget_entry *budget,
			     const struct wattr_labels *labels, u32 flags);
const struct wattr_label *wattr_budget_named_value(const struct wattr_budget_entry *budget,
						   const struct wattr_labels *labels);
struct wattr_budget_entry *wattr_budget_find_twin(const struct wattr_budget_entry *fresh);
struct wattr_token_bucket *wattr_budget_bucket_of(struct wattr_budget_entry *budget,
						  struct wattr_row_label *label);
int wattr_budget_link(struct wattr_budget_entry *budget);
void wattr_budget_unlink(struct wattr_budget_entry *budget);

bool wattr_budget_is_on(const struct wattr_row *row);
void wattr_budgets_debit(const struct wattr_row *row, u32 worker, enum wattr_resource resource,
			 u64 amount);
void wattr_budgets_ask(const struct wattr_row *row, const struct wattr_question *question,
		       u64 slept_ns, struct wattr_decision *decision);

/* With shared access, a search gives up past this many budgets. */
#define WATTR_FEW_BUDGETS 8

#define WATTR_KNOWN_ROWS_BITS 6

/* Sums up the debits of many slots, so that a budget over all work is seldom written. */
struct wattr_debits {
	bool met_many; /* a search gave up, which took long */
	u32 count;
	struct wattr_debit {
		struct wattr_token_bucket *bucket;
		u64 amounts[WATTR_NR_RESOURCES];
	} entries[WATTR_FEW_BUDGETS];
	/* Rows that were found to be under just one token bucket, with a bit for each that is set. */
	u64 is_known;
	struct {
		const struct wattr_row *row;
		struct wattr_token_bucket *bucket;
	} known[1 << WATTR_KNOWN_ROWS_BITS];
};

/*
 * With shared access.  The first two do nothing and return false unless all the budgets over the
 * row have slack.  Flush the debits before shared access ends.
 */
bool wattr_budgets_try_ask(const struct wattr_row *row, struct wattr_decision *decision);
bool wattr_budgets_try_debit(struct wattr_debits *debits, const struct wattr_row *row, u32 worker,
			     enum wattr_resource resource, u64 amount);
void wattr_debits_flush(struct wattr_debits *debits);

bool wattr_budgets_are_unused(void);
int wattr_budgets_init(void);

#endif
