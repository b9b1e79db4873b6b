/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading one line of ClickHouse's TabSeparated format, from left to right. */
#ifndef WATTR_FLEET_LINE_H
#define WATTR_FLEET_LINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* After a failure, the calls give zeros and empty texts. */
struct line {
	char *rest;	/* NULL past the last field */
	bool is_totals; /* the line that WITH TOTALS adds */
	bool failed;
};

uint64_t line_number(struct line *line);

/* The text is inside the line. */
const char *line_text(struct line *line);

/* An array of at most @room numbers.  Returns how many it has. */
size_t line_numbers(struct line *line, uint64_t *numbers, size_t room);

/* A field that LINE_TEXTS() made of an array.  Returns how many texts it has. */
#define LINE_TEXTS(array) "arrayStringConcat(arrayMap(t -> concat(t, '\\0'), " array "))"
size_t line_texts(struct line *line, const char **texts, size_t room);

#endif
