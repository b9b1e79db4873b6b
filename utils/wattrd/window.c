// SPDX-License-Identifier: GPL-2.0-or-later
#include "window.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "exposition.h"
#include "label.h"
#include "lookup.h"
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

struct total {
	wattr_tag_t tag;
	uint64_t cpu_ns;
};

struct totals {
	struct total *at;
	size_t count;
	struct wattr_lookup by_tag;
	wide_t all_ns;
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

/* Age 0 is the latest. */
static const struct slot *slot_of_age(const struct window *window, int age)
{
	return &window->slots[(window->part + NR_SLOTS - age) % NR_SLOTS];
}

/* Whatever the owner.  Tag 0 is left out, since it has no number to be joined by. */
static void sum_by_tag(struct totals *totals, const struct wattr_snapshot *snapshot)
{
	const struct wattr_row *row;

	totals->all_ns += wattr_snapshot_total(snapshot, WATTR_CPU_NS);
	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++) {
		struct total more = { wattr_row_tag(row), wattr_row_counter(row, WATTR_CPU_NS) };
		size_t place = wattr_lookup_find(&totals->by_tag, more.tag);

		if (place < totals->count) {
			totals->at[place].cpu_ns += more.cpu_ns;
		} else if (more.tag && more.cpu_ns) {
			span_check(wattr_lookup_add(&totals->by_tag, more.tag, totals->count));
			*XAPPEND(totals->at, totals->count) = more;
		}
	}
}

static int dearest_first(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	if (a->cpu_ns != b->cpu_ns)
		return a->cpu_ns > b->cpu_ns ? -1 : 1;
	return (a->tag > b->tag) - (a->tag < b->tag);
}

static void write_time(FILE *out, const char *tag, wide_t cpu_ns)
{
	char labels[2 * LABEL_SHORT_BYTES];

	snprintf(labels, sizeof(labels), ",tag=\"%s\"", tag);
	exposition_sample(out, "wattr_tag_cpu_seconds", labels, "", cpu_ns, WATTR_UNIT_NS);
}

static void write_times(const struct window *window, FILE *out)
{
	int64_t begin_ns = window->end_ns;
	struct totals totals = {};

	for (int age = 0; age < NR_SLOTS; age++) {
		const struct slot *slot = slot_of_age(window, age);

		if (slot->sum.snapshot) {
			begin_ns = slot->begin_ns;
			sum_by_tag(&totals, slot->sum.snapshot);
		}
	}
	if (totals.count)
		qsort(totals.at, totals.count, sizeof(*totals.at), dearest_first);

	prom_single(out, "wattr_tag_window_seconds", "gauge",
		    "the time that wattr_tag_cpu_seconds covers",
		    (double)(window->end_ns - begin_ns) / NS_PER_SECOND);
	prom_family(out, "wattr_tag_cpu_seconds", "gauge",
		    "time on a CPU in the window, for the dearest tags");
	for (size_t i = 0; i < totals.count && i < window->settings->top_tags; i++) {
		char number[LABEL_SHORT_BYTES];

		write_time(out, label_number(number, totals.at[i].tag), totals.at[i].cpu_ns);
		totals.all_ns -= totals.at[i].cpu_ns;
	}
	if (totals.all_ns)
		write_time(out, "other", totals.all_ns);
	wattr_lookup_clear(&totals.by_tag);
	free(totals.at);
}

/* Of a repeated key, only the innermost counts. */
static bool is_hidden(const struct wattr_name *const *path, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (!strcmp(wattr_name_key(path[i]), wattr_name_key(*path)))
			return true;
	return false;
}

static void write_info(FILE *out, const struct wattr_snapshot *names, wattr_tag_t tag)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t count = wattr_snapshot_path(names, tag, path, NULL);
	char number[LABEL_SHORT_BYTES];

	fputs_unlocked("wattr_tag_info{tag=\"", out);
	fputs_unlocked(label_number(number, tag), out);
	putc_unlocked('"', out);
	for (size_t i = 0; i < count; i++)
		if (*wattr_name_value(path[i]) && !is_hidden(path + i, count - i))
			exposition_label(out, wattr_name_key(path[i]), wattr_name_value(path[i]));
	fputs_unlocked("} 1\n", out);
}

static void write_new_names(FILE *out, const struct wattr_snapshot *names,
			    struct wattr_lookup *written, size_t limit)
{
	const struct wattr_name *name;

	for (size_t i = 0;
	     names && written->count < limit && (name = wattr_snapshot_name(names, i)); i++) {
		wattr_tag_t tag = wattr_name_tag(name);

		if (wattr_lookup_find(written, tag) != WATTR_NOWHERE)
			continue;
		span_check(wattr_lookup_add(written, tag, 0));
		write_info(out, names, tag);
	}
}

void window_write(const struct window *window, FILE *out)
{
	size_t limit = window->settings->max_tag_labels;
	struct wattr_lookup written = {};

	write_times(window, out);
	/* Not only the dearest: what is cheap here may be dear on a host that has no labels. */
	prom_family(out, "wattr_tag_info", "gauge", "the labels of a tag");
	for (int age = 0; age < NR_SLOTS; age++)
		write_new_names(out, slot_of_age(window, age)->sum.snapshot, &written, limit);
	write_new_names(out, window->known.snapshot, &written, limit);
	wattr_lookup_clear(&written);
}
