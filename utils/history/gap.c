// SPDX-License-Identifier: GPL-2.0-or-later
#include "gap.h"

#include <string.h>

#include "alloc.h"
#include "label.h"
#include "timestamp.h"

static const struct {
	const char *word, *phrase;
} causes[] = {
	[GAP_UNRECORDED] = { NULL, "nothing was recorded" },
	[GAP_DAMAGED] = { "damaged", "the history is damaged" },
	[GAP_CUT] = { "cut", "only a step that lies mostly outside the range is left" },
	[GAP_OFF] = { "off", "accounting was switched off within the time" },
	[GAP_LATE] = { "late", "the host has sent nothing" },
};

int64_t gap_length_ns(const struct gap *gap)
{
	if (gap->off_ns)
		return gap->off_ns;
	return gap->to_ns - gap->from_ns;
}

char *gap_text(const struct gap *gap)
{
	char from[TIMESTAMP_BYTES], to[TIMESTAMP_BYTES], length[LABEL_SHORT_BYTES];

	return xasprintf("Gap of %s%s%s: %s from %s to %s",
			 label_quantity(length, gap_length_ns(gap), WATTR_UNIT_NS),
			 gap->host ? " on " : "", gap->host ?: "", causes[gap->cause].phrase,
			 timestamp_format(from, gap->from_ns), timestamp_format(to, gap->to_ns));
}

void gap_write_members(struct json_writer *json, const struct gap *gap)
{
	if (gap->host)
		json_put_text(json, "host", gap->host);
	json_put_time(json, "from", gap->from_ns);
	json_put_time(json, "to", gap->to_ns);
	if (causes[gap->cause].word)
		json_put_text(json, "cause", causes[gap->cause].word);
	if (gap->off_ns)
		json_put_i64(json, "off_ns", gap->off_ns);
}

enum gap_cause gap_find_cause(const char *word)
{
	for (size_t i = 0; word && i < ARRAY_SIZE(causes); i++)
		if (causes[i].word && !strcmp(word, causes[i].word))
			return i;
	return GAP_UNRECORDED;
}
