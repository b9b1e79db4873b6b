// SPDX-License-Identifier: GPL-2.0-or-later
/* No sum here can fail, since the CPU time of each is a part of a total that a snapshot holds. */
#include "cut.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "label.h"
#include "too-large.h"

/* A key with less than this part of the room for totals is hardly worth giving up. */
#define SMALL_KEY_PARTS 20
/* Each round gives up at least this part of the room, so that there are few rounds. */
#define ROUND_PARTS 16
/* A cgroup that is given up goes straight to its ancestor at this depth, if it is deeper. */
#define MAX_CGROUP_DEPTH 8

char *const cut_default_keys[1] = { "tenant" };

/* Stands for the cgroups of rows where a key is expected.  No label can have it. */
static const char cgroup_key[] = "/";

struct cutter {
	const struct wattr_snapshot *source;
	struct span *result;
	/* Tagged and untagged rows are cut apart, each within limits of their own. */
	unsigned int untagged; /* WATTR_ROW_UNTAGGED or 0 */
	struct cut_limits limits;
	struct span totals;		/* the rows that did not stay as they were; no names */
	struct wattr_lookup inner_keys; /* digests of the keys that have labels below them */
};

/* A key, and the number of totals whose last label has it. */
struct key_use {
	const char *key;
	size_t rows;
};

static uint64_t digest_key(const char *key)
{
	return wattr_lookup_digest(key, strlen(key));
}

static bool is_being_cut(const struct cutter *cutter, const struct wattr_row *row)
{
	return (wattr_row_flags(row) & WATTR_ROW_UNTAGGED) == cutter->untagged;
}

static bool is_given_up_last(const struct cutter *cutter, const char *key)
{
	for (size_t i = 0; i < cutter->limits.nr_keys; i++)
		if (!strcmp(cutter->limits.keys[i], key))
			return true;
	return false;
}

/* The key of the last label; "tag" for a bare tag; or NULL if there is nothing to give up. */
static const char *last_key(const struct cutter *cutter, const struct wattr_row *row)
{
	const struct wattr_name *name;

	if (!wattr_row_tag(row))
		return NULL;
	name = wattr_snapshot_find_name(cutter->source, wattr_row_tag(row));
	return name ? wattr_name_key(name) : "tag";
}

static void add_to_parents_other(struct cutter *cutter, struct span *totals,
				 const struct wattr_row *row)
{
	const struct wattr_name *name =
		wattr_snapshot_find_name(cutter->source, wattr_row_tag(row));
	struct wattr_work work = *wattr_row_work(row);
	char number[LABEL_SHORT_BYTES];

	if (name)
		lost_add_label(&cutter->result->lost, wattr_name_key(name), wattr_name_value(name));
	else
		lost_add_label(&cutter->result->lost, "tag", label_number(number, work.tag));
	work.tag = name ? wattr_name_parent(name) : 0;
	work.flags |= WATTR_ROW_OTHER;
	span_add_row(totals, work, row, SPAN_ALL);
}

static void add_to_parent_cgroup(struct cutter *cutter, struct span *totals,
				 const struct wattr_row *row)
{
	struct wattr_work work = *wattr_row_work(row);
	char container[WATTR_MAX_VALUE_BYTES + 1], *parent;
	size_t length = 0;

	for (size_t i = 1, depth = 0; work.cgroup[i] && depth < MAX_CGROUP_DEPTH; i++) {
		if (work.cgroup[i] == '/') {
			length = i;
			depth++;
		}
	}
	parent = xstrndup(work.cgroup, length);
	/* A container's names stay for as long as the path is the container's. */
	if (wattr_cgroup_label(parent, "container", container)) {
		free(parent);
		parent =
			xasprintf("%.*s%s", (int)length, work.cgroup, strchrnul(work.cgroup, '\n'));
	}
	lost_add_cgroup(&cutter->result->lost, work.cgroup, parent);
	work.cgroup = parent;
	span_add_row(totals, work, row, SPAN_ALL);
	free(parent);
}

static void find_inner_keys(struct cutter *cutter)
{
	const struct wattr_name *name, *parent;
	wattr_tag_t seen = 0;

	for (size_t i = 0; (name = wattr_snapshot_name(cutter->source, i)); i++) {
		if (wattr_name_parent(name) == seen)
			continue;
		seen = wattr_name_parent(name);
		parent = wattr_snapshot_find_name(cutter->source, seen);
		if (parent)
			span_check(wattr_lookup_add(&cutter->inner_keys,
						    digest_key(wattr_name_key(parent)), 0));
	}
}

/* Whether a row ends in a label such as a query: one below others, with none below it. */
static bool ends_in_detail(const struct cutter *cutter, const struct wattr_row *row)
{
	const struct wattr_name *name;
	const char *key;

	if (!wattr_row_tag(row) || wattr_row_flags(row) & WATTR_ROW_OTHER)
		return false;
	name = wattr_snapshot_find_name(cutter->source, wattr_row_tag(row));
	if (!name || cutter->untagged)
		return true;
	key = wattr_name_key(name);
	if (!wattr_name_parent(name) || is_given_up_last(cutter, key))
		return false;
	return wattr_lookup_find(&cutter->inner_keys, digest_key(key)) == WATTR_NOWHERE;
}

/* A lock's victims use almost no CPU time, and they are what an operator looks for. */
static void choose_longest_waiters(const struct cutter *cutter, bool *stays)
{
	struct cut_length *waiters = NULL;
	const struct wattr_row *row;
	size_t count = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(cutter->source, i)); i++) {
		uint64_t ns;

		if (stays[i] || !is_being_cut(cutter, row))
			continue;
		/* Nearly all the sleep of untagged work is that of idle daemons. */
		ns = wattr_row_counter(row, wattr_row_flags(row) & WATTR_ROW_UNTAGGED ?
						    WATTR_IO_WAIT_NS :
						    WATTR_BLOCKED_NS);
		ns = too_large_add(ns, wattr_row_counter(row, WATTR_RUNQUEUE_NS));
		ns = too_large_add(ns, wattr_row_counter(row, WATTR_THROTTLED_NS));
		if (ns > wattr_row_counter(row, WATTR_CPU_NS))
			*XAPPEND(waiters, count) = (struct cut_length){ ns, i };
	}
	if (count > cutter->limits.rows / 4) {
		qsort(waiters, count, sizeof(*waiters), cut_compare_longest_first);
		count = cutter->limits.rows / 4;
	}
	for (size_t i = 0; i < count; i++)
		stays[waiters[i].index] = true;
	free(waiters);
}

/* For each row of the sorted source, whether it stays as it is.  The caller frees the array. */
static bool *choose_rows(const struct cutter *cutter)
{
	size_t count = wattr_snapshot_row_count(cutter->source);
	bool *stays = xcalloc(count, sizeof(*stays));

	for (size_t i = 0, kept = 0; i < count && kept < cutter->limits.rows; i++) {
		stays[i] = is_being_cut(cutter, wattr_snapshot_row(cutter->source, i));
		kept += stays[i];
	}
	choose_longest_waiters(cutter, stays);
	return stays;
}

static void copy_to_result(struct cutter *cutter, const struct wattr_row *row)
{
	struct wattr_work work = *wattr_row_work(row);

	/* Readers take a "rest" row for the work of their own --top. */
	work.flags &= ~WATTR_ROW_REST;
	span_copy_path(cutter->result, cutter->source, work.tag);
	span_add_row(cutter->result, work, row, SPAN_ALL);
}

static void divide_rows(struct cutter *cutter, const bool *stays)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(cutter->source, i)); i++) {
		if (!is_being_cut(cutter, row))
			continue;
		if (stays[i])
			copy_to_result(cutter, row);
		else if (ends_in_detail(cutter, row))
			add_to_parents_other(cutter, &cutter->totals, row);
		else
			span_add_row(&cutter->totals, *wattr_row_work(row), row, SPAN_ALL);
	}
}

/* Higher for a key that should go sooner. */
static int rank_key(const struct cutter *cutter, const struct key_use *use)
{
	if (use->rows < cutter->limits.totals / SMALL_KEY_PARTS)
		return 0;
	return is_given_up_last(cutter, use->key) ? 1 : 2;
}

/* Fills @divided with the totals that differ from another only in their cgroups. */
static size_t find_divided_totals(const struct cutter *cutter, struct wattr_lookup *divided)
{
	struct wattr_lookup seen = {};
	const struct wattr_row *row;
	size_t count = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(cutter->totals.snapshot, i)); i++) {
		uint64_t digest = cut_digest_work(wattr_row_work(row));

		if (!span_check(wattr_lookup_add(&seen, digest, 0)))
			continue;
		span_check(wattr_lookup_add(divided, digest, 0));
		count++;
	}
	wattr_lookup_clear(&seen);
	return count;
}

/* The key to give up next; one with no rows if none is left. */
static struct key_use choose_key(const struct cutter *cutter, size_t nr_divided)
{
	struct key_use *uses = NULL, best = { cgroup_key, nr_divided };
	struct wattr_lookup by_key = {};
	const struct wattr_row *row;
	size_t count = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(cutter->totals.snapshot, i)); i++) {
		const char *key = last_key(cutter, row);
		size_t index;

		if (!key)
			continue;
		index = wattr_lookup_find(&by_key, digest_key(key));
		if (index >= count) {
			index = count;
			span_check(wattr_lookup_add(&by_key, digest_key(key), index));
			XAPPEND(uses, count)->key = key;
		}
		uses[index].rows++;
	}
	for (size_t i = 0; i < count; i++) {
		int order = rank_key(cutter, &uses[i]) - rank_key(cutter, &best);

		if (!best.rows || order > 0 || (!order && uses[i].rows > best.rows))
			best = uses[i];
	}
	wattr_lookup_clear(&by_key);
	free(uses);
	return best;
}

/*
 * Takes the last label from the @count least busy totals that end in @key, or in any if it
 * is NULL.  For cgroup_key, it moves so many of those in @divided to their parent cgroups.
 */
static void give_up_key(struct cutter *cutter, const char *key, size_t count,
			const struct wattr_lookup *divided)
{
	struct wattr_snapshot *finer = cutter->totals.snapshot;
	struct span coarser = span_new(wattr_snapshot_host(finer));

	wattr_snapshot_sort(finer, WATTR_CPU_NS);
	for (size_t i = wattr_snapshot_row_count(finer); i--;) {
		const struct wattr_row *row = wattr_snapshot_row(finer, i);
		const struct wattr_work *work = wattr_row_work(row);
		const char *last = last_key(cutter, row);

		if (count && key == cgroup_key && work->cgroup &&
		    wattr_lookup_find(divided, cut_digest_work(work)) != WATTR_NOWHERE) {
			add_to_parent_cgroup(cutter, &coarser, row);
			count--;
		} else if (count && last && (!key || !strcmp(last, key))) {
			add_to_parents_other(cutter, &coarser, row);
			count--;
		} else {
			span_add_row(&coarser, *work, row, SPAN_ALL);
		}
	}
	span_free(&cutter->totals);
	cutter->totals = coarser;
}

/* With no labels and no cgroups left to give up, it is the owners that are too many. */
static void give_up_owners(struct cutter *cutter)
{
	struct wattr_snapshot *totals = cutter->totals.snapshot;
	const struct wattr_row *row;

	wattr_snapshot_sort(totals, WATTR_CPU_NS);
	for (size_t i = cutter->limits.totals - 1; (row = wattr_snapshot_row(totals, i)); i++)
		lost_add_cgroup(&cutter->result->lost, wattr_row_work(row)->cgroup, NULL);
	wattr_snapshot_keep_top(totals, cutter->limits.totals - 1);
	lost_add_any_value(lost_key(&cutter->result->lost, "uid"));
}

static void fit_totals(struct cutter *cutter)
{
	size_t room = cutter->limits.totals, count;

	while ((count = wattr_snapshot_row_count(cutter->totals.snapshot)) > room) {
		struct wattr_lookup divided = {};
		struct key_use chosen = choose_key(cutter, find_divided_totals(cutter, &divided));

		/* Where every key is small, a round for each would take too long. */
		if (chosen.key != cgroup_key && !rank_key(cutter, &chosen))
			chosen.key = NULL;
		if (chosen.rows)
			give_up_key(cutter, chosen.key, MAX(count - room, room / ROUND_PARTS),
				    &divided);
		else
			give_up_owners(cutter);
		wattr_lookup_clear(&divided);
	}
}

static void cut_rows(struct cutter cutter)
{
	bool *stays = choose_rows(&cutter);
	const struct wattr_row *row;

	cutter.totals = span_new(wattr_snapshot_host(cutter.source));
	if (!cutter.untagged && wattr_snapshot_row_count(cutter.source) > cutter.limits.rows)
		find_inner_keys(&cutter);
	divide_rows(&cutter, stays);
	fit_totals(&cutter);
	for (size_t i = 0; (row = wattr_snapshot_row(cutter.totals.snapshot, i)); i++)
		copy_to_result(&cutter, row);
	wattr_lookup_clear(&cutter.inner_keys);
	span_free(&cutter.totals);
	free(stays);
}

/* Another host may know a tag only by its number, and a merge then needs its name. */
static void keep_spare_names(struct span *cut, const struct wattr_snapshot *from, size_t count)
{
	size_t limit = wattr_snapshot_name_count(cut->snapshot) + count;
	const struct wattr_name *name;
	const struct wattr_row *row;

	for (size_t i = 0; wattr_snapshot_name_count(cut->snapshot) < limit &&
			   (row = wattr_snapshot_row(from, i));
	     i++)
		span_copy_path(cut, from, wattr_row_tag(row));
	for (size_t i = 0; wattr_snapshot_name_count(cut->snapshot) < limit &&
			   (name = wattr_snapshot_name(from, i));
	     i++)
		span_copy_path(cut, from, wattr_name_tag(name));
}

static struct cut_limits limits_for_untagged(const struct cut_limits *limits)
{
	return (struct cut_limits){ limits->rows / 4 + 1, limits->totals / 4 + 1 };
}

struct span cut_span(const struct span *span, const struct cut_limits *limits)
{
	struct span cut = span_new(wattr_snapshot_host(span->snapshot));

	memcpy(cut.energy, span->energy, sizeof(span->energy));
	cut.lacks_levels = span->lacks_levels;
	lost_add_all(&cut.lost, &span->lost);
	span_add_figures(&cut, span->snapshot);

	wattr_snapshot_sort(span->snapshot, WATTR_CPU_NS);
	cut_rows((struct cutter){ span->snapshot, &cut, 0, *limits });
	cut_rows((struct cutter){ span->snapshot, &cut, WATTR_ROW_UNTAGGED,
				  limits_for_untagged(limits) });
	cut_causes(&cut, span->snapshot, limits->rows);
	cut_slow_calls(&cut, span->snapshot);
	keep_spare_names(&cut, span->snapshot, limits->rows);
	return cut;
}

bool cut_is_needed(const struct span *span, const struct cut_limits *limits)
{
	size_t count = wattr_snapshot_row_count(span->snapshot), untagged = 0;

	for (size_t i = 0; i < count; i++)
		if (wattr_row_flags(wattr_snapshot_row(span->snapshot, i)) & WATTR_ROW_UNTAGGED)
			untagged++;
	return count - untagged > limits->rows || untagged > limits_for_untagged(limits).rows ||
	       wattr_snapshot_cause_count(span->snapshot) > 2 * limits->rows ||
	       wattr_snapshot_slow_call_count(span->snapshot) > CUT_SLOW_CALLS ||
	       wattr_snapshot_name_count(span->snapshot) > 2 * limits->rows;
}

void cut_growing_sum(struct span *span, const struct cut_limits *limits)
{
	size_t most = 2 * (limits->rows + limits->totals);
	struct span cut;

	if (wattr_snapshot_row_count(span->snapshot) <= most &&
	    wattr_snapshot_cause_count(span->snapshot) / 2 <= most &&
	    wattr_snapshot_slow_call_count(span->snapshot) <= (size_t)10 * CUT_SLOW_CALLS &&
	    wattr_snapshot_name_count(span->snapshot) / WATTR_MAX_DEPTH <= most)
		return;
	cut = cut_span(span, limits);
	span_free(span);
	*span = cut;
}

void span_limit(struct span *span, size_t rows)
{
	size_t kept = rows / 5 * 2;

	cut_growing_sum(span, &(struct cut_limits){ kept, kept / 4 + 1, cut_default_keys, 1 });
}
