# SPDX-License-Identifier: GPL-2.0-only

KSELFTEST_SUPPORT := $(B)/lib/libkselftest.a
$(call archive,$(KSELFTEST_SUPPORT),$(wildcard tests/kselftest/support/*.c))

# $(call kselftests,NAMES): declares the programs, and expands to their paths.
kselftests = $(foreach name,$(1),$(B)/tests/$(name) \
	$(eval $(call objects,tests/kselftest/$(name).c): $(KSELFTEST_HARNESS)) \
	$(eval $(call objects,tests/kselftest/$(name).c): FILE_CFLAGS += -Wno-missing-prototypes) \
	$(call program,$(B)/tests/$(name),tests/kselftest/$(name).c,libnl-genl-3.0, \
		$(KSELFTEST_SUPPORT) $(LIBWATTR)))

KSELFTESTS_ICOUNT := $(call kselftests,abi accuracy base causes client defer host \
	isolation offswitch sleeps system tree unload)
# These take long, and depend little on the kernel, so CI runs them on one.
KSELFTESTS_ONCE := $(call kselftests,budget calls label-budget slack text)
# For slow/migration.sh, which has four CPUs.
KSELFTESTS_SLOW := $(call kselftests,migration)
KSELFTESTS_SMP := $(call kselftests,parallel fuzz stress)
KSELFTESTS_PATCHING := $(call kselftests,patching)
