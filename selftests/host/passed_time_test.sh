#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Waiting time belongs to the moments in which it passed, and a wait is counted where it ends.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

export TZ=UTC

# t101 waits from 0.5 s to 3.25 s, and is listed behind another holder than its row names.
stall() {
	local end

	for end in 1 2 3; do
		echo 'waiter 101 500000 journal mutex 202'
		echo "period ${end}000000"
	done
	printf '%s\n' 'spun 2000000' "wait 101 500000 3250000 journal mutex ${1:-201}" 'period 4000000'
}

setup() {
	{ echo 'node db'; stall; } | script_capture >listed
	{ echo 'node db'; stall | grep -v waiter; } | script_capture >unlisted
	{ printf '%s\n' 'start 0 no-events' 'node db'; stall; } | script_capture >rows
	script_capture >stuck <<-EOT
		node db
		wait 201 1000 2000 queue spinlock
		period 1000000
		waiter 101 1500000 journal mutex 202
		period 2000000
		message 0 2500000 t101\\x20is\\x20<stuck>\\x1b trigger
		message 201 2600000 mine trigger
		waiter 101 1500000 journal mutex 202
		period 3000000
	EOT
}

# expect_rows 'LOCK COUNT WAIT-MS MAX-MS;...' REPORT-ARGUMENT...
expect_rows() {
	kontend report --json "${@:2}" >out.json 2>stderr
	expect_equal "$(jq -r '[.rows[] | "\(.lock) \(.count) \(.wait_ns / 1e6) \(.max_ns / 1e6)"] |
		join(";")' out.json)" "$1"
	expect_json out.json '([.rows[].wait_ns] | add) + .dropped.wait_ns == .totals.wait_ns'
}

# expect_chart '[[COUNT,WAIT-MS],...]' EXPORT-ARGUMENT...
expect_chart() {
	page_data "${@:2}" >page.json
	expect_equal "$(jq -c '.timeline.slots | map([.[0], .[1] / 1e6])' page.json)" "$1"
}

test_a_finished_wait_has_one_row_and_lies_where_it_passed() {
	local file

	for file in ../listed ../unlisted ../rows; do
		expect_rows 'journal 1 2750 2750' $file --by lock,holder
		expect_json out.json '.rows[0] | .holder == "t201/201" and .spin_ns == 2e9'
		expect_chart '[[0,500],[0,1000],[0,1000],[1,250]]' $file
	done
}

test_a_futex_wait_from_before_the_start_ranks_first_and_is_counted_once() {
	script_capture >older <<-EOT
		sleeps
		node db
		untimed
		waiter 101 unknown table pthread-mutex
		period 0
		wait 201 1000 900000 queue spinlock
		untimed
		waiter 101 unknown table pthread-mutex 0 999000
		period 1000000
		untimed
		waiter 101 unknown table pthread-mutex 0 1999000
		period 2000000
		period 3000000
	EOT
	expect_rows 'table 1 2000 2000;queue 1 899 899' older
}

# The thread's next wait is timed, and is as long as the first could have been.
test_an_untimed_wait_takes_no_row() {
	script_capture >missed <<-EOT
		start 0 no-events
		sleeps
		node db
		untimed
		waiter 101 700000 table futex
		period 1000000
		wait 101 1400000 1900000 table futex
		period 2000000
	EOT
	expect_rows 'table 2 800 500' missed
}

test_a_range_holds_its_part_of_a_wait() {
	local file

	for file in ../listed ../unlisted; do
		expect_rows 'journal 0 700 0' $file --until 1.2s
		expect_json out.json '[.unfinished[].elapsed_ns] == [7e8] and .duration_ns == 1.2e9'
		expect_rows 'journal 0 100 0' $file --since 1.2s --until 1.3s
		expect_rows 'journal 0 1000 0' $file --since 2s --until 3s --min-wait 2.6s
		expect_rows 'journal 0 100 0' $file --since 3.1s --until 3.2s
		expect_rows 'journal 1 2050 2750' $file --since 1.2s
		expect_rows 'journal 1 50 2750' $file --since 3.2s
		expect_rows '' $file --since 3.3s
		expect_rows '' $file --until 0.5s
	done
	expect_rows 'journal 0 1000 0' ../rows --since 1s --until 2s
	expect_rows 'journal 1 250 2750' ../rows --since 3s
	kontend report ../listed --since 3s --sort mean >out
	expect_match out '^ +250 ms +100% +1( +2.75 s){4} +mutex'
}

test_an_open_wait_is_in_every_format() {
	expect_rows 'journal 0 1500 0;queue 1 1 1' ../stuck
	expect_chart '[[1,1],[0,500],[0,1000]]' ../stuck
	kontend report ../stuck >out
	expect_match out ' 1.50 s blocked, nothing dropped, 1 unfinished$'
	expect_match out '^ +1.50 s +100% +0 +- +- +- +mutex +journal'
	kontend export ../stuck -f folded --by lock >out
	expect_match out '^journal 1500000000$'
	kontend export ../stuck -f contention >out
	expect_match out '^1500000000 0 @'
	kontend report ../stuck --csv -n 1 --sort count >out
	expect_match out ',0,1500000000,0,1500000000,.*omitted'
	kontend diff ../listed ../stuck --json --lock journal >out.json
	expect_json out.json '.after.wait_ns_per_second == 5e8'
}

# The module reports no end for the first two. A program's ring does, for the third.
test_waits_that_began_earlier() {
	script_capture >capture <<-EOT
		node db
		waiter 101 -9000000 older mutex
		waiter 102 unknown sleeper mutex
		waiter 103 -5000000 own pthread-mutex
		period 0
		wait 103 -5000000 250000 own pthread-mutex
		waiter 101 -9000000 older mutex
		waiter 102 unknown sleeper mutex
		period 1000000
		waiter 101 -9000000 older mutex
		period 2000000
		period 3000000
	EOT
	expect_rows 'older 1 2000 11000;sleeper 1 1000 1000;own 1 250 5250' capture
	expect_json out.json '.unfinished == [] and .duration_ns == 3e9'
	expect_rows 'older 1 500 11000' capture --since 1.5s
	expect_rows 'older 1 0 11000' capture --since 2s
}

test_with_no_list_at_the_start_a_wait_gives_no_more_than_passed() {
	printf '%s\n' 'node db' 'wait 101 -5000000 250000 journal mutex' 'period 1000000' >script
	script_capture <script >capture
	expect_rows 'journal 1 250 5250' capture
	{ echo 'start 0 no-events'; cat script; } | script_capture >capture
	expect_rows 'journal 1 1000 5250' capture
}

test_a_wait_that_ends_between_the_list_and_the_rows_counts_once() {
	local events

	for events in events no-events; do
		script_capture >capture <<-EOT
			start 0 $events
			node db
			waiter 101 500000 long mutex 0 990000
			period 1000000
			wait 101 500000 1995000 long mutex
			wait 102 1200000 1996000 short mutex
			waiter 101 500000 long mutex 0 1990000
			waiter 102 1200000 short mutex 0 1990000
			period 2000000
		EOT
		expect_rows 'long 1 1495 1495;short 1 796 796' capture
	done
}

test_a_row_that_was_dropped_or_folded_counts_once() {
	{ printf '%s\n' 'start 0 no-events' 'node db'; stall dropped; } | script_capture >capture
	expect_rows 'journal 0 2500 0' capture
	expect_json out.json '.dropped | .count == 1 and .wait_ns == 25e7'
	{ printf '%s\n' 'start 0 no-events' 'node db'; stall | sed 's/^wait 101/wait 0/'; } |
		script_capture >capture
	expect_rows 'journal 1 2750 2750' capture
}

test_intervals_get_the_time_inside_the_range() {
	script_capture >capture <<-EOT
		node db
		wait 101 100000 900000 journal mutex
		interval 101 0 950000 first
		period 1000000
		wait 101 1100000 1200000 journal mutex
		interval 101 1000000 1250000 second
		wait 101 1300000 1900000 journal mutex
		interval 101 1280000 1950000 third
		period 2000000
	EOT
	kontend report capture --by interval --since 0.7s --until 1.7s --json >out.json
	expect_json out.json '[.rows[] | [.interval, .count, .wait_ns]] ==
		[["third", 0, 4e8], ["first", 1, 2e8], ["second", 1, 1e8]]'
}

test_a_running_measurement_charges_open_waits() {
	printf '%s\n' 'node db' 'waiter 101 -9000000 older mutex' 'waiter 102 unknown sleeper mutex' \
		'period 1000' | script_capture >device
	REPLAY=device kontend_replay stat -d 100ms --json >stat.json
	REPLAY=device kontend_replay record -d 100ms -o capture
	kontend report capture --json >report.json
	expect_json stat.json '[.rows[].wait_ns] == [.duration_ns, .duration_ns]'
	expect_json report.json '[.rows[].wait_ns] == [.duration_ns, .duration_ns]'
}

test_a_report_begins_with_what_fired() {
	kontend report ../stuck -p 100 >out
	expect_equal "$(head -n 1 out)" 'Triggered at 2026-01-02 03:00:02.500 UTC: t101 is <stuck>\x1b'
	kontend report ../stuck --json >out.json
	expect_json out.json 'keys_unsorted[0] == "triggers" and
		(.triggers | map([.text[:7], .unix_ns])) == [["t101 is", 1767322802500000000]]'
	page_data ../stuck >page.json
	expect_json page.json '[.hits[].ms] == [1767322802500]'
}

test_a_report_says_what_range_it_covers() {
	TZ=CET-1 kontend report ../listed --since 1.25s --until 3s >out
	expect_match out '^From 2026-01-02 04:00:01.250 CET to 2026-01-02 04:00:03 CET$'
	kontend report ../rows --since 1.25s --until 2.5s >out
	expect_match out '^From 2026-01-02 03:00:01 UTC to 2026-01-02 03:00:03 UTC$'
}

test_the_share_of_cpu_time_follows_the_cpus() {
	kontend report ../listed -C 0 >out
	expect_match out '^4.00 s on 1 CPU: 2.00 s spinning \(50% of CPU time\)'
	kontend report ../listed -C 0-63 >out
	expect_match out '^4.00 s on 2 CPUs: 2.00 s spinning \(25% of CPU time\)'
	REPLAY=../listed kontend_replay stat -d 1ms -C 0 >out
	expect_match out ' on 1 CPU: '
}

test_an_all_clear_must_be_earned() {
	printf '%s\n' 'node db' 'period 1000' | script_capture >quiet
	printf '%s\n' 'node db' 'period 1000 1' | script_capture >blind
	printf '%s\n' 'command kontend\x20record\x20--type=mutex' 'node db' 'period 1000' |
		script_capture >narrow
	kontend report quiet >out
	expect_match out '^No lock contention was seen'
	{
		kontend report blind
		kontend report narrow
		kontend report ../listed --type spinlock
		kontend report ../listed --min-wait 1h
		REPLAY=quiet kontend_replay stat -d 1ms --lock nothing
	} >out
	! grep 'No lock contention' out || fail 'the all-clear was not earned'
	expect_equal "$(grep -c '^No wait passed the filters' out)" 4
}

run_tests
