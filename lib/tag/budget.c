// SPDX-License-Identifier: MIT
/* Setting and clearing budgets. */
#include <errno.h>

#include <wattr/budget.h>

#include "names.h"

#define NS_PER_SECOND 1e9

int wattr_budget_set(wattr_tag_t tag, const struct wattr_budget_options *options)
{
	struct wattr_budget request = {};
	double cpu_rate;

	if (options->size != sizeof(*options))
		return -EINVAL;
	/* A rate that rounds to 0 would mean no limit.  NaN fails too. */
	cpu_rate = options->cpus * NS_PER_SECOND;
	if (options->cpus != 0 && !(cpu_rate >= 0.5 && cpu_rate <= (double)WATTR_MAX_RATE))
		return -EINVAL;

	request.rate[WATTR_RESOURCE_CPU_NS] = (uint64_t)(cpu_rate + 0.5);
	request.burst[WATTR_RESOURCE_CPU_NS] = options->cpu_burst_ns;
	request.rate[WATTR_RESOURCE_UNITS] = options->units_per_second;
	request.burst[WATTR_RESOURCE_UNITS] = options->units_burst;
	request.uid = options->uid;
	request.flags = options->dry_run ? WATTR_BUDGET_DRY_RUN : 0;
	return wattr_names_call(WATTR_IOC_SET_BUDGET, &request, &request.path, tag);
}

int wattr_budget_clear(wattr_tag_t tag, uid_t uid)
{
	struct wattr_budget request = { .path.root = tag, .uid = uid };

	return wattr_device_call(WATTR_IOC_CLEAR_BUDGET, &request);
}

int wattr_budget_clear_all(void)
{
	struct wattr_budget request = { .uid = WATTR_UID_ANY, .flags = WATTR_BUDGET_ALL };

	return wattr_device_call(WATTR_IOC_CLEAR_BUDGET, &request);
}
