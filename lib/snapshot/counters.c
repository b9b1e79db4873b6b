// SPDX-License-Identifier: MIT
/* The one table of counters.  Every reader and writer in userspace goes by it. */
#include <assert.h>
#include <errno.h>
#include <strings.h>

#include "private.h"

#define SUM 0	/* it only rises, and a diff subtracts it */
#define LEVEL 1 /* a reading at one moment */

#define MODULE WATTR_COUNTER_FROM_MODULE
#define ALWAYS WATTR_COUNTER_SHOWN_ALWAYS
#define IF_USED WATTR_COUNTER_SHOWN_IF_USED

/*
 * X(number, id, flags, unit, SUM or LEVEL, key, name, help)
 *
 * Add a counter at the end, with the next id.  The lines are in the order of the
 * columns of CSV, and users' histories hold the ids, so neither may change.
 */
/* clang-format off */
#define COUNTERS(X) \
	X(WATTR_CPU_NS, 1, MODULE | ALWAYS, NS, SUM, \
	  "cpu_ns", "cpu", "time on a CPU") \
	X(WATTR_RUNQUEUE_NS, 2, MODULE | ALWAYS, NS, SUM, \
	  "runqueue_ns", "wait", "time spent waiting for a CPU") \
	X(WATTR_BLOCKED_NS, 3, MODULE | ALWAYS, NS, SUM, \
	  "blocked_ns", "blocked", "time asleep") \
	X(WATTR_SWITCHES, 4, MODULE, COUNT, SUM, \
	  "switches", "switches", "context switches") \
	X(WATTR_SETS, 5, MODULE, COUNT, SUM, \
	  "sets", "sets", "how often the tag was set") \
	X(WATTR_UNITS, 6, MODULE | IF_USED, COUNT, SUM, \
	  "units", "units", "cost units that the application counted") \
	X(WATTR_THROTTLED_NS, 7, MODULE | IF_USED, NS, SUM, \
	  "throttled_ns", "throttled", "time asleep for a budget") \
	X(WATTR_MEMORY_BYTES, 8, MODULE | IF_USED, BYTES, LEVEL, \
	  "memory_bytes", "memory", "memory held in accounts") \
	X(WATTR_ENERGY_UJ, 0, IF_USED, UJ, SUM, \
	  "energy_uj", "energy", "share of the machine's energy") \
	X(WATTR_CALLS, 9, MODULE | IF_USED, COUNT, SUM, \
	  "calls", "calls", "requests that the application counted") \
	X(WATTR_IO_WAIT_NS, 10, MODULE | IF_USED, NS, SUM, \
	  "io_wait_ns", "iowait", "the part of blocked time spent waiting for I/O") \
	X(WATTR_READ_BYTES, 11, MODULE | IF_USED, BYTES, SUM, \
	  "read_bytes", "read", "bytes read from storage") \
	X(WATTR_WRITE_BYTES, 12, MODULE | IF_USED, BYTES, SUM, \
	  "write_bytes", "written", "bytes written to storage") \
	X(WATTR_MINOR_FAULTS, 13, MODULE, COUNT, SUM, \
	  "minor_faults", "minflt", "page faults that needed no I/O") \
	X(WATTR_MAJOR_FAULTS, 14, MODULE, COUNT, SUM, \
	  "major_faults", "majflt", "page faults that needed I/O") \
	X(WATTR_SYSTEM_NS, 15, MODULE | IF_USED, NS, SUM, \
	  "system_ns", "system", "the part of CPU time spent in the kernel; sampled")

#define AS_ENTRY(number, id, flags, unit, is_level, key, name, help) \
	[number] = { { key, name, help, WATTR_UNIT_##unit, is_level }, id, flags },
#define AS_NUMBER(number, ...) number,
#define AS_BITS(number, id, ...) + BITS(1ULL << (number), 1ULL << (id))
/* clang-format on */

static const struct {
	struct wattr_quantity quantity;
	unsigned int id;
	unsigned int flags;
} counters[WATTR_NR_COUNTERS] = { COUNTERS(AS_ENTRY) };

static const unsigned int column_order[] = { COUNTERS(AS_NUMBER) };

/* Two bit masks in one constant: the counters' numbers, and their ids. */
#define BITS(numbers, ids) ((numbers) << WATTR_MAX_COUNTERS | (ids))
#define ALL_COUNTERS ((1ULL << WATTR_NR_COUNTERS) - 1)

static_assert(WATTR_NR_COUNTERS <= WATTR_MAX_COUNTERS, "programs size their arrays by this");
static_assert(0 COUNTERS(AS_BITS) == BITS(ALL_COUNTERS, ALL_COUNTERS),
	      "each counter needs exactly one entry in COUNTERS, and an id of its own");

unsigned int wattr_counter_count(void)
{
	return WATTR_NR_COUNTERS;
}

const struct wattr_quantity *wattr_counter_describe(unsigned int counter)
{
	return counter < WATTR_NR_COUNTERS ? &counters[counter].quantity : NULL;
}

unsigned int wattr_counter_flags(unsigned int counter)
{
	return counter < WATTR_NR_COUNTERS ? counters[counter].flags : 0;
}

int wattr_counter_id(unsigned int counter)
{
	return counter < WATTR_NR_COUNTERS ? (int)counters[counter].id : -ENOENT;
}

int wattr_counter_of_column(unsigned int column)
{
	return column < WATTR_NR_COUNTERS ? (int)column_order[column] : -ENOENT;
}

int wattr_counter_find(const char *word)
{
	for (int i = 0; i < WATTR_NR_COUNTERS; i++) {
		const struct wattr_quantity *quantity = &counters[i].quantity;

		if (!strcasecmp(word, quantity->key) || !strcasecmp(word, quantity->name))
			return i;
	}
	return -ENOENT;
}
