/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The processes that a reload must mind.  Each call visits one description for each command, such
 * as "postgres, pid 812 and 40 more", and returns their number.  Only root sees all of them.
 */
#ifndef WATTRCTL_CLIENTS_H
#define WATTRCTL_CLIENTS_H

#include <stddef.h>

typedef void client_visitor(const char *description);

/* Those that keep the module loaded: by the device itself, or by a netlink dump that is half read. */
size_t clients_list_holders(client_visitor *visit);

/* Those that use the module, but have since lost the right to open the device. */
size_t clients_list_locked_out(client_visitor *visit);

#endif
