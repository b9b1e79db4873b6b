/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef WATTR_TESTS_OLD_NAMES_PARTS_H
#define WATTR_TESTS_OLD_NAMES_PARTS_H

int old_names_work(void);
int curses_works(void);

#endif
