// SPDX-License-Identifier: MIT
/* Making and freeing a snapshot, and reading the host's figures. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "private.h"

int wattr_snapshot_finish(struct wattr_snapshot *snapshot, int err, struct wattr_snapshot **out)
{
	if (err)
		wattr_snapshot_free(snapshot);
	else
		*out = snapshot;
	return err;
}

int wattr_snapshot_new(const char *host, struct wattr_snapshot **out)
{
	struct wattr_snapshot *snapshot = calloc(1, sizeof(*snapshot));

	if (!snapshot)
		return -ENOMEM;
	if (host) {
		char *copy = wattr_snapshot_alloc(snapshot, strlen(host) + 1);

		if (!copy) {
			free(snapshot);
			return -ENOMEM;
		}
		snapshot->host = memcpy(copy, host, strlen(host) + 1);
	}
	*out = snapshot;
	return 0;
}

int wattr_snapshot_new_local(struct wattr_snapshot **out)
{
	struct utsname machine = {};

	uname(&machine);
	return wattr_snapshot_new(machine.nodename, out);
}

int wattr_snapshot_new_like(const struct wattr_snapshot *source, struct wattr_snapshot **out)
{
	int err = wattr_snapshot_new(source->host, out);

	if (err)
		return err;
	memcpy((*out)->figures, source->figures, sizeof(source->figures));
	memcpy((*out)->max_children, source->max_children, sizeof(source->max_children));
	(*out)->has_untagged_sleep = source->has_untagged_sleep;
	(*out)->has_system_time = source->has_system_time;
	(*out)->texts = wattr_texts_share(source->texts);
	return 0;
}

void wattr_snapshot_free(struct wattr_snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (size_t i = 0; i < snapshot->rows.count; i++)
		free(snapshot->rows.at[i].latency);
	for (size_t i = 0; i < snapshot->shares.count; i++)
		free(snapshot->shares.at[i].latency);
	wattr_snapshot_free_blocks(snapshot);
	wattr_lookup_clear(&snapshot->row_by_identity);
	wattr_lookup_clear(&snapshot->name_by_tag);
	wattr_lookup_clear(&snapshot->host_by_text);
	wattr_lookup_clear(&snapshot->cgroup_labels_by_digest);
	wattr_lookup_clear(&snapshot->cause_by_identity);
	wattr_lookup_clear(&snapshot->cause_by_birth);
	wattr_lookup_clear(&snapshot->node_by_birth);
	wattr_lookup_clear(&snapshot->cgroup_by_birth);
	wattr_lookup_clear(&snapshot->share_by_key);
	wattr_lookup_clear(&snapshot->candidate_by_key);
	wattr_lookup_clear(&snapshot->candidate_by_tag);
	wattr_texts_release(snapshot->texts);
	free(snapshot->text_candidates.at);
	free(snapshot->rows.at);
	free(snapshot->names.at);
	free(snapshot->hosts.at);
	free(snapshot->cgroup_labels.at);
	free(snapshot->causes.at);
	free(snapshot->slow_calls.at);
	free(snapshot->nodes.at);
	free(snapshot->cgroups.at);
	free(snapshot->shares.at);
	free(snapshot->threads.at);
	free(snapshot->budgets.at);
	free(snapshot->label_budgets.at);
	free(snapshot);
}

void wattr_snapshot_set_figure(struct wattr_snapshot *snapshot, unsigned int figure, uint64_t value)
{
	if (figure < WATTR_NR_FIGURES)
		snapshot->figures[figure] = value;
}

const char *wattr_snapshot_host(const struct wattr_snapshot *snapshot)
{
	return snapshot->host;
}

uint64_t wattr_snapshot_figure(const struct wattr_snapshot *snapshot, unsigned int figure)
{
	return figure < WATTR_NR_FIGURES ? snapshot->figures[figure] : 0;
}

uint32_t wattr_snapshot_max_children(const struct wattr_snapshot *snapshot, unsigned int depth)
{
	return depth - 1 < WATTR_MAX_DEPTH ? snapshot->max_children[depth - 1] : 0;
}

uint64_t wattr_snapshot_total(const struct wattr_snapshot *snapshot, unsigned int counter)
{
	return counter < WATTR_NR_COUNTERS ? snapshot->totals[counter] : 0;
}
