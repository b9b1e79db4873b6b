/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Who owes what under one limit.  This part knows nothing of the kernel.
 *
 * Amounts are in nanoseconds of the rate, so that one nanosecond repays one.
 * Repayment is shared evenly among those in debt, and a worker sleeps only
 * while it owes more than an even share of the burst.  So one that asks for
 * less than an even share never sleeps, and the rest get all that it leaves.
 *
 * The ledger's clock says how much each debtor has repaid.  A debt is stored as
 * the reading at which it will be clear, so repaying touches no debtor.
 *
 * In a crowd, one step of each worker can be many seconds of the rate.  There a
 * worker also waits for its turn, until the budget as a whole can afford it.  It
 * earns credit meanwhile, which keeps the shares even.
 */
#ifndef WATTR_LEDGER_H
#define WATTR_LEDGER_H

#include "ranking.h"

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

/* All zeros at first, but for a random rank.priority. */
struct wattr_debtor {
	struct wattr_ranked rank; /* its value is the clock's reading at which it is clear */
	u64 paces_until_ns;	  /* from then on it is stale */
	u64 waits_until_ns;	  /* until then it may earn credit */
	u64 step_ns;		  /* spent since it was last let go on */
	u8 standing;		  /* an enum wattr_standing */
	bool is_light;		  /* it repaid all without having to sleep */
	bool is_running;	  /* it was let go on when it last asked */
};

struct wattr_ledger {
	u64 now_ns;
	u64 burst_ns;
	u64 clock_ns;
	u64 unspent_ns; /* repayment that the last advance did not get to */
	/* Owed by threads that never pace or have gone; it shrinks everyone's share. */
	u64 common_ns;
	u64 mean_step_ns; /* what a worker spends between two safe points */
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

#endif
