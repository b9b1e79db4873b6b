// SPDX-License-Identifier: GPL-2.0-or-later
#include "module.h"

#include <errno.h>
#include <fcntl.h>
#include <libkmod.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "containers.h"
#include "label.h"
#include "message.h"
#include "sleep.h"

int module_set_parameter(const char *name, const char *value)
{
	char path[128];
	int fd, err;

	snprintf(path, sizeof(path), MODULE_DIRECTORY "/parameters/%s", name);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = write(fd, value, strlen(value)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

const char *module_fact(const struct kmod_list *facts, const char *key)
{
	const struct kmod_list *fact;

	kmod_list_foreach(fact, facts) {
		if (!strcmp(kmod_module_info_get_key(fact), key))
			return kmod_module_info_get_value(fact);
	}
	return NULL;
}

/* The device cgroup refuses with EPERM, where the file's mode would give EACCES. */
static bool is_device_forbidden(void)
{
	int fd = open(WATTR_DEVICE_PATH, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == EPERM;
	close(fd);
	return false;
}

const char *module_explain(int err)
{
	switch (-err) {
	case ENOENT:
		if (access(MODULE_DIRECTORY, F_OK))
			return "the wattr module is not loaded; run 'sudo modprobe wattr'";
		return "the wattr module is loaded, but " WATTR_DEVICE_PATH " is missing here; "
		       "a unit with PrivateDevices=yes needs BindPaths=" WATTR_DEVICE_PATH
		       " and DeviceAllow=" WATTR_DEVICE_PATH ", and a container needs the device";
	case EPERM:
		if (!is_device_forbidden())
			return strerror(EPERM);
		return "this cgroup may not open " WATTR_DEVICE_PATH
		       "; a unit with PrivateDevices=yes "
		       "or a DevicePolicy= needs DeviceAllow=" WATTR_DEVICE_PATH
		       ", and a container needs the device";
	case EACCES:
		return "no permission to open " WATTR_DEVICE_PATH
		       "; use sudo, or run 'sudo usermod -aG wattr USER' and log in again. "
		       "To read only your own work, add --via netlink";
	case ESHUTDOWN:
		return "accounting is switched off; run 'sudo wattrctl on'";
	case EDQUOT:
		return "this user has reached a limit of the module; see 'wattrctl limits'";
	case ENOTTY:
	case EOPNOTSUPP:
		return MODULE_TOO_OLD;
	case EBADMSG:
		return "the module speaks another version of the interface; reload it, or upgrade wattrctl";
	default:
		return strerror(-err);
	}
}

const char *module_explain_take(int err, unsigned int flags)
{
	if (flags & WATTR_VIA_NETLINK && err == -EPERM)
		return "in a container, netlink needs CAP_PERFMON; use '--via dev'";
	return module_explain(err);
}

int module_try_take(unsigned int flags, struct wattr_snapshot **out)
{
	static struct containers containers;
	int err = wattr_snapshot_take(flags, out);

	if (!err)
		containers_name(&containers, *out);
	return err;
}

struct wattr_snapshot *module_take(unsigned int flags)
{
	struct wattr_snapshot *snapshot;
	int err = module_try_take(flags, &snapshot);

	if (err)
		die("%s", module_explain_take(err, flags));
	return snapshot;
}

struct wattr_snapshot *module_diff(const struct wattr_snapshot *before,
				   const struct wattr_snapshot *after)
{
	struct wattr_snapshot *diff;
	int err = wattr_snapshot_diff(before, after, &diff);

	if (err)
		die("cannot compare two snapshots: %s", strerror(-err));
	return diff;
}

struct wattr_snapshot *module_diff_and_warn(const struct wattr_snapshot *before,
					    const struct wattr_snapshot *after)
{
	struct wattr_snapshot *diff = module_diff(before, after);
	uint64_t off_ns = wattr_snapshot_figure(diff, WATTR_FIGURE_OFF_NS);
	char length[LABEL_SHORT_BYTES];

	if (wattr_snapshot_figure(before, WATTR_FIGURE_LOAD_ID) !=
	    wattr_snapshot_figure(after, WATTR_FIGURE_LOAD_ID))
		message("the module was reloaded in this interval; only the time since then counts");
	if (off_ns && module_has_flag(before, WATTR_HOST_ENABLED))
		message("accounting was switched off for %s of this interval",
			label_quantity(length, off_ns, WATTR_UNIT_NS));
	return diff;
}

struct wattr_snapshot *module_take_span(unsigned int flags, int64_t interval_ns)
{
	struct wattr_snapshot *before = module_take(flags), *after, *diff;

	module_warn_if_off(before);
	if (!interval_ns)
		return before;
	sleep_for(interval_ns);
	after = module_take(flags);
	diff = module_diff_and_warn(before, after);
	wattr_snapshot_free(before);
	wattr_snapshot_free(after);
	return diff;
}

bool module_has_flag(const struct wattr_snapshot *snapshot, unsigned int host_flag)
{
	return wattr_snapshot_figure(snapshot, WATTR_FIGURE_FLAGS) & host_flag;
}

void module_warn_if_off(const struct wattr_snapshot *snapshot)
{
	if (!module_has_flag(snapshot, WATTR_HOST_ENABLED))
		message("%s", module_explain(-ESHUTDOWN));
}

const char *module_explain_lack(const struct wattr_snapshot *snapshot, unsigned int host_flag)
{
	if (module_has_flag(snapshot, host_flag))
		return NULL;
	if (host_flag == WATTR_HOST_UNTAGGED)
		return "untagged work and cgroups are not counted; "
		       "run 'sudo wattrctl limits untagged=1'";
	return "culprits, wakers, faults and I/O are not counted; "
	       "run 'sudo wattrctl limits causes=1'";
}

void module_warn_if_lacking(const struct wattr_snapshot *snapshot, unsigned int host_flag)
{
	const char *lack = module_explain_lack(snapshot, host_flag);

	if (lack && module_has_flag(snapshot, WATTR_HOST_ENABLED))
		message("%s", lack);
}
