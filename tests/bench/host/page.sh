#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The CPU time of a click on the page.  It is Debian's Python that has Selenium.
here=$(dirname "$0")
PYTHONPATH=$here/../../system/page exec /usr/bin/python3 -B "$here/../page.py"
