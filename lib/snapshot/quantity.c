// SPDX-License-Identifier: MIT
/* The one table of counters, and that of the host's figures. */
#include <errno.h>
#include <strings.h>

#include "private.h"

#define COUNT WATTR_UNIT_COUNT
#define NS WATTR_UNIT_NS
#define BYTES WATTR_UNIT_BYTES
#define LEVEL 1

static const struct wattr_quantity counters[WATTR_ROW_COUNTERS] = {
	[WATTR_CPU_NS] = { "cpu_ns", "cpu", "time on a CPU", NS },
	[WATTR_RUNQUEUE_NS] = { "runqueue_ns", "wait", "time spent waiting for a CPU", NS },
	[WATTR_BLOCKED_NS] = { "blocked_ns", "blocked", "time asleep, counted on waking", NS },
	[WATTR_SWITCHES] = { "switches", "switches", "context switches", COUNT },
	[WATTR_SETS] = { "sets", "sets", "how often the tag was set", COUNT },
	[WATTR_UNITS] = { "units", "units", "cost units that the application counted", COUNT },
	[WATTR_THROTTLED_NS] = { "throttled_ns", "throttled", "time asleep for a budget", NS },
	[WATTR_MEMORY_BYTES] = { "memory_bytes", "memory", "memory held in accounts", BYTES,
				 LEVEL },
	[WATTR_ENERGY_UJ] = { "energy_uj", "energy", "share of the machine's energy",
			      WATTR_UNIT_UJ },
};

#define FIGURE(name, ...) [WATTR_FIGURE_##name] = { __VA_ARGS__ }

static const struct wattr_quantity figures[WATTR_NR_FIGURES] = {
	FIGURE(LOAD_ID, "load_id", "load", "new with each load of the module", COUNT, LEVEL),
	FIGURE(FROM_NS, "from_ns", "from", "the start of the span", NS, LEVEL),
	FIGURE(TO_NS, "to_ns", "to", "the end of the span", NS, LEVEL),
	FIGURE(ELAPSED_NS, "elapsed_ns", "elapsed", "the length of the span", NS),
	FIGURE(CPUS, "cpus", "CPUs", "CPUs online", COUNT, LEVEL),
	FIGURE(CAPACITY_NS, "capacity_ns", "capacity", "time for which CPUs were online", NS),
	FIGURE(TAGGED_NS, "tagged_ns", "tagged", "CPU time in rows", NS),
	FIGURE(HIDDEN_NS, "hidden_ns", "hidden", "CPU time in other users' rows", NS),
	FIGURE(HELD_NS, "held_ns", "held", "CPU time that waits for its tag", NS),
	FIGURE(OVERFLOW_NS, "overflow_ns", "overflow", "tagged CPU time that found a table full",
	       NS),
	FIGURE(IDLE_NS, "idle_ns", "idle", "idle time", NS),
	FIGURE(UNTAGGED_NS, "untagged_ns", "untagged", "CPU time under no tag", NS),
	FIGURE(EVICTIONS, "evictions", "rows evicted", "rows added to their parent's other", COUNT),
	FIGURE(REFUSED_LABELS, "refused_labels", "labels refused",
	       "labels that were malformed or past a limit", COUNT),
	FIGURE(REFUSED_THREADS, "refused_threads", "threads refused",
	       "threads that were not followed, for a limit", COUNT),
	FIGURE(MISSED_FORKS, "missed_forks", "forks missed", "children that lost their base tag",
	       COUNT),
	FIGURE(INTERRUPTS, "interrupts", "interrupts", "CPUs interrupted for their tables", COUNT),
	FIGURE(ABI_VERSION, "abi_version", "ABI", "the module's interface", COUNT, LEVEL),
	FIGURE(FLAGS, "flags", "flags", "the module's state", COUNT, LEVEL),
	FIGURE(KERNEL_BYTES, "kernel_bytes", "row memory", "memory of rows and labels", BYTES,
	       LEVEL),
	FIGURE(CPU_BYTES, "cpu_bytes", "CPU memory", "memory of one CPU's tables", BYTES, LEVEL),
	FIGURE(THREAD_BYTES, "thread_bytes", "thread memory", "memory of one thread", BYTES, LEVEL),
	FIGURE(ROWS, "rows", "rows", "rows on the host", COUNT, LEVEL),
	FIGURE(OWNER_ROWS, "owner_rows", "owner rows", "rows of the largest owner in sight", COUNT,
	       LEVEL),
	FIGURE(THREADS, "threads", "threads", "threads followed on the host", COUNT, LEVEL),
	FIGURE(MAX_ROWS, "max_rows", "row limit", "the limit of the host's rows", COUNT, LEVEL),
	FIGURE(MAX_OWNER_ROWS, "max_owner_rows", "owner row limit", "the limit of one owner's rows",
	       COUNT, LEVEL),
	FIGURE(MAX_OWNER_THREADS, "max_owner_threads", "owner thread limit",
	       "the limit of one owner's threads", COUNT, LEVEL),
};

const struct wattr_quantity *wattr_counter_describe(unsigned int counter)
{
	return counter < WATTR_ROW_COUNTERS ? &counters[counter] : NULL;
}

int wattr_counter_find(const char *word)
{
	for (int i = 0; i < WATTR_ROW_COUNTERS; i++)
		if (!strcasecmp(word, counters[i].key) || !strcasecmp(word, counters[i].name))
			return i;
	return -ENOENT;
}

const struct wattr_quantity *wattr_figure_describe(unsigned int figure)
{
	return figure < WATTR_NR_FIGURES ? &figures[figure] : NULL;
}
