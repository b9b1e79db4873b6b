// SPDX-License-Identifier: MIT
/* The records that WATTR_DUMP_ALL_WORK and WATTR_DUMP_CAUSES add to a dump. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "parse.h"

int wattr_parse_untagged(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_untagged_record record;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	snapshot->has_all_work = true;
	snapshot->figures[WATTR_FIGURE_COMMANDS_NS] = record.seen_ns;
	snapshot->figures[WATTR_FIGURE_HIDDEN_COMMANDS_NS] = record.hidden_ns;
	snapshot->figures[WATTR_FIGURE_COMMAND_EVICTIONS] = record.evictions;
	snapshot->figures[WATTR_FIGURE_COMMANDS] = record.commands;
	snapshot->figures[WATTR_FIGURE_MAX_COMMANDS] = record.max_commands;
	snapshot->figures[WATTR_FIGURE_CGROUPS] = record.cgroups;
	snapshot->figures[WATTR_FIGURE_CAUSES] = record.causes;
	return 0;
}

int wattr_parse_command(struct wattr_snapshot *snapshot, struct wattr_node *node,
			const struct wattr_row_record *record, const char *value)
{
	char name[WATTR_MAX_VALUE_BYTES + 1];

	node->work.flags = WATTR_ROW_UNTAGGED;
	node->work.tag = 0;
	/* The roots have no label. */
	if (!record->key_bytes)
		return 0;
	*(char *)mempcpy(name, value, MIN(record->value_bytes, WATTR_MAX_VALUE_BYTES)) = '\0';
	wattr_tag_hash(0, "command", name, &node->work.tag);
	return wattr_snapshot_add_name(snapshot, node->work.tag, 0, "command", name);
}

int wattr_parse_cgroup(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_cgroup_record record;
	struct wattr_cgroup *cgroup;
	int err;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	if (bytes - sizeof(record) < record.name_bytes || !record.birth)
		return -EBADMSG;
	err = wattr_lookup_add(&snapshot->cgroup_by_birth, record.birth, snapshot->cgroups.count);
	if (err)
		return err == -EEXIST ? -EBADMSG : err;
	cgroup = wattr_array_append(snapshot->cgroups);
	if (!cgroup)
		return -ENOMEM;
	*cgroup = (struct wattr_cgroup){ record.birth, record.parent_birth, data + sizeof(record),
					 record.name_bytes };
	return 0;
}

/* A cgroup whose path would not fit in PATH_MAX counts as its parent. */
static const char *join_path(struct wattr_snapshot *snapshot, const char *parent,
			     const struct wattr_cgroup *cgroup)
{
	char path[PATH_MAX], *end;

	if (strlen(parent) + 1 + cgroup->name_bytes >= sizeof(path))
		return wattr_cgroup_intern(snapshot, parent);
	end = stpcpy(path, parent);
	if (strcmp(parent, "/"))
		*end++ = '/';
	*(char *)mempcpy(end, cgroup->name, cgroup->name_bytes) = '\0';
	return wattr_cgroup_intern(snapshot, path);
}

/* Climbs to the first ancestor that has a path, and comes back.  @stack can hold every cgroup. */
static int resolve_path(struct wattr_snapshot *snapshot, size_t position, size_t *stack)
{
	struct wattr_cgroup *cgroups = snapshot->cgroups.at;
	const char *path = "/";
	size_t depth = 0;

	while (position != WATTR_NOWHERE && !cgroups[position].path) {
		if (depth == snapshot->cgroups.count)
			return -EBADMSG; /* a cycle */
		stack[depth++] = position;
		position = wattr_lookup_find(&snapshot->cgroup_by_birth,
					     cgroups[position].parent_birth);
	}
	if (position != WATTR_NOWHERE)
		path = cgroups[position].path;
	while (depth--) {
		path = join_path(snapshot, path, &cgroups[stack[depth]]);
		if (!path)
			return -ENOMEM;
		cgroups[stack[depth]].path = path;
	}
	return 0;
}

int wattr_parse_cgroup_paths(struct wattr_snapshot *snapshot)
{
	size_t *stack = calloc(snapshot->cgroups.count + 1, sizeof(*stack));
	int err = stack ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < snapshot->cgroups.count; i++)
		err = resolve_path(snapshot, i, stack);
	free(stack);
	return err;
}

/* One side of a cause.  Returns false if the dump does not have its row. */
static bool find_work(const struct wattr_snapshot *snapshot, uint64_t birth, uint64_t cgroup_birth,
		      bool is_below, struct wattr_work *work)
{
	size_t node = wattr_lookup_find(&snapshot->node_by_birth, birth);
	size_t cgroup = wattr_lookup_find(&snapshot->cgroup_by_birth, cgroup_birth);

	if (node == WATTR_NOWHERE)
		return false;
	*work = snapshot->nodes.at[node].work;
	if (cgroup != WATTR_NOWHERE)
		work->cgroup = snapshot->cgroups.at[cgroup].path;
	if (is_below)
		work->flags |= WATTR_ROW_OTHER;
	return true;
}

int wattr_parse_cause(struct wattr_snapshot *snapshot, const char *data, size_t bytes)
{
	struct wattr_cause_record record;
	struct wattr_cause_info info;
	int err;

	if (bytes < sizeof(record))
		return -EBADMSG;
	memcpy(&record, data, sizeof(record));
	info = (struct wattr_cause_info){ .ns = record.ns, .cause = record.cause };
	if (!find_work(snapshot, record.victim_birth, record.victim_cgroup_birth,
		       record.flags & WATTR_CAUSE_VICTIM_BELOW, &info.victim))
		return 0;
	if (wattr_cause_has_culprit(info.cause) &&
	    !find_work(snapshot, record.culprit_birth, record.culprit_cgroup_birth,
		       record.flags & WATTR_CAUSE_CULPRIT_BELOW, &info.culprit))
		info.cause = wattr_cause_is_wait(info.cause) ? info.cause | WATTR_WAIT_UNKNOWN :
							       WATTR_WOKEN_UNKNOWN;

	err = wattr_lookup_add(&snapshot->cause_by_birth, record.birth, snapshot->causes.count);
	if (err)
		return err == -EEXIST ? -EBADMSG : err;
	return wattr_snapshot_append_cause(snapshot, info, record.birth);
}
