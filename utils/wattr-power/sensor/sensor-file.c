// SPDX-License-Identifier: GPL-2.0-or-later
/* A number in a file, or in each file that a wildcard matches. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "alloc.h"
#include "sensor.h"

#define FILE_BYTES 65536
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK)

static long double parse_reading(const struct sensor *sensor, char *text)
{
	regmatch_t matches[2];
	long double value;
	char *end;

	if (sensor->pattern) {
		const regmatch_t *match = &matches[sensor->pattern->re_nsub ? 1 : 0];

		if (regexec(sensor->pattern, text, ARRAY_SIZE(matches), matches, 0) ||
		    match->rm_so < 0)
			return NAN;
		text[match->rm_eo] = '\0';
		text += match->rm_so;
	}
	value = strtold(text, &end);
	return end == text || *end == ',' ? NAN : value;
}

void file_sample(struct sensor *sensor)
{
	char text[FILE_BYTES];

	for (struct probe *probe = sensor->probes; probe < sensor->probes + sensor->count;
	     probe++) {
		ssize_t length;

		if (probe->key) {
			if (probe->fd >= 0)
				close(probe->fd);
			probe->fd = open(probe->key, OPEN_FLAGS);
		}
		length = probe->fd < 0 ? -1 : pread(probe->fd, text, sizeof(text) - 1, 0);
		text[length < 0 ? 0 : length] = '\0';
		probe->raw = parse_reading(sensor, text);
	}
}

/* Names a match by the components that had wildcards: "cpu3", "hwmon0_temp1_input". */
static char *part_name(const char *wildcard, const char *path)
{
	char *name = xcalloc(strlen(path) + 1, 1), *end = name;

	while (*(wildcard += strspn(wildcard, "/")) && *(path += strspn(path, "/"))) {
		size_t wanted = strcspn(wildcard, "/"), found = strcspn(path, "/");

		if (strcspn(wildcard, "*?[") < wanted) {
			if (end > name)
				*end++ = '_';
			end = mempcpy(end, path, found);
		}
		wildcard += wanted;
		path += found;
	}
	if (*name)
		return name;
	free(name);
	return NULL;
}

static char *add_file(struct sensor *sensor, const char *wildcard, const char *path)
{
	int fd = open(path, OPEN_FLAGS);
	struct statfs system;
	struct probe *probe;

	if (fd < 0)
		return xasprintf("cannot open %s: %m", path);
	probe = sensor_add_probe(sensor, part_name(wildcard, path), fd);
	/*
	 * The kernel's files stay open, since we may drop the privilege to open them.
	 * Any other file is opened for each read, since a script may replace it.
	 */
	if (!fstatfs(fd, &system) && system.f_type != SYSFS_MAGIC &&
	    system.f_type != PROC_SUPER_MAGIC && system.f_type != DEBUGFS_MAGIC)
		probe->key = xstrdup(path);
	return NULL;
}

static void compile_pattern(struct sensor *sensor, const struct sampling_settings *settings)
{
	char cause[128];
	int error;

	sensor->pattern = xcalloc(1, sizeof(*sensor->pattern));
	error = regcomp(sensor->pattern, sensor->settings->pattern, REG_EXTENDED | REG_NEWLINE);
	if (!error)
		return;
	regerror(error, sensor->pattern, cause, sizeof(cause));
	settings_die(settings, &sensor->settings->heading, xasprintf("pattern: %s", cause));
}

static bool any_reading(struct sensor *sensor)
{
	file_sample(sensor);
	for (size_t i = 0; i < sensor->count; i++)
		if (!isnan(sensor->probes[i].raw))
			return true;
	return false;
}

char *file_open(struct sensor *sensor, const char *path, const struct sampling_settings *settings)
{
	char *wildcard = strncmp(path, "/sys/", 5) ? xstrdup(path) :
						     xasprintf("%s%s", settings->sysfs, path + 4);
	char *cause = NULL;
	glob_t found;

	if (sensor->settings->pattern)
		compile_pattern(sensor, settings);
	if (glob(wildcard, GLOB_NOMAGIC, NULL, &found))
		cause = xasprintf("no file matches %s", wildcard);
	for (size_t i = 0; !cause && i < found.gl_pathc; i++)
		cause = add_file(sensor, wildcard, found.gl_pathv[i]);
	if (!cause && !any_reading(sensor))
		cause = xasprintf(sensor->pattern ? "the pattern finds no number in %s" :
						    "%s does not start with a number",
				  wildcard);
	globfree(&found);
	free(wildcard);
	return cause;
}
