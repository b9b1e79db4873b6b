// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * energy-split IDLE_JOULES: shares out lines of "JOULES CPU_TIME...", and
 * prints the joules of each column, then the idle ones.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "duration.h"
#include "energy.h"

#define MAX_COLUMNS 256

int main(int argc, char **argv)
{
	uint64_t cpu[MAX_COLUMNS], shares[MAX_COLUMNS], totals[MAX_COLUMNS] = { 0 }, idle = 0;
	char line[8192], *at;
	size_t count = 0;

	while (argc == 2 && fgets(line, sizeof(line), stdin)) {
		struct energy step = { llround(strtod(line, &at) * UJ_PER_JOULE), NS_PER_SECOND };

		for (count = 0; *at == ' ' && count < MAX_COLUMNS; count++)
			cpu[count] = strtoull(at, &at, 10);
		idle += energy_split(step, strtod(argv[1], NULL), cpu, count, shares);
		for (size_t i = 0; i < count; i++)
			totals[i] += shares[i];
	}
	for (size_t i = 0; i < count; i++)
		printf("%.6f\n", (double)totals[i] / UJ_PER_JOULE);
	printf("%.6f\n", (double)idle / UJ_PER_JOULE);
	return count ? EXIT_SUCCESS : EXIT_FAILURE;
}
