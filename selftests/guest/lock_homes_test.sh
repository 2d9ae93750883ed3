#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The names, callers and stacks of applications' locks, as the module sees them.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

SOURCE=$TOP/selftests/helpers/lock_homes/main.c

# measure_stuck COMMAND...: measure the command's lock_homes until all its threads wait.
measure_stuck() {
	local status=0

	mkfifo ready
	without_debug_files kontend stat --json -n all --by comm,address,caller,stack -o report.json -- \
		sh -c '"$@" >ready & echo $! >pid; head -n 1 ready >ids' - "$@" || status=$?
	kill -KILL "$(<pid)"
	return $status
}

# expect_case THREAD LOCKS CALLERS: each lock as "name/named_by", once for each address.
expect_case() {
	echo "$1: $2; $3" >>expected
}

check_cases() {
	jq -r '.rows | map(select(.type | test("pthread|futex|file-lock|sysv"))) | group_by(.comm)[] |
		"\(.[0].comm): \(unique_by([.address, .lock]) | map("\(.lock)/\(.named_by)") | join(" ")); \(
		map(.caller) | unique | join(" "))"' report.json >seen
	! grep -vxFf seen expected || fail "those are not among: $(<seen)"
}

# expect_homes FOLDER CALLER: where it ran, and who seems to have called from an inlined function.
expect_homes() {
	local segment semaphores

	read -r segment semaphores <ids
	expect_case data data_lock/symbol deposit
	expect_case inlined data_lock/symbol "$2"
	expect_case wrapped data_lock/symbol grab
	expect_case bss bss_pair+0x8/symbol deposit
	expect_case plugin plugin_lock/symbol in_plugin
	expect_case forked forked_lock/symbol deposit
	expect_case robust withdraw/caller withdraw
	expect_case file "$1/pool+0x40/path" 'deposit withdraw'
	expect_case memfd memfd:pool+0x40/id 'deposit withdraw'
	expect_case anonymous shared-memory+0x40/id 'deposit withdraw'
	expect_case segment "sysv-shm:$segment+0x40/id" 'deposit withdraw'
	expect_case stdio fputs/caller fputs
	expect_case zone localtime/caller localtime
	expect_case arena malloc/caller free
	expect_case flock "$1/the lock/path" lock_file
	expect_case semaphore "sysv-sem:$semaphores:2/id" take_semaphore
	check_cases
	# Rows keep the name that they had when their period ended, which the first does after a second.
	expect_json report.json 'def of($name): [.rows[] | select(.comm == $name and .type == "pthread-mutex")];
		(of("forked") | length == 2 and .[0].address == .[1].address) and
		(of("heap") | map(.caller) | unique == ["deposit", "withdraw"]) and
		(if .duration_ns < 1e9 then of("heap") else [.unfinished[] | select(.thread | test("^heap/"))] end |
			length >= 2 and (map(.lock) | unique | length == 1)) and
		of("jit")[0].stack[:2] == ["deposit", "Shop::checkout (compiled)"]'
}

line_of() {
	grep -n "/\* the $1 line" "$SOURCE" | cut -d: -f1
}

slow_test_locks_in_every_kind_of_memory() {
	measure_stuck lock_homes stuck "$BUILD/selftests/helpers/lock_homes.so"
	expect_homes "$PWD" inlined_audit
	expect_json report.json --arg inner "$SOURCE:$(line_of inner)" --arg outer "$SOURCE:$(line_of outer)" \
		'first(.rows[] | select(.comm == "inlined" and .type == "pthread-mutex")) |
		.stack[:2] == ["inlined_audit", "close_books"] and .stack_sources[:2] == [$inner, $outer]'
}

# Its files and its perf map are at paths that exist only there, and it has its own ids.
slow_test_a_program_at_a_fixed_address_in_a_container() {
	mkdir root
	measure_stuck unshare --fork --kill-child --pid --ipc --mount-proc sh -ec 'mount -t tmpfs none root
		cd root
		cp "$0/lock_homes_plain" "$0/lock_homes.so" .
		exec ./lock_homes_plain stuck "$PWD/lock_homes.so"' "$BUILD/selftests/helpers"
	expect_homes "$PWD/root" close_books
}

slow_test_processes_that_are_gone_and_locks_that_were_freed() {
	kontend record -o brief.kontend --type pthread-mutex -- lock_homes brief
	kontend report --json -n all --by comm,lock,caller brief.kontend >report.json
	expect_json report.json '[.rows[] | [.comm, .lock, .caller, .count]] | sort == [
		["child", "forked_lock", "deposit", 8], ["inlined", "data_lock", "inlined_audit", 1],
		["reused", "deposit", "deposit", 2], ["reused", "withdraw", "withdraw", 1]]'

	kontend report -n all --by stack brief.kontend >text
	expect_match text "^ +inlined_audit \[lock_homes\] main.c:$(line_of inner)$"
	kontend report --csv --by caller --wrapper 'inlined_*' brief.kontend >by_option
	expect_match by_option close_books
	KONTEND_WRAPPERS=other,inlined_audit kontend report --csv --by caller brief.kontend | cmp - by_option
}

copy_kallsyms
run_tests
