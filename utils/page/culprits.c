// SPDX-License-Identifier: GPL-2.0-or-later
/* Who made the selected work wait, and who woke it: the answer of "wattrctl why". */
#include <stdlib.h>
#include <string.h>

#include "answer.h"
#include "too-large.h"
#include "verdict.h"
#include "why.h"

#define CULPRITS_LISTED 4

/* The first key of the busiest tag, such as "tenant".  By whole tag, the blame would be dust. */
static const char *choose_culprit_key(const struct wattr_snapshot *sum)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	const struct wattr_row *row, *busiest = NULL;

	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		if (wattr_row_flags(row) || !wattr_snapshot_find_name(sum, wattr_row_tag(row)))
			continue;
		if (!busiest ||
		    wattr_row_counter(row, WATTR_CPU_NS) > wattr_row_counter(busiest, WATTR_CPU_NS))
			busiest = row;
	}
	if (!busiest || !wattr_snapshot_path(sum, wattr_row_tag(busiest), path, NULL))
		return "";
	return wattr_name_key(path[0]);
}

static void write_culprit(struct json_writer *json, const struct answer *answer,
			  const struct wattr_snapshot *why, const struct wattr_cause_info *info)
{
	struct caption caption;

	if (wattr_cause_name(info->cause) || !info->culprit.tag)
		caption = (struct caption){ why_describe(why, info), xstrdup("") };
	else
		caption = caption_of_group(why, &info->culprit, NULL);
	json_begin_object(json, NULL);
	caption_write(json, &caption, answer->page->shows_text);
	if (info->cause == WATTR_WOKEN_BY_HOLDER)
		json_put_text(json, "verb", "lock held by");
	json_put_u64(json, "ns", info->ns);
	json_end_object(json);
	caption_free(&caption);
}

static enum measure state_of(const struct wattr_cause_info *info)
{
	return info->cause < WATTR_WOKEN_BY_WORK ? MEASURE_WAIT : MEASURE_ASLEEP;
}

/* The blame by its first key, and by whole tags for where that would only name the victims. */
struct blame {
	const char *key;
	struct wattr_snapshot *coarse, *fine;
};

struct culprit {
	const struct wattr_snapshot *why;
	const struct wattr_cause_info *info;
};

static bool is_fellow(const struct answer *answer, const char *key, struct culprit culprit)
{
	const char *own = wattr_snapshot_work_label(culprit.why, &culprit.info->culprit, key);
	const char *other_key, *value;
	unsigned int flags;

	for (size_t i = 0;
	     own && (other_key = wattr_query_condition(answer->question->query, i, &value, &flags));
	     i++)
		if (!flags && !strcmp(other_key, key) && !strcmp(value, own))
			return true;
	return false;
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return (a->info->ns < b->info->ns) - (a->info->ns > b->info->ns);
}

/* Largest first.  The caller frees them. */
static struct culprit *list_culprits(const struct answer *answer, const struct blame *blame,
				     enum measure state, size_t *count)
{
	struct culprit *culprits = NULL;

	for (int is_fine = 0; is_fine < 2; is_fine++) {
		struct culprit one = { is_fine ? blame->fine : blame->coarse };

		for (size_t i = 0; (one.info = wattr_snapshot_cause(one.why, i)); i++)
			if (state_of(one.info) == state &&
			    one.info->cause != WATTR_WOKEN_BY_CLIENT &&
			    is_fellow(answer, blame->key, one) == is_fine)
				*XAPPEND(culprits, *count) = one;
	}
	if (culprits)
		qsort(culprits, *count, sizeof(*culprits), compare_culprits);
	return culprits;
}

static void write_causes(struct json_writer *json, const char *key, const struct answer *answer,
			 const struct blame *blame, enum measure state)
{
	uint64_t all_ns = answer_totals(answer)[measure_index(state)], left_ns = 0;
	size_t count = 0, listed = 0;
	struct culprit *culprits = list_culprits(answer, blame, state, &count);

	json_begin_array(json, key);
	for (size_t i = 0; all_ns != TOO_LARGE && i < count; i++) {
		if (listed < CULPRITS_LISTED && culprits[i].info->ns > all_ns / 100) {
			write_culprit(json, answer, culprits[i].why, culprits[i].info);
			listed++;
		} else {
			left_ns += culprits[i].info->ns;
		}
	}
	if (listed && left_ns > all_ns / 100) {
		json_begin_object(json, NULL);
		json_put_text(json, "name", "all other causes");
		json_put_u64(json, "ns", left_ns);
		json_end_object(json);
	}
	json_end_array(json);
	free(culprits);
}

void culprits_write(struct json_writer *json, const struct answer *answer)
{
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	struct blame blame = { choose_culprit_key(sum) };
	struct wattr_query *by_key = question_query(answer->question, blame.key);
	struct wattr_query *by_tag = question_query(answer->question, "");
	const struct wattr_cause_info *last;

	span_check(wattr_snapshot_why(sum, by_key, &blame.coarse));
	span_check(wattr_snapshot_why(sum, by_tag, &blame.fine));
	last = wattr_snapshot_cause(blame.coarse, wattr_snapshot_cause_count(blame.coarse) - 1);
	json_put_u64(json, "client_ns",
		     last && last->cause == WATTR_WOKEN_BY_CLIENT ? last->ns : 0);
	if (wattr_snapshot_cause_count(sum)) {
		struct verdict verdict =
			verdict_reach(&(struct verdict_evidence){ blame.fine, sum, by_tag });

		caption_put_text(json, "verdict", verdict.text);
		free(verdict.text);
		write_causes(json, "waited_for", answer, &blame, MEASURE_WAIT);
		write_causes(json, "woken_by", answer, &blame, MEASURE_ASLEEP);
	}
	wattr_snapshot_free(blame.coarse);
	wattr_snapshot_free(blame.fine);
	wattr_query_free(by_key);
	wattr_query_free(by_tag);
}
