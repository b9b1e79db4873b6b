# SPDX-License-Identifier: GPL-2.0-or-later
#
# What wattrd writes and wattrctl reads.

SEES_utils/history := utils/label utils/base lib/lookup lib/include
$(call archive,$(LIBHISTORY),$(wildcard utils/history/*.c))

BUILD_DEPS += libjson-c-dev libsqlite3-dev libxxhash-dev libzstd-dev
PKGS += json-c libzstd sqlite3

$(foreach test,unit/span.c unit/history.c unit/partial.c unit/latency.c system/history-fill.c, \
	$(eval SEES_tests/$(test) := utils/history $(SEES_utils/history)))
$(call unit_test,span,,,$(HISTORY_LIBS))
$(call unit_test,latency,,,$(HISTORY_LIBS))
$(call unit_test,partial,,,$(HISTORY_LIBS))
$(call unit_test,history,,libzstd sqlite3,$(HISTORY_LIBS))
$(call program,$(B)/tests/history-fill,tests/system/history-fill.c,libzstd sqlite3,$(HISTORY_LIBS))
TEST_PROGRAMS += $(B)/tests/history-fill
BENCH_PROGRAMS += $(B)/tests/history-fill
TEST_DEPS += jq python3 sqlite3 strace tzdata
BENCH_DEPS += sqlite3 time
