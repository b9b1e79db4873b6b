// SPDX-License-Identifier: MIT
/* Histograms of calls. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "private.h"

#define TICK_SHIFT 24

uint64_t wattr_latency_start_ns(unsigned int bucket)
{
	static const uint64_t ticks[WATTR_LATENCY_STEPS] = { 16, 18, 21, 24, 28 };
	unsigned int doublings = MIN(bucket, WATTR_LATENCY_BUCKETS) / WATTR_LATENCY_STEPS;
	uint64_t ns = ticks[MIN(bucket, WATTR_LATENCY_BUCKETS) % WATTR_LATENCY_STEPS] * 1000000000;

	if (doublings < TICK_SHIFT)
		return ns >> (TICK_SHIFT - doublings);
	return ns << (doublings - TICK_SHIFT);
}

unsigned int wattr_latency_bucket(uint64_t ns)
{
	unsigned int bucket = 0;

	for (unsigned int leap = 128; leap; leap /= 2)
		if (bucket + leap < WATTR_LATENCY_BUCKETS &&
		    wattr_latency_start_ns(bucket + leap) < ns)
			bucket += leap;
	return bucket;
}

uint64_t wattr_latency_percentile(struct wattr_latency latency, double percent)
{
	unsigned int index = latency.count;
	long double total = 0, longer = 0;
	double low, high;

	for (unsigned int i = 0; i < latency.count; i++)
		total += latency.calls[i];
	if (!total)
		return 0;
	do
		longer += latency.calls[--index];
	while (index && longer * 100 <= total * (100 - percent));

	/* The harmonic mean is as far from both ends, in percent of each. */
	low = wattr_latency_start_ns(latency.first + index);
	high = wattr_latency_start_ns(latency.first + index + 1);
	return 2 * low * high / (low + high);
}

struct wattr_latency wattr_histogram_view(const struct wattr_histogram *histogram)
{
	if (!histogram)
		return (struct wattr_latency){};
	return (struct wattr_latency){ histogram->first, histogram->count, histogram->calls };
}

struct wattr_latency wattr_latency_trim(struct wattr_latency latency)
{
	while (latency.count && !latency.calls[latency.count - 1])
		latency.count--;
	for (; latency.count && !*latency.calls; latency.count--) {
		latency.first++;
		latency.calls++;
	}
	return latency;
}

static int widen(struct wattr_histogram **histogram, unsigned int first, unsigned int end)
{
	struct wattr_histogram *old = *histogram, *wider;

	if (old) {
		first = MIN(first, old->first);
		end = MAX(end, old->first + old->count);
		if (end - first == old->count)
			return 0;
	}
	wider = calloc(1, sizeof(*wider) + (end - first) * sizeof(*wider->calls));
	if (!wider)
		return -ENOMEM;
	wider->first = first;
	wider->count = end - first;
	if (old)
		memcpy(wider->calls + old->first - first, old->calls,
		       old->count * sizeof(*old->calls));
	free(old);
	*histogram = wider;
	return 0;
}

int wattr_histogram_add(struct wattr_histogram **histogram, struct wattr_latency more)
{
	uint64_t *sums;

	more = wattr_latency_trim(more);
	if (!more.count)
		return 0;
	if (widen(histogram, more.first, more.first + more.count))
		return -ENOMEM;
	sums = (*histogram)->calls + more.first - (*histogram)->first;
	for (unsigned int i = 0; i < more.count; i++)
		sums[i] = wattr_sum(sums[i], more.calls[i]);
	return 0;
}

void wattr_histogram_subtract(struct wattr_histogram *histogram, struct wattr_latency less)
{
	for (unsigned int i = 0; histogram && i < less.count; i++) {
		unsigned int index = less.first + i - histogram->first;

		if (index < histogram->count)
			histogram->calls[index] =
				wattr_sub_or_zero(histogram->calls[index], less.calls[i]);
	}
}

struct wattr_latency wattr_row_latency(const struct wattr_row *row)
{
	return wattr_histogram_view(row->latency);
}
