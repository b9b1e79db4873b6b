/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thread that sends the history to a fleet.  It shares only the file with the recorder. */
#ifndef WATTRD_SENDER_H
#define WATTRD_SENDER_H

#include "settings.h"

struct sender;

/* Ends the program with a message if a file that the settings name cannot be read. */
void sender_check(const struct settings *settings);

/* NULL without a fleet.  Call it before any other thread starts. */
struct sender *sender_start(const struct settings *settings);

/* These two take NULL too.  Stopping waits for no server. */
void sender_write_metrics(struct sender *sender, FILE *out);
void sender_stop(struct sender *sender);

#endif
