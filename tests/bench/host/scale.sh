#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Many workers and bad neighbours under each kind of preemption, and then many CPUs.
set -e
run=$(dirname "$0")/../../vm/run

for kernel in '6.12 --append preempt=voluntary' '6.12 --append preempt=full' 6.12-rt; do
	echo "-- $kernel"
	# shellcheck disable=SC2086
	"$run" --icount --memory 4G --timeout 3600 --kernel $kernel -- bench-scale
done
echo '-- 1 CPU online, and 240 possible'
"$run" --cpus 1 --possible-cpus 240 --no-load -- bench-cpus
for cpus in 2 8 32; do
	echo "-- $cpus CPUs"
	"$run" --cpus "$cpus" --timeout 1800 --no-load -- bench-cpus
done
