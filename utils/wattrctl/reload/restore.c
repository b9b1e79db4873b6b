// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Giving a saved state to the new module.  Whatever a user can set is set again by the usual
 * request, under that user's uid, so it has the same owner and counts against the same limits.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc.h"
#include "module.h"
#include "reload.h"

#define ADMINISTRATOR WATTR_UID_ANY
#define SETTABLE_FLAGS \
	(WATTR_BUDGET_DRY_RUN | WATTR_BUDGET_BY_LABEL | WATTR_BUDGET_EACH | WATTR_BUDGET_FROM_FILE)

/* The body of a record of WATTR_DUMP_STATE, or NULL for any other record. */
#define BODY_OF(record, kind, body_type)                                                        \
	((record)->type == (kind) && (record)->bytes >= sizeof(*(record)) + sizeof(body_type) ? \
		 (const body_type *)((record) + 1) :                                            \
		 NULL)

static void set_capabilities(bool has_all)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
	long err = syscall(SYS_capget, &header, sets);

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		sets[i].effective = has_all ? sets[i].permitted : 0;
	if (err || syscall(SYS_capset, &header, sets))
		die("cannot change capabilities: %m");
}

/* An owner has no capabilities, even with uid 0: that may be a container's root. */
static void become(uint32_t uid)
{
	static uint32_t now = ADMINISTRATOR;

	if (uid == now)
		return;
	set_capabilities(true);
	if (seteuid(uid == ADMINISTRATOR ? 0 : uid))
		die("cannot act as uid %u: %m", uid);
	set_capabilities(uid == ADMINISTRATOR);
	now = uid;
}

/* What has gone since it was saved is no failure. */
static bool call_as(struct restorer *restorer, uint32_t uid, unsigned long request,
		    const void *argument)
{
	become(uid);
	if (ioctl(restorer->device, request, argument) >= 0)
		return true;
	if (errno != ESRCH && errno != ESHUTDOWN && !restorer->nr_failures++)
		restorer->first_error = -errno;
	return false;
}

static uint64_t key_of(uint32_t uid, uint64_t number)
{
	const uint64_t both[] = { uid, number };

	return wattr_lookup_digest(both, sizeof(both));
}

static void add_key(struct wattr_lookup *lookup, uint64_t key, size_t position)
{
	if (wattr_lookup_add(lookup, key, position) == -ENOMEM)
		xcheck(NULL);
}

static const char *text_of_row(const struct wattr_row_record *row)
{
	return (const char *)(row + 1) + 2 * sizeof(uint64_t) * row->nr_counters;
}

static bool is_whole_row(const struct wattr_row_record *row)
{
	return row->record.bytes >= sizeof(*row) && row->key_bytes <= WATTR_MAX_KEY_BYTES &&
	       row->value_bytes <= WATTR_MAX_VALUE_BYTES &&
	       text_of_row(row) + row->key_bytes + row->value_bytes <=
		       (const char *)row + row->record.bytes;
}

void restore_begin(struct restorer *restorer, const struct state *state)
{
	size_t nr_rows = 0;

	*restorer = (struct restorer){ state, open(WATTR_DEVICE_PATH, O_RDONLY | O_CLOEXEC) };
	if (restorer->device < 0)
		die("cannot restore the state: %s", module_explain(-errno));
	state_for_each(record, state) {
		const struct wattr_row_record *row = (const void *)record;

		if (record->type != WATTR_RECORD_ROW || !is_whole_row(row))
			continue;
		add_key(&restorer->row_of_birth, row->birth, nr_rows);
		if (row->key_bytes)
			add_key(&restorer->row_of_tag, key_of(row->uid, row->tag), nr_rows);
		*XAPPEND(restorer->rows, nr_rows) = row;
	}
}

static const struct wattr_row_record *find_row(const struct restorer *restorer,
					       const struct wattr_lookup *lookup, uint64_t key)
{
	size_t position = wattr_lookup_find(lookup, key);

	return position == WATTR_NOWHERE ? NULL : restorer->rows[position];
}

/* Its process may be asleep, or may not use the library, so it cannot be left to name the tag. */
static void name_tag(struct restorer *restorer, uint32_t uid, uint64_t tag)
{
	const struct wattr_row_record *row =
		find_row(restorer, &restorer->row_of_tag, key_of(uid, tag));
	uint64_t words[WATTR_MAX_PATH_BYTES / sizeof(uint64_t)];
	char *end = (char *)words + sizeof(words), *start = end;

	if (!row || wattr_lookup_add(&restorer->named, key_of(uid, tag), 0) == -EEXIST)
		return;
	for (int depth = 0; row && row->key_bytes && depth < WATTR_MAX_DEPTH; depth++) {
		struct wattr_label label = { row->tag, row->key_bytes, row->value_bytes };
		size_t text_bytes = label.key_bytes + label.value_bytes;

		start -= sizeof(label) + WATTR_ALIGN(text_bytes);
		memset(start, 0, sizeof(label) + WATTR_ALIGN(text_bytes));
		memcpy(mempcpy(start, &label, sizeof(label)), text_of_row(row), text_bytes);
		row = find_row(restorer, &restorer->row_of_birth, row->parent_birth);
	}
	call_as(restorer, uid, WATTR_IOC_NAME,
		&(struct wattr_path){ row ? row->tag : 0, (uintptr_t)start, end - start });
}

bool restore_thread(struct restorer *restorer, const struct wattr_saved_thread *thread)
{
	if (thread->base)
		name_tag(restorer, thread->uid, thread->base);
	if (!call_as(restorer, ADMINISTRATOR, WATTR_IOC_RESTORE_THREAD, thread))
		return false;
	restorer->nr_bases += !!thread->base;
	if (thread->worker)
		add_key(&restorer->workers, thread->worker, 0);
	return true;
}

static bool holds_memory(const struct wattr_row_record *row)
{
	return is_whole_row(row) && row->nr_counters > WATTR_MEMORY_BYTES &&
	       ((const uint64_t *)(row + 1))[WATTR_MEMORY_BYTES];
}

static void restore_record(struct restorer *restorer, const struct wattr_record *record)
{
	const struct wattr_saved_thread *thread = saved_thread_of(record);
	const struct wattr_saved_page *page =
		BODY_OF(record, WATTR_RECORD_SAVED_PAGE, struct wattr_saved_page);
	const struct wattr_saved_reservation *reserved =
		BODY_OF(record, WATTR_RECORD_SAVED_RESERVATION, struct wattr_saved_reservation);
	const struct wattr_row_record *row = (const void *)record;

	if (thread && (thread->base || thread->worker || thread->is_exempt))
		restore_thread(restorer, thread);
	if (page)
		restorer->nr_pages +=
			call_as(restorer, ADMINISTRATOR, WATTR_IOC_RESTORE_PAGE, page);
	if (record->type == WATTR_RECORD_ROW && holds_memory(row))
		name_tag(restorer, row->uid, row->tag);
	if (reserved) {
		struct wattr_reservation answer = reserved->reservation;

		call_as(restorer, reserved->uid, WATTR_IOC_RESERVE_TAG, &answer);
	}
}

const struct wattr_saved_thread *saved_thread_of(const struct wattr_record *record)
{
	return BODY_OF(record, WATTR_RECORD_SAVED_THREAD, struct wattr_saved_thread);
}

static const struct wattr_budget_record *budget_of(const struct wattr_record *record)
{
	const struct wattr_budget_record *budget = (const void *)record;

	if (record->type != WATTR_RECORD_BUDGET && record->type != WATTR_RECORD_LABEL_BUDGET)
		return NULL;
	if (record->bytes < sizeof(*budget) ||
	    record->bytes - sizeof(*budget) < budget->label_bytes)
		return NULL;
	return budget;
}

/* Returns false if the budget was not set, as when somebody has set it since the load. */
static bool restore_budget(struct restorer *restorer, const struct wattr_budget_record *record,
			   struct wattr_budget_debt *debt)
{
	struct wattr_budget budget = {
		.path = { record->root, (uintptr_t)(record + 1), record->label_bytes },
		.uid = record->uid,
		.flags = record->flags & SETTABLE_FLAGS,
	};
	uint32_t setter = record->flags & WATTR_BUDGET_ADMIN ? ADMINISTRATOR : record->uid;

	for (int i = 0; i < WATTR_NR_RESOURCES; i++) {
		budget.rate[i] = record->rate[i];
		/* The default burst need not be a whole number of units. */
		if (record->burst[i] != record->rate[i] / 10)
			budget.burst[i] = MIN(record->burst[i], WATTR_MAX_RATE);
	}
	*debt = (struct wattr_budget_debt){ budget };
	debt->budget.flags |= record->flags & WATTR_BUDGET_ADMIN;
	/* Adding no debt tells whether it exists. */
	if (call_as(restorer, ADMINISTRATOR, WATTR_IOC_RESTORE_DEBT, debt) ||
	    !call_as(restorer, setter, WATTR_IOC_SET_BUDGET, &budget))
		return false;
	restorer->nr_budgets++;
	return true;
}

static void choose_value(struct wattr_budget_debt *debt, const struct wattr_budget_record *record)
{
	const struct wattr_label *label = (const void *)(record + 1);

	debt->budget.flags |= WATTR_BUDGET_VALUE;
	if (record->label_bytes < sizeof(*label))
		return;
	debt->value = (uintptr_t)(label + 1) + label->key_bytes;
	debt->value_bytes = label->value_bytes;
}

/* The threads are restored already.  The debt of one that has gone becomes everybody's. */
static void restore_budgets(struct restorer *restorer)
{
	struct wattr_budget_debt debt = {};
	bool is_set = false;

	state_for_each(record, restorer->state) {
		const struct wattr_budget_record *budget = budget_of(record);
		const struct wattr_saved_debt *saved =
			BODY_OF(record, WATTR_RECORD_SAVED_DEBT, struct wattr_saved_debt);

		if (budget && budget->flags & WATTR_BUDGET_VALUE)
			choose_value(&debt, budget);
		else if (budget)
			is_set = restore_budget(restorer, budget, &debt);
		if (!saved || !is_set)
			continue;
		debt.debt = *saved;
		if (wattr_lookup_find(&restorer->workers, saved->worker) == WATTR_NOWHERE)
			debt.debt.worker = 0;
		call_as(restorer, ADMINISTRATOR, WATTR_IOC_RESTORE_DEBT, &debt);
	}
}

void restore_essentials(struct restorer *restorer)
{
	state_for_each(record, restorer->state)
		restore_record(restorer, record);
	restore_budgets(restorer);
	become(ADMINISTRATOR);
}

static const struct wattr_text_record *text_of(const struct wattr_record *record)
{
	const struct wattr_text_record *text = (const void *)record;

	if (record->type != WATTR_RECORD_TEXT || record->bytes < sizeof(*text) ||
	    record->bytes < sizeof(*text) + text->key_bytes + text->value_bytes + text->text_bytes)
		return NULL;
	return text;
}

/* A dump has the texts that tags share before those tags. */
void restore_texts(struct restorer *restorer)
{
	struct wattr_lookup offset_of_id = {};

	state_for_each(record, restorer->state) {
		const struct wattr_tag_text_record *tag = (const void *)record;
		const struct wattr_text_record *text = text_of(record);
		size_t offset = WATTR_NOWHERE;

		if (text && text->key_bytes)
			call_as(restorer, text->uid, WATTR_IOC_DESCRIBE,
				&(struct wattr_text){ (uintptr_t)(text + 1), text->key_bytes,
						      text->value_bytes, text->text_bytes });
		else if (text && text->value_bytes == sizeof(tag->text_id))
			add_key(&offset_of_id, key_of(text->uid, *(const uint64_t *)(text + 1)),
				(const char *)text - restorer->state->dump);
		else if (record->type == WATTR_RECORD_TAG_TEXT && record->bytes >= sizeof(*tag))
			offset = wattr_lookup_find(&offset_of_id, key_of(tag->uid, tag->text_id));
		if (offset == WATTR_NOWHERE)
			continue;
		text = (const void *)(restorer->state->dump + offset);
		call_as(restorer, tag->uid, WATTR_IOC_DESCRIBE_TAG,
			&(struct wattr_tag_text){ tag->tag,
						  (uintptr_t)(text + 1) + text->value_bytes,
						  text->text_bytes });
	}
	wattr_lookup_clear(&offset_of_id);
	become(ADMINISTRATOR);
}

void restore_end(struct restorer *restorer)
{
	close(restorer->device);
	free(restorer->rows);
	wattr_lookup_clear(&restorer->row_of_birth);
	wattr_lookup_clear(&restorer->row_of_tag);
	wattr_lookup_clear(&restorer->named);
	wattr_lookup_clear(&restorer->workers);
}
