// SPDX-License-Identifier: GPL-2.0-or-later
/* A snapshot as JSON, which Documentation/wattrctl.rst specifies. */
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "column.h"
#include "label.h"
#include "text.h"
#include "too-large.h"
#include "tree.h"
#include "writer.h"

/* A group has every key, so that a reader need not test for one. */
static void write_row_labels(struct json_writer *json, const struct view *view,
			     const struct wattr_snapshot *selected, const struct wattr_row *row)
{
	json_begin_object(json, "labels");
	label_put_json(json, selected, wattr_row_tag(row));
	for (int i = 0; i < VIEW_NR_CGROUP_KEYS; i++) {
		const char *value = label_from_cgroup(selected, row, view_cgroup_keys[i]);

		if (value)
			json_put_text(json, view_cgroup_keys[i], value);
	}
	for (size_t i = 0; i < view->nr_by; i++)
		if (column_find(view, view->by[i]).kind == COLUMN_KEY &&
		    !wattr_snapshot_work_label(selected, wattr_row_work(row), view->by[i]))
			json_put_text(json, view->by[i], "");
	if (view_groups_by(view, "label-text"))
		json_put_text(json, "label-text", label_text(selected, wattr_row_tag(row)) ?: "");
	json_end_object(json);
}

void write_json_identity(struct json_writer *json, const struct view *view,
			 const struct wattr_snapshot *selected, const struct wattr_row *row)
{
	const char *cgroup = wattr_row_work(row)->cgroup;

	if (!wattr_snapshot_host(selected) || view_groups_by(view, "host"))
		json_put_text(json, "host", wattr_row_host(row));
	json_put_u64_or_null(json, "uid", wattr_row_uid(row), wattr_row_uid(row) != WATTR_UID_ANY);
	json_put_hex(json, "tag", wattr_row_tag(row));
	if (wattr_row_birth(row))
		json_put_u64(json, "birth", wattr_row_birth(row));
	write_row_labels(json, view, selected, row);
	if (cgroup && *cgroup) {
		/* A container's names follow the path, and are among the labels. */
		char *path = xstrndup(cgroup, strcspn(cgroup, "\n"));

		json_put_text(json, "cgroup", path);
		free(path);
	}
	if (wattr_row_flags(row) & WATTR_ROW_UNTAGGED)
		json_put_bool(json, "untagged", true);
	if (wattr_row_flags(row) & WATTR_ROW_OTHER)
		json_put_bool(json, "other", true);
	if (wattr_row_flags(row) & WATTR_ROW_REST)
		json_put_bool(json, "rest", true);
}

/* Percentiles cannot be added up, so a merge needs the histogram. */
static void write_histogram(struct json_writer *json, struct wattr_latency latency)
{
	if (!latency.count)
		return;
	json_begin_object(json, "latency");
	json_put_u64(json, "first_bucket", latency.first);
	json_begin_array(json, "calls");
	for (unsigned int i = 0; i < latency.count; i++)
		json_put_u64(json, NULL, latency.calls[i]);
	json_end_array(json);
	json_end_object(json);
}

static void write_row(struct json_writer *json, const struct view *view,
		      const struct wattr_snapshot *selected, const struct wattr_row *row,
		      bool has_percentiles)
{
	json_break_line(json);
	json_begin_object(json, NULL);
	write_json_identity(json, view, selected, row);
	if (view_is_partial(view, selected, row))
		json_put_bool(json, "partial", true);
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++) {
		const char *key = wattr_counter_describe(counter)->key;

		if (counter == WATTR_CPU_NS || (column_is_exported(selected, counter) &&
						column_is_measured(selected, row, counter)))
			too_large_put_json(json, key, wattr_row_counter(row, counter));
	}
	if (has_percentiles)
		percentiles_write_json(json, "", row);
	write_histogram(json, wattr_row_latency(row));
	json_end_object(json);
}

static void put_hex_or_null(struct json_writer *json, const char *key, uint64_t value)
{
	if (value)
		json_put_hex(json, key, value);
	else
		json_put_null(json, key);
}

static void write_name(struct json_writer *json, const struct wattr_snapshot *snapshot,
		       const struct wattr_name *name)
{
	const char *value = wattr_name_value(name);
	const char *text = label_name_text(snapshot, name);

	json_break_line(json);
	json_begin_object(json, NULL);
	json_put_hex(json, "tag", wattr_name_tag(name));
	put_hex_or_null(json, "parent", wattr_name_parent(name));
	json_put_text(json, "key", wattr_name_key(name));
	json_put_text(json, "value", value);
	if (text)
		json_put_text(json, "text", text);

	/* The escapes cannot be undone, and a reader needs the bytes to check the tag. */
	if (!text_is_utf8(value)) {
		char hex[2 * WATTR_MAX_VALUE_BYTES + 1];

		for (size_t i = 0; value[i]; i++)
			snprintf(hex + 2 * i, 3, "%02x", (unsigned char)value[i]);
		json_put_text(json, "value_hex", hex);
	}
	json_end_object(json);
}

static void write_children(struct json_writer *json, const char *key, const struct tree *parent)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < parent->nr_children; i++) {
		const struct tree *node = parent->children[i];

		json_begin_object(json, NULL);
		json_put_text(json, "label", node->frame);
		too_large_put_json(json, "own_cpu_ns", node->own[WATTR_CPU_NS]);
		too_large_put_json(json, "total_cpu_ns", node->total[WATTR_CPU_NS]);
		for (int n = 0; node->nr_latencies && n < NR_PERCENTILES; n++)
			json_put_u64(json, percentiles[n].quantity.key,
				     tree_percentile(node, percentiles[n].percent));
		write_children(json, "children", node);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_figures(struct json_writer *json, const struct wattr_snapshot *selected,
			bool of_all_work)
{
	json_break_line(json);
	for (int i = 0; wattr_figure_describe(i); i++) {
		unsigned int flags = wattr_figure_flags(i);

		if (flags & WATTR_FIGURE_IS_STORED &&
		    !!(flags & WATTR_FIGURE_IS_OF_ALL_WORK) == of_all_work)
			too_large_put_json(json, wattr_figure_describe(i)->key,
					   wattr_snapshot_figure(selected, i));
	}
}

static void put_host(struct json_writer *json, const struct wattr_snapshot *selected)
{
	json_put_text(json, "host", wattr_snapshot_host(selected));
	put_hex_or_null(json, "load_id", wattr_snapshot_figure(selected, WATTR_FIGURE_LOAD_ID));
	json_put_time(json, "from", wattr_snapshot_figure(selected, WATTR_FIGURE_FROM_NS));
	json_put_time(json, "to", wattr_snapshot_figure(selected, WATTR_FIGURE_TO_NS));
	put_figures(json, selected, false);
}

void write_json(const struct view *view, const struct wattr_snapshot *selected, FILE *out)
{
	struct json_writer json = { out, view->repeated ? JSON_ONE_LINE : JSON_MULTILINE };
	bool has_percentiles = percentiles_in_use(selected);

	json_begin_object(&json, NULL);
	json_put_u64(&json, "version", SNAPSHOT_JSON_VERSION);
	put_host(&json, selected);
	if (!view->tagged) {
		put_figures(&json, selected, true);
		too_large_put_json(&json, "unattributed_ns", column_unattributed_ns(selected));
		json_put_bool(&json, "all", true);
	}
	if (view->nr_by) {
		json_begin_array(&json, "by");
		for (size_t i = 0; i < view->nr_by; i++)
			json_put_text(&json, NULL, view->by[i]);
		json_end_array(&json);
	}
	if (view->json_members)
		view->json_members(&json, view->context);

	json_break_line(&json);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < wattr_snapshot_row_count(selected); i++)
		write_row(&json, view, selected, wattr_snapshot_row(selected, i), has_percentiles);
	json_end_array(&json);

	json_break_line(&json);
	json_begin_array(&json, "names");
	for (size_t i = 0; i < wattr_snapshot_name_count(selected); i++)
		write_name(&json, selected, wattr_snapshot_name(selected, i));
	json_end_array(&json);

	if (view->tree) {
		struct tree *tree = view_tree(view, selected);

		json_break_line(&json);
		write_children(&json, "tree", tree);
		tree_free(tree);
	}
	json_end_object(&json);
	putc('\n', out);
}
