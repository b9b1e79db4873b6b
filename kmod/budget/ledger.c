// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/rbtree_augmented.h>

#include "budget.h"

#define ranked_of(rb_node) rb_entry_safe(rb_node, struct wattr_ranked, node)

/* Returns whether its ancestors need no new tally, which is never so. */
static bool tally_subtree(struct wattr_ranked *item, bool may_stop)
{
	struct wattr_tally left = wattr_tally_of(item->node.rb_left);
	struct wattr_tally right = wattr_tally_of(item->node.rb_right);

	item->subtree.sum = left.sum + item->value + right.sum;
	item->subtree.count = left.count + 1 + right.count;
	return false;
}

RB_DECLARE_CALLBACKS(static, tally_callbacks, struct wattr_ranked, node, subtree, tally_subtree);

void wattr_ranking_add(struct wattr_ranking *ranking, struct wattr_ranked *item)
{
	struct rb_node **link = &ranking->root.rb_node, *parent = NULL;

	while (*link) {
		struct wattr_ranked *above = ranked_of(*link);

		parent = *link;
		above->subtree.sum += item->value;
		above->subtree.count++;
		link = (s64)(item->value - above->value) < 0 ? &parent->rb_left : &parent->rb_right;
	}
	item->subtree = (struct wattr_tally){ item->value, 1 };
	rb_link_node(&item->node, parent, link);
	rb_insert_augmented(&item->node, &ranking->root, &tally_callbacks);
}

void wattr_ranking_remove(struct wattr_ranking *ranking, struct wattr_ranked *item)
{
	rb_erase_augmented(&item->node, &ranking->root, &tally_callbacks);
}

struct wattr_tally wattr_ranking_below(const struct wattr_ranking *ranking, u64 value)
{
	const struct rb_node *node = ranking->root.rb_node;
	struct wattr_tally tally = {};

	while (node) {
		struct wattr_tally left = wattr_tally_of(node->rb_left);

		if ((s64)(ranked_of(node)->value - value) >= 0) {
			node = node->rb_left;
			continue;
		}
		tally.sum += left.sum + ranked_of(node)->value;
		tally.count += left.count + 1;
		node = node->rb_right;
	}
	return tally;
}

/* How many precede an item in its ranking. */
u32 wattr_ranking_position(const struct wattr_ranked *item)
{
	u32 position = wattr_tally_of(item->node.rb_left).count;
	const struct rb_node *node, *parent;

	for (node = &item->node; (parent = rb_parent(node)); node = parent)
		if (node == parent->rb_right)
			position += wattr_tally_of(parent->rb_left).count + 1;
	return position;
}

struct wattr_ranked *wattr_ranking_first(const struct wattr_ranking *ranking)
{
	return ranked_of(rb_first(&ranking->root));
}

struct wattr_ranked *wattr_ranking_last(const struct wattr_ranking *ranking)
{
	return ranked_of(rb_last(&ranking->root));
}

/* With more debtors than this, they take turns. */
#define MAX_WITHOUT_TURNS 8
/* How far past the burst workers that take turns may be.  A light worker may go twice as far. */
#define CROWD_SLACK_NS 200000000LL
/* How late a waiting worker may come back without losing its place. */
#define PATIENCE_NS 1000000000ULL
/* The most debtors that one call clears.  The time that is left over repays at the next call. */
#define MAX_CLEARED 64

static struct wattr_debtor *debtor_of(struct wattr_ranked *rank)
{
	return rank ? container_of(rank, struct wattr_debtor, rank) : NULL;
}

/* Credit is negative. */
static s64 debt_of(const struct wattr_ledger *ledger, const struct wattr_debtor *debtor)
{
	return debtor && debtor->standing != WATTR_CLEAR ? debtor->rank.value - ledger->clock_ns :
							   0;
}

static s64 sum_of(const struct wattr_ledger *ledger, struct wattr_tally tally)
{
	return tally.sum - tally.count * ledger->clock_ns;
}

static u32 count_debtors(const struct wattr_ledger *ledger)
{
	return wattr_ranking_all(&ledger->owing).count +
	       wattr_ranking_all(&ledger->in_credit).count;
}

s64 wattr_ledger_total(const struct wattr_ledger *ledger)
{
	return ledger->common_ns + sum_of(ledger, wattr_ranking_all(&ledger->owing)) +
	       sum_of(ledger, wattr_ranking_all(&ledger->in_credit));
}

static void add_to_common(struct wattr_ledger *ledger, s64 debt_ns)
{
	ledger->common_ns = clamp_t(s64, ledger->common_ns + debt_ns, 0,
				    ledger->burst_ns + WATTR_LEDGER_MAX_DEBT_NS);
}

/* Credit that a debtor is no longer waiting to use goes toward the common debt. */
static void set_debt(struct wattr_ledger *ledger, struct wattr_debtor *debtor, s64 debt_ns)
{
	if (debtor->standing == WATTR_OWING)
		wattr_ranking_remove(&ledger->owing, &debtor->rank);
	else if (debtor->standing == WATTR_IN_CREDIT)
		wattr_ranking_remove(&ledger->in_credit, &debtor->rank);

	debtor->rank.value = ledger->clock_ns + debt_ns;
	if (debt_ns > 0) {
		if (debtor->is_running)
			debtor->waits_until_ns = 0;
		debtor->standing = WATTR_OWING;
		wattr_ranking_add(&ledger->owing, &debtor->rank);
	} else if (debtor->waits_until_ns > ledger->now_ns) {
		debtor->standing = WATTR_IN_CREDIT;
		wattr_ranking_add(&ledger->in_credit, &debtor->rank);
	} else {
		debtor->standing = WATTR_CLEAR;
		debtor->is_light = debtor->is_running;
		add_to_common(ledger, debt_ns);
	}
}

/* Returns how much of the amount it took. */
static u64 repay_common(struct wattr_ledger *ledger, u64 amount_ns)
{
	amount_ns = min(amount_ns, ledger->common_ns);
	ledger->common_ns -= amount_ns;
	return amount_ns;
}

/* Drops the worker with the most credit if it has stopped asking.  Such workers end up first. */
static bool drop_first_if_absent(struct wattr_ledger *ledger)
{
	struct wattr_debtor *first = debtor_of(wattr_ranking_first(&ledger->in_credit));

	if (!first || first->waits_until_ns > ledger->now_ns)
		return false;
	set_debt(ledger, first, debt_of(ledger, first));
	return true;
}

/* Repays for the time that has passed.  Common debt gets half, so neither kind starves. */
void wattr_ledger_advance(struct wattr_ledger *ledger, u64 now_ns)
{
	u64 left_ns = now_ns - ledger->now_ns + ledger->unspent_ns;
	int changes = 0;
	u32 count;

	ledger->now_ns = now_ns;
	ledger->unspent_ns = 0;
	while (changes < MAX_CLEARED && drop_first_if_absent(ledger))
		changes++;
	left_ns -= repay_common(ledger, left_ns / 2);
	while ((count = count_debtors(ledger))) {
		struct wattr_debtor *first = debtor_of(wattr_ranking_first(&ledger->owing));
		u64 each_ns = div_u64(left_ns, count);

		if (!first || debt_of(ledger, first) > each_ns) {
			ledger->clock_ns += each_ns;
			ledger->unspent_ns = left_ns - each_ns * count;
			return;
		}
		if (changes++ == MAX_CLEARED) {
			ledger->unspent_ns = left_ns;
			return;
		}
		left_ns -= debt_of(ledger, first) * count;
		ledger->clock_ns = first->rank.value;
		set_debt(ledger, first, 0);
	}
	repay_common(ledger, left_ns);
}

/*
 * The debtor is NULL for a thread that has never paced.  One that has stopped pacing may never
 * repay, so its spending becomes common debt, up to a limit.  Beyond that it owes the rest
 * itself.
 */
void wattr_ledger_debit(struct wattr_ledger *ledger, struct wattr_debtor *debtor, u64 amount_ns)
{
	if (!debtor || debtor->paces_until_ns < ledger->now_ns) {
		u64 room_ns = max_t(
			s64, ledger->burst_ns + WATTR_LEDGER_MAX_UNPACED_NS - ledger->common_ns, 0);

		ledger->common_ns += min(amount_ns, room_ns);
		amount_ns -= min(amount_ns, room_ns);
	}
	if (!debtor || !amount_ns)
		return;
	debtor->spent_ns += amount_ns;
	set_debt(ledger, debtor,
		 min_t(s64, debt_of(ledger, debtor) + amount_ns,
		       ledger->burst_ns + WATTR_LEDGER_MAX_DEBT_NS));
}

/* How much a worker may owe without sleeping.  It is negative if common debt exceeds the burst. */
static s64 allowed_debt_of(const struct wattr_ledger *ledger, const struct wattr_debtor *debtor)
{
	s64 credit_ns = -sum_of(ledger, wattr_ranking_all(&ledger->in_credit));
	s64 room_ns = ledger->burst_ns - max_t(s64, ledger->common_ns - credit_ns, 0);
	bool is_counted = debtor && debtor->standing != WATTR_CLEAR;

	return room_ns > 0 ? div_s64(room_ns, count_debtors(ledger) + !is_counted) : room_ns;
}

/* How long it takes a worker to repay what it owes too much; or, negated, what it may yet spend. */
static s64 delay_for_debt(const struct wattr_ledger *ledger, const struct wattr_debtor *debtor,
			  u64 grace_ns)
{
	/* Credit is counted in allowed_ns already, as less common debt. */
	s64 debt_ns = max_t(s64, debt_of(ledger, debtor), 0),
	    allowed_ns = allowed_debt_of(ledger, debtor);
	struct wattr_tally clearing;
	s64 excess_ns;

	if (debt_ns <= allowed_ns + (s64)grace_ns)
		return min_t(s64, debt_ns - allowed_ns, 0);

	/* While it repays its excess, each other debtor repays as much, or all that it owes. */
	excess_ns = debt_ns - max_t(s64, allowed_ns, 0);
	clearing = wattr_ranking_below(&ledger->owing, ledger->clock_ns + excess_ns);
	return max_t(s64, -allowed_ns, 0) + sum_of(ledger, clearing) +
	       (count_debtors(ledger) - clearing.count) * excess_ns;
}

/* How long a worker must wait until the budget can afford those before it.  Negative if it can. */
static s64 delay_for_turn(const struct wattr_ledger *ledger, const struct wattr_debtor *debtor)
{
	u32 ahead = wattr_ranking_all(&ledger->in_credit).count;
	s64 delay_ns = wattr_ledger_total(ledger) - ledger->burst_ns - CROWD_SLACK_NS;

	/* One worker that has skipped its safe points repays that alone. */
	delay_ns -= debt_of(ledger, debtor_of(wattr_ranking_last(&ledger->owing)));
	if (debtor && debtor->is_light)
		return delay_ns - CROWD_SLACK_NS;
	if (debtor && debtor->standing == WATTR_IN_CREDIT)
		ahead = wattr_ranking_position(&debtor->rank);
	else if (debtor && debtor->standing == WATTR_OWING)
		ahead += wattr_ranking_position(&debtor->rank);
	return delay_ns + ahead * ledger->mean_spent_ns;
}

static void learn_spending(struct wattr_ledger *ledger, struct wattr_debtor *debtor)
{
	if (debtor->is_running && debtor->spent_ns) {
		if (ledger->mean_spent_ns)
			ledger->mean_spent_ns +=
				(s64)(debtor->spent_ns - ledger->mean_spent_ns) / 16;
		else
			ledger->mean_spent_ns = debtor->spent_ns;
	}
	debtor->spent_ns = 0;
}

/*
 * A safe point.  Returns how long the worker must sleep or, negated, how much
 * more it may spend.  The sleep is an estimate, so ask again after it.
 * grace_ns of the debt may be left for the next safe point.  The debtor may be NULL.
 */
s64 wattr_ledger_ask(struct wattr_ledger *ledger, struct wattr_debtor *debtor, u64 grace_ns)
{
	bool is_crowd = count_debtors(ledger) > MAX_WITHOUT_TURNS;
	s64 delay_ns;

	if (debtor)
		learn_spending(ledger, debtor);
	delay_ns = delay_for_debt(ledger, debtor, grace_ns);
	if (is_crowd)
		delay_ns = max(delay_ns, delay_for_turn(ledger, debtor));
	if (!debtor)
		return delay_ns;

	debtor->is_running = delay_ns <= 0;
	debtor->paces_until_ns = ledger->now_ns + max_t(s64, delay_ns, 0) + WATTR_LEDGER_STALE_NS;
	if (delay_ns <= 0) {
		/* It keeps credit for as long as it may need to spend it. */
		debtor->waits_until_ns = 0;
		if (debtor->standing == WATTR_IN_CREDIT)
			debtor->waits_until_ns = ledger->now_ns + PATIENCE_NS;
		return delay_ns;
	}
	debtor->is_light = false;
	/* Those who wait only for common debt are counted too, or all would go on at once. */
	if (is_crowd || debtor->standing != WATTR_OWING)
		debtor->waits_until_ns = ledger->now_ns + delay_ns + PATIENCE_NS;
	if (debtor->standing == WATTR_CLEAR)
		set_debt(ledger, debtor, 0);
	return delay_ns;
}

/* A safe point of a dry run.  Returns how long the worker would sleep, and acts as if it had. */
u64 wattr_ledger_forgive(struct wattr_ledger *ledger, struct wattr_debtor *debtor)
{
	s64 delay_ns = delay_for_debt(ledger, debtor, 0);

	if (debtor)
		debtor->paces_until_ns = ledger->now_ns + WATTR_LEDGER_STALE_NS;
	if (delay_ns <= 0)
		return 0;
	ledger->common_ns = min(ledger->common_ns, ledger->burst_ns);
	if (debtor)
		set_debt(ledger, debtor,
			 min(debt_of(ledger, debtor), allowed_debt_of(ledger, debtor)));
	return delay_ns;
}

/* The worker has gone.  What it spent still counts. */
void wattr_ledger_forget(struct wattr_ledger *ledger, struct wattr_debtor *debtor)
{
	s64 debt_ns = debt_of(ledger, debtor);

	debtor->waits_until_ns = 0;
	set_debt(ledger, debtor, 0);
	add_to_common(ledger, debt_ns);
}

u64 wattr_ledger_owed(const struct wattr_ledger *ledger, const struct wattr_debtor *debtor)
{
	return max_t(s64, debt_of(ledger, debtor), 0);
}

/* Adds to a debtor's debt, or without one to the common debt. */
void wattr_ledger_restore(struct wattr_ledger *ledger, struct wattr_debtor *debtor, u64 owed_ns)
{
	s64 most_ns = ledger->burst_ns + WATTR_LEDGER_MAX_DEBT_NS;
	s64 debt_ns = min_t(u64, owed_ns, most_ns);

	if (debtor)
		set_debt(ledger, debtor, min(debt_of(ledger, debtor) + debt_ns, most_ns));
	else
		add_to_common(ledger, debt_ns);
}

/* The rate has risen, so the same debt is fewer nanoseconds of it.  The next advance repays that. */
void wattr_ledger_speed_up(struct wattr_ledger *ledger, u64 old_rate, u64 new_rate)
{
	u64 total_ns = max_t(s64, wattr_ledger_total(ledger) - ledger->unspent_ns, 0);

	ledger->unspent_ns += total_ns - mul_u64_u64_div_u64(total_ns, old_rate, new_rate);
	ledger->mean_spent_ns = mul_u64_u64_div_u64(ledger->mean_spent_ns, old_rate, new_rate);
}
