// SPDX-License-Identifier: MIT
/*
 * Among thousands of tags, the module cannot keep each pair of victim and culprit.  It does keep
 * each culprit's total against a crowd: all the tags of one owner in one cgroup.  So the wait that
 * the victims' own pairs do not explain is divided as their crowd's was.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "query.h"

struct crowd {
	double victims_wait_ns; /* exact, where all else is from samples */
	double victims_paired_ns;
	double whole_ns; /* the sum of all its waits */
	double totals_ns;
	double wanted_ns;
};

/* One cause of a crowd's wait. */
struct part {
	double total_ns;
	double paired_ns; /* how much of the total some pair has */
	double victims_paired_ns;
	double wanted_ns;
	struct crowd *crowd;
};

/* Each array has an entry for each cause, of which only the first equal total's is used. */
struct census {
	const struct wattr_snapshot *snapshot;
	const struct wattr_query *query;
	struct crowd *crowds;
	struct part *parts;
	struct wattr_lookup crowd_by_key, part_by_key;
};

static uint64_t crowd_key(const struct wattr_work *victim)
{
	const struct wattr_work crowd = { victim->host, victim->cgroup, .uid = victim->uid };

	return wattr_work_identity(&crowd);
}

static uint64_t part_key(const struct wattr_cause_info *info)
{
	uint64_t parts[] = { crowd_key(&info->victim), wattr_work_identity(&info->culprit),
			     info->cause & ~WATTR_WAIT_TOTAL };

	return wattr_lookup_digest(parts, sizeof(parts));
}

/* A row that stands for many has been explained already, and untagged work has no totals. */
static struct crowd *find_crowd(const struct census *census, const struct wattr_work *victim)
{
	size_t position = wattr_lookup_find(&census->crowd_by_key, crowd_key(victim));

	if (position == WATTR_NOWHERE || victim->flags & (WATTR_ROW_REST | WATTR_ROW_UNTAGGED))
		return NULL;
	return &census->crowds[position];
}

static struct part *find_part(const struct census *census, const struct wattr_cause_info *info)
{
	size_t position = wattr_lookup_find(&census->part_by_key, part_key(info));

	return position == WATTR_NOWHERE ? NULL : &census->parts[position];
}

static bool is_victim(const struct census *census, const struct wattr_work *work)
{
	return wattr_query_selects(census->query, work, NULL, census->snapshot);
}

static int add_total(struct census *census, const struct wattr_cause_info *info, size_t position)
{
	struct crowd *crowd;
	struct part *part;

	if (wattr_lookup_add(&census->crowd_by_key, crowd_key(&info->victim), position) ==
		    -ENOMEM ||
	    wattr_lookup_add(&census->part_by_key, part_key(info), position) == -ENOMEM)
		return -ENOMEM;
	crowd = find_crowd(census, &info->victim);
	part = find_part(census, info);
	if (!crowd || !part)
		return 0;
	part->crowd = crowd;
	if (info->cause == (WATTR_WAIT_TOTAL | WATTR_WAIT_ANY)) {
		crowd->whole_ns += (double)info->ns;
	} else {
		crowd->totals_ns += (double)info->ns;
		part->total_ns += (double)info->ns;
	}
	return 0;
}

static void add_pair(const struct census *census, const struct wattr_cause_info *info)
{
	struct crowd *crowd = find_crowd(census, &info->victim);
	struct part unused = {}, *part = find_part(census, info) ?: &unused;

	if (!crowd)
		return;
	part->paired_ns += (double)info->ns;
	if (is_victim(census, &info->victim)) {
		part->victims_paired_ns += (double)info->ns;
		crowd->victims_paired_ns += (double)info->ns;
	}
}

/*
 * A cause gets what the victims' pairs lack of its share.  But it gets no more than has been
 * left out of all pairs, so a wait that has no samples at all stays unknown.
 */
static void find_wanted(struct part *part, bool is_rest)
{
	struct crowd *crowd = part->crowd;
	double whole_ns = MAX(crowd->whole_ns, crowd->totals_ns), share_ns;

	/* The lightest totals may have been dropped too. */
	if (is_rest)
		part->total_ns = whole_ns - crowd->totals_ns;
	share_ns = crowd->victims_wait_ns * part->total_ns / MAX(whole_ns, 1);
	part->wanted_ns = MIN(share_ns - part->victims_paired_ns, part->total_ns - part->paired_ns);
	part->wanted_ns = MAX(part->wanted_ns, 0);
	crowd->wanted_ns += part->wanted_ns;
}

static uint64_t find_given_ns(const struct part *part)
{
	const struct crowd *crowd = part->crowd;
	double left_ns = MAX(crowd->victims_wait_ns - crowd->victims_paired_ns, 0);

	return (uint64_t)MIN(part->wanted_ns * MIN(left_ns / MAX(crowd->wanted_ns, 1), 1), 0x1p63);
}

static int take_census(struct census *census, uint64_t *given_ns)
{
	const struct wattr_snapshot *snapshot = census->snapshot;
	const struct wattr_stored_cause *causes = snapshot->causes.at;
	size_t count = snapshot->causes.count;

	for (size_t i = 0; i < count; i++)
		if (wattr_cause_is_total(causes[i].info.cause) &&
		    add_total(census, &causes[i].info, i))
			return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		if (causes[i].info.cause < WATTR_WAIT_TOTAL)
			add_pair(census, &causes[i].info);
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct wattr_row *row = &snapshot->rows.at[i];
		struct crowd *crowd = find_crowd(census, &row->work);

		if (crowd && is_victim(census, &row->work))
			crowd->victims_wait_ns += (double)row->counters[WATTR_RUNQUEUE_NS];
	}
	for (size_t i = 0; i < count; i++)
		if (census->parts[i].crowd)
			find_wanted(&census->parts[i],
				    causes[i].info.cause == (WATTR_WAIT_TOTAL | WATTR_WAIT_ANY));
	for (size_t i = 0; i < count; i++)
		given_ns[i] = census->parts[i].crowd ? find_given_ns(&census->parts[i]) : 0;
	return 0;
}

int wattr_crowds_divide(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			uint64_t *given_ns)
{
	struct census census = { snapshot, query };
	int err = -ENOMEM;

	census.crowds = calloc(snapshot->causes.count + 1, sizeof(*census.crowds));
	census.parts = calloc(snapshot->causes.count + 1, sizeof(*census.parts));
	if (census.crowds && census.parts)
		err = take_census(&census, given_ns);
	wattr_lookup_clear(&census.crowd_by_key);
	wattr_lookup_clear(&census.part_by_key);
	free(census.crowds);
	free(census.parts);
	return err;
}
