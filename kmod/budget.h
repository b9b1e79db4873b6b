/* SPDX-License-Identifier: GPL-2.0-only */
/* Budgets on subtrees.  They are debited when tables are folded, never in a probe. */
#ifndef WATTR_BUDGET_H
#define WATTR_BUDGET_H

#include "row.h"
#include "table.h"

/* A thread at a safe point. */
struct wattr_question {
	u16 worker;
	u64 slept_ns; /* since it last asked */
	u64 ruling;   /* for this budget */
	/* What waking up to ask has cost.  Were it due at once, the thread could never leave. */
	u64 asking_cpu_ns;
};

/* The answer of all the budgets over a row. */
struct wattr_verdict {
	u64 delay_ns;
	u64 ruling;		       /* the id of the budget that asks for delay_ns */
	u64 lease[WATTR_NR_RESOURCES]; /* what may be spent before asking again */
};

int wattr_budget_set(const struct wattr_budget *request);
int wattr_budget_clear(const struct wattr_budget *request);
void wattr_budgets_forget(u16 worker);
int wattr_budgets_init(void);
void wattr_budgets_exit(void);

/* Under the tree lock. */
bool wattr_budgets_name(const struct wattr_row *row);
void wattr_budgets_debit(const struct wattr_row *row, const struct wattr_slot *slot);
void wattr_budgets_ask(const struct wattr_row *row, const struct wattr_question *question,
		       struct wattr_verdict *verdict);
size_t wattr_budgets_dump(u32 uid, void *records);

#endif
