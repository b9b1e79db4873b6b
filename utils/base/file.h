/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small files, read or replaced whole. */
#ifndef WATTR_BASE_FILE_H
#define WATTR_BASE_FILE_H

#include <stddef.h>
#include <sys/types.h>

/*
 * Returns the contents with a zero byte added, which the caller frees, or NULL
 * and errno: EFBIG past @limit bytes.  @size may be NULL.
 */
char *file_read(const char *path, size_t limit, size_t *size);

/* The same for a descriptor, which it closes.  For -1 it returns NULL, and leaves errno alone. */
char *file_read_all(int fd, size_t limit, size_t *size);

/* The first line of a short file, without the blanks at its end; or NULL and errno. */
char *file_read_line(const char *path);

enum file_durability {
	FILE_VOLATILE,
	FILE_SYNCED
};

/* Readers see the old contents or the new, never a part.  Returns 0 or a negative errno. */
int file_replace(const char *path, const void *data, size_t size, mode_t mode,
		 enum file_durability durability);

#endif
