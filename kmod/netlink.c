// SPDX-License-Identifier: GPL-2.0-only
#include <linux/file.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>
#include <net/sock.h>

#include "entry.h"

struct progress {
	struct wattr_open_dump *dump;
	size_t offset;
};

static struct genl_family family;

static struct progress *progress_of(struct netlink_callback *callback)
{
	BUILD_BUG_ON(sizeof(struct progress) > sizeof(callback->ctx));
	return (struct progress *)callback->ctx;
}

/*
 * Without this check, a user could give a socket to a set-uid program as its output, and read
 * the reply.
 */
static bool sender_opened_socket(const struct sk_buff *request)
{
	const struct socket *socket = NETLINK_CB(request).sk->sk_socket;

	return socket && socket->file && uid_eq(socket->file->f_cred->euid, current_euid());
}

/*
 * A container's uid may be one of the host's.  It may read only if it is given the device.
 * One that shares the host's pids still has a cgroup namespace.
 */
static bool is_in_container(void)
{
	return task_active_pid_ns(current) != &init_pid_ns ||
	       current->nsproxy->cgroup_ns != init_task.nsproxy->cgroup_ns;
}

static int check_request(const struct sk_buff *request, const struct genlmsghdr *header,
			 bool *sees_all)
{
	/* Only newer kernels check this themselves. */
	if (header->reserved)
		return -EINVAL;
	/* netlink_capable() asks the initial user namespace, and not the socket's own. */
	*sees_all =
		netlink_capable(request, CAP_PERFMON) || netlink_capable(request, CAP_SYS_ADMIN);
	return sender_opened_socket(request) && (*sees_all || !is_in_container()) ? 0 : -EPERM;
}

static u32 flags_of(struct nlattr **attributes)
{
	if (attributes && attributes[WATTR_ATTR_FLAGS])
		return nla_get_u32(attributes[WATTR_ATTR_FLAGS]);
	return WATTR_DUMP_ROWS;
}

static int reply_with_descriptor(struct genl_info *info, int fd, u64 bytes)
{
	struct sk_buff *reply = genlmsg_new(2 * nla_total_size(sizeof(bytes)), GFP_KERNEL);
	void *header =
		reply ? genlmsg_put_reply(reply, info, &family, 0, WATTR_CMD_OPEN_DUMP) : NULL;

	if (!header || nla_put(reply, WATTR_ATTR_BYTES, sizeof(bytes), &bytes) ||
	    nla_put_u32(reply, WATTR_ATTR_FD, fd)) {
		nlmsg_free(reply);
		return -ENOMEM;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

/* It runs in the sender's own system call. */
static int open_dump(struct sk_buff *request, struct genl_info *info)
{
	struct file *file;
	bool sees_all;
	int fd, err = check_request(request, info->genlhdr, &sees_all);
	u64 bytes;

	if (err)
		return err;
	file = wattr_reader_open(flags_of(info->attrs), sees_all, &bytes);
	if (IS_ERR(file))
		return PTR_ERR(file);
	fd = get_unused_fd_flags(O_CLOEXEC);
	err = fd < 0 ? fd : reply_with_descriptor(info, fd, bytes);
	if (!err) {
		fd_install(fd, file);
		return 0;
	}
	if (fd >= 0)
		put_unused_fd(fd);
	fput(file);
	return err;
}

static int dump_start(struct netlink_callback *callback)
{
	u32 flags = flags_of(genl_info_dump(callback)->attrs);
	struct wattr_open_dump *dump;
	bool sees_all;
	int err = check_request(callback->skb, nlmsg_data(callback->nlh), &sees_all);

	if (err)
		return err;
	dump = wattr_dump_take(flags, sees_all);
	if (IS_ERR(dump))
		return PTR_ERR(dump);

	*progress_of(callback) = (struct progress){ dump };
	/* No other record is as large. */
	callback->min_dump_alloc =
		nlmsg_total_size(GENL_HDRLEN + nla_total_size(WATTR_MAX_SLOW_CALL_BYTES));
	return 0;
}

static int dump_next(struct sk_buff *reply, struct netlink_callback *callback)
{
	struct progress *progress = progress_of(callback);
	const struct wattr_records *records = &progress->dump->records;
	void *header;

	if (progress->offset == records->bytes)
		return 0;
	header = genlmsg_put(reply, NETLINK_CB(callback->skb).portid, callback->nlh->nlmsg_seq,
			     &family, NLM_F_MULTI, WATTR_CMD_DUMP);
	if (!header)
		return -EMSGSIZE;
	while (progress->offset < records->bytes) {
		const struct wattr_record *record = records->data + progress->offset;

		if (nla_put(reply, WATTR_ATTR_RECORD, record->bytes, record))
			break;
		progress->offset += record->bytes;
	}
	genlmsg_end(reply, header);
	return reply->len;
}

static int dump_done(struct netlink_callback *callback)
{
	wattr_dump_free(progress_of(callback)->dump);
	return 0;
}

static const struct nla_policy policy[WATTR_ATTR_FLAGS + 1] = {
	[WATTR_ATTR_FLAGS] = NLA_POLICY_MASK(NLA_U32, WATTR_DUMP_FLAGS | WATTR_DUMP_AT_UNLOAD),
};

static const struct genl_ops operations[] = {
	{
		.cmd = WATTR_CMD_DUMP,
		.start = dump_start,
		.dumpit = dump_next,
		.done = dump_done,
	},
	{
		.cmd = WATTR_CMD_OPEN_DUMP,
		.doit = open_dump,
	},
};

/* There is no module alias for it, so that no user can cause the module to load. */
static struct genl_family family __ro_after_init = {
	.name = WATTR_GENL_NAME,
	.version = WATTR_GENL_VERSION,
	.maxattr = WATTR_ATTR_FLAGS,
	.policy = policy,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
};

int wattr_netlink_init(void)
{
	return genl_register_family(&family);
}

void wattr_netlink_exit(void)
{
	genl_unregister_family(&family);
}
