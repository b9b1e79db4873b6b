// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>

#include "message.h"
#include "profile.h"

/* A lack is told if it touches one sample in so many. */
#define NOTABLE 20
#define MAX_BINARIES_TOLD 3
#define FEW_SAMPLES 50
/* The thread's name, and the C library's way to main() or to a thread's function. */
#define OUTER_FRAMES 4

struct nameless {
	const struct binary *binary;
	const struct stack *counted_in;
	uint64_t samples;
};

struct lacks {
	uint64_t samples, unlabelled, truncated;
	struct table binaries; /* of struct nameless */
};

static void count_lacks(struct lacks *lacks, const struct stack *stack)
{
	bool is_truncated =
		stack->nr_frames > 1 && stack->frames[stack->nr_frames - 2] == &truncated_frame;

	lacks->samples += stack->samples;
	lacks->truncated += is_truncated ? stack->samples : 0;
	for (size_t i = 0; i + (is_truncated ? 0 : OUTER_FRAMES) < stack->nr_frames; i++) {
		uintptr_t key = (uintptr_t)stack->frames[i]->nameless;
		struct nameless *nameless;

		if (!key)
			continue;
		nameless = table_get(&lacks->binaries, &key, sizeof(key), sizeof(*nameless), NULL);
		nameless->binary = stack->frames[i]->nameless;
		if (nameless->counted_in != stack)
			nameless->samples += stack->samples;
		nameless->counted_in = stack;
	}
}

static int compare_nameless(const void *left, const void *right)
{
	const struct nameless *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->samples < b->samples) - (a->samples > b->samples);
}

/* No package has those of the vDSO, or of a file in which a JIT keeps its code. */
static bool can_have_symbols(const struct binary *binary)
{
	return *binary->path != '[' && (binary->fd < 0 || elf_kind(binary->elf) == ELF_K_ELF);
}

static void tell_of_binaries(struct lacks *lacks)
{
	if (!lacks->binaries.count)
		return;
	qsort(lacks->binaries.objects, lacks->binaries.count, sizeof(void *), compare_nameless);
	for (size_t i = 0, told = 0; i < lacks->binaries.count && told < MAX_BINARIES_TOLD; i++) {
		const struct nameless *nameless = lacks->binaries.objects[i];
		const char *path = nameless->binary->path;

		if (nameless->samples * NOTABLE < lacks->samples ||
		    !can_have_symbols(nameless->binary))
			continue;
		told++;
		if (nameless->binary->fd < 0)
			message("cannot open %s, so its functions have no names; it was removed, or its container has ended",
				path);
		else
			message("%" PRIu64
				" %% of the samples have functions of %s without names; install its debug symbols (a -dbgsym or -debuginfo package), or do not strip it",
				100 * nameless->samples / lacks->samples, path);
	}
}

void advise(const struct stacks *stacks, uint64_t lost_events)
{
	struct lacks lacks = {};

	for (size_t i = 0; i < stacks->counted.count; i++) {
		const struct stack *stack = stacks->counted.objects[i];

		if (stack->work->state == WORK_SELECTED)
			count_lacks(&lacks, stack);
		else if (stack->work->state == WORK_UNKNOWN)
			lacks.unlabelled += stack->samples;
	}
	tell_of_binaries(&lacks);
	table_clear(&lacks.binaries, NULL);
	if (lacks.truncated * NOTABLE > lacks.samples)
		message("%" PRIu64
			" %% of the stacks are truncated: they are deeper than 63 KiB, or pass through generated code, which needs frame pointers",
			100 * lacks.truncated / lacks.samples);
	if (lacks.unlabelled * NOTABLE > lacks.samples)
		message("%" PRIu64
			" samples are left out, since their rows were evicted or their cgroups removed too soon; see 'wattrctl limits'",
			lacks.unlabelled);
	if (lost_events)
		message("the kernel dropped %" PRIu64
			" events that were not read in time; use 'nice -n -10', or lower the module's sample_hz",
			lost_events);
	if (lacks.samples && lacks.samples < FEW_SAMPLES)
		message("only %" PRIu64
			" samples fell on that work; a longer --interval gives more",
			lacks.samples);
}
