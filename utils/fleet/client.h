/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ClickHouse's HTTP interface.
 *
 * The first failure is kept in @error, and from then on every request does nothing, so a caller
 * makes a series of them and looks once.
 */
#ifndef WATTR_FLEET_CLIENT_H
#define WATTR_FLEET_CLIENT_H

#include <stdatomic.h>
#include <stdio.h>

#include "line.h"

/* All but @url may be NULL.  A user may also be in the URL, as in https://reader@db:8443. */
struct client_options {
	char *url, *user, *password_file, *ca_file;
};

struct client {
	void *curl;
	char *url; /* without a user */
	char *error;
	const atomic_bool *stop; /* if not NULL, abandons the request once it is set */
};

/* A table that goes with a query, which says "IN name". */
struct id_set {
	const char *name;
	uint64_t *ids;
	size_t count;
};

/* Its text is written to @out, between sql_begin() and one of the requests, which frees it. */
struct sql {
	FILE *out;
	char *text;
	size_t size;
	const struct id_set *sets;
	size_t nr_sets;
};

FILE *sql_begin(struct sql *sql);

/* Writes a string literal.  @text may hold any bytes. */
void sql_write_text(FILE *out, const char *text);

/* NULL, or what is wrong with a URL, which the caller frees. */
char *client_check_url(const char *url);

/* It makes no request.  The first call must come before any other thread starts. */
void client_open(struct client *client, const struct client_options *options);

/* Returns @error, which the caller frees. */
char *client_close(struct client *client);

/* For a statement with no result. */
void client_run(struct client *client, struct sql *sql);

/* @read_line must take every field of a line.  It may make no request of its own. */
void client_select(struct client *client, struct sql *sql,
		   void (*read_line)(struct line *line, void *context), void *context);

/* For a result of one number.  It gives 0 for none. */
uint64_t client_count(struct client *client, struct sql *sql);

/* @sql is an INSERT.  When this returns, each shard has stored its part of @data. */
void client_insert(struct client *client, struct sql *sql, const void *data, size_t size);

#endif
