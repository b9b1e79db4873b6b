// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes the place of the library's wattr_snapshot_take(), and makes each dump of
 * the file "module" in the current directory.  Without it, the module is absent.
 *
 *	load ID UNIX_NS			when it was loaded
 *	clock SECONDS			how far the wall clock has jumped
 *	row UID TAG CPU_NS PERCENT	and PERCENT of a CPU since the load; half as much wait
 *	other UID TAG CPU_NS PERCENT
 *	untagged 0 0 CPU_NS PERCENT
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

static struct node *nodes;
static size_t nr_nodes, current;
static uint32_t owner;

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

static void read_line(const char *line, struct wattr_host_record *host)
{
	char kind[16], path[2048];
	uint64_t cpu_ns, *counters;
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
	if (sscanf(line, "%15s %u %2047s %" SCNu64 " %lf", kind, &owner, path, &cpu_ns, &percent) !=
	    5)
		die("the scripted module cannot read '%s'", line);
	cpu_ns += host->elapsed_ns * percent / 100;
	if (!strcmp(kind, "untagged")) {
		host->untagged_ns = cpu_ns;
		return;
	}
	current = SIZE_MAX;
	if (strchr(path, '='))
		label_parse(path, descend);
	else
		descend(label_parse(path, NULL), "", "");
	counters = nodes[current].counters[!strcmp(kind, "other")];
	counters[WATTR_CPU_NS] = cpu_ns;
	counters[WATTR_RUNQUEUE_NS] = cpu_ns / 2;
	host->tagged_ns += cpu_ns;
}

int wattr_snapshot_take(unsigned int flags, struct wattr_snapshot **out)
{
	struct wattr_host_record host = { { WATTR_RECORD_HOST, sizeof(host) },
					  WATTR_ABI_VERSION,
					  WATTR_HOST_SEES_ALL | WATTR_HOST_ENABLED,
					  .cpus = 2 };
	FILE *script = fopen("module", "re");
	char line[4096], *dump;
	int err;

	if (!script)
		return -ENOENT;
	host.taken_at_ns = timestamp_now(CLOCK_REALTIME);
	while (fgets(line, sizeof(line), script))
		read_line(line, &host);
	fclose(script);
	host.idle_ns = host.elapsed_ns;
	host.capacity_ns = host.tagged_ns + host.untagged_ns + host.idle_ns;

	dump = xcalloc(1, sizeof(host) + nr_nodes * sizeof(*nodes));
	memcpy(dump, &host, sizeof(host));
	if (nodes)
		memcpy(dump + sizeof(host), nodes, nr_nodes * sizeof(*nodes));
	err = wattr_snapshot_parse(dump, sizeof(host) + nr_nodes * sizeof(*nodes), out);
	free(dump);
	free(nodes);
	nodes = NULL;
	nr_nodes = 0;
	return err;
}
