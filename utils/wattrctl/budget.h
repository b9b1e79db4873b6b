/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef WATTRCTL_BUDGET_H
#define WATTRCTL_BUDGET_H

#include <wattr.h>

/* Like main(), for "budget list". */
int budget_list(int argc, char **argv);

/* Watches the budgets on @tag for a moment, and warns of one that can have no effect. */
void budget_check_pacing(wattr_tag_t tag);

#endif
