/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The routes: /metrics, and the live page at /, whose scripts use /page/. */
#ifndef WATTRD_SERVER_H
#define WATTRD_SERVER_H

#include "http.h"
#include "metrics.h"
#include "sender.h"

struct server {
	const struct settings *settings;
	struct metrics *metrics;
	struct sender *sender; /* or NULL */
	struct http_server *http;
	char *page_key; /* NULL while the page is open to all */
};

/* A failure ends the program. */
void server_start(struct server *server);

/* Gives back the memory that is kept for the next click, once nobody looks at the page. */
void server_tidy(void);

/* Also for a server that was never started. */
void server_stop(struct server *server);

/* Ends the program if the token, the certificate or the key would not do. */
void server_check(const struct settings *settings);

#endif
