#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Waits for pthread locks that have not ended, with no device and no privileges.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/unprivileged.sh
. "$TOP/selftests/unprivileged.sh"

setup() {
	share_programs deadlock
}

# start SCENE: as a service, with the shim preloaded.
start() {
	as_user env LD_PRELOAD="$SCRATCH/lib/libkontend-pthread.so" deadlock "$1" >tids &
	service=$!
}

# watch SCENE OPTION...: record --trigger, until the scene is stuck.
watch() {
	start "$1"
	wait_until test -e stuck
	as_user kontend record -p "$service" --period 10ms --after 0 --hold-off 0 -o hit "${@:2}" 2>errors &
	watcher=$!
}

has_saved() {
	(($(sed -n '/saved .* to/p' errors | wc -l) >= $1))
}

# save_now COUNT: make that file, and leave its report in "json".
save_now() {
	kill -USR1 "$watcher"
	wait_until has_saved "$1"
	kontend report --json "$(sed -n 's/.*saved .* to \(.*\) (.*/\1/p' errors | tail -n 1)" >json
}

# expect_pair FILE: each thread waits for the mutex that the other holds.
expect_pair() {
	expect_json "$1" --argjson tids "$(<tids)" '.totals.count == 0 and
		(.unfinished | map([.lock, .type, .tid, .holder, .stack[0]]) | sort) == [
		["left_mutex", "pthread-mutex", $tids[1], "deadlock/\($tids[0])", "right_then_left"],
		["right_mutex", "pthread-mutex", $tids[0], "deadlock/\($tids[1])", "left_then_right"]]'
}

# unfinished OPTION...: the locks that stat lists.
unfinished() {
	kontend stat -d 1ms --json "$@" 2>/dev/null | jq -r '[.unfinished[].lock] | sort | join(" ")'
}

test_stat_and_record_list_a_deadlock_older_than_they_are() {
	local before=${EPOCHREALTIME/./}

	start pair
	wait_until test -e stuck
	kontend stat -p "$service" -d 20ms --json >json
	expect_pair json
	kontend record -p "$service" -d 20ms -o capture
	kontend report --json capture >json
	expect_pair json
	expect_json json --argjson us $((${EPOCHREALTIME/./} - before)) \
		'all(.unfinished[]; .elapsed_ns > 40e6 and .elapsed_ns < $us * 1000)'
}

test_filters_apply() {
	start pair
	wait_until test -e stuck
	expect_equal "$(unfinished -p "$service" --lock 'left*')" left_mutex
	expect_equal "$(unfinished --tid "$(jq '.[0]' tids)")" right_mutex
	expect_equal "$(unfinished -p "$service" --type pthread-spinlock)" ""
	expect_equal "$(unfinished -p "$service" --min-wait 1h)" ""
}

test_a_deadlock_fires_the_trigger() {
	as_user kontend record --user-locks --period 10ms --trigger 'wait>10ms' --after 0 --hold-off 0 \
		-o hit -- deadlock pair >tids 2>errors &
	watcher=$!
	wait_until test -e stuck
	wait_until has_saved 1
	cp hit-*.kontend while-open
	chmod a+r while-open
	touch go
	wait "$watcher"
	expect_match errors "hit: deadlock/$(jq '.[0]' tids) has been waiting .* for right_mutex"
	kontend report --json while-open >json
	expect_json json '.unfinished[0] | .lock == "right_mutex" and .elapsed_ns > 10e6'
}

test_a_wait_fires_once_and_is_counted_when_it_ends() {
	watch passing --trigger 'wait>10ms'
	wait_until has_saved 1
	touch go
	wait_until test -e over
	wait_until has_saved 2
	save_now 3
	expect_json json '.unfinished == [] and .totals.count == 1'
	expect_equal "$(grep -c 'hit: .*left_mutex' errors)" 1
}

# kontend is stopped meanwhile, so that no period ends between the threads' deaths and the exit.
test_a_command_that_is_killed_in_a_deadlock() {
	local pid

	as_user kontend stat --user-locks --json -o json -- deadlock pair >tids &
	wait_until test -e stuck
	pid=$(awk '/^Tgid/ { print $2 }' "/proc/$(jq '.[0]' tids)/status")
	kill -STOP $!
	kill -KILL "$pid"
	wait_until grep -qzE 'State:.Z.*Threads:.1\b' "/proc/$pid/status"
	kill -CONT $!
	wait $! || expect_equal $? 137
	expect_pair json
}

test_exec_ends_the_waits() {
	watch exec --trigger 'wait>10ms'
	wait_until has_saved 1
	touch go
	wait_until test -e over
	wait_until has_saved 2
	save_now 3
	expect_json json '.unfinished == []'
}

is_listed() {
	[ "$(unfinished -p "$service")" = left_mutex ]
}

test_a_lone_thread_that_waits_for_itself() {
	start alone
	wait_until is_listed
}

run_tests
