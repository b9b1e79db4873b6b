// SPDX-License-Identifier: GPL-2.0-or-later
#include "why.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "label.h"
#include "text.h"

enum cause_list {
	NO_CAUSES,
	MODES, /* of CPU time, which has no causes */
	WAITS,
	SLEEPS
};

/* One of the states that a thread's time is divided into. */
struct part {
	uint64_t ns;
	const char *words;
	enum cause_list causes;
};

struct text_builder {
	const struct wattr_snapshot *answer;
	uint64_t whole_ns;
	struct why_text text;
};

/* Such time is listed last, and is no part of the percentages. */
static bool is_apart(const struct wattr_cause_info *info)
{
	return info->cause == WATTR_WOKEN_BY_CLIENT || info->cause == WATTR_ASLEEP_MAYBE_IDLE;
}

static enum cause_list list_of(const struct wattr_cause_info *info)
{
	return info->cause < WATTR_WOKEN_BY_WORK ? WAITS : SLEEPS;
}

/* NULL unless the answer is of several hosts, and groups by those. */
static const char *host_of_culprit(const struct wattr_snapshot *answer,
				   const struct wattr_work *culprit)
{
	return wattr_snapshot_host(answer) ? NULL : culprit->host;
}

/* It frees @label. */
static void append_label(char **labels, char *label)
{
	text_append(labels, ",", label);
	free(label);
}

static char *describe_culprit(const struct wattr_snapshot *answer, const char *verb,
			      const struct wattr_work *culprit)
{
	const char *host = host_of_culprit(answer, culprit);
	bool is_whole = culprit->uid == WATTR_UID_ANY && (!host || culprit->tag);
	char *labels = is_whole ? label_work(answer, culprit) : label_path(answer, culprit->tag);
	char *text;

	/* A uid may be another user on another host. */
	if (culprit->uid != WATTR_UID_ANY && wattr_snapshot_host(answer))
		append_label(&labels, xasprintf("uid=%s", label_owner(culprit->uid)));
	else if (culprit->uid != WATTR_UID_ANY)
		append_label(&labels, xasprintf("uid=%u", culprit->uid));
	if (host)
		append_label(&labels, xasprintf("host=%s", host));
	text = xasprintf("%s %s", verb, labels);
	free(labels);
	return text;
}

char *why_describe(const struct wattr_snapshot *answer, const struct wattr_cause_info *info)
{
	static const char *const words[] = {
		[WATTR_WAIT_HIDDEN] = "behind other users' work, which is hidden from you",
		[WATTR_WAIT_CPU_MAX] = "held back by its own cgroup's cpu.max",
		[WATTR_WAIT_FOR_IDLE_CPU] = "while an idle CPU woke up",
		[WATTR_WAIT_UNKNOWN] = "for an unknown reason",
		[WATTR_WOKEN_HIDDEN] = "until woken by other users' work, which is hidden from you",
		[WATTR_WOKEN_BY_INTERRUPT] = "until woken by a timer, a device or the network",
		[WATTR_WOKEN_BY_CLIENT] = "idle, waiting for a client",
		[WATTR_WOKEN_UNKNOWN] = "not woken yet, or by an unknown waker",
		[WATTR_WOKEN_HIDDEN_HOLDER] = "for a lock that another user holds",
		[WATTR_ASLEEP_FOR_LOCK] = "for a lock whose holder is not known",
		[WATTR_ASLEEP_FOR_TIMER] = "on a timer of its own",
		[WATTR_ASLEEP_MAYBE_IDLE] = "idle or stuck, in a futex or a read",
		[WATTR_ASLEEP_FOR_PEER] =
			"for a socket, a pipe or a thread that has not answered yet",
	};

	if (wattr_cause_name(info->cause))
		return xstrdup(words[info->cause]);
	if (info->cause == WATTR_WOKEN_BY_HOLDER)
		return describe_culprit(answer, "for a lock held by", &info->culprit);
	return describe_culprit(answer, list_of(info) == WAITS ? "behind" : "until woken by",
				&info->culprit);
}

/* Takes @line over. */
static void add_line(struct text_builder *builder, char *line)
{
	*XAPPEND(builder->text.lines, builder->text.nr_lines) = line;
}

static void add_time(struct text_builder *builder, uint64_t ns, const char *indent,
		     const char *words)
{
	char time[LABEL_SHORT_BYTES], share[LABEL_SHORT_BYTES];

	add_line(builder, xasprintf("%8s %5s%%  %s%s", label_quantity(time, ns, WATTR_UNIT_NS),
				    label_percent(share, ns, builder->whole_ns), indent, words));
}

/* Small causes are left out, except that a large state always lists its first few. */
static bool is_worth_a_line(const struct text_builder *builder, const struct part *part,
			    const struct wattr_cause_info *info, size_t shown)
{
	if (info->ns >= builder->whole_ns / 100)
		return true;
	return shown < 3 && part->ns >= builder->whole_ns / 10 && info->ns >= part->ns / 1000;
}

/* On a line of its own, below its culprit's labels. */
static void add_label_text(struct text_builder *builder, wattr_tag_t tag)
{
	const char *text = label_text(builder->answer, tag);
	char *shorter;

	if (!text)
		return;
	shorter = label_shorten_text(text);
	add_line(builder, xasprintf("%21s%s", "", shorter));
	free(shorter);
}

static void add_causes(struct text_builder *builder, const struct part *part, size_t most_causes)
{
	const struct wattr_cause_info *info;
	size_t shown = 0, left_out = 0;
	uint64_t left_out_ns = 0;
	char *words;

	for (size_t i = 0; (info = wattr_snapshot_cause(builder->answer, i)); i++) {
		if (list_of(info) != part->causes || is_apart(info))
			continue;
		if (shown == most_causes || !is_worth_a_line(builder, part, info, shown)) {
			left_out++;
			left_out_ns += info->ns;
			continue;
		}
		shown++;
		words = why_describe(builder->answer, info);
		add_time(builder, info->ns, "  ", words);
		free(words);
		add_label_text(builder, info->culprit.tag);
	}
	if (!shown || !left_out)
		return;
	words = xasprintf("(%zu more)", left_out);
	add_time(builder, left_out_ns, "  ", words);
	free(words);
}

static void add_system_time(struct text_builder *builder)
{
	uint64_t ns = wattr_snapshot_total(builder->answer, WATTR_SYSTEM_NS);

	if (ns && ns >= builder->whole_ns / 1000)
		add_time(builder, ns, "  ", "in the kernel");
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	if (a->ns != b->ns)
		return a->ns > b->ns ? -1 : 1;
	return strcmp(a->words, b->words);
}

static void add_parts(struct text_builder *builder, uint64_t asleep_ns, size_t most_causes)
{
	const struct wattr_snapshot *answer = builder->answer;
	struct part parts[] = {
		{ wattr_snapshot_total(answer, WATTR_CPU_NS), "on a CPU", MODES },
		{ wattr_snapshot_total(answer, WATTR_RUNQUEUE_NS), "waiting for a CPU", WAITS },
		{ wattr_snapshot_total(answer, WATTR_IO_WAIT_NS), "waiting for I/O" },
		{ asleep_ns, "asleep", SLEEPS },
		{ wattr_snapshot_total(answer, WATTR_THROTTLED_NS), "throttled by a budget" },
	};

	qsort(parts, ARRAY_SIZE(parts), sizeof(*parts), compare_parts);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		builder->whole_ns += parts[i].ns;
	for (size_t i = 0; i < ARRAY_SIZE(parts) && parts[i].ns; i++) {
		add_time(builder, parts[i].ns, "", parts[i].words);
		if (parts[i].causes == MODES)
			add_system_time(builder);
		add_causes(builder, &parts[i], most_causes);
	}
}

/* Appends "12.0 MiB read" or the like, unless @value is 0.  It takes ownership of @line. */
static char *append_amount(char *line, uint64_t value, enum wattr_unit unit, const char *words)
{
	bool is_plural = unit == WATTR_UNIT_COUNT && value != 1;
	char amount[LABEL_SHORT_BYTES], *longer;

	if (!value)
		return line;
	longer = xasprintf("%s%s%s %s%s", line, *line ? ", " : "",
			   label_quantity(amount, value, unit), words, is_plural ? "s" : "");
	free(line);
	return longer;
}

static char *describe_amounts(const struct wattr_snapshot *answer)
{
	static const struct {
		enum wattr_counter counter;
		const char *words;
	} amounts[] = {
		{ WATTR_READ_BYTES, "read" },
		{ WATTR_WRITE_BYTES, "written" },
		{ WATTR_MINOR_FAULTS, "minor fault" },
		{ WATTR_MAJOR_FAULTS, "major fault" },
		{ WATTR_CALLS, "call" },
	};
	uint64_t calls = wattr_snapshot_total(answer, WATTR_CALLS);
	char *line = xstrdup("");

	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		line = append_amount(line, wattr_snapshot_total(answer, amounts[i].counter),
				     wattr_counter_describe(amounts[i].counter)->unit,
				     amounts[i].words);
	if (calls)
		line = append_amount(line, wattr_snapshot_total(answer, WATTR_CPU_NS) / calls,
				     WATTR_UNIT_NS, "of CPU time for each");
	return line;
}

struct why_text why_text_new(const struct wattr_snapshot *answer, size_t most_causes)
{
	char time[LABEL_SHORT_BYTES], *amounts = describe_amounts(answer);
	struct text_builder builder = { answer };
	const struct wattr_cause_info *info;
	uint64_t asleep_ns = 0;

	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++)
		if (list_of(info) == SLEEPS && !is_apart(info))
			asleep_ns += info->ns;
	add_parts(&builder, asleep_ns, most_causes);
	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++) {
		char *words;

		if (!is_apart(info))
			continue;
		words = why_describe(answer, info);
		add_line(&builder,
			 xasprintf("%8s %6s  %s", label_quantity(time, info->ns, WATTR_UNIT_NS), "",
				   words));
		free(words);
	}
	if (*amounts) {
		add_line(&builder, xstrdup(""));
		add_line(&builder, amounts);
	} else {
		free(amounts);
	}
	return builder.text;
}

void why_text_free(struct why_text *text)
{
	for (size_t i = 0; i < text->nr_lines; i++)
		free(text->lines[i]);
	free(text->lines);
	*text = (struct why_text){};
}

static void write_cause(struct json_writer *json, const struct wattr_snapshot *answer,
			const struct wattr_cause_info *info)
{
	const struct wattr_work *culprit = &info->culprit;
	const char *text = label_text(answer, culprit->tag);

	json_break_line(json);
	json_begin_object(json, NULL);
	label_write_json(json, "labels", answer, culprit->tag);
	if (text)
		json_put_text(json, "text", text);
	if (wattr_cause_name(info->cause))
		json_put_text(json, "cause", wattr_cause_name(info->cause));
	if (wattr_cause_reason(info->cause))
		json_put_text(json, "reason", wattr_cause_reason(info->cause));
	if (culprit->tag && !wattr_snapshot_find_name(answer, culprit->tag))
		json_put_hex(json, "tag", culprit->tag);
	if (host_of_culprit(answer, culprit))
		json_put_text(json, "host", culprit->host);
	if (culprit->uid != WATTR_UID_ANY)
		json_put_u64(json, "uid", culprit->uid);
	if (culprit->flags & WATTR_ROW_UNTAGGED)
		json_put_bool(json, "untagged", true);
	if (culprit->flags & WATTR_ROW_OTHER)
		json_put_bool(json, "other", true);
	json_put_u64(json, "ns", info->ns);
	json_end_object(json);
}

static void write_causes(struct json_writer *json, const char *key,
			 const struct wattr_snapshot *answer, enum cause_list list)
{
	const struct wattr_cause_info *info;

	json_break_line(json);
	json_begin_array(json, key);
	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++)
		if (list_of(info) == list)
			write_cause(json, answer, info);
	json_end_array(json);
}

bool why_is_measured(const struct wattr_snapshot *answer, unsigned int counter)
{
	const struct wattr_row *victims = wattr_snapshot_row(answer, 0);

	return wattr_snapshot_measures(answer, victims ? wattr_row_flags(victims) : 0, counter);
}

void why_write_reasons(struct json_writer *json, const struct wattr_snapshot *answer)
{
	write_causes(json, "waited_for", answer, WAITS);
	write_causes(json, "woken_by", answer, SLEEPS);
}

void why_write_json(struct json_writer *json, const struct wattr_snapshot *answer)
{
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++) {
		const char *key = wattr_counter_describe(counter)->key;
		uint64_t value = wattr_snapshot_total(answer, counter);

		if (wattr_counter_flags(counter) & WATTR_COUNTER_FROM_MODULE)
			json_put_u64_or_null(json, key, value,
					     value || why_is_measured(answer, counter));
	}
	why_write_reasons(json, answer);
}
