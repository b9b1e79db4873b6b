#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# A real profile's flame graph in a browser.  It is Debian's Python that has Selenium.
exec /usr/bin/python3 -B "$(dirname "$0")/../page/flame.py" "$@"
