# SPDX-License-Identifier: GPL-2.0-or-later

SEES_utils/wattrd := utils/container utils/fleet utils/daemon utils/energy utils/page $(SEES_utils/page)

WATTRD_LIBS := $(LIBCONTAINER) $(LIBFLEET) $(LIBDAEMON) $(LIBENERGY) $(LIBPAGE) $(HISTORY_LIBS)
WATTRD_SOURCES := $(wildcard utils/wattrd/*.c)
WATTRD_PKGS := inih json-c libmicrohttpd libzstd sqlite3 zlib

all: $(B)/bin/wattrd
$(call program,$(B)/bin/wattrd,$(WATTRD_SOURCES),$(WATTRD_PKGS),$(WATTRD_LIBS))
$(call installs,755,$(B)/bin/wattrd,$(BINDIR)/wattrd)
$(call manual,wattrd.8)

$(call service,wattrd)
$(call installs,644,utils/wattrd/wattrd.sysusers,$(PREFIX)/lib/sysusers.d/wattrd.conf)
$(foreach file,wattrd.conf prometheus/rules.yml prometheus/alerts.yml prometheus/join.yml, \
	$(call installs,644,utils/wattrd/$(file),$(DATADIR)/wattr/$(file)))

# The same daemon, on a module that a text file plays.
SEES_tests/system/scripted-module.c := utils/label utils/base
$(call program,$(B)/tests/wattrd-scripted,$(WATTRD_SOURCES) tests/system/scripted-module.c, \
	$(WATTRD_PKGS),$(WATTRD_LIBS))
TEST_PROGRAMS += $(B)/tests/wattrd-scripted
TEST_DEPS += curl prometheus systemd
BENCH_DEPS += curl

SEES_tests/system/tenants.c := utils/base
$(call program,$(B)/tests/tenants,tests/system/tenants.c,,$(LABEL_LIBS))
TEST_PROGRAMS += $(B)/tests/tenants

SEES_tests/bench/wattrd-load.c := utils/base
$(call program,$(B)/tests/wattrd-load,tests/bench/wattrd-load.c,,$(LABEL_LIBS))
BENCH_PROGRAMS += $(B)/tests/wattrd-load

SEES_tests/unit/budgets.c := utils/wattrd
$(call unit_test,budgets,utils/wattrd/budgets.c,libzstd sqlite3,$(LIBDAEMON) $(HISTORY_LIBS))
