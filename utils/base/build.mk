# SPDX-License-Identifier: GPL-2.0-or-later
#
# What every tool needs: memory, messages, numbers, times and text.

$(call archive,$(LIBBASE),$(wildcard utils/base/*.c))

SEES_tests/unit/common.c := utils/daemon utils/base
$(call unit_test,common,,inih,$(LIBDAEMON) $(LIBBASE))
