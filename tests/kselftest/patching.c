// SPDX-License-Identifier: GPL-2.0-only
/*
 * Probes come and go while other CPUs run through the code that this patches.
 * WATTR_STRESS_SECONDS and WATTR_RELOADS set the length.
 */
#include "support/loads.h"
#include "support/suite.h"

/* clang-format off */
FIXTURE(patching) {};
/* clang-format on */

FIXTURE_SETUP(patching)
{
	loads_prepare();
}

FIXTURE_TEARDOWN(patching)
{
}

static void switch_off_and_on(void)
{
	MUST(module_set("enabled", "0") && module_set("enabled", "1"));
	rest(100 * MS);
	module_trace(false);
	MUST(module_set("untagged", "0") && module_set("causes", "0"));
	MUST(module_set("untagged", "1") && module_set("causes", "1"));
	module_trace(true);
}

static void time_the_probes(void)
{
	device_call(WATTR_IOC_TIME_PROBES, &(struct wattr_timing){ .milliseconds = 100 });
	rest(SECOND);
}

TEST_F_TIMEOUT(patching, it_can_be_switched_off_and_on_and_timed_under_stress, 1500)
{
	const load_fn extra[] = { switch_off_and_on, time_the_probes };

	IN_CHILD(MUST(!wattr_set_base(fresh_tag())),
		 loads_run(loads_duration_ns() / 2, extra, ARRAY_SIZE(extra)));
	loads_must_drain();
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

/* An unload revokes one kind of handle after another, and each kind can ask for the others. */
static void ask_for_handles(void)
{
	int fd = open(WATTR_DEVICE_PATH, O_RDONLY), meter = ioctl(fd, WATTR_IOC_OPEN_METER);

	close(fd);
	while (meter >= 0 && !load_status->stop) {
		fd = ioctl(meter, WATTR_IOC_OPEN_HANDLE);
		if (fd >= 0)
			close(fd);
		else if (errno == ENOTTY)
			break;
	}
	close(meter);
	rest(10 * MS);
}

TEST_F_TIMEOUT(patching, it_loads_and_unloads_among_short_lived_clients, 3000)
{
	long reloads = setting("WATTR_RELOADS", on_debug_kernel() ? 20 : 5);
	pid_t clients[] = { load_start(be_a_client, 0), load_start(be_a_client, 1),
			    load_start(ask_for_handles, 2) };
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
	load_status->stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		reap(clients[i]);
}

int main(int argc, char **argv)
{
	return argc > 1 && !strcmp(argv[1], "--exit") ? 0 : test_harness_run(argc, argv);
}
