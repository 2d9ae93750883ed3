#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Programs and modules of different releases, and of different word sizes.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# with_module older|newer|broken ARGUMENT...
with_module() {
	OTHER_MODULE=$1 LD_PRELOAD=$BUILD/selftests/helpers/other_module kontend "${@:2}"
}

# What release 0.1 could do works with either.
expect_measuring() {
	start_flood
	with_module "$1" record -o capture -- contend pass -n 10 >/dev/null
	kontend report --csv --by lock capture >rows
	expect_match rows '^fixture_free_lock,symbol,spinlock,10,'
	with_module "$1" enable
	contend pass -n 7 >/dev/null
	with_module "$1" disable
	with_module "$1" flush --csv --by lock >rows
	expect_match rows '^fixture_free_lock,symbol,spinlock,7,'
}

test_a_released_program() {
	start_flood
	released_client
}

test_a_32_bit_program() {
	[ "$(uname -m)" = x86_64 ] || skip 'the program is for x86'
	start_flood
	released_client_32
}

test_an_older_module() {
	expect_measuring older
	expect_error 'module.*kontend unload' with_module older counters -d 0.1
	expect_error 'module.*kontend unload' with_module older timers
}

test_a_newer_module() {
	expect_measuring newer
	with_module newer waiters >/dev/null
	with_module newer status >/dev/null
}

test_another_abi_version() {
	expect_error 'another ABI version.*kontend unload' with_module broken stat -d 0.1
	with_module broken unload
	[ ! -d /sys/module/kontend ] || fail 'it could not be unloaded'
	load_module totals=1
}

run_tests
