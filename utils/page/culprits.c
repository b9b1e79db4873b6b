// SPDX-License-Identifier: GPL-2.0-or-later
/* Who made the selected work wait, and who woke it: the answer of "wattrctl why". */
#include <stdlib.h>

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

static void write_causes(struct json_writer *json, const char *key, const struct answer *answer,
			 const struct wattr_snapshot *why, enum measure state)
{
	uint64_t all_ns = answer_totals(answer)[measure_index(state)], left_ns = 0;
	const struct wattr_cause_info *info;
	size_t listed = 0;

	json_begin_array(json, key);
	for (size_t i = 0; all_ns != TOO_LARGE && (info = wattr_snapshot_cause(why, i)); i++) {
		if (state_of(info) != state || info->cause == WATTR_WOKEN_BY_CLIENT)
			continue;
		if (listed < CULPRITS_LISTED && info->ns > all_ns / 100) {
			write_culprit(json, answer, why, info);
			listed++;
		} else {
			left_ns += info->ns;
		}
	}
	if (listed && left_ns > all_ns / 100) {
		json_begin_object(json, NULL);
		json_put_text(json, "name", "all other causes");
		json_put_u64(json, "ns", left_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Its culprits are not grouped, so that it is the one of a plain "wattrctl why". */
static void write_verdict(struct json_writer *json, const struct answer *answer)
{
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	struct wattr_query *query = question_query(answer->question, "");
	struct wattr_snapshot *why;
	struct verdict verdict;

	span_check(wattr_snapshot_why(sum, query, &why));
	verdict = verdict_reach(&(struct verdict_evidence){ why, sum, query });
	caption_put_text(json, "verdict", verdict.text);
	free(verdict.text);
	wattr_snapshot_free(why);
	wattr_query_free(query);
}

void culprits_write(struct json_writer *json, const struct answer *answer)
{
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	struct wattr_query *query = question_query(answer->question, choose_culprit_key(sum));
	const struct wattr_cause_info *last;
	struct wattr_snapshot *why;

	span_check(wattr_snapshot_why(sum, query, &why));
	last = wattr_snapshot_cause(why, wattr_snapshot_cause_count(why) - 1);
	json_put_u64(json, "client_ns",
		     last && last->cause == WATTR_WOKEN_BY_CLIENT ? last->ns : 0);
	if (wattr_snapshot_cause_count(sum)) {
		write_verdict(json, answer);
		write_causes(json, "waited_for", answer, why, MEASURE_WAIT);
		write_causes(json, "woken_by", answer, why, MEASURE_ASLEEP);
	}
	wattr_snapshot_free(why);
	wattr_query_free(query);
}
