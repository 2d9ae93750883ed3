#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Every measuring command gives the same answer, from a replayed device and from applications.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/terminal.sh
. "$TOP/selftests/terminal.sh"
# shellcheck source=selftests/app_locks_lib.sh
. "$TOP/selftests/app_locks_lib.sh"

setup() {
	script_capture >device.kontend <<-EOT
		node db
		wait 101 1000 4000 journal mutex 201
		wait 102 2000 9000 journal mutex 201
		wait 201 50000 50100 queue spinlock
		period 100000
		wait 101 110000 130000 journal mutex 202
		period 200000
	EOT
	printf '%s\n' 'node db' 'wait 101 0 600000000 journal mutex 201' 'period 600000000' |
		script_capture >stalled.kontend
}

replay() {
	REPLAY=$SCRATCH/device.kontend kontend_replay "$@"
}

expect_all_waits() {
	expect_json "$1" '[.rows[] | [.lock, .count, .wait_ns]] ==
		[["journal", 3, 30000000], ["queue", 1, 100000]]'
}

test_stat_and_record_agree() {
	replay stat -d 300ms --json >stat.json
	expect_all_waits stat.json
	replay record -d 300ms --period 100ms -o capture
	kontend report --json capture >report.json
	expect_all_waits report.json
}

test_trace_shows_each_wait() {
	replay trace -d 300ms --json >trace.json
	expect_json trace.json -s 'map(.wait_ns) == [3000000, 7000000, 100000, 20000000]'
}

test_the_source_applies_the_request() {
	replay stat -d 300ms --json --type spinlock >stat.json
	expect_json stat.json '[.rows[].lock] == ["queue"]'
	replay stat -d 300ms --json --lock journal --min-wait 5ms >stat.json
	expect_json stat.json '[.rows[] | [.count, .wait_ns]] == [[2, 27000000]]'
}

test_top_adds_up_its_intervals() {
	export REPLAY=$SCRATCH/device.kontend
	open_terminal 120 30 'kontend_replay top --interval 100ms'
	expect_screen 'last interval'
	press c
	expect_screen 'all intervals to [0-9:]{8},.* 3 [^|]*mutex +journal.*journal: [^|]* lost 30.0 ms'
	press q
	expect_end 0
}

test_waiters_lists_what_is_open() {
	REPLAY=$SCRATCH/stalled.kontend kontend_replay waiters >text
	expect_match text 't101/101.*journal'
}

test_metrics_give_the_totals() {
	replay metrics >text
	expect_match text '^kontend_waits_total\{type="mutex"\} 3$'
}

test_top_shows_a_preloaded_program_as_stat_does() {
	local program count type lock stat

	export REPLAY=$SCRATCH/device.kontend
	mkfifo input
	LD_PRELOAD=$BUILD/libkontend-pthread.so std_locks_dwarf --pause <input >ids.json &
	program=$!
	exec 3>input
	wait_until grep -q libkontend-pthread "/proc/$program/maps"

	kontend_replay stat -p $program --json -o stat.json &
	stat=$!
	open_terminal 160 30 "kontend_replay top -p $program --interval 100ms"
	wait_until test -e stat.json
	expect_screen 'last interval'
	press c
	echo >&3
	wait_until test -s ids.json
	kill -TERM $stat
	wait $stat

	expect_std_locks stat.json
	while read -r count type lock; do
		expect_screen "all intervals.* $count [^|]*$type +(.in )?${lock//[+(){\}]/.}"
	done < <(app_rows stat.json type lock)
}

run_tests
