// SPDX-License-Identifier: GPL-2.0-only
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "blame.h"
#include "cpu.h"
#include "untagged.h"

#define DELAYS_BYTES (WATTR_REMEMBERED_DELAYS * sizeof(u64))

DEFINE_PER_CPU(struct wattr_cpu, wattr_cpu);

size_t wattr_cpu_bytes(void)
{
	return 2 * PAGE_ALIGN(sizeof(struct wattr_table)) + PAGE_ALIGN(sizeof(struct wattr_runs)) +
	       DELAYS_BYTES;
}

/* Before a CPU comes online.  What a failure leaves is used by the next try, or freed at exit. */
int wattr_cpu_prepare(unsigned int cpu)
{
	struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);

	if (state->table)
		return 0;
	if (!state->spare)
		state->spare = wattr_table_new(cpu);
	if (!state->runs)
		state->runs = vzalloc_node(sizeof(*state->runs), cpu_to_node(cpu));
	if (!state->delays)
		state->delays = vzalloc_node(DELAYS_BYTES, cpu_to_node(cpu));
	if (state->spare && state->runs && state->delays)
		state->table = wattr_table_new(cpu);
	return state->table ? 0 : -ENOMEM;
}

void wattr_cpus_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct wattr_cpu *state = per_cpu_ptr(&wattr_cpu, cpu);

		vfree(state->table);
		vfree(state->spare);
		vfree(state->runs);
		vfree(state->delays);
	}
}
