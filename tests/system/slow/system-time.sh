#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# The suite of system time, for long enough to be held to the limits that the manual states.
WATTR_SYSTEM_SECONDS=4 exec "$(dirname "$0")/../../vm/run" --icount -- system
