#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The fleet's SQL on a current ClickHouse.  Debian has none, so it is the one inside npm's chdb,
# behind an HTTP interface of our own.  That is a single server, which cannot be killed and restarted.
. "$(dirname "$0")/../tap.sh"
# shellcheck source=tests/vm/cache.sh
. "$TOP/tests/vm/cache.sh"

VERSION=3.4.0
TESTS=(every_kind_of_question_is_answered_as_by_merge the_top_of_many_groups_and_what_lost_its_labels
	periods_and_comparisons why_is_that_of_the_hosts labels_stay_text one_statement_is_summed_across_ids
	a_gateways_labels_name_the_time_of_the_hosts_behind_it a_missing_or_late_host_is_a_named_gap
	a_sum_past_64_bits_is_too_large_and_does_not_wrap latency_and_slow_calls
	among_very_many_rows_only_the_top_has_percentiles
	after_an_outage_hours_stand_in_for_minutes_that_are_gone expired_days_go_and_are_not_sent_again
	tables_of_an_earlier_release_get_the_new_columns the_manuals_queries
	ten_thousand_busy_hosts_get_their_answer tables_of_version_1_are_used_and_newer_ones_are_refused)

CHDB=$(cached "chdb-$VERSION" npm install --silent --ignore-scripts --no-audit --no-fund \
	--prefix "$CACHE/chdb-$VERSION" "chdb@$VERSION")/node_modules/chdb || exit
(($#)) || set -- "${TESTS[@]}"
CHDB=$CHDB exec "$(dirname "$0")/fleet.sh" "$@"
