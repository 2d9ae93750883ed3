#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# With no option, stat says who kept a lock.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

setup() {
	copy_kallsyms
}

# The fixture's thread is stuck behind another for longer than anything else can have waited.
get_stuck() {
	contend take 0 -m asleep -N keeper >/dev/null &
	keeper=keeper/$!
	wait_until grep -q fixture_keep /proc/$!/stack
	for _ in 1 2; do
		contend take 0 -N queuer >/dev/null &
		wait_until grep -q fixture_take_mutex /proc/$!/stack
	done
}

test_stat_explains_a_stuck_lock() {
	local keeper

	get_stuck
	kontend stat -d 0.2 --json >out.json
	expect_json out.json --arg keeper "$keeper" '.explanation.locks[] | select(.lock == "fixture_array") |
		.unfinished == 2 and .waiters.processes == 2 and .code.function == "fixture_take_mutex" and
		(.chain[0] | .holders.thread == $keeper and .state == "asleep" and
			(.code.stack | index("fixture_keep")))'
}

run_tests
