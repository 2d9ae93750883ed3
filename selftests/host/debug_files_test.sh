#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Names from separate debug files, laid out as distributions and their users do.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/app_locks_lib.sh
. "$TOP/selftests/app_locks_lib.sh"

setup() {
	echo 'node db' | script_capture >idle.kontend
}

# measure PROGRAM: leaves report.json. No server may be asked for what is missing.
measure() {
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache \
		REPLAY=$SCRATCH/idle.kontend \
		kontend_replay stat --json -o report.json -- env LD_PRELOAD="$BUILD/libkontend-pthread.so" "$1" >/dev/null
	[ ! -e cache ] || fail "libdw asked debuginfod"
}

# split_debug PROGRAM FILE
split_debug() {
	objcopy --only-keep-debug "$1" "$2"
	objcopy --strip-all --add-gnu-debuglink="$2" "$1"
}

# Leaves "program", whose DWARF refers to "common.debug".
run_dwz() {
	cp "$(command -v std_locks_dwarf)" program
	cp program twin
	dwz -m common.debug -M "$PWD/common.debug" program twin
	readelf -S program | grep -q debugaltlink
}

test_a_debuglink_is_followed() {
	cp "$(command -v std_locks_dwarf)" program
	mkdir .debug
	split_debug program .debug/program.debug
	measure ./program
	expect_std_locks report.json
}

test_dwz_and_a_debuglink_together() {
	run_dwz
	split_debug program program.debug
	measure ./program
	expect_std_locks report.json
}

# Debian's and Fedora's layout. The mount is private to the command.
test_dwz_by_build_id() {
	local id

	unshare -rm true || skip 'a private /usr/lib/debug needs user namespaces'
	run_dwz
	id=$(readelf -n program | sed -n 's/.*Build ID: //p')
	mkdir -p "debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug program "debug/.build-id/${id:0:2}/${id:2}.debug"
	objcopy --strip-all program
	export -f measure fail
	export BUILD SCRATCH
	unshare -rm bash -ec 'mount --bind debug /usr/lib/debug; measure ./program'
	expect_std_locks report.json
}

expect_only_symbols() {
	expect_json report.json '[.rows[] | select(.lock == "bank::ledger_mutex") | [.count, .caller]] ==
		[[7, "bank::deposit"]]'
}

test_a_missing_dwz_file_leaves_the_symbols() {
	run_dwz
	rm common.debug
	measure ./program
	expect_only_symbols
}

test_a_link_to_a_pipe_does_not_hang() {
	run_dwz
	rm common.debug
	mkfifo common.debug
	measure ./program
	expect_only_symbols
}

run_tests
