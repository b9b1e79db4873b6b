// SPDX-License-Identifier: GPL-2.0-or-later
/* Who made the selected work wait, and who woke it: the answer of "wattrctl why". */
#include <stdlib.h>
#include <string.h>

#include "answer.h"
#include "text.h"
#include "too-large.h"
#include "why.h"

#define CULPRITS_LISTED 4

/* One line of the answer. */
struct culprit {
	struct caption caption;
	unsigned int cause;
	uint64_t ns;
};

/* Those of one state that have more than @least_ns, and the sum of the others. */
struct culprits {
	const struct answer *answer;
	uint64_t least_ns, left_ns;
	struct culprit *at;
	size_t count;
};

static enum measure state_of(unsigned int cause)
{
	return cause < WATTR_WOKEN_BY_WORK ? MEASURE_WAIT : MEASURE_ASLEEP;
}

static bool is_filter(const struct wattr_query *query, const struct row_label *label)
{
	const char *key, *value;
	unsigned int flags;

	for (size_t i = 0; (key = wattr_query_condition(query, i, &value, &flags)); i++)
		if (!flags && !strcmp(key, label->key) && !strcmp(value, label->value))
			return true;
	return false;
}

/* From the root down to @node, without any label that is the only one of its key in @shared. */
static void list_labels(const struct tree *node, const struct keys *shared,
			struct row_labels *labels)
{
	if (!node->parent)
		return;
	list_labels(node->parent, shared, labels);
	if (!shared || !keys_has_only(shared, &node->label))
		labels->at[labels->count++] = node->label;
}

/* The name has only the labels that set it apart from the victims, and the filters have all. */
static struct caption caption_of_node(const struct answer *answer, const struct tree *node)
{
	struct row_labels all = {}, apart = {};
	struct caption caption, brief;

	list_labels(node, NULL, &all);
	list_labels(node->parent, &answer->keys, &apart);
	apart.at[apart.count++] = node->label;
	caption = caption_of_labels(&all);
	brief = caption_of_labels(&apart);
	free(caption.name);
	free(brief.where);
	caption.name = brief.name;
	return caption;
}

/* Whether the node's name would only be the victims' own, or would hide its main culprit. */
static bool says_too_little(const struct answer *answer, const struct tree *node)
{
	return node->nr_children && (!node->parent || keys_has_only(&answer->keys, &node->label) ||
				     is_filter(answer->question->query, &node->label) ||
				     node->children[0]->total[0] > node->total[0] / 3 * 2);
}

static void add_branch(struct culprits *culprits, const struct tree *node, unsigned int cause)
{
	bool is_divided = says_too_little(culprits->answer, node);
	struct culprit one = { .cause = cause, .ns = is_divided ? node->own[0] : node->total[0] };

	for (size_t i = 0; is_divided && i < node->nr_children; i++)
		add_branch(culprits, node->children[i], cause);
	if (one.ns <= culprits->least_ns) {
		culprits->left_ns += one.ns;
		return;
	}
	one.caption = caption_of_node(culprits->answer, node);
	if (is_divided)
		text_append(&one.caption.name, " ", "(other)");
	*XAPPEND(culprits->at, culprits->count) = one;
}

/* By whole tag the blame would be dust, so it is summed up the tree of the culprits' labels. */
static void add_cause(struct culprits *culprits, const struct wattr_snapshot *why,
		      unsigned int cause)
{
	const struct wattr_cause_info *info;
	struct tree_builder builder = {};
	struct tree *tree;

	for (size_t i = 0; (info = wattr_snapshot_cause(why, i)); i++) {
		struct row_labels labels;

		if (info->cause != cause)
			continue;
		caption_row_labels(why, &info->culprit, &labels);
		if (!wattr_cause_name(cause) && info->culprit.tag)
			tree_add(&builder, &labels, NULL, (uint64_t[MAX_TREE_VALUES]){ info->ns });
		else if (info->ns <= culprits->least_ns)
			culprits->left_ns += info->ns;
		else
			*XAPPEND(culprits->at, culprits->count) = (struct culprit){
				{ why_describe(why, info), xstrdup("") }, cause, info->ns
			};
	}
	tree = tree_finish(&builder, 0, 0);
	add_branch(culprits, tree, cause);
	tree_free(tree);
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

static void write_culprit(struct json_writer *json, const struct culprit *culprit, bool with_text)
{
	json_begin_object(json, NULL);
	caption_write(json, &culprit->caption, with_text);
	if (culprit->cause == WATTR_WOKEN_BY_HOLDER)
		json_put_text(json, "verb", "lock held by");
	json_put_u64(json, "ns", culprit->ns);
	json_end_object(json);
}

/* A hundredth of the time in all states, or in the one that the reader has asked for. */
static uint64_t find_least_ns(const struct answer *answer, enum measure state)
{
	uint64_t ns = 0;

	for (enum measure other = 0; other < NR_STATES; other++)
		if (other == state || state != answer->question->show)
			ns += answer_totals(answer)[measure_index(other)] / 100;
	return ns;
}

static void write_causes(struct json_writer *json, const char *key, const struct answer *answer,
			 const struct wattr_snapshot *why, enum measure state)
{
	uint64_t all_ns = answer_totals(answer)[measure_index(state)];
	struct culprits culprits = { answer, find_least_ns(answer, state) };

	for (unsigned int cause = 0; all_ns != TOO_LARGE && cause < WATTR_ASLEEP_FOR_IO; cause++)
		if (state_of(cause) == state && cause != WATTR_WOKEN_BY_CLIENT)
			add_cause(&culprits, why, cause);
	if (culprits.at)
		qsort(culprits.at, culprits.count, sizeof(*culprits.at), compare_culprits);
	json_begin_array(json, key);
	for (size_t i = 0; i < culprits.count; i++) {
		if (i < CULPRITS_LISTED)
			write_culprit(json, &culprits.at[i], answer->page->shows_text);
		else
			culprits.left_ns += culprits.at[i].ns;
		caption_free(&culprits.at[i].caption);
	}
	if (culprits.count && culprits.left_ns > culprits.least_ns) {
		json_begin_object(json, NULL);
		json_put_text(json, "name", "all other causes");
		json_put_u64(json, "ns", culprits.left_ns);
		json_end_object(json);
	}
	json_end_array(json);
	free(culprits.at);
}

void culprits_write_verdict(struct json_writer *json, const struct verdict_evidence *evidence,
			    bool with_text)
{
	struct verdict verdict = verdict_reach(evidence);
	struct caption caption = caption_of_group(evidence->answer, &verdict.culprit, NULL);

	caption_put_text(json, "verdict", verdict.text);
	json_begin_object(json, "blamed");
	caption_write(json, &caption, with_text);
	json_end_object(json);
	caption_free(&caption);
	free(verdict.text);
}

void culprits_write(struct json_writer *json, const struct answer *answer)
{
	const struct wattr_snapshot *sum = answer->page->sum->snapshot;
	struct wattr_query *by_tag = question_query(answer->question, "");
	const struct wattr_cause_info *last;
	struct wattr_snapshot *why;

	span_check(wattr_snapshot_why(sum, by_tag, &why));
	last = wattr_snapshot_cause(why, wattr_snapshot_cause_count(why) - 1);
	json_put_u64(json, "client_ns",
		     last && last->cause == WATTR_WOKEN_BY_CLIENT ? last->ns : 0);
	if (wattr_snapshot_cause_count(sum)) {
		culprits_write_verdict(json, &(struct verdict_evidence){ why, sum, by_tag },
				       answer->page->shows_text);
		write_causes(json, "waited_for", answer, why, MEASURE_WAIT);
		write_causes(json, "woken_by", answer, why, MEASURE_ASLEEP);
	}
	wattr_snapshot_free(why);
	wattr_query_free(by_tag);
}
