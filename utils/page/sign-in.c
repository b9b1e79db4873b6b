// SPDX-License-Identifier: GPL-2.0-or-later
#include "sign-in.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "alloc.h"
#include "file.h"

#define KEY_MARK "#key="

static char *link_path(const char *history_path)
{
	return xasprintf("%s.page", history_path);
}

/* A file that nobody has locked was left by a daemon that was killed. */
static int lock_until_exit(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 || flock(fd, LOCK_SH | LOCK_NB) ? -errno : 0;
}

static bool is_left_over(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_free = fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB);

	if (fd >= 0)
		close(fd);
	return is_free;
}

char *sign_in_publish(const char *history_path, const char *url, const char *key)
{
	char *link = key ? xasprintf("%s/" KEY_MARK "%s\n", url, key) : xasprintf("%s/\n", url);
	char *path = link_path(history_path), *error = NULL;
	int err = file_replace(path, link, strlen(link), 0640, FILE_VOLATILE);

	if (!err)
		err = lock_until_exit(path);
	if (err)
		error = xasprintf("cannot write %s: %s", path, strerror(-err));
	free(path);
	free(link);
	return error;
}

void sign_in_withdraw(const char *history_path)
{
	char *path = link_path(history_path);

	unlink(path);
	free(path);
}

char *sign_in_read_link(const char *history_path)
{
	char *path = link_path(history_path), *link = file_read_line(path);
	int cause = errno;

	if (link && is_left_over(path)) {
		free(link);
		link = NULL;
		cause = ENOENT;
	}
	free(path);
	errno = cause;
	return link;
}

bool sign_in_link_has_key(const char *link)
{
	return strstr(link, KEY_MARK);
}
