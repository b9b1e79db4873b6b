// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes the place of the library's wattr_snapshot_take(), and makes each dump of
 * the file "module" in the current directory.  Without it, the module is absent.
 *
 *	load ID UNIX_NS			when it was loaded
 *	clock SECONDS			how far the wall clock has jumped
 *	off NS				for how long it has been switched off
 *	row UID TAG CPU_NS PERCENT	and PERCENT of a CPU since the load; half as much wait
 *	other UID TAG CPU_NS PERCENT
 *	untagged 0 0 CPU_NS PERCENT
 *	command UID command=NAME CPU_NS PERCENT		a row of untagged work
 *	calls NS COUNT			so many calls of the row before took so long
 *	unit NAME			the cgroup /NAME, in which the rows that follow ran
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "duration.h"
#include "label.h"
#include "timestamp.h"

struct node {
	struct wattr_row_record record;
	uint64_t counters[2][WATTR_NR_COUNTERS];
	char text[WATTR_ALIGN(WATTR_MAX_KEY_BYTES + WATTR_MAX_VALUE_BYTES + 1)];
};

struct unit {
	struct wattr_cgroup_record record;
	char name[64];
};

struct share {
	struct wattr_share_record record;
	uint64_t counters[WATTR_NR_COUNTERS];
};

struct bucket {
	struct wattr_latency_record record;
	uint64_t calls;
};

/* The births of cgroups, which are smaller than any row's. */
#define ROOT_CGROUP 1

static struct unit *units;
static struct share *shares;
static struct bucket *buckets;
static size_t nr_units, nr_shares, nr_buckets;
static struct node *nodes;
static size_t nr_nodes, current;
static uint32_t owner;
static struct wattr_off_record off = { { WATTR_RECORD_OFF, sizeof(off) } };

/* Moves to a child of the current node.  A birth is the same in every dump. */
static wattr_tag_t descend(wattr_tag_t tag, const char *key, const char *value)
{
	uint64_t parent_birth = current == SIZE_MAX ? 0 : nodes[current].record.birth, birth;

	if (*key)
		wattr_tag_hash(tag, key, value, &tag);
	birth = ((parent_birth >> 56) + 1) << 56 | (tag + owner * 0x9e3779b9ULL) << 8 >> 8;
	for (current = 0; current < nr_nodes; current++)
		if (nodes[current].record.birth == birth)
			return tag;
	XAPPEND(nodes, nr_nodes)->record = (struct wattr_row_record){
		{ WATTR_RECORD_ROW, sizeof(*nodes) },
		tag,
		birth,
		parent_birth,
		owner,
		WATTR_NR_COUNTERS,
		strlen(key),
		strlen(value),
	};
	stpcpy(stpcpy(nodes[current].text, key), value);
	return tag;
}

static void add_unit(const char *name)
{
	struct unit *unit = XAPPEND(units, nr_units);

	unit->record = (struct wattr_cgroup_record){ { WATTR_RECORD_CGROUP, sizeof(*unit) },
						     ROOT_CGROUP + nr_units - 1,
						     *name ? ROOT_CGROUP : 0,
						     strlen(name) };
	memcpy(unit->name, name, strlen(name));
}

/* Where the current node's counters go: into a share, once a unit has been named. */
static uint64_t *find_counters(bool is_other)
{
	struct share *share;

	if (!nr_units)
		return nodes[current].counters[is_other];
	share = XAPPEND(shares, nr_shares);
	share->record = (struct wattr_share_record){ { WATTR_RECORD_SHARE, sizeof(*share) },
						     nodes[current].record.birth,
						     units[nr_units - 1].record.birth,
						     WATTR_NR_COUNTERS,
						     is_other ? WATTR_SHARE_OTHER : 0 };
	return share->counters;
}

static void read_line(const char *line, struct wattr_host_record *host)
{
	char kind[16], path[2048];
	uint64_t cpu_ns, call_ns, calls, *counters;
	long long seconds;
	double percent;

	if (sscanf(line, "load %llu %llu", &host->load_id, &host->loaded_at_ns) == 2) {
		host->elapsed_ns = host->taken_at_ns - host->loaded_at_ns;
		return;
	}
	if (sscanf(line, "clock %lld", &seconds) == 1) {
		host->taken_at_ns += seconds * NS_PER_SECOND;
		return;
	}
	if (sscanf(line, "off %llu", &off.off_ns) == 1)
		return;
	if (sscanf(line, "calls %" SCNu64 " %" SCNu64, &call_ns, &calls) == 2) {
		*XAPPEND(buckets, nr_buckets) =
			(struct bucket){ { { WATTR_RECORD_LATENCY, sizeof(*buckets) },
					   nodes[current].record.birth,
					   0,
					   wattr_latency_bucket(call_ns),
					   1 },
					 calls };
		return;
	}
	if (sscanf(line, "unit %63s", path) == 1) {
		if (!nr_units)
			add_unit("");
		add_unit(path);
		return;
	}
	if (sscanf(line, "%15s %u %2047s %" SCNu64 " %lf", kind, &owner, path, &cpu_ns, &percent) !=
	    5)
		die("the scripted module cannot read '%s'", line);
	cpu_ns += host->elapsed_ns * percent / 100;
	if (!strcmp(kind, "untagged")) {
		host->untagged_ns += cpu_ns;
		return;
	}
	current = SIZE_MAX;
	/* Labels may continue a bare tag. */
	if (!strncmp(path, "0x", strlen("0x")) && strchr(path, ','))
		descend(strtoull(path, NULL, 16), "", "");
	if (strchr(path, '='))
		label_parse(path, descend);
	else
		descend(label_parse(path, NULL), "", "");
	counters = find_counters(!strcmp(kind, "other"));
	counters[WATTR_CPU_NS] = cpu_ns;
	counters[WATTR_RUNQUEUE_NS] = cpu_ns / 2;
	if (strcmp(kind, "command")) {
		host->tagged_ns += cpu_ns;
		return;
	}
	nodes[current].record.record.type = WATTR_RECORD_COMMAND;
	host->untagged_ns += cpu_ns;
}

/* Writes an array, and frees it. */
static void move_records(FILE *dump, void *records, size_t size, size_t *count)
{
	if (*count)
		fwrite(records, size, *count, dump);
	free(records);
	*count = 0;
}

int wattr_snapshot_take(unsigned int flags, struct wattr_snapshot **out)
{
	struct wattr_host_record host = { { WATTR_RECORD_HOST, sizeof(host) },
					  WATTR_ABI_VERSION,
					  WATTR_HOST_SEES_ALL | WATTR_HOST_ENABLED,
					  .cpus = 2 };
	FILE *script = fopen("module", "re");
	char line[4096], *dump;
	FILE *records;
	size_t size;
	int err;

	if (!script)
		return -ENOENT;
	host.taken_at_ns = timestamp_now(CLOCK_REALTIME);
	off.off_ns = 0;
	while (fgets(line, sizeof(line), script))
		read_line(line, &host);
	fclose(script);
	host.idle_ns = host.elapsed_ns;
	host.capacity_ns = host.tagged_ns + host.untagged_ns + host.idle_ns;

	records = xcheck(open_memstream(&dump, &size));
	fwrite(&host, sizeof(host), 1, records);
	fwrite(&off, sizeof(off), 1, records);
	move_records(records, nodes, sizeof(*nodes), &nr_nodes);
	move_records(records, units, sizeof(*units), &nr_units);
	move_records(records, shares, sizeof(*shares), &nr_shares);
	move_records(records, buckets, sizeof(*buckets), &nr_buckets);
	buckets = NULL;
	nodes = NULL;
	units = NULL;
	shares = NULL;
	xclose_memstream(records);
	err = wattr_snapshot_parse(dump, size, out);
	free(dump);
	return err;
}
