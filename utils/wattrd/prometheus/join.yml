# SPDX-License-Identifier: GPL-2.0-or-later
#
# The CPU seconds of each tag in the last tag_window, on all hosts together, under
# the labels that any host gave it.  Every wattrd needs top_tags.
#
# topk() picks one of the hosts that know the labels, so that nothing counts twice.
# "or" keeps the tags that no host has labels for.
groups:
  - name: wattr-join
    rules:
      - record: tag:wattr_tag_cpu_seconds:sum
        expr: |
          sum without (instance, job) (
              sum by (tag) (wattr_tag_cpu_seconds)
            * on (tag) group_right ()
              topk by (tag) (1, wattr_tag_info)
          )
          or on (tag) sum by (tag) (wattr_tag_cpu_seconds)
