/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Asking a fleet.  It stands in for a history's file, as the remote of a report: the engine sums,
 * and the result is an ordinary span.  A failure ends the program with a message.
 */
#ifndef WATTR_FLEET_FLEET_H
#define WATTR_FLEET_FLEET_H

#include "client.h"
#include "report.h"
#include "slow.h"

/*
 * Reports will cover the hosts that @query may select, and with @tagged no untagged work.  It
 * takes @query over.  A report must be freed before its fleet.
 */
struct remote *fleet_open(const struct client_options *options, struct wattr_query *query,
			  bool tagged);

/* It takes NULL too. */
void fleet_close(struct remote *remote);

/* As slow_list_read(), for a report that has its plan. */
void fleet_read_slow_calls(struct slow_list *list, const struct report *report);

#endif
