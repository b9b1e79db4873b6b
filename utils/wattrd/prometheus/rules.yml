# SPDX-License-Identifier: GPL-2.0-or-later
# Examples for wattrd's default labels.  With another --by, replace "tenant".
groups:
  - name: wattr
    rules:
      # CPUs in use, on all hosts together.
      - record: tenant:wattr_cpu_seconds:rate5m
        expr: sum by (tenant) (rate(wattr_cpu_seconds_total[5m]))

      # Threads that wait for a CPU.
      - record: tenant:wattr_runqueue_seconds:rate5m
        expr: sum by (tenant) (rate(wattr_runqueue_seconds_total[5m]))

      # Watts, with idle power set aside.
      - record: tenant:wattr_energy_joules:rate5m
        expr: sum by (tenant, energy_source) (rate(wattr_energy_joules_total[5m]))

      # A tenant's part of one host's CPUs, from 0 to 1.
      - record: instance_tenant:wattr_cpu:ratio_rate5m
        expr: |
          sum by (instance, tenant) (rate(wattr_cpu_seconds_total[5m]))
            / on (instance) group_left ()
          max by (instance) (wattr_cpus)
