# SPDX-License-Identifier: GPL-2.0-or-later
#
# What wattrd writes and wattrctl reads.  libwattr does not export its hash table.

LIBHISTORY := $(B)/lib/libhistory.a
$(call archive,$(LIBHISTORY),$(wildcard utils/history/*.c) lib/lookup.c)
$(call objects,utils/history/page.c): $(wildcard utils/history/page/*)

BUILD_DEPS += libjson-c-dev libsqlite3-dev libxxhash-dev
PKGS += json-c sqlite3

HISTORY_LIBS := $(LIBHISTORY) $(LIBCOMMON) $(LIBWATTR)
$(call unit_test,span,,,$(HISTORY_LIBS))
$(call unit_test,history,,sqlite3,$(HISTORY_LIBS))
$(call program,$(B)/tests/history-fill,tests/system/history-fill.c,sqlite3,$(HISTORY_LIBS))
TEST_PROGRAMS += $(B)/tests/history-fill
BENCH_PROGRAMS += $(B)/tests/history-fill
TEST_DEPS += chromium jq python3 sqlite3
BENCH_DEPS += sqlite3 time
