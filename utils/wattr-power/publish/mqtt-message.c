// SPDX-License-Identifier: GPL-2.0-or-later
#include "mqtt-message.h"

#include <ctype.h>
#include <endian.h>
#include <math.h>
#include <string.h>

#include "alloc.h"

char *mqtt_topic(const char *prefix, const struct channel *channel)
{
	size_t length = strlen(prefix);
	char *topic;

	if (length && prefix[length - 1] == '/')
		length--;
	topic = xasprintf("%.*s/%s", (int)length, prefix, channel->name);
	/* Names that come from sysfs may contain MQTT's wildcards. */
	for (char *at = topic + length + 1; *at; at++) {
		if (*at == '.')
			*at = '/';
		else if (!isalnum((unsigned char)*at) && *at != '-')
			*at = '_';
	}
	return topic;
}

static void write_dcdb(FILE *out, const struct reading *readings, size_t count, double scale)
{
	for (size_t i = 0; i < count; i++) {
		double value = readings[i].value * scale;
		uint64_t pair[2];

		if (fabs(value) >= 0x1p63)
			continue;
		pair[0] = htole64(llround(value));
		pair[1] = htole64(readings[i].time_ns);
		fwrite(pair, sizeof(pair), 1, out);
	}
}

char *mqtt_payload(const struct mqtt_settings *settings, const struct channel *channel,
		   const struct reading *readings, size_t count, size_t *size)
{
	char *payload;
	FILE *out = xcheck(open_memstream(&payload, size));

	if (settings->payload == PAYLOAD_DCDB)
		write_dcdb(out, readings, count, settings->dcdb_scale);
	else
		readings_write_json(out, channel, readings, count);
	xclose_memstream(out);
	return payload;
}
