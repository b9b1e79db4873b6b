// SPDX-License-Identifier: GPL-2.0-or-later
/* A sample has only numbers.  The row with the same numbers has the labels, as for any command. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "alloc.h"
#include "profile.h"

#define ROOT_CGROUP 1
/* The kernel's FILEID_KERNFS: a handle that holds a cgroup's id. */
#define CGROUP_HANDLE 0xfe

static bool has_cgroup_keys(const struct view *view)
{
	bool has_any = false;

	for (size_t i = 0; i < view->nr_by; i++)
		has_any |= view_is_cgroup_key(view->by[i]);
	for (size_t i = 0; i < view->nr_where; i++)
		has_any |= view_is_cgroup_key(view->where[i].key);
	return has_any;
}

static int open_cgroups(void)
{
	static const char *const mounts[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct statfs status;

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
		if (!statfs(mounts[i], &status) && status.f_type == CGROUP2_SUPER_MAGIC)
			return open(mounts[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	die("units and containers need cgroup v2, mounted at /sys/fs/cgroup");
}

void works_init(struct works *works, const struct view *view)
{
	*works = (struct works){ view_query(view), view->nr_by, -1 };
	if (has_cgroup_keys(view))
		works->cgroups_fd = open_cgroups();
}

/* Returns its length, or 0. */
static size_t path_of_fd(int fd, char path[PATH_MAX])
{
	char *link = xasprintf("/proc/self/fd/%d", fd);
	ssize_t length = readlink(link, path, PATH_MAX - 1);

	free(link);
	length = length < 0 ? 0 : length;
	path[length] = '\0';
	return length;
}

/* As a row has it.  NULL if the cgroup is gone. */
static const char *cgroup_path(const struct works *works, uint64_t id, char buffer[PATH_MAX])
{
	struct file_handle *handle = xcalloc(1, sizeof(*handle) + sizeof(id));
	size_t mount_length = path_of_fd(works->cgroups_fd, buffer), length;
	int fd;

	handle->handle_bytes = sizeof(id);
	handle->handle_type = CGROUP_HANDLE;
	memcpy(handle->f_handle, &id, sizeof(id));
	fd = open_by_handle_at(works->cgroups_fd, handle, O_PATH | O_CLOEXEC);
	free(handle);
	if (fd < 0)
		return NULL;
	length = path_of_fd(fd, buffer);
	close(fd);
	return length > mount_length ? buffer + mount_length : "/";
}

/* A container's names may follow the path of its cgroup, after a newline. */
static uint64_t key_of_row(const struct works *works, const struct wattr_work *row)
{
	uint64_t key[] = { row->tag, row->uid, row->flags, 0 };

	if (works->cgroups_fd >= 0 && row->cgroup && *row->cgroup)
		key[3] = wattr_lookup_digest(row->cgroup, strcspn(row->cgroup, "\n"));
	return wattr_lookup_digest(key, sizeof(key));
}

uint64_t works_group(const struct works *works, const struct wattr_snapshot *snapshot,
		     const struct wattr_row *row)
{
	if (!works->is_grouped)
		return 0;
	return wattr_query_group(works->query, wattr_row_work(row), NULL, snapshot);
}

static void look_up(const struct works *works, struct work *work, uint64_t row_key)
{
	const struct wattr_row *row =
		wattr_snapshot_row(works->snapshot, wattr_lookup_find(&works->rows, row_key));

	if (work->state != WORK_UNKNOWN || !row)
		return;
	work->state = WORK_LEFT_OUT;
	if (wattr_query_selects(works->query, wattr_row_work(row), NULL, works->snapshot))
		work->state = WORK_SELECTED;
	work->group = works_group(works, works->snapshot, row);
}

void works_learn(struct works *works, const struct wattr_snapshot *snapshot)
{
	size_t count = wattr_snapshot_row_count(snapshot);

	works->snapshot = snapshot;
	works->has_new_unknown = false;
	wattr_lookup_clear(&works->rows);
	if (wattr_lookup_reserve(&works->rows, count))
		xcheck(NULL);
	/* Rows with the same key are in the same group, so the first will do. */
	for (size_t i = 0; i < count; i++)
		wattr_lookup_add(&works->rows,
				 key_of_row(works, wattr_row_work(wattr_snapshot_row(snapshot, i))),
				 i);
	for (size_t i = 0; i < works->works.count; i++) {
		struct work *work = works->works.objects[i];

		look_up(works, work, work->row_key);
		look_up(works, work, work->key_without_cgroup);
	}
}

static wattr_tag_t tag_of_command(const struct traced_work *traced)
{
	char name[COMMAND_BYTES];
	wattr_tag_t tag = 0;

	memcpy(name, traced->command, sizeof(name));
	/* Kernel threads lose their suffix, as in "kworker/0:1". */
	if (!traced->uid && traced->cgroup == ROOT_CGROUP && *name != '/')
		name[strcspn(name, "/")] = '\0';
	wattr_tag_hash(0, "command", name, &tag);
	return tag;
}

const struct work *works_find(struct works *works, const struct traced_work *traced)
{
	struct wattr_work row = { .tag = traced->tag ?: tag_of_command(traced),
				  .uid = traced->uid,
				  .flags = traced->tag ? 0 : WATTR_ROW_UNTAGGED };
	uint64_t key[] = { key_of_row(works, &row), traced->cgroup };
	bool is_new;
	struct work *work = table_get(&works->works, key, sizeof(key), sizeof(*work), &is_new);
	char path[PATH_MAX];

	if (!is_new)
		return work;
	if (works->cgroups_fd >= 0)
		row.cgroup = cgroup_path(works, traced->cgroup, path);
	work->key_without_cgroup = key[0];
	work->row_key = key_of_row(works, &row);
	look_up(works, work, work->row_key);
	works->has_new_unknown |= work->state == WORK_UNKNOWN;
	return work;
}

void works_free(struct works *works)
{
	if (works->cgroups_fd >= 0)
		close(works->cgroups_fd);
	table_clear(&works->works, NULL);
	wattr_lookup_clear(&works->rows);
	wattr_query_free(works->query);
}
