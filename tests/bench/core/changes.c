// SPDX-License-Identifier: GPL-2.0-only
/* What a tag change costs, and the library's other frequent calls. */
#include <sys/ioctl.h>

#include "measure.h"
#include "peers.h"

static void nothing(void)
{
}

static double change_cost(void (*prepare)(void), void (*set)(uint64_t), int kinds, int count)
{
	IN_CHILD({
		int next = 0;

		prepare();
		MEASURE(count, (set(tags[next]), next = next + 1 == kinds ? 0 : next + 1));
	});
	return *result;
}

__attribute__((noinline)) static void set_nothing(uint64_t tag)
{
	__asm__ volatile("");
}

static void set_by_library(uint64_t tag)
{
	wattr_tag_set(tag);
}

static int device;

static void open_device(void)
{
	device = device_open();
}

static void set_by_ioctl(uint64_t tag)
{
	ioctl(device, WATTR_IOC_SET_TAG, &tag);
}

static void make_few_tags(void)
{
	make_tags(64);
}

static void make_child(uint64_t unused)
{
	wattr_tag_child(tenant, "query", "0000000000000007");
}

static void count_call(uint64_t unused)
{
	wattr_count_call();
}

static void time_call(uint64_t unused)
{
	struct wattr_call call;

	wattr_call_begin(&call);
	wattr_call_end(&call, NULL);
}

static void pace(uint64_t unused)
{
	wattr_pace();
}

static void tagged(void)
{
	wattr_tag_set(tags[0]);
}

static void set_budget(void)
{
	tagged();
	set_cpu_budget(tags[0], 100);
}

static double loop_cost(void)
{
	return change_cost(nothing, set_nothing, 64, 12800);
}

void bench_changes(const char *ebpf_object)
{
	double loop = loop_cost();
	double set = change_cost(make_few_tags, set_by_library, 64, 12800) - loop;

	puts("A tag change");
	report("wattr_tag_set(), with its replay, 64 tags in turn", set, 85, 56);
	set_parameter("causes", false);
	report("the part of that for causes",
	       set - (change_cost(make_few_tags, set_by_library, 64, 12800) - loop), 5, 0);
	set_parameter("causes", true);
	report("WATTR_IOC_SET_TAG", change_cost(open_device, set_by_ioctl, 64, 2000) - loop, 0, 0);
	report("reading CLOCK_THREAD_CPUTIME_ID", change_cost(nothing, clock_set, 64, 2000) - loop,
	       0, 0);
	report("reading perf's mapped task clock",
	       change_cost(perf_start, perf_set, 64, 2000) - loop, 0, 0);
	ebpf_attach(ebpf_object, "tags");
	report("eBPF map update", change_cost(ebpf_start, ebpf_set, 64, 500) - loop, 0, 0);
	ebpf_detach();
	report("moving between cgroups", change_cost(cgroup_start, cgroup_set, 64, 100) - loop, 0,
	       0);
	cgroup_remove();

	rest(2 * SECOND);

	puts("Other calls");
	report("wattr_tag_child(), made before, 16-byte value",
	       change_cost(make_few_tags, make_child, 1, 5000) - loop, 250, 0);
	report("wattr_count_call(), with its replay",
	       change_cost(tagged, count_call, 1, 12800) - loop, 0, 0);
	report("wattr_call_begin() and _end(), less that call",
	       change_cost(tagged, time_call, 1, 12800) - change_cost(tagged, count_call, 1, 12800),
	       150, 0);
	report("wattr_pace(), no budget on the host", change_cost(tagged, pace, 1, 5000) - loop, 40,
	       0);
	report("wattr_pace(), within its lease", change_cost(set_budget, pace, 1, 5000) - loop, 40,
	       0);
	IN_CHILD(wattr_budget_clear(tags[0], WATTR_ANY_OWNER));
}

/* The mean over many rounds, so that it includes the module's worker. */
static double cost_in_turn(int kinds, int tenants)
{
	IN_CHILD({
		int count = kinds > 20000 ? 2 * kinds : 120000;
		int64_t start;

		make_tags_under(kinds, tenants);
		for (int i = 0; i < kinds; i++)
			wattr_tag_set(tags[i]);
		start = wall_ns();
		for (int i = 0, next = 0; i < count; i++, next = next + 1 == kinds ? 0 : next + 1)
			set_by_library(tags[next]);
		*result = (double)(wall_ns() - start) / count;
	});
	return *result;
}

/* It reloads the module, so it is for a guest alone. */
void bench_many_tags(void)
{
	static const int curve[][3] = { { 64, 85, 56 },
					{ 1000 },
					{ 2000 },
					{ 4000 },
					{ 16000, 275, 110 },
					{ 20000, 1800, 890 },
					{ 50000 },
					{ 100000, 2400, 890 } };
	double loop = loop_cost();
	char what[64];

	puts("wattr_tag_set() with many labelled tags in turn, and the default limits");
	for (size_t i = 0; i < sizeof(curve) / sizeof(curve[0]); i++) {
		snprintf(what, sizeof(what), "%d tags", curve[i][0]);
		module_reload("");
		/* Let the kernel finish freeing the last module's memory. */
		rest(SECOND);
		report(what, cost_in_turn(curve[i][0], 1) - loop, curve[i][1], curve[i][2]);
	}
	module_reload("");
	rest(SECOND);
	report("16000 tags, each under another of 70 tenants than the last",
	       cost_in_turn(16000, 70) - loop, 0, 0);
	module_reload("max_owner_rows=128");
	IN_CHILD(make_tags(2000));
	report("64 tags, once the host has forgotten a label", cost_in_turn(64, 1) - loop, 111, 56);
	module_reload("");
}
