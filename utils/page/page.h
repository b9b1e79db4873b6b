/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One HTML page that needs nothing else: charts over time, a flame graph and a table. */
#ifndef WATTR_PAGE_H
#define WATTR_PAGE_H

#include "report.h"

struct page {
	const struct span *sum;
	struct report *report; /* still open, and @sum is its own; NULL leaves out the charts */
	const struct wattr_query *grouped;  /* the filters and the keys */
	const struct wattr_query *filtered; /* the filters alone */
	unsigned int sort;		    /* a counter */
	size_t top;			    /* of the table; 0 for the default */
	const char *by;			    /* the keys, to show; "" for none */
	const char *where;		    /* the filters, likewise */
	int64_t refresh_ns;		    /* 0 unless a server is behind the page */
};

/* A failure shows in the report's database. */
void page_write(FILE *out, const struct page *page);

#endif
