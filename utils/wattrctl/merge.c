// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "command.h"
#include "gaps.h"
#include "html.h"
#include "marks.h"
#include "merger.h"
#include "too-large.h"

#define GAPS_LISTED 5

struct merge {
	const struct view *view;
	struct document *documents;
	size_t count;
	struct span sum;
	struct host_gap *gaps;
	size_t nr_gaps;
};

static void print_help(const struct view *view)
{
	puts("Usage: wattrctl merge FILE... [OPTION...]\n"
	     "\n"
	     "Joins the JSON of snapshot, watch, report or merge by tag, whatever the uid, with\n"
	     "labels from whichever host has them.  '-' is standard input.  The default is\n"
	     "--by tag; --by host,tag keeps the hosts apart.\n");
	view_help(view);
	exit(EXIT_SUCCESS);
}

static void parse_options(struct view *view, int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		VIEW_OPTIONS,
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":h" VIEW_SHORT_OPTIONS, options)) != -1) {
		if (option == 'h')
			print_help(view);
		view_option(view, option, optarg);
	}
	if (optind == argc)
		die_usage("a file is needed; make one with 'wattrctl report --format json'");
	if (!view->nr_by && !view->tree && view->format != FORMAT_HTML)
		view_option(view, VIEW_BY, "tag");
	view_check(view);
}

static bool has_bare_tags(const struct wattr_snapshot *snapshot)
{
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		if (wattr_row_tag(row) && !wattr_snapshot_find_name(snapshot, wattr_row_tag(row)))
			return true;
	return false;
}

static void print_warnings(const struct view *view, const struct merge *merge)
{
	bool unlabelled = has_bare_tags(merge->sum.snapshot);
	bool expects_untagged = view->all;
	char time[LABEL_SHORT_BYTES];

	for (size_t i = 0; i < merge->count; i++)
		expects_untagged |= merge->documents[i].has_whole_host && !view->tagged;
	for (size_t i = 0; i < merge->count; i++) {
		const struct document *document = &merge->documents[i];

		if (document->false_names)
			message("%s: names left out, since their tag is not their hash: %zu",
				document->path, document->false_names);
		if (!document->nr_sources)
			message("%s: this is a copy of another, and counts once", document->path);
		else if (document->lost_tags && unlabelled)
			message("%s: this was grouped with --by, so it cannot label other hosts' tags",
				document->path);
		if (document->partial_rows)
			message("%s: rows that are partial: %zu", document->path,
				document->partial_rows);
		if (expects_untagged && !document->has_whole_host)
			message("%s: this has only tagged work; make it with --all, or merge with --tagged",
				document->path);
		if (document->rest_ns)
			message("%s: its --top left %s of CPU time without labels, so groups are partial; make it without --top",
				document->path,
				too_large_quantity(time, document->rest_ns, WATTR_UNIT_NS));
	}
	if (merge->sum.lacks_rows)
		message("a file is itself partial, so groups are too; make the files without --by or --where");
}

static void check_key(struct merge *merge, const char *key)
{
	for (size_t i = 0; i < merge->count; i++) {
		if (document_has_key(&merge->documents[i], key))
			continue;
		message("%s: its --by dropped the key '%s', so groups are partial; make it without --by",
			merge->documents[i].path, key);
		merge->sum.lacks_rows = true;
		return;
	}
}

static void check_keys(struct merge *merge)
{
	for (size_t i = 0; i < merge->view->nr_by; i++)
		check_key(merge, merge->view->by[i]);
	for (size_t i = 0; i < merge->view->nr_where; i++)
		check_key(merge, merge->view->where[i].key);
}

static void warn_of_gaps(const struct merge *merge)
{
	for (size_t i = 0; i < merge->nr_gaps && i < GAPS_LISTED; i++) {
		char *text = gap_text(&merge->gaps[i].gap);

		message("%s: %s", merge->gaps[i].host, text);
		free(text);
	}
	if (merge->nr_gaps > GAPS_LISTED)
		message("%zu gaps in all; --format json lists them", merge->nr_gaps);
}

/* The sources let a later merge refuse an overlap. */
static void write_members(struct json_writer *json, void *context)
{
	const struct merge *merge = context;

	json_begin_array(json, "sources");
	for (size_t i = 0; i < merge->count; i++) {
		for (size_t s = 0; s < merge->documents[i].nr_sources; s++) {
			const struct source *source = &merge->documents[i].sources[s];

			json_begin_object(json, NULL);
			json_put_text(json, "host", source->host);
			json_put_time(json, "from", source->range.from_ns);
			json_put_time(json, "to", source->range.to_ns);
			json_end_object(json);
		}
	}
	json_end_array(json);
	json_begin_array(json, "gaps");
	for (size_t i = 0; i < merge->nr_gaps; i++) {
		json_begin_object(json, NULL);
		json_put_text(json, "host", merge->gaps[i].host);
		gap_write_members(json, &merge->gaps[i].gap);
		json_end_object(json);
	}
	json_end_array(json);
	if (span_energy_source(&merge->sum))
		span_energy_write_json(json, &merge->sum, NULL);
	marks_write_json(json, merge->view, &merge->sum);
}

static void print_merge(struct view *view, struct merge *merge)
{
	char *text = NULL;

	if (view->format == FORMAT_HTML) {
		text = html_of_merge(view, &merge->sum, merge->documents, merge->count);
	} else {
		view->json_members = write_members;
		view->context = merge;
		marks_print(view, &merge->sum);
	}
	if (view->format == FORMAT_TABLE && !view->no_headings && span_energy_source(&merge->sum))
		text = span_energy_text(&merge->sum, NULL);
	if (text)
		puts(text);
	free(text);
}

int command_merge(int argc, char **argv)
{
	struct view view = { .html_allowed = true };
	struct merge merge = { &view };
	char *error = NULL;

	parse_options(&view, argc, argv);
	for (int i = optind; i < argc && !error; i++)
		error = document_read(argv[i], &merge.documents, &merge.count);
	if (!error)
		error = merger_sum(merge.documents, merge.count, &merge.sum);
	if (error)
		die("%s", error);
	merge.gaps = gaps_list(merge.documents, merge.count, &merge.nr_gaps);
	print_warnings(&view, &merge);
	check_keys(&merge);
	warn_of_gaps(&merge);
	print_merge(&view, &merge);

	for (size_t i = 0; i < merge.count; i++)
		document_free(&merge.documents[i]);
	free(merge.documents);
	free(merge.gaps);
	span_free(&merge.sum);
	view_free(&view);
	return EXIT_SUCCESS;
}
