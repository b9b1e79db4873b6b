// SPDX-License-Identifier: GPL-2.0-or-later
#include "clients.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc.h"
#include "file.h"
#include "module.h"
#include "tasks.h"

/* As /proc shows the descriptor of WATTR_IOC_OPEN_HANDLE. */
#define HANDLE_PATH "/wattr/handle"

/* The processes of one name. */
struct group_of_clients {
	char *command;
	pid_t first_pid;
	size_t count;
};

/* A node that a bind mount has kept through a reload shows as deleted. */
static bool is_path(const char *text, const char *path)
{
	size_t length = strlen(path);

	return !strncmp(text, path, length) && strchr(" \n", text[length]);
}

/* Whether a line of /proc/net/netlink is this socket's, and says that it has a dump under way. */
static bool is_dumping(const char *sockets, const char *target)
{
	char inode[24], name[40];
	int protocol, dump;

	for (const char *line = sockets; line; line = strchr(line + 1, '\n')) {
		if (sscanf(line, "%*s %d %*s %*s %*s %*s %d %*s %*s %23s", &protocol, &dump,
			   inode) != 3 ||
		    protocol != NETLINK_GENERIC || !dump)
			continue;
		snprintf(name, sizeof(name), "socket:[%s]", inode);
		if (!strcmp(name, target))
			return true;
	}
	return false;
}

/* The device, a netlink dump that is half read, or an open dump of a module without handles. */
static bool has_holding_descriptor(pid_t pid)
{
	int *fds = tasks_list_numbers(pid, "fd");
	char *sockets = NULL;
	bool found = false;

	for (const int *fd = fds; !found && *fd >= 0; fd++) {
		char *link = xasprintf("/proc/%d/fd/%d", pid, *fd), target[PATH_MAX] = "";
		bool is_socket = readlink(link, target, sizeof(target) - 1) > 0 &&
				 !strncmp(target, "socket:", strlen("socket:"));

		if (is_socket && !sockets)
			sockets = tasks_read_file(pid, pid, "net/netlink");
		found = is_path(target, WATTR_DEVICE_PATH) || strstr(target, "[wattr-dump]") ||
			(is_socket && is_dumping(sockets, target));
		free(link);
	}
	free(fds);
	free(sockets);
	return found;
}

static bool has_mapping(pid_t pid, const char *file)
{
	char *path = xasprintf("/proc/%d/maps", pid), *line = NULL;
	FILE *maps = fopen(path, "re");
	bool found = false;
	size_t size;

	free(path);
	if (!maps)
		return false;
	while (!found && getline(&line, &size, maps) > 0)
		found = strchr(line, '/') && is_path(strchr(line, '/'), file);
	free(line);
	fclose(maps);
	return found;
}

/* The mapped status page outlasts the descriptor. */
static bool is_holder(pid_t pid)
{
	return has_holding_descriptor(pid) || has_mapping(pid, WATTR_DEVICE_PATH);
}

/* What follows a name in /proc/PID/status.  The kernel escapes the newlines of a command. */
static char *find_field(const char *status, const char *name)
{
	char *field = strstr(status, name);

	return field ? field + strlen(name) : "";
}

/* The last of the four ids is the one for files. */
static unsigned int id_for_files(const char *status, const char *name)
{
	unsigned int id = 0;

	return sscanf(find_field(status, name), "%*u %*u %*u %u", &id) == 1 ? id : 0;
}

/* Lets the kernel judge, so that an ACL counts too. */
static bool may_open_as(const char *status, int node)
{
	int nr_own = getgroups(0, NULL);
	gid_t *own = xcalloc(nr_own + 1, sizeof(*own)), *groups = NULL;
	char *rest = find_field(status, "\nGroups:\t");
	size_t nr_groups = 0;
	bool may_open;

	while (*rest >= '0' && *rest <= '9') {
		*XAPPEND(groups, nr_groups) = strtoul(rest, &rest, 10);
		rest += *rest == ' ';
	}
	nr_own = getgroups(nr_own, own);
	setgroups(nr_groups, groups);
	setfsgid(id_for_files(status, "\nGid:"));
	setfsuid(id_for_files(status, "\nUid:"));
	may_open = !syscall(SYS_faccessat2, node, "", R_OK, AT_EMPTY_PATH | AT_EACCESS) ||
		   errno != EACCES;
	setfsuid(geteuid());
	setfsgid(getegid());
	setgroups(nr_own, own);
	free(groups);
	free(own);
	return may_open;
}

static bool is_locked_out(pid_t pid)
{
	char *node_path, *status;
	bool is_out = false;
	int node;

	if (geteuid() || !has_mapping(pid, HANDLE_PATH))
		return false;
	node_path = xasprintf("/proc/%d/root" WATTR_DEVICE_PATH, pid);
	node = open(node_path, O_PATH | O_CLOEXEC);
	/* This comes second, so that a process which has just ended is not listed. */
	status = tasks_read_file(pid, pid, "status");
	if (status && strstr(status, "\nVmSize:"))
		is_out = node < 0 || !(strtoull(find_field(status, "\nCapEff:"), NULL, 16) &
					       1 << CAP_DAC_OVERRIDE ||
				       may_open_as(status, node));
	if (node >= 0)
		close(node);
	free(status);
	free(node_path);
	return is_out;
}

static void add_client(struct group_of_clients **all, size_t *count, pid_t pid)
{
	char *path = xasprintf("/proc/%d/comm", pid), *command = file_read_line(path);
	size_t i = 0;

	free(path);
	if (!command)
		return;
	while (i < *count && strcmp((*all)[i].command, command))
		i++;
	if (i == *count)
		*XAPPEND(*all, *count) = (struct group_of_clients){ xstrdup(command), pid, 0 };
	(*all)[i].count++;
	free(command);
}

static size_t list_clients(bool (*is_wanted)(pid_t pid), client_visitor *visit)
{
	int *pids = tasks_list_numbers(0, NULL);
	struct group_of_clients *all = NULL;
	size_t count = 0;

	/* The kernel lists them by pid, so a server mostly comes before its workers. */
	for (const int *pid = pids; *pid >= 0; pid++)
		if (*pid != getpid() && is_wanted(*pid))
			add_client(&all, &count, *pid);
	free(pids);

	for (size_t i = 0; i < count; i++) {
		char *description =
			all[i].count == 1 ?
				xasprintf("%s, pid %d", all[i].command, all[i].first_pid) :
				xasprintf("%s, pid %d and %zu more", all[i].command,
					  all[i].first_pid, all[i].count - 1);

		visit(description);
		free(description);
		free(all[i].command);
	}
	free(all);
	return count;
}

size_t clients_list_holders(client_visitor *visit)
{
	return list_clients(is_holder, visit);
}

size_t clients_list_locked_out(client_visitor *visit)
{
	return list_clients(is_locked_out, visit);
}
