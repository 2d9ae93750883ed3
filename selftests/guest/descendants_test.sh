#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# -p takes in a process's descendants, old and new, on the running machine and in a capture.
# shellcheck disable=SC2016 # inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

PASSES='[.rows[] | select(.lock == "fixture_free_lock").count] | add'

# A grandchild that is there from the start waits 100 times, and a brief later child 10 times.
serve() {
	(
		(
			echo >started
			read -r <go
			exec contend pass -n 100
		)
		true
	)
	contend pass -n 10
	echo >finished
}

slow_test_live_and_in_a_capture() {
	local server

	mkfifo started go finished
	serve >/dev/null &
	server=$!
	read -r <started
	kontend record -o capture -- kontend stat --json -o live -p $server,2 -- \
		sh -c 'contend pass -n 1; echo >go; read -r line <finished' >/dev/null
	expect_json live "($PASSES) == 110"
	kontend report --json capture >all
	expect_json all "($PASSES) == 111"
	kontend report --json -p $server capture >chosen
	expect_json chosen "($PASSES) == 110"
}

slow_test_an_idle_process_is_no_wrong_id() {
	local stopped

	sleep 1000 &
	stopped=$!
	kill -STOP $stopped
	wait_until grep -q '^State:.T' /proc/$stopped/status
	kontend stat --json -o live -p $$,$stopped -- contend pass -n 3 >/dev/null 2>errors
	expect_json live "($PASSES) == 3"
	expect_equal "$(<errors)" "kontend: note: -p $stopped exists, but had no waits to report"
	kontend stat -d 10ms -p $stopped >/dev/null 2>errors
	expect_equal "$(<errors)" "kontend: note: -p $stopped exists, but had no waits to report"
	kill -KILL $stopped
	wait $stopped 2>/dev/null || true
	expect_error 'does not exist' kontend stat -d 10ms -p $stopped
}

slow_test_waiters_of_a_parent() {
	local holder parent

	contend take 1 -m asleep >/dev/null &
	holder=$!
	wait_until grep -q fixture_keep /proc/$holder/stack
	(
		contend take 1 -u 1000 -m asleep -N child >/dev/null &
		echo $! >child
		wait
	) &
	parent=$!
	wait_until test -s child
	wait_until grep -q fixture_take_mutex "/proc/$(<child)/stack"
	kontend waiters --json -p $parent >json
	kill -KILL $holder
	wait $parent
	expect_json json --arg child "child/$(<child)" '[.waiters[].thread] == [$child]'
}

copy_kallsyms
run_tests
