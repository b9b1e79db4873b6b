/* SPDX-License-Identifier: GPL-2.0-only */
/* The generic netlink family. */
#ifndef WATTR_NETLINK_H
#define WATTR_NETLINK_H

int wattr_netlink_init(void);
void wattr_netlink_exit(void);

#endif
