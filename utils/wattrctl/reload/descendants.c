// SPDX-License-Identifier: GPL-2.0-or-later
/* No module saw the forks between the unload and the restoring, so they are found in /proc. */
#include <stdlib.h>

#include "alloc.h"
#include "reload.h"
#include "tasks.h"

struct search {
	struct restorer *restorer;
	/* Those that were saved, and then those that have inherited from one. */
	struct wattr_saved_thread *threads;
	size_t nr_threads;
	struct wattr_lookup position_of_tid;
	struct wattr_lookup listed; /* the threads whose process has been looked through */
};

static void add_thread(struct search *search, struct wattr_saved_thread thread)
{
	if (!wattr_lookup_add(&search->position_of_tid, thread.local_tid, search->nr_threads))
		*XAPPEND(search->threads, search->nr_threads) = thread;
}

static const struct wattr_saved_thread *find_thread(const struct search *search, pid_t tid)
{
	size_t position = wattr_lookup_find(&search->position_of_tid, tid);

	return position == WATTR_NOWHERE ? NULL : &search->threads[position];
}

static bool is_new(const struct search *search, uint64_t start_ticks)
{
	return start_ticks >= search->restorer->state->saved_at_ticks;
}

static void inherit(struct search *search, struct wattr_saved_thread parent, pid_t tid)
{
	if (find_thread(search, tid))
		return;
	parent.task.tid = 0;
	parent.local_tid = tid;
	parent.task.start_ticks = tasks_start_ticks(tid);
	parent.worker = 0;
	if (is_new(search, parent.task.start_ticks) && restore_thread(search->restorer, &parent))
		add_thread(search, parent);
}

static void pass_to_children(struct search *search, struct wattr_saved_thread parent)
{
	char *list = tasks_read_file(parent.local_tid, parent.local_tid, "children"), *rest = list;
	pid_t child;

	while (list && (child = (pid_t)strtol(rest, &rest, 10)))
		inherit(search, parent, child);
	free(list);
}

/* Nothing tells which thread started another, so the older ones must all have the same tag. */
static void pass_to_new_threads(struct search *search, struct wattr_saved_thread parent)
{
	int *tids = tasks_list_numbers(parent.local_tid, "task");
	bool all_agree = true;

	for (const int *tid = tids; *tid >= 0; tid++) {
		const struct wattr_saved_thread *known = find_thread(search, *tid);
		uint64_t start_ticks = known ? 0 : tasks_start_ticks(*tid);

		wattr_lookup_add(&search->listed, *tid, 0);
		if (known)
			all_agree &= known->base == parent.base && known->uid == parent.uid;
		else if (start_ticks && !is_new(search, start_ticks))
			all_agree = false;
	}
	for (const int *tid = tids; all_agree && *tid >= 0; tid++)
		inherit(search, parent, *tid);
	free(tids);
}

/* A thread has its tag before its children are listed, so those that come later inherit it. */
void restore_descendants(struct restorer *restorer)
{
	struct search search = { restorer };

	state_for_each(record, restorer->state)
		if (saved_thread_of(record))
			add_thread(&search, *saved_thread_of(record));
	for (size_t i = 0; i < search.nr_threads; i++) {
		struct wattr_saved_thread thread = search.threads[i];

		if (!thread.base || tasks_start_ticks(thread.local_tid) != thread.task.start_ticks)
			continue;
		if (wattr_lookup_find(&search.listed, thread.local_tid) == WATTR_NOWHERE)
			pass_to_new_threads(&search, thread);
		pass_to_children(&search, thread);
	}
	free(search.threads);
	wattr_lookup_clear(&search.position_of_tid);
	wattr_lookup_clear(&search.listed);
}
