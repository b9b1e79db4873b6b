# SPDX-License-Identifier: GPL-2.0-or-later

# What tests/vm/run needs of this machine.  It unpacks QEMU and the kernels itself.
VM_DEPS := gcc-12 make cpio kmod libelf1 pahole xz-utils zstd debian-archive-keyring
TEST_DEPS += $(VM_DEPS)
BENCH_DEPS += $(VM_DEPS)

# Marked as system headers, so that our warnings do not apply to them.
$(KSELFTEST_HARNESS): $(B)/include/kselftest.h
$(KSELFTEST_HARNESS) $(B)/include/kselftest.h:
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q)tools=$$(tests/vm/fetch tools) && \
		sed '1a #pragma GCC system_header' "$$tools/tools/testing/selftests/$(@F)" >$@
