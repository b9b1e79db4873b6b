// SPDX-License-Identifier: GPL-2.0-or-later
#include "json-reader.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"

/* What malloc() may ask of the kernel, beyond what it is asked for. */
#define HEAP_STEP_BYTES 200000

struct json_object *json_read(struct json_tokener *tokener, const char *text, int length,
			      size_t room)
{
	struct json_object *value;

	free(xcheck(malloc(room + HEAP_STEP_BYTES)));
	value = json_tokener_parse_ex(tokener, text, length);
	/* The text "null" is the one that rightly gives NULL. */
	if (json_tokener_get_error(tokener) == json_tokener_success &&
	    strncasecmp(text + strspn(text, " \t\r\n"), "null", strlen("null")))
		xcheck(value);
	return value;
}
