#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# report and diff on real recordings, whose events and losses straddle their periods.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# expect_counts JSON REPORT-ARGUMENT...: the number of the fixture's waits, by lock type.
expect_counts() {
	local expected=$1
	shift
	kontend report --json --by lock,type --caller 'fixture_*' "$@" >out.json
	expect_json out.json "(.rows | map($NOT_INNER_SPINLOCK) | group_by(.type) |
		map({(.[0].type): (map(.count) | add)}) | add) == $expected"
}

slow_test_a_time_range_separates_two_workloads() {
	kontend record -o capture --period 100ms -- sh -c \
		'contend duel mutex -n 20 -u 1000 -m asleep; date +%T.%N >between; contend pass -n 3000' >answers
	expect_counts '{(env.MUTEX): 20, "spinlock": 3000}' capture
	expect_counts '{(env.MUTEX): 20}' capture --until "$(<between)"
	expect_counts '{"spinlock": 3000}' capture --since "$(<between)"
	kontend report capture --json --histogram --by stack,thread,cpu --caller 'fixture_*' >rows.json
	kontend report capture --json --histogram --by stack,thread,cpu --caller 'fixture_*' --since 0 >events.json
	cmp <(jq .rows rows.json) <(jq .rows events.json)
}

slow_test_statistics_stand_in_for_a_ring_that_overflowed() {
	# shellcheck disable=SC2016 # the recorder is the inner shell's parent
	kontend record -o capture --ring-size 8K -- sh -c \
		'kill -STOP $PPID; contend pass -n 3000; kill -CONT $PPID' >answers
	expect_counts '{"spinlock": 3000}' capture --since 0
	expect_json out.json '.lost_events > 2000'
}

slow_test_diff_finds_the_lock_that_got_worse() {
	local status=0

	kontend record -o before -- contend duel mutex -n 5 -u 1000 -m asleep >answers
	kontend record -o after -- contend duel rwsem:R -n 5 -u 20000 -m asleep >answers
	kontend diff before after --json --caller 'fixture_*' --fail-above 1ms --lock fixture_rwsem \
		--type rwsem >out.json || status=$?
	expect_equal $status 3
	expect_json out.json '[.rows[] | [.lock, .before.count, .after.count]] == [["fixture_rwsem", 0, 5]]'
}

copy_kallsyms
run_tests
