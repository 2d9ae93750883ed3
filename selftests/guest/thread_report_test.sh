#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Where a process's time went, against its threads' own clocks and the scheduler's accounts.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

NEAR='def near($truth; $slack): (. - $truth | fabs) <= $slack;'
ROUND=(sh -c 'echo >&3; read -r line <&4; echo "$line" >truth.json')

setup() {
	copy_kallsyms
}

# The first round brings the program's pages into memory.
start_mix() {
	mkfifo in out
	thread_mix <in >out &
	exec 3>in 4<out
	"${ROUND[@]}"
}

# Three threads live throughout, of which one is stuck and two sleep.
expect_mix() {
	expect_json "$1" --slurpfile truth truth.json "$NEAR"' $truth[0] as $own
		| .duration_ns as $all | .totals.wait_ns as $waited | .thread_time
		| (.running_ns | near($own.running_ns; $own.running_ns / 10))
		and (.cpu_wait_ns | near($own.queued_ns; $own.queued_ns / 10))
		and (.locks_ns | near($all + $own.lock_ns; $all / 20) and . == $waited)
		and (.other_sleep_ns | near(2 * $all; $all / 10)) and .io_ns < $all / 50
		and .total_ns == .running_ns + .cpu_wait_ns + .locks_ns + .io_ns + .other_sleep_ns'
}

slow_test_stat() {
	start_mix
	kontend stat -p $! --json -o report.json -- "${ROUND[@]}"
	expect_mix report.json
}

slow_test_a_capture() {
	start_mix
	kontend record -p $! --period 100ms -o capture -- "${ROUND[@]}"
	kontend report capture --json >report.json
	expect_mix report.json
}

slow_test_sleeps_that_began_earlier_are_ranked() {
	start_mix
	kontend stat -p $! --type sleep -d 200ms --json >report.json
	expect_json report.json "$NEAR"' .duration_ns as $all
		| (.totals.wait_ns | near(2 * $all; $all / 10)) and all(.rows[]; .type == "sleep")
		and ([.rows[] | select(.stack | index("idle_away")).wait_ns] | add
			| near($all; $all / 20))'
}

run_tests
