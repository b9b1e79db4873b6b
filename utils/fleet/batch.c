// SPDX-License-Identifier: GPL-2.0-or-later
/* Each table's values are written in the order of its columns in schema.c. */
#include "batch.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "duration.h"
#include "label.h"
#include "off.h"
#include "texts.h"
#include "zone.h"

#define SECONDS_PER_DAY (NS_PER_DAY / NS_PER_SECOND)

/* One step on its way into a batch. */
struct entry {
	struct batch *batch;
	const struct step *step;
	struct span span;
	uint32_t time, hour;
	uint64_t id;
	bool is_damaged;
};

static void put_number(FILE *out, uint64_t number, size_t bytes)
{
	number = htole64(number);
	fwrite_unlocked(&number, bytes, 1, out);
}

static void put_u64(FILE *out, uint64_t number)
{
	put_number(out, number, sizeof(number));
}

/* Of a text or an array, in LEB128. */
static void put_length(FILE *out, size_t length)
{
	for (; length >= 0x80; length >>= 7)
		putc_unlocked(length | 0x80, out);
	putc_unlocked(length, out);
}

/* NULL is an empty one. */
static void put_text(FILE *out, const char *text)
{
	put_length(out, text ? strlen(text) : 0);
	fputs_unlocked(text ?: "", out);
}

/* Returns the table's stream. */
static FILE *begin_row(const struct entry *entry, enum table table)
{
	FILE *out = entry->batch->tables[table].out;

	put_text(out, entry->batch->host);
	put_number(out, entry->batch->tier, sizeof(uint8_t));
	put_number(out, entry->time, sizeof(uint32_t));
	put_number(out, entry->hour, sizeof(uint32_t));
	put_u64(out, entry->id);
	return out;
}

static void put_identity(FILE *out, const struct wattr_work *work)
{
	put_u64(out, work->tag);
	put_number(out, work->uid, sizeof(uint32_t));
	put_number(out, work->flags, sizeof(uint8_t));
	put_text(out, work->cgroup);
}

static FILE *begin_work(const struct entry *entry, enum table table, const struct wattr_work *work)
{
	const struct wattr_work only_cgroup = { .cgroup = work->cgroup };
	FILE *out = begin_row(entry, table);

	put_identity(out, work);
	for (int i = 0; i < SCHEMA_NR_CGROUP_KEYS; i++)
		put_text(out, wattr_snapshot_work_label(entry->span.snapshot, &only_cgroup,
							schema_cgroup_keys[i]));
	return out;
}

static void put_usage(const struct entry *entry, const struct wattr_row *row)
{
	FILE *out = begin_work(entry, TABLE_USAGE, wattr_row_work(row));
	struct wattr_latency latency = wattr_row_latency(row);

	put_number(out, latency.first, sizeof(uint16_t));
	put_length(out, latency.count);
	for (unsigned int i = 0; i < latency.count; i++)
		put_u64(out, latency.calls[i]);
	for (int i = 0, counter; (counter = wattr_counter_of_column(i)) >= 0; i++)
		put_u64(out, wattr_row_counter(row, counter));
}

static void put_cause(const struct entry *entry, const struct wattr_cause_info *info)
{
	FILE *out = begin_work(entry, TABLE_CAUSES, &info->victim);

	put_number(out, info->cause, sizeof(uint32_t));
	put_u64(out, info->ns);
	put_identity(out, &info->culprit);
}

static void put_slow_call(const struct entry *entry, const struct wattr_slow_call *call)
{
	const uint64_t numbers[] = { call->ended_at_ns, call->duration_ns, call->cpu_ns,
				     call->runqueue_ns, call->blocked_ns,  call->throttled_ns,
				     call->io_wait_ns,	call->paused_ns,   call->flags };
	FILE *out = begin_work(entry, TABLE_SLOW_CALLS, &call->work);

	put_text(out, call->id);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_u64(out, numbers[i]);
	for (int column = 0; column < SCHEMA_CAUSE_NUMBERS; column++) {
		put_length(out, call->nr_causes);
		for (size_t i = 0; i < call->nr_causes; i++) {
			const struct wattr_cause_info *info = &call->causes[i];
			const uint64_t parts[SCHEMA_CAUSE_NUMBERS] = { info->cause, info->ns,
								       info->culprit.tag,
								       info->culprit.uid,
								       info->culprit.flags };

			put_u64(out, parts[column]);
		}
	}
	put_length(out, call->nr_causes);
	for (size_t i = 0; i < call->nr_causes; i++)
		put_text(out, call->causes[i].culprit.cgroup);
}

static void put_lost_keys(FILE *out, const struct lost_labels *lost)
{
	size_t count = lost->unlisted_keys;

	for (size_t i = 0; i < lost->nr_keys; i++)
		count += lost_has(lost, lost->keys[i].key, NULL);
	put_length(out, count);
	for (size_t i = 0; i < lost->nr_keys; i++)
		if (lost_has(lost, lost->keys[i].key, NULL))
			put_text(out, lost->keys[i].key);
	if (lost->unlisted_keys)
		put_text(out, SCHEMA_ANY_KEY);
}

static void put_off_times(FILE *out, struct database *database, struct step step)
{
	struct plan plan = { &step, 1 };

	off_add_gaps(database, &plan);
	put_length(out, plan.nr_gaps);
	for (size_t i = 0; i < plan.nr_gaps; i++)
		put_u64(out, plan.gaps[i].from_ns);
	put_length(out, plan.nr_gaps);
	for (size_t i = 0; i < plan.nr_gaps; i++)
		put_u64(out, plan.gaps[i].to_ns);
	put_length(out, plan.nr_gaps);
	for (size_t i = 0; i < plan.nr_gaps; i++)
		put_u64(out, plan.gaps[i].off_ns);
	free(plan.gaps);
}

static void put_step(const struct entry *entry, struct database *database)
{
	const struct wattr_snapshot *snapshot = entry->span.snapshot;
	FILE *out = begin_row(entry, TABLE_STEPS);
	uint64_t nr_timed = 0, largest = 0;
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(snapshot, i)); i++)
		nr_timed += wattr_row_latency(row).count != 0;
	for (unsigned int i = 0; i < wattr_counter_count(); i++)
		largest = MAX(largest, wattr_snapshot_total(snapshot, i));
	put_u64(out, entry->step->from_ns);
	put_u64(out, entry->step->to_ns);
	put_u64(out, entry->step->begin_ns);
	put_u64(out, entry->step->end_ns);
	put_u64(out, wattr_snapshot_row_count(snapshot));
	put_u64(out, wattr_snapshot_cause_count(snapshot));
	put_u64(out, nr_timed);
	put_u64(out, wattr_snapshot_figure(snapshot, WATTR_FIGURE_SLOW_CALLS));
	put_u64(out, largest);
	put_number(out, entry->is_damaged, sizeof(uint8_t));
	put_lost_keys(out, &entry->span.lost);
	put_off_times(out, database, *entry->step);
	for (int i = 0; i < NR_ENERGY_FIGURES; i++)
		put_u64(out, entry->span.energy[i]);
	for (size_t i = 0; i < nr_step_figures; i++)
		put_u64(out, wattr_snapshot_figure(snapshot, step_figures[i]));
}

/*
 * The same step gets the same id however often it is sent.  One that a restored history has
 * summed anew, and cut in another way, gets another: the rows of the two must not mix.
 */
static uint64_t identify_step(const struct entry *entry)
{
	const char *host = entry->batch->host;
	const uint64_t times[] = { entry->batch->tier, entry->step->from_ns, entry->step->to_ns };
	uint64_t id = XXH3_64bits_withSeed(times, sizeof(times), XXH3_64bits(host, strlen(host)));
	const struct wattr_row *row;

	for (size_t i = 0; (row = wattr_snapshot_row(entry->span.snapshot, i)); i++) {
		const uint64_t parts[] = { wattr_row_tag(row),
					   wattr_row_counter(row, WATTR_CPU_NS) };

		id += XXH3_64bits(parts, sizeof(parts));
	}
	return id ?: 1;
}

int64_t batch_hour_of(const struct step *step)
{
	return MAX(plan_period_of(step, NS_PER_HOUR), 0) / NS_PER_SECOND;
}

int64_t batch_day_of(const struct step *step)
{
	return batch_hour_of(step) / SECONDS_PER_DAY;
}

void batch_add_step(struct batch *batch, struct database *database, const struct step *step)
{
	struct entry entry = { batch, step, span_new(NULL), step->from_ns / NS_PER_SECOND,
			       batch_hour_of(step) };
	const struct wattr_cause_info *info;
	const struct wattr_slow_call *call;
	const struct wattr_row *row;

	if (database_add_step(database, step, (struct step_filter){ SPAN_STORED }, &entry.span)) {
		span_free(&entry.span);
		entry.span = span_new(NULL);
		entry.is_damaged = true;
	}
	entry.id = identify_step(&entry);
	for (size_t i = 0; (row = wattr_snapshot_row(entry.span.snapshot, i)); i++)
		put_usage(&entry, row);
	for (size_t i = 0; (info = wattr_snapshot_cause(entry.span.snapshot, i)); i++)
		put_cause(&entry, info);
	for (size_t i = 0; (call = wattr_snapshot_slow_call(entry.span.snapshot, i)); i++)
		put_slow_call(&entry, call);
	put_step(&entry, database);
	span_copy_names(&batch->names, entry.span.snapshot);
	batch->day = batch_day_of(step);
	batch->last_id = entry.id;
	span_free(&entry.span);
}

/*
 * Hosts may know a tag differently.  The longest path wins, then one with a text, then the
 * latest.  The rest only makes every query pick the same one.
 */
static uint64_t weigh_name(size_t depth, const char *const *texts, int64_t day)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < depth; i++)
		if (texts[i])
			digest = XXH3_64bits_withSeed(texts[i], strlen(texts[i]), digest);
	return (uint64_t)depth << 56 | (uint64_t) !!digest << 55 | day << 32 | (uint32_t)digest;
}

static void put_name(struct batch *batch, wattr_tag_t tag, struct wattr_lookup *sent)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	const char *parts[3][WATTR_MAX_PATH_NAMES];
	FILE *out = batch->tables[TABLE_NAMES].out;
	wattr_tag_t root;
	size_t depth = wattr_snapshot_path(batch->names.snapshot, tag, path, &root);
	uint64_t weight;

	/* The innermost label is first, so that indexOf() finds the one that counts. */
	for (size_t i = 0; i < depth; i++) {
		const struct wattr_name *name = path[depth - 1 - i];

		parts[0][i] = wattr_name_key(name);
		parts[1][i] = wattr_name_value(name);
		parts[2][i] = label_name_text(batch->names.snapshot, name);
	}
	weight = weigh_name(depth, parts[2], batch->day);
	if (span_check(wattr_lookup_add(sent, tag ^ weight, 0)))
		return;
	put_text(out, batch->host);
	put_number(out, batch->day, sizeof(uint16_t));
	put_u64(out, tag);
	put_u64(out, root);
	put_u64(out, weight);
	for (size_t part = 0; part < ARRAY_SIZE(parts); part++) {
		put_length(out, depth);
		for (size_t i = 0; i < depth; i++)
			put_text(out, parts[part][i]);
	}
}

void batch_add_names(struct batch *batch, struct database *database, struct wattr_lookup *sent)
{
	const struct wattr_name *name;

	texts_read(database, &batch->names);
	for (size_t i = 0; (name = wattr_snapshot_name(batch->names.snapshot, i)); i++)
		put_name(batch, wattr_name_tag(name), sent);
}

void batch_begin(struct batch *batch, const char *host, enum tier tier)
{
	*batch = (struct batch){ host, tier, span_new(NULL) };
	for (size_t i = 0; i < ARRAY_SIZE(batch->tables); i++)
		sql_begin(&batch->tables[i]);
}

size_t batch_bytes(const struct batch *batch)
{
	size_t bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(batch->tables); i++)
		bytes += ftell(batch->tables[i].out);
	return bytes;
}

void batch_send(struct batch *batch, struct client *client)
{
	for (size_t table = 0; table < ARRAY_SIZE(batch->tables); table++) {
		struct sql *rows = &batch->tables[table], insert;

		xclose_memstream(rows->out);
		schema_write_insert(sql_begin(&insert), table);
		client_insert(client, &insert, rows->text, rows->size);
		free(rows->text);
	}
	span_free(&batch->names);
}
