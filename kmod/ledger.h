/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Who owes what under one limit.  This part knows nothing of the kernel.
 *
 * Amounts are in nanoseconds of the rate, so that one nanosecond repays one.
 * Repayment is shared evenly among those in debt, and a worker sleeps only
 * while it owes more than an even share of the burst.  So one that asks for
 * less than an even share never sleeps, and the rest get all that it leaves.
 */
#ifndef WATTR_LEDGER_H
#define WATTR_LEDGER_H

#include <linux/types.h>

#define WATTR_LEDGER_MAX_DEBT_NS 10000000000ULL
/* A worker that has not paced for so long is not counted on to repay what it spends next. */
#define WATTR_LEDGER_STALE_NS 2000000000ULL

struct wattr_debtor {
	u64 debt_ns;
	u64 paced_at_ns;
	u16 worker;
};

struct wattr_ledger {
	u64 now_ns;
	u64 burst_ns;
	/* Owed by threads that never pace or have gone; it shrinks everyone's share. */
	u64 common_ns;
	/* The owner of the ledger provides the array. */
	struct wattr_debtor *debtors;
	u32 count;
	u32 capacity;
};

void wattr_ledger_advance(struct wattr_ledger *ledger, u64 now_ns);
void wattr_ledger_debit(struct wattr_ledger *ledger, u16 worker, u64 amount_ns);
s64 wattr_ledger_ask(struct wattr_ledger *ledger, u16 worker, u64 grace_ns);
void wattr_ledger_forgive(struct wattr_ledger *ledger, u16 worker);
void wattr_ledger_forget(struct wattr_ledger *ledger, u16 worker);
u64 wattr_ledger_total(const struct wattr_ledger *ledger);

#endif
