/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes that tell why a thread was off the CPU: wake-ups, moves, faults and I/O. */
#ifndef WATTR_CAUSES_H
#define WATTR_CAUSES_H

#include "compat.h"

struct address_space;
struct bio;
struct pt_regs;
struct request_queue;
struct task_struct;

void wattr_probe_waking(void *unused, struct task_struct *task);
void wattr_probe_migrate(void *unused, struct task_struct *task, int to_cpu);
void wattr_probe_fault(void *unused, unsigned long address, struct pt_regs *registers,
		       unsigned long error_code);
void wattr_probe_dirty(void *unused, void *page_or_folio, struct address_space *mapping);
void wattr_probe_bio(void *unused, WATTR_BIO_ARGUMENTS(bio));

#endif
