/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration file. */
#ifndef WATTR_POWER_SETTINGS_H
#define WATTR_POWER_SETTINGS_H

#include "forest.h"
#include "shape.h"

#define SETTINGS_PATH "/etc/wattr/wattr-power.conf"
#define POWER_SENSOR "power"
#define TIME_HEADING "time"
#define MIN_INTERVAL_NS 1e7
#define MAX_INTERVAL_NS 3e11 /* in much longer, RAPL can wrap twice */
#define UNSET UINT64_MAX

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
	MODE_USUAL
};
enum operation {
	OPERATION_SUM,
	OPERATION_MEAN,
	OPERATION_MINIMUM,
	OPERATION_MAXIMUM
};
enum payload {
	PAYLOAD_JSON,
	PAYLOAD_DCDB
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

struct regressor_settings {
	struct heading heading;
	struct shape shape; /* what is NULL, empty or UNSET comes from the saved model */
	struct forest_options forest;
	uint64_t training_samples;
	double holdout;
	char *model, *estimate_file;
};

struct mqtt_settings {
	char *host, *prefix, *client_id, *username, *password_file, *ca_file;
	uint64_t port, qos;
	int64_t batch_ns;
	int payload;
	double dcdb_scale;
};

struct settings {
	char *path;
	int64_t interval_ns, energy_interval_ns, history_ns;
	char *sysfs, *procfs, *user;
	struct config_list meters;
	char *listen, *token_file, *certificate_file, *key_file;
	bool token_for_reading;
	struct config_list host_names;
	struct mqtt_settings mqtt;
	struct sensor_settings *sensors;
	struct aggregator_settings *aggregators;
	struct regressor_settings *regressors;
	size_t sensor_count, aggregator_count, regressor_count;
	struct config_list names; /* of all those sections */
};

/* With a NULL @path, reads SETTINGS_PATH, or else the shipped file.  Dies on a mistake. */
void settings_read(struct settings *settings, const char *path);
void settings_free(struct settings *settings);

/* Dies unless @name is a section's, one of its parts, a meter's or a pattern. */
void settings_check_reference(const struct settings *settings, const struct heading *from,
			      const char *name);

/* Dies with the place of a section, and then the message. */
_Noreturn void settings_die(const struct settings *settings, const struct heading *heading,
			    const char *cause);

#endif
