/* SPDX-License-Identifier: GPL-2.0-only */
/* Generic netlink by hand, so that a test can send what no library would. */
#ifndef WATTR_TESTS_NETLINK_H
#define WATTR_TESTS_NETLINK_H

#include <linux/genetlink.h>

#include "module.h"

struct netlink_request {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	struct nlattr attribute;
	uint32_t value;
	char spare[64];
};

int netlink_open(void);
/* A well-formed request for a dump. */
struct netlink_request netlink_request(int fd, uint32_t flags);
/* The same for a dump as a file, which gets the lowest free descriptor. */
struct netlink_request netlink_open_request(int fd, uint32_t flags);
int lowest_free_descriptor(void);
/* Sends it and reads every reply into out, which may be NULL.  Returns 0 or a negative errno. */
int netlink_exchange(int fd, const struct netlink_request *request, struct dump *out);
struct dump netlink_dump(uint32_t flags);

#endif
