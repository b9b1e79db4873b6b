// SPDX-License-Identifier: GPL-2.0-only
#include "modes.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "module.h"
#include "work.h"

/* Looking at so many pages keeps the kernel busy for some tens of microseconds. */
#define PAGES 4096

void work_in_user_mode(int64_t ns)
{
	spin(ns);
}

void work_in_kernel(int64_t ns)
{
	static unsigned char resident[PAGES];
	static char *pages;
	int64_t until_ns = wall_ns() + ns;

	if (!pages)
		pages = mmap(NULL, PAGES * 4096L, PROT_READ,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	do
		MUST(!mincore(pages, PAGES * 4096L, resident));
	while (wall_ns() < until_ns);
}

double system_percent_of(uint64_t tag)
{
	struct dump dump = dump_take(WATTR_DUMP_ROWS);
	double percent = 100.0 * (double)dump_subtree(dump, tag, WATTR_SYSTEM_NS) /
			 (double)dump_subtree(dump, tag, WATTR_CPU_NS);

	free(dump.host);
	return percent;
}

double own_system_percent(void)
{
	struct rusage usage;
	double system_us;

	MUST(!getrusage(RUSAGE_SELF, &usage));
	system_us = (double)usage.ru_stime.tv_sec * 1e6 + (double)usage.ru_stime.tv_usec;
	return 100 * system_us /
	       (system_us + (double)usage.ru_utime.tv_sec * 1e6 + (double)usage.ru_utime.tv_usec);
}
