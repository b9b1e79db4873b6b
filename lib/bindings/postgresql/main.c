// SPDX-License-Identifier: MIT
#include "extension.h"

#include <fmgr.h>
#include <miscadmin.h>

PG_MODULE_MAGIC;

void _PG_init(void);

void _PG_init(void)
{
	/* Loaded by CREATE EXTENSION alone: the view will say what is missing. */
	if (!process_shared_preload_libraries_in_progress)
		return;

	settings_init();
	shared_init();
	interrupt_init(pace_at_interrupt_check);
	limit_init();
	process_init();
	session_init();
	statement_init();
}
