/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef WATTRCTL_HTML_H
#define WATTRCTL_HTML_H

#include "report.h"
#include "view.h"

/* The page for a view of @sum, which the caller frees.  @report is as in struct page. */
char *html_make(const struct view *view, const struct span *sum, struct report *report);

#endif
