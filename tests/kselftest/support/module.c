// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wattr.h>

#include "module.h"
#include "work.h"

#define CHANGED_MARK "/dev/shm/wattr-module-changed"

static void mark_changed(void)
{
	MUST(getenv("WATTR_VM"));
	close(open(CHANGED_MARK, O_CREAT | O_WRONLY | O_CLOEXEC, 0666));
}

void module_load(const char *parameters)
{
	const char *path = getenv("WATTR_KO");
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	mark_changed();
	MUST(fd >= 0 && !syscall(SYS_finit_module, fd, parameters, 0));
	MUST(!chmod(WATTR_DEVICE_PATH, 0666));
	close(fd);
}

void module_unload(void)
{
	int64_t deadline = wall_ns() + 20 * SECOND;

	mark_changed();
	/* The last test's processes may still be dying. */
	while (syscall(SYS_delete_module, "wattr", O_NONBLOCK) && errno != ENOENT) {
		MUST(errno == EWOULDBLOCK && wall_ns() < deadline);
		rest(2 * MS);
	}
}

void module_reload(const char *parameters)
{
	module_unload();
	module_load(parameters);
}

void module_reset(void)
{
	struct wattr_budget all = { .uid = WATTR_UID_ANY, .flags = WATTR_BUDGET_ALL };

	if (!access(CHANGED_MARK, F_OK)) {
		module_reload("");
		MUST(!unlink(CHANGED_MARK));
	}
	device_call(WATTR_IOC_CLEAR_BUDGET, &all);
}

bool module_set(const char *parameter, const char *value)
{
	char path[128];

	mark_changed();
	snprintf(path, sizeof(path), "/sys/module/wattr/parameters/%s", parameter);
	return write_file(path, value);
}

void module_trace(bool is_on)
{
	mark_changed();
	MUST(write_file("/sys/kernel/tracing/events/wattr/enable", is_on ? "1" : "0"));
}

int device_open(void)
{
	int fd = open(WATTR_DEVICE_PATH, O_RDONLY | O_CLOEXEC);

	MUST(fd >= 0);
	return fd;
}

int device_call(unsigned long request, void *argument)
{
	int fd = device_open(), result = ioctl(fd, request, argument);

	result = result < 0 ? -errno : result;
	close(fd);
	return result;
}

void *page_new(void)
{
	void *page = mmap(NULL, WATTR_JOURNAL_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(page != MAP_FAILED);
	madvise(page, WATTR_JOURNAL_BYTES, MADV_NOHUGEPAGE);
	return page;
}

volatile struct wattr_journal *journal_attach(void)
{
	struct wattr_journal *journal = page_new();

	MUST(!device_call(WATTR_IOC_ATTACH, &(struct wattr_attach){ (uintptr_t)journal }));
	return journal;
}

void budget_by_label(const char *key, const char *value, double cpus)
{
	struct {
		struct wattr_label label;
		char text[32];
	} one = { { 1, strlen(key), strlen(value) } };
	struct wattr_budget request = {
		.path = { 0, (uintptr_t)&one,
			  sizeof(one.label) + WATTR_ALIGN(strlen(key) + strlen(value)) },
		.rate = { (uint64_t)(cpus * SECOND) },
		.uid = WATTR_UID_ANY,
		.flags = WATTR_BUDGET_BY_LABEL | (*value ? 0 : WATTR_BUDGET_EACH),
	};

	snprintf(one.text, sizeof(one.text), "%s%s", key, value);
	MUST(!device_call(WATTR_IOC_SET_BUDGET, &request));
}

uint64_t fresh_tag(void)
{
	uint64_t tag;

	MUST(getrandom(&tag, sizeof(tag), GRND_INSECURE) == sizeof(tag));
	/* Leaves room to count up from it. */
	return tag << 24 | 1 << 23;
}

struct dump dump_take(unsigned int flags)
{
	struct wattr_dump request = { .flags = flags };
	int fd = device_call(WATTR_IOC_DUMP, &request);
	struct dump dump = { NULL, request.bytes };

	MUST(fd >= 0 && dump.bytes >= sizeof(*dump.host));
	dump.host = malloc(dump.bytes);
	MUST(dump.host && read(fd, dump.host, dump.bytes) == (ssize_t)dump.bytes);
	close(fd);
	return dump;
}

void *dump_next(struct dump dump, void *record, unsigned int type)
{
	struct wattr_record *at = record ?: dump.host;

	do
		at = (struct wattr_record *)((char *)at + at->bytes);
	while ((char *)at < (char *)dump.host + dump.bytes && at->type != type);
	return (char *)at < (char *)dump.host + dump.bytes ? at : NULL;
}

struct wattr_row_record *dump_row(struct dump dump, uint64_t tag)
{
	struct wattr_row_record *row, *newest = NULL;

	for_each_row(row, dump)
		if (row->tag == tag && (!newest || row->birth > newest->birth))
			newest = row;
	return newest;
}

bool row_has_label(const struct wattr_row_record *row, const char *key, const char *value)
{
	const char *text = row ? (const char *)(row_other(row) + row->nr_counters) : NULL;

	return row && row->key_bytes == strlen(key) && row->value_bytes == strlen(value) &&
	       !memcmp(text, key, row->key_bytes) &&
	       !memcmp(text + row->key_bytes, value, row->value_bytes);
}

int64_t dump_own(struct dump dump, uint64_t tag, int counter)
{
	struct wattr_row_record *row;
	uint64_t sum = 0;

	for_each_row(row, dump)
		if (row->tag == tag)
			sum += row_own(row)[counter];
	return (int64_t)sum;
}

int64_t dump_subtree(struct dump dump, uint64_t tag, int counter)
{
	struct wattr_row_record *top = dump_row(dump, tag), *row;
	uint64_t last_birth = 0, sum = 0;
	bool *below, grew = true;

	if (!top)
		return 0;
	for_each_row(row, dump)
		last_birth = row->birth > last_birth ? row->birth : last_birth;
	below = calloc(last_birth + 1, sizeof(*below));
	MUST(below);

	/* Rows come in any order, so go round until no more are found. */
	while (grew) {
		grew = false;
		for_each_row(row, dump) {
			if (below[row->birth] || (row != top && !below[row->parent_birth]))
				continue;
			below[row->birth] = true;
			sum += row_own(row)[counter] + row_other(row)[counter];
			grew = true;
		}
	}
	free(below);
	return (int64_t)sum;
}

uint64_t dump_command_birth(struct dump dump, const char *command)
{
	struct wattr_row_record *row;
	uint64_t birth = 0;

	for_each_record(row, dump, WATTR_RECORD_COMMAND)
		if (row_has_label(row, "command", command) && row->birth > birth)
			birth = row->birth;
	return birth;
}

uint64_t dump_cgroup_birth(struct dump dump, const char *name)
{
	struct wattr_cgroup_record *cgroup;
	uint64_t birth = 0;

	for_each_record(cgroup, dump, WATTR_RECORD_CGROUP)
		if (cgroup->name_bytes == strlen(name) && cgroup->birth > birth &&
		    !memcmp(cgroup + 1, name, cgroup->name_bytes))
			birth = cgroup->birth;
	return birth;
}

int64_t dump_shares(struct dump dump, uint64_t row_birth, uint64_t cgroup_birth, int counter)
{
	struct wattr_share_record *share;
	int64_t sum = 0;

	for_each_record(share, dump, WATTR_RECORD_SHARE)
		if ((!row_birth || share->row_birth == row_birth) &&
		    (!cgroup_birth || share->cgroup_birth == cgroup_birth))
			sum += ((const int64_t *)(share + 1))[counter];
	return sum;
}

int64_t dump_causes(struct dump dump, uint64_t victim_birth, int cause, uint64_t culprit_birth)
{
	struct wattr_cause_record *record;
	int64_t sum = 0;

	for_each_record(record, dump, WATTR_RECORD_CAUSE)
		if (record->victim_birth == victim_birth &&
		    (cause < 0 ? record->cause < WATTR_WOKEN_BY_WORK :
				 (int)record->cause == cause) &&
		    (!culprit_birth || record->culprit_birth == culprit_birth))
			sum += (int64_t)record->ns;
	return sum;
}

int64_t count_of(uint64_t tag, int counter)
{
	struct dump dump = dump_take(WATTR_DUMP_ROWS);
	int64_t count = dump_own(dump, tag, counter);

	free(dump.host);
	return count;
}

struct wattr_host_record host_now(void)
{
	struct dump dump = dump_take(0);
	struct wattr_host_record host = *dump.host;

	free(dump.host);
	return host;
}

uint64_t numbered_child(uint64_t parent, const char *key, uint64_t number)
{
	char value[24];

	snprintf(value, sizeof(value), "%llu", (unsigned long long)number);
	return wattr_tag_child(parent, key, value);
}

uint64_t fresh_tenant(void)
{
	return numbered_child(0, "tenant", fresh_tag());
}
