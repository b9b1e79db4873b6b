// SPDX-License-Identifier: GPL-2.0-or-later
#include "histogram.h"

#include <math.h>
#include <sys/param.h>

#include "naming.h"

#define FIRST_EXPONENT (-14)
/* The module's first doubling ends at 2^-19 seconds. */
#define DOUBLINGS_BELOW_FIRST (FIRST_EXPONENT + 19)

void histogram_add(struct histogram *histogram, struct wattr_latency latency)
{
	for (unsigned int i = 0; i < latency.count; i++) {
		struct wattr_latency alone = { latency.first + i, 1, &latency.calls[i] };
		int doubling = (int)(alone.first / WATTR_LATENCY_STEPS) - DOUBLINGS_BELOW_FIRST;

		histogram->calls[MIN(MAX(doubling, 0), HISTOGRAM_BUCKETS - 1)] += latency.calls[i];
		histogram->sum_ns +=
			(prom_total_t)latency.calls[i] * wattr_latency_percentile(alone, 50);
	}
}

static struct prom_line begin_sample(FILE *out, const char *name, const char *suffix,
				     const char *labels)
{
	char whole[METRIC_BYTES + sizeof("_bucket")];
	struct prom_line line;

	snprintf(whole, sizeof(whole), "%s%s", name, suffix);
	line = prom_begin(out, whole);
	prom_add_saved_labels(&line, labels);
	return line;
}

void histogram_write(const struct histogram *histogram, FILE *out, const char *name,
		     const char *labels)
{
	static char bounds[HISTOGRAM_BUCKETS][24] = { [HISTOGRAM_BUCKETS - 1] = "+Inf" };
	struct prom_line line;
	prom_total_t calls = 0;

	for (int i = 0; i < HISTOGRAM_BUCKETS; i++) {
		if (!*bounds[i])
			snprintf(bounds[i], sizeof(bounds[i]), "%.17g",
				 ldexp(1, FIRST_EXPONENT + i));
		calls += histogram->calls[i];
		line = begin_sample(out, name, "_bucket", labels);
		prom_add_label(&line, "le", bounds[i]);
		naming_end_sample(&line, calls, WATTR_UNIT_COUNT);
	}
	line = begin_sample(out, name, "_sum", labels);
	naming_end_sample(&line, histogram->sum_ns, WATTR_UNIT_NS);
	line = begin_sample(out, name, "_count", labels);
	naming_end_sample(&line, calls, WATTR_UNIT_COUNT);
}
