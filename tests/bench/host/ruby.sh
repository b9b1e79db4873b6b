#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
exec ruby --disable-gems -I "$BUILD/ruby" -I "$BUILD/tests/ruby" \
	"$(dirname "$0")/../ruby/switch.rb" ns 200000 7
