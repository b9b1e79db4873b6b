// SPDX-License-Identifier: GPL-2.0-or-later
/* Streamed, since 100,000 rows as objects in memory would take hundreds of megabytes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "column.h"
#include "text.h"
#include "timestamp.h"
#include "tree.h"
#include "writer.h"

static void write_text(const char *text, FILE *out)
{
	if (text)
		text_write_json(out, text);
	else
		fputs("null", out);
}

static void write_label(const char *key, const char *value, bool first, FILE *out)
{
	fprintf(out, "%s\"%s\": ", first ? "" : ", ", key);
	text_write_json(out, value);
}

/* Returns whether it wrote any. */
static bool write_path(const struct wattr_snapshot *snapshot, wattr_tag_t tag, FILE *out)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t count = wattr_snapshot_path(snapshot, tag, path, NULL);
	bool first = true;

	for (size_t i = 0; i < count; i++) {
		const char *key = wattr_name_key(path[i]);
		size_t inner = i + 1;

		while (inner < count && strcmp(wattr_name_key(path[inner]), key))
			inner++;
		if (inner < count)
			continue;
		write_label(key, wattr_name_value(path[i]), first, out);
		first = false;
	}
	return !first;
}

void write_json_labels(const struct wattr_snapshot *snapshot, wattr_tag_t tag, FILE *out)
{
	putc('{', out);
	write_path(snapshot, tag, out);
	putc('}', out);
}

/* A group has every key, so that a reader need not test for one. */
static void write_row_labels(const struct view *view, const struct wattr_snapshot *selected,
			     wattr_tag_t tag, FILE *out)
{
	bool any;

	fputs(", \"labels\": {", out);
	any = write_path(selected, tag, out);
	for (size_t i = 0; i < view->nr_by; i++) {
		if (column_find(view, view->by[i]).kind != COLUMN_KEY ||
		    wattr_snapshot_label(selected, tag, view->by[i]))
			continue;
		write_label(view->by[i], "", !any, out);
		any = true;
	}
	putc('}', out);
}

static void write_row(const struct view *view, const struct wattr_snapshot *selected,
		      const struct wattr_row *row, FILE *out)
{
	putc('{', out);
	if (!wattr_snapshot_host(selected) || view_groups_by(view, "host")) {
		fputs("\"host\": ", out);
		write_text(wattr_row_host(row), out);
		fputs(", ", out);
	}
	if (wattr_row_uid(row) == WATTR_UID_ANY)
		fputs("\"uid\": null", out);
	else
		fprintf(out, "\"uid\": %u", wattr_row_uid(row));
	fprintf(out, ", \"tag\": \"0x%" PRIx64 "\"", wattr_row_tag(row));
	if (wattr_row_birth(row))
		fprintf(out, ", \"birth\": %" PRIu64, wattr_row_birth(row));
	write_row_labels(view, selected, wattr_row_tag(row), out);
	if (wattr_row_flags(row) & WATTR_ROW_OTHER)
		fputs(", \"other\": true", out);
	if (wattr_row_flags(row) & WATTR_ROW_REST)
		fputs(", \"rest\": true", out);
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		if (column_is_exported(selected, counter))
			fprintf(out, ", \"%s\": %" PRIu64, wattr_counter_describe(counter)->key,
				wattr_row_counter(row, counter));
	putc('}', out);
}

static void write_name(const struct wattr_name *name, FILE *out)
{
	const char *value = wattr_name_value(name);

	fprintf(out, "{\"tag\": \"0x%" PRIx64 "\", \"parent\": ", wattr_name_tag(name));
	if (wattr_name_parent(name))
		fprintf(out, "\"0x%" PRIx64 "\"", wattr_name_parent(name));
	else
		fputs("null", out);
	fprintf(out, ", \"key\": \"%s\", \"value\": ", wattr_name_key(name));
	text_write_json(out, value);

	/* The escapes cannot be undone, and a reader needs the bytes to check the tag. */
	if (!text_is_utf8(value)) {
		fputs(", \"value_hex\": \"", out);
		for (; *value; value++)
			fprintf(out, "%02x", (unsigned char)*value);
		putc('"', out);
	}
	putc('}', out);
}

static void write_children(const struct tree *parent, FILE *out)
{
	putc('[', out);
	for (size_t i = 0; i < parent->nr_children; i++) {
		const struct tree *node = parent->children[i];

		fprintf(out, "%s{\"label\": ", i ? ", " : "");
		text_write_json(out, node->frame);
		fprintf(out, ", \"own_cpu_ns\": %" PRIu64 ", \"total_cpu_ns\": %" PRIu64,
			node->own[WATTR_CPU_NS], node->total[WATTR_CPU_NS]);
		fputs(", \"children\": ", out);
		write_children(node, out);
		putc('}', out);
	}
	putc(']', out);
}

static void write_host(const struct wattr_snapshot *selected, const char *gap, FILE *out)
{
	uint64_t load_id = wattr_snapshot_figure(selected, WATTR_FIGURE_LOAD_ID);
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES];

	fprintf(out, "\"version\": %d, \"host\": ", SNAPSHOT_JSON_VERSION);
	write_text(wattr_snapshot_host(selected), out);
	if (load_id)
		fprintf(out, ", \"load_id\": \"0x%" PRIx64 "\"", load_id);
	else
		fputs(", \"load_id\": null", out);
	fprintf(out, ", \"from\": \"%s\", \"to\": \"%s\"",
		timestamp_format(from, wattr_snapshot_figure(selected, WATTR_FIGURE_FROM_NS)),
		timestamp_format(to, wattr_snapshot_figure(selected, WATTR_FIGURE_TO_NS)));
	for (int i = 0; wattr_figure_describe(i); i++)
		if (wattr_figure_flags(i) & WATTR_FIGURE_IS_STORED)
			fprintf(out, ",%s\"%s\": %" PRIu64,
				i == WATTR_FIGURE_ELAPSED_NS ? gap : " ",
				wattr_figure_describe(i)->key, wattr_snapshot_figure(selected, i));
}

void write_json(const struct view *view, const struct wattr_snapshot *selected, FILE *out)
{
	const char *gap = view->repeated ? " " : "\n ", *indent = view->repeated ? "" : "\n  ";

	putc('{', out);
	write_host(selected, gap, out);
	for (size_t i = 0; i < view->nr_by; i++)
		fprintf(out, "%s\"%s\"%s", i ? ", " : ", \"by\": [", view->by[i],
			i + 1 == view->nr_by ? "]" : "");
	if (view->json_members)
		view->json_members(out, view->context);

	fprintf(out, ",%s\"rows\": [", gap);
	for (size_t i = 0; i < wattr_snapshot_row_count(selected); i++) {
		fprintf(out, "%s%s", i ? "," : "", indent);
		write_row(view, selected, wattr_snapshot_row(selected, i), out);
	}
	fprintf(out, "],%s\"names\": [", gap);
	for (size_t i = 0; i < wattr_snapshot_name_count(selected); i++) {
		fprintf(out, "%s%s", i ? "," : "", indent);
		write_name(wattr_snapshot_name(selected, i), out);
	}
	putc(']', out);

	if (view->tree) {
		struct tree *tree = tree_new(view, selected);

		fprintf(out, ",%s\"tree\": ", gap);
		write_children(tree, out);
		tree_free(tree);
	}
	fputs("}\n", out);
}
