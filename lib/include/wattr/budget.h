/* SPDX-License-Identifier: MIT */
/*
 * Budgets.  A budget covers every thread whose tag is at or below its own, or has
 * its labels.  A thread sleeps for it only at a safe point.  The pacing calls are
 * async-signal-safe, leave errno alone, and return 0 without the module.
 */
#ifndef WATTR_BUDGET_H
#define WATTR_BUDGET_H

#include <wattr/tag.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * wattr_pace() - a safe point: sleep if a budget over the thread's tag says so
 *
 * Return: 0, or -EINTR if a signal ended the sleep.
 */
int wattr_pace(void);

/**
 * wattr_pace_within() - a safe point with a limit on the sleep
 * @max_sleep_ns: the limit
 *
 * Return: the nanoseconds of sleep that are still owed, or -EINTR.
 */
int64_t wattr_pace_within(uint64_t max_sleep_ns);

/**
 * wattr_pace_delay() - a safe point for event loops and fibers, which never sleeps
 *
 * Return: for how many nanoseconds to put off work under the thread's tag.
 */
int64_t wattr_pace_delay(void);

/**
 * wattr_admission_delay() - for a server that refuses new work instead of sleeping
 *
 * Unlike wattr_pace_delay(), it looks at each budget's whole debt, whoever ran it
 * up.  So the answer is the same for every worker of a pool.
 *
 * Return: for how many nanoseconds the budgets over the thread's tag stay in debt.
 */
int64_t wattr_admission_delay(void);

/**
 * wattr_admission_delay_beyond() - the same, as if less CPU time had been used
 * @cpu_ns: how much less
 *
 * A client that was refused, and has waited, may need CPU time just to ask again, as for
 * a login.  A server that does not overlook that time would refuse the client for ever.
 *
 * Return: as from wattr_admission_delay().
 */
int64_t wattr_admission_delay_beyond(uint64_t cpu_ns);

/**
 * wattr_count_refusal() - count that work under the thread's tag was refused
 *
 * It is counted for the budget that has the longest wattr_admission_delay().
 */
void wattr_count_refusal(void);

/**
 * wattr_set_exempt() - keep the calling thread's work out of all budgets
 * @is_exempt: 0 brings it back under them
 *
 * This is for work that nobody asked for and that must not be slowed, such as a database's
 * replication.  Others would have to sleep for its debt.  Rows still count it.  Threads
 * and children that inherit a base tag inherit this with it.
 *
 * Return: 0, -EOPNOTSUPP if the module is too old, or an error as from wattr_attach().
 * If the module comes later, the setting applies then.
 */
int wattr_set_exempt(int is_exempt);

/**
 * wattr_spend() - count a cost of the application's own, then pace
 * @units: the cost, which is counted even if the sleep is interrupted
 *
 * Return: as from wattr_pace().
 */
int wattr_spend(uint64_t units);

/**
 * wattr_count_units() - wattr_spend() without the safe point
 * @units: the cost
 */
void wattr_count_units(uint64_t units);

/* Everyone for an administrator, and the caller's own uid for anyone else. */
#define WATTR_ANY_OWNER ((uid_t)-1)

/**
 * struct wattr_budget_options - a budget's rates and bursts; start from WATTR_BUDGET_OPTIONS()
 * @size: of this structure, so that it can grow
 * @cpus: the rate in CPUs; 0 is no limit
 * @cpu_burst_ns: 0 is 100 ms of the rate
 * @units_per_second: the rate in cost units; 0 is no limit
 * @units_burst: 0 is 100 ms of the rate
 * @uid: whose threads it covers
 * @dry_run: if not 0, only count what would have been delayed
 */
struct wattr_budget_options {
	size_t size;
	double cpus;
	uint64_t cpu_burst_ns;
	uint64_t units_per_second;
	uint64_t units_burst;
	uid_t uid;
	int dry_run;
};

/* clang-format off */
#define WATTR_BUDGET_OPTIONS() \
	{ sizeof(struct wattr_budget_options), 0, 0, 0, 0, WATTR_ANY_OWNER, 0 }
/* clang-format on */

/**
 * wattr_budget_set() - set a budget, or change one
 * @tag: need not be in use yet
 * @options: with at least one rate
 *
 * An administrator's budget and an owner's on the same tag both apply.  A
 * budget lasts until it is cleared or the module is unloaded; "wattrctl reload" keeps
 * it.  A burst of more than a day of its rate is cut to that.  The calls that change
 * budgets wait out a reload, for up to 3 seconds.
 *
 * Return: 0, -EINVAL, -EPERM for another's uid, -EDQUOT past the limit of
 * budgets, or -ENOENT without the module.
 */
int wattr_budget_set(wattr_tag_t tag, const struct wattr_budget_options *options);

/**
 * wattr_budget_clear() - clear the budgets on a tag, and wake their sleepers
 * @tag: the tag
 * @uid: only those for this owner, or WATTR_ANY_OWNER
 *
 * Return: how many; -EPERM if only an administrator's match, or -ESRCH if none do.
 */
int wattr_budget_clear(wattr_tag_t tag, uid_t uid);

/**
 * wattr_budget_clear_all() - clear every budget that the caller may
 *
 * Return: as from wattr_budget_clear().
 */
int wattr_budget_clear_all(void);

/**
 * struct wattr_budget_label - a label that work must have, at any depth of its tag
 * @key: as for wattr_tag_hash(); keys that follow from a cgroup, such as "unit", never match
 * @value: as for wattr_tag_hash()
 */
struct wattr_budget_label {
	const char *key;
	const char *value;
};

/**
 * struct wattr_budget_scope - the work that a budget covers: a tag, or else labels
 * @tag: all work at or below this tag; 0 for a budget by label
 * @where: all work that has every one of these labels, in any order and any program
 * @nr_where: their number; with @each, at most WATTR_MAX_DEPTH in all
 * @each: NULL, or a key whose every value gets the rates for itself, also values yet to come
 *
 * A budget whose @where also names a value of @each overrides the one
 * with @each, for that value.  Both must be an administrator's or both the same
 * user's, and a dry run never overrides a budget that is enforced.
 */
struct wattr_budget_scope {
	wattr_tag_t tag;
	const struct wattr_budget_label *where;
	size_t nr_where;
	const char *each;
};

/**
 * wattr_budget_set_on() - wattr_budget_set() for any scope
 * @scope: the work to cover
 * @options: with at least one rate
 * @flags: 0, or WATTR_BUDGET_FROM_FILE of <linux/wattr.h>
 *
 * Return: as from wattr_budget_set(); -ENAMETOOLONG for a label that is too long or
 * one too many; or -EOPNOTSUPP if the module is too old.
 */
int wattr_budget_set_on(const struct wattr_budget_scope *scope,
			const struct wattr_budget_options *options, unsigned int flags);

/**
 * wattr_budget_clear_on() - wattr_budget_clear() for any scope
 * @scope: as it was set, but with the labels in any order
 * @uid: only those for this owner, or WATTR_ANY_OWNER
 * @flags: 0, or WATTR_BUDGET_FROM_FILE for only the budget that wattr_budget_set_on()
 *	made with this flag and this @uid
 *
 * Return: as from wattr_budget_clear(), or an error of wattr_budget_set_on().
 */
int wattr_budget_clear_on(const struct wattr_budget_scope *scope, uid_t uid, unsigned int flags);

/**
 * wattr_budget_forgive() - write off the debt of budgets, and wake their sleepers
 * @scope: as it was set.  Or, for one value of a budget with @each, that budget's
 *	@where and the value's label
 * @uid: only those for this owner, or WATTR_ANY_OWNER
 *
 * The budgets stay, with their rates and their totals.
 *
 * Return: as from wattr_budget_clear_on().
 */
int wattr_budget_forgive(const struct wattr_budget_scope *scope, uid_t uid);

#ifdef __cplusplus
}
#endif

#endif
