// SPDX-License-Identifier: GPL-2.0-or-later
#include "write-slow.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "label.h"
#include "sheet.h"
#include "slow.h"
#include "text.h"
#include "timestamp.h"
#include "verdict.h"
#include "why.h"

#define SLOW_JSON_VERSION 1
/* In a table, for each state of a call; a call that is listed alone gets them all. */
#define CAUSES_IN_A_LIST 3

struct printer {
	const struct wattr_snapshot *calls;
	struct sheet sheet;
	struct json_writer json;
};

static const struct part {
	const char *key;
	size_t offset;
} parts[] = {
	{ "cpu_ns", offsetof(struct wattr_slow_call, cpu_ns) },
	{ "runqueue_ns", offsetof(struct wattr_slow_call, runqueue_ns) },
	{ "blocked_ns", offsetof(struct wattr_slow_call, blocked_ns) },
	{ "io_wait_ns", offsetof(struct wattr_slow_call, io_wait_ns) },
	{ "throttled_ns", offsetof(struct wattr_slow_call, throttled_ns) },
	{ "paused_ns", offsetof(struct wattr_slow_call, paused_ns) },
};

static struct cell part_of(const struct wattr_slow_call *call, const struct part *part)
{
	return (struct cell){ .number = *(const uint64_t *)((const char *)call + part->offset),
			      .missing = call->flags & WATTR_CALL_NO_PARTS };
}

static int64_t began_at_ns(const struct wattr_slow_call *call)
{
	return call->ended_at_ns - MIN(call->duration_ns, call->ended_at_ns);
}

/* Takes @line over. */
static void put_line(char *line)
{
	text_puts(line);
	free(line);
}

static void write_heading(const struct printer *printer, const struct wattr_slow_call *call)
{
	char *labels = label_work(printer->calls, &call->work), *shorter;
	const char *text = label_text(printer->calls, call->work.tag);
	bool has_host = !wattr_snapshot_host(printer->calls) && call->work.host;
	char duration[LABEL_SHORT_BYTES], at[TIMESTAMP_BYTES];

	put_line(xasprintf("%s  %s  at %s%s%s%s%s",
			   label_quantity(duration, call->duration_ns, WATTR_UNIT_NS), labels,
			   timestamp_format(at, began_at_ns(call)), has_host ? " on " : "",
			   has_host ? call->work.host : "", *call->id ? "  id " : "", call->id));
	free(labels);
	if (!text)
		return;
	shorter = wattr_snapshot_slow_call_count(printer->calls) > 1 ? label_shorten_text(text) :
								       xstrdup(text);
	put_line(xasprintf("  %s", shorter));
	free(shorter);
}

static void write_paragraph(const struct printer *printer, const struct wattr_slow_call *call,
			    const struct verdict_evidence *evidence)
{
	bool is_alone = wattr_snapshot_slow_call_count(printer->calls) == 1;
	struct why_text text =
		why_text_new(evidence->answer, is_alone ? SIZE_MAX : CAUSES_IN_A_LIST);
	char time[LABEL_SHORT_BYTES];

	write_heading(printer, call);
	if (!(call->flags & WATTR_CALL_NO_PARTS)) {
		char *verdict = verdict_reach(evidence).text;

		put_line(xasprintf("  %s.", verdict));
		free(verdict);
	}
	for (size_t i = 0; i < text.nr_lines; i++)
		put_line(xasprintf("  %s", text.lines[i]));
	why_text_free(&text);
	if (call->paused_ns)
		printf("  Its coroutine was paused for %s, which counts as asleep.\n",
		       label_quantity(time, call->paused_ns, WATTR_UNIT_NS));
	if (call->flags & WATTR_CALL_NO_PARTS)
		puts("  Only its duration is known, as after a fork, a reload or a time switched off.");
}

static void write_labels(struct json_writer *json, const struct wattr_snapshot *calls,
			 const struct wattr_work *work)
{
	const char *text = label_text(calls, work->tag);

	label_write_json(json, "labels", calls, work->tag);
	if (text)
		json_put_text(json, "text", text);
	if (!wattr_snapshot_host(calls))
		json_put_text(json, "host", work->host);
	json_put_u64(json, "uid", work->uid);
	json_put_hex(json, "tag", work->tag);
	for (int i = 0; work->cgroup && i < VIEW_NR_CGROUP_KEYS; i++) {
		char buffer[WATTR_MAX_VALUE_BYTES + 1];
		const char *value = wattr_cgroup_label(work->cgroup, view_cgroup_keys[i], buffer);

		if (value)
			json_put_text(json, view_cgroup_keys[i], value);
	}
	if (work->flags & WATTR_ROW_UNTAGGED)
		json_put_bool(json, "untagged", true);
}

static void write_object(struct printer *printer, const struct wattr_slow_call *call,
			 const struct verdict_evidence *evidence)
{
	struct json_writer *json = &printer->json;

	json_break_line(json);
	json_begin_object(json, NULL);
	json_put_text(json, "id", *call->id ? call->id : NULL);
	json_put_time(json, "at", began_at_ns(call));
	write_labels(json, printer->calls, &call->work);
	json_break_line(json);
	json_put_u64(json, "duration_ns", call->duration_ns);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct cell cell = part_of(call, &parts[i]);

		json_put_u64_or_null(json, parts[i].key, cell.number, !cell.missing);
	}
	verdict_write_json(json, evidence);
	why_write_reasons(json, evidence->answer);
	json_end_object(json);
}

static void add_field(struct sheet *sheet, const char *key, enum field_kind kind)
{
	sheet_add_field(sheet, (struct field){ key, key, kind });
}

static void begin_csv(struct sheet *sheet)
{
	static const char *const texts[] = { "at", "id", "host", "labels", "text" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		add_field(sheet, texts[i], FIELD_TEXT);
	add_field(sheet, "uid", FIELD_COUNT);
	add_field(sheet, "duration_ns", FIELD_NS);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		add_field(sheet, parts[i].key, FIELD_NS);
	add_field(sheet, "cause", FIELD_TEXT);
	add_field(sheet, "cause_ns", FIELD_NS);
	sheet_begin(sheet);
}

/* A line has room for only the largest cause. */
static void write_csv_line(struct printer *printer, const struct wattr_slow_call *call,
			   const struct wattr_snapshot *answer)
{
	char at[TIMESTAMP_BYTES], *labels = label_path(printer->calls, call->work.tag), *cause;
	struct cell *cells = xcalloc(printer->sheet.nr_fields, sizeof(*cells)), *cell = cells;
	const struct wattr_cause_info *info, *largest = NULL;

	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++)
		if (!largest || info->ns > largest->ns)
			largest = info;
	cause = largest ? why_describe(answer, largest) : xstrdup("");
	cell++->text = timestamp_format(at, began_at_ns(call));
	cell++->text = call->id;
	cell++->text = call->work.host ?: "";
	cell++->text = labels;
	cell++->text = label_text(printer->calls, call->work.tag) ?: "";
	cell++->number = call->work.uid;
	cell++->number = call->duration_ns;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*cell++ = part_of(call, &parts[i]);
	cell++->text = cause;
	*cell = (struct cell){ .number = largest ? largest->ns : 0, .missing = !largest };
	sheet_add_line(&printer->sheet, cells, NULL);
	free(cells);
	free(cause);
	free(labels);
}

static void begin_json(struct printer *printer, const struct view *view, uint64_t dropped)
{
	struct json_writer *json = &printer->json;

	json_begin_object(json, NULL);
	json_put_u64(json, "version", SLOW_JSON_VERSION);
	json_put_text(json, "host", wattr_snapshot_host(printer->calls));
	json_put_u64(json, "dropped", dropped);
	if (view->json_members)
		view->json_members(json, view->context);
	json_begin_array(json, "calls");
}

void write_slow_calls(const struct view *view, const struct wattr_snapshot *calls, uint64_t dropped)
{
	struct printer printer = { calls,
				   { stdout, view->format, !view->no_headings },
				   { stdout } };
	struct wattr_query *by = view_query(&(struct view){ .by = view->by, .nr_by = view->nr_by });
	const struct wattr_slow_call *call;

	if (view->format == FORMAT_JSON)
		begin_json(&printer, view, dropped);
	if (view->format == FORMAT_CSV)
		begin_csv(&printer.sheet);
	for (size_t i = 0; (call = wattr_snapshot_slow_call(calls, i)); i++) {
		struct span alone = slow_as_span(calls, call);
		struct verdict_evidence evidence = { .span = alone.snapshot, .query = by };
		struct wattr_snapshot *answer;

		span_check(wattr_snapshot_why(alone.snapshot, by, &answer));
		evidence.answer = answer;
		if (view->format == FORMAT_TABLE && i)
			putchar('\n');
		if (view->format == FORMAT_JSON)
			write_object(&printer, call, &evidence);
		else if (view->format == FORMAT_CSV)
			write_csv_line(&printer, call, answer);
		else
			write_paragraph(&printer, call, &evidence);
		wattr_snapshot_free(answer);
		span_free(&alone);
	}
	if (view->format == FORMAT_CSV)
		sheet_end(&printer.sheet);
	if (view->format == FORMAT_JSON) {
		json_end_array(&printer.json);
		json_end_object(&printer.json);
		putchar('\n');
	}
	wattr_query_free(by);
}
