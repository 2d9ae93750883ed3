#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Captures of one machine that cover the same time count no wait twice.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# record NAME FROM-MS TO-MS [no-events [LOCK]]: in periods of a second. On the machine, t101 waits
# for 100 ms in every 250, and t102 is stuck from 1.5 s on.
record() {
	local now

	{
		printf '%s\n' "start ${2}000 ${4:-}" "command $1" 'node db'
		for ((now = $2 + 250; now <= $3; now += 250)); do
			echo "wait 101 $((now - 100))000 ${now}000 ${5:-journal} mutex"
			(((now - $2) % 1000 == 0 || now == $3)) || continue
			((now <= 1500)) || echo 'waiter 102 1500000 stuck mutex'
			echo "period ${now}000"
		done
	} | script_capture >"$1"
}

# expect_sum 'DURATION-MS LOCK COUNT WAIT-MS;...' FILE FILE [OPTION...]: in either order.
expect_sum() {
	local files

	for files in "$2 $3" "$3 $2"; do
		# shellcheck disable=SC2086 # two names
		kontend report --json $files "${@:4}" >out.json
		expect_equal "$(jq -r '"\(.duration_ns / 1e6) " + (.rows | sort_by(.lock) |
			map("\(.lock) \(.count) \(.wait_ns / 1e6)") | join(";"))' out.json)" "$1"
		expect_json out.json '(.unfinished | length) == 1'
	done
}

test_a_copy_and_a_part_add_nothing() {
	record whole 0 3000
	record rows 0 3000 no-events
	record part 750 2250
	record part-rows 750 2250 no-events
	cp whole copy
	for other in copy rows part part-rows; do
		expect_sum '3000 journal 12 1200;stuck 0 1500' whole $other
		expect_json out.json '.overlap_ns > 0 and .undivided_ns == 0'
	done
}

test_events_make_a_partial_overlap_exact() {
	record first 0 2000 no-events
	record second 1250 4000
	expect_sum '4000 journal 16 1600;stuck 0 2500' first second
	expect_json out.json '.overlap_ns == 75e7 and .undivided_ns == 0'
	expect_sum '1600 journal 6 600;stuck 0 1100' first second --since 1s --until 2.6s
}

test_without_events_the_report_says_what_is_left_out() {
	record first 0 2000 no-events
	record aligned 1000 4000 no-events
	record second 1250 4000 no-events
	expect_sum '4000 journal 16 1600;stuck 0 2500' first aligned
	expect_sum '4000 journal 15 1500;stuck 0 2500' first second
	expect_json out.json '.undivided_ns == 25e7'
	kontend report first second >out
	expect_match out 'cannot be divided'
}

test_what_only_the_later_capture_holds_is_kept() {
	record first 0 3000
	record other 1000 2000 events queue
	expect_sum '3000 journal 12 1200;queue 4 400;stuck 0 1500' first other
}

test_cpu_time_counts_once() {
	local name

	for name in first second; do
		printf '%s\n' "command $name" 'node db' 'spun 500000' \
			'wait 101 0 500000 queue spinlock' 'period 1000000' | script_capture >$name
	done
	kontend report first second >out
	expect_match out '^1.00 s on 2 CPUs: 500 ms spinning \(25% of CPU time\)'
}

run_tests
