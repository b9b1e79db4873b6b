# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# A made-up sysfs, since no machine that runs the tests need have a power meter.

# put FILE TEXT: in place, as sysfs would change it.
put() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "$2" >"$1"
}

# make_meter MICROWATTS: an ACPI power meter under ./sys.
make_meter() {
	put sys/class/hwmon/hwmon0/name power_meter
	put sys/class/hwmon/hwmon0/power1_average "$1"
}

# run_counter WATTS JOULES: a RAPL package under ./sys that counts in real time, and wraps at JOULES.
run_counter() {
	local zone=sys/class/powercap/intel-rapl:0

	put $zone/name package-0
	put $zone/max_energy_range_uj "$2"000000
	python3 - "$@" $zone/energy_uj <<-'END' &
		import os, sys, time
		watts, joules = map(int, sys.argv[1:3])
		counter = os.open(sys.argv[3], os.O_WRONLY | os.O_CREAT)
		while True:
		    os.pwrite(counter, b"%012d\n" % (time.monotonic() * watts % joules * 1e6), 0)
		    time.sleep(0.01)
	END
	wait_for 60 test -s $zone/energy_uj
}
