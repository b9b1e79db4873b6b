// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A process that began while sampling is known from the kernel's events, so it may be gone by the
 * time its sample is read.  An older one is read from /proc when it is first needed.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc.h"
#include "profile.h"

#define VDSO "[vdso]"
#define PROC_PATH_BYTES 80

struct process {
	struct mapping *mappings;
	pid_t parent; /* 0 if it is not known */
	bool is_known;
};

/* A binary, with what identifies its file. */
struct file {
	struct binary binary;
	uint64_t inode;
};

static struct process *get_process(struct maps *maps, pid_t pid)
{
	return table_get(&maps->processes, &pid, sizeof(pid), sizeof(struct process), NULL);
}

static struct binary *get_binary(struct maps *maps, const struct mapped_file *mapped)
{
	uint64_t key[] = { mapped->major, mapped->minor, mapped->inode,
			   wattr_lookup_digest(mapped->path, strlen(mapped->path)) };
	bool is_new;
	struct file *file = table_get(&maps->binaries, key, sizeof(key), sizeof(*file), &is_new);

	if (is_new)
		*file = (struct file){ { xstrdup(mapped->path), -1, -1 }, mapped->inode };
	return &file->binary;
}

static void add_mapping(struct maps *maps, struct process *process, const struct mapped_file *file)
{
	struct mapping wanted, *mapping;
	bool is_new;

	/* Code that a program has generated has no file. */
	if (!file->inode && strcmp(file->path, VDSO))
		return;
	wanted = (struct mapping){ process->mappings, get_binary(maps, file), file->start,
				   file->end, file->offset };
	mapping = table_get(&maps->mappings, &wanted, offsetof(struct mapping, is_open),
			    sizeof(wanted), &is_new);
	if (is_new)
		*mapping = wanted;
	process->mappings = mapping;
}

static void read_mappings(struct maps *maps, struct process *process, pid_t tid)
{
	char path[PROC_PATH_BYTES], *line = NULL;
	size_t room = 0;
	FILE *in;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	in = fopen(path, "re");
	if (!in)
		return;
	while (getline(&line, &room, in) > 0) {
		const char *modes = strchr(line, ' ');
		struct mapped_file file;
		int path_at = 0;

		process->is_known = true;
		line[strcspn(line, "\n")] = '\0';
		if (!modes || strnlen(modes, 4) < 4 || modes[3] != 'x')
			continue;
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &file.start, &file.end, &file.offset, &file.major, &file.minor,
			   &file.inode, &path_at) != 6)
			continue;
		file.path = line + path_at;
		add_mapping(maps, process, &file);
	}
	free(line);
	fclose(in);
}

void maps_fork(struct maps *maps, pid_t parent, pid_t child)
{
	struct process *process = get_process(maps, parent);

	if (!process->is_known)
		read_mappings(maps, process, parent);
	*get_process(maps, child) =
		(struct process){ process->mappings, parent, process->is_known };
}

void maps_exec(struct maps *maps, pid_t pid)
{
	struct process *process = get_process(maps, pid);

	process->mappings = NULL;
	process->is_known = true;
}

void maps_add(struct maps *maps, pid_t pid, const struct mapped_file *file)
{
	struct process *process = get_process(maps, pid);

	if (process->is_known)
		add_mapping(maps, process, file);
}

void maps_forget_processes(struct maps *maps)
{
	table_clear(&maps->processes, NULL);
}

/* Takes over a descriptor with O_PATH.  Opening a tenant's pipe or device could hang, or worse. */
static int reopen_if_regular(int path_fd)
{
	char path[PROC_PATH_BYTES];
	struct stat status;
	int fd = -1;

	if (path_fd < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	if (!fstat(path_fd, &status) && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(path_fd);
	return fd;
}

int maps_open_in_root(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	return reopen_if_regular((int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how)));
}

static int open_root(pid_t tid)
{
	char path[PROC_PATH_BYTES];

	snprintf(path, sizeof(path), "/proc/%d/root", tid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Every 64-bit process has the same one.  Its section headers come last. */
static int copy_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 &&
	    write(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) < 0)
		die("cannot copy the vDSO: %m");
	return fd;
}

/* It must be the same file, and not another container's or a newer one. */
static void open_by_path(struct file *file, pid_t tid)
{
	int root_fd = open_root(tid), fd = maps_open_in_root(root_fd, file->binary.path);
	struct stat status;

	/* An overlay may put a number of its own in the high bits. */
	if (fd >= 0 && !fstat(fd, &status) && (uint32_t)status.st_ino == (uint32_t)file->inode) {
		file->binary.fd = fd;
		file->binary.root_fd = root_fd;
		return;
	}
	if (fd >= 0)
		close(fd);
	if (root_fd >= 0)
		close(root_fd);
}

static void open_binary(struct maps *maps, const struct mapping *mapping, pid_t pid, pid_t tid)
{
	struct file *file = (struct file *)mapping->binary;
	const struct process *process;
	char path[PROC_PATH_BYTES];

	if (!strcmp(file->binary.path, VDSO)) {
		file->binary.fd = copy_vdso();
		return;
	}
	/* This link leads to the very file, in any container, and also after an upgrade. */
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
		 mapping->end);
	file->binary.fd = reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
	if (file->binary.fd >= 0) {
		file->binary.root_fd = open_root(tid);
		return;
	}
	/* The process may have ended.  An ancestor most likely has the same files, or else we do. */
	open_by_path(file, tid);
	for (int tries = 0; file->binary.fd < 0 && tries < 4; tries++) {
		process = table_find(&maps->processes, &pid, sizeof(pid));
		if (!process || !process->parent)
			break;
		pid = process->parent;
		open_by_path(file, pid);
	}
	if (file->binary.fd < 0)
		open_by_path(file, getpid());
}

struct mapping *maps_of(struct maps *maps, pid_t pid, pid_t tid)
{
	struct process *process = get_process(maps, pid);

	if (!process->is_known)
		read_mappings(maps, process, tid);
	for (struct mapping *at = process->mappings; at && !at->is_open; at = at->older) {
		if (at->binary->fd < 0)
			open_binary(maps, at, pid, tid);
		at->is_open = true;
	}
	return process->mappings;
}

Elf *maps_elf(struct binary *binary)
{
	if (binary->fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	/* It is read and not mapped, since its owner could cut it short meanwhile. */
	if (!binary->elf)
		binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (elf_kind(binary->elf) != ELF_K_ELF)
		return NULL;
	return elf_begin(binary->fd, ELF_C_READ, binary->elf);
}

static void release_binary(void *object)
{
	struct binary *binary = object;

	elf_end(binary->elf);
	if (binary->fd >= 0)
		close(binary->fd);
	if (binary->root_fd >= 0)
		close(binary->root_fd);
	free(binary->path);
}

void maps_free(struct maps *maps)
{
	table_clear(&maps->processes, NULL);
	table_clear(&maps->mappings, NULL);
	table_clear(&maps->binaries, release_binary);
}
