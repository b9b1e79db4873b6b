// SPDX-License-Identifier: MIT
/*
 * The answer to "why was this work slow?".  The victims' counters are exact, and the
 * causes are estimates, so the causes only say how to divide the counters.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "query.h"

/*
 * Causes that explain at least this part of a counter are stretched over all of it.  With
 * less, the remainder is unknown.  Waits are sampled, and so fall short by chance.  What
 * is missing of the sleeps is mostly one that has not ended, which may have another cause.
 */
#define ENOUGH_OF_WAITS 0.75
#define ENOUGH_OF_SLEEPS 0.9

/* The causes of a victim's sleep can add up to more than it slept.  They count in this order. */
enum tier {
	TIER_TIMELY, /* booked as the time passes */
	/*
	 * Booked whole when a sleep ends, though most of it may lie before the span.  A connection
	 * that wakes after an hour must not explain away the sleep of another that waits for a lock.
	 */
	TIER_ENDED,
	/* These two stand in for such a cause while the sleep lasts. */
	TIER_LOCK,
	TIER_OTHER,
	NR_TIERS
};

/* One victim's blocked time without I/O wait, and what its causes add up to. */
struct sleeper {
	uint64_t exact_ns;
	uint64_t booked_ns[NR_TIERS];
	uint64_t counted_ns[NR_TIERS]; /* how much of that fits */
	uint64_t idle_ns;	       /* the part for which it waited for work */
	bool is_labelled_idle;
};

struct inquiry {
	const struct wattr_snapshot *snapshot;
	const struct wattr_query *query;
	struct wattr_query *by_tag, *by_name, *by_command,
		*by_cgroup; /* for culprits that lack the keys */
	struct sleeper *sleepers;
	struct wattr_lookup sleeper_by_work;
	struct wattr_snapshot *answer;
};

static const struct wattr_work anybody = { .uid = WATTR_UID_ANY };

static uint64_t sleep_ns(const uint64_t *counters)
{
	if (counters[WATTR_BLOCKED_NS] == UINT64_MAX)
		return UINT64_MAX;
	return wattr_sub_or_zero(counters[WATTR_BLOCKED_NS], counters[WATTR_IO_WAIT_NS]);
}

static uint64_t scale_ns(uint64_t ns, uint64_t numerator, uint64_t denominator)
{
	long double scaled = (long double)ns * numerator / denominator;

	return scaled < numerator ? (uint64_t)scaled : numerator;
}

static uint64_t sleeper_key(struct wattr_work work)
{
	work.birth = 0;
	work.cgroup = NULL;
	return wattr_work_identity(&work);
}

static bool is_selected(const struct inquiry *inquiry, const struct wattr_work *work)
{
	return wattr_query_selects(inquiry->query, work, NULL, inquiry->snapshot);
}

static struct sleeper *find_sleeper(const struct inquiry *inquiry, const struct wattr_work *work)
{
	size_t position = wattr_lookup_find(&inquiry->sleeper_by_work, sleeper_key(*work));

	return position == WATTR_NOWHERE ? NULL : &inquiry->sleepers[position];
}

/* The module learns why a thread slept only when it wakes, so the tag can say it too. */
static bool is_labelled_idle(const struct wattr_snapshot *snapshot, const struct wattr_work *work)
{
	const struct wattr_name *name = wattr_snapshot_find_name(snapshot, work->tag);

	return name && !(work->flags & WATTR_ROW_OTHER) && !strcmp(wattr_name_value(name), "idle");
}

static enum tier tier_of(unsigned int cause)
{
	if (cause == WATTR_WOKEN_BY_CLIENT || cause == WATTR_ASLEEP_FOR_TIMER)
		return TIER_TIMELY;
	if (cause == WATTR_ASLEEP_FOR_LOCK)
		return TIER_LOCK;
	if (cause == WATTR_ASLEEP_FOR_PEER || cause == WATTR_ASLEEP_MAYBE_IDLE)
		return TIER_OTHER;
	return TIER_ENDED;
}

static void add_booked_sleep(struct sleeper *sleeper, const struct wattr_cause_info *info)
{
	uint64_t *booked_ns;

	/* No part of a sum that is too large is known. */
	if (!sleeper || sleeper->exact_ns == UINT64_MAX)
		return;
	booked_ns = &sleeper->booked_ns[tier_of(info->cause)];
	*booked_ns = wattr_sum(*booked_ns, MIN(info->ns, sleeper->exact_ns));
	if (info->cause == WATTR_WOKEN_BY_CLIENT)
		sleeper->idle_ns = wattr_sum(sleeper->idle_ns, MIN(info->ns, sleeper->exact_ns));
}

static uint64_t scale_to_tier(const struct sleeper *sleeper, enum tier tier, uint64_t ns)
{
	if (sleeper->counted_ns[tier] == sleeper->booked_ns[tier])
		return ns;
	return scale_ns(ns, sleeper->counted_ns[tier], sleeper->booked_ns[tier]);
}

static void fit_tiers(struct sleeper *sleeper)
{
	uint64_t explained_ns = 0;

	for (int tier = 0; tier < NR_TIERS; tier++) {
		sleeper->counted_ns[tier] =
			MIN(sleeper->booked_ns[tier], sleeper->exact_ns - explained_ns);
		explained_ns += sleeper->counted_ns[tier];
	}
	sleeper->idle_ns = scale_to_tier(sleeper, TIER_TIMELY, sleeper->idle_ns);
	if (sleeper->is_labelled_idle)
		sleeper->idle_ns = sleeper->exact_ns;
	else if (explained_ns >= ENOUGH_OF_SLEEPS * sleeper->exact_ns)
		sleeper->idle_ns = scale_ns(sleeper->idle_ns, sleeper->exact_ns, explained_ns);
}

/* Idle time is found for each victim by itself, so that it adds up over any set of victims. */
static int find_sleepers(struct inquiry *inquiry)
{
	const struct wattr_snapshot *snapshot = inquiry->snapshot;
	struct wattr_lookup *lookup = &inquiry->sleeper_by_work;
	struct sleeper *sleeper;

	inquiry->sleepers = calloc(snapshot->rows.count + 1, sizeof(*inquiry->sleepers));
	if (!inquiry->sleepers)
		return -ENOMEM;
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct wattr_row *row = &snapshot->rows.at[i];

		if (!sleep_ns(row->counters) || !is_selected(inquiry, &row->work))
			continue;
		if (wattr_lookup_add(lookup, sleeper_key(row->work), lookup->count) == -ENOMEM)
			return -ENOMEM;
		sleeper = find_sleeper(inquiry, &row->work);
		sleeper->exact_ns = wattr_sum(sleeper->exact_ns, sleep_ns(row->counters));
		sleeper->is_labelled_idle = is_labelled_idle(snapshot, &row->work);
	}
	for (size_t i = 0; i < snapshot->causes.count; i++) {
		const struct wattr_cause_info *info = &snapshot->causes.at[i].info;

		if (!wattr_cause_is_wait(info->cause) && is_selected(inquiry, &info->victim))
			add_booked_sleep(find_sleeper(inquiry, &info->victim), info);
	}
	for (size_t i = 0; i < lookup->count; i++)
		fit_tiers(&inquiry->sleepers[i]);
	return 0;
}

static void free_sleepers(struct inquiry *inquiry)
{
	wattr_lookup_clear(&inquiry->sleeper_by_work);
	free(inquiry->sleepers);
}

/* Moves up to @most_ns of a sleeper's idle time to one of its rows, which has @idle_ns so far. */
static void give_idle_time(const struct inquiry *inquiry, const struct wattr_row *row,
			   uint64_t most_ns, uint64_t *idle_ns)
{
	struct sleeper *sleeper = find_sleeper(inquiry, &row->work);
	uint64_t ns;

	if (!sleeper || !sleeper->idle_ns || !is_selected(inquiry, &row->work))
		return;
	ns = MIN(MIN(most_ns, sleeper->idle_ns), sleep_ns(row->counters) - *idle_ns);
	*idle_ns += ns;
	if (!sleeper->is_labelled_idle)
		sleeper->idle_ns -= ns;
}

/* One command may be idle in one cgroup and stuck in another, so each first gets its own. */
static int divide_idle_time(const struct inquiry *inquiry, uint64_t *idle_ns)
{
	const struct wattr_snapshot *snapshot = inquiry->snapshot;
	struct wattr_lookup causes = {};
	int err = 0;

	for (size_t i = 0; err != -ENOMEM && i < snapshot->causes.count; i++) {
		const struct wattr_cause_info *info = &snapshot->causes.at[i].info;

		if (info->cause == WATTR_WOKEN_BY_CLIENT)
			err = wattr_lookup_add(&causes, wattr_work_identity(&info->victim), i);
	}
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		struct wattr_work work = snapshot->rows.at[i].work;
		size_t own;

		work.birth = 0;
		own = wattr_lookup_find(&causes, wattr_work_identity(&work));
		idle_ns[i] = 0;
		if (own != WATTR_NOWHERE)
			give_idle_time(inquiry, &snapshot->rows.at[i],
				       snapshot->causes.at[own].info.ns, &idle_ns[i]);
	}
	for (size_t i = 0; i < snapshot->rows.count; i++)
		give_idle_time(inquiry, &snapshot->rows.at[i], UINT64_MAX, &idle_ns[i]);
	wattr_lookup_clear(&causes);
	return err == -ENOMEM ? err : 0;
}

int wattr_snapshot_idle(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			uint64_t *idle_ns)
{
	struct inquiry inquiry = { snapshot, query };
	int err = find_sleepers(&inquiry);

	if (!err)
		err = divide_idle_time(&inquiry, idle_ns);
	free_sleepers(&inquiry);
	return err;
}

static uint64_t sleep_within_span(const struct inquiry *inquiry,
				  const struct wattr_cause_info *info)
{
	const struct sleeper *sleeper = find_sleeper(inquiry, &info->victim);

	if (!sleeper || sleeper->is_labelled_idle || sleeper->exact_ns == UINT64_MAX ||
	    info->cause == WATTR_WOKEN_BY_CLIENT)
		return 0;
	return scale_to_tier(sleeper, tier_of(info->cause), MIN(info->ns, sleeper->exact_ns));
}

static bool has_label(const struct inquiry *inquiry, const struct wattr_work *work, const char *key)
{
	const char *value = wattr_snapshot_work_label(inquiry->snapshot, work, key);

	return value && *value;
}

static bool has_a_key(const struct inquiry *inquiry, const struct wattr_work *work)
{
	const struct wattr_query *query = inquiry->query;

	for (size_t i = 0; i < query->nr_by; i++)
		if (query->by[i].kind != WATTR_KEY_LABEL ||
		    has_label(inquiry, work, query->by[i].text))
			return true;
	return false;
}

static const struct wattr_query *grouping_for(const struct inquiry *inquiry,
					      const struct wattr_work *culprit)
{
	const char *cgroup = wattr_snapshot_work_label(inquiry->snapshot, culprit, "cgroup");

	if (has_a_key(inquiry, culprit))
		return inquiry->query;
	if (!(culprit->flags & WATTR_ROW_UNTAGGED))
		return inquiry->by_tag;
	if (has_label(inquiry, culprit, "container_name"))
		return inquiry->by_name;
	if (!cgroup || !strcmp(cgroup, "/") || has_label(inquiry, culprit, "unit") ||
	    has_label(inquiry, culprit, "container"))
		return inquiry->by_command;
	return inquiry->by_cgroup;
}

static int group_culprit(struct inquiry *inquiry, struct wattr_work *culprit, uint64_t ns)
{
	int result = wattr_query_name_group(grouping_for(inquiry, culprit), inquiry->snapshot,
					    culprit, ns, inquiry->answer);

	return result < 0 ? result : 0;
}

static int sum_causes(struct inquiry *inquiry)
{
	size_t count = inquiry->snapshot->causes.count;
	uint64_t *crowds_ns = calloc(count + 1, sizeof(*crowds_ns));
	int err = crowds_ns ? wattr_crowds_divide(inquiry->snapshot, inquiry->query, crowds_ns) :
			      -ENOMEM;

	for (size_t i = 0; !err && i < count; i++) {
		struct wattr_cause_info info = inquiry->snapshot->causes.at[i].info;

		if (wattr_cause_is_total(info.cause))
			info.cause &= ~WATTR_WAIT_TOTAL;
		else if (!is_selected(inquiry, &info.victim))
			continue;
		if (wattr_cause_is_wait(info.cause))
			info.ns = crowds_ns[i];
		else
			info.ns = sleep_within_span(inquiry, &info);
		info.victim = anybody;
		if (info.ns && wattr_cause_has_culprit(info.cause))
			err = group_culprit(inquiry, &info.culprit, info.ns);
		if (!err)
			err = wattr_snapshot_sum_cause(inquiry->answer, info);
	}
	free(crowds_ns);
	return err;
}

/* Tagged and untagged culprits in one group, such as a unit, become one. */
static void join_mixed_groups(struct wattr_snapshot *answer)
{
	for (size_t i = 0; i < answer->causes.count; i++) {
		struct wattr_cause_info *untagged = &answer->causes.at[i].info, twin = *untagged;
		struct wattr_cause_info *tagged;

		if (!(twin.culprit.flags & WATTR_ROW_UNTAGGED))
			continue;
		twin.culprit.flags &= ~WATTR_ROW_UNTAGGED;
		tagged = wattr_snapshot_find_cause(answer, &twin);
		if (tagged) {
			tagged->ns = wattr_sum(tagged->ns, untagged->ns);
			untagged->ns = 0;
		}
	}
}

/* Makes the causes of one kind add up to @exact_ns.  @unknown is that kind's unknown cause. */
static int fit_causes(struct wattr_snapshot *answer, unsigned int unknown, uint64_t exact_ns,
		      double enough)
{
	struct wattr_cause_info *largest = NULL;
	uint64_t explained_ns = 0, left_ns = exact_ns;

	for (size_t i = 0; i < answer->causes.count; i++) {
		struct wattr_cause_info *info = &answer->causes.at[i].info;

		if (wattr_cause_is_wait(info->cause) != wattr_cause_is_wait(unknown))
			continue;
		explained_ns = wattr_sum(explained_ns, info->ns);
		if (!largest || info->ns > largest->ns)
			largest = info;
	}
	if (!largest || !explained_ns || explained_ns < enough * exact_ns) {
		struct wattr_cause_info rest = { anybody, anybody, exact_ns - explained_ns,
						 unknown };

		return wattr_snapshot_sum_cause(answer, rest);
	}
	for (size_t i = 0; i < answer->causes.count; i++) {
		struct wattr_cause_info *info = &answer->causes.at[i].info;

		if (wattr_cause_is_wait(info->cause) != wattr_cause_is_wait(unknown))
			continue;
		info->ns = MIN(scale_ns(info->ns, exact_ns, explained_ns), left_ns);
		left_ns -= info->ns;
	}
	largest->ns += left_ns; /* what was lost in rounding */
	return 0;
}

static int compare_causes(const void *left, const void *right)
{
	const struct wattr_cause_info *a = left, *b = right;
	int result = COMPARE(!a->ns, !b->ns);

	if (!result)
		result = COMPARE(wattr_cause_is_wait(b->cause), wattr_cause_is_wait(a->cause));
	if (!result)
		result = COMPARE(a->cause == WATTR_WOKEN_BY_CLIENT,
				 b->cause == WATTR_WOKEN_BY_CLIENT);
	if (!result)
		result = COMPARE(a->cause == WATTR_ASLEEP_MAYBE_IDLE,
				 b->cause == WATTR_ASLEEP_MAYBE_IDLE);
	if (!result)
		result = COMPARE(b->ns, a->ns);
	if (!result)
		result = COMPARE(a->cause, b->cause);
	if (!result)
		result = wattr_work_compare(&a->culprit, &b->culprit);
	return result;
}

/* Those with no time sort last, and are dropped. */
static void sort_causes(struct wattr_snapshot *answer)
{
	if (answer->causes.count)
		qsort(answer->causes.at, answer->causes.count, sizeof(*answer->causes.at),
		      compare_causes);
	while (answer->causes.count && !answer->causes.at[answer->causes.count - 1].info.ns)
		answer->causes.count--;
	wattr_lookup_clear(&answer->cause_by_identity);
}

static int new_grouping(const char *const *keys, struct wattr_query **out)
{
	int err = wattr_query_new(out);

	while (!err && *keys)
		err = wattr_query_by(*out, *keys++);
	return err;
}

static int sum_victims(struct inquiry *inquiry)
{
	uint64_t sums[WATTR_NR_COUNTERS] = {};
	struct wattr_work victims = anybody;

	for (size_t i = 0; i < inquiry->snapshot->rows.count; i++) {
		const struct wattr_row *row = &inquiry->snapshot->rows.at[i];

		if (!is_selected(inquiry, &row->work))
			continue;
		wattr_add_counters(sums, row->counters);
		victims.flags |= row->work.flags & WATTR_ROW_UNTAGGED;
	}
	if (wattr_counters_are_zero(sums))
		return 0;
	if (wattr_snapshot_sum_row(inquiry->answer, victims, sums) < 0)
		return -ENOMEM;
	/* The sleep in that row may be the tagged victims'. */
	inquiry->answer->has_untagged_sleep = inquiry->snapshot->has_untagged_sleep;
	return 0;
}

/* The other causes of sleep divide what idle time leaves. */
static int fit_sleeps(struct inquiry *inquiry)
{
	struct wattr_cause_info idle = { anybody, anybody, 0, WATTR_WOKEN_BY_CLIENT };
	uint64_t all_ns = sleep_ns(inquiry->answer->totals), asleep_ns = 0;

	for (size_t i = 0; i < inquiry->sleeper_by_work.count; i++) {
		const struct sleeper *sleeper = &inquiry->sleepers[i];

		idle.ns = MIN(wattr_sum(idle.ns, sleeper->idle_ns), all_ns);
		asleep_ns = wattr_sum(asleep_ns, sleeper->exact_ns - sleeper->idle_ns);
	}
	if (all_ns != UINT64_MAX)
		asleep_ns = all_ns - idle.ns;
	if (fit_causes(inquiry->answer, WATTR_WOKEN_UNKNOWN, asleep_ns, ENOUGH_OF_SLEEPS))
		return -ENOMEM;
	return wattr_snapshot_sum_cause(inquiry->answer, idle);
}

static int fill_answer(struct inquiry *inquiry)
{
	static const char *const tag_keys[] = { "tag", NULL };
	static const char *const name_keys[] = { "namespace", "pod", "container_name", "command",
						 NULL };
	static const char *const command_keys[] = { "unit", "container", "command", NULL };
	static const char *const cgroup_keys[] = { "cgroup", "command", NULL };
	struct wattr_snapshot *answer = inquiry->answer;

	if (find_sleepers(inquiry) || new_grouping(tag_keys, &inquiry->by_tag) ||
	    new_grouping(name_keys, &inquiry->by_name) ||
	    new_grouping(command_keys, &inquiry->by_command) ||
	    new_grouping(cgroup_keys, &inquiry->by_cgroup) || sum_victims(inquiry) ||
	    sum_causes(inquiry))
		return -ENOMEM;
	join_mixed_groups(answer);
	if (fit_causes(answer, WATTR_WAIT_UNKNOWN, answer->totals[WATTR_RUNQUEUE_NS],
		       ENOUGH_OF_WAITS) ||
	    fit_sleeps(inquiry))
		return -ENOMEM;
	sort_causes(answer);
	return 0;
}

int wattr_snapshot_why(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
		       struct wattr_snapshot **out)
{
	struct inquiry inquiry = { snapshot, query };
	int err = wattr_snapshot_new_like(snapshot, &inquiry.answer);

	if (err)
		return err;
	err = fill_answer(&inquiry);
	wattr_query_free(inquiry.by_tag);
	wattr_query_free(inquiry.by_name);
	wattr_query_free(inquiry.by_command);
	wattr_query_free(inquiry.by_cgroup);
	free_sleepers(&inquiry);
	return wattr_snapshot_finish(inquiry.answer, err, out);
}
