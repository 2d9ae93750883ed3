#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Measuring begins before the kernel's symbols have been read. Here they come through a pipe.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

has_recorders() {
	kontend status --json | jq -e ".recorders == $1" >/dev/null
}

# without_symbols ARGUMENT...: start the command, and set tool.
without_symbols() {
	mkfifo symbols
	exec 3</proc/kallsyms
	unshare --mount sh -c 'mount --bind symbols /proc/kallsyms && exec kontend "$@"' - "$@" &
	tool=$!
}

give_symbols() {
	cat <&3 >symbols
}

test_a_measurement_can_end_before_the_symbols_come() {
	without_symbols stat --json -o json --by lock,caller --type spinlock --lock fixture_free_lock
	wait_until has_recorders 1
	contend pass -n 77 >/dev/null
	kill -TERM $tool
	wait_until has_recorders 0
	contend pass -n 5 >/dev/null
	give_symbols
	wait $tool
	expect_json json '[.rows[] | [.lock, .count]] == [["fixture_free_lock", 77]]'
}

has_rows() {
	kontend report capture --lock fixture_free_lock --json 2>/dev/null |
		jq -e '.totals.count > 0' >/dev/null
}

slow_test_events_before_and_after_the_symbols_are_all_kept() {
	without_symbols record -o capture --ring-size 4M
	wait_until has_recorders 1
	contend pass -n 1000 >/dev/null
	give_symbols
	wait_until has_rows
	contend pass -n 234 >/dev/null
	kill -TERM $tool
	wait $tool
	kontend report capture --lock fixture_free_lock --json >rows
	kontend report capture --lock fixture_free_lock --min-wait 1ns --json >events
	expect_json rows '.totals.count == 1234'
	expect_json events '.totals.count == 1234 and .lost_events == 0'
}

asleep_in_fixture() {
	[[ $(<"/proc/$1/stat") = *") "[SD]* && $(<"/proc/$1/stack") = *fixture_* ]]
}

slow_test_an_older_wait_that_ends_before_the_symbols_come_gives_its_time() {
	local holder waiter

	contend take 0 -m asleep >/dev/null &
	holder=$!
	wait_until asleep_in_fixture $holder
	contend take 0 -N older -u 1 >/dev/null &
	waiter=$!
	wait_until asleep_in_fixture $waiter

	without_symbols stat --json -o json --by thread --type "$MUTEX" --caller fixture_take_mutex
	wait_until has_recorders 1
	sleep 1
	kill $holder
	wait $waiter
	sleep 1
	kill -TERM $tool
	wait_until has_recorders 0
	give_symbols
	wait $tool
	expect_json json '.duration_ns as $all | .unfinished == [] and
		(.rows | length == 1 and all(.count == 1 and .wait_ns > 0 and .wait_ns < $all))'
}

test_a_terminal_is_told_that_it_is_measuring() {
	script -qec 'kontend stat -d 100ms' /dev/null >screen
	expect_match screen 'measuring for 100 ms; press Ctrl-C'
}

copy_kallsyms
run_tests
