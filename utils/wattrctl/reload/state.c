// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Taking the state from the old module, and keeping it under /run.  A later wattrctl may have to
 * read it, so the files are a line of text, and what the kernel itself gave.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "alloc.h"
#include "duration.h"
#include "file.h"
#include "module.h"
#include "reload.h"
#include "tasks.h"
#include "timestamp.h"

#define DUMP_PATH RELOAD_DIRECTORY "/dump"
#define ACL_PATH RELOAD_DIRECTORY "/acl"
#define ACL_NAME "system.posix_acl_access"
#define MAX_ACL_BYTES 65536
#define MAX_SETTINGS_BYTES 65536
#define MAX_DUMP_BYTES (4ULL << 30)
#define DUMP_FLAGS (WATTR_DUMP_ROWS | WATTR_DUMP_BUDGETS | WATTR_DUMP_TEXTS)

int node_read(struct node *node, const char *path)
{
	struct stat status;
	ssize_t bytes;

	if (stat(path, &status))
		return -errno;
	*node = (struct node){ minor(status.st_rdev), status.st_uid, status.st_gid,
			       status.st_mode & ALLPERMS, xcalloc(MAX_ACL_BYTES, 1) };
	bytes = getxattr(path, ACL_NAME, node->acl, MAX_ACL_BYTES);
	node->acl_bytes = bytes > 0 ? bytes : 0;
	return 0;
}

/* With an ACL, the mode's group bits are only its mask, so they must not be set without it. */
int node_apply(const struct node *node, const char *path)
{
	if (chown(path, node->uid, node->gid))
		return -errno;
	if (node->acl_bytes)
		return setxattr(path, ACL_NAME, node->acl, node->acl_bytes, 0) ? -errno : 0;
	return chmod(path, node->mode) ? -errno : 0;
}

bool state_lock(bool waits)
{
	struct stat status;
	int fd;

	if (mkdir(RELOAD_DIRECTORY, 0700) && errno != EEXIST)
		die("cannot make " RELOAD_DIRECTORY ": %m");
	fd = open(RELOAD_DIRECTORY, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status))
		die("cannot open " RELOAD_DIRECTORY ": %m");
	if (status.st_uid || status.st_mode & 077)
		die(RELOAD_DIRECTORY " is open to other users than root; remove it");
	if (!flock(fd, LOCK_EX | (waits ? 0 : LOCK_NB)))
		return true;
	if (errno != EWOULDBLOCK)
		die("cannot lock " RELOAD_DIRECTORY ": %m");
	close(fd);
	return false;
}

static char *read_parameters(void)
{
	glob_t paths = {};
	char *text;
	size_t size;
	FILE *out = xcheck(open_memstream(&text, &size));

	glob(MODULE_DIRECTORY "/parameters/*", 0, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		char *value = file_read_line(paths.gl_pathv[i]);

		if (value)
			fprintf(out, "%s=%s ", strrchr(paths.gl_pathv[i], '/') + 1, value);
		free(value);
	}
	globfree(&paths);
	xclose_memstream(out);
	return text;
}

/* Each record's own sizes are checked where it is used. */
static bool is_whole_dump(const char *dump, size_t bytes)
{
	const struct wattr_record *record = (const void *)dump;

	if (bytes < sizeof(struct wattr_host_record) || record->type != WATTR_RECORD_HOST)
		return false;
	for (size_t at = 0; at < bytes; at += record->bytes) {
		record = (const void *)(dump + at);
		if (bytes - at < sizeof(*record) || record->bytes < sizeof(*record) ||
		    record->bytes % 8 || record->bytes > bytes - at)
			return false;
	}
	return true;
}

const struct wattr_record *state_next(const struct state *state, const struct wattr_record *record)
{
	const char *next = record ? (const char *)record + record->bytes : state->dump;

	return next < state->dump + state->dump_bytes ? (const void *)next : NULL;
}

int state_read_dump(struct state *state, int fd)
{
	size_t bytes;
	char *dump = file_read_all(fd, MAX_DUMP_BYTES, &bytes);

	if (!dump)
		return -errno;
	if (!is_whole_dump(dump, bytes)) {
		free(dump);
		return -ENODATA;
	}
	free(state->dump);
	state->dump = dump;
	state->dump_bytes = bytes;
	return 0;
}

/* Returns a descriptor or a negative errno. */
static int open_dump(unsigned int flags)
{
	int device = open(WATTR_DEVICE_PATH, O_RDONLY | O_CLOEXEC), fd;

	if (device < 0)
		die("%s", module_explain(errno == ENODEV ? -ENOENT : -errno));
	fd = ioctl(device, WATTR_IOC_DUMP, &(struct wattr_dump){ .flags = flags });
	if (fd < 0)
		fd = -errno;
	close(device);
	return fd;
}

static void take_dump(struct state *state, unsigned int flags)
{
	int fd = open_dump(flags), err = fd < 0 ? fd : state_read_dump(state, fd);

	if (err)
		die("cannot read the module's state: %s", module_explain(err));
}

static void put_record(FILE *out, uint32_t type, const void *body, size_t bytes)
{
	struct wattr_record header = { type, sizeof(header) + bytes };

	fwrite(&header, sizeof(header), 1, out);
	fwrite(body, bytes, 1, out);
}

static void put_old_thread(FILE *out, const struct wattr_thread_record *thread)
{
	struct wattr_saved_thread saved = {
		.task.start_ticks = tasks_start_ticks(thread->tid),
		.base = thread->tag,
		.uid = thread->uid,
		.local_tid = thread->tid,
	};

	if (thread->flags & WATTR_THREAD_BASE)
		put_record(out, WATTR_RECORD_SAVED_THREAD, &saved, sizeof(saved));
}

static void put_old_debt(FILE *out, const struct wattr_budget_record *budget)
{
	struct wattr_saved_debt saved = { budget->tag };

	for (int i = 0; i < WATTR_NR_RESOURCES; i++)
		if (budget->debt[i] && budget->rate[i])
			saved.owed_ns[i] = (uint64_t)((double)(budget->debt[i] + budget->burst[i]) /
						      (double)budget->rate[i] * NS_PER_SECOND);
	put_record(out, WATTR_RECORD_SAVED_DEBT, &saved, sizeof(saved));
}

/* A module of 0.2.0 saves no state, but its dump shows base tags and debts. */
static void complete_old_dump(struct state *state)
{
	char *dump;
	size_t bytes;
	FILE *out = xcheck(open_memstream(&dump, &bytes));

	state_for_each(record, state) {
		fwrite(record, record->bytes, 1, out);
		if (record->type == WATTR_RECORD_THREAD)
			put_old_thread(out, (const void *)record);
		if (record->type == WATTR_RECORD_BUDGET ||
		    record->type == WATTR_RECORD_LABEL_BUDGET)
			put_old_debt(out, (const void *)record);
	}
	xclose_memstream(out);
	free(state->dump);
	state->dump = dump;
	state->dump_bytes = bytes;
}

int state_take(struct state *state)
{
	int last = open_dump(DUMP_FLAGS | WATTR_DUMP_STATE | WATTR_DUMP_AT_UNLOAD);
	int err = node_read(&state->node, WATTR_DEVICE_PATH);

	if (err || (last < 0 && last != -EINVAL))
		die("cannot read the module's state: %s", module_explain(err ?: last));
	state->parameters = read_parameters();
	state->saved_at_ticks =
		timestamp_now(CLOCK_BOOTTIME) / (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	take_dump(state, DUMP_FLAGS | (last < 0 ? WATTR_DUMP_THREADS : WATTR_DUMP_STATE));
	if (last >= 0)
		return last;
	complete_old_dump(state);
	return -1;
}

static uint64_t load_id_of(const struct state *state)
{
	const struct wattr_host_record *host = (const void *)state_next(state, NULL);

	return host ? host->load_id : 0;
}

bool state_is_of_loaded_module(const struct state *state)
{
	struct state now = {};
	bool is_same;

	take_dump(&now, 0);
	is_same = load_id_of(&now) == load_id_of(state);
	state_free(&now);
	return is_same;
}

/* The settings come last, and say that there is a state. */
int state_save(const struct state *state)
{
	const struct node *node = &state->node;
	char *line = xasprintf("%" PRIu64 " %u %u %u %o %s\n", state->saved_at_ticks, node->minor,
			       node->uid, node->gid, node->mode, state->parameters);
	int err = file_replace(DUMP_PATH, state->dump, state->dump_bytes, 0600, FILE_VOLATILE);

	if (!err)
		err = file_replace(ACL_PATH, node->acl, node->acl_bytes, 0600, FILE_VOLATILE);
	if (!err)
		err = file_replace(RELOAD_SETTINGS_PATH, line, strlen(line), 0600, FILE_VOLATILE);
	free(line);
	return err;
}

bool state_load(struct state *state)
{
	char *line = file_read(RELOAD_SETTINGS_PATH, MAX_SETTINGS_BYTES, NULL);
	struct node *node = &state->node;
	int length = 0;

	if (!line && errno == ENOENT)
		return false;
	node->acl = file_read(ACL_PATH, MAX_ACL_BYTES, &node->acl_bytes);
	if (!line || !node->acl || state_read_dump(state, open(DUMP_PATH, O_RDONLY | O_CLOEXEC)) ||
	    sscanf(line, "%" SCNu64 " %u %u %u %o %n", &state->saved_at_ticks, &node->minor,
		   &node->uid, &node->gid, &node->mode, &length) != 5)
		die("the state of an earlier reload is damaged; "
		    "to go on without it, remove " RELOAD_DIRECTORY);
	state->parameters = xstrndup(line + length, strcspn(line + length, "\n"));
	free(line);
	return true;
}

void state_remove(void)
{
	unlink(RELOAD_SETTINGS_PATH);
	unlink(DUMP_PATH);
	unlink(ACL_PATH);
}

void state_free(struct state *state)
{
	free(state->parameters);
	free(state->node.acl);
	free(state->dump);
	*state = (struct state){};
}
