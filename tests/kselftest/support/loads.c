// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wattr.h>

#include "loads.h"
#include "netlink.h"
#include "work.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"

struct load_status *load_status;

static uint64_t state;
static wattr_tag_t tenant;

/* Only a debug kernel can.  The module's calls then fail at random in this process. */
static bool make_allocations_fail(bool fail)
{
	return write_file("/proc/self/make-it-fail", fail ? "1" : "0");
}

static void *tag_briefly(void *unused)
{
	for (int i = 0; i < 200; i++) {
		wattr_defer(tenant);
		wattr_tag_set(numbered_child(tenant, "query", i % 16));
	}
	return NULL;
}

static void fork_and_exit(void)
{
	pthread_t thread;

	IN_CHILD(pthread_create(&thread, NULL, tag_briefly, NULL), tag_briefly(NULL));
}

static void fork_and_exec(void)
{
	IN_CHILD(tag_briefly(NULL), execl("/proc/self/exe", "stress", "--exit", NULL), _exit(1));
}

static void kill_in_mid_work(void)
{
	pid_t child = fork_child();

	if (!child) {
		struct wattr_memory_slot *slots = page_new();

		slots[0] = (struct wattr_memory_slot){ tenant, 1000 };
		device_call(WATTR_IOC_ADD_MEMORY, &slots);
		for (;;) {
			tag_briefly(NULL);
			wattr_spend(1000);
		}
	}
	rest((int64_t)(random_next(&state) % (20 * MS)));
	wattr_process_set_base(child, tenant);
	kill_child(child);
}

static void hog_in_real_time(void)
{
	int64_t start = wall_ns();

	run_fifo(10);
	for (int i = 0; i < 5000; i++)
		wattr_tag_set(random_next(&state));
	/* On a slow kernel the others would never get the lock. */
	rest(3 * (wall_ns() - start));
}

static void flood_and_migrate(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(random_next(&state) % sysconf(_SC_NPROCESSORS_CONF), &set);
	sched_setaffinity(0, sizeof(set), &set);
	for (int i = 0; i < 100; i++)
		wattr_tag_set(numbered_child(tenant, "flood", random_next(&state)));
}

static void flood_short_of_memory(void)
{
	struct wattr_dump dump = { .flags = DUMP_EVERYTHING };
	struct wattr_budget budget = { .path.root = 1, .rate = { SECOND } };
	uint64_t page = (uintptr_t)page_new();
	int fd = device_open(), result;

	make_allocations_fail(true);
	for (int i = 0; i < 100; i++)
		wattr_tag_set(i % 2 ? random_next(&state) : numbered_child(tenant, "poor", state));
	result = ioctl(fd, WATTR_IOC_DUMP, &dump);
	load_status->failures += result < 0;
	close(result);
	load_status->failures += ioctl(fd, WATTR_IOC_ADD_MEMORY, &page) < 0;
	load_status->failures += ioctl(fd, WATTR_IOC_SET_BUDGET, &budget) < 0;
	wattr_pace_delay();
	ioctl(fd, WATTR_IOC_END_CALL, &(struct wattr_call_end){ .duration_ns = SECOND });
	close(ioctl(fd, WATTR_IOC_OPEN_METER));
	close(ioctl(fd, WATTR_IOC_DUMP, &(struct wattr_dump){ .flags = WATTR_DUMP_AT_UNLOAD }));
	ioctl(fd, WATTR_IOC_CLEAR_BUDGET, &budget);
	while (!make_allocations_fail(false) && errno == ENOMEM)
		;
	close(fd);
}

/* Sleeps under tags that are being evicted, for a budget and for a waker. */
static void describe_and_sleep(void)
{
	char value[24], holder[WATTR_HOLDER_BYTES] = "loads";
	wattr_tag_t tag;

	snprintf(value, sizeof(value), "%llu", (unsigned long long)random_next(&state) % 10000);
	tag = wattr_tag_child(tenant, "query", value);
	wattr_tag_set(tag);
	wattr_describe("query", value, value);
	wattr_tag_describe(tag, value);
	wattr_tag_reserve(tag, holder);
	wattr_set_exempt(state % 4 == 0);
	wattr_count_call();
	wattr_spend(1000);
	wattr_count_refusal();
	device_call(WATTR_IOC_ASK,
		    &(struct wattr_ask){ { MS }, WATTR_ASK_ADMISSION | WATTR_ASK_GRACE });
	IN_CHILD(wattr_tag_set(numbered_child(tenant, "waker", state)), rest(MS));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Some calls are slow.  Each thread says who holds the lock to the one that had it before. */
static void *call_under_lock(void *unused)
{
	static pid_t last_holder;

	for (int i = 0; i < 8; i++) {
		wattr_tag_t tag = numbered_child(tenant, "call", gettid() + i);
		struct wattr_sleep sleep;
		struct wattr_call call;

		wattr_defer(tenant);
		sched_yield();
		wattr_tag_set(tag);
		wattr_call_begin(&call);
		pthread_mutex_lock(&mutex);
		rest(i % 4 * MS);
		wattr_thread_sleep(last_holder, &sleep);
		wattr_blame_holder(last_holder, tag);
		last_holder = gettid();
		pthread_mutex_unlock(&mutex);
		wattr_call_end(&call, "load");
	}
	return NULL;
}

static void queue_for_a_lock(void)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		MUST(!pthread_create(&threads[i], NULL, call_under_lock, NULL));
	for (int i = 0; i < 3; i++)
		MUST(!pthread_join(threads[i], NULL));
}

/* As a reload does, but to the same module, and while the tasks exec and die. */
static void save_and_restore(void)
{
	struct dump dump = dump_take(WATTR_DUMP_BUDGETS | WATTR_DUMP_TEXTS | WATTR_DUMP_STATE);
	struct wattr_budget_debt debt = { { .path.root = tenant, .uid = WATTR_UID_ANY },
					  { .owed_ns = { MS, MS }, .worker = state % 4 } };
	int fd = device_open(), meter = ioctl(fd, WATTR_IOC_OPEN_METER);
	struct wattr_record *record;

	for_each_record(record, dump, WATTR_RECORD_SAVED_THREAD)
		ioctl(meter, WATTR_IOC_RESTORE_THREAD, record + 1);
	for_each_record(record, dump, WATTR_RECORD_SAVED_PAGE)
		ioctl(meter, WATTR_IOC_RESTORE_PAGE, record + 1);
	ioctl(meter, WATTR_IOC_SET_BASE,
	      &(struct wattr_base){ .path.root = tenant, .flags = WATTR_BASE_METER });
	ioctl(meter, WATTR_IOC_SET_BASE,
	      &(struct wattr_base){ .path.root = 1, .flags = WATTR_BASE_IF_UNSET });
	MUST(ioctl(meter, WATTR_IOC_FORGIVE_BUDGET, &debt.budget) == 1);
	debt.budget.flags = WATTR_BUDGET_ADMIN;
	MUST(!ioctl(meter, WATTR_IOC_RESTORE_DEBT, &debt));
	close(meter);
	close(fd);
	free(dump.host);
	rest((int64_t)(random_next(&state) % (50 * MS)));
}

static void read_device(void)
{
	free(dump_take(DUMP_EVERYTHING | DUMP_CALLS | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS)
		     .host);
}

static void read_netlink(void)
{
	int fd = netlink_open(), dump = lowest_free_descriptor();
	struct netlink_request request = netlink_open_request(fd, WATTR_DUMP_SLOW_CALLS);

	free(netlink_dump(WATTR_DUMP_ROWS | DUMP_CALLS).host);
	MUST(!netlink_exchange(fd, &request, NULL) && !close(dump));
	close(fd);
}

/* Below the caller's own cgroup, if the test has entered that. */
static void move_through_a_cgroup(void)
{
	char group[] = "child-XXXXXX", members[32];

	MUST(mkdtemp(group));
	snprintf(members, sizeof(members), "%s/cgroup.procs", group);
	IN_CHILD(MUST(write_file(members, "0")), pthread_setname_np(pthread_self(), group));
	MUST(!rmdir(group));
}

static void unplug_a_cpu(void)
{
	MUST(write_file("/sys/devices/system/cpu/cpu1/online", "0"));
	rest(200 * MS);
	MUST(write_file("/sys/devices/system/cpu/cpu1/online", "1"));
	rest(200 * MS);
}

static const load_fn loads[] = {
	fork_and_exit,	   fork_and_exec,	  kill_in_mid_work,   hog_in_real_time,
	flood_and_migrate, flood_short_of_memory, read_device,	      read_netlink,
	unplug_a_cpu,	   move_through_a_cgroup, describe_and_sleep, queue_for_a_lock,
	save_and_restore,
};

_Static_assert(sizeof(loads) == LOAD_COUNT * sizeof(loads[0]), "LOAD_COUNT is out of date");

pid_t load_start(load_fn load, int number)
{
	pid_t child = fork_child();

	if (child)
		return child;
	state = setting("WATTR_SEED", 1) * 100 + number;
	do {
		load();
		load_status->rounds[number]++;
	} while (!load_status->stop);
	_exit(0);
}

void loads_run(int64_t for_ns, const load_fn extra[], size_t extra_count)
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
	pid_t children[LOAD_COUNT + MAX_EXTRA_LOADS];
	size_t count;

	MUST(extra_count <= MAX_EXTRA_LOADS);
	tenant = fresh_tenant();
	options.units_per_second = 100000;
	MUST(!wattr_budget_set(tenant, &options));
	budget_by_label("query", "", 2);
	for (count = 0; count < LOAD_COUNT; count++)
		children[count] = load_start(loads[count], (int)count);
	for (; count < LOAD_COUNT + extra_count; count++)
		children[count] = load_start(extra[count - LOAD_COUNT], (int)count);
	rest(for_ns);
	/* On an emulated debug kernel, an extra load can take minutes to patch in the probes. */
	for (size_t i = 0; i < count; i++)
		while (load_status->rounds[i] < (on_debug_kernel() && i < LOAD_COUNT ? 8 : 2) &&
		       !waitpid(children[i], NULL, WNOHANG))
			rest(100 * MS);
	load_status->stop = true;
	while (count--)
		reap(children[count]);
}

void loads_prepare(void)
{
	load_status = shared_memory(sizeof(*load_status));
	if (on_debug_kernel())
		MUST(write_file(FAILSLAB "task-filter", "1") &&
		     write_file(FAILSLAB "ignore-gfp-wait", "0") &&
		     write_file(FAILSLAB "verbose", "0") && write_file(FAILSLAB "times", "-1") &&
		     write_file(FAILSLAB "probability", "20"));
	prepare_to_unplug_cpu_1();
	module_reload("max_owner_rows=512 max_commands=32 slow_call_us=5000");
	/* On the debug kernel, a CPU has little time to spare for more timers. */
	MUST(module_set("sample_hz", on_debug_kernel() ? "10" : "200"));
	module_trace(true);
	MUST(!chdir("/sys/fs/cgroup"));
}

int64_t loads_duration_ns(void)
{
	return setting("WATTR_STRESS_SECONDS", on_debug_kernel() ? 60 : 3) * SECOND;
}

void loads_must_drain(void)
{
	int64_t deadline = wall_ns() + 30 * SECOND;

	while (host_now().threads || host_now().held_ns)
		MUST(wall_ns() < deadline);
}
