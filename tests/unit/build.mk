# SPDX-License-Identifier: GPL-2.0-or-later
#
# The unit suites of the module and of tagging.  Each other part declares its own.

SEES_tests/unit/tag.c := lib/tag lib/device
$(call unit_test,tag,,libnl-genl-3.0,$(LIBWATTR_STATIC))
TSAN_TESTS += unit-tag

KMOD_UNITS := blame evict ledger refund settle split
KERNEL_STUBS := $(addprefix $(B)/stubs/,$(sort $(shell sed -n 's/^.include <\(linux.*\)>$$/\1/p' \
	kmod/*/*.h kmod/sched/*.c kmod/rows/evict.c kmod/budget/ledger.c | grep -v types.h)))

$(foreach name,$(KMOD_UNITS),$(eval SEES_tests/unit/$(name).c := kmod/core kmod/rows kmod/uapi))
$(foreach name,$(KMOD_UNITS),$(call unit_test,$(name)))
$(KMOD_UNITS:%=$(B)/obj/tests/unit/%.o): $(KERNEL_STUBS)
$(KMOD_UNITS:%=$(B)/obj/tests/unit/%.o): FILE_CFLAGS += -isystem $(B)/stubs -Wno-sign-compare

$(KERNEL_STUBS):
	@mkdir -p $(@D) && touch $@
