#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Measuring a process whose mmap_lock is held for good.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

is_stuck() {
	kontend waiters -p "$1" --lock mmap_lock 2>/dev/null | grep -q mmap_lock
}

# read_is_decided READER: it has ended, or sleeps where the maps take the lock.
read_is_decided() {
	[ ! -e "/proc/$1" ] || grep -qsw m_start "/proc/$1/stack"
}

slow_test_a_stuck_mmap_lock_does_not_hang_the_command() {
	local stuck

	contend duel mmap_lock -n 1 -u 4000000000 -m "$RWSEM_HOLDER" >/dev/null &
	stuck=$!
	wait_until is_stuck $stuck
	cat /proc/$stuck/maps >maps &
	wait_until read_is_decided $!

	timeout -s KILL $((60 * SLOWDOWN)) \
		kontend record --counters --user-stacks -p $stuck -d 100ms -o capture 2>stderr
	# Recent kernels show the mappings without that lock.
	if [ ! -s maps ]; then
		expect_match stderr "process $stuck's mmap_lock stays held"
		expect_match stderr "mappings of process $stuck are not sampled"
	fi
	kontend report --json capture >report.json
	expect_json report.json '.rows[0].lock == "mm.mmap_lock"'
}

# Only the mutex's own words, in that process's memory, tell its type and its owner.
slow_test_a_stuck_mmap_lock_hides_no_holder() {
	local stuck

	stuck_memory &
	stuck=$!
	wait_until grep -qs fixture_hammer /proc/$stuck/stack
	kontend waiters --json -p $stuck >json 2>stderr
	expect_json json --arg holder stuck_memory/$stuck '.waiters |
		map([.type, .holder]) == [["pthread-mutex", $holder]]'
}

copy_kallsyms
run_tests
