// SPDX-License-Identifier: GPL-2.0-or-later
/* Why a table is empty, or not what was meant.  A hint may offer the parameter that mends it. */
#include <stdlib.h>
#include <string.h>

#include "answer.h"
#include "suggest.h"

/* Keys that no label needs to have. */
static const char *const standard_keys[] = { "uid",    "host",		"tag",	   "unit",
					     "cgroup", "container",	"command", "namespace",
					     "pod",    "container_name" };

static bool is_known_key(const struct wattr_snapshot *sum, struct suggestion *nearest)
{
	const struct wattr_name *name;
	const char *last = "";

	for (size_t i = 0; i < ARRAY_SIZE(standard_keys); i++) {
		if (!strcmp(standard_keys[i], nearest->word))
			return true;
		suggest_consider(nearest, standard_keys[i]);
	}
	for (size_t i = 0; (name = wattr_snapshot_name(sum, i)); i++) {
		if (!strcmp(wattr_name_key(name), nearest->word))
			return true;
		if (strcmp(wattr_name_key(name), last))
			suggest_consider(nearest, wattr_name_key(name));
		last = wattr_name_key(name);
	}
	return false;
}

static bool is_known_value(const struct wattr_snapshot *sum, const char *key,
			   struct suggestion *nearest)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++) {
		const char *value =
			strcmp(key, "host") ?
				wattr_snapshot_work_label(sum, wattr_row_work(row), key) :
				wattr_row_host(row);

		if (!value || !*value)
			continue;
		if (!strcmp(value, nearest->word))
			return true;
		suggest_consider(nearest, value);
	}
	return false;
}

/* Frees @text and @value.  With no @suggestion, there is no mending it. */
static void write_hint(struct json_writer *json, char *text, const char *suggestion,
		       const char *parameter, char *value)
{
	json_begin_object(json, NULL);
	caption_put_text(json, "text", text);
	if (suggestion) {
		caption_put_text(json, "suggestion", suggestion);
		json_put_text(json, "parameter", parameter);
		json_put_text(json, "value", value);
	}
	json_end_object(json);
	free(text);
	free(value);
}

static char *unknown_key_text(const char *key)
{
	return xasprintf("No label in this range has the key '%s'.", key);
}

static void check_keys(struct json_writer *json, const struct answer *answer)
{
	const struct wattr_query *query = answer->question->query;

	for (size_t i = 0; wattr_query_key(query, i); i++) {
		struct suggestion nearest = { .word = wattr_query_key(query, i) };

		if (!is_known_key(answer->page->sum->snapshot, &nearest))
			write_hint(json, unknown_key_text(nearest.word), nearest.best, "by",
				   question_keys_text(query, i, nearest.best));
	}
}

static void check_filters(struct json_writer *json, const struct answer *answer)
{
	const struct wattr_query *query = answer->question->query;
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	bool is_empty = !answer->groups.count, explained = false;
	const char *its_key, *its_value;
	unsigned int flags;

	for (size_t i = 0; (its_key = wattr_query_condition(query, i, &its_value, &flags)); i++) {
		struct suggestion key = { .word = its_key }, value = { .word = its_value };

		if (!is_known_key(sum, &key)) {
			write_hint(json, unknown_key_text(its_key), key.best, "where",
				   question_filters_text(query, i, key.best, its_value));
			explained = true;
		} else if (is_empty && !flags && !is_known_value(sum, its_key, &value) &&
			   value.best) {
			write_hint(json,
				   xasprintf("No %s in this range is '%s'.", its_key, its_value),
				   value.best, "where",
				   question_filters_text(query, i, its_key, value.best));
			explained = true;
		}
	}
	if (is_empty && !explained)
		write_hint(json, xstrdup("Nothing in this range meets the filters."), NULL, NULL,
			   NULL);
}

static void hint_at_first_gap(struct json_writer *json, const struct plan *plan,
			      enum gap_cause cause)
{
	for (size_t i = 0; i < plan->nr_gaps; i++) {
		if (plan->gaps[i].cause == cause) {
			write_hint(json, gap_text(&plan->gaps[i]), NULL, NULL, NULL);
			return;
		}
	}
}

void hints_write(struct json_writer *json, const struct answer *answer)
{
	const struct report *report = answer->page->report;
	char *loss = partial_warning(answer->partial);

	json_begin_array(json, "hints");
	if (report && !report->plan.nr_steps)
		write_hint(json, report_caveat(report), NULL, NULL, NULL);
	if (report) {
		hint_at_first_gap(json, &report->plan, GAP_DAMAGED);
		hint_at_first_gap(json, &report->plan, GAP_OFF);
	}
	if (loss)
		write_hint(json, loss, NULL, NULL, NULL);
	if (wattr_snapshot_row_count(answer->page->sum->snapshot)) {
		check_keys(json, answer);
		check_filters(json, answer);
	}
	json_end_array(json);
}
