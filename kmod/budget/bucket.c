// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/sched/signal.h>

#include "budget.h"

#define WORKER_HASH_BITS 15
#define STEP_WORKERS 64
/* A bucket is saved without a lock break.  The debts of further workers become common debt. */
#define MAX_SAVED_WORKERS 4096
#define MAX_AMOUNT_SECONDS (24 * 3600)
/* A lease is never so short that a worker spends its budget on asking. */
#define MIN_LEASE_NS (500 * NSEC_PER_USEC)
/* For administrators' budgets, and again for all others.  Further workers run up common debt. */
#define MAX_WORKERS (1 << 18)
/* A thread must not be able to use up the burst within one lease. */
#define MIN_SLACK_BURST_NS (WATTR_MAX_LEASE_MS * NSEC_PER_MSEC)
/* A bucket stays tight for this long after its debt was last past half of its burst. */
#define TIGHT_NS (10 * NSEC_PER_SEC)

/* One thread's debts in one token bucket. */
struct worker {
	struct hlist_node by_both;
	struct hlist_node by_thread;
	struct list_head in_bucket;
	struct wattr_token_bucket *bucket;
	u32 id;
	struct wattr_debtor debtors[WATTR_NR_RESOURCES];
};

static struct hlist_head by_both[1 << WORKER_HASH_BITS], by_thread[1 << WORKER_HASH_BITS];
static u32 nr_workers[2];
static u32 nr_tight;
static struct wattr_pool pool;

u64 wattr_amount_to_ns(u64 rate, u64 amount)
{
	if (amount / rate >= MAX_AMOUNT_SECONDS)
		return MAX_AMOUNT_SECONDS * NSEC_PER_SEC;
	return mul_u64_u64_div_u64(amount, NSEC_PER_SEC, rate);
}

u64 wattr_ns_to_amount(u64 rate, u64 ns)
{
	if (rate && ns / NSEC_PER_SEC >= U64_MAX / rate)
		return U64_MAX;
	return mul_u64_u64_div_u64(ns, rate, NSEC_PER_SEC);
}

static u32 *worker_count_of(const struct wattr_token_bucket *bucket)
{
	return &nr_workers[!!(bucket->config->flags & WATTR_BUDGET_ADMIN)];
}

/* NULL for the id 0, and if there is no room. */
static struct worker *get_worker(struct wattr_token_bucket *bucket, u32 id)
{
	struct hlist_head *head = &by_both[hash_long((unsigned long)bucket + id, WORKER_HASH_BITS)];
	struct worker *worker;

	if (!id)
		return NULL;
	hlist_for_each_entry(worker, head, by_both)
		if (worker->id == id && worker->bucket == bucket)
			return worker;

	worker = *worker_count_of(bucket) < MAX_WORKERS ? wattr_pool_take(&pool) : NULL;
	if (!worker)
		return NULL;
	*worker = (struct worker){ .bucket = bucket, .id = id };
	hlist_add_head(&worker->by_both, head);
	hlist_add_head(&worker->by_thread, &by_thread[hash_32(id, WORKER_HASH_BITS)]);
	list_add_tail(&worker->in_bucket, &bucket->workers);
	bucket->nr_workers++;
	++*worker_count_of(bucket);
	return worker;
}

static void drop_worker(struct worker *worker)
{
	struct wattr_token_bucket *bucket = worker->bucket;
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		wattr_ledger_forget(&bucket->ledgers[resource], &worker->debtors[resource]);
	hlist_del(&worker->by_both);
	hlist_del(&worker->by_thread);
	list_del(&worker->in_bucket);
	bucket->nr_workers--;
	--*worker_count_of(bucket);
	wattr_pool_give(&pool, worker);
}

/* It takes effect with its first update. */
void wattr_token_bucket_init(struct wattr_token_bucket *bucket,
			     const struct wattr_budget_config *config,
			     struct wattr_token_bucket *sums)
{
	*bucket = (struct wattr_token_bucket){ .config = config,
					       .config_version = config->version - 1,
					       .sums = sums };
	INIT_LIST_HEAD(&bucket->workers);
}

static void set_state(struct wattr_token_bucket *bucket, enum wattr_bucket_state state)
{
	enum wattr_bucket_state old = bucket->state;

	if (likely(state == old))
		return;
	WRITE_ONCE(bucket->state, state);
	nr_tight += (state == WATTR_BUCKET_TIGHT) - (old == WATTR_BUCKET_TIGHT);
	/* Every safe point reads this cache line, so write it only for a change. */
	if (wattr_status->all_have_slack != !nr_tight)
		WRITE_ONCE(wattr_status->all_have_slack, !nr_tight);
	if (old == WATTR_BUCKET_SLACK && state == WATTR_BUCKET_TIGHT)
		wattr_status_budgets_changed();
}

/* Call this once it has no workers, and nothing can find it. */
void wattr_token_bucket_exit(struct wattr_token_bucket *bucket)
{
	set_state(bucket, WATTR_BUCKET_UNUSED);
}

static void update_state(struct wattr_token_bucket *bucket)
{
	const struct wattr_ledger *ledger = &bucket->ledgers[WATTR_RESOURCE_CPU_NS];

	if (bucket->state == WATTR_BUCKET_SLACK)
		bucket->had_slack_at_ns = ledger->now_ns;
	if (!bucket->max_unbooked_cpu_ns || wattr_ledger_total(ledger) > (s64)ledger->burst_ns / 2)
		bucket->tight_until_ns = ledger->now_ns + TIGHT_NS;
	set_state(bucket, ledger->now_ns < bucket->tight_until_ns ? WATTR_BUCKET_TIGHT :
								    WATTR_BUCKET_SLACK);
}

/* 0 if it may never have slack.  One call can spend any number of cost units, so those may not. */
static u64 max_unbooked_cpu_ns(const struct wattr_budget_config *config)
{
	u64 burst_ns = wattr_ns_to_amount(config->rate[WATTR_RESOURCE_CPU_NS],
					  config->burst_ns[WATTR_RESOURCE_CPU_NS]);

	if (config->rate[WATTR_RESOURCE_UNITS] || burst_ns < MIN_SLACK_BURST_NS)
		return 0;
	return burst_ns / 8;
}

/* A higher rate repays old debt faster, but a lower one must not turn it into a long stall. */
static void take_up_config(struct wattr_token_bucket *bucket, u64 now_ns)
{
	const struct wattr_budget_config *config = bucket->config;
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		struct wattr_ledger *ledger = &bucket->ledgers[resource];

		wattr_ledger_advance(ledger, now_ns);
		if (config->rate[resource] > bucket->rate[resource])
			wattr_ledger_speed_up(ledger, bucket->rate[resource],
					      config->rate[resource]);
		bucket->rate[resource] = config->rate[resource];
		ledger->burst_ns = config->burst_ns[resource];
	}
	WRITE_ONCE(bucket->max_unbooked_cpu_ns, max_unbooked_cpu_ns(config));
	WRITE_ONCE(bucket->config_version, config->version);
}

static void count_use(struct wattr_token_bucket *bucket, enum wattr_resource resource, u64 amount)
{
	struct wattr_token_bucket *sum;

	wattr_for_each_sum(sum, bucket)
		sum->usage.used[resource] += amount;
}

/* Unbooked time is common debt.  CPUs stop adding to it at an eighth of the burst. */
static void book_shared_debits(struct wattr_token_bucket *bucket)
{
	struct wattr_token_bucket *sum;
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		u64 amount = atomic64_read(&bucket->unbooked[resource]);

		if (!amount)
			continue;
		atomic64_sub(amount, &bucket->unbooked[resource]);
		count_use(bucket, resource, amount);
		if (bucket->rate[resource])
			wattr_ledger_debit(&bucket->ledgers[resource], NULL,
					   wattr_amount_to_ns(bucket->rate[resource], amount));
	}
	/* Readers tell from this count whether anything comes to safe points. */
	if (READ_ONCE(bucket->was_paced)) {
		WRITE_ONCE(bucket->was_paced, false);
		wattr_for_each_sum(sum, bucket)
			sum->usage.paces++;
	}
}

/*
 * With slack, time is debited up to a lease after it was used.  The rate that went unused
 * meanwhile repays it, or a tenant's burst would be shorter by that much.
 */
static void note_unused_rate(struct wattr_token_bucket *bucket, u64 now_ns)
{
	const struct wattr_ledger *ledger = &bucket->ledgers[WATTR_RESOURCE_CPU_NS];
	s64 unused_ns = now_ns - ledger->now_ns - wattr_ledger_total(ledger);
	u64 most_ns = min_t(u64, WATTR_MAX_LEASE_MS * NSEC_PER_MSEC,
			    bucket->config->burst_ns[WATTR_RESOURCE_CPU_NS] / 2);

	bucket->unused_rate_ns = min(bucket->unused_rate_ns + max_t(s64, unused_ns, 0), most_ns);
}

/* Brings the ledgers and the state up to now. */
void wattr_token_bucket_update(struct wattr_token_bucket *bucket)
{
	u64 now_ns = ktime_get_ns();
	int resource;

	wattr_assert_locked();
	book_shared_debits(bucket);
	if (bucket->state != WATTR_BUCKET_TIGHT)
		note_unused_rate(bucket, now_ns);
	if (unlikely(bucket->config_version != bucket->config->version))
		take_up_config(bucket, now_ns);
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		if (bucket->rate[resource])
			wattr_ledger_advance(&bucket->ledgers[resource], now_ns);
	update_state(bucket);
}

void wattr_token_bucket_debit(struct wattr_token_bucket *bucket, u32 id,
			      enum wattr_resource resource, u64 amount)
{
	u64 rate = bucket->config->rate[resource], amount_ns, repaid_ns = 0;
	struct wattr_debtor *debtor = NULL;
	struct worker *worker;

	count_use(bucket, resource, amount);
	if (!rate)
		return;
	if (id && bucket->state == WATTR_BUCKET_SLACK)
		WRITE_ONCE(bucket->was_paced, true);
	wattr_token_bucket_update(bucket);
	worker = get_worker(bucket, id);
	if (worker) {
		/* The ledger has not seen the safe points that it passed while there was slack. */
		debtor = &worker->debtors[resource];
		debtor->paces_until_ns = max(debtor->paces_until_ns,
					     bucket->had_slack_at_ns + WATTR_LEDGER_STALE_NS);
	}
	amount_ns = wattr_amount_to_ns(rate, amount);
	if (bucket->state == WATTR_BUCKET_SLACK)
		repaid_ns = min(amount_ns, bucket->unused_rate_ns);
	bucket->unused_rate_ns -= repaid_ns;
	wattr_ledger_debit(&bucket->ledgers[resource], debtor, amount_ns - repaid_ns);
	update_state(bucket);
}

/* As wattr_ledger_ask() answers. */
static s64 ask_ledger(struct wattr_token_bucket *bucket, struct worker *worker,
		      enum wattr_resource resource, const struct wattr_question *question)
{
	struct wattr_debtor *debtor = worker ? &worker->debtors[resource] : NULL;
	struct wattr_ledger *ledger = &bucket->ledgers[resource];
	bool is_dry_run = bucket->config->flags & WATTR_BUDGET_DRY_RUN;
	u64 grace_ns = 0;

	if (resource == WATTR_RESOURCE_CPU_NS)
		grace_ns = wattr_amount_to_ns(bucket->rate[resource], question->grace_cpu_ns);
	if (question->is_admission && is_dry_run)
		return S64_MIN / 2;
	if (question->is_admission)
		return wattr_ledger_total(ledger) - ledger->burst_ns - grace_ns;
	if (is_dry_run) {
		u64 forgiven_ns = wattr_ledger_forgive(ledger, debtor);
		struct wattr_token_bucket *sum;

		wattr_for_each_sum(sum, bucket)
			sum->usage.delay_ns += forgiven_ns;
		return 0;
	}
	return wattr_ledger_ask(ledger, debtor, grace_ns);
}

struct wattr_answer wattr_token_bucket_ask(struct wattr_token_bucket *bucket,
					   const struct wattr_question *question)
{
	struct wattr_answer answer = { .lease = { U64_MAX, U64_MAX } };
	struct wattr_token_bucket *sum;
	struct worker *worker = NULL;
	int resource;

	wattr_token_bucket_update(bucket);
	wattr_for_each_sum(sum, bucket)
		sum->usage.paces++;
	if (bucket->state == WATTR_BUCKET_SLACK)
		return answer;
	if (!question->is_admission)
		worker = get_worker(bucket, question->worker);
	if (worker)
		list_move_tail(&worker->in_bucket, &bucket->workers);
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		s64 delay_ns;

		if (!bucket->rate[resource])
			continue;
		delay_ns = ask_ledger(bucket, worker, resource, question);
		answer.delay_ns = max_t(s64, answer.delay_ns, delay_ns);
		answer.lease[resource] = wattr_ns_to_amount(bucket->rate[resource],
							    max_t(s64, -delay_ns, MIN_LEASE_NS));
	}
	answer.lease[WATTR_RESOURCE_CPU_NS] =
		max_t(u64, answer.lease[WATTR_RESOURCE_CPU_NS], MIN_LEASE_NS);
	return answer;
}

/* What was spent beyond the rate and the burst, as of the last update. */
u64 wattr_token_bucket_debt(const struct wattr_token_bucket *bucket, enum wattr_resource resource)
{
	const struct wattr_ledger *ledger = &bucket->ledgers[resource];

	return wattr_ns_to_amount(bucket->rate[resource],
				  max_t(s64, wattr_ledger_total(ledger) - ledger->burst_ns, 0));
}

/* Whether it has no debt as of the last update, so that a new bucket could replace it. */
bool wattr_token_bucket_is_idle(const struct wattr_token_bucket *bucket)
{
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		if (bucket->rate[resource] && wattr_ledger_total(&bucket->ledgers[resource]))
			return false;
	return true;
}

static bool is_stale_and_clear(const struct worker *worker)
{
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		const struct wattr_debtor *debtor = &worker->debtors[resource];

		if (worker->bucket->rate[resource] &&
		    (debtor->standing != WATTR_CLEAR ||
		     debtor->paces_until_ns > worker->bucket->ledgers[resource].now_ns))
			return false;
	}
	return true;
}

/* Drops some workers: any, or those that no longer matter.  True if that was the last. */
bool wattr_token_bucket_drop_workers_step(struct wattr_token_bucket *bucket, bool all)
{
	u32 count = min_t(u32, bucket->nr_workers, STEP_WORKERS), dropped = 0, i;

	for (i = 0; i < count; i++) {
		struct worker *worker =
			list_first_entry(&bucket->workers, struct worker, in_bucket);

		if (all || is_stale_and_clear(worker)) {
			drop_worker(worker);
			dropped++;
		} else {
			list_move_tail(&worker->in_bucket, &bucket->workers);
		}
	}
	return dropped < STEP_WORKERS;
}

/*
 * Writes off all debt.  A worker that is dropped leaves its debt to the common one, and
 * comes back when it next asks.  Returns false if there are more workers to drop.
 */
bool wattr_token_bucket_forgive_step(struct wattr_token_bucket *bucket)
{
	int resource;

	wattr_token_bucket_update(bucket);
	if (!wattr_token_bucket_drop_workers_step(bucket, true))
		return false;
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		bucket->ledgers[resource].common_ns = 0;
	return true;
}

u32 wattr_token_buckets_count_workers(void)
{
	return nr_workers[0] + nr_workers[1];
}

static void save_debt(struct wattr_records *records, const struct wattr_saved_debt *debt)
{
	struct wattr_saved_debt *saved;

	if (!memchr_inv(debt->owed_ns, 0, sizeof(debt->owed_ns)))
		return;
	saved = wattr_records_save(records, WATTR_RECORD_SAVED_DEBT, sizeof(*debt));
	if (saved)
		*saved = *debt;
}

/* Each worker keeps its own debt, or all would have to sleep for the one that ran it up. */
void wattr_token_bucket_save(struct wattr_token_bucket *bucket, struct wattr_records *records,
			     u64 id)
{
	struct wattr_saved_debt debt = { .budget = id };
	s64 saved_ns[WATTR_NR_RESOURCES] = {};
	const struct worker *worker;
	int resource, count = 0;

	wattr_token_bucket_update(bucket);
	/* Those that have asked lately are at the end. */
	list_for_each_entry_reverse(worker, &bucket->workers, in_bucket) {
		if (count++ == MAX_SAVED_WORKERS)
			break;
		debt.worker = worker->id;
		for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
			if (bucket->rate[resource])
				debt.owed_ns[resource] = wattr_ledger_owed(
					&bucket->ledgers[resource], &worker->debtors[resource]);
			saved_ns[resource] += debt.owed_ns[resource];
		}
		save_debt(records, &debt);
	}
	debt.worker = 0;
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		if (bucket->rate[resource])
			debt.owed_ns[resource] = max_t(
				s64,
				wattr_ledger_total(&bucket->ledgers[resource]) - saved_ns[resource],
				0);
	save_debt(records, &debt);
}

void wattr_token_bucket_restore(struct wattr_token_bucket *bucket,
				const struct wattr_saved_debt *debt)
{
	struct worker *worker = get_worker(bucket, debt->worker);
	int resource;

	wattr_token_bucket_update(bucket);
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++)
		if (bucket->rate[resource] && debt->owed_ns[resource])
			wattr_ledger_restore(&bucket->ledgers[resource],
					     worker ? &worker->debtors[resource] : NULL,
					     debt->owed_ns[resource]);
	update_state(bucket);
}

/* A thread has gone.  What it spent still counts. */
void wattr_token_buckets_forget(u32 id)
{
	struct hlist_node *next;
	struct worker *worker;
	int count;

	do {
		count = 0;
		wattr_lock();
		hlist_for_each_entry_safe(worker, next, &by_thread[hash_32(id, WORKER_HASH_BITS)],
					  by_thread) {
			if (worker->id != id)
				continue;
			wattr_token_bucket_update(worker->bucket);
			drop_worker(worker);
			if (++count == STEP_WORKERS)
				break;
		}
		wattr_unlock();
		cond_resched();
	} while (count == STEP_WORKERS);
}

int wattr_token_buckets_init(void)
{
	return wattr_pool_init(&pool, "wattr_worker", sizeof(struct worker));
}

static LIST_HEAD(sleepers);

void wattr_sleeper_add(struct wattr_sleeper *sleeper, u32 setter_uid)
{
	wattr_assert_locked();
	*sleeper = (struct wattr_sleeper){ .task = current, .setter_uid = setter_uid };
	/* At the front, where a walk that is waking sleepers does not meet it again. */
	list_add(&sleeper->link.node, &sleepers);
}

void wattr_sleeper_remove(struct wattr_sleeper *sleeper)
{
	wattr_assert_locked();
	list_del(&sleeper->link.node);
}

/* Ends early if budgets have changed since it was added.  True if a signal came. */
bool wattr_sleeper_sleep(struct wattr_sleeper *sleeper, u64 ns)
{
	ktime_t timeout = ns_to_ktime(ns);

	set_current_state(TASK_INTERRUPTIBLE);
	if (!READ_ONCE(sleeper->is_woken))
		schedule_hrtimeout_range(&timeout, current->timer_slack_ns, HRTIMER_MODE_REL);
	__set_current_state(TASK_RUNNING);
	return signal_pending(current);
}

/* Wakes those who sleep for one user's budgets, or all. */
void wattr_sleepers_wake(u32 setter_uid)
{
	struct wattr_sleeper *sleeper;
	struct wattr_link bookmark;

	wattr_lock();
	wattr_walk_start(&bookmark, &sleepers);
	while ((sleeper = wattr_walk_next(&bookmark, &sleepers, struct wattr_sleeper))) {
		if (setter_uid == WATTR_UID_ANY || sleeper->setter_uid == setter_uid) {
			WRITE_ONCE(sleeper->is_woken, true);
			wake_up_process(sleeper->task);
		}
		wattr_lock_break();
	}
	wattr_unlock();
}
