// SPDX-License-Identifier: GPL-2.0-or-later
#include "document.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "json-input.h"
#include "number.h"
#include "too-large.h"
#include "writer.h"

static bool decode_hex(const char *hex, char value[WATTR_MAX_VALUE_BYTES + 1])
{
	size_t length = 0;

	for (; isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]) &&
	       length < WATTR_MAX_VALUE_BYTES;
	     hex += 2)
		value[length++] = strtol((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	value[length] = '\0';
	return !*hex;
}

/* The escapes for bytes that are not UTF-8 can make a text longer than it was. */
static void add_text(struct wattr_snapshot *snapshot, wattr_tag_t tag, const char *text)
{
	char *shorter = xstrndup(text, WATTR_MAX_TEXT_BYTES);

	span_check(wattr_snapshot_add_tag_text(snapshot, tag, shorter));
	free(shorter);
}

static void read_name(struct input *input, const struct value *name)
{
	struct document *document = input->context;
	wattr_tag_t tag = input_tag(input, name, "tag", REQUIRED);
	wattr_tag_t parent = input_tag(input, name, "parent", OPTIONAL);
	const char *key = input_text(input, name, "key", REQUIRED);
	const char *value = input_text(input, name, "value", REQUIRED);
	const char *hex = input_text(input, name, "value_hex", OPTIONAL);
	const char *text = input_text(input, name, "text", OPTIONAL);
	char bytes[WATTR_MAX_VALUE_BYTES + 1];

	if (hex && !decode_hex(hex, bytes))
		input_fail(input, "\"value_hex\" must be up to %d pairs of hexadecimal digits",
			   WATTR_MAX_VALUE_BYTES);
	if (input->error)
		return;
	if (hex)
		value = bytes;
	if (span_check(wattr_snapshot_add_name(document->span.snapshot, tag, parent, key, value)))
		document->false_names++;
	else if (text)
		add_text(document->span.snapshot, tag, text);
}

/*
 * A file that lost its names, say to jq, still has most paths in its rows' labels.  A cgroup's
 * labels may follow those of the path, so these count only if the next few lead to @row_tag.
 */
static bool read_labels(struct wattr_snapshot *snapshot, const struct value *labels, size_t index,
			wattr_tag_t parent, wattr_tag_t row_tag)
{
	const struct value *label;
	wattr_tag_t tag;

	if (index == labels->nr_children || index == WATTR_MAX_PATH_NAMES)
		return false;
	label = &labels->children[index];
	if (wattr_tag_hash(parent, label->key, label->text, &tag) ||
	    (tag != row_tag && !read_labels(snapshot, labels, index + 1, tag, row_tag)))
		return false;
	return !span_check(wattr_snapshot_add_name(snapshot, tag, parent, label->key, label->text));
}

static struct wattr_work read_work(struct input *input, const struct value *row)
{
	struct wattr_work work = { .uid = WATTR_UID_ANY };

	work.host = input_text(input, row, "host", OPTIONAL);
	work.cgroup = input_text(input, row, "cgroup", OPTIONAL);
	work.tag = input_tag(input, row, "tag", REQUIRED);
	if (input_member(input, row, "uid", VALUE_NUMBER, OPTIONAL)) {
		uint64_t uid = input_number(input, row, "uid", REQUIRED);

		if (uid > WATTR_UID_ANY)
			input_fail(input, "\"uid\" overflows 32 bits");
		work.uid = uid;
	}
	if (work.cgroup && strlen(work.cgroup) >= PATH_MAX)
		input_fail(input, "\"cgroup\" is longer than a path can be");
	if (input_flag(input, row, "other"))
		work.flags |= WATTR_ROW_OTHER;
	if (input_flag(input, row, "rest"))
		work.flags |= WATTR_ROW_REST;
	if (input_flag(input, row, "untagged"))
		work.flags |= WATTR_ROW_UNTAGGED;
	return work;
}

/* A sum that is missing is 0, while null stands for one that was too large. */
static uint64_t read_sum(struct input *input, const struct value *object, const char *key)
{
	const struct value *member = input_find(object, key);

	if (member && member->type == VALUE_NULL)
		return TOO_LARGE;
	return input_number(input, object, key, OPTIONAL);
}

static const char *read_container_name(const struct value *labels, const char *key)
{
	const struct value *name = labels ? input_find(labels, key) : NULL;

	return name && name->text && !strpbrk(name->text, "/\n") ? name->text : "";
}

/* NULL, or a container's @path with the names that its row has.  The caller frees it. */
static char *add_container_names(const char *path, const struct value *labels)
{
	const char *name = read_container_name(labels, "container_name");
	char container[WATTR_MAX_VALUE_BYTES + 1];

	if (!*name || !wattr_cgroup_label(path, "container", container))
		return NULL;
	return xasprintf("%s\n%s\n%s\n%s", path, read_container_name(labels, "namespace"),
			 read_container_name(labels, "pod"), name);
}

static struct wattr_latency read_latency(struct input *input, const struct value *row,
					 uint64_t calls[WATTR_LATENCY_BUCKETS])
{
	const struct value *object = input_member(input, row, "latency", VALUE_OBJECT, OPTIONAL);
	const struct value *counts;
	uint64_t first;

	if (!object)
		return (struct wattr_latency){};
	first = input_number(input, object, "first_bucket", REQUIRED);
	counts = input_member(input, object, "calls", VALUE_ARRAY, REQUIRED);
	if (counts &&
	    (first > WATTR_LATENCY_BUCKETS || counts->nr_children > WATTR_LATENCY_BUCKETS - first))
		input_fail(input, "\"latency\" goes past the last bucket, which is %d",
			   WATTR_LATENCY_BUCKETS - 1);
	if (!counts || input->error)
		return (struct wattr_latency){};
	for (size_t i = 0; i < counts->nr_children; i++)
		if (counts->children[i].type != VALUE_NUMBER ||
		    number_parse_u64(counts->children[i].text, &calls[i]))
			input_fail(input, "\"latency\" must have whole numbers of \"calls\"");
	return (struct wattr_latency){ first, counts->nr_children, calls };
}

static void read_row(struct input *input, const struct value *row)
{
	struct document *document = input->context;
	const struct value *labels = input_member(input, row, "labels", VALUE_OBJECT, OPTIONAL);
	struct wattr_work work = read_work(input, row);
	uint64_t counters[WATTR_NR_COUNTERS], calls[WATTR_LATENCY_BUCKETS];
	struct wattr_latency latency = read_latency(input, row, calls);
	char *named;

	for (int i = 0; i < WATTR_NR_COUNTERS; i++) {
		const char *key = wattr_counter_describe(i)->key;

		if (i == WATTR_CPU_NS && !input_find(row, key))
			counters[i] = input_number(input, row, key, REQUIRED);
		else
			counters[i] = read_sum(input, row, key);
	}
	document->partial_rows += input_flag(input, row, "partial");
	if (input->error)
		return;
	if (work.flags & WATTR_ROW_REST)
		document->rest_ns = too_large_add(document->rest_ns, counters[WATTR_CPU_NS]);
	if (labels && !wattr_snapshot_find_name(document->span.snapshot, work.tag))
		read_labels(document->span.snapshot, labels, 0, 0, work.tag);
	named = add_container_names(work.cgroup, labels);
	if (named)
		work.cgroup = named;
	span_add_timed(&document->span, work, counters, latency);
	free(named);
}

/* Without this member, as in a snapshot, only the "other" rows can tell. */
static void read_lost_keys(struct input *input, const struct value *top, struct span *span)
{
	const struct value *keys = input_member(input, top, "lost_keys", VALUE_ARRAY, OPTIONAL);

	if (!keys)
		lost_add_unexplained(&span->lost, span->snapshot);
	for (size_t i = 0; keys && i < keys->nr_children; i++)
		lost_add_any_value(lost_key(&span->lost, keys->children[i].text));
}

static struct range read_range(struct input *input, const struct value *object)
{
	struct range range;

	range.from_ns = input_time(input, object, "from");
	range.to_ns = input_time(input, object, "to");
	if (range.to_ns < range.from_ns)
		input_fail(input, "\"to\" is before \"from\"");
	return range;
}

static void read_source(struct input *input, const struct value *source)
{
	struct document *document = input->context;
	const char *host = input_text(input, source, "host", REQUIRED);

	*XAPPEND(document->sources, document->nr_sources) =
		(struct source){ xstrdup(host ?: ""), read_range(input, source) };
}

static void add_gap(struct document *document, const char *host, struct gap gap)
{
	*XAPPEND(document->gaps, document->nr_gaps) = (struct host_gap){ xstrdup(host), gap };
}

/* Only the gaps of a merge name their hosts. */
static void read_gap(struct input *input, const struct value *object)
{
	struct document *document = input->context;
	const char *host = input_text(input, object, "host", OPTIONAL);
	uint64_t off_ns = input_number(input, object, "off_ns", OPTIONAL);
	struct range range = read_range(input, object);

	add_gap(document, host ?: document->sources[0].host,
		(struct gap){ range.from_ns, range.to_ns,
			      gap_find_cause(input_text(input, object, "cause", OPTIONAL)),
			      MIN(off_ns, (uint64_t)INT64_MAX) });
}

/* A snapshot has no gaps, and says only for how long the module was off. */
static void read_gaps(struct input *input, const struct value *top, struct document *document)
{
	uint64_t off_ns = wattr_snapshot_figure(document->span.snapshot, WATTR_FIGURE_OFF_NS);
	const struct source *source = &document->sources[0];

	input_each(input, top, "gaps", read_gap);
	if (off_ns && !document->nr_gaps)
		add_gap(document, source->host,
			(struct gap){ source->range.from_ns, source->range.to_ns, GAP_OFF,
				      MIN(off_ns, (uint64_t)INT64_MAX) });
}

static void read_figures(struct input *input, const struct value *top, struct span *span)
{
	const struct value *energy = input_member(input, top, "energy", VALUE_OBJECT, OPTIONAL);
	struct range range = read_range(input, top);

	span_widen(span, range.from_ns, range.to_ns);
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			wattr_snapshot_set_figure(
				span->snapshot, i,
				read_sum(input, top, wattr_figure_describe(i)->key));
	for (int i = 0; energy && i < NR_ENERGY_FIGURES; i++)
		span->energy[i] = read_sum(input, energy, span_energy_keys[i]);
}

static void read_grouping(struct input *input, const struct value *top, struct document *document)
{
	const struct value *by = input_member(input, top, "by", VALUE_ARRAY, OPTIONAL);

	document->lost_tags = by;
	for (size_t i = 0; by && i < by->nr_children; i++) {
		const char *key = by->children[i].text;

		*XAPPEND(document->by, document->nr_by) = xstrdup(key);
		if (!strcmp(key, "tag"))
			document->lost_tags = false;
	}
}

bool document_has_key(const struct document *document, const char *key)
{
	for (size_t i = 0; i < document->nr_by; i++)
		if (!strcmp(document->by[i], key))
			return true;
	return !document->lost_tags || !strcmp(key, "host") || !strcmp(key, "tag");
}

/* This replaces any failure in the rows, since a newer version may differ in everything else. */
static void check_version(struct input *input, const struct value *top)
{
	const struct value *version = input_find(top, "version");
	char *failure = input->error;
	uint64_t number = 0;

	input->error = NULL;
	if (!version || version->type != VALUE_NUMBER || number_parse_u64(version->text, &number) ||
	    !number)
		input_fail(
			input,
			"this is not a wattr snapshot: \"version\" is not a whole number from 1");
	else if (number > SNAPSHOT_JSON_VERSION)
		input_fail(input, "the file has version %s, which is newer than %d; upgrade wattr",
			   version->text, SNAPSHOT_JSON_VERSION);
	else if (!input_find(top, "rows"))
		input_fail(input, "this is not a wattr snapshot: it has no \"rows\"");
	if (input->error)
		free(failure);
	else
		input->error = failure;
}

static bool has_other_row(const struct span *span)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(span->snapshot, i)); i++)
		if (wattr_row_flags(row) & WATTR_ROW_OTHER)
			return true;
	return false;
}

/* The document that is being read comes first, since the other readers take this for it. */
struct reader {
	struct document next;
	struct document **documents;
	size_t *count;
};

static void read_document(struct input *input, const struct value *top)
{
	struct reader *reader = input->context;
	struct document *document = &reader->next;

	check_version(input, top);
	input_member(input, top, "rows", VALUE_ARRAY, REQUIRED);
	input_member(input, top, "names", VALUE_ARRAY, OPTIONAL);
	document->path = input->path;
	document->has_host = input_text(input, top, "host", OPTIONAL);
	document->has_whole_host = input_flag(input, top, "all");
	read_grouping(input, top, document);
	read_figures(input, top, &document->span);
	input_each(input, top, "sources", read_source);
	if (!document->nr_sources)
		read_source(input, top);
	read_gaps(input, top, document);
	read_lost_keys(input, top, &document->span);
	/* Before "partial" was a member, marks without an "other" row were the only sign. */
	document->span.lacks_rows = input_flag(input, top, "partial") ||
				    (document->partial_rows && !has_other_row(&document->span));
	*XAPPEND(*reader->documents, *reader->count) = *document;
	*document = (struct document){ .span = span_new(NULL) };
}

char *document_read(const char *path, struct document **documents, size_t *count)
{
	struct reader reader = { { .span = span_new(NULL) }, documents, count };
	struct input input = { path, read_row, read_name, read_document, &reader };

	input_read(&input);
	document_free(&reader.next);
	return input.error;
}

int document_compare_sources(const void *left, const void *right)
{
	const struct source *a = left, *b = right;

	if (strcmp(a->host, b->host))
		return strcmp(a->host, b->host);
	if (a->range.from_ns != b->range.from_ns)
		return a->range.from_ns < b->range.from_ns ? -1 : 1;
	return (a->range.to_ns > b->range.to_ns) - (a->range.to_ns < b->range.to_ns);
}

struct source *document_list_sources(const struct document *documents, size_t count,
				     size_t *nr_sources)
{
	struct source *sources = NULL;

	for (const struct document *document = documents; document < documents + count; document++)
		for (size_t i = 0; i < document->nr_sources; i++)
			*XAPPEND(sources, *nr_sources) =
				(struct source){ document->sources[i].host,
						 document->sources[i].range, document };
	if (sources)
		qsort(sources, *nr_sources, sizeof(*sources), document_compare_sources);
	return sources;
}

void document_forget_times(struct document *document)
{
	while (document->nr_sources)
		free(document->sources[--document->nr_sources].host);
	while (document->nr_gaps)
		free(document->gaps[--document->nr_gaps].host);
}

void document_free(struct document *document)
{
	document_forget_times(document);
	while (document->nr_by)
		free(document->by[--document->nr_by]);
	free(document->by);
	free(document->sources);
	free(document->gaps);
	span_free(&document->span);
}
