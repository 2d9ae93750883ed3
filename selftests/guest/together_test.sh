#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The kernel, instrumented modules and applications in one measurement; dump and timers.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

load_annotated() {
	insmod "$MODULES/selftests/annotated/kontend_annotated.ko"
	trap 'end_jobs; rmmod kontend_annotated 2>/dev/null || true' EXIT
}

play() {
	echo -n "$*" >/proc/kontend_annotated
}

slow_test_order_of_kernel_and_application_events() {
	load_annotated
	kontend record -o capture --lock 'fixture*,the_lock' -- tell turns 50 waits 5
	kontend dump --json capture >events
	expect_json events -s '[.[] | if .record == "entry" then .type else .name // .record end] ==
		[range(50) | "first", "wait", "third", "message", "message"] + ["turns"] + [range(5) | "wait"]
		and ([.[].tid] | unique | length) == 1'
	kontend report --json --by interval,lock capture >json
	expect_json json '[.rows[] | [.type, .interval, .count]] | sort ==
		[["spinlock", "turns", 50], ["user", "[none]", 5]]'
}

slow_test_one_table_by_interval() {
	load_annotated
	kontend stat --json --by interval --lock 'fixture*,the_lock' -- tell waits 2 turns 7 >json
	expect_json json '([.rows[] | [.type, .interval, .count]] | sort) ==
		[["spinlock", "turns", 7], ["user", "[none]", 2]] and .blind == []'
}

slow_test_a_process_in_a_container() {
	local program

	unshare --pid --mount --net --time --monotonic 1000 --fork --kill-child \
		tell steps 1 pause 1 steps 1 pause 2 &
	wait_until test -e ready.1
	program=$(pgrep -P $!)
	kontend trace -p "$program" --type user --json -o events &
	wait_until test -e events
	touch go.1
	wait_until grep -q number events
	kill -INT $!
	wait $!
	expect_json events -s --argjson pid "$program" \
		'map([.pid, .tid, .text // .key]) == [[$pid, $pid, "step 1"], [$pid, $pid, 1]]'
}

slow_test_a_daemon_that_closed_its_descriptors() {
	tell calls 0 close-from 3 pause 1 &
	wait_until test -e ready.1
	kontend record -p $! -d 10ms -o capture
	kontend dump --type counter capture >text
	expect_match text 'level = -4$'
}

slow_test_the_resident_recorder_and_modules_timers() {
	unload_module
	expect_error 'not loaded' kontend dump
	kontend enable
	load_annotated
	play vocabulary 1
	play pairs 25
	rmmod kontend_annotated
	kontend dump --last 3 --type message,call >text
	diff -u - <(sed -E 's/^[^ ]+ +[^ ]+ +[0-9]+ +//' text) <<-'EOT'
		packet       a\x00b
		call         leave_early
		message    interrupt
	EOT
	kontend timers --json >json
	expect_json json 'any(.timers[]; .owner == "kontend_annotated" and .count == 25)'

	load_module totals=1
	kontend enable --ring-size 64K --type semaphore
	contend duel semaphore -n 4 >/dev/null
	expect_equal "$(kontend dump --type wait | grep -c fixture_semaphore)" 4
	load_module totals=1
}

copy_kallsyms
run_tests
