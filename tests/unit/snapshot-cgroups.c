// SPDX-License-Identifier: GPL-2.0-or-later
/* Untagged rows, cgroups, and the keys that follow from them. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "dump.h"

#define ACME hash(0, "tenant", "acme")
#define GZIP hash(0, "command", "gzip")
#define UNIT(name) hash(0, "unit", name)
#define ID             \
	"3f4e8d1c2b7a" \
	"0123456789abcdef0123456789abcdef0123456789abcdef0123"

enum {
	HOST = 1,
	TENANT,
	COMMANDS,
	COMMAND,
	ROOT,
	SLICE,
	WEB,
	JOBS
};

static struct dump dump;

/* Each record comes before those that it refers to, since a dump has no order. */
static void dump_host(void)
{
	dump_start(&dump, (struct wattr_host_record){ .load_id = 1 });
	dump_share(&dump, (struct dump_share){ TENANT, WEB, { 100 } });
	dump_share(&dump, (struct dump_share){ TENANT, JOBS, { 20 } });
	dump_share(&dump, (struct dump_share){ TENANT, WEB, { 1000 } });
	dump_share(&dump, (struct dump_share){ COMMAND, JOBS, { 3 } });
	dump_share(&dump, (struct dump_share){ COMMANDS, SLICE, { 4 }, WATTR_SHARE_OTHER });
	dump_cause(&dump, (struct wattr_cause_record){ {}, 20, TENANT, WEB, COMMAND, JOBS, 7 });
	dump_cgroup(&dump, WEB, SLICE, "web.service");
	dump_cgroup(&dump, JOBS, SLICE, "jobs.service");
	dump_cgroup(&dump, SLICE, ROOT, "system.slice");
	dump_cgroup(&dump, ROOT, 0, "");
	dump_command(&dump, (struct dump_row){ COMMAND, COMMANDS, 77, .value = "gzip", { 50000 } });
	dump_command(&dump, (struct dump_row){ COMMANDS });
	dump_row(&dump, (struct dump_row){ TENANT, HOST, ACME, "tenant", "acme" });
	dump_untagged(&dump, (struct wattr_untagged_record){ .seen_ns = 50007, .cgroups = 4 });
}

/* @keys ends in NULL. */
static struct wattr_snapshot *group(const struct wattr_snapshot *snapshot, bool tagged_only,
				    const char *const *keys)
{
	struct wattr_snapshot *groups;
	struct wattr_query *query;

	ck_assert(!wattr_query_new(&query));
	while (*keys)
		ck_assert(!wattr_query_by(query, *keys++));
	if (tagged_only)
		wattr_query_tagged_only(query);
	ck_assert(!wattr_snapshot_rollup(snapshot, query, &groups));
	wattr_query_free(query);
	wattr_snapshot_sort(groups, WATTR_CPU_NS);
	return groups;
}

#define GROUP(snapshot, ...) group(snapshot, false, (const char *[]){ __VA_ARGS__, NULL })

static const char *label_of(const struct wattr_snapshot *snapshot, size_t index, const char *key)
{
	const struct wattr_work *work = wattr_row_work(wattr_snapshot_row(snapshot, index));

	return wattr_snapshot_work_label(snapshot, work, key);
}

static void add_in_cgroup(struct wattr_snapshot *snapshot, const char *cgroup, wattr_tag_t tag)
{
	struct wattr_work work = { .cgroup = cgroup, .tag = tag };
	uint64_t cpu_ns = 1;

	ck_assert(!wattr_snapshot_add_work(snapshot, &work, &cpu_ns, 1));
}

UNIT_TEST(a_tag_has_a_row_in_each_cgroup_and_a_command_is_a_label)
{
	struct wattr_snapshot *snapshot;

	dump_host();
	snapshot = dump_parse(&dump);
	wattr_snapshot_sort(snapshot, WATTR_CPU_NS);
	ck_assert_uint_eq(wattr_snapshot_row_count(snapshot), 5);
	ck_assert_uint_eq(cpu_of(snapshot, GZIP, WATTR_ROW_UNTAGGED), 50003);
	ck_assert_uint_eq(cpu_of(snapshot, 0, WATTR_ROW_UNTAGGED | WATTR_ROW_OTHER), 4);
	ck_assert_str_eq(label_of(snapshot, 0, "command"), "gzip");
	ck_assert_ptr_null(label_of(snapshot, 0, "cgroup"));
	ck_assert_uint_eq(wattr_row_counter(wattr_snapshot_row(snapshot, 1), WATTR_CPU_NS), 1100);
	ck_assert_str_eq(label_of(snapshot, 1, "cgroup"), "/system.slice/web.service");
	ck_assert_ptr_null(label_of(snapshot, 1, "command"));
	ck_assert_uint_eq(wattr_snapshot_figure(snapshot, WATTR_FIGURE_COMMANDS_NS), 50007);
	ck_assert_str_eq(wattr_snapshot_cause(snapshot, 0)->culprit.cgroup,
			 "/system.slice/jobs.service");
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(untagged_work_shares_a_group_only_if_it_has_every_key)
{
	struct wattr_snapshot *snapshot, *units, *tenants, *both;

	dump_host();
	snapshot = dump_parse(&dump);
	units = GROUP(snapshot, "unit");
	tenants = GROUP(snapshot, "tenant");
	both = GROUP(snapshot, "unit", "tenant");
	wattr_snapshot_free(snapshot);

	ck_assert_uint_eq(cpu_of(units, UNIT("jobs.service"), 0), 23);
	ck_assert_uint_eq(cpu_of(units, UNIT("system.slice"), WATTR_ROW_UNTAGGED), 4);
	ck_assert_uint_eq(cpu_of(tenants, ACME, 0), 1120);
	ck_assert_uint_eq(cpu_of(tenants, 0, WATTR_ROW_UNTAGGED), 50003);
	ck_assert_uint_eq(cpu_of(both, hash(UNIT("jobs.service"), "tenant", "acme"), 0), 20);
	ck_assert_uint_eq(cpu_of(both, UNIT("jobs.service"), WATTR_ROW_UNTAGGED), 3);
	wattr_snapshot_free(units);
	wattr_snapshot_free(tenants);
	wattr_snapshot_free(both);
}

UNIT_TEST(grouping_by_tag_keeps_only_the_parts_of_the_cgroup_that_are_keys)
{
	struct wattr_snapshot *snapshot, *tags, *units;

	ck_assert(!wattr_snapshot_new("db1", &snapshot));
	add_in_cgroup(snapshot, "/web.service/a", 1);
	add_in_cgroup(snapshot, "/web.service/b", 1);
	add_in_cgroup(snapshot, "/", 1);
	add_in_cgroup(snapshot, NULL, 1);
	add_in_cgroup(snapshot, "/other", 1);
	tags = GROUP(snapshot, "tag");
	units = GROUP(snapshot, "tag", "unit");
	wattr_snapshot_free(snapshot);

	ck_assert_uint_eq(wattr_snapshot_row_count(tags), 1);
	ck_assert_uint_eq(wattr_snapshot_row_count(units), 2);
	ck_assert_ptr_null(label_of(units, 0, "unit"));
	ck_assert_str_eq(label_of(units, 1, "unit"), "web.service");
	ck_assert_ptr_null(label_of(units, 1, "cgroup"));
	wattr_snapshot_free(tags);
	wattr_snapshot_free(units);
}

UNIT_TEST(a_query_of_tagged_work_sees_no_cgroup_and_no_command)
{
	struct wattr_snapshot *snapshot, *rows, *units;

	dump_host();
	snapshot = dump_parse(&dump);
	rows = group(snapshot, true, (const char *[]){ NULL });
	units = group(snapshot, true, (const char *[]){ "unit", NULL });
	ck_assert_uint_eq(wattr_snapshot_row_count(rows), 1);
	ck_assert_uint_eq(wattr_snapshot_name_count(rows), 1);
	ck_assert_uint_eq(wattr_row_birth(wattr_snapshot_row(rows, 0)), TENANT);
	ck_assert_uint_eq(cpu_of(rows, ACME, 0), 1120);
	ck_assert_uint_eq(cpu_of(units, 0, 0), 1120);
	wattr_snapshot_free(snapshot);
	wattr_snapshot_free(rows);
	wattr_snapshot_free(units);
}

UNIT_TEST(a_rows_own_label_wins_over_its_cgroup)
{
	struct wattr_snapshot *snapshot;

	ck_assert(!wattr_snapshot_new("db1", &snapshot));
	ck_assert(!wattr_snapshot_add_name(snapshot, UNIT("sales"), 0, "unit", "sales"));
	add_in_cgroup(snapshot, "/web.service", UNIT("sales"));
	ck_assert_str_eq(label_of(snapshot, 0, "unit"), "sales");
	wattr_snapshot_free(snapshot);
}

#define POD_ID "99999999999999999999999999999999aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

static const struct {
	const char *path, *unit, *container;
} paths[] = {
	{ "/" },
	{ "/init.scope", "init.scope" },
	{ "/system.slice", "system.slice" },
	{ "/system.slice/system-postgresql.slice/postgresql@15-main.service",
	  "postgresql@15-main.service" },
	{ "/system.slice/systemd-udevd.service/udev", "systemd-udevd.service" },
	{ "/system.slice/_cpu.service", "cpu.service" },
	{ "/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope", "user@1000.service" },
	{ "/batch/fake.service" },
	{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope", "3f4e8d1c2b7a" },
	{ "/docker/" ID "/system.slice/inner.service", NULL, "3f4e8d1c2b7a" },
	{ "/machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", "3f4e8d1c2b7a" },
	{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope" },
	{ "/kubepods/burstable/pod1/" ID, NULL, "3f4e8d1c2b7a" },
	{ "/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope",
	  "cri-containerd-" ID ".scope", "3f4e8d1c2b7a" },
	{ "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
	  "containerd.service", "3f4e8d1c2b7a" },
	{ "/docker/0" ID },
	{ "/libpod_parent/libpod-" ID, NULL, "3f4e8d1c2b7a" },
	{ "/libpod_parent/" POD_ID "/libpod-" ID, NULL, "3f4e8d1c2b7a" },
	{ "/libpod_parent/" POD_ID "/conmon" },
	{ "/machine.slice/machine-libpod_pod_" POD_ID ".slice/libpod-" ID ".scope",
	  "libpod-" ID ".scope", "3f4e8d1c2b7a" },
	{ "/system.slice/web.service/libpod-payload-" ID, "web.service", "3f4e8d1c2b7a" },
	{ "/kubepods.slice/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope" },
	{ "/lxc.payload.web/system.slice/nginx.service", NULL, "web" },
	{ "/lxc.payload.web/docker/" ID, NULL, "web" },
	{ "/docker/" ID "/lxc.payload.web", NULL, "3f4e8d1c2b7a" },
	{ "/lxc/101/ns/init.scope", NULL, "101" },
	{ "/lxc.monitor.web" },
	{ "/lxc.payload." },
};

UNIT_LOOP_TEST(a_path_gives_its_unit_and_container, 0, sizeof(paths) / sizeof(*paths))
{
	struct wattr_snapshot *snapshot;

	ck_assert(!wattr_snapshot_new("db1", &snapshot));
	add_in_cgroup(snapshot, paths[_i].path, 1);
	ck_assert_str_eq(label_of(snapshot, 0, "cgroup"), paths[_i].path);
	ck_assert_pstr_eq(label_of(snapshot, 0, "unit"), paths[_i].unit);
	ck_assert_pstr_eq(label_of(snapshot, 0, "container"), paths[_i].container);
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(names_follow_a_containers_path)
{
	struct wattr_snapshot *snapshot;

	ck_assert(!wattr_snapshot_new("db1", &snapshot));
	add_in_cgroup(snapshot, "/a.slice/crio-" ID ".scope\nshop\nweb-0\nnginx", 1);
	add_in_cgroup(snapshot, "/docker/" ID "\n\n\ncache", 1);
	add_in_cgroup(snapshot, "/lxc.payload.mail/init.scope", 1);
	ck_assert_str_eq(label_of(snapshot, 0, "cgroup"), "/a.slice/crio-" ID ".scope");
	ck_assert_str_eq(label_of(snapshot, 0, "unit"), "crio-" ID ".scope");
	ck_assert_str_eq(label_of(snapshot, 0, "container"), "3f4e8d1c2b7a");
	ck_assert_str_eq(label_of(snapshot, 0, "namespace"), "shop");
	ck_assert_str_eq(label_of(snapshot, 0, "pod"), "web-0");
	ck_assert_str_eq(label_of(snapshot, 0, "container_name"), "nginx");
	ck_assert_ptr_null(label_of(snapshot, 1, "pod"));
	ck_assert_str_eq(label_of(snapshot, 1, "container_name"), "cache");
	ck_assert_str_eq(label_of(snapshot, 2, "container_name"), "mail");
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(long_paths_that_differ_only_in_the_middle_stay_apart)
{
	struct wattr_snapshot *snapshot, *groups;
	char path[1000];

	ck_assert(!wattr_snapshot_new("db1", &snapshot));
	for (int i = 0; i < 2; i++) {
		snprintf(path, sizeof(path), "/%0400d/%0400d", i, 0);
		add_in_cgroup(snapshot, path, 1);
	}
	groups = GROUP(snapshot, "cgroup");
	ck_assert_uint_eq(wattr_snapshot_row_count(groups), 2);
	wattr_snapshot_free(snapshot);
	wattr_snapshot_free(groups);
}

UNIT_TEST(a_cgroup_too_deep_for_a_path_counts_as_its_ancestor)
{
	struct wattr_snapshot *snapshot;
	char name[256];

	snprintf(name, sizeof(name), "%0255d", 0);
	dump_host();
	dump_cgroup(&dump, 100, WEB, name);
	for (int birth = 101; birth <= 150; birth++)
		dump_cgroup(&dump, birth, birth - 1, name);
	dump_share(&dump, (struct dump_share){ TENANT, 150, { 900000 } });
	snapshot = dump_parse(&dump);
	wattr_snapshot_sort(snapshot, WATTR_CPU_NS);
	ck_assert_str_eq(label_of(snapshot, 0, "unit"), "web.service");
	ck_assert_uint_lt(strlen(wattr_row_work(wattr_snapshot_row(snapshot, 0))->cgroup),
			  PATH_MAX);
	wattr_snapshot_free(snapshot);
}

UNIT_TEST(a_cycle_of_cgroups_is_refused)
{
	struct wattr_snapshot *snapshot;

	dump_host();
	dump_cgroup(&dump, 100, 101, "a");
	dump_cgroup(&dump, 101, 100, "b");
	ck_assert_int_eq(wattr_snapshot_parse(dump.data, dump.bytes, &snapshot), -EBADMSG);
}

UNIT_TEST(snapshots_taken_with_different_flags_have_no_diff)
{
	struct wattr_snapshot *before, *after, *diff;

	dump_start(&dump, (struct wattr_host_record){ .load_id = 1 });
	before = dump_parse(&dump);
	dump_host();
	after = dump_parse(&dump);
	ck_assert_int_eq(wattr_snapshot_diff(before, after, &diff), -EINVAL);
	wattr_snapshot_free(before);
	wattr_snapshot_free(after);
}

UNIT_TEST(a_randomly_damaged_dump_is_read_or_refused)
{
	struct wattr_query *query;
	uint64_t seed = 1;
	int refused = 0;

	ck_assert(!wattr_query_new(&query));
	for (int round = 0; round < 5000; round++) {
		struct wattr_snapshot *snapshot, *diff, *answer;
		char *copy;
		int err;

		dump_host();
		for (int i = 0; i < 3; i++)
			dump.data[unit_random(&seed) % dump.bytes] = unit_random(&seed);
		copy = memcpy(malloc(dump.bytes), dump.data, dump.bytes);
		err = wattr_snapshot_parse(copy, dump.bytes, &snapshot);
		free(copy);
		refused += err == -EBADMSG;
		if (err == -EBADMSG)
			continue;
		ck_assert(!err && !wattr_snapshot_diff(snapshot, snapshot, &diff) &&
			  !wattr_snapshot_why(snapshot, query, &answer));
		wattr_snapshot_free(snapshot);
		wattr_snapshot_free(diff);
		wattr_snapshot_free(answer);
	}
	wattr_query_free(query);
	ck_assert_int_gt(refused, 100);
}
