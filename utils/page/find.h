/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Searching users' text, as it is shown: in either case, and with any blanks as one space. */
#ifndef WATTR_PAGE_FIND_H
#define WATTR_PAGE_FIND_H

#include <stdbool.h>

/* The form in which texts are compared.  The caller frees it. */
char *find_fold(const char *text);

/* @wanted comes from find_fold(). */
bool find_in(const char *text, const char *wanted);

#endif
