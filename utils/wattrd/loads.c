// SPDX-License-Identifier: GPL-2.0-or-later
/* A module that is loaded registers its netlink family, and the kernel announces each new one. */
#include "loads.h"

#include <fcntl.h>
#include <linux/genetlink.h>
#include <sys/socket.h>
#include <unistd.h>

int loads_listen(void)
{
	/* The controller's group has the controller's own number. */
	const struct sockaddr_nl address = { AF_NETLINK, .nl_groups = 1 << (GENL_ID_CTRL - 1) };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);

	if (fd < 0)
		return -1;
	if (!bind(fd, (const struct sockaddr *)&address, sizeof(address)) &&
	    !fcntl(fd, F_SETOWN, getpid()) && !fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC))
		return fd;
	close(fd);
	return -1;
}

bool loads_heard(int fd)
{
	struct {
		struct nlmsghdr message;
		struct genlmsghdr generic;
	} start;
	struct sockaddr_nl sender = {};
	socklen_t size = sizeof(sender);
	bool heard = false;

	/* Only the kernel has port 0. */
	while (recvfrom(fd, &start, sizeof(start), 0, (struct sockaddr *)&sender, &size) ==
	       sizeof(start))
		heard |= !sender.nl_pid && start.generic.cmd == CTRL_CMD_NEWFAMILY;
	return heard;
}
