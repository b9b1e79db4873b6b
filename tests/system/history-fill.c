// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * history-fill FILE ROWS KIND TAGS {UNIX_TIME SECONDS COUNT}...
 *
 * Records COUNT intervals of SECONDS each from UNIX_TIME on, for the host db1.
 * Tag N, from 1, is tenant=t(N % 10),query=qN.  "plain" gives it N microseconds of
 * CPU time and half as much wait each second.  "varied" is like a real host, in
 * the size of its numbers and labels.  Its tenants end in TENANT_SUFFIX from the environment.
 * "churning" never uses a query twice.
 *
 * "tenants" has TAGS tenants in PostgreSQL's shape, with 20 queries each.  Query Q, from 1,
 * of tenant tN uses N * Q ns each second.  "totals" is what the history keeps of that, and is
 * far quicker to make: every query of the last 50 tenants, and an "other" row for the rest.
 *
 * "crowd" has TAGS tenants in that shape, each with three queries of its own.  All counters, causes,
 * histograms and slow calls are there, and are noisy, so that its steps compress no better than a real host's.
 *
 * "sleepers" is "plain", with as much sleep as CPU time, beside 5,000 threads that sleep all the
 * time under state=idle, and as many under tenant=pool.
 *
 * "host" is "plain" in db.service, beside the untagged command gzip in backup.service, which
 * uses 1 ms each second, and which all of the tags' wait is for.  Query q12 has a text.
 * The tag of q11 has the text that is TAG_TEXT in the environment, if any.
 *
 * "timed" is "plain", where each second has 98 calls of N ms and two of 20 N.  Each interval has two
 * slow calls, of which one is kept: of q1, from the interval's start, and asleep until q2 woke it.
 * The text of q2 is TAG_TEXT, if any.
 *
 * "whole" has all that wattrd stores.  It is both "host" and "timed", beside the untagged command
 * nginx in a named container.  Each second, its counter with the id I rises by 100 - I thousands,
 * and it waits for a lock that gzip holds.  tenant=new in db.service waits for a CPU for 1 ms each
 * second, and only the totals of its cgroup say that gzip has it.
 *
 * "random" has TAGS rows of every shape in each interval, with causes, by the SEED in the environment.
 * It prints each row: the time, CPU time, wait, sleep, uid, cgroup, flags and labels.
 *
 * With OFF_NS in the environment, the module was switched off for that long in each interval.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "recorder.h"
#include "number.h"

#define CPUS 16
#define QUERIES 20
#define CROWD_QUERIES 3
#define CROWD_BUCKETS 70
#define SLEEPERS 5000
#define WHOLE_TENANTS 50
#define CONTAINER_ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const tenants[] = { "acme",	"globex", "initech", "umbrella", "hooli",
				       "stark", "wayne",  "wonka",   "tyrell",	 "soylent" };

static uint64_t number(const char *text)
{
	uint64_t value = 0;

	if (number_parse_u64(text, &value))
		die("'%s' is not a number", text);
	return value;
}

static wattr_tag_t name(struct span *span, wattr_tag_t parent, const char *key, const char *value)
{
	wattr_tag_t tag;

	wattr_tag_hash(parent, key, value, &tag);
	wattr_snapshot_add_name(span->snapshot, tag, parent, key, value);
	return tag;
}

static void add_tag(struct span *span, const char *kind, uint64_t n, int64_t at, int64_t seconds)
{
	uint64_t counters[WATTR_MAX_COUNTERS] = { n * 1000 * seconds, n * 500 * seconds };
	uint64_t query_id = (n + (strcmp(kind, "churning") ? 0 : at << 20)) * 0x9e3779b97f4a7c15;
	char tenant[32], query[32];

	snprintf(tenant, sizeof(tenant), "t%d", (int)(n % 10));
	snprintf(query, sizeof(query), "q%llu", (unsigned long long)n);
	if (strcmp(kind, "plain")) {
		double load =
			1.2 + sin(at / (400.0 + 170 * (n % 10)) + n % 10) * (0.5 + drand48() / 2);

		snprintf(tenant, sizeof(tenant), "%s%s", tenants[n % 10],
			 getenv("TENANT_SUFFIX") ?: "");
		snprintf(query, sizeof(query), "%lld", (long long)query_id);
		counters[WATTR_CPU_NS] = seconds * 7e8 / n * load;
		counters[WATTR_RUNQUEUE_NS] = counters[WATTR_CPU_NS] * load * load / 20;
		counters[WATTR_BLOCKED_NS] = counters[WATTR_CPU_NS] * 2 * drand48();
		counters[WATTR_SWITCHES] = counters[WATTR_CPU_NS] / 90000;
		counters[WATTR_SETS] = counters[WATTR_CPU_NS] / 400000;
		counters[wattr_counter_find("energy_uj")] = counters[WATTR_CPU_NS] / 100;
	}
	wattr_snapshot_add_row(span->snapshot, NULL, 0,
			       name(span, name(span, 0, "tenant", tenant), "query", query), 0, 0,
			       counters, ARRAY_SIZE(counters));
}

static void add_tenant(struct span *span, uint64_t n, int64_t seconds, bool has_queries)
{
	wattr_tag_t user = name(span, name(span, 0, "cluster", "main"), "user", "app"), tenant;
	uint64_t counters[WATTR_NR_COUNTERS] = {};
	char value[32];

	snprintf(value, sizeof(value), "t%llu", (unsigned long long)n);
	tenant = name(span, name(span, user, "database", "shop"), "tenant", value);
	for (uint64_t query = 1; query <= QUERIES; query++) {
		struct wattr_work work = { .tag = tenant, .flags = WATTR_ROW_OTHER };

		counters[WATTR_CPU_NS] += n * query * seconds;
		if (!has_queries && query < QUERIES)
			continue;
		if (has_queries) {
			uint64_t id = query * 0x9e3779b97f4a7c15;

			snprintf(value, sizeof(value), "%lld", (long long)id);
			work = (struct wattr_work){ .tag = name(span, tenant, "query", value) };
		}
		counters[WATTR_RUNQUEUE_NS] = counters[WATTR_BLOCKED_NS] =
			counters[WATTR_CPU_NS] / 4;
		counters[WATTR_SWITCHES] = counters[WATTR_SETS] = counters[WATTR_CALLS] = seconds;
		span_add_counters(span, work, counters);
		counters[WATTR_CPU_NS] = 0;
	}
}

static struct wattr_work name_crowd_query(struct span *span, uint64_t n, uint64_t query)
{
	wattr_tag_t tag = name(span, name(span, 0, "cluster", "main"), "user", "app");
	uint64_t id = (n * CROWD_QUERIES + query) * 0x9e3779b97f4a7c15;
	char value[32];

	snprintf(value, sizeof(value), "customer-%08x", (unsigned int)(n * 0x9e3779b1));
	tag = name(span, name(span, tag, "database", "shop"), "tenant", value);
	snprintf(value, sizeof(value), "%lld", (long long)id);
	return (struct wattr_work){ .cgroup = "/system.slice/postgresql.service",
				    .tag = name(span, tag, "query", value),
				    .uid = 105 };
}

/* Log-normal, with a p99 of ten times the median. */
static struct wattr_latency make_histogram(uint64_t total, uint64_t *calls)
{
	unsigned int median = wattr_latency_bucket(3e5 * pow(30, drand48()));
	const double spread = 7;

	for (int i = 0; i < CROWD_BUCKETS; i++) {
		double x = (i - CROWD_BUCKETS / 2.0) / spread;
		double mean = total * exp(-x * x / 2) / spread / sqrt(2 * M_PI);

		calls[i] = mean * (0.7 + 0.6 * drand48()) + drand48();
	}
	return (struct wattr_latency){ median - CROWD_BUCKETS / 2, CROWD_BUCKETS, calls };
}

static void add_crowd_call(struct span *span, uint64_t n, uint64_t count)
{
	struct wattr_cause_info causes[3];
	struct wattr_slow_call call = { name_crowd_query(span, n, 0), .causes = causes };
	char id[33];

	snprintf(id, sizeof(id), "%08lx%08lx%08lx%08lx", lrand48(), lrand48(), lrand48(),
		 lrand48());
	call.id = id;
	call.ended_at_ns = span_from_ns(span) + lrand48();
	call.cpu_ns = lrand48() / 100;
	for (; call.nr_causes < ARRAY_SIZE(causes); call.nr_causes++) {
		causes[call.nr_causes] = (struct wattr_cause_info){
			call.work, name_crowd_query(span, 1 + lrand48() % count, 1), lrand48() / 10
		};
		call.runqueue_ns += causes[call.nr_causes].ns;
	}
	call.duration_ns = call.cpu_ns + call.runqueue_ns;
	wattr_snapshot_add_slow_call(span->snapshot, &call);
	span_add_figure(span, WATTR_FIGURE_SLOW_CALLS, 1);
}

static void add_crowd_tenant(struct span *span, uint64_t n, uint64_t count, int64_t seconds)
{
	/* For each query and second. */
	static const double usual[WATTR_NR_COUNTERS] = {
		[WATTR_CPU_NS] = 1e6,	   [WATTR_RUNQUEUE_NS] = 2e5, [WATTR_BLOCKED_NS] = 3e7,
		[WATTR_SWITCHES] = 40,	   [WATTR_SETS] = 20,	      [WATTR_CALLS] = 10,
		[WATTR_IO_WAIT_NS] = 3e5,  [WATTR_READ_BYTES] = 1e5,  [WATTR_WRITE_BYTES] = 3e4,
		[WATTR_MINOR_FAULTS] = 30, [WATTR_MAJOR_FAULTS] = 1,  [WATTR_ENERGY_UJ] = 1e4,
	};

	add_crowd_call(span, n, count);
	for (uint64_t query = 0; query < CROWD_QUERIES; query++) {
		struct wattr_cause_info cause = {
			name_crowd_query(span, n, query),
			name_crowd_query(span, 1 + lrand48() % count, query),
		};
		uint64_t counters[WATTR_NR_COUNTERS], calls[CROWD_BUCKETS];

		for (int i = 0; i < WATTR_NR_COUNTERS; i++)
			counters[i] = usual[i] * seconds * (0.5 + drand48());
		span_add_timed(span, cause.victim, counters,
			       make_histogram(counters[WATTR_CALLS], calls));
		cause.cause = WATTR_WAIT_FOR_WORK;
		cause.ns = counters[WATTR_RUNQUEUE_NS];
		wattr_snapshot_add_cause(span->snapshot, &cause);
		cause.cause = WATTR_WOKEN_BY_WORK;
		cause.ns = counters[WATTR_BLOCKED_NS] - counters[WATTR_IO_WAIT_NS];
		wattr_snapshot_add_cause(span->snapshot, &cause);
	}
}

static void add_tag_beside_backup(struct span *span, uint64_t n, int64_t seconds)
{
	uint64_t counters[WATTR_NR_COUNTERS] = { n * 1000 * seconds, n * 500 * seconds };
	struct wattr_cause_info wait = {
		.victim = { .cgroup = "/system.slice/db.service" },
		.culprit = { .cgroup = "/system.slice/backup.service",
			     .tag = name(span, 0, "command", "gzip"),
			     .flags = WATTR_ROW_UNTAGGED },
		.ns = counters[WATTR_RUNQUEUE_NS],
		.cause = WATTR_WAIT_FOR_WORK,
	};
	char tenant[32], query[32];

	snprintf(tenant, sizeof(tenant), "t%d", (int)(n % 10));
	snprintf(query, sizeof(query), "q%llu", (unsigned long long)n);
	wait.victim.tag = name(span, name(span, 0, "tenant", tenant), "query", query);
	wattr_snapshot_add_text(span->snapshot, "query", query, n == 12 ? "SELECT $1" : NULL);
	if (n == 11)
		wattr_snapshot_add_tag_text(span->snapshot, wait.victim.tag, getenv("TAG_TEXT"));
	span_add_counters(span, wait.victim, counters);
	wattr_snapshot_add_cause(span->snapshot, &wait);
	if (n == 1)
		span_add_counters(span, wait.culprit,
				  (uint64_t[WATTR_NR_COUNTERS]){ NS_PER_MS * seconds });
}

static void add_sleepers(struct span *span, uint64_t n, int64_t at, int64_t seconds)
{
	uint64_t counters[WATTR_NR_COUNTERS] = { [WATTR_BLOCKED_NS] = n * 1000 * seconds };
	struct wattr_work work = {};

	add_tag(span, "plain", n, at, seconds);
	work.tag = wattr_row_tag(
		wattr_snapshot_row(span->snapshot, wattr_snapshot_row_count(span->snapshot) - 1));
	span_add_counters(span, work, counters);
	if (n > 1)
		return;
	counters[WATTR_BLOCKED_NS] = SLEEPERS * NS_PER_SECOND * seconds;
	work.tag = name(span, 0, "state", "idle");
	span_add_counters(span, work, counters);
	work.tag = name(span, 0, "tenant", "pool");
	span_add_counters(span, work, counters);
}

static void add_slow_call(struct span *span, struct wattr_work work, int64_t at)
{
	uint64_t sleep_ns = 300 * NS_PER_MS + at % 3600 * 1000;
	struct wattr_work waker = { .tag = name(span, name(span, 0, "tenant", "t2"), "query",
						"q2") };
	char id[32];
	struct wattr_slow_call call = {
		work,
		id,
		at * NS_PER_SECOND + NS_PER_MS + sleep_ns,
		NS_PER_MS + sleep_ns,
		.cpu_ns = NS_PER_MS,
		.blocked_ns = sleep_ns,
		.causes = &(struct wattr_cause_info){ work, waker, sleep_ns, WATTR_WOKEN_BY_WORK },
		.nr_causes = 1,
	};

	snprintf(id, sizeof(id), "at%" PRId64, at);
	wattr_snapshot_add_text(span->snapshot, "query", "q1", "SELECT $1");
	wattr_snapshot_add_text(span->snapshot, "query", "q2", getenv("TAG_TEXT"));
	wattr_snapshot_add_slow_call(span->snapshot, &call);
	span_add_figure(span, WATTR_FIGURE_SLOW_CALLS, 2);
}

static void add_timed_tag(struct span *span, uint64_t n, int64_t at, int64_t seconds)
{
	uint64_t none[WATTR_NR_COUNTERS] = {}, calls[] = { 98 * seconds, 2 * seconds };
	struct wattr_work work = {};

	add_tag(span, "plain", n, at, seconds);
	work.tag = wattr_row_tag(
		wattr_snapshot_row(span->snapshot, wattr_snapshot_row_count(span->snapshot) - 1));
	for (int i = 0; i < 2; i++) {
		unsigned int bucket = wattr_latency_bucket(n * (i ? 20 : 1) * NS_PER_MS);

		span_add_timed(span, work, none, (struct wattr_latency){ bucket, 1, &calls[i] });
	}
	if (n == 1)
		add_slow_call(span, work, at);
}

static void add_container(struct span *span, int64_t seconds)
{
	struct wattr_cause_info lock = {
		{ .cgroup = "/kubepods/pod1/" CONTAINER_ID "\nshop\nweb-1\nproxy",
		  .tag = name(span, 0, "command", "nginx"),
		  .flags = WATTR_ROW_UNTAGGED },
		{ .tag = name(span, 0, "command", "gzip"), .flags = WATTR_ROW_UNTAGGED },
		.cause = WATTR_WOKEN_BY_HOLDER,
	};
	uint64_t counters[WATTR_NR_COUNTERS];

	for (int i = 0; i < WATTR_NR_COUNTERS; i++)
		counters[i] = (100 - wattr_counter_id(i)) * seconds * 1000;
	span_add_counters(span, lock.victim, counters);
	lock.ns = counters[WATTR_BLOCKED_NS] - counters[WATTR_IO_WAIT_NS];
	wattr_snapshot_add_cause(span->snapshot, &lock);
}

static void add_tag_in_totals(struct span *span, int64_t seconds)
{
	uint64_t counters[WATTR_NR_COUNTERS] = { [WATTR_RUNQUEUE_NS] = NS_PER_MS * seconds };
	struct wattr_cause_info total = {
		{ .cgroup = "/system.slice/db.service", .flags = WATTR_ROW_OTHER },
		{ .tag = name(span, 0, "command", "gzip"), .flags = WATTR_ROW_UNTAGGED },
		counters[WATTR_RUNQUEUE_NS],
		WATTR_WAIT_TOTAL | WATTR_WAIT_FOR_WORK,
	};
	struct wattr_work work = { NULL, total.victim.cgroup, name(span, 0, "tenant", "new") };

	span_add_counters(span, work, counters);
	wattr_snapshot_add_cause(span->snapshot, &total);
	total.cause = WATTR_WAIT_TOTAL | WATTR_WAIT_ANY;
	wattr_snapshot_add_cause(span->snapshot, &total);
}

static wattr_tag_t name_at_random(struct span *span, wattr_tag_t parent, const char *key,
				  long values, char **path)
{
	char value[32] = "idle";

	if (values)
		snprintf(value, sizeof(value), "%c%ld", *key, lrand48() % values);
	*path += sprintf(*path, " %s=%s", key, value);
	return name(span, parent, key, value);
}

static struct wattr_work make_random_work(struct span *span, long queries, char *path)
{
	static const char *const cgroups[] = { "/db.service", "/db.service/sub", "/web.service",
					       "/" };
	struct wattr_work work = { .cgroup = cgroups[lrand48() % 4], .uid = lrand48() % 2 };
	long shape = lrand48() % 100;

	if (shape < 5) {
		work.tag = name_at_random(span, 0, "command", 4, &path);
		work.flags = WATTR_ROW_UNTAGGED;
	} else if (shape < 8) {
		/* Only the intervals that begin a minute name this tag. */
		wattr_tag_hash(0, "job", "remote", &work.tag);
		if (span_from_ns(span) % NS_PER_MINUTE == 0)
			name(span, 0, "job", "remote");
		sprintf(path, " job=remote");
	} else {
		work.tag = name_at_random(span, 0, "tenant", 7, &path);
		if (shape < 10)
			work.flags = WATTR_ROW_OTHER;
		else if (shape < 15)
			work.tag = name_at_random(span, work.tag, "query", 0, &path);
		else if (shape < 95)
			work.tag = name_at_random(span, work.tag, "query", queries, &path);
		if (shape >= 90)
			work.tag = name_at_random(span, work.tag, "query", queries, &path);
	}
	return work;
}

static void add_random_row(struct span *span, uint64_t count, int64_t at)
{
	static const unsigned int wakers[] = { WATTR_WOKEN_BY_WORK, WATTR_WOKEN_BY_CLIENT,
					       WATTR_WOKEN_BY_INTERRUPT };
	uint64_t counters[WATTR_NR_COUNTERS] = {};
	struct wattr_cause_info info = { .cause = WATTR_WAIT_FOR_WORK };
	char path[128];

	info.culprit = make_random_work(span, count * count, path);
	info.victim = make_random_work(span, count * count, path);
	counters[WATTR_CPU_NS] = 1 + lrand48() % 1000000;
	counters[WATTR_RUNQUEUE_NS] = lrand48() % 1000000;
	counters[WATTR_BLOCKED_NS] =
		info.victim.flags & WATTR_ROW_UNTAGGED ? 0 : lrand48() % 1000000;
	span_add_counters(span, info.victim, counters);
	info.ns = counters[WATTR_RUNQUEUE_NS];
	wattr_snapshot_add_cause(span->snapshot, &info);
	info.cause = wakers[lrand48() % 3];
	info.ns = counters[WATTR_BLOCKED_NS] * 2 * drand48();
	wattr_snapshot_add_cause(span->snapshot, &info);
	printf("%" PRId64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %u %s %u%s\n", at,
	       counters[WATTR_CPU_NS], counters[WATTR_RUNQUEUE_NS], counters[WATTR_BLOCKED_NS],
	       info.victim.uid, info.victim.cgroup, info.victim.flags, path);
}

static void add_rows(struct span *span, const char *kind, uint64_t count, int64_t at,
		     int64_t seconds)
{
	if (!strcmp(kind, "whole")) {
		add_rows(span, "host", count, at, seconds);
		add_rows(span, "timed", count, at, seconds);
		add_container(span, seconds);
		add_tag_in_totals(span, seconds);
		return;
	}
	for (uint64_t n = count; n; n--) {
		if (!strcmp(kind, "tenants"))
			add_tenant(span, n, seconds, true);
		else if (!strcmp(kind, "totals"))
			add_tenant(span, n, seconds, n + WHOLE_TENANTS > count);
		else if (!strcmp(kind, "crowd"))
			add_crowd_tenant(span, n, count, seconds);
		else if (!strcmp(kind, "sleepers"))
			add_sleepers(span, n, at, seconds);
		else if (!strcmp(kind, "timed"))
			add_timed_tag(span, n, at, seconds);
		else if (!strcmp(kind, "random"))
			add_random_row(span, count, at);
		else if (!strcmp(kind, "host"))
			add_tag_beside_backup(span, n, seconds);
		else
			add_tag(span, kind, n, at, seconds);
	}
}

static void add_host(struct span *span, int64_t ns)
{
	uint64_t tagged_ns = wattr_snapshot_total(span->snapshot, WATTR_CPU_NS);
	uint64_t tagged_uj = wattr_snapshot_total(span->snapshot, wattr_counter_find("energy_uj"));

	span_add_figure(span, WATTR_FIGURE_ELAPSED_NS, ns);
	span_add_figure(span, WATTR_FIGURE_CPUS, CPUS);
	span_add_figure(span, WATTR_FIGURE_CAPACITY_NS, CPUS * ns);
	span_add_figure(span, WATTR_FIGURE_TAGGED_NS, tagged_ns);
	span_add_figure(span, WATTR_FIGURE_UNTAGGED_NS, ns);
	span_add_figure(span, WATTR_FIGURE_IDLE_NS, (CPUS - 1) * ns - tagged_ns);
	span_add_figure(span, WATTR_FIGURE_OFF_NS, number(getenv("OFF_NS") ?: "0"));
	if (!tagged_uj)
		return;
	span->energy[ENERGY_UNTAGGED_UJ] = ns / 100;
	span->energy[ENERGY_IDLE_UJ] = 6 * ns / 100;
	span->energy[ENERGY_MEASURED_UJ] = tagged_uj + 7 * ns / 100;
	span->energy[ENERGY_COVERED_NS] = ns;
}

int main(int argc, char **argv)
{
	struct recorder_options options = RECORDER_DEFAULTS;
	struct recorder *recorder;
	char *error;

	message_init("history-fill");
	if (argc < 8 || (argc - 5) % 3)
		die("usage: FILE ROWS KIND TAGS {UNIX_TIME SECONDS COUNT}...");
	if (getenv("SEED"))
		srand48(number(getenv("SEED")));
	options.path = argv[1];
	options.limits.rows = number(argv[2]);
	recorder = recorder_open(&options, &error);
	if (recorder && !strcmp(argv[3], "whole"))
		recorder_set_idle_power(recorder, "60 package-0");
	for (char **run = argv + 5; !error && *run; run += 3) {
		int64_t at = number(run[0]), seconds = number(run[1]);

		for (uint64_t left = number(run[2]); !error && left; left--, at += seconds) {
			struct span span = span_new("db1");

			span_widen(&span, at * NS_PER_SECOND, (at + seconds) * NS_PER_SECOND);
			add_rows(&span, argv[3], number(argv[4]), at, seconds);
			add_host(&span, seconds * NS_PER_SECOND);
			error = recorder_add(recorder, &span, NULL);
			span_free(&span);
		}
	}
	if (error)
		die("%s", error);
	recorder_close(recorder);
	return 0;
}
