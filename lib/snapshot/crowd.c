// SPDX-License-Identifier: MIT
/*
 * Among thousands of tags, the module cannot keep each pair of victim and culprit.  It does keep
 * each culprit's total against a crowd: all the tags of one owner in one cgroup.  So the wait that
 * the victims' own pairs do not explain is divided as their crowd's was.  So is all of it,
 * if their own few samples differ from the crowd's many by no more than chance.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "query.h"

/* With fewer causes than this, a victim's own samples are enough. */
#define LARGE_CROWD 32
/* To judge chance by: there is a sample for so much of a wait, and about so many for a long one. */
#define SAMPLE_NS 1e6
#define SAMPLES_IN_LONG_WAIT 4
/* A culprit's row may lack some of its time, so blame is cut only at this many times the possible. */
#define ROOM_FOR_DOUBT 4

/* Culprits with one parent, such as a tenant's queries. */
struct family {
	double total_ns;
	double paired_ns;
	double victims_paired_ns;
};

struct crowd {
	double victims_wait_ns; /* these two are exact, where all else is from samples */
	double victims_switches;
	size_t nr_parts;
	const struct family *first, *victims_first; /* the worst for all, and for the victims */
	bool stands_for_victims;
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

/* The sum of a tag's rows in one cgroup.  It has another row after each eviction. */
struct usage {
	double cpu_ns;
	double switches;
};

/* Each array has an entry for each cause or row, of which only the first equal one's is used. */
struct census {
	const struct wattr_snapshot *snapshot;
	const struct wattr_query *query;
	struct crowd *crowds;
	struct part *parts;
	struct family *families;
	struct usage *usages;
	struct wattr_lookup crowd_by_key, part_by_key, family_by_key, usage_by_key;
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

/* NULL if memory ran out. */
static struct family *get_family(struct census *census, size_t position)
{
	struct wattr_cause_info info = census->snapshot->causes.at[position].info;
	const struct wattr_name *name =
		wattr_snapshot_find_name(census->snapshot, info.culprit.tag);
	uint64_t key;

	if (name && name->parent)
		info.culprit.tag = name->parent;
	key = part_key(&info);
	if (wattr_lookup_add(&census->family_by_key, key, position) == -ENOMEM)
		return NULL;
	return &census->families[wattr_lookup_find(&census->family_by_key, key)];
}

static int add_total(struct census *census, const struct wattr_cause_info *info, size_t position)
{
	struct family *family = get_family(census, position);
	struct crowd *crowd;
	struct part *part;

	if (!family ||
	    wattr_lookup_add(&census->crowd_by_key, crowd_key(&info->victim), position) ==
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
		crowd->nr_parts++;
		part->total_ns += (double)info->ns;
		family->total_ns += (double)info->ns;
		if (!crowd->first || family->total_ns > crowd->first->total_ns)
			crowd->first = family;
	}
	return 0;
}

static uint64_t usage_key(struct wattr_work work)
{
	work.birth = 0;
	return wattr_work_identity(&work);
}

static struct usage *find_usage(const struct census *census, const struct wattr_work *work)
{
	size_t position = wattr_lookup_find(&census->usage_by_key, usage_key(*work));

	return position == WATTR_NOWHERE ? NULL : &census->usages[position];
}

static int add_usage(struct census *census, const struct wattr_row *row, size_t position)
{
	struct usage *usage;

	if (wattr_lookup_add(&census->usage_by_key, usage_key(row->work), position) == -ENOMEM)
		return -ENOMEM;
	usage = find_usage(census, &row->work);
	usage->cpu_ns += (double)row->counters[WATTR_CPU_NS];
	usage->switches += (double)row->counters[WATTR_SWITCHES];
	return 0;
}

/*
 * In a large crowd, one sample can stand for a whole long wait.  But in each wait, the victim has
 * lost no more to a culprit than that has run.
 */
static uint64_t possible_ns(const struct census *census, const struct crowd *crowd,
			    const struct wattr_cause_info *info)
{
	const struct usage *victim, *culprit;

	if (crowd->nr_parts < LARGE_CROWD || info->cause != WATTR_WAIT_FOR_WORK)
		return info->ns;
	victim = find_usage(census, &info->victim);
	culprit = find_usage(census, &info->culprit);
	if (!victim || !culprit || !culprit->cpu_ns)
		return info->ns;
	return (uint64_t)MIN(MIN((double)info->ns, 0x1p63),
			     ROOM_FOR_DOUBT * (victim->switches + 1) * culprit->cpu_ns);
}

static int add_pair(struct census *census, const struct wattr_cause_info *info, size_t position)
{
	struct crowd *crowd = find_crowd(census, &info->victim);
	struct part unused = {}, *part = find_part(census, info) ?: &unused;
	struct family *family;
	double ns;

	if (!crowd)
		return 0;
	part->paired_ns += (double)info->ns;
	family = get_family(census, position);
	if (!family)
		return -ENOMEM;
	family->paired_ns += (double)info->ns;
	if (!is_victim(census, &info->victim))
		return 0;
	ns = (double)possible_ns(census, crowd, info);
	part->victims_paired_ns += ns;
	crowd->victims_paired_ns += ns;
	family->victims_paired_ns += ns;
	if (!crowd->victims_first ||
	    family->victims_paired_ns > crowd->victims_first->victims_paired_ns)
		crowd->victims_first = family;
	return 0;
}

static double whole_of(const struct crowd *crowd)
{
	return MAX(MAX(crowd->whole_ns, crowd->totals_ns), 1);
}

/*
 * Both must put the same culprit first, with shares within three standard deviations.  The pairs
 * that a victim keeps are a chance few, so those that it has lost count as they would be divided.
 */
static bool agrees_with_victims(const struct crowd *crowd)
{
	double wait_ns = MAX(MAX(crowd->victims_wait_ns, crowd->victims_paired_ns), 1);
	double samples =
		MIN(wait_ns / SAMPLE_NS, SAMPLES_IN_LONG_WAIT * MAX(crowd->victims_switches, 1));
	const struct family *first = crowd->first;
	double share, first_ns, difference;

	if (crowd->nr_parts < LARGE_CROWD || !crowd->victims_first)
		return false;
	share = first->total_ns / whole_of(crowd);
	first_ns = first->victims_paired_ns + MIN(share * (wait_ns - crowd->victims_paired_ns),
						  MAX(first->total_ns - first->paired_ns, 0));
	difference = share - first_ns / wait_ns;
	return (first == crowd->victims_first ||
		first_ns > crowd->victims_first->victims_paired_ns) &&
	       difference * difference * samples <= 3 * 3 * 0.25;
}

/*
 * A cause gets what the victims' pairs lack of its share.  But it gets no more than has been
 * left out of all pairs, so a wait that has no samples at all stays unknown.
 */
static void find_wanted(struct part *part, bool is_rest)
{
	struct crowd *crowd = part->crowd;

	/* The lightest totals may have been dropped too. */
	if (is_rest)
		part->total_ns = MAX(whole_of(crowd) - crowd->totals_ns, 0);
	part->wanted_ns = crowd->victims_wait_ns * part->total_ns / whole_of(crowd);
	if (!crowd->stands_for_victims)
		part->wanted_ns = MIN(part->wanted_ns - part->victims_paired_ns,
				      part->total_ns - part->paired_ns);
	part->wanted_ns = MAX(part->wanted_ns, 0);
	crowd->wanted_ns += part->wanted_ns;
}

static uint64_t find_given_ns(const struct census *census, size_t position)
{
	const struct wattr_cause_info *info = &census->snapshot->causes.at[position].info;
	const struct crowd *crowd = find_crowd(census, &info->victim);
	const struct part *part = &census->parts[position];
	double left_ns;

	if (!wattr_cause_is_total(info->cause) && !crowd)
		return info->ns;
	if (!wattr_cause_is_total(info->cause))
		return crowd->stands_for_victims ? 0 : possible_ns(census, crowd, info);
	if (!crowd || !part->crowd)
		return 0;
	left_ns = crowd->victims_wait_ns;
	if (!crowd->stands_for_victims)
		left_ns = MAX(left_ns - crowd->victims_paired_ns, 0);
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
	for (size_t i = 0; census->crowd_by_key.count && i < snapshot->rows.count; i++)
		if (add_usage(census, &snapshot->rows.at[i], i))
			return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		if (causes[i].info.cause < WATTR_WAIT_TOTAL && add_pair(census, &causes[i].info, i))
			return -ENOMEM;
	for (size_t i = 0; i < snapshot->rows.count; i++) {
		const struct wattr_row *row = &snapshot->rows.at[i];
		struct crowd *crowd = find_crowd(census, &row->work);

		if (!crowd || !is_victim(census, &row->work))
			continue;
		crowd->victims_wait_ns += (double)row->counters[WATTR_RUNQUEUE_NS];
		crowd->victims_switches += (double)row->counters[WATTR_SWITCHES];
	}
	for (size_t i = 0; i < count; i++)
		census->crowds[i].stands_for_victims = agrees_with_victims(&census->crowds[i]);
	for (size_t i = 0; i < count; i++)
		if (census->parts[i].crowd)
			find_wanted(&census->parts[i],
				    causes[i].info.cause == (WATTR_WAIT_TOTAL | WATTR_WAIT_ANY));
	for (size_t i = 0; i < count; i++)
		if (wattr_cause_is_wait(causes[i].info.cause))
			given_ns[i] = find_given_ns(census, i);
	return 0;
}

int wattr_crowds_divide(const struct wattr_snapshot *snapshot, const struct wattr_query *query,
			uint64_t *given_ns)
{
	struct census census = { snapshot, query };
	int err = -ENOMEM;

	census.crowds = calloc(snapshot->causes.count + 1, sizeof(*census.crowds));
	census.parts = calloc(snapshot->causes.count + 1, sizeof(*census.parts));
	census.families = calloc(snapshot->causes.count + 1, sizeof(*census.families));
	census.usages = calloc(snapshot->rows.count + 1, sizeof(*census.usages));
	if (census.crowds && census.parts && census.families && census.usages)
		err = take_census(&census, given_ns);
	wattr_lookup_clear(&census.crowd_by_key);
	wattr_lookup_clear(&census.part_by_key);
	wattr_lookup_clear(&census.family_by_key);
	wattr_lookup_clear(&census.usage_by_key);
	free(census.usages);
	free(census.families);
	free(census.crowds);
	free(census.parts);
	return err;
}
