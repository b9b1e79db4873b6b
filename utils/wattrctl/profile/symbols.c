// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libdw finds and reads a binary's symbols, and /proc/kallsyms has the kernel's.  They are sorted
 * here, because libdw would go through all of them for each address.
 */
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "alloc.h"
#include "profile.h"

#define MAX_BUILD_ID_BYTES 64

struct symbol {
	uint64_t start, end;
	char *name;
	struct frame frame; /* made when it is first needed */
};

struct symbols {
	struct symbol *at;
	size_t count;
	struct frame rest; /* for any other address */
};

static int find_elf(Dwfl_Module *module, void **binary, const char *name, Dwarf_Addr base,
		    char **path, Elf **elf)
{
	*elf = maps_elf(*binary);
	if (*elf)
		*path = xstrdup(name);
	return -1;
}

/* A container may have debug symbols of its own. */
static int open_debug_file(Dwfl_Module *module, const struct binary *binary)
{
	char hex[2 * MAX_BUILD_ID_BYTES + 1], *path;
	const unsigned char *id;
	GElf_Addr unused;
	int fd, bytes = dwfl_module_build_id(module, &id, &unused);

	if (bytes < 2 || bytes > MAX_BUILD_ID_BYTES)
		return -1;
	for (size_t i = 0; i < (size_t)bytes; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	path = xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
	fd = maps_open_in_root(binary->root_fd, path);
	free(path);
	return fd;
}

/* Only by build id.  A binary's link to its debug file could name any file on the host. */
static int find_debug_file(Dwfl_Module *module, void **binary, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word crc, char **debug_path)
{
	int fd = open_debug_file(module, *binary);

	if (fd >= 0)
		return fd;
	return dwfl_build_id_find_debuginfo(module, binary, name, base, path, link, crc,
					    debug_path);
}

static void add_symbol(struct symbols *symbols, uint64_t start, uint64_t end, const char *name)
{
	/* Without a version, as in "memcpy@@GLIBC_2.14", or a module, as in "xfs_read\t[xfs]". */
	*XAPPEND(symbols->at, symbols->count) =
		(struct symbol){ start, end, xstrndup(name, strcspn(name, "@\t\n")) };
}

/* Returns false if the binary is stripped, and so names only the functions that it exports. */
static bool read_binary(struct symbols *symbols, struct binary *binary)
{
	static const Dwfl_Callbacks callbacks = { find_elf, find_debug_file };
	Dwfl *dwfl = xcheck(dwfl_begin(&callbacks));
	Dwfl_Module *module = xcheck(dwfl_report_module(dwfl, binary->path, 0, UINT64_MAX));
	bool has_local_names = false;
	Dwarf_Addr bias = 0;
	void **context;

	dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = binary;
	dwfl_report_end(dwfl, NULL, NULL);
	dwfl_module_getelf(module, &bias);
	for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Word section;
		GElf_Addr start;
		GElf_Sym symbol;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &start, &section, NULL, NULL);

		if (!name || !*name || section == SHN_UNDEF || !symbol.st_size ||
		    GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		add_symbol(symbols, start - bias, start - bias + symbol.st_size, name);
		has_local_names |= GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
	}
	dwfl_end(dwfl);
	return has_local_names;
}

static void read_kernel(struct symbols *symbols)
{
	FILE *in = fopen("/proc/kallsyms", "re");
	char *line = NULL, *rest;
	size_t room = 0;

	/* A line is "ffffffff81000000 T name".  A function lasts until the next. */
	while (in && getline(&line, &room, in) > 0) {
		uint64_t start = strtoull(line, &rest, 16);

		if (start && strlen(rest) > 3 && strchr("tTwW", rest[1]) &&
		    strncmp(rest + 3, "__pfx_", strlen("__pfx_")))
			add_symbol(symbols, start, UINT64_MAX, rest + 3);
	}
	free(line);
	if (in)
		fclose(in);
}

/* Of a function's several names, the plainest comes last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return strspn(a->name, "_") > strspn(b->name, "_") ? -1 : 1;
	if (strlen(a->name) != strlen(b->name))
		return strlen(a->name) > strlen(b->name) ? -1 : 1;
	return strcmp(a->name, b->name);
}

/* Of the kernel, if @binary is NULL. */
static struct symbols *read_symbols(struct binary *binary)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));

	if (binary) {
		const char *slash = strrchr(binary->path, '/');

		symbols->rest.name = slash ? xasprintf("[%s]", slash + 1) : xstrdup(binary->path);
		symbols->rest.origin = binary->path;
		if (!read_binary(symbols, binary))
			symbols->rest.nameless = binary;
	} else {
		read_kernel(symbols);
		symbols->rest = (struct frame){ xstrdup("[kernel]"), ORIGIN_KERNEL };
	}
	if (symbols->count)
		qsort(symbols->at, symbols->count, sizeof(*symbols->at), compare_symbols);
	return symbols;
}

static const struct frame *find_frame(struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->count;
	struct symbol *symbol;
	char *plain;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address >= symbols->at[low - 1].end)
		return &symbols->rest;
	symbol = &symbols->at[low - 1];
	if (symbol->frame.name)
		return &symbol->frame;
	/* Rust and C++, without the parameters' types. */
	plain = rust_demangle(symbol->name, DMGL_NO_OPTS) ?:
			cplus_demangle_v3(symbol->name, DMGL_NO_OPTS);
	if (plain) {
		free(symbol->name);
		symbol->name = plain;
	}
	symbol->frame = (struct frame){ symbol->name, symbols->rest.origin };
	return &symbol->frame;
}

const struct frame *symbols_find(struct binary *binary, uint64_t address)
{
	if (!binary->symbols)
		binary->symbols = read_symbols(binary);
	return find_frame(binary->symbols, address);
}

const struct frame *symbols_find_in_kernel(struct symbols **kernel, uint64_t address)
{
	if (!*kernel) {
		*kernel = read_symbols(NULL);
		if (!(*kernel)->count)
			message("the kernel hides its functions' names; run 'sudo sysctl kernel.kptr_restrict=1'");
	}
	return find_frame(*kernel, address);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	for (size_t i = 0; i < symbols->count; i++)
		free(symbols->at[i].name);
	free(symbols->at);
	free((char *)symbols->rest.name);
	free(symbols);
}
