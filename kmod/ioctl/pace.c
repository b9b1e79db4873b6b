// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ktime.h>
#include <linux/random.h>

#include "ioctl.h"

#define MIN_SLEEP_NS (100 * NSEC_PER_USEC)
/* A longer delay is slept by halves, in case those who were ahead go away. */
#define MAX_WHOLE_SLEEP_NS NSEC_PER_SEC

#define ASK_FLAGS (WATTR_ASK_ADMISSION | WATTR_ASK_REFUSAL | WATTR_ASK_GRACE)

static atomic_t last_worker;

/* One call, which may ask many times. */
struct pacing {
	struct wattr_ask *request;
	struct wattr_question question;
	struct wattr_decision decision;
	struct wattr_key key;
	struct wattr_sleeper sleeper;
	u64 charged_ns; /* the thread's, when it last asked */
	u64 slept_ns;	/* since then */
	bool is_worker; /* a budget is over its tag, or may be */
	bool is_sleeper;
};

/* Gives a thread its worker id.  Ids wrap, but two live workers with one id only share a debt. */
static void number_worker(struct wattr_thread *thread)
{
	while (!thread->own.worker)
		thread->own.worker = atomic_inc_return(&last_worker);
	thread->base.worker = thread->own.worker;
}

/* Settles the thread, and marks whether what follows is a sleep for a budget. */
static int settle_self(struct pacing *pacing, bool is_throttled)
{
	struct wattr_thread *thread = wattr_tagging_enter();

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	if (is_throttled) {
		thread->flags |= WATTR_THROTTLED;
	} else {
		if (pacing->is_worker)
			number_worker(thread);
		pacing->key = thread->own.tag ? thread->own : thread->base;
		if (thread->flags & WATTR_THROTTLED)
			pacing->question.grace_cpu_ns += thread->charged_ns - pacing->charged_ns;
		pacing->charged_ns = thread->charged_ns;
		thread->flags &= ~WATTR_THROTTLED;
	}
	wattr_tagging_leave(thread);
	return 0;
}

static void stop_being_sleeper(struct pacing *pacing)
{
	if (pacing->is_sleeper)
		wattr_sleeper_remove(&pacing->sleeper);
	pacing->is_sleeper = false;
}

static bool has_budgeted_tag(const struct pacing *pacing)
{
	return pacing->key.tag && !pacing->key.is_exempt;
}

/*
 * Notes that the thread may remember the answer, unless the tag has no row of its own.  The
 * answer depends on the labels of the row's ancestors too.
 */
static void set_generation(struct pacing *pacing, struct wattr_row *row, u32 generation)
{
	pacing->request->generation = generation - (row->tag != pacing->key.tag);
	for (; row->tag; row = row->parent)
		if (!READ_ONCE(row->label->was_asked))
			WRITE_ONCE(row->label->was_asked, true);
}

/* Answers without the core lock if all the budgets over the tag have slack.  False otherwise. */
static bool ask_with_slack(struct pacing *pacing)
{
	struct wattr_row *row = &wattr_tags.root.row;
	bool has_answer;
	u32 generation;

	if (!wattr_shared_begin())
		return false;
	/* Pairs with the release in wattr_status_budgets_changed(). */
	generation = smp_load_acquire(&wattr_status->budget_generation);
	if (has_budgeted_tag(pacing))
		row = wattr_tree_find(&wattr_tags, pacing->key.uid, pacing->key.tag);
	has_answer = row && wattr_budgets_try_ask(row, &pacing->decision);
	if (has_answer)
		set_generation(pacing, row, generation);
	wattr_shared_end();
	return has_answer;
}

/* A worker has slots of its own in the tables, so a thread becomes one only when it has to. */
static int become_worker(struct pacing *pacing)
{
	pacing->is_worker = true;
	return pacing->key.worker ? 0 : settle_self(pacing, false);
}

/* Debits what the thread has spent, and asks the budgets that apply to its tag. */
static int ask_budgets(struct pacing *pacing, bool may_sleep)
{
	struct wattr_row *row = &wattr_tags.root.row;
	int err = settle_self(pacing, false);

	if (err)
		return err;
	if (!pacing->is_sleeper && !pacing->question.is_refusal) {
		wattr_collect_here_if_due();
		if (ask_with_slack(pacing))
			return pacing->decision.set_id ? become_worker(pacing) : 0;
	}
	err = become_worker(pacing);
	if (err)
		return err;
	wattr_collect_here();
	wattr_lock();
	stop_being_sleeper(pacing);
	if (has_budgeted_tag(pacing))
		row = wattr_tree_get(&wattr_tags, pacing->key.uid, pacing->key.tag, NULL);
	pacing->question.worker = pacing->key.worker;
	wattr_budgets_ask(row, &pacing->question, pacing->slept_ns, &pacing->decision);
	set_generation(pacing, row, wattr_status->budget_generation);
	/* An unload clears the version before it wakes the sleepers, and then waits for them. */
	if (!READ_ONCE(wattr_status->abi_version))
		err = -ESHUTDOWN;
	pacing->is_sleeper = may_sleep && pacing->decision.delay_ns && !err;
	if (pacing->is_sleeper)
		wattr_sleeper_add(&pacing->sleeper, pacing->decision.setter_uid);
	wattr_unlock();
	return err;
}

static u64 sleep_length(u64 delay_ns)
{
	if (delay_ns > MAX_WHOLE_SLEEP_NS)
		return max_t(u64, delay_ns / 2, MAX_WHOLE_SLEEP_NS);
	return max_t(u64, delay_ns, MIN_SLEEP_NS);
}

static int sleep_while_owed(struct pacing *pacing, u64 max_sleep_ns)
{
	u64 started_ns = ktime_get_ns(), spent_ns = 0;
	bool is_interrupted = false;

	for (;;) {
		int err = ask_budgets(pacing, !is_interrupted && spent_ns < max_sleep_ns);
		u64 fell_asleep_ns;

		if (!err && is_interrupted)
			err = -EINTR;
		if (err || !pacing->is_sleeper)
			return err;
		err = settle_self(pacing, true);
		if (err)
			return err;
		fell_asleep_ns = ktime_get_ns();
		is_interrupted = wattr_sleeper_sleep(
			&pacing->sleeper,
			min(sleep_length(pacing->decision.delay_ns), max_sleep_ns - spent_ns));
		spent_ns = ktime_get_ns() - started_ns;
		pacing->slept_ns = started_ns + spent_ns - fell_asleep_ns;
	}
}

int wattr_pace(struct wattr_ask *request)
{
	struct pacing pacing = { .request = request };
	struct wattr_pace *pace = &request->pace;
	u64 max_sleep_ns = pace->max_sleep_ns;
	int err;

	pacing.question.is_admission = request->flags & WATTR_ASK_ADMISSION;
	pacing.question.is_refusal = request->flags & WATTR_ASK_REFUSAL;
	if (request->flags & WATTR_ASK_GRACE) {
		pacing.question.grace_cpu_ns = max_sleep_ns;
		max_sleep_ns = 0;
	}
	if (pace->reserved || request->reserved || request->flags & ~ASK_FLAGS ||
	    (request->flags && (!pacing.question.is_admission || max_sleep_ns)))
		return -EINVAL;
	err = sleep_while_owed(&pacing, max_sleep_ns);
	if (pacing.is_sleeper) {
		wattr_lock();
		stop_being_sleeper(&pacing);
		wattr_unlock();
	}
	if (err)
		return err;

	request->cover = pacing.decision.set_id;
	pace->delay_ns = pacing.decision.delay_ns;
	pace->lease_ns = 0;
	pace->lease_units = 0;
	if (!pace->delay_ns) {
		pace->lease_ns = min_t(u64, pacing.decision.lease[WATTR_RESOURCE_CPU_NS],
				       WATTR_MAX_LEASE_MS * NSEC_PER_MSEC);
		pace->lease_units = pacing.decision.lease[WATTR_RESOURCE_UNITS];
	}
	return 0;
}

int wattr_pace_exempt(u64 is_exempt)
{
	struct wattr_thread *thread;

	if (is_exempt > 1)
		return -EINVAL;
	thread = wattr_tagging_enter();
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	thread->own.is_exempt = is_exempt;
	thread->base.is_exempt = is_exempt;
	wattr_tagging_leave(thread);
	return 0;
}

/* Threads that a reload restores keep their ids, so new ones must start elsewhere. */
int wattr_pace_init(void)
{
	atomic_set(&last_worker, get_random_u32());
	return 0;
}
