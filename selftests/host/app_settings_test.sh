#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The KONTEND_ variables, as people type them.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/unprivileged.sh
. "$TOP/selftests/unprivileged.sh"

setup() {
	share_programs crowd crowd_plain
}

# run VARIABLE=VALUE: one thread makes one wait. Leaves the file "ring", sizes and errors.
run() {
	rm -f ring
	env KONTEND_RING=ring "$1" crowd 1 1 1 >sizes 2>errors
}

# expect_field OFFSET VALUE VARIABLE=VALUE: silently, it sets that u32 of the ring file's header.
expect_field() {
	run "$3"
	expect_equal "$3: $(($(od -An -tu4 -j"$1" -N4 ring))) $(<errors)" "$3: $2 "
}

expect_one_message() {
	expect_equal "$(grep -c KONTEND_ errors)" 1
	expect_match errors "$1"
}

test_levels() {
	local value

	for value in DEBUG ' debug ' '"Debug"' $'debug\r'; do
		expect_field 200 0 "KONTEND_LEVEL=$value"
	done
	for value in Info ON yes 1 ' ' '""'; do
		expect_field 200 1 "KONTEND_LEVEL=$value"
	done
	expect_field 200 2 "KONTEND_LEVEL=' IMPORTANT '"
	for value in OFF No false 0 '“off”'; do
		expect_field 200 3 "KONTEND_LEVEL=$value"
	done
}

test_switches() {
	local value

	for value in 1 yes ON True "'1' "; do
		expect_field 204 1 "KONTEND_MALLOC=$value"
	done
	for value in 0 NO off False; do
		expect_field 204 0 "KONTEND_MALLOC=$value"
	done
}

test_sizes() {
	local value

	for value in 2M 2m '2 MiB' ' 2mb ' '"2048k"' 2,097,152 '2097152 bytes' 1.5M 1,5M 0,001G; do
		run "KONTEND_RING_SIZE=$value"
		expect_equal "$value: $(($(stat -c %s ring) >> 20)) $(<errors)" "$value: 2 "
	done
}

test_paths() {
	KONTEND_RING=' "My Ring" ' crowd 1 1 1 >sizes
	[ -s 'My Ring' ]
	KONTEND_RING=Yes crowd 1 1 1 >sizes 2>errors
	expect_one_message "KONTEND_RING is a file's path, not a switch; using /.*/Yes$"
}

test_bad_values() {
	local setting

	for setting in RING_SIZE={-1M,0,1.5,1\,024K,0x100000,1e6,4MM,M,'2 1M',5s} \
		LEVEL={2,of,'"off','debug info'} MALLOC={2,maybe}; do
		run "KONTEND_$setting"
		expect_one_message "ignoring KONTEND_${setting%=*}, which must be"
	done
	run KONTEND_RING_SIZE=4
	expect_one_message 'KONTEND_RING_SIZE must be from 64K to 16M; using 64K'
	run KONTEND_RING_SIZE=99999999999999999999999G
	expect_one_message 'KONTEND_RING_SIZE must be from 64K to 16M; using 16M'
}

test_one_message_for_many_readers() {
	KONTEND_LEVEL=loud LD_PRELOAD=$BUILD/libkontend-pthread.so crowd 1 1 1 >sizes 2>errors
	expect_one_message 'ignoring KONTEND_LEVEL'
	KONTEND_RING_SIZE=1 kontend stat --user-locks -- sh -c 'crowd 1 1 1; crowd_plain 1 1 1' \
		>table 2>errors
	expect_one_message 'KONTEND_RING_SIZE must be'
}

run_tests
