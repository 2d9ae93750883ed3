#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The locks of C libraries, and sleeps that look like them, in programs that are already running.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/running_lib.sh
. "$TOP/selftests/running_lib.sh"

# expect_locks FRAMES [UNPLACED]: each kind of wait has its type, its count, its lock's address and
# whole stacks that match FRAMES. No idle thread has a row. The addresses of kinds that match
# UNPLACED are not checked.
expect_locks() {
	expect_match truth '^plain 3 '
	expect_json report.json --rawfile truth truth --arg frames "$1" --arg unplaced "stdio${2:+|$2}" "$APP_ROWS"' as $rows |
		def type_of: { read: "pthread-rwlock:R", write: "pthread-rwlock:W", stdio: "futex" }[.] // "pthread-mutex";
		[($truth | split("\n")[] | select(. != "") | split(" ") as [$name, $count, $address] |
			[$rows[] | select(.thread == $name)] |
			select((map(.count) | add) != ($count | tonumber) or any(
				.type != ($name | type_of) or
				(.address != $address and ($name | test($unplaced) | not)) or
				(.stack | join(" ") | (test($frames) | not) or test("truncated")))) | [$name, .]),
			($rows[] | select(.thread == "idle"))] | if . == [] then true else .[:2] | debug | false end'
	expect_json report.json '.missed == 0 and .dropped.count == 0'
}

# In a pid namespace, where threads have ids that look like the states of a lock.
start_contained() {
	start_program unshare --fork --kill-child --pid --mount-proc "$@"
}

test_glibc() {
	start_contained futex_locks locks "$BUILD/selftests/helpers/futex_locks.so"
	measure_program
	expect_locks 'take.* rival'
	expect_json report.json "$APP_ROWS"' | map(select(.thread == "plugin")) |
		length > 0 and all(.stack | join(" ") | test("lock_in_plugin.* take"))'
}

slow_test_musl() {
	start_contained futex_locks_musl locks
	measure_program
	expect_locks 'take.* rival' 'inheriting|robust|shared'
}

slow_test_static_musl() {
	start_contained futex_locks_musl_static locks
	measure_program
	expect_locks 'take.* rival' 'inheriting|robust|shared'
}

slow_test_static_glibc_without_symbols() {
	start_contained futex_locks_static locks
	measure_program
	expect_locks '( .*){3}'
}

slow_test_debug_frame() {
	start_program futex_locks_debug_frame locks
	measure_program
	expect_locks 'take.* rival'
}

# There are more of them than the module can time at once. Each wakes, and parks again.
slow_test_ten_thousand_idle_threads() {
	start_program futex_locks idle 10000
	measure_program
	expect_json report.json "($APP_ROWS | map(select(.thread == \"idle\"))) == [] and
		.missed == 0 and .dropped.count == 0"
}

slow_test_a_flood_loses_nothing() {
	local count

	start_program taskset -c 0 futex_locks flood 30000
	measure_program
	read -r _ count _ <truth
	jq -r --arg count "$count" '"\($count) waits in \(.duration_ns / 1e6 | round) ms"' report.json
	expect_json report.json --argjson count "$count" '.missed == 0 and .dropped.count == 0 and
		([.rows[] | select(.lock == "flooded").count] | add) as $seen |
		([.rows[] | select(.thread | startswith("flood/")) | select(.lock != "flooded").count] | add // 0) as $others |
		$seen <= $count and $seen + $others >= $count'
}

# The command waits a second for a debug file that is a pipe, and can teach no rule meanwhile.
slow_test_waits_are_kept_while_their_program_is_read() {
	local count

	: >program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug "$(command -v futex_locks)" program
	rm program.debug
	mkfifo program.debug
	taskset -p -c 0 $BASHPID
	# Each wait can take two samples, the waiter's and the holder's. All must fit in the spool.
	start_program chrt --idle 0 ./program flood 2000 200
	measure_program
	read -r _ count _ <truth
	expect_json report.json --argjson count "$count" '.missed == 0 and .dropped.count == 0 and
		([.rows[] | select(.thread | startswith("flood/")).count] | add) >= $count and
		('"$APP_ROWS"' | map(select(.thread == "flood")) |
			length > 0 and all(.stack | all(. != "[truncated]")))'
}

copy_kallsyms
run_tests
