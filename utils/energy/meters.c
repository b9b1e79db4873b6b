// SPDX-License-Identifier: GPL-2.0-or-later
#include "meters.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc.h"
#include "file.h"
#include "number.h"

/* The attribute @name of the directory that is the first @length bytes of @path. */
static char *attribute(const char *path, size_t length, const char *name)
{
	char *file = xasprintf("%.*s/%s", (int)length, path, name), *text = file_read_line(file);

	free(file);
	return text ? text : xstrdup("");
}

static bool matches(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

static bool name_taken(const struct meters *meters, const char *name)
{
	for (size_t i = 0; i < meters->count; i++)
		if (!strcmp(meters->all[i].name, name))
			return true;
	return false;
}

static struct meter *add_meter(struct meters *meters, const char *path, char *name,
			       enum meter_rank rank)
{
	char *unique = xstrdup(name);
	struct meter *meter;

	for (int copy = 2; name_taken(meters, unique); copy++) {
		free(unique);
		unique = xasprintf("%s.%d", name, copy);
	}
	free(name);
	meter = XAPPEND(meters->all, meters->count);
	*meter = (struct meter){ .name = unique, .path = xstrdup(path), .rank = rank };
	meter->fd = open(path, O_RDONLY | O_CLOEXEC);
	meter->error = meter->fd < 0 ? errno : 0;
	return meter;
}

/* A zone "intel-rapl:0:1" is inside "intel-rapl:0". */
static void add_zone(struct meters *meters, const char *path)
{
	size_t length = strrchr(path, '/') - path, outer = strrchr(path, ':') - path;
	bool inner = matches("*/intel-rapl*:+([0-9]):+([0-9])/energy_uj", path);
	char *name = attribute(path, length, "name"), *parent = attribute(path, outer, "name");
	char *range = attribute(path, length, "max_energy_range_uj");
	enum meter_rank rank = METER_PART;
	struct meter *meter;

	if (!strcmp(name, "psys"))
		rank = METER_PSYS;
	else if (matches("@(package*|dram)", name))
		rank = METER_PACKAGES;
	meter = add_meter(
		meters, path,
		inner ? xasprintf("rapl.%s.%s", parent, name) : xasprintf("rapl.%s", name), rank);
	meter->counter = true;
	number_parse_u64(range, &meter->range_uj);
	free(name);
	free(parent);
	free(range);
}

static enum meter_rank channel_rank(const char *chip, const char *label)
{
	if (matches("?(acpi_)power_meter", chip))
		return METER_PLATFORM;
	if (matches("Esocket*", label) || matches("@(amd_hsmp_hwmon|fam15h_power)", chip))
		return METER_SOCKETS;
	if (matches("@(amdgpu|radeon|nouveau|i915|xe|BAT*|*battery*)", chip))
		return METER_PART;
	return METER_UNKNOWN;
}

static void add_channel(struct meters *meters, const char *path)
{
	const char *file = strrchr(path, '/') + 1;
	size_t length = file - path - 1;
	int stem = (int)strcspn(file, "_");
	char *label_file = xasprintf("%.*s_label", stem, file);
	char *average = xasprintf("%.*s_average", (int)(length + 1 + stem), path);
	char *chip = attribute(path, length, "name"), *label = attribute(path, length, label_file);
	bool has_average = strcmp(average, path) && !access(average, F_OK);

	/* Older drivers keep their files under device/, and some of those their name above it. */
	if (!*chip && matches("*/device/*", path)) {
		free(chip);
		chip = attribute(path, length - strlen("/device"), "name");
	}
	/* A counter for each core would take hundreds of descriptors. */
	if (!has_average && !matches("Ecore*", label))
		add_meter(meters, path, xasprintf("hwmon.%s.%.*s", chip, stem, file),
			  channel_rank(chip, label))
			->counter = *file == 'e';
	free(label_file);
	free(average);
	free(chip);
	free(label);
}

static void scan(struct meters *meters, const char *sysfs, const char *pattern,
		 void (*add)(struct meters *meters, const char *path))
{
	char *full = xasprintf("%s/class/%s", sysfs, pattern);
	glob_t found;

	if (!glob(full, GLOB_BRACE, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			add(meters, found.gl_pathv[i]);
	globfree(&found);
	free(full);
}

struct meters *meters_open(const char *sysfs, int64_t now_ns)
{
	struct meters *meters = xcalloc(1, sizeof(*meters));

	scan(meters, sysfs, "powercap/intel-rapl:*/energy_uj", add_zone);
	/* The same counters by another road. */
	if (!meters->count)
		scan(meters, sysfs, "powercap/intel-rapl-mmio:*/energy_uj", add_zone);
	scan(meters, sysfs,
	     "hwmon/*/{,device/}{power[0-9]{,[0-9]}_{average,input},energy[0-9]*_input}",
	     add_channel);
	meters->rank = METER_PART;
	meters_restart(meters, now_ns);
	return meters;
}

void meters_restart(struct meters *meters, int64_t now_ns)
{
	for (size_t i = 0; i < meters->count; i++) {
		meters->all[i].started = false;
		meters->all[i].unclaimed = (struct energy){ 0 };
		meter_read(&meters->all[i], now_ns);
	}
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
	}
	free(meters->all);
	free(meters->problem);
	free(meters);
}

const char *meters_choose(struct meters *meters, char *const *patterns, size_t count)
{
	for (size_t i = 0; count && i < meters->count; i++)
		meters->all[i].rank = METER_PART;
	for (size_t p = 0; p < count; p++) {
		bool found = false;

		for (size_t i = 0; i < meters->count; i++) {
			if (matches(patterns[p], meters->all[i].name)) {
				meters->all[i].rank = METER_PACKAGES;
				found = true;
			}
		}
		if (!found)
			return patterns[p];
	}
	return NULL;
}

/* A rank with a meter missing would understate the machine, so it is all or none. */
static bool rank_usable(const struct meters *meters, enum meter_rank rank)
{
	size_t members = 0;

	for (size_t i = 0; i < meters->count; i++) {
		if (meters->all[i].rank == rank && meters->all[i].error)
			return false;
		members += meters->all[i].rank == rank;
	}
	return rank == METER_UNKNOWN ? members == 1 : members > 0;
}

static const char *set_problem(struct meters *meters, char *problem)
{
	free(meters->problem);
	meters->problem = problem;
	return problem;
}

const char *meters_missing(struct meters *meters)
{
	for (enum meter_rank rank = 0; rank < METER_PART; rank++)
		if (rank_usable(meters, rank))
			return NULL;
	for (size_t i = 0; i < meters->count; i++) {
		const struct meter *meter = &meters->all[i];

		if (meter->error == EACCES || meter->error == EPERM)
			return set_problem(
				meters,
				xasprintf(
					"no permission to read the power meter %s; start as root, or with CAP_DAC_READ_SEARCH",
					meter->path));
		if (meter->error)
			return set_problem(meters, xasprintf("cannot open the power meter %s: %s",
							     meter->path, strerror(meter->error)));
	}
	if (!meters->count)
		return "no power meter: this machine shows neither RAPL nor a hwmon power sensor";
	return set_problem(
		meters,
		xasprintf(
			"no power meter is known to cover the machine; name those to add up, such as %s, in 'meters'",
			meters->all[0].name));
}

/* Returns a meter of @rank that has no reading, or NULL and their sum. */
static const struct meter *rank_sum(const struct meters *meters, enum meter_rank rank,
				    struct energy *sum)
{
	const struct meter *silent = NULL;

	*sum = (struct energy){ 0 };
	for (size_t i = 0; i < meters->count; i++) {
		const struct meter *meter = &meters->all[i];

		if (meter->rank != rank)
			continue;
		/* Some machines have a DRAM zone that never counts. */
		if (isnan(meter->watts) && !matches("rapl*.dram", meter->name) &&
		    !meter->unclaimed.uj)
			return meter;
		if (isnan(meter->watts))
			silent = meter;
		sum->uj += meter->unclaimed.uj;
		sum->span_ns = MAX(sum->span_ns, meter->unclaimed.span_ns);
	}
	return sum->uj ? NULL : silent;
}

const char *meters_read(struct meters *meters, int64_t now_ns, struct energy *energy)
{
	const struct meter *silent = NULL;

	for (size_t i = 0; i < meters->count; i++)
		meter_read(&meters->all[i], now_ns);
	/* Pass over a rank that has never counted, but do not swap measures at each hiccup. */
	for (enum meter_rank rank = 0; rank <= meters->rank && rank < METER_PART; rank++) {
		if (!rank_usable(meters, rank))
			continue;
		silent = rank_sum(meters, rank, energy);
		if (silent)
			continue;
		meters->rank = rank;
		for (size_t i = 0; i < meters->count; i++)
			meters->all[i].unclaimed = (struct energy){ 0 };
		return NULL;
	}
	if (!silent)
		return meters_missing(meters);
	/* What the others counted meanwhile would make the next sum a mix of spans. */
	for (size_t i = 0; !silent->counter && i < meters->count; i++)
		meters->all[i].unclaimed = (struct energy){ 0 };
	return set_problem(meters, xasprintf("the power meter %s gives no reading", silent->name));
}

bool meters_counts(const struct meters *meters, const struct meter *meter)
{
	return meter->rank == meters->rank && meter->rank != METER_PART;
}
