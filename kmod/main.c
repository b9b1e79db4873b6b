// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "budget.h"
#include "clock.h"
#include "collect.h"
#include "device.h"
#include "memory.h"
#include "netlink.h"
#include "params.h"
#include "status.h"
#include "thread.h"
#include "tree.h"

/* Each part may use those above it.  Either function may be missing. */
static const struct part {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ wattr_status_init, wattr_status_exit },
	{ wattr_clock_init, NULL },
	{ wattr_tables_init, wattr_tables_exit },
	{ wattr_tree_init, wattr_tree_exit },
	{ wattr_machine_init, wattr_machine_exit },
	{ NULL, wattr_memory_exit },
	{ NULL, wattr_collect_exit },
	{ wattr_budgets_init, wattr_budgets_exit },
	{ wattr_threads_init, wattr_threads_exit },
	{ wattr_params_init, wattr_params_exit },
	{ wattr_netlink_init, wattr_netlink_exit },
	{ wattr_device_init, wattr_device_exit },
};

static void stop_first(int count)
{
	while (count--)
		if (parts[count].exit)
			parts[count].exit();
}

static int __init wattr_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init ? parts[i].init() : 0;

		if (err) {
			stop_first(i);
			return err;
		}
	}
	return 0;
}

static void __exit wattr_exit(void)
{
	stop_first(ARRAY_SIZE(parts));
}

module_init(wattr_init);
module_exit(wattr_exit);

MODULE_DESCRIPTION("Charge CPU time to the tags that threads carry");
MODULE_LICENSE("GPL");
