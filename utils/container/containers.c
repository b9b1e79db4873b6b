// SPDX-License-Identifier: GPL-2.0-or-later
#include "containers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "duration.h"
#include "file.h"
#include "number.h"
#include "runtimes.h"
#include "timestamp.h"

/* The module remembers about 1,000 cgroups that were removed, and each may need its names. */
#define GONE_KEPT 2048
/* So that a user's own runtime cannot fill the memory. */
#define MAX_CONTAINERS_OF_USERS 30000
#define MAX_LIST_BYTES (64 << 20)
#define RESCAN_NS (5 * NS_PER_SECOND)

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

static uint64_t key_of(const char *id, uid_t owner)
{
	return wattr_lookup_digest(id, strnlen(id, CONTAINER_ID_BYTES)) + owner;
}

static struct container *find_entry(const struct containers *containers, const char *id,
				    uid_t owner)
{
	size_t position = wattr_lookup_find(&containers->by_id, key_of(id, owner));

	return position == WATTR_NOWHERE ? NULL : &containers->at[position];
}

static struct container *add_entry(struct containers *containers, const char *id, uid_t owner)
{
	struct container *entry = find_entry(containers, id, owner);

	if (entry)
		return entry;
	if (wattr_lookup_add(&containers->by_id, key_of(id, owner), containers->count))
		xcheck(NULL);
	entry = XAPPEND(containers->at, containers->count);
	*entry = (struct container){ .owner = owner, .scan = containers->scan };
	snprintf(entry->id, sizeof(entry->id), "%s", id);
	return entry;
}

/* No runtime allows other names, so one that differs is from a damaged or forged file. */
static const char *name_or_empty(const char *name)
{
	if (!name || name[strspn(name, NAME_CHARACTERS)] || strlen(name) > WATTR_MAX_VALUE_BYTES)
		return "";
	return name;
}

static void remember(void *context, const struct found_container *found)
{
	struct containers *containers = context;
	struct container *entry;

	if (!found->id || strspn(found->id, "0123456789abcdef") < CONTAINER_ID_BYTES ||
	    !*name_or_empty(found->name))
		return;
	if (found->owner && containers->count >= MAX_CONTAINERS_OF_USERS)
		return;
	entry = add_entry(containers, found->id, found->owner);
	/* A runtime removes a container's files one by one, so the pod's name may go first. */
	if (entry->names && !*name_or_empty(found->pod) && !strstr(entry->names, "\n\n") &&
	    entry->scan != containers->scan) {
		entry->scan = containers->scan;
		return;
	}
	free(entry->names);
	entry->names = xasprintf("%s\n%s\n%s", name_or_empty(found->name_space),
				 name_or_empty(found->pod), found->name);
	entry->scan = containers->scan;
}

static void pass_on_directory(void *context, const char *directory)
{
	const struct containers *containers = context;

	if (containers->watch)
		containers->watch(containers->context, directory);
}

/* A line is OWNER/ID/NAMESPACE/POD/NAME. */
static void read_list(struct containers *containers, const char *root)
{
	char *path = xasprintf("%s" CONTAINERS_PATH, root);
	char *text = file_read(path, MAX_LIST_BYTES, NULL), *rest = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		struct found_container found;
		uint64_t owner;

		if (number_parse_u64(strsep(&line, "/"), &owner))
			continue;
		found.owner = owner;
		found.id = strsep(&line, "/");
		found.name_space = strsep(&line, "/");
		found.pod = strsep(&line, "/");
		found.name = line;
		remember(containers, &found);
	}
	free(text);
	free(path);
}

char *containers_format(const struct containers *containers)
{
	char *text;
	size_t size;
	FILE *out = xcheck(open_memstream(&text, &size));

	for (size_t i = 0; i < containers->count; i++) {
		const struct container *entry = &containers->at[i];

		if (!entry->names)
			continue;
		fprintf(out, "%u/%s/", entry->owner, entry->id);
		for (const char *at = entry->names; *at; at++)
			putc(*at == '\n' ? '/' : *at, out);
		putc('\n', out);
	}
	xclose_memstream(out);
	return text;
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct container *a = left, *b = right;

	return (a->scan < b->scan) - (a->scan > b->scan);
}

static void forget_oldest(struct containers *containers, uint64_t first_scan)
{
	size_t present = 0;

	for (size_t i = 0; i < containers->count; i++)
		present += containers->at[i].scan >= first_scan;
	if (containers->count <= present + 2 * GONE_KEPT)
		return;
	qsort(containers->at, containers->count, sizeof(*containers->at), compare_latest_first);
	while (containers->count > present + GONE_KEPT)
		free(containers->at[--containers->count].names);
	wattr_lookup_clear(&containers->by_id);
	for (size_t i = 0; i < containers->count; i++) {
		const struct container *entry = &containers->at[i];

		if (wattr_lookup_add(&containers->by_id, key_of(entry->id, entry->owner), i))
			xcheck(NULL);
	}
}

void containers_scan(struct containers *containers)
{
	struct runtime_scan scan = { containers->root ?: "", remember, pass_on_directory,
				     containers };
	uint64_t first_scan = containers->scan + 1;

	/* Whoever watches the runtimes writes the list, and needs it only after a restart. */
	if (!containers->watch || !containers->scan) {
		containers->scan++;
		read_list(containers, scan.root);
	}
	containers->scan++;
	runtimes_scan(&scan);
	forget_oldest(containers, first_scan);
	containers->scanned_ns = timestamp_now(CLOCK_MONOTONIC);
}

/*
 * A user can name the cgroups below user@UID.service at will, and write any id into their own
 * runtime's files.  So those two count only for each other.  A user inside the container is no owner.
 */
static uid_t owner_of_cgroup(const char *path, const char *id)
{
	const char *manager = strstr(path, "/user@");

	if (!manager || memmem(path, manager - path, id, strlen(id)))
		return 0;
	return strtoul(manager + strlen("/user@"), NULL, 10);
}

const char *containers_find(void *context, const char *path, const char *id)
{
	struct containers *containers = context;
	uid_t owner = owner_of_cgroup(path, id);
	const struct container *entry = find_entry(containers, id, owner);
	int64_t age_ns = timestamp_now(CLOCK_MONOTONIC) - containers->scanned_ns;

	/* LXC has a name where the others have an id, and that name is all there is. */
	if (strlen(id) != CONTAINER_ID_BYTES)
		return NULL;
	if (!containers->scan || age_ns > RESCAN_NS || (!entry && !containers->is_fresh)) {
		containers_scan(containers);
		containers->is_fresh = true;
	}
	return add_entry(containers, id, owner)->names;
}

void containers_name(struct containers *containers, struct wattr_snapshot *snapshot)
{
	containers->is_fresh = false;
	if (wattr_snapshot_name_containers(snapshot, containers_find, containers) == -ENOMEM)
		xcheck(NULL);
}

void containers_free(struct containers *containers)
{
	for (size_t i = 0; i < containers->count; i++)
		free(containers->at[i].names);
	free(containers->at);
	wattr_lookup_clear(&containers->by_id);
}
