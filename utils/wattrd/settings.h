/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The defaults, then the configuration file, then the options. */
#ifndef WATTRD_SETTINGS_H
#define WATTRD_SETTINGS_H

#include <stdbool.h>

#include "client.h"
#include "recorder.h"
#include "config.h"

#define SETTINGS_PATH "/etc/wattr/wattrd.conf"

enum page_access {
	PAGE_OFF,
	PAGE_OPEN,
	PAGE_PRIVATE,
};

enum metrics_access {
	METRICS_PRIVATE,
	METRICS_OPEN,
};

struct settings {
	bool only_check;

	int64_t interval_ns;
	char *host, *user; /* NULL unless set */

	bool keep_history;
	struct recorder_options history;
	struct config_list totals_by; /* holds the keys of @history.limits */
	char *zone;		      /* NULL for the host's */

	struct client_options fleet; /* with no URL, nothing is sent */

	bool serve;
	enum page_access page;
	int metrics_access; /* an enum metrics_access */
	char *listen, *certificate_file, *key_file, *token_file;
	struct config_list host_names;
	uint64_t max_connections;

	struct config_list by, units_by;
	uint64_t max_series, max_unit_series, top_tags, max_tag_labels;
	int64_t series_idle_ns, tag_window_ns;

	bool charge_energy;
	char *sysfs, *estimate_file;
	struct config_list meters;
	double idle_watts; /* negative unless set */
	int64_t energy_interval_ns;
};

/* A mistake ends the program with a message, and so does --help. */
void settings_load(struct settings *settings, int argc, char **argv);
void settings_free(struct settings *settings);

/* Makes @query group by @keys.  Returns NULL, or the cause, which the caller frees. */
char *settings_group(struct wattr_query *query, const struct config_list *keys);

#endif
