// SPDX-License-Identifier: MIT
/*
 * The module reports uids of the initial user namespace, which mean nothing inside another.
 * Whoever lives there sees only their own rows, so each uid in such a dump is the caller's.
 */
#include <string.h>
#include <unistd.h>

#include "private.h"

/* Where each type of record has its uid, or 0. */
static const size_t uid_offsets[] = {
	[WATTR_RECORD_ROW] = offsetof(struct wattr_row_record, uid),
	[WATTR_RECORD_COMMAND] = offsetof(struct wattr_row_record, uid),
	[WATTR_RECORD_TEXT] = offsetof(struct wattr_text_record, uid),
	[WATTR_RECORD_TAG_TEXT] = offsetof(struct wattr_tag_text_record, uid),
	[WATTR_RECORD_THREAD] = offsetof(struct wattr_thread_record, uid),
	[WATTR_RECORD_BUDGET] = offsetof(struct wattr_budget_record, uid),
	[WATTR_RECORD_LABEL_BUDGET] = offsetof(struct wattr_budget_record, uid),
};

static bool sees_all(const char *records, size_t bytes)
{
	struct wattr_host_record host = {};

	memcpy(&host, records, bytes < sizeof(host) ? bytes : sizeof(host));
	return host.flags & WATTR_HOST_SEES_ALL;
}

static void replace_uid(char *field, uint32_t own)
{
	uint32_t uid;

	memcpy(&uid, field, sizeof(uid));
	if (uid != WATTR_UID_ANY)
		memcpy(field, &own, sizeof(own));
}

static void replace_parties_uids(char *record, size_t bytes, uint32_t own)
{
	size_t at = sizeof(struct wattr_slow_call_record);
	struct wattr_call_party party;

	while (at + sizeof(party) <= bytes) {
		memcpy(&party, record + at, sizeof(party));
		replace_uid(record + at + offsetof(struct wattr_call_party, uid), own);
		at += sizeof(party) + party.label_bytes + WATTR_ALIGN(party.cgroup_bytes);
	}
}

void wattr_dump_use_own_uid(char *records, size_t bytes)
{
	uint32_t own = geteuid();
	struct wattr_record record;

	if (!bytes || sees_all(records, bytes))
		return;
	for (; bytes >= sizeof(record); records += record.bytes, bytes -= record.bytes) {
		size_t offset = 0;

		memcpy(&record, records, sizeof(record));
		/* The parser will refuse it. */
		if (record.bytes < sizeof(record) || record.bytes > bytes)
			return;
		if (record.type < sizeof(uid_offsets) / sizeof(uid_offsets[0]))
			offset = uid_offsets[record.type];
		if (offset && offset + sizeof(own) <= record.bytes)
			replace_uid(records + offset, own);
		if (record.type == WATTR_RECORD_SLOW_CALL)
			replace_parties_uids(records, record.bytes, own);
	}
}
