#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The page, by real clicks, drags and keys.  It is Debian's Python that has Selenium.
exec /usr/bin/python3 -B "$(dirname "$0")/../page/scripted.py" "$@"
