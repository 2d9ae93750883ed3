#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Applications' waits, as the module sees them, in each command.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/serve_lib.sh
. "$TOP/selftests/serve_lib.sh"
# shellcheck source=selftests/terminal.sh
. "$TOP/selftests/terminal.sh"

MUTEX_WAITS='{type="pthread-mutex"}'

slow_test_top_shows_open_and_ended_waits() {
	deadlock mixed >/dev/null &
	wait_until grep -q flock /proc/$!/stack
	# On a busy host, the guest's spinlocks would push a short wait off the screen.
	open_terminal 240 30 'kontend top --type pthread-mutex,file-lock'
	expect_screen 'last interval'
	press c
	expect_screen 'all intervals.*file-lock +/[^ |]+ +lock_file'
	expect_screen 'pthread-mutex +shared-memory[^ ]* +lock_shared_mutex'
	touch go
	deadlock passing >/dev/null &
	expect_screen ' 1 [^|]*pthread-mutex +left_mutex +take_left'
	press q
	expect_end 0
}

slow_test_waits_are_charged_to_intervals() {
	local counts='([.rows[] | select(.count > 0) | [.interval, .type, .count]] | sort) ==
		[["[none]", "pthread-mutex", 1], ["commit", "file-lock", 3], ["query", "pthread-mutex", 3]]'

	kontend record -o capture -- tell sleeps 3
	kontend report --json --by interval,type --lock 'the_mutex,*the_file' capture >recorded
	expect_json recorded "$counts"
	kontend stat --json --by interval,type --lock 'the_mutex,*the_file' -- tell sleeps 3 >live
	expect_json live "$counts"
}

# Of two runs, the filter's makes four waits for the mutex and three for the file.
expect_chosen() {
	kontend stat --json --by type --lock 'the_mutex,*the_file' "${@:2}" -- sh -ec "$1" >json
	expect_json json '([.rows[] | [.type, .count]] | sort) == [["file-lock", 3], ["pthread-mutex", 4]]'
}

slow_test_filters_choose_among_waits() {
	mkdir -p /sys/fs/cgroup/chosen
	expect_chosen 'tell sleeps 1; echo $$ >/sys/fs/cgroup/chosen/cgroup.procs; tell sleeps 3' --cgroup chosen
	expect_chosen 'taskset -c 0 tell sleeps 1; taskset -c 1 tell sleeps 3' -C 1
	kontend stat --json --min-wait 1000s --type pthread-mutex,file-lock -- tell sleeps 1 >json
	expect_json json '.rows == []'
	start_deadlock pair
	kontend stat --json -d 10ms --type pthread-mutex --tid "$(jq '.[0]' ids)" >json
	expect_json json '[.rows[].lock] == ["right_mutex"]'
}

slow_test_waits_are_in_trace_diff_and_pprof() {
	local locks=(--lock 'the_mutex,*the_file')

	kontend trace --json -o events "${locks[@]}" -- tell sleeps 2
	expect_json events -s 'map(select(.wait_ns).type) ==
		["pthread-mutex", (range(2) | "pthread-mutex", "file-lock")]'
	kontend record -o before -- tell sleeps 1
	kontend record -o after -- tell sleeps 3
	kontend diff before after --json --by type "${locks[@]}" >json
	expect_json json '([.rows[] | [.type, .before.count, .after.count]] | sort) ==
		[["file-lock", 1, 3], ["pthread-mutex", 2, 4]]'
	kontend export --format pprof after | gzip -cd >profile
	expect_match profile take_mutex
	expect_match profile the_file
}

slow_test_a_wait_is_in_every_view_of_a_capture() {
	local format

	touch go
	kontend record -o capture -- sh -c 'deadlock passing & until [ -e over ]; do sleep 0.1; done; : >end; wait' >ids
	kontend dump --json --type pthread-mutex --lock left_mutex capture >events
	expect_json events -s --slurpfile ids ids 'map([.tid, .caller]) == [[$ids[0][0], "take_left"]]'
	kontend report --json --lock left_mutex capture >json
	expect_json json --slurpfile events events '[.rows[] | [.count, .wait_ns]] == [[1, $events[0].wait_ns]]'
	for format in folded chrome html contention; do
		kontend export --format $format capture >exported
		expect_match exported take_left
	done
}

slow_test_a_process_that_is_gone_when_its_sample_is_read() {
	touch go
	kontend stat --json -o json --type pthread-mutex -- sh -c 'kill -STOP $PPID
		deadlock passing & until [ -e over ]; do sleep 0.1; done; : >end; wait; kill -CONT $PPID' >ids
	expect_json json '[.rows[] | [.lock, .caller, .count]] == [["left_mutex", "take_left", 1]]'
}

slow_test_a_trigger_fires_on_an_open_wait() {
	start_deadlock pair
	kontend record --trigger 'wait>10ms' -p $program -o stall 2>errors &
	wait_until grep -qE 'hit: deadlock/[0-9]+ has been waiting .* (left|right)_mutex' errors
}

slow_test_the_resident_recorder_and_its_metrics() {
	load_module
	kontend enable --type pthread-mutex --ring-size 64K
	start_deadlock passing
	kontend metrics -o open
	expect_equal "$(value open "open_waits$MUTEX_WAITS") $(value open "waits_total$MUTEX_WAITS")" '1 0'
	! grep left_mutex open || fail 'a file that anybody can read names the lock'
	touch go
	wait_until test -e over
	kontend flush --keep --json --by lock,stack >first
	kontend flush --json --by lock,stack >second
	expect_json first --slurpfile second second '.rows == $second[0].rows and
		[.rows[] | [.lock, .count]] == [["left_mutex", 1]]'
	kontend metrics >after
	expect_equal "$(value after "open_waits$MUTEX_WAITS") $(value after "waits_total$MUTEX_WAITS")" '0 1'
	expect_equal "$(kontend dump --type wait | grep -c left_mutex)" 1
	load_module
}

slow_test_serve_names_no_application() {
	start_deadlock pair
	start_server kontend serve --listen 0
	wait_until scraped "open_waits$MUTEX_WAITS" 2
	curl -sSf "$url/pprof/contention?seconds=1" | gzip -cd >profile
	expect_match profile pthread-mutex
	! grep -aoE '(left|right)_(mutex|then)|pthread_mutex|deadlock|libc' scrape profile || fail 'it is named'
	stop_server TERM
}

# Without a command or -p the shim's records are not read, so the module's count.
slow_test_with_the_shim_an_open_wait_counts_once() {
	LD_PRELOAD=$BUILD/libkontend-pthread.so start_deadlock pair
	kontend stat --json -d 100ms --type pthread-mutex -p $program >followed
	kontend stat --json -d 100ms --type pthread-mutex >unfollowed
	expect_json <(cat followed unfollowed) -s 'all(.duration_ns as $all | (.unfinished | length) == 2 and
		(.rows | map([.caller, .wait_ns]) | sort) == [["left_then_right", $all], ["right_then_left", $all]])'
}

slow_test_without_ftrace_every_command_says_what_is_blind() {
	trap 'end_jobs; echo 1 >/proc/sys/kernel/ftrace_enabled; load_module' EXIT
	unload_module
	echo 0 2>/dev/null >/proc/sys/kernel/ftrace_enabled || skip 'this kernel cannot switch ftrace off'
	load_module resident=1
	start_deadlock pair
	kontend stat -d 100ms >table
	expect_match table '^Partly blind: .*scheduler.* futex'
	expect_match table ' pthread-mutex +left_mutex'
	kontend status --json >json
	expect_json json '.blind | index("sleeps")'
	is_rt || expect_json json '.blind | index("rwsem-spins")'
	kontend metrics >text
	expect_equal "$(value text 'blind{reason="sleeps"}')" 1
	kontend doctor >text || true
	expect_match text 'sleeps +the scheduler cannot be hooked'
	expect_match text 'ftrace_enabled=1'
}

copy_kallsyms
run_tests
