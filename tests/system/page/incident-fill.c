// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * incident-fill FILE UNIX_TIME SECONDS COUNT QUERIES [ROWS]
 *
 * Records COUNT intervals of SECONDS each from UNIX_TIME on, for the host db1, with up to
 * ROWS rows in a step.  Ten tenants have QUERIES queries each in postgresql.service, and
 * each has four idle connections.  The Nth tenant uses 1/N of a CPU, in calls of N ms, and
 * its Mth query a part in proportion to 1/M.  The load swings by a tenth, with a period of
 * five minutes.  In the run's sixths:
 *
 *	2	gzip, in backup.service, uses one CPU, and acme waits behind it for half of the time
 *	4	six threads of globex wait for a lock, until initech wakes them
 *	6	the smallest tenant triples its use, all in its last query
 *
 * nginx uses 0.05 CPUs, two fifths of it in the kernel.  With POD=1 in the environment, it
 * is the container "proxy" of the pod shop/web-0.
 */
#include <math.h>
#include <stdlib.h>

#include "number.h"
#include "recorder.h"

#define CPUS 8
#define DATABASE "/system.slice/postgresql.service"
#define POD_CGROUP                                                    \
	"/kubepods.slice/cri-containerd-3f4e8d1c2b7a0123456789abcdef" \
	"0123456789abcdef0123456789abcdef0123.scope\nshop\nweb-0\nproxy"
#define IDLE_CONNECTIONS 4

static const char *const tenants[] = { "acme",	"globex", "initech", "umbrella",    "hooli",
				       "stark", "wayne",  "wonka",   "Tyrell, Inc", "soylent" };

/* The texts of each tenant's first queries. */
static const char *const statements[] = {
	"UPDATE stock SET quantity = quantity - $1\nWHERE item = $2",
	"SELECT * FROM orders WHERE customer = $1 AND total < $2",
	"INSERT INTO events (kind, payload) VALUES ($1, $2)",
};

struct interval {
	struct span span;
	double at_s, ns;
	int sixth, queries;
};

static uint64_t parse_number(const char *text)
{
	uint64_t value = 0;

	if (number_parse_u64(text, &value))
		die("'%s' is not a number", text);
	return value;
}

static wattr_tag_t add_name(struct interval *interval, wattr_tag_t parent, const char *key,
			    const char *value)
{
	wattr_tag_t tag;

	wattr_tag_hash(parent, key, value, &tag);
	wattr_snapshot_add_name(interval->span.snapshot, tag, parent, key, value);
	return tag;
}

static struct wattr_work tagged_work(struct interval *interval, int tenant, const char *query)
{
	wattr_tag_t parent = add_name(interval, 0, "tenant", tenants[tenant - 1]);

	return (struct wattr_work){ .cgroup = DATABASE,
				    .tag = add_name(interval, parent, "query", query) };
}

/* The Mth query of the Nth tenant has the id N * 1,000,000 + M. */
static struct wattr_work query_work(struct interval *interval, int tenant, int query)
{
	char id[16];

	snprintf(id, sizeof(id), "%d", tenant * 1000000 + query);
	if (query <= (int)ARRAY_SIZE(statements))
		wattr_snapshot_add_text(interval->span.snapshot, "query", id,
					statements[query - 1]);
	return tagged_work(interval, tenant, id);
}

static void add_counter(struct interval *interval, struct wattr_work work, unsigned int counter,
			double value)
{
	uint64_t counters[WATTR_MAX_COUNTERS] = {};

	counters[counter] = llround(value);
	wattr_snapshot_add_work(interval->span.snapshot, &work, counters, wattr_counter_count());
}

static void add_cpu(struct interval *interval, int tenant, int query, double cpus)
{
	struct wattr_work work = query_work(interval, tenant, query);

	add_counter(interval, work, WATTR_CPU_NS, cpus * interval->ns);
	add_counter(interval, work, WATTR_CALLS, cpus * interval->ns / (tenant * NS_PER_MS));
}

static void add_tenant(struct interval *interval, int tenant)
{
	double swing = 1 + 0.1 * sin(2 * M_PI * (interval->at_s / 300 + tenant * 0.37));
	double harmonic = 0;

	for (int query = 1; query <= interval->queries; query++)
		harmonic += 1.0 / query;
	for (int query = 1; query <= interval->queries; query++)
		add_cpu(interval, tenant, query, swing / tenant / query / harmonic);
	add_counter(interval, query_work(interval, tenant, 1), WATTR_BLOCKED_NS, interval->ns / 50);
	add_counter(interval, query_work(interval, tenant, 1), WATTR_IO_WAIT_NS, interval->ns / 50);
	add_counter(interval, tagged_work(interval, tenant, "idle"), WATTR_BLOCKED_NS,
		    IDLE_CONNECTIONS * interval->ns);
}

static struct wattr_work add_command(struct interval *interval, const char *cgroup,
				     const char *command, double cpus)
{
	struct wattr_work work = { .cgroup = cgroup,
				   .tag = add_name(interval, 0, "command", command),
				   .flags = WATTR_ROW_UNTAGGED };

	add_counter(interval, work, WATTR_CPU_NS, cpus * interval->ns);
	span_add_figure(&interval->span, WATTR_FIGURE_UNTAGGED_NS, llround(cpus * interval->ns));
	span_add_figure(&interval->span, WATTR_FIGURE_COMMANDS_NS, llround(cpus * interval->ns));
	return work;
}

static void add_cause(struct interval *interval, struct wattr_cause_info info)
{
	add_counter(interval, info.victim,
		    info.cause == WATTR_WAIT_FOR_WORK ? WATTR_RUNQUEUE_NS : WATTR_BLOCKED_NS,
		    info.ns);
	wattr_snapshot_add_cause(interval->span.snapshot, &info);
}

static void add_incident(struct interval *interval)
{
	struct wattr_cause_info info;

	if (interval->sixth == 2) {
		info.victim = query_work(interval, 1, 1);
		info.culprit = add_command(interval, "/system.slice/backup.service", "gzip", 1);
		info.ns = interval->ns / 2;
		info.cause = WATTR_WAIT_FOR_WORK;
		add_cause(interval, info);
	} else if (interval->sixth == 4) {
		info.victim = query_work(interval, 2, 1);
		info.culprit = query_work(interval, 3, 1);
		info.ns = 6 * interval->ns;
		info.cause = WATTR_WOKEN_BY_WORK;
		add_cause(interval, info);
	} else if (interval->sixth == 6) {
		add_cpu(interval, 10, interval->queries, 0.2);
	}
}

static void add_nginx(struct interval *interval)
{
	const char *cgroup = getenv("POD") ? POD_CGROUP : "/system.slice/nginx.service";

	add_counter(interval, add_command(interval, cgroup, "nginx", 0.05), WATTR_SYSTEM_NS,
		    0.02 * interval->ns);
}

static void fill_interval(struct interval *interval)
{
	struct span *span = &interval->span;
	uint64_t busy_ns;

	for (size_t tenant = 1; tenant <= ARRAY_SIZE(tenants); tenant++)
		add_tenant(interval, tenant);
	add_nginx(interval);
	add_incident(interval);
	busy_ns = wattr_snapshot_total(span->snapshot, WATTR_CPU_NS);
	span_add_figure(span, WATTR_FIGURE_ELAPSED_NS, interval->ns);
	span_add_figure(span, WATTR_FIGURE_CPUS, CPUS);
	span_add_figure(span, WATTR_FIGURE_CAPACITY_NS, CPUS * interval->ns);
	span_add_figure(span, WATTR_FIGURE_TAGGED_NS,
			busy_ns - wattr_snapshot_figure(span->snapshot, WATTR_FIGURE_UNTAGGED_NS));
	span_add_figure(span, WATTR_FIGURE_IDLE_NS, CPUS * interval->ns - busy_ns);
}

int main(int argc, char **argv)
{
	struct recorder_options options = RECORDER_DEFAULTS;
	int64_t start_s, seconds, count;
	struct recorder *recorder;
	char *error;

	message_init("incident-fill");
	if (argc != 6 && argc != 7)
		die("usage: FILE UNIX_TIME SECONDS COUNT QUERIES [ROWS]");
	options.path = argv[1];
	start_s = parse_number(argv[2]);
	seconds = parse_number(argv[3]);
	count = parse_number(argv[4]);
	if (argv[6])
		options.limits.rows = parse_number(argv[6]);
	recorder = recorder_open(&options, &error);
	for (int64_t i = 0; !error && i < count; i++) {
		int64_t at_s = start_s + i * seconds;
		struct interval interval = { span_new("db1"), at_s, seconds * NS_PER_SECOND,
					     6 * i / count + 1, parse_number(argv[5]) };

		span_widen(&interval.span, at_s * NS_PER_SECOND, (at_s + seconds) * NS_PER_SECOND);
		fill_interval(&interval);
		error = recorder_add(recorder, &interval.span, NULL);
		span_free(&interval.span);
	}
	if (error)
		die("%s", error);
	recorder_close(recorder);
	return 0;
}
