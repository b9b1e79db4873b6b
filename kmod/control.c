// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/string.h>

#include "entry.h"

#define MIN_LIMIT 16
#define MAX_LIMIT (1 << 21)
#define MAX_SAMPLE_HZ 2000

/* Parameters can be written before the module has started, and after it has stopped. */
static bool live;

static int apply_switches(void)
{
	int err;

	if (!wattr_params.enabled)
		wattr_machine_set_off(true);
	err = wattr_probes_set(wattr_params.enabled, wattr_params.untagged, wattr_params.causes);
	if (!err && wattr_params.enabled)
		wattr_machine_set_off(false);
	return err;
}

static int set_switch(const char *text, const struct kernel_param *param)
{
	bool *value = param->arg, before = *value;
	int err = param_set_bool(text, param);

	if (!err && live)
		err = apply_switches();
	if (err)
		*value = before;
	return err;
}

static void apply_limits(void)
{
	if (!live)
		return;
	wattr_tree_check_limits();
	wattr_trim_if_crowded(WATTR_UID_ANY);
}

static int set_limit(const char *text, const struct kernel_param *param)
{
	int err = param_set_uint_minmax(text, param, MIN_LIMIT, MAX_LIMIT);

	if (!err)
		apply_limits();
	return err;
}

static int set_sample_hz(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, MAX_SAMPLE_HZ);
}

static void publish_threshold(void)
{
	WRITE_ONCE(wattr_status->slow_call_ns, (u64)wattr_params.slow_call_us * NSEC_PER_USEC);
}

static int set_threshold(const char *text, const struct kernel_param *param)
{
	int err = param_set_uint(text, param);

	if (!err && live)
		publish_threshold();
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

static const struct kernel_param_ops switch_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_switch,
	.get = param_get_bool,
};

static const struct kernel_param_ops limit_ops = { .set = set_limit, .get = param_get_uint };
static const struct kernel_param_ops rate_ops = { .set = set_sample_hz, .get = param_get_uint };
static const struct kernel_param_ops threshold_ops = { .set = set_threshold,
						       .get = param_get_uint };
static const struct kernel_param_ops children_ops = { .set = set_children, .get = get_children };

module_param_cb(enabled, &switch_ops, &wattr_params.enabled, 0644);
MODULE_PARM_DESC(enabled, "Attach the probes (default: yes)");
module_param_cb(untagged, &switch_ops, &wattr_params.untagged, 0644);
MODULE_PARM_DESC(untagged, "Give untagged work rows, and divide all by cgroup (default: yes)");
module_param_cb(causes, &switch_ops, &wattr_params.causes, 0644);
MODULE_PARM_DESC(causes, "Find culprits and wakers, and count faults and I/O (default: yes)");
module_param_cb(max_commands, &limit_ops, &wattr_params.max_commands, 0644);
MODULE_PARM_DESC(max_commands, "Rows of untagged work on the host (default: 8192)");
module_param_cb(max_rows, &limit_ops, &wattr_params.max_rows, 0644);
MODULE_PARM_DESC(max_rows, "Rows on the host (default: 131072)");
module_param_cb(max_owner_rows, &limit_ops, &wattr_params.max_owner_rows, 0644);
MODULE_PARM_DESC(max_owner_rows, "Rows of one uid (default: 16384)");
module_param_cb(max_owner_threads, &limit_ops, &wattr_params.max_owner_threads, 0644);
MODULE_PARM_DESC(max_owner_threads, "Tagged threads of one uid (default: 32768)");
module_param_cb(max_children, &children_ops, NULL, 0644);
MODULE_PARM_DESC(max_children,
		 "Children of one parent at each depth, with commas (default: 0, any)");
module_param_cb(sample_hz, &rate_ops, &wattr_params.sample_hz, 0644);
MODULE_PARM_DESC(sample_hz, "How often each CPU fires wattr:sample while it is used (default: 99)");
module_param_cb(slow_call_us, &threshold_ops, &wattr_params.slow_call_us, 0644);
MODULE_PARM_DESC(slow_call_us,
		 "Keep calls that take so many microseconds; 0 keeps none (default: 100000)");
module_param_named(stamps, wattr_params.stamps, bool, 0644);
MODULE_PARM_DESC(stamps,
		 "Let threads tag with no system call; once off, it stays off (default: yes)");
module_param_named(collide, wattr_params.collide, bool, 0444);
MODULE_PARM_DESC(collide, "Make all tags collide in the per-CPU tables, to measure the worst case");

int wattr_control_init(void)
{
	int err;

	kernel_param_lock(THIS_MODULE);
	publish_threshold();
	err = apply_switches();
	live = !err;
	kernel_param_unlock(THIS_MODULE);
	return err;
}

void wattr_control_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	wattr_probes_set(false, false, false);
	live = false;
	kernel_param_unlock(THIS_MODULE);
}
