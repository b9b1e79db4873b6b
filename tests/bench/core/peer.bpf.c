// SPDX-License-Identifier: GPL-2.0-only
/* The leanest eBPF for the same job: CPU time only, by a tag in task storage. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct sched_entity {
	__u64 sum_exec_runtime;
} __attribute__((preserve_access_index));

struct task_struct {
	struct sched_entity se;
} __attribute__((preserve_access_index));

struct thread {
	__u64 tag;
	__u64 charged_ns;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u64);
} totals SEC(".maps");

SEC("tp_btf/sched_switch")
int charge(__u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1];
	struct thread *thread = bpf_task_storage_get(&threads, prev, 0, 0);
	__u64 ran_ns, *total_ns;

	if (!thread)
		return 0;
	ran_ns = prev->se.sum_exec_runtime - thread->charged_ns;
	thread->charged_ns += ran_ns;
	total_ns = bpf_map_lookup_elem(&totals, &thread->tag);
	if (total_ns)
		*total_ns += ran_ns;
	else
		bpf_map_update_elem(&totals, &thread->tag, &ran_ns, BPF_ANY);
	return 0;
}

char program_license[] SEC("license") = "GPL";
