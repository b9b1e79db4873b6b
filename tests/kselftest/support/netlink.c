// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "netlink.h"
#include "work.h"

#define for_each_attribute(attribute, message)                                \
	for (attribute = (void *)((char *)NLMSG_DATA(message) + GENL_HDRLEN); \
	     (char *)attribute < (char *)(message) + (message)->nlmsg_len;    \
	     attribute = (void *)((char *)attribute + NLA_ALIGN(attribute->nla_len)))

static uint64_t buffer[4096];

int netlink_open(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);

	MUST(fd >= 0);
	return fd;
}

static struct netlink_request request_with(uint16_t type, uint8_t command, uint16_t attribute,
					   const void *value, size_t bytes)
{
	struct netlink_request request = {
		.header = { NLMSG_LENGTH(GENL_HDRLEN + NLA_HDRLEN + NLA_ALIGN(bytes)), type,
			    NLM_F_REQUEST },
		.generic = { command, WATTR_GENL_VERSION },
		.attribute = { NLA_HDRLEN + bytes, attribute },
	};

	memcpy((char *)&request + offsetof(struct netlink_request, value), value, bytes);
	return request;
}

static uint16_t family_id(int fd)
{
	struct netlink_request request =
		request_with(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
			     WATTR_GENL_NAME, sizeof(WATTR_GENL_NAME));
	struct nlmsghdr *reply = (void *)buffer;
	struct nlattr *attribute;

	MUST(send(fd, &request, request.header.nlmsg_len, 0) > 0);
	MUST(recv(fd, buffer, sizeof(buffer), 0) > 0 && reply->nlmsg_type == GENL_ID_CTRL);
	for_each_attribute(attribute, reply)
		if (attribute->nla_type == CTRL_ATTR_FAMILY_ID)
			return *(uint16_t *)(attribute + 1);
	MUST(!"the reply has the family's id");
	return 0;
}

struct netlink_request netlink_request(int fd, uint32_t flags)
{
	struct netlink_request request = request_with(family_id(fd), WATTR_CMD_DUMP,
						      WATTR_ATTR_FLAGS, &flags, sizeof(flags));

	request.header.nlmsg_flags |= NLM_F_DUMP;
	return request;
}

struct netlink_request netlink_open_request(int fd, uint32_t flags)
{
	struct netlink_request request = netlink_request(fd, flags);

	request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	request.generic.cmd = WATTR_CMD_OPEN_DUMP;
	return request;
}

int lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

static void gather(const struct nlmsghdr *message, struct dump *out)
{
	struct nlattr *attribute;

	out->host = realloc(out->host, out->bytes + message->nlmsg_len);
	MUST(out->host);
	for_each_attribute(attribute, message) {
		MUST(attribute->nla_type == WATTR_ATTR_RECORD);
		memcpy((char *)out->host + out->bytes, attribute + 1,
		       attribute->nla_len - NLA_HDRLEN);
		out->bytes += attribute->nla_len - NLA_HDRLEN;
	}
}

int netlink_exchange(int fd, const struct netlink_request *request, struct dump *out)
{
	size_t bytes = request->header.nlmsg_len;

	if (send(fd, request, bytes < sizeof(*request) ? bytes : sizeof(*request), 0) < 0)
		return -errno;
	for (;;) {
		/* The kernel answers within the call, so silence means that it ignored us. */
		ssize_t left = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT);
		struct nlmsghdr *message = (void *)buffer;

		if (left < 0)
			return -errno;
		for (; NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
			if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
				return *(int *)NLMSG_DATA(message);
			if (out)
				gather(message, out);
		}
	}
}

struct dump netlink_dump(uint32_t flags)
{
	int fd = netlink_open();
	struct netlink_request request = netlink_request(fd, flags);
	struct dump dump = {};

	MUST(!netlink_exchange(fd, &request, &dump) && dump.host);
	close(fd);
	return dump;
}
