// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding the meters in sysfs, and what each one measures. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "file.h"
#include "meters.h"
#include "number.h"

/* Grace's firmware describes its meters as "Grace Power Socket 0" and so on. */
#define GRACE_SOCKET " Power Socket "
/* The words by which firmware says that a meter is of one part. */
#define PARTS "cpu|gpu|dram|memory|package|socket|soc|io|accelerator|fpga|pcie|nic|disk|fan?(s)"

static bool matches_pattern(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

/* Reads the file named by the first @length bytes of @path and @suffix.  Never NULL. */
static char *read_attribute(const char *path, size_t length, const char *suffix)
{
	char *file = xasprintf("%.*s%s", (int)length, path, suffix), *text = file_read_line(file);

	free(file);
	return text ? text : xstrdup("");
}

static bool name_taken(const struct meters *meters, const char *name)
{
	for (size_t i = 0; i < meters->count; i++)
		if (!strcmp(meters->all[i].name, name))
			return true;
	return false;
}

/* Links in sysfs can lead to one file by several paths. */
static bool already_found(const struct meters *meters, const char *path)
{
	struct stat file, other;

	if (stat(path, &file))
		return false;
	for (size_t i = 0; i < meters->count; i++)
		if (!stat(meters->all[i].path, &other) && other.st_dev == file.st_dev &&
		    other.st_ino == file.st_ino)
			return true;
	return false;
}

/* Takes ownership of @name and @label. */
static struct meter *add_meter(struct meters *meters, const char *path, char *name, char *label)
{
	char *unique = xstrdup(name);
	struct meter *meter;

	for (int copy = 2; name_taken(meters, unique); copy++) {
		free(unique);
		unique = xasprintf("%s.%d", name, copy);
	}
	free(name);
	meter = XAPPEND(meters->all, meters->count);
	*meter = (struct meter){ .name = unique, .path = xstrdup(path), .label = label };
	meter->fd = open(path, O_RDONLY | O_CLOEXEC);
	meter->error = meter->fd < 0 ? errno : 0;
	return meter;
}

static size_t count_rank(const struct meters *meters, enum meter_rank rank)
{
	size_t count = 0;

	for (size_t i = 0; i < meters->count; i++)
		count += meters->all[i].rank == rank;
	return count;
}

/* Zones are numbered in hex, and "intel-rapl:a:1" is a subzone of "intel-rapl:a". */
static void add_zone(struct meters *meters, const char *path)
{
	size_t length = strrchr(path, '/') - path, parent_length = strrchr(path, ':') - path;
	bool subzone = matches_pattern("*:+([0-9a-f]):+([0-9a-f])/energy_uj", path);
	char *name = read_attribute(path, length, "/name");
	char *package = subzone ? read_attribute(path, parent_length, "/name") : xstrdup(name);
	char *range = read_attribute(path, length, "/max_energy_range_uj");
	char *full_name =
		subzone ? xasprintf("rapl.%s.%s", package, name) : xasprintf("rapl.%s", name);
	char *die = strstr(package, "-die-");
	enum meter_rank rank = METER_PART;
	struct meter *meter;

	/* Any package can show the platform, as "psys" or "psys-N", but there is only one platform. */
	if (matches_pattern("psys?(-*)", name) && !count_rank(meters, METER_PSYS))
		rank = METER_PSYS;
	else if (matches_pattern("@(package*|dram)", name))
		rank = METER_PACKAGES;
	if (die)
		*die = '\0';
	meter = add_meter(meters, path, full_name, xstrdup(""));
	meter->rank = rank;
	meter->counter = true;
	meter->may_stand_still = !strcmp(name, "dram");
	meter->domain = xasprintf("%s/%s", package, subzone ? name : "");
	number_parse_u64(range, &meter->range_uj);
	free(name);
	free(package);
	free(range);
}

/* The label is the firmware's free text.  One that names no part is taken for a power supply. */
static enum meter_rank acpi_rank(const char *label)
{
	if (matches_pattern("Module" GRACE_SOCKET "*", label))
		return METER_MODULES;
	if (matches_pattern("@(Grace|TH500)" GRACE_SOCKET "*", label))
		return METER_SOCKETS;
	if (!fnmatch("?(*[ _-])@(" PARTS ")?([0-9 _-]*)", label, FNM_EXTMATCH | FNM_CASEFOLD))
		return METER_PART;
	return METER_PLATFORM;
}

static enum meter_rank channel_rank(const char *chip, const char *label)
{
	if (matches_pattern("?(acpi_)power_meter", chip))
		return acpi_rank(label);
	if (matches_pattern("Esocket*", label))
		return METER_SOCKETS;
	/* Ampere's two meters do not overlap, and make up a socket. */
	if (!strcmp(chip, "apm_xgene") && matches_pattern("@(CPU|IO) power", label))
		return METER_SOCKETS;
	if (!strcmp(chip, "corsairpsu"))
		return strcmp(label, "power total") ? METER_PART : METER_SUPPLIES;
	if (matches_pattern("@(amd_hsmp_hwmon|fam15h_power)", chip))
		return METER_AMD_SOCKETS;
	if (matches_pattern("@(amdgpu|radeon|nouveau|i915|xe|BAT*|*battery*)", chip))
		return METER_PART;
	return METER_UNKNOWN;
}

/* @path is such as ".../hwmon0/power1_input", whose channel is "power1". */
static void add_channel(struct meters *meters, const char *path)
{
	const char *file = strrchr(path, '/') + 1;
	size_t length = file - path - 1, channel_length = strcspn(file, "_");
	size_t stem_length = length + 1 + channel_length;
	char *average = xasprintf("%.*s_average", (int)stem_length, path);
	char *chip = read_attribute(path, length, "/name");
	char *label = read_attribute(path, stem_length, "_oem_info");
	bool has_average = strcmp(average, path) && !access(average, F_OK);

	/* Older drivers keep their files under device/, and some of those their name above it. */
	if (!*chip && matches_pattern("*/device/*", path)) {
		free(chip);
		chip = read_attribute(path, length - strlen("/device"), "/name");
	}
	if (!*label) {
		free(label);
		label = read_attribute(path, stem_length, "_label");
	}
	/* A counter for each core would take hundreds of descriptors. */
	if (!has_average && !matches_pattern("Ecore*", label)) {
		char *name = xasprintf("hwmon.%s.%.*s", chip, (int)channel_length, file);
		struct meter *meter = add_meter(meters, path, name, xstrdup(label));

		meter->rank = channel_rank(chip, label);
		meter->counter = *file == 'e';
	}
	free(average);
	free(chip);
	free(label);
}

static void scan_class(struct meters *meters, const char *sysfs, const char *pattern,
		       void (*add)(struct meters *meters, const char *path))
{
	char *full = xasprintf("%s/class/%s", sysfs, pattern);
	glob_t found;

	if (!glob(full, GLOB_BRACE, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (!already_found(meters, found.gl_pathv[i]))
				add(meters, found.gl_pathv[i]);
	globfree(&found);
	free(full);
}

/* RAPL's cores and graphics are inside their package.  DRAM is a subzone too, but is outside it. */
static bool is_inside_zone(const struct meter *inner, const struct meter *outer)
{
	size_t length = strrchr(outer->path, '/') - outer->path;

	return inner->domain && outer->domain && inner->rank == METER_PART &&
	       !strncmp(inner->path, outer->path, length) && inner->path[length] == ':';
}

/* A Grace module holds a socket, which holds the CPU and I/O rails. */
static bool is_inside_grace(const struct meter *inner, const struct meter *outer)
{
	const char *socket = strstr(inner->label, GRACE_SOCKET),
		   *other = strstr(outer->label, GRACE_SOCKET);

	return socket && other && !strcmp(socket, other) && outer->rank < inner->rank;
}

/* A supply's rails are in the same directory as its total. */
static bool is_inside_supply(const struct meter *inner, const struct meter *outer)
{
	size_t length = strrchr(outer->path, '/') + 1 - outer->path;

	return outer->rank == METER_SUPPLIES && inner->rank == METER_PART &&
	       !strncmp(inner->path, outer->path, length);
}

static void link_meter(struct meters *meters, struct meter *meter)
{
	for (const struct meter *other = meters->all; other < meters->all + meters->count;
	     other++) {
		bool inside = is_inside_zone(meter, other) || is_inside_grace(meter, other) ||
			      is_inside_supply(meter, other);

		if (inside && (!meter->outer || other->rank > meter->outer->rank))
			meter->outer = other;
		if (other->rank == METER_PSYS && other != meter &&
		    matches_pattern("rapl.psys*", meter->name))
			meter->outer = other;
		if (other < meter && !meter->twin && meter->domain && other->domain &&
		    !strcmp(meter->domain, other->domain))
			meter->twin = other;
	}
}

struct meters *meters_open(const char *sysfs, int64_t now_ns)
{
	struct meters *meters = xcalloc(1, sizeof(*meters));

	scan_class(meters, sysfs, "powercap/intel-rapl:*/energy_uj", add_zone);
	/* These are the same counters, read from memory instead of from registers. */
	if (!meters->count)
		scan_class(meters, sysfs, "powercap/intel-rapl-mmio:*/energy_uj", add_zone);
	scan_class(meters, sysfs,
		   "hwmon/*/{,device/}{power[0-9]{,[0-9]}_{average,input},energy[0-9]*_input}",
		   add_channel);
	for (size_t i = 0; i < meters->count; i++)
		link_meter(meters, &meters->all[i]);
	meters->rank = METER_PART;
	meters->changed = true;
	meters_restart(meters, now_ns);
	return meters;
}

void meters_close(struct meters *meters)
{
	if (!meters)
		return;
	for (size_t i = 0; i < meters->count; i++) {
		if (meters->all[i].fd >= 0)
			close(meters->all[i].fd);
		free(meters->all[i].name);
		free(meters->all[i].path);
		free(meters->all[i].label);
		free(meters->all[i].domain);
	}
	free(meters->all);
	free(meters->problem);
	free(meters);
}
