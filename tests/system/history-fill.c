// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * history-fill FILE ROWS plain|varied|churning TAGS {UNIX_TIME SECONDS COUNT}...
 *
 * Records COUNT intervals of SECONDS each from UNIX_TIME on, for the host db1.
 * Tag N, from 1, is tenant=t(N % 10),query=qN.  "plain" gives it N microseconds of
 * CPU time and half as much wait each second.  "varied" is like a real host, in
 * the size of its numbers and labels.  "churning" never uses a query twice.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "recorder.h"
#include "number.h"

#define CPUS 16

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

		snprintf(tenant, sizeof(tenant), "%s", tenants[n % 10]);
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
		die("usage: FILE ROWS plain|varied|churning TAGS {UNIX_TIME SECONDS COUNT}...");
	options.path = argv[1];
	options.rows = number(argv[2]);
	recorder = recorder_open(&options, &error);
	for (char **run = argv + 5; !error && *run; run += 3) {
		int64_t at = number(run[0]), seconds = number(run[1]);

		for (uint64_t left = number(run[2]); !error && left; left--, at += seconds) {
			struct span span = span_new("db1");

			span_widen(&span, at * NS_PER_SECOND, (at + seconds) * NS_PER_SECOND);
			for (uint64_t n = number(argv[4]); n; n--)
				add_tag(&span, argv[3], n, at, seconds);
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
