// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ioctl.h"

#define UNUSED_TICK_MS 250
#define DEFAULT_BURST_NS (100 * NSEC_PER_MSEC)

#define KIND_FLAGS (WATTR_BUDGET_BY_LABEL | WATTR_BUDGET_EACH)
#define SET_FLAGS (KIND_FLAGS | WATTR_BUDGET_DRY_RUN | WATTR_BUDGET_FROM_FILE)

#define next_budget(bookmark) wattr_walk_next(bookmark, &wattr_budgets, struct wattr_budget_entry)
#define next_value(bookmark, budget) \
	wattr_walk_next(bookmark, &(budget)->values.list, struct wattr_value)

/* Of all budgets' own records.  Under the core lock. */
static size_t record_bytes;

static size_t record_bytes_of(const struct wattr_budget_entry *budget)
{
	return WATTR_BUDGET_RECORD_BYTES + budget->labels->bytes;
}

static void free_budget(struct wattr_budget_entry *budget)
{
	if (budget->owner)
		wattr_owner_uncharge(budget->owner, WATTR_HOLDS_BUDGET);
	kfree(budget->labels);
	kfree(budget);
}

/* Drops the workers and values that no longer matter, or all.  It drops the lock now and then. */
static void tidy_budget(struct wattr_budget_entry *budget, bool drops_all)
{
	struct wattr_link bookmark;
	struct wattr_value *value;

	wattr_token_bucket_update(&budget->bucket);
	while (!wattr_token_bucket_drop_workers_step(&budget->bucket, drops_all))
		wattr_lock_break();
	wattr_walk_start(&bookmark, &budget->values.list);
	while ((value = next_value(&bookmark, budget))) {
		/* If there is more to do, put the bookmark back before the value. */
		if (!wattr_value_tidy_step(value, drops_all))
			list_move_tail(&bookmark.node, &value->link.node);
		wattr_lock_break();
	}
}

/* It drops the lock now and then. */
static void put_budget(struct wattr_budget_entry *budget)
{
	if (!--budget->references) {
		tidy_budget(budget, true);
		wattr_token_bucket_exit(&budget->bucket);
		wattr_unlock();
		free_budget(budget);
		wattr_lock();
	}
	wattr_lock_break();
}

static void tidy_budgets(void)
{
	struct wattr_budget_entry *budget;
	struct wattr_link bookmark;

	wattr_lock();
	wattr_walk_start(&bookmark, &wattr_budgets);
	while ((budget = next_budget(&bookmark))) {
		budget->references++;
		tidy_budget(budget, false);
		/* A value that was dropped with slack may since have come to share this bucket. */
		if (budget->config.flags & WATTR_BUDGET_EACH &&
		    budget->bucket.max_unbooked_cpu_ns &&
		    budget->bucket.state == WATTR_BUCKET_TIGHT)
			wattr_status_budgets_changed();
		put_budget(budget);
	}
	wattr_unlock();
}

/*
 * Debits what threads spend between safe points.  There is no hurry while no work is under any
 * budget: a thread that comes under one folds its CPU's table by itself when it asks.
 */
static void tick(struct work_struct *work)
{
	static unsigned long tidied_at;
	unsigned int next_ms = WATTR_BUDGET_TICK_MS;

	wattr_collect_soon();
	if (jiffies - tidied_at >= HZ) {
		tidied_at = jiffies;
		tidy_budgets();
	}
	if (READ_ONCE(wattr_status->all_have_slack) && wattr_budgets_are_unused())
		next_ms = UNUSED_TICK_MS;
	if (READ_ONCE(wattr_status->budgets))
		queue_delayed_work(wattr_workqueue, to_delayed_work(work),
				   msecs_to_jiffies(next_ms));
}

static DECLARE_DELAYED_WORK(tick_work, tick);

/* Finds whose threads a request is about, and whether an administrator made it. */
static int check_access(const struct wattr_budget *request, u32 *uid, bool *is_admin)
{
	*is_admin = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	*uid = *is_admin ? request->uid : wattr_current_uid();
	return request->uid == *uid || request->uid == WATTR_UID_ANY ? 0 : -EPERM;
}

static bool request_is_valid(const struct wattr_budget *request)
{
	u64 any_rate = 0;
	int resource;

	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		if (max(request->rate[resource], request->burst[resource]) > WATTR_MAX_RATE)
			return false;
		any_rate |= request->rate[resource];
	}
	return any_rate && !(request->flags & ~SET_FLAGS);
}

static const struct wattr_label *last_label(const struct wattr_labels *labels)
{
	const struct wattr_label *label, *last = NULL;

	wattr_for_each_label(label, labels)
		last = label;
	return last;
}

static bool labels_fit_kind(const struct wattr_labels *labels, u32 flags)
{
	const struct wattr_label *last = last_label(labels);

	if (!(flags & WATTR_BUDGET_BY_LABEL))
		return labels->tag && !(flags & WATTR_BUDGET_EACH);
	return last && !labels->root && !(flags & WATTR_BUDGET_EACH && last->value_bytes);
}

static void fill_in_config(struct wattr_budget_config *config, const struct wattr_budget *request,
			   bool is_admin)
{
	int resource;

	config->flags = request->flags | (is_admin ? WATTR_BUDGET_ADMIN : 0);
	config->version++;
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		u64 rate = request->rate[resource], burst = request->burst[resource];
		u64 ns = rate && burst ? wattr_amount_to_ns(rate, burst) : DEFAULT_BURST_NS;

		/* Round up, so that a dump shows the burst that was set, reload after reload. */
		if (rate && wattr_ns_to_amount(rate, ns) < burst &&
		    wattr_ns_to_amount(rate, ns + 1) >= burst)
			ns++;
		config->rate[resource] = rate;
		config->burst_ns[resource] = ns;
	}
}

/* Returns a budget that is not linked, and has no owner if that is at its limit. */
static struct wattr_budget_entry *new_budget(const struct wattr_budget *request, u32 uid,
					     bool is_admin)
{
	struct wattr_labels *labels = wattr_labels_copy(&request->path);
	struct wattr_budget_entry *budget;

	if (IS_ERR(labels))
		return ERR_CAST(labels);
	budget = kzalloc(sizeof(*budget), GFP_KERNEL);
	if (!budget) {
		kfree(labels);
		return ERR_PTR(-ENOMEM);
	}
	budget->labels = labels;
	budget->uid = uid;
	budget->references = 1;
	fill_in_config(&budget->config, request, is_admin);
	wattr_token_bucket_init(&budget->bucket, &budget->config, NULL);
	wattr_values_init(&budget->values);
	return budget;
}

/* Returns 1 if it added the budget, 0 if it changed an existing one, or an error. */
static int link_or_change(struct wattr_budget_entry *fresh, struct wattr_owner *owner,
			  const struct wattr_budget *request)
{
	struct wattr_budget_entry *twin = wattr_budget_find_twin(fresh);
	int err;

	if (twin) {
		wattr_lock_exclusive();
		wattr_token_bucket_update(&twin->bucket);
		fill_in_config(&twin->config, request, wattr_budget_is_admin(twin));
		wattr_token_bucket_update(&twin->bucket);
		wattr_status_budgets_changed();
		return 0;
	}
	err = IS_ERR(owner) ? PTR_ERR(owner) : wattr_budget_link(fresh);
	if (err)
		return err;
	record_bytes += record_bytes_of(fresh);
	return 1;
}

int wattr_budgets_set(const struct wattr_budget *request)
{
	struct wattr_budget_entry *budget;
	struct wattr_owner *owner;
	bool is_admin;
	int result;
	u32 uid;

	result = request_is_valid(request) ? check_access(request, &uid, &is_admin) : -EINVAL;
	if (result)
		return result;
	budget = new_budget(request, uid, is_admin);
	if (IS_ERR(budget))
		return PTR_ERR(budget);
	if (!labels_fit_kind(budget->labels, request->flags)) {
		free_budget(budget);
		return -EINVAL;
	}
	/* An owner at its limit may still change a budget. */
	owner = wattr_owner_charge(wattr_current_uid(), WATTR_HOLDS_BUDGET);
	budget->owner = IS_ERR(owner) ? NULL : owner;

	/* The tables may hold hours of work from before the budget, unless they are new. */
	if (!wattr_reload_is_restoring())
		wattr_collect(WATTR_COLLECT_SPENDING, WATTR_FLOOD_GAP_NS);
	wattr_lock();
	result = link_or_change(budget, owner, request);
	wattr_unlock();
	if (result <= 0)
		free_budget(budget);
	if (result < 0)
		return result;
	mod_delayed_work(wattr_workqueue, &tick_work, 0);
	wattr_sleepers_wake(is_admin ? WATTR_UID_ANY : uid);
	return 0;
}

/* A user's request also matches a budget for every uid, so as to say why that stays. */
static bool is_for_uid(const struct wattr_budget_entry *budget, u32 uid, bool is_admin)
{
	return uid == WATTR_UID_ANY || budget->uid == uid ||
	       (!is_admin && budget->uid == WATTR_UID_ANY);
}

/* Dropping a budget from the file must not clear those that others set on the same work. */
static bool is_own_from_file(const struct wattr_budget_entry *budget, u32 uid, bool is_admin)
{
	return budget->config.flags & WATTR_BUDGET_FROM_FILE && budget->uid == uid &&
	       wattr_budget_is_admin(budget) == is_admin;
}

/* Without labels, any budget matches. */
static int clear_matching(const struct wattr_labels *labels, u32 flags, u32 uid, bool is_admin)
{
	struct wattr_budget_entry *budget;
	int cleared = 0, err = -ESRCH;
	struct wattr_link bookmark;

	wattr_lock();
	wattr_walk_start(&bookmark, &wattr_budgets);
	while ((budget = next_budget(&bookmark))) {
		bool matches = is_for_uid(budget, uid, is_admin) &&
			       (!labels || wattr_budget_has_labels(budget, labels, flags));

		if (flags & WATTR_BUDGET_FROM_FILE && !is_own_from_file(budget, uid, is_admin))
			matches = false;
		if (matches && (is_admin || !wattr_budget_is_admin(budget))) {
			wattr_budget_unlink(budget);
			record_bytes -= record_bytes_of(budget);
			put_budget(budget);
			cleared++;
			continue;
		}
		if (matches)
			err = -EPERM;
		wattr_lock_break();
	}
	wattr_unlock();
	return cleared ?: err;
}

static bool is_value_of(const struct wattr_value *value, const struct wattr_label *label)
{
	return value->bytes == label->value_bytes &&
	       !memcmp(value->text, wattr_label_text(label) + label->key_bytes, value->bytes);
}

/* Of the value that the label names, or without one of all.  It drops the lock now and then. */
static void forgive_budget(struct wattr_budget_entry *budget, const struct wattr_label *only)
{
	struct wattr_link bookmark;
	struct wattr_value *value;

	while (!only && !wattr_token_bucket_forgive_step(&budget->bucket))
		wattr_lock_break();
	wattr_walk_start(&bookmark, &budget->values.list);
	while ((value = next_value(&bookmark, budget))) {
		/* If there is more to do, put the bookmark back before the value. */
		if ((!only || is_value_of(value, only)) &&
		    !wattr_token_bucket_forgive_step(&value->bucket))
			list_move_tail(&bookmark.node, &value->link.node);
		wattr_lock_break();
	}
}

static int forgive_matching(const struct wattr_labels *labels, u32 flags, u32 uid, bool is_admin)
{
	struct wattr_budget_entry *budget;
	int forgiven = 0, err = -ESRCH;
	struct wattr_link bookmark;

	/* Or what is still in the tables would be new debt. */
	wattr_collect(WATTR_COLLECT_SPENDING, WATTR_FLOOD_GAP_NS);
	wattr_lock();
	wattr_walk_start(&bookmark, &wattr_budgets);
	while ((budget = next_budget(&bookmark))) {
		const struct wattr_label *value = NULL;

		budget->references++;
		if (flags == WATTR_BUDGET_BY_LABEL)
			value = wattr_budget_named_value(budget, labels);
		if (is_for_uid(budget, uid, is_admin) &&
		    (value || wattr_budget_has_labels(budget, labels, flags))) {
			err = -EPERM;
			if (is_admin || !wattr_budget_is_admin(budget)) {
				forgive_budget(budget, value);
				forgiven++;
			}
		}
		put_budget(budget);
	}
	wattr_unlock();
	return forgiven ?: err;
}

/* Returns how many budgets it has changed, or an error if none. */
typedef int budget_changer(const struct wattr_labels *labels, u32 flags, u32 uid, bool is_admin);

static int change_budgets(const struct wattr_budget *request, u32 known_flags,
			  budget_changer *change)
{
	struct wattr_labels *labels;
	bool is_admin;
	int result;
	u32 uid;

	if (request->flags & ~known_flags)
		return -EINVAL;
	result = check_access(request, &uid, &is_admin);
	if (result)
		return result;
	labels = wattr_labels_copy(&request->path);
	if (IS_ERR(labels))
		return PTR_ERR(labels);
	if (request->flags & WATTR_BUDGET_ALL)
		result = change(NULL, request->flags, uid, is_admin);
	else if (labels_fit_kind(labels, request->flags))
		result = change(labels, request->flags, uid, is_admin);
	else
		result = -EINVAL;
	kfree(labels);
	if (result > 0)
		wattr_sleepers_wake(is_admin ? WATTR_UID_ANY : uid);
	return result;
}

int wattr_budgets_clear(const struct wattr_budget *request)
{
	return change_budgets(request, KIND_FLAGS | WATTR_BUDGET_ALL | WATTR_BUDGET_FROM_FILE,
			      clear_matching);
}

int wattr_budgets_forgive(const struct wattr_budget *request)
{
	return change_budgets(request, KIND_FLAGS, forgive_matching);
}

/* The budget's key with the request's value.  Returns what to kfree(), or an error pointer. */
static struct wattr_row_label *copy_value(const struct wattr_budget_entry *budget,
					  const struct wattr_budget_debt *request)
{
	const struct wattr_label *key = last_label(budget->labels);
	struct wattr_row_label *label;

	if (!(budget->config.flags & WATTR_BUDGET_EACH) ||
	    request->value_bytes > WATTR_MAX_VALUE_BYTES)
		return ERR_PTR(-EINVAL);
	label = kzalloc(struct_size(label, text, key->key_bytes + request->value_bytes),
			GFP_KERNEL);
	if (!label)
		return ERR_PTR(-ENOMEM);
	label->key_bytes = key->key_bytes;
	label->value_bytes = request->value_bytes;
	memcpy(label->text, wattr_label_text(key), key->key_bytes);
	if (!copy_from_user(label->text + key->key_bytes, u64_to_user_ptr(request->value),
			    request->value_bytes))
		return label;
	kfree(label);
	return ERR_PTR(-EFAULT);
}

/* It goes to the budget that the pattern, which is not linked, would replace. */
static int restore_debt(const struct wattr_budget_entry *pattern,
			const struct wattr_budget_debt *request)
{
	struct wattr_row_label *value = NULL;
	struct wattr_budget_entry *budget;

	if (request->budget.flags & WATTR_BUDGET_VALUE)
		value = copy_value(pattern, request);
	if (IS_ERR(value))
		return PTR_ERR(value);
	wattr_lock();
	budget = wattr_budget_find_twin(pattern);
	if (budget)
		wattr_token_bucket_restore(value ? wattr_budget_bucket_of(budget, value) :
						   &budget->bucket,
					   &request->debt);
	wattr_unlock();
	kfree(value);
	return budget ? 0 : -ESRCH;
}

int wattr_budgets_restore_debt(const struct wattr_budget_debt *request)
{
	const struct wattr_budget *terms = &request->budget;
	struct wattr_budget_entry *pattern;
	int err = -EINVAL;

	if (terms->flags & ~(SET_FLAGS | WATTR_BUDGET_ADMIN | WATTR_BUDGET_VALUE) ||
	    request->reserved || request->debt.reserved)
		return -EINVAL;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	pattern = new_budget(terms, terms->uid, terms->flags & WATTR_BUDGET_ADMIN);
	if (IS_ERR(pattern))
		return PTR_ERR(pattern);
	if (labels_fit_kind(pattern->labels, terms->flags))
		err = restore_debt(pattern, request);
	free_budget(pattern);
	return err;
}

size_t wattr_budgets_dump_bytes(const struct wattr_records *records)
{
	size_t debts = 0;

	if (records->flags & WATTR_DUMP_STATE)
		debts = wattr_status->budgets + wattr_values_count() +
			wattr_token_buckets_count_workers();
	return record_bytes + wattr_values_record_bytes() +
	       debts * WATTR_SAVED_BYTES(struct wattr_saved_debt);
}

static struct wattr_budget_record *append_config(struct wattr_records *records,
						 const struct wattr_budget_entry *budget,
						 u32 label_bytes)
{
	bool is_by_label = budget->config.flags & WATTR_BUDGET_BY_LABEL;
	struct wattr_budget_record *record = wattr_records_append(
		records, is_by_label ? WATTR_RECORD_LABEL_BUDGET : WATTR_RECORD_BUDGET,
		WATTR_BUDGET_RECORD_BYTES + label_bytes);
	int resource;

	if (!record)
		return NULL;
	record->tag = is_by_label ? budget->id : budget->labels->tag;
	record->root = label_bytes ? budget->labels->root : record->tag;
	record->uid = budget->uid;
	record->flags = budget->config.flags;
	record->label_bytes = label_bytes;
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		record->rate[resource] = budget->config.rate[resource];
		record->burst[resource] = wattr_ns_to_amount(record->rate[resource],
							     budget->config.burst_ns[resource]);
	}
	return record;
}

static void fill_in_use(struct wattr_budget_record *record, struct wattr_token_bucket *bucket)
{
	struct wattr_budget_tail *tail = (void *)(record + 1) + record->label_bytes;
	int resource;

	wattr_token_bucket_update(bucket);
	tail->refusals = bucket->usage.refusals;
	record->delay_ns = bucket->usage.delay_ns;
	record->paces = bucket->usage.paces;
	record->workers = bucket->nr_workers;
	for (resource = 0; resource < WATTR_NR_RESOURCES; resource++) {
		record->used[resource] = bucket->usage.used[resource];
		record->debt[resource] = wattr_token_bucket_debt(bucket, resource);
	}
}

static void dump_value(struct wattr_records *records, const struct wattr_budget_entry *budget,
		       const struct wattr_label *key, struct wattr_value *value)
{
	struct wattr_label header = { key->tag, key->key_bytes, value->bytes };
	struct wattr_budget_record *record =
		append_config(records, budget, wattr_label_bytes(&header));
	void *label;

	if (!record)
		return;
	record->tag = value->id;
	record->root = budget->id;
	record->flags = (record->flags & ~WATTR_BUDGET_EACH) | WATTR_BUDGET_VALUE;
	fill_in_use(record, &value->bucket);
	label = record + 1;
	memcpy(label, &header, sizeof(header));
	memcpy(label + sizeof(header), wattr_label_text(key), key->key_bytes);
	memcpy(label + sizeof(header) + key->key_bytes, value->text, value->bytes);
	if (records->flags & WATTR_DUMP_STATE)
		wattr_token_bucket_save(&value->bucket, records, record->tag);
}

/* It drops the lock now and then. */
static void dump_budget(struct wattr_records *records, struct wattr_budget_entry *budget)
{
	struct wattr_budget_record *record = append_config(records, budget, budget->labels->bytes);
	const struct wattr_label *key = last_label(budget->labels);
	struct wattr_link bookmark;
	struct wattr_value *value;

	if (!record)
		return;
	memcpy(record + 1, budget->labels->data, budget->labels->bytes);
	if (records->flags & WATTR_DUMP_STATE)
		wattr_token_bucket_save(&budget->bucket, records, record->tag);

	wattr_walk_start(&bookmark, &budget->values.list);
	while ((value = next_value(&bookmark, budget))) {
		dump_value(records, budget, key, value);
		wattr_lock_break();
	}
	/* This comes last, since each value has just added its unbooked use. */
	fill_in_use(record, &budget->bucket);
}

/* A budget for every uid would reveal other owners' work, so a user learns only its rates. */
static bool shows_rates_only(const struct wattr_records *records,
			     const struct wattr_budget_entry *budget)
{
	return budget->uid == WATTR_UID_ANY && !(budget->config.flags & WATTR_BUDGET_BY_LABEL) &&
	       wattr_tree_find(&wattr_tags, records->uid, budget->labels->tag);
}

void wattr_budgets_dump(struct wattr_records *records)
{
	struct wattr_budget_entry *budget;
	struct wattr_link bookmark;

	wattr_lock();
	wattr_walk_start(&bookmark, &wattr_budgets);
	while ((budget = next_budget(&bookmark))) {
		budget->references++;
		if (wattr_records_show(records, budget->uid))
			dump_budget(records, budget);
		else if (shows_rates_only(records, budget))
			append_config(records, budget, 0);
		put_budget(budget);
	}
	wattr_unlock();
}

void wattr_budgets_exit(void)
{
	clear_matching(NULL, 0, WATTR_UID_ANY, true);
	wattr_sleepers_wake(WATTR_UID_ANY);
	cancel_delayed_work_sync(&tick_work);
}
