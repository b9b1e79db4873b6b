# SPDX-License-Identifier: GPL-2.0-or-later
#
# The web page, which wattrd serves and wattrctl writes to a file.

SEES_utils/page := utils/history $(SEES_utils/history)
$(call archive,$(LIBPAGE),$(wildcard utils/page/*.c))

# A page that loads nothing cannot import, so its modules become one script.  They share its
# scope, which "make lint" checks.  main.js starts the page, and so comes last.
PAGE_MODULES := $(filter-out %/main.js,$(sort $(wildcard utils/page/scripts/*.js))) \
	utils/page/scripts/main.js
PAGE_SCRIPT := $(B)/include/page.js
$(PAGE_SCRIPT): $(PAGE_MODULES) utils/page/build.mk
	$(call say,JS,$@)
	@mkdir -p $(@D)
	$(Q){ echo "(() => { 'use strict';" && \
		sed -e '/^import /d' -e 's/^export //' $(PAGE_MODULES) && echo '})();'; } >$@

$(call objects,utils/page/page.c): $(wildcard utils/page/assets/*) $(PAGE_SCRIPT)
$(call objects,utils/page/page.c): FILE_CFLAGS += -DPAGE_SCRIPT='"$(PAGE_SCRIPT)"'

SEES_tests/unit/page-change.c := utils/page
$(call unit_test,page-change,utils/page/change.c,,$(LIBBASE))

SEES_tests/system/page/incident-fill.c := utils/history $(SEES_utils/history)
$(call program,$(B)/tests/incident-fill,tests/system/page/incident-fill.c,libzstd sqlite3,$(HISTORY_LIBS))
TEST_PROGRAMS += $(B)/tests/incident-fill
BENCH_PROGRAMS += $(B)/tests/incident-fill

TEST_DEPS += chromium chromium-driver fonts-dejavu-core python3-selenium
BENCH_DEPS += chromium chromium-driver fonts-dejavu-core python3-selenium
LINT_DEPS += eslint pyflakes3
