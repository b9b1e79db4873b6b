/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The names of this host's containers.  They come from the files of the kubelet, Docker and
 * Podman, as far as the caller may read them, and from the list that wattr-containers writes.
 */
#ifndef WATTR_CONTAINER_CONTAINERS_H
#define WATTR_CONTAINER_CONTAINERS_H

#include <stdbool.h>
#include <wattr.h>

#include "lookup.h"

#define CONTAINERS_DIRECTORY "/run/wattr"
#define CONTAINERS_PATH CONTAINERS_DIRECTORY "/containers"
#define CONTAINER_ID_BYTES 12

struct container {
	char id[CONTAINER_ID_BYTES + 1];
	uid_t owner;   /* 0, or the user whose own runtime has it */
	char *names;   /* as from a wattr_container_fn; NULL if no file has them */
	uint64_t scan; /* the last that found it */
};

/* It starts as zeros. */
struct containers {
	const char *root; /* NULL, or a directory that stands for "/" */
	/* If not NULL, is told of each directory whose changes call for another scan. */
	void (*watch)(void *context, const char *directory);
	void *context;

	struct container *at;
	size_t count;
	struct wattr_lookup by_id;
	uint64_t scan;
	int64_t scanned_ns;
	bool is_fresh; /* the last scan came after the snapshot that is being named */
};

/* Reads the list and the runtimes' files.  Containers that are gone stay known for a while. */
void containers_scan(struct containers *containers);

/* A wattr_container_fn.  It scans when it meets a new container, and otherwise seldom. */
const char *containers_find(void *containers, const char *path, const char *id);

/* For a snapshot that has just been taken. */
void containers_name(struct containers *containers, struct wattr_snapshot *snapshot);

/* The text for CONTAINERS_PATH.  The caller frees it. */
char *containers_format(const struct containers *containers);

void containers_free(struct containers *containers);

#endif
