// SPDX-License-Identifier: MIT
/* The records that WATTR_DUMP_LATENCY and WATTR_DUMP_SLOW_CALLS add to a dump. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "parse.h"

/* More than the module gives.  They come largest first, so any others can be left out. */
#define MAX_CAUSES 64

int wattr_parse_latency(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	uint64_t calls[WATTR_LATENCY_BUCKETS];
	struct wattr_latency_record record;
	struct wattr_share key = {}, *share;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	key.node = wattr_lookup_find(&snapshot->node_by_birth, record.row_birth);
	key.cgroup = wattr_lookup_find(&snapshot->cgroup_by_birth, record.cgroup_birth);
	key.is_other = record.flags & WATTR_SHARE_OTHER;
	if ((bytes - sizeof(record)) / sizeof(*calls) < record.nr_buckets ||
	    record.first_bucket + record.nr_buckets > WATTR_LATENCY_BUCKETS ||
	    key.node == WATTR_NOWHERE || (key.cgroup == WATTR_NOWHERE && record.cgroup_birth))
		return -EBADMSG;
	memcpy(calls, data + sizeof(record), record.nr_buckets * sizeof(*calls));
	share = wattr_parse_get_share(snapshot, &key);
	if (!share)
		return -ENOMEM;
	return wattr_histogram_add(&share->latency, (struct wattr_latency){
							    record.first_bucket,
							    record.nr_buckets,
							    calls,
						    });
}

int wattr_parse_slow_calls(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_slow_calls_record record;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	snapshot->figures[WATTR_FIGURE_SLOW_CALLS] = record.count;
	snapshot->figures[WATTR_FIGURE_SLOW_CALL_NS] = record.slow_call_ns;
	snapshot->last_slow_birth = record.last_birth;
	return 0;
}

static int read_command(struct wattr_snapshot *snapshot, const char *data, size_t bytes,
			struct wattr_work *work)
{
	struct wattr_row_record row = {};
	struct wattr_label label = {};
	struct wattr_node node = { *work };
	int err;

	if (bytes) {
		if (bytes < sizeof(label))
			return -EBADMSG;
		memcpy(&label, data, sizeof(label));
		if (bytes - sizeof(label) < (size_t)label.key_bytes + label.value_bytes)
			return -EBADMSG;
		data += sizeof(label) + label.key_bytes;
	}
	row.key_bytes = label.key_bytes;
	row.value_bytes = label.value_bytes;
	err = wattr_parse_command(snapshot, &node, &row, data);
	*work = node.work;
	return err;
}

/* Reads a party as a cause whose culprit is its work.  Returns its size, or a negative errno. */
static ssize_t read_party(struct wattr_snapshot *snapshot, const char *data, size_t bytes,
			  struct wattr_cause_info *info)
{
	struct wattr_call_party party;
	struct wattr_work work;
	char cgroup[PATH_MAX];
	size_t size;
	int err;

	if (bytes < sizeof(party))
		return -EBADMSG;
	memcpy(&party, data, sizeof(party));
	data += sizeof(party);
	size = sizeof(party) + party.label_bytes + WATTR_ALIGN(party.cgroup_bytes);
	if (bytes < size || party.cgroup_bytes >= sizeof(cgroup))
		return -EBADMSG;
	work = (struct wattr_work){ .tag = party.root, .uid = party.uid };
	if (party.is_command)
		err = read_command(snapshot, data, party.label_bytes, &work);
	else
		err = wattr_parse_path(snapshot, &work.tag, data, party.label_bytes);

	*(char *)mempcpy(cgroup, data + party.label_bytes, party.cgroup_bytes) = '\0';
	work.cgroup = cgroup;
	if (!err)
		err = wattr_snapshot_import_work(snapshot, &work);
	if (err)
		return err;
	*info = (struct wattr_cause_info){ .culprit = work, .ns = party.ns, .cause = party.cause };
	return (ssize_t)size;
}

/* The parts and the duration may come from two clocks, which can differ by a little. */
static void read_parts(struct wattr_slow_call *call, const struct wattr_call_end *end)
{
	uint64_t parts[] = { end->off_cpu.runqueue_ns, end->off_cpu.sleep_ns,
			     end->off_cpu.io_wait_ns, end->off_cpu.throttled_ns, end->paused_ns };
	uint64_t off_cpu_ns = 0, excess_ns, *largest = parts;

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
		off_cpu_ns = wattr_sum(off_cpu_ns, parts[i]);
		if (parts[i] > *largest)
			largest = &parts[i];
	}
	excess_ns = wattr_sub_or_zero(off_cpu_ns, end->duration_ns);
	if (end->flags & WATTR_CALL_NO_PARTS || off_cpu_ns == UINT64_MAX ||
	    excess_ns > end->duration_ns / 100) {
		call->flags = WATTR_CALL_NO_PARTS;
		call->nr_causes = 0;
		return;
	}
	*largest -= excess_ns;
	call->cpu_ns = wattr_sub_or_zero(end->duration_ns, off_cpu_ns);
	call->runqueue_ns = parts[0];
	call->io_wait_ns = parts[2];
	call->throttled_ns = parts[3];
	call->paused_ns = parts[4];
	call->blocked_ns = parts[1] + call->io_wait_ns + call->paused_ns;
}

int wattr_parse_slow_call(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_cause_info parties[1 + MAX_CAUSES];
	char id[WATTR_MAX_CALL_ID_BYTES + 1];
	struct wattr_slow_call_record record;
	struct wattr_slow_call call;
	size_t used = sizeof(record), count;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	if (!record.nr_parties || record.call.id_bytes >= sizeof(id))
		return -EBADMSG;
	for (count = 0; count < record.nr_parties && count <= MAX_CAUSES; count++) {
		ssize_t size = read_party(snapshot, data + used, bytes - used, &parties[count]);

		if (size < 0)
			return size;
		used += size;
	}
	*(char *)mempcpy(id, record.call.id, record.call.id_bytes) = '\0';
	call = (struct wattr_slow_call){ .work = parties[0].culprit,
					 .id = id,
					 .ended_at_ns = record.ended_at_ns,
					 .duration_ns = record.call.duration_ns,
					 .causes = parties + 1,
					 .nr_causes = count - 1 };
	read_parts(&call, &record.call);
	return wattr_snapshot_append_slow_call(snapshot, call, record.birth);
}
