// SPDX-License-Identifier: MIT
/*
 * Programs and threads that a statement starts.  They inherit the base tag, and
 * no handler runs in popen() or posix_spawn(), so the base tag must be the
 * statement's beforehand.  Setting it is a system call.  So a process does that
 * for each statement only once it has met code that could start something.
 */
#include "extension.h"

#include <access/htup_details.h>
#include <catalog/pg_language.h>
#include <catalog/pg_proc.h>
#include <fmgr.h>
#include <utils/syscache.h>

static needs_fmgr_hook_type next_needs_hook;

/* For good: a function that has been looked up once may be called from a cache. */
static bool has_untrusted_code;

static void pass_on(wattr_tag_t tag)
{
	static wattr_tag_t base;

	if (tag && tag != base && !wattr_set_base(tag))
		base = tag;
}

void children_follow(wattr_tag_t statement)
{
	if (has_untrusted_code)
		pass_on(statement);
}

void children_notice(Node *statement)
{
	if (IsA(statement, CopyStmt) && ((CopyStmt *)statement)->is_program)
		pass_on(wattr_tag_get());
}

/* C is untrusted, and so is the handler of a foreign table or of a DO block in Python. */
static bool is_untrusted(Oid function)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	bool untrusted;
	Oid language;

	if (!row)
		return false;
	language = ((Form_pg_proc)GETSTRUCT(row))->prolang;
	ReleaseSysCache(row);

	row = SearchSysCache1(LANGOID, ObjectIdGetDatum(language));
	if (!row)
		return false;
	untrusted = !((Form_pg_language)GETSTRUCT(row))->lanpltrusted;
	ReleaseSysCache(row);
	return untrusted;
}

/* PostgreSQL asks this as it looks up any function that is not built in. */
static bool needs_hook(Oid function)
{
	if (!has_untrusted_code && function >= FirstNormalObjectId && is_untrusted(function)) {
		has_untrusted_code = true;
		pass_on(wattr_tag_get());
	}
	return next_needs_hook && next_needs_hook(function);
}

void children_init(void)
{
	next_needs_hook = needs_fmgr_hook;
	needs_fmgr_hook = needs_hook;
}
