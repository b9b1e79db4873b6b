// SPDX-License-Identifier: MIT
/* The labels that follow from a cgroup's path, and from the container's names after it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "private.h"

#define CONTAINER_ID_BYTES 64
#define SHORT_ID_BYTES 12

const char *const wattr_cgroup_keys[] = { "namespace", "pod",	    "container_name",
					  "unit",      "container", "cgroup" };

/* A part of a longer string.  It is absent if it has no bytes. */
struct text {
	const char *at;
	size_t bytes;
};

static struct text whole_text(const char *string)
{
	return (struct text){ string, string ? strlen(string) : 0 };
}

static bool ends_with(struct text text, const char *end)
{
	size_t bytes = strlen(end);

	return text.bytes >= bytes && !memcmp(text.at + text.bytes - bytes, end, bytes);
}

static bool starts_with(struct text text, const char *start)
{
	return text.bytes >= strlen(start) && !memcmp(text.at, start, strlen(start));
}

static bool equals(struct text text, const char *string)
{
	return text.bytes == strlen(string) && starts_with(text, string);
}

/* Takes the next name off the front of @path.  A newline ends the path. */
static struct text next_name(const char **path)
{
	struct text name = { *path + strspn(*path, "/") };

	name.bytes = strcspn(name.at, "/\n");
	*path = name.at + name.bytes;
	return name;
}

static bool is_unit_with_processes(struct text name)
{
	return ends_with(name, ".service") || ends_with(name, ".scope") ||
	       ends_with(name, ".socket") || ends_with(name, ".mount") || ends_with(name, ".swap");
}

/*
 * As for systemd, the unit is the first name below the slices; what is further down is
 * the unit's own business.  Failing that it is the last slice, which is where the time
 * of an evicted unit goes.
 */
static struct text find_unit(const char *path)
{
	struct text unit = {}, name = next_name(&path);

	for (; ends_with(name, ".slice"); name = next_name(&path))
		unit = name;
	if (is_unit_with_processes(name))
		unit = name;
	/* systemd puts an underscore before a name that could clash with the kernel's files. */
	if (unit.bytes && *unit.at == '_')
		unit = (struct text){ unit.at + 1, unit.bytes - 1 };
	return unit;
}

/* The short id in ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. */
static struct text find_id(struct text name)
{
	struct text prefix = name;
	const char *id;

	if (ends_with(name, ".scope"))
		prefix.bytes -= strlen(".scope");
	if (prefix.bytes < CONTAINER_ID_BYTES)
		return (struct text){};
	prefix.bytes -= CONTAINER_ID_BYTES;
	id = prefix.at + prefix.bytes;
	/* conmon watches a container from the outside. */
	if (strspn(id, "0123456789abcdef") != CONTAINER_ID_BYTES || ends_with(prefix, "conmon-"))
		return (struct text){};
	if (prefix.bytes && !ends_with(prefix, "-") && !ends_with(prefix, ":"))
		return (struct text){};
	return (struct text){ id, SHORT_ID_BYTES };
}

/* LXC has no ids.  Its cgroup is lxc.payload.NAME; or lxc/NAME, as under Proxmox. */
static struct text find_lxc_name(struct text parent, struct text name)
{
	const size_t skipped = strlen("lxc.payload.");

	if (starts_with(name, "lxc.payload."))
		return (struct text){ name.at + skipped, name.bytes - skipped };
	if (equals(parent, "lxc") || equals(parent, "lxc.payload"))
		return name;
	return (struct text){};
}

/* The outermost container counts, since it can name the cgroups below it as it likes. */
static struct text find_container(const char *path, bool *is_lxc)
{
	struct text parent = {}, name = next_name(&path);

	for (; name.bytes; parent = name, name = next_name(&path)) {
		struct text found = find_lxc_name(parent, name);

		*is_lxc = found.bytes;
		/* Podman calls a pod's cgroup by its bare id, and a container's libpod-ID. */
		if (equals(parent, "libpod_parent") && name.bytes == CONTAINER_ID_BYTES)
			continue;
		if (!found.bytes)
			found = find_id(name);
		if (found.bytes)
			return found;
	}
	return (struct text){};
}

/* The lines after the path are in the order of enum wattr_cgroup_key. */
static struct text find_name(const char *cgroup, int key)
{
	struct text container;
	bool is_lxc = false;

	if (key == WATTR_CGROUP_CONTAINER_NAME) {
		container = find_container(cgroup, &is_lxc);
		if (is_lxc)
			return container;
	}
	for (int line = 0; line <= key; line++) {
		cgroup = strchr(cgroup, '\n');
		if (!cgroup++)
			return (struct text){};
	}
	return (struct text){ cgroup, strcspn(cgroup, "\n") };
}

/* A long path keeps its two ends, around a hash of the whole that is the same on every host. */
static struct text shorten_path(const char *path, char buffer[WATTR_MAX_VALUE_BYTES + 1])
{
	const int end_bytes = 116;
	size_t bytes = strcspn(path, "\n");
	wattr_tag_t hash = 0;

	if (bytes <= WATTR_MAX_VALUE_BYTES)
		return (struct text){ path, bytes };
	for (size_t done = 0; done < bytes; done += WATTR_MAX_VALUE_BYTES) {
		snprintf(buffer, WATTR_MAX_VALUE_BYTES + 1, "%.*s", (int)(bytes - done),
			 path + done);
		wattr_tag_hash(hash, "cgroup", buffer, &hash);
	}
	snprintf(buffer, WATTR_MAX_VALUE_BYTES + 1, "%.*s...%016" PRIx64 "...%.*s", end_bytes, path,
		 hash, end_bytes, path + bytes - end_bytes);
	return whole_text(buffer);
}

static struct text find_value(const char *cgroup, int key, char buffer[WATTR_MAX_VALUE_BYTES + 1])
{
	struct text value;
	bool is_lxc;

	if (key == WATTR_CGROUP_UNIT)
		value = find_unit(cgroup);
	else if (key == WATTR_CGROUP_CONTAINER)
		value = find_container(cgroup, &is_lxc);
	else if (key == WATTR_CGROUP_PATH)
		value = shorten_path(cgroup, buffer);
	else
		value = find_name(cgroup, key);
	return value.bytes > WATTR_MAX_VALUE_BYTES ? (struct text){} : value;
}

static const struct wattr_cgroup_labels *labels_of(const char *cgroup)
{
	return (const void *)(cgroup - offsetof(struct wattr_cgroup_labels, path));
}

static const char *find_labels(const struct wattr_snapshot *snapshot, uint64_t digest)
{
	size_t position = wattr_lookup_find(&snapshot->cgroup_labels_by_digest, digest);

	return position == WATTR_NOWHERE ? NULL : snapshot->cgroup_labels.at[position]->path;
}

static const char *new_labels(struct wattr_snapshot *snapshot, uint64_t digest, const char *path,
			      const struct text values[WATTR_NR_CGROUP_KEYS])
{
	size_t bytes = sizeof(struct wattr_cgroup_labels) + strlen(path) + 1;
	size_t position = snapshot->cgroup_labels.count;
	struct wattr_cgroup_labels *labels;
	char *end;

	for (int key = 0; key < WATTR_NR_CGROUP_KEYS; key++)
		bytes += values[key].bytes + 1;
	labels = wattr_snapshot_alloc(snapshot, bytes);
	if (!labels || !wattr_array_reserve(snapshot->cgroup_labels, position + 1) ||
	    wattr_lookup_add(&snapshot->cgroup_labels_by_digest, digest, position))
		return NULL;
	snapshot->cgroup_labels.at[snapshot->cgroup_labels.count++] = labels;

	*labels = (struct wattr_cgroup_labels){ digest };
	end = stpcpy(labels->path, path);
	for (int key = 0; key < WATTR_NR_CGROUP_KEYS; key++) {
		if (!values[key].bytes)
			continue;
		labels->values[key] = ++end;
		end = mempcpy(end, values[key].at, values[key].bytes);
		*end = '\0';
	}
	return labels->path;
}

const char *wattr_cgroup_intern(struct wattr_snapshot *snapshot, const char *path)
{
	uint64_t digest = wattr_lookup_digest(path, strlen(path));
	const char *found = find_labels(snapshot, digest);
	struct text values[WATTR_NR_CGROUP_KEYS];
	char buffer[WATTR_MAX_VALUE_BYTES + 1];

	if (found)
		return found;
	for (int key = 0; key < WATTR_NR_CGROUP_KEYS; key++)
		values[key] = find_value(path, key, buffer);
	return new_labels(snapshot, digest, path, values);
}

const char *wattr_cgroup_copy(struct wattr_snapshot *snapshot, const char *cgroup)
{
	const struct wattr_cgroup_labels *labels = labels_of(cgroup);
	const char *found = find_labels(snapshot, labels->digest);
	struct text values[WATTR_NR_CGROUP_KEYS];

	if (found)
		return found;
	for (int key = 0; key < WATTR_NR_CGROUP_KEYS; key++)
		values[key] = whole_text(labels->values[key]);
	return new_labels(snapshot, labels->digest, labels->path, values);
}

const char *wattr_cgroup_narrow(struct wattr_snapshot *snapshot, const char *cgroup,
				unsigned int keys)
{
	struct text values[WATTR_NR_CGROUP_KEYS] = {};
	uint64_t digests[WATTR_NR_CGROUP_KEYS] = {}, digest;
	const char *found;

	for (int key = 0; key < WATTR_NR_CGROUP_KEYS; key++) {
		if (keys & 1 << key)
			values[key] = whole_text(labels_of(cgroup)->values[key]);
		if (values[key].bytes)
			digests[key] = wattr_lookup_digest(values[key].at, values[key].bytes);
	}
	digest = wattr_lookup_digest(digests, sizeof(digests));
	found = find_labels(snapshot, digest);
	return found ? found : new_labels(snapshot, digest, "", values);
}

bool wattr_cgroup_has_labels(const char *cgroup)
{
	for (int key = 0; key < WATTR_NR_CGROUP_KEYS; key++)
		if (labels_of(cgroup)->values[key])
			return true;
	return false;
}

int wattr_cgroup_key(const char *key)
{
	for (int i = 0; i < WATTR_NR_CGROUP_KEYS; i++)
		if (!strcmp(key, wattr_cgroup_keys[i]))
			return i;
	return -1;
}

const char *wattr_cgroup_label(const char *path, const char *key,
			       char buffer[WATTR_MAX_VALUE_BYTES + 1])
{
	int index = path ? wattr_cgroup_key(key) : -1;
	struct text value = {};

	if (index >= 0)
		value = find_value(path, index, buffer);
	if (!value.bytes)
		return NULL;
	memmove(buffer, value.at, value.bytes);
	buffer[value.bytes] = '\0';
	return buffer;
}

const char *wattr_snapshot_work_label(const struct wattr_snapshot *snapshot,
				      const struct wattr_work *work, const char *key)
{
	const char *value = wattr_snapshot_label(snapshot, work->tag, key);
	int index;

	if (value || !work->cgroup)
		return value;
	index = wattr_cgroup_key(key);
	return index < 0 ? NULL : labels_of(work->cgroup)->values[index];
}

/* Replaces *@cgroup, which may be NULL, by the same with its container's names. */
static int add_names(struct wattr_snapshot *snapshot, const char **cgroup,
		     wattr_container_fn *names_of, void *context)
{
	const char *const *values = *cgroup ? labels_of(*cgroup)->values : NULL;
	const char *names, *named;
	char *text;

	if (!values || !values[WATTR_CGROUP_CONTAINER] || strchr(*cgroup, '\n'))
		return 0;
	names = names_of(context, *cgroup, values[WATTR_CGROUP_CONTAINER]);
	if (!names)
		return 0;
	if (asprintf(&text, "%s\n%s", *cgroup, names) < 0)
		return -ENOMEM;
	named = wattr_cgroup_intern(snapshot, text);
	free(text);
	if (!named)
		return -ENOMEM;
	*cgroup = named;
	return 0;
}

/* @renamed has a cgroup's position in the dump, by the address that its path had. */
static void rename_work(const struct wattr_snapshot *snapshot, const struct wattr_lookup *renamed,
			struct wattr_work *work)
{
	size_t position = wattr_lookup_find(renamed, (uintptr_t)work->cgroup);

	if (position != WATTR_NOWHERE)
		work->cgroup = snapshot->cgroups.at[position].path;
}

/* A slow call carries its own cgroups, which the dump may no longer list. */
static int name_slow_call(struct wattr_snapshot *snapshot, struct wattr_slow_call *call,
			  wattr_container_fn *names_of, void *context)
{
	struct wattr_cause_info *causes = (struct wattr_cause_info *)call->causes;
	int err = add_names(snapshot, &call->work.cgroup, names_of, context);

	for (size_t i = 0; !err && i < call->nr_causes; i++) {
		causes[i].victim = call->work;
		err = add_names(snapshot, &causes[i].culprit.cgroup, names_of, context);
	}
	return err;
}

int wattr_snapshot_name_containers(struct wattr_snapshot *snapshot, wattr_container_fn *names_of,
				   void *context)
{
	struct wattr_lookup renamed = {};
	int err;

	if (!snapshot->from_module)
		return -EINVAL;
	err = wattr_lookup_reserve(&renamed, snapshot->cgroups.count);
	for (size_t i = 0; !err && i < snapshot->cgroups.count; i++) {
		const char *path = snapshot->cgroups.at[i].path;

		err = add_names(snapshot, &snapshot->cgroups.at[i].path, names_of, context);
		if (path != snapshot->cgroups.at[i].path)
			wattr_lookup_add(&renamed, (uintptr_t)path, i);
	}
	for (size_t i = 0; renamed.count && i < snapshot->rows.count; i++)
		rename_work(snapshot, &renamed, &snapshot->rows.at[i].work);
	for (size_t i = 0; renamed.count && i < snapshot->causes.count; i++) {
		rename_work(snapshot, &renamed, &snapshot->causes.at[i].info.victim);
		rename_work(snapshot, &renamed, &snapshot->causes.at[i].info.culprit);
	}
	for (size_t i = 0; !err && i < snapshot->slow_calls.count; i++)
		err = name_slow_call(snapshot, &snapshot->slow_calls.at[i].call, names_of, context);
	if (renamed.count) {
		wattr_lookup_clear(&snapshot->row_by_identity);
		wattr_lookup_clear(&snapshot->cause_by_identity);
	}
	wattr_lookup_clear(&renamed);
	return err;
}
