# SPDX-License-Identifier: GPL-2.0-or-later
# Examples.  The first two need rules.yml.
groups:
  - name: wattr-alerts
    rules:
      - alert: WattrTenantDominatesHost
        expr: instance_tenant:wattr_cpu:ratio_rate5m{tenant!=""} > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} uses {{ $value | humanizePercentage }} of the CPUs of {{ $labels.instance }}"

      - alert: WattrTenantStarved
        expr: |
          tenant:wattr_runqueue_seconds:rate5m{tenant!=""} > 0.1
            and
          tenant:wattr_runqueue_seconds:rate5m > tenant:wattr_cpu_seconds:rate5m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} waits longer for a CPU than it runs"

      - alert: WattrNotAccounting
        expr: wattr_up == 0 or wattr_enabled == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The wattr module on {{ $labels.instance }} is not loaded, or is switched off"

      # A target counts as wattr's by its job, by its port, or by what it served before.
      - alert: WattrScrapeFailing
        expr: |
          up == 0 and on (job, instance) (
            up{job=~".*wattr.*"} or up{instance=~".*:947[01]"} or last_over_time(wattr_build_info[1d])
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus cannot scrape {{ $labels.instance }}; if it gets 401, give it that host's metrics.token"

      - alert: WattrHistoryFailing
        expr: wattr_history_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "wattrd on {{ $labels.instance }} cannot write its history; its log says why"

      - alert: WattrHistoryShortOfRoom
        expr: wattr_history_short_of_room == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The history on {{ $labels.instance }} deletes steps early, for lack of room ({{ $labels.cause }}); raise max_megabytes or free the disk"

      - alert: WattrFleetLagging
        expr: wattr_fleet_lag_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The fleet lacks the last {{ $value | humanizeDuration }} of {{ $labels.instance }}; wattrd's log says why"

      - alert: WattrLosingDetail
        expr: |
          sum by (instance) (rate(wattr_cpu_seconds_total{other="true"}[10m]))
            / sum by (instance) (rate(wattr_cpu_seconds_total[10m])) > 0.1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Over a tenth of tagged time on {{ $labels.instance }} is only 'other'; raise max_series or the module's limits"

      # By use and not by delay, since work that is refused never sleeps.
      - alert: WattrBudgetBinding
        expr: |
          rate(wattr_budget_cpu_seconds_total{match!="each",dry_run=""}[10m])
            > 0.9 * max_over_time(wattr_budget_limit_cpus[10m])
          or
          rate(wattr_budget_units_total{match!="each",dry_run=""}[10m])
            > 0.9 * max_over_time(wattr_budget_limit_units_per_second[10m])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.budget }} on {{ $labels.instance }} has used all of its budget for 30 minutes"
