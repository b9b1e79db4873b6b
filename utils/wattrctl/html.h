/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef WATTRCTL_HTML_H
#define WATTRCTL_HTML_H

#include "document.h"
#include "report.h"
#include "view.h"

/* Both return the page, which the caller frees.  The report must still be open. */
char *html_of_report(const struct view *view, struct report *report);
char *html_of_merge(const struct view *view, const struct span *sum,
		    const struct document *documents, size_t count);

/* What to ask a fleet for, when the report is for a page. */
struct sum_needs html_needs_of_fleet(const struct view *view);

#endif
