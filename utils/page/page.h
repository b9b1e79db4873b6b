/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The web page: one HTML file that loads nothing, and the data from which it is drawn. */
#ifndef WATTR_PAGE_H
#define WATTR_PAGE_H

#include "chart-steps.h"
#include "question.h"
#include "report.h"

/* One host's part of a merge. */
struct page_source {
	const char *host;
	struct range range;
	struct range *gaps;
	size_t nr_gaps;
};

struct page {
	const struct question *question;
	const struct span *sum;
	struct report *report; /* still open, and @sum is its own; NULL leaves out the charts */
	struct chart_steps *kept_steps; /* from earlier pages of the same history, or NULL */
	const struct page_source *sources;
	size_t nr_sources;
	bool served;	 /* wattrd is behind it, so it holds only what this question needs */
	bool shows_text; /* of labels, such as a query's */
};

/* For both, a failure shows in the report's database. */
void page_write_html(FILE *out, const struct page *page);
void page_write_json(FILE *out, const struct page *page);

/* A page without data, whose scripts ask wattrd for it.  @excuse is shown without scripts. */
void page_write_empty(FILE *out, const char *excuse);

#endif
