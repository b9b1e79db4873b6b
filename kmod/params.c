// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/string.h>

#include "collect.h"
#include "params.h"
#include "probe.h"
#include "tree.h"

#define MIN_LIMIT 16
#define MAX_LIMIT (1 << 21)

struct wattr_params wattr_params __read_mostly = {
	.enabled = true,
	.stamps = true,
	.max_rows = 131072,
	.max_owner_rows = 16384,
	.max_owner_threads = 32768,
};

/* Parameters can be written before the module has started, and after it has stopped. */
static bool live;

static int set_enabled(const char *text, const struct kernel_param *param)
{
	bool enabled;
	int err = kstrtobool(text ?: "1", &enabled);

	if (err || enabled == wattr_params.enabled)
		return err;
	if (live && enabled)
		err = wattr_probes_attach();
	else if (live)
		wattr_probes_detach();
	if (!err)
		wattr_params.enabled = enabled;
	return err;
}

static void apply_limits(void)
{
	if (!live)
		return;
	wattr_tree_check_limits();
	wattr_collect(0);
}

static int set_limit(const char *text, const struct kernel_param *param)
{
	int err = param_set_uint_minmax(text, param, MIN_LIMIT, MAX_LIMIT);

	if (!err)
		apply_limits();
	return err;
}

static int set_children(const char *text, const struct kernel_param *param)
{
	unsigned int limits[WATTR_MAX_DEPTH] = {};
	char buffer[WATTR_MAX_DEPTH * 9];
	char *rest = buffer;
	int depth;

	if (strscpy(buffer, text, sizeof(buffer)) < 0)
		return -EINVAL;
	for (depth = 0; rest; depth++)
		if (depth == WATTR_MAX_DEPTH ||
		    kstrtouint(strsep(&rest, ","), 10, &limits[depth]) || limits[depth] > MAX_LIMIT)
			return -EINVAL;

	for (depth = 0; depth < WATTR_MAX_DEPTH; depth++)
		WRITE_ONCE(wattr_params.max_children[depth], limits[depth]);
	apply_limits();
	return 0;
}

static int get_children(char *buffer, const struct kernel_param *param)
{
	int depth, bytes = 0;

	for (depth = 0; depth < WATTR_MAX_DEPTH; depth++)
		bytes += scnprintf(buffer + bytes, PAGE_SIZE - bytes, "%u%c",
				   wattr_params.max_children[depth],
				   depth == WATTR_MAX_DEPTH - 1 ? '\n' : ',');
	return bytes;
}

static const struct kernel_param_ops enabled_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_enabled,
	.get = param_get_bool,
};

static const struct kernel_param_ops limit_ops = { .set = set_limit, .get = param_get_uint };
static const struct kernel_param_ops children_ops = { .set = set_children, .get = get_children };

module_param_cb(enabled, &enabled_ops, &wattr_params.enabled, 0644);
MODULE_PARM_DESC(enabled, "Attach the probes (default: yes)");
module_param_cb(max_rows, &limit_ops, &wattr_params.max_rows, 0644);
MODULE_PARM_DESC(max_rows, "Rows on the host (default: 131072)");
module_param_cb(max_owner_rows, &limit_ops, &wattr_params.max_owner_rows, 0644);
MODULE_PARM_DESC(max_owner_rows, "Rows of one uid (default: 16384)");
module_param_cb(max_owner_threads, &limit_ops, &wattr_params.max_owner_threads, 0644);
MODULE_PARM_DESC(max_owner_threads, "Tagged threads of one uid (default: 32768)");
module_param_cb(max_children, &children_ops, NULL, 0644);
MODULE_PARM_DESC(max_children,
		 "Children of one parent at each depth, with commas (default: 0, any)");
module_param_named(stamps, wattr_params.stamps, bool, 0444);
MODULE_PARM_DESC(stamps, "Let threads tag with no system call (default: yes)");
module_param_named(collide, wattr_params.collide, bool, 0444);
MODULE_PARM_DESC(collide, "Make all tags collide in the per-CPU tables, to measure the worst case");

int wattr_params_init(void)
{
	int err = 0;

	kernel_param_lock(THIS_MODULE);
	if (wattr_params.enabled)
		err = wattr_probes_attach();
	live = !err;
	kernel_param_unlock(THIS_MODULE);
	return err;
}

void wattr_params_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	if (wattr_params.enabled)
		wattr_probes_detach();
	live = false;
	kernel_param_unlock(THIS_MODULE);
}
