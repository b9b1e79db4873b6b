# SPDX-License-Identifier: GPL-2.0-or-later
# For "promtool test rules".
rule_files:
  - ../../utils/wattrd/prometheus/rules.yml
  - ../../utils/wattrd/prometheus/alerts.yml
  - ../../utils/wattrd/prometheus/join.yml
group_eval_order: [wattr, wattr-alerts, wattr-join]

tests:
  - name: rates
    interval: 1m
    input_series:
      - {series: 'wattr_cpus{instance="a"}', values: 4+0x60}
      - {series: 'wattr_cpus{instance="b"}', values: 4+0x60}
      - {series: 'wattr_cpu_seconds_total{instance="a",tenant="acme"}', values: 0+180x60}
      - {series: 'wattr_cpu_seconds_total{instance="b",tenant="acme"}', values: 0+60x60}
      - {series: 'wattr_cpu_seconds_total{instance="a",tenant="zeta"}', values: 0+15x60}
      - {series: 'wattr_cpu_seconds_total{instance="a",other="true"}', values: 0+15x60}
      - {series: 'wattr_cpu_seconds_total{instance="b",other="true"}', values: 0+15x60}
      - {series: 'wattr_runqueue_seconds_total{instance="a",tenant="acme"}', values: 0+60x60}
      - {series: 'wattr_runqueue_seconds_total{instance="a",tenant="zeta"}', values: 0+30x60}
      - {series: 'wattr_energy_joules_total{tenant="acme",energy_source="measured"}', values: 0+6300x60}
    promql_expr_test:
      - expr: tenant:wattr_cpu_seconds:rate5m{tenant="acme"} + 0
        eval_time: 10m
        exp_samples: [{labels: '{tenant="acme"}', value: 4}]
      - expr: tenant:wattr_energy_joules:rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{tenant="acme",energy_source="measured"}', value: 105}]
    alert_rule_test:
      - {alertname: WattrTenantDominatesHost, eval_time: 10m, exp_alerts: []}
      - alertname: WattrTenantDominatesHost
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tenant: acme}
            exp_annotations: {summary: acme uses 75% of the CPUs of a}
      - alertname: WattrTenantStarved
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: zeta}
            exp_annotations: {summary: zeta waits longer for a CPU than it runs}
      - alertname: WattrLosingDetail
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: info, instance: b}
            exp_annotations:
              summary: "Over a tenth of tagged time on b is only 'other'; raise max_series or the module's limits"

  - name: budgets
    interval: 1m
    input_series:
      - {series: 'wattr_budget_limit_cpus{instance="a",budget="tenant=acme",match="value"}', values: 0.5+0x50}
      - {series: 'wattr_budget_cpu_seconds_total{instance="a",budget="tenant=acme",match="value"}', values: 0+30x50}
      - {series: 'wattr_budget_limit_cpus{instance="a",budget="tenant=bolt",match="value"}', values: 0.5+0x50}
      - {series: 'wattr_budget_cpu_seconds_total{instance="a",budget="tenant=bolt",match="value"}', values: 0+20x50}
      - {series: 'wattr_budget_limit_cpus{instance="a",match="each"}', values: 0.5+0x50}
      - {series: 'wattr_budget_cpu_seconds_total{instance="a",match="each"}', values: 0+50x50}
      - {series: 'wattr_budget_limit_units_per_second{instance="a",budget="job=gc",match="where"}', values: 10+0x50}
      - {series: 'wattr_budget_units_total{instance="a",budget="job=gc",match="where"}', values: 0+600x50}
    alert_rule_test:
      - alertname: WattrBudgetBinding
        eval_time: 25m
      - alertname: WattrBudgetBinding
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, budget: tenant=acme, match: value}
            exp_annotations: {summary: tenant=acme on a has used all of its budget for 30 minutes}
          - exp_labels: {severity: warning, instance: a, budget: job=gc, match: where}
            exp_annotations: {summary: job=gc on a has used all of its budget for 30 minutes}

  - name: health
    interval: 1m
    input_series:
      - {series: 'wattr_up{instance="a"}', values: 0+0x10}
      - {series: 'wattr_up{instance="b"}', values: 1+0x10}
      - {series: 'wattr_up{instance="c"}', values: 1 1 1 1 1 1 1 0 0 1 1}
      - {series: 'wattr_enabled{instance="b"}', values: 0+0x10}
      - {series: 'wattr_history_short_of_room{instance="a",cause="disk"}', values: 1+0x10}
      - {series: 'wattr_history_short_of_room{instance="a",cause="max_megabytes"}', values: 0+0x10}
      - {series: 'wattr_history_up{instance="a"}', values: 1+0x10}
      - {series: 'wattr_history_up{instance="b"}', values: 0+0x10}
    alert_rule_test:
      - alertname: WattrNotAccounting
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The wattr module on a is not loaded, or is switched off"}
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: "The wattr module on b is not loaded, or is switched off"}
      - alertname: WattrHistoryShortOfRoom
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cause: disk}
            exp_annotations: {summary: "The history on a deletes steps early, for lack of room (disk); raise max_megabytes or free the disk"}
      - alertname: WattrHistoryFailing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: wattrd on b cannot write its history; its log says why}

  - name: scrapes that fail
    interval: 1m
    input_series:
      - {series: 'up{job="wattr",instance="a:80"}', values: 0+0x10}
      - {series: 'up{job="db",instance="b:9470"}', values: 0+0x10}
      - {series: 'up{job="db",instance="c"}', values: 1 0+0x9}
      - {series: 'wattr_build_info{job="db",instance="c",version="0.2.0"}', values: 1 stale}
      - {series: 'up{job="wattr",instance="well:9470"}', values: 1+0x10}
      - {series: 'up{job="node",instance="b:9100"}', values: 0+0x10}
    alert_rule_test:
      - alertname: WattrScrapeFailing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: wattr, instance: "a:80"}
            exp_annotations: {summary: "Prometheus cannot scrape a:80; if it gets 401, give it that host's metrics.token"}
          - exp_labels: {severity: warning, job: db, instance: "b:9470"}
            exp_annotations: {summary: "Prometheus cannot scrape b:9470; if it gets 401, give it that host's metrics.token"}
          - exp_labels: {severity: warning, job: db, instance: c}
            exp_annotations: {summary: "Prometheus cannot scrape c; if it gets 401, give it that host's metrics.token"}

  - name: a host that cannot send to its fleet
    interval: 1m
    input_series:
      - {series: 'wattr_fleet_lag_seconds{instance="cut-off"}', values: 0+60x20}
      - {series: 'wattr_fleet_lag_seconds{instance="well"}', values: 9+0x20}
    alert_rule_test:
      - alertname: WattrFleetLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: cut-off}
            exp_annotations: {summary: "The fleet lacks the last 20m 0s of cut-off; wattrd's log says why"}

  - name: two gateways know the labels, and a storage node has the time
    interval: 1m
    input_series:
      - {series: 'wattr_tag_info{job="w",instance="g1",tag="0x7",query="q7"}', values: 1+0x2}
      - {series: 'wattr_tag_info{job="w",instance="g2",tag="0x7",query="q7"}', values: 1+0x2}
      - {series: 'wattr_tag_info{job="w",instance="g2",tag="0x8",query="idle"}', values: 1+0x2}
      - {series: 'wattr_tag_cpu_seconds{job="w",instance="g1",tag="0x7"}', values: 0.25+0x2}
      - {series: 'wattr_tag_cpu_seconds{job="w",instance="s",tag="0x7"}', values: 2+0x2}
      - {series: 'wattr_tag_cpu_seconds{job="w",instance="s",tag="0x9"}', values: 3+0x2}
    promql_expr_test:
      - expr: tag:wattr_tag_cpu_seconds:sum + 0
        eval_time: 2m
        exp_samples:
          - {labels: '{tag="0x7",query="q7"}', value: 2.25}
          - {labels: '{tag="0x9"}', value: 3}
