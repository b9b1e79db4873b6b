# SPDX-License-Identifier: MIT
#
# The example of memory accounts, and their tests.

all: $(B)/bin/example-sort
$(call program,$(B)/bin/example-sort,$(wildcard lib/examples/sort/*.c),,$(LIBWATTR))

$(call unit_test,account,,,$(LIBWATTR))
$(call unit_test,account_model,,,$(LIBWATTR))
$(call unit_test,account_threads,,,$(LIBWATTR))
TSAN_TESTS += unit-account_threads

$(call program,$(B)/tests/hold-memory,tests/system/hold_memory.c,,$(LIBWATTR))
TEST_PROGRAMS += $(B)/tests/hold-memory
TEST_DEPS += jq

$(call program,$(B)/tests/bench-account,tests/bench/account.c,,$(LIBWATTR))
BENCH_PROGRAMS += $(B)/tests/bench-account
BENCH_DEPS += strace
