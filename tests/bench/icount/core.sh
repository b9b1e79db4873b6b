#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
exec "$BUILD/tests/bench-cost" "$BUILD/tests/peer.bpf.o"
