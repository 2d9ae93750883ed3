#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Deadlocks of applications, also through the kernel's locks and from before the module was loaded.
# shellcheck disable=SC2016,SC2119 # jq expands these; load_module needs no argument
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

sleeps_in() {
	[[ $(<"/proc/$1/stack") = *"$2"* ]]
}

slow_test_a_deadlock_from_before_loading() {
	unload_module
	start_deadlock pair
	load_module
	kontend waiters --json -p $program >json
	expect_json json --slurpfile ids ids '(.deadlocks | length) == 1 and
		([.waiters[] | select(.deadlocked) | [.tid, .type, .lock, .caller, .holder_stack[0]]] | sort) == [
			[$ids[0][0], "pthread-mutex", "right_mutex", "left_then_right", "right_then_left"],
			[$ids[0][1], "pthread-mutex", "left_mutex", "right_then_left", "left_then_right"]]'
	kontend stat --json -d 100ms >json
	expect_json json '.duration_ns as $all | (.rows[:2] | map([.lock, .count, .wait_ns]) | sort) ==
		[["left_mutex", 0, $all], ["right_mutex", 0, $all]]'
}

slow_test_deadlocks_of_one_thread_and_through_a_file() {
	local alone

	deadlock alone &
	alone=$!
	deadlock mixed >ids &
	wait_until sleeps_in $! flock
	wait_until sleeps_in $alone futex
	kontend waiters --json >json
	expect_json json --slurpfile ids ids --argjson alone $alone '.possible_deadlocks == [] and
		(.deadlocks | map(map(split("/")[1] | tonumber) | sort) | sort) == ([[$alone], $ids[0]] | sort) and
		any(.waiters[]; .type == "file-lock" and (.lock | endswith("/ledger")))'
}

close_circle() {
	deadlock kernel >ids &
	wait_until sleeps_in $! fixture_borrow
}

expect_circle() {
	kontend waiters --json -p $! >json
	expect_json json --slurpfile ids ids '$ids[0] as [$a, $b, $c, $d] |
		def id: split("/")[1] | tonumber;
		.possible_deadlocks == [] and (.deadlocks | map(map(id) | sort)) == [[$a, $b, $c, $d] | sort] and
		([.waiters[] | select(.deadlocked) | [.tid, .type, (.lock | sub(".*/|\\+.*"; "")), (.chain[0] | id)]] | sort) ==
			([[$a, env.MUTEX, "fixture_mutex", $d], [$b, "pthread-mutex", "shared-memory", $a],
			  [$c, "file-lock", "ledger", $b], [$d, "file-lock", "index", $c]] | sort)'
	kontend waiters -p $! >text
	expect_match text '^DEADLOCK'
}

slow_test_a_deadlock_through_kernel_and_file_locks() {
	close_circle
	expect_circle
}

slow_test_a_deadlock_through_a_kernel_lock_from_before_loading() {
	[[ $(uname -m) = x86_64 && $MUTEX = mutex ]] || skip 'the queue of an older wait is not found here'
	unload_module
	close_circle
	load_module
	expect_circle
}

copy_kallsyms
run_tests
