// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * wattrd-load TAGS INTERVALS PID
 *
 * Uses each of TAGS tags once in each 10 s interval, and prints the mean and the
 * most of what the process PID ran in an interval.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <wattr.h>

#include "alloc.h"
#include "duration.h"
#include "timestamp.h"

#define INTERVAL_NS (10 * NS_PER_SECOND)

static void use_tags(long count)
{
	for (long n = 0; n < count; n++) {
		uint64_t query_id = n * 0x9e3779b97f4a7c15;
		char tenant[32], query[32];

		snprintf(tenant, sizeof(tenant), "tenant%ld", n % 10);
		snprintf(query, sizeof(query), "%lld", (long long)query_id);
		wattr_tag_set(
			wattr_tag_child(wattr_tag_child(0, "tenant", tenant), "query", query));
		wattr_count_call();
		for (volatile long spin = lrand48() % 100; spin > 0; spin--)
			;
	}
	wattr_tag_set(0);
}

/* Half way between two of the daemon's ticks. */
static void sleep_an_interval(void)
{
	int64_t now_ns = timestamp_now(CLOCK_REALTIME) + INTERVAL_NS / 2;

	usleep((INTERVAL_NS - now_ns % INTERVAL_NS) / NS_PER_US);
}

int main(int argc, char **argv)
{
	long tags = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
	long intervals = tags ? strtol(argv[2], NULL, 10) : 0;
	int64_t total_ns = 0, most_ns = 0;
	clockid_t clock;

	if (intervals < 1 || clock_getcpuclockid(strtol(argv[3], NULL, 10), &clock))
		die("usage: wattrd-load TAGS INTERVALS PID");
	use_tags(tags);
	sleep_an_interval();
	for (long i = 0; i < intervals; i++) {
		int64_t ns = -timestamp_now(clock);

		use_tags(tags);
		sleep_an_interval();
		ns += timestamp_now(clock);
		total_ns += ns;
		most_ns = MAX(most_ns, ns);
	}
	printf("%.1f %.1f\n", total_ns / 1e6 / intervals, most_ns / 1e6);
	return 0;
}
