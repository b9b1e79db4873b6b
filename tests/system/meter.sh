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
