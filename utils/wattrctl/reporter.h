/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the three kinds of report share: one sum, a sum for each period, and a comparison. */
#ifndef WATTRCTL_REPORTER_H
#define WATTRCTL_REPORTER_H

#include "report.h"
#include "view.h"

/* Makes @request read only what @view needs of the history. */
void reporter_narrow(struct report_request *request, const struct view *view);

/* For output that may be larger than memory, and must wait until the history is closed. */
FILE *reporter_open_output(void);
void reporter_copy_to_output(FILE *file);

/*
 * Closes the history; a failure ends the program.  Print nothing before this: a pager
 * would hold the file open, and keep its log from shrinking.
 */
void reporter_close(struct report *report);

/* Warns on standard error of all that the report lacks, unless a table will say it below. */
void reporter_warn(const struct view *view, const struct report *report);

/* What goes below a table: the time that it covers, its gaps and its energy. */
void reporter_print_footer(const struct view *view, const struct report *report);

/* For one range, and for --step. */
void reporter_print_sum(struct view *view, struct report_request request);
void reporter_print_periods(struct view *view, struct report_request request);

/* For --compare. */
void reporter_print_comparison(struct view *view, struct report_request request,
			       struct earlier_range earlier);

#endif
