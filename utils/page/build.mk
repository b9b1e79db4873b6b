# SPDX-License-Identifier: GPL-2.0-or-later
#
# The web page, which wattrd serves and wattrctl writes to a file.

SEES_utils/page := utils/history $(SEES_utils/history)
$(call archive,$(LIBPAGE),$(wildcard utils/page/*.c))
$(call objects,utils/page/page.c): $(wildcard utils/page/assets/*)

TEST_DEPS += chromium
