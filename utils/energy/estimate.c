// SPDX-License-Identifier: GPL-2.0-or-later
#include "estimate.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "file.h"
#include "number.h"

#define MAGIC "wattr-estimate"
#define FORMAT_VERSION 1

enum {
	VERSION,
	RUN,
	UJ,
	SPAN_NS,
	FIELDS
};

int estimate_write(const char *path, uint64_t run, struct energy total)
{
	char line[128];
	int length = snprintf(line, sizeof(line), MAGIC " %d %" PRIu64 " %" PRIu64 " %" PRId64 "\n",
			      FORMAT_VERSION, run, total.uj, total.span_ns);

	return file_replace(path, line, length, 0644, FILE_VOLATILE);
}

/* Returns NULL, or what is wrong with the file. */
static const char *read_fields(const char *path, uint64_t fields[FIELDS])
{
	char *line = file_read_line(path), *rest = line;
	int count = 0;

	if (!line && errno == ENOENT)
		return "it does not exist; is wattr-power running, with a model that estimates?";
	if (!line)
		return strerror(errno);
	if (!strcmp(strsep(&rest, " "), MAGIC))
		while (rest && count < FIELDS &&
		       !number_parse_u64(strsep(&rest, " "), &fields[count]))
			count++;
	free(line);
	if (count && fields[VERSION] > FORMAT_VERSION)
		return "it is from a newer wattr-power";
	if (count < FIELDS || fields[SPAN_NS] > INT64_MAX)
		return "wattr-power did not write it";
	return NULL;
}

const char *estimate_read(struct estimate_reader *reader, const char *path, struct energy *energy)
{
	uint64_t fields[FIELDS] = { 0 };
	const char *cause = read_fields(path, fields);

	if (!cause) {
		struct energy before = reader->total,
			      now = { fields[UJ], (int64_t)fields[SPAN_NS] };

		if (fields[RUN] != reader->run)
			cause = "this is the first look at it";
		else if (now.uj <= before.uj || now.span_ns <= before.span_ns)
			cause = "it has not moved; is wattr-power running?";
		else
			*energy =
				(struct energy){ now.uj - before.uj, now.span_ns - before.span_ns };
		reader->run = fields[RUN];
		reader->total = now;
	}
	if (!cause)
		return NULL;
	snprintf(reader->problem, sizeof(reader->problem), "no estimate from %s: %s", path, cause);
	return reader->problem;
}
