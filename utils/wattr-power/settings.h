/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration file. */
#ifndef WATTR_POWER_SETTINGS_H
#define WATTR_POWER_SETTINGS_H

#include "mqtt-message.h"
#include "regressor.h"
#include "sampling-settings.h"

#define SETTINGS_PATH "/etc/wattr/wattr-power.conf"
#define MIN_INTERVAL_NS 1e7
#define MAX_INTERVAL_NS 3e11

struct settings {
	struct sampling_settings sampling;
	int64_t energy_interval_ns, backlog_ns;
	char *user;
	char *listen, *token_file, *certificate_file, *key_file;
	bool token_for_reading;
	struct config_list host_names;
	struct mqtt_settings mqtt;
	struct regressor_settings *regressors;
	size_t regressor_count;
};

/* With a NULL @path, reads SETTINGS_PATH, or else the shipped file.  Dies on a mistake. */
void settings_read(struct settings *settings, const char *path);
void settings_free(struct settings *settings);

#endif
