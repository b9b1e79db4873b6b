// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a switch and a tag change cost, beside the peers, in nanoseconds: which
 * are instructions in a guest that counts them.  Needs root, and switches the
 * module off for a moment.
 */
#include "measure.h"

int main(int argc, char **argv)
{
	double bare_switch;

	MUST(argc == 2);
	measure_init();
	pin_to(0);

	printf("In %s\n", getenv("WATTR_ICOUNT") ? "instructions" : "nanoseconds of wall time");
	bare_switch = bench_switches(argv[1]);
	bench_changes(argv[1]);
	IN_CHILD(bench_many_threads(bare_switch));
	if (getenv("WATTR_VM")) {
		bench_interrupts_off(bare_switch);
		bench_many_tags();
		bench_culprits(argv[1]);
	}
	return 0;
}
