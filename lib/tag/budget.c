// SPDX-License-Identifier: MIT
/* Setting and clearing budgets. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <wattr/budget.h>

#include "names.h"

#define NS_PER_SECOND 1e9

/* Labels in the layout of struct wattr_path.  It starts as zeros, which are their padding. */
struct packed_labels {
	uint64_t words[WATTR_MAX_PATH_BYTES / sizeof(uint64_t)];
	size_t bytes;
};

static int pack_label(struct packed_labels *labels, const char *key, const char *value)
{
	char *end = (char *)labels->words + labels->bytes;
	struct wattr_label header = {};
	wattr_tag_t tag;
	int err = wattr_tag_hash(0, key, value, &tag);

	if (err)
		return err;
	header.tag = tag;
	header.key_bytes = strlen(key);
	header.value_bytes = strlen(value);
	end = mempcpy(end, &header, sizeof(header));
	memcpy(mempcpy(end, key, header.key_bytes), value, header.value_bytes);
	labels->bytes += sizeof(header) + WATTR_ALIGN(header.key_bytes + header.value_bytes);
	return 0;
}

static int call_by_label(unsigned long command, struct wattr_budget request,
			 const struct wattr_budget_scope *scope)
{
	struct packed_labels labels = {};
	int err = 0;

	if (scope->tag)
		return -EINVAL;
	if (scope->nr_where > WATTR_MAX_DEPTH - (size_t) !!scope->each)
		return -ENAMETOOLONG;
	for (size_t i = 0; !err && i < scope->nr_where; i++)
		err = pack_label(&labels, scope->where[i].key, scope->where[i].value);
	if (!err && scope->each)
		err = pack_label(&labels, scope->each, "");
	if (err)
		return err;

	request.flags |= WATTR_BUDGET_BY_LABEL | (scope->each ? WATTR_BUDGET_EACH : 0);
	request.path = (struct wattr_path){ 0, (uintptr_t)labels.words, labels.bytes };
	return wattr_device_call_patiently(command, &request);
}

/*
 * The module takes uids of the initial user namespace, and refuses the caller's own as another
 * namespace knows it.  No administrator lives there, so "any owner" means the caller too.
 */
static bool retry_as_any_owner(int result, struct wattr_budget *request)
{
	if (result != -EPERM || request->uid != geteuid())
		return false;
	request->uid = WATTR_UID_ANY;
	return true;
}

static int call_on_scope(unsigned long command, struct wattr_budget request,
			 const struct wattr_budget_scope *scope, unsigned int flags)
{
	bool is_by_label = scope->nr_where || scope->each;
	int result;

	if (flags & ~WATTR_BUDGET_FROM_FILE)
		return -EINVAL;
	request.flags |= flags;
	do {
		if (is_by_label)
			result = call_by_label(command, request, scope);
		else
			result = wattr_names_call_patiently(command, &request, &request.path,
							    scope->tag);
	} while (retry_as_any_owner(result, &request));

	/* A module that has no generation of budgets knows neither labels nor flags. */
	if (result == -EINVAL && (is_by_label || flags) && wattr_status->abi_version &&
	    !wattr_status->budget_generation)
		return -EOPNOTSUPP;
	return result;
}

int wattr_budget_set_on(const struct wattr_budget_scope *scope,
			const struct wattr_budget_options *options, unsigned int flags)
{
	struct wattr_budget request = {};
	double cpu_rate;

	if (options->size != sizeof(*options))
		return -EINVAL;
	/* A rate that rounds to 0 would mean no limit.  NaN fails too. */
	cpu_rate = options->cpus * NS_PER_SECOND + 0.5;
	if (options->cpus != 0 && !(cpu_rate >= 1 && cpu_rate < (double)(WATTR_MAX_RATE + 1)))
		return -EINVAL;

	request.rate[WATTR_RESOURCE_CPU_NS] = (uint64_t)cpu_rate;
	request.burst[WATTR_RESOURCE_CPU_NS] = options->cpu_burst_ns;
	request.rate[WATTR_RESOURCE_UNITS] = options->units_per_second;
	request.burst[WATTR_RESOURCE_UNITS] = options->units_burst;
	request.uid = options->uid;
	request.flags = options->dry_run ? WATTR_BUDGET_DRY_RUN : 0;
	return call_on_scope(WATTR_IOC_SET_BUDGET, request, scope, flags);
}

int wattr_budget_set(wattr_tag_t tag, const struct wattr_budget_options *options)
{
	return wattr_budget_set_on(&(struct wattr_budget_scope){ .tag = tag }, options, 0);
}

int wattr_budget_clear_on(const struct wattr_budget_scope *scope, uid_t uid, unsigned int flags)
{
	return call_on_scope(WATTR_IOC_CLEAR_BUDGET, (struct wattr_budget){ .uid = uid }, scope,
			     flags);
}

int wattr_budget_forgive(const struct wattr_budget_scope *scope, uid_t uid)
{
	return call_on_scope(WATTR_IOC_FORGIVE_BUDGET, (struct wattr_budget){ .uid = uid }, scope,
			     0);
}

int wattr_budget_clear(wattr_tag_t tag, uid_t uid)
{
	struct wattr_budget request = { .path.root = tag, .uid = uid };
	int result;

	do
		result = wattr_device_call_patiently(WATTR_IOC_CLEAR_BUDGET, &request);
	while (retry_as_any_owner(result, &request));
	return result;
}

int wattr_budget_clear_all(void)
{
	struct wattr_budget request = { .uid = WATTR_UID_ANY, .flags = WATTR_BUDGET_ALL };

	return wattr_device_call_patiently(WATTR_IOC_CLEAR_BUDGET, &request);
}
