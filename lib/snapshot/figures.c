// SPDX-License-Identifier: MIT
/* The one table of the host's figures. */
#include <assert.h>

#include "private.h"

#define SUM 0	/* it only rises, and a diff subtracts it */
#define LEVEL 1 /* a reading at one moment */

#define STORED WATTR_FIGURE_IS_STORED
#define CPU_STATE WATTR_FIGURE_IS_CPU_STATE
#define LOSS WATTR_FIGURE_IS_LOSS
#define GAUGE WATTR_FIGURE_IS_GAUGE
#define ALL_WORK WATTR_FIGURE_IS_OF_ALL_WORK

#define FIGURE(figure, unit, is_level, flags, key, name, help) \
	[WATTR_FIGURE_##figure] = { { key, name, help, WATTR_UNIT_##unit, is_level }, flags }

/* clang-format off */
static const struct {
	struct wattr_quantity quantity;
	unsigned int flags;
} figures[] = {
	FIGURE(LOAD_ID, COUNT, LEVEL, 0, "load_id", "load", "new with each load of the module"),
	FIGURE(FROM_NS, NS, LEVEL, 0, "from_ns", "from", "the start of the span"),
	FIGURE(TO_NS, NS, LEVEL, 0, "to_ns", "to", "the end of the span"),
	FIGURE(ELAPSED_NS, NS, SUM, STORED, "elapsed_ns", "elapsed", "the length of the span"),
	FIGURE(CPUS, COUNT, LEVEL, STORED | GAUGE, "cpus", "CPUs", "CPUs online"),
	FIGURE(CAPACITY_NS, NS, SUM, STORED,
	       "capacity_ns", "capacity", "time for which CPUs were online"),
	FIGURE(TAGGED_NS, NS, SUM, STORED | CPU_STATE, "tagged_ns", "tagged", "CPU time in rows"),
	FIGURE(HIDDEN_NS, NS, SUM, STORED | CPU_STATE,
	       "hidden_ns", "hidden", "CPU time in other users' rows"),
	FIGURE(HELD_NS, NS, SUM, STORED | CPU_STATE,
	       "held_ns", "held", "CPU time that waits for its tag"),
	FIGURE(OVERFLOW_NS, NS, SUM, STORED | CPU_STATE,
	       "overflow_ns", "overflow", "tagged CPU time that found a table full"),
	FIGURE(IDLE_NS, NS, SUM, STORED | CPU_STATE, "idle_ns", "idle", "idle time"),
	FIGURE(UNTAGGED_NS, NS, SUM, STORED | CPU_STATE,
	       "untagged_ns", "untagged", "CPU time under no tag"),
	FIGURE(EVICTIONS, COUNT, SUM, STORED | LOSS,
	       "evictions", "rows evicted", "rows added to their parent's other"),
	FIGURE(REFUSED_LABELS, COUNT, SUM, STORED | LOSS,
	       "refused_labels", "labels refused", "labels that were malformed or past a limit"),
	FIGURE(REFUSED_THREADS, COUNT, SUM, STORED | LOSS,
	       "refused_threads", "threads refused", "threads that were not followed, for a limit"),
	FIGURE(MISSED_FORKS, COUNT, SUM, STORED | LOSS,
	       "missed_forks", "forks missed", "children that lost their base tag"),
	FIGURE(INTERRUPTS, COUNT, SUM, 0,
	       "interrupts", "interrupts", "CPUs interrupted for their tables"),
	FIGURE(ABI_VERSION, COUNT, LEVEL, 0, "abi_version", "ABI", "the module's interface"),
	FIGURE(FLAGS, COUNT, LEVEL, 0, "flags", "flags", "the module's state"),
	FIGURE(KERNEL_BYTES, BYTES, LEVEL, 0,
	       "kernel_bytes", "row memory", "memory of rows and labels"),
	FIGURE(CPU_BYTES, BYTES, LEVEL, 0, "cpu_bytes", "CPU memory", "memory of one CPU's tables"),
	FIGURE(THREAD_BYTES, BYTES, LEVEL, 0,
	       "thread_bytes", "thread memory", "memory of one thread"),
	FIGURE(ROWS, COUNT, LEVEL, GAUGE, "rows", "rows", "rows on the host"),
	FIGURE(OWNER_ROWS, COUNT, LEVEL, GAUGE,
	       "owner_rows", "owner rows", "rows of the largest owner in sight"),
	FIGURE(THREADS, COUNT, LEVEL, GAUGE, "threads", "threads", "threads followed on the host"),
	FIGURE(MAX_ROWS, COUNT, LEVEL, GAUGE,
	       "max_rows", "row limit", "the limit of the host's rows"),
	FIGURE(MAX_OWNER_ROWS, COUNT, LEVEL, GAUGE,
	       "max_owner_rows", "owner row limit", "the limit of one owner's rows"),
	FIGURE(MAX_OWNER_THREADS, COUNT, LEVEL, GAUGE,
	       "max_owner_threads", "owner thread limit", "the limit of one owner's threads"),
	FIGURE(COMMANDS_NS, NS, SUM, ALL_WORK | STORED,
	       "commands_ns", "commands", "untagged CPU time in the rows of commands"),
	FIGURE(HIDDEN_COMMANDS_NS, NS, SUM, ALL_WORK | STORED,
	       "hidden_commands_ns", "hidden commands", "CPU time of other users' commands"),
	FIGURE(COMMAND_EVICTIONS, COUNT, SUM, ALL_WORK | STORED | LOSS,
	       "command_evictions", "commands and cgroups evicted",
	       "commands and removed cgroups added to their parents"),
	FIGURE(COMMANDS, COUNT, LEVEL, ALL_WORK | GAUGE,
	       "commands", "command rows", "rows of untagged work on the host"),
	FIGURE(MAX_COMMANDS, COUNT, LEVEL, ALL_WORK | GAUGE,
	       "max_commands", "command limit", "the limit of the rows of untagged work"),
	FIGURE(CGROUPS, COUNT, LEVEL, ALL_WORK | GAUGE,
	       "cgroups", "cgroups", "cgroups that the module knows, removed ones included"),
	FIGURE(CAUSES, COUNT, LEVEL, ALL_WORK | GAUGE,
	       "causes", "causes", "causes of waits and sleeps that the module keeps"),
	FIGURE(OFF_NS, NS, SUM, STORED,
	       "off_ns", "off", "time for which the module was switched off"),
	FIGURE(LOCK_NS, NS, SUM, 0,
	       "lock_ns", "lock", "time for which the lock that all CPUs share was held"),
	FIGURE(SLOW_CALLS, COUNT, SUM, 0,
	       "slow_calls", "slow calls", "calls that reached the threshold, kept or not"),
	FIGURE(SLOW_CALL_NS, NS, LEVEL, 0,
	       "slow_call_ns", "threshold", "how long a call must take to be kept"),
};
/* clang-format on */

static_assert(sizeof(figures) / sizeof(*figures) == WATTR_NR_FIGURES,
	      "WATTR_NR_FIGURES must follow the last figure of this table");

const struct wattr_quantity *wattr_figure_describe(unsigned int figure)
{
	return figure < WATTR_NR_FIGURES ? &figures[figure].quantity : NULL;
}

unsigned int wattr_figure_flags(unsigned int figure)
{
	return figure < WATTR_NR_FIGURES ? figures[figure].flags : 0;
}
