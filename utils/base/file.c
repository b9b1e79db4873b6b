// SPDX-License-Identifier: GPL-2.0-or-later
#include "file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"

#define BLOCK_BYTES 4096

char *file_read_all(int fd, size_t limit, size_t *size)
{
	size_t used = 0, capacity = 0;
	char *data = NULL;
	ssize_t got;
	int cause;

	if (fd < 0)
		return NULL;
	do {
		if (used == capacity) {
			capacity = 2 * capacity + BLOCK_BYTES;
			data = xreallocarray(data, capacity + 1, 1);
		}
		got = TEMP_FAILURE_RETRY(read(fd, data + used, capacity - used));
		used += got > 0 ? got : 0;
	} while (got > 0 && used <= limit);
	cause = got < 0 ? errno : EFBIG;
	close(fd);
	if (got) {
		free(data);
		errno = cause;
		return NULL;
	}
	data[used] = '\0';
	if (size)
		*size = used;
	return data;
}

char *file_read(const char *path, size_t limit, size_t *size)
{
	return file_read_all(open(path, O_RDONLY | O_CLOEXEC), limit, size);
}

char *file_read_line(const char *path)
{
	char *text = file_read(path, BLOCK_BYTES, NULL);
	size_t length;

	if (!text)
		return NULL;
	for (length = strcspn(text, "\n"); length && isspace((unsigned char)text[length - 1]);)
		length--;
	text[length] = '\0';
	return text;
}

static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, data, size));

		if (written < 0)
			return -1;
		data += written;
		size -= written;
	}
	return 0;
}

int file_replace(const char *path, const void *data, size_t size, mode_t mode,
		 enum file_durability durability)
{
	struct stat old;
	char *temporary;
	int fd, error = 0;

	/* Renaming over /dev/null, as root, would replace the device. */
	if (!stat(path, &old) && !S_ISREG(old.st_mode))
		return S_ISDIR(old.st_mode) ? -EISDIR : -EINVAL;
	temporary = xasprintf("%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0 || fchmod(fd, mode) || write_all(fd, data, size) ||
	    (durability == FILE_SYNCED && fsync(fd)))
		error = -errno;
	if (fd >= 0 && close(fd) && !error)
		error = -errno;
	if (!error && rename(temporary, path))
		error = -errno;
	if (error && fd >= 0)
		unlink(temporary);
	free(temporary);
	return error;
}
