#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A 32-bit program, and modules of other releases.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# with_module older|blameless|newer|broken ARGUMENT...
with_module() {
	OTHER_MODULE=$1 LD_PRELOAD=$BUILD/selftests/helpers/other_module kontend "${@:2}"
}

test_a_32_bit_program() {
	[ "$(uname -m)" = x86_64 ] || skip 'the program is for x86'
	start_flood
	client_32
}

test_a_newer_module() {
	start_flood
	with_module newer record -o capture -- contend pass -n 10 >/dev/null
	kontend report --csv --by lock capture >rows
	expect_match rows '^fixture_free_lock,symbol,spinlock,10,'
	with_module newer enable
	contend pass -n 7 >/dev/null
	with_module newer disable
	with_module newer flush --csv --by lock >rows
	expect_match rows '^fixture_free_lock,symbol,spinlock,7,'
	with_module newer waiters >/dev/null
	with_module newer status >/dev/null
}

slow_test_an_older_module_is_blind_to_sleeps() {
	with_module older stat --json -o json -- contend duel semaphore -n 3 2>errors
	expect_json json '.blind == ["sleeps"] and any(.rows[]; .type == "semaphore" and .count == 3)'
	expect_match errors "older than this command, and blind to futex.*'kontend unload'"
	with_module older stat --json --type socket -o socket.json -- contend duel semaphore -n 3
	expect_json socket.json '.blind == ["sleeps"] and .rows == []'
	with_module older stat --json --type semaphore -d 10ms >json 2>errors
	expect_json json '.blind == []'
	! grep blind errors || fail 'it warns of types that were not asked for'
	with_module older status --json >json
	expect_json json '.blind == ["sleeps"]'

	# This command can share a resident recorder that an older one set up.
	load_module totals=1
	with_module older enable
	kontend enable 2>errors
	expect_match errors 'stays blind'
	kontend flush --json >json
	expect_json json '.blind == ["sleeps"]'
	load_module totals=1
}

slow_test_a_resident_recorder_without_blame_is_shared() {
	load_module totals=1
	with_module blameless enable
	kontend enable 2>errors
	expect_match errors 'set up without blame'
	kontend status --json >json
	expect_json json '.resident.enables == 2 and .blind == []'
	load_module totals=1
}

test_another_abi_version() {
	expect_error 'another ABI version.*kontend unload' with_module broken stat -d 0.1
	with_module broken unload
	[ ! -d /sys/module/kontend ] || fail 'it could not be unloaded'
	load_module totals=1
}

copy_kallsyms
run_tests
