/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A listening TCP socket. */
#ifndef WATTR_DAEMON_LISTENER_H
#define WATTR_DAEMON_LISTENER_H

#include <stdbool.h>

struct listener {
	int fd;
	bool loopback;
	char address[96];	/* as bound: "127.0.0.1:9470" or "[::1]:9470" */
	char local_address[96]; /* the same, with loopback in place of 0.0.0.0 or [::] */
};

/* See http_options for @address.  Returns NULL, or the cause, which the caller frees. */
char *listener_open(struct listener *listener, const char *address);

/* The same answer as far as it depends on @address alone, for checking a configuration. */
char *listener_check(const char *address);

/* "db1" of "db1:9470" or "db1", and "::1" of "[::1]:9470".  The caller frees it. */
char *listener_host(const char *address);

#endif
