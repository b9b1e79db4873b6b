// SPDX-License-Identifier: GPL-2.0-or-later
#include "window.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "exposition.h"
#include "label.h"
#include "prom.h"
#include "timestamp.h"

#define PARTS 10
#define NR_SLOTS (PARTS + 1)

/* The intervals that ended in one part of the window. */
struct slot {
	struct span sum;
	int64_t part, begin_ns;
};

struct window {
	const struct settings *settings;
	struct slot slots[NR_SLOTS];
	int64_t part, end_ns;
	struct span known; /* names alone */
};

struct window *window_new(const struct settings *settings)
{
	struct window *window = xcalloc(1, sizeof(*window));

	window->settings = settings;
	window->end_ns = timestamp_now(CLOCK_MONOTONIC);
	return window;
}

void window_free(struct window *window)
{
	for (int i = 0; i < NR_SLOTS; i++)
		span_free(&window->slots[i].sum);
	span_free(&window->known);
	free(window);
}

static void copy_names(struct span *span, const struct wattr_snapshot *from, size_t limit)
{
	const struct wattr_name *name;

	for (size_t i = 0; wattr_snapshot_name_count(span->snapshot) < limit &&
			   (name = wattr_snapshot_name(from, i));
	     i++)
		span_copy_path(span, from, wattr_name_tag(name));
}

void window_add(struct window *window, const struct span *interval,
		const struct wattr_snapshot *known, int64_t now_ns)
{
	const struct settings *settings = window->settings;
	size_t rows = MAX(4 * settings->top_tags, MAX(settings->max_tag_labels, 1000));
	struct slot *slot;

	window->part = now_ns / (settings->tag_window_ns / PARTS);
	for (int i = 0; i < NR_SLOTS; i++)
		if (window->slots[i].part < window->part - PARTS)
			span_free(&window->slots[i].sum);
	slot = &window->slots[window->part % NR_SLOTS];
	if (!slot->sum.snapshot)
		*slot = (struct slot){ span_new(NULL), window->part, window->end_ns };
	window->end_ns = now_ns;
	span_add(&slot->sum, interval->snapshot, SPAN_COUNTERS);
	copy_names(&slot->sum, interval->snapshot, rows);
	span_limit(&slot->sum, rows);

	if (!known)
		return;
	span_free(&window->known);
	window->known = span_new(NULL);
	copy_names(&window->known, known, settings->max_tag_labels);
}

/* By tag alone, with the names of the latest first.  Returns where the window begins. */
static int64_t sum_slots(const struct window *window, struct span *sum)
{
	int64_t begin_ns = window->end_ns;

	for (int age = 0; age < NR_SLOTS; age++) {
		const struct slot *slot =
			&window->slots[(window->part + NR_SLOTS - age) % NR_SLOTS];
		const struct wattr_row *row;

		if (!slot->sum.snapshot)
			continue;
		begin_ns = slot->begin_ns;
		copy_names(sum, slot->sum.snapshot, window->settings->max_tag_labels);
		for (size_t i = 0; (row = wattr_snapshot_row(slot->sum.snapshot, i)); i++) {
			uint64_t cpu_ns = wattr_row_counter(row, WATTR_CPU_NS);

			span_check(wattr_snapshot_add_row(
				sum->snapshot, NULL, WATTR_UID_ANY, wattr_row_tag(row), 0,
				wattr_row_tag(row) ? 0 : WATTR_ROW_REST, &cpu_ns, 1));
		}
	}
	return begin_ns;
}

static void write_info(FILE *out, const struct wattr_snapshot *names, wattr_tag_t tag)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t count = wattr_snapshot_path(names, tag, path, NULL);
	char number[LABEL_SHORT_BYTES];

	fprintf(out, "wattr_tag_info{tag=\"%s\"", label_number(number, tag));
	for (size_t i = 0; i < count; i++) {
		const char *key = wattr_name_key(path[i]), *value = wattr_name_value(path[i]);

		/* Of a repeated key, the innermost. */
		if (*value && wattr_snapshot_label(names, tag, key) == value)
			exposition_label(out, key, value);
	}
	fputs("} 1\n", out);
}

void window_write(const struct window *window, FILE *out)
{
	size_t max_labels = window->settings->max_tag_labels;
	struct span sum = span_new(NULL);
	int64_t begin_ns = sum_slots(window, &sum);
	const struct wattr_name *name;
	const struct wattr_row *row;

	prom_single(out, "wattr_tag_window_seconds", "gauge",
		    "the time that wattr_tag_cpu_seconds covers",
		    (double)(window->end_ns - begin_ns) / NS_PER_SECOND);
	prom_family(out, "wattr_tag_cpu_seconds", "gauge",
		    "time on a CPU in the window, for the dearest tags");
	wattr_snapshot_sort(sum.snapshot, WATTR_CPU_NS);
	wattr_snapshot_keep_top(sum.snapshot, window->settings->top_tags);
	for (size_t i = 0; (row = wattr_snapshot_row(sum.snapshot, i)); i++) {
		char number[LABEL_SHORT_BYTES], labels[2 * LABEL_SHORT_BYTES];

		snprintf(labels, sizeof(labels), ",tag=\"%s\"",
			 wattr_row_tag(row) ? label_number(number, wattr_row_tag(row)) : "other");
		exposition_sample(out, "wattr_tag_cpu_seconds", labels, "",
				  wattr_row_counter(row, WATTR_CPU_NS), WATTR_UNIT_NS);
	}

	/* Not only the dearest: what is cheap here may be dear on a host that has no labels. */
	if (window->known.snapshot)
		copy_names(&sum, window->known.snapshot, max_labels);
	prom_family(out, "wattr_tag_info", "gauge", "the labels of a tag");
	for (size_t i = 0; i < max_labels && (name = wattr_snapshot_name(sum.snapshot, i)); i++)
		write_info(out, sum.snapshot, wattr_name_tag(name));
	span_free(&sum);
}
