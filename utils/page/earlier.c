// SPDX-License-Identifier: GPL-2.0-or-later
/* The same question about an earlier range, with the figures of "wattrctl report --compare". */
#include <math.h>
#include <stdlib.h>

#include "answer.h"
#include "scale.h"
#include "timeline.h"

static void open_report(struct earlier *earlier, const struct answer *answer)
{
	const struct report *later = answer->page->report;
	struct report_request request = { later->request.path, .now_ns = later->now_ns, SPAN_ALL };
	struct range range = { later->range.from_ns ?: span_from_ns(&later->sum),
			       later->range.to_ns };
	struct earlier_range chosen;

	/* question_parse() has checked it. */
	free(range_parse_earlier(answer->question->compare, range, later->now_ns, &chosen));
	request.range = chosen.range;
	timeline_narrow(&request, question_query(answer->question, NULL));
	report_open(&earlier->report, &request);
	earlier->scale = scale_between(&earlier->report.plan, &later->plan, chosen.length_ratio);
	earlier->error = report_close(&earlier->report);
}

void earlier_build(struct answer *answer)
{
	struct earlier *earlier = answer->earlier = xcalloc(1, sizeof(*earlier));
	struct question question = *answer->question;
	uint64_t *asleep_ns;

	open_report(earlier, answer);
	question.query = answer->groups.query;
	asleep_ns = measure_find_sleep(earlier->report.sum.snapshot, question.query);
	groups_build(&earlier->groups, earlier->report.sum.snapshot, asleep_ns, &question, NULL);
	free(asleep_ns);
	for (size_t i = 0; i < earlier->groups.count; i++) {
		const struct group *old = &earlier->groups.at[i];
		size_t index = groups_find(&answer->groups, earlier->groups.snapshot,
					   wattr_row_work(old->row));
		double amount = earlier->scale * (double)group_amount(old, question.show);

		earlier->total += amount;
		if (index == WATTR_NOWHERE)
			earlier->gone += amount;
		else
			answer->groups.at[index].earlier = amount;
	}
}

void earlier_write(struct json_writer *json, const struct answer *answer)
{
	const struct earlier *earlier = answer->earlier;
	struct partial *partial;
	char *caveats[2];

	if (!earlier)
		return;
	partial = partial_new(&earlier->report.sum,
			      question_query(&(struct question){ earlier->groups.query }, NULL));
	caveats[0] = earlier->error ? xstrdup(earlier->error) : report_caveat(&earlier->report);
	caveats[1] = partial_warning(partial);
	json_begin_object(json, "earlier");
	timeline_put_range(json, earlier->report.range.from_ns, earlier->report.range.to_ns);
	json_put_double(json, "scale", earlier->scale);
	json_put_double(json, "total", round(earlier->total));
	json_put_double(json, "gone", round(earlier->gone));
	json_begin_array(json, "caveats");
	for (size_t i = 0; i < ARRAY_SIZE(caveats); i++) {
		if (caveats[i])
			caption_put_text(json, NULL, caveats[i]);
		free(caveats[i]);
	}
	json_end_array(json);
	json_end_object(json);
	partial_free(partial);
}

void earlier_free(struct earlier *earlier)
{
	if (!earlier)
		return;
	groups_free(&earlier->groups);
	report_free(&earlier->report);
	free(earlier->error);
	free(earlier);
}
