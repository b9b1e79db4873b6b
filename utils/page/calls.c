// SPDX-License-Identifier: GPL-2.0-or-later
/* The calls of the selected work: their latency, and the slowest, as "wattrctl slow" has them. */
#include <stdlib.h>
#include <sys/param.h>

#include "answer.h"
#include "duration.h"
#include "slow.h"
#include "why.h"

#define SLOW_CALLS_LISTED 5
#define CAUSES_LISTED 3

void calls_find_percentiles(const struct latency_sum *sum, uint64_t ns[NR_PERCENTILES])
{
	for (int i = 0; i < NR_PERCENTILES; i++)
		ns[i] = wattr_latency_percentile(latency_sum_view(sum), percentiles[i].percent);
}

void calls_write_percentiles(struct json_writer *json, const uint64_t ns[NR_PERCENTILES])
{
	if (!ns[0])
		return;
	json_begin_array(json, "latency");
	for (int i = 0; i < NR_PERCENTILES; i++)
		json_put_u64(json, NULL, ns[i]);
	json_end_array(json);
}

static void write_why(struct json_writer *json, const struct wattr_snapshot *calls,
		      const struct wattr_slow_call *call, bool with_text)
{
	struct span alone = slow_as_span(calls, call);
	struct wattr_snapshot *why;
	struct wattr_query *query;
	struct why_text text;

	span_check(wattr_query_new(&query));
	span_check(wattr_snapshot_why(alone.snapshot, query, &why));
	culprits_write_verdict(json, &(struct verdict_evidence){ why, alone.snapshot, query },
			       with_text);
	text = why_text_new(why, CAUSES_LISTED);
	json_begin_array(json, "lines");
	for (size_t i = 0; i < text.nr_lines; i++)
		caption_put_text(json, NULL, text.lines[i]);
	json_end_array(json);
	why_text_free(&text);
	wattr_snapshot_free(why);
	wattr_query_free(query);
	span_free(&alone);
}

static void write_slow_call(struct json_writer *json, const struct answer *answer,
			    const struct wattr_snapshot *calls, const struct wattr_slow_call *call)
{
	struct wattr_work work = { .tag = call->work.tag, .uid = WATTR_UID_ANY };
	struct caption caption = caption_of_group(calls, &work, NULL);

	json_begin_object(json, NULL);
	caption_write(json, &caption, answer->page->shows_text);
	if (answer->page->shows_text)
		caption_put_text(json, "id", call->id);
	json_put_u64(json, "at",
		     (call->ended_at_ns - MIN(call->duration_ns, call->ended_at_ns)) / NS_PER_MS);
	json_put_u64(json, "ns", call->duration_ns);
	if (!(call->flags & WATTR_CALL_NO_PARTS))
		write_why(json, calls, call, answer->page->shows_text);
	json_end_object(json);
	caption_free(&caption);
}

void calls_write(struct json_writer *json, const struct answer *answer)
{
	struct report *report = answer->page->report;
	struct slow_list list = { { answer->question->query, .top = SLOW_CALLS_LISTED } };
	const struct wattr_slow_call *call;
	uint64_t ns[NR_PERCENTILES];

	if (!report)
		return;
	calls_find_percentiles(&answer->latency, ns);
	calls_write_percentiles(json, ns);
	/* The lines of a call would quote its culprits. */
	list.request.skips_texts = !answer->page->shows_text;
	list.span = span_new(report->host);
	slow_list_read(&list, &report->database, report->range);
	json_begin_array(json, "slow");
	for (size_t i = 0; (call = wattr_snapshot_slow_call(list.span.snapshot, i)); i++)
		write_slow_call(json, answer, list.span.snapshot, call);
	json_end_array(json);
	json_put_u64(json, "nr_less_slow", list.left_out);
	span_free(&list.span);
}
