// SPDX-License-Identifier: GPL-2.0-only
#include <linux/minmax.h>

#include "ledger.h"

#define for_each_debtor(debtor, ledger) \
	for (debtor = (ledger)->debtors; debtor != (ledger)->debtors + (ledger)->count; debtor++)

static struct wattr_debtor *find(const struct wattr_ledger *ledger, u16 worker)
{
	struct wattr_debtor *debtor;

	for_each_debtor(debtor, ledger)
		if (debtor->worker == worker)
			return debtor;
	return NULL;
}

static bool is_stale(const struct wattr_ledger *ledger, const struct wattr_debtor *debtor)
{
	return ledger->now_ns - debtor->paced_at_ns > WATTR_LEDGER_STALE_NS;
}

static u32 count_in_debt(const struct wattr_ledger *ledger)
{
	struct wattr_debtor *debtor;
	u32 count = 0;

	for_each_debtor(debtor, ledger)
		count += debtor->debt_ns > 0;
	return count;
}

/* Returns how much of the debt it took. */
static u64 reduce(u64 *debt_ns, u64 amount_ns)
{
	amount_ns = min(amount_ns, *debt_ns);
	*debt_ns -= amount_ns;
	return amount_ns;
}

/* Repays for the time that has passed.  Common debt gets half, so neither kind starves. */
void wattr_ledger_advance(struct wattr_ledger *ledger, u64 now_ns)
{
	u64 left_ns = now_ns - ledger->now_ns;
	struct wattr_debtor *debtor;
	u32 count, i;

	ledger->now_ns = now_ns;
	left_ns -= reduce(&ledger->common_ns, left_ns / 2);
	while (left_ns && (count = count_in_debt(ledger))) {
		u64 each_ns = left_ns / count + 1;

		for_each_debtor(debtor, ledger)
			left_ns -= reduce(&debtor->debt_ns, min(each_ns, left_ns));
	}
	reduce(&ledger->common_ns, left_ns);

	for (i = ledger->count; i--;)
		if (!ledger->debtors[i].debt_ns && is_stale(ledger, &ledger->debtors[i]))
			ledger->debtors[i] = ledger->debtors[--ledger->count];
}

u64 wattr_ledger_total(const struct wattr_ledger *ledger)
{
	u64 total_ns = ledger->common_ns;
	struct wattr_debtor *debtor;

	for_each_debtor(debtor, ledger)
		total_ns += debtor->debt_ns;
	return total_ns;
}

/* Past the cap the largest debt is written off, so that others' spending still counts. */
static void cap(struct wattr_ledger *ledger)
{
	u64 total_ns = wattr_ledger_total(ledger);

	while (total_ns > ledger->burst_ns + WATTR_LEDGER_MAX_DEBT_NS) {
		u64 *largest_ns = &ledger->common_ns;
		struct wattr_debtor *debtor;

		for_each_debtor(debtor, ledger)
			if (debtor->debt_ns > *largest_ns)
				largest_ns = &debtor->debt_ns;
		total_ns -=
			reduce(largest_ns, total_ns - ledger->burst_ns - WATTR_LEDGER_MAX_DEBT_NS);
	}
}

/* Worker 0 is any thread that has never paced. */
void wattr_ledger_debit(struct wattr_ledger *ledger, u16 worker, u64 amount_ns)
{
	struct wattr_debtor *debtor = find(ledger, worker);

	if (debtor && !is_stale(ledger, debtor))
		debtor->debt_ns += amount_ns;
	else
		ledger->common_ns += amount_ns;
	cap(ledger);
}

/* What a worker may owe.  Common debt past the burst makes it negative. */
static s64 share_of(const struct wattr_ledger *ledger, u64 debt_ns)
{
	s64 room_ns = ledger->burst_ns - ledger->common_ns;

	return room_ns > 0 ? room_ns / (count_in_debt(ledger) + !debt_ns) : room_ns;
}

/*
 * A safe point.  Returns how long the worker must sleep or, negated, how much
 * more it may spend.  The sleep is an estimate, so ask again after it.
 * grace_ns of the debt may be left for the next safe point.
 */
s64 wattr_ledger_ask(struct wattr_ledger *ledger, u16 worker, u64 grace_ns)
{
	struct wattr_debtor *self = find(ledger, worker), *debtor;
	s64 debt_ns, share_ns, delay_ns;

	if (!self && ledger->count < ledger->capacity) {
		self = &ledger->debtors[ledger->count++];
		*self = (struct wattr_debtor){ .worker = worker };
	}
	if (self)
		self->paced_at_ns = ledger->now_ns;
	debt_ns = self ? self->debt_ns : 0;
	share_ns = share_of(ledger, debt_ns);
	if (debt_ns <= share_ns + (s64)grace_ns)
		return min_t(s64, debt_ns - share_ns, 0);

	/* While it repays its excess, each other debtor repays as much, or all that it owes. */
	delay_ns = max_t(s64, -share_ns, 0);
	debt_ns -= max_t(s64, share_ns, 0);
	for_each_debtor(debtor, ledger)
		delay_ns += min_t(s64, debtor->debt_ns, debt_ns);
	return delay_ns;
}

/* For a dry run: as if the worker had slept. */
void wattr_ledger_forgive(struct wattr_ledger *ledger, u16 worker)
{
	struct wattr_debtor *self = find(ledger, worker);

	ledger->common_ns = min(ledger->common_ns, ledger->burst_ns);
	if (self)
		self->debt_ns = min_t(u64, self->debt_ns, share_of(ledger, self->debt_ns));
}

/* The worker has gone.  What it spent still counts. */
void wattr_ledger_forget(struct wattr_ledger *ledger, u16 worker)
{
	struct wattr_debtor *debtor = find(ledger, worker);

	if (!debtor)
		return;
	ledger->common_ns += debtor->debt_ns;
	*debtor = ledger->debtors[--ledger->count];
}
