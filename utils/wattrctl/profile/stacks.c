// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "alloc.h"
#include "profile.h"

/* For raw stacks.  Only the pages that are used take memory. */
#define MAX_RAW_BYTES (256 << 20)
#define MIN_RAW_BYTES (1 << 20)

/* A sample that is yet to be unwound. */
struct raw_stack {
	const struct work *work;
	uint64_t defer;
	struct mapping *mappings;
	const struct frame *command;
	uint32_t period_ns;
	uint32_t nr_kernel_frames, stack_bytes;
	struct registers registers;
	uint64_t words[]; /* the kernel's frames, and then the user's stack */
};

struct command {
	struct frame frame;
	char name[COMMAND_BYTES];
};

struct ended_defer {
	const struct work *work;
};

/* Stacks hold secrets.  So no other process of this user may read ours, and no disk gets them. */
static void map_raw_memory(struct stacks *stacks)
{
	if (prctl(PR_SET_DUMPABLE, 0))
		die("cannot keep raw stacks private: %m");
	for (size_t bytes = MAX_RAW_BYTES; bytes >= MIN_RAW_BYTES; bytes /= 2) {
		stacks->raw = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		if (stacks->raw == MAP_FAILED)
			continue;
		stacks->raw_room = bytes;
		if (!madvise(stacks->raw, bytes, MADV_DONTDUMP) &&
		    !mlock2(stacks->raw, bytes, MLOCK_ONFAULT))
			return;
		munmap(stacks->raw, bytes);
	}
	die("cannot lock memory for raw stacks, which must not reach swap; raise 'ulimit -l'");
}

static size_t size_of_raw(size_t nr_kernel_frames, size_t stack_bytes)
{
	return sizeof(struct raw_stack) + nr_kernel_frames * sizeof(uint64_t) +
	       roundup(stack_bytes, sizeof(uint64_t));
}

/* A sample in a defer belongs to the work that has ended it.  Until then it has the fallback. */
static void follow_defer(const struct stacks *stacks, const struct work **work, uint64_t *defer)
{
	const struct ended_defer *ended = table_find(&stacks->defers, defer, sizeof(*defer));

	if (ended) {
		*work = ended->work;
		*defer = 0;
	}
}

static size_t list_frames(struct stacks *stacks, const struct raw_stack *raw,
			  const struct frame **frames)
{
	size_t count;

	/* All but the first are return addresses, which can already be in the next function. */
	for (count = 0; count < raw->nr_kernel_frames; count++)
		frames[count] =
			symbols_find_in_kernel(&stacks->kernel, raw->words[count] - (count > 0));
	/* A process that is ending has no stack any more. */
	if (raw->registers.count && (raw->stack_bytes || !count))
		count += unwind(&stacks->unwinder, raw->mappings, &raw->registers,
				raw->words + raw->nr_kernel_frames, raw->stack_bytes,
				frames + count);
	frames[count++] = raw->command;
	return count;
}

static void count_stack(struct stacks *stacks, const struct raw_stack *raw, struct stack *wanted)
{
	struct stack *stack;
	size_t bytes;
	bool is_new;

	*wanted = (struct stack){ raw->work, raw->defer };
	follow_defer(stacks, &wanted->work, &wanted->defer);
	if (!wanted->defer && wanted->work->state == WORK_LEFT_OUT)
		return;
	wanted->nr_frames = list_frames(stacks, raw, wanted->frames);
	bytes = offsetof(struct stack, frames[wanted->nr_frames]);
	stack = table_get(&stacks->counted, wanted, bytes, bytes, &is_new);
	if (is_new)
		memcpy(stack, wanted, bytes);
	stack->samples++;
	stack->sampled_ns += raw->period_ns;
}

static void unwind_all(struct stacks *stacks)
{
	struct stack *wanted =
		xcalloc(1, offsetof(struct stack, frames[MAX_KERNEL_FRAMES + MAX_USER_FRAMES + 1]));

	for (size_t at = 0; at < stacks->raw_bytes;) {
		const struct raw_stack *raw = (void *)(stacks->raw + at);

		count_stack(stacks, raw, wanted);
		at += size_of_raw(raw->nr_kernel_frames, raw->stack_bytes);
	}
	explicit_bzero(stacks->raw, stacks->raw_bytes);
	stacks->raw_bytes = 0;
	free(wanted);
}

static const struct frame *frame_of_command(struct stacks *stacks, const char *name)
{
	struct command *command =
		table_get(&stacks->commands, name, strlen(name), sizeof(*command), NULL);

	snprintf(command->name, sizeof(command->name), "%s", *name ? name : "(no name)");
	command->frame.name = command->name;
	return &command->frame;
}

static void keep_sample(void *context, const struct sample *sample)
{
	size_t stack_bytes = sample->stack[0].iov_len + sample->stack[1].iov_len;
	size_t bytes = size_of_raw(sample->nr_kernel_frames, stack_bytes);
	struct stacks *stacks = context;
	const struct work *work = works_find(&stacks->works, &sample->work);
	struct raw_stack *raw;
	void *to;

	if (!sample->work.defer && work->state == WORK_LEFT_OUT)
		return;
	if (stacks->raw_bytes + bytes > stacks->raw_room)
		unwind_all(stacks);
	raw = (void *)(stacks->raw + stacks->raw_bytes);
	stacks->raw_bytes += bytes;
	*raw = (struct raw_stack){
		.work = work,
		.defer = sample->work.defer,
		.command = frame_of_command(stacks, sample->work.command),
		.period_ns = sample->work.period_ns,
		.nr_kernel_frames = sample->nr_kernel_frames,
		.stack_bytes = stack_bytes,
		.registers = sample->registers,
	};
	if (sample->registers.count)
		raw->mappings = maps_of(&stacks->maps, sample->pid, sample->tid);
	to = mempcpy(raw->words, sample->kernel_frames,
		     sample->nr_kernel_frames * sizeof(*raw->words));
	to = mempcpy(to, sample->stack[0].iov_base, sample->stack[0].iov_len);
	memcpy(to, sample->stack[1].iov_base, sample->stack[1].iov_len);
}

static void end_defer(void *context, const struct traced_work *work)
{
	struct stacks *stacks = context;
	struct ended_defer *ended =
		table_get(&stacks->defers, &work->defer, sizeof(work->defer), sizeof(*ended), NULL);

	ended->work = works_find(&stacks->works, work);
}

struct event_handler stacks_init(struct stacks *stacks, const struct view *view)
{
	*stacks = (struct stacks){};
	map_raw_memory(stacks);
	works_init(&stacks->works, view);
	return (struct event_handler){ keep_sample, end_defer, stacks, &stacks->maps };
}

void stacks_finish(struct stacks *stacks)
{
	/* The time of a defer that still lasts is in no row yet. */
	static const struct work undecided = { WORK_LEFT_OUT };

	unwind_all(stacks);
	munmap(stacks->raw, stacks->raw_room);
	for (size_t i = 0; i < stacks->counted.count; i++) {
		struct stack *stack = stacks->counted.objects[i];

		follow_defer(stacks, &stack->work, &stack->defer);
		if (stack->defer)
			stack->work = &undecided;
	}
}

void stacks_free(struct stacks *stacks)
{
	unwinder_free(&stacks->unwinder);
	for (size_t i = 0; i < stacks->maps.binaries.count; i++)
		symbols_free(((struct binary *)stacks->maps.binaries.objects[i])->symbols);
	symbols_free(stacks->kernel);
	table_clear(&stacks->counted, NULL);
	table_clear(&stacks->defers, NULL);
	table_clear(&stacks->commands, NULL);
	maps_free(&stacks->maps);
	works_free(&stacks->works);
}
