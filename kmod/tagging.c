// SPDX-License-Identifier: GPL-2.0-only
#include "collect.h"
#include "owner.h"
#include "page.h"
#include "settle.h"
#include "status.h"
#include "tagging.h"
#include "thread.h"
#include "trim.h"

/* Returns the caller's record, settled and with interrupts off, or an error pointer. */
struct wattr_thread *wattr_tagging_enter(void)
{
	for (;;) {
		struct wattr_thread *thread;
		int err;

		local_irq_disable();
		thread = wattr_thread_settle_current();
		if (likely(thread))
			return thread;
		local_irq_enable();

		err = wattr_thread_follow(current, wattr_current_uid());
		if (err)
			return ERR_PTR(err);
	}
}

/* The worker cannot be relied on to make room: a real-time thread starves it. */
void wattr_tagging_leave(struct wattr_thread *thread)
{
	bool crowded = wattr_table_crowded(wattr_cpu_table());
	u32 uid = thread->own.uid;

	wattr_settle_credit(thread);
	local_irq_enable();
	if (unlikely(crowded)) {
		wattr_collect_here();
		wattr_trim_if_overdue(uid);
	}
}

/* The owner of the tags that the caller sets itself. */
u32 wattr_tagging_uid(void)
{
	struct wattr_thread *thread;
	u32 uid;

	rcu_read_lock();
	thread = wattr_thread_find(current);
	uid = thread && thread->owned ? thread->own.uid : wattr_current_uid();
	rcu_read_unlock();
	return uid;
}

static void take_ownership(struct wattr_thread *thread)
{
	thread->own.uid = wattr_current_uid();
	thread->owned = true;
}

int wattr_tagging_entry(unsigned int kind, u64 value)
{
	struct wattr_thread *thread = wattr_tagging_enter();

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	if (unlikely(!thread->owned))
		take_ownership(thread);
	wattr_settle_entry(thread, kind, value);
	wattr_tagging_leave(thread);
	return 0;
}

int wattr_tagging_attach(struct wattr_attach *request)
{
	struct wattr_thread *thread;
	struct wattr_journal *page;

	if (request->flags & ~WATTR_ATTACH_NO_STAMPS)
		return -EINVAL;
	if (!wattr_clock_shared())
		request->flags |= WATTR_ATTACH_NO_STAMPS;
	page = wattr_page_pin(request->journal);
	if (IS_ERR(page))
		return PTR_ERR(page);
	thread = wattr_tagging_enter();
	if (IS_ERR(thread)) {
		wattr_page_unpin(page);
		return PTR_ERR(thread);
	}

	if (thread->page) {
		WRITE_ONCE(thread->page->attached, 0);
		WRITE_ONCE(thread->page->limit, thread->tail);
	}
	take_ownership(thread);
	request->uid = thread->own.uid;
	thread->journal = request->flags & WATTR_ATTACH_NO_STAMPS ? &wattr_no_journal : page;
	thread->tail = 0;
	WRITE_ONCE(page->head, 0);
	WRITE_ONCE(page->limit, 0);
	WRITE_ONCE(page->attached, 1);
	swap(thread->page, page);
	wattr_tagging_leave(thread);

	wattr_page_unpin(page);
	return 0;
}
