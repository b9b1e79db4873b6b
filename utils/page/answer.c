// SPDX-License-Identifier: GPL-2.0-or-later
#include "answer.h"

#include <stdlib.h>
#include <string.h>

#include "find.h"
#include "timeline.h"
#include "too-large.h"

static void read_selected_rows(struct answer *answer)
{
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	unsigned int shown = measure_index(answer->question->show);
	struct tree_builder builder = {};
	const struct wattr_row *row;
	size_t nr_selected = 0;

	answer->asleep_ns = measure_find_sleep(sum, answer->question->query);
	answer->keys.wanted = answer->wanted;
	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		const struct wattr_work *work = wattr_row_work(row);
		uint64_t values[MAX_TREE_VALUES] = {};
		struct row_labels labels;
		const char *text;

		if (!wattr_query_selects(answer->question->query, work, NULL, sum))
			continue;
		text = label_text(sum, work->tag);
		if (!nr_selected++)
			answer->text = text;
		else if (answer->text && (!text || strcmp(text, answer->text)))
			answer->text = NULL;
		latency_sum_add(&answer->latency, wattr_row_latency(row));
		measure_add_row(values, row, answer->asleep_ns[i]);
		caption_row_labels(sum, work, &labels);
		tree_add(&builder, &labels, label_remainder(row), values);
		keys_add_row(&answer->keys, sum, work, &labels, values[shown]);
	}
	answer->tree = tree_finish(&builder, shown, 0);
	keys_sort(&answer->keys);
}

static void build_groups(struct answer *answer)
{
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	const struct question *question = answer->question;
	const char *key = NULL, *finer_key = keys_choose_of_tags(&answer->keys);

	/* Across hosts, the question is which tenant, and seldom which host. */
	if (!wattr_query_key(question->query, 0))
		key = !answer->page->report && finer_key ? finer_key : keys_choose(&answer->keys);
	groups_build(&answer->groups, sum, answer->asleep_ns, question, key);
	answer->partial = partial_new(answer->page->sum, question_query(question, key));
	if (key && !strcmp(key, "unit") && finer_key)
		groups_build(&answer->finer, sum, answer->asleep_ns, question, finer_key);
}

void answer_build(struct answer *answer, const struct page *page)
{
	const struct question *question = page->question;

	*answer = (struct answer){ page, question };
	if (question->find)
		answer->wanted = find_fold(question->find);
	read_selected_rows(answer);
	build_groups(answer);
	if (page->report)
		chart_build(answer);
	if (page->report && question->compare)
		earlier_build(answer);
	table_build(answer);
}

void answer_free(struct answer *answer)
{
	earlier_free(answer->earlier);
	partial_free(answer->partial);
	free(answer->rows);
	free(answer->points);
	free(answer->lengths_ns);
	groups_free(&answer->finer);
	groups_free(&answer->groups);
	keys_free(&answer->keys);
	tree_free(answer->tree);
	free(answer->asleep_ns);
	free(answer->wanted);
}

static void write_question(struct json_writer *json, const struct answer *answer)
{
	const struct question *question = answer->question;
	char *by = question_keys_text(answer->groups.query, 0, NULL);
	char *where = question_filters_text(question->query, 0, NULL, NULL);

	json_put_text(json, "by", by);
	json_put_text(json, "where", where);
	json_put_text(json, "show", measure_key(question->show));
	json_put_text(json, "sort", question->sort ?: measure_key(question->show));
	json_put_text(json, "order", question->ascending ? "ascending" : "descending");
	free(by);
	free(where);
}

static void write_keys(struct json_writer *json, const struct keys *keys)
{
	json_begin_array(json, "keys");
	for (size_t i = 0; i < keys->count && i < KEYS_OFFERED; i++) {
		const struct key_use *key = &keys->at[i];

		/* The page always offers "tag"; and a key of every row, with one value, is no use. */
		if (!strcmp(key->key, "tag") ||
		    (key->nr_values == 1 && (!key->nr_rows || key->nr_rows == keys->nr_rows)))
			continue;
		json_begin_object(json, NULL);
		json_put_text(json, "key", key->key);
		json_put_u64(json, "nr_values", key->nr_values);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Frees @note, which may be NULL. */
static void put_note(struct json_writer *json, char *note)
{
	if (note)
		caption_put_text(json, NULL, note);
	free(note);
}

static void write_host(struct json_writer *json, const struct page *page)
{
	const struct wattr_snapshot *sum = page->sum->snapshot;

	caption_put_text(json, "host", wattr_snapshot_host(sum) ?: "several hosts");
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			json_put_u64(json, wattr_figure_describe(i)->key,
				     wattr_snapshot_figure(sum, i));
	span_energy_write_json(json, page->sum, "");
}

static void write_notes(struct json_writer *json, const struct answer *answer)
{
	const struct page *page = answer->page;

	json_begin_array(json, "notes");
	if (page->report && page->report->plan.nr_steps)
		put_note(json, report_caveat(page->report));
	if (span_energy_source(page->sum))
		put_note(json, span_energy_text(page->sum, NULL));
	put_note(json, too_large_warning(page->sum->snapshot));
	put_note(json, label_losses(page->sum->snapshot));
	json_end_array(json);
}

static void write_sources(struct json_writer *json, const struct page *page)
{
	json_begin_object(json, "axis");
	timeline_put_range(json, span_from_ns(page->sum), span_to_ns(page->sum));
	json_end_object(json);
	json_begin_array(json, "sources");
	for (size_t i = 0; i < page->nr_sources; i++) {
		const struct page_source *source = &page->sources[i];

		json_begin_object(json, NULL);
		caption_put_text(json, "host", source->host);
		timeline_put_range(json, source->range.from_ns, source->range.to_ns);
		json_begin_array(json, "gaps");
		for (size_t gap = 0; gap < source->nr_gaps; gap++) {
			json_begin_object(json, NULL);
			timeline_put_range(json, source->gaps[gap].from_ns,
					   source->gaps[gap].to_ns);
			json_end_object(json);
		}
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

void answer_write(struct json_writer *json, struct answer *answer)
{
	const struct page *page = answer->page;

	json_begin_object(json, NULL);
	json_put_bool(json, "served", page->served);
	write_question(json, answer);
	write_keys(json, &answer->keys);
	measure_write_counters(json);
	write_host(json, page);
	write_notes(json, answer);
	hints_write(json, answer);
	if (page->report)
		timeline_write(json, page->report);
	else
		write_sources(json, page);
	chart_write(json, answer);
	culprits_write(json, answer);
	if (page->shows_text && answer->text && answer_is_filtered(answer))
		caption_put_lines(json, "text", answer->text);
	calls_write(json, answer);
	earlier_write(json, answer);
	table_write(json, answer);
	flame_write(json, answer);
	json_end_object(json);
}
