// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>

#include "collect.h"
#include "cpu.h"
#include "hotplug.h"
#include "machine.h"

static int prepare_state, online_state;

/*
 * Before Linux 6.10, a dynamic state of this kind is never started for the CPUs that are online
 * already, and no error says so.  Hence the loop.
 */
static int add_prepare_state(void)
{
	int cpu, err = 0;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		err = err ?: wattr_cpu_prepare(cpu);
	if (!err)
		err = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_BP_PREPARE_DYN, "wattr:prepare",
							   wattr_cpu_prepare,
							   wattr_collect_dead_cpu);
	cpus_read_unlock();
	return err;
}

/* A CPU needs its tables before its first switch, and uses them until its last. */
int wattr_hotplug_init(void)
{
	prepare_state = add_prepare_state();
	if (prepare_state < 0)
		return prepare_state;
	online_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "wattr:online", wattr_machine_add_cpu,
					 wattr_machine_remove_cpu);
	if (online_state < 0)
		cpuhp_remove_state_nocalls(prepare_state);
	return min(online_state, 0);
}

void wattr_hotplug_exit(void)
{
	cpuhp_remove_state_nocalls(online_state);
	cpuhp_remove_state_nocalls(prepare_state);
}
