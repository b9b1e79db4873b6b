// SPDX-License-Identifier: GPL-2.0-or-later
/* Fields of /proc/stat, /proc/meminfo and /proc/vmstat. */
#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc.h"
#include "sensor.h"
#include "suggest.h"

#define FIRST_CAPACITY 16384

static const char *const file_names[SOURCES] = {
	[SOURCE_STAT] = "stat",
	[SOURCE_MEMINFO] = "meminfo",
	[SOURCE_VMSTAT] = "vmstat",
};

/* The numbers on a "cpu" line, as in proc(5). */
static const char *const cpu_times[] = { "user", "nice",    "system", "idle",  "iowait",
					 "irq",	 "softirq", "steal",  "guest", "guest_nice" };

void proc_file_refresh(struct proc_file *file)
{
	size_t used = 0;
	ssize_t got;

	if (!file->text)
		return;
	while ((got = pread(file->fd, file->text + used, file->capacity - used - 1, (off_t)used)) >
	       0) {
		used += got;
		if (used + 1 == file->capacity) {
			file->capacity *= 2;
			file->text = xreallocarray(file->text, file->capacity, 1);
		}
	}
	file->text[got ? 0 : used] = '\0';
}

void proc_file_close(struct proc_file *file)
{
	if (file->text)
		close(file->fd);
	free(file->text);
}

static const char *next_line(const char *line)
{
	line = strchrnul(line, '\n');
	return *line ? line + 1 : line;
}

static const char *find_line(const char *line, const char *key)
{
	size_t length = strlen(key);

	for (; *line; line = next_line(line))
		if (!strncmp(line, key, length) && (line[length] == ' ' || line[length] == ':'))
			return line;
	return NULL;
}

static long double line_field(const char *line, int field)
{
	const char *at = line + strcspn(line, " :") + 1;
	long double value = NAN;
	char *end;

	for (int i = 0; i <= field; i++, at = end) {
		at += strspn(at, " ");
		if (!isdigit((unsigned char)*at))
			return NAN;
		value = strtoull(at, &end, 10);
	}
	return value;
}

void proc_sample(struct sensor *sensor)
{
	const char *from = sensor->proc->text;

	/* Probes are in the file's order, so each search goes on from the last. */
	for (size_t i = 0; i < sensor->count; i++) {
		const char *line = find_line(from, sensor->probes[i].key);

		sensor->probes[i].raw = line ? line_field(line, sensor->field) : NAN;
		from = line ?: from;
	}
}

static char *open_file(struct proc_file *file, const char *procfs, const char *name)
{
	char *path = xasprintf("%s/%s", procfs, name), *cause = NULL;

	file->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0) {
		cause = xasprintf("cannot open %s: %m", path);
	} else {
		file->capacity = FIRST_CAPACITY;
		file->text = xcalloc(file->capacity, 1);
		proc_file_refresh(file);
	}
	free(path);
	return cause;
}

static bool is_cpu_line(const char *line)
{
	return !strncmp(line, "cpu", 3) && isdigit((unsigned char)line[3]);
}

static size_t count_cpus(const struct proc_file *file)
{
	size_t count = 0;

	for (const char *line = file->text; *line; line = next_line(line))
		count += is_cpu_line(line);
	/* More may come online. */
	return MAX(count, (size_t)sysconf(_SC_NPROCESSORS_CONF));
}

static void add_cpus(struct sensor *sensor)
{
	for (const char *line = sensor->proc->text; *line; line = next_line(line)) {
		size_t length = strcspn(line, "\n ");

		if (is_cpu_line(line))
			sensor_add_probe(sensor, xstrndup(line, length), -1)->key =
				xstrndup(line, length);
	}
}

static char *no_such_field(const struct sensor *sensor, const char *field, const char *procfs)
{
	enum source source = sensor->settings->source;
	char *text = xstrdup(sensor->proc->text), *rest = text, *cause;
	struct suggestion nearest = { .word = field };

	for (size_t i = 0; source == SOURCE_STAT && i < ARRAY_SIZE(cpu_times); i++)
		suggest_consider(&nearest, cpu_times[i]);
	while (rest) {
		char *line = strsep(&rest, "\n");

		suggest_consider(&nearest, strsep(&line, " :"));
	}
	cause = xasprintf("%s/%s has no field '%s'%s", procfs, file_names[source], field,
			  suggest_hint(&nearest));
	free(text);
	return cause;
}

char *proc_open(struct sensor *sensor, const char *field, const struct sampling_settings *settings)
{
	enum source source = sensor->settings->source;
	bool cpu_time = false;
	char *cause = NULL;

	if (!sensor->proc->text)
		cause = open_file(sensor->proc, settings->procfs, file_names[source]);
	if (cause)
		return cause;
	for (size_t i = 0; source == SOURCE_STAT && i < ARRAY_SIZE(cpu_times); i++) {
		if (!strcmp(field, cpu_times[i])) {
			sensor->field = (int)i;
			cpu_time = true;
		}
	}
	if (sensor->settings->per_cpu && !cpu_time)
		settings_die(
			settings, &sensor->settings->heading,
			"per_cpu is for the times in /proc/stat: user, system, idle and so on");
	if (sensor->settings->per_cpu)
		add_cpus(sensor);
	else
		sensor_add_probe(sensor, NULL, -1)->key = xstrdup(cpu_time ? "cpu" : field);
	if (cpu_time)
		sensor->cpus = sensor->settings->per_cpu ? 1 : count_cpus(sensor->proc);
	sensor->delta =
		source != SOURCE_MEMINFO && strncmp(field, "nr_", 3) && strncmp(field, "procs_", 6);
	proc_sample(sensor);
	if (!sensor->count || isnan(sensor->probes[0].raw))
		return no_such_field(sensor, field, settings->procfs);
	return NULL;
}
