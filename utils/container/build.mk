# SPDX-License-Identifier: GPL-2.0-or-later
#
# The names of containers, for wattrctl, wattrd and wattr-containers.

SEES_utils/container := utils/base lib/lookup lib/include
$(call archive,$(LIBCONTAINER),$(wildcard utils/container/*.c))

SEES_tests/unit/containers.c := utils/container $(SEES_utils/container)
$(call unit_test,containers,,json-c sqlite3,$(LIBCONTAINER) $(LABEL_LIBS))
SLOW_DEPS += crun podman
