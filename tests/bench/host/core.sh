#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The same costs by the wall clock, in a guest that runs as fast as it can.
here=$(dirname "$0")
exec "$here/../../vm/run" --cpus 1 --memory 4G -- "$here/../icount/core.sh"
