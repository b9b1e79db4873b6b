/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where each runtime keeps the names of its containers. */
#ifndef WATTR_CONTAINER_RUNTIMES_H
#define WATTR_CONTAINER_RUNTIMES_H

#include <sys/types.h>

/* The strings are as the file has them, and may be NULL. */
struct found_container {
	uid_t owner;
	const char *id, *name_space, *pod, *name;
};

struct runtime_scan {
	const char *root; /* goes before every path */
	void (*found)(void *context, const struct found_container *container);
	void (*watch)(void *context, const char *directory);
	void *context;
};

/* Skips whatever is absent, forbidden or malformed.  Of two finds for one id, the later is better. */
void runtimes_scan(const struct runtime_scan *scan);

#endif
