// SPDX-License-Identifier: GPL-2.0-or-later
#include "sign-in.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc.h"
#include "file.h"

#define KEY_MARK "#key="

static char *link_path(const char *history_path)
{
	return xasprintf("%s.page", history_path);
}

char *sign_in_make_key(void)
{
	uint64_t random[2];

	if (getentropy(random, sizeof(random)))
		die("cannot make the page's key: %m");
	return xasprintf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
}

char *sign_in_publish(const char *history_path, const char *url, const char *key)
{
	char *link = key ? xasprintf("%s/" KEY_MARK "%s\n", url, key) : xasprintf("%s/\n", url);
	char *path = link_path(history_path), *error = NULL;
	int err = file_replace(path, link, strlen(link), 0640, FILE_VOLATILE);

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

	free(path);
	errno = cause;
	return link;
}

bool sign_in_link_has_key(const char *link)
{
	return strstr(link, KEY_MARK);
}
