/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Some steps of a history as rows of the fleet's tables, in ClickHouse's RowBinary format. */
#ifndef WATTR_FLEET_BATCH_H
#define WATTR_FLEET_BATCH_H

#include "schema.h"

struct batch {
	const char *host;
	enum tier tier;
	struct span names;		    /* of all its steps */
	int64_t day;			    /* in UTC, from 1970; all its steps are of this one */
	uint64_t last_id;		    /* of the step that was added last */
	struct sql tables[TABLE_STEPS + 1]; /* only as buffers */
};

/* The start of the local hour that holds the middle of @step, in seconds since 1970. */
int64_t batch_hour_of(const struct step *step);
int64_t batch_day_of(const struct step *step);

void batch_begin(struct batch *batch, const char *host, enum tier tier);
void batch_add_step(struct batch *batch, struct database *database, const struct step *step);
size_t batch_bytes(const struct batch *batch);

/* After the last step.  Leaves out the names that are in @sent, and adds the others to it. */
void batch_add_names(struct batch *batch, struct database *database, struct wattr_lookup *sent);

/* Also frees the batch. */
void batch_send(struct batch *batch, struct client *client);

#endif
