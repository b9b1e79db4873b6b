/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the configuration file says about sensors, aggregators and meters. */
#ifndef WATTR_POWER_SAMPLING_SETTINGS_H
#define WATTR_POWER_SAMPLING_SETTINGS_H

#include <stdint.h>

#include "config.h"

#define POWER_SENSOR "power"
#define TIME_HEADING "time"

enum source {
	SOURCE_EVENT,
	SOURCE_STAT,
	SOURCE_MEMINFO,
	SOURCE_VMSTAT,
	SOURCE_FILE,
	SOURCES
};
enum mode {
	MODE_LEVEL,
	MODE_DELTA,
	MODE_DEFAULT
};
enum operation {
	OPERATION_SUM,
	OPERATION_MEAN,
	OPERATION_MINIMUM,
	OPERATION_MAXIMUM
};

/* What every named section has. */
struct heading {
	char *name;
	int line;
	bool local;
};

struct sensor_settings {
	struct heading heading;
	char *sources[SOURCES]; /* exactly one is set */
	enum source source;
	char *pattern;
	double scale;
	int mode;
	bool per_cpu;
};

struct aggregator_settings {
	struct heading heading;
	struct config_list inputs;
	int operation;
};

struct sampling_settings {
	char *path; /* of the configuration file, for messages */
	int64_t interval_ns;
	char *sysfs, *procfs;
	struct config_list meters;
	struct sensor_settings *sensors;
	struct aggregator_settings *aggregators;
	size_t sensor_count, aggregator_count;
	struct config_list names; /* of all sensors, aggregators and regressors */
};

/* Dies unless @name is a section's, one of its parts, a meter's or a pattern. */
void settings_check_reference(const struct sampling_settings *settings, const struct heading *from,
			      const char *name);

/* Dies with the place of a section, and then the message. */
_Noreturn void settings_die(const struct sampling_settings *settings, const struct heading *heading,
			    const char *cause);

#endif
