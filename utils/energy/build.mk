# SPDX-License-Identifier: GPL-2.0-or-later
#
# The host's energy meters, and how energy is divided among tags.

SEES_utils/energy := utils/base
$(call archive,$(LIBENERGY),$(wildcard utils/energy/*.c))

SEES_tests/unit/energy.c := utils/energy utils/base
$(call unit_test,energy,,,$(LIBENERGY) $(LIBBASE))

SEES_tests/unit/meters.c := utils/energy utils/base
$(call unit_test,meters,,,$(LIBENERGY) $(LIBBASE))

SEES_tests/system/energy-split.c := utils/energy utils/base
$(call program,$(B)/tests/energy-split,tests/system/energy-split.c,,$(LIBENERGY) $(LIBBASE))
TEST_PROGRAMS += $(B)/tests/energy-split
