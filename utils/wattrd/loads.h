/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hearing at once that a module was loaded, since it may be replaced again within an interval. */
#ifndef WATTRD_LOADS_H
#define WATTRD_LOADS_H

#include <stdbool.h>

/* Returns a socket that sends SIGIO when it has news, or -1.  Block that signal first. */
int loads_listen(void);

/* Reads the news.  True if a module was loaded, which may be any. */
bool loads_heard(int fd);

#endif
