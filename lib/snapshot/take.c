// SPDX-License-Identifier: MIT
/* The two ways to fetch a dump. */
#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "device.h"
#include "private.h"

#define CALL_FLAGS (WATTR_DUMP_LATENCY | WATTR_DUMP_SLOW_CALLS)
#define DUMP_FLAGS                                                                         \
	(WATTR_DUMP_ROWS | WATTR_DUMP_THREADS | WATTR_DUMP_BUDGETS | WATTR_DUMP_ALL_WORK | \
	 WATTR_DUMP_CAUSES | WATTR_DUMP_TEXTS | CALL_FLAGS)
/* The kernel fills no more than this in one datagram of a dump. */
#define DATAGRAM_BYTES 32768
#define PAGE_BYTES 4096 /* or more */
#define MORE 1

struct dump {
	WATTR_ARRAY(char) bytes;
	/* The reply to WATTR_CMD_OPEN_DUMP. */
	int fd;
	uint64_t size;
};

static int read_whole(int fd, struct dump *dump, size_t size)
{
	if (!wattr_array_reserve(dump->bytes, size))
		return -ENOMEM;
	/* A page fault within the read would keep the module loaded meanwhile. */
	for (size_t at = 0; at < size + PAGE_BYTES - 1 && size; at += PAGE_BYTES)
		((volatile char *)dump->bytes.at)[MIN(at, size - 1)] = 0;
	while (dump->bytes.count < size) {
		ssize_t got =
			read(fd, dump->bytes.at + dump->bytes.count, size - dump->bytes.count);

		if (got > 0)
			dump->bytes.count += got;
		else if (!got)
			return -EBADMSG;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

/* Returns the descriptor of a dump, or a negative errno. */
static int open_by_device(struct wattr_dump *request)
{
	int fd;

	do
		fd = wattr_device_call(WATTR_IOC_DUMP, request);
	while (fd == -EINTR);
	return fd;
}

/* It closes the descriptor, which may be a negative errno instead. */
static int read_dump(int fd, struct dump *dump, size_t size)
{
	int err;

	if (fd < 0)
		return fd;
	dump->bytes.count = 0;
	err = read_whole(fd, dump, size);
	close(fd);
	/* The module was unloaded meanwhile. */
	return err == -EIO ? -ENOENT : err;
}

static int fetch_from_device(unsigned int flags, struct dump *dump)
{
	unsigned int loads = wattr_loads;
	int err;

	do {
		struct wattr_dump request = { .flags = flags };
		int fd = open_by_device(&request);

		err = read_dump(fd, dump, request.bytes);
	} while (wattr_device_await(err, &loads));
	return err;
}

static int errno_from_libnl(int err)
{
	switch (-err) {
	case NLE_OBJ_NOTFOUND:
		return -ENOENT;
	case NLE_NOMEM:
		return -ENOMEM;
	case NLE_NOACCESS:
		return -EACCES;
	case NLE_PERM:
		return -EPERM;
	case NLE_AF_NOSUPPORT:
	case NLE_PROTO_MISMATCH:
		return -EAFNOSUPPORT;
	default:
		return -EIO;
	}
}

/* Returns MORE, or how the dump ended. */
static int take_message(struct nlmsghdr *message, struct dump *dump)
{
	struct nlattr *attribute;
	int left, err = 0;

	/* Both begin with the module's errno, which libnl's callbacks would translate. */
	if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR) {
		if (nlmsg_datalen(message) >= (int)sizeof(err))
			memcpy(&err, nlmsg_data(message), sizeof(err));
		return err < 0 ? err : 0;
	}
	attribute = nlmsg_attrdata(message, GENL_HDRLEN);
	left = nlmsg_attrlen(message, GENL_HDRLEN);
	for (; nla_ok(attribute, left); attribute = nla_next(attribute, &left)) {
		size_t size = nla_len(attribute);

		if (nla_type(attribute) == WATTR_ATTR_FD)
			dump->fd = (int)nla_get_u32(attribute);
		if (nla_type(attribute) == WATTR_ATTR_BYTES)
			dump->size = nla_get_u64(attribute);
		if (nla_type(attribute) != WATTR_ATTR_RECORD || !size)
			continue;
		if (!wattr_array_reserve(dump->bytes, dump->bytes.count + size) || !dump->bytes.at)
			return -ENOMEM;
		memcpy(dump->bytes.at + dump->bytes.count, nla_data(attribute), size);
		dump->bytes.count += size;
	}
	return dump->fd < 0 ? MORE : 0;
}

static int take_datagram(struct nl_sock *sock, struct dump *dump)
{
	struct sockaddr_nl sender;
	unsigned char *datagram = NULL;
	int left = nl_recv(sock, &sender, &datagram, NULL);
	struct nlmsghdr *message = (struct nlmsghdr *)datagram;
	int result = MORE;

	if (left <= 0)
		return errno_from_libnl(left);
	/* Only the kernel has port 0. */
	for (; !sender.nl_pid && result == MORE && nlmsg_ok(message, left);
	     message = nlmsg_next(message, &left))
		result = take_message(message, dump);
	free(datagram);
	return result;
}

/* Returns a negative libnl error on failure. */
static int send_request(struct nl_sock *sock, enum wattr_command command, unsigned int flags)
{
	struct nl_msg *request;
	int family, err = genl_connect(sock);

	if (err)
		return err;
	family = genl_ctrl_resolve(sock, WATTR_GENL_NAME);
	if (family < 0)
		return family;
	request = nlmsg_alloc();
	err = -NLE_NOMEM;
	if (request &&
	    genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0,
			command == WATTR_CMD_DUMP ? NLM_F_DUMP : 0, command, WATTR_GENL_VERSION) &&
	    !nla_put_u32(request, WATTR_ATTR_FLAGS, flags))
		err = nl_send_auto(sock, request);
	nlmsg_free(request);
	return err;
}

static int ask_netlink(enum wattr_command command, unsigned int flags, struct dump *dump)
{
	struct nl_sock *sock = nl_socket_alloc();
	int result;

	if (!sock)
		return -ENOMEM;
	nl_socket_set_msg_buf_size(sock, DATAGRAM_BYTES);
	dump->fd = -1;
	result = send_request(sock, command, flags);
	result = result < 0 ? errno_from_libnl(result) : MORE;
	while (result == MORE)
		result = take_datagram(sock, dump);
	nl_socket_free(sock);
	return result;
}

/* The older command keeps the module loaded while the dump is read. */
static int fetch_from_netlink(unsigned int flags, struct dump *dump)
{
	int err = ask_netlink(WATTR_CMD_OPEN_DUMP, flags, dump);

	if (err == -EOPNOTSUPP)
		return ask_netlink(WATTR_CMD_DUMP, flags, dump);
	return err ?: read_dump(dump->fd, dump, dump->size);
}

static unsigned int with_implied_flags(unsigned int flags)
{
	if (flags & WATTR_DUMP_CAUSES)
		flags |= WATTR_DUMP_ALL_WORK;
	if (flags & (WATTR_DUMP_ALL_WORK | WATTR_DUMP_SLOW_CALLS))
		flags |= WATTR_DUMP_TEXTS;
	if (flags & (WATTR_DUMP_TEXTS | WATTR_DUMP_ROWS | WATTR_DUMP_LATENCY))
		flags |= WATTR_DUMP_ROWS | WATTR_DUMP_LATENCY;
	return flags & ~WATTR_VIA_NETLINK;
}

/* The flags were valid, so -EINVAL means that the module does not know one of them. */
static int explain(int result)
{
	return result == -EINVAL ? -EOPNOTSUPP : result;
}

/* It frees the dump. */
static int parse_unless(int err, struct dump *dump, struct wattr_snapshot **out)
{
	if (!err) {
		wattr_dump_use_own_uid(dump->bytes.at, dump->bytes.count);
		err = wattr_snapshot_parse(dump->bytes.at, dump->bytes.count, out);
	}
	free(dump->bytes.at);
	return err;
}

static int fetch(unsigned int flags, bool via_netlink, struct dump *dump)
{
	return via_netlink ? fetch_from_netlink(flags, dump) : fetch_from_device(flags, dump);
}

int wattr_snapshot_take(unsigned int flags, struct wattr_snapshot **out)
{
	struct dump dump = {};
	int err;

	if (flags & ~(DUMP_FLAGS | WATTR_VIA_NETLINK))
		return -EINVAL;
	err = fetch(with_implied_flags(flags), flags & WATTR_VIA_NETLINK, &dump);
	if (err == -EINVAL && with_implied_flags(flags) & CALL_FLAGS)
		err = fetch(with_implied_flags(flags) & ~CALL_FLAGS, flags & WATTR_VIA_NETLINK,
			    &dump);
	return parse_unless(explain(err), &dump, out);
}

int wattr_snapshot_open_last(unsigned int flags)
{
	struct wattr_dump request = { .flags = with_implied_flags(flags) | WATTR_DUMP_AT_UNLOAD };
	struct dump dump = {};
	int err;

	if (flags & ~(DUMP_FLAGS | WATTR_VIA_NETLINK))
		return -EINVAL;
	if (!(flags & WATTR_VIA_NETLINK))
		return explain(open_by_device(&request));
	err = ask_netlink(WATTR_CMD_OPEN_DUMP, request.flags, &dump);
	free(dump.bytes.at);
	return explain(err) ?: dump.fd;
}

int wattr_snapshot_read_last(int fd, struct wattr_snapshot **out)
{
	struct wattr_record first = {};
	struct dump dump = {};
	off_t size;

	if (pread(fd, &first, sizeof(first), 0) < 0)
		return -errno;
	if (!first.type || !first.bytes)
		return -EAGAIN;
	size = lseek(fd, 0, SEEK_END);
	if (size < 0 || lseek(fd, 0, SEEK_SET))
		return -errno;
	return parse_unless(read_whole(fd, &dump, size), &dump, out);
}
