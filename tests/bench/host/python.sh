#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
PYTHONPATH=$BUILD/python exec /usr/bin/python3 -B "$(dirname "$0")/../python-switch.py" \
	ns 20000
