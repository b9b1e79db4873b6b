// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether the module's times agree with the thread's own clock. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor.h"
#include "duration.h"
#include "file.h"
#include "label.h"
#include "module.h"
#include "timestamp.h"

#define BURN_NS NS_PER_SECOND
#define TURN_NS (2 * NS_PER_MS)
#define MAX_ERROR_PERCENT 1.0
#define TRIES 3
/* No tag change takes this long by itself. */
#define STALL_NS (100 * NS_PER_US)

struct trial {
	int64_t expected_ns[2];
	/* Time that was taken from the thread, and that the clock and the tags may place apart. */
	int64_t stolen_ns;
	double error_percent;
	bool is_explained;
};

void make_own_tags(wattr_tag_t tags[2])
{
	wattr_tag_t job = wattr_tag_child(0, "job", "wattrctl-doctor");

	for (int i = 0; i < 2; i++) {
		char part[LABEL_SHORT_BYTES];

		snprintf(part, sizeof(part), "%d.%d", getpid(), i);
		tags[i] = wattr_tag_child(job, "part", part);
	}
}

/* Rises while the thread neither runs nor waits to.  Without the kernel's statistics, it is 0. */
static int64_t time_unaccounted_for(void)
{
	char *line = file_read_line("/proc/thread-self/schedstat");
	const char *wait_ns = line ? strchr(line, ' ') : NULL;
	int64_t ns = 0;

	if (wait_ns)
		ns = timestamp_now(CLOCK_MONOTONIC) - timestamp_now(CLOCK_THREAD_CPUTIME_ID) -
		     strtoll(wait_ns, NULL, 10);
	free(line);
	return ns;
}

/*
 * Alternates between two tags, and adds up each one's time by the thread's CPU clock.  A kernel
 * that accounts stolen time leaves it out of that clock.  On any other, the clock jumps.
 */
static void burn_under_two_tags(const wattr_tag_t tags[2], struct trial *trial)
{
	int64_t unaccounted_ns = time_unaccounted_for();
	int64_t last_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID);

	for (int turn = 0; trial->expected_ns[0] + trial->expected_ns[1] < BURN_NS; turn ^= 1) {
		int64_t now_ns;

		wattr_tag_set(tags[turn]);
		now_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID);
		if (now_ns - last_ns > STALL_NS)
			trial->stolen_ns += now_ns - last_ns;
		while (now_ns - last_ns < TURN_NS << turn)
			now_ns = timestamp_now(CLOCK_THREAD_CPUTIME_ID);
		trial->expected_ns[turn] += now_ns - last_ns;
		last_ns = now_ns;
	}
	wattr_tag_set(0);
	unaccounted_ns = time_unaccounted_for() - unaccounted_ns;
	if (unaccounted_ns > 0)
		trial->stolen_ns += unaccounted_ns;
}

static int64_t charged_ns(const struct wattr_snapshot *diff, wattr_tag_t tag)
{
	int64_t ns = 0;

	for (size_t i = 0; i < wattr_snapshot_row_count(diff); i++) {
		const struct wattr_row *row = wattr_snapshot_row(diff, i);

		if (wattr_row_tag(row) == tag)
			ns += wattr_row_counter(row, WATTR_CPU_NS);
	}
	return ns;
}

static struct trial run_trial(void)
{
	struct wattr_snapshot *before = module_take(WATTR_DUMP_ROWS), *after, *diff;
	struct trial trial = { .is_explained = true };
	wattr_tag_t tags[2];

	make_own_tags(tags);
	burn_under_two_tags(tags, &trial);
	after = module_take(WATTR_DUMP_ROWS);
	diff = module_diff(before, after);
	for (int i = 0; i < 2; i++) {
		int64_t error_ns = llabs(charged_ns(diff, tags[i]) - trial.expected_ns[i]);
		double percent_per_ns = 100.0 / trial.expected_ns[i];

		trial.error_percent = fmax(trial.error_percent, error_ns * percent_per_ns);
		if ((error_ns - trial.stolen_ns) * percent_per_ns > MAX_ERROR_PERCENT)
			trial.is_explained = false;
	}
	wattr_snapshot_free(diff);
	wattr_snapshot_free(after);
	wattr_snapshot_free(before);
	return trial;
}

void check_accuracy(void)
{
	struct trial trial = { .error_percent = INFINITY };
	char stolen[LABEL_SHORT_BYTES];
	enum verdict verdict = GOOD;
	int err = wattr_attach();

	if (err) {
		print_finding(WRONG, "accuracy", "cannot tag a thread: %s", module_explain(err));
		return;
	}
	for (int try = 0; try < TRIES && trial.error_percent > MAX_ERROR_PERCENT; try++)
		trial = run_trial();
	if (trial.error_percent > MAX_ERROR_PERCENT)
		verdict = trial.is_explained ? NOTE : WRONG;
	print_finding(verdict, "accuracy",
		      "two tags differ from the thread's clock by %.3f %% over one second",
		      trial.error_percent);
	if (verdict == NOTE)
		print_remedy("a hypervisor or interrupts stole %s, which is enough to explain it",
			     label_quantity(stolen, trial.stolen_ns, WATTR_UNIT_NS));
	else if (verdict == WRONG)
		print_remedy("if no limit is being hit, this is a bug: "
			     "report it with the output of 'sudo wattrctl doctor --report'");
}
