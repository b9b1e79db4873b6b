/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sends the backlog to an MQTT broker, from a thread of its own.  A batch stays
 * unsent until the broker has taken all of it, so an outage that is shorter than
 * the backlog loses nothing, though a batch may come twice.
 */
#ifndef WATTR_POWER_MQTT_H
#define WATTR_POWER_MQTT_H

#include "mqtt-message.h"

struct mqtt;

struct mqtt_status {
	bool connected;
	uint64_t messages, dropped_ticks;
};

/* Dies on bad settings, but not if the broker is unreachable. */
struct mqtt *mqtt_start(const struct mqtt_settings *settings, struct backlog *backlog);

/* Sends what is left.  Returns false, and frees nothing, if the thread is stuck in connecting. */
bool mqtt_stop(struct mqtt *mqtt);

struct mqtt_status mqtt_status(struct mqtt *mqtt);

#endif
