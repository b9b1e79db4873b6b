# SPDX-License-Identifier: GPL-2.0-or-later
#
# Many hosts' histories in ClickHouse: what wattrd sends, and wattrctl asks.

SEES_utils/fleet := utils/history utils/label utils/base lib/lookup lib/include
$(call archive,$(LIBFLEET),$(wildcard utils/fleet/*.c))

# Only libcurl's headers: client.c loads the library when it is needed.
BUILD_DEPS += libcurl4-openssl-dev zlib1g-dev
SLOW_DEPS += clickhouse-server curl default-jre-headless jq libzookeeper-java nodejs openssl python3 sqlite3
# Other makers' packages of Node.js bring their own npm, and conflict with Debian's.
SLOW_DEPS += $(if $(shell command -v npm),,npm)
BENCH_DEPS += clickhouse-server curl jq python3 sqlite3 time

SEES_tests/unit/fleet.c := utils/fleet $(SEES_utils/fleet)
$(call unit_test,fleet,,libzstd sqlite3,$(LIBFLEET) $(HISTORY_LIBS))
BENCH_PROGRAMS += $(B)/tests/wattrd-scripted
