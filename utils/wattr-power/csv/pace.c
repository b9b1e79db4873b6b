// SPDX-License-Identifier: GPL-2.0-or-later
#include "pace.h"

#include <stdlib.h>

#include "alloc.h"
#include "duration.h"

/* Rows closer than this may belong to one sample. */
#define BURST_STEP_NS (5 * NS_PER_MS)
/* Rows this far apart do not. */
#define PAUSE_NS (50 * NS_PER_MS)

#define ADVICE \
	"as in a log with a row for each CPU, container or machine; keep only one machine's totals (with turbostat, use --Summary)"

/* The times between neighbouring rows. */
struct steps {
	int64_t *ns; /* those above 0, the shortest first */
	size_t count;
	size_t ties, first_tie_line; /* rows with the same time as the one before */
};

static int compare_steps(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static struct steps measure_steps(const struct recording *recording)
{
	struct steps steps = { xcalloc(recording->count, sizeof(*steps.ns)) };

	for (size_t i = 1; i < recording->count; i++) {
		int64_t ns = recording->samples[i].time_ns - recording->samples[i - 1].time_ns;

		if (ns)
			steps.ns[steps.count++] = ns;
		else if (!steps.ties++)
			steps.first_tie_line = recording->samples[i].line;
	}
	qsort(steps.ns, steps.count, sizeof(*steps.ns), compare_steps);
	return steps;
}

/*
 * Many rows are all but simultaneous, and the file's time is mostly pauses between
 * such bursts.  A fast meter's separate runs differ from that by lasting longer.
 */
static void refuse_bursts(const struct steps *steps, size_t rows, const char *path)
{
	double paused_ns = 0, running_ns = 0;
	int64_t median_pause_ns;
	size_t pauses = 0;

	for (size_t i = 0; i < steps->count; i++) {
		if (steps->ns[i] >= PAUSE_NS) {
			paused_ns += (double)steps->ns[i];
			pauses++;
		} else {
			running_ns += (double)steps->ns[i];
		}
	}
	if (steps->ns[steps->count / 4] >= BURST_STEP_NS || paused_ns <= 4 * running_ns ||
	    running_ns / (double)(pauses + 1) >= NS_PER_SECOND)
		return;
	median_pause_ns = steps->ns[steps->count - 1 - pauses / 2];
	die("%s: about %.0f rows come almost at once every %.3g s, " ADVICE, path,
	    (double)rows / (double)(pauses + 1), (double)median_pause_ns / NS_PER_SECOND);
}

/* Whether a clock that shows nothing finer would explain rows with equal times. */
static bool is_clock_resolution(int64_t step_ns)
{
	for (int64_t unit_ns = 1; unit_ns <= NS_PER_SECOND; unit_ns *= 10)
		if (step_ns == unit_ns)
			return true;
	return step_ns == NS_PER_MINUTE;
}

int64_t pace_find_step(const struct recording *recording, const char *path)
{
	struct steps steps = measure_steps(recording);
	int64_t median_ns;

	if (!steps.count)
		die("%s: every row has the same time", path);
	refuse_bursts(&steps, recording->count, path);
	median_ns = steps.ns[steps.count / 2];
	if (steps.ties >= steps.count && !is_clock_resolution(median_ns))
		die("%s:%zu: about %.0f rows share each time, " ADVICE, path, steps.first_tie_line,
		    (double)recording->count / (double)(steps.count + 1));
	if (steps.ties)
		message("%s:%zu: the row has the same time as another (%zu in all); they keep the file's order, which is wrong if it mixes machines",
			path, steps.first_tie_line, steps.ties);
	free(steps.ns);
	return median_ns;
}
