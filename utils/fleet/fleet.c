// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "private.h"

static void fleet_sum(struct remote *remote, struct sum *sum)
{
	struct fleet *fleet = (struct fleet *)remote;
	struct selection selection = selection_new(fleet, sum->ranges, sum->nr_ranges);
	struct keys keys = keys_of_query(sum->needs.query, true);

	for (size_t i = 0; i < sum->nr_ranges; i++) {
		span_free(&sum->ranges[i].sum);
		sum->ranges[i].sum = span_new(NULL);
		figures_read(fleet, &selection, i, &sum->ranges[i].sum);
	}
	labels_count_hops(fleet);
	if (sum->filter.parts & SPAN_CAUSES)
		victims_read(fleet, sum);
	else
		groups_read(fleet, sum, &selection);
	labels_fetch_examples(fleet, &keys, &sum->ranges[0].sum);
	selection_free(&selection);
	free(keys.at);
}

struct remote *fleet_open(const struct client_options *options, struct wattr_query *query,
			  bool tagged)
{
	struct fleet *fleet = xcalloc(1, sizeof(*fleet));

	*fleet = (struct fleet){ .query = query, .tagged = tagged, .first_day = INT64_MAX };
	client_open(&fleet->client, options);
	fleet->remote = (struct remote){ fleet->client.url, fleet_plan, fleet_sum };
	return &fleet->remote;
}

void fleet_close(struct remote *remote)
{
	struct fleet *fleet = (struct fleet *)remote;

	if (!fleet)
		return;
	free(client_close(&fleet->client));
	wattr_query_free(fleet->query);
	while (fleet->nr_hosts)
		free(fleet->hosts[--fleet->nr_hosts]);
	free(fleet->hosts);
	free(fleet->steps);
	wattr_lookup_clear(&fleet->step_by_id);
	free(fleet);
}
