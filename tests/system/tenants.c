// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * tenants TENANTS QUERIES
 *
 * Runs each query of each tenant once, under labels of PostgreSQL's shape, and counts
 * cost units under it.  Prints each tenant's name and its sum of units.
 */
#include <stdlib.h>
#include <wattr.h>

#include "alloc.h"

static wattr_tag_t numbered_child(wattr_tag_t parent, const char *key, long number)
{
	char value[32];

	snprintf(value, sizeof(value), "%ld", number);
	return wattr_tag_child(parent, key, value);
}

int main(int argc, char **argv)
{
	wattr_tag_t tag = wattr_tag_child(0, "cluster", "wattrd-tenants");
	long tenants, queries;

	if (argc != 3)
		die("usage: tenants TENANTS QUERIES");
	tenants = strtol(argv[1], NULL, 10);
	queries = strtol(argv[2], NULL, 10);
	tag = wattr_tag_child(wattr_tag_child(tag, "user", "app"), "database", "shop");
	for (long query = 1; query <= queries; query++) {
		for (long tenant = 1; tenant <= tenants; tenant++) {
			wattr_tag_set(numbered_child(numbered_child(tag, "tenant", tenant), "query",
						     query));
			wattr_count_units(tenant * query);
		}
	}
	wattr_tag_set(0);
	for (long tenant = 1; tenant <= tenants; tenant++)
		printf("%ld %ld\n", tenant, tenant * queries * (queries + 1) / 2);
	return 0;
}
