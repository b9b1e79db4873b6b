// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>

#include "entry.h"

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
static int hotplug_init(void)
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

static void hotplug_exit(void)
{
	cpuhp_remove_state_nocalls(online_state);
	cpuhp_remove_state_nocalls(prepare_state);
}

static int threads_init(void)
{
	return wattr_threads_init(wattr_token_buckets_forget);
}

/* Each part may use those before it.  Either function may be missing. */
static const struct part {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ wattr_status_init, wattr_status_exit },
	{ wattr_clock_init, NULL },
	{ wattr_sample_init, NULL },
	{ wattr_jobs_init, wattr_jobs_exit },
	{ wattr_pools_init, wattr_pools_exit },
	{ wattr_shares_init, NULL },
	{ wattr_latency_init, NULL },
	{ wattr_labels_init, wattr_labels_exit },
	{ wattr_tree_init, wattr_tree_exit },
	{ wattr_cgroups_init, wattr_cgroups_exit },
	{ wattr_pairs_init, wattr_pairs_exit },
	{ wattr_slow_calls_init, wattr_slow_calls_exit },
	{ wattr_cgroup_events_init, wattr_cgroup_events_exit },
	{ wattr_token_buckets_init, NULL },
	{ wattr_each_init, NULL },
	{ wattr_budgets_init, NULL },
	{ wattr_pace_init, NULL },
	{ NULL, wattr_memory_exit },
	{ wattr_machine_init, NULL },
	{ wattr_fold_init, NULL },
	{ NULL, wattr_cpus_exit },
	{ wattr_collect_init, wattr_collect_exit },
	{ hotplug_init, hotplug_exit },
	{ threads_init, wattr_threads_exit },
	{ wattr_trim_init, wattr_trim_exit },
	{ NULL, wattr_budgets_exit },
	{ wattr_texts_init, wattr_texts_exit },
	{ wattr_control_init, wattr_control_exit },
	{ wattr_reload_init, NULL },
	{ wattr_handles_init, wattr_handles_exit },
	{ wattr_readers_init, wattr_readers_exit },
	{ wattr_device_handles_init, wattr_device_handles_exit },
	{ wattr_netlink_init, wattr_netlink_exit },
	{ wattr_device_init, wattr_device_exit },
};

static void stop_first(int count)
{
	while (count--)
		if (parts[count].exit)
			parts[count].exit();
}

static int __init wattr_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init ? parts[i].init() : 0;

		if (err) {
			stop_first(i);
			return err;
		}
	}
	return 0;
}

static void __exit wattr_exit(void)
{
	stop_first(ARRAY_SIZE(parts));
}

module_init(wattr_init);
module_exit(wattr_exit);

MODULE_DESCRIPTION("Charge CPU time to the tags that threads carry");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.3.0");
