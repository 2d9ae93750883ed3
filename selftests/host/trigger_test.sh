#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# record --trigger on instrumented programs, with no device and no privileges.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/unprivileged.sh
. "$TOP/selftests/unprivileged.sh"

setup() {
	share_programs tell ../../examples/orders
}

has_said() {
	(($(sed -n "/$1/p" errors | wc -l) >= $2))
}

# watch OPTION... -- ACTION...: in the background, around "tell ACTION...".
watch() {
	as_user kontend record --period 10ms "$@" 2>errors &
	watcher=$!
	wait_until test -e ready.1
}

finish() {
	touch "go.$1"
	wait "$watcher" || fail "$(cat errors)"
}

test_an_interval_fires_by_name_and_length() {
	kontend record --trigger 'interval:order>1h' --trigger 'interval:ord>1ns' -o no -- orders 2>errors
	expect_equal "$(echo no*)" 'no*'
	kontend record --trigger 'wait>1h' --trigger 'interval:order > 1 ns' -o a.kontend -- orders 2>errors
	expect_match errors 'hit: the interval order took'
	expect_equal "$(stat -c %a a-*.kontend)" 600
	kontend report --json a-*.kontend >json
	expect_json json '.intervals[0].count == 100 and .timers[0].count == 100 and
		.counters[0].last == 100'
}

test_a_wait_must_be_longer_than_the_limit() {
	kontend record --trigger 'wait>1000ns' -o no -- tell waits 3
	expect_equal "$(echo no*)" 'no*'
	kontend record --trigger 'wait>999ns' -o . -- tell steps 2 waits 3 steps 1
	kontend dump --json trigger-*.kontend >events
	expect_json events -s 'map(.text // .lock // empty | .[0:8]) | .[3] |= .[0:4] |
		. == ["step 0", "step 1", "the_lock", "tell", "the_lock", "the_lock", "step 2"]'
}

test_the_hold_off_counts_what_it_ignores() {
	watch --trigger 'wait>1ns' --after 0 --hold-off 1h -o hit -- tell waits 1 pause 1 waits 4 pause 2
	wait_until has_said saved 1
	touch go.1
	finish 2
	expect_match errors 'files saved: 1; hits ignored in the hold-off: 4'
}

test_only_its_own_oldest_files_are_removed() {
	local count files=()

	echo theirs >hit-20000101-000000.000.kontend
	watch --trigger signal:USR2 --after 0 --hold-off 0 --keep 3 -o hit -- tell steps 1 pause 1
	for count in 1 2 3 4 5; do
		kill -USR$((count % 2 + 1)) "$watcher"
		wait_until has_said 'saved .* to' $count
		files+=("$(sed -n 's/.*saved .* to \(.*\) (.*/\1/p' errors | tail -n 1)")
		[ $count != 2 ] || { rm "${files[1]}" && echo theirs >"${files[1]}"; }
	done
	finish 1
	expect_equal "$(echo hit*)" "hit-20000101-000000.000.kontend ${files[0]} ${files[1]} ${files[3]} ${files[4]}"
	kontend dump --type trigger "${files[4]}" >notes
	expect_match notes 'SIGUSR2 arrived$'
}

test_a_failed_save_does_not_end_the_watch() {
	local status=0

	mkdir -m 777 out
	watch --trigger signal --after 0 --hold-off 0 -o out -- tell steps 1 pause 1
	rmdir out
	kill -USR1 "$watcher"
	wait_until has_said 'cannot write' 1
	mkdir -m 777 out
	kill -USR1 "$watcher"
	wait_until has_said 'saved .* to out.trigger-' 1
	touch go.1
	wait "$watcher" || status=$?
	expect_equal $status 1
}

test_a_file_follows_a_stall_on_the_device() {
	printf '%s\n' 'node db' 'wait 101 1000 400000 journal mutex 201' 'period 400000' |
		script_capture >device
	REPLAY=device kontend_replay record --trigger 'wait>10ms' --period 10ms --after 0 -d 500ms -o hit
	"$BUILD/kontend" report --json hit-*.kontend >json
	expect_json json '.unfinished == [] and [.rows[].max_ns] == [399e6]'
}

test_sixteen_conditions_and_no_more() {
	local conditions=(--trigger=interval:{1..16}'>1s')

	expect_error 'cannot write missing/x' kontend record -o missing/x "${conditions[@]}"
	expect_error 'at most 16 conditions' kontend record -o missing/x "${conditions[@]}" --trigger signal
}

test_bad_options() {
	expect_error "'wait' is no condition.*quotes" kontend record -o x --trigger wait
	expect_error 'is no condition' kontend record -o x --trigger 'interval:>1s'
	expect_error 'is no condition' kontend record -o x --trigger signal:KILL
	expect_error '--trigger' kontend record -o x --trigger 'wait>10'
	expect_error 'need --trigger' kontend record -o x --keep 3
	expect_error '--keep' kontend record -o x --trigger signal --keep 0
	expect_error 'at most 1h' kontend record -o x --trigger signal --before 2h
	expect_error 'from 1M' kontend record -o x --trigger signal --window-size 1k
	expect_error 'needs events' kontend record -o x --trigger signal --no-events
	expect_error 'pipe' kontend record -o - --trigger signal
	expect_error 'cannot write missing/x' kontend record -o missing/x --trigger signal
}

run_tests
