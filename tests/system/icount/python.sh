#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck source=../python/guest.sh
. "$(dirname "$0")/../python/guest.sh"

test_tasks_are_charged_their_own_time_and_none_of_the_loops_sleep() {
	check_crowd asyncio 30
	# The loop sleeps for 1.3 s.  A pool's thread does wait for the GIL under its labels.
	(($(counter blocked_ns "run=asyncio$$") < 200000000))
}

test_a_forked_child_goes_on_under_its_labels() {
	"$PYTHON" - <<-END
		import os, time, wattr
		with wattr.labels(job="fork$$"):
		    child = os.fork()
		    while not child and time.thread_time() < 0.1:
		        pass
		child and os.wait()
	END
	expect_near "$(counter cpu_ns "job=fork$$")" 100000000 5
}

tap_main "$@"
