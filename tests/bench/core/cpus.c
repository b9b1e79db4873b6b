// SPDX-License-Identifier: GPL-2.0-or-later
/* What the module takes for a guest's CPUs, and what it costs to collect them. */
#include "measure.h"

#define COLLECTIONS 40

static int64_t vmalloc_kib(void)
{
	return file_number("/proc/meminfo", "VmallocUsed:");
}

static int compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

int main(void)
{
	int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
	int64_t before_kib = vmalloc_kib(), took_ns[COLLECTIONS];
	uint64_t interrupts;

	measure_init();
	report("KiB that the module has mapped, its own image included",
	       (double)(vmalloc_kib() - before_kib), 0, 0);

	/* Each CPU has tagged work to report, but little to do, since they share few real ones. */
	for (int cpu = 0; cpu < cpus; cpu++) {
		if (fork_child())
			continue;
		pin_to(cpu);
		for (int i = 0;; i++) {
			wattr_tag_set(tags[cpu * 16 + i % 16]);
			rest(20 * MS);
		}
	}
	rest(2 * SECOND);
	interrupts = host_now().interrupts;
	for (int i = 0; i < COLLECTIONS; i++) {
		rest(100 * MS);
		took_ns[i] = -thread_cpu_ns();
		host_now();
		took_ns[i] += thread_cpu_ns();
	}
	qsort(took_ns, COLLECTIONS, sizeof(took_ns[0]), compare);
	report("a collection: microseconds of its reader's CPU time, at least",
	       (double)took_ns[0] / US, 0, 0);
	report("a collection: CPUs interrupted",
	       (double)(host_now().interrupts - interrupts) / (COLLECTIONS + 1), 0, 0);
	return 0;
}
