// SPDX-License-Identifier: GPL-2.0-or-later
/* libdw sees each list of mappings as a process with one thread, whose memory is a raw stack. */
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "profile.h"

#define THE_THREAD 1
/* Each keeps the unwinding tables that it has parsed. */
#define MAX_SESSIONS 64
/* A call from so near to the dynamic loader's entry point is the first of its process. */
#define ENTRY_BYTES 128

/* Where a binary is in a process. */
struct placement {
	struct binary *binary;
	uint64_t start, end;
	uint64_t bias;	/* what is added to the addresses in its headers */
	uint64_t entry; /* as in those, or 0 */
};

struct session {
	Dwfl *dwfl; /* NULL if no binary could be read */
	struct placement *placements;
	size_t nr_placements;

	/* The stack that is being unwound. */
	const struct registers *registers;
	const char *stack;
	size_t stack_bytes;
	const struct frame **frames;
	size_t nr_frames;
	bool lacked_memory; /* since the last frame was found */
	bool is_at_start;   /* that frame is known to be the outermost */
};

const struct frame truncated_frame = { "(truncated)" };
static const struct frame unknown_frame = { "[unknown]" };

static int find_elf(Dwfl_Module *module, void **binary, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	*elf = maps_elf(*binary);
	return -1;
}

/* Every binary has its own tables for unwinding, and a debug file can be huge. */
static int find_no_debug_file(Dwfl_Module *module, void **binary, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word crc, char **debug_path)
{
	return -1;
}

/* From the one segment that a mapping shows, finds where all of them are. */
static struct placement place_binary(const struct mapping *mapping)
{
	struct placement placement = { mapping->binary, mapping->start, mapping->end,
				       mapping->start - mapping->offset };
	uint64_t first = UINT64_MAX, last = 0;
	Elf *elf = maps_elf(mapping->binary);
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (gelf_getehdr(elf, &header))
		placement.entry = header.e_entry;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (first == UINT64_MAX)
			first = segment.p_vaddr & -MAX(segment.p_align, 1);
		last = segment.p_vaddr + segment.p_memsz;
		if (segment.p_flags & PF_X &&
		    mapping->offset < segment.p_offset + segment.p_filesz &&
		    segment.p_offset < mapping->offset + (mapping->end - mapping->start))
			placement.bias = mapping->start - mapping->offset + segment.p_offset -
					 segment.p_vaddr;
	}
	elf_end(elf);
	if (first < last) {
		placement.start = placement.bias + first;
		placement.end = placement.bias + last;
	}
	return placement;
}

/* The first that has any address from @start up to @end. */
static const struct placement *find_placement(const struct session *session, uint64_t start,
					      uint64_t end)
{
	for (size_t i = 0; i < session->nr_placements; i++)
		if (session->placements[i].start < end && start < session->placements[i].end)
			return &session->placements[i];
	return NULL;
}

static pid_t next_thread(Dwfl *dwfl, void *session, void **thread)
{
	if (*thread)
		return 0;
	*thread = session;
	return THE_THREAD;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	struct session *session = context;
	uint64_t offset = address - session->registers->sp;

	if (offset < session->stack_bytes && session->stack_bytes - offset >= sizeof(*word)) {
		memcpy(word, session->stack + offset, sizeof(*word));
		return true;
	}
	session->lacked_memory = true;
	return false;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct registers *registers = ((struct session *)context)->registers;

	dwfl_thread_state_register_pc(thread, registers->ip);
	return dwfl_thread_state_registers(thread, 0, registers->count, registers->dwarf);
}

static const Dwfl_Callbacks files = { find_elf, find_no_debug_file };
static const Dwfl_Thread_Callbacks threads = {
	.next_thread = next_thread,
	.memory_read = read_memory,
	.set_initial_registers = set_registers,
};

static void start_session(struct session *session, const struct mapping *mapping)
{
	session->dwfl = xcheck(dwfl_begin(&files));
	for (; mapping; mapping = mapping->older) {
		struct placement placement = place_binary(mapping);
		Dwfl_Module *module;
		void **binary;

		/* It is another part of the same binary, or a newer one has taken its place. */
		if (find_placement(session, placement.start, placement.end))
			continue;
		*XAPPEND(session->placements, session->nr_placements) = placement;
		module = xcheck(dwfl_report_module(session->dwfl, placement.binary->path,
						   placement.start, placement.end));
		dwfl_module_info(module, &binary, NULL, NULL, NULL, NULL, NULL, NULL);
		*binary = placement.binary;
	}
	dwfl_report_end(session->dwfl, NULL, NULL);
	if (!dwfl_attach_state(session->dwfl, NULL, THE_THREAD, &threads, session)) {
		dwfl_end(session->dwfl);
		session->dwfl = NULL;
	}
}

static void end_session(void *object)
{
	struct session *session = object;

	dwfl_end(session->dwfl);
	free(session->placements);
}

/* Neither the dynamic loader's entry point nor Go's first frames say that they have no caller. */
static bool is_start(const struct placement *placement, uint64_t address, const char *name)
{
	return (placement->entry && address - placement->entry < ENTRY_BYTES &&
		strstr(placement->binary->path, "/ld-")) ||
	       !strcmp(name, "runtime.goexit.abi0") || !strcmp(name, "runtime.goexit");
}

static void add_address(struct session *session, uint64_t address)
{
	const struct placement *placement = find_placement(session, address, address + 1);
	const struct frame *frame = &unknown_frame;

	if (placement) {
		frame = symbols_find(placement->binary, address - placement->bias);
		session->is_at_start = is_start(placement, address - placement->bias, frame->name);
	}
	session->frames[session->nr_frames++] = frame;
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
	struct session *session = context;
	bool is_innermost; /* or interrupted by a signal */
	Dwarf_Addr address;

	/* This may look ahead, so what it lacks is lacking for the next frame too. */
	session->lacked_memory = false;
	if (!dwfl_frame_pc(frame, &address, &is_innermost))
		return DWARF_CB_ABORT;
	/* A return address can already be in the next function. */
	add_address(session, is_innermost ? address : address - 1);
	if (session->is_at_start || session->nr_frames == MAX_USER_FRAMES - 1)
		return DWARF_CB_ABORT;
	return DWARF_CB_OK;
}

size_t unwind(struct unwinder *unwinder, struct mapping *mappings,
	      const struct registers *registers, const void *stack, size_t stack_bytes,
	      const struct frame *frames[MAX_USER_FRAMES])
{
	uintptr_t key = (uintptr_t)mappings;
	struct session *session;
	bool is_new, is_whole;

	if (unwinder->sessions.count == MAX_SESSIONS &&
	    !table_find(&unwinder->sessions, &key, sizeof(key)))
		unwinder_free(unwinder);
	session = table_get(&unwinder->sessions, &key, sizeof(key), sizeof(*session), &is_new);
	if (is_new)
		start_session(session, mappings);
	session->registers = registers;
	session->stack = stack;
	session->stack_bytes = stack_bytes;
	session->frames = frames;
	session->nr_frames = 0;
	session->is_at_start = false;

	is_whole = session->dwfl &&
		   !dwfl_getthread_frames(session->dwfl, THE_THREAD, add_frame, session) &&
		   !session->lacked_memory;
	if (!session->nr_frames)
		add_address(session, registers->ip);
	if (!is_whole && !session->is_at_start)
		frames[session->nr_frames++] = &truncated_frame;
	return session->nr_frames;
}

void unwinder_free(struct unwinder *unwinder)
{
	table_clear(&unwinder->sessions, end_session);
}
