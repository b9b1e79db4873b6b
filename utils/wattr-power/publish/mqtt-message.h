/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Topics and payloads. */
#ifndef WATTR_POWER_MQTT_MESSAGE_H
#define WATTR_POWER_MQTT_MESSAGE_H

#include "backlog.h"

enum payload {
	PAYLOAD_JSON,
	PAYLOAD_DCDB
};

struct mqtt_settings {
	char *host, *prefix, *client_id, *username, *password_file, *ca_file;
	uint64_t port, qos;
	int64_t batch_ns;
	int payload;
	double dcdb_scale;
};

/* The prefix, then the name with '/' for each '.'.  The caller frees it. */
char *mqtt_topic(const char *prefix, const struct channel *channel);

/* Returns @size bytes, which the caller frees. */
char *mqtt_payload(const struct mqtt_settings *settings, const struct channel *channel,
		   const struct reading *readings, size_t count, size_t *size);

#endif
