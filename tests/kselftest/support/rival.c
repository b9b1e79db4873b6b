// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <wattr.h>

#include "module.h"
#include "rival.h"
#include "work.h"

static void compete(const struct rival *rival)
{
	uint64_t state = rival->tag | 1;

	if (rival->kind == RIVAL_WAKER)
		run_fifo(1);
	for (;;) {
		wattr_tag_set(rival->tag);
		if (rival->kind == RIVAL_HOG) {
			spin(SECOND);
		} else if (rival->kind == RIVAL_WAKER) {
			spin(30 * US);
			rest(170 * US);
		} else {
			burn(rival->kind == RIVAL_SERVER ?
				     700 * US :
				     (int64_t)(random_next(&state) % (8 * MS)));
			wattr_tag_set(rival->kind == RIVAL_SERVER ? 1 : rival->tag);
			rest(500 * US);
		}
	}
}

void rivals_start(struct rival *rivals, int count)
{
	for (struct rival *rival = rivals; rival < rivals + count; rival++) {
		rival->tag = rival->tag ?: fresh_tag();
		rival->pid = fork_child();
		if (!rival->pid)
			compete(rival);
	}
}

int64_t rival_cpu_ns(const struct rival *rival)
{
	struct timespec ran;
	clockid_t clock;

	MUST(!clock_getcpuclockid(rival->pid, &clock) && !clock_gettime(clock, &ran));
	return ran.tv_sec * SECOND + ran.tv_nsec;
}

double rivals_blame_error(struct rival *rivals, int count, int64_t for_ns)
{
	double all_ran_ns = 0, all_blamed_ns = 0, worst = 0;
	double *ran_ns = calloc(count, sizeof(*ran_ns)),
	       *blamed_ns = calloc(count, sizeof(*blamed_ns));
	struct dump dump;

	MUST(ran_ns && blamed_ns);
	rivals_start(rivals, count);
	rest(for_ns);
	dump = dump_take(DUMP_EVERYTHING);
	/* Rivals with one tag are next to each other, and are summed in the first of them. */
	for (int i = 1, first = 1; i < count; i++) {
		int64_t ns = rival_cpu_ns(&rivals[i]);

		first = rivals[i].tag == rivals[first].tag ? first : i;
		ran_ns[first] += (double)ns;
		all_ran_ns += (double)ns;
		if (i != first)
			continue;
		blamed_ns[i] = (double)dump_causes(dump, dump_row(dump, rivals->tag)->birth,
						   WATTR_WAIT_FOR_WORK,
						   dump_row(dump, rivals[i].tag)->birth);
	}
	all_blamed_ns = (double)dump_causes(dump, dump_row(dump, rivals->tag)->birth, -1, 0) -
			(double)dump_causes(dump, dump_row(dump, rivals->tag)->birth, -1,
					    dump_row(dump, rivals->tag)->birth);
	for (int i = 0; i < count; i++) {
		worst = fmax(worst, fabs(ran_ns[i] / all_ran_ns - blamed_ns[i] / all_blamed_ns));
		kill_child(rivals[i].pid);
	}
	MUST(all_blamed_ns > 0);
	free(ran_ns);
	free(blamed_ns);
	free(dump.host);
	return 100 * worst;
}
