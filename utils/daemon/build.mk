# SPDX-License-Identifier: GPL-2.0-or-later
#
# What wattrd and wattr-power share: configuration, HTTP, Prometheus text and privilege.

SEES_utils/daemon := utils/base
$(call archive,$(LIBDAEMON),$(wildcard utils/daemon/*.c))

BUILD_DEPS += libinih-dev libmicrohttpd-dev
PKGS += inih libmicrohttpd
