// SPDX-License-Identifier: GPL-2.0-or-later
/* The table's data.  Every group is searched and sorted, however few are then written. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "answer.h"

#define SERVED_ROWS 50
#define FILE_ROWS 10000
#define GROUPING_ROWS 500
#define MOST_FOUND 10

struct sortable {
	struct group *group;
	const char *name; /* NULL unless the table is sorted by it */
	double value;
};

static double sort_value(const struct group *group, const char *sort, int counter,
			 enum measure show)
{
	const struct change *change = &group->changes[show];
	uint64_t calls = wattr_row_counter(group->row, WATTR_CALLS);

	if (counter >= 0)
		return wattr_row_counter(group->row, counter);
	if (!strcmp(sort, measure_key(MEASURE_ASLEEP)))
		return group->asleep_ns;
	if (!strcmp(sort, "change"))
		return change->after - change->before;
	if (!strcmp(sort, "growth"))
		return (double)group_amount(group, show) - group->earlier;
	return calls ? (double)group_amount(group, MEASURE_CPU) / calls : 0;
}

static int compare_rows(const void *left, const void *right, void *ascending)
{
	const struct sortable *a = left, *b = right;
	int order = (a->value > b->value) - (a->value < b->value);

	if (a->name)
		order = strverscmp(a->name, b->name);
	if (!order)
		return (a->group > b->group) - (a->group < b->group);
	return *(bool *)ascending ? order : -order;
}

void table_build(struct answer *answer)
{
	const struct question *question = answer->question;
	const char *sort = question->sort ?: measure_key(question->show);
	struct groups *groups = &answer->groups;
	struct sortable *rows = xcalloc(groups->count + 1, sizeof(*rows));
	int counter = wattr_counter_find(sort);
	bool ascending = question->ascending;
	const char *wanted = answer->wanted;

	for (struct group *group = groups->at; group < groups->at + groups->count; group++) {
		struct sortable row = { group };

		if (wanted && !caption_matches(groups_caption(groups, group), wanted,
					       answer->page->shows_text))
			continue;
		if (!strcmp(sort, "name"))
			row.name = groups_caption(groups, group)->name;
		else
			row.value = sort_value(group, sort, counter, question->show);
		rows[answer->nr_rows++] = row;
	}
	qsort_r(rows, answer->nr_rows, sizeof(*rows), compare_rows, &ascending);
	answer->rows = xcalloc(answer->nr_rows + 1, sizeof(struct group *));
	for (size_t i = 0; i < answer->nr_rows; i++)
		answer->rows[i] = rows[i].group;
	free(rows);
}

static void write_row(struct json_writer *json, struct answer *answer, struct group *group)
{
	uint64_t values[MAX_TREE_VALUES] = {};

	measure_add_row(values, group->row, group->asleep_ns);
	json_begin_object(json, NULL);
	caption_write(json, groups_caption(&answer->groups, group), answer->page->shows_text);
	measure_write_values(json, values);
	if (answer->earlier)
		json_put_u64(json, "earlier", llround(group->earlier));
	if (partial_has(answer->partial, answer->groups.snapshot, group->row))
		json_put_bool(json, "partial", true);
	json_begin_object(json, "changes");
	for (int state = 0; state < NR_STATES; state++)
		if (group->changes[state].weight)
			json_put_double(json, measure_key(state),
					group->changes[state].after - group->changes[state].before);
	json_end_object(json);
	json_end_object(json);
}

static bool has_lost_labels(const struct wattr_snapshot *sum)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(sum, i)); i++)
		if (wattr_row_flags(row) & WATTR_ROW_OTHER)
			return true;
	return false;
}

static bool is_grouped_by(const struct groups *groups, const char *key)
{
	const char *by;

	for (size_t i = 0; (by = wattr_query_key(groups->query, i)); i++)
		if (!strcmp(by, key) || !strcmp(by, "tag"))
			return true;
	return false;
}

static int compare_labels(const void *left, const void *right)
{
	const struct label_use *a = left, *b = right;

	return (a->amount < b->amount) - (a->amount > b->amount);
}

/* Someone who looks for a query should find it while the table shows tenants, too. */
static void write_found(struct json_writer *json, struct answer *answer)
{
	struct keys *keys = &answer->keys;
	const char *wanted = answer->wanted;
	size_t count = 0;

	if (wanted && keys->nr_labels)
		qsort(keys->labels, keys->nr_labels, sizeof(*keys->labels), compare_labels);
	json_begin_array(json, "found");
	for (size_t i = 0; wanted && i < keys->nr_labels && count < MOST_FOUND; i++) {
		struct caption caption;

		if (is_grouped_by(&answer->groups, keys->labels[i].label.key))
			continue;
		caption = caption_of_label(&keys->labels[i].label);
		if (caption_matches(&caption, wanted, answer->page->shows_text)) {
			json_begin_object(json, NULL);
			caption_write(json, &caption, answer->page->shows_text);
			json_end_object(json);
			count++;
		}
		caption_free(&caption);
	}
	json_end_array(json);
}

static void write_rows(struct json_writer *json, struct answer *answer, size_t top)
{
	uint64_t rest[MAX_TREE_VALUES] = {};
	double earlier = 0;

	json_put_u64(json, "nr_groups", answer->groups.count);
	json_put_u64(json, "nr_matches", answer->nr_rows);
	json_begin_array(json, "rows");
	for (size_t i = 0; i < answer->nr_rows; i++) {
		if (i < top) {
			write_row(json, answer, answer->rows[i]);
		} else {
			measure_add_row(rest, answer->rows[i]->row, answer->rows[i]->asleep_ns);
			earlier += answer->rows[i]->earlier;
		}
	}
	json_end_array(json);
	if (answer->nr_rows <= top)
		return;
	json_begin_object(json, "rest");
	measure_write_values(json, rest);
	json_put_u64(json, "earlier", llround(earlier));
	json_end_object(json);
}

/* A file has no server to ask, and its tree may be cut, so it brings exact sums for each key. */
static void write_groupings(struct json_writer *json, const struct answer *answer)
{
	const struct span *sum = answer->page->sum;

	json_begin_object(json, "groupings");
	for (size_t i = 0; i < answer->keys.count && i < KEYS_OFFERED; i++) {
		const char *key = answer->keys.at[i].key;
		struct answer other = { answer->page, answer->question };

		groups_build(&other.groups, sum->snapshot, answer->asleep_ns, answer->question,
			     key);
		other.partial = partial_new(sum, question_query(answer->question, key));
		table_build(&other);
		json_begin_object(json, key);
		write_rows(json, &other,
			   MIN(answer->question->top ?: GROUPING_ROWS, GROUPING_ROWS));
		json_end_object(json);
		free(other.rows);
		partial_free(other.partial);
		groups_free(&other.groups);
	}
	json_end_object(json);
}

void table_write(struct json_writer *json, struct answer *answer)
{
	bool served = answer->page->served;

	write_rows(json, answer, answer->question->top ?: served ? SERVED_ROWS : FILE_ROWS);
	json_begin_object(json, "total");
	measure_write_values(json, answer_totals(answer));
	json_end_object(json);
	write_found(json, answer);
	if (answer->wanted && has_lost_labels(answer->page->sum->snapshot))
		json_put_text(
			json, "find_caveat",
			"The history has given up some labels of this range, and Find cannot see those.");
	if (!served)
		write_groupings(json, answer);
}
