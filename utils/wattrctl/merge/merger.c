// SPDX-License-Identifier: GPL-2.0-or-later
#include "merger.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "lookup.h"
#include "timestamp.h"
#include "too-large.h"

static int compare_documents(const void *left, const void *right)
{
	const struct document *a = left, *b = right;
	int result = (a->nr_sources > b->nr_sources) - (a->nr_sources < b->nr_sources);

	for (size_t i = 0; !result && i < a->nr_sources; i++)
		result = document_compare_sources(&a->sources[i], &b->sources[i]);
	return result;
}

/* The same for the same rows, in any order. */
static uint64_t digest_rows(const struct wattr_snapshot *snapshot)
{
	const struct wattr_row *row;
	uint64_t digest = 0;

	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++) {
		const char *host = wattr_row_host(row) ?: "";
		const char *cgroup = wattr_row_work(row)->cgroup ?: "";
		uint64_t parts[5 + WATTR_NR_COUNTERS] = {
			wattr_lookup_digest(host, strlen(host)),
			wattr_lookup_digest(cgroup, strlen(cgroup)), wattr_row_tag(row),
			wattr_row_uid(row), wattr_row_flags(row)
		};

		for (int counter = 0; counter < WATTR_NR_COUNTERS; counter++)
			parts[5 + counter] = wattr_row_counter(row, counter);
		digest += wattr_lookup_digest(parts, sizeof(parts));
	}
	return digest;
}

static void drop_copies(struct document *documents, size_t count)
{
	qsort(documents, count, sizeof(*documents), compare_documents);
	for (size_t i = count - 1; i > 0; i--) {
		struct document *copy = &documents[i];

		if (compare_documents(copy, copy - 1) ||
		    digest_rows(copy->span.snapshot) != digest_rows(copy[-1].span.snapshot))
			continue;
		document_forget_times(copy);
	}
}

static char *check_overlap(const struct source *earlier, const struct source *later)
{
	struct range a = earlier->range, b = later->range;
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES];

	if (b.from_ns >= a.to_ns && b.to_ns != a.to_ns)
		return NULL;
	return xasprintf("%s and %s overlap: both cover host '%s' from %s to %s; leave one out",
			 earlier->document->path, later->document->path, later->host,
			 timestamp_format(from, b.from_ns),
			 timestamp_format(to, a.to_ns < b.to_ns ? a.to_ns : b.to_ns));
}

/* Refuses overlaps, and marks each document that a later one of its host follows. */
static char *check_overlaps(struct document *documents, size_t count, bool *superseded)
{
	size_t nr_sources = 0;
	struct source *sources = document_list_sources(documents, count, &nr_sources);
	char *error = NULL;

	for (size_t i = 1; !error && i < nr_sources; i++) {
		if (strcmp(sources[i - 1].host, sources[i].host))
			continue;
		error = check_overlap(&sources[i - 1], &sources[i]);
		if (sources[i - 1].document != sources[i].document)
			superseded[sources[i - 1].document - documents] = true;
	}
	free(sources);
	return error;
}

static void add_document(struct span *sum, const struct document *document, bool superseded)
{
	const struct wattr_snapshot *from = document->span.snapshot;
	uint64_t cpus = wattr_snapshot_figure(sum->snapshot, WATTR_FIGURE_CPUS);
	const struct wattr_row *row;

	span_add_figures(sum, from);
	for (size_t i = 0; (row = wattr_snapshot_row(from, i)); i++) {
		struct wattr_work work = *wattr_row_work(row);

		if (!work.host && document->has_host)
			work.host = document->sources[0].host;
		span_add_row(sum, work, row, superseded ? SPAN_COUNTERS : SPAN_VALUES);
	}
	lost_add_all(&sum->lost, &document->span.lost);
	sum->lacks_rows |= document->span.lacks_rows;
	/* Levels add up across hosts, and not over time. */
	if (!superseded)
		cpus += wattr_snapshot_figure(from, WATTR_FIGURE_CPUS);
	wattr_snapshot_set_figure(sum->snapshot, WATTR_FIGURE_CPUS, cpus);
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		sum->energy[i] = too_large_add(sum->energy[i], document->span.energy[i]);
}

char *merger_sum(struct document *documents, size_t count, struct span *sum)
{
	bool *superseded = xcalloc(count, sizeof(*superseded));
	char *error;

	*sum = span_new(NULL);
	sum->rest_is_lost = true;
	drop_copies(documents, count);
	error = check_overlaps(documents, count, superseded);
	for (size_t i = 0; !error && i < count; i++) {
		span_copy_names(sum, documents[i].span.snapshot);
		if (documents[i].nr_sources)
			add_document(sum, &documents[i], superseded[i]);
		span_free(&documents[i].span);
	}
	free(superseded);
	return error;
}
