/* SPDX-License-Identifier: MIT */
#ifndef WATTR_LIB_JOURNAL_H
#define WATTR_LIB_JOURNAL_H

#include <stdint.h>

/* Records a call that has ended, under the thread's tag.  Async-signal-safe. */
__attribute__((visibility("hidden"))) void wattr_journal_add_duration(uint64_t ns);

#endif
