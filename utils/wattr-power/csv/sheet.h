/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The wanted columns of a CSV file, as text. */
#ifndef WATTR_POWER_SHEET_H
#define WATTR_POWER_SHEET_H

#include <stdbool.h>
#include <stddef.h>

struct sheet {
	const char *path;
	char delimiter;
	const char *const *names;
	size_t columns, rows;
	char **cells;  /* row by row; NULL in a column that the file lacks */
	size_t *lines; /* where each row starts in the file */
};

/*
 * Finds the header and the delimiter by looking for @names, of which the one at
 * index @optional (SIZE_MAX for none) may be absent.  Dies on a bad file.
 */
void sheet_read(struct sheet *sheet, const char *path, const char *const *names, size_t count,
		size_t optional);
void sheet_free(struct sheet *sheet);

static inline char *sheet_cell(const struct sheet *sheet, size_t row, size_t column)
{
	return sheet->cells[row * sheet->columns + column];
}

/* Dies with the place and text of a cell, and then @cause. */
_Noreturn void sheet_die(const struct sheet *sheet, size_t row, size_t column, const char *cause);

#endif
