// SPDX-License-Identifier: GPL-2.0-only
/*
 * Everything at once, on parallel CPUs.  WATTR_STRESS_SECONDS and WATTR_RELOADS
 * set the length.  The guest fails on any kernel warning or leak.
 */
#include <sched.h>

#include "support/netlink.h"
#include "support/suite.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"

static struct {
	volatile bool stop;
	long failures;
	volatile long rounds[16]; /* of each load */
} * shared;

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
	CPU_SET(random_next(&state) % 3, &set);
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
	shared->failures += result < 0;
	close(result);
	shared->failures += ioctl(fd, WATTR_IOC_ADD_MEMORY, &page) < 0;
	shared->failures += ioctl(fd, WATTR_IOC_SET_BUDGET, &budget) < 0;
	wattr_pace_delay();
	ioctl(fd, WATTR_IOC_CLEAR_BUDGET, &budget);
	while (!make_allocations_fail(false) && errno == ENOMEM)
		;
	close(fd);
}

/* Sleeps under tags that are being evicted, for a budget and for a waker. */
static void describe_and_sleep(void)
{
	char value[24];

	snprintf(value, sizeof(value), "%llu", (unsigned long long)random_next(&state) % 10000);
	wattr_tag_set(wattr_tag_child(tenant, "query", value));
	wattr_describe("query", value, value);
	wattr_count_call();
	wattr_spend(1000);
	IN_CHILD(wattr_tag_set(numbered_child(tenant, "waker", state)), rest(MS));
}

static void time_the_probes(void)
{
	device_call(WATTR_IOC_TIME_PROBES, &(struct wattr_timing){ .milliseconds = 100 });
	rest(SECOND);
}

static void read_device(void)
{
	free(dump_take(DUMP_EVERYTHING | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS).host);
}

static void read_netlink(void)
{
	free(netlink_dump(WATTR_DUMP_ROWS).host);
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

static void switch_off_and_on(void)
{
	MUST(module_set("enabled", "0") && module_set("enabled", "1"));
	rest(100 * MS);
	MUST(module_set("untagged", "0") && module_set("causes", "0"));
	MUST(module_set("untagged", "1") && module_set("causes", "1"));
}

static void (*const loads[])(void) = {
	fork_and_exit,	   fork_and_exec,	  kill_in_mid_work,   hog_in_real_time,
	flood_and_migrate, flood_short_of_memory, read_device,	      read_netlink,
	unplug_a_cpu,	   move_through_a_cgroup, describe_and_sleep, time_the_probes,
};

static pid_t start_load(void (*load)(void), int number)
{
	pid_t child = fork_child();

	if (child)
		return child;
	state = setting("WATTR_SEED", 1) * 100 + number;
	do {
		load();
		shared->rounds[number]++;
	} while (!shared->stop);
	_exit(0);
}

static void run_loads(int64_t for_ns, void (*extra)(void))
{
	struct wattr_budget_options options = WATTR_BUDGET_OPTIONS();
	pid_t children[ARRAY_SIZE(loads) + 1];
	size_t count;

	tenant = fresh_tenant();
	options.units_per_second = 100000;
	MUST(!wattr_budget_set(tenant, &options));
	budget_by_label("query", "", 2);
	for (count = 0; count < ARRAY_SIZE(loads); count++)
		children[count] = start_load(loads[count], (int)count);
	if (extra)
		children[count++] = start_load(extra, ARRAY_SIZE(loads));
	rest(for_ns);
	for (size_t i = 0; i < count; i++)
		while (shared->rounds[i] < (on_debug_kernel() ? 8 : 2) &&
		       !waitpid(children[i], NULL, WNOHANG))
			rest(100 * MS);
	shared->stop = true;
	while (count--)
		reap(children[count]);
}

FIXTURE(stress)
{
	bool injects_faults;
	int64_t run_ns;
};

FIXTURE_SETUP(stress)
{
	bool debug = on_debug_kernel();

	shared = shared_memory(sizeof(*shared));
	self->run_ns = setting("WATTR_STRESS_SECONDS", debug ? 60 : 3) * SECOND;
	self->injects_faults = debug;
	if (debug)
		ASSERT_TRUE(write_file(FAILSLAB "task-filter", "1") &&
			    write_file(FAILSLAB "ignore-gfp-wait", "0") &&
			    write_file(FAILSLAB "verbose", "0") &&
			    write_file(FAILSLAB "times", "-1") &&
			    write_file(FAILSLAB "probability", "20"));
	prepare_to_unplug_cpu_1();
	module_reload("max_owner_rows=512 max_commands=32");
	ASSERT_EQ(chdir("/sys/fs/cgroup"), 0);
}

FIXTURE_TEARDOWN(stress)
{
}

static void must_drain(void)
{
	int64_t deadline = wall_ns() + 30 * SECOND;

	while (host_now().threads || host_now().held_ns)
		MUST(wall_ns() < deadline);
}

static int64_t cgroup_cpu_ns(void)
{
	FILE *file = fopen("cpu.stat", "re");
	char line[64];

	MUST(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoll(line + strlen("usage_usec"), NULL, 10) * US;
}

/*
 * The whole family runs under a base tag, so all of its time must be in some row.
 * The cgroup's count is the sum of the same threads' own clocks, and unlike
 * wait4() it includes what they spend after they have been reaped.
 */
TEST_F(stress, all_time_is_charged_or_counted_as_lost)
{
	char group[] = "/sys/fs/cgroup/stress-XXXXXX";
	struct wattr_host_record before, after;
	int64_t before_ns;
	pid_t family;

	ASSERT_TRUE(mkdtemp(group) && !chdir(group));
	family = fork_child();
	if (!family) {
		MUST(write_file("cgroup.procs", "0") && !wattr_set_base(fresh_tag()));
		raise(SIGSTOP);
		run_loads(self->run_ns, NULL);
		_exit(0);
	}
	ASSERT_EQ(waitpid(family, NULL, WUNTRACED), family);
	rest(100 * MS);
	before = host_now();
	before_ns = cgroup_cpu_ns();
	kill(family, SIGCONT);
	reap(family);
	must_drain();

	after = host_now();
	TH_LOG("overflow %llu ns, %llu evictions, %ld failed calls", after.overflow_ns,
	       after.evictions, shared->failures);
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++)
		TH_LOG("load %zu: %ld rounds", i, shared->rounds[i]);
	EXPECT_EQ(after.missed_forks, 0);
	EXPECT_GT(after.evictions, 0);
	EXPECT_WITHIN(after.tagged_ns + after.overflow_ns - before.tagged_ns,
		      cgroup_cpu_ns() - before_ns, 0.1, 0);
	EXPECT_EQ(shared->failures > 0, self->injects_faults);
}

TEST_F(stress, it_can_be_switched_off_and_on_meanwhile)
{
	IN_CHILD(MUST(!wattr_set_base(fresh_tag())),
		 run_loads(self->run_ns / 2, switch_off_and_on));
	must_drain();
	EXPECT_GT(host_now().tagged_ns, 0);
	module_unload();
}

/* Its descriptor is soon closed, so the module goes while the thread is tagged. */
static void be_a_client(void)
{
	IN_CHILD({
		struct wattr_attach attach = { (uintptr_t)page_new() };
		struct wattr_base base = { .path.root = 7 };
		int fd = open(WATTR_DEVICE_PATH, O_RDONLY);

		ioctl(fd, WATTR_IOC_ATTACH, &attach);
		ioctl(fd, WATTR_IOC_SET_BASE, &base);
		ioctl(fd, WATTR_IOC_DEFER, &base.path.root);
		ioctl(fd, WATTR_IOC_ADD_MEMORY, &attach.journal);
		close(fd);
		IN_CHILD(rest(10 * MS));
	});
}

TEST_F_TIMEOUT(stress, it_loads_and_unloads_among_short_lived_clients, 3000)
{
	long reloads = setting("WATTR_RELOADS", self->injects_faults ? 200 : 5);
	pid_t clients[2] = { start_load(be_a_client, 0), start_load(be_a_client, 1) };
	uint64_t last_id = 0;

	while (reloads--) {
		struct wattr_host_record host;

		module_reload("");
		do
			host = host_now();
		while (!host.tagged_ns);
		ASSERT_NE(host.load_id, last_id);
		last_id = host.load_id;
		if (reloads % 20 == 0)
			TH_LOG("%ld loads to go", reloads);
	}
	shared->stop = true;
	reap(clients[0]);
	reap(clients[1]);
}

int main(int argc, char **argv)
{
	return argc > 1 && !strcmp(argv[1], "--exit") ? 0 : test_harness_run(argc, argv);
}
