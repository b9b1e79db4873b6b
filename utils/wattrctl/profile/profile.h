/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wattrctl profile.  Each part uses only those above it in this file.
 *
 * While it samples, it does little but copy raw stacks into memory, and open the files that they
 * will need.  Unwinding them costs far more, and waits until the end or until that memory is full.
 * All errors end the program with a message.
 */
#ifndef WATTRCTL_PROFILE_H
#define WATTRCTL_PROFILE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "lookup.h"
#include "tree.h"
#include "view.h"

#define COMMAND_BYTES 16
#define MAX_KERNEL_FRAMES 127
#define MAX_USER_FRAMES 1024
#define MAX_REGISTERS 33

/* table.c: objects, each found by some bytes.  A table starts as zeros. */

struct table {
	struct wattr_lookup positions;
	void **objects;
	size_t count;
};

/* NULL if there is none. */
void *table_find(const struct table *table, const void *key, size_t key_bytes);
/* Finds the object, or else adds one of zeros, and then sets *@is_new unless that is NULL. */
void *table_get(struct table *table, const void *key, size_t key_bytes, size_t object_bytes,
		bool *is_new);
/* Frees each object, after @release if that is not NULL.  The table is then empty. */
void table_clear(struct table *table, void (*release)(void *object));

/* maps.c: which file each process has at which address. */

struct symbols;

/* A program or a library. */
struct binary {
	char *path;  /* as its process sees it */
	int fd;	     /* -1 until it has been opened */
	int root_fd; /* of a process that maps it, or -1 */
	Elf *elf;    /* see maps_elf() */
	struct symbols *symbols;
};

/* A process's executable mappings are a list, newest first.  Equal lists are the same objects. */
struct mapping {
	struct mapping *older;
	struct binary *binary;
	uint64_t start, end, offset;
	bool is_open; /* so is the rest of the list, as far as possible */
};

/* A mapping as the kernel describes it. */
struct mapped_file {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	const char *path;
};

struct maps {
	struct table processes, mappings, binaries;
};

void maps_fork(struct maps *maps, pid_t parent, pid_t child);
void maps_exec(struct maps *maps, pid_t pid);
void maps_add(struct maps *maps, pid_t pid, const struct mapped_file *file);
/* For when the kernel has dropped some of those events. */
void maps_forget_processes(struct maps *maps);
/* A process's list, whose files are opened now, while it may still live.  NULL if it has none. */
struct mapping *maps_of(struct maps *maps, pid_t pid, pid_t tid);
/* A new reference to the binary's contents, or NULL. */
Elf *maps_elf(struct binary *binary);
/* Opens a regular file for reading, as a process under @root_fd would; or returns -1. */
int maps_open_in_root(int root_fd, const char *path);
void maps_free(struct maps *maps);

/* events.c: the tracepoints, through perf_event_open(). */

/* The fields of wattr:sample and wattr:defer_end. */
struct traced_work {
	uint64_t tag, defer;
	uint32_t uid, cgroup, period_ns;
	char command[COMMAND_BYTES];
};

struct registers {
	uint64_t dwarf[MAX_REGISTERS]; /* by their numbers in DWARF */
	unsigned int count;	       /* 0 for a kernel thread or a 32-bit process */
	uint64_t ip, sp;
};

struct sample {
	struct traced_work work;
	pid_t pid, tid;
	size_t nr_kernel_frames;
	uint64_t kernel_frames[MAX_KERNEL_FRAMES]; /* the innermost first */
	struct registers registers;
	struct iovec
		stack[2]; /* the user's, from its top; it may wrap around the kernel's buffer */
};

struct event_handler {
	void (*sample)(void *context, const struct sample *sample);
	void (*defer_end)(void *context, const struct traced_work *work);
	void *context;
	struct maps *maps;
};

struct events;

/* Each CPU will give one of @stride samples. */
struct events *events_open(unsigned int stride);
void events_start(struct events *events);
/* Stops the samples.  The ends of defers still come. */
void events_stop(struct events *events);
/* Waits until a buffer is filling up, or for a signal, but at most @ns. */
void events_wait(struct events *events, int64_t ns);
/* Handles all that has happened, in order.  Returns how many events the kernel has dropped. */
uint64_t events_read(struct events *events, const struct event_handler *handler);
void events_close(struct events *events);

/* symbols.c: the names of functions. */

struct frame {
	const char *name;
	const char *origin; /* a binary's path, ORIGIN_KERNEL, or NULL */
	/* Set if the function has no name because that binary is stripped, or cannot be read. */
	const struct binary *nameless;
};

#define ORIGIN_KERNEL "the kernel"

/* @address is as in the binary's own headers. */
const struct frame *symbols_find(struct binary *binary, uint64_t address);
/* *@kernel starts as NULL. */
const struct frame *symbols_find_in_kernel(struct symbols **kernel, uint64_t address);
void symbols_free(struct symbols *symbols);

/* unwind.c: from a raw stack to its frames, with libdw. */

struct unwinder {
	struct table sessions;
};

/* The outermost frame of a stack that could not be followed to its end. */
extern const struct frame truncated_frame;

/* Lists the frames, the innermost first, and returns how many. */
size_t unwind(struct unwinder *unwinder, struct mapping *mappings,
	      const struct registers *registers, const void *stack, size_t stack_bytes,
	      const struct frame *frames[MAX_USER_FRAMES]);
void unwinder_free(struct unwinder *unwinder);

/* works.c: which row a sample belongs to, and whether --where selects it. */

enum work_state {
	WORK_UNKNOWN, /* no snapshot has had its row */
	WORK_SELECTED,
	WORK_LEFT_OUT,
};

struct work {
	enum work_state state;
	uint64_t group; /* of --by */
	uint64_t row_key, key_without_cgroup;
};

struct works {
	struct wattr_query *query;
	bool is_grouped;
	int cgroups_fd; /* -1 unless the query has a key that cgroups give */
	struct table works;
	struct wattr_lookup rows; /* of the snapshot */
	const struct wattr_snapshot *snapshot;
	bool has_new_unknown; /* a newer snapshot would tell more */
};

void works_init(struct works *works, const struct view *view);
/* Looks up the works that are still unknown.  @snapshot must last until the next call. */
void works_learn(struct works *works, const struct wattr_snapshot *snapshot);
const struct work *works_find(struct works *works, const struct traced_work *traced);
uint64_t works_group(const struct works *works, const struct wattr_snapshot *snapshot,
		     const struct wattr_row *row);
void works_free(struct works *works);

/* stacks.c: from samples to counts of equal stacks. */

struct stack {
	const struct work *work;
	uint64_t defer; /* 0 once it is known which work ended it */
	uint64_t samples, sampled_ns;
	size_t nr_frames;
	const struct frame *frames[]; /* the innermost first; the last is the thread's name */
};

struct stacks {
	struct works works;
	struct maps maps;
	struct table counted; /* of struct stack */

	/* The rest is private. */
	struct table defers, commands;
	struct unwinder unwinder;
	struct symbols *kernel;
	char *raw;
	size_t raw_bytes, raw_room;
};

/* Returns the handler that fills it. */
struct event_handler stacks_init(struct stacks *stacks, const struct view *view);
/* Unwinds what is left, and wipes the raw stacks. */
void stacks_finish(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

/* graph.c: the tree of labels and frames, scaled to exact CPU time. */

/* Beside WATTR_CPU_NS, a node has its number of samples at this index. */
#define GRAPH_SAMPLES wattr_counter_count()

/* @selected is what view_select() made of the interval.  A sample stands for @stride of them. */
struct tree *graph_build(const struct stacks *stacks, const struct view *view,
			 const struct wattr_snapshot *selected, unsigned int stride);

/* advice.c: what the profile lacks, and what to do about it. */

void advise(const struct stacks *stacks, uint64_t lost_events);

/* flame.c */

void flame_write_html(FILE *out, const struct tree *graph, const char *title,
		      const struct wattr_snapshot *interval);

#endif
