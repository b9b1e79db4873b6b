/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The frame of every JSON document that wattr-power writes: one object, on one line. */
#ifndef WATTR_POWER_DOCUMENT_H
#define WATTR_POWER_DOCUMENT_H

#include "json-writer.h"

/* Of reports, HTTP answers and MQTT payloads.  A model file has a version of its own. */
#define DOCUMENT_VERSION 1

static inline struct json_writer document_begin(FILE *out, unsigned int version)
{
	struct json_writer json = { out, JSON_COMPACT };

	json_begin_object(&json, NULL);
	json_put_u64(&json, "version", version);
	return json;
}

static inline void document_end(struct json_writer *json)
{
	json_end_object(json);
	fputc('\n', json->out);
}

#endif
