// SPDX-License-Identifier: GPL-2.0-or-later
#include "module.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "message.h"

const char *module_explain(int err)
{
	switch (-err) {
	case ENOENT:
		if (access(MODULE_DIRECTORY, F_OK))
			return "the wattr module is not loaded; run 'sudo modprobe wattr'";
		return "the wattr module is loaded, but out of reach from here; give this container " WATTR_DEVICE_PATH;
	case EACCES:
		return "no permission to open " WATTR_DEVICE_PATH
		       "; use sudo, or run 'sudo usermod -aG wattr USER' and log in again";
	case ESHUTDOWN:
		return "accounting is switched off; run 'sudo wattrctl on'";
	case EDQUOT:
		return "this user has reached a limit of the module; see 'wattrctl limits'";
	case ENOTTY:
	case EBADMSG:
		return "the module speaks another version of the interface; reload it, or upgrade wattrctl";
	default:
		return strerror(-err);
	}
}

struct wattr_snapshot *module_take(unsigned int flags)
{
	struct wattr_snapshot *snapshot;
	int err = wattr_snapshot_take(flags, &snapshot);

	if (err)
		die("%s", module_explain(err));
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

bool module_has_flag(const struct wattr_snapshot *snapshot, unsigned int host_flag)
{
	return wattr_snapshot_figure(snapshot, WATTR_FIGURE_FLAGS) & host_flag;
}

void module_warn_if_off(const struct wattr_snapshot *snapshot)
{
	if (!module_has_flag(snapshot, WATTR_HOST_ENABLED))
		message("%s", module_explain(-ESHUTDOWN));
}
