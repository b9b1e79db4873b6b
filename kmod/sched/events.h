/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's own tracepoints.  Their names and fields are an interface: see profile.rst. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM wattr

#if !defined(WATTR_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define WATTR_EVENTS_H

#include <linux/tracepoint.h>

/* clang-format off */
DECLARE_EVENT_CLASS(wattr_work,
	TP_PROTO(u64 tag, u32 uid, u32 cgroup, u64 defer, u32 period_ns),
	TP_ARGS(tag, uid, cgroup, defer, period_ns),

	TP_STRUCT__entry(
		__field(u64, tag)
		__field(u64, defer)
		__field(u32, uid)
		__field(u32, cgroup)
		__field(u32, period_ns)
		__array(char, command, TASK_COMM_LEN)
	),

	TP_fast_assign(
		__entry->tag = tag;
		__entry->defer = defer;
		__entry->uid = uid;
		__entry->cgroup = cgroup;
		__entry->period_ns = period_ns;
		memcpy(__entry->command, current->comm, TASK_COMM_LEN);
	),

	TP_printk("tag=0x%llx uid=%u cgroup=%u defer=%llu period_ns=%u", __entry->tag,
		  __entry->uid, __entry->cgroup, __entry->defer, __entry->period_ns)
);

DEFINE_EVENT_FN(wattr_work, sample,
	TP_PROTO(u64 tag, u32 uid, u32 cgroup, u64 defer, u32 period_ns),
	TP_ARGS(tag, uid, cgroup, defer, period_ns),
	start_sampling, stop_sampling
);

DEFINE_EVENT(wattr_work, defer_end,
	TP_PROTO(u64 tag, u32 uid, u32 cgroup, u64 defer, u32 period_ns),
	TP_ARGS(tag, uid, cgroup, defer, period_ns)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
