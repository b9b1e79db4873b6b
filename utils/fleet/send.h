/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sending a history's minutes, hours and days.  The server is the only record of what was sent,
 * so neither a crash nor a restored backup, of either side, can leave that record wrong.
 */
#ifndef WATTR_FLEET_SEND_H
#define WATTR_FLEET_SEND_H

#include "client.h"
#include "database.h"

/* Set the first four, and leave zeros in the rest. */
struct sending {
	const struct client_options *options;
	const char *path;
	const char *host; /* NULL for the one in the history */
	const atomic_bool *stop;

	uint64_t nr_steps; /* that were sent */

	struct client client;
	/* What the server has, if @known_host is not NULL. */
	char *known_host;
	struct wattr_lookup steps, names;
	int64_t expired_before[NR_TIERS];
	uint64_t last_id; /* of a step that it must still have */
	size_t since_asked;
};

/*
 * Sends some of the steps that the server lacks, and sets @is_done if there were none.  The
 * history is never open during a request.  Returns NULL, or a cause that the caller frees.
 */
char *send_some(struct sending *sending, bool *is_done);

void send_free(struct sending *sending);

#endif
