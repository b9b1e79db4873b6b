// SPDX-License-Identifier: MIT
/*
 * A dump has each owner's texts, and a snapshot has one text for each label and for each tag.
 * So that no user can put words on another's work, a text counts only if its owner has a row
 * with the label or the tag.  Among several such owners, the one with the busiest such row wins.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "parse.h"

/* @number stands for a label, a tag or a shared text. */
static uint64_t candidate_key(uint64_t number, uid_t uid)
{
	const uint64_t parts[] = { number, uid };

	return wattr_lookup_digest(parts, sizeof(parts));
}

int wattr_parse_text(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	char key[WATTR_MAX_KEY_BYTES + 1], value[WATTR_MAX_VALUE_BYTES + 1];
	struct wattr_text_record record;
	struct wattr_text_candidate candidate = {};
	size_t label_bytes;
	int err;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	data += sizeof(record);
	label_bytes = record.key_bytes + record.value_bytes;
	if (bytes - sizeof(record) < label_bytes + record.text_bytes)
		return -EBADMSG;

	/* The module takes any bytes, so skip what cannot be a label and keep the dump. */
	if (record.key_bytes >= sizeof(key) || record.value_bytes >= sizeof(value) ||
	    record.text_bytes > WATTR_MAX_TEXT_BYTES)
		return 0;
	if (!record.key_bytes && record.value_bytes == sizeof(candidate.label)) {
		memcpy(&candidate.label, data, sizeof(candidate.label));
	} else {
		*(char *)mempcpy(key, data, record.key_bytes) = '\0';
		*(char *)mempcpy(value, data + record.key_bytes, record.value_bytes) = '\0';
		if (memchr(data, 0, label_bytes) || wattr_tag_hash(0, key, value, &candidate.label))
			return 0;
	}
	candidate.text = data + label_bytes;
	candidate.bytes = strnlen(candidate.text, record.text_bytes);

	if (!wattr_array_reserve(snapshot->text_candidates, snapshot->text_candidates.count + 1))
		return -ENOMEM;
	err = wattr_lookup_add(&snapshot->candidate_by_key,
			       candidate_key(candidate.label, record.uid),
			       snapshot->text_candidates.count);
	if (!err)
		snapshot->text_candidates.at[snapshot->text_candidates.count++] = candidate;
	return err == -EEXIST ? 0 : err;
}

int wattr_parse_tag_text(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_tag_text_record record;
	size_t position;
	int err;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	position = wattr_lookup_find(&snapshot->candidate_by_key,
				     candidate_key(record.text_id, record.uid));
	/* The module may have dropped the text, and still know the tag. */
	if (position == WATTR_NOWHERE || !snapshot->text_candidates.at[position].bytes)
		return 0;
	err = wattr_lookup_add(&snapshot->candidate_by_tag, candidate_key(record.tag, record.uid),
			       position);
	return err == -EEXIST ? 0 : err;
}

/* An owner that has no text for the tag takes part too, so that a less busy one cannot add one. */
static int offer_tag_text(struct wattr_snapshot *snapshot, const struct wattr_work *work,
			  uint64_t cpu_ns)
{
	size_t position =
		wattr_lookup_find(&snapshot->candidate_by_tag, candidate_key(work->tag, work->uid));
	const char *text = NULL;

	if (position != WATTR_NOWHERE) {
		struct wattr_text_candidate *candidate = &snapshot->text_candidates.at[position];

		if (!candidate->copy)
			candidate->copy = wattr_snapshot_keep_tag_text(snapshot, candidate->text,
								       candidate->bytes);
		if (!candidate->copy)
			return -ENOMEM;
		text = candidate->copy;
	}
	wattr_snapshot_offer_tag_text(snapshot, work->tag, text, cpu_ns);
	return 0;
}

/* Gives weight to the text that @work's owner has for its innermost label. */
static void weigh_candidate(struct wattr_snapshot *snapshot, const struct wattr_work *work,
			    uint64_t weight)
{
	const struct wattr_name *name = wattr_snapshot_find_name(snapshot, work->tag);
	wattr_tag_t label;
	size_t position;

	if (!name || wattr_tag_hash(0, wattr_name_key(name), wattr_name_value(name), &label))
		return;
	position = wattr_lookup_find(&snapshot->candidate_by_key, candidate_key(label, work->uid));
	if (position != WATTR_NOWHERE && snapshot->text_candidates.at[position].weight < weight)
		snapshot->text_candidates.at[position].weight = weight;
}

/* The CPU time of each node, with all that is below it.  Returns NULL without memory. */
static uint64_t *weigh_nodes(const struct wattr_snapshot *snapshot)
{
	uint64_t *weights = calloc(snapshot->nodes.count + 1, sizeof(*weights));

	for (size_t i = 0; weights && i < snapshot->shares.count; i++) {
		const struct wattr_share *share = &snapshot->shares.at[i];
		size_t node = share->node;

		for (int depth = 0; node != WATTR_NOWHERE && depth < WATTR_MAX_DEPTH; depth++) {
			weights[node] = wattr_sum(weights[node], share->counters[WATTR_CPU_NS]);
			node = wattr_lookup_find(&snapshot->node_by_birth,
						 snapshot->nodes.at[node].parent_birth);
		}
	}
	return weights;
}

/* A slow call may have outlived its row.  It weighs least, so it only fills in what is missing. */
static int weigh_slow_call(struct wattr_snapshot *snapshot, const struct wattr_slow_call *call)
{
	int err = 0;

	for (size_t i = 0; !err && i <= call->nr_causes; i++) {
		const struct wattr_work *work = i ? &call->causes[i - 1].culprit : &call->work;

		weigh_candidate(snapshot, work, 1);
		if (snapshot->candidate_by_tag.count)
			err = offer_tag_text(snapshot, work, 0);
	}
	return err;
}

static int compare_heaviest_first(const void *a, const void *b)
{
	const struct wattr_text_candidate *first = a, *second = b;

	return COMPARE(second->weight, first->weight);
}

int wattr_parse_choose_texts(struct wattr_snapshot *snapshot)
{
	struct wattr_text_candidate *candidates = snapshot->text_candidates.at;
	uint64_t *weights;
	int err = 0;

	if (!snapshot->text_candidates.count)
		return 0;
	weights = weigh_nodes(snapshot);
	if (!weights)
		return -ENOMEM;
	for (size_t i = 0; !err && i < snapshot->nodes.count; i++) {
		weigh_candidate(snapshot, &snapshot->nodes.at[i].work, wattr_sum(weights[i], 1));
		if (snapshot->candidate_by_tag.count)
			err = offer_tag_text(snapshot, &snapshot->nodes.at[i].work, weights[i]);
	}
	free(weights);
	for (size_t i = 0; !err && i < snapshot->slow_calls.count; i++)
		err = weigh_slow_call(snapshot, &snapshot->slow_calls.at[i].call);
	wattr_lookup_clear(&snapshot->candidate_by_tag);

	qsort(candidates, snapshot->text_candidates.count, sizeof(*candidates),
	      compare_heaviest_first);
	for (size_t i = 0; !err && i < snapshot->text_candidates.count && candidates[i].weight; i++)
		err = wattr_snapshot_keep_text(snapshot, candidates[i].label, candidates[i].text,
					       candidates[i].bytes);
	return err;
}
