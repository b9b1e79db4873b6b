// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The verdict first picks the state that best explains why the work is slow, and then that state's
 * main culprit.  A wrong name does more harm than none, so each step asks for clear evidence.
 */
#include "verdict.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "duration.h"
#include "label.h"
#include "lookup.h"
#include "why.h"

/* A culprit is named from no less time than this, which is some ten samples. */
#define LEAST_BLAME_NS (10 * NS_PER_MS)
/* Work that mostly waits for a client is idle, unless it lost this much time, or 2 % of the span. */
#define NOTABLE_LOSS_NS (80 * NS_PER_MS)

enum state {
	STATE_CPU,
	STATE_RUNQUEUE,
	STATE_CPU_MAX,
	STATE_IO,
	STATE_LOCK,
	STATE_SLEEP,
	STATE_THROTTLED,
	STATE_UNKNOWN,
	/* These two are no part of the percentages. */
	STATE_IDLE,
	STATE_MAYBE_IDLE,
	NR_STATES
};

static const struct {
	const char *name;
	const char *words;
} states[NR_STATES] = {
	[STATE_CPU] = { "cpu", "runs on a CPU" },
	[STATE_RUNQUEUE] = { "runqueue", "waits for a CPU" },
	[STATE_CPU_MAX] = { "cpu.max", "is held back by its own cgroup's cpu.max" },
	[STATE_IO] = { "io", "waits for I/O" },
	[STATE_LOCK] = { "lock", "waits for a lock" },
	[STATE_SLEEP] = { "sleep", "sleeps" },
	[STATE_THROTTLED] = { "throttled", "is throttled by a budget" },
	[STATE_UNKNOWN] = { "unknown" },
	[STATE_IDLE] = { "idle" },
};

struct trial {
	const struct verdict_evidence *evidence;
	double ns[NR_STATES];
	double busy_ns; /* the whole of the percentages */
	double span_ns;
	enum state state;
};

/* The culprits at or below one tag. */
struct suspect {
	struct wattr_work work;
	double ns;
	double own_ns;	      /* of that very tag */
	size_t shared_labels; /* how many of its first labels the victims have too */
	double victims_part;  /* of the victims' time, the part that is at or below it */
};

static enum state state_of(unsigned int cause)
{
	switch (cause) {
	case WATTR_WAIT_CPU_MAX:
		return STATE_CPU_MAX;
	case WATTR_WOKEN_BY_HOLDER:
	case WATTR_WOKEN_HIDDEN_HOLDER:
	case WATTR_ASLEEP_FOR_LOCK:
		return STATE_LOCK;
	case WATTR_WOKEN_BY_CLIENT:
		return STATE_IDLE;
	case WATTR_ASLEEP_MAYBE_IDLE:
		return STATE_MAYBE_IDLE;
	case WATTR_WOKEN_UNKNOWN:
		return STATE_UNKNOWN;
	default:
		return cause < WATTR_WOKEN_BY_WORK ? STATE_RUNQUEUE : STATE_SLEEP;
	}
}

static void sum_states(struct trial *trial)
{
	const struct wattr_snapshot *answer = trial->evidence->answer;
	const struct wattr_cause_info *info;

	trial->ns[STATE_CPU] = (double)wattr_snapshot_total(answer, WATTR_CPU_NS);
	trial->ns[STATE_IO] = (double)wattr_snapshot_total(answer, WATTR_IO_WAIT_NS);
	trial->ns[STATE_THROTTLED] = (double)wattr_snapshot_total(answer, WATTR_THROTTLED_NS);
	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++)
		trial->ns[state_of(info->cause)] += (double)info->ns;
	for (int state = 0; state <= STATE_UNKNOWN; state++)
		trial->busy_ns += trial->ns[state];
	trial->span_ns = (double)wattr_snapshot_figure(answer, WATTR_FIGURE_ELAPSED_NS);
}

/* Time on a CPU is the work itself, so a loss need not be quite as large to be the news. */
static enum state find_main_state(const struct trial *trial)
{
	enum state worst = STATE_RUNQUEUE;

	for (enum state state = STATE_RUNQUEUE; state < STATE_UNKNOWN; state++)
		if (trial->ns[state] > trial->ns[worst])
			worst = state;
	if (trial->evidence->saturated_thread && worst == STATE_SLEEP)
		return STATE_CPU;
	return trial->ns[worst] > 0.6 * trial->ns[STATE_CPU] ? worst : STATE_CPU;
}

static bool is_in_doubt(const struct trial *trial)
{
	double known_ns = trial->busy_ns - trial->ns[STATE_UNKNOWN];

	if (trial->evidence->saturated_thread)
		return false;
	if (trial->ns[STATE_UNKNOWN] > known_ns)
		return true;
	if (!why_is_measured(trial->evidence->answer, WATTR_BLOCKED_NS))
		return known_ns < trial->span_ns / 2;
	/* The threads of an idle pool must not outvote one that has real trouble. */
	return trial->ns[STATE_MAYBE_IDLE] > known_ns &&
	       trial->ns[trial->state] < trial->span_ns / 4;
}

static bool is_idle(const struct trial *trial)
{
	double ns = trial->ns[trial->state];

	if (trial->ns[STATE_IDLE] <= trial->busy_ns)
		return false;
	if (trial->state == STATE_CPU)
		return ns < trial->span_ns / 10;
	/* Over hours, the short waits of each wake-up add up. */
	if (trial->state == STATE_RUNQUEUE || trial->state == STATE_SLEEP)
		ns -= trial->span_ns / 1000;
	return ns < MIN(trial->span_ns / 50, NOTABLE_LOSS_NS);
}

/* Lists the tags from the top down to @tag, and returns how many. */
static size_t list_lineage(const struct wattr_snapshot *snapshot, wattr_tag_t tag,
			   wattr_tag_t lineage[WATTR_MAX_PATH_NAMES + 1])
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES];
	size_t nr_names = wattr_snapshot_path(snapshot, tag, path, lineage);
	size_t count = lineage[0] ? 1 : 0;

	for (size_t i = 0; i < nr_names; i++)
		lineage[count++] = wattr_name_tag(path[i]);
	return count;
}

/* The child of @parent, which is at @depth, that has the most blame. */
static struct suspect find_worst_child(const struct trial *trial, wattr_tag_t parent, size_t depth)
{
	const struct wattr_snapshot *answer = trial->evidence->answer;
	struct suspect *children =
		xcalloc(wattr_snapshot_cause_count(answer) + 1, sizeof(*children));
	struct suspect worst = {};
	const struct wattr_cause_info *info;
	struct wattr_lookup by_tag = {};
	size_t count = 0;

	for (size_t i = 0; (info = wattr_snapshot_cause(answer, i)); i++) {
		wattr_tag_t lineage[WATTR_MAX_PATH_NAMES + 1];
		struct suspect *child;

		if (state_of(info->cause) != trial->state ||
		    list_lineage(answer, info->culprit.tag, lineage) <= depth ||
		    (depth && lineage[depth - 1] != parent))
			continue;
		if (wattr_lookup_find(&by_tag, lineage[depth]) == WATTR_NOWHERE) {
			if (wattr_lookup_add(&by_tag, lineage[depth], count))
				xcheck(NULL);
			children[count++].work =
				(struct wattr_work){ .tag = lineage[depth], .uid = WATTR_UID_ANY };
		}
		child = &children[wattr_lookup_find(&by_tag, lineage[depth])];
		child->ns += (double)info->ns;
		if (info->culprit.tag == child->work.tag)
			child->own_ns += (double)info->ns;
	}
	for (size_t i = 0; i < count; i++)
		if (children[i].ns > worst.ns)
			worst = children[i];
	wattr_lookup_clear(&by_tag);
	free(children);
	return worst;
}

/* A culprit's labels may be a group's, and so are compared one by one. */
static bool has_labels_of(const struct verdict_evidence *evidence, const struct wattr_work *work,
			  wattr_tag_t tag)
{
	const struct wattr_name *path[WATTR_MAX_PATH_NAMES], *own_path[WATTR_MAX_PATH_NAMES];
	wattr_tag_t root, own_root;
	size_t count = wattr_snapshot_path(evidence->answer, tag, path, &root);

	wattr_snapshot_path(evidence->span, work->tag, own_path, &own_root);
	for (size_t i = 0; i < count; i++) {
		const char *value =
			wattr_snapshot_work_label(evidence->span, work, wattr_name_key(path[i]));

		if (!value || strcmp(value, wattr_name_value(path[i])))
			return false;
	}
	return !root || root == own_root;
}

static double find_victims_part(const struct trial *trial, wattr_tag_t tag)
{
	const struct verdict_evidence *evidence = trial->evidence;
	unsigned int counter =
		trial->state == STATE_RUNQUEUE ? WATTR_RUNQUEUE_NS : WATTR_BLOCKED_NS;
	const struct wattr_row *row;
	double ns = 0;

	for (size_t i = 0; evidence->span && (row = wattr_snapshot_row(evidence->span, i)); i++)
		if (!(wattr_row_flags(row) & WATTR_ROW_REST) &&
		    wattr_query_selects(evidence->query, wattr_row_work(row), NULL,
					evidence->span) &&
		    has_labels_of(evidence, wattr_row_work(row), tag))
			ns += (double)wattr_row_counter(row, counter);
	return ns / (double)MAX(wattr_snapshot_total(evidence->answer, counter), 1);
}

static bool contains_victims(const struct suspect *suspect)
{
	return !suspect->work.tag || suspect->victims_part > 0.99;
}

/*
 * Goes down the tree of labels for as long as one branch stands out.  So it names a tenant whose
 * many queries share the blame, and one query if that has most of it.
 */
static struct suspect find_suspect(const struct trial *trial, double least_ns)
{
	struct suspect suspect = { .work.uid = WATTR_UID_ANY };

	for (size_t depth = 0;; depth++) {
		struct suspect child = find_worst_child(trial, suspect.work.tag, depth);

		if (child.ns < least_ns ||
		    (!contains_victims(&suspect) && child.ns < suspect.ns * 2 / 3))
			return suspect;
		child.shared_labels = contains_victims(&suspect) ? depth : suspect.shared_labels;
		child.victims_part = find_victims_part(trial, child.work.tag);
		suspect = child;
	}
}

/* The largest cause of the state that names no work, or NULL. */
static const struct wattr_cause_info *find_nameless_cause(const struct trial *trial)
{
	const struct wattr_cause_info *info;

	for (size_t i = 0; (info = wattr_snapshot_cause(trial->evidence->answer, i)); i++)
		if (state_of(info->cause) == trial->state && wattr_cause_name(info->cause))
			return info;
	return NULL;
}

/* Leaves out the labels that do not set it apart from the victims.  The caller frees it. */
static char *name_suspect(const struct wattr_snapshot *answer, const struct suspect *suspect)
{
	wattr_tag_t lineage[WATTR_MAX_PATH_NAMES + 1];
	char *path = label_path(answer, suspect->work.tag), *shared, *name;

	if (!suspect->shared_labels)
		return path;
	list_lineage(answer, suspect->work.tag, lineage);
	shared = label_path(answer, lineage[suspect->shared_labels - 1]);
	name = xstrdup(path + strlen(shared) + 1);
	free(shared);
	free(path);
	return name;
}

static int percent(const struct trial *trial, double ns)
{
	return (int)(100 * ns / trial->busy_ns + 0.5);
}

static char *describe_suspect(const struct trial *trial, const struct suspect *suspect)
{
	char *name = name_suspect(trial->evidence->answer, suspect), *text;
	int share = percent(trial, suspect->ns);

	if (trial->state == STATE_LOCK)
		text = xasprintf("waits for a lock that %s holds (%d %%)", name, share);
	else if (trial->state == STATE_SLEEP)
		text = xasprintf("sleeps until %s wakes it (%d %%)", name, share);
	else
		text = xasprintf("waits for a CPU behind %s (%d %%)", name, share);
	free(name);
	return text;
}

static char *describe_without_suspect(const struct trial *trial,
				      const struct wattr_cause_info *largest)
{
	static const char *const remarks[] = {
		[WATTR_WAIT_HIDDEN] = ", behind other users' work",
		[WATTR_WAIT_FOR_IDLE_CPU] = ", while idle CPUs wake up",
		[WATTR_WAIT_UNKNOWN] = "; the culprit is unknown",
		[WATTR_WOKEN_HIDDEN] = ", until other users' work wakes it",
		[WATTR_WOKEN_BY_INTERRUPT] = ", until the network, a device or a timeout wakes it",
		[WATTR_WOKEN_HIDDEN_HOLDER] = ", which another user holds",
		[WATTR_ASLEEP_FOR_LOCK] = "; its holder is unknown",
		[WATTR_ASLEEP_FOR_TIMER] = ", on a timer of its own",
		[WATTR_ASLEEP_FOR_PEER] = ", and has had no answer yet",
	};
	const char *remark = ", with no single culprit";

	if (largest && (double)largest->ns > trial->ns[trial->state] / 3)
		remark = remarks[largest->cause];
	return xasprintf("%s (%d %%)%s", states[trial->state].words,
			 percent(trial, trial->ns[trial->state]), remark);
}

/* For the three states that others can cause. */
static void blame(const struct trial *trial, struct verdict *verdict)
{
	const struct wattr_cause_info *nameless = find_nameless_cause(trial);
	double least_ns = MAX(trial->ns[trial->state] / 3, LEAST_BLAME_NS);
	struct suspect suspect =
		find_suspect(trial, MAX(least_ns, nameless ? (double)nameless->ns : 0));
	bool is_one = suspect.own_ns > suspect.ns / 2;

	if (suspect.work.tag && contains_victims(&suspect) && is_one &&
	    trial->state == STATE_RUNQUEUE) {
		verdict->state = states[STATE_CPU].name;
		verdict->text = xasprintf(
			"wants more CPU than there is: it runs (%d %%), or waits behind its own threads (%d %%)",
			percent(trial, trial->ns[STATE_CPU]), percent(trial, suspect.ns));
	} else if (suspect.work.tag && (!contains_victims(&suspect) || is_one)) {
		verdict->culprit = suspect.work;
		verdict->text = describe_suspect(trial, &suspect);
	} else {
		verdict->text = describe_without_suspect(trial, nameless);
	}
}

static char *describe_state(const struct trial *trial)
{
	const char *thread = trial->evidence->saturated_thread;
	int share = percent(trial, trial->ns[trial->state]);

	if (trial->state == STATE_CPU && thread)
		return xasprintf("one thread is saturated: %s never leaves the CPU for long",
				 thread);
	if (trial->state == STATE_CPU && trial->ns[STATE_CPU] >= trial->span_ns / 10 &&
	    trial->span_ns > 0)
		return xasprintf("runs on a CPU (%d %%), and keeps %.1f CPUs busy", share,
				 trial->ns[STATE_CPU] / trial->span_ns);
	return xasprintf("%s (%d %%)", states[trial->state].words, share);
}

static char *describe_doubt(const struct trial *trial)
{
	if (trial->ns[STATE_MAYBE_IDLE] > trial->ns[STATE_UNKNOWN])
		return xstrdup(
			"unknown: it sleeps in a futex or a read, where it may be idle or stuck");
	if (!why_is_measured(trial->evidence->answer, WATTR_BLOCKED_NS))
		return xstrdup("unknown: it is seldom ready to run, and its sleep was not counted");
	if (trial->busy_ns == 0)
		return xstrdup("unknown: no time was counted");
	return xasprintf("unknown: it sleeps (%d %%), and nothing says what for",
			 percent(trial, trial->ns[STATE_UNKNOWN]));
}

struct verdict verdict_reach(const struct verdict_evidence *evidence)
{
	struct verdict verdict = { .culprit.uid = WATTR_UID_ANY };
	struct trial trial = { evidence };

	sum_states(&trial);
	trial.state = find_main_state(&trial);
	verdict.state = states[trial.state].name;
	if (is_in_doubt(&trial) || trial.busy_ns + trial.ns[STATE_IDLE] == 0) {
		verdict.state = states[STATE_UNKNOWN].name;
		verdict.text = describe_doubt(&trial);
	} else if (trial.busy_ns == 0 || is_idle(&trial)) {
		verdict.state = states[STATE_IDLE].name;
		verdict.text = xstrdup("is idle: it waits for work nearly all the time");
	} else if (trial.state == STATE_RUNQUEUE || trial.state == STATE_LOCK ||
		   trial.state == STATE_SLEEP) {
		blame(&trial, &verdict);
	} else {
		verdict.text = describe_state(&trial);
	}
	*verdict.text += 'A' - 'a';
	return verdict;
}

void verdict_write_json(struct json_writer *json, const struct verdict_evidence *evidence)
{
	struct verdict verdict = verdict_reach(evidence);
	wattr_tag_t tag = verdict.culprit.tag;

	json_begin_object(json, "verdict");
	json_put_text(json, "state", verdict.state);
	label_write_json(json, "labels", evidence->answer, tag);
	if (tag && !wattr_snapshot_find_name(evidence->answer, tag))
		json_put_hex(json, "tag", tag);
	json_put_text(json, "text", verdict.text);
	json_end_object(json);
	free(verdict.text);
}
