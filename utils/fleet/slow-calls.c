// SPDX-License-Identifier: GPL-2.0-or-later
/* The slowest calls of a fleet.  A minute, its hour and its day may each have sent the same call. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "duration.h"
#include "private.h"

#define MAX_CAUSES 256
#define CALL_IDENTITY "host, ended_at_ns, duration_ns, tag"
#define CALL_COLUMNS                                                                            \
	WORK_COLUMNS ", id, ended_at_ns, duration_ns, cpu_ns, runqueue_ns, blocked_ns,"         \
		     " throttled_ns, io_wait_ns, paused_ns, call_flags, cause_kinds, cause_ns," \
		     " culprit_tags, culprit_uids, culprit_flags"

struct search {
	struct fleet *fleet;
	const struct slow_request *request;
	struct range range;
	struct keys keys;
};

static size_t read_causes(struct line *line, const struct wattr_work *victim,
			  struct wattr_cause_info causes[MAX_CAUSES])
{
	uint64_t numbers[SCHEMA_CAUSE_NUMBERS][MAX_CAUSES];
	const char *cgroups[MAX_CAUSES];
	size_t count = line_numbers(line, numbers[0], MAX_CAUSES);

	for (int i = 1; i < SCHEMA_CAUSE_NUMBERS; i++)
		line->failed |= line_numbers(line, numbers[i], MAX_CAUSES) != count;
	line->failed |= line_texts(line, cgroups, MAX_CAUSES) != count;
	if (line->failed)
		return 0;
	for (size_t i = 0; i < count; i++)
		causes[i] = (struct wattr_cause_info){
			*victim,
			{ victim->host, cgroups[i], numbers[2][i], .uid = numbers[3][i],
			  .flags = numbers[4][i] },
			numbers[1][i],
			numbers[0][i],
		};
	return count;
}

static void read_call(struct line *line, void *context)
{
	struct wattr_slow_call call = { ask_read_work(line) };
	uint64_t *const times[] = { &call.ended_at_ns, &call.duration_ns, &call.cpu_ns,
				    &call.runqueue_ns, &call.blocked_ns,  &call.throttled_ns,
				    &call.io_wait_ns,  &call.paused_ns };
	struct wattr_cause_info causes[MAX_CAUSES];
	struct span *span = context;

	call.id = line_text(line);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		*times[i] = line_number(line);
	call.flags = line_number(line);
	call.causes = causes;
	call.nr_causes = read_causes(line, &call.work, causes);
	span_check(wattr_snapshot_add_slow_call(span->snapshot, &call));
}

static void write_source(FILE *out, const struct search *search, struct range range)
{
	fputs(" FROM wattr.slow_calls WHERE ", out);
	ask_write_hours(out, range);
	fprintf(out, " AND ended_at_ns >= %" PRId64 " AND ended_at_ns < %" PRId64 " AND ",
		range.from_ns, range.to_ns);
	labels_write_conditions(out, search->fleet->query, NULL);
}

/* "FROM ... WHERE ...", for the calls that were asked for. */
static void write_wanted(FILE *out, const struct search *search)
{
	char *cgroup_keys = keys_list_of_cgroup(&search->keys);
	const struct slow_request *request = search->request;

	fputs(" FROM (", out);
	labels_begin_join(out, &search->keys, CALL_COLUMNS ", culprit_cgroups");
	fprintf(out, "SELECT " CALL_COLUMNS ", culprit_cgroups%s", cgroup_keys);
	write_source(out, search, search->range);
	labels_end_join(out, search->fleet, &search->keys);
	fputs(") AS labelled WHERE ", out);
	labels_write_conditions(out, request->query, &search->keys);
	fputs(request->nr_ids ? " AND (0" : " AND (1", out);
	/* The last key is "id", which a label may have too. */
	for (size_t i = 0; i < request->nr_ids; i++) {
		fputs(" OR id = ", out);
		sql_write_text(out, request->ids[i]);
		fprintf(out, " OR v%zu = concat('=', ", search->keys.count - 1);
		sql_write_text(out, request->ids[i]);
		putc(')', out);
	}
	putc(')', out);
	free(cgroup_keys);
}

/* The steps count every slow call, also those that they had no room for. */
static uint64_t count_dropped(const struct search *search, const struct plan *plan)
{
	struct sum_range range = { .steps = plan->steps, .nr_steps = plan->nr_steps };
	struct selection selection = selection_new(search->fleet, &range, 1);
	struct span figures = span_new(NULL);
	uint64_t all, kept;
	struct sql sql;

	figures_read(search->fleet, &selection, 0, &figures);
	all = wattr_snapshot_figure(figures.snapshot, WATTR_FIGURE_SLOW_CALLS);
	fputs("SELECT uniqExact(" CALL_IDENTITY ")", sql_begin(&sql));
	write_source(sql.out, search,
		     (struct range){ span_from_ns(&figures), span_to_ns(&figures) });
	kept = ask_count(search->fleet, &sql);
	span_free(&figures);
	selection_free(&selection);
	return all - MIN(all, kept);
}

void fleet_read_slow_calls(struct slow_list *list, const struct report *report)
{
	struct search search = { (struct fleet *)report->request.remote, &list->request,
				 report->range, keys_of_query(list->request.query, false) };
	size_t listed;
	struct sql sql;

	if (list->request.nr_ids)
		*XAPPEND(search.keys.at, search.keys.count) = "id";
	labels_count_hops(search.fleet);
	fputs("SELECT " CALL_COLUMNS ", " LINE_TEXTS("culprit_cgroups"), sql_begin(&sql));
	write_wanted(sql.out, &search);
	fprintf(sql.out,
		" ORDER BY duration_ns DESC, ended_at_ns LIMIT 1 BY " CALL_IDENTITY " LIMIT %zu",
		MIN(list->request.top, UINT32_MAX));
	ask(search.fleet, &sql, read_call, &list->span);
	labels_fetch(search.fleet, &list->span);

	listed = wattr_snapshot_slow_call_count(list->span.snapshot);
	if (listed == list->request.top) {
		fputs("SELECT uniqExact(" CALL_IDENTITY ")", sql_begin(&sql));
		write_wanted(sql.out, &search);
		list->left_out = ask_count(search.fleet, &sql);
		list->left_out -= MIN(list->left_out, listed);
	}
	list->dropped = count_dropped(&search, &report->plan);
	free(search.keys.at);
}
