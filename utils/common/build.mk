# SPDX-License-Identifier: GPL-2.0-or-later
#
# An archive, so that a program links only the files it calls, and needs only
# their libraries.

$(call archive,$(LIBCOMMON),$(wildcard utils/common/*.c))

BUILD_DEPS += libinih-dev libmicrohttpd-dev
PKGS += inih libmicrohttpd

$(call unit_test,common,,inih,$(LIBCOMMON))
$(call unit_test,energy,,,$(LIBCOMMON))
